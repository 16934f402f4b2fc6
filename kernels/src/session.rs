//! One open driver that serves checks, one at a time, in a worker or a `harness check` process.

use std::io::Write;

use harness_backend::{Api, Result};
use harness_check::{Failure, Fixture, Observations, Parsers, Status};
use harness_launch::Launcher;
use harness_model::AFTER;

use crate::option;
use crate::reproducer::Reproducer;

/// The most bytes of a cause that a reply holds.
const CAUSE_LIMIT: usize = 1000;

/// A driver with its contexts, queues, kernels and memory, each made on first use and then kept.
pub struct Session {
    launcher: Launcher,
    fixture: Fixture,
    parsers: Parsers,
    api: Api,
    plants: Vec<String>,
}

impl Session {
    /// Loads the driver. Its absence is [`crate::Error::NoDevice`], and an unknown fault is
    /// [`crate::Error::Invalid`].
    pub fn new(api: Api, plant: &[String]) -> Result<Self> {
        Ok(Self {
            launcher: Launcher::new(api),
            fixture: Fixture::new(harness_fault::open(api, plant)?.into()),
            parsers: Parsers::default(),
            api,
            plants: plant.into(),
        })
    }

    /// Runs the check that `args` begin with on `devices`: the device, then its peers.
    ///
    /// The first line on `err` says why it failed.
    pub fn check(
        &mut self,
        devices: &[usize],
        args: &[String],
        out: &mut dyn Write,
        err: &mut dyn Write,
    ) -> Status {
        let result = self.serve("check", devices, args, Self::run_check);
        self.conclude(result, out, err)
    }

    fn run_check(&mut self, args: &[String]) -> Result<String, Failure> {
        match self.parsers.parse(args) {
            Ok(check) => check
                .run(&mut self.fixture)
                // An error that comes late belongs to this check, and not to the next.
                .and_then(|verified| self.fixture.finish().map(|()| verified)),
            Err(error) if error.use_stderr() => Err(Failure::Usage(error.to_string())),
            Err(help) => Ok(help.to_string()),
        }
    }

    /// What the last check or launch observed.
    pub fn take_observations(&mut self) -> Observations {
        std::mem::take(&mut self.fixture.observed)
    }

    /// Runs `harness launch` on the first of `devices`, and ends as [`Self::check`] does.
    pub fn launch(
        &mut self,
        devices: &[usize],
        args: &[String],
        out: &mut dyn Write,
        err: &mut dyn Write,
    ) -> Status {
        let launch = |it: &mut Self, args: &[String]| it.launcher.run(&mut it.fixture, args, out);
        let result = self.serve("launch", devices, args, launch);
        self.conclude(result, out, err)
    }

    /// Has `run` carry out a command on `devices`. One with `--reproducer` gets a session of its own,
    /// since the program must make everything that it uses.
    fn serve(
        &mut self,
        verb: &str,
        devices: &[usize],
        args: &[String],
        run: impl FnOnce(&mut Self, &[String]) -> Result<String, Failure>,
    ) -> Result<String, Failure> {
        self.fixture.select(devices)?;
        let Some(reproducer) = Reproducer::among(args) else {
            return self.run_in_order(args, run);
        };
        reproducer.start(self.api, verb, &self.plants)?;
        let mut session = Self::new(self.api, &self.plants).map_err(Failure::from);
        let result = match &mut session {
            Ok(session) => (session.fixture.select(devices))
                .and_then(|()| Reproducer::name_device(&session.fixture))
                .and_then(|()| session.run_in_order(&reproducer.args, run)),
            Err(failure) => Err(Failure::Wrong(failure.text().into())),
        };
        reproducer.finish(result)
    }

    /// Runs what each `--after` names, and then the command itself.
    fn run_in_order(
        &mut self,
        args: &[String],
        run: impl FnOnce(&mut Self, &[String]) -> Result<String, Failure>,
    ) -> Result<String, Failure> {
        if !args.iter().any(|arg| option::is(arg, AFTER)) {
            return run(self, args);
        }
        let (mut args, devices) = (args.to_vec(), self.fixture.devices().to_vec());
        while let Some(line) = option::take(&mut args, AFTER) {
            let words = shlex::split(&line)
                .ok_or_else(|| Failure::Usage(format!("{AFTER}: a quote is open in `{line}`")))?;
            let ended = match words.split_first() {
                Some((verb, rest)) if verb == "launch" => {
                    (self.launcher).run(&mut self.fixture, rest, &mut std::io::sink())
                }
                _ => self.run_check(&words),
            };
            match ended {
                Ok(_) | Err(Failure::NotClaimed(_)) => self.fixture.select(&devices)?,
                Err(Failure::Wrong(why)) => {
                    return Err(Failure::Wrong(format!("{why}\nin the earlier `{line}`")));
                }
                Err(failure) => return Err(failure),
            }
        }
        self.take_observations();
        run(self, &args)
    }

    /// Prints what a check found. A closed stream does not change that.
    fn conclude(
        &mut self,
        result: Result<String, Failure>,
        out: &mut dyn Write,
        err: &mut dyn Write,
    ) -> Status {
        let (status, stream, mut text): (_, &mut dyn Write, _) = match result {
            Ok(text) => (Status::Right, out, text),
            Err(Failure::Wrong(text)) => (Status::Wrong, err, text),
            Err(Failure::Usage(text)) => (Status::Usage, err, text),
            Err(Failure::NoSuchDevice(text)) => (Status::NoSuchDevice, err, text),
            Err(Failure::NotClaimed(text)) => (Status::NotClaimed, err, text),
        };
        if status != Status::Right {
            let line = text.trim_start().lines().next().unwrap_or_default();
            self.fixture.observed.cause = line[..line.floor_char_boundary(CAUSE_LIMIT)].into();
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let _ = stream.write_all(text.as_bytes());
        status
    }
}

#[cfg(test)]
mod tests {
    use harness_fault::Fault;

    use super::*;

    fn check(session: &mut Session, device: usize, line: &str) -> (Status, String) {
        let args: Vec<_> = line.split_whitespace().map(String::from).collect();
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let status = session.check(&[device], &args, &mut out, &mut err);
        (status, String::from_utf8([out, err].concat()).unwrap())
    }

    #[test]
    fn each_memory_check_passes_on_the_host() {
        let mut session = Session::new(Api::Host, &[]).unwrap();
        for line in [
            "alloc --memory sub-buffer --size 5000",
            "pointer-query --memory shared --offset 4095",
            "pointer-query --memory plain",
            "copy --src plain --dst device --size 77 --dst-offset 3 --after-event",
            "copy2d --src buffer --dst host --width 30 --height 21 --src-pitch 33 --exact",
            "fill --dst device --pattern-size 7 --count 5000 --offset 1",
            "fill2d --dst shared --value 1 --width 3 --height 5 --pitch 4 --after-event",
        ] {
            let (status, text) = check(&mut session, 1, line);
            assert_eq!(status, Status::Right, "{line}: {text}");
        }
    }

    #[test]
    fn bad_requests_get_their_status_and_cause() {
        let mut session = Session::new(Api::Host, &[]).unwrap();
        let copy2d = "copy2d --src host --dst host --width 9 --height";
        for (device, line, status, cause) in [
            (0, "", Status::Usage, "requires a subcommand"),
            (0, "copy2", Status::Usage, "copy2d"),
            (
                0,
                "copy --src devise --dst host --size 1",
                Status::Usage,
                "'device'",
            ),
            (
                0,
                &format!("{copy2d} 2 --src-pitch 8"),
                Status::Usage,
                "a pitch of 8",
            ),
            (
                0,
                &format!("{copy2d} {}", u64::MAX),
                Status::Usage,
                "at most",
            ),
            (
                2,
                &format!("{copy2d} 2"),
                Status::NoSuchDevice,
                "no device 2",
            ),
            (0, "fill --help", Status::Right, "Repeat a pattern"),
        ] {
            let (found, text) = check(&mut session, device, line);
            assert!(
                found == status && text.contains(cause),
                "{line}: {found:?}, {text}"
            );
        }
    }

    fn run(session: &mut Session, device: usize, line: &str) -> Status {
        let args: Vec<_> = line.split(' ').map(String::from).collect();
        session.check(&[device], &args, &mut Vec::new(), &mut Vec::new())
    }

    #[test]
    fn health_passes_under_every_fault_until_the_device_is_lost() {
        let all: Vec<_> = Fault::all().map(Fault::name).collect();
        let mut session = Session::new(Api::Host, &all).unwrap();
        assert_eq!(run(&mut session, 1, "health"), Status::Right);
        let copy = "copy2d --src device --dst device --width 3 --height 3";
        assert_eq!(run(&mut session, 1, copy), Status::Wrong);
        assert_eq!(run(&mut session, 1, "health"), Status::Wrong);
        assert_eq!(run(&mut session, 0, "health"), Status::Right);
    }

    #[test]
    fn a_fault_that_waits_for_its_kernel_does_not_hang_behind_a_hold() {
        let series = "hold; a fill x after 1; b kernel x y after 2; c copy y z after 3";
        let args = ["series", series, "--memory", "device"].map(String::from);
        for fault in ["result-bit", "peer-event-ignored"] {
            let mut session = Session::new(Api::Host, &[fault.into()]).unwrap();
            let status = session.check(&[0], &args, &mut Vec::new(), &mut Vec::new());
            // Whether an event that comes early shows is a race.
            let has_ended =
                status == Status::Wrong || (status, fault) == (Status::Right, "peer-event-ignored");
            assert!(has_ended, "{fault}: {status:?}");
        }
    }

    #[test]
    fn a_late_error_needs_earlier_checks_and_stays_on_its_device() {
        let mut session = Session::new(Api::Host, &["late-error@1".into()]).unwrap();
        let copy = "copy2d --src device --dst device --width 3 --height 3";
        let found = [0, 0, 0, 1, 1, 1, 0].map(|device| run(&mut session, device, copy).code());
        assert_eq!(found, [0, 0, 0, 0, 0, 1, 0]);
    }
}
