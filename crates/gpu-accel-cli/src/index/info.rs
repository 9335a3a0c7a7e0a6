//! `gpu-accel index info`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use gpu_accel::prelude::*;
use serde_json::json;

const NEIGHBOURS: usize = 10;
const RECALLS: [f64; 3] = [0.9, 0.95, 0.99];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index info corpus.index
  gpu-accel index info corpus.index --json")]
pub struct Arguments {
    /// A file from `index build`.
    index: PathBuf,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let (index, bytes) = super::open(&arguments.index)?;
    let mut widths = Vec::new();
    for recall in RECALLS {
        widths.push((recall, index.width(NEIGHBOURS, &SearchParams::recall(recall as f32))?));
    }
    if json {
        let width = |(recall, width)| json!({"k": NEIGHBOURS, "recall": recall, "ef": width});
        let report = json!({
            "rows": index.len(),
            "dimension": index.dim(),
            "column_names": index.column_names(),
            "metric": index.metric().to_string(),
            "tuned": index.is_tuned(),
            "frozen": index.is_frozen(),
            "bytes": bytes,
            "calibration": Vec::from_iter(widths.into_iter().map(width)),
            "build": index.stats(),
        });
        return Ok(writeln!(out, "{report}")?);
    }
    writeln!(out, "rows        {}", index.len())?;
    writeln!(out, "dimension   {}", index.dim())?;
    if let Some(names) = index.column_names() {
        writeln!(out, "columns     {names:?}")?;
    }
    writeln!(out, "metric      {}", index.metric())?;
    writeln!(out, "file        {bytes} bytes, checksums right")?;
    writeln!(out, "last build  {}", build(&index))?;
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
