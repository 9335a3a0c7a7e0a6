//! The project's development tasks: `cargo xtask --help` lists them.

mod bench;
mod bundle;
mod cargo;
mod check;
mod codegen;
mod debian;
mod emulate;
mod fashion_mnist;
mod faults;
mod features;
mod headers;
mod kernels;
mod layers;
mod libraries;
mod outside;
mod platforms;
mod process;
mod python;
mod valgrind;
mod wheel;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};

use crate::cargo::{Scope, cargo};
use crate::process::Run;

const HELP: &str = "\
Usage: cargo xtask COMMAND

  check [--full] [--skip STEP] [STEP..]
      Everything that CI runs, or the steps named. --full adds the slow steps.
  codegen [--check]
      Writes gpu-sys's function tables, or fails if they are stale.
  layers
      Checks that each crate depends on no workspace crate but the one directly below it.
  emulate [ARGUMENT..]
      Runs the conformance and solver tests on the emulated driver: all of them in both thread orders, or
      once with these arguments for `cargo test`.
  emulate --run PROGRAM [ARGUMENT..]
      Runs any program on the emulated driver.
  kernels [--no-run]
      Compiles with NVIDIA's NVRTC every kernel that the suite submits to the emulator.
      --no-run takes the kernels that `emulate` has collected already.
  libraries
      Loads NVIDIA's CUDA 12 and CUDA 13 wheels through our loader. They take 3.3 GB of disk.
  bench [--no-run] [all | SUITE [FILTER..]]
      Times us beside our peers and the machine's ceilings, in the rows whose names contain a filter.
      With no suite, runs all the CPU's but the indexes', and writes docs/benchmarks.md. --no-run only builds.
  bench page [--mixed]
      Writes that page again from the saved results. --mixed lets them be of different runs.
  bench index [page | SET.. PEER..]
      Times the graph index beside its peers. A whole run writes docs/index-benchmarks.md.
  bench dask
      Times the work on Dask, and prints the table of docs/dask.md.
  bench ivf [page | SET.. PEER..]
      The same for the IVF index and k-means, and docs/ivf-benchmarks.md.
  table FILE..
      Prints the table for results that the benchmark programs wrote, and saves it as JSON.
  wheel [ARGUMENT..]
      Builds the Python package's wheel, and runs pytest on it: on the CPU, and on the emulated driver.
  gpu-costs
      Counts the launches, calls, waits, compilations and bytes of each workload on the emulated driver,
      and fails past their budgets.
  gpu-bundle
      Makes a folder that tests and times us on a GPU machine without Rust.
  outside [git|packages]
      Builds and runs the READMEs' programs, and installs the command and the Python package, in
      ~/.cache/gpu-accel-outside: by a git URL, and from the packages that would be published.
  valgrind [FILTER..]
      Runs under memcheck the tests that reach the CPU's unsafe code, or those that match a filter.
  cross [TARGET..]
      Runs `cargo check` for Windows and macOS, or for these targets. Each needs its standard library.
  arm [FILTER..]
      Builds the tests for aarch64 Linux and runs them under qemu-user.
  licences
      Checks the dependencies' licences, sources and duplicates. It needs cargo-deny.
  semver REVISION
      Compares the public API with that of a released commit. It needs cargo-semver-checks.
";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Err(error) = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(arguments: &[&str]) -> Result<()> {
    match arguments {
        [] | ["help"] | ["--help" | "-h"] | [_, "--help" | "-h"] => print!("{HELP}"),
        ["check", rest @ ..] => check::run(rest)?,
        ["codegen"] => codegen::run(root(), false)?,
        ["codegen", "--check"] => codegen::run(root(), true)?,
        ["layers"] => layers::run()?,
        ["emulate"] => emulate::everything(Scope::Package)?,
        ["emulate", "--run", program, rest @ ..] => emulate::program(program, rest)?,
        ["emulate", rest @ ..] => emulate::tests(Scope::Package, rest)?,
        ["kernels"] => emulate::collect_kernels().and_then(|()| kernels::run())?,
        ["kernels", "--no-run"] => kernels::run()?,
        ["wheel", rest @ ..] => wheel::test(Scope::Package, rest)?,
        ["libraries"] => libraries::run(Scope::Package)?,
        ["bench", "dask"] => wheel::bench_dask()?,
        ["bench", rest @ ..] => bench::run(rest)?,
        ["table", files @ ..] => bench::table_of_files(files)?,
        ["gpu-costs"] => emulate::costs()?,
        ["gpu-bundle"] => bundle::run()?,
        ["outside"] => outside::run(&outside::ROUTES)?,
        ["outside", routes @ ..] => outside::run(routes)?,
        ["valgrind"] => valgrind::run(valgrind::TESTS)?,
        ["valgrind", filters @ ..] => valgrind::run(filters)?,
        ["cross"] => platforms::check(&platforms::OTHER_SYSTEMS)?,
        ["cross", targets @ ..] => platforms::check(targets)?,
        ["arm", rest @ ..] => platforms::test_arm(rest)?,
        ["licences"] => cargo(&["deny", "check", "licenses", "bans", "sources"]).run()?,
        ["semver", revision] => semver(revision)?,
        _ => bail!("cannot understand `{}`\n\n{HELP}", arguments.join(" ")),
    }
    Ok(())
}

/// The default features are all but `candle-cuda`, which needs a toolkit.
fn semver(revision: &str) -> Result<()> {
    let mut check = cargo(&["semver-checks", "--workspace", "--default-features"]);
    // A crate that the revision lacks has nothing to be compared with.
    let mut list = Command::new("git");
    list.args(["ls-tree", "--name-only", &format!("{revision}:crates")]).current_dir(root());
    let released = list.read_quietly()?;
    for name in layers::published().filter(|&name| released.lines().all(|old| old != name)) {
        check.args(["--exclude", name]);
    }
    check.args(["--baseline-rev", revision]).run()
}

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}
