//! The text of a series: steps with `;` between them, numbered from 1.
//!
//! ```text
//! step = [QUEUE] VERB [MEMORY…] [[after] N,N-N…] [event] [with N]
//! ```

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;

/// Steps are bits of a `u128`.
pub const MAX_STEPS: usize = 128;
/// `a`, `b` and `c` are in order, `u` and `v` out of order, and `p` is in order on the peer.
pub const QUEUES: &str = "abcuvp";
pub const MEMORIES: &str = "xyzw";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Verb {
    // Commands of a queue.
    Slow,
    Kernel,
    Copy,
    Copy2d,
    Copy3d,
    Fill,
    Fill2d,
    Upload,
    Download,
    Prefetch,
    Map,
    MapAsync,
    Marker,
    Barrier,
    // What the host does.
    Finish,
    Hold,
    Wait,
    Poll,
    Callback,
    Release,
}

impl Verb {
    pub fn name(self) -> &'static str {
        const NAMES: &str = "slow kernel copy copy2d copy3d fill fill2d upload download prefetch map map-async \
            marker barrier finish hold wait poll callback release";
        NAMES
            .split(' ')
            .nth(self as usize)
            .expect("each verb has a name")
    }

    /// How many memories it names. Of two, it reads the first and writes the second.
    pub fn memories(self) -> usize {
        use Verb::*;
        match self {
            Kernel | Copy | Copy2d | Copy3d => 2,
            Fill | Fill2d | Upload | Download | Prefetch | Map | MapAsync | Release => 1,
            Slow | Marker | Barrier | Finish | Hold | Wait | Poll | Callback => 0,
        }
    }

    pub fn is_command(self) -> bool {
        (self as u8) < Self::Finish as u8
    }

    pub fn has_queue(self) -> bool {
        self.is_command() || self == Self::Finish
    }

    pub fn has_event(self) -> bool {
        self.is_command() || self == Self::Hold
    }

    /// Whether the host waits in it for all that comes before it.
    pub fn blocks(self) -> bool {
        matches!(
            self,
            Self::Map | Self::MapAsync | Self::Finish | Self::Wait | Self::Poll
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub queue: Option<char>,
    pub verb: Verb,
    pub memories: Vec<char>,
    /// The steps whose events it waits for, counted from 0.
    pub after: Vec<usize>,
    /// Whether its event is asked for although no step waits for it.
    pub event: bool,
    /// Chooses its sizes, offsets and values.
    pub variant: u64,
}

pub fn is_out_of_order(queue: char) -> bool {
    matches!(queue, 'u' | 'v')
}

impl Step {
    pub fn reads(&self, memory: char) -> bool {
        self.verb.is_command() && self.memories.contains(&memory)
    }

    /// A prefetch counts, since the memory must not be in use while it moves.
    pub fn writes(&self, memory: char) -> bool {
        self.reads(memory) && self.verb != Verb::Download && self.memories.last() == Some(&memory)
    }

    fn parse(text: &str, index: usize) -> Result<Self, String> {
        let mut words = text.split_whitespace().peekable();
        let letter = |word: &&str, of: &str| word.len() == 1 && of.contains(*word);
        let queue = words
            .next_if(|word| letter(word, QUEUES))
            .and_then(|word| word.chars().next());
        let name = words.next().unwrap_or_default();
        let verb = Verb::from_str(name, false).map_err(|_| {
            let verbs: Vec<_> = Verb::value_variants()
                .iter()
                .map(|verb| verb.name())
                .collect();
            format!(
                "`{name}` is neither a queue ({QUEUES}) nor one of {}",
                verbs.join(", ")
            )
        })?;
        let memories =
            std::iter::from_fn(|| words.next_if(|word| letter(word, MEMORIES))?.chars().next())
                .collect();
        let mut step = Self {
            queue,
            verb,
            memories,
            after: Vec::new(),
            event: false,
            variant: index as u64 + 1,
        };
        while let Some(word) = words.next() {
            match word {
                "event" => step.event = true,
                "with" => {
                    step.variant = words
                        .next()
                        .and_then(|word| word.parse().ok())
                        .ok_or("`with` needs a number")?
                }
                "after" => step
                    .after
                    .extend(earlier_steps(words.next().unwrap_or_default(), index)?),
                list => step.after.extend(earlier_steps(list, index)?),
            }
        }
        step.validate().map(|()| step)
    }

    fn validate(&self) -> Result<(), String> {
        let (verb, name) = (self.verb, self.verb.name());
        let lists = verb.is_command() || matches!(verb, Verb::Wait | Verb::Poll | Verb::Callback);
        Err(match () {
            () if self.queue.is_some() != verb.has_queue() && verb.has_queue() => {
                format!("a queue ({QUEUES}) must come before `{name}`")
            }
            () if self.queue.is_some() != verb.has_queue() => format!("`{name}` takes no queue"),
            () if self.memories.len() != verb.memories() => format!(
                "`{name}` takes {} of the memories {MEMORIES}",
                verb.memories()
            ),
            () if self.memories.len() == 2 && self.memories[0] == self.memories[1] => {
                "its two memories must differ".into()
            }
            () if !lists && !self.after.is_empty() => format!("`{name}` waits for no steps"),
            () if lists && !verb.is_command() && self.after.is_empty() => {
                format!("`{name}` needs the number of a step")
            }
            () => return Ok(()),
        })
    }
}

/// `1,3-5`, as steps counted from 0 that come before `index`.
fn earlier_steps(list: &str, index: usize) -> Result<Vec<usize>, String> {
    let number = |text: &str| {
        text.parse()
            .ok()
            .filter(|number| (1..=index).contains(number))
    };
    let span = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(number(first)? - 1..number(last)?)
            .filter(|span: &std::ops::Range<usize>| !span.is_empty())
    };
    let spans: Option<Vec<_>> = list.split(',').map(span).collect();
    Ok(spans
        .ok_or(format!("`{list}` is no list of earlier steps"))?
        .into_iter()
        .flatten()
        .collect())
}

/// Steps in which no two commands race for a memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Series {
    pub steps: Vec<Step>,
    /// For each step, the steps that are complete before it begins.
    pub before: Vec<u128>,
}

impl FromStr for Series {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut series = Self::default();
        for (index, text) in text
            .split(';')
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .enumerate()
        {
            let pushed = Step::parse(text, index).and_then(|step| series.push(step));
            pushed.map_err(|why| format!("step {}, `{text}`: {why}", index + 1))?;
        }
        match series.steps.iter().any(|step| step.verb.is_command()) {
            true => Ok(series),
            false => Err("a series needs a command".into()),
        }
    }
}

impl Series {
    /// One step, as it would be written.
    pub fn text_of(&self, index: usize) -> String {
        let step = &self.steps[index];
        let mut words: Vec<_> = step
            .queue
            .iter()
            .map(char::to_string)
            .chain([step.verb.name().into()])
            .collect();
        words.extend(step.memories.iter().map(char::to_string));
        if !step.after.is_empty() {
            let numbers: Vec<_> = step
                .after
                .iter()
                .map(|step| (step + 1).to_string())
                .collect();
            words.extend(step.verb.is_command().then(|| "after".into()));
            words.push(numbers.join(","));
        }
        words.extend(step.event.then(|| "event".into()));
        if step.variant != index as u64 + 1 && step.verb.is_command() && !step.memories.is_empty() {
            words.push(format!("with {}", step.variant));
        }
        words.join(" ")
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let steps: Vec<_> = (0..self.steps.len())
            .map(|index| self.text_of(index))
            .collect();
        f.write_str(&steps.join("; "))
    }
}
