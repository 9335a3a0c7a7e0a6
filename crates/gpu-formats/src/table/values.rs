//! Turns cells into elements of the type that is asked for. A value that the type cannot hold is an error.
//!
//! The reason of an error here starts with "has" or "is", and the caller puts the cell's location before it.

use half::{bf16, f16};

use super::Kind;
use super::cells::{self, Cell};
use super::number::Numbers;
use crate::Scalar;
use crate::error::{Error, Result, counted, quoted, refuse};

/// Reads the values of one table.
#[derive(Clone, Copy, Debug)]
pub struct Parser {
    pub numbers: Numbers,
    pub allow_missing: bool,
}

impl Parser {
    /// Appends the one value of a cell, or all those of a vector.
    pub fn append(
        &mut self,
        cell: Cell,
        kind: Kind,
        scalar: Scalar,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let start = out.len();
        let (outcome, len) = match kind {
            Kind::Vector(len) => (append_vector(cell, len, scalar, out), len),
            _ => (self.append_number(cell, kind, scalar, out), 1),
        };
        // Missing values are rare, so they are looked for only once a cell has failed.
        match outcome {
            Err(_) if cell.is_missing() => self.append_missing(cell, len, scalar, out),
            Err(Error::Bad(reason)) if cell.has_missing_element() => {
                out.truncate(start);
                self.append_missing(cell, len, scalar, out).or(Err(Error::Missing(reason)))
            }
            outcome => outcome,
        }
    }

    pub fn append_missing(
        &self,
        cell: Cell,
        len: usize,
        scalar: Scalar,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if self.allow_missing && (0..len).all(|_| push_float(f64::NAN, scalar, out)) {
            return Ok(());
        }
        if cell.is_blank() {
            return Err(Error::Missing("is empty".into()));
        }
        Err(Error::Missing(format!("has {}, which is a missing value", quoted(&cell.text()))))
    }

    fn append_number(
        &mut self,
        cell: Cell,
        kind: Kind,
        scalar: Scalar,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let fits = match cell {
            Cell::Untyped(text) | Cell::Text(text) => match cells::boolean(text) {
                Some(value) if kind == Kind::Boolean => push_integer(value.into(), scalar, out),
                _ => push_text(text, &mut self.numbers, scalar, out)?,
            },
            Cell::Boolean(value) => push_integer(value.into(), scalar, out),
            Cell::Integer(value) => push_integer(value, scalar, out),
            Cell::Float(value) => push_float(finite(value)?, scalar, out),
            Cell::Null | Cell::Vector(_) | Cell::Other => refuse!("is not a number"),
        };
        if fits { Ok(()) } else { Err(does_not_fit(&cell.text(), scalar)) }
    }
}

fn append_vector(cell: Cell, len: usize, scalar: Scalar, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    match cell {
        // This is how embeddings come, and it compiles to vector instructions.
        Cell::Vector(values) if scalar == Scalar::F32 && fit_f32(values) => {
            out.extend(values.iter().flat_map(|&value| (value as f32).to_ne_bytes()));
        }
        Cell::Vector(values) => {
            for &value in values {
                if !push_float(finite(value)?, scalar, out) {
                    return Err(does_not_fit(&value.to_string(), scalar));
                }
            }
        }
        Cell::Other => refuse!("is not a list of {}", counted(len, "number")),
        _ => {
            let text = cell.text();
            let Some(elements) = cells::vector_elements(&text) else {
                refuse!(
                    "has {}, which is not a vector of {}",
                    quoted(&text),
                    counted(len, "value")
                );
            };
            for element in elements {
                if !push_text(element, &mut Numbers::preferring_point(None), scalar, out)? {
                    return Err(does_not_fit(element, scalar));
                }
            }
        }
    }
    let count = (out.len() - start) / scalar.size();
    if count != len {
        refuse!("has {}, and the first vector has {len}", counted(count, "value"));
    }
    Ok(())
}

/// It has no early exit, so that it vectorises.
fn fit_f32(values: &[f64]) -> bool {
    values.iter().fold(true, |all, &value| all & (value as f32).is_finite())
}

fn finite(value: f64) -> Result<f64> {
    if !value.is_finite() {
        refuse!("has {value}, which is not a finite number");
    }
    Ok(value)
}

fn does_not_fit(text: &str, scalar: Scalar) -> Error {
    Error::Bad(match scalar {
        Scalar::U64 => {
            format!("has {}, and an id is a whole number that is not negative", quoted(text))
        }
        _ => format!("has {}, which {scalar} cannot hold", quoted(text)),
    })
}

// Each of these says whether the type holds the value, and appends it if so.

fn push_text(text: &str, numbers: &mut Numbers, scalar: Scalar, out: &mut Vec<u8>) -> Result<bool> {
    // An integer may have more digits than a float keeps.
    if matches!(scalar, Scalar::I64 | Scalar::U64)
        && let Ok(value) = text.parse()
    {
        return Ok(push_integer(value, scalar, out));
    }
    let value = numbers.float(text)?;
    if scalar == Scalar::U64 {
        // A spreadsheet saves a long id as it shows it: 1.23457E+11.
        let digits =
            text.split(['e', 'E']).next().unwrap_or(text).matches(char::is_numeric).count();
        if digits < (value as u64).to_string().len() {
            refuse!("has {}, which may have lost digits of an id", quoted(text));
        }
    }
    Ok(push_float(value, scalar, out))
}

fn push_float(value: f64, scalar: Scalar, out: &mut Vec<u8>) -> bool {
    /// From 2⁵³ up, a float may be the rounding of a different integer.
    const INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    macro_rules! push {
        ($rounded:expr) => {{
            let rounded = $rounded;
            out.extend(rounded.to_ne_bytes());
            !rounded.is_infinite()
        }};
    }
    match scalar {
        Scalar::F64 => push!(value),
        Scalar::F32 => push!(value as f32),
        Scalar::Complex64 => {
            push_float(value, Scalar::F32, out) && push_float(0.0, Scalar::F32, out)
        }
        Scalar::Complex128 => {
            push_float(value, Scalar::F64, out) && push_float(0.0, Scalar::F64, out)
        }
        Scalar::F16 => push!(f16::from_f64(value)),
        Scalar::BF16 => push!(bf16::from_f64(value)),
        Scalar::Bool => !value.is_nan() && push_integer((value != 0.0).into(), scalar, out),
        _ => {
            value.fract() == 0.0
                && value.abs() < INEXACT
                && push_integer(value as i128, scalar, out)
        }
    }
}

fn push_integer(value: i128, scalar: Scalar, out: &mut Vec<u8>) -> bool {
    macro_rules! push {
        ($type:ty) => {
            <$type>::try_from(value).map(|value| out.extend(value.to_ne_bytes())).is_ok()
        };
    }
    match scalar {
        Scalar::Bool => push_integer((value != 0).into(), Scalar::U8, out),
        Scalar::U8 => push!(u8),
        Scalar::I8 => push!(i8),
        Scalar::U16 => push!(u16),
        Scalar::I16 => push!(i16),
        Scalar::U32 => push!(u32),
        Scalar::I32 => push!(i32),
        Scalar::U64 => push!(u64),
        Scalar::I64 => push!(i64),
        Scalar::F16
        | Scalar::BF16
        | Scalar::F32
        | Scalar::F64
        | Scalar::Complex64
        | Scalar::Complex128 => push_float(value as f64, scalar, out),
    }
}

/// Appends 1 or 0.
pub fn push_indicator(is_set: bool, scalar: Scalar, out: &mut Vec<u8>) {
    push_integer(is_set.into(), scalar, out);
}
