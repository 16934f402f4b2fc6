//! Commands that are recorded once and replayed: graphs, command buffers and command lists.

use std::any::Any;

use serde::{Deserialize, Serialize};

use crate::device::named;
use crate::{Command, Error, Event, Order, Queue, Result};

named! {
    /// How a graph is made.
    GraphForm {
        /// Each command is added with its dependencies
        Built = "built",
        /// The commands are captured from queues that wait for each other
        Captured = "captured",
        /// Each command is a graph of its own inside the graph
        Nested = "nested",
    }
}

/// A command for which the driver has a call of its own, and the earlier nodes that it waits for.
#[derive(Clone)]
pub struct Node {
    pub command: Command,
    pub after: Vec<usize>,
}

/// It keeps what its commands use, and must outlive its replays.
pub struct Graph {
    native: Box<dyn Any>,
    pub nodes: Vec<Node>,
    pub queue: Queue,
    pub form: GraphForm,
}

impl Graph {
    pub(crate) fn new(queue: &Queue, nodes: &[Node], form: GraphForm, native: impl Any) -> Self {
        Self {
            native: Box::new(native),
            nodes: nodes.into(),
            queue: queue.clone(),
            form,
        }
    }

    pub(crate) fn native<T: Any>(&self) -> &T {
        crate::handle::downcast(&*self.native)
    }

    pub(crate) fn admit_replay(&self, order: Order) {
        order
            .after
            .iter()
            .for_each(|event| event.keep_for(&self.queue));
        self.nodes
            .iter()
            .flat_map(|node| node.command.memory())
            .for_each(|memory| self.queue.hold(memory));
    }

    /// Refuses nodes that leave their memory or wait for later ones.
    pub(crate) fn admit(queue: &Queue, nodes: &[Node]) -> Result<()> {
        nodes.iter().enumerate().try_for_each(|(index, node)| {
            match node.after.iter().all(|&at| at < index) {
                true => node.command.validate(queue),
                false => Err(Error::Invalid("a node waits for a later one".into())),
            }
        })
    }
}

pub trait Graphs {
    /// Runs nothing. A form that the API lacks is [`Error::Unsupported`].
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph>;

    /// Enqueues the graph on its queue. An earlier replay must be complete.
    fn replay(&self, graph: &Graph, order: Order) -> Result<Option<Event>>;

    /// Gives the graph the arguments of `nodes`, which are of the same kinds and dependencies.
    fn update(&self, _graph: &mut Graph, _nodes: &[Node]) -> Result<()> {
        Err(Error::Unsupported(
            "this API's graphs are not updated".into(),
        ))
    }
}
