//! Finds the [`History`] that searches of one [`SearchKind`] share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arc_swap::ArcSwap;

use super::drift::SignalStats;
use super::history::History;

/// Searches that need the same width for the same recall. All but `variant` are rounded logarithms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SearchKind {
    variant: usize,
    k: i32,
    /// From the share of the rows that the filter passes, if there is one.
    share: Option<i32>,
    budget: i32,
}

impl SearchKind {
    const BUDGET_STEP: f32 = 3.0;

    pub fn new(variant: usize, k: usize, share: Option<f32>, scan_cost: f32) -> Self {
        Self {
            variant,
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

/// The histories of an index and its snapshots.
#[derive(Debug, Default)]
pub struct Monitor {
    histories: ArcSwap<Vec<Arc<History>>>,
    /// The position of the one that was used last.
    latest: AtomicUsize,
}

impl Monitor {
    /// The history of `kind`. A new one starts from the signals of the `sample` queries, if there are any.
    pub fn history(&self, kind: SearchKind, sample: Option<SignalStats>) -> Arc<History> {
        loop {
            let histories = self.histories.load();
            if let Some(position) = histories.iter().position(|history| history.kind == kind) {
                if self.latest.load(Relaxed) != position {
                    self.latest.store(position, Relaxed);
                }
                return histories[position].clone();
            }
            let mut longer = Vec::clone(&histories);
            longer.push(Arc::new(History::new(kind, sample)));
            self.histories.compare_and_swap(&histories, Arc::new(longer));
        }
    }

    /// A history for `k` hits, with a filter or without: the one used last, or else the best audited.
    pub fn find(&self, variant: usize, k: usize, is_filtered: bool) -> Option<Arc<History>> {
        let histories = self.histories.load();
        let k = SearchKind::new(variant, k, None, 1.0).k;
        let latest = self.latest.load(Relaxed);
        let matches = |history: &History| {
            (history.kind.variant, history.kind.k) == (variant, k)
                && history.kind.share.is_some() == is_filtered
        };
        let matching = histories.iter().enumerate().filter(|(_, history)| matches(history));
        let best = matching.max_by_key(|(at, history)| (*at == latest, history.audits()));
        best.map(|(_, history)| history.clone())
    }
}
