//! Tries a function of one `float` at every input.
//!
//! The host could not work out four billion references in reasonable time, so the device screens its
//! own results against `double` (see `sweep.cl`). The verdict is still the host's: it judges the
//! worst results, the odd ones and a sample, and it checks that the screen measured those rightly.

use harness_backend::{Error, Result};
use harness_source::Number;

use crate::answer::{Flaw, Value};
use crate::function::{Call, Function};
use crate::kernel::forms;
use crate::report::{Judge, Report};
use crate::target::Target;
use crate::wide::Rounding;

const ITEMS: u64 = 1 << 17;
const GROUP: u64 = 128;
/// The rounds of one launch. A GPU that drives a display ends a kernel that takes seconds.
const ROUNDS_AT_ONCE: u64 = 1 << 11;
/// How many results of each of the three kinds the host judges.
const CONFIRMED: usize = 2048;
/// The sample that an item has not yet taken has this in place of an error.
const NO_SAMPLE: f32 = -2.0;

/// What the screen says of one input.
#[derive(Clone, Copy)]
struct Screened {
    error: f32,
    input: u32,
    result: u32,
}

/// Tests a function at every `step`th pattern of 32 bits.
pub fn sweep(target: &Target, name: &str, step: u32) -> Result<Report> {
    let function = crate::find(name, Number::Float)?;
    if !function.can_be_swept() {
        let why = format!("`{name}` is no function from one float to one float with a bound");
        return Err(Error::Invalid(why));
    }
    if !target.has(Number::Double) {
        return Err(Error::Unsupported(
            "a sweep needs a device with double".into(),
        ));
    }
    let narrow = forms(target, function, Number::Float)?.remove(0);
    let (wide, largest) = match &function.screen {
        Some(screen) => screen.clone(),
        None => (
            forms(target, function, Number::Double)?.remove(0).call,
            f64::INFINITY,
        ),
    };
    let program = target.build(&format!(
        "#define NARROW(a) ({})\n#define WIDE(a) ({wide})\n#define LARGEST_ARGUMENT as_float({}u)\n#define FLUSHES {}\n{}",
        narrow.call,
        (largest as f32).to_bits(),
        u8::from(target.flushes(function, Number::Float)),
        include_str!("sweep.cl")
    ))?;
    let kernel = target.kernel(&program, "sweep")?;
    let rounds = (1u64 << 32).div_ceil(u64::from(step) * ITEMS);
    let fresh = [0, 0, 0, 0, 0, 0, NO_SAMPLE.to_bits(), 0, 0].map(u32::to_le_bytes);
    let records = target.upload(&fresh.as_flattened().repeat(ITEMS as usize))?;
    let group = GROUP.min(1 << target.largest_group.ilog2());
    for first in (0..rounds).step_by(ROUNDS_AT_ONCE as usize) {
        let counts = [
            first,
            rounds.min(first + ROUNDS_AT_ONCE),
            rounds,
            step.into(),
        ];
        let args = counts.into_iter().map(|count| (count as u32).into());
        target.launch(
            &kernel,
            args.chain([(&records).into()]).collect(),
            ITEMS,
            group,
        )?;
    }
    let mut judge = Judge::new(target, function, Number::Float);
    confirm(&mut judge, &narrow.label, &target.read(&records)?);
    Ok(judge.report(&match step {
        1 => "all 4294967296 inputs".into(),
        _ => format!("{} inputs, {step} apart", rounds * ITEMS),
    }))
}

fn confirm(judge: &mut Judge, label: &str, records: &[u8]) {
    let (mut worst, mut odd, mut sample) = (Vec::new(), Vec::new(), Vec::new());
    let words = records.as_chunks().0;
    for (item, record) in words.as_chunks::<9>().0.iter().enumerate() {
        let screened = |at: usize| Screened {
            error: f32::from_le_bytes(record[at]),
            input: u32::from_le_bytes(record[at + 1]),
            result: u32::from_le_bytes(record[at + 2]),
        };
        if record[6] == NO_SAMPLE.to_le_bytes() {
            return judge.fail(label, Flaw::Unwritten, || {
                format!("item {item} of the sweep left no record")
            });
        }
        if record[0] != [0; 4] {
            worst.push(screened(0));
        }
        if record[3] != [0; 4] && odd.len() < CONFIRMED {
            odd.push(screened(3));
        }
        if item % (ITEMS as usize / CONFIRMED) == 1 {
            sample.push(screened(6));
        }
    }
    if worst.len() > CONFIRMED {
        worst.select_nth_unstable_by(CONFIRMED, |one, other| other.error.total_cmp(&one.error));
        worst.truncate(CONFIRMED);
    }
    worst.sort_by(|one, other| other.error.total_cmp(&one.error));
    for screened in worst.into_iter().chain(odd).chain(sample) {
        confirm_one(judge, label, screened);
    }
}

fn confirm_one(judge: &mut Judge, label: &str, screened: Screened) {
    let (target, function): (_, &Function) = (judge.target, judge.function);
    let [input, found] = [screened.input, screened.result].map(|bits| Value {
        number: Number::Float,
        bits: bits.into(),
    });
    let call = Call {
        args: &[input],
        item: 0,
        result: Number::Float,
        lanes: 1,
        rounding: Rounding::Nearest,
        is_vector: false,
        flushes: target.flushes(function, Number::Float),
        is_c: target.calls_c(function),
    };
    let answers = (function.reference)(&call);
    let Some(error) = judge.judge(label, &call, &answers, &[found]) else {
        return;
    };
    // A screen that is wrong may have hidden any error. Beside a tie it may round the other way.
    let (screen, error) = (f64::from(screened.error).max(0.5), error.max(0.5));
    if (screen - error).abs() > 0.01 * error && answers[0].demands_something(judge.bound) {
        let input = input.show();
        judge.fail(label, Flaw::Screen, || {
            format!(
                "at {input}, the error is {error:.3} ULP, and {screen:.3} by the device's double"
            )
        });
    }
}
