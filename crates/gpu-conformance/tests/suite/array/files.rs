//! Files on a device: `.npy`, whole and damaged. gpu-array's own tests have the other formats.

use std::fs;

use gpu_array::{ArrOgpuErr, Element, GpuArray, VectorFile};
use gpu_conformance::{assert_error, for_seeds, is_reduced};

use super::samples::*;

for_every_type!(a_saved_array_loads_unchanged);

fn a_saved_array_loads_unchanged<T: Element>() {
    let (folder, values) = (tempfile::tempdir().unwrap(), awkward::<T>());
    let path = folder.path().join("array.npy");
    vector(&values).save(&path).unwrap();
    let loaded = module().load_as::<T>(&path).unwrap().get_heap();
    assert_eq!(format!("{loaded:?}"), format!("{values:?}"));
}

/// A file of version 1.
fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn load(bytes: &[u8]) -> Result<GpuArray> {
    let file = tempfile::NamedTempFile::with_suffix(".npy").unwrap();
    fs::write(&file, bytes).unwrap();
    module().load(&file)
}

#[test]
fn any_byte_order_and_memory_order_loads() -> Result {
    let data = [1i16, 4, 2, 5, 3, -6].map(i16::to_be_bytes);
    let a = load(&file("'>i2'", "True", "(2, 3)", data.as_flattened()))?;
    assert_eq!((a.shape(), a.to_vec()?), (&vec![2, 3], vec![1.0, 2.0, 3.0, 4.0, 5.0, -6.0]));
    assert_eq!(load(&file("'|b1'", "False", "(3,)", &[0, 1, 9]))?.to_vec()?, [0.0, 1.0, 1.0]);
    assert_eq!(load(&file("'<u8'", "False", "()", &[255; 8]))?.item()?, 2f32.powi(64));
    assert_eq!(load(&file("'<f4'", "False", "(0, 3)", &[]))?.shape(), &[0, 3]);
    Ok(())
}

#[test]
fn blocks_of_rows_are_read_onto_the_device() -> Result {
    let path = tempfile::NamedTempFile::new().unwrap();
    let columns = file("'|u1'", "True", "(3, 2)", &[1, 3, 5, 2, 4, 6]);
    for bytes in [&columns[..], b"x;y\n1,0;2\n3;4\n5;6\n"] {
        fs::write(&path, bytes).unwrap();
        let mut rows = VectorFile::open(&path)?;
        for expected in [&[1.0, 2.0, 3.0, 4.0][..], &[5.0, 6.0], &[]] {
            assert_eq!(rows.read::<f64>(&module(), 2)?.to_vec()?, expected);
        }
    }
    Ok(())
}

#[test]
fn views_longer_than_a_chunk_are_saved_in_logical_order() -> Result {
    let (folder, len) = (tempfile::tempdir().unwrap(), if is_reduced() { 50 } else { 1_100_000 });
    let (path, a) = (folder.path().join("view.npy"), counting(&[len, 2]));
    a.transpose()?.save(&path)?;
    let expected: Vec<_> = (0..2 * len).map(|at| (at % len * 2 + at / len) as f32).collect();
    assert!(module().load(&path)?.to_vec()? == expected);

    let data: Vec<_> = expected.iter().flat_map(|value| value.to_le_bytes()).collect();
    assert!(load(&file("'<f4'", "True", &format!("({len}, 2)"), &data))?.to_vec()? == a.to_vec()?);
    Ok(())
}

#[test]
fn unreadable_files_say_why() {
    let refused =
        |descr, shape, reason| assert_error(load(&file(descr, "False", shape, &[0; 8])), reason);
    refused("'<c8'", "(1,)", &["complex"]);
    refused("'|O'", "(1,)", &["pickled"]);
    refused("[('a', '<f4')]", "(1,)", &["structured"]);
    refused("'<U2'", "(1,)", &["<U2"]);
    refused("'<f4'", "(-1,)", &["damaged"]);
    refused("'<f4'", "(4294967296, 0)", &["too large"]);
    refused("'<f8'", "(4000000000,)", &["truncated", "32000000000 bytes", "8 follow"]);
    assert_error(load(b"a,b\n1,2\n"), &["not a .npy file"]);

    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing/array.npy");
    assert!(matches!(module().load(&missing), Err(ArrOgpuErr::Io { .. })));
    assert_error(counting(&[1]).save(&missing), &["array.npy"]);
}

#[test]
fn damaged_files_never_panic() {
    let whole = file("'<f4'", "False", "(2, 3)", &[0; 24]);
    (1..whole.len()).for_each(|len| assert_error(load(&whole[..len]), &["truncated"]));
    for filler in ["-", "1+", "9", "\\", "'"] {
        let shape = format!("({}1,)", filler.repeat(4500));
        assert!(matches!(
            load(&file("'<f4'", "False", &shape, &[])),
            Err(ArrOgpuErr::BadFile { .. })
        ));
    }
    for_seeds(if is_reduced() { 20 } else { 1000 }, |rng| {
        let mut bytes = whole.clone();
        for _ in 0..rng.u8(1..4) {
            let byte =
                if rng.bool() { rng.u8(..) } else { *rng.choice(b"\\'(),.0189-ejxb").unwrap() };
            bytes[rng.usize(..whole.len() - 24)] = byte;
        }
        assert!(matches!(load(&bytes), Ok(_) | Err(ArrOgpuErr::BadFile { .. })));
    });
}
