//! Lints each crate by itself, and each feature alone.
//!
//! In a build of the whole workspace, a crate may lean on a feature that only another asks for.

use anyhow::Result;

use crate::cargo::cargo;
use crate::layers::{FACADE, published};
use crate::process::Run;

/// What candle's `cuda` feature asks of cudarc. Our `candle-cuda` itself needs a toolkit to build.
const CANDLE_CUDA: [&str; 6] =
    ["cublaslt", "curand", "f16", "f8", "cuda-version-from-build-system", "dynamic-linking"];

pub fn run() -> Result<()> {
    for name in published() {
        lint(name, "")?;
    }
    // The layers only pass these on.
    lint("gpu-formats", "hdf5")?;
    lint("gpu-formats", "parquet")?;
    // This turns `gpu` on in every layer.
    lint(FACADE, "gpu")?;
    lint(FACADE, "candle")?;
    let cudarc = CANDLE_CUDA.map(|feature| format!("cudarc/{feature}")).join(",");
    lint("gpu-sys", &format!("gpu,{cudarc}"))
}

fn lint(package: &str, features: &str) -> Result<()> {
    let mut clippy = cargo(&["clippy", "--package", package, "--no-default-features"]);
    clippy.args(["--features", features, "--", "-Dwarnings"]).run()
}
