//! Where the neighbours that a search found go: to files, a printed table or JSON.

mod json;
mod left_out;
mod spreadsheet;
mod table;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use gpu_accel::array::internal::write_atomically;
use gpu_accel::array::{Element, Format};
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
enum OutputFormat {
    Array,
    Table,
    Json,
}

impl OutputFormat {
    /// The format that the extension of `path` asks for. An unknown extension, or none, gets `.npy`.
    fn for_path(path: &Path) -> Result<Self> {
        let is_json =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        Ok(match Format::of_extension(path) {
            Some(Format::Npy) => Self::Array,
            Some(Format::Table) => Self::Table,
            _ if is_json => Self::Json,
            _ if !Format::is_promised_by(path) => Self::Array,
            _ => bail!(
                "cannot write {} in that format: use .npy, .csv, .tsv or .json",
                path.display()
            ),
        })
    }
}

impl Outputs {
    /// Refuses, before the search starts, an output that could not be written or would replace an input.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        let outputs: Vec<_> =
            self.out.iter().chain(&self.distances).map(PathBuf::as_path).collect();
        outputs.iter().try_for_each(|path| OutputFormat::for_path(path).map(drop))?;
        check_paths(&outputs, inputs)
    }

    /// Whether the neighbours go anywhere that shows their labels.
    pub fn has_labels(&self) -> bool {
        self.out.as_ref().is_none_or(|path| {
            OutputFormat::for_path(path).is_ok_and(|saved| saved != OutputFormat::Array)
        })
    }

    /// Saves the files that were asked for, and prints the result: `report` for `json`, or else the table.
    /// The neighbours are printed only if there is no `--out`.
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
                // This goes to stderr so that programs can parse the table. A closed stderr is no failure.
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
            match OutputFormat::for_path(path)? {
                OutputFormat::Table => spreadsheet::save_table(found, path)?,
                OutputFormat::Json => json::save_report(report, found, path)?,
                OutputFormat::Array => save_array(found.neighbors, path, |&Hit { id, .. }| {
                    i64::try_from(id)
                        .map_err(|_| anyhow!("the id {id} is too large for int64: use .csv"))
                })?,
            }
        }
        if let Some(path) = &self.distances {
            match OutputFormat::for_path(path)? {
                OutputFormat::Table => spreadsheet::save_distances(found.neighbors, path)?,
                OutputFormat::Json => json::save_distances(found.neighbors, path)?,
                OutputFormat::Array => save_array(found.neighbors, path, |hit| Ok(hit.distance))?,
            }
        }
        Ok(())
    }
}

/// Refuses an output that is a folder, is in a folder that does not exist, or is the same file as an input
/// or another output.
pub fn check_paths(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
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

/// The canonical path of a file that need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    if let Ok(resolved) = path.canonicalize() {
        return Ok(resolved);
    }
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default()))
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

/// A count and its noun, for a message: "1 row", "2 rows", "2 queries".
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    if count == "1" {
        return format!("1 {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

/// Escapes control characters, so that a name from a file cannot break its line or control the terminal.
pub fn printable(name: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    name.chars().map(shown).collect()
}
