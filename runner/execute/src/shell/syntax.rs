//! The language of RUN lines: that of lit's internal shell.
//!
//! ```text
//! line     = pipeline { ("&&" | "||" | ";") pipeline } [";"]     all alike in rank, from the left
//! pipeline = command { "|" command }
//! command  = { word | redirect }+
//! redirect = [digit] ("<" | ">" | ">>") word | [digit] ">&" digit | ("&>" | "&>>" | ">&") word
//! word     = { plain | "\" any | "'" … "'" | '"' … '"' }+        a plain * or ? makes it a glob
//! ```
//! There are no variables, subshells or background jobs; the error for each says to use `sh -c`.

pub type Line = Vec<(Join, Vec<Simple>)>;

/// How a pipeline depends on the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    Always,
    And,
    Or,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Simple {
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// The byte positions of its unquoted `*`, `?`, `[` and `]`.
    pub wildcards: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Redirect {
    Read(Word),
    Write {
        stream: usize,
        file: Word,
        append: bool,
    },
    Copy {
        stream: usize,
        from: usize,
    },
}

pub fn parse(text: &str) -> Result<Line, String> {
    let mut parser = Parser { rest: text };
    let (mut line, mut join, mut pipeline) = (Line::new(), Join::Always, Vec::new());
    loop {
        let command = parser.command()?;
        let operator = parser.operator()?;
        if command.words.is_empty() {
            let is_trailing_semicolon =
                join == Join::Always && pipeline.is_empty() && command.redirects.is_empty();
            return match operator {
                "" if is_trailing_semicolon => Ok(line),
                "" => Err("a command is missing at the end of the line".into()),
                _ => Err(format!("a command is missing before `{operator}`")),
            };
        }
        pipeline.push(command);
        if operator != "|" {
            line.push((join, std::mem::take(&mut pipeline)));
        }
        match operator {
            "" => return Ok(line),
            "&&" => join = Join::And,
            "||" => join = Join::Or,
            ";" => join = Join::Always,
            _ => {}
        }
    }
}

fn needs_sh(what: &str) -> String {
    format!("the shell for RUN lines has no {what}; use `sh -c '…'`")
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let next = self.rest.chars().next().filter(|&c| wanted(c))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    fn take(&mut self, wanted: char) -> bool {
        self.next_if(|c| c == wanted).is_some()
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start();
    }

    /// Reads up to an operator or the end.
    fn command(&mut self) -> Result<Simple, String> {
        let mut command = Simple {
            words: Vec::with_capacity(20),
            redirects: Vec::new(),
        };
        loop {
            self.skip_spaces();
            let mut ahead = self.rest.chars();
            match (ahead.next(), ahead.next()) {
                (Some('&'), Some('>')) | (Some('<' | '>'), _) => {
                    self.redirect(None, &mut command.redirects)?
                }
                (Some(digit @ '0'..='9'), Some('<' | '>')) => {
                    self.next();
                    self.redirect(Some(digit as usize - '0' as usize), &mut command.redirects)?;
                }
                (None | Some('|' | '&' | ';'), _) => return Ok(command),
                (Some('('), _) if command.words.is_empty() => return Err(needs_sh("`( … )`")),
                _ => command.words.push(self.word()?),
            }
        }
    }

    fn operator(&mut self) -> Result<&'static str, String> {
        match self.next() {
            Some('|') if self.take('|') => Ok("||"),
            Some('|') if self.take('&') => Err("write `2>&1 |` for `|&`".into()),
            Some('|') => Ok("|"),
            Some('&') if self.take('&') => Ok("&&"),
            Some('&') => Err(needs_sh("background jobs (`&`)")),
            Some(_) => Ok(";"),
            None => Ok(""),
        }
    }

    fn redirect(
        &mut self,
        stream: Option<usize>,
        redirects: &mut Vec<Redirect>,
    ) -> Result<(), String> {
        if self.take('<') {
            if stream.unwrap_or(0) != 0 || self.rest.starts_with(['<', '>', '&', '(']) {
                return Err(needs_sh("such input redirection"));
            }
            redirects.push(Redirect::Read(self.file()?));
            return Ok(());
        }
        let both = self.take('&');
        self.take('>');
        let append = self.take('>');
        let copies = !both && !append && self.take('&');
        let file = self.file()?;
        match (stream.unwrap_or(1), file.text.parse()) {
            (stream @ (1 | 2), Ok(from @ (1 | 2))) if copies => {
                redirects.push(Redirect::Copy { stream, from })
            }
            (1, Err(_)) if both || copies && file.text != "-" => {
                redirects.extend([
                    Redirect::Write {
                        stream: 1,
                        file,
                        append,
                    },
                    Redirect::Copy { stream: 2, from: 1 },
                ]);
            }
            (stream @ (1 | 2), _) if !copies && !both => redirects.push(Redirect::Write {
                stream,
                file,
                append,
            }),
            _ => return Err(needs_sh("such redirection")),
        }
        Ok(())
    }

    fn file(&mut self) -> Result<Word, String> {
        if self.rest.starts_with('(') {
            return Err(needs_sh("`>( … )`"));
        }
        self.skip_spaces();
        match self.rest.chars().next() {
            None | Some('|' | '&' | ';' | '<' | '>') => Err("a redirection has no file".into()),
            _ => self.word(),
        }
    }

    fn word(&mut self) -> Result<Word, String> {
        // Most words are plain from end to end.
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./:=,".contains(byte);
        let plain = self.rest.bytes().take_while(is_plain).count();
        let mut word = Word {
            text: self.rest[..plain].to_owned(),
            wildcards: Vec::new(),
        };
        self.rest = &self.rest[plain..];
        while let Some(c) =
            self.next_if(|c| !c.is_whitespace() && !matches!(c, '|' | '&' | ';' | '<' | '>'))
        {
            match c {
                '\\' => word.text.push(self.next().ok_or("the line ends in `\\`")?),
                '\'' | '"' => self.quoted(c, &mut word.text)?,
                '`' => return Err(needs_sh("command substitution")),
                '$' if self.rest.starts_with('(') => return Err(needs_sh("`$(…)`")),
                _ => {
                    word.wildcards
                        .extend(matches!(c, '*' | '?' | '[' | ']').then_some(word.text.len()));
                    word.text.push(c);
                }
            }
        }
        Ok(word)
    }

    fn quoted(&mut self, quote: char, text: &mut String) -> Result<(), String> {
        loop {
            match self
                .next()
                .ok_or_else(|| format!("a {quote} is not closed"))?
            {
                c if c == quote => return Ok(()),
                '\\' if quote == '"' => {
                    text.push(self.next_if(|c| c == '"' || c == '\\').unwrap_or('\\'))
                }
                c => text.push(c),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use harness_model::text::quote;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn words(command: &Simple) -> Vec<&str> {
        command
            .words
            .iter()
            .map(|word| word.text.as_str())
            .collect()
    }

    #[test]
    fn reads_operators_quotes_and_redirections() {
        let line = parse(r#"a 'b c'd "e\"\n" 2>&1|f<in>>out&&g 1 >x||h;"#).unwrap();
        assert_eq!(
            line.iter().map(|(join, _)| *join).collect::<Vec<_>>(),
            [Join::Always, Join::And, Join::Or]
        );
        let [a, f] = &line[0].1[..] else {
            panic!("{line:?}")
        };
        assert_eq!(words(a), ["a", "b cd", r#"e"\n"#]);
        assert_eq!(a.redirects, [Redirect::Copy { stream: 2, from: 1 }]);
        assert!(matches!(
            f.redirects[..],
            [
                Redirect::Read(_),
                Redirect::Write {
                    stream: 1,
                    append: true,
                    ..
                }
            ]
        ));
        assert_eq!(words(&line[1].1[0]), ["g", "1"]);
    }

    #[test]
    fn what_it_lacks_is_named() {
        for line in [
            "echo $(date)",
            "echo `date`",
            "(a; b)",
            "a &",
            "cat <<END",
            "diff <(a) b",
            "a 3>x",
        ] {
            assert!(parse(line).unwrap_err().contains("sh -c"), "{line}");
        }
        for line in ["a |", "&& a", "a 'b", "a >", "a ;; b"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quoted_words_read_back(given in prop::collection::vec(r#"[a1 '"\\|&;<>*$(`é]{0,6}"#, 1..5)) {
            let line = parse(&given.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")).unwrap();
            prop_assert_eq!(words(&line[0].1[0]), given);
        }

        #[test]
        fn no_command_is_ever_empty(text in r#"[a12 '"\\|&;<>*]{0,16}"#) {
            for (_, pipeline) in parse(&text).unwrap_or_default() {
                prop_assert!(pipeline.iter().all(|command| !command.words.is_empty()));
            }
        }
    }
}
