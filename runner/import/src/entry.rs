//! One result of another runner, and the judgement that it becomes.

use harness_judge::{cause_line, signature};
use harness_model::{Attempt, Ending, Judgement, Outcome, Verdict};

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub suite: String,
    pub name: String,
    pub verdict: Verdict,
    pub attempts: u32,
    pub seconds: f64,
    /// All that the input says of it: a failure's log, or why it was skipped.
    pub output: String,
    pub failure: Failure,
}

/// What is known of the command that failed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Failure {
    pub end: End,
    /// Its program's name, without the folder.
    pub program: String,
    pub stdout: String,
    pub stderr: String,
    /// A command that repeats it.
    pub again: String,
    /// The commands of its RUN line, which may name the device.
    pub run_line: String,
}

/// How it ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum End {
    #[default]
    Unknown,
    Exit(i32),
    Signal(i32),
    /// A crash, in words. They are empty if the input only says that there was one.
    Crash(String),
    /// With the limit in seconds, if it is known.
    TimedOut(Option<f64>),
    /// In the other runner's words.
    Said(String),
}

impl End {
    /// Reads a status as Python gives it: negative for a signal, or one of Windows's exceptions.
    pub fn of_status(text: &str) -> Option<Self> {
        let text = text.trim();
        let status = match text.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16).ok()?,
            None => text.parse().ok()?,
        };
        let exception = match status as u32 {
            _ if (-64..0).contains(&status) => return Some(Self::Signal(-status as i32)),
            0xC000_0005 => "access violation",
            0xC000_001D => "illegal instruction",
            0xC000_0094 => "integer division by zero",
            0xC000_00FD => "stack overflow",
            0xC000_0135 => "a DLL was not found",
            0xC000_0374 => "heap corruption",
            0xC000_0409 => "abort or stack buffer overrun",
            0x8000_0003 => "breakpoint",
            0xE06D_7363 => "uncaught C++ exception",
            0xC000_0000..0xD000_0000 => "unhandled exception",
            _ => return Some(Self::Exit(status as i32)),
        };
        let words = format!("crashed with status {:#x} ({exception})", status as u32);
        Some(Self::Crash(words))
    }

    /// The signal that a name such as `SIGSEGV` stands for.
    pub fn of_signal(name: &str) -> Self {
        match name {
            "SIGILL" => Self::Signal(4),
            "SIGABRT" => Self::Signal(6),
            "SIGBUS" => Self::Signal(7),
            "SIGFPE" => Self::Signal(8),
            "SIGKILL" => Self::Signal(9),
            "SIGSEGV" => Self::Signal(11),
            "SIGTERM" => Self::Signal(15),
            other => Self::Crash(other.to_owned()),
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Unknown => String::new(),
            Self::Exit(code) => Ending::Exit(*code).to_string(),
            Self::Signal(number) => Ending::Signal(*number).to_string(),
            Self::TimedOut(Some(limit)) => format!("timed out after {limit} s"),
            Self::TimedOut(None) => String::new(),
            Self::Crash(words) | Self::Said(words) => words.clone(),
        }
    }
}

impl Entry {
    pub fn new(name: impl Into<String>, verdict: Verdict) -> Self {
        Self {
            suite: String::new(),
            name: name.into(),
            verdict,
            attempts: 1 + u32::from(verdict == Verdict::FlakyPass),
            seconds: 0.0,
            output: String::new(),
            failure: Failure::default(),
        }
    }

    /// With what a test program printed for it, or why it was skipped.
    pub fn saying(mut self, output: impl Into<String>) -> Self {
        self.output = output.into();
        if self.has_failed() {
            self.failure.stdout.clone_from(&self.output);
        }
        self
    }

    pub fn ending(mut self, end: End) -> Self {
        self.failure.end = end;
        self
    }

    pub fn taking(self, seconds: f64) -> Self {
        Self { seconds, ..self }
    }

    pub fn has_failed(&self) -> bool {
        use Verdict::{Fail, Timeout, Unresolved, XFail};
        matches!(self.verdict, Fail | XFail | Timeout | Unresolved)
    }

    pub fn judgement(&self) -> Judgement {
        let verdict = self.verdict;
        let first_line = self.output.lines().next().unwrap_or_default();
        let unknown = "the input does not say why";
        let (outcome, reason) = match (verdict, &self.failure.end) {
            (Verdict::Unsupported, _) => (Outcome::NotRun, first_line),
            (Verdict::Skipped, _) => (Outcome::NotRun, "the run was interrupted"),
            (Verdict::Pass | Verdict::FlakyPass, _) => (Outcome::Passed, ""),
            (Verdict::XPass, _) => (Outcome::Passed, "it passed, and was expected to fail"),
            (Verdict::Timeout, _) => (Outcome::TimedOut, "it timed out"),
            (Verdict::Unresolved, _) => (Outcome::CouldNotRun, unknown),
            (_, End::Signal(_) | End::Crash(_)) => (Outcome::Crashed, "it crashed"),
            (Verdict::Fail | Verdict::XFail, _) => (Outcome::Failed, unknown),
        };
        let mut judgement = Judgement {
            outcome,
            seconds: self.seconds,
            attempts: if verdict.ran() { self.attempts } else { 0 },
            passes: u32::from(outcome == Outcome::Passed),
            signature: String::new(),
            ..Judgement::not_run(verdict, reason)
        };
        if self.has_failed() {
            self.explain(&mut judgement);
        }
        judgement
    }

    /// Where the input tells no cause, the signature stays empty. A made-up one would differ from
    /// that of a run, and would end up in rules.
    fn explain(&self, judgement: &mut Judgement) {
        let failure = &self.failure;
        let ending = failure.end.words();
        let attempt = Attempt {
            program: if ending.is_empty() {
                ""
            } else {
                &failure.program
            }
            .to_owned(),
            stdout: failure.stdout.clone(),
            stderr: failure.stderr.clone(),
            ..Attempt::new(judgement.outcome, ending)
        };
        let cause = cause_line(&attempt);
        if !cause.is_empty() {
            (judgement.reason, judgement.signature) = (cause, signature(&attempt));
        }
        if !self.output.is_empty() {
            judgement.detail_mut().output = Some(attempt.output().into());
        }
        if !failure.again.is_empty() {
            judgement.detail_mut().again.clone_from(&failure.again);
        }
    }
}
