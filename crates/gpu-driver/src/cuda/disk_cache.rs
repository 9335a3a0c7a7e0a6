//! Keeps compiled kernels between runs. It only saves time, so its failures are not errors.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use twox_hash::XxHash3_128;

/// One kernel's file: a checksum, then the image. The driver is given no length with an image, so a
/// truncated one could crash it.
pub(super) struct Entry(PathBuf);

impl Entry {
    /// `None` if there is no folder to cache in.
    pub fn new(compiler: &str, source: &str) -> Option<Self> {
        let folder = cache_folder()?;
        let key = XxHash3_128::oneshot(format!("{compiler}\n{source}").as_bytes());
        Some(Self(folder.join(format!("{key:032x}.kernel"))))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let file = fs::read(&self.0).ok()?;
        let (stored, image) = file.split_first_chunk()?;
        (*stored == checksum(image)).then(|| image.to_vec())
    }

    pub fn write(&self, image: &[u8]) -> io::Result<()> {
        let folder = self.0.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&[&checksum(image), image].concat())?;
        file.persist(&self.0)?;
        Ok(())
    }
}

fn cache_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(chosen) = variable("GPU_ACCEL_CACHE_DIR") {
        return Some(chosen);
    }
    let user_cache = variable("XDG_CACHE_HOME")
        .or_else(|| variable("LOCALAPPDATA"))
        .or_else(|| Some(variable("HOME")?.join(".cache")))?;
    Some(user_cache.join("gpu-accel"))
}

fn checksum(image: &[u8]) -> [u8; 16] {
    XxHash3_128::oneshot(image).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_truncated_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let entry = Entry(folder.path().join("new/a.kernel"));
        entry.write(b"machine code").unwrap();
        assert_eq!(entry.read().unwrap(), b"machine code");

        let whole = fs::read(&entry.0).unwrap();
        for len in 0..whole.len() {
            fs::write(&entry.0, &whole[..len]).unwrap();
            assert_eq!(entry.read(), None);
        }
    }
}
