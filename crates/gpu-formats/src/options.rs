//! What a caller can say about a file, where the file does not say it itself.

use crate::error::{Result, listed, refuse};
use crate::{DecimalMark, Format};

/// How to read a file. By default everything is found from the file, and an ambiguity is an error that
/// names the option to set. A format ignores the options that mean nothing for it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) format: Option<Format>,
    pub(crate) tensor: Option<String>,
    pub(crate) header: Option<bool>,
    pub(crate) header_name: Option<String>,
    pub(crate) label_column: Option<LabelColumn>,
    pub(crate) label_memory: Option<usize>,
    pub(crate) decimal_mark: Option<DecimalMark>,
    pub(crate) columns: Vec<String>,
    pub(crate) matching: Option<Vec<String>>,
    pub(crate) allow_missing: bool,
    pub(crate) keep_totals: bool,
}

/// Which column of a table names its rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LabelColumn {
    /// None does: every column of numbers holds values, even one called `id`.
    None,
    /// The one with this name in the header.
    Named(String),
    /// The one at this position, from 0.
    At(usize),
}

impl ReadOptions {
    /// The file's format, whatever its name.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// The tensor to read from a file that names them, or a table's column of vectors.
    pub fn tensor(self, name: impl Into<String>) -> Self {
        Self { tensor: Some(name.into()), ..self }
    }

    /// Whether a table has a header.
    pub fn header(self, present: bool) -> Self {
        Self { header: Some(present), ..self }
    }

    /// The name of any one column, by which a table's header is told from a title.
    pub fn header_name(self, name: impl Into<String>) -> Self {
        Self { header_name: Some(name.into()), ..self }
    }

    /// The column of a table that holds its labels.
    pub fn label_column(self, column: LabelColumn) -> Self {
        Self { label_column: Some(column), ..self }
    }

    /// Keeps a table's labels in memory only if they fit in this many bytes. Otherwise they are read
    /// again when they are asked for by row.
    pub fn label_memory(self, bytes: usize) -> Self {
        Self { label_memory: Some(bytes), ..self }
    }

    /// The decimal mark of numbers in text.
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }

    /// The columns of a table that hold its values: each a name, or a number from 1.
    pub fn columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// What [`columns`](Self::columns) has set.
    pub fn chosen_columns(&self) -> &[String] {
        &self.columns
    }

    /// Matches a table's columns to `names`, the columns of the data that it will be compared with. If the
    /// table has the same names, in any order or case, its values come in this order. If it has none of them,
    /// they come in its own order. Names that only partly agree are an error. Text with no rows is
    /// an empty table only if there are `names` and its header has them all.
    pub fn matching(self, names: &[String]) -> Self {
        Self { matching: Some(names.to_vec()), ..self }
    }

    /// Reads a table's missing values as NaN. Without this, one is an error.
    pub fn allow_missing(self, allow: bool) -> Self {
        Self { allow_missing: allow, ..self }
    }

    /// Reads a last row that seems to sum up the others as data. Without this, one is an error.
    pub fn keep_totals(self, keep: bool) -> Self {
        Self { keep_totals: keep, ..self }
    }
}

/// The position of the tensor that is `wanted`, or of the only one.
pub(crate) fn choose_tensor(names: &[String], wanted: Option<&str>) -> Result<usize> {
    match (names, wanted) {
        ([], _) => refuse!("it holds no arrays"),
        ([_], None) => Ok(0),
        (_, None) => refuse!(tensor: "it holds {} tensors: {}", names.len(), listed(names)),
        (_, Some(wanted)) => match names.iter().position(|name| name == wanted) {
            Some(position) => Ok(position),
            None => refuse!(tensor: "it has no tensor called {wanted:?}, only {}", listed(names)),
        },
    }
}
