//! What checks work with: the back end, the chosen devices, and resources kept between checks.

use std::collections::HashMap;
use std::rc::Rc;

use harness_backend::{Aspect, Backend, Context, Limit, Memory, MemoryKind, Queue};

use super::Failure;

/// The least size of an allocation that is kept, and the most.
const KEPT_SIZES: std::ops::RangeInclusive<usize> = 64 << 10..=64 << 20;
/// Where a sub-buffer begins in its buffer, unless the device needs more alignment.
const SUB_BUFFER_ORIGIN: usize = 4096;

/// What a check has to tell besides its verdict. The runner gets it as data.
#[derive(Debug, Default)]
pub struct Observations {
    /// What is worth saying about a pass.
    pub remark: String,
    /// Why it did not pass, in one line.
    pub cause: String,
    /// Each with its name, value and unit.
    pub metrics: Vec<(String, f64, &'static str)>,
    /// Further results, for a caller that knows this check.
    pub details: serde_json::Value,
}

pub struct Fixture {
    pub observed: Observations,
    /// The kernels that test built-in functions.
    pub(crate) builtins: harness_builtins::Programs,
    /// Allocations that no running check has, by device and kind.
    spare: Vec<Memory>,
    lent: Vec<Memory>,
    queues: HashMap<(usize, usize), Queue>,
    contexts: HashMap<Vec<usize>, Context>,
    devices: Vec<usize>,
    serial: u64,
    /// The same devices with SVM, once a check has asked for that.
    svm: Option<Box<Self>>,
    backend: Rc<dyn Backend>,
}

impl Fixture {
    pub fn new(backend: Rc<dyn Backend>) -> Self {
        Self {
            observed: Observations::default(),
            builtins: Default::default(),
            spare: Vec::new(),
            lent: Vec::new(),
            queues: HashMap::new(),
            contexts: HashMap::new(),
            devices: Vec::new(),
            serial: 0,
            svm: None,
            backend,
        }
    }

    /// Begins a check on `devices`.
    pub fn select(&mut self, devices: &[usize]) -> Result<(), Failure> {
        let count = self.backend.device_count();
        if devices.is_empty() {
            return Err(Failure::Usage("a check needs a device".into()));
        }
        if let Some(device) = devices.iter().find(|&&device| device >= count) {
            let why = format!("there is no device {device}: the driver has {count}");
            return Err(Failure::NoSuchDevice(why));
        }
        // A check that failed may have left commands running on memory that the next one gets.
        self.finish()?;
        self.spare.extend(self.lent.drain(..).rev());
        devices.clone_into(&mut self.devices);
        self.serial += 1;
        Ok(())
    }

    /// Finishes each kept queue that has commands.
    pub fn finish(&self) -> Result<(), Failure> {
        for queue in self.queues.values().filter(|queue| queue.is_busy()) {
            self.backend.finish(queue)?;
        }
        Ok(())
    }

    /// The fixture whose device, host and shared memory is OpenCL's SVM.
    pub fn with_svm(&mut self) -> Result<&mut Self, Failure> {
        let mut svm = match self.svm.take() {
            Some(svm) => svm,
            None => {
                let scheduling =
                    crate::require(self.backend.abilities().scheduling, "checks of SVM")?;
                Box::new(Self::new(scheduling.with_svm()?.into()))
            }
        };
        svm.select(&self.devices)?;
        Ok(self.svm.insert(svm))
    }

    pub fn backend(&self) -> Rc<dyn Backend> {
        self.backend.clone()
    }

    /// The device under test.
    pub fn device(&self) -> usize {
        self.devices[0]
    }

    /// The device under test, then its peers.
    pub fn devices(&self) -> &[usize] {
        &self.devices
    }

    /// Counts the checks of this session. Data that depends on it is not left over from before.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Ends the check as not claimed unless `device` has `aspect`.
    pub fn require(&self, device: usize, aspect: Aspect) -> Result<(), Failure> {
        if self.backend.aspect(device, aspect)? {
            return Ok(());
        }
        Err(Failure::NotClaimed(format!(
            "the device does not claim {aspect}"
        )))
    }

    /// The kind of memory in which a kernel gets its data, where the kind is not what is tested.
    pub fn kernel_memory(&self, device: usize) -> MemoryKind {
        match self.backend.promises(device).buffers {
            true => MemoryKind::Buffer,
            false => MemoryKind::Device,
        }
    }

    /// Device memory, or buffers where there is none.
    pub fn own_memory(&self, device: usize) -> Result<MemoryKind, Failure> {
        Ok(match self.backend.has_memory(device, MemoryKind::Device)? {
            true => MemoryKind::Device,
            false => MemoryKind::Buffer,
        })
    }

    /// The kept context over exactly these devices.
    pub fn context(&mut self, devices: &[usize]) -> Result<Context, Failure> {
        if !self.contexts.contains_key(devices) {
            self.contexts
                .insert(devices.to_vec(), self.backend.context(devices)?);
        }
        Ok(self.contexts[devices].clone())
    }

    /// The kept queue of a device, in the context of that device alone. It does not profile.
    pub fn queue(&mut self, device: usize) -> Result<Queue, Failure> {
        self.numbered_queue(device, 0)
    }

    /// Another kept queue in the same context as [`Self::queue`], which is number 0.
    pub fn numbered_queue(&mut self, device: usize, number: usize) -> Result<Queue, Failure> {
        if let Some(queue) = self.queues.get(&(device, number)) {
            return Ok(queue.clone());
        }
        let context = self.context(&[device])?;
        let queue = self.backend.queue(&context, device, false)?;
        self.queues.insert((device, number), queue.clone());
        Ok(queue)
    }

    /// At least `size` bytes for a queue's context and device, holding anything. They are this
    /// check's alone, and in a kept context a later check gets them again.
    pub fn memory(
        &mut self,
        queue: &Queue,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory, Failure> {
        let kept = self
            .contexts
            .values()
            .any(|context| context == queue.context());
        if !kept || size > *KEPT_SIZES.end() {
            return self.fresh_memory(queue, kind, size);
        }
        // With sizes in powers of two, a check gets the same size whatever ran before it.
        let size = size.max(*KEPT_SIZES.start()).next_power_of_two();
        let fits = |memory: &Memory| {
            (memory.kind(), memory.size(), memory.device()) == (kind, size, queue.device())
                && memory.context() == queue.context()
        };
        let memory = match self.spare.iter().rposition(fits) {
            Some(index) => self.spare.remove(index),
            None => self.fresh_memory(queue, kind, size)?,
        };
        self.lent.push(memory.clone());
        Ok(memory)
    }

    /// A new allocation of exactly `size` bytes. A sub-buffer gets a buffer of its own around it.
    pub fn fresh_memory(
        &self,
        queue: &Queue,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory, Failure> {
        let (backend, context, device) = (&self.backend, queue.context(), queue.device());
        if !backend.has_memory(device, kind)? {
            return Err(Failure::NotClaimed(format!(
                "the device has no {kind} memory"
            )));
        }
        let allocate = |kind, size: usize| match backend.limit(device, Limit::MaxAllocation)? {
            Some(most) if size as u64 > most && kind != MemoryKind::Plain => {
                Err(Failure::NotClaimed(format!(
                    "the device allocates at most {most} bytes, and this takes {size}"
                )))
            }
            _ => Ok(backend.allocate(context, device, kind, size)?),
        };
        if kind != MemoryKind::SubBuffer {
            return allocate(kind, size);
        }
        let alignment = backend
            .limit(device, Limit::SubBufferAlignment)?
            .unwrap_or(1);
        let origin = SUB_BUFFER_ORIGIN.next_multiple_of(alignment.max(1) as usize);
        let buffer = allocate(MemoryKind::Buffer, size + 2 * origin)?;
        let Some(sub_buffers) = backend.abilities().sub_buffers else {
            return Err(Failure::NotClaimed("this API has no buffers".into()));
        };
        Ok(sub_buffers.sub_buffer(&buffer, origin, size)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use harness_backend::host::Host;

    #[test]
    fn more_than_the_device_allocates_is_not_demanded() {
        let mut fixture = Fixture::new(Rc::new(Host));
        let queue = fixture.queue(0).unwrap();
        let most = Host.limit(0, Limit::MaxAllocation).unwrap().unwrap() as usize;
        // The buffer around a sub-buffer is what counts.
        for (kind, size) in [
            (MemoryKind::Device, most + 1),
            (MemoryKind::SubBuffer, most),
        ] {
            let refusal = fixture.fresh_memory(&queue, kind, size).err();
            assert!(
                matches!(refusal, Some(Failure::NotClaimed(_))),
                "{refusal:?}"
            );
        }
    }
}
