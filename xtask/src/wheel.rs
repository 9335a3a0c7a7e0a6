//! Builds the Python package's wheel, and tests it as it is installed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cargo::{self, Scope};
use crate::emulate::{self, Emulator};
use crate::process::{Run, empty_folder};
use crate::python::Environment;

/// The package's folder in the checkout.
pub const FOLDER: &str = "crates/gpu-python";

/// Builds a wheel with that Cargo profile, and gives its path.
pub fn build(profile: &str) -> Result<PathBuf> {
    let wheels = cargo::target("wheels")?.join(profile);
    empty_folder(&wheels)?;
    let mut maturin = Environment::prepare("package")?.module("maturin");
    maturin.args(["build", "--locked", "--profile", profile, "--out"]).arg(&wheels);
    cargo::without_own_variables(&mut maturin).current_dir(crate::root().join(FOLDER)).run()?;
    Ok(fs::read_dir(&wheels)?.next().context("maturin built no wheel")??.path())
}

/// An environment with such a wheel, and all that its tests need.
pub fn install(profile: &str) -> Result<Environment> {
    let (wheel, environment) = (build(profile)?, Environment::prepare("package")?);
    let arguments = ["install", "--quiet", "--no-deps", "--force-reinstall"];
    environment.module("pip").args(arguments).arg(wheel).run()?;
    Ok(environment)
}

/// The package's tests on the CPU, and those that are quick enough on the emulator too.
pub fn test(scope: Scope, arguments: &[&str]) -> Result<()> {
    let (environment, command) = (install("dev")?, emulate::command(scope)?);
    let pytest = |folder: &Path| {
        let mut pytest = environment.module("pytest");
        pytest.args(["--quiet", "--numprocesses=2"]).args(arguments).current_dir(folder);
        pytest.env("GPU_ACCEL_COMMAND", &command);
        pytest
    };
    let folder = crate::root().join(FOLDER);
    pytest(&folder).env("GPU_ACCEL_DEVICE", "cpu").run()?;
    Emulator::build(scope)?.run(&mut pytest(&folder))
}

/// Dask's tests in network namespaces, with delay and a partition. They need root and iproute2.
pub fn test_over_network() -> Result<()> {
    let mut pytest = install("dev")?.module("pytest");
    pytest.args(["--quiet", "tests/dask_tests/over_network.py"]).env("GPU_ACCEL_DEVICE", "cpu");
    pytest.current_dir(crate::root().join(FOLDER)).run()
}

/// Times `gpu_accel.dask` beside its peers, and prints the table of its page.
pub fn bench_dask() -> Result<()> {
    let mut python = install("release")?.python();
    python.arg("benches/python/dask_suite.py").env("GPU_ACCEL_DEVICE", "cpu").run()
}
