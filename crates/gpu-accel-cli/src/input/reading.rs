//! The options that say how a command's files are read.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gpu_accel::array::{ArrOgpuErr, DecimalMark, Format, LabelColumn, ReadOptions};

/// How to read a command's files. Flatten it last: what follows comes under its heading in the help.
#[derive(clap::Args, Clone, PartialEq)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// The tensor, HDF5 data set or column of vectors to read, from a file of several.
    #[arg(long, value_name = "NAME")]
    tensor: Option<String>,

    /// The table's columns that hold its values: names, or numbers from 1, with commas between
    /// [default: all but ids and text]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub columns: Vec<String>,

    /// The format, if neither the file's name nor its first bytes show it.
    #[arg(long, value_parser = format_parser())]
    format: Option<Format>,

    /// Tables have a header, even if it is made of numbers.
    #[arg(long)]
    header: bool,

    /// A first row of numbers is not a header.
    #[arg(long, conflicts_with = "header")]
    no_header: bool,

    /// The table's column that names its rows: a name, or a number from 1.
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,

    /// Tables have no labels: a column of numbers holds values, even if it is called id.
    #[arg(long, conflicts_with = "label_column")]
    no_labels: bool,

    /// The decimal mark, if the numbers do not show it.
    #[arg(long, value_name = "MARK", value_parser = mark_parser())]
    decimal: Option<DecimalMark>,

    /// A last row that seems to sum up the others is data.
    #[arg(long)]
    keep_totals: bool,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let named = |name: String| Format::ALL.iter().copied().find(|format| format.name() == name);
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name()))
        .try_map(move |name| named(name).ok_or("it is not a format"))
}

fn mark_parser() -> impl TypedValueParser<Value = DecimalMark> {
    PossibleValuesParser::new(["point", "comma"])
        .map(|mark| if mark == "comma" { DecimalMark::Comma } else { DecimalMark::Point })
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        let mut options =
            ReadOptions::default().columns(&self.columns).keep_totals(self.keep_totals);
        if let Some(name) = &self.tensor {
            options = options.tensor(name);
        }
        if let Some(format) = self.format {
            options = options.format(format);
        }
        if self.header || self.no_header {
            options = options.header(self.header);
        }
        if let Some(column) = &self.label_column {
            options = options.label_column(match column.parse::<usize>() {
                Ok(number @ 1..) => LabelColumn::At(number - 1),
                _ => LabelColumn::Named(column.clone()),
            });
        }
        if self.no_labels {
            options = options.label_column(LabelColumn::None);
        }
        if let Some(mark) = self.decimal {
            options = options.decimal_mark(mark);
        }
        options
    }

    /// The options for a table whose rows are to be compared with rows that have these column `names`.
    pub fn options_matching(&self, names: Option<&[String]>) -> ReadOptions {
        match names {
            Some(names) => self.options().matching(names),
            None => self.options(),
        }
    }

    pub fn without_columns(&self) -> Self {
        Self { columns: Vec::new(), ..self.clone() }
    }

    /// Opens a second file by `open`, which also checks it, with a `tensor` of its own if one is given.
    ///
    /// The options may have been meant for the first file alone. So if they do not fit this one, it is
    /// tried again without the format, the columns and the label column, and also without `--tensor` if the
    /// `first` format has named tensors.
    pub fn open_second<T>(
        &self,
        first: Format,
        tensor: Option<&str>,
        mut open: impl FnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let own_tensor = tensor.map(String::from);
        let shared = Self { tensor: own_tensor.clone().or(self.tensor.clone()), ..self.clone() };
        let tensor = if first.has_names() { own_tensor } else { shared.tensor.clone() };
        let fallback = Self { tensor, format: None, label_column: None, ..self.without_columns() };
        let error = match open(&shared) {
            Err(error) if fallback != shared => error,
            outcome => return outcome,
        };
        let only_lacks_labels = self.label_column.is_some()
            && matches!(
                error.downcast_ref(),
                Some(ArrOgpuErr::AmbiguousFile { option: "label_column", .. })
            );
        open(&fallback).map_err(|second| if only_lacks_labels { second } else { error })
    }
}
