//! The account that the kernel `tally` keeps of a range, and what it must come to.
//!
//! Runs of items go round a prime number of buckets, so an index that loses its high bits lands in
//! another one. A bucket has a count and a sum of indices, which an item that is missing, repeated or
//! misnumbered upsets. The expected sums take one step for each run, not for each item.

use harness_backend::{Arg, Command, Launch, Queue};
use harness_source::bundled;

use crate::numbers::Numbers;
use crate::{Failure, Fixture};

// As in source/range.cl.
const ENDS: u64 = 32;
const OUTSIDE: usize = 2 * ENDS as usize;
const CONFUSED: usize = OUTSIDE + 1;
const MARKS: usize = CONFUSED + CONFUSIONS.len();
const CONFUSIONS: [&str; 4] = [
    "get_global_size",
    "get_local_size",
    "get_num_groups",
    "get_group_id or get_local_id",
];
const RUN: u64 = 1024;
const BUCKETS: usize = 251;
const STRIDE: usize = 32;

/// A range, in one to three dimensions.
pub struct Extent {
    /// The items that count.
    pub size: Vec<u64>,
    /// Those with the padding that rounds them up.
    pub launched: Vec<u64>,
    pub group: Option<Vec<u64>>,
    /// One item in 2 to this power is counted.
    pub shift: u32,
}

impl Extent {
    pub fn exactly(size: &[u64], group: Option<&[u64]>) -> Self {
        Self {
            size: size.into(),
            launched: size.into(),
            group: group.map(Into::into),
            shift: 0,
        }
    }

    pub fn items(&self) -> u64 {
        self.size.iter().product()
    }

    fn counted(&self) -> u64 {
        self.items().div_ceil(1 << self.shift)
    }

    /// The marks that a right launch leaves.
    fn marks(&self) -> Vec<u64> {
        let mut marks = vec![0; MARKS];
        let ends = ENDS.min(self.items()) as usize;
        marks[..ends].fill(1);
        marks[ENDS as usize..][..ends].fill(1);
        marks[OUTSIDE] = self.launched.iter().product::<u64>() - self.items();
        marks
    }

    /// The buckets as they lie in memory.
    fn bucket_words(&self) -> Vec<u64> {
        let mut words = vec![0; BUCKETS * STRIDE];
        for (words, bucket) in words.chunks_mut(STRIDE).zip(self.buckets()) {
            words[..2].copy_from_slice(&bucket.map(u64::from));
        }
        words
    }

    /// The count and the sum of each bucket, in 32 bits.
    fn buckets(&self) -> Vec<[u32; 2]> {
        let mut buckets = vec![[0u32; 2]; BUCKETS];
        let counted = self.counted();
        for run in 0..counted.div_ceil(RUN) {
            let length = RUN.min(counted - run * RUN) as u32;
            let sum = ((run * RUN) as u32)
                .wrapping_mul(length)
                .wrapping_add(length * (length - 1) / 2);
            let bucket = &mut buckets[run as usize % BUCKETS];
            *bucket = [bucket[0].wrapping_add(length), bucket[1].wrapping_add(sum)];
        }
        buckets
    }
}

pub struct Tally {
    marks: Numbers,
    buckets: Numbers,
    queue: Queue,
}

impl Tally {
    pub fn new(fixture: &mut Fixture) -> Result<Self, Failure> {
        let queue = fixture.queue(fixture.device())?;
        let kind = fixture.kernel_memory(fixture.device());
        Ok(Self {
            marks: Numbers::new(fixture, &queue, kind, 4, &[0; MARKS])?,
            buckets: Numbers::new(fixture, &queue, kind, 4, &[0; BUCKETS * STRIDE])?,
            queue,
        })
    }

    /// Runs the kernel over `extent`. The inner result is the driver's answer to the launch.
    pub fn launch(
        &self,
        fixture: &Fixture,
        extent: &Extent,
        fold: bool,
    ) -> Result<harness_backend::Result<()>, Failure> {
        let backend = fixture.backend();
        let kernel = backend.bundled_kernel(&self.queue, &bundled::RANGE, "tally")?;
        let three =
            |sizes: &[u64], rest: u64| [0, 1, 2].map(|d| Arg::from(*sizes.get(d).unwrap_or(&rest)));
        let middle = extent.items().saturating_sub(2 * ENDS);
        let mut args = vec![
            (&self.marks).into(),
            (&self.buckets).into(),
            middle.into(),
            extent.shift.into(),
        ];
        args.extend(three(&extent.size, 1));
        args.extend(three(&extent.launched, 1));
        args.extend(three(extent.group.as_deref().unwrap_or_default(), 0));
        let launch = Launch {
            group: extent.group.clone(),
            fold,
            ..Launch::new(&kernel, args, &extent.launched)
        };
        let submitted = backend.enqueue(&self.queue, &Command::Launch(launch));
        Ok(submitted.and_then(|()| backend.finish(&self.queue)))
    }

    pub fn is_blank(&self) -> Result<bool, Failure> {
        let get = |numbers: &Numbers, count| {
            numbers.get_expecting("the blank tally", || Some(vec![0; count]))
        };
        Ok([
            get(&self.marks, MARKS)?,
            get(&self.buckets, BUCKETS * STRIDE)?,
        ]
        .iter()
        .flatten()
        .all(|&word| word == 0))
    }

    /// Fails unless each item of `extent` ran once.
    pub fn verify(&self, extent: &Extent) -> Result<(), Failure> {
        let words = self
            .buckets
            .get_expecting("the items' counts and sums", || Some(extent.bucket_words()))?;
        let marks = self.marks.get_expecting(
            "the marks of the first and last items, and of wrong sizes",
            || Some(extent.marks()),
        )?;
        let buckets: Vec<_> = words
            .chunks(STRIDE)
            .map(|bucket| [bucket[0] as u32, bucket[1] as u32])
            .collect();
        objection(extent, &marks, &buckets).map_or(Ok(()), |why| Err(Failure::Wrong(why)))
    }
}

fn objection(extent: &Extent, marks: &[u64], buckets: &[[u32; 2]]) -> Option<String> {
    let (items, expected) = (extent.items(), extent.counted());
    let counted: u64 = buckets.iter().map(|[count, _]| u64::from(*count)).sum();
    let score = match extent.shift {
        0 => format!("{counted} of {expected} items counted"),
        _ => format!("{counted} of {expected} sampled items counted"),
    };
    let ends = (0..ENDS.min(items)).flat_map(|n| [(items - 1 - n, ENDS + n), (n, n)]);
    if let Some((item, mark)) = ends
        .into_iter()
        .find(|(_, mark)| marks[*mark as usize] != 1)
    {
        let name = match item {
            _ if item == items - 1 => format!("the last item, {item},"),
            _ => format!("item {item}"),
        };
        return Some(match marks[mark as usize] {
            0 => format!("{name} never ran ({score})"),
            times => format!("{name} ran {times} times ({score})"),
        });
    }
    let padding = extent.launched.iter().product::<u64>() - items;
    if marks[OUTSIDE] != u64::from(padding as u32) {
        return Some(format!(
            "{} items ran outside the range, and {padding} should have",
            marks[OUTSIDE]
        ));
    }
    if counted != expected {
        return Some(format!("items are missing or repeated ({score})"));
    }
    let wrong = extent
        .buckets()
        .iter()
        .zip(buckets)
        .filter(|(expected, found)| expected != found)
        .count();
    if wrong > 0 {
        return Some(format!(
            "items ran with the wrong index ({wrong} of {BUCKETS} checksums differ)"
        ));
    }
    let confused = CONFUSIONS
        .iter()
        .zip(&marks[CONFUSED..])
        .find(|(_, mark)| **mark != 0);
    confused.map(|(function, _)| format!("{function} does not agree with the launch"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is said of a range of 300,000 in which these items ran.
    fn verdict(ran: impl Iterator<Item = u64>) -> Option<String> {
        let mut buckets = vec![[0u32; 2]; BUCKETS];
        for item in ran {
            let [count, sum] = &mut buckets[(item / RUN) as usize % BUCKETS];
            (*count, *sum) = (*count + 1, sum.wrapping_add(item as u32));
        }
        let mut marks = [1; MARKS];
        marks[OUTSIDE..].fill(0);
        objection(&Extent::exactly(&[300_000], None), &marks, &buckets)
    }

    #[test]
    fn one_wrong_item_in_the_middle_is_noticed() {
        let all = 0..300_000;
        assert_eq!(verdict(all.clone()), None);
        let missing = verdict(all.clone().filter(|&item| item != 150_000));
        assert!(missing.unwrap().contains("299999 of 300000"));
        let doubled = verdict(all.map(|item| item + u64::from(item == 150_000)));
        assert!(doubled.unwrap().contains("wrong index (1 of 251"));
    }
}
