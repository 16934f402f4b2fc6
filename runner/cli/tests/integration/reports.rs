//! Reports as their readers get them: through a pipe, and in a browser.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Project, Ran, assert_valid_junit, tool};

const HOSTILE: &str = "</script><img src=x onerror='injected=1'><!--<script>injected=2</script>";

fn failing_suite() -> Project {
    let project = Project::new();
    project
        .write("s/harness.toml", "name = 's'\nsuffixes = ['.test']\n")
        .write(
            "s/noise",
            b"\x1B]0;title\x07 ]]\0> \xEF\xBF\xBF \xE9 error: it broke\n",
        )
        .write(
            "s/a.test",
            "# MATRIX: n = 1, 2, 3, 4, 5\n# RUN: not cat %S/noise\n",
        )
        .write("s/typo.test", "# REQUIRES: level-zero\n# RUN: true\n");
    project
}

#[test]
fn a_piped_run_is_plain_text_with_one_entry_for_each_cause() {
    let project = failing_suite();
    let mut command = project.command(["run", "s", "--junit", "junit.xml"]);
    let ran = Ran::of(command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE")).exits(1);
    let ran = ran
        .says("alike: 5 results in 1 test")
        .says("^^^^^^^^^^")
        .says("Failed in ");
    assert!(
        !ran.text()
            .contains(|c: char| c.is_control() && c != '\n' && c != '\t')
    );
    assert_valid_junit(&project, "junit.xml");
}

#[test]
fn a_reader_that_goes_away_costs_no_report() {
    let project = failing_suite();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command(["run", "s", "-v", "--json", "run.json"]);
    let status = command.stdout(writer).stderr(Stdio::null()).status();
    assert_eq!(status.unwrap().code(), Some(1));
    assert_eq!(project.json("run.json")["counts"]["FAIL"], 5);
}

/// The page's title, once Chromium has run its scripts.
fn title_in_chromium(project: &Project, page: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium
        .args([
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--disable-quic",
            "--disable-sync",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"])
        .args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        )
        .arg(format!(
            "--user-data-dir={}",
            project.path("profile").display()
        ))
        .arg(format!("file://{}", project.path(page).display()));
    let ran = harness_process::run(chromium, Some(Duration::from_secs(300)), 1 << 20).unwrap();
    assert!(ran.succeeded(), "{}", ran.ending());
    let title = ran.stdout.split("<title>").nth(1).unwrap();
    title.split("</title>").next().unwrap().to_owned()
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_page_works_with_100_000_results_and_shows_markup_as_text() {
    let Some(_) = tool("chromium") else { return };
    let tests = (0..100_000).map(|number| {
        let (name, code, output) = match number % 1000 {
            0 => (HOSTILE, "FAIL", format!("error: {HOSTILE}")),
            _ => ("", "PASS", String::new()),
        };
        let name = format!("S :: folder{}/{number}{name}", number / 1000);
        json!({"name": name, "code": code, "output": output, "elapsed": number % 99_999})
    });
    let project = Project::new();
    project.write(
        "lit.json",
        json!({"tests": Vec::from_iter(tests)}).to_string(),
    );
    project.harness("import lit.json --out record").exits(0);
    project.harness("report record --html page.html").exits(1);
    let script = format!("<script>{}</script>", include_str!("report_page.js"));
    project.write("driven.html", project.read("page.html") + &script);

    let title = title_in_chromium(&project, "driven.html");
    let bytes = title.split(',').map(|byte| byte.parse().expect(&title));
    let mut seen: Value = serde_json::from_slice(&bytes.collect::<Vec<u8>>()).unwrap();
    // What keeps it quick: only a screenful is drawn.
    assert!(seen["elements"].take().as_u64().unwrap() < 3000);
    assert_eq!(
        seen,
        json!({"elements": null, "all": "100,000 results", "slowest": "folder99/99998",
            "failures": "100 results", "searched": "1 result", "log": format!("error: {HOSTILE}"),
            "alike": "100 results with this cause", "listed": 100, "injected": 0})
    );
}
