//! Random series of commands, on queues or as graphs. The check holds each against its own model.

use harness_model::{Api, Verb};
use harness_series::{Random, Series, Verb as Step, Vocabulary};

use crate::{Candidate, Constructs, Generator, Test};

/// The steps that only some devices have, from the most common on. A series uses the first few, so
/// every device can run some series and a seed gives the same ones everywhere.
const OPTIONAL: [Step; 5] = [
    Step::Copy3d,
    Step::Callback,
    Step::Map,
    Step::MapAsync,
    Step::Prefetch,
];

pub struct ManySeries;

/// The words of the check, and the steps that follow them.
struct Checked {
    check: Vec<&'static str>,
    series: Series,
}

impl Generator for ManySeries {
    fn name(&self) -> &'static str {
        "series"
    }

    fn weight(&self) -> u32 {
        1
    }

    fn generate(&self, seed: u64, number: u64) -> Box<dyn Candidate> {
        let mut random = Random::new(seed, number);
        let (mut check, vocabulary) = if random.one_in(3) {
            let form = random.pick(&["built", "captured", "nested"]);
            (vec!["graph", "--form", form], Vocabulary::of_graphs())
        } else {
            let used = random.pick(&[0, 2, 4, 5]);
            let is_out_of_order = used > 2 && random.one_in(2);
            let offered = |verb| !OPTIONAL[used..].contains(&verb);
            (
                vec!["series"],
                Vocabulary::of_queues(offered, is_out_of_order),
            )
        };
        if random.one_in(3) {
            let kinds = ["device,host", "shared", "buffer,sub-buffer"];
            check.extend(["--memory", random.pick(&kinds)]);
        }
        let series = Series::generate(random.word(), 4 + random.below(28), &vocabulary);
        Box::new(Checked { check, series })
    }
}

impl Candidate for Checked {
    fn test(&self, _api: Api) -> Test {
        let words = self.check.iter().map(|&word| word.to_owned());
        Test {
            verb: Verb::Check,
            text: String::new(),
            arguments: words.chain([self.series.to_string()]).collect(),
            build_options: Vec::new(),
        }
    }

    fn smaller(&self) -> Vec<Box<dyn Candidate>> {
        let variant = |series| {
            let check = self.check.clone();
            Box::new(Self { check, series }) as _
        };
        self.series.smaller().into_iter().map(variant).collect()
    }

    /// Any command can show that another did not wait, so those that merely move data do not count.
    fn constructs(&self) -> Constructs {
        let mut constructs = self.series.verbs();
        constructs.retain(|verb| !["kernel", "copy", "fill", "hold", "slow"].contains(verb));
        constructs.insert(self.check[0]);
        constructs
    }
}
