//! Random kernels in the portable subset, for which the host is the reference.

mod construct;
mod generate;
mod operations;
mod print;
mod races;
mod shrink;
mod tree;

use std::ops::Range;

use harness_model::{Api, Verb};
use tree::Kernel;

use crate::{Candidate, Constructs, Generator, Test};

/// Keeps the host from optimising a pack, which would take longer than all else in a search. A kernel
/// that fails is built alone, without this. Only the host's prelude defines that macro.
const QUICK_REFERENCE: &str = "#ifdef HARNESS_RUN_IN_TURN\n#pragma GCC optimize(\"O0\")\n#endif\n";

pub struct Kernels;

impl Generator for Kernels {
    fn name(&self) -> &'static str {
        "kernels"
    }

    fn weight(&self) -> u32 {
        9
    }

    fn generate(&self, seed: u64, number: u64) -> Box<dyn Candidate> {
        Box::new(generate::kernel(seed, number))
    }

    fn pack(&self, seed: u64, numbers: Range<u64>, api: Api) -> Vec<Test> {
        let mut text = String::from(if api == Api::Host {
            ""
        } else {
            QUICK_REFERENCE
        });
        let mut tests = Vec::new();
        for number in numbers {
            let name = format!("k{number}");
            let mut test = generate::kernel(seed, number).named(&name, api);
            text += &test.text;
            test.arguments.extend(["--kernel".into(), name]);
            tests.push(test);
        }
        tests
            .iter_mut()
            .for_each(|test| test.text.clone_from(&text));
        tests
    }
}

impl Kernel {
    fn named(&self, name: &str, api: Api) -> Test {
        let option = match (self.is_optimised, api) {
            // The reference is built with -O2, and agreement with itself would show nothing.
            (true, Api::Host) => Some("-O3"),
            (true, _) => None,
            (false, Api::Host | Api::Hip) => Some("-O0"),
            (false, Api::Cuda) => Some("--device-debug"),
            (false, Api::OpenCl | Api::LevelZero) => Some("-cl-opt-disable"),
        };
        let (text, arguments) = print::print(self, name);
        Test {
            verb: Verb::Launch,
            text,
            arguments,
            build_options: option.into_iter().map(String::from).collect(),
        }
    }
}

impl Candidate for Kernel {
    fn test(&self, api: Api) -> Test {
        self.named("k", api)
    }

    fn smaller(&self) -> Vec<Box<dyn Candidate>> {
        self.variants()
            .into_iter()
            .map(|variant| Box::new(variant) as _)
            .collect()
    }

    fn constructs(&self) -> Constructs {
        self.used_constructs()
    }

    fn without(&self, construct: &str) -> Option<Box<dyn Candidate>> {
        Some(Box::new(self.lacking(construct)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PACK;

    #[test]
    fn generated_kernels_are_free_of_races_and_use_every_construct() {
        let mut seen = Constructs::new();
        for number in 0..400 {
            let kernel = generate::kernel(1, number);
            assert!(
                races::is_race_free(&kernel.body),
                "{}",
                kernel.test(Api::Host).text
            );
            seen.extend(kernel.constructs());
        }
        let named = include_str!("construct.rs").matches("pub const").count();
        assert_eq!(seen.len(), named, "{seen:?}");
    }

    /// With an option that might read a file, each kernel would build its whole pack again.
    #[test]
    fn a_pack_is_built_once_at_each_level_of_optimisation() {
        for (&api, pack) in Api::ALL.iter().flat_map(|api| [(api, 0), (api, 3)]) {
            let test = Kernels.pack(1, pack * PACK..pack * PACK + 1, api).remove(0);
            let is_kept = harness_source::is_self_contained(&test.text, &test.build_options);
            assert!(is_kept, "{api}: {:?}", test.build_options);
        }
    }

    #[test]
    fn a_construct_can_be_taken_out() {
        for kernel in (0..60).map(|number| generate::kernel(2, number)) {
            for construct in kernel.constructs() {
                let rest = kernel.lacking(construct).unwrap();
                assert!(!rest.constructs().contains(construct), "{construct}");
                assert!(races::is_race_free(&rest.body));
            }
        }
    }

    #[test]
    fn shrinking_comes_to_an_end() {
        let mut kernel = generate::kernel(3, 0);
        let steps =
            (0..2000).take_while(|_| kernel.variants().pop().map(|last| kernel = last).is_some());
        assert!(steps.count() < 2000);
        assert!(kernel.body.is_empty());
    }
}
