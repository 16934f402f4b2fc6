use std::path::Path;

use harness_model::Outcome;

use crate::entry::Entry;
use crate::{Naming, Night, read_results};

fn read(text: &str) -> Night {
    read_results(Path::new("out/q.report"), text, &Naming::default()).unwrap()
}

/// `NAME VERDICT` for each result, with the reason of a skip and a mark on a crash.
fn summary(night: &Night) -> String {
    let line = |entry: &Entry| {
        let judgement = entry.judgement();
        let detail = match judgement.outcome {
            Outcome::NotRun => format!(" ({})", judgement.reason),
            Outcome::Crashed => " (crashed)".into(),
            _ => String::new(),
        };
        format!("{} {}{detail}", entry.name, entry.verdict)
    };
    Vec::from_iter(night.entries.iter().map(line)).join(", ")
}

#[test]
fn googletests_xml_and_json_agree() {
    let xml = read(
        r#"<?xml version="1.0"?><testsuites name="AllTests"><testsuite name="Big/Q">
        <testcase name="A/0" status="run" result="completed" time="0.5"/>
        <testcase name="B" status="run" result="completed"><failure><![CDATA[q.cpp:3
Expected: (n) < (2)]]></failure></testcase>
        <testcase name="C" status="run" result="skipped"><skipped>q.cpp:4&#10;no fp64</skipped></testcase>
        <testcase name="E" status="run" result="skipped" timestamp="1970-01-01T00:00:00.000"/>
        <testcase name="DISABLED_D" status="notrun" result="suppressed"/>
        </testsuite></testsuites>"#,
    );
    let json = read(
        r#"{"testsuites": [{"name": "Big/Q", "testsuite": [
        {"name": "A/0", "status": "RUN", "result": "COMPLETED", "time": "0.5s"},
        {"name": "B", "status": "RUN", "failures": [{"failure": "q.cpp:3\nExpected: (n) < (2)"}]},
        {"name": "C", "status": "RUN", "result": "SKIPPED", "skipped": [{"message": "q.cpp:4\nno fp64"}]},
        {"name": "E", "status": "RUN", "result": "SKIPPED", "timestamp": "1970-01-01T00:00:00Z"},
        {"name": "DISABLED_D", "status": "NOTRUN", "result": "SUPPRESSED"}]}]}"#,
    );
    for night in [xml, json] {
        assert_eq!(
            summary(&night),
            "q/Big/Q.A/0 PASS, q/Big/Q.B FAIL, q/Big/Q.C UNSUPPORTED (no fp64), \
             q/Big/Q.E FAIL, q/Big/Q.DISABLED_D UNSUPPORTED (disabled)"
        );
        assert_eq!(night.entries[0].seconds, 0.5);
        assert_eq!(
            night.entries[1].output,
            "q.cpp:3: Failure\nExpected: (n) < (2)"
        );
    }
}

#[test]
fn catch2s_three_reporters_agree_and_a_crash_leaves_the_run_incomplete() {
    let xml = read(
        r#"<Catch2TestRun name="c"><TestCase name="a, b/c"><OverallResult success="true"/></TestCase>
        <TestCase name="copy"><Section name="big"><Expression success="false" type="REQUIRE" filename="c.cpp" line="8">
        <Original>n==3</Original><Expanded>2 == 3</Expanded></Expression></Section><OverallResult success="false"/></TestCase>
        <TestCase name="fp64"><Skip>skipped</Skip><OverallResult success="true"/></TestCase>
        <TestCase name="segv"><FatalErrorCondition>SIGSEGV - Segmentation violation signal</FatalErrorCondition>
        <OverallResult success="false"/></TestCase></Catch2TestRun>"#,
    );
    let junit = read(
        "<testsuites><testsuite hostname='tbd'><testcase classname='c.global' name='a, b/c'/>\
         <testcase name='copy/small'/><testcase name='copy/big'><failure>\nFAILED:\n  REQUIRE( n==3 )\n\
         with expansion:\n  2 == 3\nat c.cpp:8\n</failure></testcase>\
         <testcase name='fp64'><skipped>SKIPPED\nskipped\nat c.cpp:9</skipped></testcase>\
         <testcase name='segv'><error>FAILED:\nSIGSEGV - Segmentation violation signal\nat c.cpp:9</error>\
         </testcase></testsuite></testsuites>",
    );
    assert_eq!(xml.entries[1].output.trim(), junit.entries[1].output.trim());
    let case = |name, kind| {
        format!(
            r#"{{"test-info": {{"name": "{name}"}}, "totals": {{"assertions": {{"{kind}": 1}}}}}}"#
        )
    };
    let cases = [
        ("a, b/c", "passed"),
        ("copy", "failed"),
        ("fp64", "skipped"),
        ("segv", "failed"),
    ];
    let json = read(&format!(
        r#"{{"metadata": {{"name": "c"}}, "test-run": {{"test-cases": [{}"#,
        cases.map(|(name, kind)| case(name, kind)).join(",")
    ));
    for night in [xml, junit, json] {
        assert_eq!(
            summary(&night),
            "c/a, b/c PASS, c/copy FAIL, c/fp64 UNSUPPORTED (skipped), c/segv FAIL (crashed)"
        );
        assert!(night.gaps[0].contains("crashed in `segv`"));
    }
}

#[test]
fn a_program_that_ctest_could_not_start_is_no_skip() {
    let night = read(
        r#"<testsuite name="(empty)"><testcase name="a/b" status="run"/>
        <testcase name="mute" status="fail"><failure message=""/></testcase>
        <testcase name="slow" status="fail"><failure message="Timeout"/></testcase>
        <testcase name="skip" status="notrun"><skipped message="SKIP_RETURN_CODE=77"/><system-out>no fp64</system-out></testcase>
        <testcase name="off" status="disabled"/>
        <testcase name="gone" status="notrun"><skipped message="Unable to find executable"/></testcase></testsuite>"#,
    );
    assert_eq!(
        summary(&night),
        "q/a/b PASS, q/mute FAIL, q/slow TIMEOUT, q/skip UNSUPPORTED (no fp64), \
         q/off UNSUPPORTED (Disabled), q/gone UNRESOLVED"
    );
    assert_eq!(night.entries[1].judgement().signature, "");
}

#[test]
fn ctests_dashboard_output_is_unpacked() {
    use base64::Engine;
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(b"error: wrong sum\n", 6);
    let night = read(&format!(
        r#"<Site><Testing><TestList><Test>./a</Test></TestList><Test Status="failed"><Name>a</Name><Results>
        <NamedMeasurement name="Exit Code"><Value>SEGFAULT</Value></NamedMeasurement>
        <Measurement><Value encoding="base64" compression="gzip">{}</Value></Measurement>
        </Results></Test></Testing></Site>"#,
        base64::engine::general_purpose::STANDARD.encode(packed)
    ));
    assert_eq!(summary(&night), "q/a FAIL (crashed)");
    assert_eq!(night.entries[0].output, "error: wrong sum\n");
}

#[test]
fn the_golden_file_of_opencl_cts_keeps_the_worst_of_a_case() {
    let night = read(r#"{"test_api": {"": {"a": "pass", "b": "skip"}, "-w": {"a": "fail"}}}"#);
    assert_eq!(
        summary(&night),
        "test_api/a FAIL, test_api/b UNSUPPORTED (skipped)"
    );
}

#[test]
fn each_status_of_deqp_runner_has_a_verdict() {
    let night = read(
        "name,status,time\na,Warn,0.1\nb,Crash,1\nc,KnownFlake,1\nd,ExpectedFail,1\n\
         e,UnexpectedImprovement(Pass),1\nf,Missing,0\n\"g, h\";Timeout;60,5\n\
         program@execute@store@i,Fail,1\nprogram@execute@store@i@part 1,Fail,0\nprogram@build@j,Pass,1\n",
    );
    assert_eq!(
        summary(&night),
        "q/a PASS, q/b FAIL (crashed), q/c FLAKYPASS, q/d XFAIL, q/e XPASS, q/f UNRESOLVED, \
         q/g, h TIMEOUT, i.cl/part 1 FAIL, j.cl/build PASS"
    );
    let cut = read_results(Path::new("r.csv"), "a,Pass,1\nb,Fa", &Naming::default());
    assert_eq!(cut.unwrap_err().place.unwrap().line, 2);
}
