//! `syevd`.

use gpu_solver::{Eigenvectors, NOT_FINITE, Triangle, syevd, syevd_strided_batched};

use super::harness::is_reduced;
use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(
    the_decomposition_rebuilds_a,
    clusters_keep_their_vectors_orthogonal,
    a_matrix_that_is_not_finite_is_reported
);

/// What becomes of the matrices, all of the values, and `info`.
fn decompose<T: Precision>(
    vectors: Eigenvectors,
    triangle: Triangle,
    a: &[Matrix],
    n: usize,
) -> (Vec<Matrix>, Vec<f64>, Vec<i32>) {
    let mut z = Stored::<T>::new(a, (n, n));
    let mut w = nan_filled(n * a.len());
    let mut info = integers(a.len());
    syevd_strided_batched(
        &handle(),
        vectors,
        triangle,
        n as i32,
        &mut z.data,
        z.ld,
        z.stride,
        &mut w,
        &mut info,
        z.count,
    )
    .unwrap();
    (z.read(), values(&w), info.to_vec().unwrap())
}

fn check<T: Precision>(triangle: Triangle, a: &[Matrix], n: usize) {
    let (z, w, info) = decompose::<T>(
        Eigenvectors::Yes,
        triangle,
        &each(a, |a| a.triangle(triangle, f64::NAN)),
        n,
    );
    let (untouched, alone, info_alone) = decompose::<T>(Eigenvectors::No, triangle, a, n);
    assert!(untouched == a && info == vec![0; a.len()] && info_alone == info);
    for (index, (z, a)) in z.iter().zip(a).enumerate() {
        let [w, alone] = [&w, &alone].map(|w| Matrix::new(1, n, |_, j| w[index * n + j]));
        assert!(w.elements.is_sorted() && alone.elements.is_sorted());
        z.assert_orthonormal::<T>();
        (&z.map(|_, j, x| x * w[(0, j)]) * &z.t()).assert_rebuilds::<T>(a);
        alone.assert_near::<T>(&w, n, a.norm());
    }
}

fn the_decomposition_rebuilds_a<T: Precision>() {
    for_shapes(
        &squares(&[0, 1, 2, 3, 8, 9, 26, 41, 70, 163, 420]),
        Kind::ALL,
        |rng, n, _, batch| {
            let a = each(batch, |kind| kind.symmetric::<T>(rng, n));
            TRIANGLES.into_iter().for_each(|triangle| check::<T>(triangle, &a, n));
        },
    );
}

fn clusters_keep_their_vectors_orthogonal<T: Precision>() {
    let n = if is_reduced() { 42 } else { 210 };
    check::<T>(Triangle::Lower, &clustered::<T>(n, true), n);
}

fn a_matrix_that_is_not_finite_is_reported<T: Precision>() {
    let good = Matrix::from_rows(&[[2.0, 1.0], [1.0, 2.0]]);
    let a = [good.with((1, 0), f64::NAN), good.clone(), good.with((1, 1), f64::INFINITY)];
    let (_, w, info) = decompose::<T>(Eigenvectors::Yes, Triangle::Lower, &a, 2);
    assert_eq!(info, [NOT_FINITE, 0, NOT_FINITE]);
    Matrix::from_rows(&[[w[2], w[3]]]).assert_rebuilds::<T>(&Matrix::from_rows(&[[1.0, 3.0]]));

    let mut a = Stored::<T>::nan_filled((50, 50), 1);
    let mut info = integers(1);
    syevd(
        &handle(),
        Eigenvectors::No,
        Triangle::Upper,
        50,
        &mut a.data,
        a.ld,
        &mut nan_filled(50),
        &mut info,
    )
    .unwrap();
    assert_eq!(info.to_vec().unwrap(), [NOT_FINITE]);
}
