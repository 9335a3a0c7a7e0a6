//! Finds the [`Track`] that searches of one [`Kind`] share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arc_swap::ArcSwap;

use super::drift::Spread;
use super::track::Track;

/// Searches that need the same width for the same recall. All but `variant` are rounded logarithms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    variant: usize,
    k: i32,
    /// Of the share that a filter passes.
    share: Option<i32>,
    budget: i32,
}

impl Kind {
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
    pub fn find(&self, variant: usize, k: usize, is_filtered: bool) -> Option<Arc<Track>> {
        let tracks = self.tracks.load();
        let k = Kind::new(variant, k, None, 1.0).k;
        let latest = self.latest.load(Relaxed);
        let matches = |track: &Track| {
            (track.kind.variant, track.kind.k) == (variant, k)
                && track.kind.share.is_some() == is_filtered
        };
        let matching = tracks.iter().enumerate().filter(|(_, track)| matches(track));
        let best = matching.max_by_key(|(at, track)| (*at == latest, track.audits()));
        best.map(|(_, track)| track.clone())
    }
}
