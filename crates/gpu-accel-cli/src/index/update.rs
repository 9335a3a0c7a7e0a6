//! `gpu-accel index add` and `remove`. Commands that change one file take turns.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use gpu_accel::prelude::*;
use serde_json::json;

use crate::input::{self, Reading};
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index add corpus.index more.npy
  gpu-accel index add corpus.index changed.npy --ids changed_ids.txt --upsert")]
pub struct Add {
    /// A file from `index build`, which is changed.
    index: PathBuf,

    /// The rows to add.
    rows: PathBuf,

    /// A file with an id for each row. Without it, they follow the highest that the index has had.
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,

    /// Replace the rows of ids that are in the index already, which is otherwise an error.
    #[arg(long, requires = "ids")]
    upsert: bool,

    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index remove corpus.index 17 4096")]
pub struct Remove {
    /// A file from `index build`, which is changed.
    index: PathBuf,

    /// The ids of the rows. If any is not in the index, none is removed.
    #[arg(value_name = "ID", required = true)]
    ids: Vec<u64>,
}

/// Applies `change` to the index at `path`, and returns its result and the rows that are then there.
fn update<R>(path: &Path, change: impl FnOnce(&mut GraphIndex) -> Result<R>) -> Result<(R, usize)> {
    let _spinner = progress::spinner("updating");
    let _turn = GraphIndex::lock_file(path)?;
    let mut index = GraphIndex::load(path)?;
    let result = change(&mut index)?;
    progress::uninterrupted(|| index.save(path))?;
    Ok((result, index.len()))
}

pub fn add(arguments: &Add, json: bool, out: &mut impl Write) -> Result<()> {
    let mut file = arguments.reading.open(&arguments.rows)?;
    let given = arguments.ids.as_ref().map(|path| input::ids(path, &file)).transpose()?;
    let rows = input::whole(&mut file)?;
    let (ids, total) = update(&arguments.index, |index| {
        super::expect_dim(&file, index, &arguments.index)?;
        let ids = match given {
            None => index.add_rows(rows.view()).map(Vec::from_iter),
            Some(ids) if arguments.upsert => index.upsert(&ids, rows.view()).map(|()| ids),
            Some(ids) => index.add(&ids, rows.view()).map(|()| ids),
        };
        let ids = ids.map_err(|error| match error {
            GpuError::IdExists { id } => {
                anyhow!("the id {id} is in the index already: give --upsert to replace its row")
            }
            other => input::in_file(other, &file, 0),
        })?;
        super::copy_labels(index, &ids, &file)?;
        Ok(ids)
    })?;

    let numbered = ids.first().zip(ids.last()).filter(|_| arguments.ids.is_none());
    if json {
        let first = numbered.map(|(first, _)| first);
        writeln!(out, "{}", json!({"added": ids.len(), "first_id": first, "rows": total}))?;
    } else {
        let range = numbered.map(|(first, last)| format!(" as ids {first} to {last}"));
        writeln!(
            out,
            "Added {} rows{}; the index has {total}",
            ids.len(),
            range.unwrap_or_default()
        )?;
    }
    Ok(())
}

pub fn remove(Remove { index, ids }: &Remove, json: bool, out: &mut impl Write) -> Result<()> {
    let ((), total) = update(index, |index| Ok(index.remove(ids)?))?;
    if json {
        writeln!(out, "{}", json!({"removed": ids.len(), "rows": total}))?;
    } else {
        writeln!(out, "Removed {} rows; the index has {total}", ids.len())?;
    }
    Ok(())
}
