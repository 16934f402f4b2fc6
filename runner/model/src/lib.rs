//! The shared nouns: test, device, version, outcome, verdict. Depends on no other part of the runner.

mod api;
mod attempt;
mod check_line;
mod device;
mod diagnostic;
mod features;
mod identity;
mod lit_result;
pub mod probe;
mod reply;
mod result;
mod selected;
mod suite_stamp;
mod summary;
pub mod text;
mod truth;
mod version;

pub use api::{Api, opencl_driver_name};
pub use attempt::{Attempt, Build, CacheUse, Ending, Metric, Metrics, Output};
pub use check_line::CheckLine;
pub use device::{Device, DeviceId, DeviceType, assign_keys, uuid_text};
pub use diagnostic::{Diagnostic, Place, nearest};
pub use features::{DeviceFacts, PEER_ACCESS, feature_word};
pub use identity::pair_devices;
pub use lit_result::{LitCode, LitResult};
pub use reply::{AFTER, Answer, CheckCall, REPLIES, Reply, Verb, WORKER};
pub use result::{Detail, Judgement, Outcome, Slot, Test, TestResult, Verdict, case_settings};
pub use selected::{Address, Driver, Lister, Narrowing, SelectedDevice, Stack};
pub use suite_stamp::SuiteStamp;
pub use summary::{Counts, Exit, Problem, ProblemKind};
pub use truth::{Doubt, Truth};
pub use version::{Comparison, Version, VersionKind, Versions};

/// The version of every stored format: records, JSON reports and inventories.
pub const FORMAT: u32 = 1;
