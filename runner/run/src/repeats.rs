//! Which failures are repeated in a fresh process: the first few unexpected ones with each signature.

use std::collections::HashMap;
use std::sync::Mutex;

use harness_judge::{Evidence, judge};
use harness_model::Attempt;
use harness_plan::Target;

use crate::engine::lock;

const MOST: usize = 3;

/// How many repeats each signature has had.
#[derive(Default)]
pub(crate) struct Repeats(Mutex<HashMap<String, usize>>);

impl Repeats {
    /// The signature of a failure that is to be repeated.
    pub fn wanted(&self, target: &Target, attempt: &Attempt) -> Option<String> {
        let judgement = judge(&Evidence::retried(vec![attempt.clone()]), &target.expected);
        let has_room = lock(&self.0).get(&judgement.signature) < Some(&MOST);
        (judgement.verdict.is_unexpected() && has_room).then_some(judgement.signature)
    }

    /// Returns whether this repeat is one of the first few, which threads may race for.
    pub fn count(&self, signature: String) -> bool {
        let mut counts = lock(&self.0);
        let count = counts.entry(signature).or_default();
        *count += 1;
        *count <= MOST
    }
}
