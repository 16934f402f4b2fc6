//! Our own inventory format. Values are kept as written until they are checked, so that each error
//! has its place and a version typed as the number `6.10` is not read as 6.1.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use harness_model::{Device, DeviceId, DeviceType, Diagnostic, FORMAT, Place};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Reading;

const DEVICE_KEYS: &str = "id type key name vendor platform driver_name driver runtime arch uuid \
    pci aspects unknown_aspects sub_group_sizes atomic_scopes limits peers features";

type Object<'a> = BTreeMap<String, &'a RawValue>;

pub(super) fn recognises(text: &str) -> bool {
    let text = text.trim_start();
    let listed = text.strip_prefix('[').map(str::trim_start);
    listed.unwrap_or(text).starts_with('{')
}

pub(super) fn read(path: &Path, source: &str) -> Result<Reading, Diagnostic> {
    let file = JsonFile { path, source };
    if source.trim_start().starts_with('[') {
        let error = file.error(
            &source.trim_start()[..1],
            "an inventory is an object, not a list",
        );
        return Err(error.hint(r#"write {"format": 1, "devices": [...]}"#));
    }
    let top: Object = file.parse(source)?;
    if let Some(written) = top.get("format").map(|format| format.get()) {
        let format: u32 = file.parse(written)?;
        if format > FORMAT {
            let message = format!(
                "this inventory has format {format}, and this harness reads up to {FORMAT}"
            );
            return Err(file.error(written, message).hint("upgrade harness"));
        }
    }
    file.refuse_unknown(&top, "format devices")?;
    let entries: Vec<&RawValue> = file.parse(file.require(&top, "devices", source)?)?;
    let mut reading = Reading::default();
    let mut ids = HashSet::new();
    for entry in entries {
        let object = file.parse(entry.get())?;
        let device = file.device(&object, entry.get())?;
        if !ids.insert(device.id.clone()) {
            let message = format!("two devices have the id `{}`", device.id);
            return Err(file.error(object["id"].get(), message));
        }
        reading.devices.push(device);
    }
    Ok(reading)
}

/// Every `part` that its methods take is a slice of `source`.
struct JsonFile<'a> {
    path: &'a Path,
    source: &'a str,
}

impl<'a> JsonFile<'a> {
    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.source.as_ptr().addr()
    }

    fn error(&self, part: &str, message: impl Into<String>) -> Diagnostic {
        let start = self.offset(part);
        let place = Place::in_source(self.path, self.source, start..start + part.len());
        Diagnostic::new(message).at(place)
    }

    fn parse<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, Diagnostic> {
        serde_json::from_str(part).map_err(|error| {
            let lines = part
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1));
            let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            let at = part.floor_char_boundary(at.min(part.trim_end().len()));
            let wrong = &part[at..part.ceil_char_boundary(at + 1)];
            let message = error.to_string();
            let message = message
                .rsplit_once(" at line ")
                .map_or(&*message, |(cause, _)| cause);
            self.error(wrong, message)
        })
    }

    fn refuse_unknown(&self, object: &Object, known: &str) -> Result<(), Diagnostic> {
        let is_known = |key: &str| known.split_whitespace().any(|name| name == key);
        let Some((key, value)) = object.iter().find(|(key, _)| !is_known(key)) else {
            return Ok(());
        };
        let before = &self.source[..self.offset(value.get())];
        let written = before.rmatches(key.as_str()).next().unwrap_or(value.get());
        let names = Vec::from_iter(known.split_whitespace());
        let error = self.error(written, format!("unknown key `{key}`"));
        let listed = error.hint(format!("the keys are {}", names.join(", ")));
        Err(listed.suggest(key, names))
    }

    fn require(&self, object: &Object<'a>, key: &str, part: &str) -> Result<&'a str, Diagnostic> {
        let missing = || self.error(&part.trim_start()[..1], format!("`{key}` is missing"));
        object.get(key).map(|value| value.get()).ok_or_else(missing)
    }

    /// A string, or a number as it was typed.
    fn text(&self, part: &'a str) -> Result<String, Diagnostic> {
        if part.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(part.to_owned());
        }
        Ok(self.parse::<String>(part)?.trim().to_owned())
    }

    fn device(&self, object: &Object<'a>, entry: &str) -> Result<Device, Diagnostic> {
        self.refuse_unknown(object, DEVICE_KEYS)?;
        let id = self.require(object, "id", entry)?;
        let parsed = self.text(id)?.parse::<DeviceId>();
        let id = parsed.map_err(|message| self.error(id, message))?;
        let kind = self.require(object, "type", entry)?;
        let kind = DeviceType::from_name(&self.text(kind)?).ok_or_else(|| {
            let error = self.error(kind, format!("unknown device type {kind}"));
            error.hint("the types are cpu, gpu and accelerator")
        })?;
        let mut device = Device::new(id, kind);
        for (key, value) in object {
            match (key.as_str(), value.get()) {
                (_, "null") => {}
                ("name", value) => device.name = self.text(value)?,
                ("vendor", value) => device.vendor = self.text(value)?,
                ("platform", value) => device.platform = self.text(value)?,
                ("driver_name", value) => device.driver_name = self.text(value)?,
                ("driver", value) => device.driver = self.text(value)?,
                ("runtime", value) => device.runtime = self.text(value)?,
                ("arch", value) => device.arch = self.text(value)?,
                ("uuid", value) => device.uuid = self.text(value)?,
                ("pci", value) => device.pci = self.text(value)?,
                ("aspects", value) => device.aspects = self.parse(value)?,
                ("unknown_aspects", value) => device.unknown_aspects = self.parse(value)?,
                ("sub_group_sizes", value) => device.sub_group_sizes = self.parse(value)?,
                ("peers", value) => device.peers = self.parse(value)?,
                ("atomic_scopes", value) => device.atomic_scopes = self.parse(value)?,
                ("limits", value) => device.limits = self.parse(value)?,
                ("features", value) => device.features = self.parse(value)?,
                // The id and type are read, and the key follows from the rest.
                _ => {}
            }
        }
        Ok(device)
    }
}
