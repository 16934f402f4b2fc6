//! Finds the devices of every driver, and answers questions about one.

use std::cell::{Cell, OnceCell};
use std::ptr::null_mut;

use super::event::Timer;
use super::raw::{self, Table};
use super::structure;
use crate::ffi::{bytes_of, output, text};
use crate::{
    Aspect, Clocks, DeviceType, EmptyRange, Error, Identity, Limit, MemoryKind, Peering, Promises,
    Result, Scope, Timeline, pci_address, uuid_text,
};

const INTEL: u32 = 0x8086;

pub const PROMISES: Promises = Promises {
    buffers: false,
    pointer_query: true,
    shared_contexts: true,
    events_across_contexts: false,
    copies_across_contexts: false,
    empty_range: EmptyRange::Unspecified,
    refuses_large_group: true,
    refuses_large_grid: false,
    timeline: Timeline::Event,
    profiling_off_error: None,
};

pub struct Device {
    api: &'static Table,
    pub driver: raw::ze_driver_handle_t,
    pub handle: raw::ze_device_handle_t,
    engine: OnceCell<Engine>,
    /// The last reading of the clock, with the bits that the device's counter lacks.
    ticks: Cell<u64>,
}

/// The group of queues that runs kernels.
#[derive(Clone, Copy)]
pub struct Engine {
    pub ordinal: u32,
    pub max_pattern: usize,
}

pub fn all(api: &'static Table) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    // SAFETY: `list` passes a count, and null or room for that many.
    for driver in list(null_mut(), |count, out| unsafe {
        api.zeDriverGet(count, out)
    })? {
        // SAFETY: as above, with a driver that the loader just listed.
        let handles = list(null_mut(), |count, out| unsafe {
            api.zeDeviceGet(driver, count, out)
        })?;
        devices.extend(handles.into_iter().map(|handle| Device {
            api,
            driver,
            handle,
            engine: OnceCell::new(),
            ticks: Cell::new(0),
        }));
    }
    Ok(devices)
}

/// Asks how many there are, then for them. Each starts as `blank`.
fn list<T: Clone>(blank: T, get: impl Fn(*mut u32, *mut T) -> Result<()>) -> Result<Vec<T>> {
    let mut count = output(0, |count| get(count, null_mut()))?;
    let mut items = vec![blank; count as usize];
    if count > 0 {
        get(&raw mut count, items.as_mut_ptr())?;
    }
    items.truncate(count as usize);
    Ok(items)
}

/// A query that fills one structure for the device.
type Query<T> = unsafe fn(&Table, raw::ze_device_handle_t, *mut T) -> Result<()>;

impl Device {
    fn ask<T>(&self, query: Query<T>, blank: T) -> Result<T> {
        // SAFETY: devices last as long as the process, and the structure has its type set.
        output(blank, |out| unsafe { query(self.api, self.handle, out) })
    }

    pub fn properties(&self) -> Result<raw::ze_device_properties_t> {
        let blank = structure!(ze_device_properties_t: ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
        self.ask(Table::zeDeviceGetProperties, blank)
    }

    fn compute(&self) -> Result<raw::ze_device_compute_properties_t> {
        let blank =
            structure!(ze_device_compute_properties_t: ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
        self.ask(Table::zeDeviceGetComputeProperties, blank)
    }

    pub fn modules(&self) -> Result<raw::ze_device_module_properties_t> {
        let blank =
            structure!(ze_device_module_properties_t: ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
        self.ask(Table::zeDeviceGetModuleProperties, blank)
    }

    pub fn access(&self) -> Result<raw::ze_device_memory_access_properties_t> {
        let blank = structure!(
            ze_device_memory_access_properties_t: ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES
        );
        self.ask(Table::zeDeviceGetMemoryAccessProperties, blank)
    }

    fn api_version(&self) -> Result<raw::ze_api_version_t> {
        // SAFETY: drivers last as long as the process.
        output(0, |out| unsafe {
            self.api.zeDriverGetApiVersion(self.driver, out)
        })
    }

    pub fn is_intel(&self) -> Result<bool> {
        Ok(self.properties()?.vendorId == INTEL)
    }

    pub fn engine(&self) -> Result<Engine> {
        if let Some(engine) = self.engine.get() {
            return Ok(*engine);
        }
        let blank = structure!(
            ze_command_queue_group_properties_t: ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES
        );
        // SAFETY: `list` passes a count, and null or that many structures with their type set.
        let groups = list(blank, |count, out| unsafe {
            self.api
                .zeDeviceGetCommandQueueGroupProperties(self.handle, count, out)
        })?;
        let (ordinal, group) = (0..)
            .zip(groups)
            .find(|(_, group)| group.flags & raw::ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0)
            .ok_or_else(|| Error::Unsupported("the device has no queue for kernels".into()))?;
        let max_pattern = group.maxMemoryFillPatternSize;
        Ok(*self.engine.get_or_init(|| Engine {
            ordinal,
            max_pattern,
        }))
    }

    pub fn identity(&self, index: usize) -> Result<Identity> {
        let properties = self.properties()?;
        let blank = structure!(ze_driver_properties_t: ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
        // SAFETY: drivers last as long as the process, and the structure has its type set.
        let driver = output(blank, |out| unsafe {
            self.api.zeDriverGetProperties(self.driver, out)
        })?;
        let (version, api) = (driver.driverVersion, self.api_version()?);
        // Only Intel is known to pack three numbers into the version.
        let (vendor, driver_name, driver) = match properties.vendorId {
            INTEL => {
                let dotted = format!(
                    "{}.{}.{}",
                    version >> 24,
                    version >> 16 & 0xff,
                    version & 0xffff
                );
                ("Intel".into(), "intel-gpu".into(), dotted)
            }
            other => (
                format!("{other:#06x}"),
                format!("vendor-{other:04x}"),
                version.to_string(),
            ),
        };
        Ok(Identity {
            index,
            device_type: device_type(&properties),
            name: text(&bytes_of(properties.name)),
            vendor,
            platform: "Level Zero".into(),
            driver_name,
            driver,
            runtime: Some(format!("{}.{}", api >> 16, api & 0xffff)),
            arch: None,
            uuid: uuid_text(properties.uuid.id),
            pci: self.pci(),
        })
    }

    /// `None` where the loader or the driver lacks the extension.
    fn pci(&self) -> Option<String> {
        let blank = structure!(ze_pci_ext_properties_t: ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES);
        let at = self
            .ask(Table::zeDevicePciGetPropertiesExt, blank)
            .ok()?
            .address;
        Some(pci_address(at.domain, at.bus, at.device, at.function))
    }

    pub fn aspect(&self, aspect: Aspect) -> Result<bool> {
        let is = |wanted| Ok(device_type(&self.properties()?) == wanted);
        let computes = |flag| Ok(self.modules()?.flags & flag != 0);
        let has = |kind| Ok(self.capabilities(kind)? & raw::ZE_MEMORY_ACCESS_CAP_FLAG_RW != 0);
        let shares_atomics = |kind| Ok(self.atomic_scope(kind)? == Some(Scope::System));
        match aspect {
            Aspect::Cpu => is(DeviceType::Cpu),
            Aspect::Gpu => is(DeviceType::Gpu),
            Aspect::Accelerator => is(DeviceType::Accelerator),
            Aspect::Fp16 => computes(raw::ZE_DEVICE_MODULE_FLAG_FP16),
            Aspect::Fp64 => computes(raw::ZE_DEVICE_MODULE_FLAG_FP64),
            Aspect::Atomic64 => computes(raw::ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS),
            Aspect::Image => {
                let blank = structure!(ze_device_image_properties_t: ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES);
                Ok(self
                    .ask(Table::zeDeviceGetImageProperties, blank)?
                    .maxImageDims2D
                    > 0)
            }
            Aspect::OnlineCompiler | Aspect::OnlineLinker => {
                Ok(self.modules()?.spirvVersionSupported != 0)
            }
            Aspect::QueueProfiling => Ok(self.properties()?.kernelTimestampValidBits > 0),
            Aspect::UsmDeviceAllocations => has(MemoryKind::Device),
            Aspect::UsmHostAllocations => has(MemoryKind::Host),
            Aspect::UsmSharedAllocations => has(MemoryKind::Shared),
            Aspect::UsmSystemAllocations => has(MemoryKind::Plain),
            Aspect::UsmAtomicHostAllocations => shares_atomics(MemoryKind::Host),
            Aspect::UsmAtomicSharedAllocations => shares_atomics(MemoryKind::Shared),
        }
    }

    fn capabilities(&self, kind: MemoryKind) -> Result<u32> {
        let access = self.access()?;
        Ok(match kind {
            MemoryKind::Device => access.deviceAllocCapabilities,
            MemoryKind::Host => access.hostAllocCapabilities,
            MemoryKind::Shared => access.sharedSingleDeviceAllocCapabilities,
            MemoryKind::Plain => access.sharedSystemAllocCapabilities,
            MemoryKind::Buffer | MemoryKind::SubBuffer => 0,
        })
    }

    pub fn atomic_scope(&self, kind: MemoryKind) -> Result<Option<Scope>> {
        let capabilities = self.capabilities(kind)?;
        let concurrent = capabilities & raw::ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC != 0;
        if concurrent && kind.host_can_address() {
            return Ok(Some(Scope::System));
        }
        Ok((capabilities & raw::ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC != 0).then_some(Scope::Device))
    }

    pub fn limit(&self, limit: Limit) -> Result<Option<u64>> {
        Ok(Some(match limit {
            Limit::ComputeUnits => {
                let all = self.properties()?;
                [
                    all.numSlices,
                    all.numSubslicesPerSlice,
                    all.numEUsPerSubslice,
                ]
                .map(u64::from)
                .iter()
                .product()
            }
            Limit::GlobalMemory => self.total_memory()?,
            Limit::LocalMemory => self.compute()?.maxSharedLocalMemory.into(),
            Limit::MaxAllocation => self.properties()?.maxMemAllocSize,
            Limit::MaxPitch => u32::MAX.into(),
            Limit::MaxGroupSize => self.compute()?.maxTotalGroupSize.into(),
            Limit::MaxGroupSizeX => self.compute()?.maxGroupSizeX.into(),
            Limit::MaxGroupSizeY => self.compute()?.maxGroupSizeY.into(),
            Limit::MaxGroupSizeZ => self.compute()?.maxGroupSizeZ.into(),
            Limit::MaxGroupsX => self.compute()?.maxGroupCountX.into(),
            Limit::MaxGroupsY => self.compute()?.maxGroupCountY.into(),
            Limit::MaxGroupsZ => self.compute()?.maxGroupCountZ.into(),
            Limit::TimerResolutionNs => self.timer()?.resolution(),
            Limit::SubBufferAlignment | Limit::MaxItems => return Ok(None),
        }))
    }

    fn total_memory(&self) -> Result<u64> {
        let blank =
            structure!(ze_device_memory_properties_t: ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        // SAFETY: `list` passes a count, and null or that many structures with their type set.
        let memories = list(blank, |count, out| unsafe {
            self.api
                .zeDeviceGetMemoryProperties(self.handle, count, out)
        })?;
        Ok(memories.iter().map(|memory| memory.totalSize).sum())
    }

    pub fn sub_group_sizes(&self) -> Result<Vec<u64>> {
        let compute = self.compute()?;
        let sizes = compute
            .subGroupSizes
            .into_iter()
            .take(compute.numSubGroupSizes as usize);
        Ok(sizes.map(u64::from).collect())
    }

    pub fn peering(&self, peer: &Self) -> Result<Peering> {
        // SAFETY: both devices are of one driver.
        let reaches = |out| unsafe {
            self.api
                .zeDeviceCanAccessPeer(self.handle, peer.handle, out)
        };
        if self.driver != peer.driver || output(0, reaches)? == 0 {
            return Ok(Peering::default());
        }
        let blank = structure!(ze_device_p2p_properties_t: ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES);
        // SAFETY: as above, and the structure has its type set.
        let link = output(blank, |out| unsafe {
            self.api
                .zeDeviceGetP2PProperties(self.handle, peer.handle, out)
        })?;
        let access = link.flags & raw::ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS != 0;
        Ok(Peering {
            access,
            atomics: access && link.flags & raw::ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS != 0,
        })
    }

    /// From version 1.2 a driver gives the exact frequency; before, whole nanoseconds a tick.
    pub fn timer(&self) -> Result<Timer> {
        if self.api_version()? < raw::ZE_API_VERSION_1_2 {
            let properties = self.properties()?;
            return Ok(Timer::new(
                properties.timerResolution,
                1,
                properties.kernelTimestampValidBits,
            ));
        }
        let blank = structure!(ze_device_properties_t: ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2);
        let properties = self.ask(Table::zeDeviceGetProperties, blank)?;
        Ok(Timer::new(
            1_000_000_000,
            properties.timerResolution,
            properties.kernelTimestampValidBits,
        ))
    }

    pub fn clocks(&self) -> Result<Option<Clocks>> {
        let timer = self
            .timer()?
            .with_valid_bits(self.properties()?.timestampValidBits);
        let (mut host, mut ticks) = (0, 0);
        // SAFETY: both point at numbers.
        match unsafe {
            self.api
                .zeDeviceGetGlobalTimestamps(self.handle, &raw mut host, &raw mut ticks)
        } {
            Err(error) if error.is(raw::ZE_RESULT_ERROR_UNSUPPORTED_FEATURE) => {
                return Ok(None);
            }
            other => other?,
        }
        self.ticks.set(timer.unwrap_after(self.ticks.get(), ticks));
        Ok(Some(Clocks {
            device: timer.nanoseconds(self.ticks.get()),
            host,
        }))
    }
}

fn device_type(properties: &raw::ze_device_properties_t) -> DeviceType {
    match properties.r#type {
        raw::ZE_DEVICE_TYPE_GPU => DeviceType::Gpu,
        raw::ZE_DEVICE_TYPE_CPU => DeviceType::Cpu,
        _ => DeviceType::Accelerator,
    }
}
