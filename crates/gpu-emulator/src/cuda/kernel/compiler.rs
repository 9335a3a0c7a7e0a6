//! Compiles a kernel source for the host with g++, once for all threads and processes.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::image::digest;
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::{self, violation};

const PRELUDE: &str = concat!(
    "#line 1 \"runtime.hpp\"\n",
    include_str!("runtime.hpp"),
    "#line 1 \"cuda.hpp\"\n",
    include_str!("cuda.hpp"),
);

/// As in NVRTC, there are no headers to be found.
const LANGUAGE_FLAGS: &str = "-x c++ -std=c++17 -nostdinc -D__CUDACC__ -D__CUDACC_RTC__";

/// The sanitisers call the hooks in `runtime.hpp`, and need no library of their own. The limit on a
/// frame keeps a thread within its fiber's stack.
const CODEGEN_FLAGS: &str = "-O1 -pipe -ffp-contract=off -fno-strict-aliasing -fno-math-errno \
    -fno-builtin -fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables -fno-stack-protector \
    -fcf-protection=none -Werror=frame-larger-than=65536 -fno-gnu-unique -fvisibility=hidden \
    -fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0 \
    --param=asan-stack=0 --param=asan-globals=0 \
    -fsanitize=alignment,bounds-strict,integer-divide-by-zero,signed-integer-overflow \
    -fsanitize=shift-exponent -fno-sanitize-recover=undefined,bounds-strict \
    -fPIC -shared -nostdlib -Wl,--no-undefined -s";

/// Returns the shared library for `source`, or the compiler's log.
pub fn compile(source: &str, architecture: i32) -> Result<PathBuf, String> {
    let source = match &SETTINGS.fault {
        Some((right, wrong)) => source.replace(right, wrong),
        None => source.into(),
    };
    let source =
        format!("#define __CUDA_ARCH__ {architecture}0\n#line 1 \"kernel.cu\"\n{source}\n");
    let stem =
        SETTINGS.cache.join(digest(&[LANGUAGE_FLAGS, CODEGEN_FLAGS, PRELUDE, &source].concat()));
    build(&source, &stem).map_err(|error| error.to_string())
}

fn build(source: &str, stem: &Path) -> io::Result<PathBuf> {
    let [library, unit, partial, lock] =
        ["so", "cpp", "partial", "lock"].map(|extension| stem.with_extension(extension));
    if library.exists() {
        return Ok(library);
    }
    let lock = fs::create_dir_all(&SETTINGS.cache).and_then(|()| File::create(lock));
    let lock = lock.map_err(|error| {
        io::Error::other(format!("cannot write to {}: {error}", SETTINGS.cache.display()))
    })?;
    lock.lock()?;
    if !library.exists() {
        // Macros may define kernels, so they are sought in the preprocessor's output.
        fs::write(&unit, source)?;
        let exports = exports(&run(gcc().args(["-E", "-P"]).arg(&unit))?);
        fs::write(&unit, [PRELUDE, source, &exports].concat())?;
        let libraries = ["-lm", "-lc", "-lgcc"];
        run(gcc()
            .args(CODEGEN_FLAGS.split(' '))
            .arg(&unit)
            .arg("-o")
            .arg(&partial)
            .args(libraries))?;
        fs::rename(partial, &library)?;
        fs::remove_file(unit)?;
    }
    Ok(library)
}

fn gcc() -> Command {
    let mut command = Command::new("g++");
    command.args(LANGUAGE_FLAGS.split(' '));
    command
}

fn run(command: &mut Command) -> io::Result<String> {
    let output = command.output().map_err(|error| {
        io::Error::other(format!("the emulator needs g++ to compile kernels: {error}"))
    })?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The lines that export a description of each kernel in a preprocessed source.
fn exports(source: &str) -> String {
    let mut kernels = std::collections::BTreeMap::new();
    for (offset, _) in source.match_indices("__global__") {
        let start = source[..offset].rfind([';', '{', '}']).map_or(0, |end| end + 1);
        let end = source[offset..].find([';', '{']).map_or(source.len(), |length| offset + length);
        kernels.extend(name_and_bound(&source[start..end]));
    }
    kernels.iter().map(|(name, bound)| format!("EMULATOR_EXPORT({name}, {bound})\n")).collect()
}

/// The name in a kernel's declaration, and the arguments of its `__launch_bounds__`.
fn name_and_bound(declaration: &str) -> Option<(String, String)> {
    let (rest, bound) = match declaration.split_once("__launch_bounds__") {
        Some((before, after)) => {
            let (bound, after) = parenthesised(after)?;
            (format!("{before} {after}"), bound)
        }
        None => (declaration.to_owned(), "1024"),
    };
    let name = rest.split_once('(')?.0.split_whitespace().next_back()?;
    Some((name.to_owned(), bound.to_owned()))
}

/// What lies within the first pair of parentheses, and what follows them.
fn parenthesised(text: &str) -> Option<(&str, &str)> {
    let (_, text) = text.split_once('(')?;
    let mut depth = 1;
    text.split_once(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })
}

/// Writes the source into the folder of sources, if one is set.
pub fn keep_source(source: &str) -> status::Result {
    let Some(folder) = &SETTINGS.sources else { return Ok(()) };
    let path = folder.join(digest(source)).with_extension("cu");
    // Processes that write the same file at once write the same bytes.
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&path, source)) {
        violation!(Unknown, "cannot write {}: {error}", path.display());
    }
    Ok(())
}
