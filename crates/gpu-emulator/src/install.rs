//! Prepares a folder in which the emulator stands under the names of NVIDIA's libraries.

use std::path::Path;
use std::{fs, io};

pub(crate) const DRIVER: &str = "libcuda.so.1";
const NAMES: [&str; 8] = [
    DRIVER,
    "libnvrtc.so.13",
    "libcublas.so.13",
    "libcusolver.so.12",
    "libcufft.so.12",
    "libcublasLt.so.13",
    "libcusparse.so.12",
    "libnvJitLink.so.13",
];

/// Links the built shared `library` into `folder` under the names that the product looks for.
///
/// The names lead to one file, so a process that opens them all gets one emulator. A library that
/// lies in `folder` itself is linked by its name alone, so that the folder can be moved. Links that
/// point elsewhere are replaced.
pub fn install(library: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let library = library.canonicalize()?;
    let folder = folder.canonicalize()?;
    let target = library.strip_prefix(&folder).unwrap_or(&library);
    for link in NAMES.map(|name| folder.join(name)) {
        let is_right = || fs::read_link(&link).is_ok_and(|found| found == target);
        if link.is_symlink() && !is_right() {
            fs::remove_file(&link)?;
        }
        // A link that is right already, perhaps made just now by another process, will do.
        symlink(target, &link).or_else(|error| if is_right() { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

#[cfg(unix)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "the emulator runs only on Linux for x86-64"))
}
