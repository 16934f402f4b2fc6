//! Printing. A reader that has gone away, as `head` does, is no error.

use std::io::{self, BufWriter, Write};

use harness_model::Diagnostic;

use crate::{Level, draw};

/// Writes to standard output, with styles only where they are wanted.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    let mut out = BufWriter::with_capacity(1 << 16, anstream::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Diagnostic::unwritable(
            "print to",
            "standard output".as_ref(),
            error,
        )),
        _ => Ok(()),
    }
}

pub fn line(text: &str) -> Result<(), Diagnostic> {
    print(|out| writeln!(out, "{text}"))
}

pub fn json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// For the person, and not for a program that reads standard output.
pub fn remark(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn error(diagnostic: &Diagnostic) {
    complain(diagnostic, Level::Error);
}

pub fn warning(diagnostic: &Diagnostic) {
    complain(diagnostic, Level::Warning);
}

fn complain(diagnostic: &Diagnostic, level: Level) {
    let _ = writeln!(anstream::stderr(), "{}", draw(diagnostic, level).trim_end());
}
