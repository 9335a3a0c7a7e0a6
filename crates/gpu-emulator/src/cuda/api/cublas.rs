//! cuBLAS's entry points, in its default pointer mode: alpha and beta are on the host.

use std::ffi::{c_int, c_longlong, c_uint};

use super::session::{self, Call, call, decode_enum};
use super::{Code, Out, enter, non_null, put};
use crate::cuda::linalg::{self, Matrix, Operand, Real, Side, Triangle};
use crate::cuda::memory::Memory;
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::Library::Cublas;
use crate::cuda::status::{Result, require};
use crate::cuda::table::Handle;

#[unsafe(no_mangle)]
extern "C" fn cublasGetProperty(property: c_uint, value: Out<c_int>) -> Code {
    enter(Cublas, "cublasGetProperty", || {
        let version = [SETTINGS.toolkit.major, SETTINGS.toolkit.minor, 0];
        put(value, decode_enum("property", property, &version)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasCreate_v2(handle: Out<Handle>) -> Code {
    session::create(Cublas, "cublasCreate_v2", handle)
}

#[unsafe(no_mangle)]
extern "C" fn cublasDestroy_v2(handle: Handle) -> Code {
    session::destroy(Cublas, "cublasDestroy_v2", handle)
}

#[unsafe(no_mangle)]
extern "C" fn cublasSetStream_v2(handle: Handle, stream: Handle) -> Code {
    session::set_stream(Cublas, "cublasSetStream_v2", handle, stream)
}

/// The one mode that is emulated: sums are never rounded to a half type.
#[unsafe(no_mangle)]
extern "C" fn cublasSetMathMode(handle: Handle, mode: c_uint) -> Code {
    const DISALLOW_REDUCED_PRECISION_REDUCTION: c_uint = 16;
    call(Cublas, "cublasSetMathMode", handle, |_| {
        require!(
            mode == DISALLOW_REDUCED_PRECISION_REDUCTION,
            InvalidValue,
            "mode {mode} is not emulated"
        );
        Ok(())
    })
}

/// A matrix argument: its address, its leading dimension and its stride within a batch.
type Strided = (usize, c_int, c_longlong);

/// On real numbers, the conjugate transpose is the transpose.
pub fn is_transposed(operation: c_uint) -> Result<bool> {
    decode_enum("trans", operation, &[false, true, true])
}

/// The operands of each product in a batch, from the first one's and their strides, once checked.
pub fn batch<T: Real>(
    call: &mut Call,
    first: [(Operand<T>, c_longlong); 3],
    count: c_int,
    reads_factors: bool,
) -> Result<impl Iterator<Item = [Operand<T>; 3]> + Send + use<T>> {
    require!(count >= 0, InvalidValue, "the batch has {count} members");
    let members =
        (0..count).map(move |index| first.map(|(operand, stride)| operand.shifted(index, stride)));
    for (index, [a, b, c]) in members.clone().enumerate() {
        call.uses(&[a, b][..if reads_factors { 2 } else { 0 }], &[c])?;
        // The results are evenly spaced, so if any two overlap, one overlaps the first.
        if index > 0 {
            c.check_disjoint(&first[2].0)?;
        }
    }
    Ok(members)
}

fn gemm<T: Real>(
    mut call: Call,
    [transa, transb]: [c_uint; 2],
    [m, n, k]: [c_int; 3],
    [alpha, beta]: [Option<&T>; 2],
    [(a, lda, stride_a), (b, ldb, stride_b), (c, ldc, stride_c)]: [Strided; 3],
    count: c_int,
) -> Result {
    let (transa, transb) = (is_transposed(transa)?, is_transposed(transb)?);
    let (alpha, beta) = (*non_null(alpha)?, *non_null(beta)?);
    let a = call.matrix::<T>("A", a, if transa { (k, m) } else { (m, k) }, lda)?;
    let b = call.matrix::<T>("B", b, if transb { (n, k) } else { (k, n) }, ldb)?;
    let c = call.matrix::<T>("C", c, (m, n), ldc)?;

    let reads_factors = alpha != T::ZERO && m > 0 && n > 0;
    let members =
        batch(&mut call, [(a, stride_a), (b, stride_b), (c, stride_c)], count, reads_factors)?;
    call.enqueue(move |memory| {
        for [a, b, c] in members {
            let mut result = if beta == T::ZERO { Matrix::zeros(c.shape) } else { c.load(memory)? };
            result.scale(beta);
            if reads_factors {
                let a = a.load(memory)?.transposed_if(transa);
                let b = b.load(memory)?.transposed_if(transb);
                linalg::add_product(&mut result, alpha, &a, &b);
            }
            c.store(memory, &result)?;
        }
        Ok(())
    })
}

/// The legal arguments of a triangular solve.
#[derive(Clone, Copy)]
pub struct Solve<T> {
    pub side: Side,
    pub triangle: Triangle,
    pub transposed: bool,
    pub alpha: T,
    pub a: Operand<T>,
    pub b: Operand<T>,
}

impl<T: Real> Solve<T> {
    pub fn new(
        call: &Call,
        [side, uplo, trans, diag]: [c_uint; 4],
        [m, n]: [c_int; 2],
        alpha: Option<&T>,
        [(a, lda), (b, ldb)]: [(usize, c_int); 2],
    ) -> Result<Self> {
        let side = session::side(side)?;
        let transposed = is_transposed(trans)?;
        let triangle = Triangle {
            is_upper: session::is_upper(uplo)?,
            has_unit_diagonal: decode_enum("diag", diag, &[false, true])?,
        };
        let order = if side == Side::Left { m } else { n };
        let (a, b) = (call.matrix("A", a, (order, order), lda)?, call.matrix("B", b, (m, n), ldb)?);
        Ok(Self { side, triangle, transposed, alpha: *non_null(alpha)?, a, b })
    }

    fn reads_a(&self) -> bool {
        self.alpha != T::ZERO && self.b.first_address().is_some()
    }

    fn enqueue(self, mut call: Call) -> Result {
        call.uses(self.reads_a().then_some(self.a).as_slice(), &[self.b])?;
        call.enqueue(move |memory| self.run(memory))
    }

    pub fn run(self, memory: &mut Memory) -> Result {
        let Self { side, triangle, transposed, alpha, a, b } = self;
        if !self.reads_a() {
            return b.store(memory, &Matrix::zeros(b.shape));
        }
        let mut rhs = b.load(memory)?;
        rhs.scale(alpha);
        let solution = linalg::solve_triangular(side, a.load(memory)?, triangle, transposed, rhs);
        b.store(memory, &solution)
    }
}

macro_rules! routines {
    ($T:ty: $gemm:ident, $batched:ident, $trsm:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $gemm(
            handle: Handle,
            transa: c_uint,
            transb: c_uint,
            m: c_int,
            n: c_int,
            k: c_int,
            alpha: Option<&$T>,
            a: usize,
            lda: c_int,
            b: usize,
            ldb: c_int,
            beta: Option<&$T>,
            c: usize,
            ldc: c_int,
        ) -> Code {
            let matrices = [(a, lda, 0), (b, ldb, 0), (c, ldc, 0)];
            call(Cublas, stringify!($gemm), handle, |call| {
                gemm(call, [transa, transb], [m, n, k], [alpha, beta], matrices, 1)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $batched(
            handle: Handle,
            transa: c_uint,
            transb: c_uint,
            m: c_int,
            n: c_int,
            k: c_int,
            alpha: Option<&$T>,
            a: usize,
            lda: c_int,
            stride_a: c_longlong,
            b: usize,
            ldb: c_int,
            stride_b: c_longlong,
            beta: Option<&$T>,
            c: usize,
            ldc: c_int,
            stride_c: c_longlong,
            count: c_int,
        ) -> Code {
            let matrices = [(a, lda, stride_a), (b, ldb, stride_b), (c, ldc, stride_c)];
            call(Cublas, stringify!($batched), handle, |call| {
                gemm(call, [transa, transb], [m, n, k], [alpha, beta], matrices, count)
            })
        }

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
        ) -> Code {
            call(Cublas, stringify!($trsm), handle, |call| {
                let options = [side, uplo, trans, diag];
                Solve::new(&call, options, [m, n], alpha, [(a, lda), (b, ldb)])?.enqueue(call)
            })
        }
    };
}

routines!(f32: cublasSgemm_v2, cublasSgemmStridedBatched, cublasStrsm_v2);
routines!(f64: cublasDgemm_v2, cublasDgemmStridedBatched, cublasDtrsm_v2);
