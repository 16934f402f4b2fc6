//! `threads`, `teardown` and `growth`: a driver under several threads, and over its objects' lifetimes.

use std::sync::Barrier;
use std::thread;

use harness_backend::{Command, Part, Queue, Sharing, Work, trace};
use harness_source::{Source, bundled};

use crate::numbers::WORDS;
use crate::series::{compare, scrambled};
use crate::{Check, Failure, Fixture, region, require};

/// Have `run` do work of its own, and verify it. `what` names the result.
fn verify_work(
    seed: u64,
    what: &str,
    run: impl FnOnce(Work) -> harness_backend::Result<()>,
) -> Result<(), Failure> {
    let (input, key) = (region::data(seed, 4 * WORDS), seed as u32);
    let mut result = vec![0; input.len()];
    run(Work {
        input: &input,
        key,
        result: &mut result,
    })?;
    compare(what, &result, &scrambled(&input, key))
}

/// Run kernels from several host threads at once, and verify each thread's results
///
/// In each round a thread makes a kernel and its memory, launches, reads and releases.
#[derive(clap::Args)]
pub struct Together {
    /// The most that the threads have in common
    #[arg(long)]
    share: Sharing,
    /// How many threads
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u64).range(1..=64))]
    threads: u64,
    /// The rounds of each
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=65_535))]
    rounds: u64,
}

impl Check for Together {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, queue, serial) = (
            fixture.backend(),
            fixture.queue(fixture.device())?,
            fixture.serial(),
        );
        let threads = require(backend.abilities().threads, "checks of threads")?;
        let kernel = backend.bundled_kernel(&queue, &bundled::SCRAMBLE, "scramble")?;
        let worker = threads.worker(&queue, kernel.program(), self.share)?;
        let start = Barrier::new(self.threads as usize);
        let work = |thread: u64| {
            start.wait();
            (0..self.rounds).try_for_each(|round| {
                verify_work(
                    serial << 24 | thread << 16 | round,
                    "a thread's result",
                    &worker,
                )
            })
        };
        thread::scope(|scope| {
            let running: Vec<_> = (0..self.threads)
                .map(|thread| scope.spawn(move || work(thread)))
                .collect();
            running
                .into_iter()
                .try_for_each(|thread| thread.join().expect("a worker does not panic"))
        })?;
        Ok(format!(
            "{} rounds right on each of {} threads",
            self.rounds, self.threads
        ))
    }
}

/// Release a kernel's objects while it is still queued, and verify its result
#[derive(clap::Args)]
pub struct Teardown {
    /// The parts to release first, in this order. The others follow
    #[arg(long, value_name = "PART,…", value_delimiter = ',', required = true)]
    order: Vec<Part>,
}

impl Check for Teardown {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let threads = require(backend.abilities().threads, "checks of teardown")?;
        let rest = Part::ALL.iter().filter(|part| !self.order.contains(part));
        let order: Vec<_> = self.order.iter().chain(rest).copied().collect();
        verify_work(fixture.serial(), "the result after the releases", |work| {
            threads.tear_down(fixture.device(), &order, work)
        })?;
        Ok("the work was done although its objects were released".into())
    }
}

/// Make, use and release an object many times, and verify that the process does not keep growing
#[derive(clap::Args)]
pub struct Growth {
    /// What is made in each round
    #[arg(long, value_name = "PART")]
    of: Part,
}

/// Caches and pools fill up and then stop, so growth counts only if every one of the spans shows it.
const SPANS: usize = 4;
/// The most that the process may grow in a span, in bytes.
const TOLERATED: u64 = 2 << 20;
const MEMORY_SIZE: usize = 256 << 10;

impl Check for Growth {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let queue = fixture.queue(fixture.device())?;
        let rounds = match self.of {
            Part::Event | Part::Kernel => 5000,
            Part::Queue => 200,
            Part::Memory => 64,
            Part::Program | Part::Context => 4,
        };
        trace::cannot_repeat("the growth of the process");
        let mut growths = Vec::new();
        while growths.len() < SPANS {
            let before = resident_bytes()?;
            (0..rounds).try_for_each(|_| self.round(fixture, &queue))?;
            growths.push(resident_bytes()?.saturating_sub(before));
            if growths.len() > 1 && growths[growths.len() - 1] <= TOLERATED {
                return Ok(format!(
                    "the process stopped growing within {} rounds",
                    rounds * growths.len()
                ));
            }
        }
        let each = growths[1..].iter().min().unwrap_or(&0) / rounds as u64;
        Err(Failure::Wrong(format!(
            "the process grows with every {} that is released, by {each} bytes or more",
            self.of
        )))
    }
}

impl Growth {
    fn round(&self, fixture: &Fixture, queue: &Queue) -> Result<(), Failure> {
        let (backend, context, device) = (fixture.backend(), queue.context(), queue.device());
        let marker = |queue: &Queue| {
            backend
                .wait(&backend.enqueue_after(queue, &Command::Marker, &[])?)
                .and_then(|()| backend.finish(queue))
        };
        match self.of {
            Part::Event => marker(queue)?,
            Part::Queue => marker(&backend.queue(context, device, false)?)?,
            Part::Context => {
                marker(&backend.queue(&backend.context(&[device])?, device, false)?)?
            }
            Part::Kernel => {
                _ = backend.kernel(
                    backend
                        .bundled_kernel(queue, &bundled::SCRAMBLE, "scramble")?
                        .program(),
                    "scramble",
                )?
            }
            Part::Program => {
                _ = backend.build(context, device, &Source::Bundled(&bundled::SCRAMBLE))?
            }
            Part::Memory => {
                let dst = fixture
                    .fresh_memory(queue, fixture.kernel_memory(device), MEMORY_SIZE)?
                    .at(0);
                backend.enqueue(
                    queue,
                    &Command::Fill {
                        dst,
                        pattern: vec![1],
                        size: MEMORY_SIZE,
                    },
                )?;
                backend.finish(queue)?;
            }
        }
        Ok(())
    }
}

fn resident_bytes() -> Result<u64, Failure> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field = status.lines().find_map(|line| {
        line.strip_prefix("RssAnon:")?
            .trim()
            .strip_suffix(" kB")?
            .parse::<u64>()
            .ok()
    });
    field
        .map(|kibibytes| kibibytes << 10)
        .ok_or(Failure::NotClaimed(
            "/proc does not tell the process's size".into(),
        ))
}
