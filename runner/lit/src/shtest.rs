//! lit's ShTest format: from a test's text to its commands, or to the reason why it has none.

use std::collections::BTreeSet;
use std::path::Path;

use harness_model::{Judgement, Outcome, Place, Verdict};
use harness_plan::{Command, Marks};

use crate::Loaded;
use crate::condition::{evaluate, names};
use crate::directives::{Directives, Fault, Item, RUN};
use crate::listing::{Config, ShTest};
use crate::substitution::{Expander, Paths};

/// What lit's own reports say about an UNSUPPORTED test besides its reason.
#[derive(Clone, Debug)]
pub enum Skip {
    /// [`Marks::exclude_xfail`] leaves it out.
    Excluded,
    /// Its REQUIRES conditions that do not hold, as a list.
    MissingFeatures(String),
}

/// A test that is to run.
pub struct Script {
    pub commands: Vec<Command>,
    pub xfail: Option<Place>,
    pub retries: u32,
}

pub struct Reader<'a> {
    pub loaded: &'a Loaded,
    pub config: &'a Config,
    pub shtest: &'a ShTest,
    /// Among all the tests that were loaded.
    pub position: usize,
    pub name: &'a str,
    pub source: &'a Path,
    pub base: &'a Path,
    pub marks: Marks,
}

impl Reader<'_> {
    pub fn read(&self, text: &[u8]) -> Result<Script, Judgement> {
        let unresolved = |(line, cause): Fault| self.settle(Verdict::Unresolved, line, cause);
        let directives = Directives::parse(text).map_err(unresolved)?;
        if !directives.has_commands() && self.shtest.preamble.is_empty() {
            return Err(unresolved((0, "Test has no 'RUN:' line".into())));
        }
        let xfail = self.xfail(&directives).map_err(unresolved)?;
        if self.marks.exclude_xfail && xfail.is_some() {
            self.loaded.skips().insert(self.position, Skip::Excluded);
            return Err(Judgement::not_run(
                Verdict::Unsupported,
                "excluding XFAIL tests",
            ));
        }
        if let Some((line, reason)) = self.obstacle(&directives).map_err(unresolved)? {
            return Err(self.settle(Verdict::Unsupported, line, reason));
        }
        if self.loaded.options.no_execute {
            let verdict = xfail.map_or(Verdict::Pass, |_| Verdict::XPass);
            return Err(Judgement {
                outcome: Outcome::Passed,
                ..Judgement::not_run(verdict, "")
            });
        }
        Ok(Script {
            commands: self.commands(&directives).map_err(unresolved)?,
            xfail,
            retries: directives.retries.unwrap_or(self.shtest.retries),
        })
    }

    fn settle(&self, verdict: Verdict, line: usize, reason: String) -> Judgement {
        let mut judgement = Judgement::not_run(verdict, reason);
        judgement.detail_mut().place = Some(Place::line(self.source, line));
        judgement
    }

    fn xfail(&self, directives: &Directives) -> Result<Option<Place>, Fault> {
        if self.marks.xfail || self.marks.xfail_not {
            return Ok((!self.marks.xfail_not).then(|| Place::file(self.source)));
        }
        for item in &directives.xfail {
            if item.text == "*" || holds(item, &self.config.features)? {
                return Ok(Some(item.xfail_place(self.source)));
            }
        }
        Ok(None)
    }

    /// Why it is UNSUPPORTED, if it is.
    fn obstacle(&self, directives: &Directives) -> Result<Option<(usize, String)>, Fault> {
        let features = &self.config.features;
        if let Some((line, missing)) = those(&directives.requires, features, false)? {
            let reason = format!("Test requires the following unavailable features: {missing}");
            self.loaded
                .skips()
                .insert(self.position, Skip::MissingFeatures(missing));
            return Ok(Some((line, reason)));
        }
        if !self.marks.unsupported_not {
            let marked = self.marks.unsupported.then(|| (0, "--unsupported".into()));
            if let Some((line, met)) = those(&directives.unsupported, features, true)?.or(marked) {
                let reason =
                    format!("Test does not support the following features and/or targets: {met}");
                return Ok(Some((line, reason)));
            }
        }
        let limits = &self.shtest.limit_to_features;
        if limits.is_empty() || those(&directives.requires, &(features - limits), false)?.is_some()
        {
            return Ok(None);
        }
        let limits = Vec::from_iter(limits.iter().cloned()).join(", ");
        let reason = format!(
            "Test does not require any of the features specified in limit_to_features: {limits}"
        );
        Ok(Some((0, reason)))
    }

    fn commands(&self, directives: &Directives) -> Result<Vec<Command>, Fault> {
        let (listing, shtest) = (&self.loaded.listing, self.shtest);
        let paths = Paths {
            source: self.source,
            base: self.base,
            with_folder: listing.has_folder_substitution,
        };
        let of_config = shtest
            .substitutions
            .iter()
            .map(|&at| &listing.substitutions[at]);
        let mut expander = Expander::new(
            of_config,
            paths,
            &self.config.features,
            shtest.recursion_limit,
        );
        // lit substitutes in a line that begins with its place, which patterns can see.
        let expand = |expander: &Expander, line: usize, place: &str, text: &str| {
            let expanded = expander.expand(format!("%dbg({place}) {text}"));
            let expanded = expanded.map_err(|cause| (line, cause))?;
            Ok::<_, Fault>(Command {
                line,
                ..command_of(&expanded)
            })
        };
        let mut commands = Vec::with_capacity(directives.script.len());
        for text in &shtest.preamble {
            commands.push(expand(&expander, 0, "preamble command line", text)?);
        }
        for line in &directives.script {
            if line.keyword == RUN {
                let place = format!("RUN: at line {}", line.number);
                commands.push(expand(&expander, line.number, &place, &line.text)?);
            } else {
                expander
                    .define(line)
                    .map_err(|cause| (line.number, cause))?;
            }
        }
        if listing.per_test_coverage {
            for (number, command) in commands.iter_mut().enumerate() {
                let profile = format!("{}-%p-%m{number}.profraw", self.name.replace('/', "_"));
                command.text = format!("export LLVM_PROFILE_FILE={profile}; {}", command.text);
            }
        }
        Ok(commands)
    }
}

/// A line of a script as lit keeps it, `%dbg(RUN: at line 3) text`, or with no such beginning.
pub fn command_of(line: &str) -> Command {
    let marked = line
        .strip_prefix("%dbg(")
        .and_then(|rest| rest.split_once(')'));
    let (place, text) = marked.unwrap_or(("", line));
    let number = place
        .rsplit_once("at line ")
        .and_then(|(_, number)| number.parse().ok());
    Command {
        line: number.unwrap_or_default(),
        text: text.trim().to_owned(),
    }
}

fn holds(item: &Item, features: &BTreeSet<String>) -> Result<bool, Fault> {
    evaluate(&item.text, features).map_err(|cause| (item.line, cause))
}

/// The items whose truth is `wanted`, if there are any: the line of the first, and all as a list.
fn those(
    items: &[Item],
    features: &BTreeSet<String>,
    wanted: bool,
) -> Result<Option<(usize, String)>, Fault> {
    let mut found = Vec::new();
    for item in items {
        found.extend((holds(item, features)? == wanted).then_some(item));
    }
    let texts: Vec<_> = found.iter().map(|item| &*item.text).collect();
    Ok(found.first().map(|first| (first.line, texts.join(", "))))
}

impl Loaded {
    /// The names and patterns in all REQUIRES, UNSUPPORTED and XFAIL lines.
    pub fn used_features(&self) -> BTreeSet<String> {
        let texts = self.sources().filter_map(|source| source.text.ok());
        let parsed = texts.filter_map(|text| Directives::parse(text.as_bytes()).ok());
        let items = parsed.flat_map(|all| [all.requires, all.unsupported, all.xfail]);
        items.flatten().flat_map(|item| names(&item.text)).collect()
    }
}
