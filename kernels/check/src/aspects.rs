//! Checks of what a device says about itself: every query answers, and every claim is true.

use harness_backend::{Aspect, Backend, Command, DeviceType, Launch, Limit, MemoryKind, Scope};
use harness_source::{Bundled, Language, Source, bundled};

use super::atomics::{Atomics, Bits, Operation};
use super::contexts::Contexts;
use super::numbers::{GROUP, Numbers, Scramble};
use super::profiling::{self, Timed};
use super::{Check, Failure, Fixture};

/// Ask whether the device has an aspect, and verify that it answers, and not against itself
#[derive(clap::Args)]
pub struct AspectQuery {
    /// The aspect to ask about
    #[arg(long)]
    aspect: Aspect,
}

impl Check for AspectQuery {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, device, aspect) = (fixture.backend(), fixture.device(), self.aspect);
        let ask = |aspect| backend.aspect(device, aspect);
        let claimed = ask(aspect)?;
        let is = |wanted| {
            backend
                .identity(device)
                .map(|identity| identity.device_type == wanted)
        };
        let (agrees, with) = match aspect {
            Aspect::Cpu => (claimed == is(DeviceType::Cpu)?, "the device's type"),
            Aspect::Gpu => (claimed == is(DeviceType::Gpu)?, "the device's type"),
            Aspect::Accelerator => (claimed == is(DeviceType::Accelerator)?, "the device's type"),
            Aspect::UsmAtomicHostAllocations => (
                !claimed || ask(Aspect::UsmHostAllocations)?,
                "its lack of host memory",
            ),
            Aspect::UsmAtomicSharedAllocations => (
                !claimed || ask(Aspect::UsmSharedAllocations)?,
                "its lack of shared memory",
            ),
            _ => (claimed == ask(aspect)?, "a second answer"),
        };
        match agrees {
            true => Ok(format!("{aspect} is {claimed}")),
            false => Err(Failure::Wrong(format!(
                "{aspect} is {claimed}, which contradicts {with}"
            ))),
        }
    }
}

/// Ask the device about itself, and verify that it answers with possible values
#[derive(clap::Args)]
pub struct DeviceQuery {
    /// What to ask about
    #[arg(long)]
    about: Topic,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Topic {
    Names,
    Limits,
    SubGroups,
    AtomicScopes,
}

impl Check for DeviceQuery {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, device) = (&*fixture.backend(), fixture.device());
        let wrong = |why: &str| Err(Failure::Wrong(why.into()));
        match self.about {
            Topic::Names => match backend.identity(device)? {
                identity if identity.name.trim().is_empty() => wrong("the device has no name"),
                identity => Ok(format!("{}, {}", identity.name, identity.platform)),
            },
            Topic::Limits => limits(backend, device),
            Topic::SubGroups => match backend.sub_group_sizes(device)? {
                sizes if sizes.is_empty() => Err(Failure::NotClaimed(
                    "the device reports no sub-group size".into(),
                )),
                sizes if sizes.contains(&0) => wrong("the device lists a sub-group size of 0"),
                sizes => Ok(format!("sub-group sizes: {sizes:?}")),
            },
            Topic::AtomicScopes => atomic_scopes(backend, device),
        }
    }
}

fn limits(backend: &dyn Backend, device: usize) -> Result<String, Failure> {
    let mut lines = Vec::new();
    for &limit in Limit::ALL {
        let value = backend.limit(device, limit)?;
        // A device need have no local memory, and a timer's step can be under a nanosecond.
        if value == Some(0) && !matches!(limit, Limit::LocalMemory | Limit::TimerResolutionNs) {
            return Err(Failure::Wrong(format!("{limit} is 0")));
        }
        lines.extend(value.map(|value| format!("{limit}: {value}")));
    }
    Ok(lines.join("\n"))
}

fn atomic_scopes(backend: &dyn Backend, device: usize) -> Result<String, Failure> {
    let mut lines = Vec::new();
    for &kind in MemoryKind::ALL {
        let widest = backend.atomic_scope(device, kind)?;
        lines.extend(widest.map(|scope| format!("{kind} memory: up to {scope} scope")));
    }
    Ok(lines.join("\n"))
}

/// Use an aspect that the device claims, and verify the results
#[derive(clap::Args)]
pub struct AspectWorks {
    /// The aspect to use; not the device's type, image or online_linker
    #[arg(long)]
    aspect: Aspect,
}

impl Check for AspectWorks {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        use Aspect::*;
        let atomics = |bits, scope, memory| Atomics {
            bits,
            scope,
            memory,
            operation: Operation::Add,
            rounds: Atomics::ROUNDS,
        };
        let with_the_host = |kind| atomics(Bits::Narrow, Scope::System, Some(kind));
        let prove: &dyn Fn(&mut Fixture) -> Result<String, Failure> = match self.aspect {
            Fp16 => &|fixture| HALF.multiply_add(fixture),
            Fp64 => &|fixture| DOUBLE.multiply_add(fixture),
            Atomic64 => &|fixture| atomics(Bits::Wide, Scope::WorkGroup, None).run(fixture),
            OnlineCompiler => &compile,
            QueueProfiling => &|fixture| {
                profiling::TimestampOrder {
                    command: Timed::Kernel,
                    context: Contexts::Own,
                }
                .run(fixture)
            },
            UsmDeviceAllocations => &|fixture| use_memory(fixture, MemoryKind::Device),
            UsmHostAllocations => &|fixture| use_memory(fixture, MemoryKind::Host),
            UsmSharedAllocations => &|fixture| use_memory(fixture, MemoryKind::Shared),
            UsmSystemAllocations => &|fixture| use_memory(fixture, MemoryKind::Plain),
            UsmAtomicHostAllocations => &|fixture| with_the_host(MemoryKind::Host).run(fixture),
            UsmAtomicSharedAllocations => &|fixture| with_the_host(MemoryKind::Shared).run(fixture),
            Cpu | Gpu | Accelerator | Image | OnlineLinker => {
                return Err(Failure::Usage(format!(
                    "no check uses {}; `aspect-query` asks about it",
                    self.aspect
                )));
            }
        };
        fixture.require(fixture.device(), self.aspect)?;
        prove(fixture)
    }
}

fn use_memory(fixture: &mut Fixture, kind: MemoryKind) -> Result<String, Failure> {
    let (queue, data) = (fixture.queue(fixture.device())?, Scramble::new(fixture, 0));
    let (result, input) = (
        data.blank(fixture, &queue, kind)?,
        data.upload(fixture, &queue, kind)?,
    );
    fixture
        .backend()
        .enqueue(&queue, &data.command(fixture, &queue, &result, &input)?)?;
    result.verify(
        &data.expected,
        &format!("a kernel's result in {kind} memory"),
    )?;
    Ok(format!("a kernel reads and writes {kind} memory"))
}

fn compile(fixture: &mut Fixture) -> Result<String, Failure> {
    let (backend, device) = (fixture.backend(), fixture.device());
    backend.can_build(device, Language::Portable)?;
    let (queue, kind) = (fixture.queue(device)?, fixture.kernel_memory(device));
    let source = Source::Text {
        language: Language::Portable,
        name: "scramble.cl",
        text: bundled::SCRAMBLE.text,
        options: &[],
    };
    let kernel = backend.kernel(
        &backend.build(queue.context(), device, &source)?,
        "scramble",
    )?;
    let data = Scramble::new(fixture, 0);
    let (result, input) = (
        data.blank(fixture, &queue, kind)?,
        data.upload(fixture, &queue, kind)?,
    );
    backend.enqueue(&queue, &data.command_with(&kernel, &result, &input))?;
    result.verify(&data.expected, "the result of a kernel built from source")?;
    Ok("a kernel builds from source and runs".into())
}

/// A binary floating-point format.
struct Format {
    name: &'static str,
    file: &'static Bundled,
    bytes: usize,
    /// The bits of the significand, with the hidden one.
    precision: u32,
    bias: u64,
}

static HALF: Format = Format {
    name: "half",
    file: &bundled::FP16,
    bytes: 2,
    precision: 11,
    bias: 15,
};
static DOUBLE: Format = Format {
    name: "double",
    file: &bundled::FP64,
    bytes: 8,
    precision: 53,
    bias: 1023,
};

impl Format {
    /// The bits of a whole number that is positive and fits the significand.
    fn encode(&self, number: u64) -> u64 {
        let (exponent, fraction_bits) = (number.ilog2(), self.precision - 1);
        let fraction = (number << (fraction_bits - exponent)) & ((1 << fraction_bits) - 1);
        (self.bias + u64::from(exponent)) << fraction_bits | fraction
    }

    /// Computes `a * b + c` in whole numbers that fill the significand. Nothing is ever rounded, so
    /// neither the rounding mode nor contraction matters.
    fn multiply_add(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        const ITEMS: u64 = 4 * GROUP;
        let factor_bits = (self.precision - 1) / 2;
        let term = |number: u64, bits: u32| {
            (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)).max(1)
        };
        let terms = |item| {
            [
                term(3 * item, factor_bits),
                term(3 * item + 1, factor_bits),
                term(3 * item + 2, 2 * factor_bits),
            ]
        };
        let input: Vec<_> = (0..ITEMS)
            .flat_map(terms)
            .map(|term| self.encode(term))
            .collect();
        let expected: Vec<_> = (0..ITEMS)
            .map(terms)
            .map(|[a, b, c]| self.encode(a * b + c))
            .collect();

        let (backend, device) = (fixture.backend(), fixture.device());
        let (queue, kind) = (fixture.queue(device)?, fixture.kernel_memory(device));
        let kernel = backend.bundled_kernel(&queue, self.file, "multiply_add")?;
        let input = Numbers::new(fixture, &queue, kind, self.bytes, &input)?;
        let result = Numbers::new(fixture, &queue, kind, self.bytes, &[0; ITEMS as usize])?;
        let launch = Launch::new(&kernel, vec![(&result).into(), (&input).into()], &[ITEMS]);
        backend.enqueue(&queue, &Command::Launch(launch.in_groups_of(&[GROUP])))?;
        result.verify(&expected, &format!("a * b + c in {} precision", self.name))?;
        Ok(format!(
            "{ITEMS} results in {} precision are exact",
            self.name
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_get_their_ieee_bits() {
        assert_eq!(
            [1, 3, 2047].map(|number| HALF.encode(number)),
            [0x3c00, 0x4200, 0x67ff]
        );
        let large = (1 << 53) - 1;
        assert_eq!(DOUBLE.encode(large), (large as f64).to_bits());
    }
}
