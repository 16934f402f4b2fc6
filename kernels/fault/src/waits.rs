//! Faults in wait lists, events, barriers, mappings and graphs.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering};

use harness_backend::{
    Access, Backend, Command, Context, Event, Facility, Graph, GraphForm, Graphs, Mapping, Memory,
    MemoryKind, Node, Operation, Order, Queue, Result, Scheduling,
};

use crate::catalogue::Fault;
use crate::plant::Target;
use crate::wrapper::{Faulty, OFFERED};

/// The events of a wait list that count, under `long-wait-list`.
const LONGEST_LIST: usize = 8;

/// What these faults remember.
#[derive(Default)]
pub struct WaitFaults {
    /// The out-of-order queues that are never waited for.
    unfinished: RefCell<Vec<Queue>>,
    /// Whether the newest graph has been replayed.
    replayed: RefCell<bool>,
}

impl WaitFaults {
    pub fn finishes_early(&self, queue: &Queue) -> bool {
        self.unfinished.borrow().contains(queue)
    }
}

impl Faulty {
    fn scheduling(&self) -> &dyn Scheduling {
        self.target.inner.abilities().scheduling.expect(OFFERED)
    }

    fn graphs(&self) -> &dyn Graphs {
        self.target.inner.abilities().graphs.expect(OFFERED)
    }

    /// An event that is complete already. Unlike an empty list, it makes a marker wait for nothing.
    fn past_event(&self, queue: &Queue) -> Result<Event> {
        let inner = &*self.target.inner;
        let event = inner.enqueue_after(
            &inner.queue(queue.context(), queue.device(), false)?,
            &Command::Marker,
            &[],
        )?;
        inner.wait(&event).map(|()| event)
    }

    /// What a command really waits for.
    pub(crate) fn waits_of(
        &self,
        queue: &Queue,
        command: &Command,
        after: &[Event],
    ) -> Result<Vec<Event>> {
        let has = |fault| self.target.has(fault, queue.device());
        let is_lost = match command {
            Command::Marker if after.is_empty() => has(Fault::EmptyMarkerEarly),
            Command::Marker => has(Fault::MarkerIgnoresWaits),
            Command::Launch(_) => {
                has(Fault::KernelIgnoresWaits) && after.iter().any(|event| event.queue() == queue)
            }
            _ => false,
        };
        Ok(match is_lost {
            true => vec![self.past_event(queue)?],
            false if has(Fault::LongWaitList) => after.iter().take(LONGEST_LIST).cloned().collect(),
            false => after.into(),
        })
    }
}

impl Scheduling for Faulty {
    fn offers(&self, device: usize, facility: Facility, kind: MemoryKind) -> Result<bool> {
        // These make the host wait while it submits, which it would do for ever behind a user event.
        let waits = [Fault::ResultBit, Fault::PeerEventIgnored]
            .iter()
            .any(|it| self.target.has(*it, device));
        let is_offered = self.scheduling().offers(device, facility, kind)?;
        Ok(is_offered && !(waits && facility == Facility::UserEvent))
    }

    fn schedule(
        &self,
        queue: &Queue,
        operation: &Operation,
        mut order: Order,
    ) -> Result<Option<Event>> {
        self.order.release(queue)?;
        let (has, mut operation) = (
            |fault| self.target.has(fault, queue.device()),
            operation.clone(),
        );
        match &mut operation {
            Operation::Barrier if has(Fault::BarrierAsMarker) => {
                return self.target.inner.submit(queue, &Command::Marker, order);
            }
            Operation::Copy3d { src, region, .. } if has(Fault::Copy3dSlicePitch) => {
                src.slice_pitch = src.row_pitch * region[1]
            }
            Operation::Prefetch { .. } if has(Fault::PrefetchIgnoresWaits) => order.after = &[],
            Operation::Unmap { mapping, view }
                if has(Fault::UnmapLosesTail) && mapping.access != Access::Read =>
            {
                view.host_view()
                    .expect("a view is plain")
                    .write(mapping.size - 4, &[0; 4]);
            }
            _ => {}
        }
        self.scheduling().schedule(queue, &operation, order)
    }

    fn call_back(&self, event: &Event, calls: &'static AtomicU32) -> Result<()> {
        if self
            .target
            .has(Fault::CallbackEarly, event.queue().device())
        {
            calls.fetch_add(1, Ordering::SeqCst);
            return Ok(());
        }
        self.scheduling().call_back(event, calls)
    }

    fn out_of_order_queue(&self, context: &Context, device: usize) -> Result<Queue> {
        let queue = self.scheduling().out_of_order_queue(context, device)?;
        if self.target.has(Fault::FinishEarly, device) {
            self.waits.unfinished.borrow_mut().push(queue.clone());
        }
        Ok(queue)
    }

    fn user_event(&self, queue: &Queue) -> Result<Event> {
        match self.target.has(Fault::UserEventComplete, queue.device()) {
            true => self.past_event(queue),
            false => self.scheduling().user_event(queue),
        }
    }

    fn complete(&self, user_event: &Event) -> Result<()> {
        match self
            .target
            .has(Fault::UserEventComplete, user_event.queue().device())
        {
            true => Ok(()),
            false => self.scheduling().complete(user_event),
        }
    }

    fn map(
        &self,
        queue: &Queue,
        mapping: &Mapping,
        mut order: Order,
    ) -> Result<(Memory, Option<Event>)> {
        self.order.release(queue)?;
        if self.target.has(Fault::MapIgnoresWaits, queue.device()) {
            order.after = &[];
        }
        self.scheduling().map(queue, mapping, order)
    }

    fn let_go(&self, queue: &Queue) {
        self.scheduling().let_go(queue);
    }

    fn with_svm(&self) -> Result<Box<dyn Backend>> {
        let (plants, inner) = (self.target.plants.clone(), self.scheduling().with_svm()?);
        Ok(Box::new(Self::new(Target { plants, inner })))
    }
}

impl Graphs for Faulty {
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph> {
        let (has, mut nodes) = (
            |fault| self.target.has(fault, queue.device()),
            nodes.to_vec(),
        );
        if has(Fault::GraphJoinLost) {
            let keep_last = |node: &mut Node| node.after = Vec::from_iter(node.after.pop());
            nodes.iter_mut().for_each(keep_last);
        }
        if has(Fault::GraphChildLost) && form == GraphForm::Nested {
            nodes.pop();
        }
        if has(Fault::GraphRunsInCapture) && form == GraphForm::Captured {
            nodes
                .iter()
                .try_for_each(|node| self.target.inner.enqueue(queue, &node.command))?;
        }
        self.waits.replayed.replace(false);
        self.graphs().record(queue, &nodes, form)
    }

    fn replay(&self, graph: &Graph, mut order: Order) -> Result<Option<Event>> {
        let has = |fault| self.target.has(fault, graph.queue.device());
        if self.waits.replayed.replace(true) && has(Fault::GraphReplaysOnce) {
            return self
                .target
                .inner
                .submit(&graph.queue, &Command::Marker, order);
        }
        if has(Fault::GraphIgnoresWaits) {
            order.after = &[];
        }
        self.graphs().replay(graph, order)
    }

    fn update(&self, graph: &mut Graph, nodes: &[Node]) -> Result<()> {
        match self
            .target
            .has(Fault::GraphUpdateIgnored, graph.queue.device())
        {
            true => Ok(()),
            false => self.graphs().update(graph, nodes),
        }
    }
}
