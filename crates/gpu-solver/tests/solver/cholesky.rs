//! `potrf` and `potrs`.

use gpu_solver::{Triangle, potrf, potrf_strided_batched, potrs, potrs_strided_batched};

use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(
    the_factor_rebuilds_a_and_solves,
    the_first_bad_minor_is_reported,
    a_small_system_is_solved_exactly
);

fn factor<T: Precision>(triangle: Triangle, a: &[Matrix], n: usize) -> (Stored<T>, Vec<i32>) {
    let mut f = Stored::new(a, (n, n));
    let mut info = integers(a.len());
    potrf_strided_batched(
        &handle(),
        triangle,
        n as i32,
        &mut f.data,
        f.ld,
        f.stride,
        &mut info,
        f.count,
    )
    .unwrap();
    (f, info.to_vec().unwrap())
}

fn the_factor_rebuilds_a_and_solves<T: Precision>() {
    for_shapes(
        &squares(&[0, 1, 2, 8, 17, 50, 135, 320, 330, 570]),
        Kind::FULL_RANK,
        |rng, n, _, batch| {
            let a = each(batch, |kind| kind.definite::<T>(rng, n));
            let b = each(batch, |kind| kind.general::<T>(rng, n, 5));
            for triangle in TRIANGLES {
                let (f, info) = factor::<T>(triangle, &each(&a, |a| a.triangle(triangle, 7.0)), n);
                assert_eq!(info, vec![0; a.len()]);
                let mut x = Stored::new(&b, (n, 5));
                let mut info = integers(a.len());
                potrs_strided_batched(
                    &handle(),
                    triangle,
                    n as i32,
                    5,
                    &f.data,
                    f.ld,
                    f.stride,
                    &mut x.data,
                    x.ld,
                    x.stride,
                    &mut info,
                    x.count,
                )
                .unwrap();
                assert_succeeded(&info);
                for (index, (f, x)) in f.read().iter().zip(x.read()).enumerate() {
                    assert!(*f == f.triangle(triangle, 7.0), "the other triangle was written");
                    let f = f.triangle(triangle, 0.0);
                    let l = if triangle == Triangle::Lower { f } else { f.t() };
                    (&l * &l.t()).assert_rebuilds::<T>(&a[index]);
                    x.assert_solves::<T>(&a[index], &b[index]);
                }
            }
        },
    );
}

fn the_first_bad_minor_is_reported<T: Precision>() {
    for (n, triangle) in [2, 30, 150].into_iter().flat_map(|n| TRIANGLES.map(|t| (n, t))) {
        let good = Matrix::identity(n);
        let last = n - 1;
        let coupled = |value| good.with((last, 0), value).with((0, last), value);
        let a = [
            good.clone(),
            coupled(2.0),
            coupled(f64::NAN),
            coupled(f64::INFINITY),
            good.with((0, 0), 0.0),
            good.with((n / 2, n / 2), f64::INFINITY),
            good.with((0, 0), f64::NAN).with((last, last), -1.0),
        ];
        let expected = [0, n, n, n, 1, n / 2 + 1, 1].map(|minor| minor as i32);
        assert_eq!(factor::<T>(triangle, &a, n).1, expected);
        let alone: Vec<_> = a.chunks(1).flat_map(|a| factor::<T>(triangle, a, n).1).collect();
        assert_eq!(alone, expected);
    }
}

fn a_small_system_is_solved_exactly<T: Precision>() {
    let mut f = Stored::<T>::one(&Matrix::from_rows(&[[4.0, 2.0], [2.0, 17.0]]));
    let mut x = Stored::one(&Matrix::from_rows(&[[8.0], [36.0]]));
    let mut info = integers(1);
    potrf(&handle(), Triangle::Lower, 2, &mut f.data, f.ld, &mut info).unwrap();
    potrs(&handle(), Triangle::Lower, 2, 1, &f.data, f.ld, &mut x.data, x.ld, &mut info).unwrap();
    assert_eq!(f.read(), [Matrix::from_rows(&[[2.0, 2.0], [1.0, 4.0]])]);
    assert_eq!(x.read(), [Matrix::from_rows(&[[1.0], [2.0]])]);
}
