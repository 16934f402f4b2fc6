//! Finds an API's devices and asks each what it claims, one question at a time.
//!
//! A question is announced before it is asked. If the driver then aborts or hangs, the runner knows
//! which one did it, and probes again without that one.

use harness_backend::{Api, Aspect, Backend, Error, Identity, Limit, MemoryKind, Result, Scope};
use harness_model::probe::{Finding, Value};
use harness_model::{Device, DeviceId};
use harness_source::Language;

type Feature = fn(&dyn Backend, usize) -> Result<bool>;

/// The [`Feature`] of being able to build a language on this machine.
macro_rules! compiles {
    ($language:ident) => {
        |backend, device| match backend.can_build(device, Language::$language) {
            Err(Error::Unsupported(_)) => Ok(false),
            other => other.map(|()| true),
        }
    };
}

/// What suites can ask of a device besides its aspects.
const FEATURES: &[(&str, Feature)] = &[
    ("buffers", |backend, device| {
        Ok(backend.promises(device).buffers)
    }),
    ("pointer-query", |backend, device| {
        Ok(backend.promises(device).pointer_query)
    }),
    ("compiles-portable", compiles!(Portable)),
    ("compiles-opencl", compiles!(OpenClC)),
    ("compiles-cuda", compiles!(Cuda)),
    ("compiles-hip", compiles!(Hip)),
    ("compiles-ptx", compiles!(Ptx)),
    ("compiles-spirv", compiles!(SpirV)),
];

/// Loads `api` and emits what it finds, leaving out the `skip`ped pairs of device and query.
pub fn probe(api: Api, plant: &[String], skip: &[(usize, String)], emit: &mut dyn FnMut(Finding)) {
    let backend = match harness_fault::open(api, plant) {
        Ok(backend) => backend,
        Err(Error::NoDevice(reason)) => return emit(Finding::NoDevice { reason }),
        Err(error) => {
            return emit(Finding::Failed {
                error: error.to_string(),
            });
        }
    };
    let mut identified = Vec::new();
    for device in 0..backend.device_count() {
        match backend.identity(device) {
            Ok(identity) => {
                identified.push(device);
                emit(Finding::Device(describe(api, identity).into()));
            }
            Err(error) => emit(Finding::Failed {
                error: format!("device {device}: {error}"),
            }),
        }
    }
    for device in identified {
        interview(api, &*backend, device, &mut |query, answer| {
            let query = query.to_owned();
            if !skip.contains(&(device, query.clone())) {
                emit(Finding::Asking {
                    device,
                    query: query.clone(),
                });
                let value = answer().unwrap_or_else(|error| Value::Error(error.to_string()));
                emit(Finding::Answer {
                    device,
                    query,
                    value,
                });
            }
        });
    }
}

/// The device as yet without the answers to any query.
fn describe(api: Api, identity: Identity) -> Device {
    let id = DeviceId {
        stack: None,
        backend: api.name().into(),
        index: identity.index,
    };
    Device {
        name: identity.name,
        vendor: identity.vendor,
        platform: identity.platform,
        driver_name: identity.driver_name,
        driver: identity.driver,
        runtime: identity.runtime.unwrap_or_default(),
        arch: identity.arch.unwrap_or_default(),
        uuid: identity.uuid.unwrap_or_default(),
        pci: identity.pci.unwrap_or_default(),
        aspects: Some(Default::default()),
        ..Device::new(id, identity.device_type)
    }
}

/// Takes the name of a query, and the means to answer it.
type Ask<'a> = dyn FnMut(&str, &dyn Fn() -> Result<Value>) + 'a;

fn interview(api: Api, backend: &dyn Backend, device: usize, ask: &mut Ask) {
    for &aspect in Aspect::ALL {
        ask(aspect.name(), &|| {
            backend.aspect(device, aspect).map(Value::Aspect)
        });
    }
    for (name, holds) in FEATURES {
        ask(name, &|| holds(backend, device).map(Value::Feature));
    }
    if let Some(opencl_c) = backend.abilities().opencl_c {
        ask("extensions", &|| {
            let listed = opencl_c.language_support(device)?.extensions;
            Ok(Value::Extensions(listed.into_iter().collect()))
        });
    }
    ask("sub_group_sizes", &|| {
        backend.sub_group_sizes(device).map(Value::SubGroupSizes)
    });
    // Intel's driver finds the answer by copying between the cards, and a probe holds no lease on them.
    if api != Api::LevelZero {
        ask("peers", &|| {
            let mut peers = Vec::new();
            for peer in (0..backend.device_count()).filter(|&peer| peer != device) {
                peers.extend(backend.peering(device, peer)?.access.then_some(peer));
            }
            Ok(Value::Peers(peers))
        });
    }
    for kind in [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared] {
        ask(&format!("atomic_scopes_{kind}"), &|| {
            let widest = backend.atomic_scope(device, kind)?;
            let scopes = Scope::ALL.iter().filter(|scope| Some(**scope) <= widest);
            Ok(Value::AtomicScopes(scopes.map(Scope::to_string).collect()))
        });
    }
    for &limit in Limit::ALL {
        ask(limit.name(), &|| {
            backend.limit(device, limit).map(Value::Limit)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runner_knows_every_feature_that_a_probe_reports() {
        let names: Vec<_> = FEATURES.iter().map(|(name, _)| *name).collect();
        assert_eq!(names, harness_model::probe::FEATURES);
    }

    #[test]
    fn devices_come_first_and_a_skipped_query_costs_only_itself() {
        let mut found = Vec::new();
        probe(Api::Host, &[], &[(0, "fp64".into())], &mut |finding| {
            found.push(finding)
        });
        assert!(matches!(
            found[..3],
            [
                Finding::Device(_),
                Finding::Device(_),
                Finding::Asking { .. }
            ]
        ));
        let fp64 = |device| Finding::Answer {
            device,
            query: "fp64".into(),
            value: Value::Aspect(true),
        };
        assert!(!found.contains(&fp64(0)) && found.contains(&fp64(1)));
    }
}
