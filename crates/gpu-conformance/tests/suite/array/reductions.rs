//! Folds and scans, for every type and across the boundaries of both back ends' work.

use fastrand::Rng;
use gpu_array::ndarray::{ArrayD, Axis};
use gpu_array::{Element, f16, s};
use gpu_conformance::is_reduced;

use super::samples::*;

for_every_type!(every_fold_and_scan_matches_a_loop);

fn sum(line: Vec<f64>) -> f64 {
    line.iter().sum()
}

fn argmax(line: Vec<f64>) -> f64 {
    let most = line.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let nan = line.iter().position(|value| value.is_nan());
    nan.or(line.iter().position(|&value| value == most)).unwrap() as f64
}

fn argmin(line: Vec<f64>) -> f64 {
    argmax(line.iter().map(|value| -value).collect())
}

fn cumsum(line: &mut [f64]) {
    (1..line.len()).for_each(|at| line[at] += line[at - 1]);
}

fn every_fold_and_scan_matches_a_loop<T: Element>() {
    let mut rng = Rng::with_seed(1);
    let draw = || [-1.0, 1.0, 1.0, 1.0, 2.0, 0.0][rng.usize(..5) + usize::from(rng.u8(..) < 16)];
    // Unsigned types lose the negative values here.
    let values = ArrayD::from_shape_simple_fn(&[5, 36][..], draw);
    let values = values.mapv(|value| to_float(from_float::<T>(value)));
    let a = upload::<T>(&values);
    for axis in [0, 1] {
        let folded = |fold| fold_lines(&values, axis, fold);
        assert_same(&a.sum_axis(&[axis]).unwrap(), &folded(sum));
        assert_same(&a.argmax_axis(axis).unwrap(), &folded(argmax));
        assert_same(&a.cumsum(axis).unwrap(), &map_lines(&values, axis, cumsum));
        // The rest differ from those only in their operation, which one axis shows.
        if axis == 0 && is_reduced() {
            continue;
        }
        assert_same(&a.prod_axis(&[axis]).unwrap(), &folded(|line| line.iter().product()));
        assert_same(
            &a.min_axis(&[axis]).unwrap(),
            &folded(|it| it.into_iter().fold(9.0, f64::min)),
        );
        assert_same(
            &a.max_axis(&[axis]).unwrap(),
            &folded(|it| it.into_iter().fold(-9.0, f64::max)),
        );
        assert_same(&a.argmin_axis(axis).unwrap(), &folded(argmin));
        let cumprod = |line: &mut [f64]| (1..line.len()).for_each(|at| line[at] *= line[at - 1]);
        assert_same(&a.cumprod(axis).unwrap(), &map_lines(&values, axis, cumprod));
    }
}

/// Outer, reduced and inner lengths on each side of a pack, warp, team, block, chunk and segment.
fn extents() -> Vec<[usize; 3]> {
    let lens = [1, 2, 7, 8, 31, 33, 63, 64, 65, 1023, 1024, 1025, 2048, 2049, 4096, 4097, 16_385];
    let mut extents: Vec<_> = lens.iter().flat_map(|&len| [[1, len, 1], [3, len, 1]]).collect();
    extents.extend([
        [2, 5, 3],
        [2, 1025, 4],
        [1, 4100, 3],
        [3, 130, 33],
        [1, 70, 132],
        [2, 3, 2049],
    ]);
    extents.extend([[300, 3, 1], [300, 12, 1], [300, 16, 1], [1, 12_289, 2]]);
    if !is_reduced() {
        extents.extend([[1, 524_289, 1], [2, 1_100_000, 1], [2, 257, 2049], [1, 180_000, 3]]);
        extents.extend([[70_000, 3, 1], [9000, 5, 7], [1, 3, 70_001], [2, 600, 1025]]);
        extents.extend([[5001, 32, 1], [1001, 300, 1], [70, 2047, 1]]);
    }
    extents
}

#[test]
fn sums_indices_and_scans_are_right_at_every_boundary() -> Result {
    let mut rng = Rng::with_seed(2);
    for extent in extents() {
        let values = whole_numbers(&mut rng, &extent, 9);
        let a = upload::<f32>(&values);
        assert_same(&a.sum_axis(&[1])?, &fold_lines(&values, 1, sum));
        assert_same(&a.cumsum(1)?, &map_lines(&values, 1, cumsum));

        // Each line has about two greatest values, anywhere along it.
        let mut values = whole_numbers(&mut rng, &extent, extent[1] as u32 / 2);
        assert_same(&upload::<f32>(&values).argmax_axis(1)?, &fold_lines(&values, 1, argmax));
        if !is_reduced() && values.len() < 100_000 {
            // An index with its value takes 12 bytes here, and 5 there.
            assert_same(&upload::<f64>(&values).argmin_axis(1)?, &fold_lines(&values, 1, argmin));
            let bytes = values.mapv(|value| value.abs() % 200.0);
            assert_same(&upload::<u8>(&bytes).argmax_axis(1)?, &fold_lines(&bytes, 1, argmax));
        }
        values.mapv_inplace(|value| if value == 1.0 { f64::NAN } else { value });
        assert_same(&upload::<f32>(&values).argmax_axis(1)?, &fold_lines(&values, 1, argmax));
    }
    Ok(())
}

#[test]
fn sums_of_products_and_extremes_are_right_at_every_boundary() -> Result {
    let mut rng = Rng::with_seed(3);
    for extent in extents() {
        let mut draw = || ArrayD::from_shape_simple_fn(&extent[..], || f64::from(rng.i8(-2..3)));
        let (mut x, y) = (draw(), draw());
        let (a, b) = (upload::<f32>(&x), upload::<f32>(&y));
        assert_same(&(&a * &b).sum_axis(&[1])?, &fold_lines(&(&x * &y), 1, sum));
        let differences = &x - &y;
        let squares = fold_lines(&(&differences * &differences), 1, sum);
        assert_same(&(&a - &b).square().sum_axis(&[1])?, &squares);

        // A NaN must survive whether it comes first, last or between.
        let len = x.len();
        for at in [0, len / 2, len - 1] {
            x.as_slice_mut().unwrap()[at] = f64::NAN;
        }
        let a = upload::<f32>(&x);
        let most = |line: Vec<f64>| line[argmax(line.clone()) as usize];
        let least = |line: Vec<f64>| line[argmin(line.clone()) as usize];
        assert_same(&a.max_axis(&[1])?, &fold_lines(&x, 1, most));
        assert_same(&a.min_axis(&[1])?, &fold_lines(&x, 1, least));
    }
    Ok(())
}

#[test]
fn a_fused_sum_has_the_bits_of_a_sum_of_the_stored_values() -> Result {
    let mut rng = Rng::with_seed(4);
    for extent in extents() {
        let a = upload::<f32>(&ArrayD::from_shape_simple_fn(&extent[..], || rng.f64()));
        for values in [&a * &a, (&a + 1.0) * &a, &a - 0.5] {
            let stored = values.eval()?.sum_axis(&[1])?.to_vec()?;
            assert_eq!(values.sum_axis(&[1])?.to_vec()?, stored, "{extent:?}");
        }
    }
    Ok(())
}

#[test]
fn an_index_counts_in_row_major_order_whatever_the_strides() -> Result {
    let values = whole_numbers(&mut Rng::with_seed(3), &[37, 70], 400);
    let a = upload::<f32>(&values);
    let mut turned = values.t();
    turned.invert_axis(Axis(0));
    let index = a.transpose()?.slicing(s![..;-1])?.argmax()?.item()?;
    assert_eq!(f64::from(index), argmax(turned.iter().copied().collect()));
    Ok(())
}

#[test]
fn statistics_lose_no_digits_to_a_large_mean() -> Result {
    let a = vector(&[
        1e6f32 + 2.0,
        1e6 + 4.0,
        1e6 + 4.0,
        1e6 + 4.0,
        1e6 + 5.0,
        1e6 + 5.0,
        1e6 + 7.0,
        1e6 + 9.0,
    ]);
    assert_eq!((a.mean()?.item()?, a.var()?.item()?, a.std()?.item()?), (1e6 + 5.0, 4.0, 2.0));
    assert_eq!(a.var_axis_ddof(&[0], 1.0)?.item()?, 32.0 / 7.0);
    assert_eq!(vector(&[3u8, 4]).norm()?.item()?, 5.0);
    Ok(())
}

#[test]
fn logsumexp_neither_overflows_nor_invents_a_nan() -> Result {
    let infinity = f32::INFINITY;
    let a =
        module().array_from_vector(&[1e3, 1e3, -infinity, -infinity, infinity, 0.0], &[3, 2])?;
    assert_eq!(a.logsumexp_axis(&[1])?.to_vec()?, [1e3 + 2f32.ln(), -infinity, infinity]);
    Ok(())
}

#[test]
fn reductions_of_nothing_give_their_identities() -> Result {
    let a = module().zeros::<f32>(&[2, 0])?;
    assert_eq!((a.sum_axis(&[1])?.to_vec()?, a.prod()?.item()?), (vec![0.0; 2], 1.0));
    assert_eq!((a.any()?.item()?, a.all()?.item()?), (false, true));
    assert!(a.mean()?.item()?.is_nan());
    assert!(a.isnan()?.max().is_err());
    assert_eq!(a.logsumexp()?.item()?, f32::NEG_INFINITY);
    assert_eq!(a.max_axis(&[0])?.shape(), &[0]);
    assert_eq!(a.softmax(1)?.shape(), &[2, 0]);
    Ok(())
}

#[test]
fn narrow_types_accumulate_widely() -> Result {
    assert_eq!(vector(&[f16::ONE; 5000]).sum()?.item()?, f16::from_f32(5000.0));
    assert_eq!(vector(&[u32::MAX; 3]).sum()?.item()?, 3 * i64::from(u32::MAX));
    Ok(())
}

#[test]
fn two_to_the_25_ones_sum_exactly_along_any_axis() -> Result {
    // The emulator would take minutes.
    let len = if is_reduced() { 1 << 16 } else { 1 << 25 };
    let tall = module().ones::<f32>(&[len, 2])?;
    assert_eq!(tall.sum_axis(&[0])?.to_vec()?, [len as f32; 2]);
    let wide = tall.into_shape(&[2, len])?;
    assert_eq!(wide.sum_axis(&[1])?.to_vec()?, [len as f32; 2]);
    assert_eq!(wide.index(&[1])?.sum()?.item()?, len as f32);
    Ok(())
}
