//! Declares a C API in one table, and loads it at run time.
//!
//! Everything is spelt with its name in the vendor's header. The table is also data,
//! `DECLARATIONS`, from which a test makes C assertions that hold it against that header.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_void};

use super::{Error, Result};

/// A shared library that stays loaded: drivers start threads, and do not survive being unloaded.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

impl Library {
    /// Loads the first of `names` that loads, or is [`Error::NoDevice`] with the first one's error.
    pub fn open(names: &[impl AsRef<OsStr>]) -> Result<Self> {
        let mut first_error = None;
        for name in names {
            // SAFETY: loading runs a library's initialisers, which is why only children load any.
            match unsafe { libloading::Library::new(name) } {
                Ok(library) => return Ok(Self(Box::leak(Box::new(library)))),
                Err(error) => first_error.get_or_insert(error.to_string()),
            };
        }
        Err(Error::NoDevice(first_error.unwrap_or_default()))
    }

    /// The address of a symbol, or null.
    pub fn symbol(self, name: &CStr) -> *mut c_void {
        // SAFETY: any symbol can be read as an address.
        let symbol = unsafe { self.0.get::<*mut c_void>(name.to_bytes_with_nul()) };
        symbol.map_or(std::ptr::null_mut(), |symbol| *symbol)
    }
}

/// The text in a buffer that a driver filled, up to its first NUL, without spaces around it.
pub fn text(buffer: &[u8]) -> String {
    let bytes = CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes);
    String::from_utf8_lossy(bytes).trim().into()
}

/// A name or an option for a driver.
pub fn c_string(text: impl Into<Vec<u8>>) -> Result<std::ffi::CString> {
    std::ffi::CString::new(text).map_err(|_| Error::Invalid("text holds a NUL byte".into()))
}

/// Writes out what drivers and kernels have printed through the C library.
pub fn flush_c_streams() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// The bytes of a C array of characters.
pub fn bytes_of<const N: usize>(chars: [c_char; N]) -> [u8; N] {
    chars.map(|char| char.to_ne_bytes()[0])
}

/// A C array of characters, if there are just so many bytes.
pub fn chars_of<const N: usize>(bytes: &[u8]) -> Result<[c_char; N]> {
    let wrong = |_| Error::Invalid(format!("{N} bytes are needed, not {}", bytes.len()));
    let bytes = <[u8; N]>::try_from(bytes).map_err(wrong)?;
    Ok(bytes.map(|byte| c_char::from_ne_bytes([byte])))
}

/// What a call leaves in its out-parameter, which starts as `value`.
pub fn output<T>(mut value: T, call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    call(&raw mut value)?;
    Ok(value)
}

/// Whether a call failed with the driver's code `wanted`.
pub fn failed_with<T>(result: &Result<T>, wanted: impl Into<i64>) -> bool {
    result.as_ref().is_err_and(|error| error.is(wanted))
}

/// Whether a query of a queue or an event found it complete, given the driver's code for "not yet".
pub fn is_ready(answer: Result<()>, not_ready: impl Into<i64>) -> Result<bool> {
    if failed_with(&answer, not_ready) {
        return Ok(false);
    }
    answer.map(|()| true)
}

/// All that one `declare!` says. Types are Rust source, in which each name is the header's.
pub struct Declarations {
    /// Name, the Rust type behind it, and size.
    pub types: &'static [(&'static str, &'static str, usize)],
    /// Name and value, of errors too.
    pub constants: &'static [(&'static str, i128)],
    pub structs: &'static [Struct],
    pub functions: &'static [Function],
}

pub struct Struct {
    pub name: &'static str,
    pub size: usize,
    /// Name, type, offset and size.
    pub fields: &'static [(&'static str, &'static str, usize, usize)],
}

pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub returns: &'static str,
}

/// Declares an API, alone in a module.
///
/// It makes the types, constants and structs, `status(call, code)`, and a struct `Table` with an
/// unsafe method for each function. Those under `checked` return the status type, 0 for success, and
/// their methods make any other value an [`Error::Driver`]. Those under `unchecked` return what the
/// function does. A function that the library lacks is an [`Error::MissingSymbol`] when called.
macro_rules! declare {
    (
        types { $($alias:ident = $aliased:ty;)* }
        constants { $($constant:ident: $constant_type:ty = $value:expr;)* }
        errors: $status:ty { $($error:ident = $code:expr;)* }
        structs { $($struct:ident { $($field:ident: $field_type:ty,)* })* }
        checked { $(fn $checked:ident($($arg:ident: $arg_type:ty),* $(,)?);)* }
        unchecked { $(fn $plain:ident($($parameter:ident: $type:ty),* $(,)?) -> $returns:ty;)* }
    ) => {
        $(#[allow(non_camel_case_types)] pub type $alias = $aliased;)*
        $(#[allow(non_upper_case_globals)] pub const $constant: $constant_type = $value;)*
        $(#[allow(non_upper_case_globals)] pub const $error: $status = $code;)*

        $(
            #[repr(C)]
            #[derive(Clone, Copy)]
            #[allow(non_camel_case_types, non_snake_case)]
            pub struct $struct { $(pub $field: $field_type,)* }

            impl Default for $struct {
                fn default() -> Self {
                    // SAFETY: the fields of a C struct are numbers and pointers, which may be zero.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        /// Turns the status of a call into a result.
        pub fn status(call: &'static str, code: $status) -> $crate::Result<()> {
            let name = match code {
                0 => return Ok(()),
                $(code if code == $error => stringify!($error),)*
                _ => "an unknown error",
            };
            Err($crate::Error::Driver { call, name, code: code.into() })
        }

        #[allow(non_snake_case)]
        pub struct Table {
            $(pub $checked: Option<unsafe extern "C" fn($($arg_type),*) -> $status>,)*
            $(pub $plain: Option<unsafe extern "C" fn($($type),*) -> $returns>,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, clippy::missing_safety_doc)]
        impl Table {
            /// Looks up every function. The table lasts as long as the process, like its library.
            ///
            /// # Safety
            /// `find` returns null, or the function of that name as it is declared here.
            pub unsafe fn load(
                find: impl Fn(&std::ffi::CStr) -> *mut std::ffi::c_void,
            ) -> &'static Self {
                let find = |name: &str| {
                    find(std::ffi::CStr::from_bytes_with_nul(name.as_bytes()).unwrap())
                };
                // SAFETY: the caller vouches for each type, and null becomes `None`.
                #[allow(clippy::missing_transmute_annotations)]
                Box::leak(Box::new(unsafe {
                    Self {
                        $($checked: std::mem::transmute(find(concat!(stringify!($checked), "\0"))),)*
                        $($plain: std::mem::transmute(find(concat!(stringify!($plain), "\0"))),)*
                    }
                }))
            }

            $(pub unsafe fn $checked(&self, $($arg: $arg_type),*) -> $crate::Result<()> {
                let name = stringify!($checked);
                let function = self.$checked.ok_or($crate::Error::MissingSymbol(name))?;
                // SAFETY: the caller keeps the C function's contract.
                status(name, unsafe { $crate::ffi::traced!(name, function($($arg),*)) })
            })*

            $(pub unsafe fn $plain(&self, $($parameter: $type),*) -> $crate::Result<$returns> {
                let name = stringify!($plain);
                let function = self.$plain.ok_or($crate::Error::MissingSymbol(name))?;
                // SAFETY: the caller keeps the C function's contract.
                Ok(unsafe { $crate::ffi::traced!(name, function($($parameter),*)) })
            })*
        }

        static DECLARED: $crate::trace::Declared = $crate::trace::Declared {
            all: DECLARATIONS,
            constant_types: &[$(stringify!($constant_type),)*],
        };

        pub const DECLARATIONS: $crate::ffi::Declarations =
            $crate::ffi::Declarations {
                types: &[$((stringify!($alias), stringify!($aliased), size_of::<$alias>()),)*],
                constants: &[
                    $((stringify!($constant), $constant as i128),)*
                    $((stringify!($error), $error as i128),)*
                ],
                structs: &[$($crate::ffi::Struct {
                    name: stringify!($struct),
                    size: size_of::<$struct>(),
                    fields: &[$((
                        stringify!($field),
                        stringify!($field_type),
                        std::mem::offset_of!($struct, $field),
                        size_of::<$field_type>(),
                    ),)*],
                },)*],
                functions: &[
                    $($crate::ffi::Function {
                        name: stringify!($checked),
                        parameters: &[$(stringify!($arg_type)),*],
                        returns: stringify!($status),
                    },)*
                    $($crate::ffi::Function {
                        name: stringify!($plain),
                        parameters: &[$(stringify!($type)),*],
                        returns: stringify!($returns),
                    },)*
                ],
            };
    };
}
pub(crate) use declare;

/// Calls a function of the module's table, and records the call if a reproducer is being written.
macro_rules! traced {
    ($name:ident, $function:ident($($arg:ident),*)) => {{
        use $crate::trace::{Call, bits, is_on};
        let call = match is_on() {
            true => Call::begin(&DECLARED, $name, &[$((stringify!($arg), bits(&$arg))),*]),
            false => None,
        };
        let returned = $function($($arg),*);
        if let Some(call) = call {
            call.end(bits(&returned));
        }
        returned
    }};
}
pub(crate) use traced;
