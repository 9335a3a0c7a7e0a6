//! `gpu-accel search`: exact nearest neighbours of the rows of one file among those of another.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result, bail, ensure};
use gpu_accel::array::Element;
use gpu_accel::ndarray::ArrayView2;
use gpu_accel::prelude::*;
use serde_json::json;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel search corpus.npy queries.npy -k 5
  gpu-accel search corpus.npy queries.npy --metric cosine --out ids.npy --distances distances.npy")]
pub struct Arguments {
    /// The rows to search among: a .npy matrix of any real type.
    base: PathBuf,

    /// The rows to search for: a .npy matrix, or one vector.
    queries: PathBuf,

    /// The neighbours to find for each query.
    #[arg(short, default_value = "10")]
    k: NonZeroUsize,

    /// l2 (Euclidean), cosine (1 - cos) or ip (the inner product, negated). Lower is nearer.
    #[arg(long, default_value = "l2")]
    metric: Metric,

    /// Save the neighbours' row numbers as int64, one row for each query, and print no table.
    #[arg(long, value_name = "IDS.npy")]
    out: Option<PathBuf>,

    /// Save their distances as float32, in the same shape.
    #[arg(long, value_name = "DISTANCES.npy")]
    distances: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    check_outputs(arguments)?;
    // The files stay on the host, so that the search can choose its device and need not fit a GPU.
    let host = ArrOgpuModule::on(&Device::cpu())?;
    let (base, queries) = (host.load(&arguments.base)?, host.load(&arguments.queries)?);
    let (base, queries) = (rows(&base, &arguments.base)?, rows(&queries, &arguments.queries)?);
    ensure!(
        base.ncols() == queries.ncols(),
        "the rows of {} have {} values, and those of {} have {}",
        arguments.base.display(),
        base.ncols(),
        arguments.queries.display(),
        queries.ncols(),
    );

    let start = Instant::now();
    let neighbors =
        knn(base, queries, arguments.k.get(), arguments.metric).map_err(|error| match error {
            GpuError::NotFinite { matrix, row } => {
                let path = if matrix == "base" { &arguments.base } else { &arguments.queries };
                anyhow::anyhow!(
                    "row {row} of {} holds NaN, an infinity or a value too large for float32",
                    path.display()
                )
            }
            other => other.into(),
        })?;
    let seconds = start.elapsed().as_secs_f64();

    if let Some(path) = &arguments.out {
        save(&host, &neighbors, |hit| hit.id as i64, path)?;
    }
    if let Some(path) = &arguments.distances {
        save(&host, &neighbors, |hit| hit.distance, path)?;
    }
    if json {
        let mut report = json!({
            "seconds": seconds,
            "rows": base.nrows(),
            "queries": neighbors.len(),
            "dimension": base.ncols(),
            "k": neighbors.k(),
            "metric": arguments.metric.to_string(),
        });
        if arguments.out.is_none() {
            report["neighbors"] = json!(neighbors.iter().collect::<Vec<_>>());
        }
        writeln!(out, "{report}")?;
    } else if arguments.out.is_none() {
        print_table(&neighbors, out)?;
    }
    Ok(())
}

/// Refuses, before the long part, an output that would be lost or would overwrite another file in use.
fn check_outputs(arguments: &Arguments) -> Result<()> {
    let resolve = |path: &Path| {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        path.canonicalize().or_else(|_| {
            Ok::<_, std::io::Error>(
                folder.canonicalize()?.join(path.file_name().unwrap_or_default()),
            )
        })
    };
    let mut taken: Vec<_> =
        [&arguments.base, &arguments.queries].into_iter().flat_map(|path| resolve(path)).collect();
    for path in arguments.out.iter().chain(&arguments.distances) {
        let resolved = resolve(path)
            .map_err(|error| anyhow::anyhow!("cannot write {}: {error}", path.display()))?;
        ensure!(
            !taken.contains(&resolved),
            "{} is named twice: give each output a file of its own",
            path.display()
        );
        taken.push(resolved);
    }
    Ok(())
}

fn rows<'a>(array: &'a GpuArray, path: &Path) -> Result<ArrayView2<'a, f32>> {
    let shape = match array.shape()[..] {
        [dim] => (1, dim as usize),
        [rows, dim] => (rows as usize, dim as usize),
        _ => bail!(
            "{} has the shape {:?}, and a search needs one row for each vector",
            path.display(),
            array.shape()
        ),
    };
    Ok(ArrayView2::from_shape(
        shape,
        array.as_device_slice()?.as_host().context("the file is not on the host")?,
    )?)
}

fn save<T: Element>(
    host: &ArrOgpuModule,
    neighbors: &Neighbors,
    field: fn(&Hit) -> T,
    path: &Path,
) -> Result<()> {
    let values: Vec<_> = neighbors.iter().flatten().map(field).collect();
    Ok(host
        .array_from_slice(&values, &[neighbors.len() as u32, neighbors.k() as u32])?
        .save(path)?)
}

fn print_table(neighbors: &Neighbors, out: &mut impl Write) -> Result<()> {
    writeln!(out, "{:>8} {:>5} {:>10}  distance", "query", "rank", "id")?;
    for (query, hits) in neighbors.iter().enumerate() {
        for (rank, Hit { id, distance }) in (1..).zip(hits) {
            writeln!(out, "{query:>8} {rank:>5} {id:>10}  {distance:?}")?;
        }
    }
    Ok(())
}
