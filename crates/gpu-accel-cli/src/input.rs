//! The files that commands read: the options that say how, and errors in the command's own terms.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gpu_accel::array::{
    ArrOgpuErr, DecimalMark, Format, LabelColumn, MappedVectors, ReadOptions, VectorFile, load_ids,
};
use gpu_accel::ndarray::{Array2, ArrayView2, Axis};
use gpu_accel::ops::GpuError;

use crate::progress;

/// How to read a command's files. Flatten it last: what follows comes under its heading in the help.
#[derive(clap::Args, Clone, PartialEq)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// The tensor to read from a .npz or .safetensors file of several.
    #[arg(long, value_name = "NAME")]
    tensor: Option<String>,

    /// The format, if neither the file's name nor its first bytes show it.
    #[arg(long, value_parser = format_parser())]
    pub format: Option<Format>,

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
    pub decimal: Option<DecimalMark>,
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
    pub fn label_column(&self) -> Option<LabelColumn> {
        self.label_column.as_ref().map(|column| match column.parse::<usize>() {
            Ok(number @ 1..) => LabelColumn::At(number - 1),
            _ => LabelColumn::Named(column.clone()),
        })
    }

    pub fn options(&self) -> ReadOptions {
        let header = (self.header || self.no_header).then_some(self.header);
        let labels = self.label_column().or(self.no_labels.then_some(LabelColumn::None));
        let mut options = self.tensor.iter().fold(ReadOptions::default(), ReadOptions::tensor);
        options = self.format.into_iter().fold(options, ReadOptions::format);
        options = header.into_iter().fold(options, ReadOptions::header);
        options = labels.into_iter().fold(options, ReadOptions::label_column);
        self.decimal.into_iter().fold(options, ReadOptions::decimal_mark)
    }

    /// Opens a file of vectors. Its `rows`, `dim` and `labels` are known at once; [`whole`] gives the rest.
    pub fn open(&self, path: &Path) -> Result<VectorFile> {
        let _spinner = progress::spinner("reading");
        Ok(VectorFile::open_with(path, &self.options())?)
    }

    /// Opens a `second` file by `open`, which also checks it, with a `tensor` of its own if one is given.
    ///
    /// The options may have been meant for the `first` file alone. So if they do not fit this one, it is
    /// tried without the format, the column of labels, and a tensor that the first had. A pipe can be
    /// read only once, and gets no second try.
    pub fn open_second(
        &self,
        first: &VectorFile,
        second: &Path,
        tensor: Option<&str>,
        open: impl Fn(&ReadOptions) -> Result<VectorFile>,
    ) -> Result<VectorFile> {
        let own = tensor.map(String::from);
        let shared = Self { tensor: own.clone().or(self.tensor.clone()), ..self.clone() };
        let has_names = matches!(first.format(), Format::Npz | Format::Safetensors | Format::Ibin);
        let tensor = if has_names { own } else { shared.tensor.clone() };
        let plain = Self { tensor, format: None, label_column: None, ..self.clone() };
        let _spinner = progress::spinner("reading");
        match open(&shared.options()) {
            Err(error) if plain != shared && second.is_file() => {
                open(&plain.options()).or(Err(error))
            }
            outcome => outcome,
        }
    }
}

/// Rows as `f32`, mapped where the file allows it and otherwise read.
pub enum Block {
    Mapped(MappedVectors),
    Read(Array2<f32>),
}

impl Block {
    pub fn view(&self) -> ArrayView2<'_, f32> {
        match self {
            Self::Mapped(rows) => rows.view(),
            Self::Read(rows) => rows.view(),
        }
    }
}

/// All the rows of a file that has just been opened.
pub fn whole(file: &mut VectorFile) -> Result<Block> {
    let _spinner = progress::spinner("reading");
    block(file, 0..file.rows())
}

/// [`whole`], but if `file` and `other` have the same column names in two orders, in that of `other`.
pub fn whole_like(file: &mut VectorFile, other: &VectorFile) -> Result<Block> {
    let rows = whole(file)?;
    let [own, wanted] = [&*file, other].map(|file| {
        let names = file.column_names().unwrap_or_default().iter();
        BTreeMap::from_iter(names.map(|name| name.to_lowercase()).zip(0..))
    });
    if own == wanted || own.len() != file.dim() || !own.keys().eq(wanted.keys()) {
        return Ok(rows);
    }
    let order = BTreeMap::<usize, usize>::from_iter(wanted.into_values().zip(own.into_values()));
    Ok(Block::Read(rows.view().select(Axis(1), &Vec::from_iter(order.into_values()))))
}

/// The `rows` that follow the last block.
pub fn block(file: &mut VectorFile, rows: Range<usize>) -> Result<Block> {
    // SAFETY: this process never writes to its inputs, and replaces any other file by renaming. Like
    // every program that maps a file, it must trust others not to rewrite that while it runs.
    match unsafe { file.map(rows.clone()) } {
        Ok(Some(mapped)) => Ok(Block::Mapped(mapped)),
        Err(error) if file.position() != rows.start => Err(error.into()),
        // Some file systems cannot map, and then every block is read.
        _ => Ok(Block::Read(file.read_host(rows.len())?)),
    }
}

/// The ids in an `--ids FILE`, one for each row of `vectors`.
pub fn ids(path: &Path, vectors: &VectorFile) -> Result<Vec<u64>> {
    let ids = load_ids(path, &ReadOptions::default()).map_err(|error| match error {
        // The command's options are for the vectors, so they are no help here.
        ArrOgpuErr::AmbiguousFile { path, reason, .. } => ArrOgpuErr::BadFile { path, reason },
        other => other,
    })?;
    let (count, rows) = (ids.len(), vectors.rows());
    ensure!(
        count == rows,
        "{} has {count} ids, and {} has {rows} rows",
        path.display(),
        vectors.path().display()
    );
    Ok(ids)
}

/// Refuses a file whose rows are not as long as those of `other`.
pub fn expect_dim(file: &VectorFile, dim: usize, other: &Path) -> Result<()> {
    let (other, path, found) = (other.display(), file.path().display(), file.dim());
    ensure!(
        found == dim,
        "the rows of {other} have {dim} values, and those of {path} have {found}"
    );
    Ok(())
}

/// Gives a [`GpuError::NotFinite`] the name of `file`, whose rows from `first` on the library was given.
pub fn in_file(error: GpuError, file: &VectorFile, first: usize) -> Error {
    let GpuError::NotFinite { row, .. } = error else { return error.into() };
    let (row, path) = (first + row, file.path().display());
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
        "header" => "--header or --no-header".into(),
        "decimal_mark" => "--decimal".into(),
        option => format!("--{}", option.replace('_', "-")),
    };
    format!("{}: {reason} (see {flag})", path.display())
}
