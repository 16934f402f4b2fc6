//! What a program is built from: the bundled kernels, or a user's source.
//!
//! To add a bundled file, write `kernels/source/bundled/NAME.cl` and run `ci/generate-kernels`. It is then
//! `bundled::NAME`, on every back end.

mod builtins;
mod cache;
mod number;
mod portable;
mod spirv;

pub use builtins::is_portable_builtin;
pub use cache::{compile_once, is_self_contained};
pub use number::{Number, random_word};
pub use portable::{C_FLAGS, Dialect, Parameter, Signature, signatures, translate};
pub use portable::{Token, enclosed, tokens};
pub use spirv::bundled_spirv;

/// A file of `kernels/source/bundled`, with what was made from it ahead of time.
pub struct Bundled {
    /// The file's name, without `.cl`.
    pub name: &'static str,
    pub text: &'static str,
    pub ptx: &'static str,
    pub spirv: &'static [u8],
}

/// A static for each bundled file, and `ALL`.
pub mod bundled {
    use super::Bundled;

    include!(concat!(env!("OUT_DIR"), "/bundled.rs"));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Language {
    /// The subset of OpenCL C that every back end takes.
    Portable,
    #[value(name = "opencl")]
    OpenClC,
    Cuda,
    Hip,
    Ptx,
    #[value(name = "spirv")]
    SpirV,
}

impl std::fmt::Display for Language {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Portable => "portable OpenCL C",
            Self::OpenClC => "OpenCL C",
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
            Self::Ptx => "PTX",
            Self::SpirV => "SPIR-V",
        })
    }
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Bundled(&'static Bundled),
    Text {
        /// Any but SPIR-V.
        language: Language,
        /// The file that the compiler's messages name. Lines keep their numbers.
        name: &'a str,
        text: &'a str,
        /// For the compiler. Every one takes `-DNAME=VALUE`.
        options: &'a [String],
    },
    SpirV(&'a [u8]),
}

impl<'a> Source<'a> {
    pub fn language(&self) -> Language {
        match self {
            Self::Bundled(_) => Language::Portable,
            Self::Text { language, .. } => *language,
            Self::SpirV(_) => Language::SpirV,
        }
    }

    /// The same source with another text, if it has one.
    pub fn with_text(mut self, other: &'a str) -> Self {
        if let Self::Text { text, .. } = &mut self {
            *text = other;
        }
        self
    }

    pub fn options(&self) -> &'a [String] {
        match self {
            Self::Text { options, .. } => options,
            _ => &[],
        }
    }

    pub fn portable_text(&self) -> Option<&'a str> {
        match self {
            Self::Bundled(file) => Some(file.text),
            Self::Text {
                language: Language::Portable,
                text,
                ..
            } => Some(text),
            _ => None,
        }
    }

    /// What to give a compiler of `dialect`: portable source translated, any other as it is.
    /// SPIR-V has no text.
    pub fn text_for(&self, dialect: Dialect) -> Option<String> {
        Some(match *self {
            Self::Bundled(file) => translate(dialect, &format!("{}.cl", file.name), file.text),
            Self::Text {
                language: Language::Portable,
                name,
                text,
                ..
            } => portable::translate_with(dialect, builtins::of(dialect), name, text),
            Self::Text { name, text, .. } => portable::line_directive(name) + text,
            Self::SpirV(_) => return None,
        })
    }
}
