//! Deflation, as in LAPACK's `laed2` and `lasd2`. It sets up a merge's rank-one update, and sets
//! aside the values that the update leaves as they are: those with a negligible weight, and all but
//! one of any that are nearly equal.

use super::{Block, Problem, two_columns};
use crate::cpu::Scalar;

/// Changes of this many ε, relative to the block, are neglected.
const TOLERANCE: f64 = 2.0;

/// The rows in which a vector is not zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rows {
    Top,
    All,
    Bottom,
}

/// A value that takes part in the secular equation, divided by the block's scale.
#[derive(Clone, Copy)]
pub struct Pole {
    pub column: usize,
    pub rows: Rows,
    pub value: f64,
    pub weight: f64,
}

pub struct Deflated {
    pub scale: f64,
    /// Ascending, and well separated. For singular values, the first is zero.
    pub poles: Vec<Pole>,
    /// The columns whose values and vectors are final.
    pub deflated_columns: Vec<usize>,
}

pub fn deflate<T: Scalar>(block: &mut Block<'_, T>) -> Deflated {
    let (order, split) = (block.values.len(), block.split_index());
    let is_svd = block.problem == Problem::SingularValues;
    let (scale, mut candidates) = rank_one_update(block);
    let mut deflated =
        Deflated { scale, poles: Vec::with_capacity(order), deflated_columns: Vec::new() };
    if scale == 0.0 {
        deflated.deflated_columns.extend(0..order);
        return deflated;
    }

    let tolerance = TOLERANCE * T::EPSILON;
    if is_svd {
        if candidates.len() > order
            && let Some(mut null) = candidates.pop()
        {
            // Of the halves' two null vectors, one combination stays null.
            rotate_weight_into(block, 1, &mut null, &mut candidates[split - 1]);
        }
        let zero = candidates.remove(split - 1);
        let weight = zero.weight.abs().max(tolerance).copysign(zero.weight);
        deflated.poles.push(Pole { weight, ..zero });
    }
    let fixed = deflated.poles.len();
    let norm = if is_svd {
        1.0
    } else {
        candidates.iter().map(|pole| pole.weight.powi(2)).sum::<f64>().sqrt()
    };
    candidates.sort_unstable_by(|p, q| p.value.total_cmp(&q.value));
    for mut pole in candidates {
        if pole.weight.abs() * norm <= tolerance {
            deflated.deflated_columns.push(pole.column);
            continue;
        }
        if let Some(previous) = deflated.poles[fixed..].last_mut()
            && pole.value - previous.value <= tolerance
        {
            rotate_weight_into(block, 2, previous, &mut pole);
            deflated.deflated_columns.push(std::mem::replace(previous, pole).column);
        } else {
            deflated.poles.push(pole);
        }
    }
    if is_svd && let Some(least) = deflated.poles.get_mut(1) {
        least.value = least.value.max(tolerance / 2.0);
    }
    deflated
}

/// Gives the block's scale (its largest magnitude), and a pole for each right vector. `end_rows`
/// become those of the whole block.
fn rank_one_update<T: Scalar>(block: &mut Block<'_, T>) -> (f64, Vec<Pole>) {
    let split = block.split_index();
    let is_svd = block.problem == Problem::SingularValues;
    let coupling = block.off_diagonal[split - 1];
    let scale = block.values.iter().fold(coupling.abs(), |scale, value| scale.max(value.abs()));
    let [above, below] = if is_svd {
        [std::mem::take(&mut block.values[split - 1]) / scale, coupling / scale]
    } else {
        let root = (coupling.abs() / scale).sqrt();
        [root, root.copysign(coupling)]
    };
    let poles = block.end_rows.iter_mut().enumerate().map(|(column, [first, last])| {
        let (rows, weight) = if column < split {
            (Rows::Top, above * std::mem::take(last))
        } else {
            (Rows::Bottom, below * std::mem::take(first))
        };
        Pole {
            column,
            rows,
            weight,
            value: block.values.get(column).map_or(0.0, |value| value / scale),
        }
    });
    (scale, poles.collect())
}

/// Rotates two poles' vectors, on the first `sides` sides, so that all of their weight is `to`'s.
fn rotate_weight_into<T: Scalar>(
    block: &mut Block<'_, T>,
    sides: usize,
    from: &mut Pole,
    to: &mut Pole,
) {
    // Smaller weights are negligible, and too coarse to give an orthogonal rotation.
    if from.weight.abs() < f64::MIN_POSITIVE {
        return;
    }
    let weight = from.weight.hypot(to.weight);
    let cosine = to.weight / weight;
    let sine = from.weight / weight;
    to.weight = weight;
    if from.rows != to.rows {
        to.rows = Rows::All;
    }

    let (x, y) = (block.end_rows[from.column], block.end_rows[to.column]);
    block.end_rows[from.column] = [0, 1].map(|end| cosine * x[end] - sine * y[end]);
    block.end_rows[to.column] = [0, 1].map(|end| sine * x[end] + cosine * y[end]);
    let (cosine, sine) = (T::narrow(cosine), T::narrow(sine));
    for vectors in block.vectors[..sides].iter_mut().flatten() {
        let [x, y] = two_columns(vectors.rb_mut(), from.column, to.column);
        for (x, y) in x.iter_mut().zip(y) {
            (*x, *y) = (cosine * *x - sine * *y, sine * *x + cosine * *y);
        }
    }
}
