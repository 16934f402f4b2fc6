//! The host devices' graphs. Every form is the same list of nodes.

use super::queue::Work;
use super::scheduling::{in_turn, push};
use super::{Host, memory, program};
use crate::{Command, Event, Graph, GraphForm, Graphs, Node, Order, Queue, Result};

/// An order that the dependencies allow, and that is as far as can be from the nodes' own: the last
/// node that is ready goes first. So a dependency that is lost always shows.
fn latest_first(nodes: &[Node]) -> Vec<usize> {
    let mut order = Vec::new();
    let is_ready = |order: &[usize], at: usize| {
        !order.contains(&at) && nodes[at].after.iter().all(|node| order.contains(node))
    };
    while let Some(next) = (0..nodes.len()).rev().find(|&at| is_ready(&order, at)) {
        order.push(next);
    }
    order
}

impl Graphs for Host {
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph> {
        Graph::admit(queue, nodes)?;
        Ok(Graph::new(queue, nodes, form, ()))
    }

    fn replay(&self, graph: &Graph, order: Order) -> Result<Option<Event>> {
        graph.admit_replay(order);
        let work = |at: usize| match &graph.nodes[at].command {
            Command::Launch(launch) => program::work(&graph.queue, launch),
            command => Ok(memory::work(command)),
        };
        let pieces = latest_first(&graph.nodes)
            .into_iter()
            .map(work)
            .collect::<Result<Vec<Work>>>()?;
        Ok(push(&graph.queue, in_turn(pieces), order))
    }

    fn update(&self, graph: &mut Graph, nodes: &[Node]) -> Result<()> {
        *graph = self.record(&graph.queue, nodes, graph.form)?;
        Ok(())
    }
}
