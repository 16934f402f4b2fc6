//! `skip-status`, `skip-output` and `fail-output`: how a test's program says that it skipped, and
//! how a validator says that the program did wrong.

use harness_model::{Ending, Outcome};
use regex::bytes::Regex;

/// The longest part of a line that a result quotes.
const QUOTED: usize = 400;

#[derive(Clone, Debug, Default)]
pub struct OutputRules {
    pub skip_status: Option<i32>,
    pub skip_output: Option<Regex>,
    pub fail_output: Option<Regex>,
}

/// The first line of a program's output that each pattern matches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Matches {
    pub skip: Option<String>,
    pub fail: Option<String>,
}

impl OutputRules {
    pub fn has_patterns(&self) -> bool {
        self.skip_output.is_some() || self.fail_output.is_some()
    }

    /// Adds what the lines of `printed` match.
    pub fn scan(&self, printed: &[u8], matches: &mut Matches) {
        let wanted = [
            (&self.skip_output, &mut matches.skip),
            (&self.fail_output, &mut matches.fail),
        ];
        for (pattern, found) in wanted {
            if let (Some(pattern), None) = (pattern, &found) {
                let mut lines = printed.split(|&byte| byte == b'\n');
                let line =
                    lines.find(|line| pattern.is_match(line.strip_suffix(b"\r").unwrap_or(line)));
                let line = line.map(|line| &line[..line.len().min(QUOTED)]);
                *found = line.map(|line| String::from_utf8_lossy(line).trim().to_owned());
            }
        }
    }

    /// What becomes of a program that ended so and printed `matches`, if the rules have a say.
    /// A program that failed or crashed keeps its own ending.
    pub fn overrule(&self, ending: &Ending, matches: &Matches) -> Option<(Outcome, Ending)> {
        let &Ending::Exit(status) = ending else {
            return None;
        };
        let has_skip_status = Some(status) == self.skip_status;
        match (&matches.fail, &matches.skip) {
            _ if status != 0 && !has_skip_status => None,
            (Some(line), _) => Some((Outcome::Failed, Ending::Complaint(line.clone()))),
            (_, Some(line)) => Some((Outcome::NotRun, format!("it skipped: {line}").into())),
            _ if has_skip_status => {
                Some((Outcome::NotRun, format!("it skipped, with {ending}").into()))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_beats_a_skip_and_a_failure_keeps_its_ending() {
        let rules = OutputRules {
            skip_status: Some(77),
            skip_output: Regex::new("^SKIP$").ok(),
            fail_output: Regex::new("Invalid (read|write)").ok(),
        };
        for (ending, printed, outcome) in [
            (Ending::Exit(0), "no SKIP\n", None),
            (Ending::Exit(0), "a\r\nSKIP\r\n", Some(Outcome::NotRun)),
            (Ending::Exit(77), "", Some(Outcome::NotRun)),
            (Ending::Exit(0), "SKIP\nInvalid read", Some(Outcome::Failed)),
            (Ending::Exit(77), "Invalid write", Some(Outcome::Failed)),
            (Ending::Exit(1), "SKIP", None),
            (Ending::Signal(77), "SKIP", None),
        ] {
            let mut matches = Matches::default();
            rules.scan(printed.as_bytes(), &mut matches);
            let found = rules.overrule(&ending, &matches);
            assert_eq!(found.map(|(outcome, _)| outcome), outcome, "{printed}");
        }
    }
}
