//! Distances in `f64`, and how far rounding to `f32` can move them.

use super::Floats;
use crate::Metric;
use crate::array::ndarray::{Array1, Array2, ArrayView1, Axis, Zip};

/// Twice the relative error of rounding to `f32`. The slack covers the arithmetic in `f64`.
const ROUNDING: f64 = f32::EPSILON as f64;
/// The centre is the median of this many rows, which a few far ones cannot move.
const CENTRE_ROWS: usize = 31;

/// How rows and queries are moved before they are rounded.
pub struct Frame {
    metric: Metric,
    /// For the cosine this is L2, if the rows are scaled to unit length and moved.
    pub screening_metric: Metric,
    pub centre: Array1<f64>,
}

impl Frame {
    /// For rows that are `f32` already, and are searched where they lie.
    pub fn unmoved(block: Floats, metric: Metric) -> Self {
        Self { metric, screening_metric: metric, centre: Array1::zeros(block.dim().1) }
    }

    pub fn centred(block: Floats, metric: Metric) -> Self {
        let (rows, dim) = block.dim();
        let screening_metric = if metric == Metric::Cosine { Metric::L2 } else { metric };
        let mut frame = Self { metric, screening_metric, centre: Array1::zeros(0) };
        let mut sample = Array2::zeros((CENTRE_ROWS.min(rows), dim));
        let step = rows / sample.nrows();
        for (at, mut out) in sample.outer_iter_mut().enumerate() {
            let row = block.row(at * step);
            out.assign(&(&row * frame.scale(row.view())));
        }
        frame.centre = sample.map_axis(Axis(0), |column| {
            let mut values = column.to_vec();
            *values.select_nth_unstable_by(column.len() / 2, f64::total_cmp).1
        });
        frame
    }

    pub fn scale(&self, row: ArrayView1<f64>) -> f64 {
        if self.metric == Metric::Cosine { inverse_norm(row) } else { 1.0 }
    }

    /// A query in this frame. Under the inner product it is not moved: moving the rows shifts all its
    /// products equally.
    pub fn query(&self, query: Array1<f64>) -> Array1<f64> {
        match self.metric {
            Metric::InnerProduct => query,
            _ => &query * self.scale(query.view()) - &self.centre,
        }
    }

    /// A monotonic function from the distance between rounded points to a lower bound on the true
    /// distance. `longest` is the greatest norm of a rounded row, which only the inner product needs.
    pub fn lower_bound(&self, query: &Array1<f64>, longest: f64) -> impl Fn(f32) -> f64 {
        // What is too small for `f32` may be lost whole.
        let underflow = f64::from(f32::MIN_POSITIVE) * query.len() as f64;
        let length = norm(self.query(query.clone()).view());
        let (offset, error) = match self.screening_metric {
            // A row's norm is at most the query's plus their distance.
            Metric::L2 => (0.0, 2.0 * ROUNDING * length + underflow),
            Metric::Cosine => (0.0, 2.0 * ROUNDING),
            Metric::InnerProduct => {
                let error =
                    2.0 * ROUNDING * length * longest + underflow * (1.0 + length + longest);
                (-query.dot(&self.centre), error)
            }
        };
        let is_chord = self.metric != self.screening_metric;
        move |rounded| {
            let rounded = f64::from(rounded.min(f32::MAX));
            let least = rounded - 2.0 * ROUNDING * rounded.abs() - error + offset;
            if is_chord { least.max(0.0).powi(2) / 2.0 } else { least }
        }
    }
}

pub fn norm(row: ArrayView1<f64>) -> f64 {
    row.dot(&row).sqrt()
}

/// Zero for a zero vector.
fn inverse_norm(row: ArrayView1<f64>) -> f64 {
    let norm = norm(row);
    if norm > 0.0 { norm.recip() } else { 0.0 }
}

/// The distance of `metric`, in `f64`.
pub fn distance(metric: Metric, query: ArrayView1<f64>, row: ArrayView1<f64>) -> f64 {
    let squared_gap = |query_scale: f64, row_scale: f64| {
        Zip::from(query)
            .and(row)
            .fold(0.0, |sum, x, y| sum + (x * query_scale - y * row_scale).powi(2))
    };
    match metric {
        Metric::L2 => squared_gap(1.0, 1.0).sqrt(),
        Metric::InnerProduct => 0.0 - query.dot(&row),
        // Half the squared chord is 1 − cos, without the cancellation.
        Metric::Cosine => match (inverse_norm(query), inverse_norm(row)) {
            (0.0, _) | (_, 0.0) => 1.0,
            (query_scale, row_scale) => squared_gap(query_scale, row_scale) / 2.0,
        },
    }
}
