//! `gpu-accel index info`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use gpu_accel::prelude::*;
use serde_json::json;

use super::kinds::{Index, any};

const NEIGHBOURS: usize = 10;
const RECALLS: [f64; 3] = [0.9, 0.95, 0.99];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index info corpus.index
  gpu-accel index info corpus.index --json")]
pub struct Arguments {
    /// A saved index.
    index: PathBuf,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let (index, bytes) = Index::open(&arguments.index)?;
    let (rows, dim, names, metric) =
        any!(&index, |index| (index.len(), index.dim(), index.column_names(), index.metric()));
    let kind = if index.graph().is_some() { "graph" } else { "flat" };
    let mut widths = Vec::new();
    for recall in RECALLS {
        widths.push((recall, index.width(NEIGHBOURS, &SearchParams::recall(recall as f32))?));
    }
    if json {
        let mut report = json!({
            "kind": kind,
            "rows": rows,
            "dimension": dim,
            "column_names": names,
            "metric": metric.to_string(),
            "bytes": bytes,
        });
        if let Some(graph) = index.graph() {
            let width = |(recall, width)| json!({"k": NEIGHBOURS, "recall": recall, "ef": width});
            report["tuned"] = graph.is_tuned().into();
            report["frozen"] = graph.is_frozen().into();
            report["calibration"] = widths.into_iter().map(width).collect();
            report["build"] = json!(graph.stats());
        }
        return Ok(writeln!(out, "{report}")?);
    }
    writeln!(out, "kind        {kind}")?;
    writeln!(out, "rows        {rows}")?;
    writeln!(out, "dimension   {dim}")?;
    if let Some(names) = names {
        writeln!(out, "columns     {names:?}")?;
    }
    writeln!(out, "metric      {metric}")?;
    writeln!(out, "file        {bytes} bytes, checksums right")?;
    let Some(index) = index.graph() else { return Ok(()) };
    writeln!(out, "last build  {}", build(index))?;
    let queries = if index.is_tuned() { "sample queries" } else { "its own rows" };
    let audits = if index.is_frozen() { "and frozen" } else { "and audited in each search" };
    writeln!(out, "calibrated  on {queries}, {audits}")?;
    for (recall, width) in widths {
        let width = width.map_or("a scan".into(), |width| format!("ef {width}"));
        writeln!(out, "recall {recall:<4} {width}, for k = {NEIGHBOURS}")?;
    }
    Ok(())
}

/// The last build, in words.
pub fn build(index: &GraphIndex) -> String {
    let stats = index.stats();
    let device = match stats.peak_gpu_memory_bytes {
        0 => "the CPU".into(),
        _ => format!("a GPU ({:.0}% busy)", stats.gpu_utilization_pct),
    };
    format!(
        "{} rows in {:.2} s on {device}",
        stats.vectors_indexed,
        stats.build_time_ms as f64 / 1e3
    )
}
