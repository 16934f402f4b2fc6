//! Holds the flags against the kernels' signatures, and says what is to be done. It touches no device.

use std::ops::Range;

use harness_source::Number;

use super::arguments::{Bindings, Bound, Buffer, another_buffer};
use super::compare::Tolerance;
use super::flags::{LaunchFlags, Part, Sizes, StepFlags, listed, setting_for};
use super::signature::{Passing, Signature};
use super::values::{Values, seed_for};

/// The most bytes of one buffer that are compared or printed at once.
const MAX_INSPECTED: usize = 1 << 30;

pub struct Plan {
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub kernel: String,
    pub args: Vec<Bound>,
    pub range: Sizes,
    pub group: Option<Sizes>,
    pub offset: [u64; 3],
    pub times: u32,
    pub inspections: Vec<Inspection>,
}

/// Something that is done with elements of a buffer, after a launch.
pub struct Inspection {
    pub name: String,
    pub buffer: usize,
    pub number: Number,
    pub elements: Range<usize>,
    pub tolerance: Tolerance,
    pub action: Action,
}

pub enum Action {
    Print,
    Expect(Values),
    /// Compare with the same elements of this buffer.
    Equal(usize),
    Agree,
}

impl Plan {
    pub fn new(request: &LaunchFlags, kernels: &[Signature]) -> Result<Self, String> {
        let mut bindings = Bindings::new(request);
        let mut steps: Vec<Step> = Vec::new();
        for flags in &request.steps {
            let step = Step::new(flags, steps.last(), kernels, &mut bindings);
            let place = launch_label(steps.len(), request.steps.len());
            steps.push(step.map_err(|why| place + &why)?);
        }
        let buffers = bindings.into_buffers()?;
        let plan = Self { buffers, steps };
        if request.settings.reference.is_some() && plan.agreements().next().is_none() {
            return Err("--reference needs --agree".into());
        }
        Ok(plan)
    }

    pub fn agreements(&self) -> impl Iterator<Item = &Inspection> {
        self.steps.iter().flat_map(Step::agreements)
    }

    /// Whether a buffer or a scalar has this type.
    pub fn uses(&self, wanted: Number) -> bool {
        let mut args = self.steps.iter().flat_map(|step| &step.args);
        self.buffers.iter().any(|buffer| buffer.number == wanted)
            || args.any(|arg| matches!(arg, Bound::Scalar(number, _) if *number == wanted))
    }
}

/// What a message about a launch begins with: its number, if there are several.
pub fn launch_label(index: usize, launches: usize) -> String {
    match launches {
        1 => String::new(),
        _ => format!("launch {}: ", index + 1),
    }
}

impl Step {
    fn new(
        flags: &StepFlags,
        before: Option<&Self>,
        kernels: &[Signature],
        bindings: &mut Bindings,
    ) -> Result<Self, String> {
        let name = flags.kernel.as_ref().or(before.map(|step| &step.kernel));
        let kernel = choose_kernel(name, kernels)?;
        let (range, group) = shape(flags, before, kernel)?;
        let args = bindings.bind(flags, kernel, range.iter().product())?;
        Ok(Self {
            kernel: kernel.name.clone(),
            args,
            offset: offset(flags, before, &range)?,
            range,
            group,
            times: flags.times,
            inspections: inspections(flags, kernel, bindings)?,
        })
    }

    pub fn agreements(&self) -> impl Iterator<Item = &Inspection> {
        let all = self.inspections.iter();
        all.filter(|it| matches!(it.action, Action::Agree))
    }
}

fn choose_kernel<'a>(
    name: Option<&String>,
    kernels: &'a [Signature],
) -> Result<&'a Signature, String> {
    let all = || listed(kernels.iter().map(|kernel| &kernel.name));
    let kernel = match (name, kernels) {
        (None, [only]) => only,
        (None, _) => {
            return Err(format!(
                "choose one of the kernels with --kernel: {}",
                all()
            ));
        }
        (Some(name), _) => {
            let found = kernels.iter().find(|kernel| kernel.name == *name);
            found.ok_or_else(|| format!("there is no kernel `{name}`, only {}", all()))?
        }
    };
    match &kernel.obstacle {
        Some(why) => Err(format!("kernel {} cannot be launched: {why}", kernel.name)),
        None => Ok(kernel),
    }
}

/// The range and the group. A new range does not keep the old group.
fn shape(
    flags: &StepFlags,
    before: Option<&Step>,
    kernel: &Signature,
) -> Result<(Sizes, Option<Sizes>), String> {
    let (range, group) = match (&flags.range, before) {
        (Some(range), _) => (range, flags.group.as_ref()),
        (None, Some(before)) => (
            &before.range,
            flags.group.as_ref().or(before.group.as_ref()),
        ),
        (None, None) => return Err("--range must say how many items to launch".into()),
    };
    let divides = |group: &Sizes| {
        group.len() == range.len() && range.iter().zip(group).all(|(all, one)| all % one == 0)
    };
    match group {
        Some(group) if !divides(group) => Err(format!(
            "groups of {} do not divide a range of {}",
            show_sizes(group),
            show_sizes(range)
        )),
        None if kernel.has_local_memory => Err(format!(
            "kernel {} has local memory, so --group must say how many items share it",
            kernel.name
        )),
        _ => Ok((range.clone(), group.cloned())),
    }
}

/// Like the group, an offset stays until there is a new range.
fn offset(flags: &StepFlags, before: Option<&Step>, range: &[u64]) -> Result<[u64; 3], String> {
    let Some(ids) = &flags.offset else {
        let kept = before.filter(|_| flags.range.is_none());
        return Ok(kept.map_or([0; 3], |step| step.offset));
    };
    if ids.len() != range.len() {
        return Err(format!(
            "--offset needs a number for each dimension of {}",
            show_sizes(range)
        ));
    }
    if ids
        .iter()
        .zip(range)
        .any(|(id, size)| id.checked_add(*size).is_none())
    {
        return Err("with that --offset, the ids need more than 64 bits".into());
    }
    Ok([0, 1, 2].map(|d| ids.get(d).copied().unwrap_or(0)))
}

pub fn show_sizes(sizes: &[u64]) -> String {
    listed(sizes).replace(", ", "x")
}

fn inspections(
    flags: &StepFlags,
    kernel: &Signature,
    bindings: &Bindings,
) -> Result<Vec<Inspection>, String> {
    let inspect = |flag: &str, part: &Part, action| {
        Inspection::new(part, action, flags, bindings)
            .map_err(|why| format!("{flag} {}: {why}", part.name))
    };
    let mut all = Vec::new();
    for part in &flags.print {
        all.push(inspect("--print", part, Action::Print)?);
    }
    for (part, values) in &flags.expect {
        let mut inspection = inspect("--expect", part, Action::Print)?;
        inspection.action = expectation(&inspection, values, bindings)
            .map_err(|why| format!("--expect {}: {why}", part.name))?;
        all.push(inspection);
    }
    for part in &flags.agree {
        let parts = match part {
            Some(part) => vec![part.clone()],
            None => results(kernel, bindings)?,
        };
        for part in parts {
            all.push(inspect("--agree", &part, Action::Agree)?);
        }
    }
    let is_compared = |name: &String| {
        let mut compared = all.iter().filter(|it| !matches!(it.action, Action::Print));
        compared.any(|it| it.name == *name && it.number.is_floating())
    };
    let tolerances = flags.ulp.iter().chain(&flags.abs);
    let mut names = tolerances.filter_map(|tolerance| tolerance.name.as_ref());
    match names.find(|name| !is_compared(name)) {
        Some(name) => Err(format!(
            "`{name}` has a tolerance, but is no floating buffer that this launch compares"
        )),
        None => Ok(all),
    }
}

/// The buffers that a kernel can write.
fn results(kernel: &Signature, bindings: &Bindings) -> Result<Vec<Part>, String> {
    let parameters = kernel.parameters.iter();
    let parts: Vec<_> = parameters
        .filter(|it| it.passing != Passing::Pointer { writable: false })
        .filter(|it| bindings.buffer(&it.name).is_ok())
        .map(|it| Part {
            name: it.name.clone(),
            elements: None,
        })
        .collect();
    if parts.is_empty() {
        return Err(format!(
            "--agree: kernel {} can write no buffer",
            kernel.name
        ));
    }
    Ok(parts)
}

impl Inspection {
    fn new(
        part: &Part,
        action: Action,
        flags: &StepFlags,
        bindings: &Bindings,
    ) -> Result<Self, String> {
        let (index, buffer) = bindings.buffer(&part.name)?;
        let length = buffer.length;
        let elements = match &part.elements {
            None => 0..length,
            Some(part) if *part.end() < length => *part.start()..part.end() + 1,
            Some(_) => return Err(format!("its last index is {}", length - 1)),
        };
        if elements.len() * buffer.number.size() > MAX_INSPECTED {
            return Err("that is over 1 GiB: name a part, like NAME[0..255]".into());
        }
        Ok(Self {
            name: part.name.clone(),
            buffer: index,
            number: buffer.number,
            elements,
            tolerance: Tolerance {
                ulp: setting_for(&flags.ulp, &part.name),
                abs: setting_for(&flags.abs, &part.name),
            },
            action,
        })
    }

    pub fn size(&self) -> usize {
        self.elements.len() * self.number.size()
    }
}

fn expectation(of: &Inspection, text: &str, bindings: &Bindings) -> Result<Action, String> {
    let (number, wanted) = (of.number, of.elements.len());
    if let Some(name) = another_buffer(text) {
        let (index, other) = bindings.buffer(name)?;
        if index == of.buffer || other.number != number || other.length < of.elements.end {
            return Err(format!(
                "`{name}` must be another buffer of {number}, with those elements"
            ));
        }
        return Ok(Action::Equal(index));
    }
    let values = Values::parse(text, number, seed_for(&of.name, bindings.seed()))?;
    match values.count(number) {
        Some(count) if count != wanted => Err(format!("{count} values for {wanted} elements")),
        _ => Ok(Action::Expect(values)),
    }
}
