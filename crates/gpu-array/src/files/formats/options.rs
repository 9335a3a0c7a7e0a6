//! What a caller can say about a file, where the file does not say it itself.

use super::fault::{Fault, Result, refuse};
use super::{DecimalMark, Format};

/// How to read a file. By default everything is found from the file, and doubt is an error that names
/// the option to set. A format ignores the options that mean nothing for it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) format: Option<Format>,
    pub(super) tensor: Option<String>,
    pub(super) header: Option<bool>,
    pub(crate) label_column: Option<LabelColumn>,
    pub(super) decimal_mark: Option<DecimalMark>,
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

    /// The tensor to read, from a file that names them.
    pub fn tensor(self, name: impl Into<String>) -> Self {
        Self { tensor: Some(name.into()), ..self }
    }

    /// Whether a table has a header.
    pub fn header(self, present: bool) -> Self {
        Self { header: Some(present), ..self }
    }

    /// The column of a table that holds its labels.
    pub fn label_column(self, column: LabelColumn) -> Self {
        Self { label_column: Some(column), ..self }
    }

    /// The decimal mark of numbers in text.
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }
}

/// The position of the tensor that is `wanted`, or of the only one.
pub fn choose_tensor(names: &[String], wanted: Option<&str>) -> Result<usize> {
    let list = || Vec::from_iter(names.iter().map(|name| format!("{name:?}"))).join(", ");
    match (names, wanted) {
        ([], _) => refuse!("it holds no arrays"),
        ([_], None) => Ok(0),
        (_, None) => refuse!(tensor: "it holds {} tensors: {}", names.len(), list()),
        (_, Some(wanted)) => match names.iter().position(|name| name == wanted) {
            Some(position) => Ok(position),
            None => refuse!(tensor: "it has no tensor called {wanted:?}, only {}", list()),
        },
    }
}
