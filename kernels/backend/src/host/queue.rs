//! The host devices' contexts, queues and events. Each queue is a thread, so it is asynchronous.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::device::Refusal;
use super::memory::Allocations;
use crate::{Event, Result, Timestamps};

#[derive(Default)]
pub struct HostContext {
    pub allocations: Allocations,
    /// The other devices whose memory this context's kernels may use.
    pub peers: RefCell<BTreeSet<usize>>,
}

pub type Work = Box<dyn FnOnce() -> Result<()> + Send>;

/// Set when a command has run, or when it or an earlier one of its queue has failed.
pub type Completion = Arc<OnceLock<Result<Timestamps>>>;

struct Job {
    work: Work,
    after: Vec<Completion>,
    queued: u64,
    completion: Completion,
}

pub struct HostQueue {
    thread: Option<(Sender<Job>, JoinHandle<()>)>,
    last: RefCell<Option<Completion>>,
}

/// The devices' clock, in nanoseconds.
pub fn now() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64 + 1
}

impl HostQueue {
    pub fn new() -> Result<Self> {
        let (sender, jobs) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || serve(jobs));
        let thread = thread.map_err(|_| Refusal::OutOfResources.of("host_queue"))?;
        Ok(Self {
            thread: Some((sender, thread)),
            last: RefCell::default(),
        })
    }

    pub fn push(&self, work: Work, after: &[Event]) -> Completion {
        let completion = Completion::default();
        let after = after
            .iter()
            .map(|event| event.native::<Completion>().clone())
            .collect();
        let job = Job {
            work,
            after,
            queued: now(),
            completion: completion.clone(),
        };
        let sent = self
            .thread
            .as_ref()
            .is_some_and(|(sender, _)| sender.send(job).is_ok());
        assert!(sent, "a queue's thread lives as long as the queue");
        self.last.replace(Some(completion.clone()));
        completion
    }

    pub fn finish(&self) -> Result<()> {
        self.last.take().map_or(Ok(()), |last| wait(&last))
    }
}

impl Drop for HostQueue {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

pub fn wait(completion: &Completion) -> Result<()> {
    completion.wait().clone().map(drop)
}

fn serve(jobs: mpsc::Receiver<Job>) {
    let mut health = Ok(());
    for Job {
        work,
        after,
        queued,
        completion,
    } in jobs
    {
        let submitted = now();
        health = health.and_then(|()| after.iter().try_for_each(wait));
        let start = now();
        health = health.and_then(|()| work());
        let (queued, submitted) = (Some(queued), Some(submitted));
        let times = Timestamps {
            queued,
            submitted,
            start,
            end: now(),
            resolution: 1,
        };
        completion.get_or_init(|| health.clone().map(|()| times));
    }
}

pub fn timestamps(event: &Event) -> Result<Timestamps> {
    Refusal::NotProfiling.unless(event.queue().profiling(), "host_timestamps")?;
    let outcome = event.native::<Completion>().get();
    outcome
        .ok_or(Refusal::NotReady.of("host_timestamps"))?
        .clone()
}
