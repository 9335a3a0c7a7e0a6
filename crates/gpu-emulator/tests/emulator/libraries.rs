//! cuBLAS and cuSOLVER. Matrices are column-major, so each inner array below is a column.

use crate::harness::*;

const NAN: f64 = f64::NAN;

fn blas(gpu: &Gpu) -> usize {
    let handle = get!(usize, cublasCreate_v2());
    call!(cublasSetStream_v2(handle, gpu.stream));
    handle
}

fn solver(gpu: &Gpu) -> usize {
    let handle = get!(usize, cusolverDnCreate());
    call!(cusolverDnSetStream(handle, gpu.stream));
    handle
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[test]
fn gemm_honours_transposes_padding_and_a_zero_beta() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        let a = gpu.upload(&[[1.0, 2.0, NAN], [3.0, 4.0, NAN]]);
        let b = gpu.upload(&[[5.0, 6.0], [7.0, 8.0]]);
        let c = allocate(32);
        for (transa, transb, beta, expected) in [
            (0, 0, 0.0, [23.0, 34.0, 31.0, 46.0]),
            (1, 0, 0.0, [17.0, 39.0, 23.0, 53.0]),
            (0, 1, -1.0, [9.0, -1.0, 7.0, -9.0]),
        ] {
            let blas = blas(&gpu);
            let mut alpha = [1.0];
            call!(cublasDgemm_v2(blas, transa, transb, 2, 2, 2, &alpha, a, 3, b, 2, &beta, c, 2));
            alpha.fill(NAN);
            assert_eq!(gpu.download::<f64>(c, 4), expected);
        }
    });
}

#[test]
fn a_batch_may_share_a_factor_but_not_a_result() {
    isolated(&[], &["C overlaps C"], || {
        let gpu = Gpu::open(0);
        let c = allocate(8);
        let a = gpu.upload(&[1_f32, 2.0]);
        let b = gpu.upload(&[3_f32, 4.0, 5.0, 6.0]);
        let blas = blas(&gpu);
        let one = &1_f32;
        let zero = &0_f32;
        let multiply = |stride: i64| {
            status!(cublasSgemmStridedBatched(
                blas, 0, 0, 1, 1, 2, one, a, 1, 0_i64, b, 2, 2_i64, zero, c, 1, stride, 2
            ))
        };
        assert_eq!([multiply(1), multiply(0)], [0, 7]);
        assert_eq!(gpu.download::<f32>(c, 2), [11.0, 17.0]);
    });
}

#[test]
fn bad_products_are_refused() {
    let violations = [
        "leading dimension of A is 2",
        "A: 56 bytes",
        "C overlaps A",
        "null stream",
        "live stream",
    ];
    isolated(&[], &violations, || {
        let gpu = Gpu::open(0);
        let blas = blas(&gpu);
        let a = allocate(48);
        let b = allocate(48);
        let c = allocate(48);
        let multiply = |blas: usize, lda: i32, c: usize| {
            status!(cublasDgemm_v2(blas, 0, 0, 3, 2, 2, &1.0, a, lda, b, 2, &0.0, c, 3))
        };
        assert_eq!([multiply(blas, 2, c), multiply(blas, 4, c), multiply(blas, 3, a)], [7; 3]);
        assert_eq!(multiply(get!(usize, cublasCreate_v2()), 3, c), 1);
        call!(cuStreamDestroy_v2(gpu.stream));
        assert_eq!(multiply(blas, 3, c), 1);
    });
}

#[test]
fn trsm_reads_only_its_triangle() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        let (upper, lower) = ([[2.0, NAN], [1.0, 4.0]], [[2.0, 1.0], [NAN, 4.0]]);
        let unit = [[NAN, NAN], [1.0, NAN]];
        for (side, uplo, trans, diag, a, expected) in [
            (0, 1, 0, 0, upper, [1.0, 2.0]),
            (0, 1, 1, 0, upper, [2.0, 1.5]),
            (0, 0, 0, 0, lower, [2.0, 1.5]),
            (1, 1, 0, 0, upper, [2.0, 1.5]),
            (1, 0, 1, 0, lower, [2.0, 1.5]),
            (0, 1, 0, 1, unit, [-4.0, 8.0]),
        ] {
            let blas = blas(&gpu);
            let a = gpu.upload(&a);
            let b = gpu.upload(&[2.0, 4.0]);
            let (m, n) = if side == 0 { (2, 1) } else { (1, 2) };
            call!(cublasDtrsm_v2(blas, side, uplo, trans, diag, m, n, &2.0, a, 2, b, m));
            assert_eq!(gpu.download::<f64>(b, 2), expected);
        }
    });
}

/// Factorises the matrix at `a`, and returns the address of τ.
fn geqrf(gpu: &Gpu, m: i32, n: i32, a: usize) -> usize {
    let solver = solver(gpu);
    let mut lwork = 0;
    call!(cusolverDnDgeqrf_bufferSize(solver, m, n, a, m, &raw mut lwork));
    let tau = allocate(8 * m.min(n) as usize);
    let info = allocate(4);
    let work = gpu.upload(&vec![0.0; lwork as usize]);
    call!(cusolverDnDgeqrf(solver, m, n, a, m, tau, work, lwork, info));
    assert_eq!(gpu.download::<i32>(info, 1), [0]);
    assert!(gpu.download::<f64>(work, 1)[0].is_nan());
    tau
}

#[test]
fn geqrf_follows_lapacks_conventions_at_any_scale() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        for scale in [1.0, 1e300, f64::from_bits(1 << 10)] {
            let a = gpu.upload(&[3.0, 4.0, 0.0, 5.0].map(|x| x * scale));
            let tau = geqrf(&gpu, 2, 2, a);
            let f = gpu.download::<f64>(a, 4);
            assert_close(
                &[f[0] / scale, f[1], f[2] / scale, f[3] / scale],
                &[-5.0, 0.5, -4.0, 3.0],
            );
            assert_close(&gpu.download(tau, 2), &[1.6, 0.0]);
        }
    });
}

#[test]
fn a_factorisation_of_what_is_not_finite_faults() {
    isolated(&[("GPU_EMULATOR_DEVICES", "1M,1M,1M")], &["A is not finite"; 3], || {
        for routine in 0..3 {
            // A fault is sticky, so each has a device of its own.
            let gpu = Gpu::open(routine);
            let solver = solver(&gpu);
            let a = gpu.upload(&[1.0, NAN, 0.0, 1.0]);
            let (work, vector, info) = (allocate(8000), allocate(16), allocate(4));
            match routine {
                0 => call!(cusolverDnDgeqrf(solver, 2, 2, a, 2, vector, work, 1000, info)),
                1 => call!(cusolverDnDgetrf(solver, 2, 2, a, 2, work, vector, info)),
                _ => call!(cusolverDnDpotrf(solver, 0, 2, a, 2, work, 1000, info)),
            }
            assert_ne!(status!(cuStreamSynchronize(gpu.stream)), 0);
        }
    });
}

#[test]
fn orgqr_and_ormqr_agree_with_a_textbook_factorisation() {
    // LAPACK's signs make every diagonal element of R negative here.
    let a = [[12.0, 6.0, -4.0], [-51.0, 167.0, 24.0], [4.0, -68.0, -41.0]];
    let q = [[-150.0, -75.0, 50.0], [69.0, -158.0, -30.0], [58.0, -6.0, 165.0]];
    let q = q.map(|column| column.map(|x| x / 175.0));
    let q_transposed = [0, 1, 2].map(|i| q.map(|column| column[i]));
    isolated(&[], &["lwork is", "m ≥ n ≥ k", "info"], || {
        let gpu = Gpu::open(0);
        let solver = solver(&gpu);
        let a = gpu.upload(&a);
        let work = allocate(8000);
        let info = allocate(4);
        let tau = geqrf(&gpu, 3, 3, a);
        for (side, trans) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let c = gpu.upload(&[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
            call!(cusolverDnDormqr(
                solver, side, trans, 3, 3, 3, a, 3, tau, c, 3, work, 1000, info
            ));
            assert_close(&gpu.download(c, 9), [q, q_transposed][trans as usize].as_flattened());
        }

        let mut lwork = 0;
        call!(cusolverDnDorgqr_bufferSize(solver, 3, 3, 3, a, 3, tau, &raw mut lwork));
        let orgqr = |n: i32, lwork: i32, info: usize| {
            status!(cusolverDnDorgqr(solver, 3, n, 3, a, 3, tau, work, lwork, info))
        };
        assert_eq!([orgqr(3, lwork - 1, info), orgqr(2, lwork, info)], [3; 2]);
        assert_eq!(orgqr(3, lwork, &raw const lwork as usize), 3);
        assert_eq!(orgqr(3, lwork, info), 0);
        assert_close(&gpu.download(a, 9), q.as_flattened());
    });
}
