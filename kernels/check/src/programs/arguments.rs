//! `arguments`: a kernel is written for a list of types, and tells what it was given.

use std::fmt::Write;
use std::str::FromStr;

use harness_backend::{Arg, Command, Launch};
use harness_source::{Language, Source};

use crate::numbers::Numbers;
use crate::series::Holds;
use crate::{Check, Failure, Fixture, region};

/// What OpenCL promises that the arguments of a kernel may take, in bytes.
const MAX_SIZE: usize = 1024;
const FACTOR: u64 = 1_000_003;

/// Launch a kernel twice with arguments of these types, and verify every byte that it got
#[derive(clap::Args)]
pub struct Arguments {
    /// uchar, ushort, uint, ulong; a vector such as uchar3 (OpenCL); bytesN, a struct of N bytes; padded, a
    /// struct with gaps; null, a null pointer
    #[arg(long, value_name = "TYPE,…", value_delimiter = ',', required = true)]
    types: Vec<Type>,
    /// How often the list repeats
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    times: u16,
}

#[derive(Clone)]
struct Type {
    /// As a parameter has it, and the definition that it needs.
    name: String,
    definition: String,
    size: usize,
    alignment: usize,
    /// What follows the parameter's name to make each of its numbers, with that number's offset and size.
    numbers: Vec<(String, usize, usize)>,
}

impl FromStr for Type {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let stem = name.trim_end_matches(|char: char| char.is_ascii_digit());
        let count = name[stem.len()..].parse::<usize>().ok();
        let of = |members: &str, size, alignment, numbers| {
            let definition = format!("typedef struct {{ {members} }} {name};\n");
            Self {
                name: name.into(),
                definition,
                size,
                alignment,
                numbers,
            }
        };
        let plain = |size, numbers| Self {
            definition: String::new(),
            ..of("", size, size, numbers)
        };
        let scalar = ["uchar", "ushort", "uint", "ulong"]
            .iter()
            .position(|it| *it == stem)
            .map(|at| 1 << at);
        Ok(match (stem, scalar, count) {
            _ if stem.len() < name.len() && count.is_none() => {
                return Err("the number is too large".into());
            }
            (_, Some(size), None) => plain(size, vec![(String::new(), 0, size)]),
            (_, Some(size), Some(count @ (2 | 3 | 4 | 8 | 16))) => plain(
                size * count.next_power_of_two(),
                (0..count)
                    .map(|n| (format!(".s{n:x}"), n * size, size))
                    .collect(),
            ),
            ("bytes", _, Some(count @ 1..=MAX_SIZE)) => of(
                &format!("uchar b[{count}];"),
                count,
                1,
                (0..count).map(|n| (format!(".b[{n}]"), n, 1)).collect(),
            ),
            ("padded", _, None) => {
                let numbers = [(".a", 0, 1), (".b", 8, 8), (".c", 16, 2)]
                    .map(|(member, at, size)| (member.into(), at, size));
                of("uchar a; ulong b; ushort c;", 24, 8, numbers.into())
            }
            ("null", _, None) => Self {
                name: NULL.into(),
                ..plain(8, vec![(" != 0".into(), 0, 8)])
            },
            _ => return Err("see --help for the types".into()),
        })
    }
}

const NULL: &str = "global uint *";

impl Type {
    fn is_vector(&self) -> bool {
        self.definition.is_empty() && self.numbers.len() > 1
    }

    /// An argument, and the digest that the kernel must make of it.
    fn value(&self, seed: u64) -> (Arg, u64) {
        let bytes = if self.name == NULL {
            vec![0; 8]
        } else {
            region::data(seed, self.size)
        };
        let number = |at: usize, size: usize| {
            bytes[at..at + size]
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        let digest = self.numbers.iter().fold(1_u64, |digest, &(_, at, size)| {
            digest.wrapping_mul(FACTOR).wrapping_add(number(at, size))
        });
        (
            if self.name == NULL {
                Arg::Null
            } else {
                Arg::Scalar(bytes)
            },
            digest,
        )
    }
}

/// The result is the last parameter, so it is the one to go astray if any other has a wrong size.
fn source(types: &[&Type]) -> String {
    let (mut text, mut parameters, mut body) = (String::new(), String::new(), String::new());
    for (index, it) in types.iter().enumerate() {
        if !text.contains(&it.definition) {
            text += &it.definition;
        }
        let _ = write!(parameters, "{} a{index}, ", it.name);
        body += "  digest = 1;\n";
        let add = |number: &str| format!("  digest = digest * {FACTOR} + (a{index}{number});\n");
        if it.name.starts_with("bytes") {
            // Compilers take a minute over a statement for each of many bytes.
            body += &format!(
                "  for (uint n = 0; n < {}; n++)\n  {}",
                it.size,
                add(".b[n]")
            );
        } else {
            body.extend(it.numbers.iter().map(|(number, ..)| add(number)));
        }
        let _ = writeln!(body, "  out[{index}] = digest;");
    }
    format!(
        "{text}kernel void digests({parameters}global ulong *out) {{\n  ulong digest;\n{body}}}\n"
    )
}

impl Check for Arguments {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let types: Vec<_> = (0..self.times).flat_map(|_| &self.types).collect();
        let size = types.iter().fold(0_usize, |size, it| {
            size.next_multiple_of(it.alignment) + it.size
        });
        if size.next_multiple_of(8) + 8 > MAX_SIZE {
            return Err(Failure::Usage(format!(
                "with the result's pointer, the arguments may take at most {MAX_SIZE} bytes"
            )));
        }
        let (backend, queue) = (fixture.backend(), fixture.queue(fixture.device())?);
        let language = if types.iter().any(|it| it.is_vector()) {
            Language::OpenClC
        } else {
            Language::Portable
        };
        backend.can_build(queue.device(), language)?;
        let source = Source::Text {
            language,
            name: "digests.cl",
            text: &source(&types),
            options: &[],
        };
        let kernel = backend.kernel(
            &backend.build(queue.context(), queue.device(), &source)?,
            "digests",
        )?;
        let mut launches = Vec::new();
        for launch in 0..2 {
            let (mut args, digests): (Vec<_>, Vec<_>) = (0..)
                .zip(&types)
                .map(|(index, it)| it.value(fixture.serial() << 16 | index << 1 | launch))
                .unzip();
            let result = Numbers::new(
                fixture,
                &queue,
                fixture.kernel_memory(queue.device()),
                8,
                &vec![0; types.len()],
            )?;
            args.push((&result).into());
            launches.push((
                Command::Launch(Launch::new(&kernel, args, &[1])),
                result,
                digests,
            ));
        }
        let _holds = Holds::enqueue_held(fixture, &queue, launches.iter().map(|it| &it.0))?;
        launches.iter().try_for_each(|(_, result, digests)| {
            result.verify(digests, "the digests of the arguments")
        })?;
        Ok(format!(
            "{} arguments of {size} bytes arrived twice",
            types.len()
        ))
    }
}
