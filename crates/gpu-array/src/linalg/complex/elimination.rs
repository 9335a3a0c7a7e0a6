//! Gaussian elimination of complex matrices, a column of the whole batch at a time.

use crate::error::Result;
use crate::linalg::batch::Batch;
use crate::linalg::lu::PackedLu;
use crate::{Axes, DType, DynArray};

pub(in crate::linalg) fn eliminate(batch: &Batch, a: &DynArray) -> Result<PackedLu> {
    batch.expect_finite("a", a)?;
    let factors = a.local().to_dense(batch.dtype)?.finish();
    let pivots = batch.dense(DType::I32, &[batch.order()])?.finish();
    let rows = batch.axes.len();
    let columns = batch.axes.len() + 1;
    let (m, n) = (batch.m as usize, batch.n as usize);
    let steps = if batch.count == 0 { 0 } else { m.min(n) };
    for step in 0..steps {
        let below = factors.part(rows, step..m);
        let next = step + 1;
        // The pivot is chosen as LAPACK's is, by the sum of its parts' magnitudes.
        let (re, im) = below.part(columns, step..next).parts()?;
        let chosen = (re.abs()? + im.abs()?).argmax(Axes::keep(-2))?.computed_copy()?;
        pivots.part(rows, step..next).assign((&chosen + next).squeeze(-1)?)?;
        let top = below.part(rows, 0..1);
        let pivot_row = below.take_along_axis(&chosen, -2)?;
        below.put_along_axis(&chosen, &top, -2)?;
        top.assign(&pivot_row)?;

        let (pivot, rest) = (pivot_row.part(columns, step..next), factors.part(rows, next..m));
        let multipliers = rest.part(columns, step..next);
        multipliers.div_assign(pivot.equal(0)?.select(1, &pivot)?.computed_copy()?)?;
        rest.part(columns, next..n)
            .sub_assign(multipliers.computed_copy()? * pivot_row.part(columns, next..n))?;
    }
    batch.expect_in_range(&factors)?;
    Ok(PackedLu { packed: batch.transposed(&factors)?.finish(), pivots })
}
