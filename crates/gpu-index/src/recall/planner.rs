//! Chooses between a walk of some width and a scan, whichever gives the recall that was asked for sooner.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::audit;
use super::calibration::{Calibration, Measurement};
use super::drift::SignalStats;
use super::history::{History, Observation};
use super::job::Job;
use super::method::SearchMethod;
use super::monitor::{Monitor, SearchKind};
use super::plan::{self, Goal, Plan};
use super::weighting::Walks;
use crate::ops::internal::ParamsExt;
use crate::ops::store::file::{Reader, Writer};
use crate::ops::store::params::Effort;
use crate::{Result, SearchParams};

/// A batch whose width proves too narrow is walked again if the width has grown by more than this share.
const WIDENING_TO_REPEAT_FOR: f32 = 0.05;
const SAMPLE_SIGNALS: &str = "sample signals";

/// What audits of real queries have shown, from an index's `measured_recall`.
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

/// The section [`SAMPLE_SIGNALS`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SampleSignals {
    stats: SignalStats,
    changes: u64,
}

/// What an index knows of its own recall. Clones share what searches learn.
#[derive(Clone, Debug, Default)]
pub struct Planner {
    pub calibration: Arc<Calibration>,
    /// Whether widths come from the calibration alone, and there are no audits.
    pub is_frozen: bool,
    pub monitor: Arc<Monitor>,
    /// The rows that have been added and removed since the calibration.
    pub changes: u64,
}

impl Planner {
    pub fn new(calibration: Calibration) -> Self {
        Self { calibration: Arc::new(calibration), ..Self::default() }
    }

    /// Forgets all that it has learnt, and starts from `calibration`.
    pub fn recalibrate(&mut self, calibration: Calibration) {
        *self = Self { is_frozen: self.is_frozen, ..Self::new(calibration) };
    }

    pub fn note_changes(&mut self, rows: usize) {
        self.changes = self.changes.saturating_add(rows as u64);
    }

    pub fn write_signals(&self, file: &mut Writer<'_>) {
        if let Some(stats) = self.calibration.sample {
            file.named(SAMPLE_SIGNALS, [SampleSignals { stats, changes: self.changes }]);
        }
    }

    /// From a calibration's `table`, and what [`write_signals`](Self::write_signals) added.
    pub fn read(file: &mut Reader, table: Vec<Measurement>, is_frozen: bool) -> Result<Self> {
        let signals =
            file.named::<SampleSignals>(SAMPLE_SIGNALS)?.and_then(|all| all.first().copied());
        let calibration = Calibration { table, sample: signals.map(|signals| signals.stats) };
        let changes = signals.map_or(0, |signals| signals.changes);
        Ok(Self { is_frozen, changes, ..Self::new(calibration) })
    }

    /// The width for `recall` among `k` hits, or `None` for a scan. Before any such search, it is the
    /// calibration's.
    pub fn width(
        &self,
        method: &impl SearchMethod,
        k: usize,
        recall: f32,
        params: &SearchParams<'_>,
    ) -> Option<usize> {
        match self.latest_plan(method, k, recall, params) {
            None => self.calibration.width(k, recall),
            Some((_, plan)) => plan.width(k),
        }
    }

    pub fn measured_recall(
        &self,
        method: &impl SearchMethod,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Option<MeasuredRecall>> {
        let Effort::Recall(recall) = params.effort()? else { return Ok(None) };
        let Some((history, plan)) = self.latest_plan(method, k, recall, params) else {
            return Ok(None);
        };
        let (audits, (recall, standard_error)) = history.measured(plan);
        Ok((audits > 0).then_some(MeasuredRecall { recall, standard_error, audits }))
    }

    /// The history of the latest searches of this kind, and what it would do now.
    fn latest_plan(
        &self,
        method: &impl SearchMethod,
        k: usize,
        recall: f32,
        params: &SearchParams<'_>,
    ) -> Option<(Arc<History>, Plan)> {
        if self.is_frozen || recall == 1.0 {
            return None;
        }
        let k = k.min(method.ids().live());
        let is_filtered = !params.row_filter().is_unfiltered();
        let history = self.monitor.find(method.variant(), k, is_filtered)?;
        let plan = history.plan(&self.goal(method, recall, k, is_filtered, history.scan_cost()));
        Some((history, plan))
    }

    fn goal(
        &self,
        method: &impl SearchMethod,
        recall: f32,
        k: usize,
        is_filtered: bool,
        scan_cost: f32,
    ) -> Goal {
        let changes = self.changes;
        let rows = method.ids().live();
        let mut sampled = None;
        if self.calibration.sample.is_some() && !is_filtered && plan::is_current(changes, rows) {
            sampled = self.calibration.width(k, recall).map(|width| {
                let is_quicker = 1.5 * method.walk_cost(k, width) < scan_cost;
                if is_quicker { Plan::Walk(audit::step(k, width)) } else { Plan::Scan }
            });
        }
        Goal { recall, k, scan_cost, changes, rows, sampled }
    }

    /// Follows the plan of the job's history, with any audits that are due. If the job's own walks show that
    /// the queries have changed, it learns from them, and is done again.
    pub fn search(&self, job: &mut Job<'_, impl SearchMethod>, recall: f32) -> Result<()> {
        let method = job.method;
        let selection = job.selection;
        let count = job.queries.count;
        let scan_cost = method.scan_cost(selection, count);
        let share = selection.passing as f32 / method.ids().live() as f32;
        let share = (!selection.filter.is_unfiltered()).then_some(share);
        let goal = self.goal(method, recall, selection.k, share.is_some(), scan_cost);
        let sample = if goal.sampled.is_some() { self.calibration.sample } else { None };
        let history_for = |scan_cost| {
            self.monitor
                .history(SearchKind::new(method.variant(), goal.k, share, scan_cost), sample)
        };
        let mut history = history_for(scan_cost);
        // Where codes are too coarse for the queries, a scan costs far more, and so a walk may too.
        if history.ranking_cost() > 2.0 * scan_cost {
            history = history_for(scan_cost + history.ranking_cost());
        }

        let Plan::Walk(step) = audit_and_plan(job, &history, &goal)? else { return job.scan_all() };
        let width = audit::width(goal.k, step);
        let budget = history.kind.budget();
        let cost = job.walk(width, budget)?;
        let Observation { may_be_too_narrow, requests } =
            history.observe(&goal, &Walks { step, queries: count, signals: job.signals(), cost });
        if !requests.is_empty() {
            let queries = requests.iter().map(|request| request.query).collect();
            let audits = job.audit(queries, f32::INFINITY, budget)?;
            history.record_requested(&goal, step, &requests, audits);
        }
        if may_be_too_narrow {
            let plan = audit_and_plan(job, &history, &goal)?;
            let Some(wider) = plan.width(goal.k) else { return job.scan_all() };
            if wider as f32 > (1.0 + WIDENING_TO_REPEAT_FOR) * width as f32 {
                job.walk(wider, budget)?;
            }
        }
        Ok(())
    }
}

/// Makes the audits that are due, and gives the plan for the other queries.
fn audit_and_plan(
    job: &mut Job<'_, impl SearchMethod>,
    history: &History,
    goal: &Goal,
) -> Result<Plan> {
    let mut plan = history.plan(goal);
    while let Some(allowance) = history.allowance(goal, plan, job.queries.count) {
        if plan == Plan::Scan {
            job.scan_all()?;
        }
        let is_first = history.audits() == 0;
        let has_drifted = history.record(goal, job.audit_some(allowance, history.kind.budget())?);
        plan = history.plan(goal);
        // Audit more of the job's queries if these audits have shown drift, or if they were the first
        // and have shown that scans cost far more than their credit allowed for.
        let was_underpaid = is_first && history.ranking_cost() > goal.scan_cost;
        if !has_drifted && !was_underpaid {
            break;
        }
    }
    Ok(plan)
}
