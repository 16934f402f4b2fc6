//! Signatures in OpenCL C, CUDA and HIP.
//!
//! This is no preprocessor. A macro or `typedef` is followed where it has one definition, and any
//! other is a type that is not known.

use std::collections::HashMap;

use harness_source::{Language, Number, Token, enclosed, tokens};

use super::{LOCAL_POINTER, POINTER_TO_POINTER, Parameter, Passing, Signature, UNKNOWN_VALUE};

/// The most names that are replaced in one declaration, which ends a macro that holds itself.
const MAX_REPLACEMENTS: usize = 1000;

const QUALIFIERS: &str =
    "global local constant private generic const volatile restrict grid_constant";

/// The kernels of `text`, when it is compiled with `options`.
pub fn signatures(text: &str, language: Language, options: &[String]) -> Vec<Signature> {
    let all = tokens(text);
    let (code, directives) = separate_directives(text, &all);
    let names = Names::new(&code, &directives, options);
    let markers: &[&str] = match language {
        Language::Cuda | Language::Hip => &["__global__"],
        _ => &["kernel", "__kernel"],
    };
    let starts = (0..code.len()).filter(|&at| markers.contains(&code[at].text));
    let mut found: Vec<Signature> = Vec::new();
    for kernel in starts.filter_map(|at| signature(&code[at + 1..], &names, language)) {
        match found.iter_mut().find(|other| other.name == kernel.name) {
            Some(other) if *other == kernel => {}
            Some(other) => other.obstacle = Some("it is defined in two ways".into()),
            None => found.push(kernel),
        }
    }
    found
}

/// CUDA or HIP source in which no kernel's name is mangled. Lines keep their numbers.
pub fn with_plain_names(text: &str) -> String {
    let (code, _) = separate_directives(text, &tokens(text));
    let mut text = text.to_owned();
    for marker in (0..code.len())
        .rev()
        .filter(|&at| code[at].text == "__global__")
    {
        let before = code[..marker].iter().rev().map(|token| token.text);
        let before: Vec<_> = before
            .take_while(|word| ![";", "{", "}", "#"].contains(word))
            .collect();
        if before.iter().all(|word| *word == "void") {
            text.insert_str(code[marker - before.len()].start, "extern \"C\" ");
        }
    }
    text
}

/// The code, where each directive leaves its `#`, and the words of each directive.
fn separate_directives<'a>(text: &str, all: &[Token<'a>]) -> (Vec<Token<'a>>, Vec<Vec<Token<'a>>>) {
    let (mut code, mut directives) = (Vec::new(), Vec::<Vec<_>>::new());
    let mut directive_end = 0;
    for &token in all {
        match directives.last_mut() {
            Some(words) if token.start < directive_end => {
                words.extend((token.text != "\\").then_some(token));
                continue;
            }
            _ => code.push(token),
        }
        if token.text == "#" {
            let ends = text[token.start..].match_indices('\n');
            let mut ends = ends.map(|(at, _)| token.start + at);
            let end = ends.find(|&at| !text[..at].ends_with('\\'));
            directive_end = end.unwrap_or(text.len());
            directives.push(Vec::new());
        }
    }
    (code, directives)
}

fn words<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

/// What each macro and `typedef` stands for. `None` if that depends on a condition.
struct Names<'a>(HashMap<&'a str, Option<Vec<&'a str>>>);

impl<'a> Names<'a> {
    fn new(code: &[Token<'a>], directives: &[Vec<Token<'a>>], options: &'a [String]) -> Self {
        let mut names = Self(HashMap::new());
        let given = options.iter().filter_map(|it| it.strip_prefix("-D"));
        for (name, value) in given.map(|it| it.split_once('=').unwrap_or((it, "1"))) {
            names.define(name, words(&tokens(value)));
        }
        let mut only_a_default = None;
        for directive in directives {
            match words(directive)[..] {
                ["ifndef", name] if names.0.contains_key(name) => only_a_default = Some(name),
                ["define", name, ref meaning @ ..] if only_a_default.take() != Some(name) => {
                    names.define(name, meaning.into());
                }
                _ => {}
            }
        }
        for statement in code.split(|token| [";", "{", "}"].contains(&token.text)) {
            let words = words(statement);
            let start = words.iter().position(|word| *word == "typedef");
            if let Some([meaning @ .., name]) = start.map(|start| &words[start + 1..]) {
                names.define(name, meaning.into());
            }
        }
        names
    }

    fn define(&mut self, name: &'a str, meaning: Vec<&'a str>) {
        let known = self.0.entry(name).or_insert_with(|| Some(meaning.clone()));
        known.take_if(|known| *known != meaning);
    }

    fn expand(&self, words: &[&'a str]) -> Vec<&'a str> {
        let mut pending: Vec<_> = words.iter().rev().copied().collect();
        let (mut expanded, mut replacements) = (Vec::new(), 0);
        while let Some(word) = pending.pop() {
            match self.0.get(word) {
                Some(Some(meaning)) if replacements < MAX_REPLACEMENTS => {
                    replacements += 1;
                    pending.extend(meaning.iter().rev());
                }
                _ => expanded.push(word),
            }
        }
        expanded
    }
}

/// Reads a definition from just after the word that makes it a kernel.
fn signature<'a>(code: &[Token<'a>], names: &Names<'a>, language: Language) -> Option<Signature> {
    let end = code.iter().position(|it| ["{", ";"].contains(&it.text))?;
    let body = (code[end].text == "{").then(|| enclosed(&code[end..], "{", "}"))??;
    let head = without_attributes(&code[..end]);
    let open = head.iter().position(|token| token.text == "(")?;
    let name = head[..open].last()?.text;
    let list = words(enclosed(&head[open..], "(", ")")?);
    let body = words(body);
    let obstacle = if list.contains(&"#") {
        Some("its parameters depend on the preprocessor")
    } else if body.windows(2).any(|it| it == ["extern", "__shared__"]) {
        Some("its shared memory needs a size in the source")
    } else {
        None
    };
    let parameters = list.split(|word| *word == ",");
    let parameters = parameters.filter(|words| !matches!(words, [] | ["void"]));
    Some(Signature {
        name: name.into(),
        parameters: parameters
            .map(|words| parameter(words, names, language))
            .collect(),
        has_local_memory: body
            .iter()
            .chain(&list)
            .any(|word| is_local(word, language)),
        obstacle: obstacle.map(Into::into),
    })
}

fn without_attributes<'a>(mut tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::new();
    while let [first, rest @ ..] = tokens {
        let is_attribute = ["__attribute__", "__launch_bounds__"].contains(&first.text);
        tokens = match is_attribute.then(|| enclosed(rest, "(", ")")).flatten() {
            Some(inside) => &rest[inside.len() + 2..],
            None => {
                kept.push(*first);
                rest
            }
        };
    }
    kept
}

fn is_local(word: &str, language: Language) -> bool {
    match language {
        Language::Cuda | Language::Hip => word == "__shared__",
        _ => word == "local" || word == "__local",
    }
}

fn parameter<'a>(declaration: &[&'a str], names: &Names<'a>, language: Language) -> Parameter {
    let mut parts = declaration.split(|word| *word == "[");
    let (name, written) = parts
        .next()
        .and_then(<[_]>::split_last)
        .unwrap_or((&"", &[]));
    let words = names.expand(written);
    let depth = parts.count() + words.iter().filter(|word| **word == "*").count();
    let pointee = words.split(|word| *word == "*").next().unwrap_or_default();
    let bare = pointee.iter().map(|word| word.trim_matches('_'));
    let (qualifiers, type_words): (Vec<_>, Vec<_>) =
        bare.partition(|word| QUALIFIERS.split(' ').any(|it| it == *word));
    let known = number_type(&type_words, language);
    let is_local = words.iter().any(|word| is_local(word, language));
    let passing = match depth {
        1 if is_local && language == Language::OpenClC => Passing::Local,
        _ if is_local => LOCAL_POINTER,
        0 if known.is_some() => Passing::Value,
        0 => UNKNOWN_VALUE,
        1 => Passing::Pointer {
            writable: !qualifiers.contains(&"const") && !qualifiers.contains(&"constant"),
        },
        _ => POINTER_TO_POINTER,
    };
    Parameter {
        name: (*name).into(),
        spelling: declaration.join(" ").replace("* ", "*"),
        passing,
        types: known.iter().map(|(number, _)| *number).collect(),
        lanes: known.map(|(_, lanes)| lanes),
    }
}

/// The number and the lanes of a scalar or vector type.
fn number_type(words: &[&str], language: Language) -> Option<(Number, usize)> {
    let sign = if words.contains(&"unsigned") { "u" } else { "" };
    let rest = words
        .iter()
        .filter(|it| !["signed", "unsigned"].contains(it));
    let name = match rest.copied().collect::<Vec<_>>()[..] {
        [] if !words.is_empty() => "int",
        ["long", "long"] | ["long", "int"] | ["long", "long", "int"] => "long",
        ["short", "int"] => "short",
        ["size_t" | "uintptr_t"] => "ulong",
        ["ptrdiff_t" | "intptr_t"] => "long",
        ["Float16"] => "half",
        [name] => name.strip_prefix("atomic_").unwrap_or(name),
        _ => return None,
    };
    let name = [
        ("int8_t", "char"),
        ("int16_t", "short"),
        ("int32_t", "int"),
        ("int64_t", "long"),
        ("longlong", "long"),
    ]
    .iter()
    .fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
    let scalar = name.trim_end_matches(|char: char| char.is_ascii_digit());
    let lanes = match (&name[scalar.len()..], language) {
        ("", _) => 1,
        // In OpenCL it takes the room of four.
        ("3", Language::Portable | Language::OpenClC) => 4,
        (lanes @ ("1" | "2" | "3" | "4" | "8" | "16"), _) => lanes.parse().ok()?,
        _ => return None,
    };
    Some((Number::named(&format!("{sign}{scalar}"))?, lanes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_followed_through_macros_and_typedefs() {
        let text = "#ifndef T\n#define T float\n#endif\n#define LOOP LOOP LOOP
            typedef global unsigned *words;
            #if A\ntypedef int either;\n#else\ntypedef long either;\n#endif
            kernel void declared(int x);
            __kernel __attribute__((reqd_work_group_size(1, 1, 1)))
            void k(__global const T *restrict a, words b, float3 c, either d, global either *e,
                   local int *f, global int g[], LOOP h, global int **i) {}";
        let [kernel] = &signatures(text, Language::OpenClC, &["-DT=double".into()])[..] else {
            panic!("one kernel is defined")
        };
        let expected = [
            "a in 1x(double)",
            "b out 1x(uint)",
            "c value 4x(float)",
            "d impossible",
            "e out 0x()",
            "f local 1x(int)",
            "g out 1x(int)",
            "h impossible",
            "i impossible",
        ];
        assert_eq!(kernel.summary(), expected);
    }

    #[test]
    fn cuda_kernels_are_read_and_keep_their_names() {
        let text =
            "void __global__ __launch_bounds__(64) a(uint8_t *const p, unsigned long long n) {}
extern \"C\" __global__ void b(float3 v) { extern __shared__ int all[]; }";
        let [a, b] = &signatures(text, Language::Cuda, &[])[..] else {
            panic!("two kernels are defined")
        };
        assert_eq!(a.summary(), ["p out 1x(uchar)", "n value 1x(ulong)"]);
        assert_eq!(b.summary(), ["v value 3x(float)"]);
        assert!(a.obstacle.is_none() && b.obstacle.is_some());
        assert_eq!(with_plain_names(text), format!("extern \"C\" {text}"));
    }
}
