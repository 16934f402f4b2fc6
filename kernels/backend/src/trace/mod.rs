//! Records the calls that a check makes into a driver, as a C program that repeats them.
//!
//! Every function of a `declare!` table reports here, so a new check needs nothing to have its calls
//! recorded. The host's own reads and writes report from [`crate::HostView`] and
//! [`crate::Backend::read`]. What the results must be is known only to the check, which says so
//! through [`expect`] and its like. All of these do nothing unless a recording is under way.
#![allow(unsafe_code)]

mod call;
mod program;
mod shape;
mod value;

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

pub(crate) use call::{Call, Declared, bits};
use program::{Demand, Program};
use value::{Kind, Known};

use crate::Api;
use crate::grid::Window;

static ON: AtomicBool = AtomicBool::new(false);
static TRACE: Mutex<Option<Trace>> = Mutex::new(None);

struct Trace {
    program: Program,
    /// The handles and the memory that have a name in the program, oldest first.
    known: Vec<Known>,
    /// The variable that holds the newest answer of a query, its bytes, and the query's statement.
    answer: Option<(String, Vec<u8>, usize)>,
    /// How many arguments the next launch has.
    arguments: usize,
    /// The platform whose extensions are called.
    platform: String,
    thread: std::thread::ThreadId,
}

/// Whether calls are being recorded.
#[inline]
pub fn is_on() -> bool {
    ON.load(Ordering::Relaxed)
}

fn with<T>(change: impl FnOnce(&mut Trace) -> T) -> Option<T> {
    if !is_on() {
        return None;
    }
    let mut trace = TRACE.lock().unwrap_or_else(PoisonError::into_inner);
    trace.as_mut().map(change)
}

/// Starts to record. From now on `path` always holds a whole program, which ends with the newest call.
pub fn start(path: &Path, api: Api, command: &str) -> io::Result<()> {
    let trace = Trace {
        program: Program::create(path, api, command)?,
        known: Vec::new(),
        answer: None,
        arguments: 0,
        platform: "NULL".into(),
        thread: std::thread::current().id(),
    };
    *TRACE.lock().unwrap_or_else(PoisonError::into_inner) = Some(trace);
    ON.store(true, Ordering::Relaxed);
    Ok(())
}

/// Names the device and the driver, and marks the end of the calls that only found them.
pub fn begin_check(device: &str, driver: &str) {
    with(|trace| trace.program.begin_check(device, driver));
}

/// Ends the recording with what the check verified, or with its objection. Returns what the program
/// cannot judge, if there is anything.
pub fn finish(outcome: Result<&str, &str>) -> io::Result<Option<String>> {
    ON.store(false, Ordering::Relaxed);
    let trace = TRACE.lock().unwrap_or_else(PoisonError::into_inner).take();
    trace.map_or(Ok(None), |trace| trace.program.finish(outcome))
}

/// The driver is about to get the address of these bytes, without their size.
pub(crate) fn host_memory(bytes: &[u8]) {
    with(|trace| trace.declare_host_memory(bytes.as_ptr() as u64, bytes.len(), bytes));
}

/// A block of the heap that holds zeros.
pub(crate) fn plain_memory(address: usize, size: usize) {
    with(|trace| trace.declare_host_memory(address as u64, size, &[]));
}

/// The arguments of the next launch, which the driver gets as an array of their addresses.
pub(crate) fn arguments(window: Option<&Window>, values: &[Vec<u8>]) {
    with(|trace| {
        trace.arguments = usize::from(window.is_some()) + values.len();
        if let Some(window) = window {
            let words = [
                window.range,
                window.groups,
                window.first_item,
                window.first_group,
            ]
            .concat();
            let words: Vec<_> = words
                .iter()
                .chain([&window.dimensions])
                .map(u64::to_string)
                .collect();
            let name = format!("(uint64_t[]){{{}}}", words.join(", "));
            trace.remember(std::ptr::from_ref(window) as u64, 1, name, Kind::Memory);
        }
        for bytes in values {
            let name = trace.input(bytes);
            trace.remember(bytes.as_ptr() as u64, 1, name, Kind::Memory);
        }
    });
}

/// These bytes are about to receive a result.
pub(crate) fn receiver(bytes: &[u8]) {
    with(|trace| trace.receiver(bytes));
}

pub(crate) fn host_write(address: usize, bytes: &[u8]) {
    with(|trace| {
        let (to, from) = (trace.address(address as u64), trace.program.data(bytes));
        let size = bytes.len();
        trace
            .program
            .add(format!("memcpy((void *)({to}), {from}, {size});"));
    });
}

pub(crate) fn host_read(address: usize, bytes: &[u8]) {
    with(|trace| {
        let (from, to) = (trace.address(address as u64), trace.receiver(bytes));
        let size = bytes.len();
        trace
            .program
            .add(format!("memcpy({to}, (void *)({from}), {size});"));
    });
}

/// The host waits this long.
pub fn pause(time: std::time::Duration) {
    with(|trace| trace.program.add(format!("usleep({});", time.as_micros())));
    std::thread::sleep(time);
}

/// Says that the program cannot repeat or judge `what`, so that it never claims a pass.
pub fn cannot_repeat(what: &str) {
    with(|trace| trace.program.gap(what));
}

/// `found`, which was read from the device, must equal `wanted`.
pub fn expect(what: &str, found: &[u8], wanted: &[u8]) {
    compare("same_bytes", "", what, [found, wanted], found == wanted);
}

/// How far a floating result may be from the right one. Being within either bound is enough.
#[derive(Clone, Copy, Debug, Default)]
pub struct Closeness {
    /// The bytes of one number.
    pub size: usize,
    pub ulp: Option<f64>,
    pub abs: Option<f64>,
}

/// As [`expect`], for floating numbers. `held` says whether they were close enough.
pub fn expect_close(what: &str, found: &[u8], wanted: &[u8], within: Closeness, held: bool) {
    let [ulp, abs] = [within.ulp, within.abs].map(|bound| bound.unwrap_or(-1.0).min(f64::MAX));
    let bounds = format!(", {}, {ulp:?}, {abs:?}", within.size);
    compare("close_numbers", &bounds, what, [found, wanted], held);
}

fn compare(function: &str, more: &str, what: &str, [found, wanted]: [&[u8]; 2], held: bool) {
    with(|trace| {
        let (size, what) = (wanted.len(), program::literal(what.as_bytes()));
        let (found, wanted) = (
            trace.address(found.as_ptr() as u64),
            trace.program.data(wanted),
        );
        let comparison = format!("{function}({what}, {found}, {wanted}, {size}{more});");
        trace.program.judge(comparison, held);
    });
}

/// The newest query must have given `wanted`: a number, a handle or an address of at most 8 bytes.
pub(crate) fn expect_answer(what: &str, wanted: u64) {
    judge_answer(what, wanted, "==", |found| found == wanted);
}

/// The newest query must have given this text.
pub(crate) fn expect_answer_text(what: &str, wanted: &str) {
    with(|trace| {
        let Some((name, bytes, statement)) = trace.answer.clone() else {
            return;
        };
        let (what, text) = (
            program::literal(what.as_bytes()),
            trace.program.data(wanted.as_bytes()),
        );
        trace.program.keep(statement);
        let judgement =
            format!("require({what}, !strncmp((char *){name}, {text}, sizeof {name}));");
        trace.program.judge(
            judgement,
            bytes.strip_suffix(b"\0") == Some(wanted.as_bytes()),
        );
    });
}

/// The newest query's answer must not begin with `wrong`.
pub(crate) fn expect_other_answer(what: &str, wrong: u64) {
    judge_answer(what, wrong, "!=", |found| found != wrong);
}

fn judge_answer(what: &str, value: u64, operator: &str, holds: impl FnOnce(u64) -> bool) {
    with(|trace| {
        let Some((name, bytes, statement)) = trace.answer.clone() else {
            return;
        };
        let value = trace
            .name_of(value)
            .map_or(value.to_string(), |name| format!("(uint64_t)({name})"));
        let what = program::literal(what.as_bytes());
        trace.program.keep(statement);
        let judgement = format!("require({what}, {name}[0] {operator} {value});");
        trace.program.judge(judgement, holds(value::word(&bytes)));
    });
}

/// The newest query's answer is a size that differs between drivers, so later calls take it from there.
pub(crate) fn carry_answer() {
    with(|trace| {
        if let Some((name, bytes, _)) = trace.answer.clone() {
            trace.remember(value::word(&bytes), 1, format!("{name}[0]"), Kind::Size);
        }
    });
}

/// The event that the newest call found complete must not have been.
pub fn expect_incomplete() {
    with(|trace| {
        if let Some((name, _, statement)) = trace.answer.clone() {
            trace.program.set_demand(statement, Demand::Success);
            trace.program.judge(
                format!("require(\"the status of a held command\", (int){name}[0] > 0);"),
                false,
            );
        }
    });
}

/// The newest call must have failed with one of these errors, or with any if none is named.
pub fn expect_error(names: &[&str], held: bool) {
    with(|trace| {
        let names = names.iter().map(|&name| name.into()).collect();
        trace
            .program
            .demand_of_last_call(Demand::Error(names), held);
    });
}
