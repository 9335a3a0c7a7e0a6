//! The table that `--target` picks a column from: by the names in its header, or else by number.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use gpu_accel::array::{
    ArrOgpuErr, ArrOgpuModule, CsvRows, Format, GpuArray, LabelColumn, VectorFile,
};

use super::block_rows;
use crate::input::Reading;

pub enum Table {
    Named(Box<CsvRows>),
    Numbered(Box<VectorFile>),
}

impl Table {
    pub fn open(path: &Path, target: &str, reading: &Reading) -> Result<Self> {
        if target.parse::<usize>().is_ok() {
            let file = VectorFile::open_columns(path, &reading.options())?;
            if file.column_names().is_none() {
                return Ok(Self::Numbered(file.into()));
            }
            // A pipe has been read by now, and cannot be opened again.
            ensure!(
                path.is_file(),
                "{}: it has a header, so give --target a name; if that is {target}, save it to a file",
                path.display()
            );
        } else {
            let format = reading.format.or(Format::of_extension(path));
            ensure!(
                format.is_none_or(|format| format == Format::Table),
                "{}: its columns have no names, so give --target a number, from 1",
                path.display()
            );
        }
        let mut table = CsvRows::open(path, target)?;
        reading.decimal.into_iter().for_each(|mark| table.set_decimal_mark(mark));
        Ok(Self::Named(table.into()))
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        match self {
            Self::Named(table) => Ok(table.position(name)?),
            Self::Numbered(file) => {
                let (path, dim) = (file.path().display(), file.dim());
                let number = name.parse().ok().filter(|number| (1..=dim).contains(number));
                number.map(|number: usize| number - 1).with_context(|| {
                    format!("{path}: its columns of numbers are 1 to {dim}, and none is {name:?}")
                })
            }
        }
    }

    /// The column that `--label-column` says is not one of values. A numbered table has left it out.
    pub fn labels(&self, reading: &Reading) -> Result<Option<usize>> {
        match (self, reading.label_column()) {
            (Self::Named(table), Some(LabelColumn::Named(name))) => {
                Ok(Some(table.position(&name)?))
            }
            (Self::Named(table), Some(LabelColumn::At(column))) => {
                let count = table.names().len();
                ensure!(
                    column < count,
                    "--label-column is {}, and the table has {count} columns",
                    column + 1
                );
                Ok(Some(column))
            }
            _ => Ok(None),
        }
    }

    pub fn name(&self, column: usize) -> String {
        match self {
            Self::Named(table) => table.names()[column].clone(),
            Self::Numbered(_) => (column + 1).to_string(),
        }
    }

    pub fn numbers_and_text(&self) -> (Vec<usize>, Vec<usize>) {
        match self {
            Self::Named(table) => {
                let text = table.text_columns();
                table.used_columns().into_iter().partition(|column| !text.contains(column))
            }
            Self::Numbered(file) => ((0..file.dim()).collect(), Vec::new()),
        }
    }

    /// The `columns` of the next block of rows, which at the end is empty.
    pub fn read(&mut self, module: &ArrOgpuModule, columns: &[usize]) -> Result<GpuArray<f64>> {
        match self {
            Self::Named(table) => {
                let block = table.read(module, columns, block_rows(columns.len() as u32));
                block.map_err(|error| match error {
                    ArrOgpuErr::BadFile { .. } => anyhow!("{error} (see --columns and --decimal)"),
                    other => other.into(),
                })
            }
            Self::Numbered(file) => {
                let block = file.read::<f64>(module, block_rows(file.dim() as u32))?;
                let columns = Vec::from_iter(columns.iter().map(|&column| column as u32));
                Ok(block.take(&module.array_from_slice(&columns, &[columns.len() as u32])?, 1)?)
            }
        }
    }
}
