//! What walks and scans cost, in nanoseconds of one thread.
//!
//! These are a model, and nothing is timed, so that the same calls always give the same results. Only
//! their ratios matter. Where a walk and a scan are near enough for the model to choose wrongly, little
//! is lost.

use super::SearchSpace;
use super::scan::MAX_SCANNED_SINGLY;
use crate::driver::internal::simd::Level;
use crate::ops::store::filter::Selection;
use crate::space::Precision;

/// Calling the user's predicate for one row.
const PREDICATE_CALL: f32 = 1.5;
/// Following a chain of duplicates to its next row, and testing that against a filter.
pub const DUPLICATE: f32 = 8.0;
/// Keeping a row on a scan's shortlist.
const SHORTLISTING: f32 = 60.0;
/// Looking through a set of slots, for each slot.
const MEMBERSHIP: f32 = 0.02;
/// The rows that a visit reads if there are no sketches: those of its links that have not been seen.
const ROWS_PER_VISIT: f32 = 10.0;
/// A scan's products are for whole vectors of queries.
const QUERIES_PER_VECTOR: usize = 16;

/// Visiting a node by its code and sketch. A wide beam takes longer to keep in order.
pub fn visit(space: SearchSpace<'_>, width: usize) -> f32 {
    220.0 + 0.8 * space.points.frame.code_len() as f32 + width as f32 / 12.0
}

/// Scoring a code or a row that is not in the cache.
pub fn score(space: SearchSpace<'_>, precision: Precision) -> f32 {
    let frame = &space.points.frame;
    let bytes = if precision == Precision::Codes { frame.code_len() } else { 4 * frame.dim() };
    25.0 + bytes as f32 / 20.0
}

/// About the least that a walk of this width takes.
pub fn walk(space: SearchSpace<'_>, width: usize) -> f32 {
    if space.graph.has_sketches() {
        width as f32 * visit(space, width)
    } else {
        width as f32 * ROWS_PER_VISIT * score(space, Precision::Rows)
    }
}

/// Each query's part of a scan for this many `queries`. For one query it is the same on every processor.
pub fn scan(space: SearchSpace<'_>, selection: &Selection<'_>, queries: usize) -> f32 {
    let bytes = space.points.frame.code_len() as f32;
    let reading = 1.5 + bytes / 28.0;
    let each_row = if queries <= MAX_SCANNED_SINGLY {
        reading * (0.6 + 0.4 * queries as f32)
    } else {
        reading
            + queries.next_multiple_of(QUERIES_PER_VECTOR) as f32
                * (0.1 + bytes / bytes_per_nanosecond())
    };
    let filtering =
        selection.predicate_calls as f32 * PREDICATE_CALL + space.ids.slots() as f32 * MEMBERSHIP;
    (selection.passing as f32 * each_row + filtering) / queries as f32
}

/// How many rows a scan can rank one by one, in the time that exact search of `rows` rows takes for each
/// query of a batch.
pub fn rows_worth_reading(space: SearchSpace<'_>, rows: usize) -> usize {
    let exact = 1.0 + space.points.frame.dim() as f32 / 30.0;
    (rows as f32 * exact / (SHORTLISTING + score(space, Precision::Rows))) as usize
}

/// The throughput of a batch's byte products.
fn bytes_per_nanosecond() -> f32 {
    match Level::current() {
        Level::Portable(_) => 20.0,
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => 300.0,
        _ => 100.0,
    }
}
