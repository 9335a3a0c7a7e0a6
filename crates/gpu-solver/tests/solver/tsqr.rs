//! `tsqr`.

use gpu_solver::Triangle::Upper;
use gpu_solver::driver::internal::threads;
use gpu_solver::{Transpose, tsqr};

use super::harness::context;
use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(
    the_triangle_has_the_gram_matrix_of_all_rows,
    a_nearly_dependent_column_keeps_its_residual,
    what_is_not_finite_leaves_the_whole_triangle_nan
);

/// Folds the first `n` columns of `rows` into `r` as `A`, and the others as `B`.
fn fold<T: Precision>(
    r: &mut Stored<T>,
    rows: &Matrix,
    n: usize,
    [transa, transb]: [Transpose; 2],
) {
    let m = rows.rows;
    let nrhs = rows.columns - n;
    let a = Stored::one(&rows.resized(m, n).op(transa));
    let b = Stored::one(&Matrix::new(m, nrhs, |i, j| rows[(i, n + j)]).op(transb));
    tsqr(
        &handle(),
        transa,
        transb,
        m as i32,
        n as i32,
        nrhs as i32,
        &a.data,
        a.ld,
        &b.data,
        b.ld,
        &mut r.data,
        r.ld,
    )
    .unwrap();
}

fn the_triangle_has_the_gram_matrix_of_all_rows<T: Precision>() {
    let shapes = [
        (0, 3),
        (3, 0),
        (1, 1),
        (3, 8),
        (300, 7),
        (1200, 2),
        (60, 40),
        (25, 100),
        (19, 130),
        (1100, 33),
        (21_000, 21),
        (40, 110),
        (2000, 100),
    ];
    for_shapes(&shapes, Kind::ALL, |rng, m, order, batch| {
        for (index, kind) in batch.iter().take(8).enumerate() {
            let parts = [m, m / 3].map(|m| kind.general::<T>(rng, m, order));
            let mut r =
                Stored::<T>::one(&Matrix::new(order, order, |_, _| 0.0).triangle(Upper, f64::NAN));
            let [transa, transb] = [TRANSPOSES[index % 2], TRANSPOSES[rng.usize(..2)]];
            fold(&mut r, &parts[0], order, [transa, transb]);
            fold(&mut r, &parts[1], order - order.div_ceil(3), [TRANSPOSES[1 - index % 2], transb]);

            let r = &r.read()[0];
            let unit = parts[0].norm().max(f64::MIN_POSITIVE);
            assert!((0..order).all(|j| (j + 1..order).all(|i| r[(i, j)].is_nan())));
            let [found, first, second] = [&r.triangle(Upper, 0.0), &parts[0], &parts[1]].map(|a| {
                let a = a.map(|_, _, x| x / unit);
                &a.t() * &a
            });
            let expected = first.map(|i, j, x| x + second[(i, j)]);
            found.assert_near::<T>(&expected, order + m.isqrt(), expected.norm());
        }
    });
}

/// The Gram matrix itself would lose this residual: its square is below ε.
fn a_nearly_dependent_column_keeps_its_residual<T: Precision>() {
    let m = 4096;
    let gap = (T::EPSILON.log2() * 0.5 - 1.0).floor().exp2();
    let rows = Matrix::new(m, 2, |i, j| 1.0 + j as f64 * if i % 2 == 0 { gap } else { -gap });
    let mut r = Stored::<T>::one(&Matrix::new(2, 2, |_, _| 0.0));
    fold(&mut r, &rows, 1, [Transpose::Yes, Transpose::No]);
    assert!((r.read()[0][(1, 1)].abs() / (64.0 * gap) - 1.0).abs() < 0.02);
}

fn what_is_not_finite_leaves_the_whole_triangle_nan<T: Precision>() {
    for (order, bad) in [(3, f64::NAN), (3, f64::INFINITY), (100, f64::NAN)] {
        let zeros = Matrix::new(order, order, |_, _| 0.0);
        let good = random::<T>(&mut fastrand::Rng::with_seed(0), order, order);
        let last = (order - 1, order - 1);
        for (start, rows) in [
            (zeros.clone(), good.with(last, bad)),
            (zeros.clone(), zeros.with((1, 0), bad)),
            (zeros.with(last, bad), good),
        ] {
            let mut r = Stored::<T>::one(&start.triangle(Upper, 7.0));
            fold(&mut r, &rows, order - 1, TRANSPOSES);
            let r = &r.read()[0];
            let is_right = |i, j| if i <= j { r[(i, j)].is_nan() } else { r[(i, j)] == 7.0 };
            assert!((0..order).all(|j| (0..order).all(|i| is_right(i, j))));
        }
    }
}

#[test]
fn the_cpus_triangle_does_not_depend_on_the_thread_count() {
    if context().device().is_gpu() {
        return;
    }
    for (m, order) in [(50_000, 12), (3000, 260)] {
        let rows = random::<f32>(&mut fastrand::Rng::with_seed(0), m, order);
        let triangle = || {
            let mut r = Stored::<f32>::one(&Matrix::new(order, order, |_, _| 0.0));
            fold(&mut r, &rows, order, TRANSPOSES);
            r.read()
        };
        // Work inside a shared job stays on one thread.
        assert!(threads::map(2, 2, |_| triangle())[0] == triangle());
    }
}
