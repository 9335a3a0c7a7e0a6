//! Expressions of any size, writing in place, and what these may allocate.

use std::hash::{DefaultHasher, Hash, Hasher};

use gpu_array::{ArrOgpuErr, f16, s};
use gpu_conformance::{assert_error, context, is_reduced};
use gpu_solver::Transpose::No;
use gpu_solver::driver::DeviceBuffer;
use gpu_solver::{DnHandle, tsqr};

use super::process::alone;
use super::samples::*;

#[test]
fn an_expression_may_be_ten_thousand_nodes_deep() -> Result {
    let a = counting(&[3]);
    let deep = (0..10_000).fold(a.expr(), |sum, _| sum + &a);
    assert_eq!(deep.eval()?.to_vec()?, [0.0, 10_001.0, 20_002.0]);
    let mut b = counting(&[2, 3]);
    b -= deep;
    assert_eq!(b.to_vec()?, [0.0, -10_000.0, -20_000.0, 3.0, -9997.0, -19_997.0]);
    Ok(())
}

#[test]
fn a_shared_subexpression_is_computed_once() -> Result {
    let a = counting(&[3]);
    let doubled = |times| (0..times).fold(a.expr(), |shared, _| &shared + &shared);
    assert_eq!(doubled(40).sum()?.item()?, 3.0 * 2f32.powi(40));
    // This one is too long for one kernel as well.
    let level = (0..150).fold(a.expr(), |shared, _| (&shared + &shared) * 0.5);
    assert_eq!(level.eval()?.to_vec()?, [0.0, 1.0, 2.0]);
    Ok(())
}

#[test]
fn an_expression_may_read_more_arrays_than_a_kernel_takes() -> Result {
    let a = counting(&[60, 9, 9]);
    let layers: Vec<_> = a.unstack(0)?.map(|layer| layer.transpose()).collect::<Result<_>>()?;
    let sum = layers[1..].iter().fold(layers[0].expr(), |sum, layer| sum + layer).eval()?;
    let expected = (0..81).map(|at| (60 * (at % 9 * 9 + at / 9) + 81 * 59 * 30) as f32);
    assert_eq!(sum.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn fusing_half_types_still_rounds_each_step() -> Result {
    let big = vector(&[f16::from_f32(2048.0)]);
    assert_eq!((&big + f16::ONE + f16::ONE).eval()?.item()?, f16::from_f32(2048.0));
    Ok(())
}

#[test]
fn writing_changes_only_what_the_view_picks() -> Result {
    let mut a = module().zeros::<i32>(&[3, 3])?;
    a.diagonal_mut()?.assign(&vector(&[1, 2, 3]))?;
    a.slicing_mut(s![..;2, -1])?.sub_assign(&5)?;
    let mut row = a.index_mut(&[1])?;
    row += 1;
    row *= &vector(&[2, 3, 4]);
    assert_eq!(a.to_vec()?, [1, 0, -5, 2, 9, 4, 0, 0, -2]);
    a.assign_where(&a.less(&0)?, &vector(&[7, 8, 9]))?;
    assert_eq!(a.to_vec()?, [1, 0, 9, 2, 9, 4, 0, 0, 9]);
    Ok(())
}

#[test]
fn a_failed_operator_is_reported_by_the_next_use_and_loses_nothing() -> Result {
    let mut a = counting(&[2]);
    a += &counting(&[3]);
    assert_error(a.to_vec(), &["add", "[2]", "[3]"]);
    assert_error((&a + 1.0).sum(), &["add", "[2]", "[3]"]);
    assert!(matches!(a.take_error(), Some(ArrOgpuErr::ShapeMismatch { .. })));
    assert_eq!(a.to_vec()?, [0.0, 1.0]);
    Ok(())
}

#[test]
fn a_loop_in_place_allocates_no_array_and_a_fused_sum_only_its_result() {
    let extra_bytes = || -> Result<String> {
        let (a, mut x) = (counting(&[64, 64]), counting(&[64, 64]));
        let before = context().memory_info()?.in_use;
        for _ in 0..3 {
            x.assign(&(&a * &a + 1.0))?;
            x -= &a.transpose()? * 0.5;
        }
        assert_eq!(context().memory_info()?.peak_in_use, before);
        let sums = (&a * &x + 1.0).tanh().sum_axis(&[1])?;
        let memory = context().memory_info()?;
        assert!(memory.in_use > before && sums.len() == 64);
        Ok((memory.peak_in_use - memory.in_use).to_string())
    };
    assert_eq!(alone("GPU_ACCEL_POOL_MB", &["0"], || extra_bytes().unwrap()), ["0"]);
}

#[test]
fn the_thread_count_changes_no_bit() {
    let digest = || -> Result<String> {
        let a = module().random(1).normal::<f32>(&[1500, 1100])?;
        let mut hasher = DefaultHasher::new();
        let (sums, scans) =
            ([a.sum()?, a.var_axis(&[0])?], [a.cumsum(0)?, a.flatten()?.cumsum(0)?]);
        for result in sums.iter().chain(&scans).chain([&a.softmax(1)?]) {
            result.to_vec()?.iter().for_each(|value| value.to_bits().hash(&mut hasher));
        }
        let (rows, mut r) = (
            module().random(2).normal::<f64>(&[512, 2048])?.to_vec()?,
            DeviceBuffer::zeros(&context(), 512 * 512)?,
        );
        let rows = DeviceBuffer::from_slice(&context(), &rows)?;
        tsqr(
            &DnHandle::on(&context())?,
            No,
            No,
            2048,
            512,
            0,
            &rows,
            2048,
            &rows,
            2048,
            &mut r,
            512,
        )?;
        r.to_vec()?.iter().for_each(|value| value.to_bits().hash(&mut hasher));
        Ok(hasher.finish().to_string())
    };
    if !is_reduced() {
        let digests = alone("GPU_ACCEL_THREADS", &["1", "2", "64"], || digest().unwrap());
        assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
    }
}

#[test]
fn an_in_place_update_keeps_the_old_values_wherever_its_expression_is_cut() -> Result {
    let module = gpu_array::ArrOgpuModule::default();
    let one = module.ones::<f16>(&[4])?;
    // Each length is a long kernel of its own, and the cutting is the same on every device.
    for len in if context().device().is_gpu() { 119..120 } else { 0..400 } {
        let mut a = module.full(&[4], f16::from_f32(5.0))?;
        a.add_assign(&(0..len).fold(one.expr(), |x, _| x.abs()))?;
        assert_eq!(a.to_vec()?, [f16::from_f32(6.0); 4], "after {len} operations");
    }
    Ok(())
}
