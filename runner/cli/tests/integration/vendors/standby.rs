//! How long a GPU's probe stays.

use super::doubles::Double;
use crate::programs::googletest;
use crate::scenario::{processes_of, suite};

/// Succeeds if the runner, which is its parent, has that many probes.
const COUNT: &str = r#"children=$(cat /proc/$PPID/task/*/children)
test "$(for child in $children; do grep -a __probe /proc/$child/cmdline; done | wc -l)" = "$1""#;

#[test]
fn a_probe_stays_for_the_first_test_unless_that_is_exclusive() {
    let Some(cuda) = Double::cuda() else { return };
    let project = suite(&[
        ("a", "RUN: %{run} sh %S/count.sh 1"),
        ("b", "RUN: %{run} sh %S/count.sh 0"),
        ("c", "EXCLUSIVE: device\nRUN: %{run} sh %S/count.sh 0"),
        ("d", "RUN: sh %S/count.sh 1"),
    ]);
    project.write("s/count.sh", COUNT);
    for tests in ["s/a.test s/b.test", "s/c.test", "s/d.test"] {
        let line = format!("run -j1 --device cuda:0 {tests}");
        cuda.harness(&project, &line).exits(0);
        assert_eq!(processes_of(&project), []);
    }
}

#[test]
fn a_probe_stays_for_every_process_of_a_test_program() {
    let (Some(cuda), Some(project)) = (Double::cuda(), googletest::suite("")) else {
        return;
    };
    project.write("count.sh", format!("{COUNT} && shift && exec \"$@\""));
    let wrapper = format!("sh {} 1", project.path("count.sh").display());
    let line = format!("run s -j1 --device cuda:0 --filter Order --isolate --wrap '{wrapper}'");
    cuda.harness(&project, &line).exits(0).says("2 PASS");
    assert_eq!(processes_of(&project), []);
}
