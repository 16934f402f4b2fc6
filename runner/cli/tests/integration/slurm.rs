//! `harness run --slurm`, against a real Slurm.

mod cluster;

use std::fs::{self, File};
use std::process::{Child, Command};

use self::cluster::Cluster;
use crate::scenario::{Results, TWO_GPUS, processes_of, run, signal, suite, wait_until};
use crate::support::{Project, Ran, assert_valid_junit, repository};
use crate::vendors::doubles::Double;

/// Says which task runs it, and waits for as long as the file `s/hold` exists.
const HELD: &str = "# RUN: sh -c 'echo $SLURM_ARRAY_JOB_ID\"_\"$SLURM_ARRAY_TASK_ID > %S/t; \
    mv %S/t %S/task; while test -e %S/hold; do sleep 0.05; done'";
const COUNTED: &str = "# MATRIX: n = 1, 2, 3, 4, 5, 6, 7, 8\n# RUN: echo %{n} >> %S/ran";

fn command(cluster: &Cluster, project: &Project, line: &str) -> Command {
    cluster.inside(&project.command(shlex::split(line).unwrap()))
}

fn harness(cluster: &Cluster, project: &Project, line: &str) -> Ran {
    Ran::of(&mut command(cluster, project, line))
}

/// Starts `harness`, with its output in the file `printed`.
fn start(cluster: &Cluster, project: &Project, line: &str) -> Child {
    let log = File::create(project.path("printed")).unwrap();
    let mut command = command(cluster, project, line);
    command.stdout(log.try_clone().unwrap()).stderr(log);
    command.spawn().unwrap()
}

/// Starts a run, and returns it with the task that is held in the test `held`.
fn start_held(cluster: &Cluster, project: &Project, line: &str) -> (Child, String) {
    let _ = fs::remove_file(project.path("s/task"));
    project.write("s/hold", "");
    let mut runner = start(cluster, project, line);
    wait_until("the held test runs", || {
        let ended = runner.try_wait().unwrap();
        assert!(ended.is_none(), "{}", project.read("printed"));
        project.path("s/task").exists()
    });
    (runner, project.read("s/task").trim().to_owned())
}

fn finish(project: &Project, mut runner: Child) -> Ran {
    Ran {
        status: runner.wait().unwrap().code(),
        stdout: project.read("printed"),
        stderr: String::new(),
    }
}

/// Requeues a held task once it is the only one left, and lets it go on, with these settings.
fn requeue(cluster: &Cluster, project: &Project, task: &str, settings: &str) {
    cluster.wait_for("squeue -h -r -o %i", &format!("{task}\n"));
    cluster.ask(&format!("scontrol requeue {task}")).exits(0);
    cluster.wait_for("squeue -h -o %T", "PENDING\n");
    fs::remove_file(project.path("s/hold")).unwrap();
    // Slurm refuses to start a job in the second in which it ended it.
    let update = format!("sleep 3; scontrol update JobId={task} StartTime=now {settings}");
    cluster.ask(&update).exits(0);
}

fn assert_each_ran_once(project: &Project) {
    let ran = project.read("s/ran");
    let mut cases: Vec<_> = ran.lines().collect();
    cases.sort_unstable();
    assert_eq!(cases.concat(), "12345678");
}

#[test]
fn bad_input_is_refused_before_slurm_is_asked() {
    let project = suite(&[("a", "# RUN: true")]);
    project
        .write("rules/a.toml", "[[expect]]\ntests = 1")
        .write(
            "s/harness.toml",
            "inventory = \"echo > probed\"\n[detect]\ngpu-here = \"echo > probed\"",
        );
    for (options, message) in [
        ("s --slurm 0", "whole number"),
        ("s --slurm 2 --shard 1/2", "cannot be used with"),
        ("s --sbatch=--time=5", "--slurm"),
        ("s --slurm 2 --sbatch --array=1-9", "sets the array"),
        ("s --slurm 2 --sbatch '-p gpu'", "one word"),
        ("nowhere --slurm 2", "nowhere"),
        ("s --slurm 2 --expectations rules", "a.toml"),
        ("s --slurm 2 --expect-devices none.json", "none.json"),
        ("s --slurm 2 --junit gpus.json/x", "cannot write"),
        (
            "s --slurm 2 --expect-devices gpus.json",
            "cannot start sbatch",
        ),
    ] {
        let line = shlex::split(&format!("run --out r {options}")).unwrap();
        let ran = Ran::of(project.command(line).env("PATH", "/nowhere"));
        ran.exits(2).says(message);
        assert!(!project.path("r").exists() && !project.path("s/probed").exists());
    }
}

#[test]
fn the_users_own_slurm_folder_is_left_alone() {
    let project = suite(&[("a", "# RUN: true")]);
    project.write("r/slurm/job.sh", "mine");
    let mut command = project.command("run s --slurm 2 --out r".split(' '));
    Ran::of(command.env("PATH", "/nowhere"))
        .exits(2)
        .says("another --out");
    assert_eq!(project.read("r/slurm/job.sh"), "mine");
}

#[test]
fn gpus_are_withheld_unless_slurm_is_known_not_to_manage_them() {
    let arguments = |sinfo: &str| {
        let script = repository("runner/run/src/slurm/job.sh");
        let line = format!("sinfo() {{ {sinfo}; }}; . \"$0\"");
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &line]).arg(script).arg("/bin/echo");
        Ran::of(shell.env_clear().env("SLURM_ARRAY_TASK_ID", "2")).stdout
    };
    assert_eq!(arguments("echo '(null)'"), "--as-shard 2\n");
    for sinfo in ["echo gpu:a100:4", "false", "true"] {
        assert_eq!(arguments(sinfo), "--granted-gpus 0 --as-shard 2\n");
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_run_with_a_requeued_shard_gives_the_verdicts_of_a_local_one() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let copy = "%{check} copy2d --src device --dst host --width %{n} --height 3";
    let project = suite(&[
        ("check", &format!("# MATRIX: n = 1, 2, 3, 4\n# RUN: {copy}")),
        ("counted", COUNTED),
        ("fails", "# RUN: %{run} test %{device} = host:0"),
        ("gpu", "# REQUIRES: gpu\n# RUN: true"),
        ("held", HELD),
        (
            "later",
            "# MATRIX: n = 1, 2, 3, 4\n# XFAIL: *\n# RUN: false",
        ),
    ]);
    let local = run(&project, "--device host").1.verdicts();
    fs::remove_file(project.path("s/ran")).unwrap();
    let _ = fs::remove_file(project.path(".harness/timings.json"));

    let (out, label) = ("r %j $(touch oops)'", "x=`touch oops`\n#SBATCH -H");
    let [quoted, quoted_label] = [out, label].map(harness_model::text::quote);
    let line = format!(
        "run s --device host -j1 --slurm 3 --sbatch -c2 --out {quoted} --label {quoted_label} \
         --json slurm.json --junit junit.xml"
    );
    let (runner, task) = start_held(&cluster, &project, &line);
    wait_until("progress is shown", || {
        project.read("printed").contains(" running")
    });
    requeue(&cluster, &project, &task, "");
    finish(&project, runner).exits(1);

    assert_eq!(Results::read(&project, "slurm.json").verdicts(), local);
    assert_eq!(project.json("slurm.json")["complete"], true);
    assert_eq!(project.json("slurm.json")["labels"]["x"], label[2..]);
    assert_valid_junit(&project, "junit.xml");
    assert_each_ran_once(&project);
    let (_, index) = task.split_once('_').unwrap();
    let journal = project.read(format!("{out}/shard-{index}/journal.jsonl"));
    assert!(journal.contains("{\"resume\":"), "{journal}");
    assert!(project.path(out).join("slurm/shard-3.out").exists());
    project.harness(&format!("report {quoted}")).exits(1);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_shard_requeued_to_unlike_devices_starts_again() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let project = suite(&[("a", "# RUN: %{run} true"), ("held", HELD)]);
    project
        .write(
            "s/harness.toml",
            "inventory = \"cat $SLURMD_NODENAME.json\"",
        )
        .write("s/n1.json", TWO_GPUS)
        .write("s/n2.json", TWO_GPUS.replace("580.178.04", "590.1"));
    let line = "run s -j1 --slurm 1 --sbatch=--gres=gpu:1 --sbatch=-wn1 --out r --json r.json";
    let (runner, task) = start_held(&cluster, &project, line);
    requeue(&cluster, &project, &task, "ReqNodeList=n2");
    finish(&project, runner).exits(0);
    let results = Results::read(&project, "r.json");
    assert_eq!(results.verdicts(), "a@cuda:0=PASS a@hip:0=PASS held=PASS");
    assert_eq!(results.field("a@cuda:0", "driver"), "590.1");
    assert!(
        project
            .read("r/slurm/shard-1.out")
            .contains("starting again")
    );
    project.harness("report r/slurm/abandoned-1-1").exits(3);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn ctrl_c_cancels_the_job_and_resume_finishes_the_run() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let project = suite(&[("counted", COUNTED), ("held", HELD)]);
    let line = "run s --device host -j1 --slurm 2 --out runs/r --json r.json";
    let (runner, task) = start_held(&cluster, &project, line);
    cluster.wait_for("squeue -h -r -o %i", &format!("{task}\n"));
    signal(runner.id(), "INT");
    finish(&project, runner)
        .exits(3)
        .says("interrupted by SIGINT")
        .says("CANCELLED");
    assert_eq!(cluster.ask("squeue -h").exits(0).stdout, "");
    assert_eq!(processes_of(&project), []);
    Results::read(&project, "r.json").has("held", "SKIPPED", "");
    project
        .harness("resume runs/r/shard-1")
        .exits(2)
        .says("the folder above");
    project.write("s/new.test", "# RUN: true");
    harness(&cluster, &project, "resume runs/r")
        .exits(2)
        .says("has changed");
    fs::remove_file(project.path("s/new.test")).unwrap();

    // The job outlives a runner that is killed, and the next one follows it.
    let (runner, _) = start_held(&cluster, &project, "resume runs/r");
    wait_until("it is following", || {
        project.read("printed").contains("Submitted")
    });
    signal(runner.id(), "KILL");
    finish(&project, runner).says("Submitted 1 shard ");
    harness(&cluster, &project, "clean --keep 0 runs").says("is running it");
    let runner = start(&cluster, &project, "resume runs/r");
    wait_until("it is following", || {
        project.read("printed").contains("1 running")
    });
    fs::remove_file(project.path("s/hold")).unwrap();
    finish(&project, runner).exits(0).says("9 PASS");
    assert_eq!(project.read("runs/r/slurm/jobs").lines().count(), 2);
    assert_each_ran_once(&project);
    project.harness("clean --keep 0 runs").says("1 run removed");
    assert!(!project.path("runs/r").exists());
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_shard_without_a_record_is_explained() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let project = suite(&[("a", "# RUN: true")]);
    harness(
        &cluster,
        &project,
        "run s --slurm 2 --out r --sbatch=-pnone",
    )
    .exits(2)
    .says("nvalid partition");
    let line = "run s --slurm 2 --out r --sbatch=--hold --max-time 0.1 --junit r.xml --html r.html";
    harness(&cluster, &project, line)
        .exits(3)
        .says("shard 2/2 left no record; it never started");
    assert_valid_junit(&project, "r.xml");
    assert_eq!(cluster.ask("squeue -h").exits(0).stdout, "");

    project.write("r/shard-1", "a file in the record's place");
    let cause = "shard 1/2 left no record; r/slurm/shard-1.out says: error: cannot write";
    let runner = start(&cluster, &project, "resume r");
    cluster.wait_for("squeue -h -r -o %T", "PENDING\nPENDING\n");
    cluster.ask("scontrol release $(squeue -h -o %F)").exits(0);
    finish(&project, runner).exits(3).says(cause);
    project.harness("report r").exits(3).says(cause);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn only_the_granted_gpus_are_used() {
    let level_zero = Double::level_zero("level-zero-1.33");
    let hip = Double::real("rocm-6.3");
    let (Some(cuda), Some(hip), Some(level_zero)) = (Double::cuda(), hip, level_zero) else {
        return;
    };
    let Some(cluster) = Cluster::start() else {
        return;
    };
    // Slurm counts Intel's cards whole, so the driver must too.
    let whole_cards = "case $ZE_AFFINITY_MASK$ZE_FLAT_DEVICE_HIERARCHY in [0-9]) false; esac";
    let project = suite(&[("a", &format!("# RUN: %{{run}} sh -c '{whole_cards}'"))]);
    let libraries = [&cuda, &hip, &level_zero].map(|double| double.environment[0].1.clone());
    let libraries = libraries.iter().flat_map(std::env::split_paths);
    let libraries = libraries.chain([cluster.libraries()]);
    let libraries = std::env::join_paths(libraries).unwrap();
    let devices = |options: &str, status: i32| {
        let line = format!("run s --slurm 1 --sbatch=-wn1 --json r.json {options}");
        let mut command = command(&cluster, &project, &line);
        command.envs(level_zero.environment.iter().cloned());
        // What the submitting machine says of its own GPUs is no grant.
        command.env("CUDA_VISIBLE_DEVICES", "0,1");
        Ran::of(command.env("LD_LIBRARY_PATH", &libraries)).exits(status);
        let report = project.json("r.json");
        let describe = |device: &serde_json::Value| {
            let bus = device["pci"].as_str().map_or("", |pci| &pci[4..7]);
            format!("{}{bus}", device["id"].as_str().unwrap())
        };
        Vec::from_iter(report["devices"].as_array().unwrap().iter().map(describe)).join(" ")
    };
    // Another job has the node's first GPU.
    cluster
        .ask("sbatch -wn1 --gres=gpu:1 --wrap 'exec sleep 600'")
        .exits(0);
    cluster.wait_for("squeue -h -o %T", "RUNNING\n");
    assert_eq!(
        devices("--sbatch=--gres=gpu:1", 0),
        "cuda:0:3c hip:0:c2 level_zero:0:9b"
    );
    assert_eq!(devices("", 0), "host:0 host:1");

    // OpenCL reads no mask, and lists both cards.
    let listed = r#"{"devices": [{"id": "opencl:0", "type": "gpu", "pci": "0000:3b:00.0"},
        {"id": "opencl:1", "type": "gpu", "pci": "0000:3c:00.0"}]}"#;
    project
        .write("s/harness.toml", "inventory = \"cat opencl.json\"")
        .write("s/opencl.json", listed);
    assert_eq!(devices("--sbatch=--gres=gpu:1", 0), "opencl:1:3c");
    assert_eq!(devices("", 3), "");
    project.write("s/opencl.json", listed.replace("pci", "vendor"));
    assert_eq!(devices("--sbatch=--gres=gpu:1", 3), "");
    assert!(project.read("r.json").contains("cannot tell which"));
    project.write("s/opencl.json", listed.replace("gpu", "cpu"));
    devices("--sbatch=--gres=gpu:1", 3);
    assert!(project.read("r.json").contains("no driver shows one"));
    devices("--sbatch=--gres=gpu:1 --device opencl:cpu", 0);
}
