//! `%{run}` on two GPUs: a child sees its own device, inside what the caller's mask allows.

use serde_json::Value;

use super::doubles::Double;
use crate::support::{HARNESS, Project, Ran};

/// For each result, the ids that the test was given, then the PCI addresses that its child saw.
fn seen(double: &Double, backend: &str, directive: &str, outer: &[(&str, &str)]) -> Vec<String> {
    let project = Project::new();
    project.write("harness.toml", "name = \"masks\"\nsuffixes = [\".test\"]\n");
    let record = r#""$1" devices --json > "$2/$HARNESS_DEVICE ${HARNESS_PEER:-alone}.json""#;
    project.write("record.sh", record);
    project.write(
        "seen.test",
        format!("{directive}\nRUN: %{{run}} sh %S/record.sh '{HARNESS}' %S\n"),
    );
    let mut command = double.command(&project, &format!("run seen.test --device {backend}:*"));
    Ran::of(command.envs(outer.iter().copied())).exits(0);

    let files = project
        .path("")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let ids = files.filter_map(|file| Some(file.to_str()?.strip_suffix(".json")?.to_owned()));
    let mut seen: Vec<_> = ids
        .map(|ids| {
            let inventory = project.json(format!("{ids}.json"));
            let devices = inventory["devices"].as_array().unwrap().iter();
            let ours = devices.filter(|device| device["id"].as_str().unwrap().starts_with(backend));
            // In capture mode, Intel's driver gives no PCI address. A tile has 512 units.
            let bus = |device: &Value| match device["pci"].as_str() {
                Some(pci) => pci[5..7].to_owned(),
                None => format!("{} units", device["limits"]["compute_units"]),
            };
            let buses: Vec<_> = ours.map(bus).collect();
            format!("{ids} sees {}", buses.join(" "))
        })
        .collect();
    seen.sort();
    seen
}

const PAIRS: &str = "DEVICES: 2";

#[test]
fn each_cuda_device_is_seen_alone_and_a_pair_in_its_order() {
    let Some(cuda) = Double::cuda() else { return };
    assert_eq!(
        seen(&cuda, "cuda", "", &[]),
        ["cuda:0 alone sees 3b", "cuda:1 alone sees 3c"]
    );
    assert_eq!(
        seen(&cuda, "cuda", PAIRS, &[]),
        ["cuda:0 cuda:1 sees 3b 3c", "cuda:1 cuda:0 sees 3c 3b"]
    );
}

#[test]
fn a_cuda_child_stays_inside_the_callers_mask() {
    let Some(cuda) = Double::cuda() else { return };
    let within = |mask| seen(&cuda, "cuda", "", &[("CUDA_VISIBLE_DEVICES", mask)]);
    assert_eq!(within("1"), ["cuda:0 alone sees 3c"]);
    assert_eq!(
        within("1,0"),
        ["cuda:0 alone sees 3c", "cuda:1 alone sees 3b"]
    );
    assert_eq!(
        within("GPU-d0b1e000-0000-0000-0000-000000000001"),
        ["cuda:0 alone sees 3c"]
    );
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_hip_child_stays_inside_each_of_the_three_masks() {
    let Some(hip) = Double::real("rocm-6.3") else {
        return;
    };
    let swapped = ["hip:0 alone sees c2", "hip:1 alone sees c1"];
    for mask in [
        "ROCR_VISIBLE_DEVICES",
        "HIP_VISIBLE_DEVICES",
        "CUDA_VISIBLE_DEVICES",
    ] {
        assert_eq!(seen(&hip, "hip", "", &[(mask, "1,0")]), swapped, "{mask}");
    }
    let both = [
        ("ROCR_VISIBLE_DEVICES", "1,0"),
        ("HIP_VISIBLE_DEVICES", "1"),
    ];
    assert_eq!(seen(&hip, "hip", "", &both), ["hip:0 alone sees c1"]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_level_zero_child_stays_inside_a_mask_whose_order_does_not_count() {
    let Some(driver) = Double::level_zero("level-zero-1.33") else {
        return;
    };
    let within = |mask| seen(&driver, "level_zero", "", &[("ZE_AFFINITY_MASK", mask)]);
    assert_eq!(within("1"), ["level_zero:0 alone sees 9b"]);
    assert_eq!(
        within("1,0"),
        ["level_zero:0 alone sees 9a", "level_zero:1 alone sees 9b"]
    );
}

/// Driver 22.43 has only the composite mode.
#[test]
#[ignore = "heavy: run by ci/full"]
fn the_tiles_of_an_intel_card_are_one_device() {
    let Some(mut driver) = Double::real("ponte-vecchio") else {
        return;
    };
    driver.set("CreateMultipleRootDevices", "2");
    driver.set("CreateMultipleSubDevices", "2");
    let mask = [("ZE_AFFINITY_MASK", "0.0,0.1,1.1")];
    assert_eq!(
        seen(&driver, "level_zero", "", &mask),
        [
            "level_zero:0 alone sees 1024 units",
            "level_zero:1 alone sees 512 units"
        ]
    );
}
