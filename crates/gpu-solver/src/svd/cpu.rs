//! The SVD on the CPU: reduction to a bidiagonal matrix, divide and conquer, and the reduction's
//! reflections applied to its vectors.

use super::{Svd, bidiagonal};
use crate::cpu::batch::{self, Cost};
use crate::cpu::{Cpu, MatMut, MatRef, Scalar, Workspace, copy, host_mut, range, set_identity};
use crate::driver::DeviceSliceMut;
use crate::matrix::{Matrix, MatrixMut};
use crate::{NOT_FINITE, Result, Transpose, jacobi, qr};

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
            let a = a.host(index, Transpose::No);
            let v = vt.map(MatMut::transpose);
            *info = if a.nrows() < a.ncols() {
                decompose(a.transpose(), s, v, u)?
            } else {
                decompose(a, s, u, v)?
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
    let Some(scale) = range::normalize(scaled.rb_mut()) else { return Ok(NOT_FINITE) };

    // The vectors are made by columns, so an output that is stored by rows gets a copy.
    let mut outputs = [u, v];
    let [u_copy, v_copy] = outputs.each_ref().map(|output| {
        let by_rows = output.as_ref().filter(|output| output.row_stride() != 1);
        by_rows.map(|output| Workspace::new(output.nrows(), output.ncols())).transpose()
    });
    let mut copies = [u_copy?, v_copy?];
    let ([u, v], [u_copy, v_copy]) = (&mut outputs, &mut copies);
    let u = u_copy.as_mut().map(Workspace::get).or(u.as_mut().map(MatMut::rb_mut));
    let v = v_copy.as_mut().map(Workspace::get).or(v.as_mut().map(MatMut::rb_mut));
    let (m, n) = a.shape();
    let values = if 2 * m > 3 * n || m > n && n <= jacobi::MAX_ORDER {
        decompose_via_qr(scaled, u, v)
    } else {
        decompose_directly(scaled, u, v)
    }?;
    s.iter_mut().zip(values).for_each(|(s, value)| *s = T::narrow(value) * scale);
    for (output, mut by_columns) in outputs.into_iter().zip(copies).filter_map(|(x, y)| x.zip(y)) {
        copy(output, by_columns.get().rb());
    }
    Ok(0)
}

/// QR is much quicker than the reduction, so a tall matrix is first made a triangle.
fn decompose_via_qr<T: Scalar>(
    mut a: MatMut<'_, T>,
    mut u: Option<MatMut<'_, T>>,
    v: Option<MatMut<'_, T>>,
) -> Result<Vec<f64>> {
    let n = a.ncols();
    let mut tau = vec![T::ZERO; n];
    let mut workspace = Workspace::new(n, n)?;
    qr::cpu::factor(a.rb_mut(), &mut tau);
    let mut r = workspace.get();
    r.fill(T::ZERO);
    r.copy_upper(a.rb().get(..n, ..));
    let values = decompose_directly(r, u.as_mut().map(MatMut::rb_mut).map(|u| u.get(..n, ..n)), v)?;
    apply_q(a.rb(), &tau, u)?;
    Ok(values)
}

fn decompose_directly<T: Scalar>(
    mut a: MatMut<'_, T>,
    mut u: Option<MatMut<'_, T>>,
    mut v: Option<MatMut<'_, T>>,
) -> Result<Vec<f64>> {
    let n = a.ncols();
    if n <= jacobi::MAX_ORDER {
        let u = u.as_mut().map(MatMut::rb_mut);
        let v = v.as_mut().map(MatMut::rb_mut);
        return Ok(jacobi::singular_values(a.rb(), u, v));
    }
    let mut left_tau = vec![T::ZERO; n];
    let mut right_tau = vec![T::ZERO; n - 1];
    let mut workspace = v.is_some().then(|| Workspace::new(n, n)).transpose()?;
    let mut right = workspace.as_mut().map(Workspace::get);
    let band = bidiagonal::reduce(
        a.rb_mut(),
        right.as_mut().map(MatMut::rb_mut),
        [&mut left_tau, &mut right_tau],
    );
    let values = band.singular_values(
        u.as_mut().map(MatMut::rb_mut).map(|u| u.get(..n, ..n)),
        v.as_mut().map(MatMut::rb_mut),
    )?;
    apply_q(a.rb(), &left_tau, u)?;
    if let Some((right, v)) = right.zip(v) {
        qr::cpu::apply(right.rb().get(1.., ..), &right_tau, Transpose::No, v.get(1.., ..))?;
    }
    Ok(values)
}

/// Turns the left vectors of `Qᵀ · A`, which are the top corner of `u`, into those of `A`.
fn apply_q<T: Scalar>(packed: MatRef<'_, T>, tau: &[T], u: Option<MatMut<'_, T>>) -> Result<()> {
    let Some(mut u) = u else { return Ok(()) };
    u.rb_mut().get(tau.len().., ..tau.len()).fill(T::ZERO);
    set_identity(u.rb_mut(), tau.len());
    qr::cpu::apply(packed, tau, Transpose::No, u)
}
