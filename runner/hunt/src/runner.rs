//! Runs generated tests on one device, one at a time, in a resident worker.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use harness_execute::{Live, Services};
use harness_inventory::Inventory;
use harness_model::{Api, Attempt, Diagnostic, Exit, SelectedDevice, Verb, text};
use harness_plan::Environment;

use crate::Test;

/// After this many tests the worker and its caches are discarded, so that a night's hunt fills
/// neither memory nor the disk.
const TESTS_PER_WORKER: usize = 2000;

/// A device, and how to reach it.
#[derive(Clone)]
pub struct Target {
    pub selected: Arc<SelectedDevice>,
    pub api: Api,
    live: Live,
    plants: Vec<String>,
}

impl Target {
    pub fn new(
        selected: &Arc<SelectedDevice>,
        inventory: &Inventory,
        plants: &[String],
    ) -> Result<Self, Diagnostic> {
        let address = inventory
            .locator
            .required_address(selected)
            .map_err(incomplete)?;
        Ok(Self {
            selected: selected.clone(),
            api: address.driver.api,
            live: Live {
                locator: inventory.locator.clone(),
                ..Live::default()
            },
            plants: plants.to_vec(),
        })
    }
}

pub fn incomplete(message: impl Into<String>) -> Diagnostic {
    Diagnostic {
        exit: Exit::Incomplete,
        ..Diagnostic::new(message)
    }
}

pub struct Runner {
    pub target: Target,
    pub limit: Option<Duration>,
    folder: PathBuf,
    environment: Arc<Environment>,
    services: Option<Services>,
    served: usize,
}

impl Runner {
    /// `folder` is this runner's alone, and goes when it does.
    pub fn new(target: &Target, folder: &Path, limit: Option<Duration>) -> Self {
        // No kernel is built twice, so the drivers' lasting caches would only grow.
        let variables = [
            ("POCL_CACHE_DIR", text::embed(folder.join("pocl"))),
            ("CUDA_CACHE_DISABLE", "1".into()),
        ];
        let variables = variables
            .map(|(name, value)| (name.to_owned(), value))
            .into();
        Self {
            target: target.clone(),
            limit,
            folder: folder.into(),
            environment: Arc::new(Environment {
                variables,
                ..Environment::default()
            }),
            services: None,
            served: 0,
        }
    }

    /// The next test gets a fresh process, and nothing that was built before.
    pub fn renew(&mut self) {
        (self.services, self.served) = (None, 0);
        let _ = fs::remove_dir_all(&self.folder);
    }

    /// The next test gets a fresh process.
    pub fn end_worker(&self) {
        self.services
            .iter()
            .for_each(|services| services.vacate(self.target.selected.card));
    }

    /// An error means that the hunt cannot go on, as after a signal.
    pub fn run(&mut self, test: &Test) -> Result<Attempt, Diagnostic> {
        if self.served == TESTS_PER_WORKER {
            self.renew();
        }
        self.served += 1;
        let unwritable = |error| Diagnostic::unwritable("write in", &self.folder, error);
        let services = match &mut self.services {
            Some(services) => services,
            none => {
                let Target { plants, live, .. } = self.target.clone();
                none.insert(Services::new(&self.folder, false, plants, live).map_err(unwritable)?)
            }
        };
        let file = self.folder.join("test.cl");
        fs::write(&file, &test.text).map_err(unwritable)?;
        let launched = (test.verb == Verb::Launch).then(|| "%s".to_owned());
        let options = test
            .build_options
            .iter()
            .map(|option| format!("--build-option={option}"));
        let words = launched
            .into_iter()
            .chain(options)
            .chain(test.arguments.iter().cloned());
        let words = Vec::from_iter(words.map(|word| {
            if word == "%s" {
                text::embed(&file)
            } else {
                word
            }
        }));
        let attempt = services
            .run_in_worker(
                &self.target.selected,
                &self.environment,
                test.verb,
                &words,
                self.limit,
            )
            .map_err(|error| incomplete(format!("cannot start a worker: {error}")))?;
        attempt.ok_or_else(|| incomplete("stopped by a signal"))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.renew();
    }
}
