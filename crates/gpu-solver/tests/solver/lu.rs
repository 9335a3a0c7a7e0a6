//! `getrf`, `getrs` and `solve`.

use gpu_solver::driver::DeviceBuffer;
use gpu_solver::{
    NOT_FINITE, Transpose, Triangle, getrf, getrf_strided_batched, getrs, getrs_strided_batched,
    solve_strided_batched,
};

use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(
    the_factors_rebuild_the_permuted_matrix,
    systems_are_solved,
    one_factorisation_serves_a_batch,
    each_failure_is_reported_for_its_own_matrix,
    either_memory_order_gives_the_same_answer
);

fn factor<T: Precision>(
    a: &[Matrix],
    m: usize,
    n: usize,
) -> (Stored<T>, DeviceBuffer<i32>, Vec<i32>) {
    let mut f = Stored::new(a, (m, n));
    let mut pivots = integers(m.min(n) * a.len());
    let mut info = integers(a.len());
    getrf_strided_batched(
        &handle(),
        m as i32,
        n as i32,
        &mut f.data,
        f.ld,
        f.stride,
        &mut pivots,
        &mut info,
        f.count,
    )
    .unwrap();
    (f, pivots, info.to_vec().unwrap())
}

/// The solutions of `op(a) · x = b`, and `info`.
fn solve<T: Precision>(
    transpose: Transpose,
    a: &[Matrix],
    b: &[Matrix],
    (n, nrhs): (usize, usize),
) -> (Vec<Matrix>, Vec<i32>) {
    let stored = Stored::<T>::new(a, (n, n));
    let mut x = Stored::new(b, (n, nrhs));
    let mut info = integers(a.len());
    solve_strided_batched(
        &handle(),
        transpose,
        n as i32,
        nrhs as i32,
        &stored.data,
        stored.ld,
        stored.stride,
        &mut x.data,
        x.ld,
        x.stride,
        &mut info,
        x.count,
    )
    .unwrap();
    (x.read(), info.to_vec().unwrap())
}

fn the_factors_rebuild_the_permuted_matrix<T: Precision>() {
    let shapes = [
        (0, 0),
        (0, 2),
        (1, 1),
        (1, 6),
        (6, 1),
        (3, 3),
        (8, 8),
        (16, 16),
        (17, 17),
        (60, 35),
        (35, 60),
        (131, 131),
        (90, 330),
        (330, 300),
        (590, 570),
    ];
    for_shapes(&shapes, Kind::ALL, |rng, m, n, batch| {
        let a = each(batch, |kind| kind.general::<T>(rng, m, n));
        let k = m.min(n);
        let (f, pivots, info) = factor::<T>(&a, m, n);
        let pivots = pivots.to_vec().unwrap();
        for (index, (f, a)) in f.read().iter().zip(&a).enumerate() {
            let mut order: Vec<_> = (0..m).collect();
            (0..k).for_each(|i| order.swap(i, pivots[index * k + i] as usize - 1));
            let l = f.resized(m, k).triangle(Triangle::Lower, 0.0).with_diagonal(1.0);
            let u = f.resized(k, n).triangle(Triangle::Upper, 0.0);
            assert!(l.elements.iter().all(|x| x.abs() <= 1.0 + T::EPSILON));
            assert_eq!(info[index], (0..k).find(|&j| u[(j, j)] == 0.0).map_or(0, |j| j as i32 + 1));
            (&l * &u).assert_rebuilds::<T>(&a.map(|i, j, _| a[(order[i], j)]));
        }
    });
}

fn systems_are_solved<T: Precision>() {
    for_shapes(&squares(&[0, 1, 2, 8, 16, 17, 45, 150]), Kind::FULL_RANK, |rng, n, _, batch| {
        let a = each(batch, |kind| kind.general::<T>(rng, n, n));
        let (f, pivots, _) = factor::<T>(&a, n, n);
        for (transpose, nrhs) in
            TRANSPOSES.into_iter().flat_map(|t| [0, 1, 5, 20].map(|nrhs| (t, nrhs)))
        {
            let b = each(batch, |kind| kind.general::<T>(rng, n, nrhs));
            let mut x = Stored::new(&b, (n, nrhs));
            let mut info = integers(a.len());
            getrs_strided_batched(
                &handle(),
                transpose,
                n as i32,
                nrhs as i32,
                &f.data,
                f.ld,
                f.stride,
                &pivots,
                &mut x.data,
                x.ld,
                x.stride,
                &mut info,
                x.count,
            )
            .unwrap();
            for (x, info) in
                [(x.read(), info.to_vec().unwrap()), solve::<T>(transpose, &a, &b, (n, nrhs))]
            {
                assert_eq!(info, vec![0; a.len()]);
                (0..a.len()).for_each(|i| x[i].assert_solves::<T>(&a[i].op(transpose), &b[i]));
            }
        }
    });
}

fn one_factorisation_serves_a_batch<T: Precision>() {
    let rng = &mut fastrand::Rng::with_seed(0);
    let a = random::<T>(rng, 6, 6);
    let b = each(&[(); 70], |()| random::<T>(rng, 6, 2));
    let stored = Stored::one(&a);
    let (f, pivots, _) = factor::<T>(std::slice::from_ref(&a), 6, 6);
    let [mut x, mut y] = [(); 2].map(|()| Stored::<T>::new(&b, (6, 2)));
    let mut info = integers(70);
    getrs_strided_batched(
        &handle(),
        Transpose::No,
        6,
        2,
        &f.data,
        f.ld,
        0,
        &pivots,
        &mut x.data,
        x.ld,
        x.stride,
        &mut info,
        70,
    )
    .unwrap();
    solve_strided_batched(
        &handle(),
        Transpose::No,
        6,
        2,
        &stored.data,
        stored.ld,
        0,
        &mut y.data,
        y.ld,
        y.stride,
        &mut info,
        70,
    )
    .unwrap();
    for (x, b) in x.read().iter().chain(&y.read()).zip(b.iter().cycle()) {
        x.assert_solves::<T>(&a, b);
    }
}

fn each_failure_is_reported_for_its_own_matrix<T: Precision>() {
    for n in [2, 40] {
        let good = Matrix::identity(n).with((0, 1), 2.0);
        let singular = good.with((1, 0), 2.0).with((1, 1), 4.0);
        let bad = [f64::NAN, f64::INFINITY].map(|bad| good.with((1, 1), bad));
        let a =
            [&[good.clone(), singular][..], &bad, &[good.map(|_, _, _| f64::NAN), good.clone()]]
                .concat();
        let mut b = vec![Matrix::new(n, 1, |_, _| 1.0); 6];
        b[5].elements[0] = f64::NEG_INFINITY;

        let (x, info) = solve::<T>(Transpose::No, &a, &b, (n, 1));
        assert_eq!(info, [0, 2, NOT_FINITE, NOT_FINITE, NOT_FINITE, NOT_FINITE]);
        x[0].assert_solves::<T>(&good, &b[0]);

        let (f, pivots, info) = factor::<T>(&a, n, n);
        assert_eq!(info, [0, 2, NOT_FINITE, NOT_FINITE, NOT_FINITE, 0]);
        let f = f.read();
        let unexchanged = (1..=n as i32).collect::<Vec<_>>();
        assert!(f[2..5].iter().flat_map(|f| &f.elements).all(|x| x.is_nan()));
        assert_eq!(pivots.to_vec().unwrap()[2 * n..5 * n], unexchanged.repeat(3));
        assert_eq!(f[5], good);
        // A lone matrix takes another path on both devices.
        assert_eq!(factor::<T>(&bad[..1], n, n).2, [NOT_FINITE]);
    }
}

fn either_memory_order_gives_the_same_answer<T: Precision>() {
    let a = Matrix::from_rows(&[[1.0, 2.0], [3.0, 4.0]]);
    let b = Matrix::from_rows(&[[5.0], [11.0]]);
    for transpose in TRANSPOSES {
        let mut f = Stored::<T>::one(&a.op(transpose));
        let mut x = Stored::one(&b);
        let (mut pivots, mut info) = (integers(2), integers(1));
        getrf(&handle(), 2, 2, &mut f.data, f.ld, &mut pivots, &mut info).unwrap();
        getrs(&handle(), transpose, 2, 1, &f.data, f.ld, &pivots, &mut x.data, x.ld, &mut info)
            .unwrap();
        assert_eq!(pivots.to_vec().unwrap(), [2, 2]);
        x.read()[0].assert_rebuilds::<T>(&Matrix::from_rows(&[[1.0], [2.0]]));
    }
}
