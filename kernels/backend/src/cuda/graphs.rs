//! CUDA's graphs: captured from streams, or put together from graphs of one command each.
#![allow(unsafe_code)]

use std::ptr::{null, null_mut};

use super::Cuda;
use super::queue::{self, Object, Scoped, Stream, enqueue};
use super::raw::*;
use crate::ability::lacking;
use crate::ffi::output;
use crate::{Backend, Command, Error, Event, Graph, GraphForm, Graphs, Node, Order, Queue, Result};

/// Captures what `work` submits to `origin`, and to the streams that it makes wait for it.
pub fn capture(origin: &Queue, work: impl FnOnce() -> Result<()>) -> Result<Object> {
    let stream = queue::stream(origin);
    // SAFETY: the stream is live.
    unsafe {
        stream
            .enter()?
            .cuStreamBeginCapture_v2(stream.handle, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
    }?;
    let worked = work();
    // SAFETY: as above, and `create` passes a place for the result.
    let end = |api: &Table, graph| unsafe { api.cuStreamEndCapture(stream.handle, graph) };
    let graph = Object::create(Scoped::of(origin.context()), Table::cuGraphDestroy, end);
    worked.and(graph)
}

impl Cuda {
    /// Each node has a stream of its own, so the graph has just the nodes' dependencies.
    fn captured(&self, queue: &Queue, nodes: &[Node]) -> Result<Object> {
        let backend: &dyn Backend = self;
        let new = || self.queue(queue.context(), queue.device(), false);
        let (origin, streams) = (
            new()?,
            nodes.iter().map(|_| new()).collect::<Result<Vec<_>>>()?,
        );
        let mut events = Vec::new();
        capture(&origin, || {
            events.push(backend.enqueue_after(&origin, &Command::Marker, &[])?);
            for (node, stream) in nodes.iter().zip(&streams) {
                let mut after: Vec<_> = node
                    .after
                    .iter()
                    .map(|&node| events[node + 1].clone())
                    .collect();
                after.push(events[0].clone());
                events.push(backend.enqueue_after(stream, &node.command, &after)?);
            }
            self.submit(
                &origin,
                &Command::Marker,
                Order {
                    after: &events[1..],
                    event: false,
                },
            )
            .map(drop)
        })
    }

    fn nested(&self, queue: &Queue, nodes: &[Node]) -> Result<Object> {
        let stream = self.queue(queue.context(), queue.device(), false)?;
        // SAFETY: `create` passes a place for the result.
        let create = |api: &Table, graph| unsafe { api.cuGraphCreate(graph, 0) };
        let (graph, mut added) = (
            Object::create(Scoped::of(queue.context()), Table::cuGraphDestroy, create)?,
            Vec::new(),
        );
        for node in nodes {
            let child = capture(&stream, || {
                self.submit(&stream, &node.command, Order::default())
                    .map(drop)
            })?;
            let after: Vec<CUgraphNode> = node.after.iter().map(|&node| added[node]).collect();
            let list = if after.is_empty() {
                null()
            } else {
                after.as_ptr()
            };
            // SAFETY: both graphs are live, and there are so many nodes of the first.
            let add = |node| unsafe {
                graph.enter()?.cuGraphAddChildGraphNode(
                    node,
                    graph.handle,
                    list,
                    after.len(),
                    child.handle,
                )
            };
            added.push(output(null_mut(), add)?);
        }
        Ok(graph)
    }

    fn graph_of(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Object> {
        Graph::admit(queue, nodes)?;
        match form {
            GraphForm::Captured => self.captured(queue, nodes),
            GraphForm::Nested => self.nested(queue, nodes),
            GraphForm::Built => Err(Error::Unsupported(
                "CUDA's graphs are captured or nested here".into(),
            )),
        }
    }
}

impl Graphs for Cuda {
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph> {
        // The executable graph does not need the one that it was made of.
        let graph = self.graph_of(queue, nodes, form)?;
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
        let new = self.graph_of(&graph.queue, nodes, graph.form)?;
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
