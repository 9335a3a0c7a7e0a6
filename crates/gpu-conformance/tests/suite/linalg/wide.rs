//! `LeastSquares` with more columns than rows.

use gpu_array::linalg::*;
use gpu_array::ndarray::{Array2, Axis, concatenate, s};
use gpu_conformance::is_reduced;

use super::{Precision, assert_near, random, upload};

in_both_precisions!(a_wide_fit_agrees_with_one_padded_by_weightless_rows);

/// An array cannot hold the square of this many columns, so none can have been made.
#[test]
fn a_wide_table_never_becomes_a_square() {
    let (m, n) = (if is_reduced() { 2 } else { 6 }, 70_000);
    let (a, dual) = (random(0, m, n), random(1, m, 1));
    let x = a.t().dot(&dual);
    for ridge in [0.0, 5e5] {
        // These are the optimality conditions of a ridge fit, and of the least norm.
        let b = a.dot(&x) + &dual * ridge;
        let [mut rows, mut others] = [(); 2].map(|()| LeastSquares::refining(n as u32, 1, 1 << 30));
        for i in 0..m {
            let (a, b) = (upload::<f64>(&a.slice(s![i..=i, ..])), upload::<f64>(&b.row(i)));
            if i % 2 == 0 { &mut rows } else { &mut others }.push(&a, &b).unwrap();
        }
        rows.merge(&others).unwrap();
        let fit = rows.solve_with(Model::default().ridge(ridge)).unwrap();
        assert_eq!(fit.rank, if ridge > 0.0 { n } else { m });
        assert_near(&fit.coefficients, &x, 1e-10);
    }
}

/// Rows of weight zero change nothing, except that enough of them make the problem a tall one.
fn a_wide_fit_agrees_with_one_padded_by_weightless_rows<T: Precision>() {
    let (m, n) = (7, 20);
    let scales = Array2::from_shape_fn((1, n), |(_, j)| f64::from(1 << (j % 5)));
    let (a, b) = (random(2, m + n, n) * scales + 3.0, random(3, m + n, 2));
    let weights = concatenate![Axis(0), random(4, m, 1).abs() + 1.0, Array2::zeros((n, 1))];
    for bytes in [0, 1 << 20] {
        let [wide, tall] = [m, m + n].map(|count| {
            let mut rows = LeastSquares::refining(n as u32, 2, bytes);
            let [a, b] = [&a, &b].map(|all| upload::<T>(&all.slice(s![..count, ..])));
            rows.push_weighted(&a, &b, &upload::<T>(&weights.slice(s![..count, 0]))).unwrap();
            rows
        });
        for (intercept, ridge) in [(false, 0.0), (true, 0.0), (false, 300.0), (true, 300.0)] {
            let model = Model::default().intercept(intercept).ridge(ridge);
            let [found, expected] = [&wide, &tall].map(|rows| rows.solve_with(model).unwrap());
            let tolerance = 1e3 * T::EPSILON;
            assert_eq!((found.rank, found.rows), (expected.rank, m as u64));
            assert_near(&found.coefficients, &expected.coefficients, tolerance);
            assert_near(&found.r_squared, &expected.r_squared, tolerance);
            assert_near(&[found.degrees_of_freedom], &[expected.degrees_of_freedom], tolerance);
            if ridge > 0.0 {
                assert_near(&found.standard_errors, &expected.standard_errors, tolerance);
                assert_near(&[found.condition_number], &[expected.condition_number], tolerance);
            }
        }
    }
}
