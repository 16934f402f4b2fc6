//! `refusal` and `answers`: bad calls get their errors, and queries tell the truth.

use harness_backend::{Attempt, BadCall, Subject};

use crate::numbers::Scramble;
use crate::{Check, Failure, Fixture, require};

/// Make a call that the API must refuse, and verify its error and that the queue still works
#[derive(clap::Args)]
pub struct Refusal {
    /// The bad call
    #[arg(long)]
    call: BadCall,
}

/// Make objects, and verify what the driver says about them
#[derive(clap::Args)]
pub struct Answers {
    /// What to ask about
    #[arg(long, value_name = "SUBJECT")]
    about: Subject,
}

impl Check for Refusal {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let refusals = require(backend.abilities().refusals, "bad calls")?;
        // A call that is wrongly accepted may spoil its queue, so that is not a kept one.
        let context = fixture.context(&[fixture.device()])?;
        let queue = backend.queue(&context, fixture.device(), false)?;
        let attempt = refusals.attempt(&queue, self.call)?;
        let Attempt { outcome, promised } = &attempt;
        let (call, promised) = (self.call, promised.join(" or "));
        let refusal = match outcome {
            Ok(()) => {
                return Err(Failure::Wrong(format!(
                    "{call} was accepted, and must be refused with {promised}"
                )));
            }
            Err(error) if !attempt.is_as_promised() => {
                return Err(Failure::Wrong(format!(
                    "{call} must be refused with {promised}, but gives {}",
                    error.native_name().unwrap_or("another error")
                )));
            }
            Err(error) => error,
        };
        let (scramble, kind) = (
            Scramble::new(fixture, 0),
            fixture.kernel_memory(fixture.device()),
        );
        let works = || {
            let (input, result) = (
                scramble.upload(fixture, &queue, kind)?,
                scramble.blank(fixture, &queue, kind)?,
            );
            backend.enqueue(&queue, &scramble.command(fixture, &queue, &result, &input)?)?;
            result.verify(&scramble.expected, "a kernel's result")
        };
        match works() {
            Err(Failure::Wrong(why)) => Err(Failure::Wrong(format!("after the refusal, {why}"))),
            other => other.map(|()| format!("{refusal}, and the queue still works")),
        }
    }
}

impl Check for Answers {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let refusals = require(backend.abilities().refusals, "known answers")?;
        let answers = refusals.ask(&fixture.queue(fixture.device())?, self.about)?;
        let wrong = answers
            .iter()
            .filter(|answer| answer.found != answer.wanted);
        let wrong: Vec<_> = wrong
            .map(|it| format!("{} is {}, and must be {}", it.question, it.found, it.wanted))
            .collect();
        match wrong.is_empty() {
            true => Ok(format!("{} answers right", answers.len())),
            false => Err(Failure::Wrong(wrong.join("\n"))),
        }
    }
}
