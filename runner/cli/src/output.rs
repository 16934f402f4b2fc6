//! Printing, and exit statuses.

use std::process::ExitCode;

use harness_inventory::Inventory;
use harness_model::{Diagnostic, Exit};
pub use harness_report::output::{error, json, line, print, remark, warning};
use harness_run::Event;

pub fn status(exit: Exit) -> ExitCode {
    ExitCode::from(exit as u8)
}

/// The observer of a command that only plans.
pub fn warnings(event: Event) {
    if let Event::Warning(diagnostic) = event {
        warning(diagnostic);
    }
}

/// For a command that runs no test: shows what is amiss with the devices, and how that ends it.
pub fn inventory_status(inventory: &Inventory) -> Exit {
    for text in &inventory.warnings {
        warning(&Diagnostic::new(text));
    }
    for problem in &inventory.problems {
        error(&Diagnostic::new(&problem.message));
    }
    if inventory.problems.is_empty() {
        Exit::Success
    } else {
        Exit::Incomplete
    }
}
