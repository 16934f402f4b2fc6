//! The tests of a suite with lit's configs. They run as lit runs them, so here is where its traps show.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use harness_lit::{Directives, Loaded};
use harness_model::{Diagnostic, Place, text};
use harness_suite::{Condition, Expression, FILE_LIMIT, Miss, Script, Vocabulary, dropped_by_lit};
use regex::Regex;

use crate::check_lines;
use crate::conditions::Conditions;
use crate::findings::{Findings, TestFindings};

/// What lit's own helpers and common configs define on other machines, whole or as a beginning.
const ELSEWHERE: &str = "system- target= target- host- native asserts shell linux windows darwin asan msan ubsan tsan \
    hwasan valgrind vg_leak long_tests expensive_checks zlib zstd \
    x86 i386 i686 amd64 arm aarch64 ppc powerpc s390 riscv mips sparc loongarch";

/// What intel/llvm's end-to-end format takes from `sycl-ls`, whole or as a beginning.
const OF_SYCL_DEVICES: &str = "cpu gpu accelerator opencl level_zero cuda hip native_cpu offload \
    aspect- arch- sg- any-device-is- any-target-is-";

/// Tests of other formats than lit's own and intel/llvm's are not read, since they have directives
/// and features of their own.
pub(crate) fn check(loaded: &Loaded, findings: &mut Findings) {
    let configs = loaded
        .config_files()
        .iter()
        .filter_map(|file| text::read(file, FILE_LIMIT).ok());
    let configs: String = configs.collect();
    let (before, in_configs) = (findings.tests, RefCell::default());
    for source in loaded.sources().filter(|s| s.is_shtest || s.is_sycl) {
        let suite = Surroundings {
            features: source.features,
            configs: &configs,
            in_configs: &in_configs,
            substitutions: &source.suite.substitutions,
            is_sycl: source.is_sycl,
        };
        let of_test = source
            .text
            .and_then(|text| suite.findings(&source.path, &text));
        findings.add_test(of_test.unwrap_or_else(TestFindings::from));
    }
    findings.unread = loaded.tests().len() - (findings.tests - before);
}

struct Surroundings<'a> {
    /// The features that are true here.
    features: &'a BTreeSet<String>,
    /// The text of the configs, which names the features that may be true elsewhere.
    configs: &'a str,
    /// The error for each feature that was looked for in them, unless it was found.
    in_configs: &'a RefCell<HashMap<String, Option<Diagnostic>>>,
    /// Each a pattern and its replacement.
    substitutions: &'a [(String, String)],
    is_sycl: bool,
}

impl Surroundings<'_> {
    /// An error if lit would call the test UNRESOLVED for one of its directives.
    fn findings(&self, path: &Path, source: &str) -> Result<TestFindings, Diagnostic> {
        let directives = Directives::parse(source.as_bytes())
            .map_err(|(line, cause)| Diagnostic::new(cause).at(Place::line(path, line)))?;
        let lines = Vec::from_iter(source.lines());
        let (read, ignored) = lines.split_at(directives.end.unwrap_or(lines.len()));
        let mut commands = Vec::from_iter(directives.script.iter().map(|line| line.text.clone()));
        if self.is_sycl {
            let conditional = read.iter().filter_map(|line| line.split_once("RUN-IF:"));
            commands.extend(conditional.map(|(_, command)| command.to_owned()));
        }
        let script = conditions_of(path, read, &directives);

        let mut findings = Vec::from_iter(accidental_end(path, read, ignored));
        findings.extend(self.near_misses(path, read, &commands));
        let stated = script
            .requires
            .iter()
            .chain(&script.unsupported)
            .chain(&script.xfail);
        let unknown_features = stated
            .flat_map(|condition| self.undefined(condition))
            .collect();
        findings.extend(obeyed_by_accident(path, read));
        let conditions = Conditions {
            script: &script,
            per_device: self.is_sycl,
        };
        findings.extend(conditions.idle_xfails());
        if self.hides_filecheck(&commands) {
            commands.push("FileCheck %hidden".to_owned());
        }
        findings.extend(check_lines::findings(path, source, &commands));
        findings.extend(saved_oddly(path));
        Ok(TestFindings {
            mistakes: findings,
            unknown_features,
        })
    }

    fn near_misses(&self, path: &Path, lines: &[&str], commands: &[String]) -> Vec<Diagnostic> {
        let vocabulary = Vocabulary::new(self.features.iter().cloned(), []);
        // A word that a command names is a FileCheck prefix.
        let is_prefix = |word: &str| {
            word.len() > 3
                && word == word.to_uppercase()
                && commands.iter().any(|command| command.contains(word))
        };
        let others = (1..)
            .zip(lines)
            .filter(|(_, line)| !Directives::are_in(line));
        let misses = others.filter_map(|(number, line)| {
            let Miss { span, error } = dropped_by_lit(line, &vocabulary)?;
            (!is_prefix(&line[span.clone()]))
                .then(|| error.at(Place::line(path, number).showing(line, span)))
        });
        misses.collect()
    }

    /// Whether a command runs FileCheck through a substitution of another name.
    fn hides_filecheck(&self, commands: &[String]) -> bool {
        let runs_filecheck = |text: &str| text.to_ascii_lowercase().contains("filecheck");
        self.substitutions
            .iter()
            .filter(|(name, value)| runs_filecheck(value) && !runs_filecheck(name))
            .map(|(name, _)| name.replace('\\', ""))
            .any(|name| commands.iter().any(|command| command.contains(&name)))
    }

    fn undefined(&self, condition: &Condition) -> Vec<(String, Diagnostic)> {
        let error = |name: &str| {
            let quoted = self.configs.split(['"', '\'']);
            let quoted = quoted.filter(|word| !word.contains(char::is_whitespace));
            Diagnostic::new(format!("no config defines the feature `{name}`"))
                .hint("so it is false on every machine")
                .suggest(name, self.features.iter().map(String::as_str).chain(quoted))
        };
        let of_devices = OF_SYCL_DEVICES.split_whitespace().filter(|_| self.is_sycl);
        let is_known = |name: &str| {
            let fits =
                |known: &str| name == known || known.ends_with('-') && name.starts_with(known);
            self.features.contains(name) || of_devices.clone().any(fits)
        };
        let names = condition.expression.features().map(|(name, _)| name);
        let undefined = names.filter(|name| !is_known(name)).filter_map(|name| {
            let mut in_configs = self.in_configs.borrow_mut();
            let search = || (!self.may_be_defined(name)).then(|| error(name));
            let error = in_configs
                .entry(name.to_owned())
                .or_insert_with(search)
                .clone()?;
            Some((name.to_owned(), error.at(condition.place.clone())))
        });
        undefined.collect()
    }

    /// Configs often put a name together, as in `"aspect-" + name`, so a quoted beginning or end counts.
    fn may_be_defined(&self, name: &str) -> bool {
        let has = |text: String| self.configs.contains(&text);
        let joints = || name.match_indices(['-', '_', '=']).map(|(at, _)| at);
        ELSEWHERE
            .split_whitespace()
            .any(|known| name.starts_with(known))
            || ['"', '\''].iter().any(|quote| {
                has(format!("{quote}{name}{quote}"))
                    || joints().any(|at| {
                        ["\"", "'", "{", "%"]
                            .iter()
                            .any(|next| has(format!("{quote}{}{next}", &name[..=at])))
                    })
                    || joints().any(|at| {
                        ["\"", "'", "}", "%s"]
                            .iter()
                            .any(|before| has(format!("{before}{}{quote}", &name[at..])))
                    })
            })
    }
}

/// A script with only its conditions: those that our own language can say too.
fn conditions_of(path: &Path, lines: &[&str], directives: &Directives) -> Script {
    let lists = [
        &directives.requires,
        &directives.unsupported,
        &directives.xfail,
    ];
    let [requires, unsupported, xfail] = lists.map(|items| {
        let conditions = items.iter().filter_map(|item| {
            let line = lines[item.line - 1];
            // One that goes on in the next line is not whole in this.
            let span = line
                .rfind(&item.text)
                .map_or(0..line.len(), |start| start..start + item.text.len());
            Some(Condition {
                expression: Expression::parse(&item.text).ok()?,
                text: item.text.clone(),
                place: Place::line(path, item.line).showing(line, span),
            })
        });
        conditions.collect()
    });
    Script {
        requires,
        unsupported,
        xfail,
        ..Script::default()
    }
}

/// lit finds a keyword anywhere in a line, so `DONT-RUN:` and `FIXME-XFAIL:` are obeyed.
fn obeyed_by_accident(path: &Path, lines: &[&str]) -> Vec<Diagnostic> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"([A-Za-z0-9][A-Za-z0-9_-]*?)?(RUN|XFAIL|REQUIRES|UNSUPPORTED):";
        Regex::new(pattern).expect("the pattern is fixed")
    });
    let findings = (1..).zip(lines).filter_map(|(number, line)| {
        let found = KEYWORD
            .captures(line)
            .filter(|found| found.get(1).is_some())?;
        let error = Diagnostic::new(format!("lit obeys `{}` as `{}:`", &found[0], &found[2]));
        let place = Place::line(path, number).showing(line, found.get(0)?.range());
        Some(
            error
                .at(place)
                .hint("to switch a directive off, break its keyword"),
        )
    });
    findings.collect()
}

/// The last line that lit reads, if it stops there at a word such as `BACKEND.` and misses directives.
fn accidental_end(path: &Path, read: &[&str], ignored: &[&str]) -> Option<Diagnostic> {
    let line = read.last()?.trim_end();
    let before = line.strip_suffix("END.")?;
    let misses_some = ignored.iter().any(|line| Directives::are_in(line));
    (misses_some && before.ends_with(char::is_alphanumeric)).then(|| {
        Diagnostic::new("lit reads this as `END.`, and ignores the directives after it")
            .at(Place::line(path, read.len()).showing(line, before.len()..line.len()))
            .hint("reword the line")
    })
}

/// lit reads bytes, and ends a line at `\n` alone.
fn saved_oddly(path: &Path) -> Option<Diagnostic> {
    let bytes = std::fs::read(path).ok()?;
    let cause = if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        "lit finds no directive in a UTF-16 file"
    } else if bytes.contains(&b'\r') && !bytes.trim_ascii_end().contains(&b'\n') {
        "lit reads a file with CR line ends as one line"
    } else {
        return None;
    };
    Some(
        Diagnostic::new(cause)
            .at(Place::file(path))
            .hint("save it as UTF-8 with LF line ends"),
    )
}
