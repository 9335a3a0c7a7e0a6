//! `gpu-accel search`: exact nearest neighbours of the rows of one file among those of another.
//!
//! The base is searched a block of rows at a time, so the memory in use does not grow with it.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use gpu_accel::array::VectorFile;
use gpu_accel::ops::BlockSearch;
use gpu_accel::ops::internal::NeighborsExt;
use gpu_accel::prelude::*;
use serde_json::json;

use crate::input::{self, Inputs, Reading};
use crate::output::{Found, Omissions, Outputs};
use crate::progress;

/// Each block has its own top-k selection, whose cost would show with smaller blocks.
const BLOCK_BYTES: usize = 192 << 20;
/// If the base's labels take more memory than this, only the hits' labels are read, after the search.
const LABEL_BYTES: usize = 32 << 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel search corpus.npy queries.npy -k 5
  gpu-accel search sift_base.fvecs sift_query.fvecs --out ids.npy --distances distances.npy
  gpu-accel search glove.txt words.csv --metric cosine --out neighbours.csv
  gpu-accel search shards/ queries.jsonl.gz --tensor embedding --json
  gpu-accel search glove-100-angular.hdf5 glove-100-angular.hdf5 --tensor train --query-tensor test

Files may be .npy, .npz, .safetensors, HDF5, Parquet or a folder of it, .fvecs, .ivecs, .bvecs, .fbin,
.ibin, .u8bin, .i8bin, word2vec, GloVe, JSON Lines, CSV or TSV. Text may be in gzip.")]
pub struct Arguments {
    /// The rows to search among. They need not fit in memory.
    base: PathBuf,

    /// The rows to search for, or one vector.
    queries: PathBuf,

    /// The neighbours to find for each query.
    #[arg(short, default_value = "10")]
    k: NonZeroUsize,

    /// l2 (Euclidean), cosine (1 - cos) or ip (the inner product, negated). Lower is nearer.
    #[arg(long, default_value = "l2")]
    metric: Metric,

    /// A file of ids. Only those rows are searched: by a table's column `id`, or else by row number.
    #[arg(long, value_name = "IDS")]
    only: Option<PathBuf>,

    #[command(flatten)]
    outputs: Outputs,

    #[command(flatten)]
    reading: Reading,

    /// The tensor to read from QUERIES, if it is not the one that --tensor names.
    #[arg(long, value_name = "NAME")]
    query_tensor: Option<String>,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let Arguments { k, metric, outputs, reading, .. } = arguments;
    let paths = [&arguments.base, &arguments.queries].into_iter().chain(&arguments.only);
    let paths: Vec<_> = paths.map(PathBuf::as_path).collect();
    outputs.check(&paths)?;
    let mut inputs = Inputs::default();
    let mut base = inputs.vectors(&arguments.base, &reading.options().label_memory(LABEL_BYTES))?;
    let mut queries =
        inputs.queries(&arguments.queries, &base, reading, arguments.query_tensor.as_deref())?;
    let only = match &arguments.only {
        Some(path) => Some(rows_with_ids(&base, inputs.ids(path)?)?),
        None => None,
    };

    let (neighbors, time) = search(&mut base, &mut queries, only.as_deref(), k.get(), *metric)?;
    let hit_labels =
        if outputs.has_labels() { read_labels(&base, &neighbors)? } else { HashMap::new() };
    inputs.expect_unchanged()?;

    let report = json!({
        "seconds": time.as_secs_f64(),
        "rows": base.rows(),
        "queries": neighbors.len(),
        "dimension": base.dim(),
        "k": neighbors.k(),
        "metric": metric.to_string(),
    });
    let label = |id| match base.labels() {
        Some(labels) => Some(labels[id as usize].as_str()),
        None => hit_labels.get(&id).map(String::as_str),
    };
    let found = Found { neighbors: &neighbors, query_labels: queries.labels(), label: &label };
    let omissions = [Omissions::of("", &base), Omissions::of("query_", &queries)];
    outputs.write(&found, report, omissions.iter().flatten(), json, out)
}

/// The numbers of the rows that have `ids`, in order. An id that no row has is ignored.
fn rows_with_ids(base: &VectorFile, ids: Vec<u64>) -> Result<Vec<usize>> {
    let ids = BTreeSet::from_iter(ids);
    Ok(match base.read_ids()? {
        Some(own) => (0..own.len()).filter(|&row| ids.contains(&own[row])).collect(),
        None => ids.range(..base.rows() as u64).map(|&id| id as usize).collect(),
    })
}

/// The neighbours, and the time that finding them took, not counting reading.
fn search(
    base: &mut VectorFile,
    queries: &mut VectorFile,
    only: Option<&[usize]>,
    k: usize,
    metric: Metric,
) -> Result<(Neighbors, Duration)> {
    let query_rows = input::read_all(queries)?;
    let rows = base.rows();
    let mut search = BlockSearch::new(query_rows.view(), k, metric)
        .map_err(|error| input::in_file(error, queries, 0))?;
    // A block of `f64` gets a rounded copy.
    let value_bytes = size_of::<f32>() + if base.fits_f32() { 0 } else { size_of::<f64>() };
    let copies = if only.is_some() { 2 } else { 1 };
    let step = (BLOCK_BYTES / copies / value_bytes).div_ceil(base.dim());
    let bar = progress::bar("searching", rows as u64);
    let mut time = Duration::ZERO;
    // Even an empty base is searched once, which is what finds out whether the device can be used.
    for first in (0..rows.max(1)).step_by(step) {
        let end = rows.min(first + step);
        let mut block = input::read_block(base, first..end)?;
        let start = Instant::now();
        let kept = only.map(|only| rows_in_block(only, first, end));
        if let Some(kept) = &kept {
            block = block.select(kept);
        }
        search.push(block.view()).map_err(|mut error| {
            if let (GpuError::NotFinite { row, .. }, Some(kept)) = (&mut error, &kept) {
                *row = kept[*row];
            }
            input::in_file(error, base, first)
        })?;
        time += start.elapsed();
        bar.set_position(end as u64);
    }
    let mut neighbors = search.finish()?;
    if let Some(only) = only {
        neighbors.hits_mut().iter_mut().for_each(|hit| hit.id = only[hit.id as usize] as u64);
    }
    Ok((neighbors, time))
}

/// Those of the sorted `rows` that are in `first..end`, counted from `first`.
fn rows_in_block(rows: &[usize], first: usize, end: usize) -> Vec<usize> {
    let within = rows.partition_point(|&row| row < first)..rows.partition_point(|&row| row < end);
    rows[within].iter().map(|row| row - first).collect()
}

/// The labels of the hits, if the base has labels that it has not kept.
fn read_labels(base: &VectorFile, neighbors: &Neighbors) -> Result<HashMap<u64, String>> {
    if base.labels().is_some() || !base.has_labels() {
        return Ok(HashMap::new());
    }
    let _spinner = progress::spinner("reading labels");
    let distinct: BTreeSet<_> = neighbors.iter().flatten().map(|hit| hit.id).collect();
    let rows: Vec<_> = distinct.into_iter().collect();
    let labels = base.read_labels(&rows)?.unwrap_or_default();
    Ok(rows.into_iter().zip(labels).collect())
}
