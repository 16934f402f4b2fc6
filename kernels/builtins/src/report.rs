//! Judges a call's results, and tells what was found.

use std::collections::BTreeMap;

use harness_source::Number;

use crate::answer::{Answer, Bound, Flaw, Value};
use crate::function::{Call, Function};
use crate::target::Target;

/// Each byte of a result before the kernel runs.
pub const BLANK: u8 = 0xaa;
/// How many examples of each flaw are shown, and how many of the forms that have one.
const EXAMPLES: usize = 3;
const FORMS_NAMED: usize = 8;
const ARGUMENTS_SHOWN: usize = 8;

pub struct Report {
    pub is_right: bool,
    /// Whether the specification demands anything of the results.
    pub has_bound: bool,
    /// Of a failure, the first line names each way in which the function is wrong, and gives an example.
    pub text: String,
    /// The largest error of a result that is not correctly rounded, if the function has any freedom.
    pub worst_ulp: Option<f64>,
}

/// Holds the results of one function against its reference.
pub struct Judge<'a> {
    pub target: &'a Target<'a>,
    pub function: &'a Function,
    pub number: Number,
    pub bound: Bound,
    examples: BTreeMap<Flaw, Vec<String>>,
    wrong_forms: Vec<String>,
    wrong_calls: u64,
    worst: Option<(f64, String)>,
    demands_something: bool,
}

fn show(values: &[Value]) -> String {
    let shown: Vec<_> = values
        .iter()
        .take(ARGUMENTS_SHOWN)
        .map(|value| value.show())
        .collect();
    shown.join(", ")
        + if values.len() > ARGUMENTS_SHOWN {
            ", …"
        } else {
            ""
        }
}

impl<'a> Judge<'a> {
    pub fn new(target: &'a Target, function: &'a Function, number: Number) -> Self {
        Self {
            target,
            function,
            number,
            bound: target.bound(function, number),
            examples: BTreeMap::new(),
            wrong_forms: Vec::new(),
            wrong_calls: 0,
            worst: None,
            demands_something: false,
        }
    }

    /// The largest error among the results, or else the first result that is wrong.
    fn against(&self, answers: &[Answer], found: &[Value]) -> Result<f64, (usize, Flaw)> {
        let mut worst = 0f64;
        for (index, (answer, &found)) in answers.iter().zip(found).enumerate() {
            let flushes = self.target.flushes(self.function, found.number);
            let blank = u64::from_le_bytes([BLANK; 8]) & found.number.mask();
            // A narrower result is too likely to be the blank by chance.
            let is_blank = found.bits == blank && found.number.size() >= 4;
            worst = worst.max(match answer.judge(found, self.bound, flushes) {
                Err(_) if is_blank => return Err((index, Flaw::Unwritten)),
                Ok(_) if is_blank && answer.would_accept_a_blank(found) => {
                    return Err((index, Flaw::Unwritten));
                }
                verdict => verdict.map_err(|flaw| (index, flaw))?,
            });
        }
        Ok(worst)
    }

    /// Whether the results are right for arguments whose subnormal numbers from `from` on have each
    /// stayed or become either zero.
    fn is_right_if_flushed(&self, call: &Call, found: &[Value], from: usize) -> bool {
        let may_go =
            |arg: &Value| self.target.flushes(self.function, arg.number) && arg.is_subnormal();
        let Some(at) = (from..call.args.len()).find(|&at| may_go(&call.args[at])) else {
            return self
                .against(&(self.function.reference)(call), found)
                .is_ok();
        };
        [0.0, -0.0, call.real(at)].into_iter().any(|real| {
            let mut args = call.args.to_vec();
            args[at] = Value::from_real(args[at].number, real);
            self.is_right_if_flushed(
                &Call {
                    args: &args,
                    ..*call
                },
                found,
                at + 1,
            )
        })
    }

    /// Judges one call, and gives its error if it is right.
    pub fn judge(
        &mut self,
        label: &str,
        call: &Call,
        answers: &[Answer],
        found: &[Value],
    ) -> Option<f64> {
        self.demands_something |= answers.iter().any(|it| it.demands_something(self.bound));
        let (index, flaw) = match self.against(answers, found) {
            Ok(error) => {
                self.measure(error, label, call);
                return Some(error);
            }
            Err(_) if self.is_right_if_flushed(call, found, 0) => return Some(0.0),
            Err(wrong) => wrong,
        };
        if let (Flaw::Accuracy, Some(error)) = (flaw, answers[index].error(found[index])) {
            self.measure(error, label, call);
        }
        let (function, bound) = (self.function, self.bound);
        self.fail(label, flaw, || {
            let which = match function.team {
                Some(_) => format!(", item {}", call.item),
                None if found.len() > 1 => format!(", result {index}"),
                None => String::new(),
            };
            let contrast = answers[index].contrast(found[index], bound);
            format!("{label} of {}{which}: {contrast}", show(call.args))
        });
        None
    }

    fn measure(&mut self, error: f64, label: &str, call: &Call) {
        if error.is_finite() && error > self.worst.as_ref().map_or(0.0, |worst| worst.0) {
            self.worst = Some((error, format!("{label} of {}", show(call.args))));
        }
    }

    pub fn fail(&mut self, label: &str, flaw: Flaw, example: impl FnOnce() -> String) {
        self.wrong_calls += 1;
        self.blame(label);
        let examples = self.examples.entry(flaw).or_default();
        if examples.len() < EXAMPLES {
            examples.push(example());
        }
    }

    /// Names a form among the wrong ones.
    pub fn blame(&mut self, label: &str) {
        if self.wrong_forms.last().is_none_or(|last| last != label) {
            self.wrong_forms.push(label.into());
        }
    }

    pub fn wrong_calls(&self) -> u64 {
        self.wrong_calls
    }

    /// `tried` says what was tried, like `6 forms at 960 inputs`.
    pub fn report(self, tried: &str) -> Report {
        let subject = format!("{} of {}", self.function.name, self.number);
        let is_right = self.examples.is_empty();
        let mut lines = Vec::new();
        if is_right {
            lines.push(format!("{subject} is right: {tried}"));
            if !self.demands_something {
                lines[0] = format!(
                    "{subject} gives results, for which the specification has no bound: {tried}"
                );
            }
        } else {
            let flaws: Vec<_> = self
                .examples
                .keys()
                .map(|flaw| flaw.description())
                .collect();
            lines.extend(self.examples.into_values().flatten());
            lines[0] = format!("{subject} has {}: {}", flaws.join(" and "), lines[0]);
            let (count, mut named) = (self.wrong_forms.len(), self.wrong_forms);
            if count > FORMS_NAMED {
                named.splice(FORMS_NAMED.., [format!("and {} more", count - FORMS_NAMED)]);
            }
            lines.push(format!("tried {tried}; wrong in {}", named.join(", ")));
        }
        if let Some((error, place)) = &self.worst {
            lines.push(format!("the largest error is {error:.3} ULP, in {place}"));
        }
        let has_freedom = !matches!(self.bound, Bound::Ulps(0.0) | Bound::Steps(0));
        Report {
            is_right,
            has_bound: self.demands_something || !is_right,
            text: lines.join("\n"),
            worst_ulp: self
                .worst
                .map(|worst| worst.0)
                .or(has_freedom.then_some(0.0)),
        }
    }
}
