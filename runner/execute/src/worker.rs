//! Resident workers: children that hold one driver and serve one check at a time.
//!
//! Starting a GPU driver takes thousands of times longer than a small check, so a worker lives
//! until something fails in it. This is the runner's side, and the child's loop is in `harness-worker`.

use std::collections::VecDeque;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harness_inventory::narrow;
use harness_model::SelectedDevice;
use harness_model::{Answer, CheckCall, CheckLine, Reply, Verb, WORKER};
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
    /// The calls that were [sent ahead](crate::send_ahead), and that their tests have yet to make.
    ahead: VecDeque<Vec<u8>>,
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
            ahead: VecDeque::new(),
        })
    }

    /// Without `streams`, the output goes to the worker's own capture.
    pub fn send(
        &mut self,
        mut call: CheckCall<impl Serialize>,
        streams: Option<[BorrowedFd; 3]>,
    ) -> io::Result<()> {
        (self.reply, call.is_ahead) = (None, self.has_calls_ahead());
        let message = encode(&call)?;
        self.history.push(&message);
        match self.ahead.pop_front() {
            None => self.transmit(&message, streams),
            Some(sent) if sent == message && streams.is_none() => {}
            Some(_) => return Err(io::Error::other("another check was sent ahead")),
        }
        Ok(())
    }

    /// Lets the worker begin a call as soon as it is free, and calls `announce` just before.
    /// [`Self::send`] must follow with the same call.
    pub fn send_ahead(
        &mut self,
        mut call: CheckCall<impl Serialize>,
        announce: impl FnOnce(),
    ) -> io::Result<()> {
        call.is_ahead = true;
        let message = encode(&call)?;
        announce();
        self.transmit(&message, None);
        self.ahead.push_back(message);
        Ok(())
    }

    pub fn serves(&self, selected: &SelectedDevice) -> bool {
        self.selected.number == selected.number
    }

    pub fn has_calls_ahead(&self) -> bool {
        !self.ahead.is_empty()
    }

    fn transmit(&mut self, message: &[u8], streams: Option<[BorrowedFd; 3]>) {
        let may_spin = self.busy.get_or_insert_with(Busy::new).may_spin;
        // If it has died meanwhile, the wait says how.
        let _ = self.client.as_mut().map(|client| match streams {
            None if may_spin => client.send_quickly(message),
            _ => client.send(message, streams),
        });
    }

    pub fn wait(
        &mut self,
        others: &mut [&mut Drain],
        deadline: Option<Instant>,
    ) -> Result<Status, Cut> {
        let has_follower = self.has_calls_ahead();
        let _busy = self.busy.take_if(|_| !has_follower);
        // It replies to a call that was sent ahead only when its output has been read.
        (self.capture.drains.iter_mut()).for_each(|it| it.stops_at_end = has_follower);
        let mut drains: Vec<_> = self
            .capture
            .drains
            .iter_mut()
            .chain(others.iter_mut().map(|drain| &mut **drain))
            .collect();
        let now = || deadline_in(Some(Duration::ZERO));
        let mut reply = self.client.as_mut().and_then(Client::quick_reply);
        if reply.is_some() && !has_follower {
            let _only_reads = wait_readable(&[], &mut drains, now());
        } else if let (None, Some(client)) = (&reply, &mut self.client) {
            let ended = (self.child).wait_or(Some(client.fd()), &mut drains, deadline)?;
            // It may have replied, and then died in the call that was sent ahead.
            if ended.is_none() || wait_readable(&[client.fd()], &mut drains, now()).is_ok() {
                reply = client.reply();
            }
        }
        if let Some(reply) = reply.and_then(|json| serde_json::from_slice::<Reply>(&json).ok()) {
            self.capture.drains[0].push(reply.printed.as_bytes());
            return Ok(Status::Exit(self.reply.insert(reply).status.into()));
        }
        // It ended without a reply, which no status can turn into a pass.
        self.client = None;
        let status = self.child.wait(&mut drains, deadline)?;
        self.capture.catch_up();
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

    /// Whether it may serve again.
    pub fn is_sound(&self) -> bool {
        self.reply.as_ref().is_some_and(|it| it.answer.is_sound())
    }
}

fn encode(call: &CheckCall<impl Serialize>) -> io::Result<Vec<u8>> {
    let mut message = Vec::with_capacity(512);
    serde_json::to_writer(&mut message, call)?;
    message.push(b'\n');
    if message.len() > REQUEST_LIMIT {
        let cause = format!(
            "the command is over the limit of {} KiB",
            REQUEST_LIMIT >> 10
        );
        return Err(io::Error::other(cause));
    }
    Ok(message)
}

/// A call, and the device whose worker takes it.
type AddressedCall<'a, S> = (&'a Arc<SelectedDevice>, CheckCall<S>);

impl Services {
    /// The call that does what `line` says. `None` if only a process of its own can do that.
    pub(crate) fn call_for_worker<'a, S>(
        &self,
        verb: Verb,
        line: CheckLine<S>,
        leased: &'a [Arc<SelectedDevice>],
    ) -> Result<Option<AddressedCall<'a, S>>, String> {
        let named = (line.devices.iter()).map(|id| leased.iter().find(|it| it.device.id == *id));
        let devices = named.collect::<Option<Vec<_>>>().unwrap_or_default();
        if self.wrapper.is_some() || devices.is_empty() || line.plants != self.plants {
            return Ok(None);
        }
        let indices = (devices.iter()).map(|it| Ok(self.locator().required_address(it)?.index));
        let call = CheckCall::new(verb, indices.collect::<Result<_, String>>()?, line.rest);
        Ok(Some((devices[0], call)))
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
            worker.serves(selected)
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
    pub fn replace(&self, worker: Worker) {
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
