//! CUDA's graphs.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use super::Cuda;
use super::queue::{self, Object, Scoped, Stream, enqueue};
use super::raw::*;
use crate::ability::lacking;
use crate::capture::{NodeHandle, StreamCapture, list};
use crate::ffi::output;
use crate::{Event, Graph, GraphForm, Graphs, Node, Order, Queue, Result};

impl StreamCapture for Cuda {
    type Template = Object;

    fn capture(&self, origin: &Queue, work: impl FnOnce() -> Result<()>) -> Result<Object> {
        let stream = queue::stream(origin);
        let api = stream.enter()?;
        // SAFETY: the stream is live.
        unsafe { api.cuStreamBeginCapture_v2(stream.handle, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) }?;
        let worked = work();
        // SAFETY: as above, and `create` passes a place for the result.
        let end = |api: &Table, graph| unsafe { api.cuStreamEndCapture(stream.handle, graph) };
        let graph = Object::create(Scoped::of(origin.context()), Table::cuGraphDestroy, end);
        worked.and(graph)
    }

    fn empty_graph(&self, queue: &Queue) -> Result<Object> {
        // SAFETY: `create` passes a place for the result.
        let create = |api: &Table, graph| unsafe { api.cuGraphCreate(graph, 0) };
        Object::create(Scoped::of(queue.context()), Table::cuGraphDestroy, create)
    }

    fn add_child(
        &self,
        graph: &Object,
        after: &[NodeHandle],
        child: &Object,
    ) -> Result<NodeHandle> {
        let api = graph.enter()?;
        // SAFETY: both graphs are live, and there are so many nodes of the first.
        output(null_mut(), |node| unsafe {
            api.cuGraphAddChildGraphNode(node, graph.handle, list(after), after.len(), child.handle)
        })
    }
}

impl Graphs for Cuda {
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph> {
        // The executable graph does not need the one that it was made of.
        let graph = self.template(queue, nodes, form)?;
        // SAFETY: the graph is live, and `create` passes a place for the result.
        let create = |api: &Table, executable| unsafe {
            api.cuGraphInstantiateWithFlags(executable, graph.handle, 0)
        };
        let executable = Object::create(
            Scoped::of(queue.context()),
            Table::cuGraphExecDestroy,
            create,
        )?;
        Ok(Graph::new(queue, nodes, form, executable))
    }

    fn replay(&self, graph: &Graph, order: Order) -> Result<Option<Event>> {
        graph.admit_replay(order);
        // SAFETY: the graph is live, and keeps its memory.
        enqueue(&graph.queue, order, |Stream { api, stream }| unsafe {
            api.cuGraphLaunch(graph.native::<Object>().handle, stream)
        })
    }

    fn update(&self, graph: &mut Graph, nodes: &[Node]) -> Result<()> {
        let executable = graph.native::<Object>();
        if executable.enter()?.cuGraphExecUpdate_v2.is_none() {
            return Err(lacking("cuGraphExecUpdate of CUDA 12"));
        }
        let new = self.template(&graph.queue, nodes, graph.form)?;
        let mut outcome = CUgraphExecUpdateResultInfo::default();
        // SAFETY: both graphs are live, and there is a place for the outcome.
        unsafe {
            executable
                .enter()?
                .cuGraphExecUpdate_v2(executable.handle, new.handle, &mut outcome)
        }?;
        graph.nodes = nodes.into();
        Ok(())
    }
}
