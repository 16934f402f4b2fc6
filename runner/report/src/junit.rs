//! JUnit, streamed, and small enough for GitLab.
//!
//! The file is first measured without the output of tests. What is left of [`FILE_LIMIT`] is then
//! shared out: the first failure of each signature is served before the others.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use harness_model::{Counts, Problem, TestResult, Verdict, text};
use harness_record::Record;
use quick_xml::Writer;
use quick_xml::escape::escape;
use quick_xml::events::{BytesDecl, BytesStart, BytesText, Event};

use crate::overview::{self, Overview};
use crate::{clean, groups, log};

/// GitLab takes files under 30 MB.
const FILE_LIMIT: usize = 29_000_000;
/// The most output that one case carries, and the least that is worth writing.
const OUTPUT_LIMIT: usize = 64 << 10;
const LEAST_OUTPUT: usize = 400;
/// The longest message, and what it shrinks to where messages alone would overfill the file.
const MESSAGE_LIMITS: [usize; 4] = [1000, 200, 50, 0];
/// The suite that holds the reasons why a run is incomplete.
const RUN_SUITE: &str = "harness";
const FLAKY: &str = "flakyFailure";

pub fn write_junit(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    write_within(record, FILE_LIMIT, false, out)
}

/// With `file` and `line` on each case, which annotations need and Jenkins's schema forbids.
pub fn write_junit_with_locations(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    write_within(record, FILE_LIMIT, true, out)
}

pub(crate) fn write_within(
    record: &Record,
    limit: usize,
    locates: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    Document::new(&mut out, Allowance::within(record, limit, locates), locates).write(record)?;
    out.flush()
}

/// How much text the cases may carry.
#[derive(Default)]
struct Allowance {
    message: usize,
    /// For the first result of each signature, other unexpected ones, and known failures.
    output: [Share; 3],
    leaders: HashSet<*const TestResult>,
}

/// Bytes for a number of cases. What one leaves unused goes to those after it.
#[derive(Clone, Copy, Default)]
struct Share {
    bytes: usize,
    cases: usize,
}

impl Allowance {
    fn within(record: &Record, limit: usize, locates: bool) -> Self {
        for message in MESSAGE_LIMITS {
            let mut room = Room(limit);
            let measured =
                Document::new(&mut room, Self::without_output(message), locates).write(record);
            if measured.is_ok() {
                return Self::sharing(record, message, room.0);
            }
        }
        // The names alone are too much, so shorter messages would gain nothing.
        Self::without_output(MESSAGE_LIMITS[1])
    }

    fn without_output(message: usize) -> Self {
        Self {
            message,
            ..Self::default()
        }
    }

    fn sharing(record: &Record, message: usize, mut room: usize) -> Self {
        let mut allowance = Self::without_output(message);
        let groups = groups::unexpected(record);
        allowance.leaders = groups.iter().map(|g| g.first() as *const _).collect();
        for result in &record.results {
            if let Some(share) = allowance.share(result) {
                share.cases += 1;
            }
        }
        let mut waiting: usize = allowance.output.iter().map(|share| share.cases).sum();
        for share in &mut allowance.output {
            waiting -= share.cases;
            let left_for_others = (waiting * OUTPUT_LIMIT).min(room / 4);
            share.bytes = (share.cases * OUTPUT_LIMIT).min(room - left_for_others);
            room -= share.bytes;
        }
        allowance
    }

    fn share(&mut self, result: &TestResult) -> Option<&mut Share> {
        let rank = match result.judgement.verdict {
            Verdict::Pass | Verdict::Unsupported | Verdict::Skipped => return None,
            Verdict::XFail | Verdict::FlakyPass => 2,
            _ => usize::from(!self.leaders.contains(&(result as *const _))),
        };
        Some(&mut self.output[rank])
    }

    /// As much of a result's output as it may have, escaped.
    fn output(&mut self, result: &TestResult) -> String {
        /// The tags around it take room too.
        const TAG: usize = 60;
        let Some(share) = self.share(result).filter(|s| s.bytes >= LEAST_OUTPUT) else {
            return String::new();
        };
        let room = (share.bytes / share.cases).clamp(LEAST_OUTPUT, OUTPUT_LIMIT) - TAG;
        let whole = describe(result, room);
        let mut kept = room;
        loop {
            let escaped = escape(&clean::head_and_tail(&whole, kept)).into_owned();
            if escaped.len() <= room {
                share.bytes -= escaped.len() + TAG;
                share.cases -= 1;
                return escaped;
            }
            kept = kept.min(whole.len()) * room / escaped.len();
        }
    }
}

/// A result in full, with at most `limit` bytes of its log. GitLab shows this and not the message.
fn describe(result: &TestResult, limit: usize) -> String {
    let judgement = &result.judgement;
    let mut lines = vec![format!("{}: {}", judgement.verdict, judgement.reason)];
    let devices = result.slot.devices.iter();
    lines.extend(devices.map(|device| format!("device: {} {}", device.id, device.description())));
    let place = judgement.detail.as_ref().and_then(|d| d.place.as_ref());
    lines.extend(place.map(|place| format!("at: {place}")));
    let particulars = overview::particulars(result).into_iter();
    lines.extend(particulars.map(|(name, text)| format!("{name}: {text}")));
    clean::output(&lines.join("\n")) + "\n\n" + &log::read(judgement, limit)
}

/// The bytes that are left. Writing more fails, so a huge run is not measured to its end.
struct Room(usize);

impl Write for Room {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let left = self.0.checked_sub(bytes.len());
        self.0 = left.ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Document<W: Write> {
    xml: Writer<W>,
    allowance: Allowance,
    /// Whether cases get `file` and `line`.
    locates: bool,
    /// How often each class name and name has been used, by their hash.
    names: HashMap<u64, u32>,
}

impl<W: Write> Document<W> {
    fn new(out: W, allowance: Allowance, locates: bool) -> Self {
        Self {
            xml: Writer::new_with_indent(out, b' ', 1),
            allowance,
            locates,
            names: HashMap::new(),
        }
    }

    fn write(mut self, record: &Record) -> io::Result<()> {
        let problems = overview::problems(record);
        let properties = properties(record);
        self.event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let mut root = totals("testsuites", RUN_SUITE, record.counts(), problems.len());
        root.push_attribute(("time", milliseconds(record.seconds()).as_str()));
        self.event(Event::Start(root.borrow()))?;
        if !problems.is_empty() || record.results.is_empty() {
            let suite = totals("testsuite", RUN_SUITE, Counts::default(), problems.len());
            self.open_suite(&suite, &properties)?;
            problems.iter().try_for_each(|p| self.problem(p))?;
            self.event(Event::End(suite.to_end()))?;
        }
        for (name, results) in groups::gather(&record.results, |r| &r.slot.test.suite) {
            let suite = suite_element(record, name, &results);
            self.open_suite(&suite, &properties)?;
            results
                .iter()
                .try_for_each(|result| self.result(record, result))?;
            self.event(Event::End(suite.to_end()))?;
        }
        self.event(Event::End(root.to_end()))?;
        self.xml.get_mut().write_all(b"\n")
    }

    fn open_suite(
        &mut self,
        suite: &BytesStart,
        properties: &[(String, String)],
    ) -> io::Result<()> {
        self.event(Event::Start(suite.borrow()))?;
        let list = BytesStart::new("properties");
        self.event(Event::Start(list.borrow()))?;
        for (name, value) in properties {
            let property = element("property", &[("name", name), ("value", value)]);
            self.event(Event::Empty(property))?;
        }
        self.event(Event::End(list.to_end()))
    }

    fn problem(&mut self, problem: &Problem) -> io::Result<()> {
        let kind = serde_json::to_value(problem.kind)?;
        let kind = kind.as_str().unwrap_or_default();
        let name = format!("{kind}[{}]", problem.subject);
        let case = self.case(&format!("{RUN_SUITE}.run"), &name, 0.0);
        let message = clean::sentence(&problem.message, MESSAGE_LIMITS[0]);
        let error = element("error", &[("type", kind), ("message", &message)]);
        self.case_with(case, error, &escape(&message))
    }

    fn result(&mut self, record: &Record, result: &TestResult) -> io::Result<()> {
        let judgement = &result.judgement;
        let (class, name) = names(result);
        let mut case = self.case(&class, &name, judgement.seconds);
        if self.locates {
            let (file, line) = location(record, result);
            case.extend_attributes([("file", &*clean::line(&file)), ("line", &line.to_string())]);
        }
        let message = clean::sentence(&judgement.reason, self.allowance.message);
        let tag = match judgement.verdict {
            Verdict::Pass if message.is_empty() || self.allowance.message == 0 => {
                return self.event(Event::Empty(case));
            }
            Verdict::Pass => {
                return self.case_with(case, BytesStart::new("system-out"), &escape(&message));
            }
            Verdict::FlakyPass => FLAKY,
            Verdict::XFail | Verdict::Unsupported | Verdict::Skipped => "skipped",
            Verdict::Fail | Verdict::XPass | Verdict::Timeout => "failure",
            Verdict::Unresolved => "error",
        };
        let verdict = judgement.verdict.name();
        let child = element(tag, &[("type", verdict), ("message", &message)]);
        let output = self.allowance.output(result);
        self.case_with(case, child, &output)
    }

    /// A name that is taken, as when two runs are merged, gets a number.
    fn case(&mut self, class: &str, name: &str, seconds: f64) -> BytesStart<'static> {
        let class = clean::line(class);
        let mut name = clean::line(name);
        loop {
            let hash = text::hash(class.as_bytes()).rotate_left(1) ^ text::hash(name.as_bytes());
            let uses = self.names.entry(hash).or_default();
            *uses += 1;
            if *uses == 1 {
                break;
            }
            name = format!("{name} ({uses})").into();
        }
        let time = milliseconds(seconds);
        let attributes = [("classname", &*class), ("name", &name), ("time", &time)];
        BytesStart::new("testcase").with_attributes(attributes)
    }

    fn case_with(&mut self, case: BytesStart, child: BytesStart, escaped: &str) -> io::Result<()> {
        self.event(Event::Start(case.borrow()))?;
        if escaped.is_empty() {
            self.event(Event::Empty(child))?;
        } else {
            // Readers follow Maven's Surefire, and look for a flaky attempt's text one level down.
            let is_flaky = child.name().as_ref() == FLAKY.as_bytes();
            let inner = is_flaky.then(|| BytesStart::new("stackTrace"));
            let tags = [Some(child), inner];
            tags.iter()
                .flatten()
                .try_for_each(|tag| self.event(Event::Start(tag.borrow())))?;
            self.event(Event::Text(BytesText::from_escaped(escaped)))?;
            tags.iter()
                .flatten()
                .rev()
                .try_for_each(|tag| self.event(Event::End(tag.to_end())))?;
        }
        self.event(Event::End(case.to_end()))
    }

    fn event(&mut self, event: Event) -> io::Result<()> {
        self.xml.write_event(event).map_err(|error| match error {
            quick_xml::Error::Io(cause) => io::Error::new(cause.kind(), cause),
            other => io::Error::other(other),
        })
    }
}

/// `suite.folder` and `file[case]@key`. At the suite's root the folder is the suite, as in lit.
fn names(result: &TestResult) -> (String, String) {
    let slot = &result.slot;
    let suite = &slot.test.suite;
    let path = &slot.test.name;
    let (folder, file) = path.rsplit_once('/').unwrap_or((suite, path));
    let mut name = file.to_owned();
    if let Some(case) = &slot.case {
        name.extend(["[", case, "]"]);
    }
    if slot.device().is_some() {
        name.extend(["@", &slot.keys()]);
    }
    (format!("{suite}.{folder}"), name)
}

/// The line that decided, or else the first of the test's file, from the folder of the run.
fn location(record: &Record, result: &TestResult) -> (String, usize) {
    let detail = result.judgement.detail.as_ref();
    if let Some(place) = detail.and_then(|detail| detail.place.as_ref()) {
        return (place.file.clone(), place.line.max(1));
    }
    let test = &result.slot.test;
    let root = record.headers().find_map(|header| {
        let suite = header
            .suites
            .iter()
            .find(|suite| suite.name == test.suite)?;
        let root = Path::new(&suite.root);
        Some(root.strip_prefix(&header.directory).unwrap_or(root))
    });
    let file = root.unwrap_or(Path::new("")).join(&test.name);
    (text::display_name(file.as_os_str()), 1)
}

fn element(tag: &'static str, attributes: &[(&str, &str)]) -> BytesStart<'static> {
    let mut element = BytesStart::new(tag);
    for (name, value) in attributes {
        element.push_attribute((*name, &*clean::line(value)));
    }
    element
}

fn totals(tag: &'static str, name: &str, counts: Counts, problems: usize) -> BytesStart<'static> {
    let unresolved = counts.get(Verdict::Unresolved);
    element(
        tag,
        &[
            ("name", name),
            ("tests", &(counts.total() + problems).to_string()),
            ("failures", &(counts.unexpected() - unresolved).to_string()),
            ("errors", &(unresolved + problems).to_string()),
        ],
    )
}

fn suite_element(record: &Record, name: &str, results: &[&TestResult]) -> BytesStart<'static> {
    let counts: Counts = results.iter().map(|r| r.judgement.verdict).collect();
    let skipped = counts.total() - counts.ran() + counts.get(Verdict::XFail);
    let seconds = results.iter().map(|r| r.judgement.seconds).sum();
    let mut suite = totals("testsuite", name, counts, 0);
    suite.push_attribute(("skipped", skipped.to_string().as_str()));
    suite.push_attribute(("time", milliseconds(seconds).as_str()));
    if let Some(header) = record.headers().next() {
        for (name, value) in [("timestamp", &header.started), ("hostname", &header.node)] {
            if !value.is_empty() {
                suite.push_attribute((name, &*clean::line(value)));
            }
        }
    }
    suite
}

fn properties(record: &Record) -> Vec<(String, String)> {
    let overview = Overview::of(record.headers());
    let mut all = vec![("complete".to_owned(), record.is_complete().to_string())];
    all.extend(overview.plant_list().map(|list| ("plants".into(), list)));
    let labels = overview.labels.into_iter();
    all.extend(labels.map(|(name, value)| (format!("label.{name}"), value)));
    let devices = record.devices().into_iter();
    all.extend(devices.map(|device| (format!("device.{}", device.key), device.description())));
    let warnings = overview.warnings.into_iter();
    all.extend(warnings.map(|warning| ("warning".into(), warning.into())));
    all
}

/// Seconds, as the schema wants them: no sign, no exponent, three decimals.
fn milliseconds(seconds: f64) -> String {
    let whole = (seconds * 1000.0).round() as u64;
    format!("{}.{:03}", whole / 1000, whole % 1000)
}
