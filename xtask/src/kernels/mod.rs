//! Puts the kernels that ran on the emulator through NVIDIA's real compiler.
//!
//! The emulator compiles with g++, which accepts more than NVRTC does and knows nothing of registers.

mod nvrtc;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, ensure};

use self::nvrtc::Nvrtc;
use crate::python::Environment;
use crate::{cargo, emulate};

const ARCHITECTURES: [&str; 4] = ["sm_75", "sm_80", "sm_90", "sm_100"];

/// The options of gpu-driver's `Kernel::cached`, then those that make ptxas run and report.
const OPTIONS: [&str; 4] = ["--std=c++17", "--fmad=false", "--no-cache", "--ptxas-options=-v"];

/// One mistake in shared text fails hundreds of kernels in the same way.
const FAULTS_SHOWN: usize = 20;

struct Source {
    path: PathBuf,
    text: String,
}

pub fn run() -> Result<()> {
    // The suite also submits nonsense, to see it refused.
    let mut submitted = cuda_files(&emulate::sources()?)?;
    submitted.retain(|source| source.text.contains("__global__"));
    ensure!(!submitted.is_empty(), "no kernel has been collected: run `cargo xtask emulate`");

    let mut faults = never_submitted(&submitted)?;
    let mut registers = 0;
    let jobs: Vec<_> =
        submitted.iter().flat_map(|source| ARCHITECTURES.map(|target| (source, target))).collect();
    eprintln!("Compiling {} sources for {}", submitted.len(), ARCHITECTURES.join(", "));
    for ((source, architecture), log) in jobs.iter().zip(compile_all(&jobs)?) {
        match log.and_then(|log| max_registers(&log).ok_or(log)) {
            Ok(used) => registers = used.max(registers),
            Err(log) => faults.push(format!("{}, {architecture}:\n{log}", source.path.display())),
        }
    }
    faults.iter().take(FAULTS_SHOWN).for_each(|fault| eprintln!("\n{fault}"));
    ensure!(faults.is_empty(), "faults in the kernels: {}", faults.len());
    println!("No warning or spill in {} compilations; at most {registers} registers", jobs.len());
    Ok(())
}

/// Each job's log, as an error if it did not compile. Logs are kept, to skip unchanged sources.
fn compile_all(jobs: &[(&Source, &str)]) -> Result<Vec<Result<String, String>>> {
    let tools = Environment::tools()?;
    let nvrtc = Nvrtc::open(&tools.site_packages()?.join("nvidia/cu13/lib"))?;
    let logs = cargo::target("nvrtc-logs")?;
    fs::create_dir_all(&logs)?;

    let compile = |&(source, architecture): &(&Source, &str)| -> Result<_> {
        let target = format!("--gpu-architecture={architecture}");
        let options = [&[target.as_str()][..], &OPTIONS].concat();
        let mut key = DefaultHasher::new();
        (&tools.requirements, &options, &source.text).hash(&mut key);
        let cached_log = logs.join(format!("{:016x}", key.finish()));
        if let Ok(log) = fs::read_to_string(&cached_log) {
            return Ok(Ok(log));
        }
        let (compiled, log) = nvrtc.compile(&source.text, &options)?;
        if !compiled {
            return Ok(Err(log));
        }
        let partial = cached_log.with_extension("partial");
        fs::write(&partial, &log).and_then(|()| fs::rename(partial, cached_log))?;
        Ok(Ok(log))
    };

    let mut outcomes: Vec<_> = jobs.iter().map(|_| None).collect();
    let queue = Mutex::new(jobs.iter().zip(&mut outcomes));
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((job, outcome)) = next() {
                    *outcome = Some(compile(job));
                }
            });
        }
    });
    outcomes.into_iter().flatten().collect()
}

/// The most registers that any kernel in the log uses; `None` after a warning or a spill.
///
/// A stack frame alone is no spill: CUDA's own `sin` keeps its slow path's table in one.
fn max_registers(log: &str) -> Option<u32> {
    let number_before = |line: &str, unit: &str| -> Option<u32> {
        line.split_once(unit)?.0.rsplit(' ').next()?.parse().ok()
    };
    let is_clean = |line: &str| {
        let spills = [" bytes spill stores", " bytes spill loads"];
        let no_spill = spills.iter().all(|unit| number_before(line, unit) == Some(0));
        line.trim().is_empty() || line.starts_with("ptxas info") || no_spill
    };
    if !log.lines().all(is_clean) {
        return None;
    }
    log.lines().filter_map(|line| number_before(line, " registers")).max()
}

/// A line for each kernel in the product's `.cu` files that no submitted source has.
fn never_submitted(submitted: &[Source]) -> Result<Vec<String>> {
    let crates = crate::root().join("crates");
    let mut faults = Vec::new();
    for Source { path, text } in cuda_files(&crates)? {
        let is_missing =
            |signature: &&str| !submitted.iter().any(|source| source.text.contains(signature));
        if !path.starts_with(crates.join("gpu-emulator")) {
            let missing = kernel_signatures(&text).filter(is_missing);
            faults.extend(
                missing.map(|signature| format!("{}: no test runs\n{signature}", path.display())),
            );
        }
    }
    Ok(faults)
}

/// Each kernel's text from `__global__` to its body, which tells apart kernels of one name.
fn kernel_signatures(source: &str) -> impl Iterator<Item = &str> {
    let in_comment =
        |offset: usize| source[..offset].rsplit('\n').next().is_some_and(|s| s.contains("//"));
    let starts = source.match_indices("__global__").filter(move |&(offset, _)| !in_comment(offset));
    starts.filter_map(|(offset, _)| source[offset..].split('{').next())
}

fn cuda_files(folder: &Path) -> Result<Vec<Source>> {
    let mut found = Vec::new();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            found.extend(cuda_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "cu") {
            let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
            found.push(Source { path, text });
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "ptxas info    : Function properties for wave
    32 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 18 registers, used 0 barriers, 32 bytes cumulative stack size
";

    #[test]
    fn a_stack_frame_is_clean_but_a_spill_or_a_warning_is_not() {
        assert_eq!(max_registers(CLEAN), Some(18));
        assert_eq!(max_registers(&CLEAN.replace("0 bytes spill s", "40 bytes spill s")), None);
        assert_eq!(max_registers(&format!("kernel.cu(3): warning #177-D: unused\n{CLEAN}")), None);
        assert_eq!(max_registers(""), None);
    }

    #[test]
    fn kernels_are_found_outside_comments() {
        let source = "// No __global__ here.\nextern \"C\" __global__ void a(int x,\n int y) {}";
        assert_eq!(
            kernel_signatures(source).collect::<Vec<_>>(),
            ["__global__ void a(int x,\n int y) "]
        );
    }
}
