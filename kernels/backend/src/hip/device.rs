//! Questions about a device, and peer access.

use std::ffi::c_int;

use super::Hip;
use super::raw::{self, before_6, from_6};
use crate::ffi::{bytes_of, output, text};
use crate::{
    Aspect, DeviceType, EmptyRange, Identity, Limit, MemoryKind, Peering, Promises, Result, Scope,
    Timeline, uuid_text,
};

/// The step of an event's time, as documented.
pub const TIMER_RESOLUTION_NS: u64 = 1000;

pub const PROMISES: Promises = Promises {
    buffers: false,
    pointer_query: true,
    shared_contexts: false,
    events_across_contexts: true,
    copies_across_contexts: true,
    empty_range: EmptyRange::Fails,
    refuses_large_group: true,
    // ROCm 5.7 to 6.2 cut the number of items in y and z to 32 bits without a word.
    refuses_large_grid: false,
    timeline: Timeline::Queue,
    profiling_off_error: Some("hipErrorInvalidHandle"),
};

pub fn attribute(hip: &Hip, device: usize, which: raw::hipDeviceAttribute_t) -> Result<u64> {
    // SAFETY: it writes one number.
    let value = output(0, |out| unsafe {
        hip.runtime
            .api
            .hipDeviceGetAttribute(out, which, device as c_int)
    })?;
    Ok(value.cast_unsigned().into())
}

/// The device's name, and its target with features: `gfx90a:sramecc+:xnack-`.
pub fn name_and_target(hip: &Hip, device: usize) -> Result<(String, String)> {
    let (library, device) = (hip.runtime.library, device as c_int);
    // SAFETY: each version's function fills that version's structure.
    let (name, target) = unsafe {
        if hip.runtime.major < 6 {
            let api = before_6::Table::load(|name| library.symbol(name));
            let get = |out| {
                raw::status(
                    "hipGetDeviceProperties",
                    api.hipGetDeviceProperties(out, device)?,
                )
            };
            output(Default::default(), get).map(|all| (all.name, all.gcnArchName))?
        } else {
            let api = from_6::Table::load(|name| library.symbol(name));
            let get = |out| {
                raw::status(
                    "hipGetDeviceProperties",
                    api.hipGetDevicePropertiesR0600(out, device)?,
                )
            };
            output(Default::default(), get).map(|all| (all.name, all.gcnArchName))?
        }
    };
    Ok((text(&bytes_of(name)), text(&bytes_of(target))))
}

pub fn identity(hip: &Hip, device: usize) -> Result<Identity> {
    let (api, number) = (hip.runtime.api, device as c_int);
    let (name, target) = name_and_target(hip, device)?;
    let arch = target.split(':').next().unwrap_or_default().to_owned();
    let mut pci = [0u8; 32];
    // SAFETY: each writes one number or structure, or no more text than there is room for.
    let (driver, runtime, uuid, found_pci) = unsafe {
        (
            output(0, |out| api.hipDriverGetVersion(out))?,
            output(0, |out| api.hipRuntimeGetVersion(out))?,
            output(Default::default(), |out| api.hipDeviceGetUuid(out, number)),
            api.hipDeviceGetPCIBusId(pci.as_mut_ptr().cast(), pci.len() as c_int, number),
        )
    };
    // The bytes are 16 hexadecimal digits, or `XX` on every card that has no unique id.
    let uuid = uuid
        .ok()
        .map(|uuid| bytes_of(uuid.bytes))
        .filter(|id| id.iter().all(u8::is_ascii_hexdigit));
    Ok(Identity {
        index: device,
        device_type: DeviceType::Gpu,
        // The name comes from a table of PCI ids, which lacks some cards.
        name: if name.is_empty() { arch.clone() } else { name },
        vendor: "AMD".into(),
        platform: "HIP".into(),
        driver_name: "amd".into(),
        driver: dotted(driver),
        runtime: Some(dotted(runtime)),
        arch: Some(arch),
        uuid: uuid.and_then(uuid_text),
        pci: found_pci.ok().map(|()| text(&pci).to_lowercase()),
    })
}

fn dotted(version: c_int) -> String {
    format!(
        "{}.{}.{}",
        version / 10_000_000,
        version / 100_000 % 100,
        version % 100_000
    )
}

pub fn aspect(hip: &Hip, device: usize, aspect: Aspect) -> Result<bool> {
    let claims = |which| Ok(attribute(hip, device, which)? != 0);
    let shares_atomics = |kind| Ok(atomic_scope(hip, device, kind)? == Some(Scope::System));
    match aspect {
        Aspect::Cpu | Aspect::Accelerator => Ok(false),
        // Every GPU that ROCm supports has these.
        Aspect::Gpu | Aspect::Fp16 | Aspect::Fp64 | Aspect::Atomic64 => Ok(true),
        Aspect::QueueProfiling | Aspect::UsmDeviceAllocations => Ok(true),
        Aspect::OnlineCompiler | Aspect::OnlineLinker => {
            Ok(hip.compiler().hiprtcCompileProgram.is_some())
        }
        Aspect::Image => claims(raw::hipDeviceAttributeImageSupport),
        Aspect::UsmHostAllocations => claims(raw::hipDeviceAttributeCanMapHostMemory),
        Aspect::UsmSharedAllocations => claims(raw::hipDeviceAttributeManagedMemory),
        Aspect::UsmSystemAllocations => claims(raw::hipDeviceAttributePageableMemoryAccess),
        Aspect::UsmAtomicHostAllocations => shares_atomics(MemoryKind::Host),
        Aspect::UsmAtomicSharedAllocations => shares_atomics(MemoryKind::Shared),
    }
}

pub fn atomic_scope(hip: &Hip, device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
    let claims = |which| attribute(hip, device, which).map(|value| value != 0);
    // ROCm 5 refuses the question.
    let with_host =
        || Ok(hip.runtime.major >= 6 && claims(raw::hipDeviceAttributeHostNativeAtomicSupported)?);
    let widest = |system: Result<bool>| {
        Ok(Some(if system? {
            Scope::System
        } else {
            Scope::Device
        }))
    };
    match kind {
        MemoryKind::Device => Ok(Some(Scope::Device)),
        MemoryKind::Host if claims(raw::hipDeviceAttributeCanMapHostMemory)? => widest(with_host()),
        MemoryKind::Shared if claims(raw::hipDeviceAttributeManagedMemory)? => widest(Ok(claims(
            raw::hipDeviceAttributeConcurrentManagedAccess,
        )?
            && with_host()?)),
        _ => Ok(None),
    }
}

pub fn limit(hip: &Hip, device: usize, limit: Limit) -> Result<Option<u64>> {
    let which = match limit {
        Limit::ComputeUnits => raw::hipDeviceAttributeMultiprocessorCount,
        Limit::LocalMemory => raw::hipDeviceAttributeMaxSharedMemoryPerBlock,
        Limit::MaxPitch => raw::hipDeviceAttributeMaxPitch,
        Limit::MaxGroupSize => raw::hipDeviceAttributeMaxThreadsPerBlock,
        Limit::MaxGroupSizeX => raw::hipDeviceAttributeMaxBlockDimX,
        Limit::MaxGroupSizeY => raw::hipDeviceAttributeMaxBlockDimY,
        Limit::MaxGroupSizeZ => raw::hipDeviceAttributeMaxBlockDimZ,
        Limit::MaxGroupsX => raw::hipDeviceAttributeMaxGridDimX,
        Limit::MaxGroupsY => raw::hipDeviceAttributeMaxGridDimY,
        Limit::MaxGroupsZ => raw::hipDeviceAttributeMaxGridDimZ,
        // The hardware counts a grid in items, in 32 bits. No attribute says so.
        Limit::MaxItems => return Ok(Some(u32::MAX.into())),
        Limit::TimerResolutionNs => return Ok(Some(TIMER_RESOLUTION_NS)),
        Limit::MaxAllocation | Limit::SubBufferAlignment => return Ok(None),
        Limit::GlobalMemory => {
            // SAFETY: it writes one number.
            let total = |out| unsafe { hip.runtime.api.hipDeviceTotalMem(out, device as c_int) };
            return Ok(Some(output(0, total)? as u64));
        }
    };
    attribute(hip, device, which).map(Some)
}

pub fn peering(hip: &Hip, device: usize, peer: usize) -> Result<Peering> {
    // SAFETY: it writes one number.
    let ask = |out| unsafe {
        hip.runtime
            .api
            .hipDeviceCanAccessPeer(out, device as c_int, peer as c_int)
    };
    // Whatever the link can do, memory from `hipMalloc` is coarse-grained: atomics on it hold
    // within one device only.
    Ok(Peering {
        access: output(0, ask)? != 0,
        atomics: false,
    })
}

pub fn enable_peer(hip: &Hip, device: usize, peer: usize) -> Result<()> {
    if device == peer {
        return Ok(());
    }
    // SAFETY: the runtime validates the number.
    match unsafe { hip.on(device)?.hipDeviceEnablePeerAccess(peer as c_int, 0) } {
        Err(error) if error.is(raw::hipErrorPeerAccessAlreadyEnabled) => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_is_split_into_its_three_numbers() {
        assert_eq!(super::dotted(60_032_831), "6.0.32831");
        assert_eq!(super::dotted(50_221_153), "5.2.21153");
    }
}
