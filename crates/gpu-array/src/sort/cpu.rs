//! Sorting on the CPU.

use super::Sort;
use crate::array::memory::Dense;
use crate::backend::Cpu;
use crate::driver::cpu::threads;
use crate::error::Result;

impl Sort for Cpu {
    fn sort_rows(&self, keys: &mut Dense, len: usize, wanted: usize) -> Result<()> {
        match (keys.memory.dtype.size(), keys.memory.bytes_mut()?) {
            (4, keys) => sort_rows::<i32>(Cpu::write(keys), len, wanted),
            (_, keys) => sort_rows::<i64>(Cpu::write(keys), len, wanted),
        }
        Ok(())
    }
}

fn sort_rows<K: Ord + Send>(keys: &mut [K], len: usize, wanted: usize) {
    threads::for_each(threads::for_bytes(keys.len() * 64), keys.chunks_mut(len), |row| {
        row.select_nth_unstable(wanted - 1);
        row[..wanted].sort_unstable();
    });
}
