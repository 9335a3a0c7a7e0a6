//! Taking and scattering on the CPU.

use bytemuck::Pod;

use super::{Select, SelectJob, Transfer};
use crate::driver::internal::threads;
use crate::dtype::{with_size, with_type};
use crate::error::Result;
use crate::kernels::operations::scalar::Wrapping;
use crate::kernels::{Cpu, Extent};

/// What a thread takes at a time.
const TASK_POINTS: usize = 1 << 14;
/// A read at a random offset brings in a whole cache line.
const LINE_BYTES: usize = 64;

trait Index: Pod + Sync {
    fn get(self) -> usize;
}

impl Index for u32 {
    fn get(self) -> usize {
        self as usize
    }
}

impl Index for i64 {
    fn get(self) -> usize {
        self as usize
    }
}

impl Select for Cpu {
    fn select(&self, job: SelectJob<'_>) -> Result<()> {
        with_type!(index, job.index_dtype, I => select::<I>(job)).expect("indices are u32 or i64");
        Ok(())
    }
}

fn select<I: Index>(SelectJob { transfer, dtype, extent, indices, from, to, .. }: SelectJob<'_>) {
    let indices: &[I] = Cpu::read(&indices);
    match transfer {
        Transfer::Take => {
            with_size!(dtype.size(), T => take::<T, I>(Cpu::read(&from), extent, indices, Cpu::write(to)))
        }
        Transfer::Put => {
            with_size!(dtype.size(), T => scatter::<T, I>(Cpu::read(&from), indices, extent, Cpu::write(to), |_, new| new))
        }
        Transfer::Add => with_type!([F32 f32, F64 f64, I32 | U32 i32, I64 | U64 i64], dtype, T => {
            scatter(Cpu::read(&from), indices, extent, Cpu::write(to), T::plus)
        })
        .expect("narrow types are widened first"),
    }
}

fn take<T: Copy + Send + Sync, I: Index>(
    source: &[T],
    Extent { len, inner, .. }: Extent,
    indices: &[I],
    out: &mut [T],
) {
    let task_len = TASK_POINTS.div_ceil(inner) * inner;
    let rows = out.len() / inner;
    let workers = threads::for_bytes(2 * size_of_val(out) + rows * LINE_BYTES / 4);
    let task = |(): &mut (), start: usize, mut out: &mut [T]| {
        let mut row = start / inner;
        while !out.is_empty() {
            let source = &source[row / indices.len() * len * inner..][..len * inner];
            let indices = &indices[row % indices.len()..];
            let (now, rest) = out.split_at_mut(out.len().min(indices.len() * inner));
            if inner == 1 {
                for (out, index) in now.iter_mut().zip(indices) {
                    if let Some(&element) = source.get(index.get()) {
                        *out = element;
                    }
                }
            } else {
                for (out, index) in now.chunks_exact_mut(inner).zip(indices) {
                    if index.get() < len {
                        out.copy_from_slice(&source[index.get() * inner..][..inner]);
                    }
                }
            }
            row += indices.len();
            out = rest;
        }
    };
    threads::for_each_chunk(workers, (out, task_len), || (), task);
}

/// Only outer indices run in parallel, so additions keep the order of the indices.
fn scatter<T: Copy + Send + Sync, I: Index>(
    values: &[T],
    indices: &[I],
    Extent { outer, len, inner }: Extent,
    out: &mut [T],
    combine: impl Fn(T, T) -> T + Sync,
) {
    let slab_len = indices.len() * inner;
    // With one value for all, every position wraps round to the first.
    let mask = if values.len() == 1 { 0 } else { usize::MAX };
    let slab = |(slab, out): (usize, &mut [T])| {
        let values = &values[(slab * slab_len) & mask..];
        if inner == 1 {
            for (position, index) in indices.iter().enumerate() {
                if let Some(out) = out.get_mut(index.get()) {
                    *out = combine(*out, values[position & mask]);
                }
            }
            return;
        }
        for (position, index) in indices.iter().enumerate().filter(|(_, index)| index.get() < len) {
            let out = &mut out[index.get() * inner..][..inner];
            if let [value] = *values {
                out.iter_mut().for_each(|out| *out = combine(*out, value));
            } else {
                let pairs = out.iter_mut().zip(&values[position * inner..]);
                pairs.for_each(|(out, &value)| *out = combine(*out, value));
            }
        }
    };
    let bytes =
        if slab_len >= TASK_POINTS / 16 { 3 * outer * slab_len * size_of::<T>() } else { 0 };
    threads::for_each(threads::for_bytes(bytes), out.chunks_mut(len * inner).enumerate(), slab);
}
