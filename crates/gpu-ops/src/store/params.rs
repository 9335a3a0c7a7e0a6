//! How hard a search tries, and which rows it may return.

use super::filter::{Filter, IdSet};
use crate::error::{GpuError, Result};
use crate::internal::ParamsExt;

/// The options of a search of an index. The default is a recall of 0.95, with no filter.
///
/// An exact index always has a recall of 1, and uses only the filter.
///
/// ```
/// # use gpu_ops::SearchParams;
/// let even_ids = SearchParams::recall(0.99).filter(|id| id % 2 == 0);
/// ```
#[derive(Clone, Debug)]
pub struct SearchParams<'a> {
    effort: Effort,
    filter: Filter<'a>,
}

/// What decides a search's width.
#[derive(Clone, Copy, Debug)]
pub enum Effort {
    /// The share of the true neighbours to find.
    Recall(f32),
    /// The width itself.
    Width(usize),
}

impl Default for SearchParams<'_> {
    fn default() -> Self {
        Self::recall(0.95)
    }
}

impl<'a> SearchParams<'a> {
    /// Finds this share of the true neighbours, on average over the queries that are asked.
    ///
    /// It must be above 0 and at most 1, which asks for an exact search.
    pub fn recall(recall: f32) -> Self {
        Self { effort: Effort::Recall(recall), filter: Filter::default() }
    }

    /// Sets the beam width: the search keeps `width` candidates, or `k` if that is more. Wider is
    /// slower, and finds more.
    pub fn ef(width: usize) -> Self {
        Self { effort: Effort::Width(width), filter: Filter::default() }
    }

    /// Probes this many of an `IvfIndex`'s lists, or all if it has fewer. That is its width, so this is
    /// the same as [`ef`](Self::ef).
    pub fn probes(lists: usize) -> Self {
        Self::ef(lists)
    }

    /// Returns only rows whose id passes `filter`, and any filter set before it. There are still `k`
    /// hits if `k` rows pass.
    ///
    /// It may be called on several threads, and more than once for an id.
    #[must_use]
    pub fn filter(self, filter: impl Fn(u64) -> bool + Send + Sync + 'a) -> Self {
        Self { filter: self.filter.and(filter), ..self }
    }

    /// Returns only rows whose id is in `ids`, and passes any other filter. Unlike
    /// [`filter`](Self::filter), it need not be asked about every row.
    #[must_use]
    pub fn only(self, ids: &IdSet) -> Self {
        Self { filter: self.filter.within(ids.clone()), ..self }
    }

    pub(super) fn with_effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }
}

impl<'a> ParamsExt<'a> for SearchParams<'a> {
    fn effort(&self) -> Result<Effort> {
        match self.effort {
            Effort::Recall(recall) if !(recall > 0.0 && recall <= 1.0) => {
                Err(GpuError::InvalidRecall(recall))
            }
            effort => Ok(effort),
        }
    }

    fn row_filter(&self) -> &Filter<'a> {
        &self.filter
    }
}
