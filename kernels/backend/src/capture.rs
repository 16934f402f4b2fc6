//! Graphs as CUDA and HIP make them: captured from streams, or put together from graphs of one command.

use std::ffi::c_void;

use crate::{
    Attempt, Backend, Command, Error, Graph, GraphForm, MemoryKind, Node, Order, Queue, Result,
};

/// The driver's handle of a node, which its graph owns.
pub type NodeHandle = *mut c_void;

pub trait StreamCapture: Backend + Sized {
    /// A graph that is not yet executable.
    type Template;

    /// Captures what `work` submits to `origin`, and to the streams that it makes wait for it.
    fn capture(&self, origin: &Queue, work: impl FnOnce() -> Result<()>) -> Result<Self::Template>;

    fn empty_graph(&self, queue: &Queue) -> Result<Self::Template>;

    /// Adds a copy of `child` as a node that depends on `after`, which are nodes of `graph`.
    fn add_child(
        &self,
        graph: &Self::Template,
        after: &[NodeHandle],
        child: &Self::Template,
    ) -> Result<NodeHandle>;

    fn template(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Self::Template> {
        Graph::admit(queue, nodes)?;
        match form {
            GraphForm::Captured => captured(self, queue, nodes),
            GraphForm::Nested => nested(self, queue, nodes),
            GraphForm::Built => Err(Error::Unsupported(
                "this API's graphs are captured or nested here".into(),
            )),
        }
    }
}

/// Each node has a stream of its own, so the graph has just the nodes' dependencies.
fn captured<A: StreamCapture>(api: &A, queue: &Queue, nodes: &[Node]) -> Result<A::Template> {
    let backend: &dyn Backend = api;
    let new = || api.queue(queue.context(), queue.device(), false);
    let origin = new()?;
    let streams = nodes.iter().map(|_| new()).collect::<Result<Vec<_>>>()?;
    let (mut events, mut refusal) = (Vec::new(), None);
    api.capture(&origin, || {
        events.push(backend.enqueue_after(&origin, &Command::Marker, &[])?);
        for (node, stream) in nodes.iter().zip(&streams) {
            let mut after = Vec::from_iter(node.after.iter().map(|&at| events[at + 1].clone()));
            after.push(events[0].clone());
            // The stream of a command that is refused must be joined too, or the capture cannot end.
            let event = backend.enqueue_after(stream, &node.command, &after);
            events.push(event.or_else(|error| {
                refusal.get_or_insert(error);
                backend.enqueue_after(stream, &Command::Marker, &after)
            })?);
        }
        let join = Order {
            after: &events[1..],
            event: false,
        };
        api.submit(&origin, &Command::Marker, join)?;
        refusal.map_or(Ok(()), Err)
    })
}

fn nested<A: StreamCapture>(api: &A, queue: &Queue, nodes: &[Node]) -> Result<A::Template> {
    let stream = api.queue(queue.context(), queue.device(), false)?;
    let (graph, mut added) = (api.empty_graph(queue)?, Vec::new());
    for node in nodes {
        let submit = || api.submit(&stream, &node.command, Order::default());
        let child = api.capture(&stream, || submit().map(drop))?;
        let after = Vec::from_iter(node.after.iter().map(|&at| added[at]));
        added.push(api.add_child(&graph, &after, &child)?);
    }
    Ok(graph)
}

/// Ends a capture in which a second stream has work and was not joined.
pub fn unjoined<A: StreamCapture>(
    api: &A,
    queue: &Queue,
    promised: &'static [&str],
) -> Result<Attempt> {
    let (backend, context, device): (&dyn Backend, _, _) = (api, queue.context(), queue.device());
    let new = || api.queue(context, device, false);
    let (origin, other, size) = (new()?, new()?, 64);
    let dst = api
        .allocate(context, device, MemoryKind::Device, size)?
        .at(0);
    let (fill, mut events) = (
        Command::Fill {
            dst,
            pattern: vec![1],
            size,
        },
        Vec::new(),
    );
    let ended = api.capture(&origin, || {
        events.push(backend.enqueue_after(&origin, &Command::Marker, &[])?);
        events.push(backend.enqueue_after(&other, &fill, &events)?);
        Ok(())
    });
    Attempt::new(ended.as_ref().map(drop).map_err(Clone::clone), promised)
}

/// An empty list of dependencies must be a null pointer.
pub fn list(after: &[NodeHandle]) -> *const NodeHandle {
    after.first().map_or(std::ptr::null(), |_| after.as_ptr())
}
