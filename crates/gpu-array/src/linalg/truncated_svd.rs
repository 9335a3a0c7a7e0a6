//! The leading singular values and vectors, by randomised subspace iteration (Halko, Martinsson and
//! Tropp). All but a small part of the work is products with the matrix.

use super::batch::{Batch, corner};
use super::svd::decompose;
use super::{Real, Svd, View, qr};
use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::solver::SingularVectors;
use crate::{ArrayCompute, GpuArray};

/// How hard [`truncated_svd_with`] works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sketch {
    oversampling: u32,
    iterations: u32,
    seed: u64,
}

impl Default for Sketch {
    fn default() -> Self {
        Self { oversampling: 10, iterations: 7, seed: 0 }
    }
}

impl Sketch {
    /// The vectors to carry beyond those wanted. The default is 10.
    #[must_use]
    pub fn oversampling(self, oversampling: u32) -> Self {
        Self { oversampling, ..self }
    }

    /// The products with `a · aᵀ`. Values that decay slowly need more. The default is 7.
    #[must_use]
    pub fn iterations(self, iterations: u32) -> Self {
        Self { iterations, ..self }
    }

    /// The seed of the starting vectors. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

/// An approximation to the `k` largest singular values and their vectors. It is exact, to rounding,
/// for a matrix of rank `k + 10` or less.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let leading = linalg::truncated_svd(&module.ones::<f32>(&[40, 10])?, 1)?;
/// assert_eq!((leading.u.shape(), leading.vh.shape()), (&vec![40, 1], &vec![1, 10]));
/// assert!((leading.s.item()? - 20.0).abs() < 1e-3);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[doc(alias = "randomized_svd")]
pub fn truncated_svd<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A, k: u32) -> Result<Svd<T>> {
    truncated_svd_with(a, k, Sketch::default())
}

/// [`truncated_svd`] with a choice of effort and seed.
pub fn truncated_svd_with<T: Real, A: ArrayCompute<T> + ?Sized>(
    a: &A,
    k: u32,
    sketch: Sketch,
) -> Result<Svd<T>> {
    compiled!(leading: fn(View<T>, u32, Sketch) -> Svd<T>)(view_of(a), k, sketch)
}

fn leading<T: Real>(a: View<T>, k: u32, sketch: Sketch) -> Result<Svd<T>> {
    let batch = Batch::of("truncated_svd", &a)?;
    let order = batch.order() as u32;
    if k > order {
        let reason = format!("it has {order} singular values, and {k} were asked for");
        return Err(ArrOgpuErr::bad_shape(batch.operation, a.shape(), reason));
    }
    batch.expect_finite("a", a.expr())?;
    // Without this at every step, all the vectors would fall onto the first.
    let orthonormal = |vectors: GpuArray<T>| {
        batch.expect_in_range(&vectors)?;
        qr(&vectors).map(|factors| factors.q)
    };

    let width = k.saturating_add(sketch.oversampling).min(order);
    let start = batch.module.random(sketch.seed).normal::<T>(&[batch.n as u32, width])?;
    let mut basis = orthonormal(a.matmul(&start)?)?;
    for _ in 0..sketch.iterations {
        basis = orthonormal(a.matmul(&orthonormal(a.matrix_transpose()?.matmul(&basis)?)?)?)?;
    }

    let projected = basis.matrix_transpose()?.matmul(&a)?;
    let small = Batch { m: width as i32, ..batch };
    let Svd { u, s, vh } = decompose(&small, projected.view()?, SingularVectors::Thin)?;
    Ok(Svd {
        u: basis.matmul(&corner(u.view()?, small.m, k as i32))?,
        s: s.with_layout(s.layout.part(small.axes.len(), 0..k)).contiguous()?,
        vh: corner(vh.view()?, k as i32, small.n).contiguous()?,
    })
}
