//! Scanning on the CPU: threads take whole chunks.

use super::{Scan, ScanJob};
use crate::Complex;
use crate::driver::internal::threads;
use crate::dtype::with_type;
use crate::error::Result;
use crate::kernels::operations::scalar::Wrapping;
use crate::kernels::reduce::Fold;
use crate::kernels::{Cpu, Extent};

const CHUNK: usize = 4096;
/// What a thread takes at a time, where the shape allows.
const TASK_POINTS: usize = 1 << 16;

impl Scan for Cpu {
    fn scan_chunk(&self) -> usize {
        CHUNK
    }

    fn scan(&self, ScanJob { fold, dtype, extent, input, out, .. }: ScanJob<'_>) -> Result<()> {
        let done = with_type!(
            [F32 f32, F64 f64, U32 u32, I64 | U64 i64, ComplexF32 Complex<f32>, ComplexF64 Complex<f64>],
            dtype,
            T => match fold {
                Fold::Product => scan(Cpu::read(&input), extent, Cpu::write(out), T::times),
                _ => scan(Cpu::read(&input), extent, Cpu::write(out), T::plus),
            }
        );
        done.expect("sums are widened first");
        Ok(())
    }
}

fn scan<T: Copy + Send + Sync>(
    input: &[T],
    Extent { len, inner, .. }: Extent,
    out: &mut [T],
    combine: impl Fn(T, T) -> T + Sync,
) {
    // Short axes are handed out several at a time, and long ones a chunk at a time.
    let chunk = len.min(CHUNK) * inner;
    let (group, task) = if len <= CHUNK {
        (out.len(), TASK_POINTS.next_multiple_of(chunk))
    } else {
        (len * inner, chunk)
    };
    let workers = threads::for_bytes(3 * size_of_val(input));
    let tasks = input
        .chunks(group)
        .zip(out.chunks_mut(group))
        .flat_map(|(input, out)| input.chunks(task).zip(out.chunks_mut(task)));
    threads::for_each(workers, tasks, |(input, out)| {
        input
            .chunks(chunk)
            .zip(out.chunks_mut(chunk))
            .for_each(|(input, out)| scan_chunk(input, inner, out, &combine));
    });
}

fn scan_chunk<T: Copy>(input: &[T], inner: usize, out: &mut [T], combine: impl Fn(T, T) -> T) {
    out[..inner].copy_from_slice(&input[..inner]);
    if inner == 1 {
        let mut total = input[0];
        for (out, &item) in out.iter_mut().zip(input).skip(1) {
            total = combine(total, item);
            *out = total;
        }
        return;
    }
    let mut rows = out.chunks_exact_mut(inner).zip(input.chunks_exact(inner));
    let Some((mut above, _)) = rows.next() else { return };
    for (row, items) in rows {
        row.iter_mut()
            .zip(above.iter().zip(items))
            .for_each(|(out, (&total, &item))| *out = combine(total, item));
        above = row;
    }
}
