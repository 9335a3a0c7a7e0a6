//! Our side of `cargo xtask bench index`, on one data set. The arguments are its folder and its metric.
//!
//! It prints the records of `python/index_peers.py`, and more for the promises that no peer makes.

use std::path::{Path, PathBuf};
use std::time::Instant;

use gpu_index::array::ArrOgpuModule;
use gpu_index::array::ndarray::{Array2, ArrayView2, Axis, s};
use gpu_index::driver::Device;
use gpu_index::{GpuIndexBuilder, GpuIndexBuilderConfig, GraphIndex, Hit, Metric, SearchParams};
use serde_json::json;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const NEIGHBOURS: usize = 10;

// The sweep, as in python/index_peers.py.
const WIDTH_STEP: f64 = 1.3;
const WIDEST: usize = 5000;
const ENOUGH_RECALL: f64 = 0.99;
const SECONDS_PER_WIDTH: f64 = 0.5;

const CHURN_ROUNDS: usize = 10;
/// A round replaces one row in this many.
const CHURN_SHARE: usize = 5;

struct Set {
    folder: PathBuf,
    metric: Metric,
    queries: Array2<f32>,
    truth: Array2<i64>,
}

fn main() -> Result<()> {
    let [_, folder, metric] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("run this through `cargo xtask bench index`".into());
    };
    let folder = PathBuf::from(folder);
    let (queries, truth) = (load(&folder.join("queries.npy"))?, load(&folder.join("truth.npy"))?);
    let set = Set { folder, metric: metric.parse()?, queries, truth };
    let simd = gpu_index::driver::cpu::simd::Level::current().name();
    let (device, threads) = (Device::get(0)?.name()?, gpu_index::driver::cpu::threads::count());
    println!("{}", json!({"version": format!("on {device}, {threads} threads, {simd}")}));

    let (mut index, seconds) = set.build(1)?;
    println!("{}", json!({"build": seconds, "rows": index.len(), "dim": index.dim()}));
    println!("{}", json!({"peak": peak_bytes()}));
    set.sweep(&index)?;
    for asked in [0.95, 0.99] {
        let params = SearchParams::recall(asked as f32);
        let (recall, width) = (set.batch(&index, &params)?.0, index.width(NEIGHBOURS, &params)?);
        println!("{}", json!({"asked": asked, "delivered": recall, "at": width}));
    }
    set.churn(&mut index)?;
    drop(index);
    println!("{}", json!({"tenth": set.build(10)?.1}));
    Ok(())
}

fn load<T: gpu_index::array::Element>(path: &Path) -> Result<Array2<T>> {
    let array = ArrOgpuModule::on(&Device::cpu())?.load_as::<T>(path)?;
    let shape = (array.shape()[0] as usize, array.shape()[1] as usize);
    let values = array.to_vec()?;
    // The pool would keep the array's memory, which would count towards the peak.
    let context = array.module().context()?.clone();
    drop(array);
    context.trim_pool();
    Ok(Array2::from_shape_vec(shape, values)?)
}

/// The most memory that this process has held, on Linux.
fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

impl Set {
    fn base(&self) -> Result<Array2<f32>> {
        load(&self.folder.join("base.npy"))
    }

    /// An index of one row in `share`, and the seconds from the matrix to that.
    fn build(&self, share: usize) -> Result<(GraphIndex, f64)> {
        let base = self.base()?;
        let start = Instant::now();
        let mut builder =
            GpuIndexBuilder::new(GpuIndexBuilderConfig::default().metric(self.metric))?;
        builder.add_rows(base.slice(s![..base.nrows() / share, ..]))?;
        let adding = start.elapsed();
        drop(base);
        let start = Instant::now();
        Ok((builder.build()?, (adding + start.elapsed()).as_secs_f64()))
    }

    fn recall<'a>(&self, hits: impl Iterator<Item = &'a [Hit]>) -> f64 {
        let right = hits.zip(self.truth.rows()).map(|(hits, truth)| {
            hits.iter().filter(|hit| truth.iter().any(|&id| id as u64 == hit.id)).count()
        });
        right.sum::<usize>() as f64 / self.truth.len() as f64
    }

    /// The recall of one batch of all the queries, and its seconds.
    fn batch(&self, index: &GraphIndex, params: &SearchParams<'_>) -> Result<(f64, f64)> {
        let start = Instant::now();
        let neighbors = index.search_batch(&self.queries, NEIGHBOURS, params)?;
        let seconds = start.elapsed().as_secs_f64();
        Ok((self.recall(neighbors.iter()), seconds))
    }

    /// Widens the search until it finds enough. A width's rate is that of its fastest pass.
    fn sweep(&self, index: &GraphIndex) -> Result<()> {
        let (mut width, mut recall) = (NEIGHBOURS, 0.0);
        while recall < ENOUGH_RECALL && width <= WIDEST {
            let (mut spent, mut least) = (0.0, f64::INFINITY);
            while spent < SECONDS_PER_WIDTH {
                let seconds;
                (recall, seconds) = self.batch(index, &SearchParams::ef(width))?;
                (spent, least) = (spent + seconds, least.min(seconds));
            }
            let rate = self.queries.nrows() as f64 / least;
            println!("{}", json!({"width": width, "recall": recall, "rate": rate}));
            width = (width as f64 * WIDTH_STEP) as usize;
        }
        Ok(())
    }

    /// Removes rows and adds them again, and compares recall and size at one width.
    fn churn(&self, index: &mut GraphIndex) -> Result<()> {
        let width = index.width(NEIGHBOURS, &SearchParams::default())?.unwrap_or(WIDEST);
        let state = |index: &GraphIndex| -> Result<_> {
            let file = self.folder.join("ours.index");
            index.save(&file)?;
            let bytes = file.metadata()?.len();
            std::fs::remove_file(file)?;
            Ok((self.batch(index, &SearchParams::ef(width))?.0, bytes as f64))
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
