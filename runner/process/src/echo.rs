//! Showing children's output as it comes, for a run with one test at a time.

use std::io::Write;
use std::sync::{Mutex, OnceLock, PoisonError};

struct Screen {
    out: Box<dyn Write + Send>,
    is_inside_a_line: bool,
}

static SCREEN: OnceLock<Mutex<Screen>> = OnceLock::new();

/// From now on, all output that is kept is also written to `out`.
pub fn start(out: Box<dyn Write + Send>) {
    let is_inside_a_line = false;
    let _ = SCREEN.set(Mutex::new(Screen {
        out,
        is_inside_a_line,
    }));
}

pub fn is_on() -> bool {
    SCREEN.get().is_some()
}

fn with_screen(write: impl FnOnce(&mut Screen)) {
    if let Some(screen) = SCREEN.get() {
        write(&mut screen.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl Screen {
    /// A reader that has gone away is no reason to stop a run.
    fn write(&mut self, bytes: &[u8]) {
        let _ = self.out.write_all(bytes).and_then(|()| self.out.flush());
        if let Some(&last) = bytes.last() {
            self.is_inside_a_line = last != b'\n';
        }
    }
}

pub fn write(bytes: &[u8]) {
    with_screen(|screen| screen.write(bytes));
}

/// Ends a line that a child left open.
pub fn end_line() {
    with_screen(|screen| {
        if screen.is_inside_a_line {
            screen.write(b"\n");
        }
    });
}

/// Shows a command that is about to run.
pub fn command(text: &str) {
    end_line();
    with_screen(|screen| screen.write(format!("$ {text}\n").as_bytes()));
}
