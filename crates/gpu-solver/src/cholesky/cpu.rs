//! Blocked Cholesky on the CPU, with look-ahead. The upper factor is the lower one of the transposed
//! view, so nothing here assumes that columns are contiguous.

use faer::MatMut;
use faer::prelude::{Reborrow, ReborrowMut};

use super::Cholesky;
use crate::cpu::batch::{self, Cost};
use crate::cpu::{Cpu, Scalar, column_blocks, host_mut, subtract_lower};
use crate::driver::DeviceSliceMut;
use crate::driver::cpu::threads;
use crate::matrix::MatrixMut;
use crate::triangular::Form;
use crate::triangular::cpu::solve;
use crate::{Diagonal, Result, Transpose, Triangle};

/// The largest matrix that is factored element by element.
const LEAF: usize = 16;

/// A factorisation fails with the index of a pivot.
type Outcome = std::result::Result<(), usize>;

/// Wider panels make the update's products more efficient, and leave more of the work to one thread.
fn panel_width(order: usize) -> usize {
    match order {
        ..512 => 48,
        512..1536 => 96,
        _ => 192,
    }
}

impl<T: Scalar> Cholesky<T> for Cpu {
    fn potrf(
        &self,
        triangle: Triangle,
        a: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        batch::for_each(Cost::cubic(&a, 1), a.host_batch().zip(host_mut(info)), |(a, info)| {
            let outcome = factor(if triangle == Triangle::Upper { a.transpose_mut() } else { a });
            *info = outcome.err().map_or(0, |pivot| pivot as i32 + 1);
        });
        Ok(())
    }
}

fn factor<T: Scalar>(mut a: MatMut<'_, T>) -> Outcome {
    let (order, step) = (a.nrows(), panel_width(a.nrows()));
    factor_panel(a.rb_mut().get_mut(.., ..step.min(order)))?;
    for start in (step..order).step_by(step) {
        let (panel, rest) = a.rb_mut().get_mut(start.., start - step..).split_at_col_mut(step);
        let workers = threads::for_flops(rest.nrows() * rest.ncols() * step);
        let mut outcome = Ok(());
        let mut ahead = Some(&mut outcome);
        let blocks = column_blocks(rest, step)
            .enumerate()
            .map(|(index, block)| (index * step, block, ahead.take()));
        threads::for_each(workers, blocks, |(top, block, ahead)| {
            let (mut block, rows) = (block.get_mut(top.., ..), panel.rb().get(top.., ..));
            let columns = rows.get(..block.ncols(), ..).transpose();
            subtract_lower(block.rb_mut(), rows, columns);
            if let Some(outcome) = ahead {
                *outcome = factor_panel(block);
            }
        });
        outcome.map_err(|pivot| start + pivot)?;
    }
    Ok(())
}

/// Factors the square at the top of `panel`, and solves for the rows below it.
fn factor_panel<T: Scalar>(panel: MatMut<'_, T>) -> Outcome {
    let width = panel.ncols();
    let (mut square, below) = panel.split_at_row_mut(width);
    if width <= LEAF {
        factor_leaf(square.rb_mut())?;
    } else {
        let half = (width / 2).next_multiple_of(LEAF);
        let (mut left, right) = square.rb_mut().split_at_col_mut(half);
        factor_panel(left.rb_mut())?;
        let (rows, mut corner) = (left.rb().get(half.., ..), right.get_mut(half.., ..));
        subtract_lower(corner.rb_mut(), rows, rows.transpose());
        factor_panel(corner).map_err(|pivot| half + pivot)?;
    }
    if below.nrows() > 0 {
        let form = Form::left(Triangle::Lower, Transpose::No, Diagonal::NonUnit);
        solve(form, square.rb(), below.transpose_mut());
    }
    Ok(())
}

fn factor_leaf<T: Scalar>(mut a: MatMut<'_, T>) -> Outcome {
    let order = a.nrows();
    let mut columns = [[T::ZERO; LEAF]; LEAF];
    for j in 0..order {
        let mut own = [T::ZERO; LEAF];
        (j..order).for_each(|i| own[i] = a[(i, j)]);
        for earlier in &columns[..j] {
            own.iter_mut().zip(earlier).for_each(|(own, &element)| *own -= element * earlier[j]);
        }
        let pivot = own[j].widen();
        if !(pivot > 0.0 && pivot.is_finite()) {
            return Err(j);
        }
        let root = T::narrow(pivot.sqrt());
        own = own.map(|element| element / root);
        own[j] = root;
        (j..order).for_each(|i| a[(i, j)] = own[i]);
        columns[j] = own;
    }
    Ok(())
}
