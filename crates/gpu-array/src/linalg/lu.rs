//! Gaussian elimination with partial pivoting, and the solvers that rest on it.

use super::batch::{Batch, corner, first_true, transposed};
use super::right_sides::{RightSides, as_matrices};
use super::{Real, View, epsilon};
use crate::array::contract::view_of;
use crate::error::Result;
use crate::layout::checked_len;
use crate::solver::{
    Transpose, getrf_strided_batched, getrs_strided_batched, solve_strided_batched,
};
use crate::{ArrayCompute, Element, Expr, GpuArray};

/// From this many matrices on, it pays to solve without keeping their factors.
const MANY: i32 = 16;
/// Above this order, keeping the factors costs little beside making them.
const SMALL: i32 = 32;

/// `a[permutation] = l · u`.
#[derive(Debug)]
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
pub fn lu<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<Lu<T>> {
    compiled!(unpacked: fn(View<T>) -> Lu<T>)(view_of(a))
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
pub fn lu_factor<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<LuFactors<T>> {
    compiled!(LuFactors::regular: fn(&'static str, View<T>) -> LuFactors<T>)(
        "lu_factor",
        view_of(a),
    )
}

/// Solves `a · x = b` for a square `a`.
///
/// It is an error if a pivot is zero, or is no larger than the rounding error in computing it. That
/// test is the same however the rows and columns are scaled, and is no estimate of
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
    T: Real,
    A: ArrayCompute<T> + ?Sized,
    B: ArrayCompute<T> + ?Sized,
{
    compiled!(solution: fn(View<T>, View<T>) -> GpuArray<T>)(view_of(a), view_of(b))
}

/// The inverse of a square matrix. [`solve`] is quicker and more accurate than multiplying by it.
pub fn inv<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    compiled!(inverse: fn(View<T>) -> GpuArray<T>)(view_of(a))
}

/// What [`lu_factor`] gives.
#[derive(Debug)]
pub struct LuFactors<T: Element = f32> {
    batch: Batch,
    /// Column-major.
    pub(super) packed: GpuArray<T>,
    pub(super) pivots: GpuArray<i32>,
}

impl<T: Real> LuFactors<T> {
    /// Solves `a · x = b`.
    pub fn solve<B: ArrayCompute<T> + ?Sized>(&self, b: &B) -> Result<GpuArray<T>> {
        compiled!(LuFactors::substitute: fn(&LuFactors<T>, View<T>) -> GpuArray<T>)(
            self,
            view_of(b),
        )
    }

    pub(super) fn new(batch: &Batch, a: &View<T>) -> Result<Self> {
        let (mut packed, mut pivots) = (transposed(a)?, batch.scratch(&[batch.order()])?);
        let (ld, stride) = batch.spacing();
        getrf_strided_batched(
            batch.handle()?,
            batch.m,
            batch.n,
            &mut packed.as_device_slice_mut()?,
            ld,
            stride,
            &mut pivots.as_device_slice_mut()?,
            &mut batch.info()?,
            batch.count,
        )?;
        batch.expect_factored(&packed, a)?;
        Ok(Self { batch: batch.clone(), packed, pivots })
    }

    /// Pivot `k` is what remains of an element after subtracting each `l[k, i] · u[i, k]`.
    fn regular(operation: &'static str, a: View<T>) -> Result<Self> {
        let batch = Batch::square(operation, &a)?;
        let factors = Self::new(&batch, &a)?;
        let l = factors.packed.matrix_transpose()?.tril(-1)?;
        let rounding = (&l * &factors.packed).abs() * Expr::constant(epsilon::<T>());
        let noise = rounding.sum_axis(&[a.dim() as u32 - 1])?;
        batch.expect_pivots(factors.packed.diagonal()?.expr().abs().less_equal(&noise))?;
        Ok(factors)
    }

    fn substitute(&self, b: View<T>) -> Result<GpuArray<T>> {
        let (batch, (ld, stride)) = (&self.batch, self.batch.spacing());
        let mut x = RightSides::new(batch, &b)?;
        let (factors, pivots) =
            (x.align(batch, self.packed.view()?)?, x.align(batch, self.pivots.view()?)?);
        let mut info = x.info()?;
        getrs_strided_batched(
            batch.handle()?,
            Transpose::No,
            batch.n,
            x.nrhs,
            &factors.as_device_slice()?,
            ld,
            stride,
            &pivots.as_device_slice()?,
            &mut x.columns.as_device_slice_mut()?,
            x.ld,
            x.stride,
            &mut info,
            x.count,
        )?;
        x.finish(&b)
    }
}

fn unpacked<T: Real>(a: View<T>) -> Result<Lu<T>> {
    let batch = Batch::of("lu", &a)?;
    // Matrices without columns may have more rows between them than an array can list.
    checked_len(&batch.shape(&[batch.m]))?;
    let (factors, Batch { m, n, .. }, order) = (LuFactors::new(&batch, &a)?, &batch, batch.order());
    let mut l = corner(factors.packed.matrix_transpose()?, *m, order).tril(-1)?;
    l.diagonal_mut()?.assign(&T::from(1))?;
    let u = corner(factors.packed.matrix_transpose()?, order, *n).triu(0)?;

    let mut rows: Vec<u32> = (0..batch.count).flat_map(|_| 0..*m as u32).collect();
    for (position, pivot) in factors.pivots.to_vec()?.into_iter().enumerate() {
        let first = position / order as usize * *m as usize;
        rows.swap(first + position % order as usize, first + pivot as usize - 1);
    }
    Ok(Lu { permutation: batch.module.array_from_slice(&rows, &batch.shape(&[*m]))?, l, u })
}

fn inverse<T: Real>(a: View<T>) -> Result<GpuArray<T>> {
    let factors = LuFactors::regular("inv", a)?;
    factors.substitute(factors.batch.module.eye(factors.batch.n as u32)?.view()?)
}

fn solution<T: Real>(a: View<T>, b: View<T>) -> Result<GpuArray<T>> {
    let batch = Batch::square("solve", &a)?;
    let sides = as_matrices(&batch, &b)?;
    let one_each = sides.shape()[..sides.dim() - 2] == batch.axes && !sides.is_empty();
    if one_each
        && batch.count >= MANY
        && batch.n <= SMALL
        && let Some(x) = solve_in_one_pass(&batch, &a, &b)?
    {
        return Ok(x);
    }
    LuFactors::regular("solve", a)?.substitute(b)
}

/// Gives `None` if any system failed or is in doubt, since only the factors can tell why.
fn solve_in_one_pass<T: Real>(
    batch: &Batch,
    a: &View<T>,
    b: &View<T>,
) -> Result<Option<GpuArray<T>>> {
    let (a, (ld, stride)) = (a.packed()?, batch.spacing());
    let (mut x, mut info) = (RightSides::new(batch, b)?, batch.info()?);
    solve_strided_batched(
        batch.handle()?,
        Transpose::Yes,
        batch.n,
        x.nrhs,
        &a.as_device_slice()?,
        ld,
        stride,
        &mut x.columns.as_device_slice_mut()?,
        x.ld,
        x.stride,
        &mut info,
        x.count,
    )?;
    if batch.failure(&info)?.is_some() {
        return Ok(None);
    }

    // A pivot that is only rounding error shows as a solution so large that, in the first equation,
    // the rounding of its terms rivals the right-hand side.
    let (first_row, sides) = (corner(a, 1, batch.n), as_matrices(batch, b)?.matrix_transpose()?);
    let margin = Expr::constant(16.0 * f64::from(batch.n) * epsilon::<T>());
    let excess = (&first_row * &x.columns).abs() * margin - sides.expr().abs();
    let excess = excess.sum_axis(&[sides.dim() as u32 - 1])?;
    match first_true(&excess.expr().greater(Expr::constant(0.0)))? {
        Some(_) => Ok(None),
        None => x.finish(b).map(Some),
    }
}
