//! Sending build commands through the cache, and keeping count of what became of them.

use std::ffi::OsString;
use std::path::Path;

use harness_cache::{Folders, Order, Store, can_start, may_build};
use harness_model::text::{embed, quote};
use harness_model::{Build, CacheUse};
use harness_plan::Dialect;
use harness_process::own_program;

use super::Shell;
use super::pipeline::Program;
use super::streams::Stream;

impl Shell<'_> {
    /// Puts the cache's wrapper in front of `program`, if that may be a build.
    pub(super) fn through_cache(&mut self, program: &mut Program, input: &Stream) {
        let Some(order) = self
            .order_for(program.file)
            .filter(|_| can_start(program.file))
        else {
            return;
        };
        // What `%{run}` starts is the test, whatever its name. In a lit suite, every command has a device.
        let has_device = (program.variables.iter()).any(|(name, _)| name == "HARNESS_DEVICE");
        if has_device && matches!(self.config.dialect, Dialect::Native) {
            return;
        } else if !matches!(input, Stream::Null) {
            let reason = "it reads its standard input".to_owned();
            return self.count_cache_use(CacheUse::NotKept(reason), 0.0);
        }
        let wrapper = order.arguments(program.file.as_os_str());
        let name = OsString::from("harness");
        program
            .words
            .splice(0..0, [name].into_iter().chain(wrapper));
        program.file = own_program();
    }

    /// The same for a line of a script for bash, as far as it begins with the name of a compiler.
    pub(super) fn line_through_cache(&self, line: &str) -> String {
        let first = line.split_whitespace().next().unwrap_or_default();
        let is_plain = first
            .chars()
            .all(|c| c.is_alphanumeric() || "+-./_".contains(c));
        let Some(order) = self.order_for(first.as_ref()).filter(|_| is_plain) else {
            return line.to_owned();
        };
        let words = [own_program().into()]
            .into_iter()
            .chain(order.arguments(first.as_ref()));
        let words: Vec<_> = words.map(|word| quote(&embed(word))).collect();
        format!("{} {line}", words.join(" "))
    }

    fn order_for(&self, file: &Path) -> Option<Order> {
        let cache = self.services.cache.clone()?;
        let mut moving = self.services.own_folders();
        let (made, own, is_build_line) = match &self.config.dialect {
            Dialect::Native => {
                let scratch = self.scratch.folder();
                moving.push(embed(scratch));
                (scratch, scratch, self.is_build_step)
            }
            Dialect::Lit(test) => (test.base.parent()?, test.folder(), false),
        };
        let is_build =
            file != own_program() && !file.starts_with(made) && may_build(file, is_build_line);
        let (made, own) = (made.to_owned(), own.to_owned());
        is_build.then_some(Order {
            cache,
            folders: Folders { made, own, moving },
        })
    }

    pub(super) fn count_cache_use(&mut self, used: CacheUse, seconds: f64) {
        let reused = u32::from(used == CacheUse::Reused);
        let ran = 1 - reused;
        self.build = self.build
            + Build {
                seconds,
                reused,
                ran,
            };
        self.log.push(format!("# cache: {used}\n").as_bytes());
        self.cache_uses.push(used);
    }

    /// After a line: leaves word for `explain` of what became of its commands.
    pub(super) fn note_cache_uses(&mut self, line: usize) {
        let uses = std::mem::take(&mut self.cache_uses);
        if let Some(cache) = self.services.cache.as_ref().filter(|_| !uses.is_empty()) {
            Store::at(cache).note(&self.config.source, line, &uses);
        }
    }
}
