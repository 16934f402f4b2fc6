//! `--wrap`: a sanitizer, valgrind or a debugger, under which the tests' programs start.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use harness_model::Diagnostic;
use harness_model::text::{embed, to_os};
use harness_process::find_program;

pub struct Wrapper {
    /// They begin with the whole path of its program, since tests have their own folder and PATH.
    words: Vec<String>,
    /// It talks to a person, so it gets the terminal and all the time that it wants.
    pub is_interactive: bool,
    is_used: AtomicBool,
}

impl Wrapper {
    pub fn new(words: &[String]) -> Result<Self, Diagnostic> {
        let mut words = words.to_vec();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let here = std::env::current_dir().unwrap_or_default();
        let name = words.first().cloned().unwrap_or_default();
        let file = find_program(&to_os(&name), &path, &here).filter(|file| file.is_file());
        let file = file
            .ok_or_else(|| Diagnostic::new(format!("cannot find `{name}` to wrap the tests in")))?;
        words[0] = embed(file);
        let name = embed(Path::new(&name).file_name().unwrap_or_default());
        // rocgdb, cuda-gdb, gdb-oneapi, lldb-18.
        let is_a = |debugger| name.split('-').any(|part| part.ends_with(debugger));
        let (is_gdb, is_lldb) = (is_a("gdb"), is_a("lldb"));
        if is_gdb {
            // Otherwise gdb takes an argument for a core file, and exits 0 whatever the test did.
            words.retain(|word| !["--args", "-args"].contains(&&**word));
            words.extend(["--return-child-result", "--args"].map(String::from));
        } else if is_lldb && words.last().is_some_and(|last| last != "--") {
            words.push("--".into());
        }
        let is_batch = |word: &String| word.trim_start_matches('-').starts_with("batch");
        Ok(Self {
            is_interactive: (is_gdb || is_lldb) && !words.iter().any(is_batch),
            words,
            is_used: AtomicBool::new(false),
        })
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The words to put before a program that is about to start.
    pub(crate) fn apply(&self) -> &[String] {
        self.is_used.store(true, Ordering::Relaxed);
        &self.words
    }

    /// Whether any program has started under it.
    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }
}
