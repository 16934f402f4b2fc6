//! The C program and its file, which is whole after every call so that it outlives a crash.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::Api;

const HELPERS: &str = include_str!("helpers.c");
/// Longer data stands before `main`, and not in the call.
const LONGEST_INLINE: usize = 32;
const LONGEST_PERIOD: usize = 256;
/// The variables that chose the driver and its devices.
const ENVIRONMENT: [&str; 7] = [
    "OCL_ICD_VENDORS",
    "POCL_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "LD_LIBRARY_PATH",
];
/// A driver's own thread may crash a little after the call that set it off.
const UNFINISHED: &str = "  sleep(2);\n  return conclude(NULL);\n}\n";

/// What the program asks of a call's status.
#[derive(Clone, PartialEq, Eq)]
pub enum Demand {
    Success,
    /// It failed, and the check went on.
    Nothing,
    /// One of these errors, or any.
    Error(Vec<String>),
    /// The call is made again while this condition holds.
    RepeatWhile(String),
}

pub struct Statement {
    /// The driver's function, if this is a call.
    call: Option<&'static str>,
    text: String,
    /// The expression that gives the call's status, if there is one.
    status: String,
    demand: Demand,
    left_out: bool,
}

impl Statement {
    pub fn call(name: &'static str, text: String, status: String, left_out: bool) -> Self {
        Self {
            call: Some(name),
            text,
            status,
            demand: Demand::Success,
            left_out,
        }
    }

    fn line(&self) -> String {
        let Self { text, status, .. } = self;
        let judged = match &self.demand {
            _ if status.is_empty() => String::new(),
            Demand::Success => format!("OK({status});"),
            Demand::Nothing => format!("(void)({status}); /* It may fail. */"),
            Demand::Error(names) if names.is_empty() => format!("REFUSED({status}, status != 0);"),
            Demand::Error(names) => format!(
                "REFUSED({status}, status == {});",
                names.join(" || status == ")
            ),
            Demand::RepeatWhile(condition) => format!("do status = {status}; while ({condition});"),
        };
        format!("  {text}{judged}\n")
    }
}

pub struct Program {
    file: File,
    /// Where the next statement goes in the file.
    end: u64,
    /// The first error in writing the file.
    error: Option<io::Error>,
    api: Api,
    build: String,
    command: String,
    device: String,
    driver: String,
    declarations: String,
    statements: Vec<Statement>,
    /// The first statement of the check itself.
    begun: usize,
    variables: HashMap<String, usize>,
    data: HashMap<Vec<u8>, String>,
    called: HashSet<&'static str>,
    /// How many results it judges, and whether one of them was wrong when it was recorded.
    judged: usize,
    shows_failure: bool,
    gaps: Vec<String>,
}

impl Program {
    pub fn create(path: &Path, api: Api, command: &str) -> io::Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let libraries = match api {
            Api::OpenCl | Api::Host => "-lOpenCL",
            Api::Cuda => "-I/usr/local/cuda/include -l:libcuda.so.1",
            Api::Hip => "-I/opt/rocm/include -L/opt/rocm/lib -lamdhip64",
            Api::LevelZero => "-lze_loader",
        };
        let mut program = Self {
            file: File::create(path)?,
            end: 0,
            error: None,
            api,
            build: format!("cc {name} -o reproducer {libraries}"),
            command: command.into(),
            device: "not yet known".into(),
            driver: "not yet known".into(),
            declarations: String::new(),
            statements: Vec::new(),
            begun: 0,
            variables: HashMap::new(),
            data: HashMap::new(),
            called: HashSet::new(),
            judged: 0,
            shows_failure: false,
            gaps: Vec::new(),
        };
        program.rewrite();
        program.error.take().map_or(Ok(program), Err)
    }

    pub fn begin_check(&mut self, device: &str, driver: &str) {
        (self.device, self.driver) = (device.into(), driver.into());
        self.begun = self.statements.len();
        self.rewrite();
    }

    /// A new name that begins with `stem`.
    pub fn variable(&mut self, stem: &str) -> String {
        let count = self.variables.entry(stem.into()).or_default();
        *count += 1;
        format!("{stem}{count}")
    }

    pub fn is_first_call_of(&mut self, function: &'static str) -> bool {
        self.called.insert(function)
    }

    /// Adds text before `main`.
    pub fn declare(&mut self, text: &str) {
        self.declarations += text;
        self.rewrite();
    }

    /// The address of these bytes, which a NUL follows.
    pub fn data(&mut self, bytes: &[u8]) -> String {
        if bytes.len() <= LONGEST_INLINE {
            return literal(bytes);
        }
        let repeats = |&period: &usize| {
            2 * period <= bytes.len() && bytes[period..] == bytes[..bytes.len() - period]
        };
        if let Some(period) = (1..=LONGEST_PERIOD).find(repeats) {
            return format!(
                "repeated({}, {period}, {})",
                self.data(&bytes[..period]),
                bytes.len()
            );
        }
        if let Some(name) = self.data.get(bytes) {
            return name.clone();
        }
        let text = bytes.strip_suffix(b"\0").unwrap_or(bytes);
        let is_text = text
            .iter()
            .all(|&byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        let lines: Vec<_> = match is_text {
            true => text
                .split_inclusive(|&byte| byte == b'\n')
                .map(literal)
                .collect(),
            false => bytes.chunks(32).map(hexadecimal).collect(),
        };
        let name = self.variable(if is_text { "text" } else { "data" });
        self.declare(&format!(
            "static _Alignas(16) char {name}[] =\n  {};\n",
            lines.join("\n  ")
        ));
        self.data.insert(bytes.into(), name.clone());
        name
    }

    /// Adds a statement that is no call of the driver.
    pub fn add(&mut self, text: String) {
        self.add_call(Statement {
            call: None,
            ..Statement::call("", text, String::new(), false)
        });
    }

    /// Returns the statement's number.
    pub fn add_call(&mut self, statement: Statement) -> usize {
        // One that is left out stands in the file until the next, in case it is the one that crashes.
        let line = statement.line();
        self.write(self.end, &format!("{line}{UNFINISHED}"));
        if !statement.left_out {
            self.end += line.len() as u64;
        }
        self.statements.push(statement);
        self.statements.len() - 1
    }

    pub fn set_demand(&mut self, statement: usize, demand: Demand) {
        self.statements[statement].demand = demand;
        if !self.statements[statement].left_out {
            self.rewrite();
        }
    }

    pub fn leave_out(&mut self, statement: usize) {
        self.statements[statement].left_out = true;
        if statement + 1 == self.statements.len() {
            self.end -= self.statements[statement].line().len() as u64;
            self.write(self.end, UNFINISHED);
        } else {
            self.rewrite();
        }
    }

    pub fn keep(&mut self, statement: usize) {
        self.statements[statement].left_out = false;
        self.rewrite();
    }

    /// Adds a statement that judges a result. `held` says whether the recorded one was right.
    pub fn judge(&mut self, text: String, held: bool) {
        self.judged += 1;
        self.shows_failure |= !held;
        self.add(text);
    }

    pub fn demand_of_last_call(&mut self, demand: Demand, held: bool) {
        let Some(last) = self.statements.iter().rposition(|it| it.call.is_some()) else {
            return;
        };
        self.judged += 1;
        self.shows_failure |= !held;
        self.statements[last].demand = demand;
        self.keep(last);
    }

    pub fn gap(&mut self, what: &str) {
        if !self.gaps.iter().any(|gap| gap == what) {
            self.gaps.push(what.into());
        }
    }

    pub fn finish(mut self, outcome: Result<&str, &str>) -> io::Result<Option<String>> {
        let check = &mut self.statements[self.begun..];
        if check.iter().all(|statement| statement.left_out) {
            // The questions are all that the check did.
            check
                .iter_mut()
                .for_each(|statement| statement.left_out = false);
        }
        let found = match outcome {
            Ok(verified) => {
                if self.judged == 0 {
                    self.gap("the values that the driver gives");
                }
                format!("All was right: {verified}")
            }
            Err(objection) => {
                if !self.demand_success_of_failed_call(objection) && !self.shows_failure {
                    self.gap("the values that were found wrong");
                }
                objection.into()
            }
        };
        let gaps = (!self.gaps.is_empty()).then(|| self.gaps.join("; "));
        let ending = gaps
            .as_ref()
            .map_or("NULL".into(), |gaps| literal(gaps.as_bytes()));
        let text = format!("{}  return conclude({ending});\n}}\n", self.text(&found));
        self.write(0, &text);
        self.error.map_or(Ok(gaps), Err)
    }

    /// If a call's error is what the check objects to, then that call must succeed.
    fn demand_success_of_failed_call(&mut self, objection: &str) -> bool {
        let is_build = objection.contains("does not build");
        let blamed = |statement: &&mut Statement| {
            let named = |call: &str| {
                objection.contains(&format!("{call} failed")) || is_build && !statement.left_out
            };
            statement.demand == Demand::Nothing && statement.call.is_some_and(named)
        };
        let failed = self.statements.iter_mut().rev().find(blamed);
        failed
            .map(|it| (it.demand, it.left_out) = (Demand::Success, false))
            .is_some()
    }

    fn rewrite(&mut self) {
        let found = "The process crashed, hung or was stopped in the last call below, or soon after it.\n\
            So the program ends there, and shows only whether the driver gets that far.";
        let text = self.text(found);
        self.end = text.len() as u64;
        self.write(0, &(text + UNFINISHED));
    }

    /// Writes `text` as the end of the file.
    fn write(&mut self, at: u64, text: &str) {
        let written = self.file.write_all_at(text.as_bytes(), at);
        if let Err(error) = written.and_then(|()| self.file.set_len(at + text.len() as u64)) {
            self.error.get_or_insert(error);
        }
    }

    /// All but the end of `main`.
    fn text(&self, found: &str) -> String {
        let set = ENVIRONMENT
            .iter()
            .filter_map(|name| Some(format!("{name}='{}' ", std::env::var(name).ok()?)));
        let run = set.collect::<String>() + "./reproducer";
        let expected = "Each call in OK() succeeds, each in REFUSED() gives its error, and each comparison holds.";
        let mut text = "// Repeats the driver calls of one check, and exits 0 only if the results are right.\n//\n".to_owned();
        let gaps = self.gaps.join("; ");
        for (label, value) in [
            ("Build:", &*self.build),
            ("Run:", &run),
            ("Device:", &self.device),
            ("Driver:", &self.driver),
            ("Check:", &self.command),
            ("Expected:", expected),
            ("Found:", found),
            ("Left out:", &gaps),
        ] {
            // A backslash at the end of a line would take the next line into the comment.
            for (number, line) in value
                .split(['\n', '\r'])
                .filter(|line| !line.is_empty())
                .enumerate()
            {
                let line = line.trim_end_matches(|char: char| char == '\\' || char.is_whitespace());
                let _ = writeln!(text, "// {:9} {line}", if number == 0 { label } else { "" });
            }
        }
        text += "//\n// Exit status: 0 right, 1 wrong, 2 it cannot tell (see \"Left out\"), 77 a function is missing.\n";
        text += "// The calls are in main(), at the end.\n\n";
        text += match self.api {
            Api::OpenCl | Api::Host => include_str!("opencl.h"),
            Api::Cuda => "#include <cuda.h>\n",
            Api::Hip => "#define __HIP_PLATFORM_AMD__ 1\n#include <hip/hip_runtime_api.h>\n",
            Api::LevelZero => "#include <level_zero/ze_api.h>\n",
        };
        let _ = write!(
            text,
            "{HELPERS}\n{}\nint main(void) {{\n",
            self.declarations
        );
        let kept = self
            .statements
            .iter()
            .filter(|statement| !statement.left_out);
        text.extend(kept.map(Statement::line));
        text
    }
}

/// A C string literal.
pub fn literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' => format!("\\{}", byte as char),
        b'\n' => "\\n".into(),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    });
    // Two question marks begin a trigraph.
    format!("\"{}\"", escaped.collect::<String>().replace("??", "?\\?"))
}

fn hexadecimal(bytes: &[u8]) -> String {
    let escaped: String = bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect();
    format!("\"{escaped}\"")
}
