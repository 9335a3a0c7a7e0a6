//! A search's results, and keeping the nearest `k` while it runs.

use std::cmp::Ordering;
use std::ops::Index;

use serde::{Deserialize, Serialize};

use crate::driver::internal::threads;
use crate::driver::{self, Device};
use crate::error::Result;
use crate::internal::HitExt;
use crate::internal::NeighborsExt;

/// One neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    /// Which row it is.
    pub id: u64,
    /// How far it is, by the search's [`Metric`](super::Metric). Lower is nearer.
    pub distance: f32,
}

impl Hit {
    /// A placeholder, which ranks after every real hit.
    pub(super) const NONE: Self = Self { id: u64::MAX, distance: f32::INFINITY };
}

impl HitExt for Hit {
    #[inline]
    fn rank(&self, other: &Self) -> Ordering {
        self.distance.total_cmp(&other.distance).then(self.id.cmp(&other.id))
    }
}

/// The hits of each query, nearest first: `neighbors[query][rank]`.
///
/// ```
/// use gpu_ops::{Metric, knn};
///
/// let neighbors = knn(&[[0.0], [10.0]], &[[9.0], [2.0], [7.0]], 5, Metric::L2)?;
/// assert_eq!((neighbors.len(), neighbors.k()), (3, 2));
/// let nearest: Vec<u64> = neighbors.iter().map(|hits| hits[0].id).collect();
/// assert_eq!(nearest, [1, 0, 1]);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbors {
    pub(super) hits: Vec<Hit>,
    queries: usize,
    k: usize,
}

impl Neighbors {
    /// The same, owned.
    pub(crate) fn into_hits(self) -> Vec<Hit> {
        self.hits
    }

    /// Merges in the hits of `others`, and sorts each query's heap, on up to `workers` threads.
    pub(crate) fn finish_with(&mut self, others: &[Self], workers: usize) {
        /// Enough hits to be worth a thread.
        const HITS_EACH: usize = 2048;
        let k = self.k;
        let queries = HITS_EACH.div_ceil(self.k);
        threads::for_each(
            workers,
            self.hits.chunks_mut(queries * k).enumerate(),
            |(task, hits)| {
                for (query, hits) in (task * queries..).zip(hits.chunks_mut(k)) {
                    for &hit in others.iter().flat_map(|other| &other[query]) {
                        HitHeap(hits).offer(hit);
                    }
                    hits.sort_unstable_by(Hit::rank);
                }
            },
        );
    }

    /// The number of queries.
    pub fn len(&self) -> usize {
        self.queries
    }

    /// Whether there were no queries.
    pub fn is_empty(&self) -> bool {
        self.queries == 0
    }

    /// The hits that each query has: those asked for, or all the rows if they were fewer.
    pub fn k(&self) -> usize {
        self.k
    }

    /// One query's hits.
    pub fn get(&self, query: usize) -> Option<&[Hit]> {
        (query < self.queries).then(|| &self[query])
    }

    /// Each query's hits, in the order of the queries.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Hit]> + DoubleEndedIterator + Clone {
        (0..self.queries).map(|query| &self[query])
    }
}

impl NeighborsExt for Neighbors {
    fn new(queries: usize, k: usize) -> Result<Self> {
        let len = queries.saturating_mul(k);
        let mut hits = Vec::new();
        let bytes = len.saturating_mul(size_of::<Hit>());
        hits.try_reserve_exact(len)
            .map_err(|_| driver::Error::OutOfMemory { bytes, device: Device::cpu() })?;
        hits.resize(len, Hit::NONE);
        Ok(Self { hits, queries, k })
    }

    fn hits_mut(&mut self) -> &mut [Hit] {
        &mut self.hits
    }
}

/// Panics if there is no such query, as a slice does. [`get`](Neighbors::get) does not.
impl Index<usize> for Neighbors {
    type Output = [Hit];

    fn index(&self, query: usize) -> &[Hit] {
        assert!(query < self.queries, "there is no query {query}: the count is {}", self.queries);
        &self.hits[query * self.k..][..self.k]
    }
}

impl<'a> IntoIterator for &'a Neighbors {
    type Item = &'a [Hit];
    type IntoIter = Box<dyn ExactSizeIterator<Item = &'a [Hit]> + Send + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

/// One query's hits so far, as a heap with the farthest first. It starts as all [`Hit::NONE`].
pub(super) struct HitHeap<'a>(pub &'a mut [Hit]);

impl HitHeap<'_> {
    /// Replaces the farthest hit if `hit` is nearer, and returns whether it did.
    #[inline]
    pub fn offer(&mut self, hit: Hit) -> bool {
        if hit.rank(&self.0[0]).is_ge() {
            return false;
        }
        let mut hole = 0;
        while let Some(left) = self.0.get(2 * hole + 1) {
            let right_is_farther =
                self.0.get(2 * hole + 2).is_some_and(|right| right.rank(left).is_gt());
            let child = 2 * hole + 1 + usize::from(right_is_farther);
            if self.0[child].rank(&hit).is_le() {
                break;
            }
            self.0[hole] = self.0[child];
            hole = child;
        }
        self.0[hole] = hit;
        true
    }
}
