//! Tests through the real binary. Those marked `#[ignore]` need heavy tools and run in `ci/full`.

mod bandwidth;
mod doctor;
mod filecheck;
mod honesty;
mod import;
mod launch;
mod lint;
mod lit;
mod nightly;
mod ptx;
mod release;
mod reports;
mod resuming;
mod running;
mod scenario;
mod selfcheck;
mod shell;
mod slurm;
mod stages;
mod suites;
mod support;
mod survival;
mod sycl;
mod sycl_e2e;
mod triage;
mod vendors;
