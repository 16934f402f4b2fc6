//! A suite of a test's own making, and what came of running it.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Project, Ran};

/// Two GPUs of different makes, for tests that only start programs.
pub const TWO_GPUS: &str = r#"{"format": 1, "devices": [
  {"id": "hip:0", "type": "gpu", "name": "RX 6700 XT", "driver": "HIP 60032.83", "arch": "gfx1031", "aspects": ["fp64"]},
  {"id": "cuda:0", "type": "gpu", "name": "H100", "driver": "580.178.04", "aspects": ["fp16"], "unknown_aspects": ["atomic64"]}]}"#;

/// A project with the suite `s`, which has these tests, and `gpus.json`.
pub fn suite(tests: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project
        .write("s/harness.toml", "name = \"s\"\n")
        .write("gpus.json", TWO_GPUS);
    for (name, text) in tests {
        project.write(format!("s/{name}.test"), text);
    }
    project
}

/// The results of a run, by `test[case]@device+peer` without the parts that it lacks.
pub struct Results(pub BTreeMap<String, Value>);

impl Results {
    pub fn read(project: &Project, file: &str) -> Self {
        let all = project.results(file);
        let name = |result: &Value| {
            let part = |field: &str, open: &str, close: &str| {
                result[field]
                    .as_str()
                    .map_or(String::new(), |text| format!("{open}{text}{close}"))
            };
            let test = part("test", "", "").replace(".test", "");
            test + &part("case", "[", "]") + &part("device", "@", "") + &part("peer", "+", "")
        };
        let results: BTreeMap<_, _> = all
            .iter()
            .map(|result| (name(result), result.clone()))
            .collect();
        assert_eq!(results.len(), all.len(), "a result is there twice");
        Self(results)
    }

    pub fn field(&self, name: &str, field: &str) -> &str {
        let result = self
            .0
            .get(name)
            .unwrap_or_else(|| panic!("no {name} in {:?}", self.0.keys()));
        result[field].as_str().unwrap_or_default()
    }

    /// `a=PASS b@host:0=FAIL`.
    pub fn verdicts(&self) -> String {
        let each = self
            .0
            .keys()
            .map(|name| format!("{name}={}", self.field(name, "verdict")));
        each.collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn has(&self, name: &str, verdict: &str, reason: &str) -> &Self {
        let is_so =
            self.field(name, "verdict") == verdict && self.field(name, "reason").contains(reason);
        assert!(
            is_so,
            "{name} is not {verdict} with {reason:?}: {:#}",
            self.0[name]
        );
        self
    }
}

/// Runs the suite `s` with more options.
pub fn run(project: &Project, options: &str) -> (Ran, Results) {
    let ran = project.harness(&format!("run s --json results.json {options}"));
    assert!(ran.status != Some(2), "{}", ran.text());
    (ran, Results::read(project, "results.json"))
}

/// Starts `harness` and leaves it running.
pub fn start(project: &Project, line: &str) -> Child {
    let mut command = project.command(shlex::split(line).unwrap());
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

pub fn signal(pid: impl ToString, name: &str) {
    let line = format!("kill -{name} {}", pid.to_string().trim());
    assert!(
        Command::new("sh")
            .args(["-c", &line])
            .status()
            .unwrap()
            .success()
    );
}

/// The limit only keeps a broken build from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < give_up, "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The living processes that were started from the project, known by its path in their environment.
pub fn processes_of(project: &Project) -> Vec<(String, String)> {
    let folder = project.path("").to_str().unwrap().to_owned();
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let ours = entries.filter_map(|entry| {
        let read = |file| {
            fs::read(entry.path().join(file))
                .map(|bytes| String::from_utf8_lossy(&bytes).replace('\0', " "))
        };
        let command = read("cmdline").ok()?;
        read("environ")
            .ok()?
            .contains(&folder)
            .then(|| (entry.file_name().into_string().unwrap(), command))
    });
    ours.collect()
}
