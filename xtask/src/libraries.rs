//! Loads NVIDIA's own libraries, of each CUDA release that we serve, through our loader, and checks
//! our declarations against their headers.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{Artifacts, Scope};
use crate::process::{cannot_start, expect_success};
use crate::python::Environment;

/// Each library as the loader names it, and its wheel.
const LIBRARIES: [(&str, &str); 4] = [
    ("NVRTC", "nvidia-cuda-nvrtc"),
    ("cuBLAS", "nvidia-cublas"),
    ("cuSOLVER", "nvidia-cusolver"),
    ("cuFFT", "nvidia-cufft"),
];

pub fn run(scope: Scope) -> Result<()> {
    let built = Artifacts::of(scope.cargo("build", "gpu-sys").args(["--example", "libraries"]))?;
    for release in ["cuda12", "cuda13.0", "cuda13"] {
        let environment = Environment::prepare(release)?;
        crate::headers::check(&environment)?;
        // Only what activating an environment sets may lead the loader to it.
        let mut example = Command::new(built.executable("libraries")?);
        example.env_clear().env("VIRTUAL_ENV", &environment.folder);
        let output = example.output().with_context(|| cannot_start(&example))?;
        let report = String::from_utf8(output.stdout)?;
        println!("{release}:\n{report}{}", String::from_utf8_lossy(&output.stderr));
        expect_success(&example, output.status)?;

        for (library, wheel) in LIBRARIES {
            let version = pinned(&environment.requirements, wheel)
                .with_context(|| format!("{release}.txt pins no version of {wheel}"))?;
            let start = format!("{library} {version}:");
            let folder = environment.folder.display();
            let is_expected =
                |line: &str| line.starts_with(&start) && line.contains(&format!(" from {folder}"));
            ensure!(report.lines().any(is_expected), "expected {library} {version} from {folder}");
        }
    }
    Ok(())
}

/// The major and minor version that `requirements` gives to `wheel`, with or without `-cu12`.
fn pinned(requirements: &str, wheel: &str) -> Option<String> {
    let (_, version) =
        requirements.lines().find(|line| line.starts_with(wheel))?.split_once("==")?;
    Some(version.split('.').take(2).collect::<Vec<_>>().join("."))
}
