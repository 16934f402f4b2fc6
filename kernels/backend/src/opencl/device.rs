//! Finds OpenCL devices and asks them questions.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use super::raw::*;
use crate::ffi::{self, Library, output};
use crate::{
    Aspect, Clocks, DeviceType, EmptyRange, Error, Identity, Limit, MemoryKind, Peering, Promises,
    Result, Scope, Timeline, pci_address, uuid_text,
};

pub struct Device {
    /// The loader's functions, with the extensions of this device's platform.
    pub api: &'static Table,
    pub index: usize,
    pub id: cl_device_id,
    pub platform: cl_platform_id,
    pub version: (u32, u32),
    /// Whether it has Intel's USM, which is then used instead of SVM.
    pub usm: bool,
    pub extensions: String,
}

/// The bytes that a `clGet…Info` call gives, when called with a size, a place and a place for a size.
pub fn info_bytes(get: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; output(0, |size| get(0, null_mut(), size))?];
    if !bytes.is_empty() {
        get(bytes.len(), bytes.as_mut_ptr().cast(), null_mut())?;
    }
    Ok(bytes)
}

/// The number or struct that such a call gives.
pub fn info<T: Default>(get: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<T> {
    output(T::default(), |value| {
        get(size_of::<T>(), value.cast(), null_mut())
    })
}

/// The handles that a `clGet…IDs` call lists. It says `none` when there are none.
fn list(
    none: cl_int,
    get: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<()>,
) -> Result<Vec<*mut c_void>> {
    let count = match output(0, |count| get(0, null_mut(), count)) {
        Ok(0) => return Ok(Vec::new()),
        Err(Error::Driver { code, .. }) if code == i64::from(none) => return Ok(Vec::new()),
        count => count?,
    };
    let mut handles = vec![null_mut(); count as usize];
    get(count, handles.as_mut_ptr(), null_mut())?;
    Ok(handles)
}

pub fn enumerate() -> Result<Vec<Device>> {
    let library = Library::open(&["libOpenCL.so.1", "libOpenCL.so"])?;
    // SAFETY: this is an OpenCL loader.
    let loader = unsafe { Table::load(|name| library.symbol(name)) };
    // SAFETY: `list` gives room for as many as it says.
    let get = |room, platforms, count| unsafe { loader.clGetPlatformIDs(room, platforms, count) };
    let mut devices = Vec::new();
    for platform in list(CL_PLATFORM_NOT_FOUND_KHR, get)? {
        let api = platform_table(library, loader, platform);
        // SAFETY: as above, and the platform is the loader's.
        let get = |room, ids, count| unsafe {
            api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, ids, count)
        };
        for id in list(CL_DEVICE_NOT_FOUND, get)? {
            devices.push(Device::new(api, devices.len(), platform, id)?);
        }
    }
    if devices.is_empty() {
        return Err(Error::NoDevice("the OpenCL loader finds no device".into()));
    }
    Ok(devices)
}

fn platform_table(library: Library, loader: &Table, platform: cl_platform_id) -> &'static Table {
    let find = |name: &CStr| {
        if !name.to_bytes().ends_with(b"INTEL") {
            return library.symbol(name);
        }
        // SAFETY: the platform is the loader's, and the name is a C string.
        let found =
            unsafe { loader.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()) };
        found.unwrap_or(null_mut())
    };
    // SAFETY: both sources give OpenCL's functions by name.
    unsafe { Table::load(find) }
}

/// The first `MAJOR.MINOR` in a text such as `OpenCL 3.0 CUDA`.
pub fn version_in(text: &str) -> (u32, u32) {
    let parse = |word: &str| {
        let (major, minor) = word.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    text.split_whitespace().find_map(parse).unwrap_or((1, 0))
}

impl Device {
    fn new(
        api: &'static Table,
        index: usize,
        platform: cl_platform_id,
        id: cl_device_id,
    ) -> Result<Self> {
        let extensions = String::new();
        let mut device = Self {
            api,
            index,
            id,
            platform,
            version: (1, 0),
            usm: false,
            extensions,
        };
        device.version = version_in(&device.text(CL_DEVICE_VERSION)?);
        device.extensions = device.text(CL_DEVICE_EXTENSIONS)?;
        device.usm = device.has("cl_intel_unified_shared_memory");
        Ok(device)
    }

    pub fn query(
        &self,
        name: cl_device_info,
    ) -> impl Fn(usize, *mut c_void, *mut usize) -> Result<()> {
        // SAFETY: `info` and `info_bytes` pass places of the size that they say.
        move |size, value, size_out| unsafe {
            self.api
                .clGetDeviceInfo(self.id, name, size, value, size_out)
        }
    }

    fn query_platform(
        &self,
        name: cl_platform_info,
    ) -> impl Fn(usize, *mut c_void, *mut usize) -> Result<()> {
        // SAFETY: as in `query`.
        move |size, value, size_out| unsafe {
            self.api
                .clGetPlatformInfo(self.platform, name, size, value, size_out)
        }
    }

    pub fn bytes(&self, name: cl_device_info) -> Result<Vec<u8>> {
        info_bytes(self.query(name))
    }

    pub fn text(&self, name: cl_device_info) -> Result<String> {
        Ok(ffi::text(&info_bytes(self.query(name))?))
    }

    /// A `cl_uint` or a `cl_bool`.
    pub fn small(&self, name: cl_device_info) -> Result<cl_uint> {
        info(self.query(name))
    }

    /// A `cl_ulong`, a bit field or a `size_t`.
    pub fn large(&self, name: cl_device_info) -> Result<cl_ulong> {
        info(self.query(name))
    }

    fn sizes(&self, name: cl_device_info) -> Result<Vec<u64>> {
        let bytes = info_bytes(self.query(name))?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_ne_bytes(*word))
            .collect())
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extensions
            .split_whitespace()
            .any(|name| name == extension)
    }

    fn device_type(&self) -> Result<DeviceType> {
        Ok(match self.large(CL_DEVICE_TYPE)? {
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceType::Cpu,
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceType::Gpu,
            _ => DeviceType::Accelerator,
        })
    }

    pub fn identity(&self) -> Result<Identity> {
        let device_type = self.device_type()?;
        let name = self.text(CL_DEVICE_NAME)?;
        let platform = ffi::text(&info_bytes(self.query_platform(CL_PLATFORM_NAME))?);
        // A CPU driver's devices are no cards, and their UUIDs are all alike.
        let card_has = |extension| device_type != DeviceType::Cpu && self.has(extension);
        let uuid =
            card_has("cl_khr_device_uuid").then(|| info(self.query(CL_DEVICE_UUID_KHR)).ok());
        let pci = card_has("cl_khr_pci_bus_info")
            .then(|| info(self.query(CL_DEVICE_PCI_BUS_INFO_KHR)).ok());
        Ok(Identity {
            index: self.index,
            device_type,
            vendor: self.text(CL_DEVICE_VENDOR)?,
            driver_name: harness_model::opencl_driver_name(&platform, device_type),
            driver: self.text(CL_DRIVER_VERSION)?,
            runtime: Some(format!("{}.{}", self.version.0, self.version.1)),
            arch: self.arch(&name),
            uuid: uuid.flatten().and_then(uuid_text),
            pci: pci.flatten().map(|pci: cl_device_pci_bus_info_khr| {
                pci_address(
                    pci.pci_domain,
                    pci.pci_bus,
                    pci.pci_device,
                    pci.pci_function,
                )
            }),
            name,
            platform,
        })
    }

    fn arch(&self, name: &str) -> Option<String> {
        if self.has("cl_nv_device_attribute_query") {
            let major = self.small(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).ok()?;
            let minor = self.small(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV).ok()?;
            return Some(format!("sm_{major}{minor}"));
        }
        // AMD names a device for its target, such as `gfx90a:xnack-`.
        name.split(':')
            .next()
            .filter(|target| target.starts_with("gfx"))
            .map(String::from)
    }

    pub fn aspect(&self, aspect: Aspect) -> Result<bool> {
        let with_host = |kind| Ok(self.atomic_scope(kind)? == Some(Scope::System));
        match aspect {
            Aspect::Cpu => Ok(self.device_type()? == DeviceType::Cpu),
            Aspect::Gpu => Ok(self.device_type()? == DeviceType::Gpu),
            Aspect::Accelerator => Ok(self.device_type()? == DeviceType::Accelerator),
            Aspect::Fp16 => Ok(self.has("cl_khr_fp16")),
            Aspect::Fp64 => Ok(self.has("cl_khr_fp64")),
            Aspect::Atomic64 => {
                Ok(self.has("cl_khr_int64_base_atomics")
                    && self.has("cl_khr_int64_extended_atomics"))
            }
            Aspect::Image => Ok(self.small(CL_DEVICE_IMAGE_SUPPORT)? != CL_FALSE),
            Aspect::OnlineCompiler => Ok(self.small(CL_DEVICE_COMPILER_AVAILABLE)? != CL_FALSE),
            Aspect::OnlineLinker => {
                Ok(self.version >= (1, 2) && self.small(CL_DEVICE_LINKER_AVAILABLE)? != CL_FALSE)
            }
            Aspect::QueueProfiling => Ok(self.large(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)?
                & CL_QUEUE_PROFILING_ENABLE
                != 0),
            Aspect::UsmDeviceAllocations => self.can_use(MemoryKind::Device),
            Aspect::UsmHostAllocations => self.can_use(MemoryKind::Host),
            Aspect::UsmSharedAllocations => self.can_use(MemoryKind::Shared),
            Aspect::UsmSystemAllocations => self.can_use(MemoryKind::Plain),
            Aspect::UsmAtomicHostAllocations => with_host(MemoryKind::Host),
            Aspect::UsmAtomicSharedAllocations => with_host(MemoryKind::Shared),
        }
    }

    /// Whether the device has any of these SVM capabilities.
    pub fn has_svm(&self, capabilities: cl_bitfield) -> Result<bool> {
        Ok(self.version >= (2, 0) && self.large(CL_DEVICE_SVM_CAPABILITIES)? & capabilities != 0)
    }

    /// What kernels can do with a kind of memory, in the bits of Intel's USM.
    fn capabilities(&self, kind: MemoryKind) -> Result<cl_bitfield> {
        const ON_DEVICE: cl_bitfield =
            CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
        let (usm_query, svm) = match kind {
            MemoryKind::Buffer | MemoryKind::SubBuffer => return Ok(ON_DEVICE),
            MemoryKind::Device => (
                CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            ),
            MemoryKind::Host => (
                CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            ),
            MemoryKind::Shared => (
                CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            ),
            MemoryKind::Plain => (
                CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
            ),
        };
        if self.usm {
            return self.large(usm_query);
        }
        Ok(
            match (self.has_svm(svm)?, self.has_svm(CL_DEVICE_SVM_ATOMICS)?) {
                (false, _) => 0,
                (true, false) => ON_DEVICE,
                (true, true) => ON_DEVICE | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
            },
        )
    }

    fn can_use(&self, kind: MemoryKind) -> Result<bool> {
        Ok(self.capabilities(kind)? & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL != 0)
    }

    /// The widest scope that kernels can name. With none, there are only the atomics of 1.x.
    pub fn language_scope(&self) -> Result<Option<Scope>> {
        if self.version < (3, 0) {
            let language = version_in(&self.text(CL_DEVICE_OPENCL_C_VERSION)?);
            return Ok((language >= (2, 0)).then_some(Scope::System));
        }
        // Some drivers claim a scope in the API that their compiler lacks.
        let capabilities = self.large(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES)?;
        let features = self.language_features()?;
        let claims = |bit: cl_bitfield, feature: &str| {
            capabilities & bit != 0 && features.iter().any(|name| name == feature)
        };
        let device = claims(
            CL_DEVICE_ATOMIC_SCOPE_DEVICE,
            "__opencl_c_atomic_scope_device",
        );
        let system = claims(
            CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
            "__opencl_c_atomic_scope_all_devices",
        );
        Ok(device.then_some(if system { Scope::System } else { Scope::Device }))
    }

    pub fn atomic_scope(&self, kind: MemoryKind) -> Result<Option<Scope>> {
        let capabilities = self.capabilities(kind)?;
        if capabilities & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL == 0 {
            return Ok(None);
        }
        let with_host = kind.host_can_address()
            && capabilities & CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL != 0
            && self.language_scope()? == Some(Scope::System);
        // The atomics of 1.x, which every device has, hold across the device.
        Ok(Some(if with_host {
            Scope::System
        } else {
            Scope::Device
        }))
    }

    pub fn limit(&self, limit: Limit) -> Result<Option<u64>> {
        let group_size = |d: usize| Ok(self.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.get(d).copied());
        Ok(Some(match limit {
            Limit::ComputeUnits => self.small(CL_DEVICE_MAX_COMPUTE_UNITS)?.into(),
            Limit::GlobalMemory => self.large(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            Limit::LocalMemory => self.large(CL_DEVICE_LOCAL_MEM_SIZE)?,
            Limit::MaxAllocation => self.large(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            Limit::SubBufferAlignment => (self.small(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? / 8).into(),
            Limit::MaxGroupSize => self.large(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            Limit::MaxGroupSizeX => return group_size(0),
            Limit::MaxGroupSizeY => return group_size(1),
            Limit::MaxGroupSizeZ => return group_size(2),
            Limit::MaxItems if self.small(CL_DEVICE_ADDRESS_BITS)? == 32 => u32::MAX.into(),
            Limit::TimerResolutionNs => self.large(CL_DEVICE_PROFILING_TIMER_RESOLUTION)?,
            Limit::MaxItems | Limit::MaxPitch => return Ok(None),
            Limit::MaxGroupsX | Limit::MaxGroupsY | Limit::MaxGroupsZ => return Ok(None),
        }))
    }

    pub fn sub_group_sizes(&self) -> Result<Vec<u64>> {
        if self.has("cl_intel_required_subgroup_size") {
            let sizes = self.sizes(CL_DEVICE_SUB_GROUP_SIZES_INTEL)?;
            crate::trace::expect_other_answer("the first sub-group size", 0);
            Ok(sizes)
        } else if self.has("cl_nv_device_attribute_query") {
            Ok(vec![self.small(CL_DEVICE_WARP_SIZE_NV)?.into()])
        } else {
            Ok(Vec::new())
        }
    }

    pub fn promises(&self) -> Promises {
        Promises {
            buffers: true,
            pointer_query: self.usm,
            shared_contexts: true,
            events_across_contexts: false,
            copies_across_contexts: false,
            empty_range: if self.version >= (2, 1) {
                EmptyRange::Succeeds
            } else {
                EmptyRange::Fails
            },
            refuses_large_group: true,
            refuses_large_grid: false,
            timeline: Timeline::Device,
            profiling_off_error: Some("CL_PROFILING_INFO_NOT_AVAILABLE"),
        }
    }

    /// SVM belongs to a context, so to all its devices. USM device memory is promised to one only.
    pub fn peering(&self, peer: &Self) -> Result<Peering> {
        let svm = |device: &Self| Ok(!device.usm && device.can_use(MemoryKind::Device)?);
        let siblings = self.platform == peer.platform && self.id != peer.id;
        Ok(Peering {
            access: siblings && svm(self)? && svm(peer)?,
            atomics: false,
        })
    }

    pub fn clocks(&self) -> Result<Option<Clocks>> {
        let resolution = self.query_platform(CL_PLATFORM_HOST_TIMER_RESOLUTION);
        if self.version < (2, 1) || info::<cl_ulong>(resolution)? == 0 {
            return Ok(None);
        }
        let (mut device, mut host) = (0, 0);
        // SAFETY: both places hold a `cl_ulong`.
        unsafe {
            self.api
                .clGetDeviceAndHostTimer(self.id, &mut device, &mut host)
        }?;
        Ok(Some(Clocks { device, host }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drivers_are_named_for_their_platform() {
        for (platform, device_type, name) in [
            ("Portable Computing Language", DeviceType::Cpu, "pocl"),
            ("Intel(R) OpenCL", DeviceType::Cpu, "intel-cpu"),
            ("Intel(R) OpenCL Graphics", DeviceType::Gpu, "intel-gpu"),
            ("NVIDIA CUDA", DeviceType::Gpu, "nvidia"),
            (
                "AMD Accelerated Parallel Processing",
                DeviceType::Gpu,
                "amd",
            ),
        ] {
            assert_eq!(
                harness_model::opencl_driver_name(platform, device_type),
                name
            );
        }
    }
}
