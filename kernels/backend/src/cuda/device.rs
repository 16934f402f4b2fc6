//! Finds CUDA devices and asks them questions.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use super::raw::*;
use crate::ffi::{self, Library, failed_with, output};
use crate::{
    Aspect, DeviceType, EmptyRange, Error, Identity, Limit, MemoryKind, Peering, Promises, Result,
    Scope, Timeline, pci_address, uuid_text,
};

/// The documented resolution of the time between two events.
pub const TIMER_RESOLUTION_NS: u64 = 500;

pub const PROMISES: Promises = Promises {
    buffers: false,
    pointer_query: true,
    shared_contexts: false,
    events_across_contexts: true,
    copies_across_contexts: true,
    empty_range: EmptyRange::Unspecified,
    refuses_large_group: true,
    refuses_large_grid: true,
    timeline: Timeline::Queue,
    profiling_off_error: Some("CUDA_ERROR_INVALID_HANDLE"),
};

pub struct Device {
    pub api: &'static Table,
    pub index: usize,
    pub id: CUdevice,
}

pub fn enumerate() -> Result<Vec<Device>> {
    let library = Library::open(&["libcuda.so.1"])?;
    // SAFETY: this is CUDA's driver library.
    let api = unsafe { Table::load(|name| library.symbol(name)) };
    // SAFETY: the flags must be 0.
    let started = unsafe { api.cuInit(0) };
    let none = failed_with(&started, CUDA_ERROR_NO_DEVICE)
        || failed_with(&started, CUDA_ERROR_STUB_LIBRARY);
    started.map_err(|error| {
        if none {
            Error::NoDevice(error.to_string())
        } else {
            error
        }
    })?;
    // SAFETY: `output` passes a place for the result, here and below.
    let count = output(0, |count| unsafe { api.cuDeviceGetCount(count) })?;
    if count <= 0 {
        return Err(Error::NoDevice("CUDA finds no device".into()));
    }
    let device = |ordinal| {
        // SAFETY: as above.
        let id = output(0, |id| unsafe { api.cuDeviceGet(id, ordinal) })?;
        Ok(Device {
            api,
            index: ordinal as usize,
            id,
        })
    };
    (0..count).map(device).collect()
}

/// The driver's own version, such as `580.178.04`, which only NVML tells.
fn driver_version() -> Result<String> {
    let library = Library::open(&["libnvidia-ml.so.1"])?;
    let mut version = [0_u8; 80];
    // SAFETY: this is NVML, it is started first, and the buffer is as long as is said.
    unsafe {
        let nvml = nvml::Table::load(|name| library.symbol(name));
        nvml.nvmlInit_v2()?;
        nvml.nvmlSystemGetDriverVersion(version.as_mut_ptr().cast(), version.len() as _)
            .and(nvml.nvmlShutdown())?;
    }
    Ok(ffi::text(&version))
}

impl Device {
    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        // SAFETY: `output` passes a place for the result.
        output(0, |value| unsafe {
            self.api.cuDeviceGetAttribute(value, attribute, self.id)
        })
        .map(i32::cast_unsigned)
    }

    fn has(&self, attribute: CUdevice_attribute) -> Result<bool> {
        Ok(self.attribute(attribute)? != 0)
    }

    /// The compute capability as in `sm_90`.
    pub fn capability(&self) -> Result<u32> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(major * 10 + self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    pub fn identity(&self) -> Result<Identity> {
        static DRIVER: LazyLock<Result<String>> = LazyLock::new(driver_version);
        let Self { api, index, id } = *self;
        let mut name = [0_u8; 256];
        // SAFETY: the buffer is as long as is said.
        unsafe { api.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as _, id) }?;
        // SAFETY: `output` passes a place for the result.
        let version = output(0, |version| unsafe { api.cuDriverGetVersion(version) })?;
        let runtime = format!("{}.{}", version / 1000, version % 1000 / 10);
        // The second version tells MIG instances apart.
        let get_uuid = if api.cuDeviceGetUuid_v2.is_some() {
            Table::cuDeviceGetUuid_v2
        } else {
            Table::cuDeviceGetUuid
        };
        // SAFETY: as above.
        let uuid = output(CUuuid::default(), |uuid| unsafe { get_uuid(api, uuid, id) })?;
        let pci = [
            CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
            CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
            CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        ];
        let [domain, bus, slot] = pci.map(|part| self.attribute(part));
        Ok(Identity {
            index,
            device_type: DeviceType::Gpu,
            name: ffi::text(&name),
            vendor: "NVIDIA Corporation".into(),
            platform: "NVIDIA CUDA".into(),
            driver_name: "nvidia".into(),
            driver: DRIVER.clone().unwrap_or_else(|_| format!("CUDA {runtime}")),
            runtime: Some(runtime),
            arch: Some(format!("sm_{}", self.capability()?)),
            uuid: uuid_text(ffi::bytes_of(uuid.bytes)),
            pci: Some(pci_address(domain?, bus?, slot?, 0)),
        })
    }

    pub fn aspect(&self, aspect: Aspect) -> Result<bool> {
        let with_host = |kind| Ok(self.atomic_scope(kind)? == Some(Scope::System));
        match aspect {
            Aspect::Cpu | Aspect::Accelerator => Ok(false),
            Aspect::Gpu | Aspect::Fp64 | Aspect::Atomic64 | Aspect::QueueProfiling => Ok(true),
            // The driver compiles and links PTX.
            Aspect::OnlineCompiler | Aspect::OnlineLinker => Ok(true),
            Aspect::Fp16 => Ok(self.capability()? >= 53),
            Aspect::Image => self.has(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH),
            Aspect::UsmDeviceAllocations => self.can_use(MemoryKind::Device),
            Aspect::UsmHostAllocations => self.can_use(MemoryKind::Host),
            Aspect::UsmSharedAllocations => self.can_use(MemoryKind::Shared),
            Aspect::UsmSystemAllocations => self.can_use(MemoryKind::Plain),
            Aspect::UsmAtomicHostAllocations => with_host(MemoryKind::Host),
            Aspect::UsmAtomicSharedAllocations => with_host(MemoryKind::Shared),
        }
    }

    /// Whether kernels can use such memory, by the address that the host has for it.
    fn can_use(&self, kind: MemoryKind) -> Result<bool> {
        let unified = self.has(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)?;
        Ok(match kind {
            MemoryKind::Device => unified,
            MemoryKind::Host => unified && self.has(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY)?,
            MemoryKind::Shared => self.has(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY)?,
            MemoryKind::Plain => self.has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)?,
            MemoryKind::Buffer | MemoryKind::SubBuffer => false,
        })
    }

    pub fn atomic_scope(&self, kind: MemoryKind) -> Result<Option<Scope>> {
        if !self.can_use(kind)? {
            return Ok(None);
        }
        let with_host = match kind {
            MemoryKind::Host => self.has(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED)?,
            MemoryKind::Shared => self.has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?,
            _ => kind == MemoryKind::Plain,
        };
        Ok(Some(if with_host {
            Scope::System
        } else {
            Scope::Device
        }))
    }

    pub fn limit(&self, limit: Limit) -> Result<Option<u64>> {
        let attribute = match limit {
            Limit::ComputeUnits => CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            Limit::LocalMemory => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
            Limit::MaxPitch => CU_DEVICE_ATTRIBUTE_MAX_PITCH,
            Limit::MaxGroupSize => CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            Limit::MaxGroupSizeX => CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
            Limit::MaxGroupSizeY => CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
            Limit::MaxGroupSizeZ => CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
            Limit::MaxGroupsX => CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
            Limit::MaxGroupsY => CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
            Limit::MaxGroupsZ => CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
            Limit::TimerResolutionNs => return Ok(Some(TIMER_RESOLUTION_NS)),
            Limit::MaxAllocation | Limit::SubBufferAlignment | Limit::MaxItems => return Ok(None),
            Limit::GlobalMemory => {
                // SAFETY: `output` passes a place for the result.
                let size = output(0, |size| unsafe {
                    self.api.cuDeviceTotalMem_v2(size, self.id)
                })?;
                return Ok(Some(size as u64));
            }
        };
        Ok(Some(self.attribute(attribute)?.into()))
    }

    pub fn peering(&self, peer: &Self) -> Result<Peering> {
        let Self { api, id, .. } = *self;
        // SAFETY: `output` passes a place for the result.
        let ask = |can| unsafe { api.cuDeviceCanAccessPeer(can, id, peer.id) };
        let access = output(0, ask)? != 0;
        let native = CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED;
        // SAFETY: as above.
        let ask = |has| unsafe { api.cuDeviceGetP2PAttribute(has, native, id, peer.id) };
        Ok(Peering {
            access,
            atomics: access && output(0, ask)? != 0,
        })
    }
}
