//! Chooses each search's width from audits of the queries that are really asked.
//!
//! Searches of one [`Kind`] share a [`Track`]. Until that has enough audits, its queries are answered by
//! scans, and so exactly. After that, audits are paid for by a small share of the searches' cost. When
//! the queries drift, or many rows have changed, it learns again.
//!
//! No search waits here. A plan is read from a published summary, and a thread that finds a track's
//! state in use leaves it alone.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;

use super::audit::{self, Audit, Curve, SafeRecall};
use super::drift::{Detector, Signal, Spread};
use super::mean_and_error;

/// The audits that a recall of 0.95 takes. A higher one takes more, and so do very few hits.
const USUAL_AUDITS: f32 = 128.0;
const MOST_NEEDED_AUDITS: usize = 512;
/// The latest audits that are kept.
const WINDOW: usize = 1024;
/// A recall can be confirmed only by audits in which it would allow this many misses.
const TELLING_MISSES: f32 = 2.0;
/// The share of the searches' cost that audits may add: while learning, and afterwards.
const LEARNING_SHARE: f32 = 0.25;
const STEADY_SHARE: f32 = 0.05;
/// A scan for fewer queries costs much more for each, so a batch's audits wait until they are this many.
const AUDITS_TOGETHER: usize = 32;
const MOST_AUDITS_AT_ONCE: usize = 256;
/// The cost of summing up, for each audit in the window.
const SUMMING_COST: f32 = 20.0;
/// The queries have drifted if this many of the latest audits fall short by so many standard errors.
const RECENT_AUDITS: usize = 32;
const SURE_SHORTFALL: f32 = 3.0;
/// Audits and samples are out of date once one row in this many has been added or removed.
const ROWS_PER_CHANGE: u64 = 20;
/// A walk is chosen only if it costs less than this share of a scan, which gives a better answer.
const WORTHWHILE: f32 = 0.9;

/// Whether what was measured still holds after so many `changes` to an index of so many `rows`.
pub fn is_current(changes: u64, rows: usize) -> bool {
    changes <= rows as u64 / ROWS_PER_CHANGE
}

/// Searches that need the same width for the same recall. Each field is a rounded logarithm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    k: i32,
    /// Of the share that a filter passes.
    share: Option<i32>,
    budget: i32,
}

impl Kind {
    const BUDGET_STEP: f32 = 3.0;

    pub fn new(k: usize, share: Option<f32>, scan_cost: f32) -> Self {
        Self {
            k: (k as f32).log(1.2) as i32,
            share: share.map(|share| share.log(4.0) as i32),
            budget: scan_cost.log(Self::BUDGET_STEP).round() as i32,
        }
    }

    /// What a walk may cost: about as much as the scan, and the same in an audit as in a search.
    pub fn budget(self) -> f32 {
        Self::BUDGET_STEP.powi(self.budget)
    }
}

/// What a search asks of its track.
#[derive(Clone, Copy)]
pub struct Goal {
    pub recall: f32,
    pub k: usize,
    /// For each query.
    pub scan_cost: f32,
    /// The rows that the index has added and removed since it was built or tuned, and those it has.
    pub changes: u64,
    pub rows: usize,
    /// What sample queries needed, if they can speak for this search.
    pub sampled: Option<Plan>,
}

impl Goal {
    fn audits_needed(&self) -> usize {
        let for_few_hits = if self.k < 4 { 2.0 } else { 1.0 };
        let for_recall = (0.05 / (1.0 - self.recall)).sqrt().max(1.0);
        ((USUAL_AUDITS * for_few_hits * for_recall).round() as usize).min(MOST_NEEDED_AUDITS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plan {
    /// Scan, until there are enough audits.
    Learn,
    Scan,
    /// Walk at this [step](audit::width).
    Walk(f32),
}

/// The tracks of an index and its snapshots.
#[derive(Debug, Default)]
pub struct Monitor {
    tracks: ArcSwap<Vec<Arc<Track>>>,
    /// The position of the one that was used last.
    latest: AtomicUsize,
}

impl Monitor {
    /// The track of `kind`. A new one starts from the signals of the `sample` queries, if there are any.
    pub fn track(&self, kind: Kind, sample: Option<Spread>) -> Arc<Track> {
        loop {
            let tracks = self.tracks.load();
            if let Some(position) = tracks.iter().position(|track| track.kind == kind) {
                if self.latest.load(Relaxed) != position {
                    self.latest.store(position, Relaxed);
                }
                return tracks[position].clone();
            }
            let mut longer = Vec::clone(&tracks);
            longer.push(Arc::new(Track::new(kind, sample)));
            self.tracks.compare_and_swap(&tracks, Arc::new(longer));
        }
    }

    /// A track for `k` hits, with a filter or without: the one used last, or else the best audited.
    pub fn find(&self, k: usize, is_filtered: bool) -> Option<Arc<Track>> {
        let (tracks, k) = (self.tracks.load(), Kind::new(k, None, 1.0).k);
        let latest = self.latest.load(Relaxed);
        let matches =
            |track: &Track| track.kind.k == k && track.kind.share.is_some() == is_filtered;
        let matching = tracks.iter().enumerate().filter(|(_, track)| matches(track));
        let best =
            matching.max_by_key(|(at, track)| (*at == latest, track.summary.load().curve.audits));
        best.map(|(_, track)| track.clone())
    }
}

/// What is known of one kind of search.
#[derive(Debug)]
pub struct Track {
    pub kind: Kind,
    summary: ArcSwap<Summary>,
    state: Mutex<State>,
}

/// What a plan is made from.
#[derive(Clone, Debug, Default)]
struct Summary {
    /// Of the audits in the window.
    curve: Curve,
    /// Of queries from before the last drift. They may come back, so for a while the width suits both.
    earlier: Option<SafeRecall>,
    /// Whether the queries have proved unlike the sample ones.
    has_drifted: bool,
    /// The index's count of changes when the window began.
    changes: u64,
    /// What a scan cost when the last audit was made.
    scan_cost: Option<f32>,
}

#[derive(Debug)]
struct State {
    window: VecDeque<Audit>,
    detector: Detector,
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

impl Summary {
    fn is_current(&self, goal: &Goal) -> bool {
        is_current(goal.changes.saturating_sub(self.changes), goal.rows)
    }

    fn plan(&self, goal: &Goal) -> Plan {
        let audits = self.curve.audits;
        match goal.sampled {
            _ if !self.is_current(goal) => return Plan::Learn,
            Some(plan) if !self.has_drifted && audits < MOST_NEEDED_AUDITS => return plan,
            _ if audits < goal.audits_needed() => return Plan::Learn,
            _ => {}
        }
        // The misses of one query go together, so its hits count for only a few.
        let can_confirm = (1.0 - goal.recall) * (audits * goal.k.min(4)) as f32 >= TELLING_MISSES;
        let step = self.curve.step_for(goal.recall, self.curve.safe_recall().min(self.earlier));
        let scan_cost = goal.scan_cost + self.curve.ranking;
        let is_worthwhile = |step| self.curve.cost(step, scan_cost) < WORTHWHILE * scan_cost;
        match step {
            Some(step) if can_confirm && is_worthwhile(step) => Plan::Walk(step),
            _ => Plan::Scan,
        }
    }
}

impl Track {
    fn new(kind: Kind, sample: Option<Spread>) -> Self {
        let state = State {
            window: VecDeque::new(),
            detector: Detector::new(sample),
            credit: 0.0,
            count: 0,
        };
        Self { kind, summary: ArcSwap::default(), state: Mutex::new(state) }
    }

    pub fn plan(&self, goal: &Goal) -> Plan {
        self.summary.load().plan(goal)
    }

    /// What a scan cost for each query when the last audit was made.
    pub fn scan_cost(&self) -> f32 {
        self.summary.load().scan_cost.unwrap_or(self.kind.budget())
    }

    /// The number of audits in the window, and their mean recall under `plan` with its standard error.
    pub fn measured(&self, plan: Plan) -> (usize, (f32, f32)) {
        let curve = &self.summary.load().curve;
        (curve.audits, if let Plan::Walk(step) = plan { curve.recall(step) } else { (1.0, 0.0) })
    }

    /// The audits that are due among `queries` that are about to be searched by `plan`.
    pub fn allowance(&self, goal: &Goal, plan: Plan, queries: usize) -> Option<Allowance> {
        let mut state = self.state.try_lock().ok()?;
        if plan == Plan::Learn && !self.summary.load().is_current(goal) {
            state.window.clear();
            state.detector = Detector::new(None);
            self.summary.store(Arc::new(Summary {
                has_drifted: true,
                changes: goal.changes,
                ..Summary::default()
            }));
        }
        let scan_cost = goal.scan_cost + self.summary.load().curve.ranking;
        let scanning = queries as f32 * scan_cost;
        let audits = match plan {
            Plan::Learn => {
                state.credit += LEARNING_SHARE * scanning;
                goal.audits_needed().saturating_sub(state.window.len())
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

    /// Takes in the `audits` that an allowance led to.
    pub fn record(&self, goal: &Goal, audits: Vec<Audit>) {
        let Ok(mut state) = self.state.try_lock() else { return };
        let mut summary = Summary::clone(&self.summary.load());
        let (plan, recent) = (summary.plan(goal), RECENT_AUDITS.max(audits.len()));
        let spent = audits.iter().map(|audit| audit.spent).sum::<f32>();
        state.credit =
            (state.credit - spent).min(0.0) - SUMMING_COST * (16 + state.window.len()) as f32;
        state.count += audits.len() as u64;

        // Under a plan to scan there are no other walks to watch.
        let mut signals = audits.iter().filter_map(|audit| audit.signal);
        let mut has_drifted =
            plan == Plan::Scan && signals.any(|signal| state.detector.observe(signal));
        state.window.extend(audits);
        let excess = state.window.len().saturating_sub(WINDOW);
        state.window.drain(..excess);
        if let Plan::Walk(step) = plan
            && state.window.len() >= recent
        {
            let latest = state.window.iter().rev().take(recent);
            let (mean, error) = mean_and_error(latest.map(|audit| audit.recall(step)));
            has_drifted = mean + SURE_SHORTFALL * error < goal.recall;
        }
        if has_drifted {
            return self.restart(&mut state, goal);
        }

        summary.curve = Curve::of(state.window.iter());
        summary.scan_cost = Some(goal.scan_cost);
        if state.window.len() >= goal.audits_needed() {
            let signals = Vec::from_iter(state.window.iter().filter_map(|audit| audit.signal));
            if let Some(reference) = Spread::of(&signals) {
                state.detector.set_reference(reference);
            }
        }
        if state.window.len() >= 2 * goal.audits_needed() && summary.earlier.take().is_some() {
            state.detector.forget_earlier();
        }
        self.summary.store(Arc::new(summary));
    }

    /// Takes in some walks' `signals` and their whole `cost`, and says whether the queries have drifted.
    pub fn observe(
        &self,
        goal: &Goal,
        mut signals: impl Iterator<Item = Signal>,
        cost: f32,
    ) -> bool {
        let Ok(mut state) = self.state.try_lock() else { return false };
        state.credit += STEADY_SHARE * cost;
        let has_drifted = signals.any(|signal| state.detector.observe(signal));
        if has_drifted {
            self.restart(&mut state, goal);
        }
        has_drifted
    }

    /// Begins to learn again.
    fn restart(&self, state: &mut State, goal: &Goal) {
        let old = self.summary.load();
        let earlier = if old.curve.audits >= goal.audits_needed() {
            state.detector.restart();
            Some(old.curve.safe_recall().min(old.earlier))
        } else {
            // Only sample queries were known, and the next width need not suit them.
            state.detector = Detector::new(None);
            None
        };
        state.window.clear();
        state.credit = 0.0;
        self.summary.store(Arc::new(Summary {
            earlier,
            has_drifted: true,
            changes: goal.changes,
            ..Summary::default()
        }));
    }
}

impl Plan {
    /// The width of its walks for `k` hits, if it walks.
    pub fn width(self, k: usize) -> Option<usize> {
        if let Self::Walk(step) = self { Some(audit::width(k, step)) } else { None }
    }
}
