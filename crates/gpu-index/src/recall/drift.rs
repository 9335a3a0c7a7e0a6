//! Detects a change in the distribution of the queries, from features that their walks give for free.
//!
//! Each feature of a walk is compared with those of the audited queries by a cumulative sum (Page's
//! CUSUM). That finds a large change in a dozen queries, and a small one in a few hundred.

use bytemuck::{Pod, Zeroable};

use super::{MIN_WIDTH, mean_and_error};

pub const FEATURES: usize = 4;
/// A shift of a feature's mean by less than this many deviations is let pass.
const SLACK: f32 = 0.35;
/// The least deviation that each feature is taken to have, as the width of a walk moves it a little.
const MIN_DEVIATION: Signal = [0.04, 0.4, 0.7, 0.5];
/// One unusual query counts for at most this many deviations.
const MAX_DEVIATIONS: f32 = 4.0;
/// The sum that raises an alarm. It doubles after each until the queries settle, so that runs of related
/// queries do not keep the index auditing.
const FIRST_THRESHOLD: f32 = 40.0;
const LAST_THRESHOLD: f32 = 2560.0;
/// A query is an outlier among the sample queries if a feature lies this many deviations from their
/// mean.
const OUTLIER_DEVIATIONS: f32 = 5.0;
/// The share of queries that may be outliers, and how many more may come in a row.
const TOLERATED_SHARE: f32 = 0.01;
const TOLERATED_RUN: f32 = 3.0;

/// Logarithms that depend on a query and hardly on the width: the score of its neighbours, how far the
/// nearest stands out from them, the visits that it took to find, and the share that passed the filter.
pub type Signal = [f32; FEATURES];

/// The signal of a search, from the `score` of its hit of each rank and the `visits` that it took to
/// reach the nearest.
pub fn signal(score: impl Fn(usize) -> f32, visits: usize, passed_share: f32) -> Signal {
    let first = score(0);
    let last = score(MIN_WIDTH - 1);
    let contrast = (last - first) / last.abs() + 0.01;
    let features = [last.abs(), contrast, (1 + visits) as f32, passed_share];
    features.map(f32::ln).map(|feature| if feature.is_finite() { feature } else { 0.0 })
}

/// The mean and standard deviation of each feature, over some queries.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SignalStats {
    mean: Signal,
    pub deviation: Signal,
}

impl SignalStats {
    /// The statistics of `signals`, or `None` if there are none.
    pub fn of(signals: &[Signal]) -> Option<Self> {
        let mut stats = Self::zeroed();
        for feature in 0..FEATURES {
            let (mean, error) = mean_and_error(signals.iter().map(|signal| signal[feature]));
            stats.mean[feature] = mean;
            stats.deviation[feature] =
                MIN_DEVIATION[feature].max(error * (signals.len() as f32).sqrt());
        }
        (!signals.is_empty()).then_some(stats)
    }

    pub fn is_outlier(&self, signal: Signal) -> bool {
        (0..FEATURES)
            .any(|at| (signal[at] - self.mean[at]).abs() > OUTLIER_DEVIATIONS * self.deviation[at])
    }
}

/// A leaky count of the queries that resemble none whose recall is known. A few cannot move the mean
/// recall.
#[derive(Debug, Default)]
pub struct OutlierCount(f32);

impl OutlierCount {
    /// Counts a query, and returns whether it is one outlier too many.
    pub fn are_too_many(&mut self, is_outlier: bool) -> bool {
        self.0 = (self.0 - TOLERATED_SHARE).max(0.0);
        let is_too_many = is_outlier && self.0 + 1.0 > TOLERATED_RUN;
        self.0 += f32::from(is_outlier && !is_too_many);
        is_too_many
    }
}

/// The least and the greatest mean of each feature.
type Ranges = [[f32; 2]; FEATURES];

#[derive(Debug)]
pub struct DriftDetector {
    /// The statistics of the queries audited since the last alarm.
    reference: Option<SignalStats>,
    /// The range of the means before that. Such queries may come back, which the audits' weights then
    /// handle.
    earlier: Option<Ranges>,
    /// For each feature, how far it has run below and above what is known.
    sums: [[f32; 2]; FEATURES],
    threshold: f32,
}

impl DriftDetector {
    pub fn new(reference: Option<SignalStats>) -> Self {
        Self { reference, earlier: None, sums: [[0.0; 2]; FEATURES], threshold: FIRST_THRESHOLD }
    }

    /// Compares later signals with `reference`.
    pub fn set_reference(&mut self, reference: SignalStats) {
        self.reference = Some(reference);
    }

    /// Whether the queries have changed, now that there has been one with `signal`.
    pub fn observe(&mut self, signal: Signal) -> bool {
        let Some(reference) = self.reference else { return false };
        let known = self.known(reference);
        for (feature, sums) in self.sums.iter_mut().enumerate() {
            let [low, high] = known[feature];
            let value = signal[feature];
            for (sum, beyond) in sums.iter_mut().zip([low - value, value - high]) {
                let deviations =
                    (beyond / reference.deviation[feature]).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS);
                *sum = (*sum + deviations - SLACK).max(0.0);
            }
        }
        self.sums.as_flattened().iter().any(|&sum| sum > self.threshold)
    }

    /// Waits for a new reference. Queries like the present one will still raise no alarm.
    pub fn restart(&mut self) {
        if let Some(reference) = self.reference.take() {
            self.earlier = Some(self.known(reference));
            self.threshold = LAST_THRESHOLD.min(2.0 * self.threshold);
        }
        self.sums = [[0.0; 2]; FEATURES];
    }

    /// From now on, only queries like the present reference raise no alarm.
    pub fn forget_earlier(&mut self) {
        self.earlier = None;
        self.threshold = FIRST_THRESHOLD;
    }

    fn known(&self, reference: SignalStats) -> Ranges {
        std::array::from_fn(|feature| {
            let mean = reference.mean[feature];
            let [low, high] = self.earlier.map_or([mean; 2], |earlier| earlier[feature]);
            [low.min(mean), high.max(mean)]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::uniform;

    /// Signals of deviation 1, whose first feature has the mean `shift`.
    fn signals(seed: u64, shift: f32) -> impl Iterator<Item = Signal> {
        let normal =
            move |at: u64| (0..12).map(|term| uniform(seed, 12 * at + term)).sum::<f32>() - 6.0;
        (0..).map(move |at| [normal(3 * at) + shift, normal(3 * at + 1), normal(3 * at + 2), 0.0])
    }

    fn stats(seed: u64, shift: f32) -> SignalStats {
        SignalStats::of(&Vec::from_iter(signals(seed, shift).take(128))).unwrap()
    }

    #[test]
    fn a_shift_is_noticed_soon_and_none_is_imagined() {
        let alarm = |shift| {
            let mut detector = DriftDetector::new(Some(stats(1, 0.0)));
            signals(2, shift).take(50_000).position(|signal| detector.observe(signal))
        };
        assert_eq!(alarm(0.0), None);
        assert!(alarm(-3.0).unwrap() < 25 && alarm(0.7).unwrap() < 500);
    }

    #[test]
    fn queries_that_were_audited_before_may_come_back() {
        let mut detector = DriftDetector::new(Some(stats(1, 0.0)));
        detector.restart();
        detector.set_reference(stats(2, 3.0));
        assert!(!signals(3, 0.0).take(5000).any(|signal| detector.observe(signal)));
        detector.forget_earlier();
        assert!(signals(3, 0.0).take(25).any(|signal| detector.observe(signal)));
    }
}
