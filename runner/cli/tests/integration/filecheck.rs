//! The built-in FileCheck: as a command, as a function, and beside LLVM's.

mod cases;
mod generate;
mod oracle;

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use harness_filecheck::Invocation;
use rayon::prelude::*;

use crate::support::{HARNESS, Project, Ran, tool};
use cases::{AGREED, DEPARTURES, Row};
use oracle::{Answer, Case};

fn case(&(_, options, checks, input): &Row) -> Case {
    Case {
        options: options.split_whitespace().map(String::from).collect(),
        checks: checks.into(),
        input: input.into(),
    }
}

/// The rows for which `run` gives another status than the one written.
fn surprises(rows: &[Row], run: impl Fn(&Case, &Path) -> Answer) -> Vec<Row> {
    let project = Project::new();
    let differs = |row: &Row| run(&case(row), &project.path("")).status != Some(row.0);
    rows.iter().copied().filter(differs).collect()
}

#[test]
fn known_cases_have_their_status() {
    assert_eq!(surprises(AGREED, Case::ours), []);
    assert_eq!(surprises(DEPARTURES, Case::ours), []);
}

#[test]
fn llvm_agrees_on_the_known_cases_and_not_on_the_departures() {
    let Some(llvm) = tool("filecheck") else {
        return;
    };
    let theirs = |case: &Case, folder: &Path| case.theirs(&llvm.join("bin/FileCheck"), folder);
    assert_eq!(surprises(AGREED, theirs), []);
    assert_eq!(surprises(DEPARTURES, theirs), DEPARTURES);
}

/// Whether the messages must be LLVM's to the byte. They show where each pattern and capture
/// matched, which the status seldom does. LLVM's markers go astray after a lone carriage return,
/// and it gives the implicit end-of-file check another line.
fn messages_must_agree(case: &Case, ours: &Answer) -> bool {
    let has_lone_return = case.input.replace("\r\n", "").contains('\r');
    ours.stderr.contains("Input was:") && !ours.stderr.contains("\neof:") && !has_lone_return
}

/// `FILECHECK_SEED` and `FILECHECK_CASES` choose other cases.
fn compare_generated(first_seed: u64, count: u64) {
    let Some(llvm) = tool("filecheck") else {
        return;
    };
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first_seed = setting("FILECHECK_SEED", first_seed);
    let count = setting("FILECHECK_CASES", count);
    let compare = |project: &mut Project, seed| {
        let (case, folder) = (generate::case(seed), project.path(""));
        let (ours, theirs) = (
            case.ours(&folder),
            case.theirs(&llvm.join("bin/FileCheck"), &folder),
        );
        let agree = match theirs.status {
            None => true,
            _ if messages_must_agree(&case, &ours) => ours == theirs,
            status => ours.status == status,
        };
        let difference = (!agree).then(|| format!("seed {seed}: {case:?}\n{ours:?}\n{theirs:?}\n"));
        (theirs.status, difference)
    };
    let seeds = (first_seed..first_seed + count).into_par_iter();
    let (statuses, differences): (Vec<_>, Vec<_>) = seeds.map_init(Project::new, compare).unzip();
    let tally = |status| statuses.iter().filter(|&&other| other == status).count() as u64;
    let (mix, crashes) = ([0, 1, 2].map(Some).map(tally), tally(None));
    println!("statuses 0, 1 and 2: {mix:?}; LLVM crashed on {crashes}");
    let differences: Vec<_> = differences.into_iter().flatten().collect();
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
    assert!(count < 100 || mix.iter().all(|&cases| cases > count / 10));
    assert!(crashes <= 1 + count / 200);
}

#[test]
fn generated_cases_agree_with_llvm() {
    compare_generated(0, 1500);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn many_generated_cases_agree_with_llvm() {
    compare_generated(1500, 15_000);
}

#[test]
fn a_mismatch_shows_the_check_the_start_the_variables_and_the_nearest_miss() {
    let project = Project::new();
    project.write("t", "CHECK: load [[R:r[0-9]]]\nCHECK: store [[R]], 8\n");
    project.write("out", "load r1\nnop\nstore r2, 8\n");
    let ran = project.harness("filecheck t --input-file out").exits(1);
    ran.says("t:2:8: error: CHECK: expected string not found in input\nCHECK: store [[R]], 8\n")
        .says("out:1:8: note: scanning from here\nload r1\n       ^\n")
        .says("note: with \"R\" equal to \"r1\"")
        .says("out:3:1: note: possible intended match here\nstore r2, 8\n")
        .says("Input was:")
        .omits("\x1b");
    project
        .harness("filecheck t --input-file out --color")
        .exits(1)
        .says("\x1b[");
}

#[test]
fn a_missing_empty_line_has_llvms_nearest_miss() {
    let project = Project::new();
    let case = case(&(1, "", "CHECK: f:\nCHECK-EMPTY:\n", "f:\nN\nr2 (a) [i]"));
    let ours = case.ours(&project.path(""));
    assert!(ours.stderr.contains("3:4: note: possible intended match"));
    if let Some(llvm) = tool("filecheck") {
        let theirs = case.theirs(&llvm.join("bin/FileCheck"), &project.path(""));
        assert_eq!(ours, theirs);
    }
}

#[test]
fn every_argument_reaches_filecheck() {
    let project = Project::new();
    project.write("-t", "A: a\n").write("out", "a\n");
    project.write("flags", "--check-prefix 'A'\r\n--input-file=out\r\n");
    project
        .harness("filecheck --help")
        .exits(0)
        .says("--implicit-check-not");
    project.harness("filecheck @flags -- -t").exits(0);
    project
        .harness("filecheck")
        .exits(2)
        .says("<check-file> not specified");
    let misspelt = project.harness("filecheck t --chek-prefix=A");
    misspelt.exits(1).says("Did you mean '--check-prefix'?");
    let mut command = project.command(["filecheck", "./-t"]);
    command.env(
        "FILECHECK_OPTS",
        "-check-prefix=A -input-file out -dump-input=always",
    );
    Ran::of(&mut command).exits(0).says("1: a");
}

#[test]
fn the_binary_answers_to_the_name_filecheck() {
    let project = Project::new();
    project.write("t", "CHECK: b\n").write("out", "a\n");
    std::os::unix::fs::symlink(HARNESS, project.path("FileCheck")).unwrap();
    let mut command = Command::new(project.path("FileCheck"));
    command.arg(project.path("t"));
    command.stdin(std::fs::File::open(project.path("out")).unwrap());
    Ran::of(&mut command)
        .exits(1)
        .says("<stdin>:1:1: note: scanning from here");
}

#[test]
fn oversized_patterns_end_in_a_message_on_a_small_stack() {
    let nested =
        |open: &str, close: &str| format!("{}1{}", open.repeat(50_000), close.repeat(50_000));
    let squares = String::from("CHECK: [[#N:]]\nCHECK-NOT: x[[#mul(mul(N,N),mul(N,N))]]\n");
    let project = Project::new();
    for (status, checks, message) in [
        (
            2,
            format!("CHECK: {{{{{}}}}}\n", nested("(", ")")),
            "deeper than",
        ),
        (
            2,
            format!("CHECK: [[#{}]]\n", nested("(", ")")),
            "deeper than",
        ),
        (
            2,
            format!("CHECK: [[#{}]]\n", nested("add(1,", ")")),
            "deeper than",
        ),
        (
            2,
            "CHECK: {{(((1{255}){255}){255})}}\n".into(),
            "longer than",
        ),
        (1, "CHECK: [[#%.4000000000u,1]]\n".into(), "overflow"),
        (1, squares, "overflow"),
        (0, format!("CHECK: [[#{}]]\n", nested("1-", "+1")), ""),
        (0, "CHECK: {{^}}[[X:(1|2)*]][[X]]{{$}}\n".into(), ""),
    ] {
        let input = "1".repeat(6000);
        let case = Case {
            checks,
            input,
            options: Vec::new(),
        };
        let folder = project.path("");
        let thread = std::thread::Builder::new().stack_size(1 << 20);
        let answer = thread
            .spawn(move || case.ours(&folder))
            .unwrap()
            .join()
            .unwrap();
        assert_eq!(answer.status, Some(status), "{:.200}", answer.stderr);
        assert!(answer.stderr.contains(message), "{:.200}", answer.stderr);
    }
}

#[test]
fn endless_work_stops_when_cancelled() {
    let project = Project::new();
    project.write("out", "a".repeat(50_000) + "b=c");
    for (checks, input) in [
        ("CHECK: a\n", "-"),
        ("CHECK-COUNT-2000000000: {{b*}}\n", "out"),
        ("CHECK-NOT: {{(a{250}){200}[de]}}\n", "out"),
        ("CHECK-NOT: {{a*}}[[X:[bc]]]=[[X]]\n", "out"),
    ] {
        project.write("t", checks);
        let polls = AtomicUsize::new(0);
        let mut stderr = Vec::new();
        let status = harness_filecheck::run(Invocation {
            args: &["t", "--input-file", input].map(Into::into),
            cwd: &project.path(""),
            options_variable: None,
            stdin: &mut std::io::repeat(b'a'),
            stdout: &mut Vec::new(),
            stderr: &mut stderr,
            cancelled: &|| polls.fetch_add(1, Ordering::Relaxed) >= 10,
        });
        assert_eq!(status, 2, "{checks}");
        assert!(
            String::from_utf8_lossy(&stderr).contains("cancelled"),
            "{checks}"
        );
    }
}
