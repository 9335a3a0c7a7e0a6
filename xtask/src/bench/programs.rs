//! Builds the programs of a suite, and runs them on equal terms.
//!
//! Suite `S` is the benchmark `S` of gpu-benches, with the benchmark `S` of gpu-benches-rust-peers
//! and the script `benches/python/S_peers.py` where those exist.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::saved::Log;
use super::{GPU_SUITE, PROGRAMS_SUITE, PYTHON_SUITE};
use crate::cargo::{self, Artifacts};
use crate::fashion_mnist;
use crate::process::Run;
use crate::python::Environment;
use crate::wheel;

const RUST_PEERS: &str = "gpu-benches-rust-peers";

/// Selected together, these get the same features, and so one build of the layers serves both.
const PRODUCT: [&str; 2] = ["gpu-benches", "gpu-accel-cli"];

/// How each library is told its number of threads.
const THREADS: [&str; 6] = [
    "GPU_ACCEL_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
];

/// A command that prints records.
pub struct Program {
    pub label: String,
    pub command: Command,
}

/// What the suites need from outside Cargo.
pub struct Inputs {
    tools: Option<Environment>,
    images: Option<PathBuf>,
}

impl Inputs {
    /// One suite goes on without them. The page would mislead, so for that they are `required`.
    pub fn prepare(required: bool) -> Result<Self> {
        fn optional<T>(outcome: Result<T>, required: bool, what: &str) -> Result<Option<T>> {
            if required {
                return outcome.map(Some).with_context(|| format!("a whole run needs {what}"));
            }
            Ok(outcome.inspect_err(|error| eprintln!("Leaving out {what}: {error:#}")).ok())
        }
        Ok(Self {
            tools: optional(Environment::tools(), required, "the Python peers")?,
            images: optional(fashion_mnist::fetch(), required, "the rows on Fashion-MNIST")?,
        })
    }
}

/// Builds our side of `suite`.
pub fn build_ours(suite: &str) -> Result<PathBuf> {
    build(&PRODUCT, "--bench", suite)
}

/// Builds the `gpu-accel` command for release.
pub fn build_command() -> Result<PathBuf> {
    build(&PRODUCT, "--bin", "gpu-accel")
}

fn build(packages: &[&str], kind: &str, name: &str) -> Result<PathBuf> {
    let mut build = cargo::cargo(&["build", "--release", kind, name]);
    build.args(packages.iter().map(|package| format!("--package={package}")));
    Artifacts::of(&mut build)?.executable(name)
}

fn python_suite() -> Result<Command> {
    let mut python = wheel::install("release")?.python();
    python.arg("benches/python/python_suite.py");
    python.env("GPU_ACCEL_PROGRAMS", build_ours(PROGRAMS_SUITE)?);
    Ok(python)
}

pub fn of_suite(suite: &str, filters: &[&str], inputs: &Inputs) -> Result<Vec<Program>> {
    let mut ours = match suite {
        PYTHON_SUITE => python_suite()?,
        _ => Command::new(build_ours(suite)?),
    };
    if std::env::var_os("GPU_ACCEL_DEVICE").is_none() {
        let device = match suite {
            GPU_SUITE => "cuda",
            "calls" | "start" => "auto",
            _ => "cpu",
        };
        ours.env("GPU_ACCEL_DEVICE", device);
    }
    if suite == "start" {
        ours.env("GPU_ACCEL_COMMAND", build_command()?);
    }
    let mut commands = vec![("ours", ours)];

    let rust_peers = cargo::packages()?.iter().filter(|package| package["name"] == RUST_PEERS);
    if rust_peers.flat_map(|package| cargo::targets(package, "bench")).any(|name| name == suite) {
        commands.push(("Rust peers", Command::new(build(&[RUST_PEERS], "--bench", suite)?)));
    }
    let script = crate::root().join(format!("benches/python/{suite}_peers.py"));
    if let Some(tools) = inputs.tools.as_ref().filter(|_| script.exists()) {
        let mut python = match suite {
            // CuPy and PyTorch are the machine's own, since their builds must suit its driver.
            GPU_SUITE => Command::new("python3"),
            PROGRAMS_SUITE => Environment::prepare(suite)?.python(),
            _ => tools.python(),
        };
        python.arg(script);
        commands.push(("Python peers", python));
    }

    let criterion = cargo::target("criterion")?;
    let program = |(who, mut command): (&str, Command)| {
        command.args(filters).env("CRITERION_HOME", &criterion);
        command.envs(inputs.images.iter().map(|folder| ("FASHION_MNIST", folder)));
        Program { label: format!("{suite}: {who}"), command }
    };
    Ok(commands.into_iter().map(program).collect())
}

/// Runs the programs in turn, `rounds` times over. One that fails drops out, and the others go on.
pub fn take_turns(mut programs: Vec<Program>, rounds: usize, log: &mut Log) -> Result<()> {
    let (threads, mut failures) = (threads()?.to_string(), Vec::new());
    for round in 1..=rounds {
        programs.retain_mut(|Program { label, command }| {
            eprintln!("Timing {label} (round {round} of {rounds})");
            command.envs(THREADS.map(|name| (name, &threads)));
            // These may be set to a processor older than this one.
            command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
            let saved = command.read_quietly().and_then(|printed| log.add(label, &printed));
            saved.map_err(|error| failures.push(format!("{error:#}"))).is_ok()
        });
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn threads() -> Result<usize> {
    let cores = std::thread::available_parallelism()?.get();
    match std::env::var(THREADS[0]) {
        Ok(cap) if !cap.is_empty() => Ok(cores.min(cap.parse().context(THREADS[0])?)),
        _ => Ok(cores),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::super::saved::{Origin, Saved};
    use super::*;

    #[test]
    fn programs_alternate_and_a_failure_loses_nobody_elses_records() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = Log::create(folder.path(), "core", &Origin::example(1)).unwrap();
        let programs = [("a", "echo {1}; echo noise"), ("b", "exit 3"), ("c", "echo {2}")].map(
            |(label, script)| {
                let mut command = Command::new("sh");
                command.args(["-c", script]);
                Program { label: label.into(), command }
            },
        );
        let error = take_turns(programs.into(), 2, &mut log).unwrap_err().to_string();
        assert_eq!(error.matches("failed").count(), 1, "{error}");

        let saved = &Saved::load(folder.path(), &["core", "array"]).unwrap()[..];
        let [saved] = saved else { panic!("only one suite ran") };
        assert_eq!(saved.records, "# a\n{1}\n# c\n{2}\n".repeat(2));
        assert!(saved.origin == Origin::example(1) && !saved.is_finished());
    }
}
