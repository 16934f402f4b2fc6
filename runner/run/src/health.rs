//! Keeping one test that takes a device down from failing all the others.
//!
//! A crash, a time-out or a new kind of failure queues a review of that physical device. The review
//! waits until nothing else runs there, checks the device in a fresh process, tries the suite's
//! `recover` command, and then decides about the tests that failed beside the first suspect.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use harness_execute::Need;
use harness_judge::Incident;
use harness_model::{DeviceType, Judgement, Outcome, Problem, ProblemKind, SelectedDevice};
use harness_plan::{Environment, Job, Target};
use harness_process::{shell_command, stop};

use crate::engine::{Engine, ISOLATED_RANK, Task, lock};
use crate::kernel_log::KernelLog;
use crate::progress::{Isolation, Progress};

const RECOVER_LIMIT: Duration = Duration::from_secs(600);
/// Plain failures with one signature lead to a review the first time, and then every so often.
const REVIEW_EVERY: usize = 20;

pub(crate) struct Health {
    /// By device: why it is no longer used.
    lost: Vec<OnceLock<String>>,
    /// By device: its card.
    cards: Vec<usize>,
    watch: Mutex<Watch>,
}

struct Watch {
    /// By card: the failures since its last review.
    failures: HashMap<usize, Vec<Failure>>,
    /// By device and signature.
    seen: HashMap<(usize, String), usize>,
    kernel_log: KernelLog,
}

#[derive(Clone)]
struct Failure {
    job: Arc<Job>,
    position: usize,
    outcome: Outcome,
    started: Instant,
    ended: Instant,
    is_suspect: bool,
    is_unexpected: bool,
    ran_alone: bool,
}

impl Failure {
    fn target(&self) -> &Target {
        &self.job.targets[self.position]
    }
}

impl Health {
    pub fn new(devices: &[Arc<SelectedDevice>]) -> Self {
        let watch = Watch {
            failures: HashMap::new(),
            seen: HashMap::new(),
            kernel_log: KernelLog::from_now(),
        };
        let cards = devices.iter().map(|selected| selected.card).collect();
        Self {
            lost: vec![OnceLock::new(); devices.len()],
            cards,
            watch: Mutex::new(watch),
        }
    }

    /// Why these devices cannot be used, if one is lost.
    pub fn lost(&self, devices: &[Arc<SelectedDevice>]) -> Option<&String> {
        devices
            .iter()
            .find_map(|selected| self.lost[selected.number].get())
    }

    pub fn is_lost(&self, device: usize) -> bool {
        self.lost[device].get().is_some()
    }

    pub fn shares_its_card(&self, selected: &SelectedDevice) -> bool {
        self.cards
            .iter()
            .filter(|&&card| card == selected.card)
            .count()
            > 1
    }
}

impl Engine<'_, '_> {
    /// Called with the device still leased, so that a review comes before any other test there.
    /// `judgement` is `None` if the target is to run again. Returns the lines of the system's log that
    /// may explain an unexpected failure.
    pub(crate) fn observe_failure(
        &self,
        progress: &Progress,
        position: usize,
        outcome: Outcome,
        judgement: Option<&Judgement>,
        span: Range<Instant>,
    ) -> Vec<String> {
        let devices = &progress.job.targets[position].devices;
        let Some(first) = devices.first() else {
            return Vec::new();
        };
        let mut watch = lock(&self.health.watch);
        let unexpected = judgement.filter(|judgement| judgement.verdict.is_unexpected());
        let is_unexpected = unexpected.is_some();
        let notes = unexpected.map(|_| watch.kernel_log.lines_for(span.start));
        let is_new_kind = unexpected.is_some_and(|judgement| {
            let count = watch
                .seen
                .entry((first.number, judgement.signature.clone()))
                .or_default();
            *count += 1;
            *count % REVIEW_EVERY == 1
        });
        // A known crash of a CPU driver ends with its process.
        let is_harmless =
            judgement.is_some() && !is_unexpected && first.device.kind == DeviceType::Cpu;
        let is_suspect = is_new_kind || outcome != Outcome::Failed && !is_harmless;
        if !is_suspect && !is_unexpected {
            return Vec::new();
        }
        let ran_alone = !matches!(progress.isolation, Isolation::None);

        let failure = Failure {
            job: progress.job.clone(),
            position,
            outcome,
            started: span.start,
            ended: span.end,
            is_suspect,
            is_unexpected,
            ran_alone,
        };
        for selected in devices.iter() {
            let failures = watch.failures.entry(selected.card).or_default();
            if is_suspect && !failures.iter().any(|earlier| earlier.is_suspect) {
                let need = Need {
                    resources: vec![selected.card],
                    exclusive: true,
                    alone: false,
                };
                self.scheduler.add(0, need, Task::Review(selected.card));
            }
            failures.push(failure.clone());
        }
        notes.unwrap_or_default()
    }

    pub(crate) fn review(&self, card: usize) {
        let failures = lock(&self.health.watch)
            .failures
            .remove(&card)
            .unwrap_or_default();
        let suspects = failures.iter().filter(|failure| failure.is_suspect);
        // What hangs a device ends last, by its time-out; what it breaks fails before that. Of a
        // crash and a plain failure, either may be seen first, and the crash is the likelier cause.
        let by_blame = |failure: &&Failure| match failure.outcome {
            Outcome::TimedOut => (0, failure.started),
            Outcome::Crashed => (1, failure.ended),
            _ => (2, failure.ended),
        };
        let Some(culprit) = suspects.clone().min_by_key(by_blame) else {
            return;
        };
        let on_card = suspects
            .flat_map(|failure| failure.target().devices.iter())
            .filter(|selected| selected.card == card);
        let devices: BTreeMap<_, _> = on_card
            .map(|selected| (selected.number, selected))
            .collect();
        let mut was_unwell = false;
        for selected in devices
            .into_values()
            .filter(|selected| !self.health.is_lost(selected.number))
        {
            was_unwell |= self.examine(selected, culprit);
        }
        let is_violent = culprit.outcome != Outcome::Failed && culprit.is_unexpected;
        if stop::is_requested() || !was_unwell && !is_violent {
            return;
        }
        let beside = failures.iter().filter(|failure| {
            let is_other = failure.target().number != culprit.target().number;
            // A pair's failure is listed on both cards, and goes with the first.
            let belongs_here = failure.target().devices[0].card == card;
            is_other
                && belongs_here
                && failure.is_unexpected
                && !failure.ran_alone
                && failure.ended > culprit.started
        });
        for failure in beside {
            let suspect = culprit.target().slot.title();
            let isolation = Isolation::AfterIncident(Incident {
                suspect,
                was_unwell,
            });
            self.submit(ISOLATED_RANK, failure.job.only(failure.position), isolation);
        }
    }

    /// Returns whether the device was unwell, and gives it up if it still is.
    fn examine(&self, selected: &Arc<SelectedDevice>, culprit: &Failure) -> bool {
        let environment = &culprit.job.config.environment;
        let check = || {
            self.services
                .check_health(selected, environment, self.limits.health_timeout)
        };
        let Err(mut symptom) = check() else {
            return false;
        };
        let (id, suspect) = (&selected.device.id, culprit.target().slot.title());
        if stop::is_requested() {
            return false;
        }
        self.services.vacate(selected.card);
        self.services.locator().end_idle_probes();
        if let Some(command) = &environment.recover {
            lock(&self.recorder).note(&format!(
                "{id} is unwell after {suspect} ({symptom}); running `{command}`"
            ));
            let recovery = self.recover(command, selected, environment);
            match check() {
                Ok(()) => {
                    lock(&self.recorder).note(&format!("{id} has recovered"));
                    return true;
                }
                Err(still) => symptom = format!("{still}; `{command}` did not help ({recovery})"),
            }
        }
        let mut message = format!(
            "{id} was lost, and the first suspect is {suspect}; its health check says: {symptom}"
        );
        lock(&self.health.watch)
            .kernel_log
            .new_lines()
            .iter()
            .for_each(|line| message += &format!("; {line}"));
        let _ = self.health.lost[selected.number]
            .set(format!("{id} was lost; the first suspect is {suspect}"));
        let mut recorder = lock(&self.recorder);
        recorder.note(&message);
        recorder.problems.push(Problem::new(
            ProblemKind::LostDevice,
            &selected.device.key,
            message,
        ));
        true
    }

    /// Returns how the command ended.
    fn recover(&self, line: &str, selected: &SelectedDevice, environment: &Environment) -> String {
        let mut command = shell_command(line, &environment.root);
        self.services.equip(&mut command, environment);
        let device = &selected.device;
        command
            .envs(&selected.stack.env)
            .env("HARNESS_DEVICE", device.id.to_string());
        command
            .env("HARNESS_DEVICE_UUID", &device.uuid)
            .env("HARNESS_DEVICE_PCI", &device.pci);
        harness_process::run(command, Some(RECOVER_LIMIT), 4096)
            .map_or_else(|error| error.to_string(), |ran| ran.ending())
    }
}
