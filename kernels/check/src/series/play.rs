//! Carries out a series on a device, and verifies each memory whenever the host may rely on it.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use harness_backend::{
    Access, Backend, Command, Event, Facility, Mapping, MemoryKind, Operation, Order, Queue, Route,
    Scheduling, trace,
};
use harness_series::{Random, Series, Step, Verb, contains, is_out_of_order};
use harness_source::bundled;

use super::hold::{Holds, SLOW_ROUNDS};
use super::model::{Effect, Memories, SIZE, Work, compare, slot_of};
use crate::contexts::Contexts;
use crate::numbers::delay;
use crate::{Failure, Fixture, region};

/// A callback may come at any time after its event, so only one that never comes is wrong.
const CALLBACK_LIMIT: Duration = Duration::from_secs(20);

/// What a device must offer for a verb. Without barriers, an in-order queue's marker is as good.
pub fn needs(verb: Verb) -> Option<Facility> {
    match verb {
        Verb::Copy3d => Some(Facility::Copy3d),
        Verb::Prefetch => Some(Facility::Prefetch),
        Verb::Map | Verb::MapAsync => Some(Facility::Map),
        Verb::Callback => Some(Facility::Callback),
        Verb::Release => Some(Facility::EarlyRelease),
        _ => None,
    }
}

/// Whether the device offers a facility for all of these kinds of memory.
pub fn offers(
    fixture: &Fixture,
    facility: Facility,
    kinds: &[MemoryKind],
) -> Result<bool, Failure> {
    let backend = fixture.backend();
    let Some(scheduling) = backend.abilities().scheduling else {
        return Ok(false);
    };
    let mut all = true;
    for &device in fixture.devices() {
        for &kind in kinds {
            all &= scheduling.offers(device, facility, kind)?;
        }
    }
    Ok(all)
}

pub struct Player<'a> {
    series: &'a Series,
    // It is dropped first, since a queue that is held cannot be finished.
    holds: Holds,
    events: HashMap<usize, Event>,
    /// The step of each callback, and how often it was called.
    callbacks: Vec<(usize, &'static AtomicU32)>,
    queues: HashMap<char, Queue>,
    slow: HashMap<char, Command>,
    memories: Memories,
    /// For each step, the slots of the memories that it uses, and what it does to them.
    slots: Vec<Vec<usize>>,
    effects: Vec<Option<Effect>>,
    has_barriers: bool,
    backend: Rc<dyn Backend>,
}

impl<'a> Player<'a> {
    /// Makes all that the series needs, so that nothing is made or released while a step is held.
    pub fn new(
        fixture: &mut Fixture,
        series: &'a Series,
        kinds: &[MemoryKind],
    ) -> Result<Self, Failure> {
        let backend = fixture.backend();
        require_facilities(fixture, series, kinds)?;
        let (inspector, peer) = match series.steps.iter().any(|step| step.queue == Some('p')) {
            true => Contexts::for_peers(fixture)
                .pair(fixture)
                .map(|[own, peer]| (own, Some(peer)))?,
            false => (fixture.queue(fixture.device())?, None),
        };
        let (context, device) = (inspector.context().clone(), inspector.device());
        let mut player = Self {
            series,
            holds: Holds::new(fixture, &inspector)?,
            events: HashMap::new(),
            callbacks: Vec::new(),
            queues: peer.map(|peer| ('p', peer)).into_iter().collect(),
            slow: HashMap::new(),
            memories: Memories::new(fixture, inspector, kinds)?,
            slots: Vec::new(),
            effects: Vec::new(),
            has_barriers: offers(fixture, Facility::Barrier, kinds)?,
            backend: backend.clone(),
        };
        for (index, step) in series.steps.iter().enumerate() {
            if let Some(name) = step.queue.filter(|name| !player.slow.contains_key(name)) {
                let queue = match name {
                    'p' => player.queues[&name].clone(),
                    _ if is_out_of_order(name) => {
                        player.scheduling().out_of_order_queue(&context, device)?
                    }
                    _ => backend.queue(&context, device, false)?,
                };
                for (file, kernel) in [
                    (&bundled::SCRAMBLE, "scramble"),
                    (&bundled::MEMORY, "copy_rows"),
                    (&bundled::MEMORY, "fill_rows"),
                ] {
                    backend.bundled_kernel(&queue, file, kernel)?;
                }
                player
                    .slow
                    .insert(name, delay(fixture, &queue, SLOW_ROUNDS)?);
                player.queues.insert(name, queue);
            }
            player.prepare(fixture, index, step)?;
        }
        Ok(player)
    }

    fn prepare(&mut self, fixture: &Fixture, index: usize, step: &Step) -> Result<(), Failure> {
        let mut slots: Vec<_> = step.memories.iter().copied().map(slot_of).collect();
        if matches!(step.verb, Verb::Upload | Verb::Download) {
            // Elsewhere a copy of plain memory may make the host wait.
            let kind = if self.backend.promises(fixture.device()).buffers {
                MemoryKind::Plain
            } else {
                MemoryKind::Host
            };
            let host = self.memories.add(
                fixture,
                format!("the host's side of step {}", index + 1),
                kind,
            )?;
            slots.insert(usize::from(step.verb == Verb::Download), host);
        }
        // Rows that are composed of several calls rely on the order of their queue.
        let fit =
            |route| !matches!(route, Route::Rows(_)) || !step.queue.is_some_and(is_out_of_order);
        let effect = step
            .queue
            .map(|name| self.memories.effect(step, &slots, &self.queues[&name], fit));
        self.effects.push(effect.transpose()?.flatten());
        self.slots.push(slots);
        Ok(())
    }

    fn scheduling(&self) -> &dyn Scheduling {
        self.backend
            .abilities()
            .scheduling
            .expect("the series' facilities were required")
    }

    pub fn play(mut self) -> Result<(), Failure> {
        for (index, step) in self.series.steps.iter().enumerate() {
            // OpenCL lets nothing but events be released while a user event holds a command.
            if step.verb.blocks() && step.verb != Verb::MapAsync || step.verb == Verb::Release {
                self.let_go()?;
            }
            self.step(index, step)?;
            if step.verb.blocks() {
                self.verify(index)?;
            }
        }
        self.let_go()?;
        self.queues_in_order()
            .try_for_each(|queue| self.backend.finish(queue))?;
        (0..self.memories.count()).try_for_each(|slot| self.memories.verify(slot, "at the end"))?;
        self.verify_callbacks()
    }

    fn queues_in_order(&self) -> impl Iterator<Item = &Queue> {
        harness_series::QUEUES
            .chars()
            .filter_map(|name| self.queues.get(&name))
    }

    fn step(&mut self, index: usize, step: &Step) -> Result<(), Failure> {
        let backend = self.backend.clone();
        let after: Vec<_> = step
            .after
            .iter()
            .map(|at| self.events[at].clone())
            .collect();
        let order = Order {
            after: &after,
            event: step.event || self.series.needs_event(index, index),
        };
        let Some(name) = step.queue else {
            return self.host_step(index, step, &after);
        };
        let queue = self.queues[&name].clone();
        let work = match (&self.effects[index], step.verb) {
            (Some(effect), _) => self.memories.work(effect, &queue)?,
            (_, Verb::Finish) => return Ok(backend.finish(&queue)?),
            (_, Verb::Slow) => Work::Command(self.slow[&name].clone()),
            (_, Verb::Barrier) if self.has_barriers => Work::Operation(Operation::Barrier),
            (_, Verb::Prefetch) => {
                let memory = self.memories.memory(self.slots[index][0]).clone();
                Work::Operation(Operation::Prefetch {
                    memory,
                    to_host: step.variant % 2 == 1,
                })
            }
            (_, Verb::Map | Verb::MapAsync) => Work::Operation(self.map(index, &queue, &after)?),
            _ => Work::Command(Command::Marker),
        };
        let event = match &work {
            Work::Command(command) => backend.submit(&queue, command, order)?,
            // The host has already waited for the list.
            Work::Operation(unmap @ Operation::Unmap { .. }) => self.scheduling().schedule(
                &queue,
                unmap,
                Order {
                    after: &[],
                    ..order
                },
            )?,
            Work::Operation(operation) => self.scheduling().schedule(&queue, operation, order)?,
        };
        self.events.extend(event.map(|event| (index, event)));
        if let Some(effect) = &self.effects[index] {
            self.memories.apply(effect);
        }
        Ok(())
    }

    fn host_step(&mut self, index: usize, step: &Step, after: &[Event]) -> Result<(), Failure> {
        match step.verb {
            Verb::Hold => _ = self.events.insert(index, self.holds.hold(index)?),
            Verb::Wait => after
                .iter()
                .try_for_each(|event| self.backend.wait(event))?,
            Verb::Poll => {
                for event in after {
                    self.backend.flush(event.queue())?;
                    while !self.backend.is_complete(event)? {
                        std::thread::sleep(Duration::from_micros(100));
                    }
                }
            }
            Verb::Callback => {
                for event in after {
                    let calls = Box::leak(Box::default());
                    self.scheduling().call_back(event, calls)?;
                    self.callbacks.push((index, calls));
                }
            }
            _ => {
                self.queues
                    .values()
                    .for_each(|queue| self.scheduling().let_go(queue));
                self.events
                    .retain(|&at, _| self.series.needs_event(at, index));
                self.memories.release(self.slots[index][0]);
            }
        }
        Ok(())
    }

    /// Maps a part of a memory, verifies it and changes it as its access allows, and returns the unmapping.
    fn map(&mut self, index: usize, queue: &Queue, after: &[Event]) -> Result<Operation, Failure> {
        let (step, slot) = (&self.series.steps[index], self.slots[index][0]);
        let mut random = Random(step.variant);
        let (offset, size) = (random.below(SIZE / 4), SIZE / 2 + random.below(SIZE / 4));
        let access =
            [Access::Read, Access::ReadWrite, Access::Overwrite][step.variant as usize % 3];
        let blocking = step.verb == Verb::Map;
        let mapping = Mapping {
            start: self.memories.memory(slot).at(offset),
            size,
            access,
            blocking,
        };
        let (view, event) = self.scheduling().map(
            queue,
            &mapping,
            Order {
                after,
                event: !blocking,
            },
        )?;
        if let Some(event) = event {
            self.events.insert(index, event.clone());
            self.let_go()?;
            self.backend.wait(&event)?;
            self.events.remove(&index);
        }
        let (bytes, model) = (
            view.host_view().expect("a view is plain"),
            &mut self.memories.model(slot)[offset..][..size],
        );
        let mut outcome = Ok(());
        if access != Access::Overwrite {
            let mut found = vec![0; size];
            bytes.read(0, &mut found);
            outcome = compare(&format!("the mapping of step {}", index + 1), &found, model);
        }
        if access != Access::Read {
            model.copy_from_slice(&region::background(random.word(), size));
            bytes.write(0, model);
        }
        let unmap = Operation::Unmap { mapping, view };
        if outcome.is_err() {
            self.scheduling()
                .schedule(queue, &unmap, Order::default())?;
        }
        outcome.map(|()| unmap)
    }

    /// Gives the commands that are wrongly free time to run, and then ends every hold.
    fn let_go(&mut self) -> Result<(), Failure> {
        let closed = self.holds.closed();
        if closed.is_empty() {
            return Ok(());
        }
        self.queues_in_order()
            .try_for_each(|queue| self.backend.flush(queue))?;
        self.holds.linger();
        let is_held = |at: usize| {
            closed
                .iter()
                .any(|&hold| contains(self.series.before[at], hold))
        };
        let early = |at: usize, what: &str| {
            let step = self.series.steps[at].verb.name();
            Err(Failure::Wrong(format!(
                "a {step} {what} although what it waits for is still held (step {})",
                at + 1
            )))
        };
        for at in (0..self.series.steps.len()).filter(|&at| is_held(at)) {
            if self
                .events
                .get(&at)
                .map(|event| self.backend.is_complete(event))
                .transpose()?
                == Some(true)
            {
                trace::expect_incomplete();
                return early(at, "is complete");
            } else if self
                .callbacks
                .iter()
                .any(|(of, calls)| *of == at && calls.load(Ordering::SeqCst) > 0)
                && self.series.steps[at]
                    .after
                    .iter()
                    .all(|&of| is_held(of) || closed.contains(&of))
            {
                return early(at, "was called");
            }
        }
        self.holds.open()
    }

    /// Verifies each memory whose writers are all known to be complete after a step.
    fn verify(&self, index: usize) -> Result<(), Failure> {
        let known = self.series.known_after(index + 1);
        let may_write = |at: usize, slot| {
            self.series.steps[at].verb.is_command() && self.slots[at].last() == Some(&slot)
        };
        let settled =
            |&slot: &usize| (0..=index).all(|at| contains(known, at) || !may_write(at, slot));
        let used = |slot: &usize| {
            self.slots[..=index]
                .iter()
                .any(|slots| slots.contains(slot))
        };
        let when = format!(
            "after the {} of step {}",
            self.series.steps[index].verb.name(),
            index + 1
        );
        (0..self.memories.count())
            .filter(settled)
            .filter(used)
            .try_for_each(|slot| self.memories.verify(slot, &when))
    }

    fn verify_callbacks(&self) -> Result<(), Failure> {
        let start = Instant::now();
        for (index, calls) in &self.callbacks {
            while calls.load(Ordering::SeqCst) == 0 && start.elapsed() < CALLBACK_LIMIT {
                std::thread::sleep(Duration::from_millis(1));
            }
            match calls.load(Ordering::SeqCst) {
                1 => {}
                times => {
                    return Err(Failure::Wrong(format!(
                        "a callback was called {times} times (step {})",
                        index + 1
                    )));
                }
            }
        }
        Ok(())
    }
}

impl Drop for Player<'_> {
    /// After a release the queues no longer keep what their commands use.
    fn drop(&mut self) {
        let _ = self.holds.open();
        self.queues_in_order()
            .for_each(|queue| _ = self.backend.finish(queue));
    }
}

fn require_facilities(
    fixture: &Fixture,
    series: &Series,
    kinds: &[MemoryKind],
) -> Result<(), Failure> {
    for (index, step) in series.steps.iter().enumerate() {
        let of_step: Vec<_> = step
            .memories
            .iter()
            .map(|&name| kinds[slot_of(name) % kinds.len()])
            .collect();
        let queue = step
            .queue
            .filter(|&name| is_out_of_order(name))
            .map(|_| Facility::OutOfOrderQueue);
        for facility in needs(step.verb).into_iter().chain(queue) {
            if !offers(
                fixture,
                facility,
                if of_step.is_empty() { kinds } else { &of_step },
            )? {
                return Err(Failure::NotClaimed(format!(
                    "the device cannot do `{}` with this memory",
                    series.text_of(index)
                )));
            }
        }
        let promises = fixture.backend().promises(fixture.device());
        let is_shared = |kind: &MemoryKind| *kind == MemoryKind::Host || kind.is_buffer();
        let can_wait = promises.shared_contexts || promises.events_across_contexts;
        if step.queue == Some('p') && !(can_wait && kinds.iter().all(is_shared)) {
            return Err(Failure::NotClaimed(
                "two devices share only buffers and host memory".into(),
            ));
        }
    }
    Ok(())
}
