//! What the declarations do not say about a call: how much each pointer points to, and which calls
//! only ask. The rules go by the names of parameters, which the tables spell alike.

/// The parameters, or the fields of a struct, with their values.
pub type Siblings<'a> = &'a [(&'static str, u64)];

/// For a parameter's name, the parameters that may give its number of elements or of bytes.
const LENGTHS: &[(&str, &[&str])] = &[
    ("after", &["waits"]),
    ("waits", &["wait_count"]),
    ("events", &["count"]),
    ("platforms", &["room"]),
    ("devices", &["room", "count"]),
    ("objects", &["count"]),
    ("programs", &["count"]),
    ("formats", &["room"]),
    ("nodes", &["count"]),
    ("queues", &["count"]),
    ("lists", &["count"]),
    ("texts", &["count"]),
    ("options", &["count"]),
    ("attributes", &["count"]),
    ("values", &["count"]),
    ("offset", &["dimensions"]),
    ("range", &["dimensions"]),
    ("group", &["dimensions"]),
    ("pattern", &["pattern_size"]),
    ("value", &["size"]),
    ("il", &["size"]),
    ("name", &["size"]),
    ("text", &["room"]),
    ("pInputModule", &["inputSize"]),
    ("pConstantIds", &["numConstants"]),
    ("pConstantValues", &["numConstants"]),
];

pub fn sibling(siblings: Siblings, name: &str) -> Option<u64> {
    let found = siblings.iter().find(|sibling| sibling.0 == name);
    found.map(|sibling| sibling.1)
}

/// How many elements a pointer points to, or how many bytes if it points to `void`.
///
/// # Safety
/// The values are those of a valid call, so a pointer to a count can be read.
pub unsafe fn length(call: &str, name: &str, siblings: Siblings) -> Option<usize> {
    match (call, name) {
        ("clCreateSubBuffer", "region") => return Some(16),
        (_, "color") => return Some(16),
        ("clCreateContext", "properties") => return Some(3),
        (_, "region") => return Some(3),
        (_, name) if name.ends_with("origin") => return Some(3),
        _ => {}
    }
    // Level Zero's lists take their count by address.
    if call.starts_with("zeD") && matches!(name, "drivers" | "out" | "text") {
        let count = sibling(siblings, "count")? as *const u32;
        // SAFETY: the caller vouches for the count's address.
        return Some(unsafe { *count } as usize);
    }
    let (_, counts) = LENGTHS.iter().find(|entry| entry.0 == name)?;
    let count = counts.iter().find_map(|count| sibling(siblings, count));
    count.map(|count| count as usize)
}

/// Whether the parameter is an array of the addresses of a kernel's arguments.
pub fn is_argument_list(call: &str, name: &str) -> bool {
    call.ends_with("LaunchKernel") && matches!(name, "args" | "arguments")
}

/// Whether the call gives an address of `size` bytes.
pub fn gives_memory(call: &str) -> bool {
    let gives = ["Alloc", "Malloc", "EnqueueMapBuffer"];
    gives.iter().any(|part| call.contains(part)) && !call.contains("Get")
}

/// Whether the call belongs to the driver, and not to a compiler or a management library.
pub fn is_the_drivers(call: &str) -> bool {
    let starts = |start: &&str| call.starts_with(start);
    ["cl", "cu", "hip", "ze"].iter().any(starts) && !call.starts_with("hiprtc")
}

/// Whether the call only asks about a device or a build. The program leaves it out unless it matters,
/// since there are many, and another driver may not know the question.
pub fn is_incidental(call: &str) -> bool {
    const CALLS: &[&str] = &[
        "clGetPlatformInfo",
        "clGetDeviceInfo",
        "clGetExtensionFunctionAddressForPlatform",
        "clGetProgramBuildInfo",
        "clGetKernelArgInfo",
        "clGetSupportedImageFormats",
        "cuDriverGetVersion",
        "cuDeviceGetName",
        "cuDeviceGetUuid",
        "cuDeviceGetAttribute",
        "cuDeviceTotalMem",
        "cuFuncGetParamInfo",
        "hipRuntimeGetVersion",
        "hipDriverGetVersion",
        "hipDeviceGet",
        "hipDeviceTotalMem",
        "hipGetDeviceProperties",
        "zeDriverGetApiVersion",
        "zeDriverGetProperties",
        "zeModuleBuildLogGetString",
    ];
    CALLS.iter().any(|start| call.starts_with(start))
        || call.starts_with("zeDevice") && call.contains("Properties")
}

/// Whether the call fails until an event is complete.
pub fn is_poll(call: &str) -> bool {
    matches!(
        call,
        "cuEventQuery" | "hipEventQuery" | "zeEventQueryStatus"
    )
}

/// The status with which a call says that its queue still has work. Whether it comes is a matter of timing.
pub fn busy_status(call: &str) -> Option<&'static str> {
    (call == "hipStreamQuery").then_some("hipErrorNotReady")
}
