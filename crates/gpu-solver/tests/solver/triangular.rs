//! `trsm`.

use gpu_solver::{Diagonal, Side, Transpose, Triangle, trsm, trsm_strided_batched};

use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(every_form_solves_its_system, a_zero_alpha_clears_b_without_reading_a);

fn every_form_solves_its_system<T: Precision>() {
    let shapes = [(0, 2), (2, 0), (1, 1), (8, 3), (5, 9), (33, 1), (33, 70), (100, 37), (270, 200)];
    for_shapes(&shapes, Kind::FULL_RANK, |rng, m, n, batch| {
        for form in 0..16 {
            let (side, order) = [(Side::Left, m), (Side::Right, n)][form & 1];
            let triangle = TRIANGLES[form >> 1 & 1];
            let transpose = TRANSPOSES[form >> 2 & 1];
            let diagonal = [Diagonal::NonUnit, Diagonal::Unit][form >> 3];
            let tame = |i, j, x| if i == j { 2.0 + x } else { 4.0 * x / (order as f64 + 4.0) };
            let a = each(batch, |_| random::<T>(rng, order, order).map(tame).rounded::<T>());
            let b = each(batch, |kind| kind.general::<T>(rng, m, n));
            let visible = |a: &Matrix, other, unit| match diagonal {
                Diagonal::NonUnit => a.triangle(triangle, other),
                Diagonal::Unit => a.triangle(triangle, other).with_diagonal(unit),
            };
            let stored =
                Stored::<T>::new(&each(&a, |a| visible(a, f64::NAN, f64::NAN)), (order, order));
            let mut x = Stored::new(&b, (m, n));
            trsm_strided_batched(
                &handle(),
                side,
                triangle,
                transpose,
                diagonal,
                m as i32,
                n as i32,
                T::from(2),
                &stored.data,
                stored.ld,
                stored.stride,
                &mut x.data,
                x.ld,
                x.stride,
                x.count,
            )
            .unwrap();
            for ((x, a), b) in x.read().iter().zip(&a).zip(&b) {
                let a = visible(a, 0.0, 1.0).op(transpose);
                let b = b.map(|_, _, x| 2.0 * x);
                match side {
                    Side::Left => x.assert_solves::<T>(&a, &b),
                    Side::Right => x.t().assert_solves::<T>(&a.t(), &b.t()),
                }
            }
        }
    });
}

fn a_zero_alpha_clears_b_without_reading_a<T: Precision>() {
    let a = Stored::<T>::nan_filled((2, 2), 1);
    let mut b = Stored::nan_filled((2, 9), 1);
    let upper = Triangle::Upper;
    let diagonal = Diagonal::NonUnit;
    trsm(
        &handle(),
        Side::Left,
        upper,
        Transpose::No,
        diagonal,
        2,
        9,
        T::from(0),
        &a.data,
        a.ld,
        &mut b.data,
        b.ld,
    )
    .unwrap();
    assert_eq!(b.read(), [Matrix::new(2, 9, |_, _| 0.0)]);
}
