//! Faults of the compiler and its built-in functions. The real one builds a kernel from altered source.

use harness_backend::{Context, Program, Result};
use harness_source::{Language, Source, tokens};

use crate::catalogue::Fault;
use crate::plant::Target;

/// What each fault replaces in the source, and with what. A kernel that keeps within its buffers and
/// comes to an end whatever its data are still does so afterwards.
const REWRITES: [(Fault, &str, &str); 2] = [
    (Fault::ContinueBreaks, "continue;", "break;"),
    (Fault::ShortCastNarrows, "(short)", "(short)(char)"),
];

const INEXACT_EXP: &str = "#define harness_inexact_exp(x) (exp(x) + exp(x) / 1000000)\n#line 1\n";

pub fn build(
    target: &Target,
    context: &Context,
    device: usize,
    source: &Source,
) -> Result<Program> {
    let Source::Text { language, text, .. } = *source else {
        return target.inner.build(context, device, source);
    };
    let has = |fault| target.has(fault, device);
    let planted = REWRITES.iter().filter(|(fault, ..)| has(*fault));
    let mut text = planted.fold(text.to_owned(), |text, (_, old, new)| {
        text.replace(old, new)
    });
    if matches!(language, Language::Portable | Language::OpenClC) {
        text = with_wrong_builtins(has, &text);
    }
    target
        .inner
        .build(context, device, &source.with_text(&text))
}

/// Turns each call of a built-in function that has a fault into that of a function with the bug.
fn with_wrong_builtins(has: impl Fn(Fault) -> bool, text: &str) -> String {
    let faults = [
        Fault::ExpInexact,
        Fault::RintTiesAway,
        Fault::FminNan,
        Fault::ConvertWraps,
    ];
    let [exp, rint, fmin, convert] = faults.map(has);
    let mut changed = String::from(if exp { INEXACT_EXP } else { "" });
    let mut copied = 0;
    for token in tokens(text) {
        let other = match token.text {
            "exp" if exp => "harness_inexact_exp".into(),
            "rint" if rint => "round".into(),
            "fmin" if fmin => "min".into(),
            name if convert && name.starts_with("convert_uchar") => name.replace("_sat", ""),
            _ => continue,
        };
        changed.extend([&text[copied..token.start], &other]);
        copied = token.start + token.text.len();
    }
    changed + &text[copied..]
}
