//! Search within a radius, as searches for ever more neighbours until the last lies outside it.
//!
//! So it has the plan, the filter and the recall of any other search.

use super::index::Structure;
use super::params::SearchParams;
use crate::error::{GpuError, Result};
use crate::search::HostRows;
use crate::{Hit, Rows};

const FIRST_K: usize = 16;
/// Each search asks for this many times the hits of the last, so the earlier ones add little to its cost.
const GROWTH: usize = 8;

pub(super) fn search(
    index: &impl Structure,
    operation: &'static str,
    queries: impl Rows,
    radius: f32,
    params: &SearchParams<'_>,
) -> Result<Vec<Vec<Hit>>> {
    if radius.is_nan() {
        return Err(GpuError::InvalidRadius);
    }
    let queries = HostRows::new(&queries, operation)?;
    index.with_one_state(|index| search_growing(index, operation, &queries, radius, params))
}

fn search_growing(
    index: &impl Structure,
    operation: &'static str,
    all: &HostRows<'_>,
    radius: f32,
    params: &SearchParams<'_>,
) -> Result<Vec<Vec<Hit>>> {
    let mut queries = HostRows { values: all.values[..].into(), count: all.count, dim: all.dim };
    let mut results = vec![Vec::new(); queries.count];
    let mut unfinished: Vec<_> = (0..queries.count).collect();
    let mut k = FIRST_K;
    loop {
        let neighbors = index.nearest(operation, &queries, k, params)?;
        let mut again = Vec::new();
        for (at, (&query, hits)) in unfinished.iter().zip(&neighbors).enumerate() {
            let within = hits.partition_point(|hit| hit.distance <= radius);
            // An approximate search is least reliable in its last hits, so rely only on the first half.
            if hits.len() == k && within > k / 2 {
                again.push(at);
            } else {
                results[query] = hits[..within].to_vec();
            }
        }
        if again.is_empty() {
            return Ok(results);
        }
        queries = queries.select(again.iter().copied());
        unfinished = again.iter().map(|&at| unfinished[at]).collect();
        k = k.saturating_mul(GROWTH);
    }
}
