//! Compiled programs that the workers of one run share, in the folder that `HARNESS_CACHE` names.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::{Token, tokens};

/// Words by which source reads a file or the clock, in a directive, an operator or inline assembly.
const READERS: [&str; 6] = ["include", "import", "embed", "incbin", "__TIME", "__DATE__"];
/// How the options begin that are known to name no file. Any other one might.
const PLAIN_OPTIONS: [&str; 13] = [
    "-D",
    "-U",
    "-O",
    "-cl-",
    "-std=",
    "--std=",
    "-ffast-math",
    "-ffp-contract=",
    "-fmad=",
    "--fmad=",
    "--use_fast_math",
    "--device-debug",
    "-Werror",
];
/// Variables that change which compiler runs, or which of the system's headers it reads.
const VARIABLES: [&str; 5] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
];

/// Whether what `text` compiles to with these options cannot change with another file.
pub fn is_self_contained(text: &str, options: &[String]) -> bool {
    let is_plain = |word: &str| word == "-w" || PLAIN_OPTIONS.iter().any(|it| word.starts_with(it));
    let reads = |text: &str| READERS.iter().any(|reader| text.contains(reader));
    let mut words = options.iter().flat_map(|option| option.split_whitespace());
    // The C prelude includes this header of the system's, and no other.
    let text = text
        .replace("\\\n", "")
        .replace("#include <ucontext.h>", "");
    // A file's own name, which stands in a `#line`, may hold any word.
    let is_reader = |pair: &[Token]| reads(pair[1].text) && pair[0].text != "1";
    words.all(|word| is_plain(word) && !reads(word))
        && !(reads(&text) && tokens(&text).windows(2).any(is_reader))
}

/// What `compile` makes of `text` with `options`, unless a worker has made that already. `settings` is all else
/// that the result depends on. Errors are not kept, and a cache that does not work is passed over.
pub fn compile_once<E>(
    text: &str,
    options: &[String],
    settings: impl Hash,
    compile: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let folder = env::var_os("HARNESS_CACHE").filter(|_| is_self_contained(text, options));
    let key = (text, options, settings, VARIABLES.map(env::var_os));
    let Some(Ok((path, _lock))) = folder.map(|folder| entry(folder.as_ref(), key)) else {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dialect, Language, Source};

    #[test]
    fn every_way_to_read_another_file_is_seen() {
        for text in [
            "  #  include \"a.h\"",
            "/* */ #/* */include <a.h>",
            "#inc\\\nlude \"a.h\"",
            "%:include \"a.h\"",
            "#import \"a.h\"",
            "#if __has_include(\"a.h\")",
            "asm(\".incbin \\\"a.bin\\\"\");",
        ] {
            assert!(!is_self_contained(text, &[]), "{text}");
        }
        for option in [
            "-include",
            "-imacros",
            "@more",
            "a.o",
            "--pre-include=a.h",
            "-DA -include a.h",
        ] {
            assert!(!is_self_contained("", &[option.into()]), "{option}");
        }
    }

    #[test]
    fn the_preludes_and_plain_options_are_cached() {
        let options = &["-DA=1 -O0".into(), "-cl-opt-disable".into()];
        let (language, name, text) = (Language::Portable, "a.cl", "// #include <a.h>");
        let source = Source::Text {
            language,
            name,
            text,
            options,
        };
        for dialect in [
            Dialect::C,
            Dialect::Cuda,
            Dialect::Hip,
            Dialect::OpenCl,
            Dialect::SpirV,
        ] {
            assert!(
                is_self_contained(&source.text_for(dialect).unwrap(), options),
                "{dialect:?}"
            );
        }
    }
}
