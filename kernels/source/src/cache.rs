//! Compiled programs that the workers of one run share, in the folder that `HARNESS_CACHE` names.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, io};

/// Whether what `text` compiles to cannot change with another file.
pub fn is_self_contained(text: &str) -> bool {
    let directives = text
        .lines()
        .filter_map(|line| line.trim().strip_prefix('#'));
    // The preludes include only the system's headers.
    let mut included = directives.filter_map(|line| line.trim().strip_prefix("include"));
    included.all(|name| name.trim() == "<ucontext.h>")
}

/// What `compile` makes of `text`, unless a worker has made that already. `settings` is all else
/// that the result depends on. Errors are not kept, and a cache that does not work is passed over.
pub fn compile_once<E>(
    text: &str,
    settings: impl Hash,
    compile: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let folder = env::var_os("HARNESS_CACHE").filter(|_| is_self_contained(text));
    let Some(Ok((path, _lock))) = folder.map(|folder| entry(folder.as_ref(), (text, settings)))
    else {
        return compile();
    };
    if let Ok(compiled) = fs::read(&path) {
        return Ok(compiled);
    }
    let compiled = compile()?;
    let partial = path.with_extension("partial");
    let _ = fs::write(&partial, &compiled).and_then(|()| fs::rename(&partial, &path));
    Ok(compiled)
}

/// The path for `key`, and a lock that makes others wait for it while it is compiled.
fn entry(folder: &Path, key: impl Hash) -> io::Result<(PathBuf, File)> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let path = folder.join(format!("kernel-{:016x}", hasher.finish()));
    fs::create_dir_all(folder)?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    Ok((path, lock))
}
