//! `harness run` on suites of our own format: directives, devices, jobs, leases and shards.

use crate::scenario::{Results, run, start, suite};
use crate::support::{Project, Ran};

const ON_GPUS: &str = "--inventory gpus.json";

#[test]
fn conditions_are_weighed_for_each_device() {
    let project = suite(&[
        ("aspect", "# REQUIRES: aspect-fp64\n# RUN: %{run} true"),
        ("doubt", "# REQUIRES: aspect-atomic64\n# RUN: %{run} true"),
        (
            "matrix",
            "# MATRIX: n = 1, 2\n# UNSUPPORTED: cuda\n# XFAIL: n=2 && driver >= 6.0 && driver < 6.1\n# RUN: %{run} test %{n} = 1",
        ),
        ("once", "# REQUIRES: arch-gfx1031\n# RUN: true"),
        ("nowhere", "# REQUIRES: cpu\n# RUN: true"),
        (
            "vague",
            "# REQUIRES: hip\n# XFAIL: driver >= 6.0.32831\n# RUN: %{run} false",
        ),
    ]);
    let (ran, results) = run(&project, ON_GPUS);
    ran.exits(1)
        .says("not known well enough for `driver >= 6.0.32831`");
    assert_eq!(
        results.verdicts(),
        "aspect@cuda:0=UNSUPPORTED aspect@hip:0=PASS doubt@cuda:0=UNRESOLVED doubt@hip:0=UNSUPPORTED \
         matrix[n=1]@cuda:0=UNSUPPORTED matrix[n=1]@hip:0=PASS matrix[n=2]@cuda:0=UNSUPPORTED matrix[n=2]@hip:0=XFAIL \
         nowhere=UNSUPPORTED once=PASS vague@cuda:0=UNSUPPORTED vague@hip:0=FAIL"
    );
    results.has("aspect@cuda:0", "UNSUPPORTED", "requires aspect-fp64");
}

#[test]
fn shared_lines_run_once_and_one_device_hides_no_other() {
    let script = "# RUN: echo built >> %S/builds && echo > program && export A=1\n\
        # RUN: %{run} sh -c 'test $A = 1 && test -e program && test ! -e output && echo > output'\n\
        # RUN: export A=2\n# RUN: %if hip %{ false %}";
    let project = suite(&[
        ("a", script),
        ("broken", "# XFAIL: hip\n# RUN: false\n# RUN: %{run} true"),
    ]);
    let (_, results) = run(&project, ON_GPUS);
    assert_eq!(
        results.verdicts(),
        "a@cuda:0=PASS a@hip:0=FAIL broken@cuda:0=FAIL broken@hip:0=XFAIL"
    );
    assert_eq!(project.read("s/builds"), "built\n");
}

#[test]
fn no_device_sees_what_another_did_to_the_shared_files() {
    let script = "# RUN: echo old > changed && mkdir d && echo > d/removed && ln -s changed link\n\
        # RUN: %{run} grep old link\n# RUN: echo new > changed && rm d/removed link && rm -r d";
    run(&suite(&[("a", script)]), ON_GPUS)
        .0
        .exits(0)
        .says(": 2 PASS");
}

#[test]
fn a_device_whose_lines_are_all_left_out_has_not_passed() {
    let project = suite(&[("a", "# RUN: true\n# RUN: %if cuda %{ %{run} true %}")]);
    assert_eq!(
        run(&project, ON_GPUS).1.verdicts(),
        "a@cuda:0=PASS a@hip:0=UNSUPPORTED"
    );
}

#[test]
fn pairs_and_groups() {
    let project = suite(&[
        (
            "pair",
            "# DEVICES: 2\n# RUN: %{run} sh -c 'test $HARNESS_DEVICE$HARNESS_PEER = %{device}%{peer}'",
        ),
        ("all", "# DEVICES: all\n# RUN: test %{peer} = host:1"),
    ]);
    assert_eq!(
        run(&project, "").1.verdicts(),
        "all@host:0+host:1=PASS pair@host:0+host:1=PASS pair@host:1+host:0=PASS"
    );
    let (ran, results) = run(&project, "--device host:1");
    ran.exits(3).says("nothing ran");
    results.has("pair@host:1", "UNSUPPORTED", "second device");
    run(&project, "--device host:1 --allow-empty").0.exits(0);
}

#[test]
fn one_card_through_two_apis_takes_one_lease() {
    let holds_card =
        "# MATRIX: n = 1, 2, 3\n# RUN: %{run} sh -c 'mkdir %S/busy && sleep 0.05 && rmdir %S/busy'";
    let project = suite(&[("a", holds_card)]);
    let card = r#"{"devices": [{"id": "cuda:0", "type": "gpu", "uuid": "ab"}, {"id": "opencl:0", "type": "gpu", "uuid": "ab"}]}"#;
    project.write("card.json", card);
    run(&project, "--inventory card.json -j4 --device-jobs 1")
        .0
        .exits(0);
    project.write("s/a.test", format!("# EXCLUSIVE: device\n{holds_card}"));
    run(&project, "--inventory card.json -j4 --device-jobs 4")
        .0
        .exits(0);
}

#[test]
fn a_test_that_waits_for_a_device_holds_no_job_slot() {
    let project = suite(&[
        (
            "a",
            "# MATRIX: n = 1, 2, 3\n# RUN: %{run} sh -c 'until test -e %S/compiled; do sleep 0.01; done'",
        ),
        ("z", "# RUN: echo > %S/compiled"),
    ]);
    run(&project, "--device host:0 -j2 --device-jobs 1 --timeout 30")
        .0
        .exits(0);
}

#[test]
fn each_test_starts_in_an_empty_folder_and_a_failure_keeps_its_files() {
    let script = "# MATRIX: n = 1, 2, 3\n# RUN: ls -A | count 0\n# RUN: echo %{n} > file\n# RUN: test %{n} != 2";
    let project = suite(&[("a", "# RUN: true"), ("b", script)]);
    let (_, results) = run(&project, "-j1 --out r");
    assert_eq!(
        results.verdicts(),
        "a=PASS b[n=1]=PASS b[n=2]=FAIL b[n=3]=PASS"
    );
    let kept = project.path("r/scratch").read_dir().unwrap();
    let files: Vec<_> = kept
        .map(|folder| project.read(folder.unwrap().path().join("file")))
        .collect();
    assert_eq!(files, ["2\n"]);
}

#[test]
fn retries_and_repeats() {
    let project = suite(&[("a", "# ALLOW_RETRIES: 2\n# RUN: test -e %t || not touch %t")]);
    run(&project, "").1.has("a", "FLAKYPASS", "");
    project.write(
        "s/a.test",
        "# RUN: mkdir %t\n# RUN: echo >> %S/count\n# RUN: not count 2 < %S/count",
    );
    let (_, results) = run(&project, "--repeat 3");
    assert_eq!(
        (results.field("a", "verdict"), &results.0["a"]["attempts"]),
        ("FAIL", &3.into())
    );
}

#[test]
fn the_config_gives_features_substitutions_and_an_environment() {
    let config = "name = \"s\"\nsuffixes = [\".c\"]\nexcludes = [\"old\"]\nknown-features = [\"long-tests\"]\n\
        [detect]\nyes = \"true\"\nno = \"false\"\n[substitutions]\n\"%{is}\" = \"sh -c 'test $A = %{n}'\"\n[environment]\nA = \"7\"\n";
    let project = suite(&[]);
    project.write("s/harness.toml", config).write(
        "s/a.c",
        "// REQUIRES: yes, !no, linux\n// MATRIX: n = 7\n// RUN: %{is}",
    );
    project.write("s/long.c", "// REQUIRES: long-tests\n// RUN: true");
    project
        .write("s/old/b.c", "")
        .write("s/Inputs/c.c", "")
        .write("s/inner/harness.toml", "")
        .write("s/inner/d.test", "RUN: true");
    assert_eq!(
        run(&project, "").1.verdicts(),
        "a.c[n=7]=PASS d=PASS long.c=UNSUPPORTED"
    );
    run(&project, "--feature long-tests")
        .1
        .has("long.c", "PASS", "");
    run(&project, "--require-feature no")
        .0
        .exits(3)
        .says("`no` is false");
    project
        .harness("run s --feature long-test")
        .exits(2)
        .says("did you mean `long-tests`");
    project.write(
        "s/harness.toml",
        format!("requires = \"no\"\ninventory = \"touch probed\"\n{config}"),
    );
    run(&project, "")
        .1
        .has("a.c", "UNSUPPORTED", "the suite requires no");
    assert!(!project.path("s/probed").exists());
}

#[test]
fn a_missing_device_stops_no_other_and_is_an_error_in_junit() {
    let project = suite(&[("a", "# RUN: %{run} true")]);
    let (ran, results) = run(&project, "--device host:0,7 --junit deep/down/junit.xml");
    ran.exits(3).says("no device matches `host:7`");
    assert_eq!(results.verdicts(), "a@host:0=PASS");
    assert!(project.read("deep/down/junit.xml").contains("<error"));
    project.write(
        "expected.json",
        project.harness("devices --json").exits(0).stdout,
    );
    run(&project, "--expect-devices expected.json").0.exits(0);
    run(&project, "--expect-devices gpus.json")
        .0
        .exits(3)
        .says("RX 6700 XT#0 (hip:0) is missing");
}

#[test]
fn bad_input_is_status_2_with_its_place() {
    let project = suite(&[("a", "# RUN: true")]);
    project
        .harness("run s --device hpi:0")
        .exits(2)
        .says("did you mean `hip`");
    project
        .harness("run s --device 'cuda:0;hip:gpo'")
        .exits(2)
        .says("^^^");
    project
        .harness("run s/b.test")
        .exits(2)
        .says("did you mean `a.test`");
    project
        .harness("run s --junit s/a.test/junit.xml")
        .exits(2)
        .says("cannot write");
    project.write(
        "bad.json",
        "{\"devices\": [\n{\"id\": \"hip:0\", \"type\": \"gpo\"}]}",
    );
    project
        .harness("run s --inventory bad.json")
        .exits(2)
        .says("bad.json:2");
    project.write("stacks.toml", "[[stack]]\nname = \"a/b\"");
    project
        .harness("run s --stacks stacks.toml")
        .exits(2)
        .says("stacks.toml:2");
    project.write("s/harness.toml", "name = \"s\"\ntimeuot = 3");
    project
        .harness("run s")
        .exits(2)
        .says("s/harness.toml:2")
        .says("did you mean `timeout`");
    assert!(!project.path(".harness").exists());
}

#[test]
fn a_record_is_never_overwritten() {
    let project = suite(&[("a", "# RUN: false")]);
    project.harness("run s --out r --json run.json").exits(1);
    project
        .harness("run s --out r")
        .exits(2)
        .says("already holds a record");
    project.harness("report r --json report.json").exits(1);
    assert_eq!(project.read("run.json"), project.read("report.json"));
}

#[test]
fn the_again_line_repeats_just_that_failure() {
    let project = suite(&[(
        "a",
        "# MATRIX: n = 1, 2\n# RUN: %{run} test %{n}%{device} != 2cuda:0",
    )]);
    let text = run(&project, ON_GPUS).0.exits(1).stdout;
    let again = text
        .lines()
        .find_map(|line| line.trim().strip_prefix("again: harness "))
        .unwrap();
    project.harness(again).exits(1).says(": 1 FAIL\n");
}

#[test]
fn stacks_give_one_result_each() {
    let project = suite(&[(
        "a",
        "# RUN: %{run} sh -c 'test $V = 1'\n# RUN: env A=1 %{check} health",
    )]);
    project.write("stacks.toml", "[[stack]]\nname = \"old\"\nenv = { V = \"1\" }\n[[stack]]\nname = \"new\"\nenv = { V = \"2\" }");
    let (_, results) = run(&project, "--stacks stacks.toml --device host:0");
    assert_eq!(results.verdicts(), "a@new/host:0=FAIL a@old/host:0=PASS");
}

#[test]
fn list_and_explain_answer_for_another_machine() {
    let project = suite(&[(
        "a",
        "# REQUIRES: aspect-fp64\n# XFAIL: arch-gfx1031\n# RUN: cc %basename_t\n# RUN: %{run} ./a.out",
    )]);
    let listed = project
        .harness("list s --inventory gpus.json")
        .exits(0)
        .stdout;
    assert_eq!(
        listed,
        "a.test  hip:0  XFAIL: s/a.test:2\na.test  cuda:0  UNSUPPORTED: requires aspect-fp64\n"
    );
    let mut explain = project.command("explain s --inventory gpus.json".split(' '));
    insta::assert_snapshot!(
        Ran::of(explain.env_remove("CUDA_VISIBLE_DEVICES"))
            .exits(0)
            .stdout
    );
}

#[test]
fn init_writes_suites_that_run_and_keeps_changed_files() {
    let project = Project::new();
    project.harness("init").exits(0);
    project
        .harness("run suites/usm/alloc.test")
        .exits(0)
        .says("says nothing about");
    project.write("suites/usm/alloc.test", "mine");
    project.harness("init").exits(2).says("alloc.test");
    assert_eq!(project.read("suites/usm/alloc.test"), "mine");
}

#[test]
fn shards_run_in_turn_cover_each_test_once() {
    let values: Vec<_> = (0..40).map(|n| n.to_string()).collect();
    let project = suite(&[(
        "a",
        &format!(
            "# MATRIX: n = {}\n# RUN: echo %{{n}} >> %S/ran",
            values.join(",")
        ),
    )]);
    for (round, timings) in [("plain", ""), ("timed", "--timings plain")] {
        project.write("s/ran", "");
        for shard in 1..=4 {
            project
                .harness(&format!("report {round}"))
                .exits(if shard == 1 { 2 } else { 3 });
            project
                .harness(&format!(
                    "run s --shard {shard}/4 --out {round}/{shard} {timings}"
                ))
                .exits(0);
        }
        let mut ran: Vec<usize> = project
            .read("s/ran")
            .lines()
            .map(|line| line.parse().unwrap())
            .collect();
        ran.sort();
        assert_eq!(ran, Vec::from_iter(0..40));
        project
            .harness(&format!("report {round} --json all.json"))
            .exits(0);
        assert_eq!(Results::read(&project, "all.json").0.len(), 40);
    }
    project
        .harness("report plain/1 plain/2 plain/3 timed/4")
        .exits(3)
        .says("differ in their timings");
    project.harness("run s --case n=1 --shard 7/1000").exits(0);
    project.harness("run s --filter typo --shard 1/2").exits(3);
}

#[test]
fn slow_tests_start_first_and_damaged_times_are_ignored() {
    let project = suite(&[
        ("a", "# RUN: echo a >> %S/order"),
        ("z", "# RUN: echo z >> %S/order && sleep 0.4"),
    ]);
    project.harness("run s -j1").exits(0);
    project.harness("run s -j1").exits(0);
    project
        .write(".harness/timings.json", "{\"1")
        .write("damaged/journal.jsonl", "\0\0");
    project
        .harness("run s -j1 --timings damaged")
        .exits(0)
        .says("--timings is ignored");
    assert_eq!(project.read("s/order").replace('\n', ""), "azzaaz");
}

#[test]
fn two_runs_at_once_share_no_files() {
    let meet = "# RUN: mkdir %t\n# RUN: echo >> %S/here\n# RUN: sh -c 'until test $(wc -l < %S/here) = 2; do sleep 0.01; done'";
    let project = suite(&[("a", meet)]);
    let mut other = start(&project, "run s --timeout 60");
    project.harness("run s --timeout 60").exits(0);
    assert!(other.wait().unwrap().success());
}
