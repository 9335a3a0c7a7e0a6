//! What the fuzz targets of the file formats share.

#[cfg(feature = "layers")]
mod index;

use gpu_formats::{Contents, DecimalMark, Format, Input, Kind, LabelColumn, ReadOptions, Scalar};
#[cfg(feature = "layers")]
pub use index::exercise;

/// Deflate's best ratio. Without it, no format holds more elements than it has bytes.
const MOST_ELEMENTS_A_BYTE: u64 = 1032;
/// Odd, so that pieces end within rows.
const PIECE: u64 = 1021;

/// The last byte of an input chooses the options, and the rest is the file.
pub fn split(input: &[u8]) -> (&[u8], u8) {
    input.split_last().map_or((input, 0), |(&choice, file)| (file, choice))
}

pub fn input(file: &[u8]) -> Input {
    Input::from_bytes("", file.into())
}

/// Reads all of `file`, as numbers or as ids. It may be refused, but must not claim more than it holds.
pub fn read(file: &[u8], format: Format, choice: u8) {
    let (input, mut options) = (input(file), options(choice).format(format));
    let names = gpu_formats::names(&input, Some(format)).unwrap_or_default();
    if let Some(name) = names.get(usize::from(choice & 3)) {
        options = options.tensor(name);
    }
    let Ok((_, contents)) = gpu_formats::open(&input, &options) else { return };
    if choice >> 6 == 3 {
        return drop(contents.into_ids());
    }
    let Ok(mut tensor) = contents.into_tensor(&options) else { return };

    let len = tensor.size();
    let most = if format == Format::Npz { MOST_ELEMENTS_A_BYTE } else { 1 };
    // A table's rows are counted, and may turn out to lack their values.
    let is_table = tensor.scalar.is_none();
    assert!(
        is_table || len <= most * file.len() as u64,
        "{:?} is more than the file holds",
        tensor.shape
    );
    assert!(tensor.labels.as_ref().is_none_or(|all| all.len() as u64 == tensor.shape[0]));
    assert!(tensor.column_names.as_ref().is_none_or(|all| all.len() as u64 == tensor.shape[1]));

    let scalar = tensor.scalar.unwrap_or(if choice >> 6 == 2 { Scalar::I64 } else { Scalar::F64 });
    for first in (0..len).step_by(PIECE as usize) {
        let mut piece = vec![0; PIECE.min(len - first) as usize * scalar.size()];
        if let Err(error) = tensor.read(first, scalar, &mut piece) {
            assert!(tensor.offset.is_none(), "elements that lie in the file are missing: {error}");
            assert!(!error.to_string().starts_with("it changed"), "the two passes disagree");
            return;
        }
    }
}

/// Reads a table as a fit does: by column, with indicators for its text.
pub fn read_columns(file: &[u8], format: Format, choice: u8) {
    let allow_missing = choice >> 7 == 1;
    let options = options(choice).format(format).header_name("y").allow_missing(allow_missing);
    let Ok((_, Contents::Table(mut table))) = gpu_formats::open(&input(file), &options) else {
        return;
    };
    let Ok(mut columns) = table.value_columns(&options) else { return };
    columns.extend(table.columns().iter().position(|column| column.kind == Kind::Text));
    if table.use_indicators(&columns, &[], true).is_err() {
        return;
    }
    let mut bytes = Vec::new();
    while let Ok(rows @ 1..) = table.read(&columns, 3, Scalar::F64, &mut bytes) {
        let values = bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes));
        assert_eq!(values.len(), rows as usize * table.width(&columns));
        assert!(
            values.into_iter().all(|value| value.is_finite() || (allow_missing && value.is_nan()))
        );
        bytes.clear();
    }
}

fn options(choice: u8) -> ReadOptions {
    let options = match choice & 3 {
        0 => ReadOptions::default().header(true),
        1 => ReadOptions::default().header(false),
        _ => ReadOptions::default(),
    };
    let options = match choice >> 2 & 3 {
        0 => options.label_column(LabelColumn::None),
        1 => options.label_column(LabelColumn::At(1)),
        3 => options.label_column(LabelColumn::Named("y".into())),
        _ => options,
    };
    match choice >> 4 & 3 {
        0 => options.matching(&["y".into(), "x".into()]),
        1 => options.decimal_mark(DecimalMark::Point),
        2 => options.decimal_mark(DecimalMark::Comma),
        _ => options,
    }
}
