//! Faults of the compiler. The real one builds a user's kernel from altered source.

use harness_backend::{Context, Program, Result};
use harness_source::Source;

use crate::catalogue::Fault;
use crate::plant::Target;

/// What each fault replaces in the source, and with what. A kernel that keeps within its buffers and
/// comes to an end whatever its data are still does so afterwards.
const REWRITES: [(Fault, &str, &str); 2] = [
    (Fault::ContinueBreaks, "continue;", "break;"),
    (Fault::ShortCastNarrows, "(short)", "(short)(char)"),
];

pub fn build(
    target: &Target,
    context: &Context,
    device: usize,
    source: &Source,
) -> Result<Program> {
    let Source::Text {
        language,
        name,
        text,
        options,
    } = *source
    else {
        return target.inner.build(context, device, source);
    };
    let planted = REWRITES
        .iter()
        .filter(|(fault, ..)| target.has(*fault, device));
    let text = &planted.fold(text.to_owned(), |text, (_, old, new)| {
        text.replace(old, new)
    });
    target.inner.build(
        context,
        device,
        &Source::Text {
            language,
            name,
            text,
            options,
        },
    )
}
