//! Writes a kernel for each function, and builds those of one family and type together.
//!
//! Each overload at each width is a *form*, and the argument `which` picks one. Arguments and results
//! lie in columns, `pitch` bytes apart. Every width reads the same columns, so a vector of four takes
//! four rows at once, and a vector of three takes three.

use std::collections::HashMap;

use harness_backend::{Error, Kernel, Program, Result};
use harness_source::{Number, is_portable_builtin};

use crate::function::{Function, Operand, Overload, Passing, Team};
use crate::table::FUNCTIONS;
use crate::target::Target;

/// The items of a group, and of one that calls collective functions. The second is no power of
/// two, so that a sub-group may be a partial one.
const GROUP: u64 = 16;
const COLLECTIVE_GROUP: u64 = 48;

pub struct Form {
    pub overload: &'static Overload,
    pub width: usize,
    pub results: Vec<Operand>,
    pub parameters: Vec<Operand>,
    /// Like `fmax(float4, float)`.
    pub label: String,
    /// The call, as it stands in the kernel.
    pub call: String,
}

fn suffix(width: usize) -> String {
    if width == 1 {
        String::new()
    } else {
        width.to_string()
    }
}

fn type_name(operand: &Operand, width: usize) -> String {
    match operand.passing {
        Passing::Scalar => operand.number.to_string(),
        _ => format!("{}{}", operand.number, suffix(operand.lanes * width)),
    }
}

/// The forms of a function that the device has. There is at least one.
pub fn forms(target: &Target, function: &'static Function, number: Number) -> Result<Vec<Form>> {
    target.require(function, number)?;
    let mut forms = Vec::new();
    for overload in &function.overloads {
        let [results, parameters] = overload.operands(number);
        let operands = || results.iter().chain(&parameters);
        let is_there =
            |it: &Operand| matches!(it.passing, Passing::Memory(_)) || target.has(it.number);
        if !operands().all(is_there) {
            continue;
        }
        for &width in overload.widths {
            let template = match &function.cuda {
                Some((_, call)) if target.calls_c(function) => call,
                _ => &overload.call,
            };
            let call = template
                .replace("{n}", &suffix(width))
                .replace("{w}", &width.to_string())
                .replace("{T}", &number.to_string())
                .replace("{R}", &type_name(&results[0], width))
                .replace("{S}", &type_name(&results[results.len() - 1], width))
                .replace("{f}", if number == Number::Float { "f" } else { "" });
            let name = called_name(function, &call);
            let is_scalar =
                width == 1 && operands().all(|it| it.lanes == 1) && overload.note.is_empty();
            let is_known =
                target.calls_c(function) || !call.contains('(') || is_portable_builtin(name);
            if !(target.is_opencl() || is_scalar && is_known) {
                continue;
            }
            let types: Vec<_> = parameters.iter().map(|it| type_name(it, width)).collect();
            let mut label = format!("{name}({})", types.join(", "));
            if !overload.note.is_empty() {
                label += &format!(" in {} memory", overload.note);
            }
            let (results, parameters) = (results.clone(), parameters.clone());
            forms.push(Form {
                overload,
                width,
                results,
                parameters,
                label,
                call,
            });
        }
    }
    if forms.is_empty() {
        let (name, language) = (&function.name, target.language);
        return Err(Error::Unsupported(format!(
            "the device has no {name} of {number} in {language}"
        )));
    }
    Ok(forms)
}

/// The function's name as `call` spells it, with its width and its rounding mode.
fn called_name<'a>(function: &'a Function, call: &'a str) -> &'a str {
    let stem = function.name.split('_').find(|part| !part.is_empty());
    let mut words = call.split(|char: char| !char.is_ascii_alphanumeric() && char != '_');
    let is_it =
        |word: &&str| stem.is_some_and(|stem| word.trim_start_matches('_').starts_with(stem));
    words.find(is_it).unwrap_or(&function.name)
}

impl Form {
    /// Statements that load the arguments, make the call and store the results.
    fn code(&self) -> String {
        let (mut before, mut after) = (String::new(), String::new());
        for ((column, it), name) in self.parameters.iter().enumerate().zip(["a", "b", "c", "d"]) {
            let (number, vector) = (it.number, type_name(it, self.width));
            let (memory, skew) = (format!("in{column}"), it.skew());
            before += &format!(
                "global const {number} *{memory} = (global const {number} *)(in + {column} * pitch + {skew}); "
            );
            let value = match it.passing {
                Passing::Memory(_) => continue,
                Passing::Scalar => format!("{memory}[i * {}]", self.width),
                _ if it.lanes * self.width == 3 => {
                    format!("({vector})({memory}[3 * i], {memory}[3 * i + 1], {memory}[3 * i + 2])")
                }
                _ => format!("((global const {vector} *){memory})[i]"),
            };
            before += &format!("{vector} {name} = {value}; ");
        }
        for ((column, it), name) in self.results.iter().enumerate().zip(["r", "s"]) {
            let (number, vector) = (it.number, type_name(it, self.width));
            let (memory, skew) = (format!("out{column}"), it.skew());
            before += &format!(
                "global {number} *{memory} = (global {number} *)(out + {column} * pitch + {skew}); "
            );
            after += &match it.passing {
                Passing::Memory(_) => continue,
                _ if it.lanes * self.width == 3 => format!(
                    "{memory}[3 * i] = {name}.x; {memory}[3 * i + 1] = {name}.y; {memory}[3 * i + 2] = {name}.z; "
                ),
                _ => format!("((global {vector} *){memory})[i] = {name}; "),
            };
            before += &format!("{vector} {name}; ");
        }
        match self.call.contains(';') {
            true => format!("{before}{} {after}", self.call),
            false => format!("{before}r = {}; {after}", self.call),
        }
    }
}

/// The kernel of one function.
pub struct Built {
    pub kernel: Kernel,
    pub group: u64,
    /// Whether it takes the first column again, in constant memory.
    pub takes_table: bool,
}

fn group(target: &Target, function: &Function) -> u64 {
    let wanted = function.team.map_or(GROUP, |_| COLLECTIVE_GROUP);
    wanted.min(target.largest_group)
}

fn uses(forms: &[Form], word: &str) -> bool {
    forms.iter().any(|form| form.call.contains(word))
}

fn kernel_text(target: &Target, function: &Function, forms: &[Form]) -> String {
    let (name, group) = (&function.name, group(target, function));
    let table = if uses(forms, "table") {
        ", constant uchar *table"
    } else {
        ""
    };
    let mut text = format!(
        "kernel void test_{name}(uint which, uint items, ulong pitch, global const uchar *in, global uchar *out{table}) {{\n  \
         uint i = get_global_id(0);\n"
    );
    if uses(forms, "scratch") {
        text += &format!(
            "  local ulong16 shared[2 * {group}];\n  local ulong16 *scratch = shared + 2 * get_local_id(0);\n"
        );
    }
    let ids = match function.team {
        None => {
            let case = |(which, form): (usize, &Form)| {
                format!("  case {which}: {{ {}}} break;\n", form.code())
            };
            let cases: String = forms.iter().enumerate().map(case).collect();
            return format!(
                "{text}  if (i >= items) return;\n  switch (which) {{\n{cases}  }}\n}}\n"
            );
        }
        Some(Team::WorkGroup) => {
            "team = get_group_id(0), me = get_local_id(0), size = get_local_size(0)"
        }
        Some(Team::SubGroup) => {
            "team = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), \
             me = get_sub_group_local_id(), size = get_sub_group_size()"
        }
    };
    // A collective function has one form. The second column of results gets each item's ids.
    format!(
        "{text}  uint {ids};\n  global uint *place = (global uint *)(out + pitch) + 3 * i;\n  \
         place[0] = team; place[1] = me; place[2] = size;\n  {}\n}}\n",
        forms[0].code()
    )
}

/// The programs that one process has built, by device, family, claim and type. `None` if those
/// functions do not build together.
#[derive(Default)]
pub struct Programs(HashMap<(usize, &'static str, Option<&'static str>, Number), Option<Program>>);

impl Programs {
    /// The kernel for these forms of `function`. A function that does not compile must not fail
    /// its whole family, so each is then built by itself.
    pub(crate) fn kernel(
        &mut self,
        target: &Target,
        function: &Function,
        number: Number,
        own: &[Form],
    ) -> Result<Built> {
        let kinship = |it: &Function| (target.queue.device(), it.family, it.needs, number);
        let together = || {
            let is_kin =
                |it: &&Function| kinship(it) == kinship(function) && it.types.contains(&number);
            let text = |it| Some(kernel_text(target, it, &forms(target, it, number).ok()?));
            let family: String = FUNCTIONS.iter().filter(is_kin).filter_map(text).collect();
            target.build(&family).ok()
        };
        let program = match self.0.entry(kinship(function)).or_insert_with(together) {
            Some(program) => program.clone(),
            None => target.build(&kernel_text(target, function, own))?,
        };
        Ok(Built {
            kernel: target.kernel(&program, &format!("test_{}", function.name))?,
            group: group(target, function),
            takes_table: uses(own, "table"),
        })
    }
}
