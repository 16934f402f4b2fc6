//! Random choices that depend on the seed alone, and not on the machine or on a library's version.

/// SplitMix64. A seed must give the same numbers in every release.
pub struct Random(pub u64);

impl Random {
    /// The stream for one test of a hunt.
    pub fn new(seed: u64, number: u64) -> Self {
        Self(Self(Self(seed).word() ^ number).word())
    }

    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.word() % end as u64) as usize
    }

    /// True in `percent` of 100 cases.
    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One of `choices`, each as often as its weight says.
    pub fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        let repeated = choices
            .iter()
            .flat_map(|&(weight, choice)| std::iter::repeat_n(choice, weight));
        self.pick(&repeated.collect::<Vec<_>>())
    }
}
