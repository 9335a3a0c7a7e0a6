//! The routines of both libraries that take a table of matrices' addresses in device memory.

use std::ffi::{c_int, c_uint};

use super::Code;
use super::cublas::Solve;
use super::decompositions::factor_triangle;
use super::session::{self, Call, call};
use crate::cuda::linalg::{self, Matrix, Operand, Real};
use crate::cuda::memory::Memory;
use crate::cuda::status::Library::{Cublas, Cusolver};
use crate::cuda::status::Result;
use crate::cuda::table::Handle;

/// Matrices of one shape. Their addresses are read only when the routine runs.
struct Table<T> {
    shape: Operand<T>,
    /// A pointer has the size and alignment of an `f64`.
    addresses: Operand<f64>,
}

impl<T: Real> Table<T> {
    fn new(call: &mut Call, shape: Operand<T>, address: usize, count: c_int) -> Result<Self> {
        let addresses = call.vector("the table of matrices", address, count)?;
        call.uses(&[addresses], &[])?;
        Ok(Self { shape, addresses })
    }

    fn members(&self, memory: &mut Memory) -> Result<Vec<Operand<T>>> {
        let addresses = self.addresses.load(memory)?;
        let members = addresses.column(0).iter().map(|bits| self.shape.at(bits.to_bits() as usize));
        members.map(|member| member.check(memory).map(|()| member)).collect()
    }
}

fn trsm<T: Real>(mut call: Call, solve: Solve<T>, [a, b]: [usize; 2], count: c_int) -> Result {
    let a = Table::new(&mut call, solve.a, a, count)?;
    let b = Table::new(&mut call, solve.b, b, count)?;
    call.enqueue(move |memory| {
        for (a, b) in a.members(memory)?.into_iter().zip(b.members(memory)?) {
            b.check_disjoint(&a)?;
            Solve { a, b, ..solve }.run(memory)?;
        }
        Ok(())
    })
}

fn getrf<T: Real>(
    mut call: Call,
    [n, lda, count]: [c_int; 3],
    [a, ipiv, info]: [usize; 3],
) -> Result {
    let shape = call.matrix::<T>("A", 0, (n, n), lda)?;
    let a = Table::new(&mut call, shape, a, count)?;
    let pivots = call.integers("the pivots", ipiv, n.saturating_mul(count))?;
    let info = call.integers("info", info, count)?;
    call.enqueue(move |memory| {
        let (mut all_pivots, mut all_info) = (Vec::new(), Vec::new());
        for a in a.members(memory)? {
            let mut factors = a.load_finite(memory)?;
            let (pivots, info) = linalg::lu(&mut factors);
            all_pivots.extend(pivots);
            all_info.push(info);
            a.store(memory, &factors)?;
        }
        pivots.store_integers(memory, &all_pivots)?;
        info.store_integers(memory, &all_info)
    })
}

/// NVIDIA documents that the other triangle is used as workspace.
fn potrf<T: Real>(
    mut call: Call,
    uplo: c_uint,
    [n, lda, count]: [c_int; 3],
    [a, info]: [usize; 2],
) -> Result {
    let is_upper = session::is_upper(uplo)?;
    let shape = call.matrix::<T>("A", 0, (n, n), lda)?;
    let a = Table::new(&mut call, shape, a, count)?;
    let info = call.integers("info", info, count)?;
    call.enqueue(move |memory| {
        let mut all_info = Vec::new();
        for a in a.members(memory)? {
            let (factor, info) = factor_triangle(a.load(memory)?, is_upper)?;
            let kept = |i, j| i == j || (i < j) == is_upper;
            let element = |i, j| if kept(i, j) { factor.column(j)[i] } else { T::narrow(f64::NAN) };
            a.store(memory, &Matrix::from_fn(a.shape, element))?;
            all_info.push(info);
        }
        info.store_integers(memory, &all_info)
    })
}

macro_rules! routines {
    ($T:ty: $trsm:ident, $getrf:ident, $potrf:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $trsm(
            handle: Handle,
            side: c_uint,
            uplo: c_uint,
            trans: c_uint,
            diag: c_uint,
            m: c_int,
            n: c_int,
            alpha: Option<&$T>,
            a: usize,
            lda: c_int,
            b: usize,
            ldb: c_int,
            count: c_int,
        ) -> Code {
            call(Cublas, stringify!($trsm), handle, |call| {
                let options = [side, uplo, trans, diag];
                let solve = Solve::new(&call, options, [m, n], alpha, [(0, lda), (0, ldb)])?;
                trsm(call, solve, [a, b], count)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $getrf(
            handle: Handle,
            n: c_int,
            a: usize,
            lda: c_int,
            ipiv: usize,
            info: usize,
            count: c_int,
        ) -> Code {
            call(Cublas, stringify!($getrf), handle, |call| {
                getrf::<$T>(call, [n, lda, count], [a, ipiv, info])
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $potrf(
            handle: Handle,
            uplo: c_uint,
            n: c_int,
            a: usize,
            lda: c_int,
            info: usize,
            count: c_int,
        ) -> Code {
            call(Cusolver, stringify!($potrf), handle, |call| {
                potrf::<$T>(call, uplo, [n, lda, count], [a, info])
            })
        }
    };
}

routines!(f32: cublasStrsmBatched, cublasSgetrfBatched, cusolverDnSpotrfBatched);
routines!(f64: cublasDtrsmBatched, cublasDgetrfBatched, cusolverDnDpotrfBatched);
