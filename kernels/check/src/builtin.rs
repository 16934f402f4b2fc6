//! The checks of built-in functions. `harness_builtins` has the table and does the work.

use harness_builtins::{Report, Target, sample, sweep};
use harness_source::Number;

use crate::{Check, Failure, Fixture};

/// Call a built-in function at every vector width, and hold its results to the specification's bound
#[derive(clap::Args)]
pub struct Builtin {
    /// The function, as in OpenCL C
    #[arg(long, value_name = "NAME")]
    function: String,
    /// The type of its arguments
    #[arg(long = "type", value_name = "TYPE")]
    number: Number,
    /// How many random inputs follow the special ones
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    count: u32,
    /// Choose other random inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Check for Builtin {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let target = Target::new(&*backend, fixture.queue(fixture.device())?)?;
        let (programs, count) = (&mut fixture.builtins, self.count as usize);
        let report = sample(
            &target,
            programs,
            &self.function,
            self.number,
            count,
            self.seed,
        )?;
        conclude(fixture, report)
    }
}

/// Call a built-in function of one float with every input, and find its largest error
#[derive(clap::Args)]
pub struct Sweep {
    /// The function, as in OpenCL C
    #[arg(long, value_name = "NAME")]
    function: String,
    /// Take only every Nth pattern of 32 bits
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    step: u32,
}

impl Check for Sweep {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let target = Target::new(&*backend, fixture.queue(fixture.device())?)?;
        conclude(fixture, sweep(&target, &self.function, self.step)?)
    }
}

fn conclude(fixture: &mut Fixture, report: Report) -> Result<String, Failure> {
    let worst = report
        .worst_ulp
        .map(|ulp| ("worst-error".into(), ulp, "ULP"));
    fixture.observed.metrics.extend(worst);
    if !report.has_bound {
        fixture.observed.remark =
            "it ran, and the specification sets no bound for its results".into();
    }
    match report.is_right {
        true => Ok(report.text),
        false => Err(Failure::Wrong(report.text)),
    }
}
