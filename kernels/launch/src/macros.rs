//! Expands the macros that make a kernel's head, so that the head can be read and translated.
//!
//! All other macros are left to the device's compiler. Conditions are not worked out, so a macro that
//! an `#if` defines is known only up to the end of that branch. What cannot be expanded with
//! certainty stays as it is, and that kernel is then not found.

use std::collections::{HashMap, HashSet};

use harness_source::{Token, enclosed, tokens};

const MARKERS: [&str; 3] = ["kernel", "__kernel", "__global__"];
/// The most tokens that are made for one file, and how deep macros may stand in each other.
const MAX_TOKENS: usize = 1 << 22;
const MAX_DEPTH: usize = 64;

/// A token, and whether white space stands before it.
#[derive(Clone)]
struct Word {
    text: String,
    is_apart: bool,
}

struct Macro {
    parameters: Option<Vec<String>>,
    body: Vec<Word>,
}

#[derive(Default)]
struct Macros {
    /// `None` for a macro whose meaning depends on a condition.
    meanings: HashMap<String, Option<Macro>>,
    branches: Vec<Branch>,
    tokens_made: usize,
}

/// An open `#if`.
struct Branch {
    /// The macros that it has changed.
    changed: HashSet<String>,
    /// The name in `#ifndef NAME`, and whether that was defined. Such a branch gives a default.
    default: Option<(String, bool)>,
}

fn words(tokens: &[Token]) -> Vec<Word> {
    let word = |at: usize| Word {
        text: tokens[at].text.into(),
        is_apart: at == 0 || tokens[at - 1].start + tokens[at - 1].text.len() < tokens[at].start,
    };
    let kept = (0..tokens.len()).filter(|&at| tokens[at].text != "\\");
    kept.map(word).collect()
}

fn spell(words: &[Word]) -> String {
    let parts = words
        .iter()
        .flat_map(|word| [if word.is_apart { " " } else { "" }, &word.text]);
    parts.collect::<String>().trim_start().into()
}

/// `text` with the heads of its kernels written out. Lines keep their numbers.
pub fn with_heads_expanded(text: &str, options: &[String]) -> String {
    let mut macros = Macros::default();
    for define in options
        .iter()
        .filter_map(|option| option.strip_prefix("-D"))
    {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        macros.obey(&words(&tokens(&format!("define {name} {value}"))));
    }
    let all = tokens(text);
    let (mut output, mut copied, mut at) = (String::new(), 0, 0);
    let (mut braces, mut parentheses, mut in_head) = (0, 0, false);
    while let Some(token) = all.get(at) {
        let mut length = 1;
        match token.text {
            "#" => {
                let ends = text[token.start..]
                    .match_indices('\n')
                    .map(|(end, _)| token.start + end);
                let end = ends.into_iter().find(|&end| !text[..end].ends_with('\\'));
                length = all[at..].partition_point(|it| it.start < end.unwrap_or(text.len()));
                macros.obey(&words(&all[at + 1..at + length]));
            }
            "{" => (braces, in_head) = (braces + 1, false),
            "}" => braces -= 1,
            ";" => in_head = false,
            "(" => parentheses += 1,
            ")" => parentheses -= 1,
            word if MARKERS.contains(&word) => in_head = true,
            _ if braces > 0 => {}
            _ => {
                if let Some((used, expansion)) = macros.expand_first(&all[at..]) {
                    let has =
                        |texts: &[&str]| expansion.iter().any(|it| texts.contains(&&*it.text));
                    // A plain name of a type stays, since messages should spell it as the source does.
                    let is_type = parentheses > 0
                        && used == 1
                        && !has(&[","])
                        && all
                            .get(at + 1)
                            .is_some_and(|next| ![",", ")"].contains(&next.text));
                    if has(&MARKERS) || in_head && !is_type {
                        let end = all[at + used - 1].start + all[at + used - 1].text.len();
                        output.extend([&text[copied..token.start], &spell(&expansion)]);
                        output.extend(text[token.start..end].matches('\n'));
                        let count =
                            |text| expansion.iter().filter(|it| it.text == text).count() as i32;
                        braces += count("{") - count("}");
                        parentheses += count("(") - count(")");
                        in_head = !has(&["{", ";"]);
                        (copied, length) = (end, used);
                    }
                }
            }
        }
        at += length;
    }
    output + &text[copied..]
}

/// The arguments of the call that `words` begin with, and the words that it takes up.
fn arguments(words: &[Word]) -> Option<(Vec<&[Word]>, usize)> {
    let (mut all, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, word) in words.iter().enumerate() {
        depth += i32::from(word.text == "(") - i32::from(word.text == ")");
        if depth <= 0 || depth == 1 && word.text == "," {
            all.push(words.get(start..at)?);
            start = at + 1;
        }
        if depth <= 0 {
            return Some((all, start));
        }
    }
    None
}

impl Macros {
    /// Takes in a directive, without its `#`.
    fn obey(&mut self, directive: &[Word]) {
        let [keyword, rest @ ..] = directive else {
            return;
        };
        let name = rest.first().map_or("", |name| &name.text);
        match &*keyword.text {
            "if" | "ifdef" | "ifndef" => {
                let is_defined = self.meanings.contains_key(name);
                self.branches.push(Branch {
                    changed: HashSet::new(),
                    default: (keyword.text == "ifndef").then(|| (name.into(), is_defined)),
                });
            }
            "elif" | "else" | "endif" => {
                let Some(branch) = self.branches.pop() else {
                    return;
                };
                self.meanings
                    .extend(branch.changed.into_iter().map(|name| (name, None)));
                if keyword.text != "endif" {
                    let (changed, default) = (HashSet::new(), None);
                    self.branches.push(Branch { changed, default });
                }
            }
            "define" | "undef" => {
                let mut open = self.branches.iter_mut().rev().peekable();
                let default = open.next_if(|it| it.default.as_ref().is_some_and(|it| it.0 == name));
                if default.is_some_and(|it| matches!(it.default, Some((_, true)))) {
                    return;
                }
                open.for_each(|branch| branch.changed.extend([name.into()]));
                match &*keyword.text {
                    "undef" => self.meanings.remove(name),
                    _ => self
                        .meanings
                        .insert(name.into(), rest.get(1..).and_then(Macro::read)),
                };
            }
            _ => {}
        }
    }

    /// If `tokens` begin with the use of a macro: how many that takes, and what it stands for.
    fn expand_first(&mut self, tokens: &[Token]) -> Option<(usize, Vec<Word>)> {
        let meaning = self.meanings.get(tokens[0].text)?.as_ref()?;
        // The name of another macro that takes arguments may be all that this one stands for.
        let last = meaning
            .body
            .last()
            .and_then(|word| self.meanings.get(&word.text));
        let ends_in_call = matches!(
            last,
            Some(Some(Macro {
                parameters: Some(_),
                ..
            }))
        );
        let mut used = 1;
        for _ in 0..usize::from(meaning.parameters.is_some()) + usize::from(ends_in_call) {
            used += enclosed(&tokens[used..], "(", ")")?.len() + 2;
        }
        let mut made = self.tokens_made + used;
        let expansion = self.expand(&words(&tokens[..used]), 0, &mut made);
        self.tokens_made = made;
        Some((used, expansion?))
    }

    /// `None` past a limit, which a macro that holds itself reaches, and where the result is not certain.
    fn expand(&self, words: &[Word], depth: usize, made: &mut usize) -> Option<Vec<Word>> {
        *made += words.len();
        if depth > MAX_DEPTH || *made > MAX_TOKENS {
            return None;
        }
        let mut expanded: Vec<Word> = Vec::new();
        let mut rest = words;
        while let [word, after @ ..] = rest {
            expanded.push(word.clone());
            rest = after;
            while let Some(Some(meaning)) =
                expanded.last().and_then(|it| self.meanings.get(&it.text))
            {
                let (args, length) = match meaning.parameters {
                    None => (Vec::new(), 0),
                    Some(_) if rest.first().is_none_or(|next| next.text != "(") => break,
                    Some(_) => arguments(rest)?,
                };
                let body = self.substitute(meaning, &args, depth + 1, made)?;
                expanded.pop();
                expanded.extend(self.expand(&body, depth + 1, made)?);
                rest = &rest[length..];
            }
        }
        Some(expanded)
    }

    /// A macro's body with its arguments in place, and with `#` and `##` carried out.
    fn substitute(
        &self,
        of: &Macro,
        args: &[&[Word]],
        depth: usize,
        made: &mut usize,
    ) -> Option<Vec<Word>> {
        let parameters = of.parameters.as_deref().unwrap_or_default();
        let argument = |word: &Word| {
            let index = parameters.iter().position(|name| *name == word.text)?;
            let end = if word.text == "__VA_ARGS__" {
                args.len()
            } else {
                index + 1
            };
            let comma = Word {
                text: ",".into(),
                is_apart: false,
            };
            Some(args.get(index..end).unwrap_or_default().join(&comma))
        };
        let is_variadic = parameters.last().is_some_and(|name| name == "__VA_ARGS__");
        if !is_variadic && of.parameters.is_some() && args.len() != parameters.len().max(1) {
            return None;
        }
        let (mut body, mut operand_start) = (Vec::<Word>::new(), 0);
        for (at, word) in of
            .body
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.text.starts_with('#'))
        {
            let before = at.checked_sub(1).map_or("", |at| &of.body[at].text);
            let is_pasted = before == "##" || of.body.get(at + 1).is_some_and(|it| it.text == "##");
            let given = argument(word);
            let is_unknown = |it: &Word| matches!(self.meanings.get(&it.text), Some(None));
            if (is_pasted || before == "#") && given.iter().flatten().any(is_unknown) {
                return None;
            }
            let is_apart =
                word.is_apart || given.is_some() || at == 0 || argument(&of.body[at - 1]).is_some();
            let mut operand = match given {
                Some(given) if before == "#" => vec![Word {
                    text: format!("{:?}", spell(&given)),
                    is_apart,
                }],
                Some(given) if is_pasted => given,
                Some(given) => self.expand(&given, depth, made)?,
                None => vec![word.clone()],
            };
            if before != "##" {
                operand_start = body.len();
            }
            match (body[operand_start..].last_mut(), operand.first_mut()) {
                (Some(last), Some(_)) => last.text += &operand.remove(0).text,
                (None, Some(first)) => first.is_apart = is_apart,
                _ => {}
            }
            *made += operand.len();
            (*made <= MAX_TOKENS).then(|| body.append(&mut operand))?;
        }
        Some(body)
    }
}

impl Macro {
    /// From what follows the name in a `#define`.
    fn read(words: &[Word]) -> Option<Self> {
        let has_list = words
            .first()
            .is_some_and(|it| it.text == "(" && !it.is_apart);
        let (list, length) = if has_list {
            arguments(words)?
        } else {
            (Vec::new(), 0)
        };
        let names = list.into_iter().map(spell).filter(|name| !name.is_empty());
        let parameters = names
            .map(|name| name.replace("...", "__VA_ARGS__"))
            .collect();
        let mut body: Vec<Word> = Vec::new();
        for word in &words[length..] {
            match body.last_mut() {
                Some(last) if last.text == "#" && word.text == "#" && !word.is_apart => {
                    last.text += "#"
                }
                _ => body.push(word.clone()),
            }
        }
        let parameters = has_list.then_some(parameters);
        Some(Self { parameters, body })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heads_are_written_out_and_all_else_stays() {
        let defines = "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n\
            #ifndef T\n#define T float\n#endif\n#define LIST global T *in, int n\n\
            #define HEAD(name, ...) \\\n kernel void CAT(name, T)(__VA_ARGS__)\n\
            #define WHOLE(op) kernel void f(global int *p) { *p = -op 1.5e-3f; }\n\
            #if A\n#define U int\n#endif\n#define LOOP kernel LOOP\n";
        for (source, wanted) in [
            (
                "HEAD(copy_,\n int a, T b) { T x; }",
                "kernel void copy_int( int a, int b )\n { T x; }",
            ),
            (
                "kernel void CAT(k, 2)(LIST) {}",
                "kernel void k2(global int *in, int n) {}",
            ),
            (
                "WHOLE(-)",
                "kernel void f(global int *p) { *p = - - 1.5e-3f; }",
            ),
            (
                "T helper(LIST); kernel void k(global T *p) { CAT(a, b); }",
                "",
            ),
            ("kernel void CAT(k, U)() {}", ""),
            ("LOOP void k() {}", ""),
        ] {
            let text = with_heads_expanded(&format!("{defines}{source}"), &["-DT=int".into()]);
            let wanted = if wanted.is_empty() { source } else { wanted };
            assert_eq!(text.strip_prefix(defines), Some(wanted));
        }
    }
}
