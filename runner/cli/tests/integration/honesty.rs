//! Inputs on which a runner could pass without having tested, or write a report that nothing reads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::scenario::{run, suite};
use crate::support::{Project, Ran, assert_valid_junit};

#[test]
fn a_slip_in_a_directive_is_unresolved_with_its_place() {
    for (slip, hint) in [
        ("# REQUIRES: level-zero", "`level_zero`"),
        ("# REQUIRE: gpu", "`REQUIRES:`"),
        ("# RUN : false", "`RUN:`"),
        ("# XFAIL : *", "`XFAIL:`"),
        ("# Run: false", "`RUN:`"),
        ("# RUN: %{chek} health", "`%{check}`"),
        ("# RUN: %if level-zero %{ false %}", "`level_zero`"),
    ] {
        let (ran, results) = run(
            &suite(&[("a", &format!("# RUN: true\n{slip}\n"))]),
            "--device host:0",
        );
        ran.exits(1)
            .says("s/a.test:2")
            .says(&format!("did you mean {hint}"));
        results.has("a", "UNRESOLVED", "");
    }
}

#[test]
fn a_slip_in_a_rule_or_an_extension_excuses_nothing() {
    let project = suite(&[
        ("a", "# MATRIX: src = plain, device\n# RUN: %{run} false"),
        (
            "b",
            "# REQUIRES: aspect-ext_oneapi_grpah\n# RUN: %{run} true",
        ),
    ]);
    project.write(
        "known/a.toml",
        "[[expect]]\ntests = [\"a.*\"]\nwhen = \"!src=plian\"\nreason = \"r\"",
    );
    project.write(
        "gpus.json",
        r#"{"devices": [{"id": "hip:0", "type": "gpu", "aspects": ["ext_oneapi_graph"]}]}"#,
    );
    let (ran, results) = run(&project, "--inventory gpus.json --expectations known");
    ran.exits(1)
        .says("`src=plain`?")
        .says("`aspect-ext_oneapi_graph`?");
    assert_eq!(results.verdicts(), "a=UNRESOLVED b=UNRESOLVED");
}

#[test]
fn no_line_is_lost_however_the_file_was_saved() {
    let text = "# RUN: true\n# Each BACKEND.\n# RUN: false \n";
    let project = suite(&[
        ("plain", text),
        ("cr", &text.replace('\n', "\r")),
        ("crlf", &text.replace('\n', "\r\n")),
    ]);
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    project
        .write("s/bom.test", format!("\u{feff}{text}"))
        .write("s/utf16.test", [&[0xFF, 0xFE], &wide[..]].concat());
    project
        .write("s/utf16-bare.test", wide)
        .write("s/harness.toml", "\u{feff}name = \"s\"\r\n");
    let (ran, results) = run(&project, "");
    ran.says("UTF-16");
    assert_eq!(
        results.verdicts(),
        "bom=FAIL cr=FAIL crlf=FAIL plain=FAIL utf16=FAIL utf16-bare=UNRESOLVED"
    );
}

#[test]
fn a_script_with_nothing_to_run_is_no_pass() {
    let (ran, results) = run(&suite(&[("a", "# RUN: %if cuda %{ true %}")]), "");
    ran.exits(3);
    results.has("a", "UNSUPPORTED", "nothing ran");
}

#[test]
fn a_path_with_spaces_and_quotes_is_one_word() {
    let project = suite(&[
        ("my dir's/a", "# RUN: not grep X %s"),
        ("my dir's/b", "# RUN: cat \"%s\" '%s' %S/*.test > %t"),
    ]);
    assert_eq!(
        run(&project, "--out 'a record'").1.verdicts(),
        "my dir's/a=FAIL my dir's/b=PASS"
    );
}

#[test]
fn odd_entries_in_a_suite_do_no_harm() {
    let project = suite(&[("a", "# RUN: true")]);
    project.write(OsStr::from_bytes(b"s/caf\xE9.test"), "# RUN: cat %s > %t");
    symlink("..", project.path("s/loop")).unwrap();
    symlink("self.test", project.path("s/self.test")).unwrap();
    symlink("gone", project.path("s/dangling.test")).unwrap();
    Ran::of(Command::new("mkfifo").arg(project.path("s/fifo.test"))).exits(0);
    assert_eq!(
        run(&project, "").1.verdicts(),
        "a=PASS caf\\xE9=PASS dangling=UNRESOLVED fifo=UNRESOLVED self=UNRESOLVED"
    );
}

#[test]
fn input_past_a_limit_is_refused_by_that_limit() {
    let axes: String = (0..40)
        .map(|n| format!("# MATRIX: m{n} = 1, 2, 3\n"))
        .collect();
    let doubling: String = (1..40)
        .map(|n| format!("# DEFINE: %{{a{n}}} = %{{a{0}}} %{{a{0}}}\n", n - 1))
        .collect();
    let project = suite(&[
        ("matrix", &format!("{axes}# RUN: true")),
        (
            "depth",
            &format!("# REQUIRES: {}\n# RUN: true", "(".repeat(100_000)),
        ),
        (
            "growth",
            &format!("# DEFINE: %{{a0}} = x\n{doubling}# RUN: echo %{{a39}}"),
        ),
    ]);
    std::fs::File::create(project.path("s/size.test"))
        .unwrap()
        .set_len(1 << 34)
        .unwrap();
    let (_, results) = run(&project, "");
    for (name, limit) in [
        ("matrix", "1000000"),
        ("depth", "100"),
        ("growth", "1 MiB"),
        ("size", "64 MiB"),
    ] {
        results.has(name, "UNRESOLVED", &format!("limit of {limit}"));
    }
}

#[test]
fn junit_is_valid_whatever_is_printed_or_named() {
    let noisy = r"# RUN: echo -e '\xef\xbf\xbf ]]\0> ]]> \x1b[31m \xff <&' && false";
    let project = suite(&[
        ("\x1b<&>", noisy),
        ("xpass", "# XFAIL: *\n# RUN: true"),
        ("skip", "# REQUIRES: gpu\n# RUN: true"),
    ]);
    project.write(OsStr::from_bytes(b"s/\xE9.test"), noisy);
    run(&project, "--junit junit.xml").0.exits(1).omits("\x1b");
    assert!(project.read("junit.xml").contains("requires gpu"));
    assert_valid_junit(&project, "junit.xml");
}

#[test]
fn a_driver_that_ends_the_probe_with_status_0_is_no_absent_driver() {
    let project = Project::new();
    let source = "#include <stdlib.h>\n__attribute__((constructor)) void load(void) { exit(0); }";
    project.write("lib/driver.c", source);
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"]);
    Ran::of(cc.current_dir(project.path("lib"))).exits(0);
    let mut devices = project.command(["devices"]);
    Ran::of(devices.env("LD_LIBRARY_PATH", project.path("lib")))
        .exits(3)
        .says("the probe of cuda failed, so devices may be missing: the driver ended it early");
}

#[test]
fn a_linked_suite_that_a_search_passes_over_is_named() {
    let project = suite(&[("a", "RUN: true")]);
    project
        .write(".other/harness.toml", "")
        .write(".other/b.test", "RUN: false");
    symlink(".other", project.path("linked")).unwrap();
    let ran = project.harness("run . --device host").exits(0);
    ran.says("linked was not searched for tests: it is a link");
    project.harness("run . linked --device host").exits(1);
}
