//! A suite in the folder `suite`, with its exec root in `build`, for lit and for us.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use harness_report::clean;
use walkdir::WalkDir;

use crate::support::{Project, Ran, tool};

pub const SHTEST: &str = "import os, lit.formats
config.name = 'demo'
config.suffixes = ['.test']
config.test_format = lit.formats.ShTest()
config.test_source_root = os.path.dirname(os.path.abspath(__file__))
config.test_exec_root = os.path.join(config.test_source_root, '..', 'build')
";

pub struct Bench {
    pub project: Project,
    /// The folder of lit and its Python.
    pub programs: PathBuf,
    path: OsString,
}

/// What a runner made of one test.
#[derive(Debug, Default, PartialEq)]
struct Answer {
    verdict: String,
    /// The lines that it came to, as they were expanded.
    commands: Vec<String>,
    /// What it left in the exec root.
    files: BTreeMap<String, String>,
}

impl Bench {
    pub fn new(config: &str) -> Option<Self> {
        let (programs, filecheck) = (tool("lit")?.join("bin"), tool("filecheck")?.join("bin"));
        let others = env::var_os("PATH").unwrap();
        let path = [programs.clone(), filecheck]
            .into_iter()
            .chain(env::split_paths(&others));
        let bench = Self {
            project: Project::new(),
            programs,
            path: env::join_paths(path).unwrap(),
        };
        bench.write("lit.cfg.py", config);
        Some(bench)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.project.write(format!("suite/{name}"), content);
        self
    }

    /// `harness LINE`, with lit and FileCheck on its path.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.project.command(shlex::split(line).unwrap());
        command.env("PATH", &self.path).env_remove("HARNESS_PYTHON");
        command
    }

    pub fn harness(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Another program of lit's folder.
    pub fn other(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.args(shlex::split(line).unwrap());
        command
            .current_dir(self.project.path(""))
            .env("PATH", &self.path);
        command
    }

    pub fn clear_build(&self) {
        let _ = fs::remove_dir_all(self.project.path("build"));
    }

    /// The verdicts in the JSON of `harness run`, by test.
    pub fn verdicts(&self, json: &str) -> BTreeMap<String, String> {
        let results = self.project.results(json).into_iter();
        results
            .map(|result| (string(&result["test"]), string(&result["verdict"])))
            .collect()
    }

    /// Holds `harness lit` and `harness explain` against lit, and returns the verdicts by test.
    pub fn compare(&self) -> BTreeMap<String, String> {
        let line = "suite -q -j2 --skip-test-time-recording -o results.json";
        let (their_status, theirs) = self.answers(self.other("lit", line));
        let (our_status, ours) = self.answers(self.command(&format!("lit {line}")));
        let explained = self.explained();
        let mut differences = Vec::new();
        for (name, answer) in &theirs {
            if ours.get(name) != Some(answer) || !explained[name].starts_with(&answer.commands) {
                let text = fs::read(self.project.path(format!("suite/{name}"))).unwrap();
                let (text, ours, explained) = (
                    String::from_utf8_lossy(&text),
                    ours.get(name),
                    &explained[name],
                );
                differences.push(format!(
                    "{name}\n{text}\nlit: {answer:?}\nours: {ours:?}\nexplained: {explained:?}\n"
                ));
            }
        }
        let first = differences[..differences.len().min(12)].join("\n");
        assert!(
            differences.is_empty(),
            "{} differ:\n{first}",
            differences.len()
        );
        assert_eq!((our_status, ours.len()), (their_status, theirs.len()));
        theirs
            .into_iter()
            .map(|(name, answer)| (name, answer.verdict))
            .collect()
    }

    fn answers(&self, mut command: Command) -> (Option<i32>, BTreeMap<String, Answer>) {
        self.clear_build();
        let _ = fs::remove_file(self.project.path("results.json"));
        let ran = Ran::of(&mut command).says("Total Discovered Tests");
        let mut answers = BTreeMap::new();
        for test in self.project.json("results.json")["tests"]
            .as_array()
            .unwrap()
        {
            let (verdict, output) = (string(&test["code"]), string(&test["output"]));
            let name = string(&test["name"]).replace("demo :: ", "");
            let text = fs::read(self.project.path(format!("suite/{name}"))).unwrap();
            // lit gives no trace after an exception, and only the last one after a retry. It shows
            // the text of a file that a line reads, which nobody knows beforehand.
            let commands = match &*verdict {
                _ if String::from_utf8_lossy(&text).contains("%{readfile:") => Vec::new(),
                "UNRESOLVED" | "FLAKYPASS" => Vec::new(),
                _ => traced_commands(output.split("# attempt ").last().unwrap()),
            };
            let answer = Answer {
                verdict,
                commands,
                ..Answer::default()
            };
            answers.insert(name, answer);
        }
        let build = self.project.path("build");
        for entry in WalkDir::new(&build).into_iter().flatten() {
            let path = entry.path().strip_prefix(&build).unwrap().to_str().unwrap();
            if let Some((test, file)) = path.replace("Output/", "").split_once(".tmp") {
                let content = fs::read(entry.path())
                    .map_or("/".into(), |bytes| bytes.escape_ascii().to_string());
                answers
                    .get_mut(test)
                    .unwrap()
                    .files
                    .insert(file.to_owned(), content);
            }
        }
        // An exception may stop lit in the middle of a write.
        let unresolved = answers
            .values_mut()
            .filter(|answer| answer.verdict == "UNRESOLVED");
        unresolved.for_each(|answer| answer.files.clear());
        (ran.status, answers)
    }

    fn explained(&self) -> BTreeMap<String, Vec<String>> {
        let text = self.harness("explain suite").exits(0).stdout;
        let of_test = |block: &str| {
            let commands = block
                .lines()
                .filter_map(|line| line.strip_prefix("  line ")?.split_once(": "));
            let commands = commands.map(|(_, command)| command.to_owned());
            let filled = commands.filter(|command| !command.is_empty());
            (block.lines().next().unwrap().to_owned(), filled.collect())
        };
        text.trim_end().split("\n\n").map(of_test).collect()
    }
}

fn string(value: &serde_json::Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn traced_commands(output: &str) -> Vec<String> {
    let is_title = |line: &str| {
        (line.starts_with("# RUN: at line") || line.starts_with("# preamble"))
            && !line.contains("no command")
    };
    let pairs = output.lines().zip(output.lines().skip(1));
    let commands = pairs.filter(|(title, command)| is_title(title) && !command.is_empty());
    commands
        .map(|(_, command)| clean::line(command).into_owned())
        .collect()
}
