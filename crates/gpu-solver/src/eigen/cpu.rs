//! The symmetric eigenproblem on the CPU: reduction to a tridiagonal matrix, divide and conquer, and
//! the reduction's reflections applied to its vectors.

use super::{Eigen, tridiagonal};
use crate::cpu::batch::{self, Cost};
use crate::cpu::{Cpu, MatMut, Scalar, Workspace, copy, host_mut, range};
use crate::driver::DeviceSliceMut;
use crate::matrix::MatrixMut;
use crate::{Eigenvectors, NOT_FINITE, Result, Transpose, Triangle, jacobi, qr};

impl<T: Scalar> Eigen<T> for Cpu {
    fn syevd(
        &self,
        vectors: Eigenvectors,
        triangle: Triangle,
        a: MatrixMut<'_, T>,
        w: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let cost = Cost::cubic(&a, 16);
        let values = host_mut(w).chunks_mut(a.rows);
        batch::try_for_each(
            cost,
            a.host_batch().zip(values).zip(host_mut(info)),
            |((a, w), info)| {
                *info = decompose(vectors, triangle, a, w)?;
                Ok(())
            },
        )
    }
}

/// Decomposes one matrix, and gives its `info`.
fn decompose<T: Scalar>(
    vectors: Eigenvectors,
    triangle: Triangle,
    a: MatMut<'_, T>,
    w: &mut [T],
) -> Result<i32> {
    let n = w.len();
    let mut workspace = Workspace::new(n, n)?;
    let mut lower = workspace.get();
    copy(lower.rb_mut(), if triangle == Triangle::Upper { a.rb().transpose() } else { a.rb() });
    (0..n).for_each(|j| lower.column_mut(j)[..j].fill(T::ZERO));
    let Some(scale) = range::normalize(lower.rb_mut()) else { return Ok(NOT_FINITE) };

    let vectors = (vectors == Eigenvectors::Yes).then_some(a);
    let values = if n <= jacobi::MAX_ORDER {
        jacobi::eigenvalues(lower.rb(), vectors)
    } else {
        by_reduction(lower, vectors)?
    };
    w.iter_mut().zip(values).for_each(|(w, value)| *w = T::narrow(value) * scale);
    Ok(0)
}

fn by_reduction<T: Scalar>(
    mut lower: MatMut<'_, T>,
    mut vectors: Option<MatMut<'_, T>>,
) -> Result<Vec<f64>> {
    let mut tau = vec![T::ZERO; lower.nrows() - 1];
    let band = tridiagonal::reduce(lower.rb_mut(), &mut tau);
    let values = band.eigenvalues(vectors.as_mut().map(MatMut::rb_mut))?;
    if let Some(vectors) = vectors {
        qr::cpu::apply(lower.rb().get(1.., ..), &tau, Transpose::No, vectors.get(1.., ..))?;
    }
    Ok(values)
}
