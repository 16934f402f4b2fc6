//! An AMD machine that works, broken one layer at a time.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use harness_model::{Device, DeviceType};

use super::child::{Answer, Env, NO_DEVICE, Question};
use super::*;

const CARD: &str = "/sys/bus/pci/devices/0000:31:00.0";
const HIP: &str = "/opt/rocm-6.0/lib/libamdhip64.so.6.0";

struct Machine {
    system: System,
    _folder: tempfile::TempDir,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let system = System {
            root: folder.path().canonicalize().unwrap(),
            env: Default::default(),
        };
        let machine = Self {
            system,
            _folder: folder,
        };
        machine.write(&format!("{CARD}/class"), "0x030000\n");
        machine.write(&format!("{CARD}/vendor"), "0x1002\n");
        machine.write("/sys/bus/pci/devices/0000:00:00.0/class", "0x060000\n");
        for file in [
            "/sys/module/amdgpu/version",
            "/dev/kfd",
            "/dev/dri/renderD128",
            HIP,
        ] {
            machine.write(file, "");
        }
        machine.bind("amdgpu");
        machine
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.system.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn remove(&self, path: &str) {
        let path = self.system.path(path);
        fs::remove_file(&path)
            .or(fs::remove_dir_all(&path))
            .unwrap();
    }

    fn bind(&self, driver: &str) {
        let link = self.system.path(&format!("{CARD}/driver"));
        let _ = fs::remove_file(&link);
        symlink(format!("../drivers/{driver}"), link).unwrap();
    }

    /// The driver works, except where `fault` answers.
    fn examine(&self, fault: impl Fn(&Question, &Env) -> Option<Answer>) -> Diagnosis {
        let ask = |question: &Question, env: &Env| {
            fault(question, env).unwrap_or(Ok(vec![match question {
                Question::Load(_) => self.system.path(HIP).display().to_string(),
                _ => "gfx1030".into(),
            }]))
        };
        examine_vendor(&VENDORS[1], &self.system, &ask)
    }
}

fn no_device() -> Answer {
    Err(format!("{NO_DEVICE}hipErrorNoDevice"))
}

/// What the libraries say when the machine below them is broken.
fn unreachable(question: &Question, _: &Env) -> Option<Answer> {
    matches!(question, Question::Devices(_) | Question::Agents(_)).then(no_device)
}

#[track_caller]
fn assert_fails(diagnosis: &Diagnosis, layer: LayerName, summary: &str, advice: &str) {
    assert_eq!(
        (diagnosis.state, diagnosis.failed_layer),
        (State::Fails, Some(layer)),
        "{diagnosis:#?}"
    );
    assert!(diagnosis.summary.contains(summary), "{}", diagnosis.summary);
    let layer = diagnosis.layers.iter().find(|found| found.layer == layer);
    assert!(
        layer.unwrap().advice.as_ref().unwrap().contains(advice),
        "{layer:?}"
    );
}

#[test]
fn a_working_stack_names_the_copies_that_its_library_hides() {
    let machine = Machine::new();
    machine.write("/opt/rocm-5.7/lib/libamdhip64.so.5", "");
    let diagnosis = machine.examine(|_, _| None);
    assert_eq!((diagnosis.state, diagnosis.layers.len()), (State::Works, 8));
    let expected = [
        format!("{HIP} loads"),
        "it hides /opt/rocm-5.7/lib/libamdhip64.so.5".into(),
    ];
    assert_eq!(diagnosis.layers[3].evidence, expected);
}

#[test]
fn the_lowest_broken_layer_of_the_machine_is_named() {
    let machine = Machine::new();
    let fails = |layer, summary, advice| {
        assert_fails(&machine.examine(unreachable), layer, summary, advice)
    };
    fails(LayerName::Hsa, "HSA does not start", "kfd");
    machine.write(&format!("{CARD}/drm/renderD129"), "");
    fails(
        LayerName::Nodes,
        "no /dev/dri/renderD*",
        "--device /dev/dri",
    );
    machine.bind("vfio-pci");
    fails(LayerName::Module, "is bound to vfio-pci", "unbind");
    machine.remove(&format!("{CARD}/driver"));
    fails(LayerName::Module, "has not taken 0000:31:00.0", "dmesg");
    machine.remove("/sys/module/amdgpu");
    fails(LayerName::Module, "amdgpu is not loaded", "modprobe amdgpu");
    machine.remove(CARD);
    fails(LayerName::Pci, "no AMD GPU", "dmesg");
    machine.remove("/dev/kfd");
    assert_eq!(machine.examine(unreachable).state, State::Absent);
    // A container may hide all of that from a driver that works.
    assert_eq!(machine.examine(|_, _| None).state, State::Works);
}

#[test]
fn a_refused_node_is_explained_by_its_group() {
    let machine = Machine::new();
    let node = machine.system.path("/dev/kfd");
    fs::set_permissions(&node, fs::Permissions::from_mode(0o660)).unwrap();
    let group = node.metadata().unwrap().gid();
    machine.write("/etc/group", &format!("render:x:{group}:\n"));
    let refuse = |question: &Question, env: &Env| match question {
        Question::Open(_) => Some(Err("Permission denied".into())),
        _ => unreachable(question, env),
    };
    let summary = "/dev/kfd (mode 660, group render) does not open";
    assert_fails(
        &machine.examine(refuse),
        LayerName::Nodes,
        summary,
        "usermod -aG render",
    );
    machine.write("/proc/self/status", &format!("Groups:\t44 {group}\n"));
    assert_fails(
        &machine.examine(refuse),
        LayerName::Nodes,
        summary,
        "cgroup",
    );
}

#[test]
fn faults_of_the_libraries_are_one_line_each() {
    let machine = Machine::new();
    let blind =
        machine.examine(|question, _| matches!(question, Question::Devices(_)).then(no_device));
    assert_fails(
        &blind,
        LayerName::Devices,
        "HSA sees gfx1030 and HIP does not",
        "AMD_LOG_LEVEL",
    );

    let refusal = || Err("hipModuleLoadData failed: hipErrorNoBinaryForGpu (209)".into());
    let refused =
        machine.examine(|question, _| matches!(question, Question::Kernel(..)).then(refusal));
    assert_fails(
        &refused,
        LayerName::Kernel,
        "HIP refuses the code object for gfx1030",
        "compiler",
    );

    let absent = || Err("libamdhip64.so.7: No such file or directory".into());
    let lost = machine.examine(|question, _| {
        matches!(question, Question::Load(_) | Question::Devices(_)).then(absent)
    });
    assert_fails(
        &lost,
        LayerName::Library,
        "does not load",
        "add /opt/rocm-6.0/lib to",
    );
}

#[test]
fn a_variable_is_blamed_only_if_devices_appear_without_it() {
    let mut machine = Machine::new();
    machine
        .system
        .env
        .insert("CUDA_VISIBLE_DEVICES".into(), "-1".into());
    let masked =
        machine.examine(|question, env| unreachable(question, env).filter(|_| env.is_empty()));
    assert_fails(
        &masked,
        LayerName::Variables,
        "CUDA_VISIBLE_DEVICES=-1 hides 1 device",
        "unset",
    );
    assert_eq!(
        machine.examine(unreachable).failed_layer,
        Some(LayerName::Hsa)
    );
}

#[test]
fn a_card_that_no_back_end_reaches_is_a_warning() {
    let machine = Machine::new();
    let device = |kind| Device {
        vendor: "Advanced Micro Devices, Inc.".into(),
        ..Device::new("opencl:0".parse().unwrap(), kind)
    };
    let warnings = |kind| machine.system.unreached_gpus(&[device(kind)]);
    assert!(warnings(DeviceType::Cpu)[0].contains("AMD GPU is on the PCI bus at 0000:31:00.0"));
    assert!(warnings(DeviceType::Gpu).is_empty());
    machine.bind("vfio-pci");
    assert!(warnings(DeviceType::Cpu).is_empty());
}
