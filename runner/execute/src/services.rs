//! What all the shells of a run share.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::{env, fs, io};

use harness_inventory::Locator;
use harness_model::text::embed;
use harness_plan::{Delegate, Dialect, Environment, JobConfig, LitShell};
use harness_process::own_program;
use harness_program::Variables;
use tempfile::TempDir;

use crate::Wrapper;
use crate::scratch::Spares;
use crate::worker::Pool;

/// The processes behind a plan, which itself is only data.
#[derive(Clone, Default)]
pub struct Live {
    pub locator: Arc<Locator>,
    pub delegate: Option<Arc<dyn Delegate>>,
}

pub struct Services {
    pub(crate) live: Live,
    /// Holds the run's own files: links to this program, compiled kernels, planted faults' state.
    folder: PathBuf,
    pub(crate) spares: Arc<Spares>,
    pub(crate) workers: Pool,
    /// The input of a program that is given none.
    pub(crate) null: File,
    /// Every check and every case gets a process of its own.
    pub isolate: bool,
    pub(crate) plants: Vec<String>,
    /// The absolute path of the build cache, if the run has one.
    pub cache: Option<PathBuf>,
    pub wrapper: Option<Wrapper>,
    /// The TMPDIR of suites with lit's configs.
    temporary: OnceLock<io::Result<TempDir>>,
}

impl Services {
    pub fn new(scratch: &Path, isolate: bool, plants: Vec<String>, live: Live) -> io::Result<Self> {
        let services = Self {
            folder: scratch.join(".run"),
            spares: Arc::new(Spares::new(scratch.join(".run/work"))),
            workers: Pool::default(),
            null: File::open("/dev/null")?,
            isolate,
            live,
            plants,
            cache: None,
            wrapper: None,
            temporary: OnceLock::new(),
        };
        for name in ["bin", "cache", "lit", "plants", "reports"] {
            fs::create_dir_all(services.folder.join(name))?;
        }
        // So that `sh -c` finds them too. Not every file system has links, and the shell needs none.
        let links = [
            "bin/harness",
            "bin/FileCheck",
            "lit/FileCheck",
            "lit/filecheck",
        ];
        for link in links.map(|name| services.folder.join(name)) {
            let _ = fs::remove_file(&link);
            let _ = std::os::unix::fs::symlink(own_program(), link);
        }
        Ok(services)
    }

    /// Whether the tests run under a debugger that a person is using.
    pub fn is_interactive(&self) -> bool {
        self.wrapper.as_ref().is_some_and(|it| it.is_interactive)
    }

    pub fn locator(&self) -> &Locator {
        &self.live.locator
    }

    /// The folders of this run that its tests' variables name.
    pub(crate) fn own_folders(&self) -> Vec<String> {
        let temporary = self
            .temporary
            .get()
            .into_iter()
            .flatten()
            .map(TempDir::path);
        [&*self.folder]
            .into_iter()
            .chain(temporary)
            .map(embed)
            .collect()
    }

    /// A path among the run's own files that nothing has used.
    pub(crate) fn fresh_path(&self) -> PathBuf {
        static GIVEN: AtomicU64 = AtomicU64::new(0);
        let number = GIVEN.fetch_add(1, Ordering::Relaxed);
        // An interrupted run may have left its files here.
        self.folder
            .join(format!("reports/{}-{number}", std::process::id()))
    }

    /// What a suite's programs get on top of the caller's environment.
    pub(crate) fn variables(&self, environment: &Environment) -> Vec<(OsString, OsString)> {
        let outer = environment
            .variables
            .get("PATH")
            .map(OsString::from)
            .or_else(|| env::var_os("PATH"));
        let mut path = self.folder.join("bin:").into_os_string();
        path.push(outer.unwrap_or_else(|| "/usr/bin:/bin".into()));
        let ours = [
            ("PATH", path),
            ("HARNESS_CACHE", self.folder.join("cache").into()),
            ("HARNESS_PLANT_STATE", self.folder.join("plants").into()),
        ];
        let of_suite = environment
            .variables
            .iter()
            .map(|(name, value)| (name.into(), value.into()));
        of_suite
            .chain(ours.map(|(name, value)| (name.into(), value)))
            .collect()
    }

    /// What a lit test gets on top of its config's environment. As in lit, temporary files go to a
    /// folder that is removed after the run.
    pub(crate) fn lit_variables(
        &self,
        shell: &LitShell,
        environment: &Environment,
    ) -> io::Result<BTreeMap<String, String>> {
        let mut variables = BTreeMap::new();
        if env::var_os("LIT_PRESERVES_TMP").is_none() {
            let made = self
                .temporary
                .get_or_init(|| TempDir::with_prefix("lit-tmp-"));
            let cannot =
                |error| io::Error::other(format!("cannot make a temporary folder: {error}"));
            let folder = embed(made.as_ref().map_err(cannot)?.path());
            let names = ["TMP", "TMPDIR", "TEMP", "TEMPDIR"];
            variables.extend(names.map(|name| (name.to_owned(), folder.clone())));
        }
        if shell.builtin_filecheck {
            let others = environment.variables.get("PATH").cloned();
            let ours = embed(self.folder.join("lit:"));
            variables.insert("PATH".into(), ours + &others.unwrap_or_default());
        }
        Ok(variables)
    }

    /// The environment of a job's test program.
    pub(crate) fn program_variables(&self, config: &JobConfig) -> io::Result<Variables> {
        let environment = &config.environment;
        let Dialect::Lit(lit) = &config.dialect else {
            let values = self.variables(environment).into_iter().collect();
            return Ok(Variables {
                are_all: false,
                values,
                ..Variables::default()
            });
        };
        let added = self.lit_variables(&lit.shell, environment)?;
        Ok(Variables::new(
            true,
            environment.variables.iter().chain(&added),
        ))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Gives `command` the environment of a suite's programs.
    pub fn equip(&self, command: &mut Command, environment: &Environment) {
        command.envs(self.variables(environment));
    }

    /// Ends the idle workers of a physical device, with their contexts.
    pub fn vacate(&self, card: usize) {
        self.workers.vacate(card);
    }

    /// Tells all workers to exit, without waiting for them.
    pub fn dismiss_workers(&self) {
        self.workers.dismiss();
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.workers.wait_for_dismissed();
        let _ = fs::remove_dir_all(&self.folder);
        let _unless_a_failure_left_files = self.folder.parent().map(fs::remove_dir);
    }
}
