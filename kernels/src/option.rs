//! The options that every check and launch has, and that are taken off before its own are read.

/// Removes the first `NAME VALUE` or `NAME=VALUE`, and returns the value.
pub fn take(args: &mut Vec<String>, name: &str) -> Option<String> {
    let at = args.iter().position(|arg| is(arg, name))?;
    Some(match args.remove(at).split_once('=') {
        Some((_, value)) => value.into(),
        None if at < args.len() => args.remove(at),
        None => String::new(),
    })
}

pub fn is(arg: &str, name: &str) -> bool {
    (arg.strip_prefix(name)).is_some_and(|rest| rest.is_empty() || rest.starts_with('='))
}

/// Those options, for help.
pub fn all() -> [clap::Arg; 2] {
    let option = |name, value, help| {
        let option = clap::Arg::new(name).long(name);
        option.value_name(value).help(help).global(true)
    };
    let reproducer = "Also write a C program that makes the same driver calls and needs no harness";
    let after = "First run this check, or `launch FILE …`, in the same process; may be repeated";
    [
        option("reproducer", "FILE.c", reproducer),
        option("after", "CHECK", after).action(clap::ArgAction::Append),
    ]
}
