//! Arrays from files, whose bytes the tests lay out themselves. gpu-formats tests how tables are parsed.

mod binary;
mod saving;
mod tables;

use std::fmt::Debug;
use std::path::PathBuf;

use gpu_array::driver::Device;
use gpu_array::{ArrOgpuErr, ArrOgpuModule, ReadOptions, VectorFile};
use tempfile::TempDir;

type Result<T = ()> = std::result::Result<T, ArrOgpuErr>;

fn host() -> ArrOgpuModule {
    ArrOgpuModule::on(&Device::cpu()).unwrap()
}

/// A file, which lasts as long as its folder.
fn saved(name: &str, bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    (folder, path)
}

/// A file's rows, and its labels with bars between them.
type Contents = (Vec<Vec<f32>>, Option<String>);

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Contents> {
    read_with(name, bytes, ReadOptions::default())
}

/// Reads two rows at a time, so that every test has blocks.
fn read_with(name: &str, bytes: impl AsRef<[u8]>, options: ReadOptions) -> Result<Contents> {
    let (_folder, path) = saved(name, bytes);
    let mut file = VectorFile::open_with(path, &options)?;
    let mut rows = Vec::new();
    while file.position() < file.rows() {
        rows.extend(file.read_host(2)?.outer_iter().map(|row| row.to_vec()));
    }
    Ok((rows, file.labels().map(|labels| labels.join("|"))))
}

fn contents<const N: usize>(rows: &[[f32; N]], labels: Option<&str>) -> Contents {
    (rows.iter().map(|row| row.to_vec()).collect(), labels.map(String::from))
}

#[track_caller]
fn assert_refused(outcome: Result<impl Debug>, cause: &str) {
    let message = outcome.expect_err(cause).to_string();
    assert!(message.contains(cause), "{message:?} lacks {cause:?}");
}
