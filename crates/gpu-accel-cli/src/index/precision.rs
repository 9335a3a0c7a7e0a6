//! An index holds `f32`. These checks refuse `f64` rows and queries whose neighbours would change by rounding.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, ensure};
use gpu_accel::array::VectorFile;
use gpu_accel::ndarray::{Array2, ArrayView1, Axis};
use gpu_accel::ops::{F32_CHECK_QUERIES, MAX_MISRANKED_IN_F32, misranked_in_f32};
use gpu_accel::prelude::*;

/// Enough of a query's neighbours in an index to hold its true first few.
const CANDIDATES: usize = 32;

/// For rows that are to make up an index.
pub fn check_rows(rows: &Array2<f64>, metric: Metric, file: &VectorFile) -> Result<()> {
    check(rows, &sample(rows), metric, file)
}

/// For queries of `index`.
pub fn check_queries(
    queries: &Array2<f64>,
    index: &impl VectorIndex,
    file: &VectorFile,
) -> Result<()> {
    let (queries, mut base) = (sample(queries), Array2::zeros((0, queries.ncols())));
    append_neighbours(&mut base, &queries, index, &[])?;
    check(&base, &queries, index.metric(), file)
}

/// For rows that have just been added to `index` under `ids`.
pub fn check_added(
    mut rows: Array2<f64>,
    ids: &[u64],
    index: &impl VectorIndex,
    file: &VectorFile,
) -> Result<()> {
    let queries = sample(&rows);
    append_neighbours(&mut rows, &queries, index, ids)?;
    check(&rows, &queries, index.metric(), file)
}

fn sample(rows: &Array2<f64>) -> Array2<f64> {
    let step = rows.nrows().div_ceil(F32_CHECK_QUERIES).max(1);
    let chosen: Vec<_> = (0..rows.nrows()).step_by(step).collect();
    rows.select(Axis(0), &chosen)
}

/// Appends the index's rows that are near `queries` to `rows`, leaving out the ids in `except`.
fn append_neighbours(
    rows: &mut Array2<f64>,
    queries: &Array2<f64>,
    index: &impl VectorIndex,
    except: &[u64],
) -> Result<()> {
    let rounded = queries.mapv(|value| value as f32);
    let found = index.search_batch(&rounded, CANDIDATES, &SearchParams::ef(CANDIDATES))?;
    let except: HashSet<_> = except.iter().collect();
    let ids: BTreeSet<_> =
        found.iter().flatten().map(|hit| hit.id).filter(|id| !except.contains(id)).collect();
    for id in ids {
        rows.push_row(ArrayView1::from(&*index.row(id)?).mapv(f64::from).view())?;
    }
    Ok(())
}

fn check(
    base: &Array2<f64>,
    queries: &Array2<f64>,
    metric: Metric,
    file: &VectorFile,
) -> Result<()> {
    let misranked = misranked_in_f32(base.view(), queries.view(), metric)?;
    let largest = queries.fold(0f64, |largest, value| largest.max(value.abs())) as f32;
    ensure!(
        misranked <= MAX_MISRANKED_IN_F32,
        "{}: an index holds float32, whose values near {largest:e} are {:.1e} apart, and that would make {:.0}% of \
         the neighbours of these rows wrong; subtract a common origin from all rows and queries, or use `search`, \
         which keeps float64",
        file.path().display(),
        largest.next_up() - largest,
        100.0 * misranked
    );
    Ok(())
}
