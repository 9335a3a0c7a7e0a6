//! New arrays: filled, spaced, random, and read from files.

use std::path::PathBuf;

use gpu_accel::array::{DType, DecimalMark, DynArray, LabelColumn, ReadOptions};

use super::arguments::Count;
use super::{KeepArray, Lens, functions};
use crate::device::{Device, module};
use crate::dtype::Type;
use crate::error::value_error;
use crate::input::Number;

fn parse_decimal_mark(mark: &str) -> crate::error::Result<DecimalMark> {
    match mark {
        "." => Ok(DecimalMark::Point),
        "," => Ok(DecimalMark::Comma),
        _ => Err(value_error(format!("decimal_mark is '.' or ',', not {mark:?}"))),
    }
}

/// NumPy has no `bf16`, and `f32` holds all its values.
fn for_python(array: DynArray) -> crate::error::Result<KeepArray> {
    Ok(KeepArray(if array.dtype() == DType::BF16 { array.cast(DType::F32)? } else { array }))
}

functions! {
    fn full(; shape: Lens, value: Number, dtype: Type, device: Option<Device>) long
        => KeepArray(DynArray::full(&module(device.as_ref())?, &shape.0, value.0, dtype.0)?);
    fn arange(; start: Number, stop: Number, step: Number, dtype: Type, device: Option<Device>) long
        => DynArray::arange(&module(device.as_ref())?, start.0, stop.0, step.0, dtype.0)?;
    fn linspace(; start: Number, stop: Number, count: Count, endpoint: bool, dtype: Type, device: Option<Device>) long
        => DynArray::linspace(&module(device.as_ref())?, start.0, stop.0, count.0, endpoint, dtype.0)?;
    fn eye(; rows: Count, columns: Count, k: i64, dtype: Type, device: Option<Device>) long
        => DynArray::eye(&module(device.as_ref())?, rows.0, columns.0, k, dtype.0)?;

    fn uniform(; key: u64, shape: Lens, dtype: Type, device: Option<Device>) long
        => DynArray::uniform(&mut module(device.as_ref())?.random(key), &shape.0, dtype.0)?;
    fn normal(; key: u64, shape: Lens, dtype: Type, device: Option<Device>) long
        => DynArray::normal(&mut module(device.as_ref())?.random(key), &shape.0, dtype.0)?;
    fn integers(; key: u64, low: i128, high: i128, shape: Lens, dtype: Type, device: Option<Device>) long
        => DynArray::integers(&mut module(device.as_ref())?.random(key), low..high, &shape.0, dtype.0)?;
    fn permutation(; key: u64, len: Count, device: Option<Device>) long
        => DynArray::permutation(&mut module(device.as_ref())?.random(key), len.0)?;

    fn load(;
        path: PathBuf,
        tensor: Option<String>,
        header: Option<bool>,
        decimal_mark: Option<String>,
        label_column: Option<String>,
        keep_totals: bool,
        device: Option<Device>
    ) long => {
        let mut options = ReadOptions::default().keep_totals(keep_totals);
        if let Some(name) = tensor {
            options = options.tensor(name);
        }
        if let Some(is_present) = header {
            options = options.header(is_present);
        }
        if let Some(mark) = decimal_mark {
            options = options.decimal_mark(parse_decimal_mark(&mark)?);
        }
        if let Some(name) = label_column {
            let column = if name.is_empty() { LabelColumn::None } else { LabelColumn::Named(name) };
            options = options.label_column(column);
        }
        for_python(DynArray::load_with(&module(device.as_ref())?, path, &options)?)?
    };
    fn save(x; path: PathBuf) long => x.save(path)?;
}
