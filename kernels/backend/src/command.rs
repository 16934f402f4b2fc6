//! What a queue can be told to do, and the rules that keep a command inside its memory.

use harness_source::Parameter;

use super::{Error, Event, Kernel, Memory, Queue, Result};

/// The longest pattern of a fill, in bytes.
pub const MAX_PATTERN: usize = 16;

/// A byte in an allocation.
#[derive(Clone)]
pub struct Address {
    pub memory: Memory,
    pub offset: usize,
}

impl Address {
    pub fn address(&self) -> usize {
        self.memory.address() + self.offset
    }

    /// Refuses `size` bytes from here unless there are some, all inside the allocation.
    pub(super) fn require(&self, size: usize) -> Result<()> {
        let (offset, total) = (self.offset, self.memory.size());
        rule(
            size > 0 && offset <= total && size <= total - offset,
            || format!("{size} bytes at offset {offset} are no part of an allocation of {total}"),
        )
    }
}

/// Rows that begin `pitch` bytes apart.
#[derive(Clone)]
pub struct Pitched {
    pub start: Address,
    pub pitch: usize,
}

impl Pitched {
    pub fn row(&self, row: usize) -> Address {
        self.start.memory.at(self.start.offset + row * self.pitch)
    }

    fn require(&self, width: usize, height: usize) -> Result<()> {
        let pitch = self.pitch;
        rule(width > 0 && height > 0 && width <= pitch, || {
            format!("{height} rows of {width} bytes at a pitch of {pitch} are no region")
        })?;
        self.start
            .require((height - 1).saturating_mul(pitch).saturating_add(width))
    }
}

/// Sizes and widths are in bytes, and never 0. A fill covers a whole number of patterns, and each
/// row begins a new one. The two sides of a copy must not overlap.
#[derive(Clone)]
pub enum Command {
    Copy {
        src: Address,
        dst: Address,
        size: usize,
    },
    Copy2d {
        src: Pitched,
        dst: Pitched,
        width: usize,
        height: usize,
    },
    Fill {
        dst: Address,
        pattern: Vec<u8>,
        size: usize,
    },
    Fill2d {
        dst: Pitched,
        pattern: Vec<u8>,
        width: usize,
        height: usize,
    },
    Launch(Launch),
    /// Does nothing but wait and complete.
    Marker,
}

/// A kernel's run over a range of items.
#[derive(Clone)]
pub struct Launch {
    pub kernel: Kernel,
    pub args: Vec<Arg>,
    /// Items in each of one to three dimensions. An empty range goes to the driver as it is.
    pub range: Vec<u64>,
    /// Items of a group in each dimension, dividing the range. Without it, groups may be uneven.
    pub group: Option<Vec<u64>>,
    /// The global id of the first item. Only OpenCL and portable source can have one but 0.
    pub offset: [u64; 3],
    /// Lets a portable kernel's range be split into several calls where the API's grid is too
    /// small. The kernel sees the ids of the whole range either way.
    pub fold: bool,
}

impl Launch {
    /// A launch that may be folded, and leaves the group size open.
    pub fn new(kernel: &Kernel, args: Vec<Arg>, range: &[u64]) -> Self {
        Self {
            kernel: kernel.clone(),
            args,
            range: range.to_vec(),
            group: None,
            offset: [0; 3],
            fold: true,
        }
    }

    pub fn in_groups_of(self, group: &[u64]) -> Self {
        Self {
            group: Some(group.to_vec()),
            ..self
        }
    }

    fn validate(&self, queue: &Queue) -> Result<()> {
        let Self {
            kernel,
            args,
            range,
            group,
            ..
        } = self;
        let (name, program) = (kernel.name(), kernel.program());
        rule(
            program.context() == queue.context() && program.device() == queue.device(),
            || format!("kernel {name} was built for another context or device"),
        )?;
        rule((1..=3).contains(&range.len()), || {
            "a range has one to three dimensions".into()
        })?;
        if let Some(group) = group {
            let divides = range
                .iter()
                .zip(group)
                .all(|(all, one)| all.checked_rem(*one) == Some(0));
            rule(group.len() == range.len() && divides, || {
                format!("groups of {group:?} do not divide a range of {range:?}")
            })?;
        }
        let Some(parameters) = kernel.parameters() else {
            // Translation did not see it either, so it lacks the hidden parameter.
            return rule(!program.is_portable(), || {
                format!("portable source must spell out `kernel void {name}(...)`, without a macro")
            });
        };
        rule(parameters.len() == args.len(), || {
            format!(
                "kernel {name} takes {} arguments, not {}",
                parameters.len(),
                args.len()
            )
        })?;
        for (index, (arg, parameter)) in args.iter().zip(parameters).enumerate() {
            rule(arg.fits(parameter), || {
                let given = match arg {
                    Arg::Null => "a null pointer".into(),
                    Arg::Memory(_) | Arg::Local(_) => "memory".into(),
                    Arg::Scalar(bytes) => format!("a scalar of {} bytes", bytes.len()),
                };
                format!(
                    "argument {} of kernel {name} is {parameter}, not {given}",
                    index + 1
                )
            })?;
        }
        Ok(())
    }
}

/// An argument of a kernel.
#[derive(Clone)]
pub enum Arg {
    Memory(Memory),
    Scalar(Vec<u8>),
    /// A null pointer.
    Null,
    /// This many bytes for each group to share. Only OpenCL C and SPIR-V have such parameters.
    Local(usize),
}

impl Arg {
    fn fits(&self, parameter: &Parameter) -> bool {
        let (pointer, size) = match self {
            Self::Memory(_) | Self::Null | Self::Local(_) => (true, size_of::<usize>()),
            Self::Scalar(bytes) => (false, bytes.len()),
        };
        parameter.pointer.is_none_or(|wanted| wanted == pointer)
            && parameter.size.is_none_or(|wanted| wanted == size)
    }

    /// The bytes that a kernel receives, where memory is passed by its address.
    pub(super) fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Memory(memory) => memory.address().to_ne_bytes().into(),
            Self::Scalar(bytes) => bytes.clone(),
            Self::Null => 0_usize.to_ne_bytes().into(),
            Self::Local(_) => unreachable!("local memory is given by its size"),
        }
    }
}

impl From<&Memory> for Arg {
    fn from(memory: &Memory) -> Self {
        Self::Memory(memory.clone())
    }
}

macro_rules! scalar_args {
    ($($number:ty)*) => {$(
        impl From<$number> for Arg {
            fn from(number: $number) -> Self {
                Self::Scalar(number.to_ne_bytes().into())
            }
        }
    )*};
}
// A `usize` is a kernel's `ulong`: every supported host has 64 bits.
scalar_args!(u32 u64 usize);

impl Command {
    /// The allocations that the command uses.
    pub fn memory(&self) -> impl Iterator<Item = &Memory> {
        let (places, args): (_, &[Arg]) = match self {
            Self::Copy { src, dst, .. } => ([Some(src), Some(dst)], &[]),
            Self::Copy2d { src, dst, .. } => ([Some(&src.start), Some(&dst.start)], &[]),
            Self::Fill { dst, .. } => ([Some(dst), None], &[]),
            Self::Fill2d { dst, .. } => ([Some(&dst.start), None], &[]),
            Self::Launch(launch) => ([None, None], &launch.args),
            Self::Marker => ([None, None], &[]),
        };
        let args = args.iter().filter_map(|arg| match arg {
            Arg::Memory(memory) => Some(memory),
            Arg::Scalar(_) | Arg::Null | Arg::Local(_) => None,
        });
        places
            .into_iter()
            .flatten()
            .map(|place| &place.memory)
            .chain(args)
    }

    pub(super) fn validate(&self, queue: &Queue) -> Result<()> {
        match self {
            Self::Copy { src, dst, size } => src.require(*size).and(dst.require(*size)),
            Self::Copy2d {
                src,
                dst,
                width,
                height,
            } => src
                .require(*width, *height)
                .and(dst.require(*width, *height)),
            Self::Fill { dst, pattern, size } => dst.require(*size).and(tiles(pattern, *size)),
            Self::Fill2d {
                dst,
                pattern,
                width,
                height,
            } => dst.require(*width, *height).and(tiles(pattern, *width)),
            Self::Launch(launch) => launch.validate(queue),
            Self::Marker => Ok(()),
        }
    }
}

fn tiles(pattern: &[u8], size: usize) -> Result<()> {
    let length = pattern.len();
    rule(
        (1..=MAX_PATTERN).contains(&length) && size.is_multiple_of(length),
        || format!("a pattern of {length} bytes cannot fill {size}"),
    )
}

fn rule(holds: bool, broken: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Invalid(broken()))
    }
}

/// How a command is tied to those of other queues.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    /// It starts only when these are complete.
    pub after: &'a [Event],
    /// Whether its own event is wanted.
    pub event: bool,
}

/// A command that stays inside its memory, which its queue keeps alive.
pub struct Admitted<'a> {
    pub(super) queue: &'a Queue,
    pub(super) command: &'a Command,
    pub(super) order: Order<'a>,
}

impl<'a> Admitted<'a> {
    pub(super) fn new(queue: &'a Queue, command: &'a Command, order: Order<'a>) -> Result<Self> {
        command.validate(queue)?;
        command.memory().for_each(|memory| queue.hold(memory));
        order.after.iter().for_each(|event| event.keep_for(queue));
        match command {
            Command::Launch(launch) => queue.keep(launch.kernel.clone()),
            // It uses nothing, yet the queue is busy.
            Command::Marker => queue.keep(()),
            _ => {}
        }
        Ok(Self {
            queue,
            command,
            order,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Host;
    use crate::{Backend, MemoryKind};
    use harness_source::bundled;

    #[test]
    fn a_command_that_would_leave_its_memory_never_reaches_the_driver() {
        let host: &dyn Backend = &Host;
        let context = host.context(&[0]).unwrap();
        let queue = host.queue(&context, 0, false).unwrap();
        let memory = host.allocate(&context, 0, MemoryKind::Device, 100).unwrap();
        let fill = |offset, pitch, width, height| {
            let (dst, pattern) = (memory.pitched(offset, pitch), vec![1, 2]);
            Command::Fill2d {
                dst,
                pattern,
                width,
                height,
            }
        };
        let invert = host
            .bundled_kernel(&queue, &bundled::MEMORY, "invert")
            .unwrap();
        let launch = |size: Arg| Launch::new(&invert, vec![(&memory).into(), size], &[100]);
        for fitting in [fill(4, 10, 6, 10), Command::Launch(launch(100_u64.into()))] {
            host.enqueue(&queue, &fitting).unwrap();
        }
        for (command, cause) in [
            (fill(5, 10, 6, 10), "96 bytes at offset 5"),
            (fill(0, usize::MAX, 2, 3), "no part of an allocation"),
            (fill(0, 4, 6, 2), "a pitch of 4"),
            (fill(0, 10, 5, 2), "cannot fill 5"),
            (
                Command::Launch(launch(100_u32.into())),
                "`ulong size`, not a scalar of 4 bytes",
            ),
            (
                Command::Launch(launch(100_u64.into()).in_groups_of(&[64])),
                "do not divide",
            ),
        ] {
            let refusal = host.enqueue(&queue, &command).unwrap_err();
            assert!(
                matches!(&refusal, Error::Invalid(why) if why.contains(cause)),
                "{refusal}"
            );
        }
    }
}
