//! Command lists that are closed once and executed again and again. Events order their commands.

use std::ptr::null_mut;
use std::rc::Rc;

use super::event::Span;
use super::queue::{List, Slot, context_handle, describe};
use super::raw::{self, Table};
use super::{LevelZero, Owned, structure};
use crate::ability::lacking;
use crate::{Backend, Command, Event, Graph, GraphForm, Graphs, Node, Order, Queue, Result};

struct Recording {
    engine: Owned,
    /// The graph's own queue signals the first, and the list's last command the second.
    gates: [Event; 2],
    /// It holds the closed list, its events, and what its commands use.
    recorder: Queue,
}

impl Recording {
    fn synchronize(&self) -> Result<()> {
        let Owned { api, handle, .. } = self.engine;
        // SAFETY: the queue is alive.
        unsafe { api.zeCommandQueueSynchronize(handle, u64::MAX) }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let _ = self.synchronize();
    }
}

impl Graphs for LevelZero {
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph> {
        if form != GraphForm::Built {
            return Err(lacking("captured or nested command lists"));
        }
        Graph::admit(queue, nodes)?;
        let (api, context, device) = (self.api, queue.context(), queue.device());
        let (owner, target) = (context_handle(context), self.devices[device].handle);
        let of_queue = describe(self, device)?;
        let of_list = structure!(
            ze_command_list_desc_t: ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
            commandQueueGroupOrdinal: of_queue.ordinal,
        );
        // SAFETY: the device is the context's, and has that group of queues.
        let engine = Owned::new(api, Table::zeCommandQueueDestroy, |out| unsafe {
            api.zeCommandQueueCreate(owner, target, &of_queue, out)
        })?;
        // SAFETY: as above.
        let list = Owned::new(api, Table::zeCommandListDestroy, |out| unsafe {
            api.zeCommandListCreate(owner, target, &of_list, out)
        })?;
        let list = List::new(self, context, list, false, false);
        let signal = Rc::new(list.supply.take()?);
        let recorder = Queue::new(context, device, false, list);
        let (first, last) = (signal.clone(), signal);
        let mut events = vec![Event::new(&recorder, Span { first, last })];
        let (backend, list): (&dyn Backend, &List) = (self, recorder.native());
        for node in nodes {
            let mut after = Vec::from_iter(node.after.iter().map(|&at| events[at + 1].clone()));
            after.push(events[0].clone());
            list.follows.set(false);
            events.push(backend.enqueue_after(&recorder, &node.command, &after)?);
        }
        let end = backend.enqueue_after(&recorder, &Command::Marker, &events[1..])?;
        // SAFETY: the list is alive, and open.
        unsafe { api.zeCommandListClose(list.list.handle) }?;
        let recording = Recording {
            engine,
            gates: [events.swap_remove(0), end],
            recorder,
        };
        Ok(Graph::new(queue, nodes, form, recording))
    }

    fn replay(&self, graph: &Graph, order: Order) -> Result<Option<Event>> {
        graph.admit_replay(order);
        let (api, recording) = (self.api, graph.native::<Recording>());
        recording.synchronize()?;
        let recorded = recording.recorder.native::<List>();
        let gates = recording.gates.each_ref();
        let [begin, mut end] = gates.map(|gate| gate.native::<Span>().last.handle);
        let inner = Vec::from_iter(recorded.running.borrow().iter().map(|it| it.handle));
        for event in inner.into_iter().chain([begin]) {
            // SAFETY: the earlier replay is complete, so no command refers to the event.
            unsafe { api.zeEventHostReset(event) }?;
        }
        let (engine, mut closed) = (recording.engine.handle, recorded.list.handle);
        // SAFETY: all are of one context and device, and the graph outlives the replay.
        let execute = |slot: Slot| unsafe {
            api.zeCommandListAppendBarrier(slot.list, begin, slot.count, slot.waits)?;
            api.zeCommandQueueExecuteCommandLists(engine, 1, &mut closed, null_mut())?;
            api.zeCommandListAppendBarrier(slot.list, slot.signal, 1, &mut end)
        };
        let last = graph.queue.native::<List>().append(order.after, execute)?;
        let first = last.clone();
        Ok((order.event).then(|| Event::new(&graph.queue, Span { first, last })))
    }
}
