//! The checks, each written once against [`harness_backend::Backend`].
//!
//! A check is a struct of flags that implements [`Check`], and a line in [`CHECKS`]. Its doc comment
//! is its help. It takes what it needs from the [`Fixture`], which keeps all that is slow to make.

mod aspects;
mod atomics;
mod bandwidth;
mod builtin;
mod contexts;
mod fixture;
mod health;
mod images;
mod multi_device;
mod numbers;
mod processes;
mod profiling;
mod programs;
mod range;
mod refusals;
pub mod region;
mod series;
mod threads;
mod usm;

use std::collections::HashMap;

pub use bandwidth::Speeds;
use clap::error::ErrorKind;
use clap::{ArgMatches, Command};
pub use fixture::{Fixture, Observations};
use harness_backend::Error;

/// Every check, in the order of the help, with the flags of its example.
const CHECKS: &[Entry] = &[
    entry::<usm::Alloc>("alloc", "--memory device --size 4096"),
    entry::<usm::PointerQuery>("pointer-query", "--memory device --size 4096 --offset 1"),
    entry::<usm::Copy>("copy", "--src host --dst device --size 1001"),
    entry::<usm::Fill>("fill", "--dst device --pattern-size 4 --count 1001"),
    entry::<usm::Copy2d>("copy2d", "--src device --dst host --width 30 --height 21"),
    entry::<usm::Fill2d>(
        "fill2d",
        "--dst device --pattern-size 4 --width 30 --height 21",
    ),
    entry::<range::Range>("range", "--size 1001"),
    entry::<range::RangeRefusal>("range-refusal", "--past group-size"),
    entry::<profiling::TimestampOrder>("timestamps", ""),
    entry::<profiling::Duration>("duration", ""),
    entry::<profiling::DeviceClocks>("clocks", ""),
    entry::<profiling::ProfilingOff>("profiling-off", "--command kernel"),
    entry::<multi_device::EachDevice>("each-device", "--peer host:1"),
    entry::<multi_device::Owner>("owner", "--peer host:1 --memory device"),
    entry::<multi_device::PeerEvent>("peer-event", "--peer host:1"),
    entry::<multi_device::PeerAccess>("peer-access", "--peer host:1"),
    entry::<multi_device::PeerCopy>("peer-copy", "--peer host:1 --width 1001"),
    entry::<atomics::Atomics>("atomics", "--bits 32 --scope device --operation add"),
    entry::<aspects::AspectQuery>("aspect-query", "--aspect fp64"),
    entry::<aspects::DeviceQuery>("device-query", "--about limits"),
    entry::<aspects::AspectWorks>("aspect-works", "--aspect fp64"),
    entry::<builtin::Builtin>("builtin", "--function sin --type float"),
    entry::<builtin::Sweep>("sweep", "--function sin --step 4099"),
    entry::<series::Play>("series", "'hold; a fill x after 1; b copy x y after 2'"),
    entry::<series::Replay>("graph", "--seed 1 --form captured"),
    entry::<images::ImageTransfer>("image-transfer", "--shape 3d --command copy"),
    entry::<images::ImageRead>("image-read", "--addressing border --channels r"),
    entry::<images::ImageWrite>("image-write", "--shape 2d-array"),
    entry::<refusals::Refusal>("refusal", "--call kernel-name"),
    entry::<refusals::Answers>("answers", "--about buffer"),
    entry::<programs::Made>("program", "--from binary"),
    entry::<programs::Offset>("offset", "--first 1001"),
    entry::<programs::Relaunch>("relaunch", ""),
    entry::<programs::Arguments>("arguments", "--types uchar,bytes3,ulong"),
    entry::<threads::Together>("threads", "--share queue"),
    entry::<threads::Teardown>("teardown", "--order context,queue"),
    entry::<threads::Growth>("growth", "--of memory"),
    entry::<processes::Shared>("processes", ""),
    entry::<bandwidth::Bandwidth>("bandwidth", "--size 1048576"),
    entry::<health::Health>("health", ""),
];

pub trait Check {
    /// Returns a line that says what was verified.
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure>;
}

/// Why a check did not pass. The first line of the text tells the most.
#[derive(Debug)]
pub enum Failure {
    Wrong(String),
    Usage(String),
    NoSuchDevice(String),
    NotClaimed(String),
}

impl Failure {
    pub fn text(&self) -> &str {
        let (Self::Wrong(text)
        | Self::Usage(text)
        | Self::NoSuchDevice(text)
        | Self::NotClaimed(text)) = self;
        text
    }
}

/// An optional ability of the back end, without which the check is not claimed.
fn require<T>(ability: Option<T>, what: &str) -> Result<T, Failure> {
    ability
        .ok_or_else(|| Failure::NotClaimed(format!("there are no {what} for this API or driver")))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match error {
            Error::Driver { .. } | Error::MissingSymbol(_) | Error::Build { .. } => {
                Self::Wrong(text)
            }
            Error::TooLarge(_) | Error::Invalid(_) => Self::Usage(text),
            Error::NoDevice(_) => Self::NoSuchDevice(text),
            Error::Unsupported(_) => Self::NotClaimed(text),
        }
    }
}

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Right,
    Wrong,
    Usage,
    NoSuchDevice,
    /// The device does not claim the feature.
    NotClaimed,
}

impl Status {
    /// The exit status of the command.
    pub fn code(self) -> u8 {
        match self {
            Self::Right => 0,
            Self::Wrong => 1,
            Self::Usage => 2,
            Self::NoSuchDevice => 3,
            Self::NotClaimed => 77,
        }
    }
}

type Parsed = Result<Box<dyn Check>, clap::Error>;

struct Entry {
    name: &'static str,
    example: &'static str,
    flags: fn(Command) -> Command,
    read: fn(&mut ArgMatches) -> Parsed,
}

const fn entry<C: Check + clap::Args + 'static>(
    name: &'static str,
    example: &'static str,
) -> Entry {
    Entry {
        name,
        example,
        flags: C::augment_args,
        read: |matches| Ok(Box::new(C::from_arg_matches_mut(matches)?)),
    }
}

impl Entry {
    fn command(&self) -> Command {
        let Self { name, example, .. } = *self;
        let help = format!("Example:\n  harness check --device host:0 {name} {example}");
        (self.flags)(Command::new(name)).after_help(help.trim_end().to_owned())
    }
}

/// `harness check` with a subcommand for each check, for help and manual pages.
pub fn check_command() -> Command {
    Command::new("check")
        .about("Run one built-in check on a device")
        .subcommand_required(true)
        .subcommand_value_name("CHECK")
        .subcommand_help_heading("Checks")
        .disable_help_subcommand(true)
        .subcommands(CHECKS.iter().map(Entry::command))
}

/// The parser of each check that was used. Building one takes longer than a small check does.
#[derive(Default)]
pub struct Parsers(HashMap<&'static str, Command>);

impl Parsers {
    pub fn parse(&mut self, args: &[String]) -> Parsed {
        let named = |entry: &&Entry| args.first().is_some_and(|name| name == entry.name);
        let Some(entry) = CHECKS.iter().find(named) else {
            let mut all = check_command()
                .bin_name("harness check")
                .no_binary_name(true);
            all.try_get_matches_from_mut(args)?;
            return Err(all.error(
                ErrorKind::InvalidSubcommand,
                "the check's name must come first",
            ));
        };
        let command = self.0.entry(entry.name).or_insert_with(|| {
            entry
                .command()
                .bin_name(format!("harness check {}", entry.name))
                .no_binary_name(true)
        });
        (entry.read)(&mut command.try_get_matches_from_mut(&args[1..])?)
    }
}
