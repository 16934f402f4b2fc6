//! The count of tests that lacked a tool. libtest shows them as passed and hides what they print,
//! so it is written as the process exits.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;

use harness_model::text;

use crate::support::Ran;

/// The tests, and the tools that they lacked.
static LEFT_OUT: Mutex<[BTreeSet<String>; 2]> = Mutex::new([const { BTreeSet::new() }; 2]);

// SAFETY: this is the C library's signature, and it accepts any function.
unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> i32;
}

/// Notes that the test on this thread leaves something out.
pub fn note(tool: &str) {
    let [tests, tools] = &mut *LEFT_OUT.lock().unwrap();
    if tests.is_empty() {
        atexit(say);
    }
    tests.insert(std::thread::current().name().unwrap_or_default().into());
    tools.insert(tool.into());
}

extern "C" fn say() {
    let [tests, tools] = &*LEFT_OUT.lock().unwrap();
    let _ = writeln!(
        std::io::stderr(),
        "LEFT OUT, in whole or in part, for want of a tool: {} counted as passed above.\n\
         To run them: ci/setup {}\n",
        text::count(tests.len(), "test"),
        Vec::from_iter(tools.iter().cloned()).join(" ")
    );
}

#[test]
fn the_tests_that_lack_a_tool_are_counted() {
    let no_tools = tempfile::tempdir().unwrap();
    let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
    tests
        .args(["left_out::needs", "--ignored"])
        .env("HARNESS_TOOLS", no_tools.path())
        .env_remove("HARNESS_REQUIRE_TOOLS");
    Ran::of(&mut tests)
        .exits(0)
        .says("for want of a tool: 1 test ")
        .says("ci/setup lit xmllint");
}

#[test]
#[ignore = "started by the test above"]
fn needs_two_tools() {
    for name in ["xmllint", "lit"] {
        assert!(crate::support::tool(name).is_none_or(|folder| folder.ends_with(name)));
    }
}
