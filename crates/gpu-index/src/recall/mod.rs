//! Turns a recall that is asked for into the width of a search, for any index that has a [`method`].
//!
//! A *walk* is a search that looks at some of the rows: a beam search of a graph, or a probe of the
//! nearest lists. Its *width* is the beam width, or is proportional to the number of probes. A *scan*
//! looks at every row. The [`planner`] chooses between them for each [`job`].
//!
//! A [`calibration`] is measured once, on sample queries or on rows, and is saved. But the real queries
//! may be harder. So some of them get an [`audit`], which compares walks with a scan. The [`monitor`]
//! keeps a [`history`] of audits for each kind of search, and those give its [`plan`]. Between audits,
//! cheap features of each walk are used to detect [`drift`], and for [`weighting`] of the audits by how
//! typical they still are.

pub mod audit;
pub mod calibration;
pub mod drift;
pub mod history;
pub mod job;
pub mod method;
pub mod monitor;
pub mod plan;
pub mod planner;
pub mod tuning;
pub mod weighting;

/// A narrower walk saves next to nothing.
pub const MIN_WIDTH: usize = 10;

/// The mean of `values`, and its standard error.
fn mean_and_error(values: impl ExactSizeIterator<Item = f32> + Clone) -> (f32, f32) {
    let count = values.len().max(1) as f32;
    let mean = values.clone().sum::<f32>() / count;
    (mean, values.map(|value| (value - mean).powi(2)).sum::<f32>().sqrt() / count)
}
