//! Everything that CI runs, as named steps.
//!
//! Steps select the whole workspace wherever they can, so that they share one build.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use crate::cargo::Scope::Workspace;
use crate::cargo::{self, Artifacts, SUITE_TARGETS, cargo};
use crate::emulate::{self, Emulator};
use crate::process::Run;
use crate::python::Environment;
use crate::{
    bundle, codegen, fashion_mnist, faults, features, kernels, layers, libraries, outside,
    valgrind, wheel,
};

type Step = (&'static str, fn() -> Result<()>);

/// The quickest come first.
const STEPS: &[Step] = &[
    ("format", || cargo(&["fmt", "--all", "--check"]).run()),
    ("codegen", || codegen::run(crate::root(), true)),
    ("layers", layers::run),
    ("python", lint_python),
    ("test", || test(&[]).run()),
    ("portable", portable),
    ("digits", digits),
    ("clippy", clippy),
    ("doc", rustdoc),
    ("features", features::run),
    ("signatures", signatures),
    ("emulator", || test(&["--test", "emulator", "--", "--ignored"]).run()),
    ("emulate", || emulate::everything(Workspace)),
    ("references", references),
    // It takes the kernels that the two steps before it have submitted.
    ("kernels", kernels::run),
    ("wheel", || wheel::test(Workspace, &[])),
];

/// These run only when they are named, or with `--full`.
const SLOW_STEPS: &[Step] = &[
    ("large", large_tests),
    ("full-size", || emulate::at_full_size(Workspace)),
    ("faults", || faults::run(Workspace)),
    ("bundle", bundle::rehearse),
    ("libraries", || libraries::run(Workspace)),
    ("fashion-mnist", fashion_mnist::check_search),
    ("outside", || outside::run(&outside::ROUTES)),
    ("network", wheel::test_over_network),
    ("valgrind", || valgrind::run(valgrind::TESTS)),
    ("fuzz", fuzz),
];

/// An ignored test that needs Python has one of these in its name.
const REFERENCES: [&str; 2] = ["numpy", "scipy"];

/// Runs every chosen step, even after one has failed.
pub fn run(arguments: &[&str]) -> Result<()> {
    let mut summary = Vec::new();
    let mut failed = Vec::new();
    for (name, step) in choose(arguments)? {
        eprintln!("\n==> {name}");
        let start = Instant::now();
        let outcome = step().inspect_err(|error| eprintln!("{error:#}"));
        let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
        summary.push(format!("{name:14} {verdict:6} {:5} s", start.elapsed().as_secs()));
        if outcome.is_err() {
            failed.push(name);
        }
    }
    eprintln!("\n{}", summary.join("\n"));
    ensure!(failed.is_empty(), "these steps failed: {}", failed.join(", "));
    Ok(())
}

fn choose(arguments: &[&str]) -> Result<Vec<Step>> {
    let all = [STEPS, SLOW_STEPS].concat();
    let find = |name: &str| match all.iter().find(|step| step.0 == name) {
        Some(step) => Ok(*step),
        None => {
            let names: Vec<_> = all.iter().map(|step| step.0).collect();
            bail!("there is no step {name:?}: the steps are {}", names.join(", "))
        }
    };
    let mut default = STEPS;
    let mut named = Vec::new();
    let mut skipped = Vec::new();
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        match argument {
            "--full" => default = &all,
            "--skip" => skipped.push(find(arguments.next().unwrap_or_default())?.0),
            name => named.push(find(name)?),
        }
    }
    let chosen = if named.is_empty() { default } else { &named };
    Ok(chosen.iter().filter(|step| !skipped.contains(&step.0)).copied().collect())
}

fn test(arguments: &[&str]) -> Command {
    cargo(&[&["test", "--workspace"], arguments].concat())
}

fn lint_python() -> Result<()> {
    let tools = Environment::tools()?;
    for arguments in [&["format", "--check"][..], &["check"]] {
        tools.module("ruff").args(arguments).args(["--config", "xtask/ruff.toml"]).run()?;
    }
    tools.module("mypy").args(["--config-file", "xtask/mypy.ini"]).run()
}

fn clippy() -> Result<()> {
    let mut clippy = cargo(&["clippy", "--workspace", "--all-targets"]);
    clippy.args(["--features=gpu-python/extension", "--", "-Dwarnings"]).run()
}

fn rustdoc() -> Result<()> {
    cargo(&["doc", "--workspace", "--lib", "--no-deps"]).env("RUSTDOCFLAGS", "-Dwarnings").run()
}

fn digits() -> Result<()> {
    let built = Artifacts::of(&mut cargo(&["build", "--workspace", "--example", "digits"]))?;
    Command::new(built.executable("digits")?).current_dir(crate::root()).run()
}

/// Compares gpu-sys's function tables with cudarc's declarations, which users need not compile.
fn signatures() -> Result<()> {
    let libraries = "--features=cudarc/nvrtc,cudarc/cublas,cudarc/cusolver,cudarc/cufft";
    let mut check = cargo(&["rustc", "--package=gpu-sys", "--lib", "--profile=check", libraries]);
    check.args(["--", "--cfg", "check_signatures"]).run()
}

/// The index's long runs of updates would take minutes, and use no kernel that the suite does not.
fn portable() -> Result<()> {
    let mut command = Workspace.suite("test");
    command.args(["--lib", "--", "--skip", "index::churn"]);
    command.env("GPU_ACCEL_SIMD", "portable").run()
}

/// A minute for each parser of files.
fn fuzz() -> Result<()> {
    Command::new(crate::root().join("crates/gpu-conformance/fuzz/run")).arg("60").run()
}

/// The comparisons with NumPy and SciPy: all on the CPU, and the suite's on the emulator too.
fn references() -> Result<()> {
    let python = Environment::tools()?.interpreter();
    let compare = |targets: &[&str]| {
        let mut command = test(targets);
        command.args(["--", "--ignored"]).args(REFERENCES).env("GPU_ACCEL_PYTHON", &python);
        command
    };
    for target in SUITE_TARGETS {
        ensure!(
            compare(&[target]).arg("--list").read_quietly()?.contains(": test"),
            "no ignored test of {target} has one of {REFERENCES:?} in its name"
        );
    }
    compare(&["--tests"]).env("GPU_ACCEL_DEVICE", "cpu").run()?;
    Emulator::build(Workspace)?.run(&mut compare(&SUITE_TARGETS))
}

/// The ignored tests that no other step runs.
fn large_tests() -> Result<()> {
    let mut command = test(&["--release", "--lib"]);
    for name in cargo::packages()?.iter().flat_map(|package| cargo::targets(package, "test")) {
        if !["emulator", "emulated"].contains(&name) {
            command.args(["--test", name]);
        }
    }
    // One at a time, since some take many gigabytes.
    command.args(["--", "--ignored", "--test-threads=1"]);
    command.args(REFERENCES.map(|name| format!("--skip={name}"))).run()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(arguments: &[&str]) -> Vec<&'static str> {
        choose(arguments).unwrap().iter().map(|step| step.0).collect()
    }

    #[test]
    fn steps_can_be_named_skipped_and_added() {
        assert_eq!(names(&["libraries", "layers"]), ["libraries", "layers"]);
        assert_eq!(names(&["--skip", "test"]).len(), STEPS.len() - 1);
        assert_eq!(names(&["--full"]).len(), STEPS.len() + SLOW_STEPS.len());
        assert!(choose(&["--skip", "tset"]).is_err());
    }
}
