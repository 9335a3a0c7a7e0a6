//! cuSOLVER's LU, Cholesky, symmetric eigenvalue and singular value decompositions.

use std::ffi::{c_int, c_schar, c_uint};

use super::cusolver::{Job, Routine, workspace};
use super::session::{self, Call, call, decode_enum};
use super::{Code, Out, put};
use crate::cuda::linalg::{self, Matrix, Real};
use crate::cuda::memory::Memory;
use crate::cuda::status::Library::Cusolver;
use crate::cuda::status::{Result, require, violation};
use crate::cuda::table::Handle;

fn getrf<T: Real>(
    call: &mut Call,
    [m, n]: [c_int; 2],
    (a, lda): (usize, c_int),
    ipiv: Option<usize>,
) -> Result<Routine<T, impl Job + use<T>>> {
    let a = call.matrix::<T>("A", a, (m, n), lda)?;
    let pivots = call.integers("the pivots", ipiv.unwrap_or(0), ipiv.map_or(0, |_| m.min(n)))?;
    let job = move |memory: &mut Memory| {
        let mut factors = a.load_finite(memory)?;
        let (rows, info) = linalg::lu(&mut factors);
        pivots.store_integers(memory, &rows)?;
        a.store(memory, &factors).map(|()| info)
    };
    Ok(Routine { inputs: vec![], outputs: vec![a], workspace: workspace(128, &[m, n]), job })
}

/// The Cholesky factor in one triangle, and `info`.
pub fn factor_triangle<T: Real>(a: Matrix<T>, is_upper: bool) -> Result<(Matrix<T>, c_int)> {
    let mut lower = a.transposed_if(is_upper);
    lower.check_lower_finite()?;
    let info = linalg::cholesky(&mut lower);
    Ok((lower.transposed_if(is_upper), info))
}

fn potrf<T: Real>(
    call: &Call,
    uplo: c_uint,
    n: c_int,
    (a, lda): (usize, c_int),
) -> Result<Routine<T, impl Job + use<T>>> {
    let is_upper = session::is_upper(uplo)?;
    let a = call.matrix::<T>("A", a, (n, n), lda)?;
    let job = move |memory: &mut Memory| {
        let (factor, info) = factor_triangle(a.load(memory)?, is_upper)?;
        a.store(memory, &factor).map(|()| info)
    };
    Ok(Routine { inputs: vec![], outputs: vec![a], workspace: workspace(160, &[n]), job })
}

fn syevd<T: Real>(
    call: &Call,
    [jobz, uplo]: [c_uint; 2],
    n: c_int,
    (a, lda): (usize, c_int),
    w: usize,
) -> Result<Routine<T, impl Job + use<T>>> {
    let wants_vectors = decode_enum("jobz", jobz, &[false, true])?;
    let is_upper = session::is_upper(uplo)?;
    let a = call.matrix::<T>("A", a, (n, n), lda)?;
    let w = call.vector::<T>("W", w, n)?;
    let job = move |memory: &mut Memory| {
        let lower = a.load(memory)?.transposed_if(is_upper);
        lower.check_lower_finite()?;
        let [values, vectors] = linalg::eigen(&lower);
        w.store(memory, &values)?;
        if wants_vectors {
            a.store(memory, &vectors)?;
        } else {
            a.poison(memory)?;
        }
        Ok(0)
    };
    let workspace = workspace(192, &[n, c_int::from(wants_vectors)]);
    Ok(Routine { inputs: vec![], outputs: vec![a, w], workspace, job })
}

fn gesvd_workspace(m: c_int, n: c_int) -> Result<c_int> {
    require!(m >= n && n >= 0, InvalidValue, "m ≥ n ≥ 0 does not hold for {m} and {n}");
    Ok(workspace(224, &[m, n]))
}

fn gesvd<T: Real>(
    call: &Call,
    [jobu, jobvt]: [c_schar; 2],
    [m, n]: [c_int; 2],
    [(a, lda), (u, ldu), (vt, ldvt)]: [(usize, c_int); 3],
    s: usize,
) -> Result<Routine<T, impl Job + use<T>>> {
    let workspace = gesvd_workspace(m, n)?;
    let wanted = |job: c_schar, all| match job as u8 {
        b'A' => Ok(all),
        b'S' => Ok(n),
        b'N' => Ok(0),
        _ => violation!(InvalidValue, "{job} is not an emulated value of jobu or jobvt"),
    };
    let a = call.matrix::<T>("A", a, (m, n), lda)?;
    let s = call.vector::<T>("S", s, n)?;
    let u = call.matrix::<T>("U", u, (m, wanted(jobu, m)?), ldu)?;
    let vt = call.matrix::<T>("VT", vt, (n, wanted(jobvt, n)?), ldvt)?;
    let job = move |memory: &mut Memory| {
        let matrix = a.load_finite(memory)?;
        let [values, left, right] = linalg::svd(&matrix, jobu as u8 == b'A');
        s.store(memory, &values)?;
        u.store(memory, &left)?;
        vt.store(memory, &right.transposed_if(true))?;
        a.poison(memory).map(|()| 0)
    };
    Ok(Routine { inputs: vec![], outputs: vec![a, s, u, vt], workspace, job })
}

macro_rules! routines {
    ($T:ty: $getrf:ident, $getrf_size:ident, $potrf:ident, $potrf_size:ident,
        $syevd:ident, $syevd_size:ident, $gesvd:ident, $gesvd_size:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $getrf_size(
            handle: Handle,
            m: c_int,
            n: c_int,
            a: usize,
            lda: c_int,
            lwork: Out<c_int>,
        ) -> Code {
            call(Cusolver, stringify!($getrf_size), handle, |mut call| {
                put(lwork, getrf::<$T>(&mut call, [m, n], (a, lda), None)?.workspace)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $getrf(
            handle: Handle,
            m: c_int,
            n: c_int,
            a: usize,
            lda: c_int,
            work: usize,
            ipiv: usize,
            info: usize,
        ) -> Code {
            call(Cusolver, stringify!($getrf), handle, |mut call| {
                let routine = getrf::<$T>(&mut call, [m, n], (a, lda), Some(ipiv))?;
                let lwork = routine.workspace;
                routine.enqueue(call, work, lwork, info)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $potrf_size(
            handle: Handle,
            uplo: c_uint,
            n: c_int,
            a: usize,
            lda: c_int,
            lwork: Out<c_int>,
        ) -> Code {
            call(Cusolver, stringify!($potrf_size), handle, |call| {
                put(lwork, potrf::<$T>(&call, uplo, n, (a, lda))?.workspace)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $potrf(
            handle: Handle,
            uplo: c_uint,
            n: c_int,
            a: usize,
            lda: c_int,
            work: usize,
            lwork: c_int,
            info: usize,
        ) -> Code {
            call(Cusolver, stringify!($potrf), handle, |call| {
                potrf::<$T>(&call, uplo, n, (a, lda))?.enqueue(call, work, lwork, info)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $syevd_size(
            handle: Handle,
            jobz: c_uint,
            uplo: c_uint,
            n: c_int,
            a: usize,
            lda: c_int,
            w: usize,
            lwork: Out<c_int>,
        ) -> Code {
            call(Cusolver, stringify!($syevd_size), handle, |call| {
                put(lwork, syevd::<$T>(&call, [jobz, uplo], n, (a, lda), w)?.workspace)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $syevd(
            handle: Handle,
            jobz: c_uint,
            uplo: c_uint,
            n: c_int,
            a: usize,
            lda: c_int,
            w: usize,
            work: usize,
            lwork: c_int,
            info: usize,
        ) -> Code {
            call(Cusolver, stringify!($syevd), handle, |call| {
                syevd::<$T>(&call, [jobz, uplo], n, (a, lda), w)?.enqueue(call, work, lwork, info)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $gesvd_size(handle: Handle, m: c_int, n: c_int, lwork: Out<c_int>) -> Code {
            call(Cusolver, stringify!($gesvd_size), handle, |_| put(lwork, gesvd_workspace(m, n)?))
        }

        #[unsafe(no_mangle)]
        extern "C" fn $gesvd(
            handle: Handle,
            jobu: c_schar,
            jobvt: c_schar,
            m: c_int,
            n: c_int,
            a: usize,
            lda: c_int,
            s: usize,
            u: usize,
            ldu: c_int,
            vt: usize,
            ldvt: c_int,
            work: usize,
            lwork: c_int,
            _rwork: usize,
            info: usize,
        ) -> Code {
            let matrices = [(a, lda), (u, ldu), (vt, ldvt)];
            call(Cusolver, stringify!($gesvd), handle, |call| {
                let routine = gesvd::<$T>(&call, [jobu, jobvt], [m, n], matrices, s)?;
                routine.enqueue(call, work, lwork, info)
            })
        }
    };
}

routines!(f32: cusolverDnSgetrf, cusolverDnSgetrf_bufferSize, cusolverDnSpotrf,
    cusolverDnSpotrf_bufferSize, cusolverDnSsyevd, cusolverDnSsyevd_bufferSize, cusolverDnSgesvd,
    cusolverDnSgesvd_bufferSize);
routines!(f64: cusolverDnDgetrf, cusolverDnDgetrf_bufferSize, cusolverDnDpotrf,
    cusolverDnDpotrf_bufferSize, cusolverDnDsyevd, cusolverDnDsyevd_bufferSize, cusolverDnDgesvd,
    cusolverDnDgesvd_bufferSize);
