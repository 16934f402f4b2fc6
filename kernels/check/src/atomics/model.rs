//! What contended atomics must leave behind, whatever the order in which they took effect.

use std::ops::Range;

/// As in source/atomics.cl. It changes both halves of 64 bits.
pub const STEP: u64 = 0x1_0000_0001;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Operation {
    Add,
    Sub,
    Xor,
    /// Clear and set a bit, in turn
    AndOr,
    Min,
    Max,
    Exchange,
    CompareExchange,
}

impl Operation {
    /// What a cell begins with. Counting from here overflows 32 bits at once.
    pub fn start(self) -> u64 {
        match self {
            Self::Min => u64::MAX,
            Self::Max | Self::AndOr => 0,
            Self::Sub => 0x0123_4567_0000_0010,
            _ => 0x0123_4567_ffff_fff0,
        }
    }
}

/// The operand of the operation with this number among those of one party.
pub fn operand(number: u64) -> u64 {
    (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// What one party, a team of items or the host, did to a cell.
pub struct Contribution {
    /// The numbers of its operations.
    pub operations: Range<u64>,
    /// The values that it got back, its surprises or its successes, added up.
    pub seen: u64,
}

pub struct Workload {
    pub operation: Operation,
    pub bits: u32,
    /// The items that share a cell.
    pub team: u64,
    pub rounds: u64,
}

impl Workload {
    /// Why a cell cannot hold `found` after these contributions, if it cannot.
    pub fn objection(&self, contributions: &[Contribution], found: u64) -> Option<String> {
        use Operation::*;
        let mask = u64::MAX >> (64 - self.bits);
        let start = self.operation.start() & mask;
        let count: u64 = contributions
            .iter()
            .map(|contribution| contribution.operations.end - contribution.operations.start)
            .sum();
        let seen = contributions
            .iter()
            .map(|contribution| contribution.seen)
            .fold(0, u64::wrapping_add)
            & mask;
        let numbers = contributions
            .iter()
            .flat_map(|contribution| contribution.operations.clone());
        let operands = numbers.map(|number| operand(number) & mask);
        let step = if self.operation == Sub {
            STEP.wrapping_neg()
        } else {
            STEP
        };
        let after = |steps: u64| start.wrapping_add(step.wrapping_mul(steps));
        let expected = mask
            & match self.operation {
                Add | Sub => after(count),
                Xor => operands.fold(start, |all, operand| all ^ operand),
                AndOr => {
                    u64::MAX >> (64 - self.team.div_ceil(self.team.div_ceil(self.bits.into())))
                }
                Min => operands.fold(start, u64::min),
                Max => operands.fold(start, u64::max),
                // Every value that went in came out again, but for the last.
                Exchange => operands.fold(start, u64::wrapping_add).wrapping_sub(seen),
                CompareExchange => after(seen),
            };
        if found != expected {
            return Some(format!(
                "an update is lost or wrong: expected {expected:#x}, found {found:#x} after {count} operations"
            ));
        }
        // Each value on the way was returned once.
        let steps_in_all = (u128::from(count) * u128::from(count - 1) / 2) as u64;
        let returned = start
            .wrapping_mul(count)
            .wrapping_add(step.wrapping_mul(steps_in_all))
            & mask;
        match self.operation {
            Add | Sub if seen != returned => Some(format!(
                "the old values are wrong or repeated: they add up to {seen:#x}, not {returned:#x}"
            )),
            AndOr | Min | Max if seen != 0 => Some(format!(
                "{seen} old values undo what their item had done before"
            )),
            // An attempt fails only if another succeeded since the one before.
            CompareExchange if seen < self.rounds => Some(format!(
                "only {seen} of {count} strong compare-exchanges succeeded"
            )),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_right_total_does_not_excuse_a_repeated_old_value() {
        let workload = Workload {
            operation: Operation::Add,
            bits: 32,
            team: 3,
            rounds: 1,
        };
        let objection = |old: [u32; 3], found| {
            let seen = old.into_iter().fold(0, u32::wrapping_add).into();
            workload.objection(
                &[Contribution {
                    operations: 0..3,
                    seen,
                }],
                found,
            )
        };
        let start = 0xffff_fff0;
        assert_eq!(objection([start, start + 1, start + 2], 0xffff_fff3), None);
        assert!(
            objection([start, start + 1, start + 2], 0xffff_fff2)
                .unwrap()
                .contains("lost")
        );
        assert!(
            objection([start, start + 1, start + 1], 0xffff_fff3)
                .unwrap()
                .contains("repeated")
        );
    }
}
