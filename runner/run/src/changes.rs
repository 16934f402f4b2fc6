//! What must be as it was for a run to be resumed.

use harness_model::SuiteStamp;
use harness_model::{Device, Diagnostic};
use harness_record::Header;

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
        refuse_changed_inputs(&suite.name, then, now)?;
        if let Some(feature) = suite.changed_feature(same) {
            return Err(refusal(format!(
                "the feature `{feature}` of the suite {} has changed",
                suite.name
            )));
        }
    }
    Ok(())
}

fn refuse_changed_inputs(suite: &str, then: &Header, now: &Header) -> Result<(), Diagnostic> {
    let (Some(then), Some(now)) = (then.inputs.get(suite), now.inputs.get(suite)) else {
        return Ok(());
    };
    let mut folders = then.folders.keys().chain(now.folders.keys());
    let change = match folders.find(|&name| then.folders.get(name) != now.folders.get(name)) {
        Some(folder) => format!("the files in {folder} that its tests may read, such as Inputs,"),
        None if then.rules != now.rules => "its expectations".into(),
        None => return Ok(()),
    };
    Err(refusal(format!(
        "the suite {suite} has changed: {change} differ"
    )))
}
