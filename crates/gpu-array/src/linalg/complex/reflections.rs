//! Householder reflections of complex matrices, a column of the whole batch at a time, in `f64`.
//!
//! As in LAPACK, each reflector reduces its column to a real number. So they turn a Hermitian
//! matrix into a real tridiagonal one, and any other into a real bidiagonal one, which the real
//! solver then takes.

use crate::error::Result;
use crate::linalg::batch::{Batch, adjoint, top_left};
use crate::linalg::eigen::symmetric;
use crate::linalg::svd::{Factors, decompose};
use crate::solver::{Eigenvectors, SingularVectors};
use crate::{Axes, DType, DynArray};

/// `I − tau · v · vᴴ` for each matrix of a batch, on the rows from `first` on.
struct Reflector {
    first: usize,
    /// A column.
    v: DynArray,
    tau: DynArray,
}

impl Reflector {
    /// The one whose adjoint makes `column` zero below row `first`, and real there.
    fn new(column: &DynArray, first: usize) -> Result<Self> {
        let rows = column.dim() - 2;
        let x = column.part(rows, first..column.shape()[rows]).computed_copy()?;
        let alpha = x.part(rows, 0..1);
        let length = x.vector_norm(Axes::keep(-2), 2.0)?;
        let is_zero = length.equal(0)?;
        let beta = is_zero.select(1, -length.copysign(alpha.real()?)?)?.computed_copy()?;
        // Everything is first divided by the length, so no sum overflows.
        let tau = (1 - &alpha / &beta).computed_copy()?;
        let v = (&x / -beta / &tau).computed_copy()?;
        v.part(rows, 0..1).assign(1)?;
        Ok(Self { first, v, tau: is_zero.select(0, tau)?.computed_copy()? })
    }

    /// `a = H · a`.
    fn apply(&self, a: &DynArray) -> Result<()> {
        self.update(a, &self.tau)
    }

    /// `a = Hᴴ · a`.
    fn apply_adjoint(&self, a: &DynArray) -> Result<()> {
        self.update(a, &self.tau.conjugated()?)
    }

    fn update(&self, a: &DynArray, tau: &DynArray) -> Result<()> {
        let rows = a.dim() - 2;
        let a = a.part(rows, self.first..a.shape()[rows]);
        let weights = (adjoint(&self.v)?.matmul(&a)? * tau).computed_copy()?;
        a.sub_assign(&self.v * weights)
    }

    /// `a = a · H`.
    fn apply_on_the_right(&self, a: &DynArray) -> Result<()> {
        let columns = a.dim() - 1;
        let a = a.part(columns, self.first..a.shape()[columns]);
        let weights = (a.matmul(&self.v)? * &self.tau).computed_copy()?;
        a.sub_assign(weights * adjoint(&self.v)?)
    }
}

/// A copy to work on.
fn working_copy(batch: &Batch, a: &DynArray) -> Result<DynArray> {
    batch.expect_finite("a", a)?;
    Ok(a.local().to_dense(DType::ComplexF64)?.finish())
}

/// The columns of each matrix, from `first` on.
fn columns_from(a: &DynArray, first: usize) -> DynArray {
    a.part(a.dim() - 1, first..a.shape()[a.dim() - 1])
}

fn rows_from(a: &DynArray, first: usize) -> DynArray {
    a.part(a.dim() - 2, first..a.shape()[a.dim() - 2])
}

fn column(a: &DynArray, index: usize) -> DynArray {
    a.part(a.dim() - 1, index..index + 1)
}

/// The product of the `reflections` with a matrix of `rows` and `columns` that has the real `top` in its
/// corner, and otherwise is the identity.
fn product(
    batch: &Batch,
    reflections: &[Reflector],
    [rows, columns]: [i32; 2],
    top: Option<&DynArray>,
) -> Result<DynArray> {
    let result =
        batch.factory.zeroed(DType::ComplexF64, &batch.shape(&[rows, columns]))?.finish().local();
    result.diagonal(0)?.assign(1)?;
    if let Some(top) = top {
        let order = top.shape()[top.dim() - 1] as i32;
        top_left(&result, order, order).assign(top)?;
    }
    for reflector in reflections.iter().rev() {
        // Until then, the identity's columns before a reflection's first row are zero from that row on.
        reflector.apply(&columns_from(&result, if top.is_some() { 0 } else { reflector.first }))?;
    }
    Ok(result)
}

/// Converts a result from `f64` to the batch's precision, and checks it for overflow.
fn finished(batch: &Batch, array: &DynArray) -> Result<DynArray> {
    let dtype = if array.dtype().is_complex() { batch.dtype } else { batch.dtype.real() };
    let result = batch.factory.adopt(array.converted(dtype)?)?;
    batch.expect_in_range(&result)?;
    Ok(result)
}

/// The batch of square real matrices that reflections leave.
fn reduced(batch: &Batch) -> Batch {
    Batch { dtype: DType::F64, m: batch.order(), n: batch.order(), ..batch.clone() }
}

/// `q` gets `width` columns.
pub(in crate::linalg) fn qr(
    batch: &Batch,
    a: &DynArray,
    width: i32,
) -> Result<(DynArray, DynArray)> {
    let a = working_copy(batch, a)?;
    let mut reflections = Vec::new();
    for step in 0..batch.order() as usize {
        let reflector = Reflector::new(&column(&a, step), step)?;
        reflector.apply_adjoint(&columns_from(&a, step))?;
        reflections.push(reflector);
    }
    a.diagonal(0)?.imag()?.assign(0)?;
    let r = finished(batch, &top_left(&a, width, batch.n).triu(0)?)?;
    Ok((finished(batch, &product(batch, &reflections, [batch.m, width], None)?)?, r))
}

pub(in crate::linalg) fn eigh(batch: &Batch, a: &DynArray) -> Result<(DynArray, DynArray)> {
    let lower = super::with_real_diagonal(&working_copy(batch, &a.local().tril(0)?)?)?;
    let a = (&lower + adjoint(&lower.tril(-1)?)?).computed_copy()?;
    let mut reflections = Vec::new();
    for next in 1..batch.n as usize {
        let reflector = Reflector::new(&column(&a, next - 1), next)?;
        reflector.apply_adjoint(&columns_from(&a, next - 1))?;
        reflector.apply_on_the_right(&rows_from(&a, next))?;
        reflections.push(reflector);
    }
    batch.expect_in_range(&a)?;
    let (values, rows) =
        symmetric(&reduced(batch), &a.real()?.triu(-1)?.tril(0)?, Eigenvectors::Yes)?;
    let vectors = product(batch, &reflections, [batch.n; 2], Some(&rows.matrix_transpose()?))?;
    Ok((finished(batch, &values)?, finished(batch, &vectors)?))
}

pub(in crate::linalg) fn svd(
    batch: &Batch,
    a: &DynArray,
    vectors: SingularVectors,
) -> Result<Factors> {
    if batch.m < batch.n {
        batch.expect_finite("a", a)?;
        let (v, s, uh) = svd(
            &Batch { m: batch.n, n: batch.m, ..batch.clone() },
            &adjoint(&a.local())?,
            vectors,
        )?;
        return Ok((adjoint(&uh)?.computed_copy()?, s, adjoint(&v)?.computed_copy()?));
    }
    let a = working_copy(batch, a)?;
    let n = batch.n as usize;
    let mut left = Vec::new();
    let mut right = Vec::new();
    for step in 0..n {
        let reflector = Reflector::new(&column(&a, step), step)?;
        reflector.apply_adjoint(&columns_from(&a, step))?;
        left.push(reflector);
        if step + 1 < n {
            let reflector =
                Reflector::new(&adjoint(&a.part(a.dim() - 2, step..step + 1))?, step + 1)?;
            reflector.apply_on_the_right(&rows_from(&a, step))?;
            right.push(reflector);
        }
    }
    batch.expect_in_range(&a)?;
    let bidiagonal = top_left(&a, batch.n, batch.n).real()?.triu(0)?.tril(1)?;
    let (u, s, vh) = decompose(&reduced(batch), &bidiagonal, SingularVectors::Thin)?;
    let width = if vectors == SingularVectors::Full { batch.m } else { batch.n };
    let u = product(batch, &left, [batch.m, width], Some(&u))?;
    let v = product(batch, &right, [batch.n; 2], Some(&vh.matrix_transpose()?))?;
    Ok((finished(batch, &u)?, finished(batch, &s)?, finished(batch, &adjoint(&v)?)?))
}
