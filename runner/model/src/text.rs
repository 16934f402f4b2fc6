//! Between bytes, paths and text.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::Diagnostic;

/// Reads a text file of at most `limit` bytes, in UTF-8 or what its byte order mark says, with
/// every kind of line end as `\n`.
pub fn read(path: &Path, limit: u64) -> Result<String, Diagnostic> {
    let read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut bytes = Vec::with_capacity(size.min(limit) as usize + 1);
        if size > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            return Err(io::Error::other(format!(
                "it is over the limit of {} MiB",
                limit >> 20
            )));
        }
        Ok(bytes)
    };
    read()
        .map(|bytes| decode(&bytes))
        .map_err(|error| Diagnostic::io("read", path, error))
}

/// As [`read`], for bytes that are at hand.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    }
}

/// A short, stable fingerprint.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", hash(bytes))
}

/// The same on every machine and in every release: shards depend on it.
pub fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// A name for people and reports. Bytes that are not UTF-8 read `\xE9`, so names stay distinct.
pub fn display_name(name: &OsStr) -> String {
    replace_invalid(name, |text, byte| text.push_str(&format!("\\x{byte:02X}")))
}

/// A path as the user would type it here: relative where it is below the working directory.
pub fn display_path(path: &Path) -> String {
    static HERE: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());
    let relative = path.strip_prefix(&*HERE).unwrap_or(path);
    if relative.as_os_str().is_empty() {
        ".".into()
    } else {
        display_name(relative.as_os_str())
    }
}

/// Where [`embed`] keeps bytes: the end of Unicode's last private-use plane.
const EMBEDDED: u32 = 0x10_FF00;

/// A path as text for a command line, which [`to_os`] turns back into the same bytes.
pub fn embed(path: impl AsRef<OsStr>) -> String {
    replace_invalid(path.as_ref(), |text, byte| {
        text.extend(char::from_u32(EMBEDDED + u32::from(byte)))
    })
}

pub fn to_os(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(EMBEDDED) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes)
}

fn replace_invalid(name: &OsStr, replace: impl Fn(&mut String, u8)) -> String {
    let mut text = String::new();
    for chunk in name.as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        chunk
            .invalid()
            .iter()
            .for_each(|&byte| replace(&mut text, byte));
    }
    text
}

/// One word for a shell, ours or the user's: quoted unless it is plain.
pub fn quote(word: &str) -> String {
    // The range holds `+,-./`, the digits and `:`.
    let plain = |byte| matches!(byte, b'+'..=b':' | b'@'..=b'Z' | b'a'..=b'z' | b'_' | b'=' | b'%');
    if !word.is_empty() && word.bytes().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r#"'"'"'"#))
    }
}

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_read_alike_however_they_were_saved() {
        assert_eq!(decode(b"\xEF\xBB\xBFa\r\nb\rc"), "a\nb\nc");
        assert_eq!(decode(b"\xFF\xFEa\0\n\0"), "a\n");
    }

    #[test]
    fn only_plain_words_stay_unquoted() {
        for c in (0..=255).map(char::from) {
            let is_plain = c.is_ascii_alphanumeric() || "_-+=.,:/@%".contains(c);
            assert_eq!(quote(&c.to_string()) == c.to_string(), is_plain, "{c:?}");
        }
    }

    #[test]
    fn a_latin_1_name_survives_a_command_line() {
        let name = OsStr::from_bytes(b"caf\xE9 \xC3\xA9");
        assert_eq!(to_os(&embed(name)), name);
        assert_eq!(display_name(name), "caf\\xE9 é");
    }
}
