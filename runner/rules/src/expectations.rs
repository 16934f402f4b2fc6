//! A folder of expectations: reading its files, and finding the rules that name a test.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::{DeviceType, Diagnostic, Place, Test, VersionKind};
use harness_suite::{Expression, TomlFile, Vocabulary};
use jiff::civil::Date;
use serde::Deserialize;
use toml::Spanned;
use toml::value::Datetime;

use crate::{DriverRange, Rule, RuleOutcome, Signature, TestPattern, TestPatterns};

#[derive(Clone, Debug, Default)]
pub struct Expectations {
    rules: Vec<Arc<Rule>>,
    patterns: TestPatterns,
    /// For each pattern, its rule.
    owners: Vec<usize>,
    /// The labels of the run.
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFile {
    #[serde(default)]
    expect: Vec<Spanned<WrittenRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    tests: Spanned<Vec<Spanned<String>>>,
    suite: Option<String>,
    when: Option<Spanned<String>>,
    driver: Option<Spanned<Vec<Spanned<String>>>>,
    #[serde(default)]
    label: BTreeMap<String, Spanned<Vec<Spanned<String>>>>,
    #[serde(default)]
    outcome: RuleOutcome,
    signature: Option<Spanned<String>>,
    reason: Spanned<String>,
    issue: Option<String>,
    expires: Option<Spanned<Datetime>>,
}

impl Expectations {
    /// Reads every `*.toml` in `folder`.
    pub fn load(folder: &Path, vocabulary: &Vocabulary) -> Result<Self, Diagnostic> {
        // Messages then say `expectations/hip.toml`, not `suites/../expectations/hip.toml`.
        let folder = folder.canonicalize().unwrap_or(folder.to_owned());
        Self::parse(&Self::read_files(&folder)?, Some(vocabulary))
    }

    /// The files that [`Expectations::load`] reads, in order.
    pub fn read_files(folder: &Path) -> Result<Vec<TomlFile>, Diagnostic> {
        let list = || -> std::io::Result<Vec<PathBuf>> {
            folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
        };
        let mut paths = list()
            .map_err(|error| Diagnostic::io("read the expectations folder", folder, error))?;
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            name.ends_with(b".toml") && !name.starts_with(b".")
        });
        paths.sort();
        paths.iter().map(|path| TomlFile::read(path)).collect()
    }

    /// Without a vocabulary, any feature name is accepted.
    pub fn parse(files: &[TomlFile], vocabulary: Option<&Vocabulary>) -> Result<Self, Diagnostic> {
        let (mut rules, mut owners, mut patterns) = (Vec::new(), Vec::new(), Vec::new());
        for file in files {
            let reader = Reader { file, vocabulary };
            let written = file.parse::<WrittenFile>()?.expect;
            let places = file.places(written.iter().map(Spanned::span));
            for (position, (written, place)) in written.into_iter().zip(places).enumerate() {
                let written = written.into_inner();
                patterns.extend(reader.list("tests", &written.tests, TestPattern::parse)?);
                owners.resize(patterns.len(), rules.len());
                rules.push(Arc::new(reader.rule(position, place, written)?));
            }
        }
        Ok(Self {
            rules,
            patterns: TestPatterns::new(patterns),
            owners,
            labels: BTreeMap::new(),
        })
    }

    /// Sets the run's labels. Without them, no rule that ranges over a label applies.
    pub fn with_labels(self, labels: BTreeMap<String, String>) -> Self {
        Self { labels, ..self }
    }

    pub fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    /// The rules whose `tests`, `suite` and labels match, in the order of the files.
    pub fn for_test(&self, test: &Test) -> Vec<Arc<Rule>> {
        self.positions_for(test)
            .into_iter()
            .map(|position| self.rules[position].clone())
            .filter(|rule| rule.holds_for_labels(&self.labels))
            .collect()
    }

    /// The positions in [`Expectations::rules`] of those whose `tests` and `suite` match.
    pub fn positions_for(&self, test: &Test) -> Vec<usize> {
        let mut found: Vec<_> = self
            .patterns
            .matches(&test.name)
            .into_iter()
            .map(|pattern| self.owners[pattern])
            .collect();
        found.dedup();
        found.retain(|&rule| {
            self.rules[rule]
                .suite
                .as_ref()
                .is_none_or(|suite| *suite == test.suite)
        });
        found
    }
}

struct Reader<'a> {
    file: &'a TomlFile,
    vocabulary: Option<&'a Vocabulary>,
}

impl Reader<'_> {
    fn rule(
        &self,
        position: usize,
        place: Place,
        written: WrittenRule,
    ) -> Result<Rule, Diagnostic> {
        let condition = match &written.when {
            Some(when) => self.condition(when)?,
            None => Expression::Constant(true),
        };
        let names_a_driver = self.names_a_driver(&condition);
        let (mut driver, mut versions) = (Vec::new(), Expression::Constant(true));
        if let Some(ranges) = &written.driver {
            driver = self.list("driver", ranges, str::parse::<DriverRange>)?;
            versions = Expression::Any(driver.iter().map(DriverRange::condition).collect());
            if !names_a_driver {
                let message = "`driver` needs a `when` that names a back end or driver";
                let hint = "each vendor has its own numbers: add `when = \"hip\"` or `when = \"driver-pocl\"`";
                return Err(self.file.error(ranges.span(), message).hint(hint));
            }
        }
        let mut labels = BTreeMap::new();
        for (name, ranges) in &written.label {
            let ranges = self.list(&format!("label.{name}"), ranges, str::parse::<DriverRange>)?;
            labels.insert(name.clone(), ranges);
        }
        if written.reason.get_ref().trim().is_empty() {
            return Err(self.file.error(written.reason.span(), "`reason` is empty"));
        }
        Ok(Rule {
            place,
            file: self.file.path.clone(),
            position,
            tests: written
                .tests
                .into_inner()
                .into_iter()
                .map(Spanned::into_inner)
                .collect(),
            suite: written.suite,
            when: written.when.map(Spanned::into_inner),
            names_a_driver,
            driver,
            labels,
            outcome: written.outcome,
            signature: written
                .signature
                .map(|text| self.value(&text, |text| Signature::parse(text)))
                .transpose()?,
            reason: written.reason.into_inner(),
            issue: written.issue,
            expires: written
                .expires
                .map(|date| self.value(&date, read_date))
                .transpose()?,
            condition,
            versions,
        })
    }

    fn value<W, T, E: Display>(
        &self,
        written: &Spanned<W>,
        read: impl Fn(&W) -> Result<T, E>,
    ) -> Result<T, Diagnostic> {
        read(written.get_ref()).map_err(|error| self.file.error(written.span(), error.to_string()))
    }

    fn list<T>(
        &self,
        key: &str,
        written: &Spanned<Vec<Spanned<String>>>,
        read: fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, Diagnostic> {
        if written.get_ref().is_empty() {
            let message = format!("`{key}` is empty, so the rule can never apply");
            return Err(self.file.error(written.span(), message));
        }
        written
            .get_ref()
            .iter()
            .map(|item| self.value(item, |text| read(text)))
            .collect()
    }

    fn condition(&self, when: &Spanned<String>) -> Result<Expression, Diagnostic> {
        let text = when.get_ref();
        // With escapes in the string, a part of it has no place of its own in the file.
        let offset = self.file.source[when.span()]
            .find(text.as_str())
            .map(|at| when.span().start + at);
        let place = |span: std::ops::Range<usize>| {
            self.file
                .place(offset.map_or(when.span(), |at| at + span.start..at + span.end))
        };
        if text.trim() == "*" {
            return Ok(Expression::Constant(true));
        }
        let condition = Expression::parse(text)
            .map_err(|error| Diagnostic::new(error.message).at(place(error.span)))?;
        for (name, span) in condition.features() {
            self.check_feature(name)
                .map_err(|error| error.at(place(span)))?;
        }
        Ok(condition)
    }

    fn check_feature(&self, name: &str) -> Result<(), Diagnostic> {
        let Some((key, value)) = name.split_once('=') else {
            return self
                .vocabulary
                .map_or(Ok(()), |vocabulary| vocabulary.check(name, &[]));
        };
        let is_version = VersionKind::ALL.iter().any(|kind| kind.name() == key);
        if is_version && value.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(Diagnostic::new(format!("`{name}` compares nothing"))
                .hint(format!("did you mean `{key} == {value}`?")));
        }
        Ok(())
    }

    /// Whether the condition can only hold on back ends or drivers that it names.
    fn names_a_driver(&self, condition: &Expression) -> bool {
        match condition {
            Expression::All(terms) => terms.iter().any(|term| self.names_a_driver(term)),
            Expression::Any(terms) => terms.iter().all(|term| self.names_a_driver(term)),
            // An inventory may bring a back end of any name, but never one with `-` or `=`.
            Expression::Feature(name, _) => {
                name.starts_with("driver-")
                    || !name.contains(['-', '='])
                        && name != "linux"
                        && DeviceType::from_name(name).is_none()
                        && self
                            .vocabulary
                            .is_none_or(|known| known.is_about_a_device(name))
            }
            _ => false,
        }
    }
}

fn read_date(written: &Datetime) -> Result<Date, &'static str> {
    let date = written
        .date
        .and_then(|date| Date::new(date.year as i16, date.month as i8, date.day as i8).ok());
    date.ok_or("expected a date such as 2027-06-01")
}

#[cfg(test)]
mod tests {
    use harness_model::{Device, DeviceFacts, Truth};
    use harness_suite::Scope;

    use super::*;

    fn parse(source: &str) -> Result<Expectations, Diagnostic> {
        let file = TomlFile {
            path: "hip.toml".into(),
            source: source.into(),
        };
        Expectations::parse(&[file], Some(&Vocabulary::new([], [])))
    }

    #[test]
    fn a_star_stops_at_a_slash_and_suite_narrows() {
        let expectations = parse(
            "[[expect]]\ntests = ['usm/*', 'usm/a.*']\nreason = 'one'\n\
             [[expect]]\ntests = ['usm/**']\nsuite = 'ours'\nreason = 'two'\n",
        )
        .unwrap();
        let lines = |suite: &str, name: &str| -> Vec<_> {
            let test = Test {
                suite: suite.into(),
                name: name.into(),
                digest: String::new(),
            };
            expectations
                .for_test(&test)
                .iter()
                .map(|rule| rule.place.line)
                .collect()
        };
        assert_eq!(lines("ours", "usm/a.test"), [1, 4]);
        assert_eq!(lines("ours", "usm/deep/a.test"), [4]);
        assert_eq!(lines("theirs", "usm/a.test"), [1]);
        assert_eq!(lines("ours", "range/a.test"), [0; 0]);
    }

    #[test]
    fn ranges_say_broken_fixed_and_broken_again() {
        let source = "[[expect]]\ntests = ['*']\nwhen = 'hip && src=plain'\n\
                      driver = ['>=5.4, <5.7', '>=6.0.32831']\nreason = 'r'";
        let rule = parse(source).unwrap().rules()[0].clone();
        let applies = |drivers: &[&str]| {
            let facts = |driver: &&str| {
                let device = Device::new("hip:0".parse().unwrap(), DeviceType::Gpu);
                DeviceFacts::of(&Device {
                    driver: driver.to_string(),
                    ..device
                })
            };
            let (facts, features) = (
                Vec::from_iter(drivers.iter().map(facts)),
                Default::default(),
            );
            let scope = |device| Scope {
                features: &features,
                device: Some(device),
                case: Some("src=plain"),
            };
            rule.applies(&Vec::from_iter(facts.iter().map(scope)))
        };
        for (driver, holds) in [
            ("5.3", false),
            ("5.6.1", true),
            ("5.7.0", false),
            ("6.1", true),
        ] {
            assert_eq!(applies(&[driver]), holds.into(), "{driver}");
        }
        assert_eq!(applies(&["5.3", "5.4"]), Truth::True);
        assert!(matches!(applies(&["HIP 60032.83"]), Truth::Unknown(_)));
        assert!(matches!(applies(&[""]), Truth::Unknown(_)));
    }

    #[test]
    fn a_rule_over_a_label_needs_the_runs_value_to_lie_in_its_range() {
        let source = "[[expect]]\ntests = ['a']\nlabel.sycl = ['>=2025.1, <2025.3']\nreason = 'r'";
        let test = Test {
            suite: "s".into(),
            name: "a".into(),
            digest: String::new(),
        };
        for (name, value, rules) in [
            ("sycl", "2025.0.4", 0),
            ("sycl", "v2025.2.1", 1),
            ("sycl", "2025.3", 0),
            ("sycl", "0e49948", 0),
            ("mesa", "2025.2", 0),
        ] {
            let labels = [(name.to_owned(), value.to_owned())].into();
            let expectations = parse(source).unwrap().with_labels(labels);
            assert_eq!(expectations.for_test(&test).len(), rules, "{name}={value}");
        }
    }

    #[test]
    fn each_mistake_is_reported_at_its_place() {
        for (line, pointed_at, message) in [
            ("signatur = 'x'", "signatur", "did you mean `signature`"),
            ("when = 'hip && level-zero'", "level-zero", "`level_zero`"),
            ("when = 'hip & gpu'", "&", "expected `&&`"),
            ("when = 'hip && driver=6.0'", "driver=6.0", "driver == 6.0"),
            ("driver = ['<6']", "['<6']", "needs a `when`"),
            (
                "driver = ['<6']\nwhen = 'hip || gpu'",
                "['<6']",
                "needs a `when`",
            ),
            ("driver = ['<6']\nwhen = '!hip'", "['<6']", "needs a `when`"),
            (
                "driver = ['6.0']\nwhen = 'hip'",
                "'6.0'",
                "expected a comparison",
            ),
            (
                "driver = ['<5.7, >=6']\nwhen = 'hip'",
                "'<5.7, >=6'",
                "no version lies",
            ),
            ("driver = []\nwhen = 'hip'", "[]", "is empty"),
            ("label.sycl = ['>=abc']", "'>=abc'", "not a version"),
            ("outcome = 'flakey'", "'flakey'", "did you mean `flaky`"),
            ("signature = 'a('", "'a('", "unclosed group"),
            ("expires = 12:00:00", "12:00:00", "expected a date"),
        ] {
            let error =
                parse(&format!("[[expect]]\ntests = ['a']\nreason = 'r'\n{line}")).unwrap_err();
            assert!(error.to_string().contains(message), "{error}");
            let place = error.place.unwrap();
            assert_eq!(
                (place.line, &place.text[place.span.unwrap()]),
                (4, pointed_at)
            );
        }
        for rule in [
            "tests = ['a[']\nreason = 'r'",
            "tests = ['usm/']\nreason = 'r'",
            "reason = ' '\ntests = ['a']",
        ] {
            let error = parse(&format!("[[expect]]\n{rule}")).unwrap_err();
            assert_eq!(error.place.unwrap().line, 2, "{rule}");
        }
        assert!(
            parse("[[expect]]\ntests = ['a']")
                .unwrap_err()
                .message
                .contains("reason")
        );
    }
}
