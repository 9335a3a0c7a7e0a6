//! Blocked Cholesky on the CPU, with look-ahead. The upper factor is the lower one of the transposed
//! view, so nothing here assumes that columns are contiguous.

use super::{Cholesky, strips};
use crate::cpu::batch::{self, Cost, MAX_SERIAL_ORDER};
use crate::cpu::{Cpu, MatMut, Scalar, column_blocks, host_mut, subtract_lower};
use crate::driver::DeviceSliceMut;
use crate::driver::internal::threads;
use crate::matrix::MatrixMut;
use crate::triangular::Form;
use crate::triangular::cpu::solve;
use crate::{Diagonal, Result, Transpose, Triangle};

/// The error is the index of the first pivot that is not positive and finite.
pub(super) type Outcome = std::result::Result<(), usize>;

/// Wider panels make the update's products more efficient, and leave more of the work to one thread.
fn panel_width(order: usize) -> usize {
    if order < 1536 { 96 } else { 192 }
}

impl<T: Scalar> Cholesky<T> for Cpu {
    fn potrf(
        &self,
        triangle: Triangle,
        a: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let cost = Cost::cubic(&a, 1).serial_if_small(&a);
        batch::for_each(cost, a.host_batch().zip(host_mut(info)), |(a, info)| {
            let outcome = factor(if triangle == Triangle::Upper { a.transpose() } else { a });
            *info = outcome.err().map_or(0, |pivot| pivot as i32 + 1);
        });
        Ok(())
    }
}

fn factor<T: Scalar>(mut a: MatMut<'_, T>) -> Outcome {
    let order = a.nrows();
    let step = panel_width(a.nrows());
    if order <= MAX_SERIAL_ORDER {
        return strips::factor(a);
    }
    factor_panel(a.rb_mut().get(.., ..step))?;
    for start in (step..order).step_by(step) {
        let (panel, rest) = a.rb_mut().get(start.., start - step..).split_at_col(step);
        let workers = threads::for_flops(rest.nrows() * rest.ncols() * step);
        let mut outcome = Ok(());
        let mut look_ahead = Some(&mut outcome);
        let blocks = column_blocks(rest, step)
            .enumerate()
            .map(|(index, block)| (index * step, block, look_ahead.take()));
        threads::for_each(workers, blocks, |(top, block, look_ahead)| {
            let mut block = block.get(top.., ..);
            let rows = panel.rb().get(top.., ..);
            let columns = rows.get(..block.ncols(), ..).transpose();
            subtract_lower(block.rb_mut(), rows, columns);
            if let Some(outcome) = look_ahead {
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
    let (mut square, below) = panel.split_at_row(width);
    strips::factor(square.rb_mut())?;
    if below.nrows() > 0 {
        let form = Form::left(Triangle::Lower, Transpose::No, Diagonal::NonUnit);
        solve(form, square.rb(), below.transpose());
    }
    Ok(())
}
