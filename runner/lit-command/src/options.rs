//! lit's command line: its flags, its variables, `LIT_OPTS` and `@FILE`.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, ValueEnum};
use fancy_regex::Regex;
use harness_model::{Diagnostic, text};
use harness_report::lit::Shown;
use harness_run::spec::LitSpec;
use harness_run::spec::values::at_least_one;

/// Each gives a flag its default.
const VARIABLES: [(&str, &str); 9] = [
    ("LIT_MAX_WORKERS", "--workers"),
    ("LIT_FILTER", "--filter"),
    ("LIT_FILTER_OUT", "--filter-out"),
    ("LIT_XFAIL", "--xfail"),
    ("LIT_XFAIL_NOT", "--xfail-not"),
    ("LIT_UNSUPPORTED", "--unsupported"),
    ("LIT_UNSUPPORTED_NOT", "--unsupported-not"),
    ("LIT_NUM_SHARDS", "--num-shards"),
    ("LIT_RUN_SHARD", "--run-shard"),
];

/// lit's flags that we lack.
const LACKING: [&str; 5] = [
    "--debug",
    "--min-output-interval",
    "--resultdb-output",
    "--time-trace-output",
    "--update-tests",
];

/// How deeply `@FILE`s may name each other, and how long one may be.
const FILE_DEPTH: usize = 10;
const FILE_LIMIT: u64 = 16 << 20;

/// Run suites with lit's own command line, output and exit status
#[derive(Parser)]
#[command(
    name = "harness lit",
    bin_name = "harness lit",
    args_override_self = true,
    infer_long_args = true,
    after_help = "Example:\n  harness lit -sv build/test --xunit-xml-output results.xml\n\n\
        LIT_OPTS, LIT_FILTER and lit's other variables hold as they do for lit."
)]
pub struct Options {
    /// Suites, or folders and tests in them
    #[arg(value_name = "TEST_PATH", required_unless_present_any = ["version", "write_stand_in"])]
    pub paths: Vec<PathBuf>,
    /// Print the version of the lit package that reads the configs
    #[arg(long)]
    pub version: bool,
    /// Write a script that CMake's LLVM_EXTERNAL_LIT or LLVM_LIT can name in place of lit
    #[arg(long, value_name = "FILE")]
    pub write_stand_in: Option<PathBuf>,
    /// Also keep a record, for `harness report`, `compare` and `triage`
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub suites: LitSpec,
    /// Read NAME.cfg.py and the like, in place of lit.cfg.py
    #[arg(long, value_name = "NAME")]
    config_prefix: Option<String>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print only failures and their count
    #[arg(short, long)]
    quiet: bool,
    /// Print a progress bar, and result lines only for failures
    #[arg(short, long)]
    succinct: bool,
    /// Print the commands and output of failures
    #[arg(short, long, alias = "echo-all-commands")]
    verbose: bool,
    /// Print the commands and output of all tests
    #[arg(short = 'a', long)]
    show_all: bool,
    /// For which tests to print commands and output
    #[arg(long, value_name = "WHICH", value_parser = shown(), default_value = "off")]
    pub test_output: Shown,
    /// For which tests to print a result line
    #[arg(long, value_name = "WHICH", value_parser = shown(), default_value = "all")]
    pub print_result_after: Shown,
    /// Which of the configs' messages to print
    #[arg(long, value_name = "LEVEL", value_parser = ["error", "warning", "note"], default_value = "note")]
    pub diagnostic_level: String,
    /// Count only failures in the summary
    #[arg(long)]
    pub terse_summary: bool,
    #[arg(long, hide = true)]
    no_terse_summary: bool,
    /// Print a progress bar
    #[arg(long)]
    pub progress_bar: bool,
    #[arg(long, hide = true)]
    no_progress_bar: bool,
    /// Name tests in the summary by their files
    #[arg(short, long)]
    pub relative_paths: bool,
    /// Write the results as JSON
    #[arg(short = 'o', long = "output", value_name = "PATH")]
    pub json: Option<PathBuf>,
    /// Write the results as XML
    #[arg(long, value_name = "PATH")]
    pub xunit_xml_output: Option<PathBuf>,
    /// Leave all but failures out of those files
    #[arg(long)]
    pub report_failures_only: bool,
    /// Put something unique into those files' names
    #[arg(long)]
    pub use_unique_output_file_name: bool,
    /// List the N slowest tests, or `all`, and draw a histogram
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "20",
        value_parser = slowest, conflicts_with = "skip_test_time_recording")]
    pub time_tests: Option<usize>,
    /// List the tests with this result; likewise --show-xfail, -pass, -flakypass, -skipped, -excluded
    #[arg(long)]
    show_unsupported: bool,
    #[arg(long, hide = true)]
    show_xfail: bool,
    #[arg(long, hide = true)]
    show_pass: bool,
    #[arg(long, hide = true)]
    show_flakypass: bool,
    #[arg(long, hide = true)]
    show_fixed: bool,
    #[arg(long, hide = true)]
    show_skipped: bool,
    #[arg(long, hide = true)]
    show_excluded: bool,
    /// List the suites, and run nothing
    #[arg(long)]
    pub show_suites: bool,
    /// List the tests, and run nothing
    #[arg(long)]
    pub show_tests: bool,
    /// List the features that the tests' conditions name, and run nothing
    #[arg(long)]
    pub show_used_features: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct Execution {
    /// How many tests run at once [default: the number of processors]
    #[arg(short = 'j', long, alias = "threads", value_name = "N", value_parser = at_least_one)]
    pub workers: Option<usize>,
    /// A folder to put first on the tests' PATH; may be repeated
    #[arg(long, value_name = "DIR")]
    path: Vec<PathBuf>,
    /// The limit for each test, in place of the configs'; 0 is none
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = at_least_one)]
    pub max_time: Option<usize>,
    /// Stop after this many failures
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub max_failures: Option<usize>,
    /// Retries for tests whose config and text allow none
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_retries_per_test: Option<u32>,
    /// Run the tests' programs under valgrind
    #[arg(long)]
    vg: bool,
    /// Let valgrind look for leaks too
    #[arg(long)]
    vg_leak: bool,
    /// One more argument for valgrind; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    vg_arg: Vec<String>,
    /// Run nothing, and take every test that would run as passed
    #[arg(long)]
    no_execute: bool,
    /// Give each command an LLVM_PROFILE_FILE of its own
    #[arg(long)]
    per_test_coverage: bool,
    /// Run each GoogleTest program as a whole
    #[arg(long, overrides_with = "gtest_sharding")]
    no_gtest_sharding: bool,
    #[arg(long, hide = true)]
    gtest_sharding: bool,
    /// Exit with status 0 even if tests fail
    #[arg(long)]
    pub ignore_fail: bool,
    /// Leave .lit_test_times.txt as it is
    #[arg(long)]
    pub skip_test_time_recording: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Only the tests whose full name matches, in any letter case
    #[arg(long, value_name = "REGEX", value_parser = pattern)]
    pub filter: Option<Regex>,
    /// Leave out the tests whose full name matches
    #[arg(long, value_name = "REGEX", value_parser = pattern)]
    pub filter_out: Option<Regex>,
    /// Only the tests that failed last time
    #[arg(long)]
    pub filter_failed: bool,
    /// Succeed even if the filters leave no test
    #[arg(long)]
    pub allow_empty_runs: bool,
    /// Only the first N tests
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub max_tests: Option<usize>,
    /// `smart` starts with the last run's failures, and then its slowest tests
    #[arg(long, default_value = "smart")]
    pub order: Order,
    #[arg(long, hide = true, overrides_with = "order")]
    shuffle: bool,
    #[arg(short, long, hide = true)]
    pub incremental: bool,
    /// Divide the tests into M shards
    #[arg(long, value_name = "M", value_parser = at_least_one, requires = "run_shard")]
    pub num_shards: Option<usize>,
    /// Run only shard N, from 1
    #[arg(long, value_name = "N", value_parser = at_least_one, requires = "num_shards")]
    pub run_shard: Option<usize>,
    /// Expect these tests to fail; `;` parts their names
    #[arg(
        long,
        value_name = "LIST",
        default_value = "",
        hide_default_value = true
    )]
    pub xfail: String,
    /// Expect these to pass, whatever they say
    #[arg(
        long,
        value_name = "LIST",
        default_value = "",
        hide_default_value = true
    )]
    pub xfail_not: String,
    /// Leave out the tests that are expected to fail
    #[arg(long)]
    pub exclude_xfail: bool,
    /// Take these tests as UNSUPPORTED
    #[arg(
        long,
        value_name = "LIST",
        default_value = "",
        hide_default_value = true
    )]
    pub unsupported: String,
    /// Ignore the UNSUPPORTED lines of these
    #[arg(
        long,
        value_name = "LIST",
        default_value = "",
        hide_default_value = true
    )]
    pub unsupported_not: String,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Order {
    Lexical,
    Random,
    Smart,
}

fn shown() -> impl TypedValueParser<Value = Shown> {
    PossibleValuesParser::new(["off", "failed", "failed-or-flaky", "all"]).map(
        |name| match &*name {
            "off" => Shown::Off,
            "failed" => Shown::Failed,
            "all" => Shown::All,
            _ => Shown::FailedOrFlaky,
        },
    )
}

fn slowest(text: &str) -> Result<usize, String> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(usize::MAX);
    }
    at_least_one(text)
}

fn pattern(text: &str) -> Result<Regex, String> {
    Regex::new(&format!("(?i){text}")).map_err(|error| error.to_string())
}

impl Options {
    /// Ends the process on `--help`, and on a flag that lit has not either.
    pub fn read(given: &[OsString]) -> Result<Self, Diagnostic> {
        let defaults = VARIABLES.iter().filter_map(|(variable, flag)| {
            Some(format!("{flag}={}", text::embed(env::var_os(variable)?)))
        });
        let mut words: Vec<_> = defaults.collect();
        let overrides = text::embed(env::var_os("LIT_OPTS").unwrap_or_default());
        let overrides = shlex::split(&overrides)
            .ok_or(Diagnostic::new("LIT_OPTS has a quote that is not closed"))?;
        for word in given.iter().map(text::embed).chain(overrides) {
            add_word(word, FILE_DEPTH, &mut words)?;
        }
        let mut flags = words
            .iter()
            .take_while(|word| *word != "--")
            .filter_map(|word| word.split('=').next());
        if let Some(flag) = flags.find(|flag| LACKING.contains(flag)) {
            return Err(Diagnostic::new(format!("`harness lit` lacks lit's {flag}"))
                .hint("use lit itself for this run"));
        }
        let words = words.iter().map(|word| text::to_os(word));
        let matches = Self::command().no_binary_name(true).get_matches_from(words);
        let mut options = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        options.output.apply_in_order(&matches);
        let selection = &mut options.selection;
        if selection.shuffle {
            selection.order = Order::Random;
        }
        if selection.run_shard > selection.num_shards {
            return Err(Diagnostic::new(
                "--run-shard must be between 1 and --num-shards (inclusive)",
            ));
        }
        Ok(options)
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.execution.timeout.map(Duration::from_secs)
    }

    pub fn request(&self) -> harness_lit::LoadOptions {
        let execution = &self.execution;
        let absolute =
            |folder: &PathBuf| text::embed(std::path::absolute(folder).unwrap_or(folder.clone()));
        let order = self.selection.order.to_possible_value();
        harness_lit::LoadOptions {
            paths: self.paths.iter().map(text::embed).collect(),
            shares_stdout: true,
            search_path: execution.path.iter().map(absolute).collect(),
            config_prefix: self.config_prefix.clone(),
            diagnostic_level: Some(self.output.diagnostic_level.clone()),
            order: order.map(|order| order.get_name().to_owned()),
            timeout: execution.timeout,
            max_retries: execution.max_retries_per_test,
            no_execute: execution.no_execute,
            no_gtest_sharding: execution.no_gtest_sharding,
            per_test_coverage: execution.per_test_coverage,
            valgrind: execution.vg,
            valgrind_leaks: execution.vg_leak,
            wrapper: execution.valgrind(),
            ..self.suites.request()
        }
    }
}

impl Execution {
    /// The command that lit's `--vg` stands for; empty without it.
    pub fn valgrind(&self) -> Vec<String> {
        let leaks = if self.vg_leak { "full" } else { "no" };
        let usual = format!(
            "valgrind -q --run-libc-freeres=no --tool=memcheck --trace-children=yes \
             --error-exitcode=123 --leak-check={leaks}"
        );
        let words = usual
            .split(' ')
            .map(str::to_owned)
            .chain(self.vg_arg.clone());
        words.filter(|_| self.vg).collect()
    }
}

/// `@FILE` stands for the lines of that file.
fn add_word(word: String, depth: usize, words: &mut Vec<String>) -> Result<(), Diagnostic> {
    let Some(file) = word
        .strip_prefix('@')
        .map(|file| PathBuf::from(text::to_os(file)))
    else {
        words.push(word);
        return Ok(());
    };
    let depth = depth.checked_sub(1);
    let depth = depth
        .ok_or_else(|| Diagnostic::io("read", &file, "@ files name each other without end"))?;
    let content = text::read(&file, FILE_LIMIT)?;
    let mut lines = content.lines().filter(|line| !line.trim().is_empty());
    lines.try_for_each(|line| add_word(line.to_owned(), depth, words))
}

impl Output {
    /// Several flags set the same things, and the later one wins.
    fn apply_in_order(&mut self, matches: &ArgMatches) {
        let is_given = |id: &&str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let mut given: Vec<_> = matches
            .ids()
            .map(|id| id.as_str())
            .filter(is_given)
            .collect();
        given.sort_by_key(|id| matches.index_of(id));
        let (outputs, results, level) = (
            self.test_output,
            self.print_result_after,
            self.diagnostic_level.clone(),
        );
        (self.test_output, self.print_result_after) = (Shown::Off, Shown::All);
        for id in given {
            match id {
                "test_output" => self.show_outputs(outputs),
                "verbose" => self.show_outputs(Shown::Failed),
                "show_all" => self.show_outputs(Shown::All),
                "print_result_after" => self.show_results(results),
                "diagnostic_level" => self.diagnostic_level.clone_from(&level),
                "terse_summary" | "no_terse_summary" => self.terse_summary = id == "terse_summary",
                "progress_bar" | "no_progress_bar" => self.progress_bar = id == "progress_bar",
                "succinct" => {
                    self.show_results(Shown::Failed);
                    self.progress_bar = true;
                }
                "quiet" => {
                    (self.print_result_after, self.test_output) = (Shown::Failed, Shown::Off);
                    (self.diagnostic_level, self.terse_summary) = ("error".into(), true);
                }
                _ => {}
            }
        }
    }

    fn show_outputs(&mut self, which: Shown) {
        (self.test_output, self.print_result_after) = (which, self.print_result_after.max(which));
    }

    fn show_results(&mut self, which: Shown) {
        (self.print_result_after, self.test_output) = (which, self.test_output.min(which));
    }

    /// The codes whose tests the summary lists, besides the failures.
    pub fn listed(&self) -> Vec<&'static str> {
        let flags = [
            ("EXCLUDED", self.show_excluded),
            ("SKIPPED", self.show_skipped),
            ("UNSUPPORTED", self.show_unsupported),
            ("PASS", self.show_pass),
            ("FLAKYPASS", self.show_flakypass),
            ("FIXED", self.show_fixed),
            ("XFAIL", self.show_xfail),
        ];
        flags
            .into_iter()
            .filter_map(|(code, is_set)| is_set.then_some(code))
            .collect()
    }
}
