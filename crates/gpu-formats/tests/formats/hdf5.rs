//! HDF5, as h5py writes it.

use super::*;

fn data_set(bytes: &[u8], name: &str) -> Result<Tensor> {
    tensor(&input("piped", bytes), &ReadOptions::default().tensor(name))
}

#[test]
fn data_sets_are_read_whatever_their_type_order_and_layout() -> Result {
    let bytes = samples::bytes("benchmark.hdf5");
    let expected = samples::vectors().concat();
    let mut train = data_set(&bytes, "train")?;
    assert_eq!(train.shape, [60, 3]);
    assert_eq!(elements::<f32>(&mut train, Scalar::F32)?, expected);
    let test = elements::<f64>(&mut data_set(&bytes, "/test")?, Scalar::F64)?;
    assert!(test.into_iter().eq(expected.iter().copied().map(f64::from)));
    let half = elements::<u16>(&mut data_set(&bytes, "more/half")?, Scalar::F16)?;
    assert!(half.into_iter().map(|bits| half::f16::from_bits(bits).to_f32()).eq(expected));

    assert_refused(data_set(&bytes, "more/words"), "does not hold floats or integers");
    assert_refused(
        read("a.h5", &bytes),
        r#"4 tensors: "test", "train", "more/half", "more/words""#,
    );
    Ok(())
}

#[test]
fn chunks_that_would_be_misplaced_are_refused() -> Result {
    let bytes = samples::bytes("growable.hdf5");
    assert_refused(data_set(&bytes, "wider"), "copy it without `maxshape`");
    assert_eq!(
        elements::<f32>(&mut data_set(&bytes, "longer")?, Scalar::F32)?,
        samples::vectors().concat()
    );
    Ok(())
}

#[test]
fn a_truncated_or_lying_file_is_refused_when_opened() {
    let whole = samples::bytes("benchmark.hdf5");
    for len in (8..whole.len()).step_by(101) {
        assert_refused(data_set(&whole[..len], "train"), "truncated");
    }
    let shape = [60u64, 3].map(u64::to_le_bytes).concat();
    let mut lying = whole.clone();
    for at in (0..whole.len()).filter(|&at| whole[at..].starts_with(&shape)) {
        lying[at + 4] = 1;
    }
    for name in ["train", "test"] {
        assert_refused(data_set(&lying, name), "claims the shape [4294967356, 3]");
    }
}
