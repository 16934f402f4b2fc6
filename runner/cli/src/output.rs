//! Printing, and exit statuses.

use std::process::ExitCode;

use harness_inventory::Inventory;
use harness_model::{Diagnostic, Exit};
pub use harness_report::output::{error, json, line, print, remark, warning};

pub fn status(exit: Exit) -> ExitCode {
    ExitCode::from(exit as u8)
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
