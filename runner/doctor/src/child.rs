//! Whatever touches a driver is asked of a child, one question each, under a time limit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use harness_kernels::backend::ffi::Library;
use harness_kernels::backend::hsa;
use harness_kernels::{Api, Error, Session, Status};
use harness_process::this_program;
use serde::{Deserialize, Serialize};

/// Begins the answer, which sets it apart from what a driver prints.
const MARK: &str = "\n@answer ";

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Question {
    /// Opens a device node for reading and writing.
    Open(PathBuf),
    /// Loads the first of these libraries that loads, and lists the files that came with it.
    Load(Vec<PathBuf>),
    /// The GPUs of the first of these HSA runtimes that loads.
    Agents(Vec<PathBuf>),
    /// The devices of an API, or [`NO_DEVICE`] and the reason.
    Devices(Api),
    Kernel(Api, usize),
}

/// Begins the error of a driver that works and has no device.
pub(super) const NO_DEVICE: &str = "no device: ";

pub(super) type Answer = Result<Vec<String>, String>;

/// Changes to the environment: `None` removes a variable.
pub(super) type Env = BTreeMap<String, Option<String>>;

pub(super) type Ask<'a> = dyn Fn(&Question, &Env) -> Answer + 'a;

pub(super) fn ask(question: &Question, env: &Env, time_limit: Option<Duration>) -> Answer {
    let question = serde_json::to_string(question).map_err(|error| error.to_string())?;
    let mut command = this_program();
    command.args(["doctor", "--answer", &question]);
    for (name, value) in env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let finished = harness_process::run(command, time_limit, 1 << 20)
        .map_err(|error| format!("cannot start a child: {error}"))?;
    let answer = finished.stdout.split(MARK).nth(1);
    let answer = answer.and_then(|rest| serde_json::from_str(rest.lines().next()?).ok());
    answer.unwrap_or_else(|| Err(finished.ending()))
}

/// The child's side: `harness doctor --answer QUESTION` must call this.
pub fn serve(question: &str) -> io::Result<()> {
    let answer = serde_json::json!(answer(serde_json::from_str(question)?));
    io::stdout().write_all(format!("{MARK}{answer}\n").as_bytes())
}

fn answer(question: Question) -> Answer {
    let text = |error: Error| error.to_string();
    match question {
        Question::Open(node) => match File::options().read(true).write(true).open(node) {
            Ok(_) => Ok(Vec::new()),
            Err(error) => Err(error.to_string()),
        },
        Question::Load(candidates) => {
            let before = mapped_files();
            Library::open(&candidates).map_err(text)?;
            Ok(mapped_files().difference(&before).cloned().collect())
        }
        Question::Agents(candidates) => hsa::gpu_agents(&candidates).map_err(text),
        Question::Devices(api) => devices(api).map_err(|error| match error {
            Error::NoDevice(reason) => format!("{NO_DEVICE}{reason}"),
            other => other.to_string(),
        }),
        Question::Kernel(api, device) => {
            let mut session = Session::new(api, &[]).map_err(text)?;
            let mut said = Vec::new();
            match session.check(&[device], &["health".into()], &mut io::sink(), &mut said) {
                Status::Right => Ok(Vec::new()),
                _ => Err(String::from_utf8_lossy(&said).trim().to_owned()),
            }
        }
    }
}

fn devices(api: Api) -> Result<Vec<String>, Error> {
    let backend = harness_kernels::backend::open(api)?;
    let describe = |index| {
        let device = backend.identity(index)?;
        let arch = device
            .arch
            .map_or(String::new(), |arch| format!(" ({arch})"));
        let version = harness_model::Versions::read(&device.driver, "").driver;
        let driver = version.map_or(String::new(), |version| format!(", driver {version}"));
        Ok(format!("{}{arch}{driver}", device.name))
    };
    match backend.device_count() {
        0 => Err(Error::NoDevice("its list is empty".into())),
        count => (0..count).map(describe).collect(),
    }
}

fn mapped_files() -> BTreeSet<String> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let paths = maps
        .lines()
        .filter_map(|line| Some(line[line.find('/')?..].to_owned()));
    paths.collect()
}
