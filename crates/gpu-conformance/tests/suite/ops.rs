//! `GpuArrayOps`, against plain `f64` loops.

use gpu_accel::prelude::*;
use gpu_conformance::{assert_error, for_seeds};

fn values(rng: &mut fastrand::Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| rng.f32() * 8.0 - 4.0).collect()
}

#[track_caller]
fn assert_close(found: &[f32], expected: impl IntoIterator<Item = f64>, tolerance: f64) {
    let expected: Vec<_> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    for (&found, expected) in found.iter().zip(expected) {
        assert!(
            (f64::from(found) - expected).abs() <= tolerance * expected.abs().max(1e-3),
            "{found} is not {expected}"
        );
    }
}

#[test]
fn elementwise_results_are_those_of_a_plain_loop() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in [0, 1, 17, 4096, 300_001] {
        let (a, b) = (values(&mut rng, len), values(&mut rng, len));
        let each =
            |f: fn(f32, f32) -> f32| a.iter().zip(&b).map(|(&a, &b)| f(a, b)).collect::<Vec<_>>();
        assert!(GpuArrayOps::add_arrays(&a, &b, 0).unwrap() == each(|a, b| a + b));
        assert!(GpuArrayOps::multiply_arrays(&a, &b, 0).unwrap() == each(|a, b| a * b));
        assert!(GpuArrayOps::sum_arrays(&[&a, &b, &b], 0).unwrap() == each(|a, b| a + (b + b)));
    }
}

#[test]
fn many_slices_sum() {
    let slices: Vec<_> = (0..100).map(|index| [index as f32, 1.0]).collect();
    let slices: Vec<_> = slices.iter().map(|slice| &slice[..]).collect();
    assert_eq!(GpuArrayOps::sum_arrays(&slices, 0).unwrap(), [4950.0, 100.0]);
}

#[test]
fn products_are_row_major() {
    for_seeds(30, |rng| {
        let [m, n, k] = [(); 3].map(|()| rng.usize(0..40));
        let whole = |rng: &mut fastrand::Rng, len| {
            values(rng, len).into_iter().map(f32::round).collect::<Vec<_>>()
        };
        let (a, b) = (whole(rng, m * k), whole(rng, k * n));
        let expected = (0..m * n)
            .map(|at| (0..k).map(|p| f64::from(a[at / n * k + p] * b[p * n + at % n])).sum());
        assert_close(&GpuArrayOps::matrix_multiply(&a, &b, m, n, k, 0).unwrap(), expected, 0.0);
    });
}

#[test]
fn activations_follow_their_formulas() {
    let x = values(&mut fastrand::Rng::with_seed(2), 5000);
    let wide = || x.iter().map(|&x| f64::from(x));
    let apply = |x: &[f32], activation| GpuArrayOps::apply_activation(x, activation, 0).unwrap();
    let total: f64 = wide().map(f64::exp).sum();
    assert_close(&apply(&x, ActivationFunction::ReLU), wide().map(|x| x.max(0.0)), 0.0);
    assert_close(
        &apply(&x, ActivationFunction::Sigmoid),
        wide().map(|x| 1.0 / (1.0 + (-x).exp())),
        5e-7,
    );
    assert_close(&apply(&x, ActivationFunction::Tanh), wide().map(f64::tanh), 5e-7);
    assert_close(&apply(&x, ActivationFunction::Softmax), wide().map(|x| x.exp() / total), 2e-6);
    // x · Φ(x), from tables of the normal distribution.
    assert_close(
        &apply(&[-2.0, 0.0, 1.0], ActivationFunction::Gelu),
        [-0.04550026389636, 0.0, 0.84134474606854],
        5e-7,
    );

    assert_eq!(apply(&[1000.0, 1000.0], ActivationFunction::Softmax), [0.5, 0.5]);
    use ActivationFunction::*;
    for activation in [ReLU, Sigmoid, Tanh, Softmax, Gelu] {
        assert!(apply(&[f32::NAN, 1.0], activation)[0].is_nan());
        assert!(apply(&[], activation).is_empty());
    }
}

#[test]
fn a_reduction_reads_every_element_at_each_length() {
    for len in [1, 15, 16, 17, 2048, 2049, 4096, 32_768, 32_769] {
        let mut x: Vec<_> = (0..len).map(|index| (index % 5) as f32 - 9.0).collect();
        x[len - 1] = -1.0;
        assert_eq!(GpuArrayOps::reduce_sum(&x, 0).unwrap(), x.iter().sum::<f32>(), "{len}");
        assert_eq!(GpuArrayOps::reduce_max(&x, 0).unwrap(), -1.0, "{len}");
        x[len / 2] = f32::NAN;
        assert!(GpuArrayOps::reduce_max(&x, 0).unwrap().is_nan(), "{len}");
    }
}

#[test]
fn reductions_handle_nothing_and_nan() {
    let x: Vec<_> = (0..200_001).map(|index| (index % 7) as f32 - 9.0).collect();
    assert_close(
        &[GpuArrayOps::reduce_sum(&x, 0).unwrap()],
        [x.iter().map(|&x| f64::from(x)).sum()],
        0.0,
    );
    assert_eq!(GpuArrayOps::reduce_max(&x, 0).unwrap(), -3.0);
    assert_eq!(GpuArrayOps::reduce_sum(&[], 0).unwrap(), 0.0);
    assert_error(GpuArrayOps::reduce_max(&[], 0), &["reduce_max", "empty"]);
    assert!(GpuArrayOps::reduce_max(&[2.0, f32::NAN, 7.0], 0).unwrap().is_nan());
    assert!(GpuArrayOps::reduce_sum(&[2.0, f32::NAN], 0).unwrap().is_nan());
}

#[test]
fn wrong_lengths_are_shape_mismatches() {
    let huge = usize::MAX / 2 + 2;
    for result in [
        GpuArrayOps::add_arrays(&[1.0], &[1.0, 2.0], 0),
        GpuArrayOps::multiply_arrays(&[1.0], &[], 0),
        GpuArrayOps::sum_arrays(&[&[1.0], &[]], 0),
        GpuArrayOps::matrix_multiply(&[0.0; 6], &[0.0; 5], 2, 2, 3, 0),
        GpuArrayOps::matrix_multiply(&[0.0; 2], &[0.0; 2], huge, 1, 2, 0),
    ] {
        assert!(matches!(result, Err(GpuError::ShapeMismatch { .. })), "{result:?}");
    }
    assert_error(
        GpuArrayOps::matrix_multiply(&[0.0; 6], &[0.0; 5], 2, 2, 3, 0),
        &["b (3 × 2) is 5", "6"],
    );
    assert_error(GpuArrayOps::matrix_multiply(&[], &[], huge, huge, 0, 0), &["m · n"]);
    assert_error(
        GpuArrayOps::matrix_multiply(&[], &[], 1 << 25, 1 << 25, 0, 0),
        &["out of memory"],
    );
}

#[test]
fn an_absent_device_is_the_cpu_unless_a_gpu_is_required() {
    let sum = GpuArrayOps::add_arrays(&[1.0], &[2.0], 4096);
    if gpu_accel::driver::DeviceChoice::current().unwrap().requires_gpu() {
        assert_error(sum, &["no device 4096"]);
    } else {
        assert_eq!(sum.unwrap(), [3.0]);
    }
}
