//! `gpu-accel index search`.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::kinds::{Index, any, approximate};
use super::query::Query;
use crate::output::{Found, Omissions, Outputs};
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index search corpus.index queries.npy -k 5
  gpu-accel index search corpus.index queries.npy --recall 0.99 --out ids.npy
  gpu-accel index search corpus.index queries.npy --only allowed_ids.txt")]
pub struct Arguments {
    #[command(flatten)]
    outputs: Outputs,

    #[command(flatten)]
    query: Query,
}

pub fn run(
    Arguments { query, outputs }: &Arguments,
    json: bool,
    out: &mut impl Write,
) -> Result<()> {
    outputs.check(&query.paths())?;
    let mut opened = query.open()?;
    let params = opened.params(query.effort());

    let spinner = progress::spinner("searching");
    let start = Instant::now();
    let neighbors = opened.search_latest(&query.index, query.k.get(), &params)?;
    let seconds = start.elapsed().as_secs_f64();
    drop(spinner);

    let index = &opened.index;
    let file = &opened.queries.file;
    let (rows, dim, metric) =
        any!(&opened.index, |index| (index.len(), index.dim(), index.metric()));
    let measured = approximate!(index, |index| index.measured_recall(query.k.get(), &params));
    let report = json!({
        "seconds": seconds,
        "rows": rows,
        "queries": neighbors.len(),
        "dimension": dim,
        "k": neighbors.k(),
        "metric": metric.to_string(),
        index.width_name(): index.width(neighbors.k(), &params)?,
        "measured_recall": measured.transpose()?.flatten(),
    });
    let label = |id| any!(&opened.index, |index| index.label(id));
    let found = Found { neighbors: &neighbors, query_labels: file.labels(), label: &label };
    outputs.write(&found, report, &Omissions::of("query_", file), json, out)
}
