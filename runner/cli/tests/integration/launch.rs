//! Kernel tests in one file: `harness launch` and `%{launch}`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Project, Ran, opencl_driver};

const SAXPY: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
  size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}
";

const COPY: &str = "kernel void copy(global const T *in, global T *out) {
  out[get_global_id(0)] = in[get_global_id(0)];
}
";

const STORE: &str = "kernel void store(global int *out, long at) { out[at] = 1; }\n";

/// A suite whose file `k.cl` holds `source`.
fn project_with(source: &str) -> Project {
    let project = Project::new();
    project.write("harness.toml", "name = \"t\"\nsuffixes = [\".cl\"]\n");
    project.write("k.cl", source);
    project
}

fn launch(project: &Project, flags: &str) -> Ran {
    project.harness(&format!("launch --device host:0 k.cl {flags}"))
}

/// Runs `harness` with PoCL, if that is installed.
fn with_pocl(project: &Project, line: &str) -> Option<Ran> {
    let vendors = opencl_driver("pocl-3.1")?;
    let mut command = project.command(shlex::split(line).unwrap());
    Some(Ran::of(command.env("OCL_ICD_VENDORS", vendors)))
}

/// The results in `r.json` that have this verdict.
fn results(project: &Project, verdict: &str) -> Vec<Value> {
    let all = project.results("r.json").into_iter();
    all.filter(|it| it["verdict"] == verdict).collect()
}

#[test]
fn a_mismatch_shows_decimal_hex_and_distance() {
    let project = project_with(SAXPY);
    let flags = "--range 20 --arg a=2 --arg x=0,1,... --arg y=1";
    launch(&project, &format!("{flags} --expect y=1,3,..."))
        .exits(0)
        .says("y: 20 of 20 match the expected values");
    let near = format!("{flags} --expect y[1]=0x40400003");
    let ran = launch(&project, &near).exits(1);
    let first = "y[1]: expected 3.0000007 (0x40400003), found 3 (0x40400000), 3 ULP off";
    assert_eq!(ran.stderr.lines().next(), Some(first));
    for (tolerance, status) in [
        ("ulp 2.5", 1),
        ("ulp y=3", 0),
        ("abs 1e-7", 1),
        ("abs 1e-6", 0),
    ] {
        launch(&project, &format!("{near} --{tolerance}")).exits(status);
    }
    launch(&project, &format!("{flags} --expect y=1"))
        .exits(1)
        .says("y[8]: ")
        .omits("y[9]: ")
        .says("y: 19 of 20 do not match");
}

#[test]
fn arguments_that_do_not_fit_are_refused_before_any_compiler_runs() {
    let project = project_with(&format!(
        "{SAXPY} kernel void count(global uint *x, uchar n) {{ local int tile[4]; }}
         kernel void odd(local int *tile) {{}}"
    ));
    let saxpy = "--kernel saxpy --range 4";
    let whole = format!("{saxpy} --arg a=2 --arg x=1 --arg y=1");
    let count = "--kernel count --range 4 --group 4";
    for (base, flags, cause) in [
        ("", "--range 4", "with --kernel: saxpy, count, odd"),
        ("", "--kernel saxpi --range 4", "no kernel `saxpi`"),
        ("", "--kernel saxpy", "--range must say"),
        ("", "--kernel count --range 4", "--group must say"),
        ("", "--kernel odd --range 1 --group 1", "inside the kernel"),
        (saxpy, "--arg a=2 --arg y=1", "give it with --arg x="),
        (saxpy, "--arg z=2", "has no parameter `z`"),
        (saxpy, "--arg a=1 --arg a=2", "gives it twice"),
        (saxpy, "--arg a[4]=2", "a value, not a buffer"),
        (saxpy, "--arg a=1,2", "2 values, but it takes 1"),
        (saxpy, "--arg a:int=2", "float, not int"),
        (saxpy, "--arg a=2 --arg x:int=1", "buffer of float, not int"),
        (saxpy, "--arg x=1,2,3", "3 values, but the range needs 4"),
        (saxpy, "--arg x[0]=1", "at least one"),
        (saxpy, "--arg x[99999999999]=1", "at most 16 GiB"),
        (saxpy, "--arg x=file:none.txt", "cannot read none.txt"),
        (saxpy, "--group 3", "do not divide"),
        (count, "--arg x=1 --arg n=256", "from 0 to 255"),
        (&whole, "--expect z=1", "no buffer `z`, only x, y"),
        (&whole, "--expect y=1,2", "2 values for 4 elements"),
        (&whole, "--expect y[4]=1", "last index is 3"),
        (&whole, "--expect y=buffer:y", "another buffer"),
        (&whole, "--expect y=3 --ulp z=1", "`z` has a tolerance"),
        (&whole, "--memory z=host", "no buffer `z`"),
        (&whole, "--reference host", "needs --agree"),
        (&whole, "--then --range 8", "for a smaller launch"),
        (&whole, "--then --arg a=buffer:x", "a value, not a buffer"),
        (&whole, "--then --kernel count --group 4", "uint, not float"),
    ] {
        let line = format!("launch --device host:0 k.cl {base} {flags}");
        let mut command = project.command(line.split_whitespace());
        Ran::of(command.env("CC", "false")).exits(2).says(cause);
    }
}

#[test]
fn a_number_is_never_passed_for_a_pointer_in_ptx() {
    let project = Project::new();
    let ptx = ".entry k(.param .u64 p, .param .u64 n) { ld.param.u64 %a, [p]; st.u64 [%a], 0; }";
    project.write("k.ptx", ptx);
    let launch =
        |flags| project.harness(&format!("launch --device host:0 k.ptx --range 1 {flags}"));
    launch("--arg p=5")
        .exits(2)
        .says("the type of its elements");
    launch("--arg p:ulong=5 --arg n=5")
        .exits(2)
        .says("a number, n:ulong");
    launch("--arg p:ulong=5 --arg n:ulong=5")
        .exits(77)
        .says("cannot run PTX");
}

#[test]
fn guards_catch_a_write_on_either_side() {
    let project = project_with(STORE);
    for (kind, at) in [
        ("device", 4),
        ("device", -1),
        ("shared", 1027),
        ("buffer", 4),
        ("sub-buffer", -1024),
    ] {
        let flags = format!("--range 1 --memory {kind} --arg out[4]=0 --arg at={at}");
        launch(&project, &flags)
            .exits(1)
            .says(&format!("out of bounds at out[{at}]: the last index is 3"));
    }
    launch(&project, "--range 1 --arg out[4] --arg at=3 --expect out=1")
        .exits(1)
        .says("as if never written")
        .says("3 of 4 do not match");
    let short = "-D T=int --range 100000 --arg in=1 --arg out[10]";
    launch(&project_with(COPY), short)
        .exits(1)
        .says("out[10..99999]");
}

#[test]
fn a_large_buffer_is_filled_to_its_end() {
    let flags = "--range 1 --arg out[13000000]=7 --arg at=12999999";
    let expected = "--expect out[0..12999998]=7 --expect out[12999999]=1";
    launch(&project_with(STORE), &format!("{flags} {expected}")).exits(0);
}

#[test]
fn values_come_from_files_and_seeds() {
    let project = project_with(COPY);
    project.write("n.txt", "\u{feff}# shorts\r\n1, -2\r\n\r\n0x7fff \r\n");
    project.write("n.bin", [1, 0, 0xfe, 0xff, 0xff, 0x7f]);
    project.write("bad.txt", "1\n2\nthree\n");
    let copy = |flags: &str| launch(&project, &format!("-D T=short --range 3 {flags}"));
    copy("--arg in=file:n.txt --expect out=raw:n.bin --print out[1]")
        .exits(0)
        .says("out[1] = -2 (0xfffe)\n");
    copy("--arg in=file:bad.txt").exits(2).says("bad.txt:3: ");
    copy("--arg in=file:n.bin").exits(2).says("`raw:`");
    let drawn = |seed| copy(&format!("--arg in=random --print out --seed {seed}")).exits(0);
    assert_eq!(drawn(1).stdout, drawn(1).stdout);
    assert_ne!(drawn(1).stdout, drawn(2).stdout);
}

#[test]
fn a_compiler_error_points_at_the_tests_line() {
    let flags = "-D T=int --range 1 --print out";
    for body in ["out[0] = missing;", "out[0] = clz(1.5f);", "out[0] = 1 2;"] {
        let source =
            format!("// RUN: x \\\r\n// RUN: y\r\nkernel void k(global T *out) {{\r\n{body}\r\n}}");
        let project = project_with(&source);
        let on_pocl = format!("launch --device opencl:0 k.cl {flags}");
        let on_pocl = with_pocl(&project, &on_pocl);
        for ran in on_pocl.into_iter().chain([launch(&project, flags)]) {
            ran.exits(1).says("k.cl:4: error: ");
        }
    }
}

#[test]
fn a_device_without_a_compiler_is_unsupported() {
    let run = "// RUN: %{launch} --range 1 --arg at=0 --expect out=1\n";
    let project = project_with(&format!("// REQUIRES: compiles-portable\n{run}{STORE}"));
    project.write("unguarded.cl", format!("{run}{STORE}"));
    let mut command = project.command("run . --device host:0 --json r.json".split(' '));
    Ran::of(command.env("CC", "no-such-compiler")).exits(3);
    let skipped = results(&project, "UNSUPPORTED");
    for (test, reason) in [
        ("k.cl", "compiles-portable"),
        ("unguarded.cl", "C compiler"),
    ] {
        let result = skipped.iter().find(|it| it["test"] == test).unwrap();
        assert!(
            result["reason"].as_str().unwrap().contains(reason),
            "{result}"
        );
    }
}

#[test]
fn a_matrix_compiles_once_for_all_workers_and_devices() {
    let project = project_with(&format!(
        "// MATRIX: a = 1, 2, 3, 4, 5, 6
         // RUN: %{{launch}} --range 64 --arg a=%{{a}} --arg x=1 --arg y=0 --expect y=%{{a}} --agree\n{SAXPY}"
    ));
    let log = project.path("calls");
    let script = format!(
        "#!/bin/sh\necho \"$@\" >> '{}'\nexec cc \"$@\"\n",
        log.display()
    );
    project.write("counting-cc", script);
    let compiler = project.path("counting-cc");
    fs::set_permissions(&compiler, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = project.command("run k.cl -j4 --json r.json".split(' '));
    Ran::of(command.env("CC", compiler)).exits(0);
    assert_eq!(results(&project, "PASS").len(), 12);
    assert_eq!(project.read("calls").matches("-shared").count(), 1);
}

#[test]
fn agreement_catches_one_flipped_bit_on_one_device() {
    let run = "// RUN: %{launch} --range 64 --arg a=2 --arg x=random --arg y=random --agree\n";
    let project = project_with(&format!("{run}{SAXPY}"));
    project.harness("run k.cl").exits(0);
    project
        .harness("run k.cl --plant result-bit@1 --json r.json")
        .exits(1)
        .says("y[0]: host has ")
        .says("1 ULP off");
    let devices = |verdict| {
        results(&project, verdict)
            .into_iter()
            .map(|it| it["device"].clone())
    };
    assert!(devices("PASS").eq(["host:0"]) && devices("FAIL").eq(["host:1"]));
}

#[test]
fn agreement_that_would_show_nothing_is_an_error() {
    let project = project_with("kernel void idle(global int *out) {}");
    launch(&project, "--range 4 --agree")
        .exits(2)
        .says("`out` was never written");
    launch(
        &project,
        "--range 4 --arg out=1 --agree --reference opencl:0",
    )
    .exits(3);
}

#[test]
fn two_buffers_do_not_match_by_both_staying_blank() {
    let project = project_with(
        "kernel void twice(global int *a, global int *b) { *a = 1; *b = 1; }
         kernel void idle(global int *a, global int *b) {}",
    );
    let flags = "--range 1 --arg b --expect a=buffer:b --kernel";
    launch(&project, &format!("{flags} twice")).exits(0);
    launch(&project, &format!("{flags} idle"))
        .exits(1)
        .says("`b` was never written");
}

#[test]
fn a_crash_on_the_reference_is_not_the_devices() {
    let run = "// RUN: %{launch} --range 1 --arg at=0x1000000000000000 --agree";
    project_with(&format!("// XFAIL: *\n{run}\n{STORE}"))
        .harness("run k.cl --device host:0")
        .exits(1)
        .says("1 UNRESOLVED")
        .says("on the reference, host: the kernel crashed");
}

#[test]
fn a_reference_on_another_driver_runs_in_its_own_process() {
    let project = project_with(
        "// RUN: %{launch} --range 2 --agree same --arg differs --reference opencl:0
         // RUN: %{launch} --range 2 --agree differs --arg same --reference opencl:0
         kernel void k(global int *same, global int *differs) {
           same[get_global_id(0)] = 7;
         #ifdef __OPENCL_VERSION__
           differs[get_global_id(0)] = 1;
         #else
           differs[get_global_id(0)] = 2;
         #endif
         }",
    );
    let Some(ran) = with_pocl(&project, "run k.cl --device host:0") else {
        return;
    };
    ran.exits(1)
        .says("k.cl:2")
        .says("differs[0]: opencl:0 has 1 (0x00000001), found 2");
}

#[test]
fn what_a_kernel_prints_reaches_filecheck_once() {
    let project = project_with(
        r#"// MATRIX: n = 1, 2
        // RUN: %{launch} --range 1 --arg n=%{n} --agree | FileCheck %s -DN=%{n} --implicit-check-not=got
        // CHECK: got [[N]]
        kernel void k(int n, global int *out) { *out = n; printf("got %d\n", n); }"#,
    );
    project.harness("run k.cl -j1 --device host:0").exits(0);
    if let Some(ran) = with_pocl(&project, "run k.cl -j1") {
        ran.exits(0);
    }
}

#[test]
fn a_misfit_a_crash_and_an_endless_loop_each_fail_one_test() {
    let store = |flags| format!("// RUN: %{{launch}} --range 1 --arg out=0 {flags}\n{STORE}");
    let project = project_with(&store("--arg at=0 --expect out=1"));
    project.write("a-misfit.cl", store("--arg at=0.5"));
    project.write("b-crash.cl", store("--arg at=0x1000000000000000"));
    project.write(
        "c-endless.cl",
        "// TIMEOUT: 2\n// RUN: %{launch} --range 1 --arg flag=0
         kernel void spin(volatile global int *flag) { while (*flag == 0) {} }",
    );
    let on_cpu = "run . -j1 --json r.json --device";
    let check = |ran: Ran| {
        ran.exits(1).says("`0.5` is no long").says("SIGSEGV");
        for (verdict, test) in [
            ("UNRESOLVED", "a-misfit.cl"),
            ("FAIL", "b-crash.cl"),
            ("TIMEOUT", "c-endless.cl"),
            ("PASS", "k.cl"),
        ] {
            let tests = results(&project, verdict).into_iter();
            assert!(tests.map(|it| it["test"].clone()).eq([test]), "{verdict}");
        }
    };
    check(project.harness(&format!("{on_cpu} host:0")));
    if let Some(ran) = with_pocl(&project, &format!("{on_cpu} opencl:cpu")) {
        check(ran);
    }
}

#[test]
fn no_tolerance_covers_an_element_that_was_never_written() {
    let project = project_with(
        "kernel void k(global T *out, T value, int items) {
           if (get_global_id(0) < items) out[get_global_id(0)] = value;
         }",
    );
    for number in ["half", "float", "double"] {
        let flags = format!("-D T={number} --range 4 --arg value=0 --expect out=0 --abs 1e9");
        launch(&project, &format!("{flags} --arg items=4")).exits(0);
        launch(&project, &format!("{flags} --arg items=3"))
            .exits(1)
            .says("out[3]")
            .says("never written");
    }
    let by_chance = "--arg value=0xaaaa --arg items=4 --expect out=-0.05 --abs 0.01";
    launch(&project, &format!("-D T=half --range 4 {by_chance}")).exits(0);
}

#[test]
fn a_header_that_an_option_brings_in_is_read_each_time() {
    for isolate in ["", "--isolate"] {
        let project = project_with(
            "// MATRIX: v = 1, 2
             // RUN: echo '#define V %{v}' > v.h
             // RUN: %{launch} --range 1 --build-option -imacros --build-option v.h --expect out=%{v}
             kernel void k(global int *out) { *out = V; }",
        );
        let line = format!("run k.cl --device host:0 -j1 {isolate}");
        project.harness(&line).exits(0).says("2 PASS");
    }
}

#[test]
fn one_value_makes_a_list_of_one() {
    launch(
        &project_with(COPY),
        "-D T=int --range 1 --arg in[]=4 --expect out=4",
    )
    .exits(0);
}

#[test]
fn a_macro_makes_the_head_and_the_ids_begin_at_the_offset() {
    let project = project_with(
        "#define KERNEL(T) kernel void ids_##T(global T *out)
         KERNEL(int) { out[get_global_id(0) - get_global_offset(0)] = get_global_id(0); }
         KERNEL(long) { out[get_global_id(0) - get_global_offset(0)] = -get_global_id(0); }",
    );
    // The last of the groups of 300 items is a smaller one.
    let flags = "--kernel ids_int --range 300 --offset 7 --expect out=7,8,... \
                 --then --kernel ids_long --arg out --expect out=-7,-8,... \
                 --then --range 300 --expect out=0,-1,...";
    launch(&project, flags).exits(0);
    with_pocl(&project, &format!("launch --device opencl:0 k.cl {flags}")).map(|ran| ran.exits(0));
    launch(
        &project,
        "--kernel ids_int --range 4 --offset 1,2 --expect out=0",
    )
    .exits(2)
    .says("a number for each dimension");
}

#[test]
fn a_test_may_only_build() {
    let project = project_with("int helper(void) { return ANSWER; }\n");
    launch(&project, "--build-only -D ANSWER=1")
        .exits(0)
        .says("k.cl builds");
    launch(&project, "--build-only")
        .exits(1)
        .says("k.cl:1: error");
    for unused in ["--expect out=1", "--then --range 1"] {
        launch(&project, &format!("--build-only -D ANSWER=1 {unused}")).exits(2);
    }
}

#[test]
fn tests_compile_while_another_holds_the_device() {
    let project = Project::new();
    project.write("harness.toml", "");
    // This compiler goes on only when it runs for both tests at once.
    let meet = "#!/bin/sh\n[ \"$1\" = --version ] && exit\ntouch \"$0.$$\"\n\
                until [ $(ls \"$0\".* | wc -l) -ge 2 ]; do sleep 0.1; done\nexec cc \"$@\"\n";
    project.write("meet", meet);
    fs::set_permissions(project.path("meet"), fs::Permissions::from_mode(0o755)).unwrap();
    for n in [1, 2] {
        let run = format!("// RUN: %{{launch}} --range 1 --expect out={n}");
        project.write(
            format!("{n}.test"),
            format!("{run}\nkernel void k(global int *out) {{ *out = {n}; }}"),
        );
    }
    let mut command =
        project.command("run . --device host:0 -j2 --device-jobs 1 --timeout 120".split(' '));
    Ran::of(command.env("CC", project.path("meet")))
        .exits(0)
        .says("2 PASS");
    let files = project
        .path("")
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().file_name());
    assert_eq!(
        files
            .filter(|it| it.to_string_lossy().starts_with("meet."))
            .count(),
        2
    );
}
