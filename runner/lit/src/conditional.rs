//! lit's conditionals in a RUN line.
//!
//! ```text
//! text        = { character | conditional }
//! conditional = "%if " condition "%{" text "%}" [ "%else" "%{" text "%}" ]
//! ```

use std::collections::BTreeSet;

use crate::condition::evaluate;

const DEPTH_LIMIT: usize = 500;

/// `line` with each conditional replaced by the branch that holds.
pub(crate) fn resolve(line: String, features: &BTreeSet<String>) -> Result<String, String> {
    if !line.contains("%if ") {
        return Ok(line);
    }
    Reader {
        rest: &line,
        features,
    }
    .text(0)
}

struct Reader<'a> {
    rest: &'a str,
    features: &'a BTreeSet<String>,
}

impl Reader<'_> {
    fn take(&mut self, sign: &str) -> bool {
        let rest = self.rest.strip_prefix(sign);
        rest.map(|rest| self.rest = rest).is_some()
    }

    /// Reads to the end, or inside a branch up to its `%}`.
    fn text(&mut self, depth: usize) -> Result<String, String> {
        let mut text = String::new();
        loop {
            let close = self.rest.find("%}").filter(|_| depth > 0);
            let stop = self.rest.find("%if").into_iter().chain(close).min();
            let (plain, rest) = self.rest.split_at(stop.unwrap_or(self.rest.len()));
            text += plain;
            self.rest = rest;
            if !self.take("%if") {
                return Ok(text);
            }
            text += &self.conditional(depth + 1)?;
        }
    }

    fn conditional(&mut self, depth: usize) -> Result<String, String> {
        if !self.take(" ") {
            return Err("`%if` needs a space after it".into());
        }
        if depth > DEPTH_LIMIT {
            return Err(format!("`%if` nests deeper than {DEPTH_LIMIT}"));
        }
        let opened = self.rest.split_once("%{");
        let (condition, rest) = opened.ok_or("'%{' is missing for %if substitution")?;
        self.rest = rest;
        // lit drops `%if %{`, and reads on as if it had not been there.
        if condition.is_empty() {
            return Ok(String::new());
        }
        let (then, mut otherwise) = (self.branch("%if", depth)?, String::new());
        if let Some(rest) = self.rest.trim_start().strip_prefix("%else") {
            let opened = rest.trim_start().strip_prefix("%{");
            self.rest = opened.ok_or("'%{' is missing for %else substitution")?;
            otherwise = self.branch("%else", depth)?;
        }
        evaluate(condition, self.features).map(|holds| if holds { then } else { otherwise })
    }

    fn branch(&mut self, keyword: &str, depth: usize) -> Result<String, String> {
        let text = self.text(depth)?;
        let closed = self.take("%}").then_some(text);
        closed.ok_or_else(|| format!("'%}}' is missing for {keyword} substitution"))
    }
}
