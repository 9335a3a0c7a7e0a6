//! `gpu-accel index info`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use gpu_accel::prelude::*;
use serde_json::json;

use super::kinds::{Index, any, approximate};
use crate::output::counted;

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
    let kind = index.kind();
    let ivf = if let Index::Ivf(ivf) = &index { Some(ivf) } else { None };
    // The other kinds were checked whole as they were opened.
    if let Some(ivf) = ivf {
        let _spinner = crate::progress::spinner("checking");
        ivf.verify()?;
    }
    let approximate_state =
        approximate!(&index, |index| (index.stats(), index.is_tuned(), index.is_frozen()));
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
        if let Some((stats, is_tuned, is_frozen)) = approximate_state {
            let width = |(recall, width)| json!({"k": NEIGHBOURS, "recall": recall, index.width_name(): width});
            report["tuned"] = is_tuned.into();
            report["frozen"] = is_frozen.into();
            report["calibration"] = widths.into_iter().map(width).collect();
            report["build"] = json!(stats);
        }
        if let Some(ivf) = ivf {
            report["lists"] = ivf.lists().into();
            report["half"] = ivf.has_half_rows().into();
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
    let Some((stats, is_tuned, is_frozen)) = approximate_state else { return Ok(()) };
    if let Some(ivf) = ivf {
        writeln!(out, "lists       {}", ivf.lists())?;
        writeln!(out, "stored as   {}", if ivf.has_half_rows() { "float16" } else { "float32" })?;
    }
    writeln!(out, "last build  {}", describe_build(stats))?;
    if ivf.is_some() && !is_tuned {
        let when = if is_frozen {
            "never: it is frozen, and searches every list"
        } else {
            "by the audits of each search"
        };
        return Ok(writeln!(out, "calibrated  {when}")?);
    }
    let queries = if is_tuned { "sample queries" } else { "its own rows" };
    let audits = if is_frozen { "and frozen" } else { "and audited in each search" };
    writeln!(out, "calibrated  on {queries}, {audits}")?;
    for (recall, width) in widths {
        let width =
            width.map_or("a scan".into(), |width| format!("{} {width}", index.width_name()));
        writeln!(out, "recall {recall:<4} {width}, for k = {NEIGHBOURS}")?;
    }
    Ok(())
}

/// The last build, in words.
pub fn describe_build(stats: &GpuIndexBuildStats) -> String {
    let device = match stats.peak_gpu_memory_bytes {
        0 => "the CPU".into(),
        _ => format!("a GPU ({:.0}% busy)", stats.gpu_utilization_pct),
    };
    format!(
        "{} in {:.2} s on {device}",
        counted(stats.vectors_indexed, "row"),
        stats.build_time_ms as f64 / 1e3
    )
}
