//! Tells the user which parts of their tables were not among the values.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gpu_accel::array::{Format, LeftOut, VectorFile};
use serde_json::Value;

/// What was left out of one file.
pub struct Omissions {
    /// What its keys in JSON begin with, where a command reads two files.
    prefix: &'static str,
    path: PathBuf,
    left_out: LeftOut,
}

impl Omissions {
    pub fn new(prefix: &'static str, path: &Path, left_out: LeftOut) -> Self {
        Self { prefix, path: path.into(), left_out }
    }

    /// `None` for an array, which is always read whole.
    pub fn of(prefix: &'static str, file: &VectorFile) -> Option<Self> {
        matches!(file.format(), Format::Table | Format::JsonLines | Format::Parquet)
            .then(|| Self::new(prefix, file.path(), file.left_out().clone()))
    }

    pub fn add_to(&self, report: &mut Value) {
        let Self { prefix, left_out, .. } = self;
        report[format!("{prefix}left_out")] = left_out.columns.clone().into();
        if !left_out.lines.is_empty() {
            report[format!("{prefix}skipped_lines")] = left_out.lines.clone().into();
        }
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let path = self.path.display();
        let LeftOut { columns, lines, .. } = &self.left_out;
        if !columns.is_empty() {
            writeln!(out, "These columns of {path} were left out of its values: {columns:?}.")?;
        }
        if !lines.is_empty() {
            writeln!(out, "These lines of {path} were skipped, as units or notes: {lines:?}.")?;
        }
        Ok(())
    }
}

/// Prints a command's `report` as JSON, or else its `summary`, with what was left out.
pub fn print_result(
    json: bool,
    mut report: Value,
    summary: &str,
    omissions: &[Omissions],
    out: &mut impl Write,
) -> io::Result<()> {
    if json {
        omissions.iter().for_each(|omissions| omissions.add_to(&mut report));
        return writeln!(out, "{report}");
    }
    writeln!(out, "{summary}")?;
    omissions.iter().try_for_each(|omissions| omissions.print(out))
}
