//! The feature names that a suite may use. `suite` cannot know those that our probes report.

use harness_model::Device;
use harness_suite::Vocabulary;

/// The built-in names and our probes', with those of the run and those that `devices` bring.
pub fn vocabulary<'a>(
    of_run: impl IntoIterator<Item = String>,
    devices: impl IntoIterator<Item = &'a Device>,
) -> Vocabulary {
    let of_probes = harness_kernels::features().into_iter().map(str::to_owned);
    Vocabulary::new(of_run, devices).with_device_features(of_probes)
}
