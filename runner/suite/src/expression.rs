//! The conditions of REQUIRES, UNSUPPORTED, XFAIL, `%if` and expectations.
//!
//! ```text
//! or         = and { "||" and }
//! and        = not { "&&" not }
//! not        = "!" not | "(" or ")" | comparison | feature | "true" | "false"
//! comparison = ("driver" | "runtime" | "build") ("<" | "<=" | "==" | "!=" | ">=" | ">") version
//! feature    = { letter | digit | "-" | "+" | "=" | "." | "_" | "{{" regex "}}" }+
//! ```

use std::collections::BTreeSet;
use std::ops::Range;

use harness_model::{Comparison, DeviceFacts, Doubt, Truth, Version, VersionKind, case_settings};
use regex::Regex;
use regex_syntax::hir::literal::Extractor;

use crate::Vocabulary;

/// How deeply brackets and `!` may nest.
const DEPTH_LIMIT: usize = 100;

#[derive(Clone, Debug)]
pub enum Expression {
    Constant(bool),
    /// A name, and where it stands in the parsed text.
    Feature(String, Range<usize>),
    /// Holds if any feature matches.
    Pattern(FeaturePattern),
    Compare(VersionKind, Comparison, Version),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

/// A name with `{{regex}}` in it.
#[derive(Clone, Debug)]
pub struct FeaturePattern {
    regex: Regex,
    /// The texts with which a match may begin; none if it may begin with anything.
    starts: Vec<String>,
}

/// What a condition is asked about.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The features that hold for the whole run.
    pub features: &'a BTreeSet<String>,
    pub device: Option<&'a DeviceFacts>,
    /// `src=device,dst=host`.
    pub case: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    /// Bytes of the parsed text.
    pub span: Range<usize>,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut parser = Parser { text, at: 0 };
        let expression = parser.any(0)?;
        if parser.rest().is_empty() {
            Ok(expression)
        } else {
            Err(parser.expected("`&&`, `||` or the end of the condition"))
        }
    }

    pub fn evaluate(&self, scope: Scope) -> Truth {
        match self {
            Self::Constant(value) => Truth::from(*value),
            Self::Feature(name, _) => {
                if scope.features.contains(name) || case_settings(scope.case).any(|set| set == name)
                {
                    return Truth::True;
                }
                // That a device has a feature is in doubt if this one did not report it.
                let own = name.strip_prefix("any-device-is-").unwrap_or(name);
                scope.device.map_or(Truth::False, |device| device.has(own))
            }
            Self::Pattern(FeaturePattern { regex, starts }) => {
                let fits = |name: &str| regex.is_match(name);
                let of_run = scope.features.iter().map(String::as_str);
                let of_device = scope.device.map(|device| device.has_any(fits, starts));
                Truth::from(of_run.chain(case_settings(scope.case)).any(fits))
                    .or(of_device.unwrap_or(Truth::False))
            }
            Self::Compare(kind, comparison, wanted) => {
                let version = scope.device.and_then(|device| device.versions.get(*kind));
                match version.and_then(|version| version.satisfies(*comparison, wanted)) {
                    Some(holds) => holds.into(),
                    None => Truth::Unknown(Doubt::Version(format!(
                        "{} {comparison} {wanted}",
                        kind.name()
                    ))),
                }
            }
            Self::Not(inner) => !inner.evaluate(scope),
            Self::All(terms) => Truth::all(terms.iter().map(|term| term.evaluate(scope))),
            Self::Any(terms) => Truth::any(terms.iter().map(|term| term.evaluate(scope))),
        }
    }

    /// What can be said of it before any device is known.
    pub fn on_any_device(&self, scope: Scope, vocabulary: &Vocabulary) -> Truth {
        let foresee = |term: &Self| term.on_any_device(scope, vocabulary);
        match self {
            Self::Not(inner) => !foresee(inner),
            Self::All(terms) => Truth::all(terms.iter().map(foresee)),
            Self::Any(terms) => Truth::any(terms.iter().map(foresee)),
            Self::Feature(name, _)
                if !vocabulary.is_about_a_device(name.trim_start_matches("any-device-is-")) =>
            {
                self.evaluate(scope)
            }
            Self::Constant(_) => self.evaluate(scope),
            _ => Truth::Unknown(Doubt::Aspect("this feature".into())),
        }
    }

    /// Whether its answer may differ from one device to the next.
    pub fn asks_about_device(&self, vocabulary: &Vocabulary) -> bool {
        self.leaves().into_iter().any(|leaf| match leaf {
            Self::Feature(name, _) => vocabulary.is_about_a_device(name),
            other => !matches!(other, Self::Constant(_)),
        })
    }

    /// The features whose being false can make it hold.
    pub fn negated_features(&self) -> Vec<&str> {
        match self {
            Self::Not(inner) => inner.features().map(|(name, _)| name).collect(),
            Self::All(terms) | Self::Any(terms) => {
                terms.iter().flat_map(Self::negated_features).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Its constants, features, patterns and comparisons, from left to right.
    pub fn leaves(&self) -> Vec<&Expression> {
        match self {
            Self::Not(inner) => inner.leaves(),
            Self::All(terms) | Self::Any(terms) => terms.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    /// The features that it names, each with its place in the parsed text.
    pub fn features(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Feature(name, span) => Some((name.as_str(), span.clone())),
            _ => None,
        })
    }
}

type Parsed = Result<Expression, SyntaxError>;

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    /// What is left, after any spaces.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, sign: &str) -> bool {
        let found = self.rest().starts_with(sign);
        if found {
            self.at += sign.len();
        }
        found
    }

    fn expected(&mut self, wanted: &str) -> SyntaxError {
        let found = self.rest().split_whitespace().next().unwrap_or_default();
        let message = match found {
            "" => format!("expected {wanted}, but the condition ends"),
            found => format!("expected {wanted}, found `{found}`"),
        };
        SyntaxError {
            message,
            span: self.at..self.at + found.len(),
        }
    }

    fn any(&mut self, depth: usize) -> Parsed {
        self.list("||", Expression::Any, |parser| {
            parser.list("&&", Expression::All, |parser| parser.term(depth))
        })
    }

    fn list(
        &mut self,
        sign: &str,
        join: fn(Vec<Expression>) -> Expression,
        item: impl Fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut items = vec![item(self)?];
        while self.take(sign) {
            items.push(item(self)?);
        }
        Ok(if items.len() == 1 {
            items.remove(0)
        } else {
            join(items)
        })
    }

    fn term(&mut self, depth: usize) -> Parsed {
        if depth > DEPTH_LIMIT {
            let message = format!("the condition nests deeper than the limit of {DEPTH_LIMIT}");
            return Err(SyntaxError {
                message,
                span: self.at..self.at,
            });
        }
        if self.take("!") {
            return Ok(Expression::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.take("(") {
            let inner = self.any(depth + 1)?;
            return if self.take(")") {
                Ok(inner)
            } else {
                Err(self.expected("`)`"))
            };
        }
        for kind in VersionKind::ALL {
            let after_name = self.rest().strip_prefix(kind.name());
            if let Some((comparison, rest)) =
                after_name.and_then(|rest| Comparison::strip(rest.trim_start()))
            {
                self.at = self.text.len() - rest.len();
                let span = self.word("a version")?;
                return match self.text[span.clone()].parse() {
                    Ok(version) => Ok(Expression::Compare(kind, comparison, version)),
                    Err(message) => Err(SyntaxError { message, span }),
                };
            }
        }
        let span = self.word("a feature")?;
        match &self.text[span.clone()] {
            "true" => Ok(Expression::Constant(true)),
            "false" => Ok(Expression::Constant(false)),
            name if name.contains("{{") => {
                pattern(name).map_err(|message| SyntaxError { message, span })
            }
            name => Ok(Expression::Feature(name.to_owned(), span)),
        }
    }

    fn word(&mut self, wanted: &str) -> Result<Range<usize>, SyntaxError> {
        let mut rest = self.rest();
        let start = self.at;
        loop {
            rest = rest.trim_start_matches(is_feature_character);
            match rest
                .strip_prefix("{{")
                .and_then(|inside| inside.split_once("}}"))
            {
                Some((_, after)) => rest = after,
                None => break,
            }
        }
        self.at = self.text.len() - rest.len();
        if self.at == start {
            Err(self.expected(wanted))
        } else {
            Ok(start..self.at)
        }
    }
}

pub(crate) fn is_feature_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-+=._".contains(c)
}

fn pattern(mut name: &str) -> Result<Expression, String> {
    let mut pattern = String::from("^");
    while let Some((literal, rest)) = name.split_once("{{") {
        let (regex, after) = rest.split_once("}}").unwrap_or((rest, ""));
        pattern += &format!("{}(?:{regex})", regex::escape(literal));
        name = after;
    }
    pattern += &format!("{}$", regex::escape(name));
    let refuse = |error: String| {
        let cause = error.lines().last().unwrap_or_default();
        format!("bad regular expression: {cause}")
    };
    let regex = Regex::new(&pattern).map_err(|error| refuse(error.to_string()))?;
    let tree = regex_syntax::parse(&pattern).map_err(|error| refuse(error.to_string()))?;
    let starts = Extractor::new().extract(&tree);
    let starts = starts.literals().unwrap_or_default().iter();
    let starts = starts.map(|start| String::from_utf8_lossy(start.as_bytes()).into_owned());
    Ok(Expression::Pattern(FeaturePattern {
        regex,
        starts: starts.collect(),
    }))
}

#[cfg(test)]
mod tests {
    use harness_model::{Device, DeviceType};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn evaluate(text: &str) -> Truth {
        let mut device = Device::new("hip:0".parse().unwrap(), DeviceType::Gpu);
        device.driver = "HIP 60032.83".into();
        let scope = Scope {
            features: &["linux".into()].into(),
            device: Some(&DeviceFacts::of(&device)),
            case: Some("src=plain,dst=host"),
        };
        Expression::parse(text).unwrap().evaluate(scope)
    }

    #[test]
    fn joins_features_cases_and_versions() {
        assert!(evaluate("hip && src=plain && driver >= 6.0 && driver<6.1").is_true());
        assert!(evaluate("cuda || linux && !(dst=plain)").is_true());
        assert!(evaluate("driver==6.0 && build!=100").is_true());
        assert!(evaluate("src={{.*ain}} && !{{li}}").is_true());
        assert!(evaluate("cuda && aspect-fp64").is_false());
        assert!(matches!(
            evaluate("hip && aspect-fp64"),
            Truth::Unknown(Doubt::Aspect(_))
        ));
        assert!(matches!(
            evaluate("runtime > 1"),
            Truth::Unknown(Doubt::Version(_))
        ));
    }

    #[test]
    fn errors_point_at_the_cause() {
        for (text, span) in [
            ("a & b", 2..3),
            ("(a", 2..2),
            ("driver < six", 9..12),
            ("a &&", 4..4),
        ] {
            assert_eq!(Expression::parse(text).unwrap_err().span, span, "{text}");
        }
        assert!(
            Expression::parse(&"(".repeat(1 << 20))
                .unwrap_err()
                .message
                .contains("limit")
        );
    }

    fn conditions() -> impl Strategy<Value = (String, bool)> {
        let leaves = prop::sample::select(vec![("hip", true), ("cuda", false), ("driver<7", true)]);
        leaves
            .prop_map(|(text, value)| (text.to_owned(), value))
            .prop_recursive(5, 30, 3, |inner| {
                (inner.clone(), inner.clone(), inner, 0..3).prop_map(
                    |((a, x), (b, y), (c, z), shape)| match shape {
                        0 => (format!("!{a}"), !x),
                        1 => (format!("({a} || {b}&&{c})"), x || y && z),
                        _ => (format!("( {a} && {b}||{c} )"), x && y || z),
                    },
                )
            })
    }

    #[test]
    fn a_pattern_over_features_that_nobody_reported_is_unknown() {
        let facts = DeviceFacts::of(&Device::new(
            "level_zero:0".parse().unwrap(),
            DeviceType::Gpu,
        ));
        let scope = Scope {
            features: &BTreeSet::new(),
            device: Some(&facts),
            case: None,
        };
        let truth = |text| Expression::parse(text).unwrap().evaluate(scope);
        for text in [
            "arch-intel_gpu_{{.*}}",
            "{{arch-.*}}",
            "aspect-fp{{16|64}}",
            "sg-32 || any-device-is-arch-intel_gpu_pvc",
        ] {
            assert!(matches!(truth(text), Truth::Unknown(_)), "{text}");
        }
        assert_eq!(truth("arch-gfx{{.*}} || {{.*}}-windows"), Truth::False);
        assert_eq!(truth("vendor-{{amd|intel}}"), Truth::True);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn precedence_is_that_of_c((text, value) in conditions()) {
            prop_assert_eq!(evaluate(&text), value.into());
        }

        #[test]
        fn an_error_lies_inside_the_text(text in "(driver|[a!&|()<=.1{}é ]){0,20}") {
            if let Err(error) = Expression::parse(&text) {
                prop_assert!(text.get(error.span).is_some());
            }
        }
    }
}
