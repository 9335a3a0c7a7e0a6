//! Blocked LU on the CPU, with look-ahead: one thread factors the next panel, by recursion on its
//! columns (Toledo), while the others update the remaining columns with the last one.

use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef};

use super::{Lu, lanes, triangles};
use crate::cpu::batch::{self, Cost};
use crate::cpu::vector::{divide, position_of_largest, subtract_columns};
use crate::cpu::{
    Cpu, Scalar, Workspace, column_blocks, column_mut, copy, host, host_mut, multiply, range,
    tapering_blocks,
};
use crate::driver::cpu::simd::{Simd, dispatch};
use crate::driver::cpu::threads;
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::matrix::{Matrix, MatrixMut};
use crate::triangular::cpu::solve;
use crate::{NOT_FINITE, Result, Transpose};

/// Below this width, matrix products have too little to reuse to beat vector operations.
const NARROW: usize = 16;

/// Wider panels make the update's products more efficient, and leave more of the work to one thread.
fn panel_width(pivots: usize) -> usize {
    match pivots {
        ..512 => 48,
        512..1536 => 96,
        _ => 128,
    }
}

impl<T: Scalar> Lu<T> for Cpu {
    fn getrf(
        &self,
        a: MatrixMut<'_, T>,
        pivots: DeviceSliceMut<'_, i32>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if lanes::suits(&a) {
            lanes::factor_all(a, host_mut(pivots), host_mut(info));
            return Ok(());
        }
        let (cost, pivots) =
            (Cost::cubic(&a, 1), host_mut(pivots).chunks_mut(a.rows.min(a.columns)));
        batch::for_each(
            cost,
            a.host_batch().zip(pivots).zip(host_mut(info)),
            |((a, pivots), info)| {
                *info = factor(a, pivots);
            },
        );
        Ok(())
    }

    fn permute(
        &self,
        transpose: Transpose,
        pivots: DeviceSlice<'_, i32>,
        b: MatrixMut<'_, T>,
    ) -> Result<()> {
        let (cost, pivots) = (Cost::per_element(&b, 0), host(&pivots).chunks(b.rows).cycle());
        batch::for_each(cost, b.host_batch().zip(pivots), |(b, pivots)| {
            exchange(b, pivots, transpose)
        });
        Ok(())
    }

    fn solve(
        &self,
        (a, transpose): (Matrix<'_, T>, Transpose),
        b: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if lanes::suits(&a) && b.columns <= lanes::LARGEST {
            lanes::solve_all(&a, transpose, b, host_mut(info));
            return Ok(());
        }
        let systems = b.host_batch().zip(host_mut(info)).enumerate();
        batch::try_for_each(Cost::cubic(&a, 1), systems, |(index, (mut b, info))| {
            let (mut workspace, mut pivots) = (Workspace::new(a.rows, a.rows)?, vec![0; a.rows]);
            let mut factors = workspace.get();
            copy(factors.rb_mut(), a.host(index, transpose));
            *info = match range::is_finite(factors.rb()) && range::is_finite(b.rb()) {
                true => factor(factors.rb_mut(), &mut pivots),
                false => NOT_FINITE,
            };
            if *info == 0 {
                exchange(b.rb_mut(), &pivots, Transpose::No);
                for form in triangles(Transpose::No) {
                    solve(form, factors.rb(), b.rb_mut());
                }
            }
            Ok(())
        })
    }
}

/// Gives `info`. Until the end, a panel's pivots count from its own first row.
fn factor<T: Scalar>(mut a: MatMut<'_, T>, pivots: &mut [i32]) -> i32 {
    let (order, step) = (pivots.len(), panel_width(pivots.len()));
    factor_panel(a.rb_mut().get_mut(.., ..step.min(order)), &mut pivots[..step.min(order)]);
    for start in (0..order).step_by(step) {
        let (own, later) = pivots[start..].split_at_mut(step.min(order - start));
        let (width, next_width) = (own.len(), step.min(later.len()));
        let (panel, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(width);
        let workers = threads::for_flops(2 * rest.nrows() * rest.ncols() * width);
        let (ahead, trailing) = rest.split_at_col_mut(next_width);

        let blocks = tapering_blocks(trailing, workers).map(|block| (block, None));
        let ahead = (ahead, Some(&mut later[..next_width]));
        threads::for_each(workers, [ahead].into_iter().chain(blocks), |(mut block, next)| {
            eliminate(panel.rb(), own, block.rb_mut());
            if let Some(pivots) = next {
                factor_panel(block.get_mut(width.., ..), pivots);
            }
        });
    }

    // Each column of L meets all of the later exchanges at once, while it is in cache.
    let workers = threads::for_bytes(a.nrows() * order * size_of::<T>());
    let panels = column_blocks(a.rb_mut().get_mut(.., ..order), step).enumerate();
    threads::for_each(workers, panels, |(panel, columns)| {
        for mut columns in column_blocks(columns, 4) {
            for (later, pivots) in pivots.chunks(step).enumerate().skip(panel + 1) {
                exchange(columns.rb_mut().get_mut(later * step.., ..), pivots, Transpose::No);
            }
        }
    });
    for (index, pivot) in pivots.iter_mut().enumerate() {
        *pivot += (index / step * step) as i32;
    }
    (0..order).find(|&j| a[(j, j)] == T::ZERO).map_or(0, |j| j as i32 + 1)
}

/// Factors a panel that is no wider than tall.
fn factor_panel<T: Scalar>(panel: MatMut<'_, T>, pivots: &mut [i32]) {
    if panel.ncols() <= NARROW {
        return dispatch!(simd => factor_narrow(simd, panel, pivots));
    }
    let half = (panel.ncols() / 2).next_multiple_of(NARROW);
    let ((mut left, mut right), (first, second)) =
        (panel.split_at_col_mut(half), pivots.split_at_mut(half));
    factor_panel(left.rb_mut(), first);
    eliminate(left.rb(), first, right.rb_mut());
    factor_panel(right.get_mut(half.., ..), second);
    exchange(left.get_mut(half.., ..), second, Transpose::No);
    second.iter_mut().for_each(|pivot| *pivot += half as i32);
}

/// Does to `block` what factoring `panel` did to its own rows.
fn eliminate<T: Scalar>(panel: MatRef<'_, T>, pivots: &[i32], mut block: MatMut<'_, T>) {
    exchange(block.rb_mut(), pivots, Transpose::No);
    let (triangle, below) = panel.split_at_row(pivots.len());
    let (mut top, bottom) = block.split_at_row_mut(pivots.len());
    solve(triangles(Transpose::No)[0], triangle, top.rb_mut());
    multiply(bottom, Accum::Add, -T::ONE, below, top.rb());
}

/// Looks left, so that each column is written once and not once for each column before it.
#[inline(always)]
fn factor_narrow<S: Simd, T: Scalar>(simd: S, mut panel: MatMut<'_, T>, pivots: &mut [i32]) {
    for (j, pivot) in pivots.iter_mut().enumerate() {
        let (done, rest) = panel.rb_mut().split_at_col_mut(j);
        let (above, below) = column_mut(rest, 0).split_at_mut(j);
        for i in 1..j {
            above[i] = (0..i).fold(above[i], |rest, k| rest - done[(i, k)] * above[k]);
        }
        subtract_columns(simd, below, done.rb().get(j.., ..), above);
        let row = j + position_of_largest(simd, below);
        *pivot = row as i32 + 1;
        for index in 0..panel.ncols() {
            column_mut(panel.rb_mut(), index).swap(j, row);
        }
        if let [diagonal, multipliers @ ..] = &mut column_mut(panel.rb_mut(), j)[j..]
            && *diagonal != T::ZERO
        {
            divide(multipliers, *diagonal);
        }
    }
}

/// Exchanges row `i` with row `pivots[i] − 1` for each `i`, in reverse order if transposed.
fn exchange<T>(mut block: MatMut<'_, T>, pivots: &[i32], transpose: Transpose) {
    for j in 0..block.ncols() {
        let column = column_mut(block.rb_mut(), j);
        let swap = |(i, &pivot): (usize, &i32)| column.swap(i, pivot as usize - 1);
        match transpose {
            Transpose::No => pivots.iter().enumerate().for_each(swap),
            Transpose::Yes => pivots.iter().enumerate().rev().for_each(swap),
        }
    }
}
