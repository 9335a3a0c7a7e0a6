//! The columns of a Parquet file, and what their stored values mean.

use ::parquet::basic::{ConvertedType, LogicalType, Type};
use ::parquet::file::metadata::ParquetMetaData;
use ::parquet::schema::types::ColumnDescriptor;

use crate::error::{Result, refuse};

/// A column as a user sees it. A struct gives one for each member, named as in `meta.score`.
pub struct Field {
    pub name: String,
    /// `None` unless it holds numbers, booleans, text, or lists of numbers.
    pub leaf: Option<Leaf>,
}

#[derive(Clone)]
pub struct Leaf {
    /// Its position among the file's leaf columns.
    pub index: usize,
    pub interpretation: Interpretation,
    pub is_list: bool,
    fits_f32: bool,
}

/// How to interpret a physical value.
#[derive(Clone, Copy, PartialEq)]
pub enum Interpretation {
    Plain,
    Unsigned,
    Decimal { scale: i32 },
    Float16,
    Text,
    Uuid,
}

impl Field {
    pub fn fits_f32(&self) -> bool {
        self.leaf.as_ref().is_some_and(|leaf| leaf.fits_f32)
    }
}

/// The fields of a file. A footer whose row counts contradict each other is an error.
pub fn fields(metadata: &ParquetMetaData) -> Result<Vec<Field>> {
    expect_consistent(metadata)?;
    let mut fields: Vec<Field> = Vec::new();
    for (index, column) in metadata.file_metadata().schema_descr().columns().iter().enumerate() {
        let (name, is_simple) = name(column);
        let is_list = column.max_rep_level() > 0;
        let leaf = match interpretation(column) {
            Some(Interpretation::Text | Interpretation::Uuid) if is_list => None,
            Some(interpretation) if is_simple => {
                Some(Leaf { index, interpretation, is_list, fits_f32: fits_f32(column) })
            }
            _ => None,
        };
        // The members of a map, or of a list of structs, are one column.
        if is_simple || fields.last().is_none_or(|last| last.name != name) {
            fields.push(Field { name, leaf });
        }
    }
    Ok(fields)
}

fn expect_consistent(metadata: &ParquetMetaData) -> Result<()> {
    let claimed = metadata.file_metadata().num_rows();
    let mut total = 0i128;
    for group in metadata.row_groups() {
        let rows = group.num_rows();
        for chunk in group.columns() {
            let values = chunk.num_values();
            let is_flat = chunk.column_descr().max_rep_level() == 0;
            if rows < 0 || values < rows || (is_flat && values != rows) {
                let name = chunk.column_path();
                refuse!(
                    "it is damaged: a row group claims {rows} rows, and {values} values of {name}"
                );
            }
        }
        total += i128::from(rows);
    }
    if metadata.file_metadata().schema_descr().num_columns() == 0 {
        refuse!("it has no columns");
    }
    if total != i128::from(claimed) {
        refuse!("it is damaged: it claims {claimed} rows, and its row groups have {total}");
    }
    Ok(())
}

/// The column's name, and whether it has one value or one flat list of them in each row.
fn name(column: &ColumnDescriptor) -> (String, bool) {
    const REPEATED_GROUPS: &[&str] = &["list", "bag", "array", "key_value", "map"];
    let path = column.path().parts();
    if column.max_rep_level() == 0 {
        return (path.join("."), true);
    }
    let outer = (1..path.len())
        .find(|&at| REPEATED_GROUPS.contains(&path[at].as_str()))
        .unwrap_or(path.len());
    let is_map = path.get(outer).is_some_and(|group| group == "key_value" || group == "map");
    let is_flat_list = column.max_rep_level() == 1 && path.len() <= outer + 2 && !is_map;
    (path[..outer].join("."), is_flat_list)
}

fn interpretation(column: &ColumnDescriptor) -> Option<Interpretation> {
    use ConvertedType::*;
    match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Float16), ..) => Some(Interpretation::Float16),
        (Some(LogicalType::Uuid), ..) => Some(Interpretation::Uuid),
        (_, DECIMAL, _) => Some(Interpretation::Decimal { scale: column.type_scale() }),
        (_, UINT_8 | UINT_16 | UINT_32 | UINT_64, _) => Some(Interpretation::Unsigned),
        (_, INT_8 | INT_16 | INT_32 | INT_64, _) => Some(Interpretation::Plain),
        (_, UTF8 | ENUM | JSON, _) => Some(Interpretation::Text),
        (None, NONE, Type::BOOLEAN | Type::INT32 | Type::INT64 | Type::FLOAT | Type::DOUBLE) => {
            Some(Interpretation::Plain)
        }
        _ => None,
    }
}

fn fits_f32(column: &ColumnDescriptor) -> bool {
    use ConvertedType::*;
    matches!(column.physical_type(), Type::FLOAT | Type::BOOLEAN)
        || matches!(column.converted_type(), INT_8 | INT_16 | UINT_8 | UINT_16)
        || interpretation(column) == Some(Interpretation::Float16)
}
