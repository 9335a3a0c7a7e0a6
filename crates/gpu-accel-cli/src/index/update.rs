//! `gpu-accel index add` and `remove`. Commands that change one file take turns.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gpu_accel::prelude::*;
use serde_json::json;

use super::precision;
use super::vectors::{Vectors, copy_column_names, copy_labels};
use crate::input::{Inputs, Reading};
use crate::output::{Omissions, print_result};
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

    /// A file with an id for each row. Without it, a table's column `id` gives them, or else they follow
    /// the highest that the index has had.
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,

    /// Replace the rows of ids that are in the index already, which is otherwise an error.
    #[arg(long)]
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
    ensure!(!super::is_pipe(path), "{} is a pipe, and only a file can be changed", path.display());
    let _spinner = progress::spinner("updating");
    let _turn = GraphIndex::lock_file(path)?;
    let mut index = GraphIndex::load(path)?;
    let result = change(&mut index)?;
    progress::uninterrupted(|| index.save(path))?;
    Ok((result, index.len()))
}

pub fn add(arguments: &Add, json: bool, out: &mut impl Write) -> Result<()> {
    // Other commands must not wait for the index while this one waits for a pipe.
    let (mut inputs, ids_file) = (Inputs::default(), arguments.ids.as_deref());
    for path in [&*arguments.rows].into_iter().chain(ids_file) {
        inputs.open(path)?;
    }
    let ((file, ids, is_numbered), total) = update(&arguments.index, |index| {
        let added = Vectors::read_for(
            index,
            &arguments.index,
            &mut inputs,
            &arguments.rows,
            &arguments.reading,
        )?;
        let (given, rows) = (added.ids(ids_file, &mut inputs)?, added.rows.view());
        let (is_first, is_numbered) = (index.dim() == 0, given.is_none());
        let ids = match (given, arguments.upsert) {
            (None, true) => {
                bail!("--upsert needs the rows' ids: give --ids, or a table with a column \"id\"")
            }
            (None, false) => index.add_rows(rows).map(Vec::from_iter),
            (Some(ids), true) => index.upsert(&ids, rows).map(|()| ids),
            (Some(ids), false) => index.add(&ids, rows).map(|()| ids),
        };
        let ids = ids.map_err(|error| added.explain(error, ids_file))?;
        inputs.expect_unchanged()?;
        let Vectors { file, exact, .. } = added;
        if let Some(exact) = exact {
            precision::check_added(exact, &ids, index, &file)?;
        }
        copy_labels(index, &ids, &file)?;
        if is_first {
            copy_column_names(index, &file)?;
        }
        Ok((file, ids, is_numbered))
    })?;

    let numbered = if is_numbered { ids.first().zip(ids.last()) } else { None };
    let report =
        json!({"added": ids.len(), "first_id": numbered.map(|(first, _)| first), "rows": total});
    let range =
        numbered.map(|(first, last)| format!(" as ids {first} to {last}")).unwrap_or_default();
    let summary = format!("Added {} rows{range}; the index has {total}", ids.len());
    Ok(print_result(json, report, &summary, Omissions::of("", &file).as_slice(), out)?)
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
