//! Plans a search: a walk of some width, or a scan, whichever gives what was asked for sooner.

use super::GraphIndex;
use crate::graph::search::method::ROWS_PER_WIDTH;
use crate::graph::search::{SearchSpace, cost};
use crate::ops::internal::HostRows;
use crate::ops::internal::ParamsExt;
use crate::ops::store::filter::Selection;
use crate::ops::store::params::Effort;
use crate::ops::store::rows::Stored;
use crate::recall::job::Job;
use crate::{MeasuredRecall, Neighbors, Result, SearchParams};

/// A width that the caller has set is walked even where a scan would be quicker, until the walk has cost
/// this many times its minimum.
const SET_WIDTH_ALLOWANCE: f32 = 16.0;

impl GraphIndex {
    /// The beam width that a search for `k` hits with `params` would use now, before a filter widens it,
    /// or `None` if it would scan every row. Before any such search, it comes from the calibration.
    pub fn width(&self, k: usize, params: &SearchParams<'_>) -> Result<Option<usize>> {
        Ok(match params.effort()? {
            Effort::Width(width) => Some(width.max(k)),
            Effort::Recall(recall) => self.planner.width(&self.space(), k, recall, params),
        })
    }

    /// The recall that searches for `k` hits with `params` really get, as measured by audits against a
    /// scan.
    ///
    /// It is `None` until such a search has been audited, and for a set width or a frozen index, which
    /// have no audits. If several filters have been used, it is for those like the latest.
    ///
    /// ```
    /// # use gpu_index::{GpuIndexBuilder, SearchParams};
    /// # let mut builder = GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&Vec::from_iter((0..500).map(|at| [at as f32, 0.0])))?;
    /// let (index, params) = (builder.build()?, SearchParams::recall(0.9));
    /// index.search_batch(&Vec::from_iter((0..300).map(|at| [at as f32, 7.0])), 5, &params)?;
    /// assert!(index.measured_recall(5, &params)?.is_some_and(|measured| measured.recall >= 0.9));
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn measured_recall(
        &self,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Option<MeasuredRecall>> {
        self.planner.measured_recall(&self.space(), k, params)
    }

    pub(super) fn plan_and_search(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        let effort = params.effort()?;
        let ids = &self.catalog.ids;
        let selection = Selection::new(params.row_filter(), ids, k);
        let dim = if self.dim() == 0 { queries.dim } else { self.dim() };
        // Otherwise the values are checked as each query is coded, which saves a pass over them.
        let is_exact = matches!(effort, Effort::Recall(1.0));
        if is_exact || queries.count == 0 || selection.k == 0 || queries.dim != dim {
            queries.check(operation, "queries", dim)?;
            let allowed = if selection.k == 0 { None } else { selection.allowed() };
            let k = allowed.map_or(selection.k, |allowed| allowed.count().min(selection.k));
            return Stored { ids, rows: &self.points.rows }.search(
                self.metric(),
                queries,
                k,
                allowed,
            );
        }

        let space = self.space();
        let mut job = Job::new(&space, &selection, queries)?;
        match effort {
            Effort::Width(width) => walk_at(&mut job, width, SET_WIDTH_ALLOWANCE)?,
            Effort::Recall(recall) if self.planner.is_frozen => {
                if let Some(width) = self.planner.calibration.width(selection.k, recall) {
                    walk_at(&mut job, width, 0.0)?;
                }
            }
            Effort::Recall(recall) => self.planner.search(&mut job, recall)?,
        }
        job.finish()
    }
}

/// Walks at `width`, in a way that depends neither on the size of the batch nor on earlier searches. A walk
/// may cost as much as a scan for one query, or `allowance` times the least that its width does.
fn walk_at(job: &mut Job<'_, SearchSpace<'_>>, width: usize, allowance: f32) -> Result<()> {
    let space = *job.method;
    let width = width.max(job.selection.k);
    let mut budget = cost::scan(space, job.selection, 1);
    if width < job.selection.passing / ROWS_PER_WIDTH {
        budget = budget.max(allowance * cost::walk(space, width));
    }
    if space.walk_for(job.request(width, budget)).is_affordable() {
        job.walk(width, budget)?;
    }
    Ok(())
}
