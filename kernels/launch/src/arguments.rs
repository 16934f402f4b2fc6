//! Gives each parameter of a kernel its argument, by name, and refuses any that does not fit.
//!
//! A name keeps its buffer or value from one launch to the next.

use std::collections::BTreeMap;

use harness_backend::MemoryKind;
use harness_source::Number;

use super::flags::{Argument, LaunchFlags, Length, StepFlags, listed, setting_for};
use super::signature::{Parameter, Passing, Signature};
use super::values::{Values, seed_for};

/// The most bytes of a buffer whose length is the range's, and of any buffer.
const MAX_IMPLIED: usize = 1 << 30;
const MAX_SIZE: usize = 16 << 30;

pub struct Buffer {
    /// The name under which it was made.
    pub name: String,
    pub number: Number,
    /// In numbers, so four for each `float4`.
    pub length: usize,
    /// The length that would give each item of its largest launch an element.
    pub reach: usize,
    length_is_implied: bool,
    pub kind: Option<MemoryKind>,
    /// `None` leaves it blank, for the kernel to fill.
    pub values: Option<Values>,
}

pub enum Bound {
    Buffer(usize),
    Scalar(Number, Vec<u8>),
    /// Bytes of local memory.
    Local(usize),
}

#[derive(Clone)]
enum Binding {
    Buffer(usize),
    /// A scalar or local memory, which is read as each kernel that takes it needs it.
    Unread(Argument),
}

pub struct Bindings<'a> {
    request: &'a LaunchFlags,
    by_name: BTreeMap<String, Binding>,
    buffers: Vec<Buffer>,
}

/// The name in `buffer:NAME`.
pub fn another_buffer(values: &str) -> Option<&str> {
    values.strip_prefix("buffer:")
}

impl<'a> Bindings<'a> {
    pub fn new(request: &'a LaunchFlags) -> Self {
        Self {
            request,
            by_name: BTreeMap::new(),
            buffers: Vec::new(),
        }
    }

    pub fn seed(&self) -> u64 {
        self.request.settings.seed.unwrap_or(0)
    }

    pub fn buffer(&self, name: &str) -> Result<(usize, &Buffer), String> {
        if let Some(&Binding::Buffer(index)) = self.by_name.get(name) {
            return Ok((index, &self.buffers[index]));
        }
        let buffers = self.by_name.iter();
        let buffers = buffers.filter(|(_, binding)| matches!(binding, Binding::Buffer(_)));
        Err(match listed(buffers.map(|(name, _)| name)) {
            none if none.is_empty() => format!("there is no buffer `{name}`"),
            others => format!("there is no buffer `{name}`, only {others}"),
        })
    }

    pub fn into_buffers(self) -> Result<Vec<Buffer>, String> {
        let memory = self.request.settings.memory.iter();
        let mut names = memory.filter_map(|setting| setting.name.as_ref());
        match names.find(|name| self.buffers.iter().all(|buffer| buffer.name != **name)) {
            Some(name) => Err(format!("--memory: there is no buffer `{name}`")),
            None => Ok(self.buffers),
        }
    }

    /// The arguments of a launch of `items`.
    pub fn bind(
        &mut self,
        step: &StepFlags,
        kernel: &Signature,
        items: u64,
    ) -> Result<Vec<Bound>, String> {
        let items = items as usize;
        let misfit = |parameter: &Parameter, why| {
            format!("`{}` of kernel {}: {why}", parameter.spelling, kernel.name)
        };
        // All of them see the names as they were before, so that two buffers can change places.
        let mut new = BTreeMap::new();
        for arg in &step.args {
            let parameter = parameter_named(kernel, &arg.name)?;
            let binding = self.binding(arg, parameter, items);
            let binding = binding.map_err(|why| misfit(parameter, why))?;
            if new.insert(arg.name.clone(), binding).is_some() {
                return Err(misfit(parameter, "--arg gives it twice".into()));
            }
        }
        self.by_name.extend(new);
        let bound = kernel.parameters.iter().map(|parameter| {
            self.argument(parameter, items)
                .map_err(|why| misfit(parameter, why))
        });
        bound.collect()
    }

    fn binding(&mut self, arg: &Argument, of: &Parameter, items: usize) -> Result<Binding, String> {
        let other = arg.values.as_deref().and_then(another_buffer);
        let is_buffer = match of.passing {
            Passing::Impossible(why) => return Err(why.into()),
            Passing::Value | Passing::Local => false,
            Passing::Pointer { .. } => true,
            Passing::Either if other.is_some() || arg.length.is_some() => true,
            Passing::Either if arg.number.is_some() => false,
            Passing::Either => {
                let name = &arg.name;
                return Err(format!(
                    "say whether it is a number, {name}:ulong=…, or a buffer, {name}:TYPE[LENGTH]=…"
                ));
            }
        };
        match other {
            Some(_) if arg.length.is_some() || arg.number.is_some() => {
                Err("another buffer brings its own type and length".into())
            }
            Some(name) => Ok(Binding::Buffer(self.buffer(name)?.0)),
            None if is_buffer => {
                let buffer = self.new_buffer(arg, of, items)?;
                self.buffers.push(buffer);
                Ok(Binding::Buffer(self.buffers.len() - 1))
            }
            None => Ok(Binding::Unread(arg.clone())),
        }
    }

    fn argument(&mut self, of: &Parameter, items: usize) -> Result<Bound, String> {
        if let Passing::Impossible(why) = of.passing {
            return Err(why.into());
        }
        if !self.by_name.contains_key(&of.name) && self.is_result(of) {
            let blank = Argument {
                name: of.name.clone(),
                ..Argument::default()
            };
            let binding = self.binding(&blank, of, items)?;
            self.by_name.insert(blank.name, binding);
        }
        match (self.by_name.get(&of.name), of.passing) {
            (Some(Binding::Unread(arg)), Passing::Local) => local(arg, of),
            (_, Passing::Local) => local(&Argument::default(), of),
            (None, _) => Err(format!("give it with --arg {}=…", of.name)),
            (Some(Binding::Buffer(_)), Passing::Value) => Err(NOT_A_BUFFER.into()),
            (Some(Binding::Unread(_)), Passing::Pointer { .. }) => {
                Err("it takes a buffer, but an earlier launch made that name a number".into())
            }
            (Some(Binding::Unread(arg)), _) => scalar(arg, of, self.seed()),
            (Some(&Binding::Buffer(index)), _) => {
                self.buffers[index].pass_to(of, items)?;
                Ok(Bound::Buffer(index))
            }
        }
    }

    /// Whether the kernel can write it and a flag looks at it, so that it needs no `--arg`.
    fn is_result(&self, of: &Parameter) -> bool {
        let looks = |step: &StepFlags| {
            let expected = step.expect.iter().map(|(part, _)| part);
            let mut parts = expected
                .chain(&step.print)
                .chain(step.agree.iter().flatten());
            step.agree.iter().any(Option::is_none) || parts.any(|part| part.name == of.name)
        };
        of.passing == Passing::Pointer { writable: true } && self.request.steps.iter().any(looks)
    }

    fn new_buffer(&self, arg: &Argument, of: &Parameter, items: usize) -> Result<Buffer, String> {
        let name = &arg.name;
        let number = arg.number.or(element_types(of).first().copied());
        let number = number.ok_or(format!("give the type of its elements, like {name}:float"))?;
        let values = arg.values.as_ref();
        let values = values.map(|text| Values::parse(text, number, seed_for(name, self.seed())));
        let values = values.transpose()?;
        let count = values.as_ref().and_then(|values| values.count(number));
        let length = match (arg.length, of.lanes) {
            (Some(Length::OfValues), _) if matches!(values, Some(Values::Constant(_))) => 1,
            (Some(Length::OfValues), _) => count.ok_or("`[]` needs a list or a file")?,
            (Some(Length::Given(length)), lanes) => length.saturating_mul(lanes.unwrap_or(1)),
            (None, Some(lanes)) => items.saturating_mul(lanes),
            (None, None) => return Err(format!("give its length, like {name}:{number}[16]")),
        };
        let (size, length_is_implied) =
            (length.saturating_mul(number.size()), arg.length.is_none());
        match count {
            Some(count) if count != length && length_is_implied => Err(format!(
                "{count} values, but the range needs {length}; if that is meant, write {name}[]=…"
            )),
            Some(count) if count != length => Err(format!("{count} values for {length} elements")),
            _ if length == 0 || !length.is_multiple_of(of.lanes.unwrap_or(1)) => {
                Err("a buffer holds whole elements, at least one".into())
            }
            _ if length_is_implied && size > MAX_IMPLIED => Err(format!(
                "an element for each item is over 1 GiB; give the length, as {name}[LENGTH]"
            )),
            _ if size > MAX_SIZE => Err("a buffer is at most 16 GiB".into()),
            _ => Ok(Buffer {
                name: name.clone(),
                number,
                length,
                reach: 0,
                length_is_implied,
                kind: setting_for(&self.request.settings.memory, name),
                values,
            }),
        }
    }
}

const NOT_A_BUFFER: &str = "it takes a value, not a buffer";

impl Buffer {
    pub fn size(&self) -> usize {
        self.length * self.number.size()
    }

    fn pass_to(&mut self, parameter: &Parameter, items: usize) -> Result<(), String> {
        let (types, number) = (element_types(parameter), self.number);
        if !types.is_empty() && !types.contains(&number) {
            return Err(format!("it takes a buffer of {}, not {number}", types[0]));
        }
        let reach = items.saturating_mul(parameter.lanes.unwrap_or(1));
        self.reach = self.reach.max(reach);
        if self.length_is_implied && self.length < reach {
            let name = &self.name;
            return Err(format!(
                "its buffer was sized for a smaller launch; give the length, as {name}[LENGTH]"
            ));
        }
        Ok(())
    }
}

/// What a buffer for the parameter may hold. None if that is not known.
fn element_types(parameter: &Parameter) -> &[Number] {
    match parameter.passing {
        Passing::Either => &[],
        _ => &parameter.types,
    }
}

fn parameter_named<'a>(kernel: &'a Signature, name: &str) -> Result<&'a Parameter, String> {
    let all = kernel.parameters.iter();
    all.clone().find(|it| it.name == name).ok_or_else(|| {
        let list = listed(all.map(|it| &it.spelling));
        format!("kernel {}({list}) has no parameter `{name}`", kernel.name)
    })
}

fn local(arg: &Argument, of: &Parameter) -> Result<Bound, String> {
    let number = arg.number.or(of.types.first().copied());
    match (number, arg.length, &arg.values) {
        (Some(number), Some(Length::Given(length @ 1..)), None) => {
            let element = number.size() * of.lanes.unwrap_or(1);
            Ok(Bound::Local(length.saturating_mul(element)))
        }
        _ => Err(format!(
            "local memory takes a length and no values, like --arg {}:{}[64]",
            of.name,
            number.unwrap_or(Number::Uchar)
        )),
    }
}

fn scalar(arg: &Argument, of: &Parameter, seed: u64) -> Result<Bound, String> {
    let (declared, lanes) = (of.types[0], of.lanes.unwrap_or(1));
    let number = arg.number.unwrap_or(declared);
    if !of.types.contains(&number) {
        return Err(format!("its type is {declared}, not {number}"));
    }
    if arg.length.is_some() {
        return Err(NOT_A_BUFFER.into());
    }
    let text = arg.values.as_ref().ok_or("it needs a value")?;
    let values = Values::parse(text, number, seed_for(&arg.name, seed))?;
    let is_sequence = matches!(values, Values::Count(..) | Values::Ramp(..));
    match values.count(number) {
        Some(count) if count != lanes => Err(format!("{count} values, but it takes {lanes}")),
        _ if is_sequence && lanes == 1 => Err("it takes one value, not a sequence".into()),
        _ => Ok(Bound::Scalar(number, values.bytes(number, 0..lanes))),
    }
}
