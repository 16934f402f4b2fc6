//! What a buffer is filled with, or compared with.
//!
//! ```text
//! VALUES = NUMBER | NUMBER,NUMBER[,NUMBER]…[,...] | random[:LOW..HIGH] | file:PATH | raw:PATH
//! ```
//! Any stretch of elements can be made without those before it, so a large buffer goes in pieces.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::ops::Range;

use harness_source::{Number, random_word};

/// The most that is read from a file of values.
const MAX_FILE: u64 = 256 << 20;

#[derive(Debug)]
pub enum Values {
    Constant(u64),
    List(Vec<u8>),
    /// The first integer and the step. It wraps around.
    Count(u64, u64),
    /// The first floating number and the step.
    Ramp(f64, f64),
    /// From `low` to `high`, which are the bits of numbers.
    Random {
        seed: u64,
        low: u64,
        high: u64,
    },
}

impl Values {
    pub fn parse(text: &str, number: Number, seed: u64) -> Result<Self, String> {
        match text.split_once(':').unwrap_or((text, "")) {
            ("random", bounds) => random(bounds, number, seed),
            ("file", path) => listed_in(path, number),
            ("raw", path) => stored_in(path, number),
            _ => literals(text, number),
        }
    }

    /// How many there are, unless they go on for ever.
    pub fn count(&self, number: Number) -> Option<usize> {
        match self {
            Self::List(bytes) => Some(bytes.len() / number.size()),
            _ => None,
        }
    }

    pub fn bytes(&self, number: Number, elements: Range<usize>) -> Vec<u8> {
        let size = number.size();
        let element: &dyn Fn(u64) -> u64 = match *self {
            Self::Constant(bits) => return bits.to_le_bytes()[..size].repeat(elements.len()),
            Self::List(ref bytes) => {
                return bytes[elements.start * size..elements.end * size].into();
            }
            Self::Count(first, step) => &move |index| step.wrapping_mul(index).wrapping_add(first),
            Self::Ramp(first, step) => &move |index| number.nearest(first + step * index as f64),
            Self::Random { seed, low, high } => {
                &move |index| between(number, low, high, random_word(seed, index))
            }
        };
        let mut bytes = Vec::with_capacity(elements.len() * size);
        elements.for_each(|index| number.push(&mut bytes, element(index as u64)));
        bytes
    }
}

/// The seed of one argument, so that two of them differ and adding one changes no other.
pub fn seed_for(name: &str, seed: u64) -> u64 {
    name.bytes()
        .fold(seed, |seed, byte| random_word(seed, byte.into()))
}

fn between(number: Number, low: u64, high: u64, word: u64) -> u64 {
    if number.is_floating() {
        let (low, high) = (number.real(low), number.real(high));
        let share = (word >> 11) as f64 / (1u64 << 53) as f64;
        return number.nearest((low * (1.0 - share) + high * share).clamp(low, high));
    }
    let choices = (number.integer(high) - number.integer(low) + 1) as u128;
    low.wrapping_add(((u128::from(word) * choices) >> 64) as u64)
}

fn random(bounds: &str, number: Number, seed: u64) -> Result<Values, String> {
    let (low, high) = match bounds.split_once("..") {
        Some((low, high)) => (number.parse(low)?, number.parse(high)?),
        None if !bounds.is_empty() => return Err("write bounds as `random:LOW..HIGH`".into()),
        None if number.is_floating() => (number.nearest(-1.0), number.nearest(1.0)),
        None if number.integer(number.mask()) > 0 => (0, number.mask()),
        None => (number.mask() / 2 + 1, number.mask() / 2),
    };
    let ordered = if number.is_floating() {
        let (low, high) = (number.real(low), number.real(high));
        low.is_finite() && high.is_finite() && low <= high
    } else {
        number.integer(low) <= number.integer(high)
    };
    if !ordered {
        return Err("the bounds must be finite, and the lower one first".into());
    }
    Ok(Values::Random { seed, low, high })
}

fn literals(text: &str, number: Number) -> Result<Values, String> {
    let words: Vec<_> = text.split(',').map(str::trim).collect();
    match &words[..] {
        [terms @ .., "..." | "…"] => sequence(terms, number),
        [only] => number.parse(only).map(Values::Constant),
        _ if words.contains(&"...") => Err("`...` ends a sequence, as in `0,1,...`".into()),
        _ => {
            let mut bytes = Vec::new();
            for word in words {
                number.push(&mut bytes, number.parse(word)?);
            }
            Ok(Values::List(bytes))
        }
    }
}

fn sequence(words: &[&str], number: Number) -> Result<Values, String> {
    let terms = words.iter().map(|word| number.parse(word));
    let terms = terms.collect::<Result<Vec<_>, _>>()?;
    let [first, second, ..] = terms[..] else {
        return Err("a sequence begins with two numbers, as in `0,1,...`".into());
    };
    let values = if number.is_floating() {
        // The step of `0,0.1,...` is a tenth, not the float nearest to it.
        let exact = |word: &str, bits| word.parse().unwrap_or(number.real(bits));
        let (first, second) = (exact(words[0], first), exact(words[1], second));
        Values::Ramp(first, second - first)
    } else {
        Values::Count(first, second.wrapping_sub(first))
    };
    let made = values.bytes(number, 0..terms.len());
    let follows = |(index, &term): (usize, &u64)| {
        let made = number.load(&made, index);
        made == term
            || number.is_floating()
                && (number.real(made) - number.real(term)).abs() <= 4.0 * number.ulp(term)
    };
    if !terms.iter().enumerate().all(follows) {
        return Err("a sequence goes in equal steps".into());
    }
    Ok(values)
}

/// Reads a file of at most `limit` bytes.
pub fn read_file(path: &str, limit: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {path}: {error}"))?;
    if bytes.len() as u64 > limit {
        return Err(format!("{path} is over the limit of {} MiB", limit >> 20));
    }
    Ok(bytes)
}

/// The text of a file, with every kind of line end as `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn listed_in(path: &str, number: Number) -> Result<Values, String> {
    let text = decode(&read_file(path, MAX_FILE)?);
    if text.contains('\0') {
        return Err(format!("{path} is not text: `raw:` reads bytes"));
    }
    let mut bytes = Vec::new();
    // The numbers of each line that has no empty cell, and the cells of the first of each length that has.
    let (mut full, mut doubtful) = (HashSet::new(), BTreeMap::new());
    for (index, line) in text.lines().enumerate() {
        let placed = |why: String| format!("{path}:{}: {why}", index + 1);
        let (data, comment) = line.split_once('#').unwrap_or((line, ""));
        if let Some(error) = spreadsheet_error(comment) {
            return Err(placed(format!(
                "`#{error}` is a spreadsheet's error, and no number"
            )));
        }
        let cells: Vec<_> = data
            .split(if data.contains(',') { ',' } else { '\t' })
            .collect();
        let empty = cells.iter().position(|cell| cell.trim().is_empty());
        if data.contains(',') && empty.is_some_and(|cell| cell + 1 < cells.len()) {
            return Err(placed(HOLE.into()));
        }
        let before = bytes.len();
        for word in cells.iter().flat_map(|cell| cell.split_whitespace()) {
            number.push(&mut bytes, number.parse(word).map_err(placed)?);
        }
        let numbers = (bytes.len() - before) / number.size();
        if empty.is_none() {
            full.insert(numbers);
        } else if cells.len() > numbers.max(1) && (numbers > 0 || comment.is_empty()) {
            doubtful.entry(cells.len()).or_insert(index + 1);
        }
    }
    // A comma may end a line, and tabs may align numbers. They leave a hole only in a table, where
    // another line has a number in each of as many cells.
    match doubtful.iter().find(|(cells, _)| full.contains(cells)) {
        Some((_, line)) => Err(format!("{path}:{line}: {HOLE}")),
        None => Ok(Values::List(bytes)),
    }
}

const HOLE: &str = "a cell is empty, which would shift all the numbers after it";

/// The rest of a cell like `#N/A` or `#DIV/0!`, which would otherwise pass for a comment.
fn spreadsheet_error(after_hash: &str) -> Option<&str> {
    let cell = after_hash.split([',', ';', '\t', ' ']).next()?;
    let is_shouted = !cell.chars().any(char::is_lowercase) && cell.len() > 1;
    let is_error = cell.ends_with(['!', '?']) || ["N/A", "N/D", "N/B", "NV"].contains(&cell);
    (is_shouted && is_error).then_some(cell)
}

fn stored_in(path: &str, number: Number) -> Result<Values, String> {
    let bytes = read_file(path, MAX_FILE)?;
    if !bytes.len().is_multiple_of(number.size()) {
        let size = bytes.len();
        return Err(format!(
            "the {size} bytes of {path} are no whole number of {number}s"
        ));
    }
    Ok(Values::List(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(count: usize, number: Number, text: &str) -> Vec<u64> {
        let bytes = Values::parse(text, number, 0)
            .unwrap()
            .bytes(number, 0..count);
        (0..count).map(|at| number.load(&bytes, at)).collect()
    }

    #[test]
    fn sequences_go_in_equal_steps() {
        assert_eq!(first(4, Number::Uchar, "254,255,..."), [254, 255, 0, 1]);
        assert_eq!(first(3, Number::Char, "1,0,..."), [1, 0, 0xff]);
        let tenths = first(1001, Number::Float, "0,0.1,0.2,0.3,...");
        assert_eq!(Number::Float.real(tenths[1000]), 100.0);
        for wrong in ["1,2,4,...", "1,...", "1,2,...,9", "1,,2"] {
            assert!(Values::parse(wrong, Number::Int, 0).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_hole_in_a_file_is_refused_and_a_layout_is_not() {
        let count = |text: &str| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            let values = listed_in(file.path().to_str().unwrap(), Number::Int);
            values.map(|values| values.count(Number::Int).unwrap())
        };
        for hole in [
            "4,5,6\n1, ,3",
            "4,5,6\n,2,3",
            "4,5,6\r\n1,2,\r\n",
            "4,5,6\n,,",
            "4\t5\t6\n1\t\t3",
            "4\t5\t6\n\t2\t3",
            "4\n#N/A\n6",
            "4,5\n1,#DIV/0!",
            "4\t5\n#NAME?\t2",
        ] {
            assert!(
                count(hole).is_err_and(|why| why.contains(":2: ")),
                "{hole:?}"
            );
        }
        for whole in [
            "1, 2,\n3, 4,\n5, 6",
            "1,2,3,\n4,5,6,\n",
            "# NOTE!\n1 2 3 #TODO\n\n4,5,6 # more",
            "\t1\t\t2\t\t3\n\t4\t\t5\t\t6",
        ] {
            assert_eq!(count(whole), Ok(6), "{whole:?}");
        }
    }

    #[test]
    fn random_numbers_are_those_of_splitmix64() {
        let published = [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4];
        assert_eq!(first(2, Number::Ulong, "random"), published);
        assert_ne!(seed_for("a", 0), seed_for("b", 0));
    }

    #[test]
    fn random_integers_reach_both_bounds_and_no_further() {
        let drawn = first(200, Number::Short, "random:-2..1");
        let mut drawn: Vec<_> = drawn.iter().map(|&at| Number::Short.integer(at)).collect();
        drawn.sort();
        drawn.dedup();
        assert_eq!(drawn, [-2, -1, 0, 1]);
    }
}
