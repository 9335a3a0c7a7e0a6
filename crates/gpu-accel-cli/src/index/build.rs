//! `gpu-accel index build`.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use gpu_accel::array::Format;
use gpu_accel::prelude::*;
use serde_json::json;

use super::precision;
use super::vectors::{Vectors, copy_column_names, copy_labels};
use crate::input::{self, Inputs, Reading};
use crate::output::{self, Omissions};
use crate::progress;

const BAR_STEPS: u64 = 1000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index build corpus.npy --out corpus.index
  gpu-accel index build glove.txt --out words.index --metric cosine
  gpu-accel index build rows.fbin --ids ids.txt --out rows.index --json")]
pub struct Arguments {
    /// The rows to index, in any format that `search` reads.
    base: PathBuf,

    /// The file to write.
    #[arg(long, value_name = "INDEX")]
    out: PathBuf,

    /// l2 (Euclidean), cosine (1 - cos) or ip (the inner product, negated). Lower is nearer.
    #[arg(long, default_value = "l2")]
    metric: Metric,

    /// A file with an id for each row. Without it, a table's column `id` gives them, or else rows are
    /// numbered from 0.
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,

    /// A sample of the queries that will be asked, as for `index tune`.
    #[arg(long, value_name = "SAMPLE")]
    queries: Option<PathBuf>,

    /// The same rows and seed give the same graph.
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// On a GPU, multiply in float32 and not on tensor cores.
    #[arg(long)]
    no_mixed_precision: bool,

    #[command(flatten)]
    reading: Reading,

    /// The tensor to read from SAMPLE, if it is not the one that --tensor names.
    #[arg(long, value_name = "NAME", requires = "queries")]
    query_tensor: Option<String>,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let inputs = Vec::from_iter(
        [&arguments.base]
            .into_iter()
            .chain(&arguments.ids)
            .chain(&arguments.queries)
            .map(PathBuf::as_path),
    );
    output::check_paths(&[&arguments.out], &inputs)?;
    let name = arguments.out.display();
    ensure!(
        !Format::is_promised_by(&arguments.out),
        "cannot write {name} in that format: name an index .index"
    );
    let config = GpuIndexBuilderConfig::default().metric(arguments.metric).seed(arguments.seed);
    let mut builder = GpuIndexBuilder::new(config.mixed_precision(!arguments.no_mixed_precision))?;

    let (mut inputs, ids_file) = (Inputs::default(), arguments.ids.as_deref());
    let base = Vectors::read(inputs.vectors(&arguments.base, &arguments.reading.options())?)?;
    let given = base.ids(ids_file, &mut inputs)?;
    let numbering = match (&given, base.file.labels()) {
        (None, Some(_)) => "; its ids count from 0, and --key finds a row by its label",
        _ => "",
    };
    let ids = given.unwrap_or_else(|| (0..base.file.rows() as u64).collect());
    builder.add(&ids, base.rows.view()).map_err(|error| base.explain(error, ids_file))?;
    let mut omissions = Vec::from_iter(Omissions::of("", &base.file));
    if let Some(path) = &arguments.queries {
        let Vectors { file, rows, .. } = Vectors::read(inputs.queries(
            path,
            &base.file,
            &arguments.reading,
            arguments.query_tensor.as_deref(),
        )?)?;
        builder.sample_queries(rows.view()).map_err(|error| input::in_file(error, &file, 0))?;
        omissions.extend(Omissions::of("query_", &file));
    }
    inputs.expect_unchanged()?;
    let Vectors { file, rows, exact } = base;
    drop(rows);
    if let Some(exact) = exact {
        precision::check_rows(&exact, arguments.metric, &file)?;
    }

    let bar = progress::bar("building", BAR_STEPS);
    let mut index = builder.build_with_progress(|done| {
        bar.set_position((done * BAR_STEPS as f32) as u64);
        ControlFlow::Continue(())
    })?;
    drop(bar);
    copy_labels(&mut index, &ids, &file)?;
    copy_column_names(&mut index, &file)?;
    // An update that is under way would otherwise put the old index back.
    let _turn = arguments.out.is_file().then(|| GraphIndex::lock_file(&arguments.out));
    progress::uninterrupted(|| index.save(&arguments.out))?;

    let summary = format!("Indexed {} into {name}{numbering}", super::info::build(&index));
    Ok(output::print_result(json, json!(index.stats()), &summary, &omissions, out)?)
}
