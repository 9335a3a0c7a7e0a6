//! Chooses each search's width from audits of the queries that are really asked.
//!
//! Searches of one [`Kind`] share a [`Track`]. Until that has enough audits, its queries are answered by
//! scans, and so exactly. After that, audits are paid for by a small share of the searches' cost. When
//! the queries drift, or many rows have changed, it learns again.
//!
//! No search waits here. A plan is read from a published summary, and a thread that finds a track's
//! state in use leaves it alone.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;

use super::audit::{self, Audit, Curve};
use super::census::{Census, Nominee, USUAL_VOTES};
use super::drift::{Detector, Signal, Spread, Strangers};
use super::mean_and_error;

/// The audits that a recall of 0.95 takes. A higher one takes more, and so do very few hits.
const USUAL_AUDITS: f32 = 128.0;
const MOST_NEEDED_AUDITS: usize = 512;
/// A recall can be confirmed only by audits in which it would allow this many misses.
const TELLING_MISSES: f32 = 2.0;
/// The share of the searches' cost that audits may add: while learning, and afterwards.
const LEARNING_SHARE: f32 = 0.25;
const STEADY_SHARE: f32 = 0.05;
/// A scan for fewer queries costs much more for each, so a batch's audits wait until they are this many.
const AUDITS_TOGETHER: usize = 32;
const MOST_AUDITS_AT_ONCE: usize = 256;
/// The cost of summing up, for each audit.
const SUMMING_COST: f32 = 40.0;
/// The queries have drifted if this many of the latest audits fall short by so many standard errors.
const RECENT_AUDITS: usize = 32;
const SURE_SHORTFALL: f32 = 3.0;
/// The census acts if walks seem to miss this many times more than they may.
const TOLERATED_EXCESS: f32 = 1.1;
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
    fn least_recall(&self) -> f32 {
        1.0 - TOLERATED_EXCESS * (1.0 - self.recall)
    }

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
            matching.max_by_key(|(at, track)| (*at == latest, track.summary.load().drawn.audits));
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
    /// Of the audits that have been drawn at random since the last drift.
    drawn: Curve,
    /// Of all the audits, by their votes. It is slower to follow a change, and the width suits both.
    voted: Curve,
    /// Whether the queries have proved unlike the sample ones.
    has_drifted: bool,
    /// The index's count of changes when the first audit was made.
    changes: u64,
    /// What a scan cost when the last audit was made.
    scan_cost: Option<f32>,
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

impl Summary {
    fn is_current(&self, goal: &Goal) -> bool {
        is_current(goal.changes.saturating_sub(self.changes), goal.rows)
    }

    /// The plan of the sample queries, while they still speak for the real ones.
    fn sampled_plan(&self, goal: &Goal) -> Option<Plan> {
        goal.sampled.filter(|_| !self.has_drifted && self.drawn.audits < MOST_NEEDED_AUDITS)
    }

    fn plan(&self, goal: &Goal) -> Plan {
        let audits = self.drawn.audits;
        match self.sampled_plan(goal) {
            _ if !self.is_current(goal) => return Plan::Learn,
            Some(plan) => return plan,
            None if audits < goal.audits_needed() => return Plan::Learn,
            None => {}
        }
        // The misses of one query go together, so its hits count for only a few.
        let can_confirm = (1.0 - goal.recall) * (audits * goal.k.min(4)) as f32 >= TELLING_MISSES;
        let steps = self.drawn.step_for(goal.recall).zip(self.voted.step_for(goal.recall));
        let scan_cost = goal.scan_cost + self.drawn.ranking;
        let is_worthwhile = |step| self.drawn.cost(step, scan_cost) < WORTHWHILE * scan_cost;
        match steps.map(|(drawn, voted)| drawn.max(voted)) {
            Some(step) if can_confirm && is_worthwhile(step) => Plan::Walk(step),
            _ => Plan::Scan,
        }
    }
}

impl Track {
    fn new(kind: Kind, sample: Option<Spread>) -> Self {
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
        let drawn = &self.summary.load().drawn;
        let scan_cost = goal.scan_cost + drawn.ranking;
        let scanning = queries as f32 * scan_cost;
        let audits = match plan {
            Plan::Learn => {
                state.credit += LEARNING_SHARE * scanning;
                goal.audits_needed().saturating_sub(drawn.audits)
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
        let (plan, recent) = (self.plan(goal), RECENT_AUDITS.max(audits.len()));
        let spent = audits.iter().map(|audit| audit.spent).sum::<f32>();
        state.credit = (state.credit - spent).min(0.0);
        state.count += audits.len() as u64;

        // Under a plan to scan there are no other walks to watch, or to vote.
        let mut signals = audits.iter().filter_map(Audit::signal);
        let mut has_drifted =
            plan == Plan::Scan && signals.any(|signal| state.detector.observe(signal));
        let votes = if plan == Plan::Scan { USUAL_VOTES } else { 1.0 };
        audits.into_iter().for_each(|audit| state.census.add(audit, votes, true));
        if let Plan::Walk(step) = plan {
            let latest = state.census.drawn().rev().take(recent).map(|audit| audit.recall(step));
            let latest = Vec::from_iter(latest);
            let (mean, error) = mean_and_error(latest.iter().copied());
            has_drifted = latest.len() == recent && mean + SURE_SHORTFALL * error < goal.recall;
        }
        if has_drifted {
            return self.restart(&mut state, goal);
        }

        let drawn = Curve::of(state.census.drawn().map(|audit| (audit, 1.0)));
        if drawn.audits >= goal.audits_needed() {
            let signals = Vec::from_iter(state.census.drawn().filter_map(Audit::signal));
            if let Some(reference) = Spread::of(&signals) {
                state.detector.set_reference(reference);
            }
        }
        if drawn.audits >= 2 * goal.audits_needed() {
            state.detector.forget_earlier();
        }
        let summary = Summary::clone(&self.summary.load());
        self.publish(
            &mut state,
            goal,
            Summary { drawn, scan_cost: Some(goal.scan_cost), ..summary },
        );
    }

    /// Takes in walks at `step`: how many `queries` they were for, the numbered `signals` of an even
    /// sample of those, and their whole `cost`.
    pub fn observe(
        &self,
        goal: &Goal,
        step: f32,
        (queries, signals): (usize, &[(usize, Signal)]),
        cost: f32,
    ) -> Findings {
        let Ok(mut state) = self.state.try_lock() else { return Findings::default() };
        state.credit += STEADY_SHARE * cost;
        let is_sampled = self.summary.load().sampled_plan(goal).is_some();
        let State { detector, sample, .. } = &mut *state;
        let mut sample = sample.as_mut().filter(|_| is_sampled);
        let mut shows_drift = |signal| {
            detector.observe(signal)
                || sample
                    .as_mut()
                    .is_some_and(|(it, others)| others.are_too_many(it.is_strange(signal)))
        };
        if signals.iter().any(|&(_, signal)| shows_drift(signal)) {
            self.restart(&mut state, goal);
            return Findings { are_in_doubt: true, nominees: Vec::new() };
        }
        if is_sampled {
            return Findings::default();
        }

        let weight = (queries / signals.len().max(1)).clamp(1, 4) as f32;
        let nominees = state.census.vote(signals, weight, goal.audits_needed());
        if nominees.is_empty() && state.census.is_count_due() {
            self.publish(&mut state, goal, Summary::clone(&self.summary.load()));
        }
        let (recall, _) = self.summary.load().voted.recall(step);
        let are_in_doubt = !nominees.is_empty() || recall < goal.least_recall();
        Findings { are_in_doubt, nominees }
    }

    /// Takes in the `audits` of the `nominees` among walks at `step`.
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
        if let Plan::Walk(step) = summary.plan(goal) {
            state.census.locate(step, goal.least_recall());
        }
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

impl Plan {
    /// The width of its walks for `k` hits, if it walks.
    pub fn width(self, k: usize) -> Option<usize> {
        if let Self::Walk(step) = self { Some(audit::width(k, step)) } else { None }
    }
}
