//! Makes `target/gpu-bundle`: a folder that tests and times us on a GPU machine, without Rust.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench;
use crate::cargo::{self, Artifacts, Scope};
use crate::emulate::Emulator;
use crate::process::{Run, empty_folder};
use crate::python::Environment;

const MAX_BYTES: u64 = 50_000_000;

const SCRIPTS: [(&str, &str); 3] = [
    ("run.sh", "xtask/gpu_bundle.sh"),
    ("python/harness.py", "benches/python/harness.py"),
    ("python/gpu_peers.py", "benches/python/gpu_peers.py"),
];

pub fn run() -> Result<()> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "the bundle is for Linux on x86-64, and must be built there"
    );
    // The tests keep their overflow checks and debug assertions, and are those that `cargo test` built.
    let tests = Artifacts::of(&mut Scope::Workspace.suite("build"))?;
    let programs = [
        ("suite", tests.executable("suite")?),
        ("solver", tests.executable("solver")?),
        ("gpu-accel", bench::build_command()?),
        ("bench", bench::build_ours(bench::GPU_SUITE)?),
        // For its `table` command.
        ("xtask", std::env::current_exe()?),
    ];

    let bundle = cargo::target("gpu-bundle")?;
    for folder in ["", "bin", "python"] {
        empty_folder(&bundle.join(folder))?;
    }
    for (name, program) in programs {
        Command::new("strip").arg("-o").arg(bundle.join("bin").join(name)).arg(program).run()?;
    }
    Command::new("tar").args(["-czf", "bin.tar.gz", "bin"]).current_dir(&bundle).run()?;
    fs::remove_dir_all(bundle.join("bin"))?;
    let mut bytes = fs::metadata(bundle.join("bin.tar.gz"))?.len();
    for (name, script) in SCRIPTS {
        bytes += fs::copy(crate::root().join(script), bundle.join(name)).context(script)?;
    }
    ensure!(bytes < MAX_BYTES, "the bundle has {bytes} bytes, and may have {MAX_BYTES}");
    let megabytes = bytes.div_ceil(1_000_000);
    println!("Copy {} ({megabytes} MB) to the GPU machine and run its run.sh", bundle.display());
    Ok(())
}

/// Makes the bundle, and runs it to its end on the emulated driver, with NumPy in the peers' place.
pub fn rehearse() -> Result<()> {
    run()?;
    let mut script = Command::new(cargo::target("gpu-bundle/run.sh")?);
    script
        .arg(cargo::target("gpu-bundle-results")?)
        .env("PYTHON", Environment::tools()?.interpreter());
    Emulator::build(Scope::Workspace)?.run(&mut script)
}
