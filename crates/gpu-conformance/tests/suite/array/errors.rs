//! Bad input gives an error that names the values, and never a panic.

use gpu_array::driver::Device;
use gpu_array::{ArrOgpuErr, ArrOgpuModule, GpuArray, concatenate, s, stack};
use gpu_conformance::{assert_error, is_emulated, is_reduced};

use super::samples::*;

#[test]
fn shapes_that_do_not_fit_are_named() {
    let (mut a, b) = (counting(&[2, 3]), counting(&[4, 5]));
    let both = |operation| [operation, "[2, 3]", "[4, 5]"];
    assert_error(a.add(&b), &both("add"));
    assert_error((&a * &b + 1.0).tanh().sum(), &both("mul"));
    assert_error(a.matmul(&b), &both("matmul"));
    assert_error(a.vecdot(&b), &both("vecdot"));
    assert_error(a.broadcast(&[4, 5]), &both("broadcast"));
    assert_error(a.to_shape(&[4, 5]), &both("to_shape"));
    assert_error(a.assign(&b), &both("assign"));
    assert_error(a.put(&vector(&[0, 1]), &b, 0), &both("put"));
    assert_error(a.scatter_add(&vector(&[0, 1]), &b, 0), &both("scatter_add"));
    assert_error(concatenate(&[&a, &b], 0), &both("concatenate"));
    assert_error(stack(&[&a, &b], 0), &both("stack"));
    assert_error(counting(&[2, 0]).matmul(&counting(&[5, 3])), &["[2, 0]", "[5, 3]"]);
    assert_error(counting(&[2, 0]).max_axis(&[1]), &["max_axis", "[2, 0]"]);
    assert_error(a.item(), &["item", "[2, 3]"]);
    assert_error(module().array_from_vector(&[0.0; 5], &[2, 3]), &["[2, 3]", "5 values"]);
    assert!(matches!(a.sub(&b), Err(ArrOgpuErr::ShapeMismatch { .. })));
}

#[test]
fn bad_axes_and_indices_are_named() {
    let mut a = counting(&[2, 3, 4]);
    assert_error(a.sum_axis(&[3]), &["sum_axis", "axis 3", "rank 3"]);
    assert_error(a.sort(u32::MAX), &["sort", "axis 4294967295"]);
    assert_error(a.mean_axis(&[1, 1]), &["mean_axis", "repeated", "[1, 1]"]);
    assert_error(a.permute(&[0, 1, 0]), &["permute", "[0, 1, 0]"]);
    assert_error(a.permute(&[1, 0]), &["permute", "[1, 0]"]);
    assert_error(a.index(&[0, -4]), &["index -4", "axis 1", "length 3"]);
    assert_error(a.index(&[0; 4]), &["[2, 3, 4]", "4 indices"]);
    assert_error(a.slicing(s![..;0]), &["step"]);
    assert_error(a.slicing(s![1;2]), &["only a range"]);
    assert_error(a.take(&vector(&[0, 4, 9]), 2), &["take", "index 4", "length 4"]);
    assert_error(a.put(&vector(&[0, i32::MIN]), &0.0, 0), &["put", "index -2147483648"]);
    assert_error(module().arange(0, 5, 0), &["arange", "steps of 0"]);
    assert_error(module().random(0).integers(3..3, &[1]), &["3..3"]);
    assert_eq!(a.get_heap(), counting(&[2, 3, 4]).get_heap());
}

#[test]
fn sizes_that_overflow_are_refused() -> Result {
    let (module, one) = (module(), counting(&[1]));
    assert_error(module.zeros::<f32>(&[65536; 4]), &["[65536, 65536, 65536, 65536]", "too large"]);
    assert_error(module.array_from_vector(&[], &[65536; 4]), &["too large"]);
    assert_error(module.ones::<f32>(&[1; 65]), &["64 axes"]);
    assert_error(module.arange(i64::MIN, i64::MAX, 1), &["too large"]);
    let (column, row) = (one.broadcast(&[65536, 1])?, one.broadcast(&[1, 65536])?);
    assert_error(column.add(&row), &["[65536, 65536]"]);
    assert_error(column.matmul(&row), &["[65536, 65536]"]);
    assert_error(column.repeat(65536, 0), &["4294967296"]);
    Ok(())
}

/// Only the emulator is sure to have less than 32 GB, and to refuse what it does not have.
#[test]
fn an_array_too_large_for_the_device_is_refused_and_work_goes_on() -> Result {
    if is_emulated() {
        assert_error(
            module().zeros::<f64>(&[4_000_000_000]),
            &["32000000000 bytes", "out of memory"],
        );
        assert_eq!(counting(&[3]).sum()?.item()?, 3.0);
    }
    Ok(())
}

#[test]
fn arrays_on_different_devices_do_not_mix() -> Result {
    let (mut a, b) = (counting(&[2]), ArrOgpuModule::on(&Device::cpu())?.ones(&[2])?);
    let results =
        [a.add(&b).err(), a.matmul(&b).err(), stack(&[&a, &b], 0).err(), a.assign(&b).err()];
    let differ = module().device()?.is_gpu();
    for error in results {
        assert_eq!(matches!(error, Some(ArrOgpuErr::DifferentDevices { .. })), differ, "{error:?}");
    }
    Ok(())
}

/// Each method that takes an axis, and some that take none.
fn outcomes(a: &GpuArray, axis: u32) -> Vec<Result<usize>> {
    macro_rules! lens {
        ($($call:expr),* $(,)?) => { vec![$($call.map(|result| result.len())),*] };
    }
    let (none, zero) = (vector::<i32>(&[]), vector(&[0]));
    let like = || a.cast::<i32>();
    lens![
        a.exp(),
        a.sum(),
        a.argmax(),
        a.var_axis(&[axis]),
        a.logsumexp_axis(&[axis]),
        a.max_axis_keep_dim(&[axis]),
        a.argmin_axis(axis),
        a.softmax(axis),
        a.cumsum(axis),
        a.sort(axis),
        a.argsort(axis),
        a.top_k(2, axis).map(|top| top.values),
        a.unique().map(|unique| unique.values),
        a.take(&none, axis),
        a.take(&zero, axis),
        like().and_then(|indices| a.take_along_axis(&indices, axis)),
        a.nonzero(),
        a.isnan().and_then(|mask| a.masked(&mask)),
        a.repeat(2, axis),
        a.repeat(0, axis),
        a.tile(&[2, 0]),
        a.roll(i64::MIN, axis),
        a.diff(axis),
        a.triu(i64::MIN),
        a.diagonal(),
        a.flip(&[axis]),
        a.squeeze(&[axis]),
        a.unsqueeze(axis),
        a.unstack(axis),
        a.flatten(),
        a.index(&[0]),
        a.moveaxis(axis, 0),
        a.matrix_transpose().and_then(|b| a.matmul(&b)),
        a.dot(a),
        a.vecdot(a),
        a.tensordot(a, &[axis], &[axis]),
        concatenate(&[a, a], axis),
        stack(&[a, a], axis),
        a.to_ndarray(),
        a.searchsorted(a),
        Ok(a.to_string()),
        a.contiguous().and_then(|mut b| b.scatter_add(&zero, &1.0, axis).map(|()| b)),
    ]
}

#[test]
fn extreme_shapes_give_a_result_or_an_error() -> Result {
    const MAX: u32 = u32::MAX;
    let mut shapes = vec![vec![0], vec![0, MAX, MAX, MAX], vec![MAX, MAX, 0, MAX, MAX]];
    if !is_reduced() {
        shapes.extend([
            vec![],
            vec![3, 0],
            vec![0, 3],
            vec![1; 64],
            vec![0; 64],
            vec![MAX, MAX, 0, 0],
        ]);
        shapes.push([vec![2; 3], vec![1; 60], vec![2]].concat());
    }
    for shape in shapes {
        let a = module().zeros::<f32>(&shape)?;
        for axis in [0, 1, 2, shape.len().saturating_sub(1) as u32, MAX] {
            for error in outcomes(&a, axis).into_iter().filter_map(Result::err) {
                let below = matches!(error, ArrOgpuErr::Driver(_) | ArrOgpuErr::Solver(_));
                assert!(!below, "{shape:?} along {axis} got past the checks: {error}");
            }
        }
    }
    Ok(())
}
