//! Tables as arrays: whole, in blocks, and by column.

use gpu_array::{CsvRows, InputFile, f16};

use super::*;

#[test]
fn text_is_read_as_any_type_that_holds_it() -> Result {
    let (_folder, path) = saved("t.csv", "x,y\n0,300\n2,9007199254740993\n");
    assert_eq!(host().load_as::<i64>(&path)?.to_vec()?, [0, 300, 2, (1 << 53) + 1]);
    assert_eq!(host().load_as::<bool>(&path)?.to_vec()?, [false, true, true, true]);
    assert_refused(
        host().load_as::<u8>(&path),
        "line 2: column \"y\" has \"300\", which u8 cannot hold",
    );
    assert_refused(host().load_as::<i32>(&path), "line 3");
    assert_refused(host().load_as::<f16>(&path), "line 3");
    Ok(())
}

#[test]
fn labels_and_ids_can_be_read_apart_from_the_values() -> Result {
    let (_folder, path) = saved("t.csv", "id,name,x\n70,ant,0.1\n50,bee,2\n60,cow,3\n");
    let mut file = VectorFile::open_with(path, &ReadOptions::default().label_memory(0))?;
    assert!(file.has_labels() && file.labels().is_none() && !file.fits_f32());
    assert_eq!(file.left_out().columns, ["id", "name"]);
    assert_eq!(file.read_host_as::<f64>(1)?, ndarray::arr2(&[[0.1]]));
    assert_eq!(file.read_labels(&[0, 2])?.unwrap(), ["ant", "cow"]);
    assert_eq!(file.read_ids()?.unwrap(), [70, 50, 60]);
    assert_eq!(file.read_host(9)?, ndarray::arr2(&[[2.0], [3.0]]));
    Ok(())
}

#[test]
fn named_columns_give_no_rows_after_one_that_failed() -> Result {
    let (_folder, path) = saved("t.csv", "x,y\n1,2\n3,4\n5,NA\n7,8\n");
    let mut table = CsvRows::open(path, "y")?;
    assert_refused(table.read(&host(), &[2], 1), "no column 2");
    assert_eq!(table.read(&host(), &[1, 0], 1)?.to_vec()?, [2.0, 1.0]);
    for _ in 0..2 {
        assert_refused(table.read(&host(), &[1, 0], 9), "line 4");
    }
    Ok(())
}

#[test]
fn a_file_that_is_cut_short_once_it_is_open_is_an_error() -> Result {
    let (_folder, path) = saved("t.csv", "x,y\n".to_owned() + &"1,2\n".repeat(100_000));
    let input = InputFile::open(&path)?;
    let mut table = CsvRows::from_input(&input, &ReadOptions::default())?;
    input.expect_unchanged()?;
    std::fs::File::options().write(true).open(&path).unwrap().set_len(200_000).unwrap();
    assert_refused(table.read(&host(), &[0], 200_000), "truncated");
    assert_refused(input.expect_unchanged(), "it changed");
    Ok(())
}
