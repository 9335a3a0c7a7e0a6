//! Data from Debian's packages, which are unpacked and not installed.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Run;

/// Puts the files of `package` under `folder`, which is empty.
pub fn unpack(package: &str, folder: &Path) -> Result<()> {
    Command::new("apt-get").args(["download", package]).current_dir(folder).read_quietly()?;
    let archive = folder.read_dir()?.next().context("apt-get downloaded nothing")??.path();
    Command::new("dpkg").arg("-x").arg(archive).arg(folder).run()
}
