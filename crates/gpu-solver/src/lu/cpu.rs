//! Blocked LU on the CPU, with look-ahead: one thread factors the next panel, by recursion on its
//! columns (Toledo), while the others update the remaining columns with the last one.

use super::{Lu, lanes, narrow, triangles};
use crate::cpu::batch::{self, Cost};
use crate::cpu::{
    Accum, Cpu, MatMut, MatRef, Scalar, Workspace, column_blocks, copy, host, host_mut, multiply,
    range, tapering_blocks,
};
use crate::driver::internal::threads;
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::matrix::{Matrix, MatrixMut};
use crate::triangular::cpu::solve;
use crate::{NOT_FINITE, Result, Transpose};

/// The columns whose rows are exchanged together, so that they share the loading and checking of a
/// pivot.
const SWAP_COLUMNS: usize = 4;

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
        if lanes::is_suitable(&a) {
            lanes::factor_all(a, host_mut(pivots), host_mut(info));
            return Ok(());
        }
        let cost = Cost::cubic(&a, 1).serial_if_small(&a);
        let pivots = host_mut(pivots).chunks_mut(a.rows.min(a.columns));
        batch::try_for_each(
            cost,
            a.host_batch().zip(pivots).zip(host_mut(info)),
            |((a, pivots), info)| {
                *info = if range::is_finite(a.rb()) {
                    factor(a, pivots)?
                } else {
                    mark_not_finite(a, pivots)
                };
                Ok(())
            },
        )
    }

    fn permute(
        &self,
        transpose: Transpose,
        pivots: DeviceSlice<'_, i32>,
        b: MatrixMut<'_, T>,
    ) -> Result<()> {
        let cost = Cost::per_element(&b, 0);
        let pivots = host(&pivots).chunks(b.rows).cycle();
        batch::for_each(cost, b.host_batch().zip(pivots), |(b, pivots)| {
            swap_rows(b, pivots, transpose)
        });
        Ok(())
    }

    fn solve(
        &self,
        (a, transpose): (Matrix<'_, T>, Transpose),
        b: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if lanes::is_suitable(&a) && b.columns <= lanes::MAX_ORDER {
            lanes::solve_all(&a, transpose, b, host_mut(info));
            return Ok(());
        }
        let systems = b.host_batch().zip(host_mut(info)).enumerate();
        batch::try_for_each(Cost::cubic(&a, 1), systems, |(index, (mut b, info))| {
            let mut workspace = Workspace::new(a.rows, a.rows)?;
            let mut pivots = vec![0; a.rows];
            let mut factors = workspace.get();
            copy(factors.rb_mut(), a.host(index, transpose));
            *info = if range::is_finite(factors.rb()) && range::is_finite(b.rb()) {
                factor(factors.rb_mut(), &mut pivots)?
            } else {
                NOT_FINITE
            };
            if *info == 0 {
                swap_rows(b.rb_mut(), &pivots, Transpose::No);
                for form in triangles(Transpose::No) {
                    solve(form, factors.rb(), b.rb_mut());
                }
            }
            Ok(())
        })
    }
}

/// Writes `getrf`'s outputs for a matrix that is not finite, and gives its `info`.
pub(super) fn mark_not_finite<T: Scalar>(mut a: MatMut<'_, T>, pivots: &mut [i32]) -> i32 {
    a.fill(T::NOT_A_NUMBER);
    pivots.iter_mut().zip(1..).for_each(|(pivot, row)| *pivot = row);
    NOT_FINITE
}

/// Factors one matrix, and gives its `info`. Until the end, a panel's pivots count from its own
/// first row.
fn factor<T: Scalar>(mut a: MatMut<'_, T>, pivots: &mut [i32]) -> Result<i32> {
    let workspace = &mut narrow::workspace(a.shape())?;
    let order = pivots.len();
    let step = panel_width(pivots.len());
    factor_panel(a.rb_mut().get(.., ..step.min(order)), &mut pivots[..step.min(order)], workspace);
    for start in (0..order).step_by(step) {
        let (panel_pivots, later) = pivots[start..].split_at_mut(step.min(order - start));
        let width = panel_pivots.len();
        let next_width = step.min(later.len());
        let (panel, mut rest) = a.rb_mut().get(start.., start..).split_at_col(width);
        let workers = threads::for_flops(2 * rest.nrows() * rest.ncols() * width);
        if workers == 1 {
            eliminate(panel.rb(), panel_pivots, rest.rb_mut());
            factor_panel(rest.get(width.., ..next_width), &mut later[..next_width], workspace);
            continue;
        }
        let (ahead, trailing) = rest.split_at_col(next_width);

        let blocks = tapering_blocks(trailing, workers).map(|block| (block, None));
        let ahead = (ahead, Some((&mut later[..next_width], &mut *workspace)));
        threads::for_each(workers, [ahead].into_iter().chain(blocks), |(mut block, next)| {
            eliminate(panel.rb(), panel_pivots, block.rb_mut());
            if let Some((pivots, workspace)) = next {
                factor_panel(block.get(width.., ..), pivots, workspace);
            }
        });
    }

    // Each column of L gets all of the later exchanges at once, while it is in cache.
    let workers = threads::for_bytes(a.nrows() * order * size_of::<T>());
    let panels = column_blocks(a.rb_mut().get(.., ..order), step).enumerate();
    threads::for_each(workers, panels, |(panel, columns)| {
        for mut columns in column_blocks(columns, SWAP_COLUMNS) {
            for (later, pivots) in pivots.chunks(step).enumerate().skip(panel + 1) {
                swap_rows(columns.rb_mut().get(later * step.., ..), pivots, Transpose::No);
            }
        }
    });
    for (index, pivot) in pivots.iter_mut().enumerate() {
        *pivot += (index / step * step) as i32;
    }
    Ok((0..order).find(|&j| a[(j, j)] == T::ZERO).map_or(0, |j| j as i32 + 1))
}

/// Factors a panel that is no wider than tall.
fn factor_panel<T: Scalar>(panel: MatMut<'_, T>, pivots: &mut [i32], workspace: &mut Workspace<T>) {
    if pivots.is_empty() {
        return;
    }
    if panel.ncols() <= narrow::WIDEST {
        return narrow::factor(panel, pivots, workspace);
    }
    let half = (panel.ncols() / 2).next_multiple_of(narrow::WIDEST);
    let (mut left, mut right) = panel.split_at_col(half);
    let (first, second) = pivots.split_at_mut(half);
    factor_panel(left.rb_mut(), first, workspace);
    eliminate(left.rb(), first, right.rb_mut());
    factor_panel(right.get(half.., ..), second, workspace);
    swap_rows(left.get(half.., ..), second, Transpose::No);
    second.iter_mut().for_each(|pivot| *pivot += half as i32);
}

/// Applies a factored panel's row exchanges and eliminations to `block`.
fn eliminate<T: Scalar>(panel: MatRef<'_, T>, pivots: &[i32], mut block: MatMut<'_, T>) {
    swap_rows(block.rb_mut(), pivots, Transpose::No);
    let (triangle, below) = panel.split_at_row(pivots.len());
    let (mut top, bottom) = block.split_at_row(pivots.len());
    solve(triangles(Transpose::No)[0], triangle, top.rb_mut());
    multiply(bottom, Accum::Add, -T::ONE, below, top.rb());
}

/// Exchanges row `i` with row `pivots[i] − 1` for each `i`, in reverse order if transposed.
fn swap_rows<T: Copy>(mut block: MatMut<'_, T>, pivots: &[i32], transpose: Transpose) {
    let whole = block.ncols() / SWAP_COLUMNS * SWAP_COLUMNS;
    for j in (0..whole).step_by(SWAP_COLUMNS) {
        swap_rows_in::<T, SWAP_COLUMNS>(block.rb_mut().get(.., j..), pivots, transpose);
    }
    for j in whole..block.ncols() {
        swap_rows_in::<T, 1>(block.rb_mut().get(.., j..), pivots, transpose);
    }
}

/// [`swap_rows`] for the first `N` columns.
#[inline(always)]
fn swap_rows_in<T: Copy, const N: usize>(
    block: MatMut<'_, T>,
    pivots: &[i32],
    transpose: Transpose,
) {
    let mut columns = block.into_columns::<N>();
    for step in 0..pivots.len() {
        let i = if transpose == Transpose::Yes { pivots.len() - 1 - step } else { step };
        let row = pivots[i] as usize - 1;
        // All loads come first, since a store would hold up a load from 4 KiB away.
        let mut pairs = [(columns[0][i], columns[0][row]); N];
        for j in 1..N {
            pairs[j] = (columns[j][i], columns[j][row]);
        }
        for (column, pair) in columns.iter_mut().zip(pairs) {
            (column[row], column[i]) = pair;
        }
    }
}
