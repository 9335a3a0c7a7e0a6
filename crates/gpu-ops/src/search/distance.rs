//! The metrics, computed directly and in `f64`, where no square of an `f32` overflows or underflows.

use std::fmt;
use std::str::FromStr;

use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, SimdWiden, prefetch};
use crate::error::GpuError;
use crate::internal::MetricExt;

/// How far apart two vectors are. Lower is nearer.
///
/// ```
/// use gpu_ops::{Metric, knn};
///
/// let metric: Metric = "ip".parse()?;
/// assert_eq!(knn(&[1.0, 2.0], &[3.0, 4.0], 1, metric)?[0][0].distance, -11.0);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[non_exhaustive]
pub enum Metric {
    /// The Euclidean distance, not its square. It is named `l2`.
    #[default]
    L2,
    /// 1 less the cosine of their angle; 1 if either is zero. It is named `cosine`.
    Cosine,
    /// Their inner product, negated. It is named `ip`.
    InnerProduct,
}

impl Metric {}

impl MetricExt for Metric {
    #[inline(always)]
    fn between<S: Simd>(self, simd: S, a: &[f32], b: &[f32]) -> f64 {
        self.between_fetching(simd, a, b, &[])
    }

    #[inline(always)]
    fn between_fetching<S: Simd>(self, simd: S, a: &[f32], b: &[f32], next: &[f32]) -> f64 {
        let rows = [a, b, next];
        match self {
            Self::L2 => sums(
                simd,
                rows,
                #[inline(always)]
                |a, b| [(a - b, a - b)],
            )[0]
            .sqrt(),
            Self::Cosine => 1.0 - cosine(simd, rows),
            Self::InnerProduct => -sums(
                simd,
                rows,
                #[inline(always)]
                |a, b| [(a, b)],
            )[0],
        }
    }
}

#[inline(always)]
fn cosine<S: Simd>(simd: S, rows: [&[f32]; 3]) -> f64 {
    let [product, a_square, b_square] = sums(
        simd,
        rows,
        #[inline(always)]
        |a, b| [(a, b), (a, a), (b, b)],
    );
    cosine_of(product, a_square * b_square)
}

#[inline(always)]
fn cosine_of(product: f64, squares: f64) -> f64 {
    if product == 0.0 { 0.0 } else { (product / squares.sqrt()).clamp(-1.0, 1.0) }
}

/// A query for many cosines, converted to `f64` and with its norm computed once.
pub(super) struct Direction {
    /// Padded with zeros to a whole vector.
    values: Vec<f64>,
    square: f64,
}

impl Direction {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, query: &[f32]) -> Self {
        let mut values: Vec<_> = query.iter().map(|&value| f64::from(value)).collect();
        values.resize(query.len().next_multiple_of(S::f32s::LEN), 0.0);
        let unmeasured = Self { values, square: 0.0 };
        // Summed in the same order as a row's, it makes the cosine with itself exactly 1.
        Self { square: unmeasured.sums(simd, query)[1], ..unmeasured }
    }

    #[inline(always)]
    pub fn cosine<S: Simd>(&self, simd: S, row: &[f32]) -> f64 {
        let [product, square] = self.sums(simd, row);
        cosine_of(product, self.square * square)
    }

    /// The product with `row`, and the row's squared norm. Two vectors a step keep the multipliers busy.
    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, row: &[f32]) -> [f64; 2] {
        let lanes = S::f32s::LEN;
        let zero = S::f64s::splat(simd, 0.0);
        let [mut even, mut odd] = [[[zero; 2]; 2]; 2];
        for (own, row) in self.values.chunks_exact(2 * lanes).zip(row.chunks_exact(2 * lanes)) {
            Self::add(simd, &mut even, own, S::f32s::from_slice(simd, &row[..lanes]));
            Self::add(simd, &mut odd, &own[lanes..], S::f32s::from_slice(simd, &row[lanes..]));
        }
        let done = row.len() - row.len() % (2 * lanes);
        for (own, row) in self.values[done..].chunks_exact(lanes).zip(row[done..].chunks(lanes)) {
            Self::add(simd, &mut even, own, padded(simd, row));
        }
        let [a, b] = even;
        let [c, d] = odd;
        [(a[0] + b[0] + (c[0] + d[0])).reduce_sum(), (a[1] + b[1] + (c[1] + d[1])).reduce_sum()]
    }

    #[inline(always)]
    fn add<S: Simd>(simd: S, totals: &mut [[S::f64s; 2]; 2], own: &[f64], row: S::f32s) {
        let (low, high) = row.widen();
        let lanes = S::f64s::LEN;
        for (half, ([product, square], row)) in totals.iter_mut().zip([low, high]).enumerate() {
            let own = S::f64s::from_slice(simd, &own[half * lanes..][..lanes]);
            (*product, *square) = (own.mul_add(row, *product), row.mul_add(row, *square));
        }
    }
}

/// For each pair that `factors` makes of two elements, the sum of its products.
#[inline(always)]
fn sums<S: Simd, const N: usize>(
    simd: S,
    [a, b, next]: [&[f32]; 3],
    factors: impl Fn(S::f64s, S::f64s) -> [(S::f64s, S::f64s); N],
) -> [f64; N] {
    let lanes = S::f32s::LEN;
    let mut totals = [[S::f64s::splat(simd, 0.0); N]; 2];
    let (mut a_chunks, mut b_chunks) = (a.chunks_exact(lanes), b.chunks_exact(lanes));
    for (at, (a, b)) in (&mut a_chunks).zip(&mut b_chunks).enumerate() {
        if let Some(next) = next.get(at * lanes) {
            prefetch(next);
        }
        accumulate(
            &mut totals,
            S::f32s::from_slice(simd, a),
            S::f32s::from_slice(simd, b),
            &factors,
        );
    }
    if !a_chunks.remainder().is_empty() {
        accumulate(
            &mut totals,
            padded(simd, a_chunks.remainder()),
            padded(simd, b_chunks.remainder()),
            &factors,
        );
    }
    let mut sums = [0.0; N];
    for index in 0..N {
        sums[index] = (totals[0][index] + totals[1][index]).reduce_sum();
    }
    sums
}

#[inline(always)]
fn accumulate<S: Simd, V, const N: usize>(
    totals: &mut [[V::Widened; N]; 2],
    a: V,
    b: V,
    factors: &impl Fn(V::Widened, V::Widened) -> [(V::Widened, V::Widened); N],
) where
    V: SimdWiden<S, Widened: SimdFloat<S>>,
{
    let ((a_low, a_high), (b_low, b_high)) = (a.widen(), b.widen());
    let low = (*factors)(a_low, b_low);
    let high = (*factors)(a_high, b_high);
    for index in 0..N {
        totals[0][index] = low[index].0.mul_add(low[index].1, totals[0][index]);
        totals[1][index] = high[index].0.mul_add(high[index].1, totals[1][index]);
    }
}

/// Up to a vector of values, then zeros.
#[inline(always)]
fn padded<S: Simd>(simd: S, values: &[f32]) -> S::f32s {
    S::f32s::from_fn(
        simd,
        #[inline(always)]
        |lane| values.get(lane).copied().unwrap_or(0.0),
    )
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::L2 => "l2",
            Self::Cosine => "cosine",
            Self::InnerProduct => "ip",
        })
    }
}

impl FromStr for Metric {
    type Err = GpuError;

    fn from_str(name: &str) -> Result<Self, GpuError> {
        let named = |metric: &Self| metric.to_string().eq_ignore_ascii_case(name);
        [Self::L2, Self::Cosine, Self::InnerProduct]
            .into_iter()
            .find(named)
            .ok_or_else(|| GpuError::UnknownMetric(name.into()))
    }
}
