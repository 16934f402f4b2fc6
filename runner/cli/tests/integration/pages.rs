//! The HTML pages, used in a browser as a reader would.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::support::Project;

const HOSTILE: &str = "</script><img src=x onerror='injected=1'><!--<script>injected=2</script>";

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_page_works_with_100_000_results_and_shows_markup_as_text() {
    let project = Project::new();
    let Some(mut page) = Browser::start(&project) else {
        return;
    };
    let tests = (0..100_000).map(|number| {
        let (name, code, output) = match number % 1000 {
            0 => (HOSTILE, "FAIL", format!("error: {HOSTILE}")),
            _ => ("", "PASS", String::new()),
        };
        let name = format!("S :: folder{}/{number}{name}", number / 1000);
        json!({"name": name, "code": code, "output": output, "elapsed": number % 99_999})
    });
    project.write(
        "lit.json",
        json!({"tests": Vec::from_iter(tests)}).to_string(),
    );
    project.harness("import lit.json --out record").exits(0);
    project.harness("report record --html page.html").exits(1);
    page.open("page.html");
    // What keeps it quick: only a screenful is drawn.
    assert!(page.value("$$('*').length").as_u64().unwrap() < 3000);
    assert_eq!(page.text("#result-count"), "100,000 results");
    assert_eq!(page.text("#slowest .name"), "folder99/99998");
    page.click("input[value=PASS]");
    assert_eq!(page.text("#result-count"), "100 results");
    page.set("#search", "FOLDER7/ onerror");
    assert_eq!(page.text("#result-count"), "1 result");
    page.click("#map td button");
    assert_eq!(page.text("#results pre"), format!("error: {HOSTILE}"));
    page.click("button[data-cause]");
    assert_eq!(page.text("#result-count"), "100 results with this cause");
    page.click("#more-results");
    assert_eq!(page.value("$('#results').children.length"), 100);
    assert_eq!(page.value("window.injected ?? $$('img').length"), 0);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn every_view_survives_reload_and_back_and_counts_as_the_json_does() {
    let project = Project::new();
    let Some(mut page) = Browser::start(&project) else {
        return;
    };
    let device = |index| json!({"id": format!("hip:{index}"), "type": "gpu", "name": "RX 6700 XT"});
    project
        .write(
            "hip.json",
            json!({"format": 1, "devices": Vec::from_iter((0..12).map(device))}).to_string(),
        )
        .write("s/harness.toml", "name = 'ours'")
        .write(
            "s/usm/copy.test",
            "MATRIX: n = 1, 2\nRUN: %{run} test %{n} = 1\n",
        )
        .write("s/range/a.test", "RUN: %{run} true\n");
    let run = "run s --inventory hip.json --html page.html";
    project.harness(&format!("{run} --json run.json")).exits(1);
    page.open("page.html");
    let counts = &project.json("run.json")["counts"];
    let badges = ["PASS", "FAIL"].map(|verdict| format!("{} {verdict}", counts[verdict]));
    assert_eq!(page.value("texts('.counts .badge')"), json!(badges));
    assert_eq!(
        page.text("#result-count"),
        format!("{} results", project.results("run.json").len())
    );

    let look = |page: &mut Browser| {
        page.value("[$('#result-count').textContent, $('#folder').value, $('input[value=PASS]').checked, texts('#results [open] .name')]")
    };
    let mut views = vec![look(&mut page)];
    page.set("#folder", "usm/");
    views.push(look(&mut page));
    page.click("input[value=PASS]");
    views.push(look(&mut page));
    page.click("#map td button");
    views.push(look(&mut page));
    assert_eq!(views[1][0], "24 results");
    assert_eq!(
        views[3],
        json!([
            "1 result of usm/copy.test on hip:0",
            "usm/",
            false,
            ["usm/copy.test [n=2]"]
        ])
    );
    assert_eq!(
        page.value("document.activeElement === $('#results summary')"),
        true
    );
    page.click("#results .copy");
    page.wait_for("$('#results .copy').textContent === 'Copied'");
    page.reload();
    while let Some(view) = views.pop() {
        assert_eq!(look(&mut page), view);
        if !views.is_empty() {
            page.back();
        }
    }

    for printed in [
        "FAIL  usm/copy.test [n=2]  hip:3",
        "copy.test[n=2]@hip:amd:RX 6700 XT#3",
        "--> s/usm/copy.test:2 n=2 hip:3",
        "ours :: range/a.test hip:3",
    ] {
        page.set("#search", printed);
        assert_eq!(page.text("#result-count"), "1 result", "{printed}");
    }
    let scrolled = "const left = () => $('#map tbody th').getBoundingClientRect().left, before = left();
        $('.scroll').scrollLeft = 300; [$('.scroll').scrollLeft > 100, Math.abs(left() - before) < 5]";
    assert_eq!(page.value(scrolled), json!([true, true]));

    project.harness(&format!("{run} --shard 2/2"));
    page.open("page.html");
    assert!(
        page.value("document.body.innerText")
            .as_str()
            .unwrap()
            .contains("only shard 2 of 2")
    );
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_triage_page_says_what_the_terminal_and_the_json_say() {
    let project = Project::new();
    let Some(mut page) = Browser::start(&project) else {
        return;
    };
    project.write(
        "hip.json",
        r#"{"format":1,"devices":[{"id":"hip:0","type":"gpu","driver":"6.0"}]}"#,
    );
    project.write(
        "e/hip.toml",
        "[[expect]]\ntests = ['known']\nreason = 'An old bug.'\n",
    );
    for night in 1..=10 {
        let test = |name: &str, error: Option<&str>, elapsed: f64| {
            let code = if error.is_some() { "FAIL" } else { "PASS" };
            json!({"name": format!("S :: {name}"), "code": code, "output": error.unwrap_or_default(), "elapsed": elapsed})
        };
        let tests = [
            test("broken", (night > 5).then_some("error: bad sum"), 1.0),
            test(
                "known",
                Some(if night < 10 {
                    "error: bad sum"
                } else {
                    "error: lost"
                }),
                1.0,
            ),
            test("once", (night == 4).then_some("error: torn row"), 1.0),
            test("slow", None, if night > 5 { 3.0 } else { 2.0 }),
        ];
        project.write("lit.json", json!({ "tests": tests }).to_string());
        let started = format!(
            "--started 2026-03-{night:02}T02:00:00Z --label mesa=c{}",
            night / 6
        );
        project
            .harness(&format!(
                "import lit.json --inventory hip.json {started} --out runs/{night}"
            ))
            .exits(0);
    }
    let ran = project
        .harness("triage runs --expectations e --html t.html --json t.json")
        .exits(0);
    let triage = project.json("t.json");
    page.open("t.html");
    let mut ran = ran
        .says("flaky (1 of 10 nights)")
        .says("fails differently")
        .says("50% slower since 6 March");
    for text in page
        .value("texts('#headline, .finding, h3 .extent, .rule')")
        .as_array()
        .unwrap()
    {
        ran = ran.says(text.as_str().unwrap());
    }
    let items = |list: &Value| list.as_array().unwrap().clone();
    let rows = items(&triage["groups"])
        .into_iter()
        .flat_map(|group| items(&group["rows"]));
    let wanted = rows.map(|row| {
        let runs = row["history"].as_object().unwrap().len();
        json!([
            row["failures"],
            row["failures"],
            runs,
            items(&row["steps"]).len(),
            items(&row["rules"]).len(),
            row["tests"][0]["test"]
        ])
    });
    let shown = "$$('.row').map((row) => [parseInt($('.extent', row).textContent), $$('.fail', row).length, $$('rect', row).length,
        $$('.step', row).length, $$('.rule', row).length, $('dd', row).textContent.split(' ')[0]])";
    assert_eq!(page.value(shown), Value::from_iter(wanted));
    assert_eq!(
        page.value("$$('.speed circle').length"),
        items(&triage["slowdowns"][0]["values"]).len()
    );
    assert_eq!(page.text("#changes pre"), triage["changes"][0]["diff"]);
    page.set("#search", "FAIL once");
    assert!(
        page.text("#results summary")
            .as_str()
            .unwrap()
            .contains("runs/4 2026-03-04 02:00 mesa=c0")
    );

    page.click("#group-2 .link");
    page.reload();
    page.wait_for("document.activeElement.id === 'group-2'");
    page.back();
    assert_eq!(page.text("#result-count"), "1 result");

    project.write(
        "lit.json",
        r#"{"tests": [{"name": "S :: a", "code": "PASS"}]}"#,
    );
    project.harness("import lit.json --out green").exits(0);
    project.harness("triage green --html t.html").exits(0);
    page.open("t.html");
    assert_eq!(page.text("#headline"), "1 run, 1 result: no failures");
}
