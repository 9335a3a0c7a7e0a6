//! Blocked QR on the CPU, with look-ahead: one thread factors the next panel while the others apply
//! the last one to the remaining columns, so the serial part hides behind the parallel one.

use super::{Qr, householder};
use crate::cpu::batch::{self, Cost};
use crate::cpu::{
    Cpu, Mat, MatMut, MatRef, Scalar, host, host_mut, range, set_identity, tapering_blocks,
};
use crate::driver::internal::threads;
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::matrix::{Matrix, MatrixMut};
use crate::{NOT_FINITE, Result, Side, Transpose};

/// Up to this many columns, reflections are quickest one at a time.
const MAX_UNBLOCKED_COLUMNS: usize = 16;

/// Wider panels make the update's products more efficient, and add work in proportion to their width.
fn panel_width(reflections: usize) -> usize {
    match reflections {
        ..512 => 32,
        512..1536 => 64,
        _ => 96,
    }
}

impl<T: Scalar> Qr<T> for Cpu {
    fn geqrf(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let cost = Cost::cubic(&a, 2);
        let reflections = a.rows.min(a.columns);
        let matrices = a.host_batch().zip(host_mut(tau).chunks_mut(reflections));
        batch::for_each(cost, matrices.zip(host_mut(info)), |((mut a, tau), info)| {
            if range::is_finite(a.rb()) {
                factor(a, tau);
                *info = 0;
            } else {
                a.fill(T::NOT_A_NUMBER);
                tau.fill(T::ZERO);
                *info = NOT_FINITE;
            }
        });
        Ok(())
    }

    fn orgqr(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSlice<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let cost = Cost::cubic(&a, 2);
        let reflections = tau.len() / a.count;
        batch::try_for_each(cost, a.host_batch().enumerate(), |(index, a)| {
            form_q(a, &host(&tau)[index * reflections..][..reflections])
        })?;
        host_mut(info).fill(0);
        Ok(())
    }

    fn ormqr(
        &self,
        side: Side,
        transpose: Transpose,
        a: Matrix<'_, T>,
        tau: DeviceSlice<'_, T>,
        c: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let a = a.host(0, Transpose::No);
        let tau = host(&tau);
        let c = c.host_mut();
        let workers = workers(a, side.order(c.ncols(), c.nrows()));
        threads::with_workers_awake(workers, || match side {
            Side::Left => apply(a, tau, transpose, c),
            // C · Q is (Qᵀ · Cᵀ)ᵀ.
            Side::Right => apply(a, tau, transpose.flipped(), c.transpose()),
        })?;
        host_mut(info).fill(0);
        Ok(())
    }
}

/// The triangles `R` and `T` of a factored panel. The panel's own columns hold `V`.
struct Panel<T> {
    r: Mat<T>,
    t: Mat<T>,
}

impl<T: Scalar> Panel<T> {
    fn new(width: usize) -> Self {
        Self { r: Mat::zeros(width, width), t: Mat::zeros(width, width) }
    }

    fn factor(&mut self, columns: MatMut<'_, T>) {
        householder::factor(columns, self.r.rb_mut(), self.t.rb_mut());
    }
}

pub fn factor<T: Scalar>(mut a: MatMut<'_, T>, tau: &mut [T]) {
    if tau.len() <= MAX_UNBLOCKED_COLUMNS && a.ncols() <= 4 * MAX_UNBLOCKED_COLUMNS {
        return householder::factor_packed(a, tau);
    }
    let reflections = tau.len();
    let step = panel_width(tau.len());
    let mut panel = Panel::new(step.min(reflections));
    panel.factor(a.rb_mut().get(.., ..panel.t.ncols()));

    for start in (0..reflections).step_by(step) {
        let width = panel.t.ncols();
        let mut next = Panel::new(step.min(reflections - start - width));
        let (mut v, rest) = a.rb_mut().get(start.., start..).split_at_col(width);
        let workers = workers(v.rb(), rest.ncols());
        let (ahead, trailing) = rest.split_at_col(next.t.ncols());

        let blocks = tapering_blocks(trailing, workers).map(|block| (block, None));
        threads::for_each(
            workers,
            [(ahead, Some(&mut next))].into_iter().chain(blocks),
            |(mut block, next)| {
                householder::apply(v.rb(), panel.t.rb(), Transpose::Yes, block.rb_mut());
                if let Some(next) = next {
                    next.factor(block.get(width.., ..));
                }
            },
        );

        v.rb_mut().get(..width, ..).copy_upper(panel.r.rb());
        (0..width).for_each(|j| tau[start + j] = panel.t.rb()[(j, j)]);
        panel = next;
    }
}

/// `Q` is applied to the identity from the last panel back, when each touches only its own corner.
fn form_q<T: Scalar>(mut a: MatMut<'_, T>, tau: &[T]) -> Result<()> {
    set_identity(a.rb_mut(), tau.len());
    for (start, tau) in panels(tau, a.ncols()).rev() {
        let (v, t) = householder::unpack(a.rb().get(start.., start..start + tau.len()), tau)?;
        set_identity(a.rb_mut().get(.., ..start + tau.len()), start);
        let c = a.rb_mut().get(start.., start..);
        let workers = workers(v.rb(), c.ncols());
        threads::for_each(workers, tapering_blocks(c, workers), |block| {
            householder::apply(v.rb(), t.rb(), Transpose::No, block);
        });
    }
    Ok(())
}

/// Overwrites `c` with `op(Q) · c`. One thread unpacks the next panel while the others apply this one.
pub fn apply<T: Scalar>(
    a: MatRef<'_, T>,
    tau: &[T],
    transpose: Transpose,
    mut c: MatMut<'_, T>,
) -> Result<()> {
    if c.ncols() <= MAX_UNBLOCKED_COLUMNS && c.row_stride() == 1 {
        householder::apply_packed(a, tau, transpose, c);
        return Ok(());
    }
    let mut panels: Vec<_> = panels(tau, c.ncols()).collect();
    if transpose == Transpose::Yes {
        panels.reverse();
    }
    let unpack = |(start, tau): (usize, &[T])| {
        (start, householder::unpack(a.get(start.., start..start + tau.len()), tau))
    };
    let mut next = panels.pop().map(unpack);
    while let Some((start, unpacked)) = next.take() {
        let (v, t) = unpacked?;
        let workers = workers(v.rb(), c.ncols());
        let mut ahead = Some((panels.pop(), &mut next));
        let blocks = tapering_blocks(c.rb_mut().get(start.., ..), workers).map(Some);
        let tasks = [None].into_iter().chain(blocks).map(|block| (ahead.take(), block));
        threads::for_each(workers, tasks, |(ahead, block)| {
            if let Some((panel, next)) = ahead {
                *next = panel.map(unpack);
            }
            if let Some(block) = block {
                householder::apply(v.rb(), t.rb(), transpose, block);
            }
        });
    }
    Ok(())
}

/// The panels in which to apply reflections to `columns` columns, with the first row of each.
fn panels<T>(tau: &[T], columns: usize) -> impl DoubleEndedIterator<Item = (usize, &[T])> {
    // A panel costs as much to unpack as to apply to half its width in columns.
    let width = if columns < 128 { 32 } else { 64 };
    tau.chunks(width).enumerate().map(move |(index, tau)| (index * width, tau))
}

fn workers<T>(v: MatRef<'_, T>, columns: usize) -> usize {
    threads::for_flops((4 * v.nrows() * v.ncols()).saturating_mul(columns))
}
