//! The options of `harness check` and `harness launch` that say where, not what.

use crate::DeviceId;

#[derive(Debug, PartialEq, Eq)]
pub struct CheckLine<S> {
    /// `--device`, then each `--peer`.
    pub devices: Vec<DeviceId>,
    pub plants: Vec<String>,
    pub stacks: Option<String>,
    /// All else, in order.
    pub rest: Vec<S>,
}

impl<S: AsRef<str>> CheckLine<S> {
    /// `arguments` follow the subcommand. Without `--device`, `devices` is empty.
    pub fn parse(arguments: impl IntoIterator<Item = S>) -> Result<Self, String> {
        let (mut arguments, mut device, mut peers) = (arguments.into_iter(), None, Vec::new());
        let mut line = Self {
            devices: Vec::new(),
            plants: Vec::new(),
            stacks: None,
            rest: Vec::with_capacity(arguments.size_hint().0),
        };
        while let Some(argument) = arguments.next() {
            let word = argument.as_ref();
            let (name, attached) =
                (word.split_once('=')).map_or((word, None), |(name, value)| (name, Some(value)));
            let mut value = || {
                attached
                    .map(str::to_owned)
                    .or_else(|| Some(arguments.next()?.as_ref().to_owned()))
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
