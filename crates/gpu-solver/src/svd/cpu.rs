//! The SVD on the CPU.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::svd;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{ColMut, MatMut, MatRef, Par};

use super::Svd;
use crate::cpu::batch::{self, Cost};
use crate::cpu::{Cpu, Scalar, Workspace, copy, host_mut, range};
use crate::driver::DeviceSliceMut;
use crate::matrix::{Matrix, MatrixMut};
use crate::{NOT_FINITE, Result, Transpose};

impl<T: Scalar> Svd<T> for Cpu {
    fn gesvd(
        &self,
        a: Matrix<'_, T>,
        s: DeviceSliceMut<'_, T>,
        u: MatrixMut<'_, T>,
        vt: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let values = host_mut(s).chunks_mut(a.rows.min(a.columns)).zip(host_mut(info));
        let outputs = values.zip(u.host_batch_if_any().zip(vt.host_batch_if_any())).enumerate();
        batch::try_for_each(Cost::cubic(&a, 32), outputs, |(index, ((s, info), (u, vt)))| {
            let (a, v) = (a.host(index, Transpose::No), vt.map(MatMut::transpose_mut));
            *info = match a.nrows() < a.ncols() {
                true => decompose(a.transpose(), s, v, u)?,
                false => decompose(a, s, u, v)?,
            };
            Ok(())
        })
    }
}

/// Decomposes a matrix that is no wider than tall, and gives `info`.
fn decompose<T: Scalar>(
    a: MatRef<'_, T>,
    s: &mut [T],
    u: Option<MatMut<'_, T>>,
    v: Option<MatMut<'_, T>>,
) -> Result<i32> {
    let mut workspace = Workspace::new(a.nrows(), a.ncols())?;
    let mut scaled = workspace.get();
    copy(scaled.rb_mut(), a);
    let Some(unit) = range::normalize(scaled.rb_mut()) else { return Ok(NOT_FINITE) };

    let job = |vectors: &Option<MatMut<'_, T>>| match vectors {
        None => svd::ComputeSvdVectors::No,
        Some(vectors) if vectors.ncols() > s.len() => svd::ComputeSvdVectors::Full,
        Some(_) => svd::ComputeSvdVectors::Thin,
    };
    let size =
        svd::svd_scratch::<T>(a.nrows(), a.ncols(), job(&u), job(&v), Par::Seq, Default::default());
    let outcome = svd::svd(
        scaled.rb(),
        ColMut::from_slice_mut(s).as_diagonal_mut(),
        u,
        v,
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(size)),
        Default::default(),
    );
    s.iter_mut().for_each(|s| *s *= unit);
    Ok(outcome.is_err().into())
}
