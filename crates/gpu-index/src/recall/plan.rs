//! Decides, from what the audits have shown, between a walk of some width and a scan.

use super::audit::{self, Curve};

/// The audits that a recall of 0.95 takes. A higher one takes more, and so do very few hits.
const USUAL_AUDITS: f32 = 128.0;
const MAX_NEEDED_AUDITS: usize = 512;
/// The audits that check that the real queries are like the sample ones.
pub const CHECKING_AUDITS: usize = 32;
/// A recall can be confirmed only by audits in which it would allow this many misses.
const MIN_MISSES_TO_CONFIRM: f32 = 2.0;
/// Old votes are discounted if walks seem to miss this many times more than they may.
const TOLERATED_EXCESS: f32 = 1.1;
/// Audits and samples are out of date once one row in this many has been added or removed.
const ROWS_PER_CHANGE: u64 = 20;
/// A walk is chosen only if it costs less than this share of a scan, which gives a better answer.
const WORTHWHILE: f32 = 0.9;

/// Whether what was measured still holds after `changes` changes to an index of `rows` rows.
pub fn is_current(changes: u64, rows: usize) -> bool {
    changes <= rows as u64 / ROWS_PER_CHANGE
}

/// What a search asks of its history.
#[derive(Clone, Copy)]
pub struct Goal {
    pub recall: f32,
    pub k: usize,
    /// For each query.
    pub scan_cost: f32,
    /// The rows that the index has added and removed since it was built or tuned, and those it has.
    pub changes: u64,
    pub rows: usize,
    /// The plan that the sample queries needed, if it applies to this search.
    pub sampled: Option<Plan>,
}

impl Goal {
    pub fn min_recall(&self) -> f32 {
        1.0 - TOLERATED_EXCESS * (1.0 - self.recall)
    }

    pub fn audits_needed(&self) -> usize {
        let for_few_hits = if self.k < 4 { 2.0 } else { 1.0 };
        let for_recall = (0.05 / (1.0 - self.recall)).sqrt().max(1.0);
        ((USUAL_AUDITS * for_few_hits * for_recall).round() as usize).min(MAX_NEEDED_AUDITS)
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

impl Plan {
    /// The width of its walks for `k` hits, if it walks.
    pub fn width(self, k: usize) -> Option<usize> {
        if let Self::Walk(step) = self { Some(audit::width(k, step)) } else { None }
    }
}

/// What a plan is made from.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The means of the audits that have been drawn at random since the last drift.
    pub drawn: Curve,
    /// The means of all the audits, weighted by their votes. It is slower to follow a change. The width
    /// must suit both curves.
    pub voted: Curve,
    /// Whether the queries have proved unlike the sample ones.
    pub has_drifted: bool,
    /// The index's count of changes when the first audit was made.
    pub changes: u64,
    /// What a scan cost when the last audit was made.
    pub scan_cost: Option<f32>,
}

impl Summary {
    pub fn is_current(&self, goal: &Goal) -> bool {
        is_current(goal.changes.saturating_sub(self.changes), goal.rows)
    }

    /// The plan of the sample queries, while they still represent the real ones.
    pub fn sampled_plan(&self, goal: &Goal) -> Option<Plan> {
        if self.has_drifted || self.drawn.audits >= MAX_NEEDED_AUDITS { None } else { goal.sampled }
    }

    /// The audits that there must still be before any walk.
    pub fn audits_owed(&self, goal: &Goal) -> usize {
        let needed =
            if self.sampled_plan(goal).is_some() { CHECKING_AUDITS } else { goal.audits_needed() };
        needed.saturating_sub(self.drawn.audits)
    }

    pub fn plan(&self, goal: &Goal) -> Plan {
        let audits = self.drawn.audits;
        if !self.is_current(goal) || self.audits_owed(goal) > 0 {
            return Plan::Learn;
        }
        if let Some(plan) = self.sampled_plan(goal) {
            return plan;
        }
        // The misses of one query are correlated, so its hits count as at most four samples.
        let can_confirm =
            (1.0 - goal.recall) * (audits * goal.k.min(4)) as f32 >= MIN_MISSES_TO_CONFIRM;
        let steps = self.drawn.step_for(goal.recall).zip(self.voted.step_for(goal.recall));
        let scan_cost = goal.scan_cost + self.drawn.ranking;
        let is_worthwhile = |step| self.drawn.cost(step, scan_cost) < WORTHWHILE * scan_cost;
        match steps.map(|(drawn, voted)| drawn.max(voted)) {
            Some(step) if can_confirm && is_worthwhile(step) => Plan::Walk(step),
            _ => Plan::Scan,
        }
    }
}
