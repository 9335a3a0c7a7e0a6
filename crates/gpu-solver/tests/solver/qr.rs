//! `geqrf`, `orgqr` and `ormqr`.

use gpu_solver::{
    NOT_FINITE, Side, Triangle, geqrf, geqrf_strided_batched, orgqr, orgqr_strided_batched, ormqr,
};

use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(
    q_is_orthonormal_and_rebuilds_a,
    applying_q_matches_multiplying_by_it,
    a_matrix_that_is_not_finite_is_reported_alone
);

fn q_is_orthonormal_and_rebuilds_a<T: Precision>() {
    let shapes = [
        (0, 0),
        (0, 3),
        (3, 0),
        (1, 1),
        (1, 5),
        (5, 1),
        (8, 8),
        (40, 17),
        (17, 40),
        (97, 97),
        (5000, 9),
        (200, 130),
        (70, 400),
        (600, 530),
    ];
    for_shapes(&shapes, Kind::ALL, |rng, m, n, batch| {
        let a = each(batch, |kind| kind.general::<T>(rng, m, n));
        let k = m.min(n);
        let mut f = Stored::<T>::new(&a, (m, n));
        let mut tau = nan_filled(k * a.len());
        let mut info = integers(a.len());
        geqrf_strided_batched(
            &handle(),
            m as i32,
            n as i32,
            &mut f.data,
            f.ld,
            f.stride,
            &mut tau,
            &mut info,
            f.count,
        )
        .unwrap();
        assert_succeeded(&info);

        let packed = f.read();
        let width = m.min(k + 3);
        let mut q = Stored::new(&each(&packed, |f| f.resized(m, width)), (m, width));
        let mut info = integers(a.len());
        orgqr_strided_batched(
            &handle(),
            m as i32,
            width as i32,
            k as i32,
            &mut q.data,
            q.ld,
            q.stride,
            &tau,
            &mut info,
            q.count,
        )
        .unwrap();
        assert_succeeded(&info);
        for ((q, packed), a) in q.read().iter().zip(&packed).zip(&a) {
            q.assert_orthonormal::<T>();
            (q * &packed.triangle(Triangle::Upper, 0.0).resized(width, n)).assert_rebuilds::<T>(a);
        }
    });
}

fn applying_q_matches_multiplying_by_it<T: Precision>() {
    for_shapes(&[(1, 1), (4, 0), (9, 4), (45, 45), (290, 180)], &[Kind::Random], |rng, m, k, _| {
        let mut f = Stored::one(&random::<T>(rng, m, m));
        let mut tau = nan_filled::<T>(k);
        let mut info = integers(1);
        geqrf(&handle(), m as i32, k as i32, &mut f.data, f.ld, &mut tau, &mut info).unwrap();
        let mut q = Stored::one(&f.read()[0]);
        orgqr(&handle(), m as i32, m as i32, k as i32, &mut q.data, q.ld, &tau, &mut info).unwrap();
        let q = &q.read()[0];
        for (transpose, other) in TRANSPOSES.into_iter().flat_map(|t| [(t, 1), (t, m - m / 4)]) {
            let c = random::<T>(rng, m, other);
            let q = q.op(transpose);
            for (side, expected, c) in
                [(Side::Left, &q * &c, c.clone()), (Side::Right, &c.t() * &q, c.t())]
            {
                let mut out = Stored::one(&c);
                let mut info = integers(1);
                ormqr(
                    &handle(),
                    side,
                    transpose,
                    c.rows as i32,
                    c.columns as i32,
                    k as i32,
                    &f.data,
                    f.ld,
                    &tau,
                    &mut out.data,
                    out.ld,
                    &mut info,
                )
                .unwrap();
                assert_succeeded(&info);
                out.read()[0].assert_rebuilds::<T>(&expected);
            }
        }
    });
}

fn a_matrix_that_is_not_finite_is_reported_alone<T: Precision>() {
    // The last shape is searched by several blocks of a GPU's threads.
    for (m, n) in [(3, 1), (2, 5), (300, 15)] {
        let good = Matrix::new(m, n, |i, j| (i * j % 7 + i) as f64 * T::HUGE).rounded::<T>();
        let [nan, infinite] = [f64::NAN, f64::INFINITY].map(|bad| good.with((m - 1, n - 1), bad));
        let mut f = Stored::<T>::new(&[nan, good.clone(), infinite], (m, n));
        let mut tau = nan_filled(3 * m.min(n));
        let mut info = integers(3);
        let rows = m as i32;
        let columns = n as i32;
        let a = &mut f.data;
        geqrf_strided_batched(&handle(), rows, columns, a, f.ld, f.stride, &mut tau, &mut info, 3)
            .unwrap();
        assert_eq!(info.to_vec().unwrap(), [NOT_FINITE, 0, NOT_FINITE]);
        let f = f.read();
        let tau = values(&tau);
        assert!([0, 2].iter().flat_map(|&bad| &f[bad].elements).all(|x| x.is_nan()));
        assert_eq!(tau[..m.min(n)], vec![0.0; m.min(n)]);
        let length = (0..m).fold(0.0, |length: f64, i| length.hypot(good[(i, 0)]));
        assert!((f[1][(0, 0)].abs() / length - 1.0).abs() < 1e-5);
    }
}
