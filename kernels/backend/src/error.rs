//! What can go wrong in a back end. A driver's own code is kept, since it is the evidence.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A call into the driver failed.
    #[error("{call} failed: {name} ({})", code_text(*.code))]
    Driver {
        call: &'static str,
        name: &'static str,
        code: i64,
    },
    /// The library lacks a function.
    #[error("the driver's library has no {0}")]
    MissingSymbol(&'static str),
    /// The compiler rejected a program.
    #[error("the program does not build:\n{}", log.trim_end())]
    Build { log: String },
    /// There is no library, or it says that there is no device.
    #[error("{0}")]
    NoDevice(String),
    /// The device does not claim this, or the API does not promise it.
    #[error("{0}")]
    Unsupported(String),
    /// The request is more than the API can express, so the driver was not asked.
    #[error("{0}")]
    TooLarge(String),
    /// The caller broke a rule of [`super::Backend`], so the driver was not asked.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether this is the driver's error with that code.
    pub fn is(&self, wanted: impl Into<i64>) -> bool {
        let wanted: i64 = wanted.into();
        matches!(self, Self::Driver { code, .. } if *code == wanted)
    }

    /// A failed build as its compiler's log, unless that is empty.
    pub(super) fn with_log(self, log: String) -> Self {
        if log.is_empty() {
            self
        } else {
            Self::Build { log }
        }
    }

    /// The driver's name for the error, if it is the driver's.
    pub fn native_name(&self) -> Option<&'static str> {
        match self {
            Self::Driver { name, .. } => Some(name),
            _ => None,
        }
    }
}

/// Large codes, which are Level Zero's, are documented in hexadecimal.
fn code_text(code: i64) -> String {
    if code > 0xffff {
        format!("{code:#x}")
    } else {
        code.to_string()
    }
}
