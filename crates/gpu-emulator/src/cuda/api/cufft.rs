//! cuFFT in the one form that the product uses: a batch of packed one-dimensional transforms, out of
//! place, in a work area of the caller's. They are summed term by term, from the definition.

use std::f64::consts::TAU;
use std::ffi::{c_int, c_longlong, c_uint};

use super::session::{self, call, session};
use super::{Code, Out, enter, in_context, non_null, put};
use crate::cuda::linalg::{Matrix, Real};
use crate::cuda::machine::{Plan, Session};
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::Library::Cufft;
use crate::cuda::status::{Result, require};

const C2C: c_uint = 0x29;
const R2C: c_uint = 0x2a;
const C2R: c_uint = 0x2c;
/// Added to a kind for double precision.
const DOUBLE: c_uint = 0x40;

const FORWARD: c_int = -1;
const INVERSE: c_int = 1;

/// The work area's length is arbitrary, but grows with the transform.
fn work_elements(plan: Plan) -> c_int {
    plan.len.saturating_mul(plan.batch)
}

fn update_plan(name: &str, plan: c_int, body: impl FnOnce(&mut Plan) -> Result) -> Code {
    in_context(Cufft, name, |machine, device| {
        body(&mut session(machine, Cufft, device, plan as usize)?.plan)
    })
}

/// cuFFT's major version is one behind the toolkit's.
#[unsafe(no_mangle)]
extern "C" fn cufftGetProperty(property: c_uint, value: Out<c_int>) -> Code {
    let version = [SETTINGS.toolkit.major - 1, 0, 0];
    enter(Cufft, "cufftGetProperty", || {
        put(value, session::decode_enum("type", property, &version)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftCreate(plan: Out<c_int>) -> Code {
    in_context(Cufft, "cufftCreate", |machine, device| {
        let handle = non_null(plan)?;
        machine.failures.allow_allocation()?;
        let session = Session { library: Cufft, stream: 0, plan: Plan::default() };
        handle.write(machine.sessions.insert(device, session) as c_int);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftDestroy(plan: c_int) -> Code {
    session::destroy(Cufft, "cufftDestroy", plan as usize)
}

#[unsafe(no_mangle)]
extern "C" fn cufftSetStream(plan: c_int, stream: usize) -> Code {
    session::set_stream(Cufft, "cufftSetStream", plan as usize, stream)
}

#[unsafe(no_mangle)]
extern "C" fn cufftSetAutoAllocation(plan: c_int, allocates: c_int) -> Code {
    update_plan("cufftSetAutoAllocation", plan, |plan| {
        require!(plan.kind == 0, InvalidValue, "the plan is made already");
        plan.takes_a_work_area = allocates == 0;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftSetWorkArea(plan: c_int, work_area: usize) -> Code {
    update_plan("cufftSetWorkArea", plan, |plan| {
        plan.work_area = work_area;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftMakePlanMany64(
    plan: c_int,
    rank: c_int,
    len: Option<&c_longlong>,
    inembed: usize,
    _istride: c_longlong,
    _idist: c_longlong,
    onembed: usize,
    _ostride: c_longlong,
    _odist: c_longlong,
    kind: c_uint,
    batch: c_longlong,
    work_bytes: Out<usize>,
) -> Code {
    update_plan("cufftMakePlanMany64", plan, |plan| {
        require!(plan.kind == 0, InvalidValue, "the plan is made already");
        let is_emulated = (rank, inembed, onembed) == (1, 0, 0) && plan.takes_a_work_area;
        require!(is_emulated, InvalidValue, "this form of plan is not emulated");
        require!([C2C, R2C, C2R].contains(&(kind & !DOUBLE)), InvalidValue, "{kind} is no type");
        let [len, batch] = [*non_null(len)?, batch].map(|size| size.try_into().unwrap_or(0));
        require!(len > 0 && batch > 0, InvalidValue, "there are {batch} transforms of {len}");
        *plan = Plan { kind, len, batch, ..*plan };
        put(work_bytes, work_elements(*plan) as usize * size_of::<f64>())
    })
}

fn execute<T: Real>(
    name: &str,
    plan: c_int,
    kind: c_uint,
    [from, to]: [usize; 2],
    direction: c_int,
) -> Code {
    call(Cufft, name, plan as usize, |mut call| {
        let Plan { len, batch, work_area, .. } = call.plan;
        let precision = if size_of::<T>() == 8 { DOUBLE } else { 0 };
        require!(call.plan.kind == kind + precision, InvalidValue, "the plan is of another type");
        require!(direction.abs() == 1, InvalidValue, "{direction} is no direction");
        let is_aligned = (from | to).is_multiple_of(2 * size_of::<T>());
        require!(is_aligned, InvalidValue, "the data are not aligned for complex numbers");

        let whole = 2 * len;
        let half = 2 * (len / 2 + 1);
        let (read, written) = match kind {
            R2C => (len, half),
            C2R => (half, len),
            _ => (whole, whole),
        };
        let from = call.matrix::<T>("the input", from, (read, batch), read)?;
        let to = call.matrix::<T>("the output", to, (written, batch), written)?;
        let work = call.vector::<f64>("the work area", work_area, work_elements(call.plan))?;
        call.uses(&[from], &[to])?;
        call.uses(&[], &[work])?;
        call.enqueue(move |memory| {
            let input = from.load(memory)?;
            let mut output = Matrix::zeros(to.shape);
            for signal in 0..batch as usize {
                let terms = terms(kind, input.column(signal), len as usize)?;
                let results = transform(&terms, direction);
                let parts =
                    results.flat_map(|parts| parts.into_iter().take(1 + usize::from(kind != C2R)));
                output
                    .column_mut(signal)
                    .iter_mut()
                    .zip(parts)
                    .for_each(|(to, x)| *to = T::narrow(x));
            }
            if kind == C2R {
                from.poison(memory)?;
            }
            work.poison(memory)?;
            to.store(memory, &output)
        })
    })
}

/// All `len` complex terms that an input stands for.
fn terms<T: Real>(kind: c_uint, input: &[T], len: usize) -> Result<Vec<[f64; 2]>> {
    let stored = |k: usize| [input[2 * k].widen(), input[2 * k + 1].widen()];
    if kind == C2R {
        let middle = if len.is_multiple_of(2) { len / 2 } else { 0 };
        let is_hermitian = stored(0)[1] == 0.0 && stored(middle)[1] == 0.0;
        require!(is_hermitian, InvalidValue, "the first or the middle term is not real");
    }
    let term = |k: usize| match kind {
        R2C => [input[k].widen(), 0.0],
        C2R if k > len / 2 => [stored(len - k)[0], -stored(len - k)[1]],
        _ => stored(k),
    };
    Ok((0..len).map(term).collect())
}

fn transform(terms: &[[f64; 2]], direction: c_int) -> impl Iterator<Item = [f64; 2]> {
    let len = terms.len();
    let angle = f64::from(direction) * TAU / len as f64;
    let roots: Vec<_> = (0..len).map(|k| (angle * k as f64).sin_cos()).collect();
    (0..len).map(move |k| {
        terms.iter().enumerate().fold([0.0; 2], |[re, im], (j, &[x, y])| {
            let (sin, cos) = roots[j * k % len];
            [re + (x * cos - y * sin), im + (x * sin + y * cos)]
        })
    })
}

macro_rules! transforms {
    ($T:ty: $complex:ident, $from_real:ident, $to_real:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $complex(plan: c_int, from: usize, to: usize, direction: c_int) -> Code {
            execute::<$T>(stringify!($complex), plan, C2C, [from, to], direction)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $from_real(plan: c_int, from: usize, to: usize) -> Code {
            execute::<$T>(stringify!($from_real), plan, R2C, [from, to], FORWARD)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $to_real(plan: c_int, from: usize, to: usize) -> Code {
            execute::<$T>(stringify!($to_real), plan, C2R, [from, to], INVERSE)
        }
    };
}

transforms!(f32: cufftExecC2C, cufftExecR2C, cufftExecC2R);
transforms!(f64: cufftExecZ2Z, cufftExecD2Z, cufftExecZ2D);
