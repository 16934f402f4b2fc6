//! `harness lint`.

use crate::scenario::suite;
use crate::support::{Project, Ran, repository, tool};

#[test]
fn each_kind_of_mistake_is_found_at_its_line() {
    let piped = "# RUN: echo a | FileCheck %s\n# CHECK: a";
    let project = suite(&[
        ("colon", &format!("{piped}\n# CHECK b")),
        ("suffix", &format!("{piped}\n# CHECK-LABLE: b")),
        ("prefix", &format!("{piped}\n# CHECK-GPU: b")),
        ("unread", "# RUN: echo a\n\n# CHECK: b"),
        ("feature", "# RUN: true\n\n# REQUIRES: level-zero"),
        ("xfail", "# RUN: true\n# REQUIRES: cuda\n# XFAIL: hip"),
        ("shell", "# RUN: true\n\n# RUN: echo $(date)"),
        ("nowhere", "# RUN: true\n\n# REQUIRES: cpu"),
    ]);
    let ran = project
        .harness("lint s --inventory gpus.json")
        .exits(1)
        .says("8 findings in 8 tests");
    for name in "colon suffix prefix unread feature xfail shell nowhere".split(' ') {
        assert!(
            ran.stdout.contains(&format!("s/{name}.test:3")),
            "{name}: {}",
            ran.stdout
        );
    }
}

#[test]
fn an_expired_rule_is_a_finding() {
    let project = suite(&[("a", "# RUN: true")]);
    project.harness("lint s").exits(0);
    project.write(
        "known/a.toml",
        "[[expect]]\ntests = [\"*\"]\nreason = \"r\"\nexpires = 2020-01-01",
    );
    project
        .harness("lint s --expectations known")
        .exits(1)
        .says("expired on 2020-01-01");
}

#[test]
fn the_bundled_suites_are_clean() {
    let project = Project::new();
    Ran::of(project.command(["lint"]).arg(repository("suites"))).exits(0);
}

/// A lit suite `s` with no test yet, and the way to lint it.
fn lit_suite() -> Option<(Project, impl Fn(&Project, &str) -> Ran)> {
    let python = tool("lit")?.join("bin/python3");
    let project = Project::new();
    let config = "import lit.formats, os\nconfig.name = 's'\nconfig.suffixes = ['.test']\n\
        config.test_format = lit.formats.ShTest()\n\
        if os.name == 'nt':\n  config.available_features |= {'level_zero', 'aspect-' + os.name}\n";
    project.write("s/lit.cfg.py", config);
    let lint = move |project: &Project, arguments: &str| {
        let mut lint = project.command(["lint"]);
        Ran::of(
            lint.args(arguments.split(' '))
                .env(harness_lit::PYTHON_VARIABLE, &python),
        )
    };
    Some((project, lint))
}

#[test]
fn the_traps_of_a_lit_suite_are_findings() {
    let Some((project, lint)) = lit_suite() else {
        return;
    };
    project.write(
        "s/healthy.test",
        "# REQUIRES: level_zero, aspect-fp64, system-windows\n# RUN: true\n# TIMEOUT : 3",
    );
    project.write("s/feature.test", "# RUN: true\n# REQUIRES: level-zero");
    project.write("s/miss.test", "# RUN: true\n# REQUIRE: level_zero");
    project.write(
        "s/end.test",
        "# RUN: true\n# For each BACKEND.\n# RUN: false",
    );
    project.write("s/cr.test", "# RUN: true\r# RUN: false\r");
    let ran = lint(&project, "s")
        .exits(1)
        .says("4 findings in 5 tests")
        .says("did you mean `level_zero`")
        .says("CR line ends");
    ran.says("s/miss.test:2").says("s/end.test:2");
}

#[test]
fn directives_are_read_as_lit_reads_them() {
    let Some((project, lint)) = lit_suite() else {
        return;
    };
    let continued = "# UNSUPPORTED: linux && \\\n# UNSUPPORTED: asan\n# XFAIL: asan\n# RUN: true";
    project.write("s/a.test", continued);
    lint(&project, "s").exits(0);
    project.write("s/a.test", "# RUN: true\n# REQUIRES: linux &");
    lint(&project, "s").exits(1).says("s/a.test:2");
}

#[test]
fn what_was_not_read_in_a_lit_suite_is_not_called_clean() {
    let Some((project, lint)) = lit_suite() else {
        return;
    };
    let format = "import lit.formats\nconfig.test_format = lit.formats.ExecutableTest()";
    project
        .write("s/a.test", "# RUN: true")
        .write("s/other/lit.local.cfg", format)
        .write("s/other/b.test", "# REQUIRES: level-zero")
        .write(
            "known/a.toml",
            "[[expect]]\ntests = ['*']\nreason = 'r'\nexpires = 2020-01-01",
        );
    lint(&project, "s")
        .exits(0)
        .says("0 findings in 1 test")
        .says("leaves out 1 test");
    lint(&project, "s/other").exits(3);
    lint(&project, "s s/misspelt.test")
        .exits(2)
        .says("s/misspelt.test");
    lint(&project, "s --expectations known")
        .exits(1)
        .says("expired on 2020-01-01");
}

#[test]
fn an_unknown_feature_is_one_finding_which_can_be_accepted() {
    let needs = "# RUN: true\n# REQUIRES: warp-drive";
    let project = suite(&[
        ("a", needs),
        ("b", needs),
        ("c,d", "# RUN: true\n# TODO RUN: make"),
    ]);
    project
        .harness("lint s --json found.json --github")
        .exits(1)
        .says("file=s/a.test,line=2,col=13::unknown feature `warp-drive`, here and in 1 other place%0A")
        .says("file=s/c%2Cd.test,line=2")
        .says("2 findings in 3 tests");
    let found = project.json("found.json");
    assert_eq!(found["findings"][0]["also"][0]["file"], "s/b.test");
    project.harness("lint s --json found.json").exits(1);

    project.write("ci/accepted.txt", "# Ours.");
    project
        .harness("lint s --accepted ci/accepted.txt --accept")
        .exits(0);
    assert_eq!(
        std::fs::read_to_string(project.path("ci/accepted.txt")).unwrap(),
        "# Ours.\n../s/c,d.test: `RUN:` follows other text\nunknown feature `warp-drive`\n"
    );
    project.write("s/c,d.test", "\n\n# RUN: true\n# TODO RUN: make");
    let mut inside = project.command(["lint", ".", "--accepted", "../ci/accepted.txt"]);
    Ran::of(inside.current_dir(project.path("s")))
        .exits(0)
        .says("(2 more accepted)");
    project.write("s/e.test", "# RUN: true\n# TODO RUN: make");
    project
        .harness("lint s --accepted ci/accepted.txt")
        .exits(1)
        .says("s/e.test:2");
}

#[test]
fn a_misspelt_case_in_a_rule_is_a_finding() {
    let project = suite(&[
        ("a", "# MATRIX: src = plain, host\n# RUN: true"),
        ("b", "# RUN: true"),
    ]);
    let lint = |when: &str| {
        project.write(
            "known/a.toml",
            format!("[[expect]]\ntests = ['*']\nwhen = '{when}'\nreason = 'r'"),
        );
        project.harness("lint s --expectations known")
    };
    lint("src=plain && !src=host").exits(0);
    lint("src=plian").exits(1).says("did you mean `src=plain`");
    lint("scr=plain").exits(1).says("did you mean `src=plain`");
    lint("src=unified")
        .exits(1)
        .says("they have src=host, src=plain");
}

#[test]
fn what_lit_drops_or_obeys_in_silence_is_a_finding() {
    let Some((project, lint)) = lit_suite() else {
        return;
    };
    for line in [
        "int a; // REQUIRE: level_zero",
        "' XFAIL : *",
        "// DEVICES: 2",
        "// FIXME-UNSUPPORTED: level_zero",
    ] {
        project.write("s/a.test", format!("// RUN: true\n{line}"));
        lint(&project, "s").exits(1).says("s/a.test:2");
    }
}

#[test]
fn the_end_to_end_format_of_sycl_is_read() {
    let Some((project, lint)) = lit_suite() else {
        return;
    };
    let config = "import lit.formats\nclass SYCLEndToEndTest(lit.formats.ShTest):\n  \
        def execute(self, test, lit_config): raise NotImplementedError\n\
        config.name = 's'\nconfig.suffixes = ['.test']\nconfig.test_format = SYCLEndToEndTest()\n";
    let healthy = "// REQUIRES: gpu, aspect-fp64 || sg-32\n// REQUIRES-INTEL-DRIVER: lin: 30000\n\
        // RUN: %{build}\n// RUN-IF: hip, %{run} a | FileCheck %s --check-prefix=HIP\n// HIP: a";
    project
        .write("s/lit.cfg.py", config)
        .write("s/healthy.test", healthy)
        .write("s/slip.test", "// RUN: true\n// UNSUPPORTED: level-zero")
        .write(
            "s/idle.test",
            "// RUN: true\n// REQUIRES: cuda\n// XFAIL: hip",
        );
    let ran = lint(&project, "s").exits(1).says("2 findings in 3 tests");
    ran.says("s/slip.test:2").says("s/idle.test:3");
}
