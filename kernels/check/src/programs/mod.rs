//! Programs that are made in other ways than from one source, and launches with unusual arguments.

mod arguments;
mod spirv;

pub use arguments::Arguments;
use harness_backend::{Command, Kernel, Launch, Programs, Queue};
use harness_source::{Language, Source, bundled};

use crate::numbers::{Numbers, Scramble};
use crate::series::Holds;
use crate::{Check, Failure, Fixture, require};

/// Two units that make `scramble` when they are linked.
const UNITS: [&str; 2] = [
    "uint mixed(uint word);\n\
     kernel void scramble(global uint *result, global const uint *input, uint key) {\n  \
       uint item = (uint)get_global_id(0);\n  result[item] = mixed(input[item]) + item + key;\n}\n",
    "uint mixed(uint word) { return word * FACTOR; }\n",
];
const PTX_UNITS: [&str; 2] = [include_str!("caller.ptx"), include_str!("callee.ptx")];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Way {
    /// From the binary of a program that was released
    Binary,
    /// From such a binary, in another context
    BinaryElsewhere,
    /// From two units, compiled apart with their own options
    Link,
    /// The same, with one unit in a library
    Library,
    /// From SPIR-V with specialisation constants, of which some are set
    Specialized,
}

/// Make a program in another way than from one source, and verify its kernel
#[derive(clap::Args)]
pub struct Made {
    /// How it is made
    #[arg(long, value_name = "WAY")]
    from: Way,
}

fn programs(backend: &dyn harness_backend::Backend) -> Result<&dyn Programs, Failure> {
    require(backend.abilities().programs, "checks of programs")
}

impl Check for Made {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, device) = (fixture.backend(), fixture.device());
        let (programs, mut queue) = (programs(&*backend)?, fixture.queue(device)?);
        let program = match self.from {
            Way::Binary | Way::BinaryElsewhere => {
                let source = Source::Bundled(&bundled::SCRAMBLE);
                let binary = programs.binary(queue.context(), device, &source)?;
                // OpenCL lets a size of 0 mean that there is no binary, but not of a program that was built.
                if binary.is_empty() {
                    return Err(Failure::Wrong(
                        "a program that was built has an empty binary".into(),
                    ));
                } else if matches!(self.from, Way::BinaryElsewhere) {
                    queue = backend.queue(&backend.context(&[device])?, device, false)?;
                }
                programs.load(queue.context(), device, &source, &binary)?
            }
            Way::Link | Way::Library => {
                let can = |language: &Language| backend.can_build(device, *language).is_ok();
                let language = [Language::Ptx, Language::OpenClC]
                    .into_iter()
                    .find(can)
                    .unwrap_or(Language::Portable);
                let (texts, options) = (
                    if language == Language::Ptx {
                        PTX_UNITS
                    } else {
                        UNITS
                    },
                    ["-DFACTOR=2654435761u".into()],
                );
                let units = texts.map(|text| Source::Text {
                    language,
                    name: "unit",
                    text,
                    options: &options,
                });
                programs.link(
                    queue.context(),
                    device,
                    &units,
                    matches!(self.from, Way::Library),
                )?
            }
            Way::Specialized => return spirv::verify(fixture, programs, &queue),
        };
        verify_scramble(fixture, &queue, &backend.kernel(&program, "scramble")?)?;
        Ok("the program's kernel is right".into())
    }
}

fn verify_scramble(fixture: &Fixture, queue: &Queue, kernel: &Kernel) -> Result<(), Failure> {
    let (scramble, kind) = (
        Scramble::new(fixture, 0),
        fixture.kernel_memory(queue.device()),
    );
    let (input, result) = (
        scramble.upload(fixture, queue, kind)?,
        scramble.blank(fixture, queue, kind)?,
    );
    fixture
        .backend()
        .enqueue(queue, &scramble.command_with(kernel, &result, &input))?;
    result.verify(&scramble.expected, "the kernel's result")
}

/// Launch with a global offset, and verify which items ran
#[derive(clap::Args)]
pub struct Offset {
    /// The first id in each of one to three dimensions
    #[arg(long, value_name = "N,…", value_delimiter = ',', required = true, value_parser = clap::value_parser!(u64).range(..1 << 62))]
    first: Vec<u64>,
}

/// Each item stores its ids at the place that they have within the range.
const IDS: &str = "kernel void ids(global ulong *out, ulong x, ulong y, ulong z) {
  ulong at = ((get_global_id(2) - z) % 2 * 2 + (get_global_id(1) - y) % 2) * 8 + (get_global_id(0) - x) % 8;
  for (uint d = 0; d < 3; d++) out[3 * at + d] = get_global_id(d);
}\n";

impl Check for Offset {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, device) = (fixture.backend(), fixture.device());
        let (queue, kind) = (fixture.queue(device)?, fixture.kernel_memory(device));
        let offset = [0, 1, 2].map(|d| self.first.get(d).copied().unwrap_or(0));
        let (launch, result, expected) = match self.first[..] {
            // This one needs no compiler.
            [first @ ..=2048] => {
                let scramble = Scramble::new(fixture, 0);
                let (input, result) = (
                    scramble.upload(fixture, &queue, kind)?,
                    scramble.blank(fixture, &queue, kind)?,
                );
                let Command::Launch(whole) = scramble.command(fixture, &queue, &result, &input)?
                else {
                    unreachable!("it is a kernel");
                };
                let ran = |(item, word): (u64, &u64)| {
                    if (first..first + 1024).contains(&item) {
                        *word
                    } else {
                        !word & 0xffff_ffff
                    }
                };
                (
                    Launch {
                        range: vec![1024],
                        ..whole
                    },
                    result,
                    (0..).zip(&scramble.expected).map(ran).collect::<Vec<_>>(),
                )
            }
            [_] | [_, _] | [_, _, _] => {
                let range = &[8, 2, 2][..self.first.len()];
                let ids = (0..range.iter().product()).flat_map(|at: u64| {
                    [
                        offset[0] + at % 8,
                        offset[1] + at / 8 % 2,
                        offset[2] + at / 16,
                    ]
                });
                let expected: Vec<_> = ids.collect();
                let result = Numbers::new(fixture, &queue, kind, 8, &[u64::MAX; 96])?;
                let source = Source::Text {
                    language: Language::Portable,
                    name: "ids.cl",
                    text: IDS,
                    options: &[],
                };
                let kernel =
                    backend.kernel(&backend.build(queue.context(), device, &source)?, "ids")?;
                let args = [(&result).into()]
                    .into_iter()
                    .chain(offset.map(Into::into))
                    .collect();
                let launch =
                    Launch::new(&kernel, args, range).in_groups_of(&[4, 1, 2][..range.len()]);
                (
                    launch,
                    result,
                    expected
                        .into_iter()
                        .chain(std::iter::repeat(u64::MAX))
                        .take(96)
                        .collect(),
                )
            }
            _ => return Err(Failure::Usage("a range has one to three dimensions".into())),
        };
        backend.enqueue(&queue, &Command::Launch(Launch { offset, ..launch }))?;
        result.verify(&expected, "with a global offset")?;
        Ok("each item had the right ids".into())
    }
}

/// Queue one kernel several times behind a hold, with new arguments each time, and verify each launch
#[derive(clap::Args)]
pub struct Relaunch {
    /// How many launches are queued at once
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(2..=1000))]
    launches: u16,
}

impl Check for Relaunch {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let queue = fixture.queue(fixture.device())?;
        let kind = fixture.kernel_memory(fixture.device());
        let mut launches = Vec::new();
        for scramble in (0..self.launches.into()).map(|variant| Scramble::new(fixture, variant)) {
            let (input, result) = (
                scramble.upload(fixture, &queue, kind)?,
                scramble.blank(fixture, &queue, kind)?,
            );
            launches.push((
                scramble.command(fixture, &queue, &result, &input)?,
                result,
                scramble.expected,
            ));
        }
        let _holds = Holds::enqueue_held(fixture, &queue, launches.iter().map(|it| &it.0))?;
        launches.iter().try_for_each(|(_, result, expected)| {
            result.verify(expected, "a launch whose arguments were changed later")
        })?;
        Ok(format!(
            "each of {} launches kept its arguments",
            self.launches
        ))
    }
}
