//! Device lists that were written down: our own JSON, and what `sycl-ls` or `rocminfo` printed.
//!
//! JSON is typed by people, so a slip in it is an error. The tools' text comes from logs and
//! crashes, so it gives what is whole, with a warning for the rest. Nothing is guessed.

mod aspects;
mod json;
mod pasted;
mod rocminfo;
mod sycl_ls;
#[cfg(test)]
mod tests;

use std::path::Path;

use harness_model::{Device, Diagnostic, Place, opencl_driver_name};

pub use pasted::plain_lines;

#[derive(Debug, Default)]
pub struct Reading {
    /// Without their keys.
    pub devices: Vec<Device>,
    pub warnings: Vec<Diagnostic>,
}

/// Reads a device list in any known format. `path` only names it in messages.
pub fn read(path: &Path, text: &str) -> Result<Reading, Diagnostic> {
    let text = text.trim_start_matches('\u{FEFF}');
    let lines: Vec<_> = plain_lines(text).collect();
    let source = Source {
        path,
        lines: lines.iter().map(|line| line.trim()).collect(),
        ends_mid_line: !text.ends_with('\n'),
    };
    let mut reading = if json::recognises(text) {
        json::read(path, text)?
    } else if sycl_ls::recognises(&source) {
        sycl_ls::read(&source)?
    } else if rocminfo::recognises(&source) {
        rocminfo::read(&source)
    } else {
        let message = match text.trim() {
            "" => "this list of devices is empty",
            _ => "this is not a list of devices",
        };
        return Err(Diagnostic::new(message).at(Place::file(path)).hint(
            "an inventory is the output of `harness devices --json`, `sycl-ls --verbose` or `rocminfo`",
        ));
    };
    for device in &mut reading.devices {
        if device.driver_name.is_empty() {
            device.driver_name = driver_name(device);
        }
    }
    Ok(reading)
}

/// A tool's output, as trimmed lines.
struct Source<'a> {
    path: &'a Path,
    lines: Vec<&'a str>,
    ends_mid_line: bool,
}

impl Source<'_> {
    /// Whether the end of this line may be missing.
    fn may_be_cut(&self, index: usize) -> bool {
        self.ends_mid_line && index + 1 == self.lines.len()
    }

    fn remark(&self, index: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(Place::line(self.path, index + 1))
    }
}

/// The two sides of `Name    : value`.
fn field(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once(':')?;
    Some((name.trim(), value.trim()))
}

/// The name that a probe of this device would report, or nothing if that cannot be told.
fn driver_name(device: &Device) -> String {
    match device.id.backend.as_str() {
        "host" => "host".into(),
        "cuda" => "nvidia".into(),
        "hip" => "amd".into(),
        "level_zero" => opencl_driver_name("Intel", device.kind),
        _ if device.platform.is_empty() => String::new(),
        _ => opencl_driver_name(&device.platform, device.kind),
    }
}
