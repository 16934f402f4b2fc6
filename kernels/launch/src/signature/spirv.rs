//! Signatures in a SPIR-V module. Its integers have no sign, and its parameters may have no names.

use std::collections::HashMap;

use harness_backend::ffi;
use harness_source::Number;

use super::{POINTER_TO_POINTER, Parameter, Passing, Signature, UNKNOWN_VALUE, types_like};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_NAME: u32 = 5;
const OP_ENTRY_POINT: u32 = 15;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_TYPE_VECTOR: u32 = 23;
const OP_TYPE_POINTER: u32 = 32;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_PARAMETER: u32 = 55;
const OP_VARIABLE: u32 = 59;

const MODEL_KERNEL: u32 = 6;
const STORAGE_CONSTANT: u32 = 0;
const STORAGE_WORKGROUP: u32 = 4;
const STORAGE_CROSS_WORKGROUP: u32 = 5;

#[derive(Clone)]
enum Type {
    Numbers(Vec<Number>, usize),
    Pointer { storage: u32, pointee: u32 },
}

/// What matters of a module, by id.
#[derive(Default)]
struct Module {
    kernels: Vec<(u32, String)>,
    names: HashMap<u32, String>,
    types: HashMap<u32, Type>,
    /// The function, the type and the id of each.
    parameters: Vec<[u32; 3]>,
    function: u32,
    has_local_memory: bool,
}

pub fn signatures(bytes: &[u8]) -> Result<Vec<Signature>, &'static str> {
    let (words, rest) = bytes.as_chunks();
    let words: Vec<_> = words.iter().copied().map(u32::from_le_bytes).collect();
    if words.first() != Some(&MAGIC) {
        return Err("it is no SPIR-V binary; `spirv-as` makes one from text");
    }
    const CUT_SHORT: &str = "the SPIR-V module is cut short or damaged";
    let whole = words.get(HEADER_WORDS..).filter(|_| rest.is_empty());
    let (mut code, mut module) = (whole.ok_or(CUT_SHORT)?, Module::default());
    while let Some(first) = code.first() {
        let length = (first >> 16) as usize;
        module.read(first & 0xffff, code.get(1..length).ok_or(CUT_SHORT)?);
        code = &code[length..];
    }
    let kernels = module.kernels.iter();
    Ok(kernels.map(|(id, name)| module.kernel(*id, name)).collect())
}

fn string(words: &[u32]) -> String {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    ffi::text(&bytes)
}

impl Module {
    fn read(&mut self, opcode: u32, operands: &[u32]) {
        match (opcode, operands) {
            (OP_NAME, [id, name @ ..]) => {
                self.names.insert(*id, string(name));
            }
            (OP_ENTRY_POINT, [MODEL_KERNEL, id, name @ ..]) => {
                self.kernels.push((*id, string(name)));
            }
            // A further operand makes a float another format than IEEE's, such as bfloat16.
            (OP_TYPE_INT, &[id, bits @ (8 | 16 | 32 | 64), _])
            | (OP_TYPE_FLOAT, &[id, bits @ (16 | 32 | 64)]) => {
                let types = types_like(bits as usize / 8, opcode == OP_TYPE_FLOAT);
                self.types.insert(id, Type::Numbers(types, 1));
            }
            (OP_TYPE_VECTOR, &[id, lane, lanes @ 2..=16]) => {
                if let Some(Type::Numbers(types, _)) = self.types.get(&lane).cloned() {
                    // Three take the room of four.
                    let lanes = lanes.next_power_of_two() as usize;
                    self.types.insert(id, Type::Numbers(types, lanes));
                }
            }
            (OP_TYPE_POINTER, &[id, storage, pointee]) => {
                self.types.insert(id, Type::Pointer { storage, pointee });
            }
            (OP_VARIABLE, [_, _, STORAGE_WORKGROUP, ..]) => self.has_local_memory = true,
            (OP_FUNCTION, &[_, id, ..]) => self.function = id,
            (OP_FUNCTION_PARAMETER, &[of_type, id]) => {
                self.parameters.push([self.function, of_type, id]);
            }
            _ => {}
        }
    }

    fn kernel(&self, function: u32, name: &str) -> Signature {
        let own = self.parameters.iter().filter(|it| it[0] == function);
        let parameters = own.enumerate().map(|(index, [_, of_type, id])| {
            let name = self.names.get(id).cloned();
            self.parameter(name.unwrap_or(format!("arg{index}")), *of_type)
        });
        let parameters: Vec<_> = parameters.collect();
        Signature {
            name: name.into(),
            has_local_memory: self.has_local_memory
                || parameters.iter().any(|it| it.passing == Passing::Local),
            parameters,
            obstacle: None,
        }
    }

    fn parameter(&self, name: String, of_type: u32) -> Parameter {
        let (passing, value) = match self.types.get(&of_type) {
            Some(Type::Pointer { storage, pointee }) => {
                let pointee = self.types.get(pointee);
                let passing = match (*storage, pointee) {
                    (_, Some(Type::Pointer { .. })) => POINTER_TO_POINTER,
                    (STORAGE_CROSS_WORKGROUP, _) => Passing::Pointer { writable: true },
                    (STORAGE_CONSTANT, _) => Passing::Pointer { writable: false },
                    (STORAGE_WORKGROUP, _) => Passing::Local,
                    _ => UNKNOWN_VALUE,
                };
                (passing, pointee)
            }
            Some(numbers) => (Passing::Value, Some(numbers)),
            None => (UNKNOWN_VALUE, None),
        };
        let (types, lanes) = match value {
            Some(Type::Numbers(types, lanes)) => (types.clone(), Some(*lanes)),
            _ => (Vec::new(), None),
        };
        let type_name = types.first().map_or("void".into(), Number::to_string);
        let width = lanes.filter(|lanes| *lanes > 1).map(|it| it.to_string());
        let star = if passing == Passing::Value { "" } else { "*" };
        Parameter {
            spelling: format!("{type_name}{} {star}{name}", width.unwrap_or_default()),
            name,
            passing,
            types,
            lanes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_read_and_a_damaged_one_refused() {
        let mut words = vec![MAGIC, 0x10000, 0, 13, 0];
        for (opcode, operands) in [
            (OP_ENTRY_POINT, &[MODEL_KERNEL, 1, u32::from(b'k')][..]),
            (OP_NAME, &[5, u32::from(b'x')]),
            (OP_TYPE_FLOAT, &[2, 32]),
            (OP_TYPE_INT, &[3, 16, 0]),
            (OP_TYPE_FLOAT, &[9, 8]),
            (OP_TYPE_FLOAT, &[10, 16, 0]),
            (OP_TYPE_POINTER, &[4, STORAGE_CROSS_WORKGROUP, 2]),
            (OP_FUNCTION, &[7, 1, 0, 8]),
            (OP_FUNCTION_PARAMETER, &[4, 5]),
            (OP_FUNCTION_PARAMETER, &[3, 6]),
            (OP_FUNCTION_PARAMETER, &[9, 11]),
            (OP_FUNCTION_PARAMETER, &[10, 12]),
        ] {
            words.push((operands.len() as u32 + 1) << 16 | opcode);
            words.extend(operands);
        }
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let expected = [
            "x out 1x(float)",
            "arg1 value 1x(short, ushort)",
            "arg2 impossible",
            "arg3 impossible",
        ];
        assert_eq!(signatures(&bytes).unwrap()[0].summary(), expected);
        assert!(signatures(&bytes[..bytes.len() - 4]).is_err());
        assert!(signatures(b"; text").is_err());
    }
}
