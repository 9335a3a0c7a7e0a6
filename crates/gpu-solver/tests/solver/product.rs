//! `gemm`.

use gpu_solver::Transpose::No;
use gpu_solver::{gemm, gemm_strided_batched};

use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(products_match_plain_loops, a_zero_factor_leaves_its_operands_unread);

fn products_match_plain_loops<T: Precision>() {
    let shapes =
        [(0, 3), (1, 1), (1, 40), (40, 1), (7, 5), (33, 47), (131, 70), (420, 260), (30, 2200)];
    // Thin results, on each side of the lengths at which they are cut up.
    let thin = [(3, 131), (70, 2), (8, 21), (4100, 3), (2, 4100)];
    for_shapes(&[&shapes[..], &thin].concat(), &[Kind::Random; 3], |rng, m, n, batch| {
        let long = if m * n < 200 {
            4100
        } else if batch.len() == 1 && m.max(n) < 4000 {
            530
        } else {
            8
        };
        for (k, beta) in [(0, 2), (1, 0), (19, 1), (long, -3)] {
            let [a, c] = [k, n].map(|columns| each(batch, |_| random::<T>(rng, m, columns)));
            let b = random::<T>(rng, k, n);
            let products = each(&a, |a| a * &b);
            for (transa, transb) in TRANSPOSES.into_iter().flat_map(|a| TRANSPOSES.map(|b| (a, b)))
            {
                let left = Stored::<T>::new(
                    &each(&a, |a| a.op(transa)),
                    if transa == No { (m, k) } else { (k, m) },
                );
                let right = Stored::one(&b.op(transb));
                let mut out = Stored::new(&c, (m, n));
                let (m, n, k) = (m as i32, n as i32, k as i32);
                gemm_strided_batched(
                    &handle(),
                    transa,
                    transb,
                    m,
                    n,
                    k,
                    T::from(-2),
                    &left.data,
                    left.ld,
                    left.stride,
                    &right.data,
                    right.ld,
                    0,
                    T::from(beta),
                    &mut out.data,
                    out.ld,
                    out.stride,
                    out.count,
                )
                .unwrap();
                for ((out, product), c) in out.read().iter().zip(&products).zip(&c) {
                    let expected = product.map(|i, j, x| f64::from(beta) * c[(i, j)] - 2.0 * x);
                    out.assert_near::<T>(&expected, k as usize, f64::from(m));
                }
            }
        }
    });
}

fn a_zero_factor_leaves_its_operands_unread<T: Precision>() {
    let a = Stored::<T>::one(&Matrix::from_rows(&[[1.0, 2.0], [3.0, 4.0]]));
    let nan = Stored::nan_filled((2, 2), 1);
    let mut c = Stored::nan_filled((2, 2), 1);
    for (alpha, a, beta) in [(1, &a, 0), (0, &nan, 2)] {
        gemm(
            &handle(),
            No,
            No,
            2,
            2,
            2,
            alpha.into(),
            &a.data,
            a.ld,
            &a.data,
            a.ld,
            beta.into(),
            &mut c.data,
            c.ld,
        )
        .unwrap();
    }
    assert_eq!(c.read(), [Matrix::from_rows(&[[14.0, 20.0], [30.0, 44.0]])]);
}
