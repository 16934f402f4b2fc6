//! What each vendor's stack is made of.

use std::collections::BTreeMap;
use std::path::PathBuf;

use harness_inventory::{GpuVendor, drivers};
use harness_kernels::{Api, backend};

pub(super) struct Vendor {
    pub maker: GpuVendor,
    /// Any one of these drives its cards.
    pub modules: &'static [&'static str],
    /// For each, one device node must open. A final `*` stands for a number.
    pub nodes: &'static [&'static str],
    /// A node that only this vendor's driver makes.
    pub own_node: Option<&'static str>,
    /// What gives a container those nodes.
    pub for_containers: &'static str,
    api: Api,
}

pub(super) const RENDER_NODES: &str = "/dev/dri/renderD*";

pub(super) const VENDORS: [Vendor; 3] = [
    Vendor {
        maker: GpuVendor::NVIDIA,
        modules: &["nvidia"],
        nodes: &["/dev/nvidiactl", "/dev/nvidia*", "/dev/nvidia-uvm"],
        own_node: Some("/dev/nvidiactl"),
        for_containers: "--gpus all",
        api: Api::Cuda,
    },
    Vendor {
        maker: GpuVendor::AMD,
        modules: &["amdgpu"],
        nodes: &["/dev/kfd", RENDER_NODES],
        own_node: Some("/dev/kfd"),
        for_containers: "--device /dev/kfd --device /dev/dri",
        api: Api::Hip,
    },
    Vendor {
        maker: GpuVendor::INTEL,
        modules: &["i915", "xe"],
        nodes: &[RENDER_NODES],
        own_node: None,
        for_containers: "--device /dev/dri",
        api: Api::LevelZero,
    },
];

/// The part of a stack that runs in a process.
pub(super) struct Software {
    pub title: String,
    pub api: Api,
    /// What a child needs to see this driver alone.
    pub env: BTreeMap<String, String>,
    pub libraries: Vec<Needed>,
    /// Variables that hide devices.
    pub masks: &'static [&'static str],
    /// Other variables that are worth knowing about.
    pub settings: &'static [&'static str],
}

/// A library that must load.
pub(super) struct Needed {
    /// Tried in order, as the back end does.
    pub candidates: Vec<PathBuf>,
    /// What has it.
    pub package: &'static str,
}

fn needed(name: &str, package: &'static str) -> Needed {
    Needed {
        candidates: vec![name.into()],
        package,
    }
}

impl Vendor {
    pub fn software(&self) -> Software {
        let software = |title: &str, libraries, masks, settings| Software {
            title: title.to_owned(),
            api: self.api,
            env: BTreeMap::new(),
            libraries,
            masks,
            settings,
        };
        match self.api {
            Api::Cuda => software(
                "CUDA",
                vec![needed("libcuda.so.1", "NVIDIA's driver")],
                &["CUDA_VISIBLE_DEVICES"],
                &["NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"],
            ),
            Api::Hip => software(
                "HIP",
                vec![Needed {
                    candidates: backend::hip::library::candidates(),
                    package: "ROCm's HIP runtime",
                }],
                &[
                    "ROCR_VISIBLE_DEVICES",
                    "HIP_VISIBLE_DEVICES",
                    "CUDA_VISIBLE_DEVICES",
                    "GPU_DEVICE_ORDINAL",
                ],
                &["HSA_OVERRIDE_GFX_VERSION", "ROCM_PATH"],
            ),
            _ => software(
                "Level Zero",
                vec![
                    needed("libze_loader.so.1", "the Level Zero loader"),
                    needed("libze_intel_gpu.so.1", "Intel's compute runtime"),
                ],
                &["ZE_AFFINITY_MASK"],
                &["ZE_ENABLE_ALT_DRIVERS", "ZE_FLAT_DEVICE_HIERARCHY"],
            ),
        }
    }
}

pub(super) fn opencl_drivers() -> Vec<Software> {
    let installed = drivers(Api::OpenCl, &BTreeMap::new()).into_iter();
    let software = installed.map(|driver| Software {
        title: format!("OpenCL ({})", driver.label),
        api: Api::OpenCl,
        libraries: vec![
            needed("libOpenCL.so.1", "an OpenCL loader"),
            needed(&driver.label, "the driver that its .icd file names"),
        ],
        env: driver.env,
        masks: &[
            "POCL_DEVICES",
            "CUDA_VISIBLE_DEVICES",
            "ROCR_VISIBLE_DEVICES",
            "GPU_DEVICE_ORDINAL",
        ],
        settings: &["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "RUSTICL_ENABLE"],
    });
    software.collect()
}
