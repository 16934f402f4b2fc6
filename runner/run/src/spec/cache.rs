//! The options of the build cache.

use std::path::PathBuf;

use harness_cache::{Pruned, Store};
use harness_model::Diagnostic;
use serde::{Deserialize, Serialize};

use super::stored;
use crate::folders::absolute;

const DEFAULT_GIGABYTES: f64 = 20.0;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Build cache")]
pub struct CacheSpec {
    /// Keep what build lines make here, and reuse it while its inputs stay the same
    #[arg(long, value_name = "DIR")]
    #[serde(with = "stored")]
    pub cache: Option<PathBuf>,
    /// The size to which the cache is pruned [default: 20]
    #[arg(long, value_name = "GB", requires = "cache", value_parser = gigabytes)]
    #[arg(hide_short_help = true)]
    pub cache_size: Option<f64>,
}

fn gigabytes(text: &str) -> Result<f64, &'static str> {
    let size = text.trim().parse::<f64>().ok();
    size.filter(|size| size.is_finite() && *size >= 0.0)
        .ok_or("expected a number of gigabytes, such as 0.5")
}

impl CacheSpec {
    pub fn store(&self) -> Option<Store> {
        self.cache.as_deref().map(Store::at)
    }

    /// Makes the folder if need be, and returns its absolute path.
    pub(crate) fn open(&self) -> Result<Option<PathBuf>, Diagnostic> {
        let Some(folder) = &self.cache else {
            return Ok(None);
        };
        let made = Store::at(folder).create();
        made.map_err(|error| Diagnostic::io("keep a cache in", folder, error))?;
        absolute(folder).map(Some)
    }

    pub fn prune(&self) -> Option<Pruned> {
        let limit = self.cache_size.unwrap_or(DEFAULT_GIGABYTES) * 1e9;
        self.store().map(|store| store.prune(limit as u64))
    }
}
