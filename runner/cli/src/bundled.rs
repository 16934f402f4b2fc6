//! The suites and expectations that are inside the binary.

use std::fs;
use std::path::{Path, PathBuf};

use harness_model::Diagnostic;
use include_dir::{Dir, DirEntry, include_dir};

static SUITES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../suites");
static EXPECTATIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../expectations");
pub static SYCL_STARTER: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../starters/sycl");
pub static CUDA_STARTER: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../starters/cuda");

/// A path, and what belongs there.
pub type File = (PathBuf, &'static [u8]);

/// The files of `suites/` and `expectations/`.
pub fn files() -> Vec<File> {
    [
        below(&SUITES, Path::new("suites")),
        below(&EXPECTATIONS, Path::new("expectations")),
    ]
    .concat()
}

/// The files of an included folder, as they would lie in `prefix`.
pub fn below(folder: &Dir<'static>, prefix: &Path) -> Vec<File> {
    let entries = folder
        .entries()
        .iter()
        .filter(|entry| !entry.path().ends_with(".harness"));
    let files = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(inner) => below(inner, prefix),
        DirEntry::File(file) => vec![(prefix.join(file.path()), file.contents())],
    };
    entries.flat_map(files).collect()
}

/// Writes `files` into `folder`, over any that are there.
pub fn write(files: &[File], folder: &Path) -> Result<(), Diagnostic> {
    files.iter().try_for_each(|(name, content)| {
        let path = folder.join(name);
        let written = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, content));
        written.map_err(|error| Diagnostic::unwritable("write", &path, error))
    })
}
