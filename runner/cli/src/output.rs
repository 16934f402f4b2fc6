//! Printing. A reader that has gone away, as `head` does, is no error.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use harness_inventory::Inventory;
use harness_model::{Diagnostic, Exit};
use harness_report::{Level, draw};

pub fn status(exit: Exit) -> ExitCode {
    ExitCode::from(exit as u8)
}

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

/// For a command that runs no test: shows what is amiss with the devices, and how that ends it.
pub fn inventory_status(inventory: &Inventory) -> Exit {
    inventory
        .warnings
        .iter()
        .for_each(|text| warning(&Diagnostic::new(text)));
    inventory
        .problems
        .iter()
        .for_each(|problem| error(&Diagnostic::new(&problem.message)));
    if inventory.problems.is_empty() {
        Exit::Success
    } else {
        Exit::Incomplete
    }
}
