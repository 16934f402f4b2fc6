//! Plans of small suites for the devices of an inventory, with nothing run.

use std::fs;

use harness_plan::{Job, Plan};

use crate::{PlanRequest, prepare};

const DEVICES: &str = r#"{"format": 1, "devices": [
    {"id": "hip:0", "type": "gpu", "name": "MI210", "uuid": "a"},
    {"id": "hip:1", "type": "gpu", "name": "MI210", "uuid": "b"},
    {"id": "opencl:0", "type": "cpu"}]}"#;

fn plan(test: &str, spread: bool) -> Plan {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("harness.toml", ""),
        ("a.test", test),
        ("devices.json", DEVICES),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut request = PlanRequest {
        paths: vec![folder.path().into()],
        ..PlanRequest::default()
    };
    request.devices.inventory = Some(folder.path().join("devices.json"));
    request.planning.spread = spread;
    prepare(&request).unwrap().plan
}

/// For each step, the numbers of its results and the devices that it leases.
fn steps(job: &Job) -> String {
    let steps = job.steps.iter().map(|step| {
        let numbers: String = step
            .targets
            .iter()
            .map(|&target| job.targets[target].number.to_string())
            .collect();
        let devices = step
            .devices
            .iter()
            .map(|selected| format!("@{}", selected.device.id));
        numbers + &devices.collect::<String>()
    });
    steps.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_script_is_cut_at_its_first_device_line() {
    for (test, spread, slots, jobs) in [
        ("RUN: true", false, 1, "0"),
        ("RUN: %{run} a", false, 3, "0@hip:0 | 1@hip:1 | 2@opencl:0"),
        (
            "RUN: cc\nRUN: %{run} a",
            false,
            3,
            "012 0@hip:0 1@hip:1 2@opencl:0",
        ),
        (
            "REQUIRES: cpu\nRUN: cc\nRUN: %{run} a",
            false,
            3,
            "2 2@opencl:0",
        ),
        (
            "DEVICES: 2\nRUN: %{run} a",
            false,
            3,
            "0@hip:0@hip:1 | 1@hip:1@hip:0",
        ),
        ("RUN: %{run} a", true, 2, "0@hip:0 0@hip:1 | 1@opencl:0"),
        (
            "RUN: cc\nRUN: %{run} a",
            true,
            2,
            "001 0@hip:0 0@hip:1 1@opencl:0",
        ),
        ("REQUIRES: cpu\nRUN: %{run} a", true, 2, "1@opencl:0"),
    ] {
        let plan = plan(test, spread);
        let found: Vec<_> = plan
            .jobs
            .iter()
            .map(|planned| steps(&planned.job()))
            .collect();
        assert_eq!(
            (plan.slots.len(), &*found.join(" | ")),
            (slots, jobs),
            "{test}"
        );
    }
}

#[test]
fn a_large_matrix_keeps_few_lines_and_makes_the_right_ones_after_sharding() {
    let values: Vec<_> = (0..200).map(|value| value.to_string()).collect();
    let long = "x".repeat(500_000);
    let mut plan = plan(
        &format!(
            "MATRIX: n = {}\nRUN: echo %{{n}} {long}\nRUN: %{{run}} a",
            values.join(",")
        ),
        false,
    );
    assert!(plan.jobs.iter().filter(|job| job.whole().is_some()).count() < 110);
    let keep: Vec<_> = (0..plan.slots.len())
        .map(|number| number % 2 == 1)
        .collect();
    plan.retain(&keep);
    assert_eq!(plan.jobs.iter().flat_map(|job| job.numbers()).count(), 300);
    for job in plan.jobs.iter().map(|planned| planned.job()) {
        for target in &job.targets {
            assert_eq!(target.slot, plan.slots[target.number]);
            let value = target.slot.case.as_ref().unwrap().trim_start_matches("n=");
            assert!(
                job.steps[0].commands()[0]
                    .text
                    .starts_with(&format!("echo {value} x"))
            );
        }
    }
}
