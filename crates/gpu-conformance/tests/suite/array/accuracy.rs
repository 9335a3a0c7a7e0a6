//! The error of each `f32` function over its whole range, at each SIMD level, and of `gelu` in `f64`.

use std::f64::consts::FRAC_PI_2;
use std::fmt::Write;

use fastrand::Rng;
use gpu_array::driver::internal::simd::Level;
use gpu_array::internal::Op;
use gpu_array::{ArrayCompute, DType};

use super::process::alone;
use super::reference::{MOST_ULPS, function, public_rows, ulps};
use super::samples::*;

/// Every `stride`th bit pattern, the awkward values, and the angles nearest to multiples of π/2.
fn arguments(stride: usize) -> Vec<f32> {
    let angles = (1..50_000).step_by(stride / 1000 + 1).map(|k| (f64::from(k) * FRAC_PI_2) as f32);
    (0..=u32::MAX).step_by(stride).map(f32::from_bits).chain(awkward()).chain(angles).collect()
}

/// A second argument for which the result is seldom just zero, infinite or one of the arguments.
fn partner(op: Op, x: f32, rng: &mut Rng) -> f32 {
    let spread = rng.f32() * 2.0 - 1.0;
    match op {
        Op::pow if x < 0.0 => (155.0 * spread / (-x).log2()).round(),
        Op::pow => 155.0 * spread / x.log2(),
        Op::logaddexp => x + 20.0 * spread,
        _ => x * (30.0 * spread).exp2().copysign(rng.f32() - 0.5),
    }
}

/// A line for each function, with its greatest error and where that is.
fn measure(stride: usize) -> String {
    let (xs, mut report, mut within) = (arguments(stride), String::new(), true);
    let x = vector(&xs);
    for (op, reference) in public_rows().filter_map(|op| Some((op, function(op)?))) {
        let mut rng = Rng::with_seed(1);
        let second = |&x: &f32| if op.arity() == 2 { partner(op, x, &mut rng) } else { 0.0 };
        let ys: Vec<_> = xs.iter().map(second).collect();
        let operands: [&dyn ArrayCompute; 2] = [&x, &vector(&ys)];
        let results = op.apply_to_arrays::<f32, f32>(&operands[..op.arity()]).unwrap().get_heap();
        let errors = xs.iter().zip(ys).zip(results).map(|((&x, y), result)| {
            (ulps(result.into(), reference(x.into(), y.into()), DType::F32), [x, y])
        });
        let (worst, at) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        writeln!(report, "{:14}{worst:5.2} at {:?}", op.name(), &at[..op.arity()]).unwrap();
        within &= worst <= MOST_ULPS;
    }
    assert!(within, "a function is more than {MOST_ULPS} ULP out:\n{report}");
    report
}

fn measure_each_level(stride: usize) {
    if module().device().unwrap().is_gpu() {
        return println!("{}", measure(stride));
    }
    let levels: Vec<_> = Level::available().into_iter().map(Level::name).collect();
    for (level, report) in levels.iter().zip(alone("GPU_ACCEL_SIMD", &levels, || measure(stride))) {
        println!("{level}\n{report}");
    }
}

#[test]
fn sampled_f32_functions_are_within_four_ulps() {
    if !gpu_conformance::is_reduced() {
        measure_each_level(131_071);
    }
}

#[test]
#[ignore = "takes a minute"]
fn swept_f32_functions_are_within_four_ulps() {
    measure_each_level(509);
}

#[test]
fn f64_gelu_keeps_its_digits_far_to_the_left() {
    // From mpmath, at 200 bits.
    let cases: [(f64, f64); 7] = [
        (-3.3, -0.0015952996698664658),
        (-9.7, -1.4622683737458985e-21),
        (-21.1, -8.391060595707607e-98),
        (-36.9, -8.525835335408878e-297),
        (-37.3, -3.060649577159178e-303),
        (-37.6, -4.041290298447291e-308),
        (-38.2, -5.378646e-318),
    ];
    let x = vector(&cases.map(|(x, _)| x));
    let results = x.gelu().unwrap().get_heap();
    for ((x, expected), result) in cases.into_iter().zip(results) {
        assert!(ulps(result, expected, DType::F64) <= MOST_ULPS, "gelu({x}) is {result:e}");
    }
}
