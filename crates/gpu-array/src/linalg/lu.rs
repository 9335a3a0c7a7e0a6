//! Gaussian elimination with partial pivoting, and the solvers that rest on it.

use std::marker::PhantomData;

use super::batch::{Batch, first_true, top_left};
use super::right_hand_sides::{RightHandSides, broadcast_rhs};
use super::{complex, small};
use crate::error::Result;
use crate::solver::{
    Transpose, getrf_strided_batched, getrs_strided_batched, solve_strided_batched,
};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DType, DynArray, Element, Field, GpuArray};

/// From this many matrices on, it is quicker to solve without keeping their factors.
const MIN_ONE_PASS_COUNT: i32 = 16;
/// Above this order, keeping the factors costs little beside making them.
const MAX_ONE_PASS_ORDER: i32 = 32;

/// `a[permutation] = l · u`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lu<T: Element = f32> {
    /// For each row of `l · u`, the row of `a` that it is.
    pub permutation: GpuArray<u32>,
    /// Lower triangular with ones on its diagonal, `m` × `min(m, n)`.
    pub l: GpuArray<T>,
    /// Upper triangular, `min(m, n)` × `n`.
    pub u: GpuArray<T>,
}

/// The LU factorisation of an `m` × `n` matrix, which may be singular.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[1.0, 2.0, 4.0, 4.0], &[2, 2])?;
/// let linalg::Lu { permutation, l, u, .. } = linalg::lu(&a)?;
/// assert_eq!(l.matmul(&u)?.to_vec()?, a.take(&permutation, 0)?.to_vec()?);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn lu<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Lu<T>> {
    let (permutation, l, u) = as_dyn_array(a).lu()?;
    Ok(Lu {
        permutation: GpuArray::adopt(permutation)?,
        l: GpuArray::adopt(l)?,
        u: GpuArray::adopt(u)?,
    })
}

/// Factors a square matrix once, to solve many systems with it. A singular one is an error.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let factors = linalg::lu_factor(&module.array_from_vector(&[0.0, 2.0, 4.0, 0.0], &[2, 2])?)?;
/// for (b, x) in [([2.0, 8.0], [2.0, 1.0]), ([6.0, 4.0], [1.0, 3.0])] {
///     assert_eq!(factors.solve(&module.array_from_vector(&b, &[2])?)?.to_vec()?, x);
/// }
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn lu_factor<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<LuFactors<T>> {
    let a = as_dyn_array(a);
    let batch = Batch::square("lu_factor", &a)?;
    Ok(LuFactors { real: PackedLu::nonsingular(&batch, &a)?, batch, element: PhantomData })
}

/// Solves `a · x = b` for a square `a`.
///
/// It is an error if a pivot is zero, or is no larger than the rounding error in computing it. That
/// test is the same however the rows and columns are scaled, and is not an estimate of
/// [`cond`](super::cond).
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[1.0, 2.0, 3.0, 4.0], &[2, 2])?;
/// let b = module.array_from_vector(&[5.0, 11.0], &[2])?;
/// assert_eq!(format!("{:.2}", linalg::solve(&a, &b)?), "[1.00 2.00]");
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn solve<T, A, B>(a: &A, b: &B) -> Result<GpuArray<T>>
where
    T: Field,
    A: AbleElementWise<T> + ?Sized,
    B: AbleElementWise<T> + ?Sized,
{
    GpuArray::adopt(as_dyn_array(a).solve(&as_dyn_array(b))?)
}

/// The inverse of a square matrix. [`solve`] is quicker and more accurate than multiplying by it.
pub fn inv<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    GpuArray::adopt(as_dyn_array(a).inv()?)
}

/// What [`lu_factor`] gives.
#[derive(Debug)]
pub struct LuFactors<T: Element = f32> {
    batch: Batch,
    real: PackedLu,
    element: PhantomData<T>,
}

impl<T: Field> LuFactors<T> {
    /// Solves `a · x = b`.
    pub fn solve<B: AbleElementWise<T> + ?Sized>(&self, b: &B) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.real.solve(&self.batch, &as_dyn_array(b))?)
    }
}

impl DynArray {
    /// The `permutation`, `l` and `u` of [`linalg::lu`](super::lu()).
    pub fn lu(&self) -> Result<(Self, Self, Self)> {
        let batch = Batch::of("lu", self)?;
        let m = batch.m;
        let n = batch.n;
        let order = batch.order();
        // Matrices without columns may have more rows between them than an array can list.
        let row_count = batch.factory.mode.checked_len(&batch.shape(&[m]))?;
        let PackedLu { packed, pivots } = PackedLu::new(&batch, self)?;
        let factors = packed.matrix_transpose()?;
        let l = top_left(&factors, m, order).tril(-1)?;
        l.diagonal(0)?.assign(1)?;

        let mut rows = crate::driver::internal::vec_with_capacity(row_count)?;
        rows.extend((0..batch.count).flat_map(|_| 0..i64::from(m)));
        for (position, pivot) in pivots.to_vec::<i32>()?.into_iter().enumerate() {
            let first = position / order as usize * m as usize;
            rows.swap(first + position % order as usize, first + pivot as usize - 1);
        }
        Ok((
            batch.factory.upload(&rows, &batch.shape(&[m]))?,
            l,
            top_left(&factors, order, n).triu(0)?,
        ))
    }

    /// [`linalg::solve`](super::solve()).
    pub fn solve(&self, b: &Self) -> Result<Self> {
        let batch = Batch::square("solve", self)?.promoted_with(b);
        let sides = broadcast_rhs(&batch, b)?;
        let one_each = sides.shape()[..sides.dim() - 2] == *batch.axes && !sides.is_empty();
        let are_many_and_small = one_each
            && batch.count >= MIN_ONE_PASS_COUNT
            && batch.n <= MAX_ONE_PASS_ORDER
            && batch.dtype.is_float();
        if are_many_and_small && let Some(x) = solve_in_one_pass(&batch, self, b)? {
            return Ok(x);
        }
        if let Some(x) = small::solve(&batch, self, Some(b))? {
            return Ok(x);
        }
        PackedLu::nonsingular(&batch, self)?.solve(&batch, b)
    }

    /// [`linalg::inv`](super::inv()).
    pub fn inv(&self) -> Result<Self> {
        let batch = Batch::square("inv", self)?;
        if let Some(inverse) = small::solve(&batch, self, None)? {
            return Ok(inverse);
        }
        let factors = PackedLu::nonsingular(&batch, self)?;
        let n = batch.n as usize;
        factors.solve(&batch, &batch.factory.eye(n, n, 0, batch.dtype)?)
    }
}

/// The factors, as LAPACK packs them.
#[derive(Debug)]
pub(super) struct PackedLu {
    /// Column-major.
    pub packed: DynArray,
    /// The row, counted from 1, that each was exchanged with.
    pub pivots: DynArray,
}

impl PackedLu {
    pub fn new(batch: &Batch, a: &DynArray) -> Result<Self> {
        if batch.dtype.is_complex() {
            return complex::eliminate(batch, a);
        }
        let mut packed = batch.transposed(a)?;
        let mut pivots = batch.dense(DType::I32, &[batch.order()])?;
        let (ld, stride) = batch.ld_and_stride();
        with_real!(batch.dtype, T => getrf_strided_batched(
            batch.handle()?,
            batch.m,
            batch.n,
            &mut packed.slice_mut::<T>()?,
            ld,
            stride,
            &mut pivots.slice_mut::<i32>()?,
            &mut batch.info()?,
            batch.count,
        ))?;
        let packed = packed.finish();
        batch.expect_factored(&packed, a)?;
        Ok(Self { packed, pivots: pivots.finish() })
    }

    /// The factors of `a`, or of its real embedding, or `Singular` if a pivot is within its
    /// rounding error of zero. That error is `ε · Σ |l[k, i] · u[i, k]|` for pivot `k`: the terms
    /// that were subtracted to give it.
    fn nonsingular(own: &Batch, a: &DynArray) -> Result<Self> {
        let batch = own.as_real()?;
        let factors = Self::new(&batch, &complex::as_real(own, a)?)?;
        let packed = factors.packed.local();
        // No `l` is above 1, so a column's sum bounds that error. This one pass is enough for most
        // matrices.
        let bound = packed.abs()?.sum(-1)? * (2.0 * batch.dtype.epsilon());
        if first_true(&packed.diagonal(0)?.abs()?.less_equal(bound)?)?.is_none() {
            return Ok(factors);
        }
        let l = packed.matrix_transpose()?.tril(-1)?.computed_copy()?;
        let rounding_error = ((l * &packed).abs()? * batch.dtype.epsilon()).sum(-1)?;
        let mut is_zero_pivot = packed.diagonal(0)?.abs()?.less_equal(rounding_error)?;
        if own.dtype.is_complex() {
            is_zero_pivot = is_zero_pivot.to_shape(&own.shape(&[own.n, 2]))?.any(-1)?;
        }
        batch.expect_pivots(&is_zero_pivot)?;
        Ok(factors)
    }

    /// The factors must come from [`nonsingular`](Self::nonsingular).
    fn solve(&self, batch: &Batch, b: &DynArray) -> Result<DynArray> {
        complex::solve_as_real(batch, b, |batch, b| {
            let mut x = RightHandSides::new(batch, b)?;
            let mut info = x.info()?;
            let (ld, stride) = batch.ld_and_stride();
            DynArray::read(
                [
                    &x.broadcast_to_groups(batch, &self.packed)?,
                    &x.broadcast_to_groups(batch, &self.pivots)?,
                ],
                |[factors, pivots]| {
                    Ok(with_real!(batch.dtype, T => getrs_strided_batched(
                        batch.handle()?,
                        Transpose::No,
                        batch.n,
                        x.nrhs,
                        &factors.cast::<T>()?,
                        ld,
                        stride,
                        &pivots.cast::<i32>()?,
                        &mut x.columns.slice_mut::<T>()?,
                        x.ld,
                        x.stride,
                        &mut info,
                        x.count,
                    ))?)
                },
            )?;
            x.finish(b)
        })
    }
}

/// Gives `None` if any system failed or may be singular, since only the factors can tell why.
fn solve_in_one_pass(batch: &Batch, a: &DynArray, b: &DynArray) -> Result<Option<DynArray>> {
    let a = a.local().packed(batch.dtype)?;
    let (ld, stride) = batch.ld_and_stride();
    let mut x = RightHandSides::new(batch, b)?;
    let mut info = batch.info()?;
    DynArray::read([&a], |[a]| {
        Ok(with_real!(batch.dtype, T => solve_strided_batched(
            batch.handle()?,
            Transpose::Yes,
            batch.n,
            x.nrhs,
            &a.cast::<T>()?,
            ld,
            stride,
            &mut x.columns.slice_mut::<T>()?,
            x.ld,
            x.stride,
            &mut info,
            x.count,
        ))?)
    })?;
    if batch.failure(&info)?.is_some() {
        return Ok(None);
    }

    // A pivot that is only rounding error shows as a solution so large that, in the first equation,
    // the rounding of its terms rivals the right-hand side. One that is not finite fails the test too.
    let RightHandSides { columns, batch: sides, .. } = x;
    let columns = columns.finish();
    let margin = 16.0 * f64::from(batch.n) * batch.dtype.epsilon();
    let sizes =
        broadcast_rhs(batch, b)?.matrix_transpose()?.local().converted(batch.dtype)?.abs()?;
    let excess = ((top_left(&a, 1, batch.n) * &columns).abs()? * margin - sizes).sum(-1)?;
    if first_true(&!excess.less_equal(0)?)?.is_some() {
        return Ok(None);
    }
    super::right_hand_sides::in_row_major_order(&sides, &columns, b).map(Some)
}
