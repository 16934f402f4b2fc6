//! Writing several files so that all change or none does.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, text};
use serde::Serialize;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use similar::TextDiff;
use tempfile::NamedTempFile;

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// A file of expectations as triage would leave it.
#[derive(Debug, Serialize)]
pub struct FileChange {
    pub file: String,
    pub diff: String,
    #[serde(skip)]
    path: PathBuf,
    /// `None` for a new file.
    #[serde(skip)]
    before: Option<String>,
    #[serde(skip)]
    pub(crate) after: String,
}

/// New and old content, both on disk beside the file, so that the rest needs no space.
struct Staged {
    target: PathBuf,
    new: NamedTempFile,
    old: Option<NamedTempFile>,
}

impl FileChange {
    pub(super) fn new(path: PathBuf, before: Option<String>, after: String) -> Self {
        let file = text::display_path(&path);
        let old_name = if before.is_some() { &file } else { "/dev/null" };
        let diff = TextDiff::from_lines(before.as_deref().unwrap_or_default(), &after)
            .unified_diff()
            .header(old_name, &file)
            .to_string();
        Self {
            file,
            diff,
            path,
            before,
            after,
        }
    }

    fn stage(&self) -> io::Result<Staged> {
        let Some(before) = &self.before else {
            if self.path.symlink_metadata().is_ok() {
                return Err(io::Error::other(
                    "it has appeared since the folder was read",
                ));
            }
            fs::create_dir_all(self.path.parent().unwrap_or(Path::new(".")))?;
            return Ok(Staged {
                new: beside(&self.path, self.after.as_bytes(), None)?,
                old: None,
                target: self.path.clone(),
            });
        };
        let target = self.path.canonicalize()?;
        let permissions = target.metadata()?.permissions();
        if permissions.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        let saved = fs::read(&target)?;
        if text::decode(&saved) != *before {
            return Err(io::Error::other("it has changed since it was read"));
        }
        Ok(Staged {
            new: beside(
                &target,
                &encode_like(&saved, &self.after)?,
                Some(permissions.clone()),
            )?,
            old: Some(beside(&target, &saved, Some(permissions))?),
            target,
        })
    }
}

/// `text` with the encoding, byte order mark and line ends of `saved`.
fn encode_like(saved: &[u8], text: &str) -> io::Result<Vec<u8>> {
    let (decoded, encoding, has_errors) = encoding_rs::UTF_8.decode(saved);
    if has_errors {
        return Err(io::Error::other(
            "it is not valid UTF-8, so rewriting it would lose characters",
        ));
    }
    let mark = encoding_rs::Encoding::for_bom(saved).map_or("", |_| BYTE_ORDER_MARK);
    let line_end = if decoded.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let text = mark.to_owned() + &text.replace('\n', line_end);
    Ok(if encoding == encoding_rs::UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == encoding_rs::UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into_bytes()
    })
}

fn beside(
    target: &Path,
    content: &[u8],
    permissions: Option<fs::Permissions>,
) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Makes all the changes, or leaves every file as it was.
///
/// From here on the signals that ask a program to end are caught and dropped, since one between two
/// files would split the change. So this is the last thing that a command does.
pub fn write_all(changes: &[FileChange]) -> Result<(), Diagnostic> {
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Default::default())
            .map_err(|error| Diagnostic::new(format!("cannot hold back signals: {error}")))?;
    }
    let failure = |change: &FileChange, error| {
        Diagnostic::unwritable("write", &change.path, error).hint("no file was changed")
    };
    let staged = changes
        .iter()
        .map(|change| change.stage().map_err(|error| failure(change, error)));
    let staged = staged.collect::<Result<Vec<_>, _>>()?;
    let mut done = Vec::<(PathBuf, Option<NamedTempFile>)>::new();
    for (change, Staged { target, new, old }) in changes.iter().zip(staged) {
        if let Err(error) = new.persist(&target) {
            for (target, old) in done {
                let restored = match old {
                    Some(old) => old.persist(&target).map(drop).map_err(io::Error::from),
                    None => fs::remove_file(&target),
                };
                restored.map_err(|error| Diagnostic::io("restore", &target, error))?;
            }
            return Err(failure(change, error.into()));
        }
        done.push((target, old));
    }
    Ok(())
}
