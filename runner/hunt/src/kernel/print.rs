//! Writes a kernel as portable OpenCL C, with the arguments of its launch. Only what the kernel
//! uses is declared.

use std::collections::BTreeSet;

use super::operations::{ATOMICS, CONVERT, Operation, SHIFT_RIGHT, Type};
use super::tree::*;

const SCALAR_NAMES: [&str; SCALARS] = ["a", "b", "c", "d"];
const FIELD_NAMES: [&str; FIELDS] = ["x", "y", "z"];
const PARAMETER_NAMES: [&str; 2] = ["x", "y"];
/// Where the elements that are read from the large buffer begin: past 2^16 bytes.
const FAR: u64 = 17_000;

/// The source of the kernel under this name, and the arguments for `harness launch`.
pub fn print(kernel: &Kernel, name: &str) -> (String, Vec<String>) {
    let mut printer = Printer {
        kernel,
        name,
        used: BTreeSet::new(),
        helpers: Vec::new(),
        fences: "CLK_LOCAL_MEM_FENCE",
        parameter_type: Type::UInt,
    };
    visit_statements(
        &mut kernel.body.clone(),
        Nesting::default(),
        &mut |statement, _| {
            if let Action::Store(Space::Global) | Action::AddTo(Space::Global) = statement.action {
                printer.fences = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";
            }
        },
    );
    let mut lines = printer.block(&kernel.body);
    lines.push(printer.output(&kernel.result));
    let (types, declarations) = printer.declarations();
    let (parameters, arguments) = printer.parameters();
    let head = format!("kernel void {name}({}) {{", parameters.join(", "));
    let body = indented([declarations, lines].concat());
    let lines = [types, printer.helpers, vec![head], body, vec!["}\n".into()]];
    (lines.concat().join("\n"), arguments)
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("  {line}")).collect()
}

/// An expression as text.
struct Code {
    text: String,
    of: Option<Type>,
    /// It needs parentheses as an operand.
    is_loose: bool,
}

impl Code {
    fn tight(text: String, of: Type) -> Self {
        Self {
            text,
            of: Some(of),
            is_loose: false,
        }
    }

    fn operand(self) -> String {
        if self.is_loose {
            format!("({})", self.text)
        } else {
            self.text
        }
    }
}

fn literal(value: u64, of: Type) -> Code {
    let value = value & u64::MAX >> (64 - of.bits());
    let text = match of {
        Type::UInt => format!("{value}u"),
        Type::ULong => format!("{value}ul"),
        Type::Int if value >> 31 == 0 => value.to_string(),
        Type::Int | Type::Long => format!("({}){}", of.name(), literal(value, of.unsigned()).text),
        _ => format!("({}){value}", of.name()),
    };
    Code::tight(text, of)
}

/// Puts operands into the text of an operation, with no parentheses around a whole argument.
fn fill(operation: &Operation, at: Type, operands: Vec<Code>) -> Code {
    let pattern = operation.text;
    let mut text = pattern
        .replace("{type}", at.name())
        .replace("{top}", &(at.bits() - 1).to_string());
    for (index, operand) in operands.into_iter().enumerate() {
        let hole = format!("{{{index}}}");
        let (before, after) = pattern.split_once(&hole).unwrap_or_default();
        let is_argument =
            (before.ends_with('(') || before.ends_with(", ")) && after.starts_with([',', ')']);
        text = text.replace(
            &hole,
            &if is_argument {
                operand.text
            } else {
                operand.operand()
            },
        );
    }
    let is_loose = pattern.starts_with('{') && pattern != CONVERT.text;
    Code {
        text,
        of: operation.result.at(at),
        is_loose,
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    name: &'a str,
    /// The names that need a declaration.
    used: BTreeSet<String>,
    helpers: Vec<String>,
    fences: &'static str,
    /// Of the helper function that is being printed.
    parameter_type: Type,
}

impl Printer<'_> {
    fn mention(&mut self, name: &str) -> String {
        self.used.insert(name.into());
        name.into()
    }

    fn type_of(&self, variable: Variable) -> Type {
        self.kernel.types[variable.position()]
    }

    /// Defines a function with `rest` after its name, and returns that name.
    fn helper(&mut self, result: &str, rest: String) -> String {
        let name = format!("{}_helper{}", self.name, self.helpers.len());
        self.helpers.push(format!("{result} {name}{rest}"));
        name
    }

    fn converted(&mut self, expression: &Expression, to: Option<Type>) -> Code {
        if let (Term::Number(value), Some(to)) = (expression.term, to) {
            return literal(value, to);
        }
        let code = self.expression(expression);
        match to {
            Some(to) if code.of != Some(to) => {
                Code::tight(format!("({}){}", to.name(), code.operand()), to)
            }
            _ => code,
        }
    }

    fn unsigned(&mut self, expression: &Expression) -> Code {
        self.converted(expression, Some(Type::UInt))
    }

    /// An index below `length`.
    fn index(&mut self, expression: &Expression, length: u64) -> String {
        match expression.term {
            Term::Number(value) => (u64::from(value as u32) % length).to_string(),
            _ => format!("{} % {length}", self.unsigned(expression).operand()),
        }
    }

    fn variable(&mut self, variable: Variable, index: &[Expression]) -> String {
        match variable {
            Variable::Scalar(scalar) => self.mention(SCALAR_NAMES[scalar]),
            Variable::Element => format!(
                "{}[{}]",
                self.mention("p"),
                self.index(&index[0], self.kernel.array_length)
            ),
            Variable::Field(field) => format!(
                "{}[{}].{}",
                self.mention("s"),
                self.index(&index[0], 2),
                FIELD_NAMES[field]
            ),
        }
    }

    fn expression(&mut self, Expression { term, operands }: &Expression) -> Code {
        let text = match *term {
            Term::Number(value) => return literal(value, Type::UInt),
            Term::LocalId => self.mention("me"),
            Term::GlobalId => self.mention("id"),
            Term::GroupId => self.mention("g"),
            Term::Argument(index) => self.mention(&format!("u{index}")),
            Term::Counter(counter) => format!("i{counter}"),
            Term::Input => format!(
                "{}[{}]",
                self.mention("in"),
                self.index(&operands[0], INPUTS as u64)
            ),
            Term::Far { through_base } => {
                let mut index = self.index(&operands[0], 8);
                if through_base {
                    index = format!(
                        "{} + {index} - {}ul",
                        self.mention("base"),
                        self.kernel.base
                    );
                }
                format!("{}[{index} + {FAR}]", self.mention("large"))
            }
            Term::Read(variable) => {
                return Code::tight(self.variable(variable, operands), self.type_of(variable));
            }
            Term::Parameter(index) => {
                return Code::tight(PARAMETER_NAMES[index].into(), self.parameter_type);
            }
            Term::Apply(operation, at) => {
                let operands = operands.iter().zip(operation.operands);
                let operands = operands.map(|(operand, role)| self.converted(operand, role.at(at)));
                return fill(operation, at, operands.collect());
            }
            Term::Call(at) => {
                let (outer, of) = (std::mem::replace(&mut self.parameter_type, at), at.name());
                let body = self.converted(&operands[2], Some(at)).text;
                self.parameter_type = outer;
                let helper = self.helper(of, format!("({of} x, {of} y) {{ return {body}; }}"));
                return Code::tight(self.call(&helper, &operands[..2], at), at);
            }
            Term::Vector(operation, at, lanes) => {
                let helper = self.vector_helper(operation, at, lanes);
                self.call(&helper, operands, Type::ULong)
            }
        };
        Code::tight(text, Type::UInt)
    }

    fn call(&mut self, function: &str, arguments: &[Expression], at: Type) -> String {
        let arguments = arguments
            .iter()
            .map(|argument| self.converted(argument, Some(at)).text);
        format!("{function}({})", arguments.collect::<Vec<_>>().join(", "))
    }

    /// A function that cuts two numbers into lanes, and sums the operation's results. OpenCL C does
    /// it with vectors, and the other languages, the reference among them, one lane at a time.
    fn vector_helper(&mut self, operation: &'static Operation, at: Type, lanes: u64) -> String {
        let outer = std::mem::replace(&mut self.parameter_type, Type::ULong);
        let lane_of = |parameter, lane: u64| {
            let shifted = [
                Term::Parameter(parameter).of([]),
                Term::Number(lane * 3).of([]),
            ];
            Term::Apply(CONVERT, at).of([Term::Apply(SHIFT_RIGHT, Type::ULong).of(shifted)])
        };
        let (vector, mut vectors) = (format!("{}{lanes}", at.name()), Vec::new());
        for parameter in 0..2 {
            let parts = Vec::from_iter((0..lanes).map(|lane| lane_of(parameter, lane)));
            vectors.push(Code::tight(
                self.call(&format!("({vector})"), &parts, at),
                at,
            ));
        }
        let sum = |lane: &mut dyn FnMut(u64) -> String| {
            let terms =
                (0..lanes).map(|index| format!("(uint){} * {}", lane(index), 2 * index + 1));
            terms.collect::<Vec<_>>().join(" + ")
        };
        let native = sum(&mut |lane| format!("v.s{lane}"));
        let scalar = sum(&mut |lane| {
            let result = Term::Apply(operation, at).of([lane_of(0, lane), lane_of(1, lane)]);
            self.converted(&result, Some(at)).operand()
        });
        self.parameter_type = outer;
        let value = fill(operation, at, vectors).text;
        let body = format!(
            "#ifdef __OPENCL_C_VERSION__\n  {vector} v = {value};\n  return {native};\n#else\n  return {scalar};\n#endif"
        );
        self.helper("uint", format!("(ulong x, ulong y) {{\n{body}\n}}"))
    }

    /// A cell of the memory that the group shares: the item's own, unless there is an index.
    fn cell(&mut self, space: Space, index: Option<&Expression>) -> String {
        let size = self.kernel.group_size();
        let index = match index {
            Some(index) => self.index(index, size),
            None => self.mention("me"),
        };
        match space {
            Space::Local => format!("{}[{index}]", self.mention("t")),
            Space::Global => format!(
                "{}[{} * {size} + {index}]",
                self.mention("cells"),
                self.mention("g")
            ),
        }
    }

    fn output(&mut self, value: &Expression) -> String {
        format!(
            "out[{}] = {};",
            self.mention("id"),
            self.unsigned(value).text
        )
    }

    fn update(&mut self, target: String, of: Type, update: Update, value: String) -> String {
        // A sum of these two could overflow.
        let combine = if matches!(of, Type::Int | Type::Long) {
            "^="
        } else {
            "+="
        };
        match update {
            Update::Set => format!("{target} = {value};"),
            Update::Combine => format!("{target} {combine} {value};"),
            Update::InHelper => {
                let of = of.name();
                let helper =
                    self.helper("void", format!("({of} *x, {of} y) {{ *x {combine} y; }}"));
                format!("{helper}(&{target}, {value});")
            }
        }
    }

    fn block(&mut self, block: &Block) -> Vec<String> {
        block
            .iter()
            .flat_map(|statement| self.statement(statement))
            .collect()
    }

    fn statement(
        &mut self,
        Statement {
            action,
            operands,
            blocks,
        }: &Statement,
    ) -> Vec<String> {
        let line = match *action {
            Action::Assign(variable, update) => {
                let (target, of) = (
                    self.variable(variable, &operands[1..]),
                    self.type_of(variable),
                );
                let value = self.converted(&operands[0], Some(of)).text;
                self.update(target, of, update, value)
            }
            Action::CopyStruct => {
                let [to, from] = [0, 1].map(|side| self.index(&operands[side], 2));
                format!("{}[{to}] = s[{from}];", self.mention("s"))
            }
            Action::Store(space) => format!(
                "{} = {};",
                self.cell(space, None),
                self.unsigned(&operands[0]).text
            ),
            Action::Load(space, scalar, update) => {
                let (target, of) = (
                    self.mention(SCALAR_NAMES[scalar]),
                    self.type_of(Variable::Scalar(scalar)),
                );
                let cell = self.cell(space, operands.first());
                self.update(target, of, update, cell)
            }
            Action::AddTo(space) => {
                format!(
                    "atomic_add(&{}, {});",
                    self.cell(space, operands.get(1)),
                    self.unsigned(&operands[0]).text
                )
            }
            Action::Atomic(cell) => {
                let (sums, value) = (self.mention("sums"), self.unsigned(&operands[0]).text);
                format!("atomic_{}(&{sums}[{cell}], {value});", ATOMICS[cell])
            }
            Action::Barrier => format!("barrier({});", self.fences),
            Action::Break => "break;".into(),
            Action::Continue => "continue;".into(),
            Action::Return => return vec![self.output(&operands[0]), "return;".into()],
            Action::If => {
                let head = format!("if ({})", self.expression(&operands[0]).text);
                return self.compound(head, blocks);
            }
            Action::Loop(i) => {
                let head = format!(
                    "for (uint i{i} = 0; i{i} < {}; i{i}++)",
                    self.index(&operands[0], 4)
                );
                return self.compound(head, blocks);
            }
        };
        vec![line]
    }

    fn compound(&mut self, head: String, blocks: &[Block]) -> Vec<String> {
        let first = self.block(&blocks[0]);
        let second = blocks
            .get(1)
            .map(|block| self.block(block))
            .unwrap_or_default();
        if let ([only], []) = (&first[..], &second[..])
            && blocks[0][0].blocks.is_empty()
        {
            return vec![format!("{head} {only}")];
        }
        let mut lines = [vec![head + " {"], indented(first)].concat();
        if !second.is_empty() {
            lines.push("} else {".into());
            lines.extend(indented(second));
        }
        lines.push("}".into());
        lines
    }

    /// The lines before the kernel, and its first lines.
    fn declarations(&mut self) -> (Vec<String>, Vec<String>) {
        let (kernel, name) = (self.kernel, self.name);
        let (mut types, mut variables) = (Vec::new(), Vec::new());
        for (scalar, name) in SCALAR_NAMES.into_iter().enumerate() {
            if self.used.contains(name) {
                let of = self.type_of(Variable::Scalar(scalar));
                let value = self.converted(&kernel.initial[scalar], Some(of)).text;
                variables.push(format!("{} {name} = {value};", of.name()));
            }
        }
        if self.used.contains("p") {
            let (of, length) = (self.type_of(Variable::Element).name(), kernel.array_length);
            variables.push(format!(
                "{of} p[{length}] = {{{}}};",
                listed(1..=length, ", ")
            ));
        }
        if self.used.contains("s") {
            let fields = FIELD_NAMES.iter().enumerate();
            let fields = fields.map(|(field, name)| {
                format!("{} {name};", self.type_of(Variable::Field(field)).name())
            });
            types.push(format!(
                "struct {name}_fields {{ {} }};",
                listed(fields, " ")
            ));
            variables.push(format!(
                "struct {name}_fields s[2] = {{{{1, 2, 3}}, {{4, 5, 6}}}};"
            ));
        }
        let [x, y] = kernel.group;
        let id = |function: &str, row: u64| match y {
            1 => format!("{function}(0)"),
            _ => format!("{function}(1) * {row} + {function}(0)"),
        };
        let ids = [
            ("me", id("get_local_id", x)),
            ("g", "get_group_id(0)".into()),
            ("id", id("get_global_id", x * kernel.groups)),
        ];
        let ids = ids.iter().filter(|(name, _)| self.used.contains(*name));
        let mut lines = Vec::new();
        if self.used.contains("t") {
            lines.push(format!("local uint t[{}];", x * y));
        }
        lines.push(format!(
            "uint {};",
            listed(ids.map(|(name, value)| format!("{name} = {value}")), ", ")
        ));
        lines.extend((!variables.is_empty()).then(|| variables.join(" ")));
        (types, lines)
    }

    /// The kernel's parameters, and the flags that launch it and compare its results.
    fn parameters(&self) -> (Vec<String>, Vec<String>) {
        let kernel = self.kernel;
        let scalars = kernel.arguments.iter().enumerate();
        let mut all = Vec::from_iter(
            scalars.map(|(index, value)| ("uint ", format!("u{index}"), format!("={value}"))),
        );
        let others = [
            ("ulong ", "base", format!("={}", kernel.base)),
            (
                "global const uint *",
                "in",
                format!("[]={}", listed(kernel.inputs, ",")),
            ),
            (
                "global const uint *",
                "large",
                format!("[{}]=0,1,...", FAR + 8),
            ),
            ("global uint *", "cells", "=0,1,...".into()),
            ("global uint *", "sums", format!("[{}]=1000", ATOMICS.len())),
        ];
        all.extend(others.map(|(of, name, value)| (of, name.into(), value)));
        all.retain(|(_, name, _)| self.used.contains(name));

        let [x, y] = kernel.group;
        let rows = if y == 1 {
            String::new()
        } else {
            format!("x{y}")
        };
        let mut flags = format!("--range {}{rows} --group {x}{rows}", x * kernel.groups);
        flags.extend(
            all.iter()
                .map(|(_, name, value)| format!(" --arg {name}{value}")),
        );
        let written = ["cells", "sums"]
            .into_iter()
            .filter(|name| self.used.contains(*name));
        flags.extend(
            ["out"]
                .into_iter()
                .chain(written)
                .map(|name| format!(" --agree {name}")),
        );
        let parameters = all.iter().map(|(of, name, _)| format!("{of}{name}"));
        let parameters = parameters.chain(["global uint *out".into()]);
        (
            parameters.collect(),
            flags.split(' ').map(String::from).collect(),
        )
    }
}

fn listed(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}
