//! Fetches Fashion-MNIST (Zalando, MIT licence) into `target/data`, and checks exact search on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{Run, empty_folder};
use crate::python::Environment;
use crate::{bench, cargo, debian};

const REPOSITORY: &str = "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion";

/// Each file, and its number of images. A file is a header of 16 bytes, then 784 bytes an image.
const FILES: [(&str, u64); 2] =
    [("train-images-idx3-ubyte", 60_000), ("t10k-images-idx3-ubyte", 10_000)];

/// Runs the command on all of the data, against brute force and within its memory budget.
pub fn check_search() -> Result<()> {
    let command = bench::build_command()?;
    let mut script = Environment::tools()?.python();
    script.arg("benches/python/check_search.py").arg(command).env("FASHION_MNIST", fetch()?).run()
}

/// The folder of the unpacked images.
pub fn fetch() -> Result<PathBuf> {
    let (folder, scratch) = (cargo::target("data/fashion-mnist")?, cargo::target("data/download")?);
    if folder.exists() {
        return Ok(folder);
    }
    eprintln!("Fetching Fashion-MNIST into {}", folder.display());
    empty_folder(&scratch)?;
    let packed = from_apt(&scratch).or_else(|_| from_repository(&scratch))?;
    for (file, images) in FILES {
        Command::new("gzip").arg("-d").arg(packed.join(format!("{file}.gz"))).run()?;
        let bytes = fs::metadata(packed.join(file))?.len();
        ensure!(bytes == 16 + images * 784, "{file} has {bytes} bytes, and not {images} images");
    }
    fs::rename(packed, &folder)?;
    fs::remove_dir_all(scratch)?;
    Ok(folder)
}

fn from_apt(scratch: &Path) -> Result<PathBuf> {
    debian::unpack("dataset-fashion-mnist", scratch)?;
    Ok(scratch.join("usr/share/datasets/fashion-mnist"))
}

fn from_repository(scratch: &Path) -> Result<PathBuf> {
    let folder = scratch.join("repository");
    fs::create_dir_all(&folder)?;
    for (file, _) in FILES {
        let mut curl = Command::new("curl");
        curl.args(["-fsSLO", &format!("{REPOSITORY}/{file}.gz")]).current_dir(&folder).run()?;
    }
    Ok(folder)
}
