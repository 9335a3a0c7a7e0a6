//! `gpu-accel index add` and `remove`. A command locks the file while it changes it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gpu_accel::array::VectorFile;
use gpu_accel::prelude::*;
use serde_json::json;

use super::kinds::{Index, any, is_pipe};
use super::precision;
use super::vectors::{Vectors, copy_column_names, copy_labels, explain};
use crate::input::{Inputs, Reading};
use crate::output::{Omissions, counted, print_result};
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index add corpus.index more.npy
  gpu-accel index add corpus.index changed.npy --ids changed_ids.txt --upsert
  gpu-accel index add words.index changed.txt --key --upsert")]
pub struct Add {
    /// A saved index, which is changed.
    index: PathBuf,

    /// The rows to add.
    rows: PathBuf,

    /// A file with an id for each row. Without it, a table's column `id` gives them, or else they follow
    /// the highest that the index has had.
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,

    /// Identify the rows by their labels, as keys, and not by ids.
    #[arg(long, conflicts_with = "ids")]
    key: bool,

    /// Replace the rows of ids or keys that are in the index already, which is otherwise an error.
    #[arg(long)]
    upsert: bool,

    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index remove corpus.index 17 4096
  gpu-accel index remove words.index --key cat dog")]
pub struct Remove {
    /// A saved index, which is changed.
    index: PathBuf,

    /// The ids of the rows. If any is not in the index, none is removed.
    #[arg(value_name = "ID", required_unless_present = "key", value_parser = parse_id)]
    ids: Vec<u64>,

    /// Their keys, in place of ids. A key is a label that one row has.
    #[arg(long, value_name = "KEY", num_args = 1.., conflicts_with = "ids")]
    key: Vec<String>,
}

fn parse_id(text: &str) -> Result<u64, &'static str> {
    text.parse().map_err(|_| "an id is a whole number; give --key to name rows by their labels")
}

/// Applies `change` to the index at `path`, and returns its result and the new number of rows.
pub fn update<R>(path: &Path, change: impl FnOnce(&mut Index) -> Result<R>) -> Result<(R, usize)> {
    ensure!(!is_pipe(path), "{} is a pipe, and only a file can be changed", path.display());
    let _spinner = progress::spinner("updating");
    let _lock = GraphIndex::lock_file(path)?;
    let mut index = Index::load(path)?;
    let result = change(&mut index)?;
    progress::uninterrupted(|| any!(&index, |index| index.save(path)))?;
    Ok((result, any!(&index, |index| index.len())))
}

pub fn add(arguments: &Add, json: bool, out: &mut impl Write) -> Result<()> {
    // The inputs are opened before the index is locked, so that a slow pipe does not block other commands.
    let mut inputs = Inputs::default();
    let ids_file = arguments.ids.as_deref();
    for path in [&*arguments.rows].into_iter().chain(ids_file) {
        inputs.open(path)?;
    }
    let ((file, ids, is_numbered), total) = update(&arguments.index, |index| {
        any!(&mut *index, |index| add_to(index, arguments, &mut inputs))
    })?;

    let numbered = if is_numbered { ids.first().zip(ids.last()) } else { None };
    let report =
        json!({"added": ids.len(), "first_id": numbered.map(|(first, _)| first), "rows": total});
    let range = match numbered {
        Some((first, last)) if first == last => format!(" as id {first}"),
        Some((first, last)) => format!(" as ids {first} to {last}"),
        None => String::new(),
    };
    let summary = format!("Added {}{range}; the index has {total}", counted(ids.len(), "row"));
    Ok(print_result(json, report, &summary, Omissions::of("", &file).as_slice(), out)?)
}

/// Returns the file that was read, its rows' ids, and whether the index chose them.
fn add_to(
    index: &mut impl VectorIndex,
    arguments: &Add,
    inputs: &mut Inputs,
) -> Result<(VectorFile, Vec<u64>, bool)> {
    let ids_file = arguments.ids.as_deref();
    let added =
        Vectors::read_for(index, &arguments.index, inputs, &arguments.rows, &arguments.reading)?;
    let given = added.ids(ids_file, inputs)?;
    ensure!(
        given.is_none() || !arguments.key,
        "{}: its column \"id\" says which rows these are, so leave out --key, or that column",
        added.file.path().display()
    );
    let keys = if arguments.key { added.file.labels() } else { None };
    if arguments.key && keys.is_none() {
        bail!("{} has no labels to serve as keys", added.file.path().display());
    }
    let is_first = index.dim() == 0;
    let is_numbered = given.is_none() && !arguments.upsert;
    let rows = added.rows.view();
    let ids = match (given, keys, arguments.upsert) {
        (Some(ids), _, true) => index.upsert(&ids, rows).map(|()| ids),
        (Some(ids), _, false) => index.add(&ids, rows).map(|()| ids),
        (None, Some(keys), true) => index.upsert_keyed(keys, rows),
        (None, Some(keys), false) => index.add_keyed(keys, rows),
        (None, None, true) => {
            bail!("--upsert needs --ids, a column \"id\" of whole numbers, or --key for labels")
        }
        (None, None, false) => index.add_rows(rows).map(Vec::from_iter),
    };
    let ids = ids.map_err(|error| explain(error, &added.file, ids_file))?;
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
}

pub fn remove(Remove { index, ids, key }: &Remove, json: bool, out: &mut impl Write) -> Result<()> {
    let ((), total) = update(index, |index| {
        Ok(any!(&mut *index, |index| if key.is_empty() {
            index.remove(ids)
        } else {
            index.remove_keys(key)
        })?)
    })?;
    let removed = ids.len() + key.len();
    let summary = format!("Removed {}; the index has {total}", counted(removed, "row"));
    Ok(print_result(json, json!({"removed": removed, "rows": total}), &summary, &[], out)?)
}
