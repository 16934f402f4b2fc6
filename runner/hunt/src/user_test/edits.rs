//! Ways to make C source shorter. They go by brackets and a few keywords, so some of their results
//! do not compile, which the reference then finds.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The most source that the variants of one kind may hold together. A long file gets its boldest
/// edits first, and the rest once it has become shorter.
const MOST_BYTES: usize = 32 << 20;

const BINARY: [&str; 18] = [
    "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "&&", "||", "<", ">", "<=", ">=", "==",
    "!=",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"//[^\n]*|/\*(?s:.*?)\*/",
        r"#(?:\\\r?\n|[^\n])*",
        r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#,
        r"\.?[0-9](?:[eEpP][-+]|[\w.])*|\w+",
        r"->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S",
    ];
    Regex::new(&kinds.join("|")).expect("the pattern is valid")
});

/// The source without its comments, and so without a test's directives.
pub fn without_comments(source: &str) -> String {
    let kept = TOKEN.replace_all(source, |token: &regex::Captures| match &token[0] {
        comment if comment.starts_with("//") || comment.starts_with("/*") => " ".to_owned(),
        other => other.to_owned(),
    });
    tidy(&kept)
}

fn tidy(source: &str) -> String {
    let lines = source
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// Positions count tokens.
struct Source<'a> {
    text: &'a str,
    tokens: Vec<regex::Match<'a>>,
    /// For an opening bracket, the position after the one that closes it.
    after: Vec<usize>,
}

/// Tokens to take out, and what to put in their place.
type Edit<'a> = (Range<usize>, &'a str);

impl<'a> Source<'a> {
    fn new(text: &'a str) -> Self {
        let tokens = Vec::from_iter(TOKEN.find_iter(text));
        let (mut after, mut open) = (Vec::from_iter(1..=tokens.len()), Vec::new());
        for (position, token) in tokens.iter().enumerate() {
            match token.as_str() {
                "(" | "[" | "{" => open.push(position),
                ")" | "]" | "}" => open
                    .pop()
                    .into_iter()
                    .for_each(|opening| after[opening] = position + 1),
                _ => {}
            }
        }
        Self {
            text,
            tokens,
            after,
        }
    }

    fn at(&self, position: usize) -> &'a str {
        self.tokens.get(position).map_or("", |token| token.as_str())
    }

    /// The position after a token, or after all that it opens.
    fn skip(&self, position: usize) -> usize {
        self.after
            .get(position)
            .copied()
            .unwrap_or(self.tokens.len())
    }

    fn text_of(&self, range: Range<usize>) -> &'a str {
        match range.is_empty() {
            true => "",
            false => &self.text[self.tokens[range.start].start()..self.tokens[range.end - 1].end()],
        }
    }

    fn edited(&self, (range, replacement): Edit) -> String {
        let (before, after) = (
            &self.text[..self.tokens[range.start].start()],
            &self.text[self.tokens[range.end - 1].end()..],
        );
        let joins_closely = replacement.is_empty() && after.starts_with([')', ']', ',', ';']);
        let before = if joins_closely {
            before.trim_end_matches(' ')
        } else {
            before
        };
        let after = if replacement.is_empty() && before.ends_with([' ', '(', '[']) {
            after.trim_start_matches(' ')
        } else {
            after
        };
        tidy(&[before, replacement, after].concat())
    }

    fn variants(&self, edits: Vec<Edit>) -> Vec<String> {
        let edits = edits.into_iter().take(MOST_BYTES / self.text.len().max(1));
        edits.map(|edit| self.edited(edit)).collect()
    }

    /// The end of the statement or definition at `start`, and the statements directly inside it.
    fn statement(&self, start: usize) -> (usize, Vec<Range<usize>>) {
        let inner = |start| start..self.statement(start).0;
        match self.at(start) {
            "{" => (
                self.skip(start),
                self.statements(start + 1..self.skip(start) - 1),
            ),
            "if" | "for" | "while" | "switch" => {
                let mut arms = vec![inner(self.skip(start + 1))];
                if self.at(start) == "if" && self.at(arms[0].end) == "else" {
                    arms.push(inner(arms[0].end + 1));
                }
                (arms[arms.len() - 1].end, arms)
            }
            directive if directive.starts_with('#') => (start + 1, Vec::new()),
            _ => {
                let mut position = start;
                while position < self.tokens.len() && ![";", "}"].contains(&self.at(position)) {
                    // The body of a function, or of a `do`.
                    if self.at(position) == "{" && [")", "do"].contains(&self.at(position - 1)) {
                        let body = inner(position);
                        let end = if self.at(start) == "do" {
                            self.statement(body.end).0
                        } else {
                            body.end
                        };
                        return (end, vec![body]);
                    }
                    position = self.skip(position);
                }
                (self.skip(position), Vec::new())
            }
        }
    }

    fn statements(&self, mut range: Range<usize>) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        while !range.is_empty() {
            let end = self.statement(range.start).0.min(range.end);
            found.push(range.start..end);
            range.start = end;
        }
        found
    }

    /// Removes runs of these statements, puts their inner ones in their place, and then goes inside.
    fn remove_from(&self, list: &[Range<usize>], edits: &mut Vec<Edit<'a>>) {
        let mut length = list.len();
        while length > 0 {
            edits.extend(
                list.chunks(length)
                    .rev()
                    .map(|run| (run[0].start..run[run.len() - 1].end, "")),
            );
            length /= 2;
        }
        for statement in list {
            let (mut arms, first) = (self.statement(statement.start).1, self.at(statement.start));
            arms.retain(|arm| !arm.is_empty());
            if first == "{" {
                self.remove_from(&arms, edits);
                continue;
            }
            let contents = |arm: &Range<usize>| match self.at(arm.start) {
                "{" => arm.start + 1..arm.end - 1,
                _ => arm.clone(),
            };
            if ["if", "for", "while", "do"].contains(&first) {
                edits.extend(
                    arms.iter()
                        .map(|arm| (statement.clone(), self.text_of(contents(arm)))),
                );
            }
            if let [then, otherwise] = &arms[..] {
                edits.push((then.end..otherwise.end, ""));
            }
            for arm in &arms {
                self.remove_from(&self.statements(contents(arm)), edits);
            }
        }
    }

    /// The end of the name, number or bracket at `start`, with its calls, indices and fields.
    fn operand_end(&self, start: usize) -> Option<usize> {
        let begins = |char: char| char.is_alphanumeric() || "_(".contains(char);
        let mut end = self
            .at(start)
            .starts_with(begins)
            .then(|| self.skip(start))?;
        loop {
            match self.at(end) {
                "(" | "[" => end = self.skip(end),
                "." | "->" => end = self.skip(end + 1),
                _ => return Some(end),
            }
        }
    }

    /// The item of a list that begins at `start`, with the comma before it, or else the one after it.
    fn list_item(&self, start: usize) -> Range<usize> {
        let mut end = start;
        while !["", ",", ";", ")", "}"].contains(&self.at(end)) {
            end = self.skip(end);
        }
        match self.at(start - 1) {
            "," => start - 1..end,
            _ => start..end + usize::from(self.at(end) == ","),
        }
    }

    fn is_used_once(&self, name: &str) -> bool {
        self.tokens
            .iter()
            .filter(|token| token.as_str() == name)
            .count()
            == 1
    }
}

pub fn fewer_statements(text: &str) -> Vec<String> {
    let (source, mut edits) = (Source::new(text), Vec::new());
    source.remove_from(&source.statements(0..source.tokens.len()), &mut edits);
    source.variants(edits)
}

/// For each parameter of a kernel that nothing uses: its name, and the source without it.
pub fn fewer_parameters(text: &str) -> Vec<(String, String)> {
    let (source, mut variants) = (Source::new(text), Vec::new());
    for head in (0..source.tokens.len())
        .filter(|&at| ["kernel", "__kernel", "__global__"].contains(&source.at(at)))
    {
        let list = head + 3..source.skip(head + 3);
        for start in list.filter(|&at| ["(", ","].contains(&source.at(at))) {
            let item = source.list_item(start + 1);
            let name = item
                .clone()
                .map(|at| source.at(at))
                .rfind(|token| *token != ",");
            if let Some(name) = name.filter(|name| source.is_used_once(name)) {
                variants.push((name.to_owned(), source.edited((item, ""))));
            }
        }
    }
    variants
}

pub fn simpler_expressions(text: &str) -> Vec<String> {
    let (source, mut edits) = (Source::new(text), Vec::new());
    let bodies = source.statements(0..source.tokens.len()).into_iter();
    for start in bodies
        .flat_map(|definition| source.statement(definition.start).1)
        .flatten()
    {
        let (before, token) = (source.at(start - 1), source.at(start));
        let Some(end) = source.operand_end(start) else {
            continue;
        };
        // A variable that is declared in a list, and never used.
        if source.at(start + 1) != "("
            && source.is_used_once(token)
            && ["=", "[", ",", ";"].contains(&source.at(start + 1))
        {
            let item = source.list_item(start);
            if [source.at(item.start), source.at(item.end - 1)].contains(&",") {
                edits.push((item, ""));
            }
        }
        if BINARY.contains(&before) {
            edits.push((start - 1..end, ""));
        }
        let is_value = BINARY.contains(&before)
            || before.ends_with('=')
            || ["(", "[", "?", ":"].contains(&before);
        if is_value && BINARY.contains(&source.at(end)) {
            edits.push((start..end + 1, ""));
        }
        let is_named = !token.starts_with(|char: char| char.is_ascii_digit());
        let follows_type = source
            .at(end)
            .starts_with(|char: char| char.is_alphabetic());
        if is_value && is_named && !follows_type && !token.starts_with("CLK_") {
            edits.push((start..end, "1"));
        }
        if is_value && token == "(" && source.operand_end(start + 1) == Some(source.skip(start) - 1)
        {
            edits.push((
                start..source.skip(start),
                source.text_of(start + 1..source.skip(start) - 1),
            ));
        }
    }
    source.variants(edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "kernel void k(uint n, global uint *out) { uint a = 2, b = 3; if (a) { a += (a) * 4; } else a = 5; out[0] = a; }\n";

    #[test]
    fn each_kind_of_edit_is_offered() {
        let variants = [fewer_statements(KERNEL), simpler_expressions(KERNEL)].concat();
        for (old, new) in [
            ("out[0] = a; ", ""),
            ("if (a) { a += (a) * 4; } else a = 5;", "a += (a) * 4;"),
            ("else a = 5; ", ""),
            (", b = 3", ""),
            (" * 4", ""),
            ("(a) * ", ""),
            ("(a) *", "a *"),
            ("if (a)", "if (1)"),
        ] {
            assert!(variants.contains(&KERNEL.replace(old, new)), "{old}");
        }
        assert_eq!(
            fewer_parameters(KERNEL),
            [("n".into(), KERNEL.replace("uint n, ", ""))]
        );
    }

    #[test]
    fn comments_go_and_strings_stay() {
        let source = "// RUN: x\r\n\r\nint a; /* b\r\n */ f(\"//\"); // c\r\n";
        assert_eq!(without_comments(source), "int a;   f(\"//\");\n");
    }

    #[test]
    fn source_that_breaks_off_anywhere_is_taken() {
        for end in 1..KERNEL.len() {
            for text in [&KERNEL[..end], &KERNEL[end..]] {
                let variants = [fewer_statements(text), simpler_expressions(text)].concat();
                assert!(
                    variants
                        .iter()
                        .all(|variant| variant.len() <= text.len() + 1),
                    "{text}"
                );
                fewer_parameters(text);
            }
        }
    }
}
