//! A user's launch as a candidate. Whatever it expects or prints is compared with the reference
//! instead, since a smaller kernel has other results.

use std::path::Path;

use harness_execute::shell::parse;
use harness_model::{Api, CheckLine, Diagnostic, Verb, text};

use super::edits;
use crate::{Candidate, Constructs, Test};

const LARGEST_SOURCE: u64 = 1 << 20;
/// Stands for the buffers of an `--agree` that names none, until they are known.
const ALL: &str = "*";

#[derive(Clone)]
pub struct Launch {
    pub test: Test,
    reference: Option<String>,
}

impl Launch {
    /// The launch in a RUN line whose substitutions are made, if it has one.
    pub fn read(line: &str, reference: Option<&str>) -> Result<Option<Self>, Diagnostic> {
        let commands = parse(line)
            .map_err(Diagnostic::new)?
            .into_iter()
            .flat_map(|(_, pipeline)| pipeline);
        let mut commands =
            commands.map(|command| Vec::from_iter(command.words.into_iter().map(|word| word.text)));
        let Some(words) =
            commands.find(|words| words.starts_with(&["harness".into(), "launch".into()]))
        else {
            return Ok(None);
        };
        let words = CheckLine::parse(words.into_iter().skip(2))
            .map_err(Diagnostic::new)?
            .rest;
        let mut words = words.into_iter().flat_map(split_flag).peekable();
        let mut file = words
            .next_if(|word| !word.starts_with('-'))
            .unwrap_or_default();
        let (mut arguments, mut build_options) = (Vec::new(), Vec::new());
        let (mut language, mut reference) = (None, reference.map(String::from));
        while let Some(flag) = words.next() {
            let takes_any = flag == "--build-option";
            let value = words.next_if(|word| takes_any || !word.starts_with('-'));
            let agree = |part: &str| ["--agree".to_owned(), part.to_owned()];
            match (flag.as_str(), value) {
                ("--agree", None) => arguments.extend(agree(ALL)),
                ("--agree" | "--print", Some(parts)) => {
                    arguments.extend(parts.split(',').flat_map(agree))
                }
                ("--expect", Some(value)) => {
                    arguments.extend(agree(value.split('=').next().unwrap_or_default()))
                }
                ("--build-option", Some(option)) => build_options.push(option),
                ("--source", Some(source)) => file = source,
                ("--language", Some(name)) => language = Some(name),
                ("--reference", Some(id)) => reference = reference.or(Some(id)),
                (_, value) => arguments.extend([flag].into_iter().chain(value)),
            }
        }
        let path = text::to_os(&file);
        let path = Path::new(&path);
        let suffix = path.extension().and_then(|suffix| suffix.to_str());
        let language = language.as_deref().or(match suffix {
            Some("cu") => Some("cuda"),
            Some("spv") => Some("spirv"),
            other => other.filter(|suffix| ["hip", "ptx"].contains(suffix)),
        });
        let reference = reference.filter(|id| !id.starts_with("host"));
        match (language, &reference) {
            (None | Some("portable"), _) => {}
            (Some("ptx" | "spirv"), _) => {
                return Err(Diagnostic::new("PTX and SPIR-V cannot be reduced"));
            }
            (Some(language), Some(_)) => arguments.extend(["--language".into(), language.into()]),
            (Some(language), None) => {
                let error = Diagnostic::new(format!(
                    "the host cannot run `--language {language}`, so it cannot say what is right"
                ));
                return Err(error.hint("name a device that gets the test right with --reference"));
            }
        }
        arguments.extend(
            reference
                .iter()
                .flat_map(|id| ["--reference".into(), id.clone()]),
        );
        let text = edits::without_comments(&text::read(path, LARGEST_SOURCE)?);
        Ok(Some(Self {
            test: Test {
                verb: Verb::Launch,
                text,
                arguments,
                build_options,
            },
            reference,
        }))
    }

    pub fn reference(&self) -> &str {
        self.reference.as_deref().unwrap_or("host:0")
    }

    /// Spells out each `--agree` without a name. `compared` runs a test, and says what it compared.
    pub fn name_agreements(
        &mut self,
        mut compared: impl FnMut(&Test) -> Result<Vec<String>, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        while let Some(position) = self.test.arguments.iter().position(|word| word == ALL) {
            // The launches up to this flag, with no other comparison.
            let mut probe = self.test.clone();
            let then = probe.arguments[position..]
                .iter()
                .position(|word| word == "--then");
            probe
                .arguments
                .truncate(then.map_or(usize::MAX, |then| position + then));
            probe.arguments = without_flags(&probe.arguments, |flag, _| flag == "--agree");
            probe.arguments.push("--agree".into());
            let names = compared(&probe)?.into_iter();
            self.test.arguments.splice(
                position - 1..=position,
                names.flat_map(|name| ["--agree".into(), name]),
            );
        }
        Ok(())
    }

    /// Where the value of each `flag` stands.
    fn values_of(&self, flag: &str) -> Vec<usize> {
        let arguments = &self.test.arguments;
        (1..arguments.len())
            .filter(|&position| arguments[position - 1] == flag)
            .collect()
    }

    /// The command lines that ask for less.
    fn shorter_commands(&self) -> Vec<Vec<String>> {
        let (arguments, mut commands) = (&self.test.arguments, Vec::new());
        commands.extend(
            self.values_of("--then")
                .last()
                .map(|&after| arguments[..after - 1].to_vec()),
        );
        let mut one_item = arguments.clone();
        for position in [self.values_of("--range"), self.values_of("--group")].concat() {
            one_item[position] = "1".into();
        }
        commands.push(one_item);
        let group = self
            .values_of("--group")
            .first()
            .map_or("1", |&position| &arguments[position]);
        for position in self.values_of("--range") {
            let half = arguments[position]
                .parse()
                .map(|items: u64| items.div_ceil(2).to_string());
            for range in [group.to_owned()].into_iter().chain(half) {
                let mut command = arguments.clone();
                command[position] = range;
                commands.push(command);
            }
        }
        let agreements = self.values_of("--agree");
        for &position in agreements.iter().filter(|_| agreements.len() > 1) {
            commands.push([&arguments[..position - 1], &arguments[position + 1..]].concat());
        }
        commands
    }
}

/// `--flag=value` as two words.
fn split_flag(word: String) -> Vec<String> {
    match word.split_once('=').filter(|_| word.starts_with("--")) {
        Some((flag, value)) => vec![flag.into(), value.into()],
        None => vec![word],
    }
}

/// The arguments without each flag and value of which `is_unwanted` holds.
fn without_flags(arguments: &[String], is_unwanted: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), arguments.iter().peekable());
    while let Some(word) = words.next() {
        if words.next_if(|value| is_unwanted(word, value)).is_none() {
            kept.push(word.clone());
        }
    }
    kept
}

impl Candidate for Launch {
    fn test(&self, _api: Api) -> Test {
        self.test.clone()
    }

    fn smaller(&self) -> Vec<Box<dyn Candidate>> {
        let Test {
            text, arguments, ..
        } = &self.test;
        let mut tests = Vec::new();
        let mut add = |text: String, arguments: Vec<String>| {
            tests.push(Test {
                text,
                arguments,
                ..self.test.clone()
            })
        };
        edits::fewer_statements(text)
            .into_iter()
            .for_each(|text| add(text, arguments.clone()));
        self.shorter_commands()
            .into_iter()
            .for_each(|arguments| add(text.clone(), arguments));
        for (name, text) in edits::fewer_parameters(text) {
            let sets_it = |flag: &str, value: &str| {
                flag == "--arg" && value.split(['=', '[', ':']).next() == Some(&name)
            };
            add(text, without_flags(arguments, sets_it));
        }
        edits::simpler_expressions(text)
            .into_iter()
            .for_each(|text| add(text, arguments.clone()));
        let variant = |test| {
            Box::new(Self {
                test,
                reference: self.reference.clone(),
            }) as _
        };
        tests.into_iter().map(variant).collect()
    }

    fn constructs(&self) -> Constructs {
        Constructs::new()
    }

    fn is_always_defined(&self) -> bool {
        false
    }
}
