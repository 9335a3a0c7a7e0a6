//! Parquet, as one file or a folder of shards. The parquet crate decodes it; this maps it to cells.
//!
//! A column is decoded only once a cell of it is asked for, and then a batch of rows at a time, so
//! memory does not grow with a row group.

mod batch;
mod pages;
mod schema;
mod shards;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use ::parquet::errors::ParquetError;
use ::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use batch::Chunk;
use pages::Bytes;
use schema::Field;

use crate::error::{Error, NO_ROWS, Result, catching_panics, listed, refuse};
use crate::table::cells::Cell;
use crate::table::number::Numbers;
use crate::table::{LeftOut, Records};
use crate::{DecimalMark, Input, ReadOptions, Table};

/// Each column that is being decoded holds a page and a dictionary, of about a MiB each. Above this many
/// columns, those are freed after each batch, and batches are as large as this memory allows.
const MAX_OPEN_COLUMNS: usize = 32;
const WIDE_BATCHES_BYTES: usize = 128 << 20;
const BATCH_BYTES: usize = 1 << 20;

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        let cause = match error {
            ParquetError::External(cause) => match cause.downcast::<Self>() {
                Ok(ours) => return *ours,
                Err(cause) => cause.to_string(),
            },
            ParquetError::General(cause) | ParquetError::EOF(cause) => cause,
            other => other.to_string(),
        };
        Self::Bad(format!("it is truncated, damaged or not Parquet: {cause}"))
    }
}

pub fn open(input: &Input, options: &ReadOptions) -> Result<Table> {
    let (parts, partition_keys) = if input.is_folder() {
        let paths = shards::find(input.path())?;
        let keys = shards::partition_keys(&paths);
        (paths.into_iter().map(|name| Part::Shard { folder: input.clone(), name }).collect(), keys)
    } else {
        (vec![Part::Whole(input.clone())], Vec::new())
    };

    let file = parts[0].open(None)?;
    let names: Vec<_> = file.fields.iter().map(|field| field.name.clone()).collect();
    let mut fits_f32: Vec<_> = file.fields.iter().map(Field::fits_f32).collect();
    let mut rows = file.rows();
    for part in &parts[1..] {
        let other = part.open(Some(&names))?;
        rows = rows.saturating_add(other.rows());
        for (fits, field) in fits_f32.iter_mut().zip(&other.fields) {
            *fits &= field.fits_f32();
        }
    }
    if rows == 0 {
        refuse!("{NO_ROWS}");
    }
    let records = Parquet {
        chunks: Mutex::default(),
        parts,
        names: names.clone(),
        partition_keys,
        fits_f32,
        rows,
        file,
        position: Position::default(),
        chunks_of: None,
    };
    Table::infer(records, names, true, Numbers::preferring_point(Some(DecimalMark::Point)), options)
}

/// One file of the table.
enum Part {
    Whole(Input),
    Shard { folder: Input, name: PathBuf },
}

impl Part {
    /// Reads the footer. With `names`, the file must have those columns, and they are put in that order.
    fn open(&self, names: Option<&[String]>) -> Result<File> {
        let open = || {
            let source = match self {
                Self::Whole(input) => input.source()?,
                Self::Shard { folder, name } => folder.shard(name)?,
            };
            let bytes = Arc::new(Bytes(source));
            let metadata = ParquetMetaDataReader::new().parse_and_finish(&*bytes)?;
            let mut file = File { fields: schema::fields(&metadata)?, bytes, metadata };
            if let Some(names) = names {
                file.arrange(names)?;
            }
            Ok(file)
        };
        catching_panics(open).map_err(|error| self.name_in(error))
    }

    /// Adds the name of a shard to an error.
    fn name_in(&self, error: Error) -> Error {
        match self {
            Self::Whole(_) => error,
            Self::Shard { name, .. } => error.at(format_args!("{}:", name.display())),
        }
    }
}

struct File {
    bytes: Arc<Bytes>,
    metadata: ParquetMetaData,
    fields: Vec<Field>,
}

impl File {
    fn group_rows(&self, group: usize) -> u64 {
        self.metadata.row_group(group).num_rows() as u64
    }

    fn rows(&self) -> u64 {
        self.metadata.file_metadata().num_rows() as u64
    }

    /// Puts the fields in the order of `names`, which must be exactly theirs.
    fn arrange(&mut self, names: &[String]) -> Result<()> {
        let has_names = |fields: &[Field]| fields.iter().map(|field| &field.name).eq(names);
        if !has_names(&self.fields) {
            self.fields
                .sort_by_cached_key(|field| names.iter().position(|name| *name == field.name));
        }
        if !has_names(&self.fields) {
            let own = listed(self.fields.iter().map(|field| &field.name));
            refuse!("its columns are {own}, and those of the first shard are {}", listed(names));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Position {
    part: usize,
    group: usize,
    /// The rows read so far, including the current one, in the row group and in the part.
    in_group: u64,
    in_part: u64,
}

struct Parquet {
    parts: Vec<Part>,
    names: Vec<String>,
    partition_keys: Vec<String>,
    fits_f32: Vec<bool>,
    rows: u64,
    /// The current part.
    file: File,
    position: Position,
    /// Each column's chunk, once it has been asked for. The mutex is only because the decoders are not `Sync`.
    chunks: Mutex<Vec<Option<Chunk>>>,
    /// The part and the row group that `chunks` belong to.
    chunks_of: Option<(usize, usize)>,
}

impl Parquet {
    fn go_to(&mut self, part: usize) -> Result<()> {
        if part != self.position.part {
            self.file = self.parts[part].open(Some(&self.names))?;
        }
        self.position = Position { part, ..Position::default() };
        Ok(())
    }
}

impl Records for Parquet {
    fn restart(&mut self) -> Result<()> {
        self.go_to(0)
    }

    fn advance(&mut self) -> Result<bool> {
        loop {
            let Position { part, group, in_group, in_part } = self.position;
            if group == self.file.metadata.num_row_groups() {
                if part + 1 == self.parts.len() {
                    return Ok(false);
                }
                self.go_to(part + 1)?;
            } else if in_group == self.file.group_rows(group) {
                self.position = Position { group: group + 1, in_group: 0, ..self.position };
            } else {
                self.position =
                    Position { in_group: in_group + 1, in_part: in_part + 1, ..self.position };
                return Ok(true);
            }
        }
    }

    fn cell(&mut self, column: usize) -> Result<Cell<'_>> {
        let Position { part, group, in_group, .. } = self.position;
        let file = &self.file;
        let width = self.names.len();
        let chunks = self.chunks.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.chunks_of != Some((part, group)) {
            self.chunks_of = Some((part, group));
            chunks.clear();
            chunks.resize_with(width, || None);
        }
        let Some(leaf) = &file.fields[column].leaf else { return Ok(Cell::Other) };
        let chunk = chunks[column].get_or_insert_with(|| {
            let is_wide = width > MAX_OPEN_COLUMNS && !leaf.is_list;
            let bytes = if is_wide { WIDE_BATCHES_BYTES / width } else { BATCH_BYTES };
            Chunk::new(
                file.bytes.clone(),
                file.metadata.row_group(group),
                leaf.clone(),
                bytes,
                !is_wide,
            )
        });
        chunk.cell(in_group - 1).map_err(|error| self.parts[part].name_in(error))
    }

    fn location(&self) -> String {
        let row = self.position.in_part.saturating_sub(1);
        match &self.parts[self.position.part] {
            Part::Whole(_) => format!("row {row}"),
            Part::Shard { name, .. } => format!("row {row} of {}", name.display()),
        }
    }

    fn rows(&self) -> Option<u64> {
        Some(self.rows)
    }

    fn fits_f32(&self, column: usize) -> bool {
        self.fits_f32[column]
    }

    fn left_out(&self) -> LeftOut {
        let keys = self.partition_keys.iter().filter(|key| !self.names.contains(key));
        LeftOut { columns: keys.cloned().collect(), ..LeftOut::default() }
    }
}
