//! Keeps the audits of one kind of search, and says when the next are due.
//!
//! Until a history has enough audits, its queries are answered by scans, and so exactly. After that,
//! random audits are paid for by a small share of the searches' cost, and the weighting asks for audits
//! of unusual queries. When the queries drift, or many rows have changed, it learns again.
//!
//! No search waits here. A plan is read from a published summary, and a thread that finds a history's
//! state in use leaves it alone.

use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;

use super::audit::{Audit, Curve};
use super::drift::{DriftDetector, OutlierCount, SignalStats};
use super::mean_and_error;
use super::monitor::SearchKind;
use super::plan::{CHECKING_AUDITS, Goal, Plan, Summary};
use super::weighting::{AuditRequest, Signals, USUAL_VOTES, Walks, WeightedAudits};

/// The share of the searches' cost that audits may add: while learning, and afterwards.
const LEARNING_SHARE: f32 = 0.25;
const STEADY_SHARE: f32 = 0.05;
/// A scan for fewer queries costs much more for each, so a batch's audits wait until they are this many.
const AUDITS_TOGETHER: usize = 32;
const MAX_AUDITS_AT_ONCE: usize = 256;
/// The cost of recomputing the means, for each audit.
const SUMMING_COST: f32 = 40.0;
/// The queries have drifted if the latest [`CHECKING_AUDITS`] fall short by this many standard errors.
const SIGNIFICANT_SHORTFALL: f32 = 3.0;

/// What is known of one kind of search.
#[derive(Debug)]
pub struct History {
    pub kind: SearchKind,
    summary: ArcSwap<Summary>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    weighted: WeightedAudits,
    detector: DriftDetector,
    /// The signals of the sample queries, and the queries that have been unlike those.
    sample: Option<(SignalStats, OutlierCount)>,
    /// What may be spent on audits. It is negative while earlier ones are being paid off.
    credit: f32,
    /// All the audits that there have been.
    count: u64,
}

/// The audits that a call should make.
#[derive(Clone, Copy)]
pub struct AuditAllowance {
    /// The most queries to audit.
    pub audits: usize,
    /// What their walks may cost.
    pub credit: f32,
    /// For the choice of the queries.
    pub seed: u64,
}

/// What a call's walks have shown.
#[derive(Default)]
pub struct Observation {
    /// Whether their width may have been too narrow.
    pub may_be_too_narrow: bool,
    pub requests: Vec<AuditRequest>,
}

impl History {
    pub fn new(kind: SearchKind, sample: Option<SignalStats>) -> Self {
        let state = State {
            weighted: WeightedAudits::default(),
            detector: DriftDetector::new(sample),
            sample: sample.map(|stats| (stats, OutlierCount::default())),
            credit: 0.0,
            count: 0,
        };
        Self { kind, summary: ArcSwap::default(), state: Mutex::new(state) }
    }

    pub fn plan(&self, goal: &Goal) -> Plan {
        self.summary.load().plan(goal)
    }

    /// The number of audits that have been drawn at random since the last drift.
    pub fn audits(&self) -> usize {
        self.summary.load().drawn.audits
    }

    /// What its scans have spent, for each query, on reranking the rows that codes could not rule out.
    pub fn ranking_cost(&self) -> f32 {
        self.summary.load().drawn.ranking
    }

    /// What a scan cost for each query when the last audit was made.
    pub fn scan_cost(&self) -> f32 {
        self.summary.load().scan_cost.unwrap_or(self.kind.budget())
    }

    /// A number of audits, and their mean recall under `plan` with its standard error. Of the two
    /// estimates, it is the lower.
    pub fn measured(&self, plan: Plan) -> (usize, (f32, f32)) {
        let Summary { drawn, voted, .. } = &**self.summary.load();
        let Plan::Walk(step) = plan else { return (voted.audits, (1.0, 0.0)) };
        let lower = if drawn.recall(step).0 < voted.recall(step).0 { drawn } else { voted };
        (voted.audits, lower.recall(step))
    }

    /// The audits that are due among `queries` that are about to be searched by `plan`.
    pub fn allowance(&self, goal: &Goal, plan: Plan, queries: usize) -> Option<AuditAllowance> {
        let mut state = self.state.try_lock().ok()?;
        if plan == Plan::Learn && !self.summary.load().is_current(goal) {
            state.weighted = WeightedAudits::default();
            state.detector = DriftDetector::new(None);
            self.summary.store(Arc::new(Summary {
                has_drifted: true,
                changes: goal.changes,
                ..Summary::default()
            }));
        }
        let summary = self.summary.load();
        let scan_cost = goal.scan_cost + summary.drawn.ranking;
        let scanning = queries as f32 * scan_cost;
        let audits = match plan {
            Plan::Learn => {
                state.credit += LEARNING_SHARE * scanning;
                summary.audits_owed(goal)
            }
            Plan::Scan => {
                state.credit += STEADY_SHARE * scanning;
                MAX_AUDITS_AT_ONCE
            }
            Plan::Walk(_) => {
                // Half of the credit pays for the scan, which the query would not otherwise have had.
                let audits = ((state.credit / (2.0 * scan_cost)) as usize).min(MAX_AUDITS_AT_ONCE);
                if audits < queries.min(AUDITS_TOGETHER) {
                    return None;
                }
                state.credit -= audits.min(queries) as f32 * scan_cost;
                audits
            }
        };
        let State { credit, count, .. } = *state;
        (audits > 0 && credit > 0.0).then_some(AuditAllowance {
            audits: audits.min(queries),
            credit,
            seed: count,
        })
    }

    /// Records the `audits` that an allowance led to, and returns whether they show drift.
    pub fn record(&self, goal: &Goal, audits: Vec<Audit>) -> bool {
        let Ok(mut state) = self.state.try_lock() else { return false };
        let plan = self.plan(goal);
        let recent = CHECKING_AUDITS.max(audits.len());
        let spent = audits.iter().map(|audit| audit.spent).sum::<f32>();
        state.credit = (state.credit - spent).min(0.0);
        state.count += audits.len() as u64;

        // While every query is scanned, there are no other walks to watch, or to vote.
        let mut signals = audits.iter().filter_map(Audit::signal);
        let mut has_drifted =
            !matches!(plan, Plan::Walk(_)) && signals.any(|signal| state.detector.observe(signal));
        let votes = if plan == Plan::Scan { USUAL_VOTES } else { 1.0 };
        for audit in audits {
            state.weighted.add(audit, votes, true);
        }
        if let Plan::Walk(step) = self.summary.load().sampled_plan(goal).unwrap_or(plan) {
            let latest: Vec<_> =
                state.weighted.drawn().rev().take(recent).map(|audit| audit.recall(step)).collect();
            let (mean, error) = mean_and_error(latest.iter().copied());
            has_drifted |=
                latest.len() == recent && mean + SIGNIFICANT_SHORTFALL * error < goal.recall;
        }
        if has_drifted {
            self.restart(&mut state, goal);
            return true;
        }

        let drawn = Curve::of(state.weighted.drawn().map(|audit| (audit, 1.0)));
        if drawn.audits >= goal.audits_needed() {
            let signals: Vec<_> = state.weighted.drawn().filter_map(Audit::signal).collect();
            if let Some(reference) = SignalStats::of(&signals) {
                state.detector.set_reference(reference);
            }
        }
        if drawn.audits >= 2 * goal.audits_needed() {
            state.detector.forget_earlier();
        }
        let mut summary = Summary::clone(&self.summary.load());
        summary.drawn = drawn;
        summary.scan_cost = Some(goal.scan_cost);
        self.publish(&mut state, goal, summary);
        false
    }

    /// Checks a call's `walks` for drift, and counts their votes.
    pub fn observe(&self, goal: &Goal, walks: &Walks<impl Signals>) -> Observation {
        let Ok(mut state) = self.state.try_lock() else { return Observation::default() };
        state.credit += STEADY_SHARE * walks.cost;
        let is_sampled = self.summary.load().sampled_plan(goal).is_some();
        let State { detector, sample, .. } = &mut *state;
        let mut shows_drift = |signal| {
            if detector.observe(signal) {
                return true;
            }
            match sample {
                Some((stats, outliers)) if is_sampled => {
                    outliers.are_too_many(stats.is_outlier(signal))
                }
                _ => false,
            }
        };
        if walks.signals.clone().any(|(_, signal)| shows_drift(signal)) {
            self.restart(&mut state, goal);
            return Observation { may_be_too_narrow: true, requests: Vec::new() };
        }
        if is_sampled {
            return Observation::default();
        }

        let requests = state.weighted.vote(walks, goal.min_recall(), goal.audits_needed());
        if requests.is_empty() && state.weighted.is_count_due() {
            self.publish(&mut state, goal, Summary::clone(&self.summary.load()));
        }
        let (recall, _) = self.summary.load().voted.recall(walks.step);
        let may_be_too_narrow = !requests.is_empty() || recall < goal.min_recall();
        Observation { may_be_too_narrow, requests }
    }

    /// Records the `audits` that were made for `requests`, among walks at `step`. Recall depends on
    /// them, so they do not wait for credit.
    pub fn record_requested(
        &self,
        goal: &Goal,
        step: f32,
        requests: &[AuditRequest],
        audits: Vec<Audit>,
    ) {
        let Ok(mut state) = self.state.try_lock() else { return };
        for (request, mut audit) in requests.iter().zip(audits) {
            audit.set_signal_at(step, request.signal);
            state.weighted.add(audit, request.votes, false);
        }
        self.publish(&mut state, goal, Summary::clone(&self.summary.load()));
    }

    /// Counts the votes, and publishes them with the rest of `summary`.
    fn publish(&self, state: &mut State, goal: &Goal, mut summary: Summary) {
        summary.voted = state.weighted.count(goal.audits_needed());
        state.credit -= SUMMING_COST * (16 + state.weighted.len()) as f32;
        self.summary.store(Arc::new(summary));
    }

    /// Begins to learn again.
    fn restart(&self, state: &mut State, goal: &Goal) {
        let old = self.summary.load();
        if old.drawn.audits >= goal.audits_needed() {
            state.detector.restart();
        } else {
            // Only sample queries were known, and the next width need not suit them.
            state.detector = DriftDetector::new(None);
        }
        state.weighted.restart_sample();
        state.credit = 0.0;
        let summary = Summary::clone(&old);
        self.summary.store(Arc::new(Summary {
            drawn: Curve::default(),
            has_drifted: true,
            ..summary
        }));
    }
}
