//! Queues on several devices of one process, and the contexts that they live in.

use harness_backend::Queue;

use super::{Failure, Fixture};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Contexts {
    /// Each device has a context of its own
    Own,
    /// One context spans the devices
    Shared,
    /// A second context on the device stands in for a peer
    Twin,
}

impl Contexts {
    /// The way in which the API lets devices work together.
    pub fn for_peers(fixture: &Fixture) -> Self {
        match fixture.backend().promises(fixture.device()).shared_contexts {
            true => Self::Shared,
            false => Self::Own,
        }
    }

    /// A new queue for the device and for each peer.
    pub fn queues(self, fixture: &mut Fixture, profiling: bool) -> Result<Vec<Queue>, Failure> {
        let (backend, devices) = (fixture.backend(), fixture.devices().to_vec());
        let mut sorted = devices.clone();
        sorted.sort_unstable();
        sorted.dedup();
        if sorted.len() < devices.len() {
            return Err(Failure::Usage("a device cannot be its own peer".into()));
        }
        if self == Self::Twin && devices.len() > 1 {
            return Err(Failure::Usage("`--context twin` takes no peer".into()));
        }
        if self == Self::Shared && !backend.promises(devices[0]).shared_contexts {
            return Err(Failure::NotClaimed(
                "a context of this API has one device".into(),
            ));
        }
        let mut queues = Vec::new();
        for &device in &devices {
            let context = match self {
                Self::Shared => fixture.context(&sorted)?,
                Self::Own | Self::Twin => fixture.context(&[device])?,
            };
            queues.push(backend.queue(&context, device, profiling)?);
        }
        if self == Self::Twin {
            queues.push(backend.queue(&backend.context(&devices)?, devices[0], profiling)?);
        }
        Ok(queues)
    }

    /// Queues for the device and for its one peer.
    pub fn pair(self, fixture: &mut Fixture) -> Result<[Queue; 2], Failure> {
        let queues = self.queues(fixture, false)?.try_into();
        queues.map_err(|_| Failure::Usage("this check needs exactly one `--peer`".into()))
    }
}

/// Enables peer access in each direction in which it is claimed, and tells which those are.
pub fn enable_peers(fixture: &Fixture, [first, second]: &[Queue; 2]) -> Result<[bool; 2], Failure> {
    let backend = fixture.backend();
    let enable = |user: &Queue, owner: &Queue| -> Result<bool, Failure> {
        let claimed = user.device() != owner.device()
            && backend.peering(user.device(), owner.device())?.access;
        if claimed {
            backend.enable_peer(user.context(), owner.context())?;
        }
        Ok(claimed)
    };
    Ok([enable(first, second)?, enable(second, first)?])
}

/// Does `step` for each queue. Among several, a failure says whose it was.
pub fn on_each<T>(
    queues: &[Queue],
    mut step: impl FnMut(usize, &Queue) -> Result<T, Failure>,
) -> Result<Vec<T>, Failure> {
    let attempt = |(position, queue): (usize, &Queue)| match step(position, queue) {
        Err(Failure::Wrong(why)) if queues.len() > 1 => Err(Failure::Wrong(format!(
            "{why}\non device {} of the driver, with queue {} of {}",
            queue.device(),
            position + 1,
            queues.len()
        ))),
        result => result,
    };
    queues.iter().enumerate().map(attempt).collect()
}
