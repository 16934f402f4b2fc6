//! Turns a range of items into grids of equal groups, for APIs that launch nothing else.
//!
//! A portable kernel takes a [`Window`] as a hidden first argument, from which its prelude computes
//! the ids. So a range can be folded into several calls, and an odd rest can be a call of its own.

use super::{Backend, Error, Launch, Limit, Result};

/// The items in a group whose size was left open.
const PREFERRED_GROUP: u64 = 256;
/// A range that needs more calls than this is refused.
const MAX_PIECES: u64 = 1 << 20;

/// Where one call lies in the whole range: `harness_window` in the preludes.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    pub range: [u64; 3],
    pub groups: [u64; 3],
    pub first_item: [u64; 3],
    pub first_group: [u64; 3],
    pub dimensions: u64,
}

/// One call of the driver: `harness_piece` in the C prelude.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    pub window: Window,
    pub groups: [u64; 3],
    pub group: [u64; 3],
}

impl Piece {
    /// The groups and the group size, for an API that takes 32 bits of each.
    pub fn narrow(&self) -> Result<([u32; 3], [u32; 3])> {
        let Self { groups, group, .. } = self;
        if groups
            .iter()
            .chain(group)
            .any(|&count| count > u32::MAX.into())
        {
            let why = format!("{groups:?} groups of {group:?} do not fit the API's 32-bit fields");
            return Err(Error::TooLarge(why));
        }
        Ok((
            groups.map(|count| count as u32),
            group.map(|count| count as u32),
        ))
    }
}

/// What one call of a driver can launch.
#[derive(Clone, Copy, Debug)]
pub struct GridLimits {
    pub group_total: u64,
    pub group: [u64; 3],
    pub groups: [u64; 3],
    pub items: u64,
}

impl GridLimits {
    pub fn of(backend: &dyn Backend, device: usize) -> Result<Self> {
        let ask = |limit| Ok(backend.limit(device, limit)?.unwrap_or(u64::MAX).max(1));
        let three = |[x, y, z]: [Limit; 3]| Ok([ask(x)?, ask(y)?, ask(z)?]);
        Ok(Self {
            group_total: ask(Limit::MaxGroupSize)?,
            group: three(Limit::GROUP_SIZE)?,
            groups: three(Limit::GROUPS)?,
            items: ask(Limit::MaxItems)?,
        })
    }

    /// The calls that make up a launch. One that cannot be folded is one call, whatever the limits.
    pub fn pieces(&self, launch: &Launch) -> Result<Vec<Piece>> {
        let is_portable = launch.kernel.program().is_portable();
        if !is_portable && launch.offset != [0; 3] {
            let why = "on this API only portable source can have a global offset";
            return Err(Error::Unsupported(why.into()));
        }
        let fold = launch.fold && is_portable;
        let mut pieces = self.split(&launch.range, launch.group.as_deref(), fold)?;
        for window in pieces.iter_mut().map(|piece| &mut piece.window) {
            window.first_item = [0, 1, 2].map(|d| window.first_item[d] + launch.offset[d]);
        }
        Ok(pieces)
    }

    fn split(&self, range: &[u64], group: Option<&[u64]>, fold: bool) -> Result<Vec<Piece>> {
        let dimensions = range.len() as u64;
        let range = in_three_dimensions(range);
        let fold = fold && !range.contains(&0);
        let group = group.map_or_else(|| self.choose_group(range, fold), in_three_dimensions);
        let groups = [0, 1, 2].map(|d| range[d].div_ceil(group[d]));
        let window = Window {
            range,
            groups,
            dimensions,
            ..Window::default()
        };
        let mut pieces = vec![Piece {
            window,
            groups,
            group,
        }];
        if !fold {
            return Ok(pieces);
        }
        for d in 0..3 {
            let most = self.groups[d].min(self.items / group[d]).max(1);
            if groups[d].div_ceil(most).saturating_mul(pieces.len() as u64) > MAX_PIECES {
                let why = format!("a range of {range:?} needs over {MAX_PIECES} launches");
                return Err(Error::TooLarge(why));
            }
            pieces = pieces
                .into_iter()
                .flat_map(|piece| cut(piece, d, most))
                .collect();
        }
        Ok(pieces)
    }

    /// A group near the preferred size. Unless `uneven` is allowed, it divides the range.
    fn choose_group(&self, range: [u64; 3], uneven: bool) -> [u64; 3] {
        let mut room = PREFERRED_GROUP.min(self.group_total);
        [0, 1, 2].map(|d| {
            let most = room.min(self.group[d]).min(range[d]);
            let fits = |size: &u64| uneven || range[d].is_multiple_of(*size);
            let size = (1..=most).rev().find(fits).unwrap_or(1);
            room /= size;
            size
        })
    }
}

/// Cuts a piece along dimension `d` into runs of at most `most` whole groups, and the odd rest.
fn cut(piece: Piece, d: usize, most: u64) -> impl Iterator<Item = Piece> {
    let (items, size) = (piece.window.range[d], piece.group[d]);
    let (whole, rest) = (items / size, items % size);
    let runs = (0..whole).step_by(most as usize);
    let runs = runs.map(move |first| (first, most.min(whole - first), size));
    runs.chain((rest > 0).then_some((whole, 1, rest)))
        .map(move |(first, groups, group)| {
            let mut part = piece;
            part.window.first_group[d] = first;
            part.window.first_item[d] = first * size;
            part.groups[d] = groups;
            part.group[d] = group;
            part
        })
}

fn in_three_dimensions(sizes: &[u64]) -> [u64; 3] {
    [0, 1, 2].map(|d| sizes.get(d).copied().unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CUDA: GridLimits = GridLimits {
        group_total: 1024,
        group: [1024, 1024, 64],
        groups: [(1 << 31) - 1, 65535, 65535],
        items: u64::MAX,
    };

    #[test]
    fn a_long_range_is_covered_once_within_the_limits() {
        let hip = GridLimits {
            items: u32::MAX.into(),
            ..CUDA
        };
        for (limits, d) in [CUDA, hip]
            .into_iter()
            .flat_map(|l| [(l, 0), (l, 1), (l, 2)])
        {
            let mut range = [1; 3];
            range[d] = 4_294_967_311;
            let mut next = 0;
            for piece in limits.split(&range, None, true).unwrap() {
                let items = piece.groups[d] * piece.group[d];
                assert_eq!(piece.window.first_item[d], next);
                assert!(piece.groups[d] <= limits.groups[d] && items <= limits.items);
                assert!(piece.group[d] <= limits.group[d]);
                next += items;
            }
            assert_eq!(next, range[d]);
        }
    }

    #[test]
    fn without_folding_there_is_one_call_of_even_groups() {
        let pieces = CUDA.split(&[1000, 70_001], None, false).unwrap();
        let shapes: Vec<_> = pieces
            .iter()
            .map(|piece| (piece.groups, piece.group))
            .collect();
        assert_eq!(shapes, [([4, 70_001, 1], [250, 1, 1])]);
    }

    #[test]
    fn an_absurd_range_is_refused() {
        let refused = CUDA.split(&[1, u64::MAX], None, true);
        assert!(matches!(refused, Err(Error::TooLarge(_))));
    }
}
