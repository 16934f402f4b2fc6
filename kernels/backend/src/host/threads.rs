//! The host devices from several threads. They have no state in common, so each thread has its own.

use std::any::Any;

use harness_source::bundled;

use super::Host;
use crate::{
    Backend, Command, Launch, MemoryKind, Part, Program, Queue, Result, Sharing, Threads, Work,
    Worker,
};

impl Threads for Host {
    fn worker<'a>(
        &'a self,
        queue: &'a Queue,
        _program: &'a Program,
        _sharing: Sharing,
    ) -> Result<Worker<'a>> {
        let device = queue.device();
        Ok(Box::new(move |work| {
            self.tear_down(device, Part::ALL, work)
        }))
    }

    fn tear_down(&self, device: usize, order: &[Part], work: Work) -> Result<()> {
        let (host, context): (&dyn Backend, _) = (self, self.context(&[device])?);
        let (queue, reader) = (
            self.queue(&context, device, false)?,
            self.queue(&context, device, false)?,
        );
        let allocate = || self.allocate(&context, device, MemoryKind::Device, work.input.len());
        let (input, result) = (allocate()?, allocate()?);
        self.write(&queue, &input.at(0), work.input)?;
        let kernel = host.bundled_kernel(&queue, &bundled::SCRAMBLE, "scramble")?;
        let launch = Launch::new(
            &kernel,
            vec![(&result).into(), (&input).into(), work.key.into()],
            &[work.items() as u64],
        );
        let event = host.enqueue_after(&queue, &Command::Launch(launch), &[])?;
        host.enqueue_after(&reader, &Command::Marker, std::slice::from_ref(&event))?;
        let mut parts: Vec<(Part, Box<dyn Any>)> = vec![
            (Part::Program, Box::new(kernel.program().clone())),
            (Part::Kernel, Box::new(kernel)),
            (Part::Memory, Box::new(input)),
            (Part::Event, Box::new(event)),
            (Part::Queue, Box::new(queue)),
            (Part::Context, Box::new(context)),
        ];
        order
            .iter()
            .for_each(|part| parts.retain(|(of, _)| of != part));
        self.read(&reader, &result.at(0), work.result)
    }
}
