//! Every argument that a routine refuses, and that a refused call changes nothing.

use gpu_solver::Diagonal::Unit;
use gpu_solver::SingularVectors::Full;
use gpu_solver::Transpose::No;
use gpu_solver::Triangle::Lower;
use gpu_solver::driver::DeviceBuffer;
use gpu_solver::*;

use super::harness::{assert_error, context};
use super::samples::handle;

/// Valid arguments for a batch of two 2 × 2 matrices, except that the one named `invalid` has `value`.
struct Arguments<'a> {
    invalid: &'a str,
    value: i64,
}

impl Arguments<'_> {
    fn get(&self, name: &str, valid: i64) -> i64 {
        if name == self.invalid { self.value } else { valid }
    }

    fn buffer<T: driver::Pod + From<i8>>(&self, name: &str) -> DeviceBuffer<T> {
        DeviceBuffer::from_slice(&context(), &vec![T::from(1); self.get(name, 8) as usize]).unwrap()
    }

    fn call(&self, routine: &str) -> Result<()> {
        let [m, n, k, nrhs, count, lda, ldb, ldc, ldr, ldu, ldvt] =
            ["m", "n", "k", "nrhs", "count", "lda", "ldb", "ldc", "ldr", "ldu", "ldvt"]
                .map(|name| self.get(name, 2) as i32);
        let [sa, sb, sc, su, svt] = ["stride_a", "stride_b", "stride_c", "stride_u", "stride_vt"]
            .map(|name| self.get(name, 4));
        let mut reals =
            ["a", "b", "c", "r", "u", "vt", "tau", "s", "w"].map(|name| self.buffer::<f32>(name));
        let mut integers = ["ipiv", "info"].map(|name| self.buffer::<i32>(name));
        let [a, b, c, r, u, vt, tau, s, w] = &mut reals;
        let [ipiv, info] = &mut integers;
        let h = &handle();
        let outcome = match routine {
            "gemm" => gemm_strided_batched(
                h, No, No, m, n, k, 1.0, a, lda, sa, b, ldb, sb, 0.0, c, ldc, sc, count,
            ),
            "trsm" => trsm_strided_batched(
                h,
                Side::Left,
                Lower,
                No,
                Unit,
                m,
                n,
                1.0,
                a,
                lda,
                sa,
                b,
                ldb,
                sb,
                count,
            ),
            "geqrf" => geqrf_strided_batched(h, m, n, a, lda, sa, tau, info, count),
            "orgqr" => orgqr_strided_batched(h, m, n, k, a, lda, sa, tau, info, count),
            "ormqr" => ormqr(h, Side::Left, No, m, n, k, a, lda, tau, c, ldc, info),
            "tsqr" => tsqr(h, No, No, m, n - 1, nrhs - 1, a, lda, b, ldb, r, ldr),
            "getrf" => getrf_strided_batched(h, m, n, a, lda, sa, ipiv, info, count),
            "getrs" => {
                getrs_strided_batched(h, No, n, nrhs, a, lda, sa, ipiv, b, ldb, sb, info, count)
            }
            "solve" => solve_strided_batched(h, No, n, nrhs, a, lda, sa, b, ldb, sb, info, count),
            "potrf" => potrf_strided_batched(h, Lower, n, a, lda, sa, info, count),
            "potrs" => {
                potrs_strided_batched(h, Lower, n, nrhs, a, lda, sa, b, ldb, sb, info, count)
            }
            "syevd" => {
                syevd_strided_batched(h, Eigenvectors::Yes, Lower, n, a, lda, sa, w, info, count)
            }
            "gesvd" => gesvd_strided_batched(
                h, Full, Full, m, n, a, lda, sa, s, u, ldu, su, vt, ldvt, svt, info, count,
            ),
            _ => unreachable!(),
        };
        if outcome.is_err() {
            assert!(reals.iter().flat_map(|x| x.to_vec().unwrap()).all(|x| x == 1.0));
            assert!(integers.iter().flat_map(|x| x.to_vec().unwrap()).all(|x| x == 1));
        }
        outcome
    }
}

/// Each routine with its sizes, the matrices that it reads and writes, and its vectors.
const ROUTINES: [[&str; 5]; 13] = [
    ["gemm", "m n k count", "a b", "c", ""],
    ["trsm", "m n count", "a", "b", ""],
    ["geqrf", "m n count", "", "a", "tau info"],
    ["orgqr", "m n k count", "", "a", "tau info"],
    ["ormqr", "m n k", "a", "c", "tau info"],
    ["tsqr", "m n nrhs", "a b", "r", ""],
    ["getrf", "m n count", "", "a", "ipiv info"],
    ["getrs", "n nrhs count", "a", "b", "ipiv info"],
    ["solve", "n nrhs count", "a", "b", "info"],
    ["potrf", "n count", "", "a", "info"],
    ["potrs", "n nrhs count", "a", "b", "info"],
    ["syevd", "n count", "", "a", "w info"],
    ["gesvd", "m n count", "a", "u vt", "s info"],
];

#[track_caller]
fn assert_refused(routine: &str, invalid: &str, value: i64, message: &str) {
    assert_error(Arguments { invalid, value }.call(routine), &[&format!("{routine}: {message}")]);
}

#[test]
fn each_bad_argument_is_named_and_changes_nothing() {
    for [routine, sizes, inputs, outputs, vectors] in ROUTINES {
        Arguments { invalid: "", value: 0 }.call(routine).unwrap();
        for size in sizes.split(' ') {
            assert_refused(routine, size, -1, &format!("{size} is -"));
        }
        for name in vectors.split_whitespace() {
            assert_refused(routine, name, 0, &format!("{name} has 0 elements"));
        }
        for name in inputs.split_whitespace().chain(outputs.split(' ')) {
            let ld = format!("ld{name}");
            let stride = format!("stride_{name}");
            let short = format!("{name} has");
            assert_refused(routine, name, 1, &short);
            assert_refused(routine, &ld, 1, &format!("{ld} is 1, and must be at least 2"));
            assert_refused(routine, &ld, i32::MAX.into(), &short);
            if sizes.ends_with("count") {
                assert_refused(routine, &stride, -1, &format!("{stride} is -1"));
                assert_refused(routine, &stride, i64::MAX, &short);
                if outputs.contains(name) {
                    assert_refused(
                        routine,
                        &stride,
                        3,
                        &format!("{stride} is 3, and must be at least 4"),
                    );
                }
            }
        }
    }
}

#[test]
fn q_has_no_more_columns_or_reflections_than_rows() {
    assert_refused("orgqr", "n", 3, "n is 3, and must be at most m");
    assert_refused("orgqr", "k", 3, "k is 3, and must be at most n");
    assert_refused("ormqr", "k", 3, "k is 3, and must be at most the order of Q");
}

#[test]
fn a_whole_buffer_needs_its_last_columns_padding() {
    let [mut a, mut tau] = [5, 2].map(|len| DeviceBuffer::<f32>::new(&context(), len).unwrap());
    let mut info = DeviceBuffer::new(&context(), 1).unwrap();
    assert_error(
        geqrf(&handle(), 2, 2, &mut a, 3, &mut tau, &mut info),
        &["a has 5 elements, and needs 6"],
    );
}

#[test]
fn a_pivot_out_of_range_is_refused() {
    let [a, mut b] =
        [[1.0f32; 4], [2.0; 4]].map(|x| DeviceBuffer::from_slice(&context(), &x).unwrap());
    for bad in [0, 3, -1, i32::MAX, i32::MIN] {
        let [ipiv, mut info] =
            [[2, bad]; 2].map(|x| DeviceBuffer::from_slice(&context(), &x).unwrap());
        assert_error(
            getrs(&handle(), No, 2, 2, &a, 2, &ipiv, &mut b, 2, &mut info),
            &[&format!("ipiv[1] is {bad}")],
        );
    }
    assert_eq!(b.to_vec().unwrap(), [2.0; 4]);
}

#[test]
fn one_element_is_named_in_the_singular() {
    assert_refused("potrf", "a", 1, "a has 1 element, and");
    let one = DeviceBuffer::<f32>::new(&context(), 1).unwrap();
    assert_error(one.copy_to_host(&mut [0.0; 2]), &["1 element into 2"]);
}
