//! `--cache`: a hit where nothing has changed, and a miss for each kind of input.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use walkdir::WalkDir;

use crate::scenario::{Results, start, suite};
use crate::support::{Project, Ran, tool};

/// The program prints the value of `VALUE`, and the test holds that against the file `wanted`.
const MAIN: &str = "int printf(const char *, ...);\nint main(void) { printf(\"%d\\n\", VALUE); }\n";
const CHECK: &str = "RUN: %{run} %t | diff - %S/wanted\n";

struct Tree(Project);

impl Tree {
    fn new(build: &str) -> Self {
        let project = suite(&[("a", &format!("RUN: {build}\n{CHECK}"))]);
        project.write("s/a.c", MAIN).write("s/wanted", "1\n");
        Self(project)
    }

    fn script(&self, path: &str, text: &str) {
        self.0.write(path, format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(self.0.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn link(&self, target: &str, name: &str) {
        let _ = fs::remove_file(self.0.path(name));
        symlink(target, self.0.path(name)).unwrap();
    }

    /// The verdict of its first result, and how many commands were reused and how many ran.
    fn run_with(&self, options: &str, variables: &[(&str, &str)]) -> String {
        let line = format!("run s --device host:0 --json r.json {options}");
        let mut command = self.0.command(line.split_whitespace());
        if self.0.path("s/lit.cfg.py").exists()
            && let Some(lit) = tool("lit")
        {
            command.env("HARNESS_PYTHON", lit.join("bin/python"));
        }
        let ran = Ran::of(command.envs(variables.iter().copied()));
        assert!(matches!(ran.status, Some(0 | 1)), "{}", ran.text());
        let (_, result) = Results::read(&self.0, "r.json").0.pop_first().unwrap();
        let (verdict, build) = (result["verdict"].as_str().unwrap(), &result["build"]);
        format!("{verdict} {}/{}", build["reused"], build["ran"])
    }

    fn run(&self) -> String {
        self.run_with("--cache c", &[])
    }

    /// After `edit`, the program must be built again and print 2.
    #[track_caller]
    fn misses_after(&self, edit: impl FnOnce(&Project)) {
        assert_eq!(
            [self.run(), self.run()],
            ["PASS 0/1", "PASS 1/0"],
            "{}",
            self.explain().text()
        );
        edit(&self.0);
        self.0.write("s/wanted", "2\n");
        assert_eq!([self.run(), self.run()], ["PASS 0/1", "PASS 1/0"]);
    }

    fn explain(&self) -> Ran {
        self.0.harness("explain s --device host:0 --cache c")
    }
}

#[test]
fn a_changed_command_or_source_misses() {
    let tree = Tree::new("cc -DVALUE=1 %S/a.c -o %t");
    tree.misses_after(|project| {
        project.write("s/a.test", project.read("s/a.test").replace("=1", "=2"));
    });
    let tree = Tree::new("cc -g -DVALUE=1 %S/a.c -o %t");
    tree.misses_after(|project| _ = project.write("s/a.c", MAIN.replace("VALUE", "2    ")));
}

#[test]
fn a_header_misses_when_it_changes_under_its_old_time_or_another_is_found_first() {
    let with_header = || {
        let tree = Tree::new("cc -I%S/first -I%S/second -include value.h %S/a.c -o %t");
        tree.0.write("s/second/value.h", "#define VALUE 1\n");
        tree
    };
    with_header().misses_after(|project| {
        let path = project.path("s/second/value.h");
        let before = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, "#define VALUE 2\n").unwrap();
        fs::File::open(path).unwrap().set_modified(before).unwrap();
    });
    with_header().misses_after(|project| _ = project.write("s/first/value.h", "#define VALUE 2\n"));
}

#[test]
fn a_header_behind_a_link_that_the_build_makes_misses() {
    let tree = Tree::new("sh -c 'ln -s %S/value.h own.h; cc -include own.h %S/a.c -o %t'");
    tree.0.write("s/value.h", "#define VALUE 1\n");
    tree.misses_after(|project| _ = project.write("s/value.h", "#define VALUE 2\n"));
}

#[test]
fn a_changed_library_misses() {
    let tree = Tree::new("cc -w '-DVALUE=value()' %S/a.c -L%S -lvalue -o %t");
    let make = |project: &Project, value| {
        project.write("v.c", format!("int value(void) {{ return {value}; }}"));
        let line = "cc -c v.c && ar rcs s/libvalue.a v.o";
        Ran::of(project.program("sh").args(["-c", line])).exits(0);
    };
    make(&tree.0, 1);
    tree.misses_after(|project| make(project, 2));
}

#[test]
fn a_change_in_the_compiler_or_in_what_it_starts_misses() {
    let tree = Tree::new("%S/tools/driver %S/a.c -o %t");
    tree.script(
        "s/tools/driver",
        "exec \"$(dirname \"$0\")/backend\" \"$@\"",
    );
    tree.script("s/tools/backend", "exec cc -DVALUE=1 \"$@\"");
    tree.misses_after(|_| tree.script("s/tools/backend", "exec cc -DVALUE=2 \"$@\""));

    // The two drivers are equal, and each finds its parts from where it really is.
    let tree = Tree::new("%S/current/bin/driver %S/a.c -o %t");
    for version in [1, 2] {
        let driver =
            "here=$PWD; cd -P \"${0%/*}\"; . ./settings; cd $here; exec cc -DVALUE=$value \"$@\"";
        tree.script(&format!("s/v{version}/bin/driver"), driver);
        tree.0.write(
            format!("s/v{version}/bin/settings"),
            format!("value={version}"),
        );
    }
    tree.link("v1", "s/current");
    tree.misses_after(|_| tree.link("v2", "s/current"));
}

#[test]
fn a_new_file_in_a_folder_that_was_listed_misses() {
    let tree = Tree::new("sh -c 'cc -DVALUE=$(ls %S/parts | wc -l) %S/a.c -o %t'");
    tree.0.write("s/parts/one", "");
    tree.misses_after(|project| _ = project.write("s/parts/two", ""));
}

#[test]
fn the_environment_counts_but_for_a_jobs_own_variables_that_nothing_names() {
    let tree = Tree::new("%S/wrapper %S/a.c -o %t");
    tree.script("s/wrapper", "exec cc -DVALUE=${CI_VALUE:-1} \"$@\"");
    let run = |variables| tree.run_with("--cache c", variables);
    assert_eq!(run(&[("SLURM_JOB_ID", "1")]), "PASS 0/1");
    assert_eq!(
        run(&[("SLURM_JOB_ID", "2"), ("CI_JOB_ID", "2")]),
        "PASS 1/0"
    );
    assert_eq!(run(&[("CI_VALUE", "2")]), "FAIL 0/1");
    assert_eq!(run(&[("CPATH", "/elsewhere")]), "PASS 0/1");
}

#[test]
fn what_a_build_printed_is_kept_and_a_failure_is_not() {
    let tree = Tree::new("cc -DVALUE=1 %S/a.c -o %t 2>&1 | grep 'warning.*beware'");
    tree.0.write("s/a.c", format!("#warning beware\n{MAIN}"));
    let is_reused = |run: String| run.starts_with("PASS 1/");
    assert_eq!([tree.run(), tree.run()].map(is_reused), [false, true]);
    let tree = Tree::new("cc %S/a.c -o %t");
    assert_eq!([tree.run(), tree.run()], ["FAIL 0/1", "FAIL 0/1"]);
}

#[test]
fn a_line_that_cannot_be_accounted_for_runs_every_time_and_explain_says_why() {
    let build = "cc -DVALUE=1 %S/a.c -o %t";
    for (line, why) in [
        (
            format!("sh -c '{build}; echo >> %S/count'"),
            "outside the test's folder",
        ),
        (
            format!("sh -c '{build} && %t'"),
            "runs a program that the test made",
        ),
        (format!("sh -c '{build}; date'"), "date"),
        (format!("sh -c '{build}; cat /proc/uptime'"), "/proc/uptime"),
        (
            format!("sh -c '{build}; sleep 60 &'"),
            "leaves a process running",
        ),
        (format!("{build} -DWHEN=__TIME__"), "__TIME__"),
        ("cc -DVALUE=1 -xc - -o %t < %S/a.c".into(), "standard input"),
    ] {
        let tree = Tree::new(&line);
        assert_eq!([tree.run(), tree.run()], ["PASS 0/1", "PASS 0/1"], "{line}");
        tree.explain().says("not kept").says(why);
    }
}

#[test]
fn a_program_that_holds_the_path_of_its_folder_is_not_reused_in_another() {
    let tree = Tree::new("cc -shared -fPIC -DVALUE=1 %S/a.c -o %t.so\nRUN: cc %t.so -o %t");
    assert_eq!([tree.run(), tree.run()], ["PASS 0/2", "PASS 1/1"]);
    tree.explain().says("holds the path of %t");
}

#[test]
fn repeats_and_stacks_build_once() {
    let tree = Tree::new("cc -DVALUE=1 %S/a.c -o %t");
    assert_eq!(tree.run_with("--cache c --repeat 3", &[]), "PASS 2/1");
    let stack = |name| format!("[[stack]]\nname = '{name}'\nenv = {{ DRIVER = '{name}' }}\n");
    tree.0.write("stacks.toml", stack("old") + &stack("new"));
    assert_eq!(
        tree.run_with("--cache c --stacks stacks.toml", &[]),
        "PASS 1/0"
    );
}

#[test]
fn lit_suites_reuse_their_compilers_work_and_always_run_their_programs() {
    let Some(_) = tool("lit") else { return };
    for external in ["False", "True"] {
        let tree = Tree::new("");
        fs::remove_file(tree.0.path("s/harness.toml")).unwrap();
        let config = format!(
            "import lit.formats\nconfig.name = 's'\nconfig.suffixes = ['.test']\n\
             config.test_format = lit.formats.ShTest(execute_external={external})"
        );
        let script = "RUN: cc -DVALUE=1 %S/a.c -o %t && %t >> %S/runs\nRUN: %t | diff - %S/wanted";
        tree.0
            .write("s/lit.cfg.py", config)
            .write("s/a.test", script);
        tree.misses_after(|project| _ = project.write("s/a.c", MAIN.replace("VALUE", "2")));
        assert_eq!(tree.0.read("s/runs"), "1\n1\n2\n2\n");
    }
}

#[test]
fn a_shared_damaged_or_pruned_cache_costs_only_a_rebuild() {
    let tree = Tree::new("cc -DVALUE=1 %S/a.c -o %t");
    let runs = [1, 2, 3].map(|n| {
        start(
            &tree.0,
            &format!("run s --device host:0 --cache c --out {n}"),
        )
    });
    for mut run in runs {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!(tree.run(), "PASS 1/0");
    let files = WalkDir::new(tree.0.path("c")).into_iter().flatten();
    for file in files.filter(|file| file.file_type().is_file()) {
        let mut bytes = fs::read(file.path()).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(file.path(), bytes).unwrap();
    }
    assert_eq!([tree.run(), tree.run()], ["PASS 0/1", "PASS 1/0"]);
    tree.0.write("c/harness-1/digests/mine", "");
    tree.0
        .harness("clean --cache c --cache-size 0")
        .exits(0)
        .says("0.0 MB kept");
    assert_eq!(tree.0.read("c/harness-1/digests/mine"), "");
    let small = || tree.run_with("--cache c --cache-size 0.000001", &[]);
    assert_eq!([small(), small()], ["PASS 0/1", "PASS 0/1"]);
    tree.0
        .harness("run s --cache s/wanted")
        .exits(2)
        .says("s/wanted");
}

/// Each edit gives one of a few files one of a few texts, or removes it, so that old states recur.
fn edits_change_no_verdict(seed: u64, edits: usize) {
    let tree = Tree::new("%S/wrapper -I%S/first -I%S/second -c %S/a.c -o %t.o\nRUN: cc %t.o -o %t");
    let source = format!(
        "#include <value.h>\n#if __has_include(<extra.h>)\n#include <extra.h>\n#endif\n{MAIN}"
    );
    tree.0
        .write("s/a.c", source)
        .write("s/second/value.h", "#define VALUE (1 + SHIFT)");
    tree.script("s/wrapper", "exec cc -w -DSHIFT=0 \"$@\"");
    let mut state = seed;
    let mut pick = |count: u64| {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 33) % count
    };
    let mut seen = std::collections::BTreeSet::new();
    for edit in 0..edits {
        let header = ["s/first/value.h", "s/second/value.h", "s/first/extra.h"][pick(3) as usize];
        let number = pick(2);
        match pick(6) {
            0 | 1 => {
                _ = tree
                    .0
                    .write(header, format!("#define VALUE ({} + SHIFT)", number + 1))
            }
            2 => _ = fs::remove_file(tree.0.path(header)),
            3 => tree.script("s/wrapper", &format!("exec cc -w -DSHIFT={number} \"$@\"")),
            4 => _ = tree.0.write("s/wanted", format!("{}\n", number + 1)),
            _ => {}
        }
        let (cached, plain) = (tree.run(), tree.run_with("", &[]));
        assert_eq!(cached[..4], plain[..4], "seed {seed}, edit {edit}");
        seen.extend([cached[..4].to_owned(), cached[5..].to_owned()]);
    }
    let wanted = ["PASS", "FAIL", "2/0"];
    assert!(
        wanted.iter().all(|it| seen.contains(*it)),
        "seed {seed} shows too little: {seen:?}"
    );
}

#[test]
fn random_edits_give_the_same_verdicts_with_and_without_the_cache() {
    edits_change_no_verdict(1, 15);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn many_random_edits_give_the_same_verdicts() {
    edits_change_no_verdict(2, 40);
}
