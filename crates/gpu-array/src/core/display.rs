//! Printing arrays as NumPy does. Of a large array only what is shown leaves the device.

use std::f64::consts::LOG10_2;
use std::fmt;

use super::DynArray;
use crate::error::Result;
use crate::{DType, Scalar};

/// Arrays with more elements show only `EDGE` entries at each end of each axis.
const WHOLE_UP_TO: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
/// The most digits after the point, unless the format asks for a number.
const PRECISION: usize = 8;

/// NumPy's layout. `{:.3}` sets the digits after the point, and `{:#}` shows every element.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = gpu_array::DynArray::from_slice(&module, &[1.0, -2.5, 0.126, 4.0], &[2, 2])?;
/// assert_eq!(format!("{a:.2}"), "[[ 1.00 -2.50]\n [ 0.13  4.00]]");
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl fmt::Display for DynArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elide = self.len() > WHOLE_UP_TO && !f.alternate();
        let cells = match self.cells(elide, f.precision()) {
            // Returning `fmt::Error` would make `println!` panic.
            Err(error) => return write!(f, "<unreadable array: {error}>"),
            Ok(cells) if cells.is_empty() => return f.write_str("[]"),
            Ok(cells) => cells,
        };
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        let mut table = Table { cells: cells.into_iter(), width, elide, pending_spaces: 0 };
        table.write(f, self.shape(), 0)
    }
}

/// The type, shape and device. It reads no element, so it never waits.
impl fmt::Debug for DynArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.check() {
            Ok(()) => {
                write!(f, "DynArray<{}>({:?} on {:?})", self.dtype, self.shape(), self.device())
            }
            Err(error) => write!(f, "DynArray({error})"),
        }
    }
}

impl DynArray {
    /// The text of each element that is shown.
    fn cells(&self, elide: bool, precision: Option<usize>) -> Result<Vec<String>> {
        let shown = if elide { self.with_layout(self.layout.edges(EDGE)) } else { self.clone() };
        let dtype = self.dtype;
        let bytes = shown.to_bytes()?;
        let values = || bytes.chunks(dtype.size()).map(|bytes| Scalar::from_bytes(dtype, bytes));
        let part = |part: fn(Scalar) -> f64| {
            let numbers: Vec<_> = values().map(part).collect();
            match precision {
                None if self.dim() == 0 => vec![scalar_float(numbers[0], dtype)],
                _ => floats(&numbers, dtype, precision),
            }
        };
        if !dtype.is_complex() {
            let exact = || values().map(|value| value.to_string()).collect();
            return Ok(if dtype.is_float() { part(Scalar::to_f64) } else { exact() });
        }
        let imaginary = part(|value| value.to_complex().im).into_iter().map(|text| {
            let sign = if text.starts_with('-') { "" } else { "+" };
            format!("{sign}{}j{}", text.trim_end(), &text[text.trim_end().len()..])
        });
        let imaginary: Vec<_> = imaginary.collect();
        let width = imaginary.iter().map(String::len).max().unwrap_or(0);
        let cell = |(re, im): (String, &String)| format!("{re}{im:>width$}");
        Ok(part(Scalar::to_f64).into_iter().zip(&imaginary).map(cell).collect())
    }
}

/// Alone, a number has all its digits, and is written as `3.0` rather than `3.`.
fn scalar_float(value: f64, dtype: DType) -> String {
    let text = if dtype.real() == DType::F64 {
        format!("{value:?}")
    } else {
        format!("{:?}", value as f32)
    };
    text.to_lowercase()
}

/// Formats floats so that their points line up, in scientific notation if their range calls for it.
fn floats(values: &[f64], dtype: DType, precision: Option<usize>) -> Vec<String> {
    let sizes =
        || values.iter().map(|value| value.abs()).filter(|size| size.is_finite() && *size != 0.0);
    let least = sizes().fold(f64::INFINITY, f64::min);
    let most = sizes().fold(0.0, f64::max);
    // From here on, the type does not hold even the digits before the point.
    let inexact = 10f64.powf((f64::from(dtype.digits() - 1) * LOG10_2).floor());
    let has_wide_range = most >= inexact || least < 1e-4 || most / least > 1e3;
    let scientific = most >= 1e8 || precision.is_none() && has_wide_range;
    let text = |value: f64, digits: usize| {
        if scientific { format!("{value:.digits$e}") } else { format!("{value:.digits$}") }
    };
    // The fewest digits that tell the value from its neighbours in its own type, or that leave out
    // only zeros.
    let needed = |value: f64| {
        let read = |digits| text(value, digits).parse().unwrap_or(value);
        let enough = |&digits: &usize| {
            dtype.real().rounded(read(digits)) == value || read(digits) == read(PRECISION)
        };
        precision.or_else(|| (0..PRECISION).find(enough)).unwrap_or(PRECISION)
    };
    let decimals = values
        .iter()
        .filter(|value| value.is_finite())
        .map(|&value| needed(value))
        .max()
        .unwrap_or(0);
    // A sign, and as many digits as any exponent has.
    let exponent_width = if most >= 1e100 || least < 1e-99 { 4 } else { 3 };

    let cell = |&value: &f64| {
        if !value.is_finite() {
            return value.to_string().to_lowercase();
        }
        let text = text(value, if scientific { decimals } else { needed(value) });
        let (number, exponent) = match text.split_once('e') {
            Some((number, exponent)) => (number, exponent.parse::<i32>().ok()),
            None => (&*text, None),
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        format!(
            "{whole}.{fraction:decimals$}{}",
            exponent.map_or(String::new(), |exponent| format!("e{exponent:+0exponent_width$}"))
        )
    };
    values.iter().map(cell).collect()
}

struct Table {
    cells: std::vec::IntoIter<String>,
    width: usize,
    elide: bool,
    /// The trailing spaces of the last cell, which are not written if the line wraps there.
    pending_spaces: usize,
}

impl Table {
    fn write(&mut self, f: &mut fmt::Formatter<'_>, shape: &[usize], depth: usize) -> fmt::Result {
        let Some((&len, inner)) = shape.split_first() else {
            let cell = format!("{:>1$}", self.cells.next().unwrap_or_default(), self.width);
            self.pending_spaces = cell.len() - cell.trim_end().len();
            return f.write_str(cell.trim_end());
        };
        let gap = (self.elide && len > 2 * EDGE).then_some(EDGE);
        let indent = depth + 1;
        let entries = gap.map_or(len, |_| 2 * EDGE + 1);
        let mut column = indent;
        f.write_str("[")?;
        for entry in 0..entries {
            let width = if Some(entry) == gap { "...".len() } else { self.width };
            let pending_spaces = std::mem::take(&mut self.pending_spaces);
            if entry > 0 && inner.is_empty() && column + 1 + width <= LINE_WIDTH - indent {
                write!(f, "{:pending_spaces$} ", "")?;
                column += 1;
            } else if entry > 0 {
                write!(f, "{}{:indent$}", "\n".repeat(inner.len().max(1)), "")?;
                column = indent;
            }
            column += width;
            if Some(entry) == gap { f.write_str("...") } else { self.write(f, inner, depth + 1) }?;
        }
        write!(f, "{:1$}]", "", std::mem::take(&mut self.pending_spaces))
    }
}
