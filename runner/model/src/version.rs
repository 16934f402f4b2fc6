//! Driver versions: reading the vendors' spellings, and comparing by number.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

/// One number of a version. `sycl-ls` drops the last digit of HIP's, which is written `3283x`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Part {
    lowest: u64,
    highest: u64,
}

impl Part {
    fn exact(number: u64) -> Self {
        Self {
            lowest: number,
            highest: number,
        }
    }

    fn without_last_digit(tens: u64) -> Option<Self> {
        let lowest = tens.checked_mul(10)?;
        Some(Self {
            lowest,
            highest: lowest.checked_add(9)?,
        })
    }
}

/// Numbers joined by dots. `Ord` is for sorting; conditions use [`Version::satisfies`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Version(Vec<Part>);

impl Version {
    /// Whether `self COMPARISON wanted` holds, over as many parts as `wanted` has.
    /// `None` if that depends on an unknown digit.
    pub fn satisfies(&self, comparison: Comparison, wanted: &Version) -> Option<bool> {
        let mut answers = Vec::new();
        let mut may_be_equal = true;
        for (index, theirs) in wanted.0.iter().enumerate() {
            let ours = self.0.get(index).copied().unwrap_or_default();
            if ours.lowest < theirs.highest {
                answers.push(comparison.accepts(Ordering::Less));
            }
            if ours.highest > theirs.lowest {
                answers.push(comparison.accepts(Ordering::Greater));
            }
            may_be_equal = ours.lowest <= theirs.highest && theirs.lowest <= ours.highest;
            if !may_be_equal {
                break;
            }
        }
        if may_be_equal {
            answers.push(comparison.accepts(Ordering::Equal));
        }
        let first = *answers.first()?;
        answers
            .iter()
            .all(|&answer| answer == first)
            .then_some(first)
    }

    /// Whether both could name one driver, as `6.0.3283x` and `6.0.32831` do.
    pub fn may_equal(&self, other: &Version) -> bool {
        self.satisfies(Comparison::Equal, other) != Some(false)
            && other.satisfies(Comparison::Equal, self) != Some(false)
    }

    /// How many numbers there are.
    pub fn parts(&self) -> usize {
        self.0.len()
    }

    /// The lowest version that this may be.
    pub fn lowest(&self) -> Version {
        Self(self.0.iter().map(|part| Part::exact(part.lowest)).collect())
    }

    /// The highest version that this may be.
    pub fn highest(&self) -> Version {
        Self(
            self.0
                .iter()
                .map(|part| Part::exact(part.highest))
                .collect(),
        )
    }

    /// The first run of dotted numbers in a text such as `Oclgrind 21.10` or `3.1+debian`.
    fn find(text: &str) -> Option<Version> {
        let word = text
            .split(|c: char| c.is_whitespace() || "([".contains(c))
            .map(|word| word.strip_prefix('v').unwrap_or(word))
            .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        let word = word.trim_end_matches([')', ']', ',']);
        let end = word.find(|c: char| !c.is_ascii_digit() && c != '.');
        let numbers = &word[..end.unwrap_or(word.len())];
        word.parse().or(numbers.trim_end_matches('.').parse()).ok()
    }

    /// The value of a label such as `2025.1` or `v2025.1`, if it is a version.
    pub fn of_label(value: &str) -> Option<Version> {
        value.trim().trim_start_matches('v').parse().ok()
    }

    /// HIP packs major, minor and build into one integer.
    fn from_hip(packed: Part) -> Version {
        let build = Part {
            lowest: packed.lowest % 100_000,
            highest: packed.highest % 100_000,
        };
        let major = Part::exact(packed.lowest / 10_000_000);
        Self(vec![
            major,
            Part::exact(packed.lowest / 100_000 % 100),
            build,
        ])
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |digits: &str| {
            let plain = digits.bytes().all(|byte| byte.is_ascii_digit());
            digits.parse().ok().filter(|_| plain)
        };
        let part = |part: &str| match part.strip_suffix('x') {
            Some(tens) => Part::without_last_digit(number(tens)?),
            None => number(part).map(Part::exact),
        };
        // Level Zero writes its hotfix as `1.6.32567+16`, and OpenCL as a fourth number.
        let (release, hotfix) = match text.split_once('+') {
            Some((release, hotfix)) if release.split('.').count() == 3 => (release, Some(hotfix)),
            _ => (text, None),
        };
        let parts: Option<_> = release.split('.').chain(hotfix).map(part).collect();
        parts
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a version such as 6.0 or 1.3.26516"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, part) in self.0.iter().enumerate() {
            let dot = if index == 0 { "" } else { "." };
            if part.lowest == part.highest {
                write!(f, "{dot}{}", part.lowest)?;
            } else {
                write!(f, "{dot}{}x", part.lowest / 10)?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

impl Comparison {
    /// Longer signs come first, so that `<=` is not read as `<`.
    const SIGNS: [(&str, Self); 6] = [
        ("<=", Self::LessOrEqual),
        (">=", Self::GreaterOrEqual),
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
        ("<", Self::Less),
        (">", Self::Greater),
    ];

    /// Reads the sign at the start of `text`, and returns the rest too.
    pub fn strip(text: &str) -> Option<(Self, &str)> {
        let mut signs = Self::SIGNS.iter();
        signs.find_map(|&(sign, comparison)| Some((comparison, text.strip_prefix(sign)?)))
    }

    fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::GreaterOrEqual => ordering.is_ge(),
            Self::Greater => ordering.is_gt(),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = Self::SIGNS
            .iter()
            .find(|(_, comparison)| comparison == self);
        f.write_str(sign.map_or("", |(sign, _)| sign))
    }
}

/// The versions of a device that a condition can compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionKind {
    Driver,
    Runtime,
    Build,
}

impl VersionKind {
    pub const ALL: [Self; 3] = [Self::Driver, Self::Runtime, Self::Build];

    pub fn name(self) -> &'static str {
        match self {
            Self::Driver => "driver",
            Self::Runtime => "runtime",
            Self::Build => "build",
        }
    }
}

/// What a driver's version text says. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Versions {
    pub driver: Option<Version>,
    pub runtime: Option<Version>,
    pub build: Option<Version>,
}

impl Versions {
    /// Reads the texts that a device reports.
    pub fn read(driver: &str, runtime: &str) -> Self {
        let driver = driver.trim();
        let runtime = Version::find(runtime);
        let found = Version::find(driver);
        if driver.starts_with("CUDA ") {
            // sycl-ls gives the API's version in place of the driver's.
            return Self {
                runtime: runtime.or(found),
                ..Self::default()
            };
        }
        let driver = found.map(|version| match version.0[..] {
            [thousands, tens] if driver.starts_with("HIP ") && thousands.lowest >= 10_000 => {
                let digits = thousands
                    .lowest
                    .saturating_mul(100)
                    .saturating_add(tens.lowest);
                Part::without_last_digit(digits).map_or(version, Version::from_hip)
            }
            [packed] if (10_000_000..1_000_000_000).contains(&packed.lowest) => {
                Version::from_hip(packed)
            }
            _ => version,
        });
        // AMD and Intel put a build number of five digits or more in third place.
        let third = driver.as_ref().and_then(|version| version.0.get(2));
        let build = third
            .filter(|part| part.lowest >= 10_000)
            .map(|&part| Version(vec![part]));
        Self {
            driver,
            runtime,
            build,
        }
    }

    pub fn get(&self, kind: VersionKind) -> Option<&Version> {
        match kind {
            VersionKind::Driver => self.driver.as_ref(),
            VersionKind::Runtime => self.runtime.as_ref(),
            VersionKind::Build => self.build.as_ref(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn holds(version: &str, condition: &str) -> Option<bool> {
        let (comparison, wanted) = Comparison::strip(condition).unwrap();
        let version: Version = version.parse().unwrap();
        version.satisfies(comparison, &wanted.parse().unwrap())
    }

    #[test]
    fn reads_each_vendors_spelling() {
        for (reported, driver, build, runtime) in [
            ("HIP 60032.83", "6.0.3283x", "3283x", ""),
            ("HIP 60140.9", "6.1.4009x", "4009x", ""),
            ("HIP 6.2.41134", "6.2.41134", "41134", ""),
            ("60032831", "6.0.32831", "32831", ""),
            ("4.0.20496-4f163c68", "4.0.20496", "20496", ""),
            ("1.3.26516.18", "1.3.26516.18", "26516", ""),
            ("1.6.33578+15", "1.6.33578.15", "33578", ""),
            ("1.6.33578+git", "1.6.33578", "33578", ""),
            ("23.08.25733", "23.8.25733", "25733", ""),
            ("31.0.101.4502", "31.0.101.4502", "", ""),
            ("580.178.04", "580.178.4", "", ""),
            ("CUDA 12.0", "", "", "12.0"),
            ("3.1+debian", "3.1", "", ""),
            ("Oclgrind 21.10", "21.10", "", ""),
            ("2026.20.1.0.12_160000", "2026.20.1.0.12", "", ""),
            ("unknown", "", "", ""),
        ] {
            let read = Versions::read(reported, "");
            let shown = [read.driver, read.build, read.runtime]
                .map(|version| version.map_or(String::new(), |version| version.to_string()));
            assert_eq!(shown, [driver, build, runtime], "{reported}");
        }
    }

    #[test]
    fn compares_as_many_parts_as_were_written() {
        assert_eq!(holds("6.0.32830", "==6.0"), Some(true));
        assert_eq!(holds("6.0.32830", "<=6.0"), Some(true));
        assert_eq!(holds("6.0.32830", ">6.0"), Some(false));
        assert_eq!(holds("1.6.32567+22", "==1.6.32567"), Some(true));
        assert_eq!(holds("1.6.32567+22", ">1.6.32567+16"), Some(true));
        assert_eq!(holds("6.10", ">6.9"), Some(true));
        assert_eq!(holds("7.1", "<7.1.1"), Some(true));
    }

    #[test]
    fn an_unknown_digit_decides_nothing_that_depends_on_it() {
        assert_eq!(holds("6.0.3283x", ">=6.0.32831"), None);
        assert_eq!(holds("6.0.3283x", "==6.0.32831"), None);
        assert_eq!(holds("6.0.3283x", ">=6.0.32830"), Some(true));
        assert_eq!(holds("6.0.3283x", "<6.0.32840"), Some(true));
        let [vague, exact] = ["6.0.3283x", "6.0.32831"].map(|v| v.parse::<Version>().unwrap());
        assert!(vague.may_equal(&exact));
        assert!(!exact.may_equal(&"6.0".parse().unwrap()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_read_prints_and_reads_back(text in "(HIP |CUDA |)[0-9x.+é ]{0,30}") {
            if let Some(version) = Versions::read(&text, "").driver {
                prop_assert_eq!(version.to_string().parse(), Ok(version));
            }
        }

        #[test]
        fn comparison_agrees_with_the_order_of_numbers(a: [u8; 3], b: [u8; 2]) {
            let version = format!("{}.{}.{}", a[0] % 3, a[1], a[2]);
            let less = holds(&version, &format!("<{}.{}", b[0] % 3, b[1]));
            prop_assert_eq!(less, Some((a[0] % 3, a[1]) < (b[0] % 3, b[1])));
        }
    }
}
