//! The options of `harness check` and `harness launch` that say where, not what.

use crate::DeviceId;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct CheckLine {
    /// `--device`, then each `--peer`.
    pub devices: Vec<DeviceId>,
    pub plants: Vec<String>,
    pub stacks: Option<String>,
    /// All else, in order.
    pub rest: Vec<String>,
}

impl CheckLine {
    /// `arguments` follow the subcommand. Without `--device`, `devices` is empty.
    pub fn parse(arguments: impl IntoIterator<Item = String>) -> Result<Self, String> {
        let (mut line, mut device, mut peers) = (Self::default(), None, Vec::new());
        let mut arguments = arguments.into_iter();
        line.rest.reserve(arguments.size_hint().0);
        while let Some(argument) = arguments.next() {
            let (name, attached) = argument
                .split_once('=')
                .map_or((&*argument, None), |(name, value)| (name, Some(value)));
            let mut value = || {
                attached
                    .map(str::to_owned)
                    .or_else(|| arguments.next())
                    .ok_or_else(|| format!("{name} needs a value"))
            };
            match name {
                "--device" if device.is_some() => {
                    return Err("--device is given twice; name the others with --peer".into());
                }
                "--device" => device = Some(value()?.parse()?),
                "--peer" => value()?
                    .split(',')
                    .try_for_each(|peer| peer.parse().map(|peer| peers.push(peer)))?,
                "--plant" => line.plants.push(value()?),
                "--stacks" => line.stacks = Some(value()?),
                _ => line.rest.push(argument),
            }
        }
        line.devices.extend(
            device
                .into_iter()
                .flat_map(|device| [device].into_iter().chain(std::mem::take(&mut peers))),
        );
        Ok(line)
    }
}
