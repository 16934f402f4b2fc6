//! From one script for each device to the steps of one job.
//!
//! Devices whose other lines are equal share them, and their device lines run in the script's
//! order, as in lit. Devices with different builds take turns, since they use the same files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use harness_model::SelectedDevice;
use harness_plan::{Command, Step, Work};
use regex::Regex;

pub(super) struct Line {
    pub command: Command,
    pub uses_device: bool,
}

type Script = Vec<Line>;

/// A step, as yet without its leases.
pub(super) struct Draft {
    commands: Vec<Command>,
    /// Positions among the scripts.
    targets: Vec<usize>,
    uses_devices: bool,
}

impl Draft {
    /// Device lines run once in each stack, though their text is the same.
    pub fn on(self, device_of: impl Fn(&usize) -> Arc<SelectedDevice>) -> Vec<Step> {
        if !self.uses_devices {
            return vec![Step::new(
                Work::Script(self.commands),
                self.targets,
                Default::default(),
            )];
        }
        let in_stack = |(variables, targets): (BTreeMap<_, _>, Vec<usize>)| {
            let devices = targets.iter().map(&device_of).collect();
            Step {
                variables: (!variables.is_empty()).then(|| variables.into()),
                ..Step::new(Work::Script(self.commands.clone()), targets, devices)
            }
        };
        let stacks = gather(self.targets.iter().copied(), |target| {
            device_of(target).stack.env.clone()
        });
        stacks.into_iter().map(in_stack).collect()
    }
}

pub(super) fn steps(scripts: &[Script]) -> Vec<Draft> {
    // An `%if` may leave a device line empty for some devices.
    let is_device_line = |at: usize| {
        let mut lines = scripts.iter().filter_map(|script| script.get(at));
        lines.any(|line| line.uses_device)
    };
    let shared_lines = |&target: &usize| -> Vec<_> {
        let lines = scripts[target].iter().enumerate();
        let shared = lines.map(|(at, line)| (!is_device_line(at)).then_some(&line.command));
        shared.collect()
    };
    let mut steps: Vec<Draft> = Vec::new();
    for (_, group) in gather(0..scripts.len(), shared_lines) {
        let mut at = 0;
        while at < scripts[group[0]].len() {
            let uses_devices = is_device_line(at);
            let readers = group
                .iter()
                .map(|&target| last_reader(&scripts[target], at));
            let span = at..readers.max().unwrap_or(at) + 1;
            at = span.end;
            let commands = |&target: &usize| filled(&scripts[target], span.clone());
            for (commands, targets) in gather(group.iter().copied(), commands) {
                match steps.last_mut() {
                    _ if commands.is_empty() => {}
                    Some(last) if last.targets == targets && last.uses_devices == uses_devices => {
                        last.commands.extend(commands);
                    }
                    _ => steps.push(Draft {
                        commands,
                        targets,
                        uses_devices,
                    }),
                }
            }
        }
    }
    steps
}

fn filled(script: &Script, span: Range<usize>) -> Vec<Command> {
    let commands = script[span].iter().map(|line| line.command.clone());
    commands
        .filter(|command| !command.text.is_empty())
        .collect()
}

/// The last line that needs a file which the device line at `at` writes, or a later one before it.
///
/// All devices write the same file, so lit checks only the last one's. We run those lines together,
/// for one device after another.
fn last_reader(script: &Script, at: usize) -> usize {
    static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:[^>]>|\btee )\s*(/[^\s|;&]+)").expect("the pattern is valid")
    });
    let (mut next, mut last) = (at, at);
    while next <= last {
        let writer = &script[next];
        let written = WRITTEN
            .captures_iter(&writer.command.text)
            .filter(|_| writer.uses_device);
        for file in written.filter(|file| !file[1].starts_with("/dev/")) {
            let reader = script
                .iter()
                .rposition(|line| line.command.text.contains(&file[1]));
            last = last.max(reader.unwrap_or(last));
        }
        next += 1;
    }
    last
}

/// The targets with equal keys, in the order in which the keys first appear.
fn gather<K: PartialEq>(
    targets: impl Iterator<Item = usize>,
    key: impl Fn(&usize) -> K,
) -> Vec<(K, Vec<usize>)> {
    let mut groups: Vec<(K, Vec<usize>)> = Vec::new();
    for target in targets {
        let key = key(&target);
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, devices)) => devices.push(target),
            None => groups.push((key, vec![target])),
        }
    }
    groups
}
