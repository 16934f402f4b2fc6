//! Carries out a plan on one device.

use std::rc::Rc;

use harness_backend::grid::GridLimits;
use harness_backend::{Arg, Aspect, Backend, Command, Launch, Limit, Program, Queue, ffi};
use harness_check::{Failure, Fixture};
use harness_source::Number;

use super::arguments::Bound;
use super::memory::Guarded;
use super::plan::{Inspection, Plan, Step, launch_label, show_sizes};
use super::program::{KernelFile, Programs};

pub struct Execution<'a> {
    plan: &'a Plan,
    buffers: Vec<Guarded<'a>>,
    program: Program,
    queue: Queue,
    backend: Rc<dyn Backend>,
}

/// Builds the file for the fixture's device, if that claims all that the plan needs.
pub fn prepare(
    fixture: &mut Fixture,
    programs: &mut Programs,
    file: &KernelFile,
    plan: &Plan,
) -> Result<Program, Failure> {
    let (backend, device) = (fixture.backend(), fixture.device());
    if plan.uses(Number::Double) {
        fixture.require(device, Aspect::Fp64)?;
    }
    for step in &plan.steps {
        require_room(&*backend, device, step)?;
    }
    programs.build(&*backend, &fixture.queue(device)?, file)
}

/// Ends as not claimed if the device's groups are too small, in items or in local memory.
fn require_room(backend: &dyn Backend, device: usize, step: &Step) -> Result<(), Failure> {
    let Some(group) = &step.group else {
        return Ok(());
    };
    let limits = GridLimits::of(backend, device)?;
    let mut dimensions = group.iter().zip(limits.group);
    if group.iter().product::<u64>() > limits.group_total
        || dimensions.any(|(size, most)| *size > most)
    {
        return Err(Failure::NotClaimed(format!(
            "the device has no groups of {}: at most {} items, within {}",
            show_sizes(group),
            limits.group_total,
            show_sizes(&limits.group)
        )));
    }
    let local = step.args.iter().fold(0, |sum: u64, arg| match arg {
        Bound::Local(size) => sum.saturating_add(*size as u64),
        _ => sum,
    });
    match backend.limit(device, Limit::LocalMemory)? {
        Some(most) if local > most => Err(Failure::NotClaimed(format!(
            "the device has {most} bytes of local memory, not {local}"
        ))),
        _ => Ok(()),
    }
}

impl<'a> Execution<'a> {
    /// Sets up the buffers. Each byte of one that has no values is `blank`.
    pub fn new(
        fixture: &mut Fixture,
        program: Program,
        plan: &'a Plan,
        blank: u8,
    ) -> Result<Self, Failure> {
        let queue = fixture.queue(fixture.device())?;
        let buffers = plan.buffers.iter().enumerate();
        let buffers =
            buffers.map(|(index, buffer)| Guarded::new(fixture, &queue, buffer, index, blank));
        Ok(Self {
            plan,
            buffers: buffers.collect::<Result<_, _>>()?,
            program,
            queue,
            backend: fixture.backend(),
        })
    }

    /// Runs each step, and then shows it to `inspect`. It ends at the first that fails.
    pub fn run(
        &self,
        mut inspect: impl FnMut(&'a Step) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        for (index, step) in self.plan.steps.iter().enumerate() {
            match self.launch(step).and_then(|()| inspect(step)) {
                Err(Failure::Wrong(why)) => {
                    let place = launch_label(index, self.plan.steps.len());
                    return Err(Failure::Wrong(place + &why));
                }
                other => other?,
            }
        }
        Ok(())
    }

    fn launch(&self, step: &Step) -> Result<(), Failure> {
        let (backend, queue) = (&*self.backend, &self.queue);
        let args = step.args.iter().map(|arg| match arg {
            Bound::Buffer(index) => Arg::from(&self.buffers[*index].argument),
            Bound::Local(size) => Arg::Local(*size),
            Bound::Scalar(_, bytes) => Arg::Scalar(bytes.clone()),
        });
        let kernel = backend.kernel(&self.program, &step.kernel)?;
        let launch = Command::Launch(Launch {
            group: step.group.clone(),
            offset: step.offset,
            ..Launch::new(&kernel, args.collect(), &step.range)
        });
        for _ in 0..step.times {
            backend.enqueue(queue, &launch)?;
        }
        let finished = backend.finish(queue);
        // What a kernel printed belongs to this test, though the process lives on.
        ffi::flush_c_streams();
        finished?;
        for buffer in &self.buffers {
            if let Some(damage) = buffer.damage(backend, queue)? {
                return Err(Failure::Wrong(damage));
            }
        }
        Ok(())
    }

    /// The elements that an inspection is about, from this buffer.
    pub fn read(&self, buffer: usize, of: &Inspection) -> Result<Vec<u8>, Failure> {
        self.buffers[buffer].read(&*self.backend, &self.queue, &of.elements)
    }
}
