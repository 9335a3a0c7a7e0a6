//! The QR factorisation by Householder reflections.

use super::batch::{Batch, corner, spacing, transposed};
use super::norms::lengths;
use super::right_sides::as_matrices;
use super::triangular::substitute;
use super::{Real, Triangle, View};
use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{Side, Transpose, geqrf_strided_batched, orgqr_strided_batched, ormqr};
use crate::{ArrayCompute, Element, Expr, GpuArray};

/// `a = q · r`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Qr<T: Element = f32> {
    /// Orthonormal columns.
    pub q: GpuArray<T>,
    /// Upper triangular. As in NumPy, its diagonal may have either sign.
    pub r: GpuArray<T>,
}

/// The reduced QR factorisation of an `m` × `n` matrix: `q` has `min(m, n)` columns.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[3.0, 1.0, 4.0, 2.0, 0.0, 2.0], &[3, 2])?;
/// let linalg::Qr { q, r, .. } = linalg::qr(&a)?;
/// assert_eq!((q.shape(), r.shape()), (&vec![3, 2], &vec![2, 2]));
/// assert!(q.matmul(&r)?.sub(&a)?.norm()?.item()? < 1e-5);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn qr<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<Qr<T>> {
    compiled!(factor: fn(View<T>, bool) -> Qr<T>)(view_of(a), false)
}

/// [`qr`] with a square `q`: NumPy's `mode="complete"`.
pub fn qr_complete<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<Qr<T>> {
    compiled!(factor: fn(View<T>, bool) -> Qr<T>)(view_of(a), true)
}

/// Factors a tall or square matrix once, to solve many least-squares problems with it.
///
/// A column that depends on those before it is an error: [`lstsq`](super::lstsq) accepts one.
pub fn qr_factor<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<QrFactors<T>> {
    compiled!(QrFactors::new: fn(View<T>) -> QrFactors<T>)(view_of(a))
}

/// What [`qr_factor`] gives.
#[derive(Debug)]
pub struct QrFactors<T: Element = f32> {
    batch: Batch,
    factors: Qr<T>,
}

impl<T: Real> QrFactors<T> {
    /// The `x` that minimises `‖a · x − b‖`.
    pub fn solve<B: ArrayCompute<T> + ?Sized>(&self, b: &B) -> Result<GpuArray<T>> {
        compiled!(QrFactors::project: fn(&QrFactors<T>, View<T>) -> GpuArray<T>)(self, view_of(b))
    }

    fn new(a: View<T>) -> Result<Self> {
        let batch = Batch::of("qr_factor", &a)?;
        if batch.m < batch.n {
            let reason = "it has more columns than rows; `lstsq` accepts such a matrix";
            return Err(ArrOgpuErr::bad_shape("qr_factor", a.shape(), reason));
        }
        let factors = if batch.needs_widening::<T>() {
            let Qr { q, r } = factor_as(&batch, a.cast::<f64>()?.view()?, batch.n)?;
            Qr { q: q.cast()?, r: r.cast()? }
        } else {
            factor_as(&batch, a, batch.n)?
        };
        batch.expect_in_range(&factors.r)?;
        let columns = lengths(&factors.r.view()?, &[batch.axes.len() as u32], 2.0)?;
        let noise = &columns * Expr::constant(batch.cutoff::<T>(None)?);
        batch.expect_pivots(factors.r.diagonal()?.expr().abs().less_equal(noise))?;
        Ok(Self { batch, factors })
    }

    fn project(&self, b: View<T>) -> Result<GpuArray<T>> {
        let matrices = as_matrices(&self.batch, &b)?;
        self.batch.expect_finite("b", b.expr())?;
        let projected = self.factors.q.matrix_transpose()?.matmul(&matrices)?;
        let square = Batch { m: self.batch.n, ..self.batch.clone() };
        let x = substitute(&square, self.factors.r.view()?, &projected.view()?, Triangle::Upper)?;
        if b.dim() == 1 { x.into_shape(&square.shape(&[square.n])) } else { Ok(x) }
    }
}

fn factor<T: Real>(a: View<T>, complete: bool) -> Result<Qr<T>> {
    let batch = Batch::of("qr", &a)?;
    factor_as(&batch, a, if complete { batch.m } else { batch.order() })
}

/// `q` gets `width` columns.
pub(super) fn factor_as<T: Real>(batch: &Batch, a: View<T>, width: i32) -> Result<Qr<T>> {
    let reflections = Reflections::new(batch, &a)?;
    let r = reflections.r(width)?;
    batch.expect_factored(&r, &a)?;
    Ok(Qr { q: reflections.into_q(width)?, r })
}

/// The solver's packed factors.
pub(super) struct Reflections<'b, T> {
    batch: &'b Batch,
    packed: GpuArray<T>,
    tau: GpuArray<T>,
}

impl<'b, T: Real> Reflections<'b, T> {
    pub fn new(batch: &'b Batch, a: &View<T>) -> Result<Self> {
        let (mut packed, mut tau) = (transposed(a)?, batch.scratch(&[batch.order()])?);
        let (ld, stride) = batch.spacing();
        geqrf_strided_batched(
            batch.handle()?,
            batch.m,
            batch.n,
            &mut packed.as_device_slice_mut()?,
            ld,
            stride,
            &mut tau.as_device_slice_mut()?,
            &mut batch.info()?,
            batch.count,
        )?;
        Ok(Self { batch, packed, tau })
    }

    /// The first `rows` of `R`.
    pub fn r(&self, rows: i32) -> Result<GpuArray<T>> {
        corner(self.packed.matrix_transpose()?, rows, self.batch.n).triu(0)
    }

    /// `bᵀ · Q`, for a lone matrix.
    pub fn rotated(&self, b: &View<T>) -> Result<GpuArray<T>> {
        let (Self { batch, .. }, mut columns) = (self, transposed(b)?);
        ormqr(
            batch.handle()?,
            Side::Left,
            Transpose::Yes,
            batch.m,
            b.shape()[1] as i32,
            batch.order(),
            &self.packed.as_device_slice()?,
            batch.m.max(1),
            &self.tau.as_device_slice()?,
            &mut columns.as_device_slice_mut()?,
            batch.m.max(1),
            &mut batch.info()?,
        )?;
        Ok(columns)
    }

    /// The first `width` columns of `Q`.
    fn into_q(self, width: i32) -> Result<GpuArray<T>> {
        let Self { batch, packed: mut columns, tau } = self;
        if width != batch.n {
            let mut resized = batch.module.zeros(&batch.shape(&[width, batch.m]))?;
            let shared = corner(resized.view()?, batch.order(), batch.m).layout;
            let reflections = corner(columns.view()?, batch.order(), batch.m);
            resized.with_layout_mut(shared).assign(&reflections)?;
            columns = resized;
        }
        let (ld, stride) = spacing(batch.m, width);
        orgqr_strided_batched(
            batch.handle()?,
            batch.m,
            width,
            batch.order(),
            &mut columns.as_device_slice_mut()?,
            ld,
            stride,
            &tau.as_device_slice()?,
            &mut batch.info()?,
            batch.count,
        )?;
        transposed(&columns)
    }
}
