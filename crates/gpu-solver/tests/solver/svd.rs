//! `gesvd`.

use gpu_solver::SingularVectors::{self, Full, None, Thin};
use gpu_solver::{NOT_FINITE, gesvd, gesvd_strided_batched};

use super::harness::is_reduced;
use super::reference::{Matrix, Precision};
use super::samples::*;
use super::stored::*;

in_both_precisions!(
    the_decomposition_rebuilds_a,
    clusters_keep_their_vectors_orthogonal,
    an_infinity_is_reported
);

/// `U`, the values as a row, and `V`, of each matrix.
fn decompose<T: Precision>(
    jobu: SingularVectors,
    jobvt: SingularVectors,
    a: &[Matrix],
    m: usize,
    n: usize,
) -> Vec<[Matrix; 3]> {
    let k = m.min(n);
    let wanted = |job, all| match job {
        None => 0,
        Thin => k,
        Full => all,
    };
    let stored = Stored::<T>::new(a, (m, n));
    let mut s = nan_filled(k * a.len());
    let mut info = integers(a.len());
    let [mut u, mut vt] = [(m, wanted(jobu, m)), (wanted(jobvt, n), n)]
        .map(|shape| Stored::nan_filled(shape, a.len()));
    gesvd_strided_batched(
        &handle(),
        jobu,
        jobvt,
        m as i32,
        n as i32,
        &stored.data,
        stored.ld,
        stored.stride,
        &mut s,
        &mut u.data,
        u.ld,
        u.stride,
        &mut vt.data,
        vt.ld,
        vt.stride,
        &mut info,
        stored.count,
    )
    .unwrap();
    assert_succeeded(&info);
    let s = values(&s);
    let sides = u.read().into_iter().zip(vt.read()).enumerate();
    sides.map(|(index, (u, vt))| [u, Matrix::new(1, k, |_, j| s[index * k + j]), vt.t()]).collect()
}

fn check<T: Precision>(a: &[Matrix], m: usize, n: usize) {
    let k = m.min(n);
    let thin = decompose::<T>(Thin, Thin, a, m, n);
    for (jobu, jobvt) in [(Thin, Thin), (Full, Full), (None, None), (Thin, None), (None, Full)] {
        for (index, [u, s, v]) in decompose::<T>(jobu, jobvt, a, m, n).iter().enumerate() {
            let a = &a[index];
            assert!(s.elements.iter().rev().is_sorted() && s.elements.iter().all(|&s| s >= 0.0));
            s.assert_near::<T>(&thin[index][1], m.max(n), a.norm());
            u.assert_orthonormal::<T>();
            v.assert_orthonormal::<T>();
            // With one side alone, the projections on its vectors have the values as their norms.
            let projected = match (jobu, jobvt) {
                (None, None) => continue,
                (None, _) => a * &v.resized(n, k),
                (_, None) => &a.t() * &u.resized(m, k),
                _ => {
                    let scaled = u.resized(m, k).map(|_, j, x| x * s[(0, j)]);
                    (&scaled * &v.resized(n, k).t()).assert_rebuilds::<T>(a);
                    continue;
                }
            };
            let norm = |j| (0..projected.rows).fold(0.0, |norm, i| projected[(i, j)].hypot(norm));
            s.map(|_, j, _| norm(j)).assert_near::<T>(s, m.max(n), a.norm());
        }
    }
}

fn the_decomposition_rebuilds_a<T: Precision>() {
    let shapes = [
        (0, 0),
        (0, 3),
        (3, 0),
        (1, 1),
        (1, 4),
        (4, 1),
        (2, 2),
        (8, 8),
        (7, 9),
        (33, 30),
        (9, 50),
        (41, 40),
        (75, 75),
        (150, 140),
        (60, 200),
        (400, 380),
    ];
    for_shapes(&shapes, Kind::ALL, |rng, m, n, batch| {
        check::<T>(&each(batch, |kind| kind.general::<T>(rng, m, n)), m, n);
    });
}

fn clusters_keep_their_vectors_orthogonal<T: Precision>() {
    let n = if is_reduced() { 24 } else { 147 };
    check::<T>(&clustered::<T>(n, false), n, n);
}

fn an_infinity_is_reported<T: Precision>() {
    for (m, n, bad) in [(3, 3, f64::INFINITY), (40, 4, f64::NAN), (4, 40, f64::NEG_INFINITY)] {
        let a = Stored::<T>::one(&Matrix::new(m, n, |i, j| (i + j) as f64).with((2, 1), bad));
        let mut u = Stored::nan_filled((m, m), 1);
        let mut info = integers(1);
        gesvd(
            &handle(),
            Full,
            None,
            m as i32,
            n as i32,
            &a.data,
            a.ld,
            &mut nan_filled(4),
            &mut u.data,
            u.ld,
            &mut nan_filled(0),
            1,
            &mut info,
        )
        .unwrap();
        assert_eq!(info.to_vec().unwrap(), [NOT_FINITE]);
    }
}
