//! cuSOLVER's handle and QR, and the checks and queueing that its other routines share.
//!
//! One function checks the arguments of both a routine and its `_bufferSize`. The workspace sizes
//! are arbitrary, but differ between routines and grow with every dimension, so that a size asked
//! for one call does not do for a larger one.

use std::ffi::{c_int, c_uint};

use super::session::{self, Call, call, decode_enum};
use super::{Code, Out, enter, put};
use crate::cuda::linalg::{self, Operand, Real, Side};
use crate::cuda::memory::Memory;
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::Library::Cusolver;
use crate::cuda::status::{Result, require};
use crate::cuda::table::Handle;

/// cuSOLVER's major version is one behind the toolkit's.
#[unsafe(no_mangle)]
extern "C" fn cusolverGetVersion(version: Out<c_int>) -> Code {
    enter(Cusolver, "cusolverGetVersion", || put(version, 1000 * (SETTINGS.toolkit.major - 1)))
}

#[unsafe(no_mangle)]
extern "C" fn cusolverDnCreate(handle: Out<Handle>) -> Code {
    session::create(Cusolver, "cusolverDnCreate", handle)
}

#[unsafe(no_mangle)]
extern "C" fn cusolverDnDestroy(handle: Handle) -> Code {
    session::destroy(Cusolver, "cusolverDnDestroy", handle)
}

#[unsafe(no_mangle)]
extern "C" fn cusolverDnSetStream(handle: Handle, stream: Handle) -> Code {
    session::set_stream(Cusolver, "cusolverDnSetStream", handle, stream)
}

/// A routine whose arguments are legal, as far as `_bufferSize` can tell.
pub struct Routine<T, J> {
    pub inputs: Vec<Operand<T>>,
    pub outputs: Vec<Operand<T>>,
    pub workspace: c_int,
    pub job: J,
}

/// The queued work of a routine, which returns `info`.
pub trait Job: FnOnce(&mut Memory) -> Result<c_int> + Send + 'static {}
impl<J: FnOnce(&mut Memory) -> Result<c_int> + Send + 'static> Job for J {}

impl<T: Real, J: Job> Routine<T, J> {
    pub fn enqueue(mut self, mut call: Call, work: usize, lwork: c_int, info: usize) -> Result {
        let needed = self.workspace;
        require!(lwork >= needed, InvalidValue, "lwork is {lwork}, but _bufferSize says {needed}");
        let work = call.vector::<T>("the workspace", work, lwork)?;
        self.outputs.push(work);
        call.uses(&self.inputs, &self.outputs)?;
        let info = call.integers("info", info, 1)?;
        call.enqueue(move |memory| {
            let status = (self.job)(memory)?;
            work.poison(memory)?;
            info.store_integers(memory, &[status])
        })
    }
}

pub fn workspace(base: c_int, dimensions: &[c_int]) -> c_int {
    dimensions.iter().fold(base, |sum, &dimension| sum.saturating_add(dimension))
}

fn geqrf<T: Real>(
    call: &Call,
    [m, n]: [c_int; 2],
    (a, lda): (usize, c_int),
    tau: usize,
) -> Result<Routine<T, impl Job + use<T>>> {
    let a = call.matrix::<T>("A", a, (m, n), lda)?;
    let tau = call.vector::<T>("tau", tau, m.min(n))?;
    let job = move |memory: &mut Memory| {
        let mut factors = a.load_finite(memory)?;
        tau.store(memory, &linalg::factorize(&mut factors))?;
        a.store(memory, &factors).map(|()| 0)
    };
    Ok(Routine { inputs: vec![], outputs: vec![a, tau], workspace: workspace(32, &[m, n]), job })
}

fn orgqr<T: Real>(
    call: &Call,
    [m, n, k]: [c_int; 3],
    (a, lda): (usize, c_int),
    tau: usize,
) -> Result<Routine<T, impl Job + use<T>>> {
    require!(m >= n && n >= k, InvalidValue, "m ≥ n ≥ k does not hold for {m}, {n} and {k}");
    let a = call.matrix::<T>("A", a, (m, n), lda)?;
    let tau = call.vector::<T>("tau", tau, k)?;
    let job = move |memory: &mut Memory| {
        let q = linalg::form_q(&a.load(memory)?, &tau.load(memory)?);
        a.store(memory, &q).map(|()| 0)
    };
    Ok(Routine { inputs: vec![tau], outputs: vec![a], workspace: workspace(64, &[m, n, k]), job })
}

fn ormqr<T: Real>(
    call: &Call,
    [side, trans]: [c_uint; 2],
    [m, n, k]: [c_int; 3],
    [(a, lda), (c, ldc)]: [(usize, c_int); 2],
    tau: usize,
) -> Result<Routine<T, impl Job + use<T>>> {
    let side = session::side(side)?;
    let transposed = decode_enum("trans", trans, &[false, true])?;
    let order = if side == Side::Left { m } else { n };
    require!(k <= order, InvalidValue, "{k} reflections are too many for a Q of order {order}");
    let a = call.matrix::<T>("A", a, (order, k), lda)?;
    let tau = call.vector::<T>("tau", tau, k)?;
    let c = call.matrix::<T>("C", c, (m, n), ldc)?;
    let job = move |memory: &mut Memory| {
        let factors = a.load(memory)?;
        let tau = tau.load(memory)?;
        let product = linalg::apply_q(side, &factors, &tau, transposed, c.load(memory)?);
        c.store(memory, &product).map(|()| 0)
    };
    let workspace = workspace(96, &[m, n, k]);
    Ok(Routine { inputs: vec![a, tau], outputs: vec![c], workspace, job })
}

macro_rules! routines {
    ($T:ty: $geqrf:ident, $geqrf_size:ident, $orgqr:ident, $orgqr_size:ident,
        $ormqr:ident, $ormqr_size:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $geqrf_size(
            handle: Handle,
            m: c_int,
            n: c_int,
            a: usize,
            lda: c_int,
            lwork: Out<c_int>,
        ) -> Code {
            call(Cusolver, stringify!($geqrf_size), handle, |call| {
                put(lwork, geqrf::<$T>(&call, [m, n], (a, lda), 0)?.workspace)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $geqrf(
            handle: Handle,
            m: c_int,
            n: c_int,
            a: usize,
            lda: c_int,
            tau: usize,
            work: usize,
            lwork: c_int,
            info: usize,
        ) -> Code {
            call(Cusolver, stringify!($geqrf), handle, |call| {
                geqrf::<$T>(&call, [m, n], (a, lda), tau)?.enqueue(call, work, lwork, info)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $orgqr_size(
            handle: Handle,
            m: c_int,
            n: c_int,
            k: c_int,
            a: usize,
            lda: c_int,
            tau: usize,
            lwork: Out<c_int>,
        ) -> Code {
            call(Cusolver, stringify!($orgqr_size), handle, |call| {
                put(lwork, orgqr::<$T>(&call, [m, n, k], (a, lda), tau)?.workspace)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $orgqr(
            handle: Handle,
            m: c_int,
            n: c_int,
            k: c_int,
            a: usize,
            lda: c_int,
            tau: usize,
            work: usize,
            lwork: c_int,
            info: usize,
        ) -> Code {
            call(Cusolver, stringify!($orgqr), handle, |call| {
                orgqr::<$T>(&call, [m, n, k], (a, lda), tau)?.enqueue(call, work, lwork, info)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $ormqr_size(
            handle: Handle,
            side: c_uint,
            trans: c_uint,
            m: c_int,
            n: c_int,
            k: c_int,
            a: usize,
            lda: c_int,
            tau: usize,
            c: usize,
            ldc: c_int,
            lwork: Out<c_int>,
        ) -> Code {
            let matrices = [(a, lda), (c, ldc)];
            call(Cusolver, stringify!($ormqr_size), handle, |call| {
                put(lwork, ormqr::<$T>(&call, [side, trans], [m, n, k], matrices, tau)?.workspace)
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $ormqr(
            handle: Handle,
            side: c_uint,
            trans: c_uint,
            m: c_int,
            n: c_int,
            k: c_int,
            a: usize,
            lda: c_int,
            tau: usize,
            c: usize,
            ldc: c_int,
            work: usize,
            lwork: c_int,
            info: usize,
        ) -> Code {
            let matrices = [(a, lda), (c, ldc)];
            call(Cusolver, stringify!($ormqr), handle, |call| {
                let routine = ormqr::<$T>(&call, [side, trans], [m, n, k], matrices, tau)?;
                routine.enqueue(call, work, lwork, info)
            })
        }
    };
}

routines!(f32: cusolverDnSgeqrf, cusolverDnSgeqrf_bufferSize, cusolverDnSorgqr,
    cusolverDnSorgqr_bufferSize, cusolverDnSormqr, cusolverDnSormqr_bufferSize);
routines!(f64: cusolverDnDgeqrf, cusolverDnDgeqrf_bufferSize, cusolverDnDorgqr,
    cusolverDnDorgqr_bufferSize, cusolverDnDormqr, cusolverDnDormqr_bufferSize);
