//! The answers that `--agree` compares with: those of the same plan on another device.
//!
//! A host device runs in this process, with no fault planted. Any other runs in a child, because a
//! process holds one driver. A reference that fails says nothing of the device under test, so that
//! is never a wrong result, which an expectation could excuse.

use std::process::{Command, Stdio};
use std::{env, fs, io};

use harness_backend::Api;
use harness_check::{Failure, Fixture, Status};
use harness_source::Language;

use super::crash::BlameReference;
use super::execute::{Execution, prepare};
use super::flags::Settings;
use super::memory::{BLANK, is_still_blank};
use super::plan::{Inspection, Plan};
use super::program::{KernelFile, Programs};

pub struct Answers {
    /// From [`describe`].
    pub device: String,
    /// The elements of each agreement, one after another.
    pub bytes: Vec<u8>,
}

/// A device's model and driver, in one line.
pub fn describe(api: Api, fixture: &Fixture) -> Result<String, Failure> {
    let it = fixture.backend().identity(fixture.device())?;
    let model = if api == Api::Host { "" } else { &it.name };
    Ok(format!("{api} {:?}", [model, &it.driver_name, &it.driver]))
}

impl Answers {
    /// Runs the plan on the fixture's device.
    pub fn of(
        api: Api,
        fixture: &mut Fixture,
        programs: &mut Programs,
        file: &KernelFile,
        plan: &Plan,
    ) -> Result<Self, Failure> {
        let program = prepare(fixture, programs, file, plan)?;
        let execution = Execution::new(fixture, program, plan, BLANK)?;
        let mut bytes = Vec::new();
        execution.run(|step| {
            for agreement in step.agreements() {
                let mut answer = execution.read(agreement.buffer, agreement)?;
                refuse_blank(plan, agreement, &answer)?;
                bytes.append(&mut answer);
            }
            Ok(())
        })?;
        let device = describe(api, fixture)?;
        Ok(Self { device, bytes })
    }

    pub fn save(&self, path: &str) -> Result<(), Failure> {
        fs::write(path, [self.device.as_bytes(), b"\n", &self.bytes].concat())
            .map_err(|error| Failure::Usage(format!("cannot write {path}: {error}")))
    }

    fn load(mut saved: Vec<u8>, plan: &Plan) -> Option<Self> {
        let bytes = saved.split_off(saved.iter().position(|byte| *byte == b'\n')? + 1);
        let device = String::from_utf8_lossy(&saved).trim_end().into();
        let whole = bytes.len() == plan.agreements().map(Inspection::size).sum::<usize>();
        whole.then_some(Self { device, bytes })
    }
}

/// Two devices would agree on a buffer that neither wrote.
fn refuse_blank(plan: &Plan, of: &Inspection, answer: &[u8]) -> Result<(), Failure> {
    if is_still_blank(&plan.buffers[of.buffer], answer) {
        let name = &of.name;
        return Err(Failure::Usage(format!(
            "`{name}` was never written, so agreement would show nothing; an input needs --arg"
        )));
    }
    Ok(())
}

/// Gets the answers, and keeps the host devices open for the next test.
#[derive(Default)]
pub struct Reference {
    host: Option<(Programs, Fixture)>,
}

impl Reference {
    pub fn id(settings: &Settings) -> &str {
        settings.reference.as_deref().unwrap_or("host")
    }

    /// `args` are the command line that `settings` and `plan` came from.
    pub fn answers(
        &mut self,
        args: &[String],
        settings: &Settings,
        file: &KernelFile,
        plan: &Plan,
    ) -> Result<Answers, Failure> {
        let id = Self::id(settings);
        let answers = match id {
            "host" | "host:0" => self.on_host(0, &file.for_reference(), plan),
            "host:1" => self.on_host(1, &file.for_reference(), plan),
            _ => in_child(id, args, plan),
        };
        answers.map_err(|failure| {
            let placed = |why| format!("on the reference, {id}: {why}");
            match failure {
                Failure::Wrong(why) | Failure::Usage(why) => Failure::Usage(placed(why)),
                Failure::NoSuchDevice(why) => Failure::NoSuchDevice(placed(why)),
                Failure::NotClaimed(why) => Failure::NotClaimed(placed(why)),
            }
        })
    }

    fn on_host(
        &mut self,
        device: usize,
        file: &KernelFile,
        plan: &Plan,
    ) -> Result<Answers, Failure> {
        // No machine could run such a test, so skipping it would hide it for ever.
        if file.language != Language::Portable {
            return Err(Failure::Usage(format!(
                "it cannot run {}; name a device that can with --reference",
                file.language
            )));
        }
        let (programs, fixture) = match &mut self.host {
            Some(host) => host,
            none => {
                let fixture = Fixture::new(harness_backend::open(Api::Host)?.into());
                none.insert((Programs::default(), fixture))
            }
        };
        fixture.select(&[device])?;
        let _blame = BlameReference::begin();
        Answers::of(Api::Host, fixture, programs, file, plan)
    }
}

fn in_child(id: &str, args: &[String], plan: &Plan) -> Result<Answers, Failure> {
    let run = || -> io::Result<_> {
        let saved = tempfile::NamedTempFile::new()?;
        let output = Command::new(env::current_exe()?)
            .args(["launch", "--device", id, "--answers-to"])
            .arg(saved.path())
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .output()?;
        Ok((output, fs::read(saved.path())?))
    };
    let (output, saved) =
        run().map_err(|error| Failure::Usage(format!("cannot start a process: {error}")))?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    let is = |status: Status| output.status.code() == Some(status.code().into());
    match output.status.code() {
        Some(0) => Answers::load(saved, plan).ok_or(Failure::Usage("it left no answers".into())),
        _ if is(Status::NotClaimed) => Err(Failure::NotClaimed(said)),
        _ if is(Status::NoSuchDevice) => Err(Failure::NoSuchDevice(said)),
        Some(_) => Err(Failure::Usage(said)),
        None => Err(Failure::Usage(format!("{}\n{said}", output.status))),
    }
}
