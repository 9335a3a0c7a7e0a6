//! Our side of `cargo xtask bench index`, on one data set. The arguments are its folder and its metric.
//!
//! It prints the records of `python/index_peers.py`, and more for the promises that no peer makes.

use std::ops::Deref;
use std::time::Instant;

use gpu_benches::index::{NEIGHBOURS, Result, Set, fastest, load, search_all, status_bytes};
use gpu_index::array::ndarray::{Array2, ArrayView2, Axis, s};
use gpu_index::ops::FlatIndex;
use gpu_index::{
    GpuError, GpuIndexBuilder, GpuIndexBuilderConfig, GraphIndex, Hit, IdSet, SearchParams,
    VectorIndex,
};
use serde_json::json;

// The sweep, as in python/index_peers.py.
const WIDTH_STEP: f64 = 1.3;
const WIDEST: usize = 5000;
const ENOUGH_RECALL: f64 = 0.99;

// The filters, as there.
const FILTER_SHARES: [f64; 5] = [0.5, 0.1, 0.01, 0.001, 0.0001];
const FILTERED_QUERIES: usize = 200;
/// A default search is timed after at least this many of its queries.
const SETTLING_QUERIES: usize = 1000;

const SINGLE_UPDATES: usize = 2000;
const CHURN_ROUNDS: usize = 10;
/// A round replaces one row in this many, which is done in place.
const CHURN_SHARE: usize = 40;

fn main() -> Result<()> {
    let set = Contest(Set::from_arguments()?);
    let (mut index, seconds) = set.build(1, None)?;
    println!("{}", json!({"build": seconds, "rows": index.len(), "dim": index.dim()}));
    println!("{}", json!({"peak": status_bytes("VmHWM")}));
    set.sweep(&index, "")?;
    for asked in [0.95, 0.99] {
        let params = SearchParams::recall(asked as f32);
        let (recall, width) = (set.batch(&index, &params)?, index.width(NEIGHBOURS, &params)?);
        println!("{}", json!({"asked": asked, "delivered": recall, "at": width}));
    }
    let mut flat = FlatIndex::from_rows(&set.base()?, set.metric)?;
    set.compare_with_flat("all rows", &index, &flat, &SearchParams::default())?;
    set.filters(&index, &flat)?;
    set.churn(&mut index)?;
    set.single_updates(&mut index)?;
    set.remove_topics(&mut index, &mut flat)?;
    drop((index, flat));
    if let Ok(sample) = load(&set.folder.join("sample.npy")) {
        let (index, seconds) = set.build(1, Some(&sample))?;
        println!("{}", json!({"tuned_build": seconds}));
        set.sweep(&index, "tuned_")?;
    }
    println!("{}", json!({"tenth": set.build(10, None)?.1}));
    Ok(())
}

/// The graph's measurements on a set.
struct Contest(Set);

impl Deref for Contest {
    type Target = Set;

    fn deref(&self) -> &Set {
        &self.0
    }
}

impl Contest {
    /// An index of one row in `share`, and the seconds from the matrix to that.
    fn build(&self, share: usize, sample: Option<&Array2<f32>>) -> Result<(GraphIndex, f64)> {
        let base = self.base()?;
        let start = Instant::now();
        let mut builder =
            GpuIndexBuilder::new(GpuIndexBuilderConfig::default().metric(self.metric))?;
        builder.add_rows(base.slice(s![..base.nrows() / share, ..]))?;
        sample.map_or(Ok(()), |sample| builder.sample_queries(sample))?;
        let adding = start.elapsed();
        drop(base);
        let start = Instant::now();
        Ok((builder.build()?, (adding + start.elapsed()).as_secs_f64()))
    }

    /// Widens the search until it finds enough. A width's rate is that of its fastest pass.
    fn sweep(&self, index: &GraphIndex, prefix: &str) -> Result<()> {
        let (mut width, mut recall) = (NEIGHBOURS, 0.0);
        while recall < ENOUGH_RECALL && width <= WIDEST {
            let params = SearchParams::ef(width);
            let (neighbors, seconds) =
                fastest(|| Ok(index.search_batch(&self.queries, NEIGHBOURS, &params)?))?;
            recall = self.recall(neighbors.iter());
            let rate = self.queries.nrows() as f64 / seconds;
            println!(
                "{}",
                json!({"width": width, format!("{prefix}recall"): recall, format!("{prefix}rate"): rate})
            );
            width = (width as f64 * WIDTH_STEP) as usize;
        }
        Ok(())
    }

    /// The ids of the first `share` of the rows, in the order called `name`.
    fn first_rows(&self, name: &str, share: f64) -> Result<Vec<u64>> {
        let order: Array2<i64> = load(&self.folder.join(format!("order-{name}.npy")))?;
        let count = ((share * order.len() as f64) as usize).max(NEIGHBOURS);
        Ok(order.iter().take(count).map(|&row| row as u64).collect())
    }

    fn filters(&self, index: &GraphIndex, flat: &FlatIndex) -> Result<()> {
        for (name, share) in ["random", "topic"]
            .into_iter()
            .flat_map(|name| FILTER_SHARES.map(|share| (name, share)))
        {
            let (case, ids) =
                (format!("{name} {share}"), IdSet::from_iter(self.first_rows(name, share)?));
            let rate =
                self.compare_with_flat(&case, index, flat, &SearchParams::default().only(&ids))?;
            println!("{}", json!({"filter": case, "filtered_rate": rate}));
        }
        Ok(())
    }

    /// Removes a tenth of the rows, in whole topics.
    fn remove_topics(&self, index: &mut GraphIndex, flat: &mut FlatIndex) -> Result<()> {
        let ids = self.first_rows("topic", 0.1)?;
        index.remove(&ids)?;
        flat.remove(&ids)?;
        self.compare_with_flat("removals", index, flat, &SearchParams::default()).map(drop)
    }

    /// Times both indexes on a batch, and on one query at a time. Gives the graph's rate for the batch.
    fn compare_with_flat(
        &self,
        case: &str,
        index: &GraphIndex,
        flat: &FlatIndex,
        params: &SearchParams<'_>,
    ) -> Result<f64> {
        let (queries, mut rate) = (self.queries.slice(s![..FILTERED_QUERIES, ..]), 0.0);
        for batch in [1, FILTERED_QUERIES] {
            let others = self.queries.slice(s![FILTERED_QUERIES.., ..]);
            search_all(index, others.slice(s![..SETTLING_QUERIES, ..]), batch, params)?;
            let (found, seconds) = fastest(|| search_all(index, queries, batch, params))?;
            let (truth, flat_seconds) = fastest(|| search_all(flat, queries, batch, params))?;
            let is_right =
                |(hit, truth): (&Hit, &[Hit])| hit.distance <= truth[NEIGHBOURS - 1].distance;
            let pairs = found.chunks(NEIGHBOURS).zip(truth.chunks(NEIGHBOURS));
            let right = pairs
                .flat_map(|(hits, truth)| hits.iter().map(move |hit| (hit, truth)))
                .filter(|&it| is_right(it));
            let (recall, ratio) =
                (right.count() as f64 / truth.len() as f64, seconds / flat_seconds);
            println!(
                "{}",
                json!({"case": case, "batch": batch, "over_flat": ratio, "default_recall": recall})
            );
            rate = FILTERED_QUERIES as f64 / seconds;
        }
        Ok(rate)
    }

    /// Adds, replaces and removes rows one at a time, with a reader, so that each update copies what it
    /// changes. The first adds find no free slot.
    fn single_updates(&self, index: &mut GraphIndex) -> Result<()> {
        let (base, _reader, mut seconds) = (self.base()?, index.reader(), Vec::new());
        let new_ids = (base.nrows() as u64..).take(self.queries.nrows());
        let mut time = |update: &mut dyn FnMut() -> Result<(), GpuError>| {
            let start = Instant::now();
            update().map(|()| seconds.push(start.elapsed().as_secs_f64()))
        };
        for (id, row) in new_ids.clone().zip(self.queries.rows()) {
            time(&mut || index.add([id], row))?;
        }
        for &id in self.first_rows("random", 1.0)?.iter().take(SINGLE_UPDATES) {
            time(&mut || index.upsert([id], base.row(id as usize)))?;
        }
        for id in new_ids {
            time(&mut || index.remove([id]))?;
        }
        seconds.sort_by(f64::total_cmp);
        println!(
            "{}",
            json!({"median_update": seconds[seconds.len() / 2], "slowest_update": seconds.last()})
        );
        Ok(())
    }

    /// Removes rows and adds them again, and compares recall and size at one width.
    fn churn(&self, index: &mut GraphIndex) -> Result<()> {
        let width = index.width(NEIGHBOURS, &SearchParams::default())?.unwrap_or(10 * NEIGHBOURS);
        let state = |index: &GraphIndex| -> Result<_> {
            let file = self.folder.join("ours.index");
            index.save(&file)?;
            let bytes = file.metadata()?.len();
            std::fs::remove_file(file)?;
            Ok((self.batch(index, &SearchParams::ef(width))?, bytes as f64))
        };
        let (base, before) = (self.base()?, state(index)?);
        let mut rows: Vec<usize> = (0..base.nrows()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..CHURN_ROUNDS {
            random.shuffle(&mut rows);
            replace(index, base.view(), &rows[..rows.len() / CHURN_SHARE])?;
        }
        let after = state(index)?;
        println!(
            "{}",
            json!({"fresh": before.0, "churned": after.0, "growth": after.1 / before.1})
        );
        Ok(())
    }
}

fn replace(index: &mut GraphIndex, base: ArrayView2<'_, f32>, rows: &[usize]) -> Result<()> {
    let ids = rows.iter().map(|&row| row as u64);
    index.remove(ids.clone())?;
    Ok(index.add(ids, &base.select(Axis(0), rows))?)
}
