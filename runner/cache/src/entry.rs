//! One execution of a command: all that it depended on, and all that it made.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use harness_model::text::embed;
use harness_process::real_path;
use serde::{Deserialize, Serialize};

use crate::files::{self, Stamp, State};
use crate::key::Placeholders;
use crate::{Folders, Store};

/// All its paths have placeholders.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub inputs: Vec<Input>,
    /// The values of the changing variables that some input names.
    pub variables: BTreeMap<String, Option<String>>,
    /// The folder of `%t`, if an output holds its path.
    pub only_in: Option<String>,
    /// Each folder comes before what is in it.
    pub outputs: Vec<(String, Output)>,
    /// Standard output and standard error.
    pub printed: [String; 2],
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Input {
    pub path: String,
    pub state: State,
    /// Of a file's contents, or of a folder's names if it was listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// While the file has this stamp, it need not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Stamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Output {
    Removed,
    Folder,
    Link(String),
    /// Its bytes are the next ones of the entry's contents.
    File {
        mode: u32,
        length: usize,
    },
}

/// Where a command runs.
pub(crate) struct Context {
    pub store: Store,
    pub folders: Folders,
    pub placeholders: Placeholders,
}

impl Input {
    fn still_holds(&self, context: &Context) -> bool {
        let path = PathBuf::from(context.placeholders.fill(&self.path));
        let (state, stamp) = State::of(&path, &context.placeholders);
        let digest = || match stamp {
            Some(stamp) => files::read(&path, stamp, &context.store).map(|(digest, _)| digest),
            None => files::listing(&path),
        };
        state == self.state
            && (self.digest.is_none()
                || stamp.is_some() && stamp == self.stamp
                || digest().ok() == self.digest)
    }
}

impl Entry {
    /// Whether the command would do the same again.
    pub fn applies(&self, context: &Context) -> bool {
        let is_unchanged =
            |(name, value): (&String, &Option<String>)| std::env::var_os(name).map(embed) == *value;
        (self.only_in.iter()).all(|folder| *folder == embed(&context.folders.made))
            && self.variables.iter().all(is_unchanged)
            && self.inputs.iter().all(|input| input.still_holds(context))
    }

    /// Entries of one key with the same inputs have the same name.
    pub fn name(&self) -> String {
        let inputs = self
            .inputs
            .iter()
            .map(|it| (&it.path, &it.state, &it.digest));
        let all = serde_json::json!((Vec::from_iter(inputs), &self.variables));
        files::digest(all.to_string().as_bytes())
    }

    /// Makes the outputs. All files are written before the first takes its place, so after a full
    /// disk the command can still run on what it would have found.
    pub fn restore(&self, mut contents: &[u8], context: &Context) -> io::Result<()> {
        let own = real_path(&context.folders.own);
        let mut steps = Vec::new();
        for (path, output) in &self.outputs {
            let path = PathBuf::from(context.placeholders.fill(path));
            let parent = path.parent().map(real_path);
            let Some(parent) = parent.filter(|parent| parent.starts_with(&own)) else {
                return Err(io::Error::other("an output lies outside the test's folder"));
            };
            let mut draft = None;
            if let Output::File { mode, length } = *output {
                let bytes = contents
                    .split_off(..length)
                    .ok_or(io::ErrorKind::InvalidData)?;
                let nearest = parent.ancestors().find(|folder| folder.is_dir());
                let mut file = tempfile::NamedTempFile::new_in(nearest.unwrap_or(&own))?;
                file.write_all(bytes)?;
                file.as_file()
                    .set_permissions(Permissions::from_mode(mode))?;
                draft = Some(file.into_temp_path());
            }
            steps.push((path, output, draft));
        }
        let removed = steps
            .iter()
            .filter(|(_, output, _)| matches!(output, Output::Removed));
        removed.rev().try_for_each(|(path, ..)| remove(path))?;
        for (path, output, draft) in steps {
            match (output, draft) {
                (_, Some(draft)) => draft.persist(path)?,
                (Output::Folder, _) => fs::create_dir_all(path)?,
                (Output::Link(target), _) => {
                    remove(&path)?;
                    symlink(context.placeholders.fill(target), path)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
