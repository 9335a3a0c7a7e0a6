//! The QR factorisation by Householder reflections.

use std::marker::PhantomData;

use super::batch::{Batch, adjoint, corner, spacing};
use super::right_sides::as_matrices;
use super::triangular::substitute;
use super::{Triangle, complex};
use crate::core::Dense;
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{Side, Transpose, geqrf_strided_batched, orgqr_strided_batched, ormqr};
use crate::typed::dynamic;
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
    Qr::adopt(dynamic(a).qr()?)
}

/// [`qr`] with a square `q`: NumPy's `mode="complete"`.
pub fn qr_complete<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Qr<T>> {
    Qr::adopt(dynamic(a).qr_complete()?)
}

/// Factors a tall or square matrix once, to solve many least-squares problems with it.
///
/// A column that depends on those before it is an error: [`lstsq`](super::lstsq) accepts one.
pub fn qr_factor<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<QrFactors<T>> {
    let a = dynamic(a);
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
        GpuArray::adopt(project(&self.batch, &self.q, &self.r, &dynamic(b))?)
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

fn independent_factors(batch: &Batch, a: &DynArray) -> Result<(DynArray, DynArray)> {
    if batch.m < batch.n {
        let reason = "it has more columns than rows; `lstsq` accepts such a matrix";
        return Err(ArrOgpuErr::bad_shape("qr_factor", a.shape(), reason));
    }
    let (q, r) = factor(&batch.for_ranks(), a, batch.n)?;
    let (q, r) = (q.packed(batch.dtype)?, r.packed(batch.dtype)?);
    batch.expect_in_range(&r)?;
    let noise = r.vector_norm(-2, 2.0)? * batch.cutoff(None)?;
    batch.expect_pivots(&r.diagonal(0)?.abs()?.less_equal(noise)?)?;
    Ok((q, r))
}

fn project(batch: &Batch, q: &DynArray, r: &DynArray, b: &DynArray) -> Result<DynArray> {
    let matrices = as_matrices(batch, b)?;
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
    let reflections = Reflections::new(batch, a)?;
    let r = reflections.r(width)?;
    batch.expect_factored(&r, a)?;
    Ok((reflections.into_q(width)?, r))
}

/// The solver's packed factors of real matrices.
pub(super) struct Reflections<'b> {
    batch: &'b Batch,
    packed: DynArray,
    tau: Dense,
}

impl<'b> Reflections<'b> {
    pub fn new(batch: &'b Batch, a: &DynArray) -> Result<Self> {
        let mut packed = batch.transposed(a)?;
        let mut tau = batch.dense(batch.dtype, &[batch.order()])?;
        let (ld, stride) = batch.spacing();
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
        let r = corner(&self.packed.local().matrix_transpose()?, rows, self.batch.n).triu(0)?;
        self.batch.factory.adopt(r)
    }

    /// `bᵀ · Q`, for a lone matrix.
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
            let reflectors = corner(&columns, batch.order(), batch.m);
            corner(&resized, batch.order(), batch.m).assign(reflectors)?;
            columns = resized;
        }
        let (ld, stride) = spacing(batch.m, width);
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
