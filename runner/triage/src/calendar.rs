//! Wording when runs took place: `12 March`, `9 nights`.

use harness_model::text;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::history::{History, Observation};

/// Runs that are mostly at least this far apart, in seconds, are nights.
const BETWEEN_NIGHTS: i64 = 12 * 60 * 60;

/// Wording for one series of results.
pub(crate) struct Calendar<'a> {
    history: &'a History,
    is_nightly: bool,
    /// Of the newest run. It goes without saying.
    year: Option<i16>,
}

impl<'a> Calendar<'a> {
    pub fn of<'s>(history: &'a History, seen: impl Iterator<Item = &'s Observation>) -> Self {
        let mut times =
            Vec::from_iter(seen.map(|seen| (history.run(seen).time, history.setting(seen).run)));
        times.sort_unstable();
        times.dedup();
        let is_a_night = |pair: &&[(Option<Timestamp>, usize)]| {
            let ends = pair[0].0.zip(pair[1].0);
            ends.is_some_and(|(from, to)| to.as_second() - from.as_second() >= BETWEEN_NIGHTS)
        };
        let nights = times.windows(2).filter(is_a_night).count();
        let newest = times.last().and_then(|(time, _)| *time);
        Self {
            history,
            is_nightly: nights > 0 && 4 * nights >= 3 * (times.len() - 1),
            year: newest.map(|time| TimeZone::UTC.to_datetime(time).year()),
        }
    }

    /// `9 nights`, or `9 runs`.
    pub fn count(&self, runs: usize) -> String {
        text::count(runs, if self.is_nightly { "night" } else { "run" })
    }

    /// `12 March`, in UTC. Runs that are closer than nights are told apart by their folders.
    pub fn date(&self, seen: &Observation) -> String {
        let run = self.history.run(seen);
        let Some(time) = run.time.map(|time| TimeZone::UTC.to_datetime(time)) else {
            return run.name();
        };
        let is_this_year = Some(time.year()) == self.year;
        let date = time.strftime(if is_this_year { "%-d %B" } else { "%-d %B %Y" });
        if self.is_nightly {
            date.to_string()
        } else {
            format!("{date} in {}", run.name())
        }
    }
}
