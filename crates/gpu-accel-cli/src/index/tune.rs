//! `gpu-accel index tune` and `rebuild`, which change how an index is searched and none of its rows.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow};
use serde_json::json;

use super::kinds::{Index, any, approximate};
use super::update::update;
use super::vectors::Vectors;
use crate::input::{self, Inputs, Reading};
use crate::output::{Omissions, counted, print_result};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index tune corpus.index queries.npy
  gpu-accel index tune corpus.index queries.npy --freeze")]
pub struct Tune {
    /// A file from `index build`, which is changed.
    index: PathBuf,

    /// A sample of the queries that will be asked: 256, or better a few thousand.
    queries: PathBuf,

    /// Stop auditing recall, so that a query's hits never depend on earlier queries. The recall then
    /// holds only for queries like these.
    #[arg(long)]
    freeze: bool,

    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index rebuild corpus.index")]
pub struct Rebuild {
    /// A file from `index build`, which is changed.
    index: PathBuf,
}

pub fn tune(arguments: &Tune, json: bool, out: &mut impl Write) -> Result<()> {
    let Tune { index: path, queries, freeze, reading } = arguments;
    let mut inputs = Inputs::default();
    inputs.open(queries)?;
    let (file, total) = update(path, |index| {
        let Vectors { file, rows, .. } =
            any!(&*index, |index| Vectors::read_for(index, path, &mut inputs, queries, reading))?;
        let Some(tuned) = approximate!(&mut *index, |index| index.tune(rows.view())) else {
            return Err(flat_index_error(path, "tune"));
        };
        tuned.map_err(|error| input::in_file(error, &file, 0))?;
        approximate!(index, |index| index.set_frozen(*freeze));
        inputs.expect_unchanged()?;
        Ok(file)
    })?;
    let report = json!({"queries": file.rows(), "rows": total, "frozen": freeze});
    let done = if *freeze { "Tuned and froze" } else { "Tuned" };
    let summary = format!("{done} {} on {}", path.display(), counted(file.rows(), "query"));
    Ok(print_result(json, report, &summary, Omissions::of("query_", &file).as_slice(), out)?)
}

pub fn rebuild(Rebuild { index: path }: &Rebuild, json: bool, out: &mut impl Write) -> Result<()> {
    let rebuild = |index: &mut Index| {
        let rebuilt = approximate!(index, |index| index.rebuild().map(|()| index.stats().clone()));
        let stats = rebuilt.ok_or_else(|| flat_index_error(path, "rebuild"))??;
        Ok((json!(stats), format!("Rebuilt {}", super::info::describe_build(&stats))))
    };
    let ((report, summary), _) = update(path, rebuild)?;
    Ok(print_result(json, report, &summary, &[], out)?)
}

fn flat_index_error(path: &Path, verb: &str) -> Error {
    anyhow!("{} is a flat index, which is exact and has nothing to {verb}", path.display())
}
