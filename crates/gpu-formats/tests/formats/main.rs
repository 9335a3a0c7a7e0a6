//! The formats that hold tables, and HDF5. gpu-array's tests have those that hold plain arrays.

mod columns;
mod folders;
#[cfg(feature = "hdf5")]
mod hdf5;
mod json_lines;
#[cfg(feature = "parquet")]
mod parquet;
mod saving;
mod tables;
mod words;

use std::fmt::Debug;
use std::io::Write;

use bytemuck::Pod;
use gpu_formats::{
    Contents, DecimalMark, Error, Input, LabelColumn, ReadOptions, Scalar, Table, Tensor,
};

type Result<T = ()> = std::result::Result<T, Error>;

/// A file's rows, and its labels with bars between them.
type Matrix = (Vec<Vec<f32>>, Option<String>);

fn input(name: &str, bytes: impl AsRef<[u8]>) -> Input {
    Input::from_bytes(name, bytes.as_ref().into())
}

fn tensor(input: &Input, options: &ReadOptions) -> Result<Tensor> {
    gpu_formats::open(input, options)?.1.into_tensor(options)
}

fn table(input: &Input, options: &ReadOptions) -> Result<Table> {
    match gpu_formats::open(input, options)?.1 {
        Contents::Table(table) => Ok(table),
        Contents::Tensor(tensor) => panic!("{tensor:?} is no table"),
    }
}

/// Reads five elements at a time, so that pieces end within rows.
fn elements<T: Pod>(tensor: &mut Tensor, scalar: Scalar) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    for first in (0..tensor.size()).step_by(5) {
        let mut piece = vec![T::zeroed(); (tensor.size() - first).min(5) as usize];
        tensor.read(first, scalar, bytemuck::cast_slice_mut(&mut piece))?;
        elements.extend(piece);
    }
    Ok(elements)
}

fn matrix(input: &Input, options: &ReadOptions) -> Result<Matrix> {
    let mut tensor = tensor(input, options)?;
    let values = elements::<f32>(&mut tensor, Scalar::F32)?;
    let rows = values.chunks(tensor.shape[1] as usize).map(<[f32]>::to_vec).collect();
    Ok((rows, tensor.labels.map(|labels| labels.join("|"))))
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Matrix> {
    read_with(name, bytes, ReadOptions::default())
}

fn read_with(name: &str, bytes: impl AsRef<[u8]>, options: ReadOptions) -> Result<Matrix> {
    matrix(&input(name, bytes), &options)
}

fn contents<const N: usize>(rows: &[[f32; N]], labels: Option<&str>) -> Matrix {
    (rows.iter().map(|row| row.to_vec()).collect(), labels.map(String::from))
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_refused(outcome: Result<impl Debug>, cause: &str) {
    let message = outcome.expect_err(cause).to_string();
    assert!(message.contains(cause), "{message:?} lacks {cause:?}");
}

/// The files that `samples/make.py` wrote.
#[cfg(any(feature = "hdf5", feature = "parquet"))]
mod samples {
    use std::path::{Path, PathBuf};

    pub fn path(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
    }

    pub fn bytes(name: &str) -> Vec<u8> {
        std::fs::read(path(name)).unwrap()
    }

    pub fn vectors() -> Vec<Vec<f32>> {
        (0..60).map(|row| vec![row as f32 / 4.0, -row as f32, (row * 7 % 5) as f32]).collect()
    }
}
