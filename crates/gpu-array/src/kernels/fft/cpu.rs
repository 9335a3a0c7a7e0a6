//! Fourier transforms on the CPU, by rustfft and realfft. Threads take whole rows.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{FftNum, FftPlanner};

use super::pairs::EvenRealFft;
use super::{Fft, FftJob, Transform};
use crate::driver::internal::simd::dispatch;
use crate::driver::internal::{threads, vec_with_capacity, zeroed_vec};
use crate::error::Result;
use crate::kernels::Cpu;
use crate::{Complex, DType};

/// What a thread takes at a time, where the rows are shorter.
const TASK_NUMBERS: usize = 1 << 14;
/// The plans that are kept for each precision. One holds about as many numbers as its signal.
const KEPT_PLANS: usize = 8;
/// How many complex numbers planning may allocate for each sample. A prime length takes the most,
/// being padded up to four times over.
const PLAN_FACTOR: usize = 12;

type Plans<T> = Mutex<VecDeque<(Transform, usize, Plan<T>)>>;

#[derive(Clone)]
enum Plan<T> {
    Complex(Arc<dyn rustfft::Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    EvenRealFft(Arc<EvenRealFft<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

impl Fft for Cpu {
    fn transform(&self, job: FftJob<'_>) -> Result<()> {
        static SINGLE: Plans<f32> = Mutex::new(VecDeque::new());
        static DOUBLE: Plans<f64> = Mutex::new(VecDeque::new());
        match job.real {
            DType::F32 => transform(job.scale as f32, job, &SINGLE),
            _ => transform(job.scale, job, &DOUBLE),
        }
    }
}

fn transform<T: FftNum + Pod>(scale: T, job: FftJob<'_>, kept: &Plans<T>) -> Result<()> {
    let FftJob { transform, len, rows, input, out, .. } = job;
    let plan = Plan::find(kept, transform, len)?;
    let (input, out): (&[T], &mut [T]) = (Cpu::read(&input), Cpu::write(out));
    let [from, to] = transform.row_lens(len);
    let task_rows = TASK_NUMBERS.div_ceil(to);
    let flops = (rows * len).saturating_mul(16 * (len.ilog2() as usize + 1));
    let workers = threads::for_flops(flops).min(rows.div_ceil(task_rows));

    let scratch = (0..workers).map(|_| zeroed_vec::<Complex<T>>(plan.scratch_len(from)));
    let scratch = Mutex::new(scratch.collect::<Result<Vec<_>, _>>()?);
    let take_scratch =
        || crate::driver::internal::lock(&scratch).pop().expect("each worker has its own");
    threads::for_each_chunk(workers, (out, task_rows * to), take_scratch, |scratch, start, out| {
        let input = &input[start / to * from..];
        for (input, out) in input.chunks_exact(from).zip(out.chunks_exact_mut(to)) {
            plan.run(input, out, scratch);
        }
        if scale != T::one() {
            dispatch!(narrow _ => for number in out {
                *number = *number * scale;
            });
        }
    });
    Ok(())
}

impl<T: FftNum + Pod> Plan<T> {
    /// Finds a cached plan, or makes one. It never blocks on the cache's lock, which in a forked
    /// child may be held by a thread that no longer exists.
    fn find(kept: &Plans<T>, transform: Transform, len: usize) -> Result<Self> {
        if let Ok(kept) = kept.try_lock()
            && let Some((.., plan)) = kept.iter().find(|plan| (plan.0, plan.1) == (transform, len))
        {
            return Ok(plan.clone());
        }
        // The planners abort when memory runs out, so first see that there is room.
        drop(vec_with_capacity::<Complex<T>>(len.saturating_mul(PLAN_FACTOR))?);
        let plan = match transform {
            Transform::Forward => Self::Complex(FftPlanner::new().plan_fft_forward(len)),
            Transform::Inverse => Self::Complex(FftPlanner::new().plan_fft_inverse(len)),
            Transform::FromReal if len.is_multiple_of(2) => {
                Self::EvenRealFft(EvenRealFft::new(len).into())
            }
            Transform::FromReal => Self::FromReal(RealFftPlanner::new().plan_fft_forward(len)),
            Transform::ToReal => Self::ToReal(RealFftPlanner::new().plan_fft_inverse(len)),
        };
        if let Ok(mut kept) = kept.try_lock() {
            kept.truncate(KEPT_PLANS - 1);
            kept.push_front((transform, len, plan.clone()));
        }
        Ok(plan)
    }

    /// The real transforms overwrite their input, so their scratch space starts with a copy of it.
    fn scratch_len(&self, input_len: usize) -> usize {
        match self {
            Self::Complex(plan) => plan.get_immutable_scratch_len(),
            Self::EvenRealFft(plan) => plan.scratch_len(),
            Self::FromReal(plan) => input_len.div_ceil(2) + plan.get_scratch_len(),
            Self::ToReal(plan) => input_len / 2 + plan.get_scratch_len(),
        }
    }

    fn run(&self, input: &[T], out: &mut [T], scratch: &mut [Complex<T>]) {
        if let Self::Complex(plan) = self {
            return plan.process_immutable_with_scratch(
                cast_slice(input),
                cast_slice_mut(out),
                scratch,
            );
        }
        if let Self::EvenRealFft(plan) = self {
            return plan.run(input, cast_slice_mut(out), scratch);
        }
        let (copy, scratch) = scratch.split_at_mut(input.len().div_ceil(2));
        let copy = &mut cast_slice_mut::<_, T>(copy)[..input.len()];
        copy.copy_from_slice(input);
        let outcome = match self {
            Self::FromReal(plan) => plan.process_with_scratch(copy, cast_slice_mut(out), scratch),
            Self::ToReal(plan) => {
                copy[1] = T::zero();
                if out.len().is_multiple_of(2) {
                    copy[input.len() - 1] = T::zero();
                }
                plan.process_with_scratch(cast_slice_mut(copy), out, scratch)
            }
            Self::Complex(_) | Self::EvenRealFft(_) => Ok(()),
        };
        outcome.expect("the rows have the plan's lengths");
    }
}
