//! Plans a search: a walk of some width, or a scan, whichever gives what was asked for sooner.

use std::sync::Arc;

use super::GraphIndex;
use super::job::Job;
use crate::ops::HostRows;
use crate::ops::store::filter::Selection;
use crate::ops::store::params::Effort;
use crate::ops::store::rows::Stored;
use crate::recall::audit;
use crate::recall::calibration::ROWS_PER_WIDTH;
use crate::recall::census::Walks;
use crate::recall::monitor::Kind;
use crate::recall::plan::{self, Goal, Plan};
use crate::recall::track::{Findings, Track};
use crate::search::cost;
use crate::search::scan::Scan;
use crate::{Neighbors, Result, SearchParams};

/// A width that the caller has set is walked even where a scan would be quicker, up to this many times
/// its least cost.
const SET_WIDTH_ALLOWANCE: f32 = 16.0;
/// Memory limits a scan for few queries, so more threads than this do not shorten it.
const MOST_SCANNING_THREADS: usize = 4;
/// A batch that is in doubt is walked again if its width has grown by more than this share.
const WIDENING_TO_REPEAT_FOR: f32 = 0.05;

/// What audits of real queries have shown, from [`GraphIndex::measured_recall`].
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct MeasuredRecall {
    /// The share of their true neighbours that the audited queries get at the width now in use. It is 1
    /// while every row is scanned.
    pub recall: f32,
    /// The standard error of that.
    pub standard_error: f32,
    /// The queries that it rests on.
    pub audits: usize,
}

impl GraphIndex {
    /// The width that `params` stand for now among `k` hits, before a filter widens it, or none if every
    /// row would be scanned. Before any such search, it is the calibration's.
    pub fn width(&self, k: usize, params: &SearchParams<'_>) -> Result<Option<usize>> {
        let recall = match params.effort()? {
            Effort::Width(width) => return Ok(Some(width.max(k))),
            Effort::Recall(recall) => recall,
        };
        Ok(match self.latest_plan(k, recall, params) {
            None => self.calibration.width(k, recall),
            Some((_, plan)) => plan.width(k),
        })
    }

    /// The recall that searches for `k` hits with `params` really get, by audits against a scan.
    ///
    /// It is none until such a search has been audited, and for a set width or a frozen index, which have
    /// no audits. Of several filters, it is for those like the latest.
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
        let Effort::Recall(recall) = params.effort()? else { return Ok(None) };
        let Some((track, plan)) = self.latest_plan(k, recall, params) else { return Ok(None) };
        let (audits, (recall, standard_error)) = track.measured(plan);
        Ok((audits > 0).then_some(MeasuredRecall { recall, standard_error, audits }))
    }

    /// The track of the latest searches of this kind, and what it would do now.
    fn latest_plan(
        &self,
        k: usize,
        recall: f32,
        params: &SearchParams<'_>,
    ) -> Option<(Arc<Track>, Plan)> {
        if self.is_frozen || recall == 1.0 {
            return None;
        }
        let (k, is_filtered) = (k.min(self.len()), !params.row_filter().is_open());
        let track = self.monitor.find(k, is_filtered)?;
        let plan = track.plan(&self.goal(recall, k, is_filtered, track.scan_cost()));
        Some((track, plan))
    }

    pub(super) fn plan_and_search(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        let (effort, ids) = (params.effort()?, &self.catalog.ids);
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

        let mut job = Job::new(self.space(), &selection, queries)?;
        match effort {
            Effort::Width(width) => walk_at(&mut job, width, SET_WIDTH_ALLOWANCE),
            Effort::Recall(recall) if self.is_frozen => {
                if let Some(width) = self.calibration.width(selection.k, recall) {
                    walk_at(&mut job, width, 0.0);
                }
            }
            Effort::Recall(recall) => self.search_for_recall(&mut job, recall)?,
        }
        job.scan_unanswered()?;
        Ok(job.neighbors)
    }

    fn goal(&self, recall: f32, k: usize, is_filtered: bool, scan_cost: f32) -> Goal {
        let (changes, rows) = (self.changes, self.len());
        let mut sampled = None;
        if self.calibration.sample.is_some() && !is_filtered && plan::is_current(changes, rows) {
            sampled = self.calibration.width(k, recall).map(|width| {
                let is_quicker = 1.5 * cost::walk(self.space(), width) < scan_cost;
                if is_quicker { Plan::Walk(audit::step(k, width)) } else { Plan::Scan }
            });
        }
        Goal { recall, k, scan_cost, changes, rows, sampled }
    }

    /// Follows the plan of the job's track, with any audits that are due. If the job's own walks show that
    /// the queries have changed, it learns from them, and is done again.
    fn search_for_recall(&self, job: &mut Job<'_>, recall: f32) -> Result<()> {
        let (selection, count) = (job.selection, job.queries.count);
        // A scan shares even one query among the threads, and a walk cannot.
        let threads = Scan::threads(job.space, selection.passing, count).min(MOST_SCANNING_THREADS);
        let scan_cost =
            cost::scan(job.space, selection, count) * count.min(threads) as f32 / threads as f32;
        let share =
            (!selection.filter.is_open()).then_some(selection.passing as f32 / self.len() as f32);
        let goal = self.goal(recall, selection.k, share.is_some(), scan_cost);
        let sample = goal.sampled.and(self.calibration.sample);
        let mut track = self.monitor.track(Kind::new(goal.k, share, scan_cost), sample);
        // Where codes are too coarse for the queries, a scan costs far more, and so a walk may too.
        if track.ranking_cost() > 2.0 * scan_cost {
            track = self
                .monitor
                .track(Kind::new(goal.k, share, scan_cost + track.ranking_cost()), sample);
        }

        let Plan::Walk(step) = audit_and_plan(job, &track, &goal)? else { return job.scan_all() };
        let (width, budget) = (audit::width(goal.k, step), track.kind.budget());
        let cost = job.walk(job.search(width, budget));
        let walks = Walks { step, queries: count, signals: job.signals(), cost };
        let Findings { are_in_doubt, nominees } = track.observe(&goal, &walks);
        if !nominees.is_empty() {
            let queries = nominees.iter().map(|nominee| nominee.query).collect();
            let audits = job.audit(queries, f32::INFINITY, budget)?;
            track.record_nominees(&goal, step, &nominees, audits);
        }
        if are_in_doubt {
            let plan = audit_and_plan(job, &track, &goal)?;
            let Some(wider) = plan.width(goal.k) else { return job.scan_all() };
            if wider as f32 > (1.0 + WIDENING_TO_REPEAT_FOR) * width as f32 {
                job.walk(job.search(wider, budget));
            }
        }
        Ok(())
    }
}

/// Makes the audits that are due, and gives the plan for the other queries.
fn audit_and_plan(job: &mut Job<'_>, track: &Track, goal: &Goal) -> Result<Plan> {
    let mut plan = track.plan(goal);
    while let Some(allowance) = track.allowance(goal, plan, job.queries.count) {
        if plan == Plan::Scan {
            job.scan_all()?;
        }
        let has_drifted = track.record(goal, job.audit_some(allowance, track.kind.budget())?);
        plan = track.plan(goal);
        // If these audits have shown drift, the job's other queries can make the next ones.
        if !has_drifted {
            break;
        }
    }
    Ok(plan)
}

/// Walks at `width`, in a way that depends neither on the size of the batch nor on earlier searches. A walk
/// may cost as much as a scan for one query, or `allowance` times the least that its width does.
fn walk_at(job: &mut Job<'_>, width: usize, allowance: f32) {
    let width = width.max(job.selection.k);
    let mut budget = cost::scan(job.space, job.selection, 1);
    if width < job.selection.passing / ROWS_PER_WIDTH {
        budget = budget.max(allowance * cost::walk(job.space, width));
    }
    let search = job.search(width, budget);
    if search.is_affordable() {
        job.walk(search);
    }
}
