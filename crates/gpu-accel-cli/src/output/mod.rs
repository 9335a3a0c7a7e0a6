//! Where the neighbours that a search found go: to files, a printed table or JSON.

mod json;
mod left_out;
mod spreadsheet;
mod table;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use gpu_accel::array::{Element, Format, write_atomically};
use gpu_accel::prelude::*;
pub use left_out::{Omissions, print_result};
use serde_json::Value;

use crate::input;
use crate::progress::uninterrupted;

/// Flatten it into a command's arguments, [`check`](Self::check) it before the search, and
/// [`write`](Self::write) it after.
#[derive(clap::Args)]
pub struct Outputs {
    /// Save the neighbours and print no table: their ids as int64 .npy, one row for each query, or the
    /// whole table as .csv, .tsv or .json.
    #[arg(long, value_name = "IDS.npy")]
    out: Option<PathBuf>,

    /// Save their distances, one row for each query, as float32 .npy, .csv, .tsv or .json.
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

/// The formats that results are saved in.
#[derive(PartialEq)]
enum Saved {
    Array,
    Table,
    Json,
}

impl Saved {
    /// A name that promises no format gets an array.
    fn under(path: &Path) -> Result<Self> {
        Ok(match Format::of_extension(path) {
            Some(Format::Npy) => Self::Array,
            Some(Format::Table) => Self::Table,
            _ if path
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("json")) =>
            {
                Self::Json
            }
            _ if !Format::is_promised_by(path) => Self::Array,
            _ => bail!(
                "cannot write {} in that format: use .npy, .csv, .tsv or .json",
                path.display()
            ),
        })
    }
}

impl Outputs {
    /// Refuses, before the long part, an output that could not be written or would replace an input.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        let outputs = Vec::from_iter(self.out.iter().chain(&self.distances).map(PathBuf::as_path));
        outputs.iter().try_for_each(|path| Saved::under(path).map(drop))?;
        check_paths(&outputs, inputs)
    }

    /// Whether the neighbours go anywhere that shows their labels.
    pub fn has_labels(&self) -> bool {
        self.out
            .as_ref()
            .is_none_or(|path| Saved::under(path).is_ok_and(|saved| saved != Saved::Array))
    }

    /// Saves what was asked for. Then it prints `report` for `json`, or else the table. Either has the
    /// neighbours only if `--out` does not.
    pub fn write<'a>(
        &self,
        found: &Found,
        mut report: Value,
        omissions: impl IntoIterator<Item = &'a Omissions>,
        json: bool,
        out: &mut impl Write,
    ) -> Result<()> {
        for omissions in omissions {
            omissions.add_to(&mut report);
            if !json {
                // The table must stay one that programs can read, and a closed stderr is no failure.
                let _ = omissions.print(&mut io::stderr());
            }
        }
        uninterrupted(|| self.save(found, &report))?;
        match (json, &self.out) {
            (true, None) => Ok(json::write_report(&report, found, out)?),
            (true, Some(_)) => Ok(writeln!(out, "{report}")?),
            (false, None) => table::print(found, out),
            (false, Some(_)) => Ok(()),
        }
    }

    fn save(&self, found: &Found, report: &Value) -> Result<()> {
        if let Some(path) = &self.out {
            match Saved::under(path)? {
                Saved::Table => spreadsheet::save_table(found, path)?,
                Saved::Json => json::save_report(report, found, path)?,
                Saved::Array => save_array(found.neighbors, path, |&Hit { id, .. }| {
                    i64::try_from(id)
                        .map_err(|_| anyhow!("the id {id} is too large for int64: use .csv"))
                })?,
            }
        }
        if let Some(path) = &self.distances {
            match Saved::under(path)? {
                Saved::Table => spreadsheet::save_distances(found.neighbors, path)?,
                Saved::Json => json::save_distances(found.neighbors, path)?,
                Saved::Array => save_array(found.neighbors, path, |hit| Ok(hit.distance))?,
            }
        }
        Ok(())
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
        ensure!(
            !input::is_stdin(path),
            "- is standard input, and cannot be written: use /dev/stdout"
        );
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

fn save_file(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    write_atomically(path, |error| error, write)
        .map_err(|error| anyhow!("cannot write {}: {error}", path.display()))
}

/// A name from a file must not break its line or command the terminal.
pub fn printable(name: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    name.chars().map(shown).collect()
}
