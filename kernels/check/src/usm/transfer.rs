//! What every copy and fill goes through: prepare the memory, run one command, verify all of it.

use harness_backend::{Backend, Command, Event, Launch, MemoryKind, Queue};
use harness_source::bundled;

use crate::region::{self, Region};
use crate::{Failure, Fixture};

/// Keeps a queue busy for about a millisecond, far longer than a command takes to jump it.
const DELAY_ROUNDS: u32 = 400_000;

// The flags that all of them have. A doc comment here would replace each check's own help.
#[derive(clap::Args, Clone, Copy)]
#[group(skip)] // clap would track its flags as a group, at a cost for every check.
pub struct TransferOptions {
    /// Prepare the memory late, on another queue, and order the command behind that by an event
    #[arg(long)]
    after_event: bool,
    /// Use new allocations that end with the last byte, instead of guarded ones
    #[arg(long)]
    pub exact: bool,
}

/// One command with its memory, whose images are as they should be before it.
pub struct Transfer {
    pub command: Command,
    pub src: Option<Region>,
    pub dst: Region,
}

impl Transfer {
    /// Runs the command. `expect` turns the destination's image into what must be there afterwards.
    pub fn run(
        mut self,
        fixture: &mut Fixture,
        queue: &Queue,
        options: TransferOptions,
        expect: impl FnOnce(&mut Region, Option<&Region>),
    ) -> Result<String, Failure> {
        let backend = &*fixture.backend();
        let route = backend.route(queue, &self.command)?;
        let reader = if options.after_event {
            self.run_behind_event(fixture, queue)?
        } else {
            self.regions()
                .try_for_each(|region| region.upload(backend, queue))?;
            backend.enqueue(queue, &self.command)?;
            queue.clone()
        };
        expect(&mut self.dst, self.src.as_ref());
        let difference = self.difference(backend, &reader)?;
        fixture.finish()?;
        match difference {
            Some(difference) => Err(Failure::Wrong(format!("{difference}\n{route}"))),
            None => Ok(format!(
                "{} bytes right, padding intact ({route})",
                self.dst.size()
            )),
        }
    }

    fn regions(&self) -> impl Iterator<Item = &Region> {
        self.src.iter().chain([&self.dst])
    }

    fn difference(&self, backend: &dyn Backend, queue: &Queue) -> Result<Option<String>, Failure> {
        match (self.dst.difference(backend, queue)?, &self.src) {
            (None, Some(src)) => Ok(src
                .difference(backend, queue)?
                .map(|text| format!("the source changed: {text}"))),
            (difference, _) => Ok(difference),
        }
    }

    /// Runs the command behind an event and waits for its own. Returns a third queue to read with,
    /// so that nothing but the two events orders the steps.
    fn run_behind_event(&self, fixture: &mut Fixture, queue: &Queue) -> Result<Queue, Failure> {
        let backend = fixture.backend();
        let producer = fixture.numbered_queue(queue.device(), 1)?;
        let ready = self.upload_late(fixture, &producer)?;
        backend.flush(&producer)?;
        let done = backend.enqueue_after(queue, &self.command, std::slice::from_ref(&ready))?;
        backend.wait(&done)?;
        if !backend.is_complete(&ready)? {
            let why = "the command completed before the event that it had to wait for";
            return Err(Failure::Wrong(why.into()));
        }
        fixture.numbered_queue(queue.device(), 2)
    }

    /// Whether the driver may take the source as soon as it gets the command. An ordinary host
    /// pointer must not be changed from then on, so it cannot be prepared late.
    fn is_read_on_submission(&self, src: &Region) -> bool {
        let (from, to) = (src.watched.kind(), self.dst.watched.kind());
        from == MemoryKind::Plain || (from.host_can_address() && to.is_buffer())
    }

    /// Fills the memory with rubbish, and has `producer` put the images there after a delay.
    fn upload_late(&self, fixture: &mut Fixture, producer: &Queue) -> Result<Event, Failure> {
        let backend = fixture.backend();
        let own_kind = fixture.own_memory(producer.device())?;
        let mut copies = Vec::new();
        let src = self.src.as_ref();
        let early = src.filter(|src| self.is_read_on_submission(src));
        early.map_or(Ok(()), |src| src.upload(&*backend, producer))?;
        let late = src
            .filter(|_| early.is_none())
            .into_iter()
            .chain([&self.dst]);
        for Region { watched, image, .. } in late {
            let kind = if watched.kind().is_buffer() {
                MemoryKind::Buffer
            } else {
                own_kind
            };
            let (dst, size) = (watched.at(0), image.len());
            let src = fixture.memory(producer, kind, size)?.at(0);
            backend.write(producer, &src, image)?;
            backend.write(producer, &dst, &region::background(!fixture.serial(), size))?;
            copies.push(Command::Copy { src, dst, size });
        }
        let delay = backend.bundled_kernel(producer, &bundled::MEMORY, "delay")?;
        let args = vec![
            (&fixture.memory(producer, own_kind, 4)?).into(),
            DELAY_ROUNDS.into(),
        ];
        backend.finish(producer)?;
        backend.enqueue(producer, &Command::Launch(Launch::new(&delay, args, &[1])))?;
        let last = copies.pop().expect("there is a destination");
        copies
            .iter()
            .try_for_each(|copy| backend.enqueue(producer, copy))?;
        Ok(backend.enqueue_after(producer, &last, &[])?)
    }
}
