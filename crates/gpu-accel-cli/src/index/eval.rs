//! `gpu-accel index eval`: the recall that an index really gives, against exact search.

use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_accel::prelude::*;
use serde_json::{Value, json};

use super::kinds::{Index, any};
use super::query::Query;
use crate::output::{Omissions, counted};
use crate::progress;

/// What `SearchParams::default` aims for.
const DEFAULT_RECALL: f32 = 0.95;
/// Shown beside the default, unless a setting is given.
const OTHER_RECALLS: [f32; 2] = [0.9, 0.99];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index eval corpus.index queries.npy
  gpu-accel index eval corpus.index queries.npy -k 100 --ef 400 --json")]
pub struct Arguments {
    #[command(flatten)]
    query: Query,
}

pub fn run(Arguments { query }: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let opened = query.open()?;
    let index = &opened.index;
    let file = &opened.queries.file;
    ensure!(
        !any!(&opened.index, |index| index.is_empty()),
        "{} has no rows, so it has no recall",
        query.index.display()
    );
    ensure!(file.rows() > 0, "{} has no rows to measure with", query.queries.display());

    let spinner = progress::spinner("measuring");
    let truth = opened.search(query.k.get(), &opened.params(SearchParams::recall(1.0)))?;
    ensure!(
        truth.k() > 0,
        "none of those ids is in {}, so there is no recall",
        query.index.display()
    );
    let measure = |asked: Option<f32>, effort: SearchParams<'static>| -> Result<Value> {
        let params = opened.params(effort);
        let start = Instant::now();
        let found = opened.search(query.k.get(), &params)?;
        let seconds = start.elapsed().as_secs_f64().max(1e-9);
        // Going through text prints 0.95 as that, and not as the nearest `f32`.
        let asked = asked.map(|asked| asked.to_string().parse::<f64>()).transpose()?;
        Ok(json!({
            "asked": asked,
            index.width_name(): index.width(found.k(), &params)?,
            "recall": recall(&found, &truth),
            "seconds": seconds,
            "queries_per_second": found.len() as f64 / seconds,
        }))
    };
    let asked =
        if query.width().is_none() { Some(query.recall.unwrap_or(DEFAULT_RECALL)) } else { None };
    let mut report = measure(asked, query.effort())?;
    let mut lines = vec![report.clone()];
    if query.width().is_none() && query.recall.is_none() {
        let [lower, higher] =
            OTHER_RECALLS.map(|value| measure(Some(value), SearchParams::recall(value)));
        lines = vec![lower?, report.clone(), higher?];
    }
    drop(spinner);

    let omissions = Omissions::of("query_", file);
    if json {
        omissions.iter().for_each(|omissions| omissions.add_to(&mut report));
        report["k"] = truth.k().into();
        report["queries"] = truth.len().into();
        report["settings"] = lines.into();
        return Ok(writeln!(out, "{report}")?);
    }
    let queries = counted(truth.len(), "query");
    writeln!(out, "Recall at {} over {queries}, against exact search:", truth.k())?;
    writeln!(out, "{:>6} {:>7} {:>7} {:>10}", "asked", index.width_name(), "recall", "queries/s")?;
    for line in &lines {
        let number_or = |key: &str, absent: &str| {
            line[key].as_f64().map_or(absent.into(), |value| value.to_string())
        };
        let [recall, rate] =
            ["recall", "queries_per_second"].map(|key| line[key].as_f64().unwrap_or(0.0));
        writeln!(
            out,
            "{:>6} {:>7} {recall:>7.4} {rate:>10.0}",
            number_or("asked", "-"),
            number_or(index.width_name(), "scan")
        )?;
    }
    Ok(omissions.iter().try_for_each(|omissions| omissions.print(out))?)
}

/// The share of hits that are as near as the last true neighbour, so that ties count either way.
fn recall(found: &Neighbors, truth: &Neighbors) -> f64 {
    let count_correct = |(found, truth): (&[Hit], &[Hit])| {
        found.iter().filter(|hit| hit.distance <= truth[truth.len() - 1].distance).count()
    };
    found.iter().zip(truth).map(count_correct).sum::<usize>() as f64
        / (found.len() * found.k()) as f64
}
