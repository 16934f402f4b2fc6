//! A result as lit has it, which says more than a verdict: formats may add codes and metrics.

use serde::Deserialize;

use crate::{Metric, Metrics, Verdict};

/// One of lit's result codes, or one that a format has added.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct LitCode {
    pub name: String,
    /// Its heading in the summary.
    pub label: String,
    pub is_failure: bool,
}

impl LitCode {
    /// For a test that was found and not selected.
    pub const EXCLUDED: &str = "EXCLUDED";

    /// lit's own, in the order of its summary: name, label, and whether it is a failure.
    pub const BUILT_IN: [(&str, &str, bool); 11] = [
        (Self::EXCLUDED, "Excluded", false),
        ("SKIPPED", "Skipped", false),
        ("UNSUPPORTED", "Unsupported", false),
        ("PASS", "Passed", false),
        ("FLAKYPASS", "Passed With Retry", false),
        ("FIXED", "Passed After Update", false),
        ("XFAIL", "Expectedly Failed", false),
        ("UNRESOLVED", "Unresolved", true),
        ("TIMEOUT", "Timed Out", true),
        ("FAIL", "Failed", true),
        ("XPASS", "Unexpectedly Passed", true),
    ];

    pub fn excluded() -> Self {
        Self::built_in(Self::EXCLUDED)
    }

    fn built_in(name: &str) -> Self {
        let found = Self::BUILT_IN.iter().find(|code| code.0 == name);
        let &(name, label, is_failure) = found.expect("every verdict is one of lit's codes");
        Self {
            name: name.into(),
            label: label.into(),
            is_failure,
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        Verdict::ALL
            .into_iter()
            .find(|verdict| verdict.name() == self.name)
    }
}

impl From<Verdict> for LitCode {
    fn from(verdict: Verdict) -> Self {
        Self::built_in(verdict.name())
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct LitResult {
    pub code: LitCode,
    pub output: String,
    /// `None` if it did not run.
    pub seconds: Option<f64>,
    pub attempts: u32,
    pub allowed_attempts: u32,
    /// Each with its name, its text for people, and its value in JSON.
    pub metrics: Vec<(String, String, String)>,
    pub micro_results: Vec<(String, LitResult)>,
    /// The results that stand for a GoogleTest shard, by their names in the suite.
    pub parts: Option<Vec<(String, LitResult)>>,
    /// The REQUIRES conditions that do not hold, as a list.
    #[serde(default)]
    pub missing_features: String,
    /// How often the format called `lit_config.error`.
    #[serde(default)]
    pub errors: usize,
}

impl LitResult {
    /// Its metrics that are numbers, and those of its micro-results as `MICRO/NAME`. lit has no units.
    pub fn numbers(&self) -> Metrics {
        let own = self.metrics.iter().filter_map(|(name, _, json)| {
            let value = json.parse().ok().filter(|value: &f64| value.is_finite())?;
            let unit = String::new();
            Some((name.clone(), Metric { value, unit }))
        });
        let below = self.micro_results.iter().flat_map(|(micro, result)| {
            let numbers = result.numbers().into_iter();
            numbers.map(move |(name, metric)| (format!("{micro}/{name}"), metric))
        });
        own.chain(below).collect()
    }

    pub fn new(code: LitCode) -> Self {
        Self {
            code,
            output: String::new(),
            seconds: None,
            attempts: 1,
            allowed_attempts: 1,
            metrics: Vec::new(),
            micro_results: Vec::new(),
            parts: None,
            missing_features: String::new(),
            errors: 0,
        }
    }
}
