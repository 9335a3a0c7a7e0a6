//! `lstsq` and `LeastSquares`.

use gpu_array::linalg::*;
use gpu_array::ndarray::{Array2, Axis, concatenate};
use gpu_array::s;
use gpu_conformance::{assert_error, is_reduced};

use super::{Precision, array, assert_near, matrix, random, upload, values};

in_both_precisions!(
    the_solution_of_least_norm_is_found_in_every_shape,
    a_tiny_column_survives_beside_huge_twins,
    exactly_dependent_columns_share_by_their_lengths,
    a_difference_of_large_columns_gets_the_least_norm,
    an_exactly_singular_square_gets_the_least_norm_for_any_target,
    the_residual_is_that_of_the_rounded_solution,
    merged_weighted_blocks_give_the_textbook_statistics
);

/// A solution in the span of the rows is the one of least norm.
fn the_solution_of_least_norm_is_found_in_every_shape<T: Precision>() {
    for (m, n, rank, sides) in [(60, 6, 6, 1), (60, 6, 4, 3), (60, 6, 4, 40), (4, 9, 3, 2)] {
        let rows = random(0, rank, n);
        let (a, x) = (random(1, m, rank).dot(&rows), rows.t().dot(&random(2, rank, sides)));
        let (b, a) = (upload::<T>(&a.dot(&x)), upload::<T>(&a));
        for refine in [false, true] {
            let fit = lstsq_with(&a, &b, LstsqOptions::default().refine(refine)).unwrap();
            assert_eq!(fit.rank, rank);
            assert_near(&matrix(&fit.solution), &x, 1e4 * T::EPSILON);
        }
    }
}

fn a_tiny_column_survives_beside_huge_twins<T: Precision>() {
    let (big, small) = (random(3, 40, 1), random(4, 40, 1));
    let a = concatenate![Axis(1), &big * 1e20, &small * 1e-20, &big * 1e20];
    let fit = lstsq(&upload::<T>(&a), &upload(&(&big * 2.0 + &small * 3.0))).unwrap();
    let x = values(&fit.solution);
    assert_eq!(fit.rank, 2);
    assert_near(&[x[0] * 1e20, x[1] * 1e-20, x[2] * 1e20], &[1.0, 3.0, 1.0], 450.0 * T::EPSILON);
}

/// The columns are `u`, `1000 · u`, zeros, three indicators and a small one that is nearly `u`. With
/// the intercept, the least-norm coefficients are orthogonal to the three dependences.
fn exactly_dependent_columns_share_by_their_lengths<T: Precision>() {
    let (u, w) = (random(5, 60, 1), random(6, 60, 1));
    let group = |which| Array2::from_shape_fn((60, 1), |(i, _)| f64::from(i % 3 == which));
    let (zeros, near) = (Array2::zeros((60, 1)), (&u + &w / 16.0) / 1024.0);
    let a = concatenate![Axis(1), u, &u * 1000.0, zeros, group(0), group(1), group(2), near];
    let with_ones = concatenate![Axis(1), Array2::ones((60, 1)), a];
    let x = [3.0, 1e-6, 1e-3, 0.0, 2.0, -4.0, 5.0, 1024.0];
    let b = upload::<T>(&with_ones.dot(&gpu_array::ndarray::arr1(&x)));

    let fit = lstsq(&upload::<T>(&with_ones), &b).unwrap();
    let mut found = vec![(values(&fit.solution), fit.rank)];
    for bytes in [0, 1 << 20] {
        let mut rows = LeastSquares::refining(7, 1, bytes);
        rows.push(&upload::<T>(&a), &b).unwrap();
        let fit = rows.solve_with(Model::default().intercept(true)).unwrap();
        found.push((fit.coefficients.column(0).to_vec(), fit.rank));
    }
    for (found, rank) in found {
        assert_eq!((rank, found[3]), (5, 0.0));
        assert_near(&found, &x, 1e3 * T::EPSILON);
        assert_near(&[found[2] / found[1]], &[1000.0], 1e3 * T::EPSILON);
    }
}

/// The columns are a start, an end and a duration, and the target is three durations. The least-norm
/// solution cancels the first two, which costs some of the fit's digits.
fn a_difference_of_large_columns_gets_the_least_norm<T: Precision>() {
    let offset = if size_of::<T>() == 4 { 1e4 } else { 1e8 };
    let (start, duration) = (random(7, 50, 1) + offset, random(8, 50, 1) + 10.0);
    let a = upload::<T>(&concatenate![Axis(1), start, &start + &duration, duration]);
    let b = upload::<T>(&(&duration * 3.0));
    assert_near(&values(&lstsq(&a, &b).unwrap().solution), &[-1.0, 1.0, 2.0], offset * T::EPSILON);

    let mut rows = LeastSquares::new(3, 1);
    rows.push(&a, &b).unwrap();
    assert_near(&rows.solve().unwrap().coefficients, &[-1.0, 1.0, 2.0], offset * T::EPSILON);
}

/// The first and last rows are the same and their targets differ, so rounding error in the least
/// singular value offers a false fit. The true one leaves the two targets' distance from their mean.
fn an_exactly_singular_square_gets_the_least_norm_for_any_target<T: Precision>() {
    let n = if is_reduced() { 12 } else { 60 };
    for seed in 0..20 {
        let mut a = random(seed, n, n) + 30.0;
        a.row_mut(n - 1).assign(&(&random(seed, 1, n).row(0) + 30.0));
        let x = a.t().dot(&random(seed + 100, n, 1)) / 1024.0;
        let mut b = a.dot(&x);
        b[[0, 0]] += 1000.0;
        b[[n - 1, 0]] -= 1000.0;
        let fit = lstsq(&upload::<T>(&a), &upload::<T>(&b)).unwrap();
        assert_eq!(fit.rank, n - 1);
        assert_near(&values(&fit.residual_norms), &[1000.0 * 2f64.sqrt()], 1e-3);
        if size_of::<T>() == 8 {
            assert_near(&values(&fit.solution), &x, 1e-6);
        }
    }
}

fn the_residual_is_that_of_the_rounded_solution<T: Precision>() {
    let fit = lstsq(&array::<T>(&[1e30], &[1, 1]), &array::<T>(&[1e-30], &[1])).unwrap();
    let missed = 1.0 - values(&fit.solution)[0] * 1e60;
    assert_near(&[values(&fit.residual_norms)[0] * 1e30], &[missed], 1e-6);
}

/// Two indicators sum to the constant, and the last column is within 1% of it.
#[test]
fn rank_is_right_for_a_million_rows_of_f32() {
    let m = if is_reduced() { 600 } else { 1_000_000 };
    let a = Array2::from_shape_fn((m, 4), |(i, j)| {
        [1.0, f64::from(i % 3 == 0), f64::from(i % 3 != 0), 1.0 + (i % 2) as f64 / 64.0][j]
    });
    let a = upload::<f32>(&a);
    let fit = a.lstsq(&a.slicing(s![.., 3]).unwrap()).unwrap();
    assert_eq!((fit.rank, matrix_rank(&a).unwrap().item().unwrap()), (3, 3));
    assert!((fit.solution.get_heap()[3] - 1.0).abs() < 1e-3);
}

/// The weights of a seventh difference are orthogonal to every polynomial of lower degree.
#[test]
fn refinement_gets_every_digit_despite_a_large_residual() {
    let a = Array2::from_shape_fn((8, 6), |(i, j)| (i as f64 + 20.0).powi(j as i32));
    let noise = [1.0, -7.0, 21.0, -35.0, 35.0, -21.0, 7.0, -1.0];
    let b = Vec::from_iter((0..8).map(|i| a.row(i).sum() + 1e4 * noise[i]));
    let options = LstsqOptions::default().refine(true);
    let fit = lstsq_with(&upload::<f64>(&a), &array::<f64>(&b, &[8]), options).unwrap();
    assert_near(&fit.solution.get_heap(), &[1.0; 6], 1e-14);
    assert_near(&fit.residual_norms.get_heap(), &[1e4 * 3432f64.sqrt()], 1e-14);
}

/// The rows are (0, 1), (1, 3), (2, 2) twice, and (3, 6): Sxx = 5.2, Sxy = 6.6 and Syy = 14.8.
fn merged_weighted_blocks_give_the_textbook_statistics<T: Precision>() {
    for bytes in [0, 1000] {
        let [mut rows, mut others] = [(); 2].map(|()| LeastSquares::refining(1, 1, bytes));
        rows.push(&array::<T>(&[0.0, 1.0], &[2, 1]), &array::<T>(&[1.0, 3.0], &[2])).unwrap();
        let (x, y) = (array::<T>(&[2.0, 3.0, 9.0], &[3, 1]), array::<T>(&[2.0, 6.0, 9.0], &[3]));
        assert_error(
            others.push_weighted(&x, &y, &array::<T>(&[1., -1., 1.], &[3])),
            &["weight 1"],
        );
        others.push_weighted(&x, &y, &array::<T>(&[2.0, 1.0, 0.0], &[3])).unwrap();
        rows.merge(&others).unwrap();

        let model = Model::default().intercept(true);
        let (fit, slope) = (rows.solve_with(model).unwrap(), 6.6f64 / 5.2);
        let squares = 14.8 - slope * 6.6;
        assert_eq!((fit.rows, fit.rank, fit.refined), (4, 2, bytes > 0));
        assert_near(&fit.coefficients, &[2.8 - 1.6 * slope, slope], 45.0 * T::EPSILON);
        assert_near(fit.standard_errors.row(1), &[(squares / 2.0 / 5.2).sqrt()], 45.0 * T::EPSILON);
        assert_near(&fit.r_squared, &[1.0 - squares / 14.8], 45.0 * T::EPSILON);
        let ridge = rows.solve_with(model.ridge(1.4)).unwrap();
        assert_near(&ridge.coefficients, &[1.2, 1.0], 45.0 * T::EPSILON);
    }
}

/// Small problems are solved together, and those of them that lack full rank apart.
fn each_problem_of_a_batch_has_the_fit_that_it_has_alone<T: Precision>() {
    let (count, m, n, sides) = (7, 9, 4, 2);
    let (mut a, b) = (random(1, count * m, n), random(2, count * m, sides));
    for (row, mut values) in a.rows_mut().into_iter().enumerate() {
        match row / m {
            2 => values[3] = values[0],
            4 => values[1] *= 1e-9,
            5 => values.fill(0.0),
            _ => {}
        }
    }
    let batch = |rows: &Array2<f64>| {
        array::<T>(rows.as_slice().unwrap(), &[count as u32, m as u32, rows.ncols() as u32])
    };
    let (a, b) = (batch(&a), batch(&b));
    let together = lstsq(&a, &b).unwrap();
    assert_eq!(together.ranks, [4, 4, 3, 4, 4, 0, 4]);
    let norms = together.residual_norms.cast::<f64>().unwrap();
    for problem in 0..count {
        let alone = lstsq(&a.index(&[problem]).unwrap(), &b.index(&[problem]).unwrap()).unwrap();
        let solution = together.solution.index(&[problem]).unwrap();
        assert_near(&values(&solution), &values(&alone.solution), 200.0 * T::EPSILON);
        let expected = alone.residual_norms.cast::<f64>().unwrap();
        assert_near(
            &values(&norms.index(&[problem]).unwrap()),
            &values(&expected),
            200.0 * T::EPSILON,
        );
    }
}

in_both_precisions!(each_problem_of_a_batch_has_the_fit_that_it_has_alone);
