//! `harness launch`: a kernel from a file, its arguments from flags, and a check of its results.
//!
//! The flags and the file's [`signature`]s make a [`plan`], with no device involved, so a mistake in
//! a test is the same usage error everywhere. The plan then runs on the [`reference`], if results
//! are to agree with one, and on the device.

mod arguments;
mod compare;
mod crash;
mod execute;
mod flags;
mod macros;
mod memory;
mod plan;
mod program;
mod reference;
mod signature;
mod values;

use std::io::{BufWriter, Write};

use compare::{Standard, compare, doubtful_elements};
use execute::{Execution, prepare};
use flags::LaunchFlags;
pub use flags::launch_command;
use memory::{BLANK, OTHER_BLANK, is_still_blank};
use plan::{Action, Inspection, Plan};
use program::{KernelFile, Programs};
use reference::{Answers, Reference, describe};

use harness_backend::Api;
use harness_backend::host::Host;
use harness_check::{Failure, Fixture};

/// What is kept from one `launch` to the next.
pub struct Launcher {
    api: Api,
    command: clap::Command,
    programs: Programs,
    reference: Reference,
}

impl Launcher {
    pub fn new(api: Api) -> Self {
        let command = launch_command().bin_name("harness launch");
        Self {
            api,
            command: command.no_binary_name(true),
            programs: Programs::default(),
            reference: Reference::default(),
        }
    }

    /// Runs a command line on the fixture's device. `--print` writes to `out`, and the result says
    /// what was verified.
    pub fn run(
        &mut self,
        fixture: &mut Fixture,
        args: &[String],
        out: &mut dyn Write,
    ) -> Result<String, Failure> {
        let request = match LaunchFlags::parse(&mut self.command, args) {
            Ok(request) => request,
            Err(error) if error.use_stderr() => return Err(Failure::Usage(error.to_string())),
            Err(help) => return Ok(help.to_string()),
        };
        let settings = &request.settings;
        let file = KernelFile::read(settings).map_err(Failure::Usage)?;
        if settings.compile_ahead {
            let agrees = request.steps.iter().any(|step| !step.agree.is_empty());
            if agrees && Reference::id(settings).starts_with("host") {
                file.for_reference().compile_ahead(&Host, 0);
            }
            file.compile_ahead(&*fixture.backend(), fixture.device());
            return Ok(String::new());
        }
        if settings.build_only {
            let queue = fixture.queue(fixture.device())?;
            self.programs.build(&*fixture.backend(), &queue, &file)?;
            return Ok(format!("{} builds", file.path));
        }
        let plan = self.plan(fixture, &request, &file)?;
        if let Some(path) = &settings.answers_to {
            let file = file.for_reference();
            Answers::of(self.api, fixture, &mut self.programs, &file, &plan)?.save(path)?;
            return Ok(String::new());
        }
        let program = prepare(fixture, &mut self.programs, &file, &plan)?;
        // The reference goes first, so that a kernel that runs wild does so there, not on a GPU.
        let answers = match plan.agreements().next() {
            Some(_) => Some(self.reference.answers(args, settings, &file, &plan)?),
            None => None,
        };
        let execution = Execution::new(fixture, program.clone(), &plan, BLANK)?;
        let mut inspector = Inspector {
            execution: &execution,
            plan: &plan,
            reference: Reference::id(settings),
            answers: answers.as_ref().map_or(&[], |answers| &answers.bytes),
            verified: Vec::new(),
            doubts: Vec::new(),
            out,
        };
        execution.run(|step| inspector.inspect_all(&step.inspections))?;
        if !inspector.doubts.is_empty() {
            let again = Execution::new(fixture, program, &plan, OTHER_BLANK)?;
            settle(&again, &inspector.doubts)?;
        }
        let mut lines = inspector.verified;
        let remark = match &answers {
            _ if plan.steps.iter().all(|step| step.inspections.is_empty()) => {
                Some("the kernel ran, and no buffer was compared or printed")
            }
            Some(answers) if answers.device == describe(self.api, fixture)? => {
                Some("agreement is with the same model and driver")
            }
            _ => None,
        };
        lines.extend(remark.map(|remark| format!("note: {remark}")));
        drop(execution);
        fixture.observed.remark = remark.unwrap_or_default().into();
        Ok(lines.join("\n"))
    }

    fn plan(
        &mut self,
        fixture: &mut Fixture,
        request: &LaunchFlags,
        file: &KernelFile,
    ) -> Result<Plan, Failure> {
        let kernels = file.signatures().map_err(Failure::Usage)?;
        if !kernels.is_empty() {
            return Plan::new(request, &kernels).map_err(Failure::Usage);
        }
        // If a syntax error hides the kernel, the compiler can say where it is.
        let queue = fixture.queue(fixture.device())?;
        Err(Failure::Usage(
            match self.programs.build(&*fixture.backend(), &queue, file) {
                Err(Failure::Wrong(log)) => log,
                _ => format!("{} defines no kernel in {}", file.path, file.language),
            },
        ))
    }
}

/// Elements that look blank, by their places in an inspection.
type Doubt<'a> = (&'a Inspection, Vec<usize>);

/// Fails if an element that looked blank does so again, in a run with another blank.
fn settle(again: &Execution, doubts: &[Doubt]) -> Result<(), Failure> {
    let other_blank: u64 = u16::from_le_bytes([OTHER_BLANK; 2]).into();
    again.run(|step| {
        let is_due = |it: &Inspection| step.inspections.iter().any(|own| std::ptr::eq(own, it));
        for (it, places) in doubts.iter().filter(|(it, _)| is_due(it)) {
            let found = again.read(it.buffer, it)?;
            if let Some(place) = places
                .iter()
                .find(|at| it.number.load(&found, **at) == other_blank)
            {
                let (name, index) = (&it.name, it.elements.start + place);
                return Err(Failure::Wrong(format!("{name}[{index}] was never written")));
            }
        }
        Ok(())
    })
}

/// Looks at the results of each launch in turn.
struct Inspector<'a> {
    execution: &'a Execution<'a>,
    plan: &'a Plan,
    reference: &'a str,
    /// Those that are not yet compared.
    answers: &'a [u8],
    verified: Vec<String>,
    doubts: Vec<Doubt<'a>>,
    out: &'a mut dyn Write,
}

impl<'a> Inspector<'a> {
    /// Makes every comparison, so that one wrong buffer does not hide another.
    fn inspect_all(&mut self, inspections: &'a [Inspection]) -> Result<(), Failure> {
        let mut mismatches = Vec::new();
        for inspection in inspections {
            match self.inspect(inspection) {
                Err(Failure::Wrong(mismatch)) => mismatches.push(mismatch),
                other => other?,
            }
        }
        if mismatches.is_empty() {
            return Ok(());
        }
        Err(Failure::Wrong(mismatches.join("\n")))
    }

    fn inspect(&mut self, it: &'a Inspection) -> Result<(), Failure> {
        let found = self.execution.read(it.buffer, it)?;
        let (bytes, other) = match &it.action {
            Action::Print => {
                self.print(it, &found);
                return Ok(());
            }
            Action::Expect(values) => (values.bytes(it.number, 0..it.elements.len()), None),
            Action::Equal(other) => {
                let (buffer, bytes) =
                    (&self.plan.buffers[*other], self.execution.read(*other, it)?);
                // Two blank buffers would match although the kernel never ran.
                if is_still_blank(buffer, &bytes) {
                    return Err(Failure::Wrong(format!(
                        "`{}` was never written, so a match with it would show nothing",
                        buffer.name
                    )));
                }
                (bytes, Some(buffer.name.as_str()))
            }
            Action::Agree => {
                let answer = self.answers.split_off(..it.size());
                let answer = answer.expect("the reference ran the same plan");
                (answer.into(), Some(self.reference))
            }
        };
        let standard = Standard {
            bytes: &bytes,
            claim: &other.map_or("expected".into(), |other| format!("{other} has")),
            origin: other.unwrap_or("the expected values"),
        };
        let line = compare(it, &standard, &found).map_err(Failure::Wrong)?;
        self.verified.push(line);
        let places = doubtful_elements(it, &bytes, &found);
        self.doubts
            .extend((!places.is_empty()).then_some((it, places)));
        Ok(())
    }

    /// A reader that has seen enough and gone is no failure.
    fn print(&mut self, it: &Inspection, found: &[u8]) {
        let mut out = BufWriter::new(&mut self.out);
        let mut elements = it.elements.clone().enumerate();
        let printed = elements.try_for_each(|(index, at)| {
            let value = it.number.show(it.number.load(found, index));
            writeln!(out, "{}[{at}] = {value}", it.name)
        });
        let _ = printed.and_then(|()| out.flush());
    }
}
