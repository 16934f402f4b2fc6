//! Spells the types and the values of a call in C. Addresses become the names that they were given.

use super::Trace;
use super::call::Declared;
use super::shape::{self, Siblings};
use crate::ffi::Struct;

/// A smaller number in a pointer's place is a size or a flag.
const LEAST_ADDRESS: u64 = 1 << 20;

/// Values from `start` on that the program has a name for.
pub struct Known {
    start: u64,
    size: u64,
    name: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Handle,
    Memory,
    /// Host memory that receives results.
    Receiver,
    /// A size that the driver told.
    Size,
}

/// The number in at most 8 bytes.
pub fn word(bytes: &[u8]) -> u64 {
    let bytes = bytes.iter().take(8).rev();
    bytes.fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// What a pointer type points to, and whether the callee may change it.
pub fn target(rust: &str) -> Option<(&str, bool)> {
    // A type that has passed through a macro has a space after its star.
    let (kind, target) = rust
        .strip_prefix('*')?
        .trim_start()
        .split_once(char::is_whitespace)?;
    Some((target.trim_start(), kind == "mut"))
}

/// The C spelling of a type of a `declare!` table.
pub fn c_type(rust: &str) -> String {
    match target(rust) {
        Some((target, true)) => return format!("{} *", c_type(target)).replace("* *", "**"),
        Some((target, false)) if target.starts_with('*') => {
            return format!("{}const *", c_type(target));
        }
        Some((target, false)) => return format!("const {} *", c_type(target)),
        None => {}
    }
    match rust {
        "()" | "c_void" => "void",
        "c_char" => "char",
        "c_uchar" | "u8" => "unsigned char",
        "c_ushort" => "unsigned short",
        "c_int" | "i32" => "int",
        "c_uint" | "u32" => "unsigned",
        "c_ulonglong" => "unsigned long long",
        "i64" => "int64_t",
        "u64" => "uint64_t",
        "isize" => "intptr_t",
        "usize" => "size_t",
        "f32" => "float",
        callback if callback.contains("fn") && callback.contains('(') => "void *",
        name => name,
    }
    .into()
}

impl Declared {
    /// The Rust type behind an alias.
    fn underlying<'a>(&self, rust: &'a str) -> &'a str {
        let alias = self.all.types.iter().find(|alias| alias.0 == rust);
        alias.map_or(rust, |alias| self.underlying(alias.1))
    }

    fn struct_named(&self, rust: &str) -> Option<&Struct> {
        self.all.structs.iter().find(|it| it.name == rust)
    }

    pub fn size_of(&self, rust: &str) -> usize {
        match self.underlying(rust) {
            "c_void" | "c_char" | "c_uchar" | "u8" => 1,
            "c_ushort" => 2,
            "c_int" | "c_uint" | "i32" | "u32" | "f32" => 4,
            other => self.struct_named(other).map_or(8, |it| it.size),
        }
    }

    /// Whether values of the type are handles or addresses.
    pub fn is_address(&self, rust: &str) -> bool {
        rust == "CUdeviceptr" || self.underlying(rust).starts_with('*')
    }

    /// The header's name for a value, if its type leaves no doubt.
    fn constant(&self, rust: &str, parameter: &str, bits: u64) -> Option<&'static str> {
        let general = ["cl_uint", "cl_int", "cl_bitfield", "c_uint", "u32", "usize"];
        if general.contains(&rust)
            && !matches!(parameter, "name" | "kind")
            && !parameter.starts_with("image_")
        {
            return None;
        }
        let constants = self.all.constants.iter().zip(self.constant_types);
        let mut equal =
            constants.filter(|((_, value), of)| **of == rust && *value == i128::from(bits));
        let ((name, _), _) = equal.next()?;
        equal.next().is_none().then_some(name)
    }
}

/// One parameter, or one field of a struct.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub declared: &'static Declared,
    pub call: &'a str,
    pub name: &'a str,
    pub siblings: Siblings<'a>,
}

impl Trace {
    pub(super) fn remember(&mut self, start: u64, size: u64, name: String, kind: Kind) {
        self.known.push(Known {
            start,
            size,
            name,
            kind,
        });
    }

    /// Memory is reused, so the newest name counts.
    fn find(&self, value: u64) -> Option<&Known> {
        let mut newest = self.known.iter().rev();
        newest
            .find(|known| known.kind != Kind::Size && value.wrapping_sub(known.start) < known.size)
    }

    pub(super) fn name_of(&self, value: u64) -> Option<String> {
        let known = self.find(value)?;
        Some(match value - known.start {
            0 => known.name.clone(),
            offset => format!("(char *){} + {offset}", known.name),
        })
    }

    pub(super) fn address(&mut self, value: u64) -> String {
        match self.name_of(value) {
            _ if value == 0 => "NULL".into(),
            Some(name) => name,
            None => {
                if value >= LEAST_ADDRESS {
                    self.program
                        .gap("a call with an address that was not recorded");
                }
                format!("(void *){value}")
            }
        }
    }

    fn size(&self, value: u64) -> String {
        let told = |known: &&Known| known.kind == Kind::Size && known.start == value;
        self.known
            .iter()
            .rfind(told)
            .map_or_else(|| number(value), |known| known.name.clone())
    }

    /// `contents` are empty for zeros.
    pub(super) fn declare_host_memory(&mut self, start: u64, size: usize, contents: &[u8]) {
        let (name, length) = (self.program.variable("host"), self.size(size as u64));
        let mut text = format!("void *{name} = zeros({length});");
        if contents.iter().any(|&byte| byte != 0) {
            text += &format!(" memcpy({name}, {}, {size});", self.program.data(contents));
        }
        self.program.add(text);
        self.remember(start, size as u64, name, Kind::Memory);
    }

    pub(super) fn receiver(&mut self, bytes: &[u8]) -> String {
        let (start, size) = (bytes.as_ptr() as u64, bytes.len() as u64);
        let holds = |known: &Known| {
            known.kind == Kind::Receiver && start + size <= known.start + known.size
        };
        if !self.find(start).is_some_and(holds) {
            let name = self.program.variable("found");
            self.program.add(format!("void *{name} = zeros({size});"));
            self.remember(start, size, name, Kind::Receiver);
        }
        self.address(start)
    }

    /// The address of a copy of some bytes that the driver only reads.
    pub(super) fn input(&mut self, bytes: &[u8]) -> String {
        match (bytes.len(), word(bytes)) {
            (4, value) => format!("&(uint32_t){{{}}}", number(value)),
            (8, value) => match self.name_of(value) {
                Some(name) if self.find(value).is_some_and(|it| it.kind == Kind::Handle) => {
                    format!("&{name}")
                }
                Some(name) => format!("&(void *){{(void *)({name})}}"),
                None => format!("&(uint64_t){{{}}}", number(value)),
            },
            _ => self.program.data(bytes),
        }
    }

    /// A value of type `rust`, from its bytes.
    ///
    /// # Safety
    /// It is part of a valid call, so what its pointers point to can be read.
    pub(super) unsafe fn value(&mut self, slot: Slot, rust: &str, bytes: &[u8]) -> String {
        let (declared, bits) = (slot.declared, word(bytes));
        if let Some(layout) = declared.struct_named(rust) {
            // SAFETY: the caller vouches for the fields.
            return unsafe { self.fields(slot, layout, bytes) };
        }
        if let Some((target, _)) = target(rust) {
            // SAFETY: the caller vouches for the pointer.
            return unsafe { self.pointer(slot, target, bits) };
        }
        match declared.underlying(rust) {
            _ if rust == "CUdeviceptr" => format!("(CUdeviceptr)({})", self.address(bits)),
            _ if declared.is_address(rust) => self.address(bits),
            callback if callback.contains('(') && bits != 0 => "(void *)callback".into(),
            "isize" if bits >= LEAST_ADDRESS => format!("(intptr_t){}", self.address(bits)),
            "usize" => self.size(bits),
            "f32" => format!("{:?}", f32::from_bits(bits as u32)),
            "i32" | "c_int" if (bits as i32) < 0 => (bits as i32).to_string(),
            _ => declared
                .constant(rust, slot.name, bits)
                .map_or_else(|| number(bits), Into::into),
        }
    }

    /// # Safety
    /// As for [`Self::value`].
    unsafe fn fields(&mut self, slot: Slot, layout: &Struct, bytes: &[u8]) -> String {
        let part = |offset: usize, size: usize| &bytes[offset..offset + size];
        let fields = layout.fields.iter();
        let siblings: Vec<_> = fields
            .map(|&(name, _, offset, size)| (name, word(part(offset, size))))
            .collect();
        let mut set = Vec::new();
        for &(name, rust, offset, size) in layout.fields {
            if part(offset, size).iter().all(|&byte| byte == 0) {
                continue;
            }
            let slot = Slot {
                name,
                siblings: &siblings,
                ..slot
            };
            // SAFETY: the caller vouches for each field.
            let value = unsafe { self.value(slot, rust, part(offset, size)) };
            set.push(format!(".{} = {value}", name.trim_start_matches("r#")));
        }
        format!(
            "{{{}}}",
            if set.is_empty() {
                "0".into()
            } else {
                set.join(", ")
            }
        )
    }

    /// # Safety
    /// As for [`Self::value`].
    unsafe fn pointer(&mut self, slot: Slot, target: &str, bits: u64) -> String {
        // A callback's data is of no use to the program's own callback.
        if bits == 0 || slot.name == "data" {
            return if bits == 0 { "NULL" } else { "&status" }.into();
        }
        if target == "c_char" {
            // SAFETY: a pointer to characters that the driver only reads is a C string.
            let text = unsafe { std::ffi::CStr::from_ptr(bits as _) };
            return self.program.data(text.to_bytes());
        }
        // SAFETY: the caller vouches for the call.
        let length = unsafe { self.length(slot) };
        let size = slot.declared.size_of(target);
        let read = |count: usize| {
            // SAFETY: the call's own rules make the pointer good for so many elements.
            unsafe { std::slice::from_raw_parts(bits as *const u8, count * size) }
        };
        match (target, length) {
            ("c_void" | "u8" | "c_uchar", None) => self.address(bits),
            ("c_void", Some(length)) => self.input(read(length)),
            ("u8" | "c_uchar", Some(length)) => format!("(void *){}", self.input(read(length))),
            _ => {
                // SAFETY: the caller vouches for each element.
                let elements = unsafe { self.elements(slot, target, read(length.unwrap_or(1))) };
                format!("({}[]){elements}", c_type(target))
            }
        }
    }

    /// # Safety
    /// As for [`Self::value`].
    pub(super) unsafe fn length(&self, slot: Slot) -> Option<usize> {
        if shape::is_argument_list(slot.call, slot.name) {
            return Some(self.arguments);
        }
        // SAFETY: the caller vouches for the call.
        unsafe { shape::length(slot.call, slot.name, slot.siblings) }
    }

    /// An array's initialiser.
    ///
    /// # Safety
    /// As for [`Self::value`].
    pub(super) unsafe fn elements(&mut self, slot: Slot, rust: &str, bytes: &[u8]) -> String {
        if bytes.len() > 64 && bytes.iter().all(|&byte| byte == 0) || bytes.is_empty() {
            return "{0}".into();
        }
        let slot = Slot { name: "", ..slot };
        let elements = bytes.chunks(slot.declared.size_of(rust));
        // SAFETY: the caller vouches for each element.
        let values: Vec<_> = elements
            .map(|bytes| unsafe { self.value(slot, rust, bytes) })
            .collect();
        format!("{{{}}}", values.join(", "))
    }
}

fn number(value: u64) -> String {
    match value {
        ..0x100_0000 => value.to_string(),
        _ => format!("{value:#x}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_spelt_as_in_c() {
        for (rust, c) in [
            ("*mut *mut c_void", "void **"),
            ("*const usize", "const size_t *"),
            ("*mut *const c_char", "const char **"),
            ("*const *const c_char", "const char *const *"),
            ("cl_mem", "cl_mem"),
        ] {
            assert_eq!(c_type(rust), c);
        }
        assert_eq!(
            crate::trace::program::literal(b"a\"\n\xff1"),
            r#""a\"\n\3771""#
        );
    }
}
