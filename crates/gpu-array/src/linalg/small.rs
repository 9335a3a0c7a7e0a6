//! One small real system on the CPU. Copying it for the solver and checking the results as arrays would
//! take twenty times as long as solving it.

use super::batch::Batch;
use crate::error::Result;
use crate::kernels::Cpu;
use crate::{DType, DynArray};

/// The most rows, and the most right-hand sides.
const MAX_ORDER: usize = 8;
/// A pivot must exceed its rounding error by this factor. The general path judges one that does not.
const MARGIN: f64 = 64.0;

type Matrix = [[f64; MAX_ORDER]; MAX_ORDER];

/// Solves `a · x = b`, or inverts `a` if there is no `b`. It gives `None` unless the system is
/// small, real, on the CPU and clearly nonsingular.
pub(super) fn solve(batch: &Batch, a: &DynArray, b: Option<&DynArray>) -> Result<Option<DynArray>> {
    let n = batch.n as usize;
    let shape = b.unwrap_or(a).shape();
    let sides = shape.get(1).copied().unwrap_or(1);
    let suits = |array: &DynArray| array.dtype() == batch.dtype && array.dim() <= 2;
    let is_small = (1..=MAX_ORDER).contains(&n) && (1..=MAX_ORDER).contains(&sides);
    if a.device().is_gpu()
        || !is_small
        || batch.dtype.is_complex()
        || !suits(a)
        || !b.is_none_or(suits)
    {
        return Ok(None);
    }

    let mut x = [[0.0; MAX_ORDER]; MAX_ORDER];
    match b {
        Some(b) => x = load(b)?,
        None => (0..n).for_each(|row| x[row][row] = 1.0),
    }
    if !eliminate(&mut load(a)?, &mut x, n, MARGIN * batch.dtype.epsilon()) {
        return Ok(None);
    }
    let mut result = batch.factory.dense(batch.dtype, shape)?;
    let mut is_finite = true;
    with_real!(batch.dtype, T => {
        for (out, row) in Cpu::write::<T>(result.bytes_mut()).chunks_exact_mut(sides).zip(&x) {
            for (out, &value) in out.iter_mut().zip(row) {
                *out = value as T;
                is_finite &= out.is_finite();
            }
        }
    });
    Ok(is_finite.then(|| result.finish()))
}

/// A matrix, or a vector as a column.
fn load(array: &DynArray) -> Result<Matrix> {
    let layout = array.raw_layout();
    let first = layout.offset() - layout.span().start;
    let mut axes = layout.axes().chain([(1, 0)]);
    let mut matrix = [[0.0; MAX_ORDER]; MAX_ORDER];
    let [(rows, down), (columns, across)] =
        [axes.next(), axes.next()].map(Option::unwrap_or_default);
    DynArray::read([array], |[bytes]| {
        let (single, double) = match array.dtype() {
            DType::F32 => (Cpu::read::<f32>(&bytes), &[][..]),
            _ => (&[][..], Cpu::read::<f64>(&bytes)),
        };
        for (row, values) in matrix[..rows].iter_mut().enumerate() {
            for (column, value) in values[..columns].iter_mut().enumerate() {
                let offset =
                    first.wrapping_add_signed(row as isize * down + column as isize * across);
                *value = single.get(offset).map_or_else(|| double[offset], |&value| value.into());
            }
        }
        Ok(matrix)
    })
}

/// Gaussian elimination with partial pivoting, which leaves the solution in `x`. It returns `false`
/// if a pivot is not finite, or is within `tolerance` of the sum of what was subtracted from it.
fn eliminate(a: &mut Matrix, x: &mut Matrix, n: usize, tolerance: f64) -> bool {
    let mut subtracted = [[0.0; MAX_ORDER]; MAX_ORDER];
    for step in 0..n {
        let larger = |best: usize, row: usize| {
            if a[row][step].abs() > a[best][step].abs() { row } else { best }
        };
        let chosen = (step + 1..n).fold(step, larger);
        [&mut *a, &mut *x, &mut subtracted].into_iter().for_each(|rows| rows.swap(step, chosen));
        let (pivot_row, pivot_sides) = (a[step], x[step]);
        if !(pivot_row[step].is_finite()
            && pivot_row[step].abs() > tolerance * subtracted[step][step])
        {
            return false;
        }
        for row in step + 1..n {
            let multiplier = a[row][step] / pivot_row[step];
            for column in 0..MAX_ORDER {
                a[row][column] -= multiplier * pivot_row[column];
                subtracted[row][column] += (multiplier * pivot_row[column]).abs();
                x[row][column] -= multiplier * pivot_sides[column];
            }
        }
    }
    for step in (0..n).rev() {
        let solved = x[step].map(|value| value / a[step][step]);
        x[step] = solved;
        for row in 0..step {
            (0..MAX_ORDER).for_each(|column| x[row][column] -= a[row][step] * solved[column]);
        }
    }
    true
}
