//! `gpu-accel search`: exact nearest neighbours of the rows of one file among those of another.
//!
//! The base is searched a block of rows at a time, so the memory in use does not grow with it.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use gpu_accel::array::VectorFile;
use gpu_accel::prelude::*;
use serde_json::json;

use crate::input::{self, Reading};
use crate::output::{Found, Outputs};
use crate::progress;

/// 192 MiB of `f32`. Each block must find a nearest `k` of its own, which in smaller ones would show.
const BLOCK_VALUES: usize = 48 << 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel search corpus.npy queries.npy -k 5
  gpu-accel search sift_base.fvecs sift_query.fvecs --out ids.npy --distances distances.npy
  gpu-accel search glove.txt words.csv --metric cosine --out neighbours.csv
  gpu-accel search model.safetensors queries.npz --tensor embeddings --json

Files may be .npy, .npz, .safetensors, .fvecs, .ivecs, .bvecs, .fbin, .ibin, .u8bin, .i8bin,
word2vec or GloVe text, CSV or TSV.")]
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
    outputs.check(&[&arguments.base, &arguments.queries])?;
    let mut base = reading.open(&arguments.base)?;
    let (path, tensor) = (&arguments.queries, arguments.query_tensor.as_deref());
    let mut queries = reading.open_second(&base, path, tensor, |options| {
        let queries = VectorFile::open_with(path, options)?;
        input::expect_dim(&queries, base.dim(), base.path()).map(|()| queries)
    })?;

    let (neighbors, time) = search(&mut base, &mut queries, k.get(), *metric)?;

    let report = json.then(|| {
        json!({
            "seconds": time.as_secs_f64(),
            "rows": base.rows(),
            "queries": neighbors.len(),
            "dimension": base.dim(),
            "k": neighbors.k(),
            "metric": metric.to_string(),
        })
    });
    let label = |id| base.labels().map(|labels| labels[id as usize].as_str());
    let found = Found { neighbors: &neighbors, query_labels: queries.labels(), label: &label };
    outputs.write(&found, report, out)
}

/// The neighbours, and the time that finding them took, without that of reading.
fn search(
    base: &mut VectorFile,
    queries: &mut VectorFile,
    k: usize,
    metric: Metric,
) -> Result<(Neighbors, Duration)> {
    let (wanted, rows, step) =
        (input::whole_like(queries, base)?, base.rows(), BLOCK_VALUES.div_ceil(base.dim()));
    let (mut nearest, mut time) = (Neighbors::new(queries.rows(), k.min(rows))?, Duration::ZERO);
    let bar = progress::bar("searching", rows as u64);
    // Even an empty base is searched once, which is what finds out whether the device can be used.
    for first in (0..rows.max(1)).step_by(step) {
        let block = input::block(base, first..rows.min(first + step))?;
        let start = Instant::now();
        let found = knn(block.view(), wanted.view(), k, metric).map_err(|error| match error {
            GpuError::NotFinite { matrix: "base", .. } => input::in_file(error, base, first),
            _ => input::in_file(error, queries, 0),
        })?;
        merge(&mut nearest, &found, first as u64);
        time += start.elapsed();
        bar.inc(block.view().nrows() as u64);
    }
    Ok((nearest, time))
}

/// Keeps the nearest of both. The ids of `found` count from row `first`.
fn merge(nearest: &mut Neighbors, found: &Neighbors, first: u64) {
    let (k, mut both) = (nearest.k().max(1), Vec::new());
    for (kept, new) in nearest.hits_mut().chunks_mut(k).zip(found) {
        both.clear();
        both.extend(
            new.iter().map(|&hit| Hit { id: first + hit.id, ..hit }).chain(kept.iter().copied()),
        );
        // The stable sort merges two sorted runs in one pass.
        both.sort_by(Hit::rank);
        kept.copy_from_slice(&both[..k]);
    }
}
