//! `harness bandwidth` on the host devices.

use std::process::Stdio;

use serde_json::Value;

use crate::scenario::{processes_of, signal, wait_until};
use crate::support::Project;

const SMALL: &str = "bandwidth --size 100001 --copies 2";

#[test]
fn every_direction_has_a_speed() {
    let ran = Project::new().harness(&format!("{SMALL} --json")).exits(0);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let links = report["links"].as_array().unwrap();
    // All ordered pairs of three ends, but for the host with itself.
    assert_eq!(links.len(), 8);
    for link in links {
        let is_pair = link["from"] != link["to"];
        let has_host = link["from"] == "host" || link["to"] == "host";
        assert!(link["one_way"].as_f64().unwrap() > 0.0, "{link}");
        assert_eq!(link["two_way"].is_f64(), is_pair, "{link}");
        assert_eq!(link["peer_access"] == true, is_pair && !has_host, "{link}");
    }
}

#[test]
fn a_copy_that_loses_data_gets_no_speed() {
    let project = Project::new();
    let ran = project
        .harness(&format!("{SMALL} --plant copy-tail@1"))
        .exits(1);
    ran.says("FAILED between host:1 and host")
        .says("the copy is wrong at byte 100000")
        .omits("between host:0 and host: ");
}

#[test]
fn a_missing_device_is_no_success() {
    Project::new()
        .harness("bandwidth --device cuda:7")
        .exits(3)
        .says("cuda:7");
}

#[test]
fn speeds_are_not_put_down_to_another_machines_device() {
    let project = Project::new();
    let other = r#"{"devices": [{"id": "host:0", "type": "cpu", "name": "Elsewhere"}]}"#;
    project.write("other.json", other);
    project
        .harness(&format!("{SMALL} --inventory other.json"))
        .exits(3)
        .says("fits the inventory's host:0")
        .omits("GB/s");
    project.write("own.json", project.harness("devices --json").stdout);
    project
        .harness(&format!("{SMALL} --inventory own.json"))
        .exits(0);
}

#[test]
fn an_interrupted_copy_has_not_failed() {
    let project = Project::new();
    let mut command = project.command(["bandwidth", "--copies=10000", "--json"]);
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    wait_until("a copy", || {
        let mut processes = processes_of(&project).into_iter();
        processes.any(|(_, line)| line.contains("__once"))
    });
    signal(child.id(), "TERM");
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(report["gaps"], serde_json::json!([]));
}
