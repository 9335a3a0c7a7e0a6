//! Orthogonal reduction of a problem's rows, on their device.

use ndarray::{Array1, Array2, s};

use super::host::{column_norms, copy, download, is_finite};
use crate::DType;
use crate::DynArray;
use crate::core::Matrices;
use crate::error::Result;
use crate::linalg::batch::{Batch, top_left};
use crate::linalg::qr::PackedQr;
use crate::solver::{Transpose, tsqr};

/// `tsqr` triangularises the right-hand sides too, which is waste once they outnumber the columns by
/// more than this.
const MAX_EXTRA_RHS: i32 = 16;
/// With fewer rows than this for each column, carrying a triangle costs `tsqr` more than it saves.
const TALL: i32 = 4;

/// A problem of at most `n` rows, where `‖a · x − b‖² = ‖r · x − c‖² + rest²` for each column of `b`.
pub struct Reduced {
    /// Upper triangular, unless it is wide.
    pub r: Array2<f64>,
    pub c: Array2<f64>,
    pub rest: Array1<f64>,
}

impl Reduced {
    /// Both are of one real type. It gives `None` if the result is not finite.
    pub fn new(a: &DynArray, b: &DynArray) -> Result<Option<Self>> {
        let batch = Batch::of("lstsq", a)?;
        let sides = b.shape()[1] as i32;
        let Batch { m, n, .. } = batch;
        let reduced = if m < n {
            Self { r: download(a)?, c: download(b)?, rest: Array1::zeros(sides as usize) }
        } else if m / TALL > n && sides > 0 && sides - n <= MAX_EXTRA_RHS {
            let whole = triangle(a, b)?;
            let n = n as usize;
            let r = whole.slice(s![..n, ..n]);
            let c = whole.slice(s![..n, n..]);
            Self { r: copy(&r)?, c: copy(&c)?, rest: column_norms(&whole.slice(s![n.., n..])) }
        } else if batch.needs_widening() {
            Self::by_reflections(&Batch { dtype: DType::F64, ..batch }, a, b)?
        } else {
            Self::by_reflections(&batch, a, b)?
        };
        let Self { r, c, rest } = &reduced;
        Ok((is_finite(r) && is_finite(c) && rest.iter().all(|x| x.is_finite())).then_some(reduced))
    }

    fn by_reflections(batch: &Batch, a: &DynArray, b: &DynArray) -> Result<Self> {
        let reflections = PackedQr::new(batch, a)?;
        let rotated = reflections.rotated(b)?;
        let rest = rotated.slicing(crate::s![.., batch.n..])?.vector_norm(1, 2.0)?;
        Ok(Self {
            r: download(&reflections.r(batch.n)?)?,
            c: download(&top_left(&rotated, b.shape()[1] as i32, batch.n))?.reversed_axes(),
            rest: rest.to_vec()?.into(),
        })
    }
}

/// The triangular factor `R` of the QR factorisation of `[a b]`.
pub fn triangle(a: &DynArray, b: &DynArray) -> Result<Array2<f64>> {
    let order = a.shape()[1] + b.shape()[1];
    let columns = a.factory().zeroed(a.dtype(), &[order, order])?.finish();
    fold(&columns, a, b)?;
    Ok(download(&columns)?.reversed_axes())
}

/// Folds the rows of `[a b]` into a column-major triangle. `b` is not empty.
pub fn fold(triangle: &DynArray, a: &DynArray, b: &DynArray) -> Result<()> {
    let batch = Batch::of("lstsq", a)?;
    let sides = b.shape()[1] as i32;
    // A matrix without columns is never read, and has no layout to describe.
    let a = Matrices::new(if a.is_empty() { b } else { a }, batch.dtype)?;
    let b = Matrices::new(b, batch.dtype)?;
    let [transa, transb] = [a.transpose, b.transpose]
        .map(|of_rows| if of_rows == Transpose::No { Transpose::Yes } else { Transpose::No });
    triangle.write([&a.array, &b.array], |triangle, [a_bytes, b_bytes]| {
        Ok(with_real!(batch.dtype, T => tsqr(
            batch.handle()?,
            transa,
            transb,
            batch.m,
            batch.n,
            sides,
            &a_bytes.cast::<T>()?,
            a.ld,
            &b_bytes.cast::<T>()?,
            b.ld,
            &mut triangle.cast::<T>()?,
            batch.n + sides,
        ))?)
    })
}
