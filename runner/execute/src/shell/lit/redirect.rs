//! lit's redirections and globs.

use std::fs::File;
use std::path::Path;

use harness_model::text::{embed, to_os};
use harness_process::open_within;

use super::broken;
use super::syntax::{Arrow, Simple, Word};
use crate::shell::streams::{Stream, Streams};
use crate::shell::{self, Halt, Shell};

/// Where one of the three streams leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// Where that stream would lead with no redirection.
    Like(usize),
    /// The file of the redirection at this position.
    File(usize),
}

/// Only the last word on each stream counts: `> a > b` makes no `a`.
pub(super) fn routes(redirects: &[(Arrow, Word)]) -> Result<[Route; 3], Halt> {
    let mut routes = [0, 1, 2].map(Route::Like);
    for (position, ((number, sign), word)) in redirects.iter().enumerate() {
        let file = Route::File(position);
        match (number, *sign, &*word.text) {
            (None, "<", _) => routes[0] = file,
            (None, ">" | ">>", _) => routes[1] = file,
            (Some(2), ">" | ">>", _) => routes[2] = file,
            (None, ">&" | "&>", _) => routes[1..].fill(file),
            (Some(2), ">&", "0") => routes[2] = routes[0],
            (Some(2), ">&", "1") => routes[2] = routes[1],
            (Some(2), ">&", "2") => {}
            _ => {
                let number = number.map(|number| number.to_string()).unwrap_or_default();
                let written = format!("{number}{sign}{}", word.text);
                return Err(Halt::Refused(format!("Unsupported redirect: {written}")));
            }
        }
    }
    Ok(routes)
}

/// Whether lit fails to sort a pipeline's files, which it does to show them once a command has
/// failed: it cannot place a glob, or one name opened twice in the same way.
pub(super) fn confuse_lit(pipeline: &[Simple]) -> bool {
    let mut opened = Vec::new();
    for Simple { redirects, .. } in pipeline {
        let Ok(routes) = routes(redirects) else {
            continue;
        };
        let used = (0..)
            .zip(redirects)
            .filter(|(at, _)| routes.contains(&Route::File(*at)));
        opened.extend(used.map(|(_, ((_, sign), word))| (word, *sign == "<", *sign == ">>")));
    }
    let is_repeated = |at: usize| opened[..at].contains(&opened[at]);
    opened.len() > 1 && (0..opened.len()).any(|at| opened[at].0.is_glob || is_repeated(at))
}

impl Word {
    /// The absolute paths that it matches; the word itself if it is no glob or matches nothing.
    pub(super) fn expand(&self, cwd: &Path) -> Vec<String> {
        if self.is_glob {
            let text = embed(cwd.join(to_os(&self.text)));
            let wildcards = text.match_indices(['*', '?', '[', ']']).map(|(at, _)| at);
            let pattern = shell::Word {
                wildcards: wildcards.collect(),
                text,
            };
            let found = pattern.matches(cwd);
            if !found.is_empty() {
                return found;
            }
        }
        vec![self.text.clone()]
    }
}

impl Shell<'_> {
    pub(super) fn lit_streams(
        &self,
        redirects: &[(Arrow, Word)],
        plain: Streams,
    ) -> Result<Streams, Halt> {
        let (routes, mut streams) = (routes(redirects)?, plain.clone());
        for (stream, route) in routes.into_iter().enumerate() {
            let earlier = routes[..stream].iter().position(|&other| other == route);
            streams[stream] = match (route, earlier) {
                (Route::Like(0), _) if stream == 2 => plain[2].clone(),
                (Route::Like(other), _) => plain[other].clone(),
                (Route::File(_), Some(earlier)) => streams[earlier].clone(),
                (Route::File(position), None) => self.open(&redirects[position])?,
            };
        }
        Ok(streams)
    }

    fn open(&self, ((_, sign), word): &(Arrow, Word)) -> Result<Stream, Halt> {
        let Ok([name]) = <[String; 1]>::try_from(word.expand(&self.state.cwd)) else {
            return Err(Halt::Refused(
                "Unsupported: glob in redirect expanded to multiple files".into(),
            ));
        };
        let mut options = File::options();
        match (&*name, *sign) {
            // Under lit these are lit's own streams, and never a pipe of the line.
            ("/dev/stdin", _) => return Ok(Stream::Null),
            ("/dev/stdout", _) => return Ok(Stream::Captured(0)),
            ("/dev/stderr", _) => return Ok(Stream::Captured(1)),
            (_, "<") => options.read(true),
            (_, ">>") => options.create(true).append(true),
            _ => options.create(true).write(true).truncate(true),
        };
        let path = self.state.cwd.join(to_os(&name));
        match open_within(&path, &options, self.deadline)? {
            Ok(_) if *sign == "<" && path.is_dir() => Err(broken(format!("{name} is a folder"))),
            Ok(file) => Ok(Stream::opened(file, name, path)),
            Err(error) => Err(Halt::of(
                Halt::Broken,
                &format!("cannot open {name}: "),
                &error,
            )),
        }
    }
}
