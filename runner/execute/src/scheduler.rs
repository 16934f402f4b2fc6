//! Hands tasks to threads as the resources that they need come free.
//!
//! A task takes all its leases at once, so there is no deadlock, and waits in a queue, so it holds
//! no thread. A thread that finishes takes the next task itself: a hand-over between threads would
//! cost more than a small check does.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// What a task must hold while it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Need {
    /// Positions in the scheduler's capacities, each once.
    pub resources: Vec<usize>,
    /// It shares those resources with nothing.
    pub exclusive: bool,
    /// Nothing else runs at all.
    pub alone: bool,
}

struct Queue<T> {
    need: Need,
    /// By rank; never empty.
    tasks: VecDeque<(usize, T)>,
}

struct State<T> {
    queues: Vec<Queue<T>>,
    free: Vec<usize>,
    running: usize,
    running_alone: bool,
    closed: bool,
}

impl<T> State<T> {
    fn pop(&mut self, queue: usize) -> (usize, T) {
        let first = self.queues[queue].tasks.pop_front();
        self.queues.retain(|queue| !queue.tasks.is_empty());
        first.expect("queues are never empty")
    }
}

pub struct Scheduler<T> {
    capacities: Vec<usize>,
    state: Mutex<State<T>>,
    changed: Condvar,
}

impl<T> Scheduler<T> {
    /// `capacities` says how many tasks may hold each resource at once.
    pub fn new(capacities: Vec<usize>) -> Self {
        let state = State {
            queues: Vec::new(),
            free: capacities.clone(),
            running: 0,
            running_alone: false,
            closed: false,
        };
        Self {
            capacities,
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lower ranks go first. Call it before any thread serves, or from a running task.
    pub fn add(&self, rank: usize, need: Need, task: T) {
        let queues = &mut self.state().queues;
        match queues.iter_mut().find(|queue| queue.need == need) {
            Some(Queue { tasks, .. }) if tasks.back().is_some_and(|last| last.0 <= rank) => {
                tasks.push_back((rank, task))
            }
            Some(Queue { tasks, .. }) => {
                tasks.insert(tasks.partition_point(|other| other.0 <= rank), (rank, task))
            }
            None => queues.push(Queue {
                need,
                tasks: [(rank, task)].into(),
            }),
        }
    }

    /// Starts nothing more.
    pub fn close(&self) {
        self.state().closed = true;
        self.changed.notify_all();
    }

    /// Runs tasks on this thread until none is left. It calls `rest` when it has run some and is
    /// about to wait or return. Neither must panic.
    pub fn serve(&self, rest: impl Fn(), mut run: impl FnMut(usize, T)) {
        let (mut state, mut has_rested) = (self.state(), true);
        while !state.closed && (state.running > 0 || !state.queues.is_empty()) {
            let Some(position) = self.next(&mut state) else {
                state = if std::mem::replace(&mut has_rested, true) {
                    let woken = self.changed.wait(state);
                    woken.unwrap_or_else(PoisonError::into_inner)
                } else {
                    drop(state);
                    rest();
                    self.state()
                };
                continue;
            };
            let need = state.queues[position].need.clone();
            let (rank, task) = state.pop(position);
            self.lease(&mut state, &need);
            state.running += 1;
            state.running_alone = need.alone;
            if self.next(&mut state).is_some() {
                self.changed.notify_one();
            }
            drop(state);
            run(rank, task);
            has_rested = false;
            state = self.state();
            self.release(&mut state, &need);
            state.running -= 1;
            state.running_alone = false;
        }
        drop(state);
        self.changed.notify_all();
        if !has_rested {
            rest();
        }
    }

    /// For a running task that holds `need`: takes the task that would have those leases next if it ended
    /// now, provided that it needs the same and `fits`. The caller runs it, or adds it again.
    pub fn take_follower(&self, need: &Need, fits: impl FnOnce(&T) -> bool) -> Option<(usize, T)> {
        let state = &mut *self.state();
        self.release(state, need);
        let next = self.next(state).filter(|_| !state.closed);
        self.lease(state, need);
        let queue = &state.queues[next?];
        (queue.need == *need && fits(&queue.tasks[0].1)).then_some(())?;
        Some(state.pop(next?))
    }

    fn lease(&self, state: &mut State<T>, need: &Need) {
        (need.resources.iter()).for_each(|&it| state.free[it] -= self.share(need, it));
    }

    fn release(&self, state: &mut State<T>, need: &Need) {
        (need.resources.iter()).for_each(|&it| state.free[it] += self.share(need, it));
    }

    fn share(&self, need: &Need, resource: usize) -> usize {
        if need.exclusive {
            self.capacities[resource]
        } else {
            1
        }
    }

    /// The queue whose first task goes next. One that must wait keeps later ones off its resources,
    /// or a pair or an exclusive test would wait for ever.
    fn next(&self, state: &mut State<T>) -> Option<usize> {
        state.queues.sort_unstable_by_key(|queue| queue.tasks[0].0);
        let mut reserved: Vec<usize> = Vec::new();
        for (position, Queue { need, .. }) in state.queues.iter().enumerate() {
            if state.running_alone || need.alone && state.running > 0 {
                return None;
            }
            let is_free = |resource: &usize| {
                state.free[*resource] >= self.share(need, *resource) && !reserved.contains(resource)
            };
            if need.resources.iter().all(is_free) {
                return Some(position);
            }
            reserved.extend(&need.resources);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    fn need(resources: &[usize], exclusive: bool) -> Need {
        Need {
            resources: resources.to_vec(),
            exclusive,
            alone: false,
        }
    }

    fn serve<T: Send>(scheduler: &Scheduler<T>, threads: usize, run: impl Fn(usize, T) + Sync) {
        std::thread::scope(|scope| {
            (0..threads).for_each(|_| _ = scope.spawn(|| scheduler.serve(|| (), &run)))
        });
    }

    #[test]
    fn no_resource_is_ever_over_its_capacity() {
        let scheduler = Scheduler::new(vec![2, 2]);
        let needs = [
            need(&[0], false),
            need(&[1], false),
            need(&[0, 1], false),
            need(&[1], true),
        ];
        (0..400)
            .zip(needs.iter().cycle())
            .for_each(|(rank, need)| scheduler.add(rank, need.clone(), need));
        let (held, done) = ([0, 0].map(AtomicUsize::new), AtomicUsize::new(0));
        let most = AtomicUsize::new(0);
        serve(&scheduler, 6, |_, need: &Need| {
            let share = 1 + usize::from(need.exclusive);
            need.resources.iter().for_each(|&r| {
                _ = most.fetch_max(held[r].fetch_add(share, SeqCst) + share, SeqCst)
            });
            std::thread::yield_now();
            need.resources
                .iter()
                .for_each(|&r| _ = held[r].fetch_sub(share, SeqCst));
            done.fetch_add(1, SeqCst);
        });
        assert_eq!((done.into_inner(), most.into_inner()), (400, 2));
    }

    #[test]
    fn a_follower_never_passes_a_task_of_lower_rank() {
        let scheduler = Scheduler::new(vec![1, 1]);
        let (ours, exclusive, other) = (need(&[0], false), need(&[0], true), need(&[1], false));
        let needs = [&ours, &ours, &exclusive, &ours, &other, &ours, &ours];
        (0..)
            .zip(needs)
            .for_each(|(rank, need)| scheduler.add(rank, need.clone(), need));
        let turns = Mutex::new(Vec::new());
        serve(&scheduler, 1, |rank, need: &Need| {
            let followers = std::iter::from_fn(|| Some(scheduler.take_follower(need, |_| true)?.0));
            turns
                .lock()
                .unwrap()
                .push(Vec::from_iter([rank].into_iter().chain(followers)));
        });
        assert_eq!(
            turns.into_inner().unwrap(),
            [&[0, 1][..], &[2], &[3], &[4], &[5, 6]]
        );
    }

    #[test]
    fn a_thread_rests_before_it_waits_and_before_it_returns() {
        let scheduler = Scheduler::new(Vec::new());
        (0..2).for_each(|rank| scheduler.add(rank, Need::default(), ()));
        // The first task lasts until the thread that ran the second has rested.
        let (meeting, rests) = (Barrier::new(2), AtomicUsize::new(0));
        let rest = || {
            if rests.fetch_add(1, SeqCst) == 0 {
                meeting.wait();
            }
        };
        let serve = || scheduler.serve(rest, |rank, ()| _ = (rank == 0).then(|| meeting.wait()));
        std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(serve)));
        assert_eq!(rests.into_inner(), 2);
    }

    #[test]
    fn a_task_that_waits_for_a_device_holds_no_thread() {
        let scheduler = Scheduler::new(vec![1]);
        for (rank, resources) in [&[0][..], &[0], &[0], &[]].into_iter().enumerate() {
            scheduler.add(rank, need(resources, false), ());
        }
        // The first task keeps the device until the last, which needs none, has met it.
        let (meeting, order) = (Barrier::new(2), Mutex::new(Vec::new()));
        serve(&scheduler, 2, |rank, ()| {
            order.lock().unwrap().push(rank);
            if rank % 3 == 0 {
                meeting.wait();
            }
        });
        assert_eq!(order.into_inner().unwrap()[2..], [1, 2]);
    }
}
