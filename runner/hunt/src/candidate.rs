//! What a hunt needs from a kind of generated test. Running, confirming, reducing, merging and
//! writing are the same for every kind.

use std::collections::BTreeSet;
use std::ops::Range;

use harness_model::{Api, Verb};

/// One command for a device, and the file that it reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    pub verb: Verb,
    /// The content of the test's file, below its comments and its RUN line.
    pub text: String,
    /// What follows `%{launch}` or `%{check}`. The word `%s` stands for the file.
    pub arguments: Vec<String>,
    /// Options for the compiler of the API that the test was made for.
    pub build_options: Vec<String>,
}

/// The names of the kinds of statement or command in a test, such as `barrier in a loop`.
pub type Constructs = BTreeSet<&'static str>;

pub trait Generator: Sync {
    /// What it makes, in the plural: `kernels`.
    fn name(&self) -> &'static str;

    /// Its share of a hunt's time, against that of the other generators.
    fn weight(&self) -> u32;

    /// The same two numbers give the same test on every machine.
    fn generate(&self, seed: u64, number: u64) -> Box<dyn Candidate>;

    /// The tests with these numbers, which lie within one multiple of [`PACK`] and the next. They
    /// may all have one text, which is then built only once.
    fn pack(&self, seed: u64, numbers: Range<u64>, api: Api) -> Vec<Test> {
        numbers
            .map(|number| self.generate(seed, number).test(api))
            .collect()
    }
}

/// How many tests in a row go to one worker.
pub const PACK: u64 = 16;

/// A test that can be made smaller.
pub trait Candidate: Send + Sync {
    fn test(&self, api: Api) -> Test;

    /// Variants that are each simpler in one way, the boldest first.
    fn smaller(&self) -> Vec<Box<dyn Candidate>>;

    /// A finding is like an earlier one if it needs all the constructs that the earlier one has.
    fn constructs(&self) -> Constructs;

    /// The test with every use of one construct taken out. With this, a known finding is recognised
    /// in a few runs. Without it, the test is reduced first.
    fn without(&self, _construct: &str) -> Option<Box<dyn Candidate>> {
        None
    }

    /// Whether this and its variants are well defined by construction. If not, each variant is
    /// checked on the host before a device sees it.
    fn is_always_defined(&self) -> bool {
        true
    }
}
