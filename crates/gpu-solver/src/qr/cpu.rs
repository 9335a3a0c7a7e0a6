//! Blocked QR on the CPU, with look-ahead: one thread factors the next panel while the others apply
//! the last one to the remaining columns, so the serial part hides behind the parallel one.
//!
//! It is our own because faer's reflections are scaled differently from LAPACK's.

use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};

use super::{Qr, householder};
use crate::cpu::batch::{self, Cost};
use crate::cpu::{Cpu, Scalar, column_blocks, host, host_mut, set_identity};
use crate::driver::cpu::threads;
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::matrix::{Matrix, MatrixMut};
use crate::{Result, Side, Transpose};

/// Columns that a thread updates at a time. Each block packs `V` again, so they cannot be few.
const UPDATE_WIDTH: usize = 192;

/// Wider panels make the update's products more efficient, and add work in proportion to their width.
fn panel_width(reflections: usize) -> usize {
    if reflections < 512 { 32 } else { 64 }
}

impl<T: Scalar> Qr<T> for Cpu {
    fn geqrf(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let (cost, reflections) = (Cost::cubic(&a, 2), a.rows.min(a.columns));
        let matrices = a.host_batch().zip(host_mut(tau).chunks_mut(reflections));
        batch::for_each(cost, matrices, |(a, tau)| factor(a, tau));
        host_mut(info).fill(0);
        Ok(())
    }

    fn orgqr(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSlice<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let (cost, reflections) = (Cost::cubic(&a, 2), tau.len() / a.count);
        batch::for_each(cost, a.host_batch().enumerate(), |(index, a)| {
            expand(a, &host(&tau)[index * reflections..][..reflections]);
        });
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
        let (a, tau, c) = (a.host(0, Transpose::No), host(&tau), c.host_mut());
        match side {
            Side::Left => apply(a, tau, transpose, c),
            // C · Q is (Qᵀ · Cᵀ)ᵀ.
            Side::Right => apply(a, tau, transpose.flipped(), c.transpose_mut()),
        }
        host_mut(info).fill(0);
        Ok(())
    }
}

/// The two triangles of a factored panel, whose own place holds `V`.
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
    let (reflections, step) = (tau.len(), panel_width(tau.len()));
    let mut panel = Panel::new(step.min(reflections));
    panel.factor(a.rb_mut().get_mut(.., ..panel.t.ncols()));

    for start in (0..reflections).step_by(step) {
        let width = panel.t.ncols();
        let mut next = Panel::new(step.min(reflections - start - width));
        let (mut v, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(width);
        let workers = workers(v.rb(), rest.ncols());
        let (ahead, trailing) = rest.split_at_col_mut(next.t.ncols());

        let blocks = column_blocks(trailing, UPDATE_WIDTH).map(|block| (block, None));
        threads::for_each(
            workers,
            [(ahead, Some(&mut next))].into_iter().chain(blocks),
            |(mut block, next)| {
                householder::apply(v.rb(), panel.t.rb(), Transpose::Yes, block.rb_mut());
                if let Some(next) = next {
                    next.factor(block.get_mut(width.., ..));
                }
            },
        );

        v.rb_mut().get_mut(..width, ..).copy_from_triangular_upper(panel.r.rb());
        tau[start..]
            .iter_mut()
            .zip(panel.t.diagonal().column_vector().iter())
            .for_each(|(tau, &t)| *tau = t);
        panel = next;
    }
}

/// `Q` is applied to the identity from the last panel back, when each touches only its own corner.
pub fn expand<T: Scalar>(mut a: MatMut<'_, T>, tau: &[T]) {
    set_identity(a.rb_mut(), tau.len());
    for (start, tau) in panels(tau).rev() {
        let (v, t) = householder::unpack(a.rb().get(start.., start..start + tau.len()), tau);
        set_identity(a.rb_mut().get_mut(.., ..start + tau.len()), start);
        apply_panel(v.rb(), t.rb(), Transpose::No, a.rb_mut().get_mut(start.., start..));
    }
}

/// Overwrites `c` with `op(Q) · c`.
pub fn apply<T: Scalar>(a: MatRef<'_, T>, tau: &[T], transpose: Transpose, mut c: MatMut<'_, T>) {
    let one = |(start, tau): (usize, &[T])| {
        let (v, t) = householder::unpack(a.get(start.., start..start + tau.len()), tau);
        apply_panel(v.rb(), t.rb(), transpose, c.rb_mut().get_mut(start.., ..));
    };
    match transpose {
        Transpose::Yes => panels(tau).for_each(one),
        Transpose::No => panels(tau).rev().for_each(one),
    }
}

fn panels<T>(tau: &[T]) -> impl DoubleEndedIterator<Item = (usize, &[T])> {
    let width = panel_width(tau.len());
    tau.chunks(width).enumerate().map(move |(index, tau)| (index * width, tau))
}

fn apply_panel<T: Scalar>(
    v: MatRef<'_, T>,
    t: MatRef<'_, T>,
    transpose: Transpose,
    c: MatMut<'_, T>,
) {
    threads::for_each(workers(v, c.ncols()), column_blocks(c, UPDATE_WIDTH), |block| {
        householder::apply(v, t, transpose, block);
    });
}

fn workers<T>(v: MatRef<'_, T>, columns: usize) -> usize {
    threads::for_flops(4 * v.nrows() * v.ncols() * columns)
}
