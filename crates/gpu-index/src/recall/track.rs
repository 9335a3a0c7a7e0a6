//! Keeps the audits of one kind of search, and says when the next are due.
//!
//! Until a track has enough audits, its queries are answered by scans, and so exactly. After that,
//! random audits are paid for by a small share of the searches' cost, and the weighting asks for audits
//! of unusual queries. When the queries drift, or many rows have changed, it learns again.
//!
//! No search waits here. A plan is read from a published summary, and a thread that finds a track's
//! state in use leaves it alone.

use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;

use super::audit::{Audit, Curve};
use super::census::{Census, Nominee, USUAL_VOTES, Walks};
use super::drift::{Detector, Spread, Strangers};
use super::mean_and_error;
use super::monitor::Kind;
use super::plan::{CHECKING_AUDITS, Goal, Plan, Summary};

/// The share of the searches' cost that audits may add: while learning, and afterwards.
const LEARNING_SHARE: f32 = 0.25;
const STEADY_SHARE: f32 = 0.05;
/// A scan for fewer queries costs much more for each, so a batch's audits wait until they are this many.
const AUDITS_TOGETHER: usize = 32;
const MOST_AUDITS_AT_ONCE: usize = 256;
/// The cost of recomputing the means, for each audit.
const SUMMING_COST: f32 = 40.0;
/// The queries have drifted if the latest [`CHECKING_AUDITS`] fall short by so many standard errors.
const SURE_SHORTFALL: f32 = 3.0;

/// What is known of one kind of search.
#[derive(Debug)]
pub struct Track {
    pub kind: Kind,
    summary: ArcSwap<Summary>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    census: Census,
    detector: Detector,
    /// The signals of the sample queries, and the queries that have been unlike those.
    sample: Option<(Spread, Strangers)>,
    /// What may be spent on audits. It is negative while earlier ones are being paid off.
    credit: f32,
    /// All the audits that there have been.
    count: u64,
}

/// The audits that a call should make.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// The most queries to audit.
    pub audits: usize,
    /// What their walks may cost.
    pub credit: f32,
    /// For the choice of the queries.
    pub seed: u64,
}

/// What a call's walks have shown.
#[derive(Default)]
pub struct Findings {
    /// Whether their width may have been too narrow.
    pub are_in_doubt: bool,
    pub nominees: Vec<Nominee>,
}

impl Track {
    pub fn new(kind: Kind, sample: Option<Spread>) -> Self {
        let state = State {
            census: Census::default(),
            detector: Detector::new(sample),
            sample: sample.map(|spread| (spread, Strangers::default())),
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
    pub fn allowance(&self, goal: &Goal, plan: Plan, queries: usize) -> Option<Allowance> {
        let mut state = self.state.try_lock().ok()?;
        if plan == Plan::Learn && !self.summary.load().is_current(goal) {
            state.census = Census::default();
            state.detector = Detector::new(None);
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
                MOST_AUDITS_AT_ONCE
            }
            Plan::Walk(_) => {
                // Half of the credit pays for the scan, which the query would not otherwise have had.
                let audits = ((state.credit / (2.0 * scan_cost)) as usize).min(MOST_AUDITS_AT_ONCE);
                if audits < queries.min(AUDITS_TOGETHER) {
                    return None;
                }
                state.credit -= audits.min(queries) as f32 * scan_cost;
                audits
            }
        };
        let State { credit, count, .. } = *state;
        (audits > 0 && credit > 0.0).then_some(Allowance {
            audits: audits.min(queries),
            credit,
            seed: count,
        })
    }

    /// Takes in the `audits` that an allowance led to, and says whether they show drift.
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
        audits.into_iter().for_each(|audit| state.census.add(audit, votes, true));
        if let Plan::Walk(step) = self.summary.load().sampled_plan(goal).unwrap_or(plan) {
            let latest: Vec<_> =
                state.census.drawn().rev().take(recent).map(|audit| audit.recall(step)).collect();
            let (mean, error) = mean_and_error(latest.iter().copied());
            has_drifted |= latest.len() == recent && mean + SURE_SHORTFALL * error < goal.recall;
        }
        if has_drifted {
            self.restart(&mut state, goal);
            return true;
        }

        let drawn = Curve::of(state.census.drawn().map(|audit| (audit, 1.0)));
        if drawn.audits >= goal.audits_needed() {
            let signals: Vec<_> = state.census.drawn().filter_map(Audit::signal).collect();
            if let Some(reference) = Spread::of(&signals) {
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

    /// Takes in a call's `walks`.
    pub fn observe(&self, goal: &Goal, walks: &Walks) -> Findings {
        let Ok(mut state) = self.state.try_lock() else { return Findings::default() };
        state.credit += STEADY_SHARE * walks.cost;
        let is_sampled = self.summary.load().sampled_plan(goal).is_some();
        let State { detector, sample, .. } = &mut *state;
        let mut shows_drift = |signal| {
            if detector.observe(signal) {
                return true;
            }
            match sample {
                Some((spread, strangers)) if is_sampled => {
                    strangers.are_too_many(spread.is_strange(signal))
                }
                _ => false,
            }
        };
        if walks.signals.iter().any(|&(_, signal)| shows_drift(signal)) {
            self.restart(&mut state, goal);
            return Findings { are_in_doubt: true, nominees: Vec::new() };
        }
        if is_sampled {
            return Findings::default();
        }

        let nominees = state.census.vote(walks, goal.least_recall(), goal.audits_needed());
        if nominees.is_empty() && state.census.is_count_due() {
            self.publish(&mut state, goal, Summary::clone(&self.summary.load()));
        }
        let (recall, _) = self.summary.load().voted.recall(walks.step);
        let are_in_doubt = !nominees.is_empty() || recall < goal.least_recall();
        Findings { are_in_doubt, nominees }
    }

    /// Takes in the `audits` of the `nominees` among walks at `step`. Recall depends on them, so they do
    /// not wait for credit.
    pub fn record_nominees(
        &self,
        goal: &Goal,
        step: f32,
        nominees: &[Nominee],
        audits: Vec<Audit>,
    ) {
        let Ok(mut state) = self.state.try_lock() else { return };
        for (nominee, mut audit) in nominees.iter().zip(audits) {
            audit.set_signal_at(step, nominee.signal);
            state.census.add(audit, nominee.votes, false);
        }
        self.publish(&mut state, goal, Summary::clone(&self.summary.load()));
    }

    /// Counts the votes, and publishes them with the rest of `summary`.
    fn publish(&self, state: &mut State, goal: &Goal, mut summary: Summary) {
        summary.voted = state.census.count(goal.audits_needed());
        state.credit -= SUMMING_COST * (16 + state.census.len()) as f32;
        self.summary.store(Arc::new(summary));
    }

    /// Begins to learn again.
    fn restart(&self, state: &mut State, goal: &Goal) {
        let old = self.summary.load();
        if old.drawn.audits >= goal.audits_needed() {
            state.detector.restart();
        } else {
            // Only sample queries were known, and the next width need not suit them.
            state.detector = Detector::new(None);
        }
        state.census.draw_anew();
        state.credit = 0.0;
        let summary = Summary::clone(&old);
        self.summary.store(Arc::new(Summary {
            drawn: Curve::default(),
            has_drifted: true,
            ..summary
        }));
    }
}
