//! The command line of `harness launch`, which `--then` cuts into steps.
//!
//! ```text
//! --arg    NAME[:TYPE][[LENGTH]][=VALUES]
//! --expect PART=VALUES          PART = NAME | NAME[INDEX] | NAME[FIRST..LAST]
//! ```

use std::fmt::Display;
use std::ops::RangeInclusive;

use clap::error::ErrorKind;
use clap::{Args, Command, FromArgMatches, ValueEnum};
use harness_backend::MemoryKind;
use harness_source::{Language, Number};

const THEN: &str = "--then";

const AFTER_HELP: &str = "\
VALUES:
  7                    every element; also -0, 1e-3, 0x1.8p3, inf, nan, or bits like 0x3f800000
  4,1,3                these elements
  0,2,...              equal steps
  random, random:1..6  seeded random numbers
  file:PATH, raw:PATH  numbers as text, or little-endian bytes
  buffer:NAME          another buffer

Example:
  harness launch --device host:0 saxpy.cl --range 1000 --arg a=2 --arg x=0,1,... \\
    --arg y=1 --expect y=1,3,...";

/// What holds for all steps.
#[derive(Args, Debug)]
pub struct Settings {
    /// The file with the kernels. `%{launch}` gives the test's own
    #[arg(value_name = "FILE")]
    pub file: Option<String>,
    /// Take the kernels from this file instead
    #[arg(long, value_name = "FILE")]
    pub source: Option<String>,
    /// [default: by the suffix .cu, .hip, .ptx or .spv, and otherwise portable]
    #[arg(long)]
    pub language: Option<Language>,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Give the device's compiler an option, which the reference's does not get
    #[arg(
        long = "build-option",
        value_name = "OPTION",
        allow_hyphen_values = true
    )]
    pub build_options: Vec<String>,
    /// Only build the file, and launch nothing
    #[arg(long, conflicts_with_all = ["StepFlags", "memory", "seed", "reference"])]
    pub build_only: bool,
    /// Put the buffers in device, host, shared, plain, buffer or sub-buffer memory
    /// [default: device, or buffer where there is none]
    #[arg(long, value_name = "[NAME=]KIND", value_parser = memory)]
    pub memory: Vec<Scoped<MemoryKind>>,
    /// Choose other random values [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The device that --agree compares with [default: host]
    #[arg(long, value_name = "ID")]
    pub reference: Option<String>,
    /// Only compile what the launch will need, without using the device.
    #[arg(long, hide = true)]
    pub compile_ahead: bool,
    /// Be another process's reference, and leave the answers in this file.
    #[arg(long, hide = true)]
    pub answers_to: Option<String>,
}

/// One launch, and what is done with its results.
#[derive(Args, Debug)]
#[command(next_help_heading = "Each launch")]
pub struct StepFlags {
    /// The kernel, if the file has several
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The items in one to three dimensions, like 1000 or 64x32
    #[arg(long, value_name = "SIZES", value_parser = sizes)]
    pub range: Option<Sizes>,
    /// The items of a group, in each dimension
    #[arg(long, value_name = "SIZES", value_parser = sizes)]
    pub group: Option<Sizes>,
    /// The global id of the first item, in each dimension
    #[arg(long, value_name = "IDS", value_parser = offset)]
    pub offset: Option<Sizes>,
    /// Launch this many times before looking at the results
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub times: u32,
    /// Set a parameter. A buffer has an element for each item, or as many as NAME[LENGTH] says.
    /// NAME:TYPE gives the type where the source does not
    #[arg(long = "arg", value_name = "NAME[=VALUES]", value_parser = argument)]
    pub args: Vec<Argument>,
    /// Check a buffer, or a part like NAME[3] or NAME[0..7]
    #[arg(long, value_name = "NAME=VALUES", value_parser = expectation)]
    pub expect: Vec<(Part, String)>,
    /// Compare a buffer with the reference device's; without a name, all that the kernel can write
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "*",
          value_delimiter = ',', value_parser = part_or_all)]
    pub agree: Vec<Option<Part>>,
    /// Print a buffer, an element on each line
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = part)]
    pub print: Vec<Part>,
    /// Let floating results be this many units in the last place off
    #[arg(long, value_name = "[NAME=]N", value_parser = tolerance)]
    pub ulp: Vec<Scoped<f64>>,
    /// Let floating results be this much off
    #[arg(long, value_name = "[NAME=]X", value_parser = tolerance)]
    pub abs: Vec<Scoped<f64>>,
    /// Begin another launch, which keeps the kernel, range and arguments that it does not set
    #[arg(long)]
    then: bool,
}

pub type Sizes = Vec<u64>;

/// A setting for one buffer, or for all.
#[derive(Clone, Debug)]
pub struct Scoped<T> {
    pub name: Option<String>,
    pub value: T,
}

/// The setting for the buffer `name`: its own, or else that for all.
pub fn setting_for<T: Copy>(settings: &[Scoped<T>], name: &str) -> Option<T> {
    let last = |name| settings.iter().rfind(|it| it.name.as_deref() == name);
    last(Some(name)).or(last(None)).map(|found| found.value)
}

#[derive(Clone, Debug, Default)]
pub struct Argument {
    pub name: String,
    pub number: Option<Number>,
    pub length: Option<Length>,
    pub values: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Length {
    Given(usize),
    /// `NAME[]`.
    OfValues,
}

/// A buffer, or some of its elements.
#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    pub elements: Option<RangeInclusive<usize>>,
}

pub struct LaunchFlags {
    pub settings: Settings,
    pub steps: Vec<StepFlags>,
}

/// `harness launch`, without the flags that choose the device.
pub fn launch_command() -> Command {
    StepFlags::augment_args(Settings::augment_args(Command::new("launch")))
        .about("Compile the kernel in a file, run it on a device, and check its results")
        .long_about(None)
        .after_help(AFTER_HELP)
}

impl LaunchFlags {
    /// `command` is a [`launch_command`] that takes no binary name.
    pub fn parse(command: &mut Command, args: &[String]) -> Result<Self, clap::Error> {
        let mut request: Option<Self> = None;
        for args in args.split(|arg| arg == THEN) {
            let matches = command.try_get_matches_from_mut(args)?;
            let settings = Settings::from_arg_matches(&matches)?;
            let step = StepFlags::from_arg_matches(&matches)?;
            match &mut request {
                None => {
                    let steps = vec![step];
                    request = Some(Self { settings, steps });
                }
                Some(request) => {
                    let conflict = |why| command.error(ErrorKind::ArgumentConflict, why);
                    request.settings.add(settings).map_err(conflict)?;
                    request.steps.push(step);
                }
            }
        }
        Ok(request.expect("a split has a first part"))
    }
}

impl Settings {
    /// Takes in those that stand after a `--then`.
    fn add(&mut self, later: Self) -> Result<(), String> {
        fn once<T>(flag: &str, first: &mut Option<T>, later: Option<T>) -> Result<(), String> {
            match later.and_then(|later| first.replace(later)) {
                Some(_) => Err(format!("{flag} holds for all launches, so give it once")),
                None => Ok(()),
            }
        }
        if self.build_only || later.build_only {
            return Err("--build-only launches nothing, so no --then can go with it".into());
        }
        once("FILE", &mut self.file, later.file)?;
        once("--source", &mut self.source, later.source)?;
        once("--language", &mut self.language, later.language)?;
        once("--seed", &mut self.seed, later.seed)?;
        once("--reference", &mut self.reference, later.reference)?;
        self.defines.extend(later.defines);
        self.build_options.extend(later.build_options);
        self.memory.extend(later.memory);
        Ok(())
    }
}

fn sizes(text: &str) -> Result<Sizes, String> {
    let sizes: Option<Sizes> = text
        .split(['x', ','])
        .map(|size| size.trim().parse().ok().filter(|size| *size > 0))
        .collect();
    // In `0x100` the first size is 0, so hexadecimal is refused too.
    let sizes = sizes.filter(|sizes| sizes.len() <= 3);
    let sizes = sizes.ok_or("write one to three decimal sizes above 0, like 1000 or 64x32")?;
    match sizes.iter().try_fold(1, |all, size| size.checked_mul(all)) {
        Some(_) => Ok(sizes),
        None => Err("that is more items than 64 bits can count".into()),
    }
}

fn offset(text: &str) -> Result<Sizes, String> {
    let ids = text.split(['x', ',']).map(|id| id.trim().parse().ok());
    let ids = ids.collect::<Option<Sizes>>();
    ids.ok_or("write a decimal number for each dimension, like 5 or 0,16".into())
}

/// Splits `head[inside]`.
fn bracketed(text: &str) -> Result<(&str, Option<&str>), String> {
    let Some((head, rest)) = text.trim().split_once('[') else {
        return Ok((text.trim(), None));
    };
    let inside = rest.strip_suffix(']').ok_or("a `]` must end the name")?;
    Ok((head, Some(inside.trim())))
}

fn whole(text: &str) -> Result<usize, String> {
    text.trim()
        .parse()
        .map_err(|_| format!("`{text}` is no whole number"))
}

fn argument(text: &str) -> Result<Argument, String> {
    let (head, values) = match text.split_once('=') {
        Some((head, values)) => (head, Some(values.trim().into())),
        None => (text, None),
    };
    let (head, length) = bracketed(head)?;
    let (name, number) = match head.split_once(':') {
        Some((name, number)) => (name, Some(one_of(number)?)),
        None => (head, None),
    };
    let length = match length {
        None => None,
        Some("") => Some(Length::OfValues),
        Some(length) => Some(Length::Given(whole(length)?)),
    };
    Ok(Argument {
        name: name.into(),
        number,
        length,
        values,
    })
}

fn part(text: &str) -> Result<Part, String> {
    let (name, inside) = bracketed(text)?;
    let bounds = inside.map(|inside| inside.split_once("..").unwrap_or((inside, inside)));
    let elements = match bounds {
        Some((first, last)) => Some(whole(first)?..=whole(last)?),
        None => None,
    };
    if elements.as_ref().is_some_and(RangeInclusive::is_empty) {
        return Err("the first index is past the last".into());
    }
    let name = name.into();
    Ok(Part { name, elements })
}

fn part_or_all(text: &str) -> Result<Option<Part>, String> {
    (text != "*").then(|| part(text)).transpose()
}

fn expectation(text: &str) -> Result<(Part, String), String> {
    let (head, values) = text.split_once('=').ok_or("write it as NAME=VALUES")?;
    Ok((part(head)?, values.trim().into()))
}

fn scoped<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Scoped<T>, String> {
    let (name, value) = match text.split_once('=') {
        Some((name, value)) => (Some(name.into()), value),
        None => (None, text),
    };
    parse(value).map(|value| Scoped { name, value })
}

fn memory(text: &str) -> Result<Scoped<MemoryKind>, String> {
    scoped(text, one_of)
}

fn tolerance(text: &str) -> Result<Scoped<f64>, String> {
    scoped(text, |text| match text.parse::<f64>() {
        Ok(value) if value.is_finite() && value >= 0.0 => Ok(value),
        _ => Err("a tolerance is a finite number, 0 or more".into()),
    })
}

fn one_of<T: ValueEnum + Display>(text: &str) -> Result<T, String> {
    T::from_str(text, false)
        .map_err(|_| format!("`{text}` is none of {}", listed(T::value_variants())))
}

/// `a, b, c`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}
