//! An audit repeats the walk for a query whose true hits are known, at growing widths, until it finds
//! them all.

use super::MIN_WIDTH;
use super::drift::Signal;
use super::method::{Attempt, SearchMethod, WalkRequest};
use crate::Result;

/// A width is chosen so that the mean recall, less this many standard errors, is enough. Audits are few,
/// and a few queries have most of the misses, so it is more than a calibration takes.
const SAFETY_STANDARD_ERRORS: f32 = 2.0;
/// The widths that are tried are numbered from 0, and each is this many times the last.
const WIDTH_STEP: f32 = 1.5;
const STEPS: usize = 20;
/// Recall jumps where walks start to be given up, so it is not interpolated across a rise of this much.
const SUDDEN_GIVING_UP: f32 = 0.05;

/// A value for each of the widths.
type ByStep = [f32; STEPS];

/// The width for `k` hits at `step`, which need not be whole.
pub fn width(k: usize, step: f32) -> usize {
    (k.max(MIN_WIDTH) as f32 * WIDTH_STEP.powf(step)).ceil() as usize
}

/// The step of `width`, for `k` hits.
pub fn step(k: usize, width: usize) -> f32 {
    (width as f32 / k.max(MIN_WIDTH) as f32).log(WIDTH_STEP).clamp(0.0, (STEPS - 1) as f32)
}

fn interpolate(values: &ByStep, step: f32) -> f32 {
    let (low, high) = (values[step as usize], values[step.ceil() as usize]);
    low + step.fract() * (high - low)
}

/// What one query's search gives at each width.
#[derive(Clone, Debug)]
pub struct Audit {
    /// The recall counts as 1 where the walk is given up, as a scan then answers.
    recall: ByStep,
    cost: ByStep,
    /// 1 where the walk is given up, and 0 elsewhere.
    given_up: ByStep,
    signals: [Option<Signal>; STEPS],
    /// What all its walks cost.
    pub spent: f32,
    /// What its scan spent on reranking the rows that codes could not rule out.
    pub ranking: f32,
}

impl Audit {
    /// `radius` is the distance of the last true hit. Any hit within it is right, so ties do not matter.
    pub fn of(
        method: &impl SearchMethod,
        request: WalkRequest<'_>,
        query: &[f32],
        radius: f32,
    ) -> Result<Self> {
        let k = request.selection.k;
        let recall = [1.0; STEPS];
        let given_up = [1.0; STEPS];
        let signals = [None; STEPS];
        let mut audit =
            Self { recall, cost: [0.0; STEPS], given_up, signals, spent: 0.0, ranking: 0.0 };
        for step in 0..STEPS {
            let request = WalkRequest { width: width(k, step as f32), ..request };
            let Attempt { right, cost, signal } = method.attempt(request, query, radius, None)?;
            audit.spent += cost;
            audit.signals[step] = signal;
            audit.cost[step..].fill(cost);
            let Some(right) = right else { break };
            audit.recall[step] = right as f32 / k as f32;
            audit.given_up[step] = 0.0;
            if right == k {
                for wider in step + 1..STEPS {
                    let extent = |step: usize| method.extent(k, width(k, step as f32));
                    let cost = cost * extent(wider) / extent(step);
                    audit.cost[wider] = cost.min(request.budget);
                    audit.given_up[wider] = f32::from(cost > request.budget);
                    audit.signals[wider] = signal;
                }
                break;
            }
        }
        Ok(audit)
    }

    pub fn recall(&self, step: f32) -> f32 {
        interpolate(&self.recall, step)
    }

    /// The signal of its widest walk.
    pub fn signal(&self) -> Option<Signal> {
        self.signals.iter().rev().find_map(|&signal| signal)
    }

    pub fn signal_at(&self, step: f32) -> Option<Signal> {
        self.signals[step.round() as usize]
    }

    /// Records the `signal` of a walk at `step` under the nearest whole step.
    pub fn set_signal_at(&mut self, step: f32, signal: Signal) {
        self.signals[step.round() as usize] = Some(signal);
    }
}

/// Recall and cost at each width, as weighted means over some audits.
#[derive(Clone, Debug, Default)]
pub struct Curve {
    pub audits: usize,
    pub ranking: f32,
    recall: ByStep,
    /// The standard error of `recall`.
    error: ByStep,
    cost: ByStep,
    given_up: ByStep,
}

impl Curve {
    /// Each audit comes with a positive weight.
    pub fn of<'a>(audits: impl Iterator<Item = (&'a Audit, f32)> + Clone) -> Self {
        let mut curve = Self::default();
        let total = audits.clone().map(|it| it.1).sum::<f32>();
        // Misses are summed, as recalls near 1 would lose their variance to rounding.
        let mut misses = [0.0; STEPS];
        let mut squares = [0.0; STEPS];
        let mut inverse_count = 0.0;
        for (audit, weight) in audits.map(|(audit, weight)| (audit, weight / total)) {
            curve.audits += 1;
            curve.ranking += weight * audit.ranking;
            inverse_count += weight * weight;
            for step in 0..STEPS {
                let missed = 1.0 - audit.recall[step];
                misses[step] += weight * missed;
                squares[step] += weight * missed * missed;
                curve.cost[step] += weight * audit.cost[step];
                curve.given_up[step] += weight * audit.given_up[step];
            }
        }
        for step in 0..STEPS {
            let variance = (squares[step] - misses[step].powi(2)).max(0.0);
            curve.recall[step] = 1.0 - misses[step];
            curve.error[step] = (inverse_count * variance).sqrt();
        }
        curve
    }

    /// The least step at which queries like these can be trusted to get `recall`.
    pub fn step_for(&self, recall: f32) -> Option<f32> {
        let safe: ByStep = std::array::from_fn(|step| {
            self.recall[step] - SAFETY_STANDARD_ERRORS * self.error[step]
        });
        let wide = safe.iter().position(|&safe| safe >= recall)?;
        if wide == 0 || self.given_up[wide] - self.given_up[wide - 1] > SUDDEN_GIVING_UP {
            return Some(wide as f32);
        }
        // Misses fall about geometrically, so their roots fall a little faster than a straight line.
        let [before, wanted, after] =
            [safe[wide - 1], recall, safe[wide]].map(|it| (1.0 - it).sqrt());
        Some(wide as f32 - (wanted - after) / (before - after).max(f32::EPSILON))
    }

    /// The mean recall at `step`, and its standard error.
    pub fn recall(&self, step: f32) -> (f32, f32) {
        (interpolate(&self.recall, step), interpolate(&self.error, step))
    }

    /// The mean cost of a search at `step`, if one that is given up then costs `scan` more.
    pub fn cost(&self, step: f32, scan: f32) -> f32 {
        interpolate(&self.cost, step) + scan * interpolate(&self.given_up, step)
    }
}
