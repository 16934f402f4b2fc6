//! Events, which come from pools and are used again, and the arithmetic of their timestamps.

use std::cell::RefCell;
use std::rc::Rc;

use super::raw::{self, Table};
use super::{Owned, structure};
use crate::ffi::{is_ready, output};
use crate::{Result, Timestamps};

const EVENTS_IN_A_POOL: u32 = 64;

/// The events of one queue. It must be dropped before its context.
pub struct Supply {
    // Events go before their pools.
    free: RefCell<Vec<Owned>>,
    pools: RefCell<Vec<Owned>>,
    api: &'static Table,
    context: raw::ze_context_handle_t,
    /// All of the context's, since any of them may wait for an event.
    devices: Vec<raw::ze_device_handle_t>,
    timestamps: bool,
}

impl Supply {
    pub fn new(
        api: &'static Table,
        context: raw::ze_context_handle_t,
        devices: Vec<raw::ze_device_handle_t>,
        timestamps: bool,
    ) -> Rc<Self> {
        let (free, pools) = Default::default();
        Rc::new(Self {
            free,
            pools,
            api,
            context,
            devices,
            timestamps,
        })
    }

    /// An event that is not signalled.
    pub fn take(self: &Rc<Self>) -> Result<Signal> {
        if self.free.borrow().is_empty() {
            self.add_pool()?;
        }
        let event = self.free.borrow_mut().pop().expect("a new pool has events");
        let handle = event.handle;
        let signal = Signal {
            handle,
            event: Some(event),
            supply: self.clone(),
        };
        // SAFETY: no command refers to a free event.
        unsafe { self.api.zeEventHostReset(handle) }?;
        Ok(signal)
    }

    fn add_pool(&self) -> Result<()> {
        let (api, mut devices) = (self.api, self.devices.clone());
        let timestamps = if self.timestamps {
            raw::ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP
        } else {
            0
        };
        let description = structure!(
            ze_event_pool_desc_t: ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
            flags: raw::ZE_EVENT_POOL_FLAG_HOST_VISIBLE | timestamps,
            count: EVENTS_IN_A_POOL,
        );
        // SAFETY: the context is alive, and these are its devices.
        let pool = Owned::new(api, Table::zeEventPoolDestroy, |out| unsafe {
            api.zeEventPoolCreate(
                self.context,
                &description,
                devices.len() as u32,
                devices.as_mut_ptr(),
                out,
            )
        })?;
        let handle = pool.handle;
        self.pools.borrow_mut().push(pool);
        for index in 0..EVENTS_IN_A_POOL {
            // The widest scope, since the host or a peer may read what the command wrote.
            let description = structure!(
                ze_event_desc_t: ZE_STRUCTURE_TYPE_EVENT_DESC,
                index: index,
                signal: raw::ZE_EVENT_SCOPE_FLAG_HOST,
                wait: raw::ZE_EVENT_SCOPE_FLAG_HOST,
            );
            // SAFETY: the place is inside the new pool, and not taken.
            let create = |out| unsafe { api.zeEventCreate(handle, &description, out) };
            self.free
                .borrow_mut()
                .push(Owned::new(api, Table::zeEventDestroy, create)?);
        }
        Ok(())
    }
}

/// An event on loan. Its holder keeps it until every command that refers to it is complete.
pub struct Signal {
    pub handle: raw::ze_event_handle_t,
    event: Option<Owned>,
    supply: Rc<Supply>,
}

impl Signal {
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive, and visible to the host.
        unsafe {
            self.supply
                .api
                .zeEventHostSynchronize(self.handle, u64::MAX)
        }
    }

    pub fn is_signalled(&self) -> Result<bool> {
        // SAFETY: as in `wait`.
        let answer = unsafe { self.supply.api.zeEventQueryStatus(self.handle) };
        is_ready(answer, raw::ZE_RESULT_NOT_READY)
    }

    fn ticks(&self) -> Result<raw::ze_kernel_timestamp_data_t> {
        assert!(self.supply.timestamps);
        // SAFETY: the event is alive, and its pool has timestamps.
        let query = |out| unsafe {
            self.supply
                .api
                .zeEventQueryKernelTimestamp(self.handle, out)
        };
        Ok(output(Default::default(), query)?.global)
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        self.supply.free.borrow_mut().extend(self.event.take());
    }
}

/// The events of a command's first and last call, which differ if a launch was folded.
pub struct Span {
    pub first: Rc<Signal>,
    pub last: Rc<Signal>,
}

impl Span {
    pub fn timestamps(&self, timer: Timer) -> Result<Timestamps> {
        let start = timer.unwrap_after(0, self.first.ticks()?.kernelStart);
        let end = timer.unwrap_after(start, self.last.ticks()?.kernelEnd);
        Ok(Timestamps {
            queued: None,
            submitted: None,
            start: timer.nanoseconds(start),
            end: timer.nanoseconds(end),
            resolution: timer.resolution(),
        })
    }
}

/// A counter that wraps, and makes `ticks` steps in `nanoseconds`.
#[derive(Clone, Copy)]
pub struct Timer {
    nanoseconds: u64,
    ticks: u64,
    valid_bits: u32,
}

impl Timer {
    pub fn new(nanoseconds: u64, ticks: u64, valid_bits: u32) -> Self {
        Self {
            nanoseconds,
            ticks: ticks.max(1),
            valid_bits,
        }
    }

    pub fn with_valid_bits(self, valid_bits: u32) -> Self {
        Self { valid_bits, ..self }
    }

    /// The first count from `earlier` on whose valid bits are those of `reading`.
    pub fn unwrap_after(self, earlier: u64, reading: u64) -> u64 {
        let valid = !u64::MAX.unbounded_shl(self.valid_bits);
        earlier.wrapping_add(reading.wrapping_sub(earlier) & valid)
    }

    pub fn nanoseconds(self, ticks: u64) -> u64 {
        (u128::from(ticks) * u128::from(self.nanoseconds) / u128::from(self.ticks)) as u64
    }

    pub fn resolution(self) -> u64 {
        self.nanoseconds.div_ceil(self.ticks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_survives_the_wrap_and_ignores_the_bits_above() {
        let timer = Timer::new(1_000_000_000, 19_200_000, 32);
        let start = timer.unwrap_after(0, 0xab_ffff_ff00);
        let end = timer.unwrap_after(start, 0x12_0000_0080);
        assert_eq!((start, end - start), (0xffff_ff00, 0x180));
        assert_eq!(timer.nanoseconds(end - start), 20_000);
        assert_eq!(timer.resolution(), 53);
    }

    #[test]
    fn a_counter_may_use_all_its_bits() {
        assert_eq!(Timer::new(80, 1, 64).unwrap_after(5, u64::MAX), u64::MAX);
    }
}
