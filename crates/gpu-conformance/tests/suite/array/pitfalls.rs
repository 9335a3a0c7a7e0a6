//! Inputs on which array libraries are known to go wrong.

use gpu_array::r;

use super::samples::*;

#[test]
fn the_maximum_is_the_first_nan_and_may_be_negative() -> Result {
    let a = vector(&[2.0, f32::NAN, 7.0, f32::NAN]);
    assert!(a.max()?.item()?.is_nan());
    assert_eq!(a.argmax()?.item()?, 1);
    assert_eq!(vector(&[-3.0f32, -1.0]).max()?.item()?, -1.0);
    Ok(())
}

#[test]
fn a_product_over_nothing_is_zeros() -> Result {
    let product = counting(&[2, 0]).matmul(&counting(&[0, 3]))?;
    assert_eq!((product.shape(), product.to_vec()?), (&vec![2, 3], vec![0.0; 6]));
    Ok(())
}

#[test]
fn a_product_respects_a_views_offset() -> Result {
    let a = counting(&[3, 4]);
    let product = a.slicing(&[r(1..)])?.transpose()?.matmul(&vector(&[1.0, 1.0]))?;
    assert_eq!(product.to_vec()?, [12.0, 14.0, 16.0, 18.0]);
    Ok(())
}

#[test]
fn reshaping_keeps_the_logical_order() -> Result {
    let a = counting(&[2, 3]);
    assert_eq!(a.permute(&[1, 0])?.to_shape(&[6])?.to_vec()?, [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    Ok(())
}

#[test]
fn softmax_does_not_overflow() -> Result {
    assert_eq!(vector(&[1000.0f32, 1000.0]).softmax(0)?.to_vec()?, [0.5, 0.5]);
    Ok(())
}

#[test]
fn products_keep_all_of_f32s_digits() -> Result {
    let (n, value) = (if gpu_conformance::is_reduced() { 64 } else { 512 }, 1.0 + 0.5f32.powi(12));
    let product = module().full(&[n, n], value)?.matmul(&module().eye(n)?)?;
    assert!(product.to_vec()?.iter().all(|&element| element == value));
    Ok(())
}

#[test]
#[ignore = "takes 9 GB"]
fn indices_pass_two_to_the_31() -> Result {
    let mut a = module().zeros::<f32>(&[(1 << 31) + 8])?;
    a.index_mut(&[-1])?.assign(&7.0)?;
    assert_eq!((a.sum()?.item()?, a.argmax()?.item()?), (7.0, 2_147_483_655));
    assert_eq!(a.flip(&[0])?.argmax()?.item()?, 0);
    a.free();
    module().context()?.trim_pool();
    Ok(())
}

#[test]
#[ignore = "takes 3 GB"]
fn three_billion_bytes_reduce() -> Result {
    let mut a = module().full(&[3_000_000_000], 2u8)?;
    a.index_mut(&[-2])?.assign(&1)?;
    assert_eq!((a.sum()?.item()?, a.argmin()?.item()?), (5_999_999_999, 2_999_999_998));
    let rows = a.to_shape(&[3, 1_000_000_000])?.sum_axis(&[1])?;
    assert_eq!(rows.to_vec()?, [2_000_000_000, 2_000_000_000, 1_999_999_999]);
    Ok(())
}
