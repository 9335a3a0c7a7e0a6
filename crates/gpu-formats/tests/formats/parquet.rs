//! Parquet, as pyarrow writes it.

use std::sync::Arc;

use ::parquet::data_type::FloatType;
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;

use super::*;

fn sample(name: &str) -> Input {
    Input::open(samples::path(name)).unwrap()
}

fn expected() -> Matrix {
    (samples::vectors(), Some((0..60).map(|row| format!("é{row}")).collect::<Vec<_>>().join("|")))
}

#[test]
fn lists_plain_columns_and_shards_give_the_same_rows() -> Result {
    for (name, left_out, fits_f32) in [
        ("snappy.parquet", &["id", "name"][..], true),
        ("zstd.parquet", &["name"], true),
        ("gzip.parquet", &["name"], false),
        ("plain.parquet", &["name", "day", "tags"], false),
        ("shards", &["name", "year"], true),
    ] {
        let input = sample(name);
        let options = ReadOptions::default();
        assert_eq!(matrix(&input, &options)?, expected(), "{name}");
        let tensor = tensor(&input, &options)?;
        assert_eq!(tensor.left_out.columns, left_out);
        assert_eq!(tensor.fits_f32, fits_f32, "{name}");
    }
    assert_eq!(read("piped", samples::bytes("snappy.parquet"))?, expected());
    Ok(())
}

#[test]
fn labels_that_are_not_kept_are_read_by_row() -> Result {
    let options = ReadOptions::default().label_memory(100);
    let tensor = tensor(&sample("shards"), &options)?;
    assert_eq!((tensor.labels, tensor.label_column, tensor.shape), (None, Some(0), vec![60, 3]));
    assert_eq!(table(&sample("shards"), &options)?.texts(0, &[3, 24, 59])?, ["é3", "é24", "é59"]);
    assert_refused(table(&sample("shards"), &options)?.texts(0, &[60]), "no row 60");
    Ok(())
}

#[test]
fn several_columns_of_vectors_are_listed_and_a_flaw_has_its_row() -> Result {
    let input = sample("flaws.parquet");
    let plain = ReadOptions::default;
    assert_refused(
        matrix(&input, &plain()),
        r#"4 columns of vectors: "whole", "null", "hole", "short""#,
    );
    assert_eq!(gpu_formats::names(&input, None)?, ["whole", "null", "hole", "short"]);
    assert_eq!(matrix(&input, &plain().tensor("whole"))?.0, [[1.0, 2.0]; 3]);
    for (column, cause) in [
        ("null", r#"row 1: column "null" is empty"#),
        ("hole", r#"row 2: column "hole" is empty"#),
        ("short", r#"row 1: column "short" has 1 value, and the first vector has 2"#),
        ("gap", r#"row 1: column "gap" is empty"#),
        ("absent", "no column is called"),
    ] {
        assert_refused(matrix(&input, &plain().tensor(column)), cause);
    }
    assert_eq!(gpu_formats::open(&input, &plain())?.1.into_ids()?, [u64::MAX, 0, (1 << 53) + 1]);
    assert_refused(
        matrix(&sample("brotli.parquet"), &plain()),
        "BROTLI, and only snappy, gzip and zstd",
    );
    Ok(())
}

#[test]
fn a_shard_that_differs_or_is_cut_short_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let first = samples::bytes("zstd.parquet");
    let read = || matrix(&Input::open(&folder)?, &ReadOptions::default());
    assert_refused(read(), "no Parquet files");
    std::fs::write(folder.path().join("a.parquet"), &first).unwrap();
    let input = Input::open(&folder).unwrap();
    matrix(&input, &ReadOptions::default()).and_then(|_| input.expect_unchanged()).unwrap();
    std::fs::write(folder.path().join("a.parquet"), samples::bytes("gzip.parquet")).unwrap();
    assert_refused(input.expect_unchanged(), "a.parquet changed");

    for (second, cause) in [
        (
            samples::bytes("snappy.parquet"),
            r#"b.parquet: its columns are "id", "name", "embedding""#,
        ),
        (first[..500].to_vec(), "b.parquet: it is truncated"),
    ] {
        std::fs::write(folder.path().join("b.parquet"), second).unwrap();
        assert_refused(read(), cause);
    }
}

#[test]
fn a_truncated_file_is_refused_and_a_damaged_one_never_panics() {
    for name in ["snappy.parquet", "zstd.parquet", "gzip.parquet"] {
        let whole = samples::bytes(name);
        for at in (1..whole.len()).step_by(7) {
            assert_refused(read("a.parquet", &whole[..at]), "truncated");
            let mut damaged = whole.clone();
            damaged[at] ^= 0xff;
            match read("a.parquet", damaged) {
                // Its pages have checksums.
                Ok(found) if name == "gzip.parquet" && found.0[0].len() == 3 => {
                    assert_eq!(found.0, expected().0)
                }
                outcome => assert!(!matches!(outcome, Err(Error::Io(_))), "{outcome:?}"),
            }
        }
    }
}

/// Too large to keep as a sample. A batch of the lists is a MiB, and a wide table lets its readers go.
#[test]
fn a_row_group_of_many_batches_and_a_wide_one_are_read() -> Result {
    let write = |fields: &str, rows: usize, repeats: usize| {
        let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
        let properties = WriterProperties::builder().set_data_page_row_count_limit(1000).build();
        let mut file = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
        let mut group = file.next_row_group().unwrap();
        let values: Vec<_> = (0..rows * repeats).map(|at| at as f32).collect();
        let repetition: Vec<_> = (0..values.len()).map(|at| i16::from(at % repeats > 0)).collect();
        while let Some(mut column) = group.next_column().unwrap() {
            column
                .typed::<FloatType>()
                .write_batch(&values, Some(&vec![1; values.len()]), Some(&repetition))
                .unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
        file.into_inner().unwrap()
    };
    let long = read("a.parquet", write("repeated float v;", 7000, 100))?.0;
    assert!(long.len() == 7000 && long.concat().into_iter().eq((0..700_000).map(|at| at as f32)));

    let fields: String = (0..40).map(|column| format!("optional float x{column};")).collect();
    let wide = read("a.parquet", write(&fields, 3000, 1))?.0;
    assert!(wide.into_iter().eq((0..3000).map(|row| vec![row as f32; 40])));
    Ok(())
}
