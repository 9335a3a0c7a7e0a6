//! Runs tests and programs on the emulated driver, which is laid out in `target/emulator`.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::cargo::{self, Artifacts, SUITE_PACKAGES, Scope};
use crate::process::{cannot_start, empty_folder, expect_success};

// Included by path, because depending on the emulator's crate would build all of it again.
#[path = "../../crates/gpu-emulator/src/install.rs"]
mod install;

/// How the emulator starts the line that reports a violation.
const VIOLATION: &str = "gpu-emulator: ";

/// The suite runs twice. One thread order may hide a race, and pooled blocks are longer than asked
/// for, which hides overruns.
const FORWARD: [(&str, &str); 2] = [("GPU_EMULATOR_ORDER", "forward"), ("GPU_ACCEL_POOL_MB", "")];
const REVERSE: [(&str, &str); 2] = [("GPU_EMULATOR_ORDER", "reverse"), ("GPU_ACCEL_POOL_MB", "0")];

/// The suite in both thread orders, and the tests that need the emulator's controls.
pub fn everything(scope: Scope) -> Result<()> {
    let emulator = Emulator::build(scope)?;
    emulator.forget_kernels()?;
    for settings in [FORWARD, REVERSE] {
        eprintln!("The suite, with {settings:?}");
        emulator.run(scope.suite("test").envs(settings))?;
    }
    eprintln!("The accelerator and the soak, on three GPUs");
    for (test, memory) in [("accelerator", "16M,1M,4M"), ("soak", "1G,256M,512M")] {
        let mut command = scope.cargo("test", "gpu-accel");
        emulator.run(command.args(["--test", test]).env("GPU_EMULATOR_DEVICES", memory))?;
    }
    tests(scope, &["--test", "emulated"])
}

/// The suite at the sizes that a real device gets.
pub fn at_full_size(scope: Scope) -> Result<()> {
    let mut suite = scope.suite("test");
    suite.envs([("GPU_CONFORMANCE_SIZES", "full"), ("GPU_EMULATOR_DEVICES", "8G")]);
    Emulator::build(scope)?.run(&mut suite)
}

/// Prints what each workload asks of a GPU, and fails past a budget.
pub fn costs() -> Result<()> {
    tests(Scope::Package, &["--test", "emulated", "costs::", "--", "--nocapture"])
}

/// Leaves in [`sources`] exactly the kernels that the suite submits.
pub fn collect_kernels() -> Result<()> {
    let emulator = Emulator::build(Scope::Package)?;
    emulator.forget_kernels()?;
    emulator.run(&mut Scope::Package.suite("test"))
}

/// One run of `cargo test`, on the suite's two crates unless the arguments name another.
pub fn tests(scope: Scope, arguments: &[&str]) -> Result<()> {
    let emulator = Emulator::build(scope)?;
    let has = |words: &[&str]| arguments.iter().any(|argument| words.contains(argument));
    let mut test = if has(&["-p", "--package", "--workspace"]) {
        cargo::cargo(&["test"])
    } else {
        scope.cargo_for("test", &SUITE_PACKAGES)
    };
    test.args(arguments);
    if arguments.windows(2).any(|pair| pair == ["--test", "emulated"]) {
        if !has(&["--"]) {
            test.arg("--");
        }
        test.arg("--include-ignored");
        test.env("GPU_ACCEL_COMMAND", command(scope)?);
    }
    emulator.run(&mut test)
}

/// The `gpu-accel` command, which the emulated tests run too.
pub fn command(scope: Scope) -> Result<PathBuf> {
    let mut build = scope.cargo("build", "gpu-accel-cli");
    if let Scope::Workspace = scope {
        // Only a build with a test in it has the features that the dev-dependencies ask for.
        build.args(["--test", "emulated"]);
    }
    Artifacts::of(build.args(["--bin", "gpu-accel"]))?.executable("gpu-accel")
}

pub fn program(program: &str, arguments: &[&str]) -> Result<()> {
    Emulator::build(Scope::Package)?.run(Command::new(program).args(arguments))
}

/// The folder that receives each source that NVRTC is given.
pub fn sources() -> Result<PathBuf> {
    cargo::target("emulator/sources")
}

pub struct Emulator {
    libraries: PathBuf,
    /// The product's cache. A kernel that is found there never reaches NVRTC.
    kernels: PathBuf,
}

impl Emulator {
    pub fn build(scope: Scope) -> Result<Self> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "the emulated driver runs only on Linux for x86-64"
        );
        // Built alone it could get other features, and the tests that link it would be rebuilt.
        let built = Artifacts::of(&mut scope.suite("build"))?;
        let libraries = cargo::target("emulator/lib")?;
        install::install(&built.shared_library("gpu_emulator")?, &libraries)?;
        Ok(Self { libraries, kernels: cargo::target("emulator/kernels")? })
    }

    fn forget_kernels(&self) -> Result<()> {
        empty_folder(&self.kernels)?;
        empty_folder(&sources()?)
    }

    /// Sets the variables that make `command` load the emulator.
    pub fn configure<'a>(&self, command: &'a mut Command) -> Result<&'a mut Command> {
        if std::env::var_os("GPU_ACCEL_DEVICE").is_none() {
            command.env("GPU_ACCEL_DEVICE", "cuda");
        }
        Ok(command
            .env("GPU_ACCEL_CUDA_PATH", &self.libraries)
            .env("GPU_ACCEL_CACHE_DIR", &self.kernels)
            .env("GPU_EMULATOR_CACHE", cargo::target("emulator/compiled")?)
            .env("GPU_EMULATOR_SOURCES", sources()?))
    }

    /// Whether `command` succeeds with no violation.
    pub fn passes_quietly(&self, command: &mut Command) -> bool {
        let output = self.configure(command).and_then(|command| Ok(command.output()?));
        output.is_ok_and(|output| {
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains(VIOLATION)
        })
    }

    /// Runs `command` to its end. A violation fails it, even one whose error was ignored.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        let mut child = self
            .configure(command)?
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| cannot_start(command))?;

        let mut violations = Vec::new();
        for line in BufReader::new(child.stderr.take().context("no pipe")?).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            eprintln!("{line}");
            if line.contains(VIOLATION) {
                violations.push(line);
            }
        }
        let status = child.wait()?;
        if let Some(first) = violations.first() {
            bail!("violations on the emulated driver: {}. The first is\n{first}", violations.len());
        }
        expect_success(command, status)
    }
}
