//! What has no answer is an error that says where.

use gpu_array::linalg::*;
use gpu_conformance::assert_error;

use super::{Precision, array};

in_both_precisions!(the_failing_pivot_and_matrix_are_named, what_is_not_finite_is_located);

fn the_failing_pivot_and_matrix_are_named<T: Precision>() {
    let b = array::<T>(&[1.0, 0.0], &[2]);
    assert_error(solve(&array::<T>(&[1., 2., 2., 4.], &[2, 2]), &b), &["singular", "pivot 2"]);
    assert_error(
        cholesky(&array::<T>(&[1., 2., 2., 1.], &[2, 2])),
        &["positive definite", "minor 2"],
    );
    assert_error(inv(&array::<T>(&[1.0, 2.0], &[1, 2])), &["[1, 2]", "not square"]);
    assert_error(
        solve(&array::<T>(&[1.0 / T::HUGE], &[1, 1]), &array::<T>(&[T::HUGE], &[1])),
        &["overflows"],
    );

    // The second is singular only to working precision.
    for last in [4.0, 4.0 + 4.0 * T::EPSILON] {
        let mut batch = [1.0, 0.0, 0.0, 1.0].repeat(20);
        batch[68..72].copy_from_slice(&[1.0, 2.0, 2.0, last]);
        assert_error(solve(&array::<T>(&batch, &[4, 5, 2, 2]), &b), &["matrix [3, 2]", "pivot 2"]);
    }
}

fn what_is_not_finite_is_located<T: Precision>() {
    for bad in [f64::NAN, f64::INFINITY] {
        let (a, good) =
            (array::<T>(&[1.0, 0.0, bad, 1.0], &[2, 2]), array::<T>(&[1., 0., 0., 1.], &[2, 2]));
        let errors = [
            qr(&a).err(),
            svd(&a).err(),
            eigh(&a).err(),
            cholesky(&a).err(),
            det(&a).err(),
            solve(&good, &a).err(),
            lstsq(&a, &good).err(),
            lstsq(&good, &a).err(),
            LeastSquares::new(2, 2).push(&a, &good).err(),
        ];
        // A tall matrix is reduced by another routine.
        let mut column = [1.0; 20];
        column[1] = bad;
        let (tall, ones) = (array::<T>(&column, &[20, 1]), array::<T>(&[1.0; 20], &[20, 1]));
        let tall_errors = [
            lstsq(&tall, &ones).err(),
            lstsq(&ones, &tall).err(),
            LeastSquares::new(1, 1).push(&tall, &ones).err(),
        ];
        for error in errors.into_iter().chain(tall_errors) {
            assert_error(error.map_or(Ok(()), Err), &["NaN or an infinity at [1, 0]"]);
        }
    }
}

#[test]
fn bad_shapes_and_axes_are_refused_by_name() {
    let x = array::<f32>(&[1.0, 2.0], &[2]);
    assert_error(trace(&x), &["trace", "[2]"]);
    assert_error(vector_norm_axis(&x, &[1], 2.0), &["vector_norm_axis", "axis 1"]);
    assert_error(lu(&array::<f32>(&[], &[1 << 10, 1 << 30, 0])), &["too large"]);
}
