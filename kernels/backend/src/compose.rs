//! Copies and fills for which a driver has no call, made of its 1D calls or of a kernel.

use std::fmt;

use harness_source::bundled;

use super::{
    Address, Admitted, Arg, Backend, Command, Error, Event, Launch, MAX_PATTERN, MemoryKind, Order,
    Pitched, Queue, Result,
};

/// One group size for all, since some drivers compile a kernel anew for each.
const GROUP: u64 = 64;

/// How a command is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// By this call of the driver.
    Native(&'static str),
    /// By this call, once for each row.
    Rows(&'static str),
    /// By a bundled kernel.
    Kernel,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Native(call) => write!(f, "native: {call}"),
            Self::Rows(call) => write!(f, "composed: {call} for each row"),
            Self::Kernel => write!(f, "composed: a kernel"),
        }
    }
}

pub(super) fn route(
    backend: &(impl Backend + ?Sized),
    queue: &Queue,
    command: &Command,
) -> Result<Route> {
    if let Some(call) = backend.native_call(queue, command)? {
        return Ok(Route::Native(call));
    }
    // If the first two rows are aligned well enough, then all are.
    let mut calls = rows(command)
        .take(2)
        .map(|row| backend.native_call(queue, &row));
    if let Some(call) = calls.next().transpose()?.flatten()
        && calls
            .next()
            .transpose()?
            .is_none_or(|second| second.is_some())
    {
        return Ok(Route::Rows(call));
    }
    if command
        .memory()
        .any(|memory| memory.kind() == MemoryKind::Plain)
    {
        let why = "the driver has no such call, and a kernel cannot use plain memory";
        return Err(Error::Unsupported(why.into()));
    }
    Ok(Route::Kernel)
}

pub(super) fn submit(
    backend: &(impl Backend + ?Sized),
    queue: &Queue,
    command: &Command,
    order: Order,
) -> Result<Option<Event>> {
    let whole = Admitted::new(queue, command, order)?;
    match route(backend, queue, command)? {
        Route::Native(_) => backend.issue(whole),
        Route::Rows(_) => {
            let mut rows = rows(command).peekable();
            let (mut after, mut last) = (order.after, None);
            while let Some(row) = rows.next() {
                let event = order.event && rows.peek().is_none();
                last = backend.issue(Admitted::new(queue, &row, Order { after, event })?)?;
                after = &[];
            }
            Ok(last)
        }
        Route::Kernel => {
            let launch = Command::Launch(as_launch(backend, queue, command)?);
            backend.issue(Admitted::new(queue, &launch, order)?)
        }
    }
}

/// The 1D commands that make up a 2D one. Any other has none.
fn rows(command: &Command) -> impl Iterator<Item = Command> {
    (0..).map_while(move |row| match command {
        Command::Copy2d {
            src,
            dst,
            width,
            height,
        } if row < *height => Some(Command::Copy {
            src: src.row(row),
            dst: dst.row(row),
            size: *width,
        }),
        Command::Fill2d {
            dst,
            pattern,
            width,
            height,
        } if row < *height => Some(Command::Fill {
            dst: dst.row(row),
            pattern: pattern.clone(),
            size: *width,
        }),
        _ => None,
    })
}

fn as_launch(
    backend: &(impl Backend + ?Sized),
    queue: &Queue,
    command: &Command,
) -> Result<Launch> {
    let one_row = |start: &Address| {
        side(&Pitched {
            start: start.clone(),
            pitch: 0,
        })
    };
    let (name, dst, from, width, height) = match command {
        Command::Copy { src, dst, size } => ("copy_rows", one_row(dst), one_row(src), *size, 1),
        Command::Copy2d {
            src,
            dst,
            width,
            height,
        } => ("copy_rows", side(dst), side(src), *width, *height),
        Command::Fill { dst, pattern, size } => {
            ("fill_rows", one_row(dst), words(pattern), *size, 1)
        }
        Command::Fill2d {
            dst,
            pattern,
            width,
            height,
        } => ("fill_rows", side(dst), words(pattern), *width, *height),
        Command::Launch(_) | Command::Marker => unreachable!("every driver launches and waits"),
    };
    let kernel = queue
        .context()
        .bundled_kernel(backend, queue.device(), &bundled::MEMORY, name)?;
    let args = dst.into_iter().chain(from).chain([width.into()]).collect();
    let range = [(width as u64).next_multiple_of(GROUP), height as u64];
    Ok(Launch::new(&kernel, args, &range).in_groups_of(&[GROUP, 1]))
}

fn side(rows: &Pitched) -> [Arg; 3] {
    [
        (&rows.start.memory).into(),
        rows.start.offset.into(),
        rows.pitch.into(),
    ]
}

/// A pattern as its low word, its high word and its length.
fn words(pattern: &[u8]) -> [Arg; 3] {
    let mut padded = [0; MAX_PATTERN];
    padded[..pattern.len()].copy_from_slice(pattern);
    let both = u128::from_le_bytes(padded);
    [
        (both as u64).into(),
        ((both >> 64) as u64).into(),
        pattern.len().into(),
    ]
}
