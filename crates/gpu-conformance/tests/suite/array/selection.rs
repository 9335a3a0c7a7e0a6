//! Sorting, taking and scattering.

use fastrand::Rng;
use gpu_array::ndarray::{self, ArrayD, Axis};
use gpu_array::{Element, Number, bf16, f16, s};
use gpu_conformance::is_reduced;

use super::samples::*;

for_every_type!(sorting_is_stable_and_puts_nan_last, take_and_put_move_whole_entries);

/// The indices that sort `values` stably.
fn order<T: PartialOrd>(values: &[T]) -> Vec<u32> {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    let mut order: Vec<_> = (0..values.len() as u32).collect();
    order.sort_by(|&x, &y| {
        let (x, y) = (&values[x as usize], &values[y as usize]);
        x.partial_cmp(y).unwrap_or(is_nan(x).cmp(&is_nan(y)))
    });
    order
}

fn sorting_is_stable_and_puts_nan_last<T: Element + PartialOrd>() {
    let mut values = awkward::<T>().repeat(2);
    values.push(from_float(-f64::NAN));
    Rng::with_seed(1).shuffle(&mut values);
    let (a, order) = (vector(&values), order(&values));
    assert_eq!(a.argsort(0).unwrap().get_heap(), order);
    let sorted = order.iter().map(|&at| to_float(values[at as usize]));
    assert_same(&a.sort(0).unwrap(), &ndarray::Array1::from_iter(sorted).into_dyn());
}

#[test]
fn sorting_is_right_at_every_boundary() -> Result {
    let mut shapes = vec![[1, 1], [700, 2], [5, 3], [3, 33], [2, 2048], [2, 2049], [1, 9200]];
    shapes.extend(
        (!is_reduced()).then_some([[1, 300_001], [3, 70_000], [20_000, 17]]).into_iter().flatten(),
    );
    let argsort = |line: &mut [f64]| {
        order(line).into_iter().zip(line).for_each(|(index, value)| *value = index.into());
    };
    for shape in shapes {
        let values = whole_numbers(&mut Rng::with_seed(2), &shape, shape[1] as u32) - 5.0;
        let a = upload::<f32>(&values);
        assert_same(&a.sort(1)?, &map_lines(&values, 1, |line| line.sort_by(f64::total_cmp)));
        assert_same(&a.argsort(1)?, &map_lines(&values, 1, argsort));
        let greatest = map_lines(&-&values, 1, argsort);
        let greatest = greatest.slice_axis(Axis(1), (..shape[1].min(10)).into()).to_owned();
        assert_same(&a.top_k(10, 1)?.indices, &greatest);
    }
    Ok(())
}

/// On a GPU, rows that are few are cut into parts, and a part of many rows has several tiles.
#[test]
fn long_rows_of_wide_keys_are_sorted_and_filtered_in_any_order() -> Result {
    let shapes: &[[usize; 2]] =
        if is_reduced() { &[[1, 8300]] } else { &[[2, 140_000], [1030, 8300]] };
    for &[rows, len] in shapes {
        let mut rng = Rng::with_seed(4);
        let random = Vec::from_iter((0..rows * len).map(|_| rng.i64(..) >> rng.u32(..64)));
        let shape = [rows as u32, len as u32];
        let (a, mut expected) = (module().array_from_slice(&random, &shape)?, random.clone());
        expected.chunks_mut(len).for_each(<[i64]>::sort_unstable);
        assert!(a.sort(1)?.to_vec()? == expected);

        // Each element of a rising row displaces one of the greatest so far.
        let rising = Vec::from_iter((0..rows * len).map(|at| (at % len / 3) as i32));
        let narrow = Vec::from_iter(random.iter().map(|&key| key as i32));
        // The best come first, and the next best only after those have been sorted.
        let step = |at: usize| match at % len {
            0..300 => 2,
            1500..1800 => 1,
            _ => 0,
        };
        let late = Vec::from_iter((0..rows * len).map(step));
        for (values, k) in [(&rising, 512), (&late, 512), (&narrow, 1), (&narrow, 513)] {
            let greatest = |row: &[i32]| {
                let mut order = Vec::from_iter(0..len as u32);
                order.sort_by_key(|&at| std::cmp::Reverse(row[at as usize]));
                order.into_iter().take(k)
            };
            let found =
                module().array_from_slice(values, &shape)?.top_k(k as u32, 1)?.indices.to_vec()?;
            assert!(
                values.chunks(len).flat_map(greatest).eq(found),
                "the top {k} of {rows} × {len}"
            );
        }
    }
    Ok(())
}

#[test]
fn top_k_gives_ties_to_the_lower_index_along_any_axis() -> Result {
    let a = module().array_from_slice(&[1.0, 5.0, 7.0, f64::NAN, 7.0, -2.0], &[3, 2])?;
    let top = a.top_k(2, 0)?;
    assert_eq!(top.indices.to_vec()?, [1, 1, 2, 0]);
    assert_eq!(format!("{:?}", top.values.to_vec()?), "[7.0, NaN, 7.0, 5.0]");
    assert_eq!(a.top_k(0, 1)?.values.shape(), &[3, 0]);
    Ok(())
}

#[test]
fn unique_and_searchsorted_count_as_the_standard_does() -> Result {
    let unique = vector(&[5, 1, 5, 3, 1, 5]).unique()?;
    assert_eq!(unique.values.to_vec()?, [1, 3, 5]);
    assert_eq!(unique.indices.to_vec()?, [1, 3, 0]);
    assert_eq!(unique.inverse_indices.to_vec()?, [2, 0, 2, 1, 0, 2]);
    assert_eq!(unique.counts.to_vec()?, [2, 1, 3]);
    assert!(vector::<i32>(&[]).unique()?.counts.is_empty());

    let (sorted, values) = (vector(&[1, 3, 3, 5, 8]), vector(&[0, 3, 4, 8, 9]));
    assert_eq!(sorted.searchsorted(&values)?.to_vec()?, [0, 1, 3, 4, 5]);
    assert_eq!(sorted.searchsorted_right(&values)?.to_vec()?, [0, 3, 3, 5, 5]);
    assert_eq!(sorted.slicing(s![..;2])?.searchsorted(&values)?.to_vec()?, [0, 1, 2, 2, 3]);
    Ok(())
}

fn take_and_put_move_whole_entries<T: Element + PartialOrd>() {
    let mut rng = Rng::with_seed(3);
    // A GPU moves entries in units of 1 to 16 bytes.
    for inner in [1, 2, 3, 4, 16, 70] {
        let values = whole_numbers(&mut rng, &[3, 5, inner], 100);
        let mut a = upload::<T>(&values);
        let taken = a.take(&vector(&[4, -5, 4, 2]), 1).unwrap();
        assert_same(&taken, &values.select(Axis(1), &[4, 0, 4, 2]));
        a.put(&vector(&[0, 1, 3, -1]), &taken, 1).unwrap();
        assert_same(&a, &values.select(Axis(1), &[4, 0, 2, 4, 2]));
    }
}

#[test]
fn scatter_add_counts_every_occurrence_for_every_number() -> Result {
    fn check<T: Number>() -> Result {
        let mut rng = Rng::with_seed(4);
        for inner in [1, 3] {
            let mut expected = whole_numbers(&mut rng, &[2, 7, inner], 3);
            let values = whole_numbers(&mut rng, &[2, 150, inner], 3);
            let indices: Vec<_> = (0..150).map(|_| rng.i32(0..7)).collect();
            let mut a = upload::<T>(&expected);
            a.scatter_add(&vector(&indices), &upload::<T>(&values), 1)?;
            for (&index, entry) in indices.iter().zip(values.axis_iter(Axis(1))) {
                expected.index_axis_mut(Axis(1), index as usize).scaled_add(1.0, &entry);
            }
            assert_same(&a, &expected);
        }
        Ok(())
    }
    let floats = [check::<f32>, check::<f64>, check::<f16>, check::<bf16>];
    let integers = [check::<i32>, check::<i64>, check::<u8>, check::<u32>];
    floats.iter().chain(&integers).try_for_each(|check| check())
}

#[test]
fn scatter_add_keeps_subnormals() -> Result {
    // Below 2^24, a float's bits are its multiple of the least subnormal.
    let floats = |bits: &[u32]| bits.iter().copied().map(f32::from_bits).collect::<Vec<_>>();
    let minus_least_normal = 0x8080_0000;
    let mut a = vector(&floats(&[0, 7, 0x0080_0005]));
    a.scatter_add(&vector(&[0, 0, 1, 2]), &vector(&floats(&[1, 2, 0, minus_least_normal])), 0)?;
    assert_eq!(a.to_vec()?, floats(&[3, 7, 5]));
    Ok(())
}

#[test]
fn scattering_into_a_view_leaves_the_rest_alone() -> Result {
    let mut a = counting(&[2, 3]);
    a.slicing_mut(s![..;-1, 1])?.scatter_add(&vector(&[0, 0]), &10.0, 0)?;
    assert_eq!(a.to_vec()?, [0.0, 1.0, 2.0, 3.0, 24.0, 5.0]);
    Ok(())
}

#[test]
fn masks_keep_the_order_across_chunks() -> Result {
    let values: ArrayD<f64> = whole_numbers(&mut Rng::with_seed(5), &[90, 100], 9);
    let a = upload::<f32>(&values);
    let kept = values.iter().filter(|&&value| value > 6.0).map(|&value| value as f32);
    assert_eq!(a.masked(&a.greater(&6.0)?)?.to_vec()?, Vec::from_iter(kept));
    assert_eq!(a.masked(&a.greater(&9.0)?)?.shape(), &[0]);

    let b = counting(&[2, 3]);
    assert_eq!(b.compress(&vector(&[true, false, true]), 1)?.to_vec()?, [0.0, 2.0, 3.0, 5.0]);
    let places = b.greater(&1.0)?.nonzero()?;
    assert_eq!([places[0].to_vec()?, places[1].to_vec()?], [[0, 1, 1, 1], [2, 0, 1, 2]]);
    Ok(())
}

#[test]
fn entries_repeat_by_their_own_counts() -> Result {
    let module = gpu_array::ArrOgpuModule::default();
    let counts = module.array_from_slice(&[2u32, 0, 3], &[3])?;
    assert_eq!(module.arange(7, 10, 1)?.repeat_each(&counts, 0)?.to_vec()?, [7, 7, 9, 9, 9]);
    assert!(module.arange(0, 2, 1)?.repeat_each(&counts, 0).is_err());
    Ok(())
}
