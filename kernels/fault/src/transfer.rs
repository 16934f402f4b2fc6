//! Faults of copies and fills.

use harness_backend::{Command, Event, MemoryKind, Order, Pitched, Queue, Result};

use crate::catalogue::Fault;
use crate::plant::{Target, refuse};

/// What SYCL's runtime made of an answer that it did not know.
pub fn unregistered_pointer<T>() -> Result<T> {
    refuse("get_pointer_type", "PI_ERROR_INVALID_MEM_OBJECT", -38)
}

/// Submits a copy or a fill, or what a fault makes of it.
pub fn submit(
    target: &Target,
    queue: &Queue,
    command: &Command,
    order: Order,
) -> Result<Option<Event>> {
    let has = |fault| target.has(fault, queue.device());
    // What the API does not promise stays unsupported.
    target.inner.route(queue, command)?;
    refuse_wrongly(&has, command)?;
    if let Command::Copy2d {
        src,
        dst,
        width,
        height,
    } = command
        && has(Fault::Copy2dPaddingByte)
        && *height > 1
        && dst.pitch > *width
    {
        let padding = dst.start.memory.at(dst.start.offset + width);
        let stray = Command::Copy {
            src: src.start.clone(),
            dst: padding,
            size: 1,
        };
        target.inner.submit(
            queue,
            &stray,
            Order {
                event: false,
                ..order
            },
        )?;
    }
    let altered = alter(&has, command.clone()).unwrap_or(Command::Marker);
    target.inner.submit(queue, &altered, order)
}

fn refuse_wrongly(has: &dyn Fn(Fault) -> bool, command: &Command) -> Result<()> {
    let is_plain = |side: &Pitched| side.start.memory.kind() == MemoryKind::Plain;
    let inside_shared =
        |side: &Pitched| side.start.memory.kind() == MemoryKind::Shared && side.start.offset > 0;
    match command {
        // The pattern of a fill is in plain memory.
        Command::Fill2d { .. } if has(Fault::PointerQueryPlain) => unregistered_pointer(),
        Command::Copy2d { src, dst, .. }
            if has(Fault::PointerQueryPlain) && (is_plain(src) || is_plain(dst)) =>
        {
            unregistered_pointer()
        }
        Command::Copy2d { src, dst, .. }
            if has(Fault::Copy2dSharedOffset) && (inside_shared(src) || inside_shared(dst)) =>
        {
            refuse("hipMemcpy2DAsync", "hipErrorInvalidValue", 1)
        }
        _ => Ok(()),
    }
}

/// The command that is carried out instead, if any.
fn alter(has: &dyn Fn(Fault) -> bool, mut command: Command) -> Option<Command> {
    let owners: Vec<_> = command.memory().map(|memory| memory.device()).collect();
    if has(Fault::PeerCopyDropped) && owners.first() != owners.last() {
        return None;
    }
    match &mut command {
        Command::Copy { size, .. } if has(Fault::CopyTail) => {
            *size -= *size % 4;
            return (*size > 0).then_some(command);
        }
        Command::Copy2d {
            src,
            dst,
            width,
            height,
        } => {
            let fits = |side: &Pitched, pitch: usize| {
                side.start.offset + (*height - 1) * pitch + *width <= side.start.memory.size()
            };
            if has(Fault::Copy2dSwappedPitches) && fits(src, dst.pitch) && fits(dst, src.pitch) {
                std::mem::swap(&mut src.pitch, &mut dst.pitch);
            }
            *height -= usize::from(has(Fault::Copy2dLastRow));
            return (*height > 0).then_some(command);
        }
        Command::Fill { pattern, .. } if has(Fault::FillHalfPattern) => {
            let half = pattern.len() / 2;
            pattern.copy_within(..half, half);
        }
        Command::Fill2d { dst, width, .. } if has(Fault::Fill2dIgnoresPitch) => dst.pitch = *width,
        _ => {}
    }
    Some(command)
}
