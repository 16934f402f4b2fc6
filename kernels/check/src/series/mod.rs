//! Series of commands over several queues, held against a model on the host.
//!
//! `play` runs a series on queues and `graph` as a graph. Both keep the memories' `model`.

mod graph;
mod hold;
mod model;
mod play;

pub(crate) use graph::Replay;
use harness_backend::{Facility, MemoryKind};
use harness_series::{Series, Vocabulary};
pub(crate) use hold::Holds;
pub(crate) use model::{compare, scrambled};

use crate::{Check, Failure, Fixture};

/// Run a series of commands over several queues, and verify its memories against a model
///
/// A step is [QUEUE] VERB [MEMORY…] [after N,…] [event] [with N]. The queues a, b and c are in order, u
/// and v out of order, and p is on the peer. The memories are x, y, z and w. docs/sequences.md lists the verbs.
#[derive(clap::Args)]
pub(crate) struct Play {
    #[command(flatten)]
    steps: Steps,
    /// On OpenCL, use SVM for device, host and shared memory even where there is USM
    #[arg(long)]
    svm: bool,
}

#[derive(clap::Args)]
#[group(skip)]
struct Steps {
    /// The steps, with `;` between them
    #[arg(
        value_name = "STEPS",
        required_unless_present = "seed",
        conflicts_with = "seed"
    )]
    written: Option<Series>,
    /// Generate the steps, of all that the device can do
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many steps to generate
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u8).range(1..=120))]
    length: u8,
    /// The kinds of x, y, z and w in turn [default: buffer, or device]
    #[arg(long, value_name = "KIND,…", value_delimiter = ',', value_parser = kernel_memory)]
    memory: Vec<MemoryKind>,
}

fn kernel_memory(name: &str) -> Result<MemoryKind, String> {
    let kind = clap::ValueEnum::from_str(name, false)
        .ok()
        .filter(|kind| *kind != MemoryKind::Plain);
    kind.ok_or("the kinds are device, host, shared, buffer and sub-buffer".into())
}

impl Steps {
    fn kinds(&self, fixture: &Fixture) -> Vec<MemoryKind> {
        match self.memory.is_empty() {
            true => vec![fixture.kernel_memory(fixture.device())],
            false => self.memory.clone(),
        }
    }

    fn series(&self, vocabulary: &Vocabulary) -> Series {
        let generate = || Series::generate(self.seed.unwrap_or(0), self.length.into(), vocabulary);
        self.written.clone().unwrap_or_else(generate)
    }
}

/// Adds the steps to a failure, since a seed gives other steps on a device that can do more.
fn with_series(series: &Series, outcome: Result<(), Failure>) -> Result<(), Failure> {
    match outcome {
        Err(Failure::Wrong(why)) => Err(Failure::Wrong(format!("{why}\nthe series: {series}"))),
        other => other,
    }
}

impl Check for Play {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let fixture = if self.svm {
            fixture.with_svm()?
        } else {
            fixture
        };
        let kinds = self.steps.kinds(fixture);
        let mut offered = Vec::new();
        for facility in Facility::ALL {
            offered.extend(play::offers(fixture, facility, &kinds)?.then_some(facility));
        }
        let mut vocabulary = Vocabulary::of_queues(
            |verb| play::needs(verb).is_none_or(|it| offered.contains(&it)),
            offered.contains(&Facility::OutOfOrderQueue),
        );
        if fixture.devices().len() > 1 {
            vocabulary.queues.extend(['p'; 2]);
        }
        let series = self.steps.series(&vocabulary);
        with_series(
            &series,
            play::Player::new(fixture, &series, &kinds).and_then(play::Player::play),
        )?;
        Ok(format!("{} steps right", series.steps.len()))
    }
}
