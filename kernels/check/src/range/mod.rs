//! Checks of ranges: every item runs once, and what is past the limits is refused.

mod tally;

use tally::{Extent, Tally};

use harness_backend::{EmptyRange, Error, Limit};

use super::{Check, Failure, Fixture};

/// The most items that one check launches.
const MAX_ITEMS: u64 = 1 << 36;

/// Launch a range, and verify that each item ran exactly once with the right index
#[derive(clap::Args)]
pub struct Range {
    /// Items in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',', required = true)]
    size: Vec<u64>,
    /// The dimension in which the size and the group begin; those before it have one item
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=2))]
    dim: u8,
    /// Items of a group in each dimension [default: left open]
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    group: Option<Vec<u32>>,
    /// Round the size up to whole groups, and verify that the added items know they are outside
    #[arg(long, requires = "group")]
    round_up: bool,
    /// Count only the ends and one item in this many, a power of two; a CPU is then much faster
    #[arg(long, value_name = "ITEMS", default_value_t = 1)]
    sample: u64,
}

impl Range {
    fn extent(&self) -> Result<Extent, Failure> {
        let usage = |why: &str| Err(Failure::Usage(why.into()));
        let placed = |sizes: Vec<u64>| [vec![1; self.dim.into()], sizes].concat();
        let size = placed(self.size.clone());
        let group = self
            .group
            .as_ref()
            .map(|group| placed(group.iter().map(|&items| items.into()).collect()));
        if size.len() > 3 {
            return usage("a range has at most three dimensions");
        }
        if group
            .as_ref()
            .is_some_and(|group| group.len() != size.len())
        {
            return usage("`--group` needs as many numbers as `--size`");
        }
        if !self.sample.is_power_of_two() || self.sample > 1 && self.size.len() > 1 {
            return usage("`--sample` needs a power of two, and a size in one dimension");
        }
        let mut launched = size.clone();
        for (items, group) in launched.iter_mut().zip(group.iter().flatten()) {
            if !self.round_up && !items.is_multiple_of(*group) {
                return usage(&format!(
                    "groups of {group} do not divide {items} items; add `--round-up`"
                ));
            }
            *items = items.div_ceil(*group).saturating_mul(*group);
        }
        if launched
            .iter()
            .fold(1, |all, items| items.max(&1).saturating_mul(all))
            > MAX_ITEMS
        {
            return usage(&format!("a range may have at most {MAX_ITEMS} items"));
        }
        Ok(Extent {
            size,
            launched,
            group,
            shift: self.sample.ilog2(),
        })
    }
}

impl Check for Range {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let extent = self.extent()?;
        if let Some(group) = &extent.group {
            require_group(fixture, group)?;
        }
        let tally = Tally::new(fixture)?;
        let answer = tally.launch(fixture, &extent, true)?;
        if extent.items() == 0 {
            return conclude_empty(fixture, &tally, answer);
        }
        answer?;
        tally.verify(&extent)?;
        Ok(match self.sample {
            1 => format!("each of {} items ran once", extent.items()),
            step => format!(
                "of {} items, the ends and one in {step} ran once",
                extent.items()
            ),
        })
    }
}

fn limit(fixture: &Fixture, limit: Limit) -> Result<Option<u64>, Failure> {
    Ok(fixture.backend().limit(fixture.device(), limit)?)
}

fn require_group(fixture: &Fixture, group: &[u64]) -> Result<(), Failure> {
    let items = group.iter().copied().fold(1, u64::saturating_mul);
    let whole = (items, Limit::MaxGroupSize);
    for (items, name) in group.iter().copied().zip(Limit::GROUP_SIZE).chain([whole]) {
        if let Some(most) = limit(fixture, name)?.filter(|&most| items > most) {
            return Err(Failure::NotClaimed(format!(
                "the device's {name} is {most}"
            )));
        }
    }
    Ok(())
}

fn conclude_empty(
    fixture: &mut Fixture,
    tally: &Tally,
    answer: Result<(), Error>,
) -> Result<String, Failure> {
    let text = match (
        fixture.backend().promises(fixture.device()).empty_range,
        answer,
    ) {
        (EmptyRange::Fails, Ok(())) => {
            return Err(Failure::Wrong(
                "an empty range was accepted, and the API makes it an error".into(),
            ));
        }
        (_, Ok(())) => "an empty range succeeds, and no item runs".into(),
        (EmptyRange::Fails | EmptyRange::Unspecified, Err(error @ Error::Driver { .. })) => {
            format!("an empty range is refused, and no item runs: {error}")
        }
        (_, Err(error)) => return Err(error.into()),
    };
    verify_no_effect(fixture, tally, "an empty range")?;
    Ok(text)
}

/// Fails unless `what` ran no item and left the queue usable.
fn verify_no_effect(fixture: &Fixture, tally: &Tally, what: &str) -> Result<(), Failure> {
    if !tally.is_blank()? {
        return Err(Failure::Wrong(format!("items ran in {what}")));
    }
    let next = Extent::exactly(&[1], None);
    tally.launch(fixture, &next, true)??;
    tally.verify(&next)
}

/// Launch just past a limit that the device reports, and verify that it is cleanly refused
#[derive(clap::Args)]
pub struct RangeRefusal {
    /// The limit to exceed
    #[arg(long, value_name = "LIMIT")]
    past: Past,
    /// The dimension in which to exceed it
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=2))]
    dim: u8,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Past {
    /// The items of a group in that dimension
    GroupSide,
    /// The items of a whole group, with no side too long
    GroupSize,
    /// The groups of one call in that dimension
    Grid,
}

impl RangeRefusal {
    fn extent(&self, fixture: &Fixture) -> Result<Extent, Failure> {
        let reported = |name: Limit| {
            let most = limit(fixture, name)?.filter(|&most| most < MAX_ITEMS);
            most.ok_or_else(|| {
                Failure::NotClaimed(format!("the device reports no {name} within reach"))
            })
        };
        let d = usize::from(self.dim);
        let (mut size, mut group) = ([1; 3], [1; 3]);
        match self.past {
            Past::Grid => size[d] = reported(Limit::GROUPS[d])? + 1,
            Past::GroupSide => group[d] = reported(Limit::GROUP_SIZE[d])? + 1,
            Past::GroupSize => {
                let (whole, next) = (reported(Limit::MaxGroupSize)?, (d + 1) % 3);
                group[d] = reported(Limit::GROUP_SIZE[d])?.clamp(1, whole.max(1));
                group[next] = whole / group[d] + 1;
            }
        }
        Ok(Extent::exactly(
            if self.past == Past::Grid {
                &size
            } else {
                &group
            },
            Some(&group),
        ))
    }
}

impl Check for RangeRefusal {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let promises = fixture.backend().promises(fixture.device());
        let promised = match self.past {
            Past::Grid => promises.refuses_large_grid,
            Past::GroupSide | Past::GroupSize => promises.refuses_large_group,
        };
        if !promised {
            return Err(Failure::NotClaimed(
                "the API promises no error past this limit".into(),
            ));
        }
        let extent = self.extent(fixture)?;
        let tally = Tally::new(fixture)?;
        let refusal = match tally.launch(fixture, &extent, false)? {
            Err(error @ Error::Driver { .. }) => format!("refused: {error}"),
            Err(Error::TooLarge(why)) => return Err(Failure::NotClaimed(why)),
            Err(error) => return Err(error.into()),
            Ok(()) => {
                let Extent { size, group, .. } = extent;
                return Err(Failure::Wrong(format!(
                    "a launch past the device's limits was accepted\n{size:?} items in groups of {:?}",
                    group.unwrap_or_default()
                )));
            }
        };
        verify_no_effect(fixture, &tally, "a launch that was refused")?;
        Ok(refusal)
    }
}
