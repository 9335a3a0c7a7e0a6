//! Scalar quantisation of prepared rows to bytes, and the error bound on their products.
//!
//! A vector `x` becomes `step · X`, where the `X` are small integers. With `error` no less than
//! `‖x − step · X‖`, and `length` no less than either's norm, Cauchy–Schwarz gives
//!
//! ```text
//! q · b ≤ step(q) · step(b) · Q · B + error(q) · length(b) + length(q) · error(b)
//! ```
//!
//! The errors are measured, and are raised by the screen's slack to cover this sum's own rounding. The
//! right side can then stand in for the product in the [screen](super::screen)'s test.
//!
//! Rows are kept in panels: four bytes of each row side by side, then the next four of each. A lane of a
//! vector, or of a warp, thus has a row to itself, and no sum crosses lanes.

use std::borrow::Cow;
use std::ops::Range;

use super::base::Base;
use super::host::RowSlice;
use super::screen::{Screen, lanes, load};
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, SimdNarrow, dispatch};
use crate::driver::internal::threads;
use crate::error::Result;
use crate::store::pages::{PAGE, Paged};

/// The rows in a panel: a page, a warp, and a whole number of any processor's vectors.
pub(crate) const PANEL: usize = PAGE;
/// Sums of this many products of bytes fit an `i32`.
pub const MAX_DIMENSIONS: usize = 1 << 16;
/// The largest magnitude of a row's code. Codes are stored with `ROW_OFFSET` added, as the unsigned
/// bytes below 128 that [`Dot`](crate::driver::internal::bytes::Dot) takes.
const MAX_ROW_CODE: i8 = 63;
const ROW_OFFSET: i8 = MAX_ROW_CODE + 1;
/// Vectors below this are rounded as if they reached it, which keeps the step and its inverse normal.
const SMALLEST_PEAK: f32 = 1e-30;
/// The widest vector of bytes.
const PADDING: usize = 64;

/// The step, length, error and `bias` of each of a panel's rows.
pub(crate) type Terms = [[f32; PANEL]; 4];

/// The groups of four bytes in a row. They are multiplied two at a time.
pub(super) fn groups(dim: usize) -> usize {
    2 * dim.div_ceil(8).max(1)
}

/// The bytes in a panel.
pub(crate) fn panel_len(dim: usize) -> usize {
    4 * groups(dim) * PANEL
}

/// The codes of an index's rows. A panel fills a page, and a clone shares them.
#[derive(Clone, Debug)]
pub(crate) struct Codes {
    bytes: Paged<u8>,
    terms: Paged<f32>,
}

impl Codes {
    pub fn new(dim: usize) -> Self {
        let terms = size_of::<Terms>() / size_of::<[f32; PANEL]>();
        Self { bytes: Paged::new(panel_len(dim) / PANEL), terms: Paged::new(terms) }
    }

    /// Makes room for `more` rows, after which [`extend`](Self::extend) cannot fail.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        self.bytes.reserve(more)?;
        self.terms.reserve(more)
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> (&[u8], &Terms) {
        (self.bytes.page(panel), &bytemuck::cast_slice(self.terms.page(panel))[0])
    }

    /// Adds the codes of the rows of `base` that have none yet.
    pub fn extend(&mut self, base: Base<'_>, screen: Screen, centre: &[f32]) -> Result<()> {
        let rows = self.bytes.len()..base.len;
        if rows.is_empty() {
            return Ok(());
        }
        self.bytes.grow(rows.len())?;
        self.terms.grow(rows.len())?;
        let panels = rows.start / PANEL..rows.end.div_ceil(PANEL);
        let bytes = self.bytes.pages_mut(panels.clone())?;
        let terms = self.terms.pages_mut(panels.clone())?;
        threads::for_each_with(
            threads::for_bytes(4 * size_of::<f32>() * rows.len() * base.dim),
            panels.zip(bytes).zip(terms),
            || Encoder::new(screen, centre),
            |encoder, ((panel, bytes), terms)| {
                let rows = rows.start.max(panel * PANEL)..rows.end.min((panel + 1) * PANEL);
                encoder.panel(base, rows, bytes, &mut bytemuck::cast_slice_mut(terms)[0]);
            },
        );
        Ok(())
    }

    /// The bytes of some `panels` as one array, which may be a copy.
    pub fn bytes(&self, panels: Range<usize>) -> Result<Cow<'_, [u8]>> {
        self.bytes.contiguous(panels.start * PANEL..panels.end * PANEL)
    }

    /// The same for their [`Terms`].
    pub fn terms(&self, panels: Range<usize>) -> Result<Cow<'_, [f32]>> {
        self.terms.contiguous(panels.start * PANEL..panels.end * PANEL)
    }
}

/// Queries as codes, in bundles of some number, the last of which is padded.
pub(super) struct CodedQueries {
    /// For each bundle, its queries' words, interleaved: first the initial value of each sum, which
    /// cancels `ROW_OFFSET`, and then each group of four codes.
    pub words: Vec<i32>,
    /// The step, length, error and weight of each.
    pub factors: Vec<[f32; 4]>,
    pub squares: Vec<f32>,
}

impl CodedQueries {
    /// No code is beyond `±max_code`.
    pub fn new(
        queries: RowSlice<'_>,
        screen: Screen,
        centre: &[f32],
        max_code: i8,
        bundle: usize,
    ) -> Self {
        let each = 1 + groups(queries.dim);
        let padded = queries.len.next_multiple_of(bundle);
        let mut words = vec![0; padded * each];
        let mut factors = vec![[0.0; 4]; padded];
        let mut squares = vec![0.0; padded];
        let mut encoder = Encoder::new(screen, centre);
        for query in 0..queries.len {
            let (square, [step, length, error]) = encoder.vector(queries.row(query), max_code);
            squares[query] = square;
            factors[query] = [step, length, error, screen.weight(square)];
            let total: i32 = encoder.codes.iter().map(|&code| i32::from(code)).sum();
            let own = [-i32::from(ROW_OFFSET) * total].into_iter().chain(encoder.words());
            let bundled = words[query / bundle * bundle * each..].chunks_mut(bundle).take(each);
            bundled.zip(own).for_each(|(interleaved, word)| interleaved[query % bundle] = word);
        }
        Self { words, factors, squares }
    }
}

pub(super) struct Encoder<'a> {
    screen: Screen,
    centre: &'a [f32],
    /// Both are padded to whole vectors.
    prepared: Vec<f32>,
    codes: Vec<i8>,
}

impl<'a> Encoder<'a> {
    pub fn new(screen: Screen, centre: &'a [f32]) -> Self {
        let padded = centre.len().max(1).next_multiple_of(PADDING);
        Self { screen, centre, prepared: vec![0.0; padded], codes: vec![0; padded] }
    }

    /// Writes the codes of `rows` of `base`, which lie within one panel, into their lanes of that panel.
    pub fn panel(
        &mut self,
        base: Base<'_>,
        rows: Range<usize>,
        bytes: &mut [u8],
        terms: &mut Terms,
    ) {
        let groups: &mut [[i32; PANEL]] = bytemuck::cast_slice_mut(bytes);
        for row in rows {
            let (square, [step, length, error]) = self.vector(base.row(row), MAX_ROW_CODE);
            for (terms, term) in
                terms.iter_mut().zip([step, length, error, self.screen.bias(square)])
            {
                terms[row % PANEL] = term;
            }
            self.codes.iter_mut().for_each(|code| *code += ROW_OFFSET);
            for (interleaved, word) in groups.iter_mut().zip(self.words()) {
                interleaved[row % PANEL] = word;
            }
        }
    }

    fn words(&self) -> impl Iterator<Item = i32> {
        self.codes.as_chunks::<4>().0.iter().map(|&group| bytemuck::cast(group))
    }

    /// Leaves a vector's codes in `self.codes`. Gives its prepared squared norm, and its step, length
    /// and error.
    fn vector(&mut self, vector: &[f32], max_code: i8) -> (f32, [f32; 3]) {
        let square = self.screen.prepare(vector, self.centre, &mut self.prepared[..vector.len()]);
        let [step, norm, residual] =
            dispatch!(simd => round(simd, &self.prepared, max_code, &mut self.codes));
        let length = norm + residual;
        let slack = self.screen.slack;
        let bound = |steps: f32| step * (steps + slack * length) + f32::MIN_POSITIVE;
        (square, [step, bound(length), bound(residual)])
    }
}

/// Gives the step, and the norms of the values and of their errors. Those are counted in steps, so that
/// their squares are in range at any scale.
#[inline(always)]
fn round<S: Simd>(simd: S, values: &[f32], max_code: i8, codes: &mut [i8]) -> [f32; 3] {
    let lanes = lanes(simd);
    let mut peaks = [S::f32s::splat(simd, SMALLEST_PEAK); 4];
    for values in values.chunks_exact(4 * lanes) {
        for (part, peak) in peaks.iter_mut().enumerate() {
            *peak = peak.max(load(simd, &values[part * lanes..]).abs());
        }
    }
    let scale =
        f32::from(max_code) / peaks[0].max(peaks[1]).max(peaks[2].max(peaks[3])).reduce_max();

    let [mut norms, mut residuals] = [[S::f32s::splat(simd, 0.0); 4]; 2];
    for (values, codes) in values.chunks_exact(4 * lanes).zip(codes.chunks_exact_mut(4 * lanes)) {
        let mut whole = [S::i32s::splat(simd, 0); 4];
        for part in 0..4 {
            let steps = load(simd, &values[part * lanes..]) * scale;
            let nearest = steps.round_ties_even();
            norms[part] = steps.mul_add(steps, norms[part]);
            residuals[part] = (steps - nearest).mul_add(steps - nearest, residuals[part]);
            whole[part] = nearest.to_int();
        }
        let [a, b, c, d] = whole;
        a.relaxed_narrow(b).relaxed_narrow(c.relaxed_narrow(d)).store_slice(codes);
    }
    let norm = ((norms[0] + norms[1]) + (norms[2] + norms[3])).reduce_sum().sqrt();
    let residual =
        ((residuals[0] + residuals[1]) + (residuals[2] + residuals[3])).reduce_sum().sqrt();
    [scale.recip(), norm, residual]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Metric;

    /// Each element but the first lies almost half a step above its code, so the errors all add up.
    #[test]
    fn the_bound_holds_and_is_nearly_reached_when_every_error_has_one_sign() {
        for (dim, scale) in [(200, 1.0), (1001, 1e-15), (65, 1e14), (4096, 3e-33)] {
            let vector = |max_code: i8| {
                let steps =
                    |at: usize| if at == 0 { max_code.into() } else { f32::from(max_code) - 0.51 };
                Vec::from_iter((0..dim).map(|at| steps(at) * scale))
            };
            let q = vector(64);
            let b = vector(MAX_ROW_CODE);
            let centre = vec![0.0; dim];
            let mut encoder = Encoder::new(Screen::new(Metric::InnerProduct, dim), &centre);
            let [(q_codes, q_terms), (b_codes, b_terms)] =
                [(&q, 64), (&b, MAX_ROW_CODE)].map(|it| {
                    let terms = encoder.vector(it.0, it.1).1.map(f64::from);
                    (encoder.codes.clone(), terms)
                });
            fn dot<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> f64 {
                a.iter().zip(b).map(|(&a, &b)| a.into() * b.into()).sum()
            }
            let missed = dot(&q, &b) - q_terms[0] * b_terms[0] * dot(&q_codes, &b_codes);
            let margin = q_terms[2] * b_terms[1] + q_terms[1] * b_terms[2];
            assert!(missed.abs() <= margin, "{missed} exceeds {margin}");
            assert!(scale < SMALLEST_PEAK || missed > 0.9 * margin, "{missed} of {margin}");
        }
    }
}
