//! Taking and scattering on the CPU.

use super::{Scatter, Select};
use crate::array::memory::Dense;
use crate::backend::{Cpu, Extent};
use crate::driver::DeviceSlice;
use crate::driver::cpu::threads;
use crate::element::{with_size, with_type};
use crate::error::Result;
use crate::operations::scalar::Arithmetic;

/// What a thread takes at a time.
const TASK_POINTS: usize = 1 << 14;
/// A read at a random place brings in a whole cache line.
const LINE_BYTES: usize = 64;

impl Select for Cpu {
    fn take(
        &self,
        source: DeviceSlice<'_, u8>,
        extent: Extent,
        indices: DeviceSlice<'_, u32>,
        out: &mut Dense,
    ) -> Result<()> {
        let (size, out, indices) =
            (out.memory.dtype.size(), out.memory.bytes_mut()?, Cpu::read(&indices.cast()?));
        with_size!(size, T => take::<T>(Cpu::read(&source), extent, indices, Cpu::write(out)));
        Ok(())
    }

    fn scatter(
        &self,
        Scatter { dtype, add, values, indices, extent, destination, .. }: Scatter<'_>,
    ) -> Result<()> {
        let indices = Cpu::read(&indices.cast()?);
        if add {
            with_type!(number, dtype, T => scatter(Cpu::read(&values), indices, extent, Cpu::write(destination), T::plus));
        } else {
            with_size!(dtype.size(), T => scatter::<T>(Cpu::read(&values), indices, extent, Cpu::write(destination), |_, new| new));
        }
        Ok(())
    }
}

fn take<T: Copy + Send + Sync>(
    source: &[T],
    Extent { len, inner, .. }: Extent,
    indices: &[u32],
    out: &mut [T],
) {
    let task_rows = TASK_POINTS.div_ceil(inner);
    let workers = threads::for_bytes(2 * size_of_val(out) + out.len() / inner * LINE_BYTES / 4);
    threads::for_each_chunk(
        workers,
        (out, task_rows * inner),
        || (),
        |(), start, mut out| {
            let mut row = start / inner;
            while !out.is_empty() {
                let (source, indices) =
                    (&source[row / indices.len() * len * inner..], &indices[row % indices.len()..]);
                let (now, rest) = out.split_at_mut(out.len().min(indices.len() * inner));
                if inner == 1 {
                    now.iter_mut()
                        .zip(indices)
                        .for_each(|(out, &index)| *out = source[index as usize]);
                } else {
                    let rows = now.chunks_exact_mut(inner).zip(indices);
                    rows.for_each(|(out, &index)| {
                        out.copy_from_slice(&source[index as usize * inner..][..inner])
                    });
                }
                (row, out) = (row + indices.len(), rest);
            }
        },
    );
}

/// Only outer indices run in parallel, so additions keep the order of the indices.
fn scatter<T: Copy + Send + Sync>(
    values: &[T],
    indices: &[u32],
    Extent { len, inner, .. }: Extent,
    out: &mut [T],
    combine: impl Fn(T, T) -> T + Sync,
) {
    let slabs = out.chunks_mut(len * inner).zip(values.chunks(indices.len() * inner));
    let one = |(out, values): (&mut [T], &[T])| {
        if inner == 1 {
            for (&index, &value) in indices.iter().zip(values) {
                if let Some(out) = out.get_mut(index as usize) {
                    *out = combine(*out, value);
                }
            }
            return;
        }
        for (&index, values) in indices
            .iter()
            .zip(values.chunks_exact(inner))
            .filter(|&(&index, _)| (index as usize) < len)
        {
            out[index as usize * inner..]
                .iter_mut()
                .zip(values)
                .for_each(|(out, &value)| *out = combine(*out, value));
        }
    };
    let shared = indices.len() * inner >= TASK_POINTS / 16;
    threads::for_each(
        if shared { threads::for_bytes(3 * size_of_val(values)) } else { 1 },
        slabs,
        one,
    );
}
