//! The options that choose devices.

use std::path::PathBuf;
use std::time::Duration;

use harness_inventory::DeviceOptions;
use harness_inventory::probe::Prober;
use harness_model::text;
use serde::{Deserialize, Serialize};

use super::{Words, stored, values};

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Devices")]
pub struct DeviceSpec {
    /// An id (cuda:0) or a selector (opencl:cpu, '*:gpu', hip:0,2, 'a;!b'); may be repeated
    #[arg(long, value_name = "SELECTOR")]
    pub device: Vec<String>,
    /// Take the devices from the output of `harness devices --json`, sycl-ls or rocminfo
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    #[serde(with = "stored")]
    pub inventory: Option<PathBuf>,
    /// Require every device of this inventory, by key
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    #[serde(with = "stored")]
    pub expect_devices: Option<PathBuf>,
    /// Cover several installed drivers: [[stack]] tables, each with a name and an env
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    #[serde(with = "stored")]
    pub stacks: Option<PathBuf>,
    /// Plant a fault in our own process, to see it caught; `harness selfcheck --help` lists them
    #[arg(long, value_name = "FAULT", value_parser = values::plant, hide_short_help = true)]
    pub plant: Vec<String>,
    /// The time that a driver gets to list its devices, or to pass a health check [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, hide_short_help = true)]
    #[serde(with = "stored")]
    pub probe_timeout: Option<Duration>,
    /// How many GPUs Slurm granted to this shard.
    #[arg(skip)]
    #[serde(skip)]
    pub granted_gpus: Option<usize>,
}

impl DeviceSpec {
    pub fn prober(&self) -> Prober {
        let time_limit = Some(self.probe_timeout.unwrap_or(PROBE_TIMEOUT))
            .filter(|limit| !limit.is_zero())
            .unwrap_or(Duration::MAX);
        Prober {
            plants: self.plant.clone(),
            time_limit,
            ..Prober::default()
        }
    }

    pub fn request(&self) -> DeviceOptions {
        DeviceOptions {
            selectors: self.device.clone(),
            inventory: self.inventory.clone(),
            stacks: self.stacks.clone(),
            expected: self.expect_devices.clone(),
            prober: self.prober(),
            granted_gpus: self.granted_gpus,
        }
    }

    /// What `harness check` needs, from any folder, to meet a device as this run does.
    pub fn check_options(&self) -> Vec<String> {
        let whole = |file: &PathBuf| text::embed(std::path::absolute(file).unwrap_or(file.clone()));
        let mut words = Words::default();
        words.add("--stacks", self.stacks.as_ref().map(whole));
        words.add("--plant", &self.plant);
        words.0
    }
}
