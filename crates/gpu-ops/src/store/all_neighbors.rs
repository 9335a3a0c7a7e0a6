//! The neighbours of every row of an index: a search for one hit more than is wanted, less the row itself.

use super::index::Structure;
use super::params::{Effort, SearchParams};
use crate::Neighbors;
use crate::error::{GpuError, Result};
use crate::internal::NeighborsExt;
use crate::internal::ParamsExt;
use crate::search::HostRows;

/// The most values that are copied out of the index at a time, to be its queries.
const BATCH_VALUES: usize = 1 << 23;

pub(super) fn search(
    index: &impl Structure,
    k: usize,
    params: &SearchParams<'_>,
) -> Result<Neighbors> {
    let rows: Vec<_> = index.catalog().ids.iter().collect();
    let dim = index.row_len();
    let k = k.min(rows.len());
    let params = match params.effort()? {
        // A row nearly always finds itself, which must not count towards the recall.
        Effort::Recall(recall) => {
            let effort = Effort::Recall(1.0 - (1.0 - recall) * k as f32 / (k + 1) as f32);
            params.clone().with_effort(effort)
        }
        Effort::Width(_) => params.clone(),
    };

    // Each batch is a strided sample of all the rows, so that the index's drift detection sees similar
    // batches.
    let batches = (rows.len() * dim).div_ceil(BATCH_VALUES).clamp(1, rows.len().max(1));
    let mut all = Neighbors::new(0, 0)?;
    for batch in 0..batches {
        let members = (batch..rows.len()).step_by(batches);
        let mut values = Vec::with_capacity(members.len() * dim);
        for id in members.clone().map(|at| rows[at].1) {
            values.extend_from_slice(&index.read_row(id)?.ok_or(GpuError::UnknownId { id })?);
        }
        let queries = HostRows { values: values.into(), count: members.len(), dim };
        let found = index.nearest("all_neighbors", &queries, k + 1, &params)?;
        if batch == 0 {
            all = Neighbors::new(rows.len(), found.k().saturating_sub(1))?;
        }
        let k = all.k();
        for (at, hits) in members.zip(&found) {
            let others = hits.iter().filter(|hit| hit.id != rows[at].1);
            all.hits_mut()[at * k..][..k].iter_mut().zip(others).for_each(|(out, hit)| *out = *hit);
        }
    }
    Ok(all)
}
