//! Specialisation constants, in a module that is small enough to be written out word by word.

use harness_backend::{Command, Launch, Programs, Queue};

use crate::numbers::Numbers;
use crate::{Failure, Fixture};

/// The value of each constant unless it is set. Its id is its place, counted from 1.
const DEFAULTS: [u64; 3] = [11, 22, 0x33_0000_0033];

/// `kernel void k(global ulong *out)`, which stores each constant.
fn module() -> Vec<u8> {
    let [void, ulong, pointer, signature, kernel, out, entry] = [1, 2, 3, 4, 5, 6, 7];
    let [constant, index, place] = [10, 20, 30];
    let mut words = vec![0x0723_0203, 0x1_0000, 0, 40, 0];
    let mut add = |opcode: u32, operands: &[u32]| {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    };
    let each = (0..).zip(DEFAULTS);
    [4, 6, 11]
        .into_iter()
        .for_each(|capability| add(17, &[capability])); // Addresses, Kernel, Int64
    add(14, &[2, 2]); // OpMemoryModel Physical64 OpenCL
    add(15, &[6, kernel, b'k'.into()]); // OpEntryPoint Kernel
    each.clone()
        .for_each(|(n, _)| add(71, &[constant + n, 1, n + 1])); // OpDecorate SpecId
    add(19, &[void]); // OpTypeVoid
    add(21, &[ulong, 64, 0]); // OpTypeInt
    add(32, &[pointer, 5, ulong]); // OpTypePointer CrossWorkgroup
    add(33, &[signature, void, pointer]); // OpTypeFunction
    for (n, value) in each.clone() {
        add(
            50,
            &[ulong, constant + n, value as u32, (value >> 32) as u32],
        ); // OpSpecConstant
        add(43, &[ulong, index + n, n, 0]); // OpConstant
    }
    add(54, &[void, kernel, 0, signature]); // OpFunction
    add(55, &[pointer, out]); // OpFunctionParameter
    add(248, &[entry]); // OpLabel
    for (n, _) in each {
        add(70, &[pointer, place + n, out, index + n]); // OpInBoundsPtrAccessChain
        add(62, &[place + n, constant + n, 2, 8]); // OpStore Aligned
    }
    add(253, &[]); // OpReturn
    add(56, &[]); // OpFunctionEnd
    words.into_iter().flat_map(u32::to_ne_bytes).collect()
}

/// One module is built several times, so a cache that ignores the constants shows.
pub fn verify(
    fixture: &Fixture,
    programs: &dyn Programs,
    queue: &Queue,
) -> Result<String, Failure> {
    let (backend, device) = (fixture.backend(), queue.device());
    for set in [&[][..], &[(1, 5), (3, 7 << 40)], &[(1, 6), (2, u64::MAX)]] {
        let constants: Vec<_> = set
            .iter()
            .map(|&(id, value): &(u32, u64)| (id, value.to_ne_bytes().into()))
            .collect();
        let kernel = backend.kernel(
            &programs.specialize(queue.context(), device, &module(), &constants)?,
            "k",
        )?;
        let result = Numbers::new(fixture, queue, fixture.kernel_memory(device), 8, &[0; 3])?;
        backend.enqueue(
            queue,
            &Command::Launch(Launch::new(&kernel, vec![(&result).into()], &[1])),
        )?;
        let mut expected = DEFAULTS;
        set.iter()
            .for_each(|&(id, value)| expected[id as usize - 1] = value);
        result.verify(&expected, "the specialisation constants")?;
    }
    Ok("each build had its own constants".into())
}
