//! The folder of a job, which has the same name in every run.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::{Test, text};

/// `PARENT/FILE-DIGEST`. The jobs of a test share all but the digest, since a plan may hold millions.
#[derive(Clone, Debug)]
pub struct Folder {
    stem: Arc<Path>,
    digest: u64,
}

impl Folder {
    /// Below `parent`, for a test as a whole.
    pub fn new(parent: &Path, test: &Test) -> Self {
        let file = test.name.rsplit('/').next().unwrap_or_default();
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
        let name: String = file.chars().filter(is_plain).take(60).collect();
        let stem = parent.join(name + "-").into();
        Self { stem, digest: 0 }.of(test, None, "")
    }

    /// The folder beside it, for one case of its test on these devices.
    pub fn of(&self, test: &Test, case: Option<&str>, devices: &str) -> Self {
        let identity = [&test.suite, &test.name, case.unwrap_or_default(), devices].join("\0");
        Self {
            stem: self.stem.clone(),
            digest: text::hash(identity.as_bytes()),
        }
    }

    /// Another folder beside it, with `mark` in its name.
    pub(crate) fn marked(&self, mark: &str) -> Self {
        let mut stem = OsString::from(&*self.stem);
        stem.push(mark);
        Self {
            stem: Path::new(&stem).into(),
            digest: self.digest,
        }
    }

    pub fn path(&self) -> PathBuf {
        let mut path = OsString::with_capacity(self.stem.as_os_str().len() + 16);
        path.push(&*self.stem);
        let _cannot_fail = write!(path, "{:016x}", self.digest);
        path.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_name_lasts_since_a_build_is_found_by_it() {
        let test = Test {
            suite: "s".into(),
            name: "usm/a b.test".into(),
            digest: String::new(),
        };
        let folder = Folder::new(Path::new("/out"), &test).of(&test, Some("n=1"), "cuda:0");
        let digest = text::digest(b"s\0usm/a b.test\0n=1\0cuda:0");
        assert_eq!(folder.path(), Path::new(&format!("/out/ab.test-{digest}")));
    }
}
