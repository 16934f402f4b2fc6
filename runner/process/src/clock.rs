//! The clock of time limits and test times. It stands still while the runner is suspended.
//!
//! SIGSTOP and a frozen cgroup give no notice, so a thread reads the clock ten times a second, and
//! a long gap between two readings is taken for a suspension.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// A shorter gap may be due to a busy machine.
const SHORTEST_SUSPENSION: Duration = Duration::from_secs(1);

struct Clock {
    /// `None` until the thread runs.
    last_read: Option<Instant>,
    suspended: Duration,
}

static CLOCK: Mutex<Clock> = Mutex::new(Clock {
    last_read: None,
    suspended: Duration::ZERO,
});

impl Clock {
    fn read(&mut self, real: Instant) -> Instant {
        if let Some(last) = &mut self.last_read {
            let gap = real - std::mem::replace(last, real);
            if gap > SHORTEST_SUSPENSION {
                self.suspended += gap;
            }
        }
        real - self.suspended
    }
}

/// Every deadline of this crate is on this clock.
pub fn now() -> Instant {
    let mut clock = CLOCK.lock().unwrap_or_else(PoisonError::into_inner);
    clock.read(Instant::now())
}

pub(crate) fn start() -> io::Result<()> {
    let mut clock = CLOCK.lock().unwrap_or_else(PoisonError::into_inner);
    if clock.last_read.is_none() {
        std::thread::Builder::new().spawn(|| {
            loop {
                std::thread::sleep(TICK);
                now();
            }
        })?;
        clock.last_read = Some(Instant::now());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_gap_is_left_out() {
        let start = Instant::now();
        let mut clock = Clock {
            last_read: Some(start),
            suspended: Duration::ZERO,
        };
        let readings = [100, 600, 60_600, 60_700].map(|real| {
            let read = clock.read(start + Duration::from_millis(real));
            (read - start).as_millis()
        });
        assert_eq!(readings, [100, 600, 600, 700]);
    }
}
