//! The QR factorisation by Householder reflections.

use std::marker::PhantomData;

use super::batch::{Batch, adjoint, ld_and_stride, top_left};
use super::right_hand_sides::broadcast_rhs;
use super::triangular::substitute;
use super::{Triangle, complex};
use crate::core::Dense;
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{Side, Transpose, geqrf_strided_batched, orgqr_strided_batched, ormqr};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DynArray, Element, Field, GpuArray};

/// `a = q · r`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Qr<T: Element = f32> {
    /// Orthonormal columns.
    pub q: GpuArray<T>,
    /// Upper triangular. As in NumPy, its diagonal may have either sign.
    pub r: GpuArray<T>,
}

impl<T: Element> Qr<T> {
    fn adopt((q, r): (DynArray, DynArray)) -> Result<Self> {
        Ok(Self { q: GpuArray::adopt(q)?, r: GpuArray::adopt(r)? })
    }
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
pub fn qr<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Qr<T>> {
    Qr::adopt(as_dyn_array(a).qr()?)
}

/// [`qr`] with a square `q`: NumPy's `mode="complete"`.
pub fn qr_complete<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Qr<T>> {
    Qr::adopt(as_dyn_array(a).qr_complete()?)
}

/// Factors a tall or square matrix once, to solve many least-squares problems with it.
///
/// A column that depends on those before it is an error: [`lstsq`](super::lstsq) accepts one.
pub fn qr_factor<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<QrFactors<T>> {
    let a = as_dyn_array(a);
    let batch = Batch::of("qr_factor", &a)?;
    let (q, r) = independent_factors(&batch, &a)?;
    Ok(QrFactors { batch, q, r, element: PhantomData })
}

/// What [`qr_factor`] gives.
#[derive(Debug)]
pub struct QrFactors<T: Element = f32> {
    batch: Batch,
    q: DynArray,
    r: DynArray,
    element: PhantomData<T>,
}

impl<T: Field> QrFactors<T> {
    /// The `x` that minimises `‖a · x − b‖`.
    pub fn solve<B: AbleElementWise<T> + ?Sized>(&self, b: &B) -> Result<GpuArray<T>> {
        GpuArray::adopt(project(&self.batch, &self.q, &self.r, &as_dyn_array(b))?)
    }
}

impl DynArray {
    /// The `q` and the `r` of [`linalg::qr`](super::qr()).
    pub fn qr(&self) -> Result<(Self, Self)> {
        let batch = Batch::of("qr", self)?;
        factor(&batch, self, batch.order())
    }

    /// Those of [`linalg::qr_complete`](super::qr_complete()).
    pub fn qr_complete(&self) -> Result<(Self, Self)> {
        let batch = Batch::of("qr", self)?;
        factor(&batch, self, batch.m)
    }
}

/// The reduced `q` and `r`, or `Singular` if a column depends on those before it.
fn independent_factors(batch: &Batch, a: &DynArray) -> Result<(DynArray, DynArray)> {
    if batch.m < batch.n {
        let reason = "it has more columns than rows; `lstsq` accepts such a matrix";
        return Err(ArrOgpuErr::bad_shape("qr_factor", a.shape(), reason));
    }
    let (q, r) = factor(&batch.for_ranks(), a, batch.n)?;
    let (q, r) = (q.packed(batch.dtype)?, r.packed(batch.dtype)?);
    batch.expect_in_range(&r)?;
    let rounding_error = r.vector_norm(-2, 2.0)? * batch.cutoff(None)?;
    batch.expect_pivots(&r.diagonal(0)?.abs()?.less_equal(rounding_error)?)?;
    Ok((q, r))
}

/// The least-squares solution `r⁻¹ · qᴴ · b`.
fn project(batch: &Batch, q: &DynArray, r: &DynArray, b: &DynArray) -> Result<DynArray> {
    let matrices = broadcast_rhs(batch, b)?;
    batch.expect_finite("b", b)?;
    let square = Batch { m: batch.n, ..batch.clone() };
    let x = substitute(&square, r, &adjoint(q)?.matmul(&matrices)?, Triangle::Upper)?;
    if b.dim() == 1 { x.to_shape(&square.shape(&[square.n])) } else { Ok(x) }
}

/// `q` gets `width` columns.
fn factor(batch: &Batch, a: &DynArray, width: i32) -> Result<(DynArray, DynArray)> {
    if batch.dtype.is_complex() {
        return complex::qr(batch, a, width);
    }
    let reflections = PackedQr::new(batch, a)?;
    let r = reflections.r(width)?;
    batch.expect_factored(&r, a)?;
    Ok((reflections.into_q(width)?, r))
}

/// The solver's packed factors of real matrices.
pub(super) struct PackedQr<'b> {
    batch: &'b Batch,
    packed: DynArray,
    tau: Dense,
}

impl<'b> PackedQr<'b> {
    pub fn new(batch: &'b Batch, a: &DynArray) -> Result<Self> {
        let mut packed = batch.transposed(a)?;
        let mut tau = batch.dense(batch.dtype, &[batch.order()])?;
        let (ld, stride) = batch.ld_and_stride();
        with_real!(batch.dtype, T => geqrf_strided_batched(
            batch.handle()?,
            batch.m,
            batch.n,
            &mut packed.slice_mut::<T>()?,
            ld,
            stride,
            &mut tau.slice_mut::<T>()?,
            &mut batch.info()?,
            batch.count,
        ))?;
        Ok(Self { batch, packed: packed.finish(), tau })
    }

    /// The first `rows` of `R`.
    pub fn r(&self, rows: i32) -> Result<DynArray> {
        let r = top_left(&self.packed.local().matrix_transpose()?, rows, self.batch.n).triu(0)?;
        self.batch.factory.adopt(r)
    }

    /// `bᵀ · Q`, for a single matrix.
    pub fn rotated(&self, b: &DynArray) -> Result<DynArray> {
        let batch = self.batch;
        let mut columns = self.batch.transposed(b)?;
        DynArray::read([&self.packed], |[packed]| {
            Ok(with_real!(batch.dtype, T => ormqr(
                batch.handle()?,
                Side::Left,
                Transpose::Yes,
                batch.m,
                b.shape()[1] as i32,
                batch.order(),
                &packed.cast::<T>()?,
                batch.m.max(1),
                &self.tau.slice::<T>()?,
                &mut columns.slice_mut::<T>()?,
                batch.m.max(1),
                &mut batch.info()?,
            ))?)
        })?;
        Ok(columns.finish())
    }

    /// The first `width` columns of `Q`.
    fn into_q(self, width: i32) -> Result<DynArray> {
        let Self { batch, packed: mut columns, tau } = self;
        if width != batch.n {
            let resized =
                batch.factory.zeroed(batch.dtype, &batch.shape(&[width, batch.m]))?.finish();
            let reflectors = top_left(&columns, batch.order(), batch.m);
            top_left(&resized, batch.order(), batch.m).assign(reflectors)?;
            columns = resized;
        }
        let (ld, stride) = ld_and_stride(batch.m, width);
        columns.write([], |columns, []| {
            Ok(with_real!(batch.dtype, T => orgqr_strided_batched(
                batch.handle()?,
                batch.m,
                width,
                batch.order(),
                &mut columns.cast::<T>()?,
                ld,
                stride,
                &tau.slice::<T>()?,
                &mut batch.info()?,
                batch.count,
            ))?)
        })?;
        Ok(batch.transposed(&columns)?.finish())
    }
}
