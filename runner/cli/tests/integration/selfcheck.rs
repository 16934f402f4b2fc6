//! `harness selfcheck` passes on the bundled suites, and fails on suites that deserve it.

use harness_kernels::fault::Fault;

use crate::support::{Project, repository, suite_folders};

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_bundled_suites_catch_every_fault() {
    let count = Fault::all().count();
    let ran = Project::new().harness("selfcheck").exits(0);
    ran.says(&format!("{count} of {count} faults caught"))
        .says("by range/sampled.test");
}

/// Suites in which `range/empty.test` and a bystander run these checks.
fn suites(empty: &str, bystander: &str) -> Project {
    let project = Project::new();
    project.write(
        "suites/harness.toml",
        "name = 'small'\nsuffixes = ['.test']\n",
    );
    for folder in suite_folders() {
        project.write(
            format!("suites/{folder}/other.test"),
            "RUN: %{check} health\n",
        );
    }
    project.write("suites/range/empty.test", format!("RUN: {empty}\n"));
    project.write("suites/usm/bystander.test", format!("RUN: {bystander}\n"));
    project
}

const EMPTY: &str = "%{check} range --size 0";
const HEALTH: &str = "%{check} health";
const SELFCHECK: &str = "selfcheck --suites suites range-empty-runs";

#[test]
fn a_catch_names_its_test_and_signature_and_the_record_its_fault() {
    let project = suites(EMPTY, HEALTH);
    let ran = project
        .harness(&format!("{SELFCHECK} --out records"))
        .exits(0);
    ran.says("CAUGHT  range-empty-runs")
        .says("by range/empty.test (2); 14 unrelated results green")
        .says("as items ran in an empty range");
    project
        .harness("report records/range-empty-runs")
        .exits(1)
        .says("range-empty-runs");
}

#[test]
fn a_test_that_cannot_fail_misses_its_fault() {
    let ran = suites(HEALTH, HEALTH).harness(SELFCHECK).exits(1);
    ran.says("MISSED  range-empty-runs")
        .says("no test that matches `range/empty` ended in FAIL");
}

#[test]
fn a_failure_for_another_reason_is_no_catch() {
    let project = suites(&format!("{EMPTY} 2> /dev/null"), HEALTH);
    project
        .harness(SELFCHECK)
        .exits(1)
        .says("the signature should match");
}

#[test]
fn an_unrelated_failure_spoils_a_catch() {
    let ran = suites(EMPTY, EMPTY).harness(SELFCHECK).exits(1);
    ran.says("SPILLS")
        .says("an unrelated test became FAIL: usm/bystander.test");
}

#[test]
fn suites_that_fail_without_a_fault_prove_nothing() {
    let ran = suites(EMPTY, &format!("not {HEALTH}"))
        .harness(SELFCHECK)
        .exits(1);
    ran.says("not clean")
        .says("usm/bystander.test")
        .omits("CAUGHT");
}

#[test]
fn the_manual_lists_every_fault_and_check() {
    let page = |name| std::fs::read_to_string(repository(name)).unwrap();
    let (faults, checks) = (page("docs/faults.md"), page("docs/checks.md"));
    for name in Fault::all().map(Fault::name) {
        assert!(faults.contains(&format!("`{name}`")), "{name}");
    }
    for check in harness_kernels::check_command().get_subcommands() {
        assert!(
            checks.contains(&format!("`{}`", check.get_name())),
            "{check}"
        );
    }
}
