//! Ports of NumPy's idioms, as a user first writes them, and arrays past the typed ones' limit.

use gpu_accel::prelude::*;
use gpu_conformance::{assert_error, is_reduced};

use super::{Result, module};
use crate::array::process::alone;

#[test]
fn owned_arrays_views_and_expressions_are_operands() -> Result {
    let a = module().array_from_vector(&[1.0, 2.0, 3.0, 4.0], &[2, 2])?;
    let mut b = a.clone();
    b += 0.5 * a.sum_axis(&[0])?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![1.0, 2.0, 3.0, 4.0], vec![3.0, 5.0, 5.0, 7.0]));

    let d = a.unsqueeze(0)?.into_expr() - a.unsqueeze(1)?;
    assert_eq!(d.square().sum_axis(&[2])?.to_vec()?, [0.0, 8.0, 8.0, 0.0]);
    assert_eq!(a.matmul(&(&b - a.transpose()?))?.to_vec()?, [8.0, 8.0, 18.0, 18.0]);
    assert_eq!(einsum("ij,jk->ik", &[&a, &b])?.to_vec()?, [13.0, 19.0, 29.0, 43.0]);

    for row in 0..a.len() / 2 {
        b.assign_with(s![row], |b| Ok(b.index(&[1 - row])?.into_expr() + a.index(&[row as u8])?))?;
    }
    assert_eq!(b.to_vec()?, [6.0, 9.0, 9.0, 13.0]);
    assert_eq!(b.index(&[])?.median()?.item()?, 9.0);
    Ok(())
}

#[test]
fn typed_and_dynamic_arrays_never_see_each_others_writes() -> Result {
    let shared = DynArray::from(module().array_from_slice(&[1u16, 2], &[2])?);
    let mut typed = GpuArray::<u16>::try_from(shared.clone())?;
    let copy = DynArray::from(&typed);
    typed += 10;
    shared.assign(0)?;
    assert_eq!((typed.to_vec()?, copy.to_vec::<u16>()?), (vec![11, 12], vec![1, 2]));
    assert_error(GpuArray::<i16>::try_from(copy), &["u16", "i16"]);
    Ok(())
}

#[test]
fn a_tone_shows_in_the_spectrum_of_a_typed_array() -> Result {
    let times = module().arange(0.0f32, 60.0, 1.0)?;
    let spectrum = fft::rfft(&(&times * (std::f32::consts::TAU / 12.0)).sin())?;
    let peak = spectrum.abs()?.argmax()?.item()?;
    assert_eq!(fft::rfftfreq::<f64>(&module(), 60, 0.25)?.index(&[peak])?.item()?, 1.0 / 3.0);
    assert!((spectrum.index(&[peak])?.item()? - Complex::new(0.0, -30.0)).norm() < 1e-3);
    assert_eq!(fft::fftfreq::<f32>(&module(), 5, 0.2)?.to_vec()?, [0.0, 1.0, 2.0, -2.0, -1.0]);

    // The inverse reads from an odd offset, and must not count the edges' imaginary parts.
    let shifted = fft::irfft(&(&fft::rfft(&times.slicing(s![1..5])?)? + Complex::I))?;
    assert!(shifted.allclose(&module().array_from_vector(&[1.0, 1.5, 3.0, 4.5], &[4])?)?);
    Ok(())
}

#[test]
fn complex_arrays_print_save_and_load() -> Result {
    let z =
        module().array_from_slice(&[Complex::new(1.0f32, -2.5), Complex::new(-10.0, 3.0)], &[2])?;
    assert_eq!(z.to_string(), "[  1.-2.5j -10.+3.j ]");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("z.npy");
    z.save(&path)?;
    assert_eq!(DynArray::load(&module(), &path)?.to_vec::<Complex<f32>>()?, z.to_vec()?);
    assert_error(module().load(&path), &["complex", "f32"]);
    assert_error(z.cast::<f32>(), &["imaginary"]);
    Ok(())
}

#[test]
fn complex_factors_solve_more_than_one_system() -> Result {
    let c = |re, im| Complex::<f64>::new(re, im);
    let a = module()
        .array_from_slice(&[c(4.0, 0.0), c(1.0, -2.0), c(1.0, 2.0), c(6.0, 0.0)], &[2, 2])?;
    let x = module().array_from_slice(&[c(1.0, 1.0), c(0.0, -3.0)], &[2])?;
    let b = module().array_from_slice(&[c(-2.0, 1.0), c(-1.0, -15.0)], &[2])?;
    assert!(linalg::lu_factor(&a)?.solve(&b)?.allclose(&x)?);
    assert!(linalg::cho_factor(&a)?.solve(&b)?.allclose(&x)?);
    assert!(linalg::qr_factor(&a)?.solve(&b)?.allclose(&x)?);
    assert!(linalg::truncated_svd(&a, 1)?.s.allclose(&(5.0 + 6f64.sqrt()))?);
    Ok(())
}

/// Sums, slices and searches `len` bytes, which are zero but for a few.
fn use_bytes(len: usize) -> Result {
    let bytes = DynArray::zeros(&module(), &[len], DType::U8)?;
    let marks = [3, len as i64 / 2, len as i64 - 8, len as i64 - 2];
    bytes.put(
        &DynArray::from_slice(&module(), &marks, &[4])?,
        DynArray::from_slice(&module(), &[1u8, 2, 4, 9], &[4])?,
        0,
    )?;
    assert_eq!(bytes.sum(..)?.item::<u64>()?, 16);
    assert_eq!(bytes.slicing(s![len - 9..;2])?.to_vec::<u8>()?, [0, 0, 0, 0, 0]);
    assert_eq!(bytes.slicing(s![..len - 9;-2])?.to_vec::<u8>()?, [0, 0, 0, 0]);
    assert_eq!(bytes.slicing(s![-8..;3])?.to_vec::<u8>()?, [4, 0, 9]);
    assert_eq!(bytes.argmax(..)?.item::<i64>()?, marks[3]);
    assert_eq!(bytes.flatnonzero()?.to_vec::<i64>()?, marks);
    assert_eq!(
        bytes
            .flip(0)?
            .take(&DynArray::from_slice(&module(), &[1i64, -4], &[2])?, 0)?
            .to_vec::<u8>()?,
        [9, 1]
    );

    bytes.slicing(s![..-5])?.assign(1)?;
    bytes.slicing(s![-5..])?.assign(7)?;
    assert_eq!(bytes.searchsorted(7)?.item::<i64>()?, len as i64 - 5);
    assert_eq!(bytes.reshape(&[-1, 8])?.sum(0)?.index(&[-1])?.item::<u64>()?, len as u64 / 8 + 6);
    Ok(())
}

#[test]
#[ignore = "needs 5 GB"]
fn an_array_of_more_than_2_to_the_32_bytes_is_summed_sliced_and_searched() -> Result {
    const LEN: usize = (1 << 32) + 8;
    use_bytes(LEN)?;
    assert_error(
        GpuArray::<u8>::try_from(DynArray::zeros(&module(), &[1], DType::U8)?.broadcast(&[LEN])?),
        &["4294967304"],
    );
    Ok(())
}

#[test]
fn an_empty_array_with_a_vast_axis_costs_nothing() -> Result {
    let vast = DynArray::zeros(&module(), &[0, (1 << 62) + 1], DType::F32)?;
    assert_eq!(vast.argsort(-1)?.shape(), vast.shape());
    assert_eq!(vast.top_k(2, -1)?.1.shape(), [0, 2]);
    let padded =
        vast.slicing(s![.., ..5])?.pad(&[(0, 0), (1 << 44, 0)], gpu_array::Padding::Edge)?;
    assert_eq!(padded.shape(), [0, (1 << 44) + 5]);
    Ok(())
}

#[test]
fn flatten_and_meshgrid_copy_and_ravel_does_not() -> Result {
    let a = DynArray::zeros(&module(), &[2], DType::I32)?;
    let (flat, grid) = (a.flatten()?, DynArray::meshgrid(std::slice::from_ref(&a))?);
    a.ravel()?.assign(7)?;
    let values = [a.to_vec::<i32>()?, flat.to_vec()?, grid[0].to_vec()?];
    assert_eq!(values, [[7, 7], [0, 0], [0, 0]]);
    Ok(())
}

#[test]
fn kernels_with_wide_indices_give_the_same_results() {
    alone("GPU_CONFORMANCE_CASE", &["wide"], || {
        gpu_array::internal::use_wide_indices();
        use_bytes(if is_reduced() { 6000 } else { 1 << 20 }).unwrap();
        let work = || -> Result {
            let x = DynArray::arange(&module(), 4200, 0, -1, DType::F64)?;
            assert_eq!(x.sort(0)?.cumsum(0)?.index(&[99])?.item::<f64>()?, 5050.0);
            let square = x.reshape(&[60, 70])?;
            assert_eq!(square.transpose()?.copy()?.index(&[3, 2])?.item::<f64>()?, 4057.0);
            assert_eq!((&square - square.min(Axes::keep(1))?).index(&[5, 0])?.item::<f64>()?, 69.0);
            assert!(fft::irfft(&fft::rfft(&square)?)?.allclose(&square)?);
            Ok(())
        };
        work().map(|()| String::new()).unwrap()
    });
}
