//! Where the neighbours that a search found go: to files, a printed table or JSON.

mod spreadsheet;
mod table;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use gpu_accel::array::{Element, Format};
use gpu_accel::prelude::*;
use serde_json::{Value, json};

use crate::progress::uninterrupted;

/// Flatten it into a command's arguments, [`check`](Self::check) it before the search, and
/// [`write`](Self::write) it after.
#[derive(clap::Args)]
pub struct Outputs {
    /// Save the neighbours and print no table: their ids as int64 .npy, one row for each query, or the
    /// whole table as .csv or .tsv.
    #[arg(long, value_name = "IDS.npy")]
    out: Option<PathBuf>,

    /// Save their distances, one row for each query, as float32 .npy, .csv or .tsv.
    #[arg(long, value_name = "DISTANCES.npy")]
    distances: Option<PathBuf>,
}

/// A search's result, with the labels that its files had.
pub struct Found<'a> {
    pub neighbors: &'a Neighbors,
    pub query_labels: Option<&'a [String]>,
    /// The label of the row with an id. `&|_| None` if the rows have none.
    pub label: &'a dyn Fn(u64) -> Option<&'a str>,
}

impl Outputs {
    /// Refuses, before the long part, an output that could not be written or would replace an input.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        let outputs = Vec::from_iter(self.out.iter().chain(&self.distances).map(PathBuf::as_path));
        for path in &outputs {
            if let Some(format) = Format::of_extension(path)
                && !matches!(format, Format::Npy | Format::Table)
            {
                bail!("cannot write {} as .{format}: use .npy, .csv or .tsv", path.display());
            }
        }
        check_paths(&outputs, inputs)
    }

    /// Saves what was asked for. Then it prints `report` if there is one, for `--json`, or else the table.
    /// Either has the neighbours only if `--out` does not.
    pub fn write(&self, found: &Found, report: Option<Value>, out: &mut impl Write) -> Result<()> {
        uninterrupted(|| self.save(found))?;
        match report {
            Some(mut report) => {
                if self.out.is_none() {
                    add_neighbors(&mut report, found);
                }
                Ok(writeln!(out, "{report}")?)
            }
            None if self.out.is_none() => table::print(found, out),
            None => Ok(()),
        }
    }

    fn save(&self, found: &Found) -> Result<()> {
        let is_table = |path| Format::of_extension(path) == Some(Format::Table);
        match &self.out {
            Some(path) if is_table(path) => spreadsheet::save_table(found, path)?,
            Some(path) => save_array(found.neighbors, path, |&Hit { id, .. }| {
                i64::try_from(id)
                    .map_err(|_| anyhow!("the id {id} is too large for int64: use .csv"))
            })?,
            None => {}
        }
        match &self.distances {
            Some(path) if is_table(path) => spreadsheet::save_distances(found.neighbors, path),
            Some(path) => save_array(found.neighbors, path, |hit| Ok(hit.distance)),
            None => Ok(()),
        }
    }
}

/// Refuses an output that is a folder, is in none, or is the same file as an input or another output.
pub fn check_paths(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    let resolve = |path: &Path| {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let name = path.file_name().unwrap_or_default();
        path.canonicalize().or_else(|_| io::Result::Ok(folder.canonicalize()?.join(name)))
    };
    let mut taken: Vec<_> = inputs.iter().flat_map(|path| resolve(path)).collect();
    for path in outputs {
        let name = path.display();
        let resolved = resolve(path).map_err(|error| anyhow!("cannot write {name}: {error}"))?;
        ensure!(!resolved.is_dir(), "cannot write {name}: it is a folder");
        ensure!(
            !taken.contains(&resolved),
            "{name} is named twice: give each output a file of its own"
        );
        taken.push(resolved);
    }
    Ok(())
}

fn save_array<T: Element>(
    neighbors: &Neighbors,
    path: &Path,
    field: impl Fn(&Hit) -> Result<T>,
) -> Result<()> {
    let values = neighbors.iter().flatten().map(field).collect::<Result<Vec<_>>>()?;
    let shape = [neighbors.len().try_into()?, neighbors.k().try_into()?];
    Ok(ArrOgpuModule::on(&Device::cpu())?.array_from_slice(&values, &shape)?.save(path)?)
}

fn add_neighbors(report: &mut Value, found: &Found) {
    let hit = |hit: &Hit| {
        let mut object = json!(hit);
        if let Some(label) = (found.label)(hit.id) {
            object["label"] = label.into();
        }
        object
    };
    report["neighbors"] =
        found.neighbors.iter().map(|hits| Value::from_iter(hits.iter().map(hit))).collect();
    if let Some(labels) = found.query_labels {
        report["query_labels"] = labels.into();
    }
}

/// A name from a file must not break its line or command the terminal.
pub fn printable(name: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    name.chars().map(shown).collect()
}
