//! What the suites of the two approximate indexes share.

#![allow(missing_docs, reason = "the names say it all")]

use std::path::{Path, PathBuf};
use std::time::Instant;

use gpu_index::array::ArrOgpuModule;
use gpu_index::array::ndarray::{Array2, ArrayView2, Axis};
use gpu_index::driver::Device;
use gpu_index::{Hit, Metric, SearchParams, VectorIndex};
use serde_json::json;

pub type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

pub const NEIGHBOURS: usize = 10;

/// As in `python/index_peers.py`.
const SECONDS_PER_WIDTH: f64 = 0.5;

#[derive(Debug)]
pub struct Set {
    pub folder: PathBuf,
    pub metric: Metric,
    pub queries: Array2<f32>,
    pub truth: Array2<i64>,
}

impl Set {
    /// The arguments are its folder and its metric. It prints our version.
    pub fn from_arguments() -> Result<Self> {
        let [_, folder, metric] = &std::env::args().collect::<Vec<_>>()[..] else {
            return Err("run this through `cargo xtask bench`".into());
        };
        let folder = PathBuf::from(folder);
        let (queries, truth) =
            (load(&folder.join("queries.npy"))?, load(&folder.join("neighbours.npy"))?);
        let set = Self { folder, metric: metric.parse()?, queries, truth };
        let simd = gpu_index::driver::internal::simd::Level::current().name();
        let (device, threads) =
            (Device::get(0)?.name()?, gpu_index::driver::internal::threads::count());
        println!("{}", json!({"version": format!("on {device}, {threads} threads, {simd}")}));
        Ok(set)
    }

    pub fn base(&self) -> Result<Array2<f32>> {
        load(&self.folder.join("base.npy"))
    }

    pub fn recall<'a>(&self, hits: impl Iterator<Item = &'a [Hit]>) -> f64 {
        let right = hits.zip(self.truth.rows()).map(|(hits, truth)| {
            hits.iter().filter(|hit| truth.iter().any(|&id| id as u64 == hit.id)).count()
        });
        right.sum::<usize>() as f64 / self.truth.len() as f64
    }

    /// The recall of one batch of all the queries.
    pub fn batch(&self, index: &impl VectorIndex, params: &SearchParams<'_>) -> Result<f64> {
        Ok(self.recall(index.search_batch(&self.queries, NEIGHBOURS, params)?.iter()))
    }
}

pub fn load<T: gpu_index::array::Element>(path: &Path) -> Result<Array2<T>> {
    let array = ArrOgpuModule::on(&Device::cpu())?.load_as::<T>(path)?;
    let shape = (array.shape()[0] as usize, array.shape()[1] as usize);
    let values = array.to_vec()?;
    // The pool would keep the array's memory, which would count towards the peak.
    let context = array.module().context()?.clone();
    drop(array);
    context.trim_pool();
    Ok(Array2::from_shape_vec(shape, values)?)
}

/// A figure of this process's from Linux, such as `VmHWM`: the most memory that it has held.
pub fn status_bytes(name: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let figure = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(figure.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

/// The hits of all `queries` one after another, searched `batch` at a time.
pub fn search_all(
    index: &impl VectorIndex,
    queries: ArrayView2<'_, f32>,
    batch: usize,
    params: &SearchParams<'_>,
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for queries in queries.axis_chunks_iter(Axis(0), batch) {
        hits.extend(index.search_batch(queries, NEIGHBOURS, params)?.iter().flatten());
    }
    Ok(hits)
}

/// What `work` gives, and the seconds of its fastest pass.
pub fn fastest<R>(work: impl Fn() -> Result<R>) -> Result<(R, f64)> {
    let (mut spent, mut least) = (0.0, f64::INFINITY);
    loop {
        let start = Instant::now();
        let result = work()?;
        let seconds = start.elapsed().as_secs_f64();
        (spent, least) = (spent + seconds, least.min(seconds));
        if spent >= SECONDS_PER_WIDTH {
            return Ok((result, least));
        }
    }
}
