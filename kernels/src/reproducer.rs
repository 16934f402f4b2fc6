//! `--reproducer FILE.c`: runs a check or a launch while its driver calls are written down as C.

use std::path::Path;

use harness_backend::{Api, trace};
use harness_check::{Failure, Fixture};

use crate::option;

const OPTION: &str = "--reproducer";

/// A command line with that option.
pub struct Reproducer {
    path: String,
    /// All the other arguments.
    pub args: Vec<String>,
}

impl Reproducer {
    pub fn among(args: &[String]) -> Option<Self> {
        args.iter().find(|arg| option::is(arg, OPTION))?;
        let mut args = args.to_vec();
        let path = option::take(&mut args, OPTION)?;
        Some(Self { path, args })
    }

    /// Starts to record. The driver must be opened after this, so that the program finds it too.
    pub fn start(&self, api: Api, verb: &str, plants: &[String]) -> Result<(), Failure> {
        // The ending also keeps a forgotten name from overwriting the kernel's file.
        if !self.path.ends_with(".c") {
            let why = format!("{OPTION} needs the name of a file that ends in .c");
            return Err(Failure::Usage(why));
        }
        if api == Api::Host {
            let why = "the host devices have no driver, so there are no calls to reproduce";
            return Err(Failure::Usage(why.into()));
        }
        let planted: String = plants.iter().map(|it| format!(" --plant {it}")).collect();
        let args = shlex::try_join(self.args.iter().map(String::as_str)).unwrap_or_default();
        let command = format!("harness {verb}{planted} {args}");
        trace::start(Path::new(&self.path), api, &command).map_err(|error| self.unwritable(&error))
    }

    /// Tells the program which device the fixture has chosen.
    pub fn name_device(fixture: &Fixture) -> Result<(), Failure> {
        let it = fixture.backend().identity(fixture.device())?;
        let device = format!("{} (number {} of {})", it.name, it.index, it.platform);
        trace::begin_check(&device, &format!("{} {}", it.driver_name, it.driver));
        Ok(())
    }

    /// Completes the file, and says so on a line after the check's own.
    pub fn finish(&self, mut result: Result<String, Failure>) -> Result<String, Failure> {
        let outcome = match &result {
            Ok(verified) => Ok(verified.as_str()),
            Err(failure) => Err(failure.text()),
        };
        let gaps = trace::finish(outcome).map_err(|error| self.unwritable(&error))?;
        let (Ok(text) | Err(Failure::Wrong(text))) = &mut result else {
            // Nothing was tested, so there is nothing to reproduce.
            let _ = std::fs::remove_file(&self.path);
            return result;
        };
        *text = format!("{}\nwrote {}", text.trim_end(), self.path);
        if let Some(gaps) = gaps {
            *text += &format!(", which cannot judge {gaps}");
        }
        result
    }

    fn unwritable(&self, error: &std::io::Error) -> Failure {
        Failure::Usage(format!("cannot write {}: {error}", self.path))
    }
}
