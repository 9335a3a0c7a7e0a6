//! Exact search of a base that comes a block at a time, in `f32` or `f64`.
//!
//! [`knn`] takes `f32`, which cannot tell apart points that are close compared with their size. So `f64`
//! rows are moved to the origin and rounded, and `knn` only proposes candidates among those. Rounding
//! moves a distance by a bounded amount. Candidates are ranked in `f64`, and more are taken until that
//! bound shows that no other row can be nearer.

mod floats;
mod frame;
mod rounding;

pub use floats::Floats;
use frame::{Frame, distance, norm};
pub use rounding::{F32_CHECK_QUERIES, MAX_MISRANKED_IN_F32, check_f32_ranking, misranked_in_f32};

use super::{Hit, Metric, Neighbors, knn};
use crate::array::ndarray::{Array1, Array2, ArrayView2, Zip};
use crate::driver::internal::{vec_with_capacity, zeroed_vec};
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;
use crate::internal::NeighborsExt;

/// The candidates beyond `k` at the first try, and the factor by which they grow while the bound cannot
/// prove a query's result.
const SPARE_CANDIDATES: usize = 8;
const GROWTH: usize = 8;
/// Queries are taken in batches whose candidates and rounded copies are no more than this.
const BATCH_ELEMENTS: usize = 1 << 21;

/// A hit whose distance has not been rounded. The tuple's order is the hits'.
type Exact = (f64, u64);

/// [`knn`] for a base that is larger than memory, or for rows or queries in `f64`.
///
/// Where either is `f64`, the hits are those of a brute force in `f64`, in its order. Ids count the rows
/// of all the blocks.
///
/// ```
/// use gpu_ops::array::ndarray::array;
/// use gpu_ops::{BlockSearch, Metric};
///
/// // In f32, all of these are the same point.
/// let queries = array![[5_400_000.11]];
/// let mut search = BlockSearch::new(queries.view(), 1, Metric::L2)?;
/// search.push(array![[5_400_000.00], [5_400_000.20]].view())?;
/// search.push(array![[5_400_000.10]].view())?;
/// assert_eq!(search.finish()?[0][0].id, 2);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
#[derive(Debug)]
pub struct BlockSearch<'a> {
    queries: Floats<'a>,
    k: usize,
    metric: Metric,
    rows: usize,
    /// Each query's nearest so far, in order.
    nearest: Vec<Vec<Exact>>,
}

impl<'a> BlockSearch<'a> {
    /// Begins a search for the `k` nearest rows to each of `queries`.
    pub fn new(queries: impl Into<Floats<'a>>, k: usize, metric: Metric) -> Result<Self> {
        let queries = queries.into();
        queries.expect_finite("queries")?;
        let mut nearest = vec_with_capacity(queries.dim().0)?;
        nearest.resize(queries.dim().0, Vec::new());
        Ok(Self { queries, k, metric, rows: 0, nearest })
    }

    /// Searches the next rows of the base. An error counts rows from the start of this block.
    pub fn push<'b>(&mut self, block: impl Into<Floats<'b>>) -> Result<()> {
        let block = block.into();
        let (rows, dim) = block.dim();
        GpuError::expect_size("knn", "the length of a query", self.queries.dim().1, dim as u128)?;
        match (block, self.queries) {
            (Floats::F32(block), Floats::F32(queries)) => {
                let found = knn(block, queries, self.k, self.metric)?;
                let first = self.rows as u64;
                for (nearest, hits) in self.nearest.iter_mut().zip(&found) {
                    let hits = hits.iter().map(|hit| (hit.distance.into(), first + hit.id));
                    *nearest = merged(nearest, hits, self.k);
                }
            }
            _ if rows == 0 || self.k == 0 => {}
            (Floats::F32(rounded), _) => {
                self.push_rounded(block, rounded, &Frame::unmoved(block, self.metric))?
            }
            (Floats::F64(rows), _) => {
                block.expect_finite("base")?;
                let frame = Frame::centred(block, self.metric);
                let mut rounded = zeroed_matrix(rows.dim())?;
                for (row, out) in rows.outer_iter().zip(rounded.outer_iter_mut()) {
                    let scale = frame.scale(row);
                    Zip::from(out)
                        .and(row)
                        .and(&frame.centre)
                        .for_each(|out, x, centre| *out = (x * scale - centre) as f32);
                }
                self.push_rounded(block, rounded.view(), &frame)?;
            }
        }
        self.rows += rows;
        Ok(())
    }

    /// Each query's hits so far, nearest first, as distances and ids. Distances in `f64` are not rounded, so the hits
    /// of searches on other machines can be merged with these in the right order.
    pub fn unrounded_hits(&self) -> impl ExactSizeIterator<Item = &[(f64, u64)]> + Clone {
        self.nearest.iter().map(Vec::as_slice)
    }

    /// The hits among all the rows that were pushed.
    pub fn finish(self) -> Result<Neighbors> {
        let mut neighbors = Neighbors::new(self.nearest.len(), self.k.min(self.rows))?;
        for (hit, (distance, id)) in
            neighbors.hits_mut().iter_mut().zip(self.nearest.into_iter().flatten())
        {
            *hit = Hit { id, distance: distance as f32 };
        }
        Ok(neighbors)
    }

    /// `rounded` is `block` in `frame`.
    fn push_rounded(
        &mut self,
        block: Floats,
        rounded: ArrayView2<f32>,
        frame: &Frame,
    ) -> Result<()> {
        let (rows, dim) = rounded.dim();
        let longest = match self.metric {
            Metric::InnerProduct => {
                rounded.outer_iter().map(|row| norm(row.mapv(f64::from).view())).fold(0.0, f64::max)
            }
            _ => 0.0,
        };
        // Nothing is kept until every query is done, so that an error leaves the search as it was.
        let mut done = Vec::new();
        let mut pending: Vec<_> = (0..self.nearest.len()).collect();
        let mut count = self.k.saturating_add(SPARE_CANDIDATES).min(rows);
        while !pending.is_empty() {
            let mut unproven = Vec::new();
            for batch in pending.chunks((BATCH_ELEMENTS / count.max(dim)).max(1)) {
                let mut queries = zeroed_matrix((batch.len(), dim))?;
                for (&query, mut out) in batch.iter().zip(queries.outer_iter_mut()) {
                    out.assign(&frame.query(self.queries.row(query)).mapv(|value| value as f32));
                }
                let candidates = knn(rounded, &queries, count, frame.screening_metric)?;
                for (&query, candidates) in batch.iter().zip(&candidates) {
                    let values = self.queries.row(query);
                    let lower_bound = frame.lower_bound(&values, longest);
                    let (nearest, is_proven) =
                        self.ranked(query, &values, block, candidates, lower_bound);
                    if is_proven || count == rows {
                        done.push((query, nearest));
                    } else {
                        unproven.push(query);
                    }
                }
            }
            pending = unproven;
            count = count.saturating_mul(GROWTH).min(rows);
        }
        for (query, nearest) in done {
            self.nearest[query] = nearest;
        }
        Ok(())
    }

    /// Merges `candidates` into the query's hits. Also returns whether no other row of `block` can be
    /// nearer.
    fn ranked(
        &self,
        query: usize,
        values: &Array1<f64>,
        block: Floats,
        candidates: &[Hit],
        lower_bound: impl Fn(f32) -> f64,
    ) -> (Vec<Exact>, bool) {
        let farthest = |hits: &[Exact]| hits.get(self.k - 1).map_or(f64::INFINITY, |hit| hit.0);
        let kept = &self.nearest[query];
        let within_bound =
            candidates.iter().take_while(|hit| lower_bound(hit.distance) <= farthest(kept));
        let exact = within_bound.map(|hit| {
            let distance = distance(self.metric, values.view(), block.row(hit.id as usize).view());
            (distance, self.rows as u64 + hit.id)
        });
        let nearest = merged(kept, exact, self.k);
        let is_proven =
            candidates.last().is_some_and(|last| lower_bound(last.distance) > farthest(&nearest));
        (nearest, is_proven)
    }
}

fn merged(kept: &[Exact], new: impl Iterator<Item = Exact>, k: usize) -> Vec<Exact> {
    let mut both: Vec<_> = kept.iter().copied().chain(new).collect();
    // The stable sort merges two sorted runs in one pass.
    both.sort_by(|left, right| left.0.total_cmp(&right.0).then(left.1.cmp(&right.1)));
    both.truncate(k);
    both.shrink_to_fit();
    both
}

fn zeroed_matrix((rows, dim): (usize, usize)) -> Result<Array2<f32>> {
    Ok(Array2::from_shape_vec((rows, dim), zeroed_vec(rows * dim)?)
        .expect("there are rows × dim values"))
}
