//! The output of `rocminfo`. Its GPU agents, in order, are HIP's devices. It tells neither HIP's
//! version nor any aspect, so those stay unknown.

use harness_model::uuid_text;
use harness_model::{Device, DeviceId, DeviceType};

use super::{Reading, Source, field};

pub(super) fn recognises(source: &Source) -> bool {
    let headings = ["ROCk module", "HSA System Attributes", "HSA Agents"];
    let is_heading = |line: &str| headings.iter().any(|heading| line.starts_with(heading));
    let mut lines = source.lines.iter();
    lines.any(|line| is_heading(line) || starts_agent(line))
}

pub(super) fn read(source: &Source) -> Reading {
    let mut reading = Reading::default();
    let lines = &source.lines;
    let done = lines.iter().position(|&line| line == "*** Done ***");
    let end = done.unwrap_or(lines.len() - usize::from(source.ends_mid_line));
    let mut bounds: Vec<_> = (0..end).filter(|&at| starts_agent(lines[at])).collect();
    bounds.push(end);
    for bound in bounds.windows(2) {
        // Further down, `Name` is that of an instruction set.
        let agent = lines[bound[0]..bound[1]].split(|line| line.starts_with("ISA Info"));
        let agent = agent.into_iter().next().unwrap_or_default();
        match get(agent, "Device Type") {
            "GPU" => reading.devices.push(gpu(agent, reading.devices.len())),
            "CPU" | "DSP" | "AIE" => {}
            _ => {
                let message = "this agent is left out: its type cannot be told";
                reading.warnings.push(source.remark(bound[0], message));
            }
        }
    }
    if done.is_none() {
        let message = "the output ends before `*** Done ***`, so devices may be missing";
        reading
            .warnings
            .push(source.remark(lines.len() - 1, message));
    }
    reading
}

fn starts_agent(line: &str) -> bool {
    let number = line.strip_prefix("Agent ");
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn get<'a>(agent: &[&'a str], wanted: &str) -> &'a str {
    let mut fields = agent.iter().filter_map(|line| field(line));
    let found = fields.find(|(name, _)| *name == wanted);
    found.map_or("", |(_, value)| value)
}

fn gpu(agent: &[&str], index: usize) -> Device {
    let id = DeviceId {
        stack: None,
        backend: "hip".into(),
        index,
    };
    let mut device = Device::new(id, DeviceType::Gpu);
    device.arch = get(agent, "Name").into();
    device.name = get(agent, "Marketing Name").into();
    device.vendor = get(agent, "Vendor Name").into();
    // HIP's UUID is these sixteen characters. A card without one says `GPU-XX`.
    let digits = get(agent, "Uuid").trim_start_matches("GPU-").as_bytes();
    device.uuid = digits
        .try_into()
        .ok()
        .and_then(uuid_text)
        .unwrap_or_default();
    let wavefront = get(agent, "Wavefront Size").split_once('(');
    match wavefront.and_then(|(size, _)| size.parse().ok()) {
        Some(size) => device.sub_group_sizes = vec![size],
        None => device.unknown_aspects = ["sub_group_sizes".into()].into(),
    }
    device
}
