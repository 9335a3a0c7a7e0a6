//! The leading singular values and vectors, by randomised subspace iteration (Halko, Martinsson and
//! Tropp). All but a small part of the work is products with the matrix.

use super::Svd;
use super::batch::{Batch, adjoint, top_left};
use super::svd::decompose;
use crate::error::{ArrOgpuErr, Result, counted};
use crate::solver::SingularVectors;
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DynArray, Field};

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
pub fn truncated_svd<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A, k: u32) -> Result<Svd<T>> {
    truncated_svd_with(a, k, Sketch::default())
}

/// [`truncated_svd`] with a choice of effort and seed.
pub fn truncated_svd_with<T: Field, A: AbleElementWise<T> + ?Sized>(
    a: &A,
    k: u32,
    sketch: Sketch,
) -> Result<Svd<T>> {
    Svd::adopt(as_dyn_array(a).truncated_svd(k as usize, sketch)?)
}

impl DynArray {
    /// The `u`, `s` and `vh` of [`linalg::truncated_svd_with`](super::truncated_svd_with()).
    pub fn truncated_svd(&self, k: usize, sketch: Sketch) -> Result<(Self, Self, Self)> {
        let batch = Batch::of("truncated_svd", self)?;
        let order = batch.order() as usize;
        if k > order {
            let reason = format!(
                "it has {}, and {} asked for",
                counted(order, "singular value", "singular values"),
                counted(k, "was", "were")
            );
            return Err(ArrOgpuErr::bad_shape(batch.operation, self.shape(), reason));
        }
        let a = self.converted(batch.dtype)?;
        a.evaluate()?;
        batch.expect_finite("a", &a)?;
        // Without this at every step, all the vectors would converge to the leading singular
        // vector.
        let orthonormal = |vectors: Self| {
            batch.expect_in_range(&vectors)?;
            vectors.qr().map(|(q, _)| q)
        };

        let width = k.saturating_add(sketch.oversampling as usize).min(order);
        let mut random = self.module().random(sketch.seed);
        let start = random.draw_normal(
            batch.factory.mode,
            &[batch.n as usize, width],
            batch.dtype.real(),
        )?;
        let mut basis = orthonormal(a.matmul(&start)?)?;
        let a_adjoint = adjoint(&a)?;
        for _ in 0..sketch.iterations {
            basis = orthonormal(a.matmul(&orthonormal(a_adjoint.matmul(&basis)?)?)?)?;
        }

        let small = Batch { m: width as i32, ..batch };
        let (u, s, vh) = decompose(&small, &adjoint(&basis)?.matmul(&a)?, SingularVectors::Thin)?;
        Ok((
            basis.matmul(&top_left(&u, small.m, k as i32))?,
            s.part(small.axes.len(), 0..k).computed_copy()?,
            top_left(&vh, k as i32, small.n).computed_copy()?,
        ))
    }
}
