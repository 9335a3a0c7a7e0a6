//! The files that commands read, and errors about them in the command's own terms.

mod reading;
mod rows;
mod truncation;

use std::io;
use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};
use gpu_accel::array::{ArrOgpuErr, InputFile, ReadOptions, VectorFile};
use gpu_accel::ops::GpuError;
pub use reading::Reading;
pub use rows::{RowsF32, read_all, read_block};
pub use truncation::exit_if_truncated;

use crate::output::counted;
use crate::progress;

/// Whether `path` stands for standard input.
pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

/// The files that a command has opened. Each is opened once, so that even a pipe may be named twice.
#[derive(Default)]
pub struct Inputs(Vec<InputFile>);

impl Inputs {
    pub fn open(&mut self, path: &Path) -> Result<InputFile> {
        let name = if is_stdin(path) { Path::new("standard input") } else { path };
        if let Some(opened) = self.0.iter().find(|opened| opened.path() == name) {
            return Ok(opened.clone());
        }
        let _spinner = progress::spinner("reading");
        let opened = if is_stdin(path) {
            InputFile::from_reader(name, io::stdin().lock())?
        } else {
            InputFile::open(path)?
        };
        self.0.push(opened.clone());
        Ok(opened)
    }

    /// Opens a file of vectors. Its shape and labels are known at once, and [`read_all`] gives its rows.
    pub fn vectors(&mut self, path: &Path, options: &ReadOptions) -> Result<VectorFile> {
        let input = self.open(path)?;
        let _spinner = progress::spinner("reading");
        Ok(VectorFile::from_input(&input, options)?)
    }

    /// Opens the queries for `base`, with their columns matched to its own.
    pub fn queries(
        &mut self,
        path: &Path,
        base: &VectorFile,
        reading: &Reading,
        tensor: Option<&str>,
    ) -> Result<VectorFile> {
        reading.open_second(base.format(), tensor, |reading| {
            let queries = self.vectors(path, &reading.options_matching(base.column_names()))?;
            expect_dim(&queries, base.dim(), &describe(base))?;
            Ok(queries)
        })
    }

    /// The ids in a file of their own.
    pub fn ids(&mut self, path: &Path) -> Result<Vec<u64>> {
        let ids = self.open(path)?.read_ids(&ReadOptions::default());
        // The command's options are for the vectors, so they are no help here.
        Ok(ids.map_err(|error| match error {
            ArrOgpuErr::AmbiguousFile { path, reason, .. } => ArrOgpuErr::BadFile { path, reason },
            other => other,
        })?)
    }

    /// Call this once all is read, and before any result is given.
    pub fn expect_unchanged(&self) -> Result<()> {
        Ok(self.0.iter().try_for_each(InputFile::expect_unchanged)?)
    }
}

/// Whether `error` is for a table with a header or a schema but no rows.
pub fn is_empty_table(error: &Error) -> bool {
    error.downcast_ref().is_some_and(ArrOgpuErr::is_empty_table)
}

/// Refuses a file whose rows are not as long as those of `other`.
pub fn expect_dim(file: &VectorFile, dim: usize, other: &str) -> Result<()> {
    let found = file.dim();
    ensure!(
        found == dim,
        "the rows of {other} have {}, and those of {} have {found}",
        counted(dim, "value"),
        describe(file)
    );
    Ok(())
}

/// The file's name, with whatever may make its rows shorter or longer than the user expects.
fn describe(file: &VectorFile) -> String {
    let path = file.path().display();
    match (file.shape(), &file.left_out().columns[..]) {
        (shape @ [_, _, _, ..], _) => format!("{path} (of the shape {shape:?})"),
        (_, left_out @ [_, ..]) => format!("{path} (without {left_out:?})"),
        _ => path.to_string(),
    }
}

/// Rewords a [`GpuError::NotFinite`] to name `file` and the row in it. `first` is the file's row at which
/// the library's input started.
pub fn in_file(error: GpuError, file: &VectorFile, first: usize) -> Error {
    let GpuError::NotFinite { row, .. } = error else { return error.into() };
    let row = first + row;
    let path = file.path().display();
    let label = file.labels().and_then(|labels| labels.get(row));
    let label = label.map(|label| format!(" ({label:?})")).unwrap_or_default();
    anyhow!("row {row}{label} of {path} holds NaN, an infinity or a value too large for float32")
}

/// What to print for `error`. Where the library names an option of its own, this names the command's.
pub fn message(error: &Error) -> String {
    let Some(ArrOgpuErr::AmbiguousFile { path, reason, option }) = error.downcast_ref() else {
        return error.to_string();
    };
    let flag = match *option {
        "allow_missing" => "--drop-missing".into(),
        "decimal_mark" => "--decimal".into(),
        "header" => "--header or --no-header".into(),
        "keep_totals" => "--keep-totals".into(),
        "label_column" => "--label-column or --no-labels".into(),
        option => format!("--{option}"),
    };
    format!("{}: {reason} (see {flag})", path.display())
}
