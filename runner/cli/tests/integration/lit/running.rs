//! `harness run` on lit's configs: what goes wrong in them, and what a suite gains.

use super::oracle::{Bench, SHTEST};
use crate::support::{Project, Ran};

fn bench(config: &str) -> Option<Bench> {
    let bench = Bench::new(&format!("{SHTEST}{config}\n"))?;
    bench.write("pass.test", "RUN: true\n");
    Some(bench)
}

#[test]
fn without_python_it_says_what_to_install() {
    let project = Project::new();
    project.write("suite/lit.cfg.py", SHTEST);
    let mut command = project.command(["run", "suite"]);
    Ran::of(command.env("HARNESS_PYTHON", "/no/python"))
        .exits(2)
        .says("pip install lit");
}

#[test]
fn without_the_package_it_says_how_to_install_it() {
    let Some(bench) = bench("") else { return };
    Ran::of(&mut bench.other("python3", "-m venv --without-pip bare")).exits(0);
    let mut command = bench.command("run suite");
    command
        .env("HARNESS_PYTHON", "bare/bin/python3")
        .env_remove("PYTHONPATH");
    Ran::of(&mut command)
        .exits(2)
        .says("bare/bin/python3 -m pip install lit");
}

#[test]
fn a_config_that_raises_or_hangs_is_named() {
    let Some(bench) = bench("") else { return };
    bench.write("sub/lit.local.cfg", "\nraise KeyError('lost')\n");
    let raised = bench.harness("run suite").exits(2);
    raised
        .says("Traceback")
        .says("line 2")
        .says("KeyError: 'lost'")
        .says("--> suite/sub/lit.local.cfg");
    bench.write("sub/lit.local.cfg", "import time\ntime.sleep(600)\n");
    bench
        .harness("run suite --config-timeout 1")
        .exits(2)
        .says("timed out after 1 s");
    bench
        .harness("run suite/pass.test suite/misspelt.test")
        .exits(2)
        .says("cannot find suite/misspelt.test");
}

#[test]
fn the_idioms_that_lit_23_refuses_are_accepted() {
    let old = "config.test_format = lit.formats.ShTest(execute_external=True)\nlit_config.maxIndividualTestTime = 1";
    let Some(bench) = bench(old) else { return };
    bench
        .write("pass.test", "RUN: test $(echo 1) = 1\n")
        .write("slow.test", "XFAIL: *\nRUN: sleep 600\n");
    bench.harness("run suite/pass.test --timeout 600").exits(0);
    bench
        .harness("run suite/slow.test")
        .exits(1)
        .says("timed out after 1 s");
}

#[test]
fn with_no_site_config_a_failure_is_repeated_by_its_source() {
    let Some(bench) = bench("") else { return };
    bench.write("bad.test", "RUN: false\n");
    let failed = bench.harness("run suite").exits(1);
    failed.says("again: harness run suite/bad.test\n");
}

#[test]
fn a_site_config_leads_to_the_sources_and_what_a_config_made_lasts_for_the_run() {
    let made = "import tempfile\nconfig.made = tempfile.TemporaryDirectory(dir='.', prefix='made')\n\
        config.substitutions.append(('%made', os.path.abspath(config.made.name)))\n\
        config.substitutions.append(('%word', config.word))";
    let Some(bench) = bench(made) else { return };
    let site = "import os\nconfig.word = lit_config.params['word']\n\
        lit_config.load_config(config, os.path.dirname(__file__) + '/../suite/lit.cfg.py')\n";
    bench.project.write("build/lit.site.cfg.py", site);
    bench.write("made.test", "RUN: test -d %made\nRUN: test %word = yes\n");
    bench
        .harness("run build --param word=yes")
        .exits(0)
        .says("2 PASS");
    let failed = bench.harness("run build/made.test -D word=no").exits(1);
    failed
        .says("--> suite/made.test:2")
        .says("again: harness run build/made.test --param word=no");
    let mut entries = bench.project.path("").read_dir().unwrap();
    assert!(!entries.any(|entry| {
        entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with("made")
    }));
}

#[test]
fn a_parallelism_group_keeps_its_tests_apart() {
    let group = "lit_config.parallelism_groups['gpu'] = 1\n\
        config.parallelism_group = lambda test: 'gpu' if 'gpu' in test.path_in_suite[-1] else None";
    let Some(bench) = bench(group) else { return };
    for number in 0..6 {
        bench.write(
            &format!("gpu{number}.test"),
            "RUN: sh -c 'mkdir held && sleep 0.05 && rmdir held'\n",
        );
    }
    bench.harness("run suite -j6").exits(0).says("7 PASS");
}

#[test]
fn the_built_in_filecheck_is_used_only_on_request() {
    let own = "config.substitutions.append(('%check', config.test_source_root + '/FileCheck-9'))";
    let Some(bench) = bench(own) else { return };
    let text = "RUN: echo x | %check %s\nRUN: not sh -c 'echo y | filecheck %s'\nCHECK: x\n";
    bench
        .write("FileCheck-9", "")
        .write("check.test", text)
        .write("bash/check.test", text);
    bench.write(
        "bash/lit.local.cfg",
        "import lit.formats\nconfig.test_format = lit.formats.ShTest(True)\n",
    );
    bench.harness("run suite").exits(1).says("1 PASS, 2 FAIL");
    bench
        .harness("run suite --builtin-filecheck")
        .exits(0)
        .says("3 PASS");
}

#[test]
fn results_are_stamped_with_a_driver_that_rules_can_name() {
    let Some(bench) = bench("") else { return };
    bench.write("fail.test", "RUN: sh -c 'echo error 38 >&2; false'\n");
    let devices = r#"{"format": 1, "devices": [{"id": "hip:0", "type": "gpu", "driver": "HIP 60032.83"},
        {"id": "opencl:0", "type": "cpu", "driver": "7.1"}]}"#;
    let rule = "[[expect]]\ntests = ['fail.test']\nwhen = 'hip'\ndriver = ['>=6.0']\nsignature = 'error 38'\nreason = 'known'\n";
    bench
        .project
        .write("devices.json", devices)
        .write("known/hip.toml", rule);
    let line = "run suite --inventory devices.json --expectations known --json out.json";
    bench.harness(line).exits(2).says("--device hip:0");
    bench.harness(&format!("{line} --device opencl:0")).exits(1);
    bench
        .harness(&format!("{line} --device hip:0"))
        .exits(0)
        .says("1 PASS, 1 XFAIL");
    assert_eq!(
        bench.project.json("out.json")["results"][0]["device"],
        "hip:0"
    );
}

#[test]
fn shards_and_resuming_cover_each_test_once() {
    let Some(bench) = bench("") else { return };
    for number in 0..6 {
        bench.write(&format!("{number}.test"), "RUN: echo %s >> log && false\n");
    }
    bench
        .harness("run suite --shard 1/2 --out first -j1 --max-failures 1")
        .exits(1)
        .says("SKIPPED");
    bench.harness("resume first").exits(1);
    bench.harness("run suite --shard 2/2 --out second").exits(1);
    bench
        .harness("report first second")
        .exits(1)
        .says("1 PASS, 6 FAIL");
    assert_eq!(bench.project.read("build/log").lines().count(), 6);
}
