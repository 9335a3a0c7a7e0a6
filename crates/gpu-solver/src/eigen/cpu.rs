//! The symmetric eigenproblem on the CPU.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{ColMut, MatMut, Par};

use super::Eigen;
use crate::cpu::batch::{self, Cost};
use crate::cpu::{Cpu, Scalar, Workspace, column_mut, copy, host_mut, range};
use crate::driver::DeviceSliceMut;
use crate::matrix::MatrixMut;
use crate::{Eigenvectors, NOT_FINITE, Result, Triangle};

impl<T: Scalar> Eigen<T> for Cpu {
    fn syevd(
        &self,
        vectors: Eigenvectors,
        triangle: Triangle,
        a: MatrixMut<'_, T>,
        w: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let (cost, values) = (Cost::cubic(&a, 16), host_mut(w).chunks_mut(a.rows));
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

/// Gives `info`.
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
    (0..n).for_each(|j| column_mut(lower.rb_mut(), j)[..j].fill(T::ZERO));
    let Some(unit) = range::normalize(lower.rb_mut()) else { return Ok(NOT_FINITE) };

    let size = evd::self_adjoint_evd_scratch::<T>(
        n,
        evd::ComputeEigenvectors::Yes,
        Par::Seq,
        Default::default(),
    );
    let outcome = evd::self_adjoint_evd(
        lower.rb(),
        ColMut::from_slice_mut(w).as_diagonal_mut(),
        (vectors == Eigenvectors::Yes).then_some(a),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(size)),
        Default::default(),
    );
    w.iter_mut().for_each(|w| *w *= unit);
    Ok(outcome.is_err().into())
}
