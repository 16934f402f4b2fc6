//! `graph`: a series that is recorded once and replayed.

use harness_backend::{Graph, GraphForm, Graphs, Node, Order, Queue, Route};
use harness_series::{Series, Step, Verb, Vocabulary, contains};

use super::hold::{Holds, SLOW_ROUNDS};
use super::model::{Effect, Memories, Work, slot_of};
use super::{Steps, with_series};
use crate::numbers::delay;
use crate::{Check, Failure, Fixture, require};

/// Record a series as a graph, replay it, and verify its memories after each replay
///
/// Each command depends on those that the series orders before it. The steps may be slow, kernel, copy,
/// copy2d, fill, fill2d, marker and barrier.
#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    steps: Steps,
    /// How the graph is made
    #[arg(long, default_value = "built")]
    form: GraphForm,
    /// How often it is replayed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=1000))]
    replays: u64,
    /// Give the kernels other arguments after the first replay
    #[arg(long)]
    update: bool,
}

impl Check for Replay {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let series = self.steps.series(&Vocabulary::of_graphs());
        let backend = fixture.backend();
        let graphs = require(backend.abilities().graphs, "graphs")?;
        let inspector = fixture.queue(fixture.device())?;
        let queue = backend.queue(inspector.context(), inspector.device(), false)?;
        let mut memories = Memories::new(fixture, inspector, &self.steps.kinds(fixture))?;
        let (nodes, effects) = nodes(fixture, &series, &memories, &queue, 0)?;
        let mut graph = graphs.record(&queue, &nodes, self.form)?;
        let replayed = self.replay(
            fixture,
            (graphs, &mut graph),
            &series,
            &mut memories,
            effects,
        );
        // The graph must outlive a replay, even one that a failure left running.
        let finished = backend.finish(&queue);
        with_series(&series, replayed.and(finished.map_err(Failure::from)))?;
        Ok(format!(
            "{} replays of {} nodes right",
            self.replays,
            nodes.len()
        ))
    }
}

impl Replay {
    fn replay(
        &self,
        fixture: &Fixture,
        (graphs, graph): (&dyn Graphs, &mut Graph),
        series: &Series,
        memories: &mut Memories,
        mut effects: Vec<Effect>,
    ) -> Result<(), Failure> {
        let (backend, queue) = (fixture.backend(), graph.queue.clone());
        let verify = |memories: &Memories, when: &str| {
            (0..memories.count()).try_for_each(|slot| memories.verify(slot, when))
        };
        let (mut holds, writer) = (
            Holds::new(fixture, &queue)?,
            backend.queue(queue.context(), queue.device(), false)?,
        );
        backend.finish(&queue)?;
        verify(memories, "after recording")?;
        for replay in 1..=self.replays {
            let updates = self.update && replay == 2;
            if updates {
                let nodes;
                (nodes, effects) = self::nodes(fixture, series, memories, &queue, 1)?;
                graphs.update(graph, &nodes)?;
            }
            // The graph must see what is there when it runs: every other time, a fill that is held back.
            let mut after = Vec::new();
            if replay % 2 == 0 {
                let fill = Step {
                    queue: None,
                    verb: Verb::Fill,
                    memories: Vec::new(),
                    after: Vec::new(),
                    event: true,
                    variant: replay,
                };
                let effect = memories
                    .effect(&fill, &[0], &writer, |_| true)?
                    .expect("a fill has an effect");
                if let Work::Command(command) = memories.work(&effect, &writer)? {
                    after.push(backend.enqueue_after(&writer, &command, &[holds.hold(0)?])?);
                }
                memories.apply(&effect);
            }
            let event = graphs.replay(
                graph,
                Order {
                    after: &after,
                    event: replay % 3 != 0,
                },
            )?;
            backend.flush(&queue)?;
            holds.linger();
            holds.open()?;
            event.map_or_else(|| backend.finish(&queue), |event| backend.wait(&event))?;
            effects.iter().for_each(|effect| memories.apply(effect));
            verify(
                memories,
                &format!(
                    "after {}replay {replay}",
                    if updates { "the update and " } else { "" }
                ),
            )?;
            [&queue, &writer]
                .into_iter()
                .try_for_each(|queue| backend.finish(queue))?;
        }
        Ok(())
    }
}

/// The nodes of a series, and what they do in turn. `version` changes the kernels' keys.
fn nodes(
    fixture: &Fixture,
    series: &Series,
    memories: &Memories,
    queue: &Queue,
    version: u32,
) -> Result<(Vec<Node>, Vec<Effect>), Failure> {
    let (mut nodes, mut effects, mut steps) = (Vec::new(), Vec::new(), Vec::<usize>::new());
    for (index, step) in series.steps.iter().enumerate() {
        let slots: Vec<_> = step.memories.iter().copied().map(slot_of).collect();
        let command = match step.verb {
            Verb::Marker | Verb::Barrier => continue,
            Verb::Slow => delay(fixture, queue, SLOW_ROUNDS)?,
            Verb::Kernel | Verb::Copy | Verb::Copy2d | Verb::Fill | Verb::Fill2d => {
                let effect = memories.effect(step, &slots, queue, |route| {
                    matches!(route, Route::Native(_))
                })?;
                let mut effect = effect.expect("these have effects");
                if let Effect::Scramble { key, .. } = &mut effect {
                    *key ^= version << 16;
                }
                let Work::Command(command) = memories.work(&effect, queue)? else {
                    unreachable!("only a 3D copy is no command");
                };
                effects.push(effect);
                command
            }
            verb => {
                return Err(Failure::Usage(format!(
                    "step {}: a graph cannot hold `{}`",
                    index + 1,
                    verb.name()
                )));
            }
        };
        // A dependency that follows from others is left to the driver.
        let precedes = |first: usize, second: usize| contains(series.before[second], first);
        let is_direct = |at: usize| {
            precedes(at, index)
                && !steps
                    .iter()
                    .any(|&other| precedes(at, other) && precedes(other, index))
        };
        let after = (0..steps.len())
            .filter(|&node| is_direct(steps[node]))
            .collect();
        nodes.push(Node { command, after });
        steps.push(index);
    }
    match effects.is_empty() {
        true => Err(Failure::Usage(
            "a graph needs a kernel, a copy or a fill".into(),
        )),
        false => Ok((nodes, effects)),
    }
}
