//! HIP's graphs.

use std::ptr::null_mut;

use super::queue::{Stream, enqueue};
use super::raw::{self, Table};
use super::{Hip, Owned};
use crate::capture::{NodeHandle, StreamCapture, list};
use crate::ffi::output;
use crate::{Event, Graph, GraphForm, Graphs, Node, Order, Queue, Result};

impl StreamCapture for Hip {
    type Template = Owned;

    fn capture(&self, origin: &Queue, work: impl FnOnce() -> Result<()>) -> Result<Owned> {
        let stream = &origin.native::<Stream>().stream;
        let api = stream.api()?;
        // SAFETY: the stream is alive.
        unsafe { api.hipStreamBeginCapture(stream.handle, raw::hipStreamCaptureModeThreadLocal) }?;
        let worked = work();
        // SAFETY: as above, and it writes one handle.
        let graph = stream.on.own(Table::hipGraphDestroy, |api, out| unsafe {
            api.hipStreamEndCapture(stream.handle, out)
        });
        worked.and(graph)
    }

    fn empty_graph(&self, queue: &Queue) -> Result<Owned> {
        // SAFETY: it writes one handle.
        self.own(queue.device(), Table::hipGraphDestroy, |api, out| unsafe {
            api.hipGraphCreate(out, 0)
        })
    }

    fn add_child(&self, graph: &Owned, after: &[NodeHandle], child: &Owned) -> Result<NodeHandle> {
        let api = graph.api()?;
        // SAFETY: both graphs are alive, and there are so many nodes of the first.
        output(null_mut(), |node| unsafe {
            api.hipGraphAddChildGraphNode(
                node,
                graph.handle,
                list(after),
                after.len(),
                child.handle,
            )
        })
    }
}

impl Graphs for Hip {
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph> {
        let graph = self.template(queue, nodes, form)?;
        // SAFETY: the graph is alive, and it writes one handle.
        let executable = self.own(
            graph.on.device,
            Table::hipGraphExecDestroy,
            |api, out| unsafe { api.hipGraphInstantiateWithFlags(out, graph.handle, 0) },
        )?;
        Ok(Graph::new(queue, nodes, form, executable))
    }

    fn replay(&self, graph: &Graph, order: Order) -> Result<Option<Event>> {
        graph.admit_replay(order);
        let executable = graph.native::<Owned>();
        // SAFETY: the graph is alive, and keeps its memory.
        enqueue(&graph.queue, order, |stream| unsafe {
            stream
                .on
                .api
                .hipGraphLaunch(executable.handle, stream.handle)
        })
    }

    fn update(&self, graph: &mut Graph, nodes: &[Node]) -> Result<()> {
        let new = self.template(&graph.queue, nodes, graph.form)?;
        let (api, executable) = (new.api()?, graph.native::<Owned>());
        // SAFETY: both graphs are alive, and there are places for the node and the cause of a refusal.
        unsafe { api.hipGraphExecUpdate(executable.handle, new.handle, &mut null_mut(), &mut 0) }?;
        graph.nodes = nodes.into();
        Ok(())
    }
}
