//! The real NVRTC, on the bundled kernels and on those of `suites/kernels`.

use std::fs;
use std::path::PathBuf;

use harness_kernels::backend::cuda::Nvrtc;
use harness_kernels::source::{Language, Source, bundled};

use crate::support::{repository, tool};

fn nvrtc() -> Option<Nvrtc> {
    Some(Nvrtc::in_folder(&tool("nvrtc")?.join("nvidia/cuda_nvrtc/lib")).unwrap())
}

#[test]
fn bundled_ptx_is_up_to_date() {
    let Some(nvrtc) = nvrtc() else { return };
    for file in bundled::ALL {
        let current = nvrtc.bundled_ptx(file).unwrap() == file.ptx;
        assert!(
            current,
            "{}.ptx is stale: run ci/generate-kernels",
            file.name
        );
    }
}

/// The tests of `suites/kernels` that require `feature`, each as one case of its matrix.
fn sources(feature: &str) -> Vec<(PathBuf, String)> {
    let folders = fs::read_dir(repository("suites/kernels")).unwrap();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    let sources = files.filter_map(|file| {
        let path = file.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let floating = text.contains("type = float");
        let define = format!("#define T {}\n", if floating { "double" } else { "long" });
        text.contains(feature).then(|| (path, define + &text))
    });
    sources.collect()
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_kernel_suite_compiles_with_nvrtc() {
    let Some(nvrtc) = nvrtc() else { return };
    for (feature, language) in [
        ("compiles-portable", Language::Portable),
        ("compiles-cuda", Language::Cuda),
    ] {
        let sources = sources(feature);
        assert!(sources.len() >= 2);
        for (path, text) in &sources {
            let source = Source::Text {
                language,
                name: path.to_str().unwrap(),
                text,
                options: &[],
            };
            let ptx = nvrtc.ptx(&source).unwrap_or_else(|error| panic!("{error}"));
            assert!(ptx.contains(".entry"), "{}", path.display());
        }
    }
}
