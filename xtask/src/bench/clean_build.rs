//! The suite of one row: how long a user waits for the array layer to compile.

use std::fs;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::results::OURS;
use crate::cargo;
use crate::process::{Run, empty_folder};

pub const SUITE: &str = "build";

const PACKAGE: &str = "--package=gpu-array";
const ROW: &str = "clean release build of gpu-array, 2 jobs";
const MOST_SECONDS: f64 = 150.0;

/// Downloads the sources, which Cargo must do to list them.
pub fn prepare() -> Result<()> {
    cargo::cargo(&["tree", PACKAGE]).read_quietly().map(drop)
}

/// The records of one build, in a target folder of its own.
pub fn measure() -> Result<String> {
    eprintln!("Timing a {ROW}");
    let folder = cargo::target("bench/clean-build")?;
    empty_folder(&folder)?;
    let mut build = cargo::cargo(&["build", "--release", "--offline", "--jobs=2", PACKAGE]);
    // A wrapper could be a cache of compilations.
    build.env("RUSTC_WRAPPER", "").env("CARGO_BUILD_BUILD_DIR", &folder);
    let start = Instant::now();
    build.arg("--target-dir").arg(&folder).read_quietly()?;
    let time = json!({"row": ROW, "who": OURS, "seconds": start.elapsed().as_secs_f64()});
    fs::remove_dir_all(folder)?;
    Ok(format!("{time}\n{}\n", json!({"row": ROW, "within": MOST_SECONDS})))
}
