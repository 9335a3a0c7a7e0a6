//! Agreement with LAPACK, in `f64`, on the outputs that are unique.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use gpu_solver::{
    Eigenvectors, SingularVectors, Triangle, geqrf, gesvd, getrf, orgqr, potrf, syevd,
};

use super::reference::Matrix;
use super::samples::*;
use super::stored::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../gpu-conformance/python/lapack.py");
const SHAPES: [(usize, usize); 3] = [(5, 5), (90, 50), (50, 90)];

#[track_caller]
fn assert_agrees(routine: &str, a: &Matrix, ours: &[Vec<f64>]) {
    let python = std::env::var_os("GPU_ACCEL_PYTHON").expect("GPU_ACCEL_PYTHON names a Python");
    let mut child = Command::new(python)
        .args([SCRIPT, routine])
        .args([a.rows.to_string(), a.columns.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let input: Vec<_> = a.elements.iter().map(f64::to_string).collect();
    child.stdin.take().unwrap().write_all(input.join(" ").as_bytes()).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();

    assert_eq!(output.lines().count(), ours.len());
    for (line, ours) in output.lines().zip(ours) {
        let theirs: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        assert_eq!(ours.len(), theirs.len());
        for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
            assert!(
                (ours - theirs).abs() < 1e-11,
                "{routine}: element {index} is {ours}, not {theirs}"
            );
        }
    }
}

fn elements(a: &Stored<f64>) -> Vec<f64> {
    a.read().remove(0).elements
}

#[test]
#[ignore = "needs Python"]
fn general_matrices_factor_as_in_scipy() {
    for (m, n) in SHAPES {
        let a = random::<f64>(&mut Rng::with_seed(1), m, n);
        let k = m.min(n);
        let m = m as i32;
        let n = n as i32;
        let info = &mut integers(1);

        let mut f = Stored::one(&a);
        let mut tau = nan_filled(k);
        geqrf(&handle(), m, n, &mut f.data, f.ld, &mut tau, info).unwrap();
        let mut q = Stored::one(&f.read()[0].resized(a.rows, k));
        orgqr(&handle(), m, m.min(n), m.min(n), &mut q.data, q.ld, &tau, info).unwrap();
        assert_agrees("geqrf", &a, &[elements(&f), values(&tau), elements(&q)]);

        let mut f = Stored::one(&a);
        let mut pivots = integers(k);
        getrf(&handle(), m, n, &mut f.data, f.ld, &mut pivots, info).unwrap();
        let pivots = pivots.to_vec().unwrap().into_iter().map(f64::from).collect();
        assert_agrees("getrf", &a, &[elements(&f), pivots]);

        let f = Stored::<f64>::one(&a);
        let mut s = nan_filled(k);
        let none = SingularVectors::None;
        gesvd(
            &handle(),
            none,
            none,
            m,
            n,
            &f.data,
            f.ld,
            &mut s,
            &mut nan_filled(0),
            1,
            &mut nan_filled(0),
            1,
            info,
        )
        .unwrap();
        assert_agrees("gesvd", &a, &[values(&s)]);
    }
}

#[test]
#[ignore = "needs Python"]
fn symmetric_matrices_factor_as_in_scipy() {
    let a = Kind::Random.definite::<f64>(&mut Rng::with_seed(1), 70);
    let info = &mut integers(1);
    let factors = TRIANGLES.map(|triangle| {
        let mut f = Stored::one(&a);
        potrf(&handle(), triangle, 70, &mut f.data, f.ld, info).unwrap();
        elements(&f)
    });
    assert_agrees("potrf", &a, &factors);

    let mut f = Stored::<f64>::one(&a);
    let mut w = nan_filled(70);
    syevd(&handle(), Eigenvectors::No, Triangle::Lower, 70, &mut f.data, f.ld, &mut w, info)
        .unwrap();
    assert_agrees("syevd", &a, &[values(&w)]);
}
