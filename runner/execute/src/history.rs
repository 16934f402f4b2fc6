//! What a worker has served, and which of those calls a failure needs that passes in a fresh process.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use harness_model::{AFTER, CheckCall, SelectedDevice, Verb, text};
use harness_plan::Environment;
use harness_process::Status;

use crate::Services;
use crate::worker::Worker;

/// How many of its last calls a worker remembers.
const REMEMBERED: usize = 1024;
/// How many calls a note names, and how many `again:` repeats at most.
const NAMED: usize = 5;
const REPEATED: usize = 40;
/// The search gives up after this long, or when the test's own time is up.
const SEARCH_TIME: Duration = Duration::from_secs(30);

/// The calls of one worker, the current one too. A copy is cheap.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// As they were sent, since only a failure needs them again.
    messages: Arc<VecDeque<Box<[u8]>>>,
    served: usize,
}

impl History {
    pub fn push(&mut self, message: &[u8]) {
        let messages = Arc::make_mut(&mut self.messages);
        if messages.len() == REMEMBERED {
            messages.pop_front();
        }
        messages.push_back(message.into());
        self.served += 1;
    }

    fn calls(&self) -> impl DoubleEndedIterator<Item = CheckCall> + ExactSizeIterator {
        let messages = self.messages.iter();
        messages.map(|it| serde_json::from_slice(it).expect("it was written from a call"))
    }

    /// What was served before the current call, for a note.
    pub fn describe(&self) -> String {
        let earlier = self.calls().rev().skip(1).take(NAMED).rev();
        let earlier = Vec::from_iter(earlier.map(|call| format!("`{}`", call.arguments.join(" "))));
        let names = earlier.join(", ");
        match self.served - 1 {
            0 => "it was its worker's first check".to_owned(),
            1..=NAMED => format!("before it, its worker ran {names}"),
            count => format!("before it, its worker ran {count} checks, ending with {names}"),
        }
    }

    /// The fewest earlier calls after which the current one ends with `status` in a fresh process,
    /// each as an `--after` option.
    pub fn shortest_order(
        &self,
        status: Status,
        (services, selected, environment): (&Services, &Arc<SelectedDevice>, &Arc<Environment>),
        deadline: Option<Instant>,
    ) -> Option<Vec<String>> {
        let give_up = Instant::now() + SEARCH_TIME;
        let deadline = Some(deadline.map_or(give_up, |deadline| deadline.min(give_up)));
        let calls = Vec::from_iter(self.calls());
        let (current, calls) = calls.split_last()?;
        let fails_after = |earlier: &[&CheckCall]| {
            let mut worker = Worker::start(services, selected, environment).ok()?;
            let mut serve = |call: &CheckCall| {
                // The folders of earlier tests are gone.
                let directory = current.directory.clone();
                let call = CheckCall {
                    directory,
                    ..call.clone()
                };
                worker.send(call, None).ok()?;
                let status = worker.wait(&mut [], deadline).ok()?;
                Some((status, worker.is_sound()))
            };
            for call in earlier {
                if !serve(call)?.1 {
                    return Some(false);
                }
            }
            Some(serve(current)?.0 == status)
        };
        let earlier = Vec::from_iter(calls.iter().filter(|call| call.devices == current.devices));
        let needed = fewest(&earlier, fails_after).filter(|needed| needed.len() <= REPEATED)?;
        let option = |call: &CheckCall| {
            let verb = (call.verb == Verb::Launch).then(|| "launch".to_owned());
            let words = call.arguments.iter().map(|word| text::quote(word));
            let line = Vec::from_iter(verb.into_iter().chain(words)).join(" ");
            format!("{AFTER} {}", text::quote(&line))
        };
        Some(needed.into_iter().map(option).collect())
    }
}

/// A part of `items`, in order, for which `holds` is true and from which no item can be taken.
/// `holds` gives `None` when time is up, and the result is then the smallest part so far.
fn fewest<T: Copy>(items: &[T], mut holds: impl FnMut(&[T]) -> Option<bool>) -> Option<Vec<T>> {
    let mut length = 1;
    let mut kept = loop {
        let last = &items[items.len().saturating_sub(length)..];
        match holds(last)? {
            true => break last.to_vec(),
            false if length >= items.len() => return None,
            false => length *= 4,
        }
    };
    let mut chunk = kept.len();
    while chunk > 1 {
        chunk = chunk.div_ceil(2);
        let mut at = 0;
        while at < kept.len() && kept.len() > 1 {
            let rest = [&kept[..at], &kept[kept.len().min(at + chunk)..]].concat();
            match holds(&rest) {
                Some(true) if !rest.is_empty() => kept = rest,
                Some(_) => at += chunk,
                None => return Some(kept),
            }
        }
    }
    Some(kept).filter(|kept| !kept.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_calls_that_matter_are_kept() {
        let items = Vec::from_iter(0..500);
        let needs = |wanted: &[i32]| {
            fewest(&items, |part| {
                Some(wanted.iter().all(|item| part.contains(item)))
            })
        };
        assert_eq!(needs(&[499]), Some(vec![499]));
        assert_eq!(needs(&[3, 250, 251, 498]), Some(vec![3, 250, 251, 498]));
        assert_eq!(needs(&[500]), None);
    }
}
