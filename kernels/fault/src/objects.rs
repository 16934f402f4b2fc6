//! Faults of refusals, queries, programs, arguments, threads and lifetimes.

use std::cell::RefCell;
use std::sync::OnceLock;

use harness_backend::{
    Answer, Arg, Attempt, BadCall, Command, Context, Export, Launch, Memory, Part, Processes,
    Program, Programs, Queue, Refusals, Result, Sharing, Subject, Threads, Work, Worker,
};
use harness_source::Source;

use crate::catalogue::Fault;
use crate::plant::refuse;
use crate::wrapper::{Faulty, OFFERED};

/// What these faults remember.
#[derive(Default)]
pub struct ObjectFaults {
    /// The queue on which the newest bad call was made.
    spoilt: RefCell<Option<Queue>>,
    /// A launch that its queue has not been waited for since.
    pending: RefCell<Option<(Queue, Launch)>>,
    /// The handle of an export that the next one takes for its own.
    exported: RefCell<Option<Vec<u8>>>,
}

impl ObjectFaults {
    pub fn note_finished(&self, queue: &Queue) {
        self.pending.borrow_mut().take_if(|(of, _)| of == queue);
    }
}

impl Faulty {
    fn programs(&self) -> &dyn Programs {
        self.target.inner.abilities().programs.expect(OFFERED)
    }

    fn refusals(&self) -> &dyn Refusals {
        self.target.inner.abilities().refusals.expect(OFFERED)
    }

    fn threads(&self) -> &dyn Threads {
        self.target.inner.abilities().threads.expect(OFFERED)
    }

    fn processes(&self) -> &dyn Processes {
        self.target.inner.abilities().processes.expect(OFFERED)
    }

    /// The command with the arguments that it really gets.
    pub(crate) fn with_arguments(&self, queue: &Queue, command: &Command) -> Result<Command> {
        if self.objects.spoilt.borrow().as_ref() == Some(queue) {
            return refuse("clEnqueueNDRangeKernel", "CL_INVALID_COMMAND_QUEUE", -36);
        }
        let (has, mut command) = (
            |fault| self.target.has(fault, queue.device()),
            command.clone(),
        );
        if let Command::Launch(launch) = &mut command
            && has(Fault::OffsetIgnored)
        {
            launch.offset = [0; 3];
        }
        if let Command::Launch(launch) = &mut command
            && has(Fault::StaleArguments)
            && launch.kernel.name() == "scramble"
        {
            let earlier = self
                .objects
                .pending
                .replace(Some((queue.clone(), launch.clone())));
            let earlier = earlier
                .filter(|(of, _)| of == queue)
                .into_iter()
                .flat_map(|(_, launch)| launch.args);
            for (arg, earlier) in launch
                .args
                .iter_mut()
                .zip(earlier)
                .filter(|(arg, _)| matches!(arg, Arg::Scalar(_)))
            {
                *arg = earlier;
            }
        }
        Ok(command)
    }
}

impl Refusals for Faulty {
    fn attempt(&self, queue: &Queue, call: BadCall) -> Result<Attempt> {
        let (has, mut attempt) = (
            |fault| self.target.has(fault, queue.device()),
            self.refusals().attempt(queue, call)?,
        );
        match call {
            BadCall::SubBufferMisaligned if has(Fault::BadCallAccepted) => attempt.outcome = Ok(()),
            BadCall::KernelName if has(Fault::WrongError) => {
                attempt.outcome = refuse("clCreateKernel", "CL_OUT_OF_HOST_MEMORY", -6)
            }
            BadCall::LargeGroup if has(Fault::RefusalSpoilsQueue) => {
                _ = self.objects.spoilt.replace(Some(queue.clone()))
            }
            _ => {}
        }
        Ok(attempt)
    }

    fn ask(&self, queue: &Queue, subject: Subject) -> Result<Vec<Answer>> {
        let mut answers = self.refusals().ask(queue, subject)?;
        if subject == Subject::Buffer && self.target.has(Fault::SizeRoundedUp, queue.device()) {
            answers
                .iter_mut()
                .filter(|answer| answer.found == "1001")
                .for_each(|answer| answer.found = "1024".into());
        }
        Ok(answers)
    }
}

impl Programs for Faulty {
    fn binary(&self, context: &Context, device: usize, source: &Source) -> Result<Vec<u8>> {
        let binary = self.programs().binary(context, device, source)?;
        Ok(if self.target.has(Fault::BinaryEmpty, device) {
            Vec::new()
        } else {
            binary
        })
    }

    fn load(
        &self,
        context: &Context,
        device: usize,
        source: &Source,
        binary: &[u8],
    ) -> Result<Program> {
        match self.target.has(Fault::BinaryRefused, device) {
            true => refuse("clCreateProgramWithBinary", "CL_INVALID_BINARY", -42),
            false => self.programs().load(context, device, source, binary),
        }
    }

    fn link(
        &self,
        context: &Context,
        device: usize,
        units: &[Source],
        library: bool,
    ) -> Result<Program> {
        self.programs().link(context, device, units, library)
    }

    fn specialize(
        &self,
        context: &Context,
        device: usize,
        module: &[u8],
        constants: &[(u32, Vec<u8>)],
    ) -> Result<Program> {
        self.programs()
            .specialize(context, device, module, constants)
    }
}

impl Threads for Faulty {
    fn worker<'a>(
        &'a self,
        queue: &'a Queue,
        program: &'a Program,
        sharing: Sharing,
    ) -> Result<Worker<'a>> {
        let (worker, first) = (
            self.threads().worker(queue, program, sharing)?,
            OnceLock::new(),
        );
        if !self
            .target
            .has(Fault::ThreadsShareArguments, queue.device())
        {
            return Ok(worker);
        }
        Ok(Box::new(move |work| {
            let (thread, key) = *first.get_or_init(|| (std::thread::current().id(), work.key));
            worker(Work {
                key: if thread == std::thread::current().id() {
                    work.key
                } else {
                    key
                },
                ..work
            })
        }))
    }

    fn tear_down(&self, device: usize, order: &[Part], work: Work) -> Result<()> {
        let has = |fault, first| self.target.has(fault, device) && order.first() == Some(&first);
        let Work { input, key, result } = work;
        if has(Fault::ReleaseCancels, Part::Queue) {
            return Ok(());
        }
        let reused = vec![0xdd; input.len()];
        let input = if has(Fault::FreedInUse, Part::Memory) {
            &reused
        } else {
            input
        };
        self.threads()
            .tear_down(device, order, Work { input, key, result })
    }
}

impl Processes for Faulty {
    fn export(&self, context: &Context, device: usize, size: usize) -> Result<Export> {
        let mut export = self.processes().export(context, device, size)?;
        if self.target.has(Fault::ExportLosesOffset, device) {
            match self.objects.exported.take() {
                Some(earlier) => export.handle = earlier,
                None => _ = self.objects.exported.replace(Some(export.handle.clone())),
            }
        }
        Ok(export)
    }

    fn import(
        &self,
        context: &Context,
        device: usize,
        handle: &[u8],
        size: usize,
    ) -> Result<Memory> {
        self.processes().import(context, device, handle, size)
    }
}
