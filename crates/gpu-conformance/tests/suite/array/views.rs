//! Chains of views and operations against ndarray, and layouts that cross each boundary of a store.

use fastrand::Rng;
use gpu_array::ndarray::{self, ArrayD, Axis, Ix2, Slice};
use gpu_array::{GpuArray, GpuArrayView, NewAxis, concatenate, r, s, stack};
use gpu_conformance::{for_seeds, is_reduced};

use super::samples::*;

type View<'a> = GpuArrayView<'a, GpuArray<f64>>;

fn narrow(lens: &[usize]) -> Vec<u32> {
    lens.iter().map(|&len| len as u32).collect()
}

/// Takes the same random view of both.
fn look<'a>(rng: &mut Rng, view: View<'a>, twin: &mut ArrayD<f64>) -> Result<View<'a>> {
    let axis = rng.usize(..twin.ndim().max(1));
    let len = twin.shape().get(axis).copied();
    let mut entries = vec![r(..); axis];
    match (rng.u8(..7), len) {
        (0 | 1, Some(len)) => {
            let (start, step) = (rng.usize(..=len / 3), rng.isize(1..4));
            let end = len - rng.usize(..=len / 3);
            twin.slice_axis_inplace(Axis(axis), Slice::from(start..end).step_by(step));
            entries.push(r(start..end).step(step));
            view.slicing(&entries)
        }
        (2, Some(_)) => {
            twin.invert_axis(Axis(axis));
            view.flip(&[axis as u32])
        }
        (3, Some(len @ 1..)) => {
            let index = rng.usize(..len);
            twin.index_axis_inplace(Axis(axis), index);
            entries.push(r(index as i64 - len as i64));
            view.slicing(&entries)
        }
        (4, _) => {
            let mut axes: Vec<_> = (0..twin.ndim()).collect();
            rng.shuffle(&mut axes);
            *twin = twin.clone().permuted_axes(axes.clone());
            view.permute(&narrow(&axes))
        }
        (5, _) => {
            let factor = (1..6).rfind(|&factor| twin.len().is_multiple_of(factor)).unwrap();
            *twin = twin.to_shape(vec![twin.len() / factor, factor]).unwrap().into_owned();
            view.to_shape(&narrow(twin.shape()))
        }
        _ => {
            twin.insert_axis_inplace(Axis(axis));
            let mut shape = twin.shape().to_vec();
            shape[axis] = rng.usize(1..4);
            *twin = twin.broadcast(shape).unwrap().to_owned();
            entries.push(r(NewAxis));
            view.slicing(&entries)?.broadcast(&narrow(twin.shape()))
        }
    }
}

/// Applies the same random operation to both.
fn compute(rng: &mut Rng, view: &View<'_>, twin: &mut ArrayD<f64>) -> Result<GpuArray<f64>> {
    match (rng.u8(..4), twin.shape().last().copied()) {
        (0, Some(_)) => {
            let axes: Vec<_> = (0..twin.ndim()).rev().filter(|_| rng.bool()).collect();
            axes.iter().for_each(|&axis| *twin = twin.sum_axis(Axis(axis)));
            view.sum_axis(&narrow(&axes))
        }
        (1, Some(k)) => {
            let right = whole_numbers(rng, &[3, k], 3);
            let mut shape = twin.shape().to_vec();
            shape.pop();
            let rows = twin.to_shape((shape.iter().product(), k)).unwrap();
            let product = rows.dot(&right.t().into_dimensionality::<Ix2>().unwrap());
            shape.push(3);
            *twin = product.to_shape(shape).unwrap().into_owned();
            view.matmul(&upload::<f64>(&right).transpose()?)
        }
        _ => {
            let lens = twin.shape()[rng.usize(..=twin.ndim())..].iter();
            let shape: Vec<_> = lens.map(|&len| if rng.bool() { len } else { 1 }).collect();
            let other = whole_numbers(rng, &shape, 3);
            *twin = &*twin * 2.0 - &other;
            (view * 2.0 - &upload::<f64>(&other)).eval()
        }
    }
}

#[test]
fn random_chains_match_ndarray() {
    let chain = |rng: &mut Rng| -> Result {
        let lens = [0, 1, 1, 2, 3, 4, 4, 5, 8, 9, 12, 17];
        let shape: Vec<_> = (0..rng.usize(..5)).map(|_| rng.choice(lens).unwrap()).collect();
        let mut twin = whole_numbers(rng, &shape, 99);
        let mut array = upload::<f64>(&twin);
        for _ in 0..3 {
            let views = 0..rng.u8(..5);
            let view =
                views.into_iter().try_fold(array.view()?, |view, _| look(rng, view, &mut twin))?;
            assert_same(&view, &twin);
            array = compute(rng, &view, &mut twin)?;
            assert_same(&array, &twin);
        }
        Ok(())
    };
    for_seeds(if is_reduced() { 12 } else { 1500 }, |rng| chain(rng).unwrap());
}

#[test]
fn flat_stores_are_right_at_every_length_and_alignment() -> Result {
    let long = if is_reduced() { 2051 } else { 700_001 };
    for len in [1, 3, 4, 5, 15, 17, 255, 1023, 1024, 1025, long] {
        let values = whole_numbers(&mut Rng::with_seed(1), &[len + 2], 100);
        let a = upload::<f32>(&values);
        for (from, to) in [(0, 0), (1, 0), (0, 1)] {
            let (mut out, mut expected) = (a.contiguous()?, values.clone());
            out.slicing_mut(s![to..to + len])?
                .assign(&(&a.slicing(s![from..from + len])? + 1.0))?;
            let source = &values.slice(ndarray::s![from..from + len]) + 1.0;
            expected.slice_mut(ndarray::s![to..to + len]).assign(&source);
            assert_same(&out, &expected);
        }
    }
    Ok(())
}

/// Rows are long enough to be read in place, and threads take pieces that end within them.
#[test]
fn a_lone_operation_takes_a_row_a_column_or_a_scalar_on_either_side() -> Result {
    let (m, n) = (if gpu_conformance::is_reduced() { 3 } else { 1001 }, 301);
    let numbered = |shape: [usize; 2]| {
        ArrayD::from_shape_fn(&shape[..], |at| ((at[0] * 7 + at[1] * 3) % 101) as f64 + 1.0)
    };
    let shapes = [[m, n], [1, n], [m, 1], [1, 1]];
    for (left, right) in shapes.iter().flat_map(|&left| shapes.map(|right| (left, right))) {
        let (x, y) = (numbered(left), numbered(right) * 2.0);
        let (a, b) = (upload::<f32>(&x), upload::<f32>(&y));
        assert_same(&a.sub(&b)?, &(&x - &y));
        assert_same(&upload::<i32>(&x).sub(&upload::<i32>(&y))?, &(&x - &y));
        assert_same(&(3.0 - &a).eval()?, &(3.0 - &x));
        assert_same(&a.div(&4.0)?, &(&x / 4.0));
    }
    Ok(())
}

#[test]
fn transposed_operands_and_destinations_are_right_at_every_tile_edge() -> Result {
    fn check<T: gpu_array::Number>([rows, columns]: [usize; 2]) -> Result {
        let values = whole_numbers(&mut Rng::with_seed(2), &[2, rows, columns], 60);
        let turned = values.clone().permuted_axes(vec![0, 2, 1]);
        let (a, mut b) = (upload::<T>(&values), upload::<T>(&turned));
        b.permute_mut(&[0, 2, 1])?.add_assign(&a)?;
        assert_same(&b, &(&turned * 2.0));

        b.slicing_mut(s![.., ..;-1, ..;-1])?.assign(&a.matrix_transpose()?)?;
        assert_same(&b, &turned.slice(ndarray::s![.., ..;-1, ..;-1]).to_owned().into_dyn());
        Ok(())
    }
    let mut shapes = vec![[7, 40], [8, 8], [31, 33], [32, 64], [65, 17], [129, 70], [131, 130]];
    shapes.extend([[330, 1100], [1030, 260]].into_iter().filter(|_| !is_reduced()));
    let sizes = [check::<u8>, check::<gpu_array::f16>, check::<f32>, check::<i64>];
    shapes.iter().try_for_each(|&shape| sizes.iter().try_for_each(|check| check(shape)))
}

#[test]
fn a_transposed_sum_that_is_too_large_for_the_cache_is_right() -> Result {
    // The first width keeps the rows aligned for streaming stores, and the second does not.
    for columns in [1500, 1501] {
        let rows = if is_reduced() { 9 } else { 1410 };
        let a = whole_numbers(&mut Rng::with_seed(3), &[rows, columns], 60);
        let b = whole_numbers(&mut Rng::with_seed(4), &[columns, rows], 60);
        assert_same(&upload::<f64>(&a).add(&upload::<f64>(&b).transpose()?)?, &(&a + &b.t()));
    }
    Ok(())
}

#[test]
fn slices_clamp_as_pythons_do() -> Result {
    let a = counting(&[5]);
    for (entries, expected) in [
        (s![-9..9], &[0.0, 1.0, 2.0, 3.0, 4.0][..]),
        (s![4..2], &[]),
        (s![9..-9;-2], &[4.0, 2.0, 0.0]),
        (s![..=-1;3], &[0.0, 3.0]),
        (s![3..=0;-3], &[3.0, 0.0]),
        (s![i64::MIN..=i64::MAX;i64::MAX], &[0.0]),
        (s![..;i64::MIN], &[4.0]),
    ] {
        assert_eq!(a.slicing(entries)?.to_vec()?, expected, "{entries:?}");
    }
    Ok(())
}

#[test]
fn joining_places_each_part() -> Result {
    let a = counting(&[2, 2]);
    let parts = [&a.view()?, &a.transpose()?];
    assert_eq!(concatenate(&parts, 1)?.to_vec()?, [0.0, 1.0, 0.0, 2.0, 2.0, 3.0, 1.0, 3.0]);
    assert_eq!(stack(&parts, 2)?.to_vec()?, [0.0, 0.0, 1.0, 2.0, 2.0, 1.0, 3.0, 3.0]);
    Ok(())
}

#[test]
fn rules_make_the_arrays_that_numpy_does() -> Result {
    let module = module();
    assert_eq!(module.arange(5, -2, -3)?.to_vec()?, [5, 2, -1]);
    assert_eq!(module.arange(0.0f32, 1.0, 0.25)?.to_vec()?, [0.0, 0.25, 0.5, 0.75]);
    assert!(module.arange(3, 1, 1)?.is_empty());
    assert_eq!(module.linspace(1.0f32, 2.0, 3)?.to_vec()?, [1.0, 1.5, 2.0]);
    assert_eq!(module.linspace(1.0f32, 2.0, 1)?.to_vec()?, [1.0]);
    assert_eq!(module.eye_offset::<f32>(2, 3, 1)?.to_vec()?, [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    let (rows, columns) = (counting(&[2]), counting(&[3]));
    let grid = module.meshgrid(&[&rows, &columns])?;
    assert_eq!(grid[0].to_vec()?, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
    assert_eq!(grid[1].to_vec()?, [0.0, 1.0, 2.0, 0.0, 1.0, 2.0]);
    Ok(())
}
