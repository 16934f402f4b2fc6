//! Resident workers: children that hold one driver and serve one check at a time.
//!
//! Starting a GPU driver takes thousands of times longer than a small check, so a worker lives
//! until something fails in it. This is the runner's side, and the child's loop is in `harness-worker`.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harness_inventory::narrow;
use harness_model::SelectedDevice;
use harness_model::{Answer, CheckCall, Reply, Verb, WORKER};
use harness_plan::Environment;
use harness_process::channel::{Client, REQUEST_LIMIT};
use harness_process::{
    Capture, Child, Cut, Drain, Family, Status, deadline_in, processors, this_program,
    wait_readable,
};
use serde::Serialize;

use crate::Services;
use crate::history::History;
use crate::shell::OUTPUT_LIMIT;

/// The workers that are between a request and its reply.
static BUSY: AtomicUsize = AtomicUsize::new(0);

/// Counts a worker as busy while it lives.
struct Busy {
    may_spin: bool,
}

impl Busy {
    fn new() -> Self {
        // Each takes two processors, and its driver may want as many again.
        Self {
            may_spin: (BUSY.fetch_add(1, Ordering::Relaxed) + 1) * 4 <= processors(),
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(crate) struct Worker {
    client: Option<Client>,
    child: Child,
    pub family: Family,
    pub capture: Capture,
    selected: Arc<SelectedDevice>,
    environment: Arc<Environment>,
    pub history: History,
    /// It compiles ahead of tests, outside any lease, and so must never get a context.
    pub only_compiles: bool,
    /// To the current call, once it has come.
    pub reply: Option<Reply>,
    busy: Option<Busy>,
}

impl Worker {
    pub fn start(
        services: &Services,
        selected: &Arc<SelectedDevice>,
        environment: &Arc<Environment>,
    ) -> io::Result<Self> {
        let address = services
            .locator()
            .address(selected)
            .ok_or_else(|| io::Error::other("no driver here has this device"))?;
        let (client, line) = Client::new()?;
        let capture = Capture::new(OUTPUT_LIMIT)?;
        let mut command = this_program();
        command
            .args([WORKER, address.driver.api.name()])
            .args(&services.plants);
        services.equip(&mut command, environment);
        narrow(&address.driver, &selected.stack, &mut command);
        command
            .stdin(line)
            .stdout(capture.writers[0].try_clone()?)
            .stderr(capture.writers[1].try_clone()?);
        let mut family = Family::default();
        let child = family.spawn(command)?;
        let (selected, environment) = (selected.clone(), environment.clone());
        Ok(Self {
            client: Some(client),
            child,
            family,
            capture,
            selected,
            environment,
            history: History::default(),
            only_compiles: false,
            reply: None,
            busy: None,
        })
    }

    /// Without `streams`, the output goes to the worker's own capture.
    pub fn send(
        &mut self,
        call: CheckCall<impl Serialize>,
        streams: Option<[BorrowedFd; 3]>,
    ) -> io::Result<()> {
        let mut message = Vec::with_capacity(512);
        let may_spin = self.busy.insert(Busy::new()).may_spin;
        serde_json::to_writer(&mut message, &call)?;
        message.push(b'\n');
        if message.len() > REQUEST_LIMIT {
            return Err(io::Error::other(format!(
                "the command is over the limit of {} KiB",
                REQUEST_LIMIT >> 10
            )));
        }
        self.history.push(&message);
        self.reply = None;
        // If it has died meanwhile, the wait says how.
        let _ = self.client.as_mut().map(|client| match streams {
            None if may_spin => client.send_quickly(&message),
            _ => client.send(&message, streams),
        });
        Ok(())
    }

    pub fn wait(
        &mut self,
        others: &mut [&mut Drain],
        deadline: Option<Instant>,
    ) -> Result<Status, Cut> {
        let _busy = self.busy.take();
        let mut drains: Vec<_> = self
            .capture
            .drains
            .iter_mut()
            .chain(others.iter_mut().map(|drain| &mut **drain))
            .collect();
        let mut reply = self.client.as_ref().and_then(Client::quick_reply);
        if reply.is_some() {
            let _only_reads = wait_readable(&[], &mut drains, deadline_in(Some(Duration::ZERO)));
        } else if let Some(client) = &mut self.client
            && self
                .child
                .wait_or(Some(client.fd()), &mut drains, deadline)?
                .is_none()
        {
            reply = client.reply();
        }
        if let Some(reply) = reply.and_then(|json| serde_json::from_slice::<Reply>(&json).ok()) {
            self.capture.drains[0].push(reply.printed.as_bytes());
            return Ok(Status::Exit(self.reply.insert(reply).status.into()));
        }
        // It ended without a reply, which no status can turn into a pass.
        self.client = None;
        let status = self.child.wait(&mut drains, deadline)?;
        let Status::Exit(code) = status else {
            return Ok(status);
        };
        let reply = self.reply.insert(Reply::of_early_exit(code));
        if reply.answer == Answer::Unfinished {
            let message = Reply::early_exit_message(code) + "\n";
            self.capture.drains[1].kept.push(message.as_bytes());
        }
        Ok(Status::Exit(reply.status.into()))
    }

    /// Whether it may serve again. One in which anything failed may be damaged.
    pub fn is_sound(&self) -> bool {
        let answer = self.reply.as_ref().map(|reply| reply.answer);
        matches!(answer, Some(Answer::Right | Answer::NotClaimed))
    }
}

/// The idle workers.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<Worker>>);

impl Pool {
    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(
        &self,
        selected: &SelectedDevice,
        environment: &Arc<Environment>,
    ) -> Option<Worker> {
        self.take_for(selected, environment, false)
    }

    pub fn take_for(
        &self,
        selected: &SelectedDevice,
        environment: &Arc<Environment>,
        only_compiles: bool,
    ) -> Option<Worker> {
        let mut idle = self.idle();
        let fits = |worker: &Worker| {
            worker.selected.number == selected.number
                && worker.client.is_some()
                && worker.only_compiles == only_compiles
                && Arc::ptr_eq(&worker.environment, environment)
        };
        let position = idle.iter().rposition(fits)?;
        Some(idle.remove(position))
    }

    pub fn give_back(&self, worker: Worker) {
        self.idle().push(worker);
    }

    /// Keeps `worker` in place of an idle one, which exits meanwhile. Otherwise a run of test programs,
    /// which take no worker, would gather a context on the device for each health check.
    fn replace(&self, worker: Worker) {
        let mut older = self.take(&worker.selected, &worker.environment);
        older.iter_mut().for_each(|older| older.client = None);
        let mut idle = self.idle();
        let gone = Vec::from_iter(idle.extract_if(.., |it| it.client.is_none()));
        idle.extend(older.into_iter().chain([worker]));
        drop((idle, gone));
    }

    pub fn vacate(&self, card: usize) {
        let leaving: Vec<_> = self
            .idle()
            .extract_if(.., |worker| worker.selected.card == card)
            .collect();
        drop(leaving);
    }

    pub fn dismiss(&self) {
        self.idle()
            .iter_mut()
            .for_each(|worker| worker.client = None);
    }

    pub fn wait_for_dismissed(&self) {
        self.dismiss();
        let give_up = Instant::now() + Duration::from_secs(1);
        for mut worker in self.idle().drain(..) {
            worker
                .child
                .wait_briefly(give_up.saturating_duration_since(Instant::now()));
        }
    }
}

/// How a health check ended, if it did not pass.
enum Unwell {
    Failed(String),
    Hung(String),
}

impl Services {
    /// Whether a fresh process can use the device. If so, it stays on as a worker.
    ///
    /// A device is not lost for its compiler's sake. That may end the process, so it is tried apart:
    /// if it builds no kernel, the device need only copy.
    pub fn check_health(
        &self,
        selected: &Arc<SelectedDevice>,
        environment: &Arc<Environment>,
        limit: Duration,
    ) -> Result<(), String> {
        self.locator().check_still_listed(selected)?;
        let check = |arguments| self.run_health(selected, environment, limit, arguments);
        match check("health") {
            Err(Unwell::Failed(_))
                if check("health --only copy").is_ok()
                    && matches!(check("health --only build"), Err(Unwell::Failed(_))) =>
            {
                Ok(())
            }
            Err(Unwell::Failed(why) | Unwell::Hung(why)) => Err(why),
            Ok(()) => Ok(()),
        }
    }

    fn run_health(
        &self,
        selected: &Arc<SelectedDevice>,
        environment: &Arc<Environment>,
        limit: Duration,
        arguments: &str,
    ) -> Result<(), Unwell> {
        let Some(address) = self.locator().address(selected) else {
            return Ok(());
        };
        let failed = |error: io::Error| Unwell::Failed(error.to_string());
        let mut worker = Worker::start(self, selected, environment).map_err(failed)?;
        let arguments = arguments.split(' ').collect();
        let call = CheckCall {
            verb: Verb::Check,
            devices: vec![address.index],
            arguments,
            directory: None,
        };
        worker.send(call, None).map_err(failed)?;
        let status = worker.wait(&mut [], deadline_in(Some(limit)));
        let [stdout, stderr] = worker.capture.take();
        let finished = harness_process::Finished {
            status,
            stdout,
            stderr,
        };
        if !finished.succeeded() {
            return Err(match status {
                Ok(_) => Unwell::Failed(finished.ending()),
                Err(_) => Unwell::Hung(finished.ending()),
            });
        }
        worker.history = History::default();
        self.workers.replace(worker);
        Ok(())
    }
}
