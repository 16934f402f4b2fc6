//! Running a helper program to its end, or to the end of its work.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::channel::Client;
use crate::{Capture, Child, Cut, Drain, Family, Status, clock, deadline_in};

pub struct Finished {
    pub status: Result<Status, Cut>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status == Ok(Status::SUCCESS)
    }

    /// How it ended, with the last line that it printed on standard error.
    pub fn ending(&self) -> String {
        let how = match self.status {
            Ok(status) => status.to_string(),
            Err(Cut::TimedOut) => "timed out".to_owned(),
            Err(Cut::Stopped) => "interrupted".to_owned(),
        };
        match self.stderr.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!("{how}: {}", line.trim()),
            None => how,
        }
    }
}

/// Runs `command` with no input, keeps `output_limit` bytes of each stream, and leaves nothing running.
pub fn run(command: Command, limit: Option<Duration>, output_limit: usize) -> io::Result<Finished> {
    run_until(command, output_limit, |child, drains| {
        child.wait(drains, deadline_in(limit))
    })
}

/// As [`run`], for what must be done even after a stop.
pub fn run_despite_stop(
    command: Command,
    limit: Duration,
    output_limit: usize,
) -> io::Result<Finished> {
    let deadline = clock::now() + limit;
    run_until(command, output_limit, |child, drains| {
        loop {
            match child.wait(drains, Some(deadline)) {
                Err(Cut::Stopped) if clock::now() >= deadline => return Err(Cut::TimedOut),
                Err(Cut::Stopped) => {
                    if let Some(status) = child.wait_briefly(Duration::from_millis(10)) {
                        drains.iter_mut().for_each(|drain| drain.read());
                        return Ok(status);
                    }
                }
                ended => return ended,
            }
        }
    })
}

/// A helper that has done its work, and stays until this is dropped.
pub struct Idler {
    /// Closing it tells the helper to end.
    line: Option<Client>,
    helper: Helper,
}

impl Drop for Idler {
    fn drop(&mut self) {
        self.line = None;
        self.helper.child.wait_briefly(Duration::from_secs(1));
    }
}

/// As [`run`], for a helper that may reply on its [`crate::channel`] instead of ending with success.
pub fn run_or_idle(
    command: Command,
    limit: Option<Duration>,
    output_limit: usize,
) -> io::Result<(Finished, Option<Idler>)> {
    let ((mut line, stdin), deadline) = (Client::new()?, deadline_in(limit));
    let mut helper = Helper::start(command, stdin, output_limit)?;
    let drains = &mut helper.capture.drains.each_mut();
    if helper.child.wait_or(Some(line.fd()), drains, deadline) == Ok(None) && line.reply().is_some()
    {
        let finished = helper.report(Ok(Status::SUCCESS));
        let line = Some(line);
        return Ok((finished, Some(Idler { line, helper })));
    }
    let status = helper.child.wait(drains, deadline);
    helper.family.end();
    Ok((helper.report(status), None))
}

fn run_until(
    command: Command,
    output_limit: usize,
    wait: impl FnOnce(&mut Child, &mut [&mut Drain]) -> Result<Status, Cut>,
) -> io::Result<Finished> {
    let mut helper = Helper::start(command, Stdio::null(), output_limit)?;
    let status = wait(&mut helper.child, &mut helper.capture.drains.each_mut());
    helper.family.end();
    Ok(helper.report(status))
}

struct Helper {
    child: Child,
    family: Family,
    capture: Capture,
}

impl Helper {
    fn start(mut command: Command, stdin: Stdio, output_limit: usize) -> io::Result<Self> {
        let (capture, mut family) = (Capture::new(output_limit)?, Family::default());
        let [stdout, stderr] = &capture.writers;
        command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        Ok(Self {
            child: family.spawn(command)?,
            family,
            capture,
        })
    }

    fn report(&mut self, status: Result<Status, Cut>) -> Finished {
        let [stdout, stderr] = self.capture.take();
        Finished {
            status,
            stdout,
            stderr,
        }
    }
}
