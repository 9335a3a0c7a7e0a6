//! Scanning on the CPU: threads take whole chunks.

use super::Scan;
use crate::array::memory::Dense;
use crate::backend::{Cpu, Extent};
use crate::driver::DeviceSlice;
use crate::driver::cpu::threads;
use crate::element::with_type;
use crate::error::Result;
use crate::reduce::Fold;
use crate::reduce::join::{Join, Lane, Product, Sum};

const CHUNK: usize = 4096;
/// What a thread takes at a time, where the shape allows.
const TASK_POINTS: usize = 1 << 16;

impl Scan for Cpu {
    fn scan_chunk(&self) -> usize {
        CHUNK
    }

    fn scan(
        &self,
        fold: Fold,
        input: DeviceSlice<'_, u8>,
        extent: Extent,
        out: &mut Dense,
    ) -> Result<()> {
        let (dtype, out) = (out.memory.dtype, out.memory.bytes_mut()?);
        let done = with_type!(number, dtype, T => match fold {
            Fold::Product => scan::<T, Product>(Cpu::read(&input), extent, Cpu::write(out)),
            _ => scan::<T, Sum>(Cpu::read(&input), extent, Cpu::write(out)),
        });
        done.expect("sums are widened to a number first");
        Ok(())
    }
}

fn scan<T: Lane, J: Join>(input: &[T], Extent { len, inner, .. }: Extent, out: &mut [T]) {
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
            .for_each(|(input, out)| scan_chunk::<T, J>(input, inner, out));
    });
}

fn scan_chunk<T: Lane, J: Join>(input: &[T], inner: usize, out: &mut [T]) {
    out[..inner].copy_from_slice(&input[..inner]);
    if inner == 1 {
        let mut total = input[0];
        for (out, &item) in out.iter_mut().zip(input).skip(1) {
            total = J::join(total, item);
            *out = total;
        }
        return;
    }
    let mut rows = out.chunks_exact_mut(inner).zip(input.chunks_exact(inner));
    let Some((mut above, _)) = rows.next() else { return };
    for (row, items) in rows {
        row.iter_mut()
            .zip(above.iter().zip(items))
            .for_each(|(out, (&total, &item))| *out = J::join(total, item));
        above = row;
    }
}
