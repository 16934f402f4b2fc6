//! One call: its statement is written before it is made, and its results get names afterwards.

use super::program::{Demand, Statement};
use super::value::{Kind, Slot, c_type, target, word};
use super::{Trace, shape, with};
use crate::ffi::{Declarations, Function};

/// A table of `declare!`, with the type of each constant.
pub struct Declared {
    pub all: Declarations,
    pub constant_types: &'static [&'static str],
}

/// The bits of an argument or a result, which has at most 8 bytes and no padding.
pub fn bits<T>(value: &T) -> u64 {
    // SAFETY: the bytes are those of the value, which is a number or a pointer.
    word(unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) })
}

/// A call that is under way.
pub struct Call {
    name: &'static str,
    statement: usize,
    outputs: Vec<Output>,
    /// The variable for the handle or the address that it returns.
    result: Option<String>,
    /// Where it leaves its status, if it does not return it.
    status: Option<u64>,
    /// The size of the memory that it gives, if it gives any.
    memory: Option<u64>,
    asks_for_state: bool,
}

/// Something that the call may write.
struct Output {
    name: String,
    address: u64,
    before: Vec<u8>,
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Address,
    Addresses,
    Answer,
    Other,
}

/// # Safety
/// The call may read or write `size` bytes at `address`.
unsafe fn copy_of(address: u64, size: usize) -> Vec<u8> {
    // SAFETY: the caller vouches for the bytes.
    unsafe { std::slice::from_raw_parts(address as *const u8, size) }.to_vec()
}

/// `cl_command_queue` is named `command_queue`, and `ze_event_handle_t` is named `event`.
fn stem(rust: &str) -> String {
    let prefixes = ["cl_", "CU", "hip", "ze_"];
    let Some(name) = prefixes.iter().find_map(|prefix| rust.strip_prefix(prefix)) else {
        return "pointer".into();
    };
    let name = name.trim_end_matches("_t").trim_end_matches("_handle");
    name.trim_end_matches("_id").to_lowercase()
}

impl Call {
    /// Records a call that is about to be made.
    ///
    /// # Safety
    /// The arguments keep the function's contract.
    #[cold]
    pub unsafe fn begin(
        declared: &'static Declared,
        name: &'static str,
        arguments: shape::Siblings,
    ) -> Option<Self> {
        let function = declared.all.functions.iter().find(|it| it.name == name)?;
        // SAFETY: the caller vouches for the arguments.
        let begin = |trace: &mut Trace| unsafe { trace.begin(declared, function, arguments) };
        shape::is_the_drivers(name).then(|| with(begin))?
    }

    /// Records how the call ended.
    ///
    /// # Safety
    /// What the arguments point to is still there.
    #[cold]
    pub unsafe fn end(self, returned: u64) {
        // SAFETY: the caller vouches for the outputs.
        with(|trace| unsafe { trace.end(&self, returned) });
    }
}

impl Trace {
    /// # Safety
    /// As for [`Call::begin`].
    unsafe fn begin(
        &mut self,
        declared: &'static Declared,
        function: &Function,
        siblings: shape::Siblings,
    ) -> Call {
        let call = function.name;
        if std::thread::current().id() != self.thread {
            self.program
                .gap("calls of several threads at once, which it makes one after another");
        }
        let (mut setup, mut texts, mut outputs, mut status) =
            (String::new(), Vec::new(), Vec::new(), None);
        for (&(name, bits), rust) in siblings.iter().zip(function.parameters) {
            let slot = Slot {
                declared,
                call,
                name,
                siblings,
            };
            // SAFETY: the caller vouches for the arguments, here and below.
            let length = (bits != 0 && target(rust).is_some())
                .then(|| unsafe { self.length(slot) })
                .flatten();
            let written = target(rust).filter(|&(target, changing)| {
                let is_input =
                    shape::is_argument_list(call, name) || matches!(name, "waits" | "texts");
                changing && bits != 0 && !is_input && (target != "c_void" || length.is_some())
            });
            texts.push(match written {
                Some(_) if name == "code" => {
                    status = Some(bits);
                    "&status".into()
                }
                Some((target, _)) => {
                    // SAFETY: as above.
                    let (output, text) =
                        unsafe { self.output(slot, target, bits, length, &mut setup) };
                    outputs.push(output);
                    text
                }
                // SAFETY: as above.
                None => unsafe { self.value(slot, rust, &bits.to_le_bytes()) },
            });
        }
        if call == "clGetExtensionFunctionAddressForPlatform" {
            self.platform.clone_from(&texts[0]);
        }
        let incidental = shape::is_incidental(call);
        if !incidental {
            self.declare_function(function);
        }
        let mut expression = format!("{call}({})", texts.join(", "));
        if let Some(busy) = shape::busy_status(call) {
            expression = format!("unless_busy({expression}, {busy})");
        }
        let result = declared
            .is_address(function.returns)
            .then(|| self.program.variable(&stem(function.returns)));
        if let Some(result) = &result {
            setup += &format!("{} {result} = {expression}; ", c_type(function.returns));
            expression = if status.is_some() {
                "status".into()
            } else {
                format!("!{result}")
            };
        } else if function.returns == "()" {
            setup += &format!("{expression};");
            expression.clear();
        }
        let statement = self
            .program
            .add_call(Statement::call(call, setup, expression, incidental));
        Call {
            name: call,
            statement,
            outputs,
            result,
            status,
            memory: shape::sibling(siblings, "size").filter(|_| shape::gives_memory(call)),
            asks_for_state: call == "clGetEventInfo"
                && shape::sibling(siblings, "name")
                    == Some(crate::opencl::raw::CL_EVENT_COMMAND_EXECUTION_STATUS.into()),
        }
    }

    /// Declares a variable for the call to write, and returns the argument that points to it.
    ///
    /// # Safety
    /// As for [`Call::begin`].
    unsafe fn output(
        &mut self,
        slot: Slot,
        target: &str,
        address: u64,
        length: Option<usize>,
        setup: &mut String,
    ) -> (Output, String) {
        let (declared, count) = (slot.declared, length.unwrap_or(1));
        // SAFETY: the caller vouches for the argument.
        let before = unsafe { copy_of(address, count * declared.size_of(target)) };
        let holds = match length {
            _ if target == "c_void" => Holds::Answer,
            _ if !declared.is_address(target) => Holds::Other,
            None => Holds::Address,
            Some(_) => Holds::Addresses,
        };
        let name = self.program.variable(&match holds {
            Holds::Answer => "answer".into(),
            Holds::Other => slot.name.into(),
            Holds::Address | Holds::Addresses => stem(target),
        });
        let c = c_type(target);
        let (declaration, argument) = match length {
            _ if holds == Holds::Answer => {
                // The place may hold the address at which the answer is wanted.
                let first = self
                    .name_of(word(&before))
                    .map_or("0".into(), |name| format!("(uint64_t){name}"));
                (
                    format!(
                        "uint64_t {name}[{}] = {{{first}}}",
                        count.div_ceil(8).max(1)
                    ),
                    name.clone(),
                )
            }
            Some(_) => {
                // SAFETY: the caller vouches for the elements.
                let elements = unsafe { self.elements(slot, target, &before) };
                (
                    format!("{c} {name}[{}] = {elements}", count.max(1)),
                    name.clone(),
                )
            }
            None => {
                // SAFETY: the caller vouches for the value.
                let value = unsafe { self.value(Slot { name: "", ..slot }, target, &before) };
                (format!("{c} {name} = {value}"), format!("&{name}"))
            }
        };
        *setup += &format!("{declaration}; ");
        (
            Output {
                name,
                address,
                before,
                holds,
            },
            argument,
        )
    }

    /// Declares a function that the header may lack, or may give another version of.
    fn declare_function(&mut self, function: &Function) {
        let name = function.name;
        let is_extension = name.ends_with("INTEL") || name.ends_with("KHR");
        if !(is_extension || name.starts_with("cu")) || !self.program.is_first_call_of(name) {
            return;
        }
        let parameters: Vec<_> = function
            .parameters
            .iter()
            .map(|rust| c_type(rust))
            .collect();
        let (returns, parameters) = (c_type(function.returns), parameters.join(", "));
        if is_extension {
            let platform = &self.platform;
            self.program.add(format!(
                "{returns} (*{name})({parameters}) = EXTENSION({platform}, \"{name}\");"
            ));
        } else if !parameters.contains("Fn") {
            self.program
                .declare(&format!("#undef {name}\n{returns} {name}({parameters});\n"));
        }
    }

    /// # Safety
    /// As for [`Call::end`].
    unsafe fn end(&mut self, call: &Call, returned: u64) {
        let mut failed = match call.status {
            // SAFETY: the status is a 32-bit output of the call.
            Some(address) => word(&unsafe { copy_of(address, 4) }) != 0,
            None => (returned == 0) == call.result.is_some(),
        };
        let (size, kind) = call
            .memory
            .map_or((1, Kind::Handle), |size| (size, Kind::Memory));
        if let Some(result) = call.result.as_ref().filter(|_| returned != 0) {
            self.remember(returned, size, result.clone(), kind);
        }
        let mut until = shape::is_poll(call.name).then(|| "status".to_owned());
        for Output {
            name,
            address,
            before,
            holds,
        } in &call.outputs
        {
            // SAFETY: the caller vouches for the outputs.
            let after = unsafe { copy_of(*address, before.len()) };
            if *holds == Holds::Answer {
                if call.asks_for_state {
                    until = Some(format!("(int){name}[0] > 0"));
                    failed |= word(&after) != 0;
                }
                self.answer = Some((name.clone(), after, call.statement));
                continue;
            }
            // What a query returns has a name already.
            let is_new = *holds != Holds::Other
                && !call.name.contains("AddressRange")
                && !call.name.contains("AllocProperties");
            let changed = after.chunks(8).zip(before.chunks(8)).enumerate();
            for (index, (new, _)) in changed.filter(|(_, (new, old))| is_new && new != old) {
                let name = match holds {
                    Holds::Address => name.clone(),
                    _ => format!("{name}[{index}]"),
                };
                // A map gives an event beside its memory.
                let (size, kind) = if call.result.is_some() {
                    (1, Kind::Handle)
                } else {
                    (size, kind)
                };
                self.remember(word(new), size, name, kind);
            }
        }
        match until {
            Some(_) if failed => self.program.leave_out(call.statement),
            Some(condition) => self
                .program
                .set_demand(call.statement, Demand::RepeatWhile(condition)),
            None if failed => self.program.set_demand(call.statement, Demand::Nothing),
            None => {}
        }
    }
}
