//! The external shell: a step's lines as one script for bash.

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use harness_model::text::{embed, quote, to_os};
use harness_plan::{Command, LitDialect};

use super::{broken, replace_readfiles, title};
use crate::Wrapper;
use crate::shell::pipeline::{Role, Started};
use crate::shell::{Ended, Halt, Shell};

impl Shell<'_> {
    pub(super) fn run_external(
        &mut self,
        test: &LitDialect,
        shell: &Path,
        commands: &[Command],
    ) -> (usize, Ended) {
        let mut ended = self
            .run_whole(test, shell, commands)
            .unwrap_or_else(|halt| Ended::new(Err(halt)));
        self.note_cache_uses(0);
        for text in [&ended.backtraces, &ended.stdout, &ended.stderr] {
            self.log.push(text.as_bytes());
        }
        let reached = commands.iter().rev().find_map(|command| {
            let at = ended.stderr.rfind(&format!(" # {}\n", title(command)))?;
            Some((command.line, at))
        });
        // The cause of a failure lies in what its own line printed, and not in bash's trace.
        let (line, at) = reached.unwrap_or_default();
        let own = ended.stderr[at..]
            .lines()
            .skip(usize::from(reached.is_some()));
        let printed = own.filter(|line| !line.starts_with('+'));
        ended.stderr = printed.flat_map(|line| [line, "\n"]).collect();
        (line, ended)
    }

    fn run_whole(
        &mut self,
        test: &LitDialect,
        shell: &Path,
        commands: &[Command],
    ) -> Result<Ended, Halt> {
        let lines: Vec<_> = commands
            .iter()
            .map(|command| traced(command, |line| self.line_through_cache(line)))
            .collect::<Result<_, _>>()?;
        let options = ["", "set -o pipefail;"][usize::from(test.shell.pipefail)];
        let script = format!("{options}set -x;{}\n", lines.join(" &&\n"));
        let file = test.base.with_added_extension("script");
        fs::write(&file, to_os(&script).as_bytes())
            .map_err(|error| broken(format!("cannot write {}: {error}", file.display())))?;
        Ok(self.run_pipeline(&[file], true, |own, file, streams| {
            // As under lit's `--vg`, the wrapper gets the whole shell.
            let wrapper = own.services.wrapper.as_ref().map(Wrapper::apply);
            let words = [wrapper.unwrap_or_default(), &[embed(shell), embed(file)]].concat();
            let work = own.spawn_lit(to_os(&words[0]).as_ref(), &words, None, &streams)?;
            let started = Started::new(work, "the script".into(), Role::Opaque, &streams);
            Ok(ControlFlow::Continue(started))
        }))
    }
}

/// A group that prints the line with its place, and then runs it.
fn traced(command: &Command, prefix: impl Fn(&str) -> String) -> Result<String, Halt> {
    let mut checks = String::new();
    let text = replace_readfiles(&command.text, |path| {
        checks += &format!(" && test -e {path}");
        Ok(format!("$(cat {})", quote(path)))
    })? + &checks;
    let announcement = quote(&format!("{text} # {}", title(command)));
    let body = if text.is_empty() {
        ":".into()
    } else {
        prefix(&text)
    };
    Ok(format!(
        "{{ {{ set +x; }} 2>/dev/null; echo {announcement} >&2; set -x; {{ {body}; }}; }}"
    ))
}
