//! The lists' walks and scans, as the planner asks for them, and what they cost.
//!
//! The costs are a model, in nanoseconds of one thread with the rows in the page cache. Nothing is timed, so
//! that the same calls always give the same results.

use super::{Outcome, Pass, Searcher};
use crate::ops::internal::HostRows;
use crate::ops::internal::NeighborsExt;
use crate::ops::store::filter::{Allowed, Selection};
use crate::ops::store::ids::Ids;
use crate::ops::store::params::Effort;
use crate::recall::MIN_WIDTH;
use crate::recall::method::{
    Answer, Attempt, Limits, QueryState, Scanned, SearchMethod, WalkRequest, count_right,
};
use crate::{Hit, Result};

/// Margins are in standard errors. This one, for a single probe, loses about one hit in a hundred, and
/// each doubling of the probes adds to it.
const MIN_MARGIN: f32 = 1.7;
const MARGIN_PER_DOUBLING: f32 = 0.04;

struct Margins {
    /// The highest recall that they are for.
    recall: f32,
    /// The smallest margin of a walk.
    walk: f32,
    /// The margin of a scan. A row's error exceeds 3.5 twice in ten thousand times, and 5 three times in
    /// ten million.
    scan: f32,
}

/// The first entry is for a set number of probes.
const MARGINS: [Margins; 4] = [
    Margins { recall: 0.0, walk: 0.0, scan: 5.0 },
    Margins { recall: 0.97, walk: 0.0, scan: 3.5 },
    Margins { recall: 0.993, walk: 2.4, scan: 4.0 },
    Margins { recall: 1.0, walk: 3.3, scan: 5.0 },
];
/// A search reads about this many rows for each hit.
const READ_PER_HIT: f32 = 2.5;
/// Above this many hits, the probes at the narrowest width grow with the hits.
const MAX_WIDTH_PER_LIST: usize = 100;
/// Calling the user's predicate for one row.
const PREDICATE_CALL: f32 = 1.5;

/// The planner's narrowest width for `k` hits is one list.
fn width_per_list(k: usize) -> usize {
    k.clamp(MIN_WIDTH, MAX_WIDTH_PER_LIST)
}

/// Which of the [`MARGINS`] suits `effort`.
pub fn variant(effort: Effort) -> usize {
    let Effort::Recall(recall) = effort else { return 0 };
    MARGINS.iter().position(|margins| recall <= margins.recall).unwrap_or(0)
}

pub fn width(k: usize, probes: usize) -> usize {
    probes.saturating_mul(width_per_list(k))
}

pub fn probes(k: usize, width: usize) -> f32 {
    (width as f32 / width_per_list(k) as f32).max(1.0)
}

impl<'a> Searcher<'a> {
    /// Reading one row and taking its distance. Most of it is the call to the system, unless the file is mapped.
    pub(super) fn row_cost(&self) -> f32 {
        let is_mapped = self.storage.saved.as_ref().is_some_and(|saved| saved.is_mapped());
        (if is_mapped { 150.0 } else { 700.0 }) + self.storage.record_len() as f32 / 4.0
    }

    /// Coding a query, ranking the centroids, and screening this many `lists` of this many `rows` in all.
    pub(super) fn screening_cost(&self, lists: f32, rows: f32) -> f32 {
        let code_len = self.partition.frame.code_len() as f32;
        let ranking = 500.0 + 3.0 * code_len + self.lists as f32 * (2.5 + code_len / 100.0);
        ranking + 60.0 * lists + rows * (0.25 + code_len / 400.0)
    }

    pub(super) fn pass_cost(&self, k: usize, probes: f32) -> f32 {
        let probes = probes.min(self.lists as f32);
        let rows = probes * self.ids.live() as f32 / self.lists.max(1) as f32;
        self.screening_cost(probes, rows) + READ_PER_HIT * k as f32 * self.row_cost()
    }

    /// Each query's part of an exact search of this many `rows`.
    pub(super) fn exact_cost(&self, rows: usize, queries: usize) -> f32 {
        let reading = if 2 * rows > self.ids.live() {
            self.storage.record_len() as f32 / 2.0
        } else {
            self.row_cost()
        };
        rows as f32 * (reading / queries as f32 + 1.0 + self.storage.dim as f32 / 30.0) + 2000.0
    }

    /// Whether so few rows pass that a search of the lists would read most of them anyway.
    pub(super) fn would_read_all(&self, selection: &Selection<'_>) -> bool {
        selection.passing as f32 <= READ_PER_HIT * selection.k as f32
    }

    /// Under a filter, it probes more lists, so as to see the same number of rows that pass. A scan
    /// would read at least the same rows, so the budget is that of an exact search.
    fn pass_for(self, WalkRequest { selection, width, .. }: WalkRequest<'a>) -> Pass<'a> {
        let probes = probes(selection.k, width);
        let margin =
            MARGINS[self.variant].walk.max(MIN_MARGIN + MARGIN_PER_DOUBLING * probes.log2());
        let probes = probes * self.ids.live() as f32 / selection.passing as f32;
        let budget = self.exact_cost(selection.passing, 1);
        Pass { searcher: self, selection, allowed: None, probes, margin, budget }
    }
}

impl SearchMethod for Searcher<'_> {
    fn ids(&self) -> &Ids {
        self.ids
    }

    fn variant(&self) -> usize {
        self.variant
    }

    fn walk_cost(&self, k: usize, width: usize) -> f32 {
        self.pass_cost(k, probes(k, width))
    }

    fn extent(&self, k: usize, width: usize) -> f32 {
        self.walk_cost(k, width)
    }

    fn scan_cost(&self, selection: &Selection<'_>, queries: usize) -> f32 {
        let scanning = self
            .pass_cost(selection.k, f32::INFINITY)
            .min(self.exact_cost(selection.passing, queries));
        scanning + selection.predicate_calls as f32 * PREDICATE_CALL / queries as f32
    }

    /// The widths end at half the lists, so that all of them together cost a few scans.
    fn calibration_limits(&self, k: usize) -> Limits {
        Limits { widest: width(k, self.lists / 2), total_width: usize::MAX }
    }

    fn walk(
        &self,
        request: WalkRequest<'_>,
        queries: &HostRows<'_>,
        hits: &mut [Hit],
        progress: &mut [QueryState],
    ) -> Result<()> {
        let chosen: Vec<_> =
            (0..queries.count).filter(|&query| progress[query].answer != Answer::Scanned).collect();
        let k = request.selection.k;
        for (&query, outcome) in chosen.iter().zip(self.pass_for(request).run(queries, &chosen)?) {
            let out = &mut hits[query * k..][..k];
            progress[query] =
                QueryState::of_walk(outcome.hits.as_deref(), out, outcome.signal, outcome.cost);
        }
        Ok(())
    }

    /// The query's own slot is ignored: no links lead to a row, and the lists are calibrated on sample
    /// queries only.
    fn attempt(
        &self,
        request: WalkRequest<'_>,
        query: &[f32],
        radius: f32,
        _: Option<u32>,
    ) -> Result<Attempt> {
        let Outcome { hits, cost, signal, .. } =
            self.pass_for(request).on_cpu(&[query])?.swap_remove(0);
        Ok(Attempt { right: hits.map(|hits| count_right(&hits, radius)), cost, signal })
    }

    fn scan(
        &self,
        selection: &Selection<'_>,
        queries: &HostRows<'_>,
        chosen: &[usize],
    ) -> Result<Vec<Scanned>> {
        let k = selection.k;
        let allowed = selection.allowed();
        let exact_cost =
            self.exact_cost(allowed.map_or(self.ids.live(), Allowed::count), chosen.len());
        let mut outcomes = Vec::new();
        if self.pass_cost(k, f32::INFINITY) < exact_cost {
            let allowed = if selection.filter.is_unfiltered() { None } else { allowed };
            let probes = f32::INFINITY;
            let margin = MARGINS[self.variant].scan;
            let budget = exact_cost;
            outcomes = Pass { searcher: *self, selection, allowed, probes, margin, budget }
                .run(queries, chosen)?;
        }
        let usual = if outcomes.is_empty() { 0.0 } else { exact_cost };
        outcomes.resize_with(chosen.len(), Outcome::default);

        let failed: Vec<_> = chosen
            .iter()
            .zip(&outcomes)
            .filter(|(_, it)| it.hits.is_none())
            .map(|(&query, _)| query)
            .collect();
        let exact = if failed.is_empty() {
            crate::Neighbors::new(0, k)?
        } else {
            self.exact(&queries.select(failed.into_iter()), k, allowed)?
        };
        let mut exact = exact.iter();
        let scanned = |Outcome { hits, rows_read, .. }| match hits {
            Some(hits) => Scanned {
                hits,
                cost: (rows_read as f32 - READ_PER_HIT * k as f32).max(0.0) * self.row_cost(),
            },
            None => Scanned { hits: exact.next().unwrap_or_default().to_vec(), cost: usual },
        };
        Ok(outcomes.into_iter().map(scanned).collect())
    }
}
