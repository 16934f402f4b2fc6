//! What must be as it was for a run to be resumed.

use std::collections::BTreeSet;

use harness_model::{Device, Diagnostic};
use harness_record::{Header, SuiteStamp};

pub(crate) fn refusal(change: String) -> Diagnostic {
    Diagnostic::new(format!("cannot resume: {change}"))
        .hint("results from before and after would not belong together; start a new run")
}

/// That suite as it is now, or the refusal to resume it.
pub fn unchanged_suite<'a>(
    suite: &SuiteStamp,
    now: &'a Header,
) -> Result<&'a SuiteStamp, Diagnostic> {
    let is_same = |other: &&SuiteStamp| other.name == suite.name && other.digest == suite.digest;
    now.suites.iter().find(is_same).ok_or_else(|| {
        refusal(format!(
            "the suite {} has changed: its config or its tests differ",
            suite.name
        ))
    })
}

pub(crate) fn refuse_changes(then: &Header, now: &Header) -> Result<(), Diagnostic> {
    for device in &then.devices {
        let described = |device: &Device| format!("`{}`", device.driver);
        let mut same_key = now
            .devices
            .iter()
            .filter(|other| other.key == device.key)
            .peekable();
        let Some(&first) = same_key.peek() else {
            return Err(refusal(format!(
                "the device {} ({}) is no longer here",
                device.id, device.key
            )));
        };
        if !same_key.any(|other| other.driver == device.driver) {
            return Err(refusal(format!(
                "the driver of {} changed from {} to {}",
                device.id,
                described(device),
                described(first)
            )));
        }
    }
    for suite in &then.suites {
        let same = unchanged_suite(suite, now)?;
        let changed: BTreeSet<_> = suite
            .features
            .symmetric_difference(&same.features)
            .collect();
        if let Some(feature) = changed
            .iter()
            .find(|feature| !feature.starts_with("any-device-is-"))
        {
            return Err(refusal(format!(
                "the feature `{feature}` of the suite {} has changed",
                suite.name
            )));
        }
    }
    Ok(())
}
