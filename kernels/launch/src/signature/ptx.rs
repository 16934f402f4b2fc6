//! Signatures in PTX, which gives the size of a parameter and seldom says that it is a pointer.

use harness_source::{Number, Token, enclosed, tokens};

use super::{LOCAL_POINTER, Parameter, Passing, Signature, UNKNOWN_VALUE, types_like};

pub fn signatures(text: &str) -> Vec<Signature> {
    let code = tokens(text);
    let starts = (1..code.len()).filter(|&at| code[at].text == "entry" && code[at - 1].text == ".");
    starts.filter_map(|at| signature(&code[at + 1..])).collect()
}

fn signature(code: &[Token]) -> Option<Signature> {
    let (name, rest) = code.split_first()?;
    let open = rest.iter().position(|token| token.text == "{")?;
    let body = enclosed(&rest[open..], "{", "}")?;
    let body: Vec<_> = body.iter().map(|token| token.text).collect();
    let list = enclosed(rest, "(", ")").unwrap_or_default();
    let declarations = list.split(|token| token.text == ",");
    Some(Signature {
        name: name.text.into(),
        parameters: declarations.filter_map(|it| parameter(it, &body)).collect(),
        has_local_memory: body.contains(&"shared"),
        obstacle: None,
    })
}

fn parameter(declaration: &[Token], body: &[&str]) -> Option<Parameter> {
    let words: Vec<_> = declaration.iter().map(|token| token.text).collect();
    let name = *words.split(|word| *word == "[").next()?.last()?;
    let types = words.iter().find_map(|word| types_of(word));
    let (passing, types) = match types.filter(|_| !words.contains(&"[")) {
        None => (UNKNOWN_VALUE, Vec::new()),
        Some(_) if words.contains(&"shared") => (LOCAL_POINTER, Vec::new()),
        Some(types) if !types.contains(&Number::Ulong) => (Passing::Value, types),
        Some(_) if words.contains(&"ptr") || is_used_as_address(name, body) => {
            (Passing::Pointer { writable: true }, Vec::new())
        }
        Some(types) => (Passing::Either, types),
    };
    Some(Parameter {
        name: name.into(),
        spelling: words.join(" ").replace(". ", "."),
        passing,
        types,
        lanes: Some(1),
    })
}

/// What `u32`, `f64` and the like may be taken for. Compilers write `u` for signed integers too.
fn types_of(word: &str) -> Option<Vec<Number>> {
    let (class, bits) = word.split_at_checked(1)?;
    let size = bits.parse::<usize>().ok()? / 8;
    let types = match class {
        "b" => Number::of_size(size).collect(),
        "s" | "u" | "f" => types_like(size, class == "f"),
        _ => return None,
    };
    Some(types).filter(|types| !types.is_empty())
}

/// Whether a register that the parameter is loaded into is converted as an address, or used as one.
fn is_used_as_address(name: &str, body: &[&str]) -> bool {
    let statements = || body.split(|word| *word == ";");
    let mut registers = statements().filter_map(|statement| match statement {
        [.., register, ",", "[", loaded, "]"] if *loaded == name => Some(register),
        _ => None,
    });
    registers.any(|register| {
        statements().any(|statement| {
            statement.contains(&"cvta") && statement.last() == Some(register)
                || statement.windows(3).any(|it| it == ["[", "%", register])
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_are_told_by_their_use() {
        let text = ".visible .entry none { ret; }
            .visible .entry k(.param .u64 a, .param .u64 b, .param .u64 .ptr .global .align 4 c,
                              .param .u64 d, .param .f32 e, .param .align 8 .b8 f[16]) {
              ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; ld.param.u64 %rd3, [d];
              cvta.to.global.u64 %rd4, %rd1; st.u64 [%rd2+8], %rd3; ret; }";
        let [none, kernel] = &signatures(text)[..] else {
            panic!("two kernels are defined")
        };
        assert!(none.parameters.is_empty());
        let expected = [
            "a out 1x()",
            "b out 1x()",
            "c out 1x()",
            "d either 1x(long, ulong)",
            "e value 1x(float)",
            "f impossible",
        ];
        assert_eq!(kernel.summary(), expected);
    }
}
