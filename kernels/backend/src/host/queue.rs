//! The host devices' contexts, queues and events. Each queue is a thread, so it is asynchronous.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::iter;
use std::sync::{Arc, Condvar, LazyLock, Mutex, OnceLock, PoisonError};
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

/// The jobs for a queue's thread, up to a `None`. A channel of the standard library wakes its receiver
/// while it holds a lock, which on a busy machine costs two more thread switches for each command.
#[derive(Default)]
struct Inbox {
    jobs: Mutex<VecDeque<Option<Job>>>,
    filled: Condvar,
}

impl Inbox {
    fn put(&self, job: Option<Job>) {
        (self.jobs.lock().unwrap_or_else(PoisonError::into_inner)).push_back(job);
        self.filled.notify_one();
    }

    fn take(&self) -> Option<Job> {
        let jobs = self
            .filled
            .wait_while(self.jobs.lock().ok()?, |jobs| jobs.is_empty());
        jobs.ok()?.pop_front()?
    }
}

pub struct HostQueue {
    /// A queue that is out of order has none, and starts a thread for each command.
    thread: Option<(Arc<Inbox>, JoinHandle<()>)>,
    /// What must be complete for the queue to be finished.
    unfinished: RefCell<Vec<Completion>>,
    barrier: RefCell<Option<Completion>>,
}

/// The devices' clock, in nanoseconds.
pub fn now() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64 + 1
}

impl HostQueue {
    pub fn new() -> Result<Self> {
        let inbox = Arc::new(Inbox::default());
        let jobs = inbox.clone();
        let thread = thread::Builder::new().spawn(move || serve(iter::from_fn(|| jobs.take())));
        let thread = thread.map_err(|_| Refusal::OutOfResources.of("host_queue"))?;
        Ok(Self {
            thread: Some((inbox, thread)),
            unfinished: RefCell::default(),
            barrier: RefCell::default(),
        })
    }

    pub fn out_of_order() -> Self {
        Self {
            thread: None,
            unfinished: RefCell::default(),
            barrier: RefCell::default(),
        }
    }

    pub fn push(&self, work: Work, after: &[Event]) -> Completion {
        let after = after
            .iter()
            .map(|event| event.native::<Completion>().clone());
        self.start(work, after.collect())
    }

    /// With an empty list it waits for all earlier commands. Later ones wait for a barrier.
    pub fn push_marker(&self, after: &[Event], is_barrier: bool) -> Completion {
        let nothing = Box::new(|| Ok(()));
        let earlier = self.unfinished.borrow().clone();
        let completion = match after {
            [] => self.start(nothing, earlier),
            _ => self.push(nothing, after),
        };
        if is_barrier {
            self.barrier.replace(Some(completion.clone()));
        }
        completion
    }

    fn start(&self, work: Work, mut after: Vec<Completion>) -> Completion {
        let completion = Completion::default();
        after.extend(self.barrier.borrow().clone());
        let job = Job {
            work,
            after,
            queued: now(),
            completion: completion.clone(),
        };
        let mut unfinished = self.unfinished.borrow_mut();
        if let Some((inbox, _)) = &self.thread {
            inbox.put(Some(job));
            unfinished.clear();
        } else {
            thread::spawn(move || serve([job]));
        }
        unfinished.push(completion.clone());
        completion
    }

    /// Waits for every command, even after one that failed.
    pub fn finish(&self) -> Result<()> {
        let outcomes: Vec<_> = self.unfinished.take().iter().map(wait).collect();
        outcomes.into_iter().collect()
    }
}

impl Drop for HostQueue {
    fn drop(&mut self) {
        let _ = self.finish();
        if let Some((inbox, thread)) = self.thread.take() {
            inbox.put(None);
            let _ = thread.join();
        }
    }
}

pub fn wait(completion: &Completion) -> Result<()> {
    completion.wait().clone().map(drop)
}

fn serve(jobs: impl IntoIterator<Item = Job>) {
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
