//! The guides in `docs/guides` show real commands and real output.
//!
//! A block marked `file=PATH` is written to a scratch folder. The commands of a `console` block run there,
//! and must print the lines that it shows, in that order. `…` stands for any text.

use std::path::Path;
use std::{env, fs};

use regex::Regex;

use crate::support::{HARNESS, Project, Ran, opencl_driver, repository, tool};

/// A pattern for a line that is shown, in which numbers, paths and the processor's name may differ.
fn pattern(shown: &str) -> Regex {
    let varying = Regex::new("[0-9]+(\\.[0-9]+)?|AMD EPYC|/home/me|…| +").unwrap();
    let mut pattern = String::from("^ *");
    let mut rest = shown.trim();
    while let Some(found) = varying.find(rest) {
        pattern += &regex::escape(&rest[..found.start()]);
        pattern += match found.as_str().chars().next() {
            Some(' ') => " +",
            Some('0'..='9') => "[0-9.]+",
            _ => ".*",
        };
        rest = &rest[found.end()..];
    }
    Regex::new(&format!("{pattern}{} *$", regex::escape(rest))).unwrap()
}

fn follow(guide: &str) {
    let (Some(pocl), Some(lit), Some(_)) = (
        opencl_driver("pocl-3.1"),
        tool("lit"),
        tool("test-frameworks"),
    ) else {
        return;
    };
    let ours = Path::new(HARNESS).parent().unwrap().display();
    let path = format!("{ours}:{}/bin:{}", lit.display(), env::var("PATH").unwrap());
    let (project, mut commands) = (Project::new(), 0);
    let text = fs::read_to_string(repository(&format!("docs/guides/{guide}.md"))).unwrap();
    for block in text.split("```").skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').unwrap();
        if let Some((_, file)) = kind.split_once(" file=") {
            project.write(file, body);
            continue;
        }
        assert_eq!(kind, "console");
        for example in format!("\n{body}").split("\n$ ").skip(1) {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let mut shell = project.program("sh");
            shell.env("PATH", &path).env("OCL_ICD_VENDORS", &pocl);
            let ran = Ran::of(shell.arg("-c").arg(format!("exec 2>&1; {line}")));
            assert!(
                !matches!(ran.status, Some(2 | 127)),
                "{line}\n{}",
                ran.stdout
            );
            let mut printed = ran.stdout.lines();
            for wanted in shown
                .lines()
                .filter(|line| !["", "…"].contains(&line.trim()))
            {
                let pattern = pattern(wanted);
                assert!(
                    printed.any(|line| pattern.is_match(line)),
                    "`{line}` printed no {wanted:?}:\n{}",
                    ran.stdout
                );
            }
            commands += 1;
        }
    }
    assert!(commands > 0);
}

#[test]
fn every_guide_shows_what_its_commands_print() {
    for entry in repository("docs/guides").read_dir().unwrap() {
        follow(entry.unwrap().path().file_stem().unwrap().to_str().unwrap());
    }
}
