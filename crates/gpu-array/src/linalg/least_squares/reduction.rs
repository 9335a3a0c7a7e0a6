//! Orthogonal reduction of a problem's rows, on their device.

use ndarray::{Array1, Array2, s};

use super::host::{column_norms, copy, download, is_finite};
use crate::GpuArray;
use crate::error::Result;
use crate::linalg::batch::{Batch, corner};
use crate::linalg::norms::lengths;
use crate::linalg::qr::Reflections;
use crate::linalg::{Real, View};
use crate::product::Matrices;
use crate::solver::{Transpose, tsqr};

/// `tsqr` triangularises the right-hand sides too, which is waste once they outnumber the columns by
/// more than this.
const SPARE_SIDES: i32 = 16;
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
    /// Gives `None` if the result is not finite.
    pub fn new<T: Real>(a: &View<T>, b: &View<T>) -> Result<Option<Self>> {
        let (batch, sides) = (Batch::of("lstsq", a)?, b.shape()[1] as i32);
        let Batch { m, n, .. } = batch;
        let reduced = if m < n {
            Self { r: download(a)?, c: download(b)?, rest: Array1::zeros(sides as usize) }
        } else if m / TALL > n && sides > 0 && sides - n <= SPARE_SIDES {
            let (whole, n) = (triangle(a, b)?, n as usize);
            let (r, c) = (whole.slice(s![..n, ..n]), whole.slice(s![..n, n..]));
            Self { r: copy(&r)?, c: copy(&c)?, rest: column_norms(&whole.slice(s![n.., n..])) }
        } else if batch.needs_widening::<T>() {
            Self::by_reflections(&batch, &a.cast::<f64>()?.view()?, &b.cast()?.view()?)?
        } else {
            Self::by_reflections(&batch, a, b)?
        };
        let Self { r, c, rest } = &reduced;
        Ok((is_finite(r) && is_finite(c) && rest.iter().all(|x| x.is_finite())).then_some(reduced))
    }

    fn by_reflections<T: Real>(batch: &Batch, a: &View<T>, b: &View<T>) -> Result<Self> {
        let reflections = Reflections::new(batch, a)?;
        let rotated = reflections.rotated(b)?;
        let rest = lengths(&rotated.slicing(crate::s![.., batch.n..])?, &[1], 2.0)?;
        Ok(Self {
            r: download(&reflections.r(batch.n)?.view()?)?,
            c: download(&corner(rotated.view()?, b.shape()[1] as i32, batch.n))?.reversed_axes(),
            rest: rest.to_vec()?.into_iter().map(T::to_f64).collect(),
        })
    }
}

/// The triangle of the QR factorisation of `[a b]`.
pub fn triangle<T: Real>(a: &View<T>, b: &View<T>) -> Result<Array2<f64>> {
    let order = a.shape()[1] + b.shape()[1];
    let mut columns = a.module().zeros(&[order, order])?;
    fold(&mut columns, a, b)?;
    Ok(download(&columns.view()?)?.reversed_axes())
}

/// Folds the rows of `[a b]` into a column-major triangle. `b` is not empty.
pub fn fold<T: Real>(triangle: &mut GpuArray<T>, a: &View<T>, b: &View<T>) -> Result<()> {
    let (batch, sides) = (Batch::of("lstsq", a)?, b.shape()[1] as i32);
    // A matrix without columns is never read, and has no layout to describe.
    let a = Matrices::new(if a.is_empty() { b.operand() } else { a.operand() }, T::DTYPE)?;
    let b = Matrices::new(b.operand(), T::DTYPE)?;
    let [transa, transb] = [a.transpose, b.transpose]
        .map(|of_rows| if of_rows == Transpose::No { Transpose::Yes } else { Transpose::No });
    Ok(tsqr(
        batch.handle()?,
        transa,
        transb,
        batch.m,
        batch.n,
        sides,
        &a.from::<T>(0)?,
        a.ld,
        &b.from::<T>(0)?,
        b.ld,
        &mut triangle.as_device_slice_mut()?,
        batch.n + sides,
    )?)
}
