//! The portable subset of OpenCL C, and its translation to C, CUDA and HIP.
//!
//! A prelude does most of the work with macros. Two things are beyond macros and are rewritten here:
//! each kernel gets a hidden first parameter, from which the work-item functions and `barrier` read
//! (so only a kernel itself can call them), and `local` storage is told from a `local` pointer.
//!
//! `build.rs` includes this file too, so it uses nothing else of the crate.

use std::fmt::{self, Write};
use std::ops::Range;

/// Makes a C compiler agree with OpenCL C, and keeps the host's results the same on every machine.
pub const C_FLAGS: [&str; 5] = [
    "-std=gnu11",
    "-fsigned-char",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
];

/// What portable source is translated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The source as it is: OpenCL launches any range in one call.
    OpenCl,
    /// C, with an entry point `harness_run_NAME` for each kernel.
    C,
    Cuda,
    Hip,
    /// OpenCL C that is compiled to SPIR-V for Level Zero.
    SpirV,
}

impl Dialect {
    fn prelude(self) -> &'static str {
        macro_rules! files {
            ($($name:literal),*) => { concat!($(include_str!(concat!("../prelude/", $name))),*) };
        }
        match self {
            Self::OpenCl => files!("opencl.h"),
            Self::C => files!("common.h", "atomics.h", "c.h", "strict.h"),
            Self::Cuda => files!("common.h", "atomics.h", "gpu.h", "cuda.h"),
            Self::Hip => files!("common.h", "atomics.h", "gpu.h", "hip.h"),
            Self::SpirV => files!("opencl.h", "spirv.h", "atomics.h"),
        }
    }
}

/// A parameter of a kernel, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    /// The type, or the one pointed at, without qualifiers: `uint`.
    pub type_name: String,
    pub pointer: Option<bool>,
    pub size: Option<usize>,
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let star = if self.pointer == Some(true) { "*" } else { "" };
        match self.size {
            Some(size) if self.type_name.is_empty() => write!(f, "{size} bytes long"),
            _ => write!(f, "`{} {star}{}`", self.type_name, self.name),
        }
    }
}

/// A kernel that source defines. One whose head comes out of a macro is not seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The bytes between its parentheses.
    list: Range<usize>,
    /// The byte after its body.
    end: usize,
    /// The calls of `barrier` that its body spells out.
    barriers: usize,
}

/// The prelude for `dialect`, then `text`, whose lines keep their numbers in a file called `name`.
pub fn translate(dialect: Dialect, name: &str, text: &str) -> String {
    translate_with(dialect, "", name, text)
}

/// As [`translate`], with `more` of a prelude.
pub fn translate_with(dialect: Dialect, more: &str, name: &str, text: &str) -> String {
    let mut output = format!("{}{more}{}", dialect.prelude(), line_directive(name));
    if dialect == Dialect::OpenCl {
        return output + text;
    }
    let kernels = signatures(text);
    let mut edits = match dialect {
        Dialect::SpirV => Vec::new(),
        _ => local_qualifiers(&tokens(text)),
    };
    edits.extend(
        kernels
            .iter()
            .map(|kernel| match kernel.parameters.is_empty() {
                true => (kernel.list.clone(), "HARNESS_ITEM_PARAMETER"),
                false => (
                    kernel.list.start..kernel.list.start,
                    "HARNESS_ITEM_PARAMETER, ",
                ),
            }),
    );
    let entry_points = match dialect {
        Dialect::C => entry_points(text, &kernels),
        _ => Vec::new(),
    };
    // Each goes right behind its kernel, so that an `#if` keeps or drops both.
    let ends = kernels.iter().map(|kernel| kernel.end..kernel.end);
    edits.extend(ends.zip(entry_points.iter().map(String::as_str)));
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut copied = 0;
    for (range, replacement) in edits {
        output.extend([&text[copied..range.start], replacement]);
        output.extend(text[range.clone()].matches('\n'));
        copied = range.end;
    }
    output + &text[copied..]
}

/// Makes the next line the first of a file called `name`.
pub fn line_directive(name: &str) -> String {
    let name = name
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', " ");
    format!("#line 1 \"{name}\"\n")
}

fn entry_points(text: &str, kernels: &[Signature]) -> Vec<String> {
    let in_kernels: usize = kernels.iter().map(|kernel| kernel.barriers).sum();
    let in_a_macro = barriers(&tokens(text)) > in_kernels;
    let entry_point = |kernel: &Signature| entry_point(kernel, in_a_macro || kernel.barriers > 0);
    kernels.iter().map(entry_point).collect()
}

fn barriers(tokens: &[Token]) -> usize {
    tokens
        .iter()
        .filter(|token| token.text == "barrier")
        .count()
}

fn entry_point(kernel: &Signature, may_wait: bool) -> String {
    let runner = if may_wait {
        "HARNESS_RUN_TOGETHER"
    } else {
        "HARNESS_RUN_IN_TURN"
    };
    let (mut loads, mut names) = (String::new(), String::new());
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let pointer = parameter.pointer == Some(true);
        let type_name = if pointer {
            "void *"
        } else {
            &parameter.type_name
        };
        write!(loads, "HARNESS_LOAD({type_name}, {index}) ").unwrap();
        write!(names, ", harness_arg{index}").unwrap();
    }
    let name = &kernel.name;
    format!(" {runner}({name}, {loads}, {name}(&harness_at{names}))")
}

/// The kernels of `text`, in order.
pub fn signatures(text: &str) -> Vec<Signature> {
    let tokens = tokens(text);
    let starts = (0..tokens.len()).filter(|&at| matches!(tokens[at].text, "kernel" | "__kernel"));
    let mut found = Vec::from_iter(starts.filter_map(|at| signature(&tokens[at..])));
    // A `kernel` inside another's head or body begins no kernel.
    found.dedup_by(|later, earlier| later.list.start < earlier.end);
    found
}

fn signature(tokens: &[Token]) -> Option<Signature> {
    let void = tokens.iter().position(|token| token.text == "void")?;
    let [_, name, rest @ ..] = &tokens[void..] else {
        return None;
    };
    let list = enclosed(rest, "(", ")")?;
    let body = enclosed(&rest[list.len() + 2..], "{", "}")?;
    let parameters = list.split(|token| token.text == ",").filter_map(parameter);
    Some(Signature {
        name: name.text.into(),
        parameters: parameters.collect(),
        list: rest[0].start + 1..rest[list.len() + 1].start,
        end: rest[list.len() + body.len() + 3].start + 1,
        barriers: barriers(body),
    })
}

/// What lies between the bracket that `tokens` begin with and its partner.
pub fn enclosed<'a>(tokens: &'a [Token<'a>], open: &str, close: &str) -> Option<&'a [Token<'a>]> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        depth <= 0
    })?;
    tokens.get(1..end)
}

fn parameter(tokens: &[Token]) -> Option<Parameter> {
    const QUALIFIERS: [&str; 7] = [
        "global", "local", "constant", "private", "const", "volatile", "restrict",
    ];
    let pointer = tokens.iter().any(|token| token.text == "*");
    let words = tokens.iter().map(|token| token.text);
    let words: Vec<_> = words
        .filter(|word| *word != "*" && !QUALIFIERS.contains(&word.trim_start_matches("__")))
        .collect();
    let (name, type_words) = words.split_last().filter(|(_, rest)| !rest.is_empty())?;
    let type_name = match type_words {
        ["unsigned"] => "uint".into(),
        ["unsigned", base] => format!("u{base}"),
        _ => type_words.join(" "),
    };
    let size = match type_name.as_str() {
        _ if pointer => Some(8),
        "char" | "uchar" => Some(1),
        "short" | "ushort" | "half" => Some(2),
        "int" | "uint" | "float" => Some(4),
        "long" | "ulong" | "double" => Some(8),
        _ => None,
    };
    Some(Parameter {
        name: (*name).into(),
        type_name,
        pointer: Some(pointer),
        size,
    })
}

/// Each `local`, with what it becomes: storage that a group shares, or nothing on a pointer.
fn local_qualifiers(tokens: &[Token]) -> Vec<(Range<usize>, &'static str)> {
    let places = (0..tokens.len()).filter(|&at| matches!(tokens[at].text, "local" | "__local"));
    let edit = |at: usize| {
        let mut rest = tokens[at..].iter().map(|token| token.text);
        let pointer = rest.find(|text| matches!(*text, "*" | "[" | ";" | "," | ")")) == Some("*");
        let Token { start, text } = tokens[at];
        (
            start..start + text.len(),
            if pointer { "" } else { "HARNESS_LOCAL" },
        )
    };
    places.map(edit).collect()
}

/// A word, a quoted literal or a single other character.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub start: usize,
    pub text: &'a str,
}

/// The tokens of C source, without its comments.
pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let in_word = |char: char| char.is_alphanumeric() || char == '_';
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = source[start..].chars().next() {
        let rest = &source[start..];
        let (length, significant) = match first {
            '/' if rest.starts_with("//") => (rest.find('\n'), false),
            '/' if rest.starts_with("/*") => (rest[2..].find("*/").map(|end| end + 4), false),
            '"' | '\'' => (quoted_length(rest, first), true),
            _ if in_word(first) => (rest.find(|char| !in_word(char)), true),
            _ => (Some(first.len_utf8()), !first.is_whitespace()),
        };
        let text = &rest[..length.unwrap_or(rest.len())];
        if significant {
            tokens.push(Token { start, text });
        }
        start += text.len();
    }
    tokens
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut escaped = false;
    let end = text[1..].find(|char| {
        let ends = !escaped && (char == quote || char == '\n');
        escaped = !escaped && char == '\\';
        ends
    });
    // A quote that is left open ends before the line does.
    end.map(|end| end + 1 + usize::from(text[end + 1..].starts_with(quote)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "// kernel void commented(int x) {}
void helper(local int *tile) {}
__kernel void sum(__global const unsigned int *restrict in,
                  float scale) { local int tile[4]; barrier(CLK_LOCAL_MEM_FENCE); }
kernel void empty(void) {}
";

    #[test]
    fn kernels_and_their_parameters_are_found() {
        let [sum, empty] = &signatures(SOURCE)[..] else {
            panic!("there are two kernels")
        };
        let shown: Vec<_> = sum.parameters.iter().map(ToString::to_string).collect();
        assert_eq!(shown, ["`uint *in`", "`float scale`"]);
        assert_eq!(
            (sum.barriers, empty.barriers, empty.parameters.len()),
            (1, 0, 0)
        );
    }

    #[test]
    fn translation_keeps_the_lines() {
        let text = translate(Dialect::Cuda, "a.test", SOURCE);
        let lines: Vec<_> = text
            .split("#line 1 \"a.test\"\n")
            .nth(1)
            .unwrap()
            .lines()
            .collect();
        assert_eq!(lines[1], "void helper( int *tile) {}");
        assert!(lines[3].contains("HARNESS_LOCAL int tile[4]"));
        assert_eq!(lines[4], "kernel void empty(HARNESS_ITEM_PARAMETER) {}");
    }

    #[test]
    fn an_entry_point_shares_its_kernels_condition_and_sees_barriers_in_macros() {
        let source = "#define SYNC barrier(0)\n#if A\nkernel void f() { SYNC; }\n#endif\n";
        let end = "{ SYNC; } HARNESS_RUN_TOGETHER(f, , f(&harness_at))\n#endif\n";
        assert!(translate(Dialect::C, "a.test", source).ends_with(end));
    }
}
