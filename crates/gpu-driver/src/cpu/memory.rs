//! Host memory for large arrays: zeroed lazily, on huge pages, and fallible.

use std::alloc::{self, Layout};

use crate::backend::Allocation;
use crate::{Device, Error, Pod, Result};

const CACHE_LINE: usize = 64;
/// Smaller blocks are zeroed by hand, because `calloc` bypasses the allocator's per-thread cache.
const MIN_CALLOC_BYTES: usize = 1024;
const HUGE_PAGE: usize = 2 << 20;
/// Below two huge pages, rounding to one wastes more than the faults cost.
const MIN_HUGE_PAGE_BYTES: usize = 2 * HUGE_PAGE;

/// `vec![0; len]`, but an error in place of an abort, and far quicker to fill when it is large.
#[inline]
pub fn zeroed_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    finish_allocation(bytemuck::try_zeroed_vec(len).ok(), len)
}

/// The same for `Vec::with_capacity(len)`.
#[inline]
pub fn vec_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    finish_allocation(values.try_reserve_exact(len).is_ok().then_some(values), len)
}

/// Turns a failed allocation into an error, and asks for huge pages for a large one.
#[inline]
fn finish_allocation<T>(allocated: Option<Vec<T>>, len: usize) -> Result<Vec<T>> {
    let element_size = size_of::<T>();
    let Some(mut values) = allocated else {
        return Err(match len.checked_mul(element_size) {
            Some(bytes) => Error::OutOfMemory { bytes, device: Device::cpu() },
            None => Error::SizeOverflow { len, element_size },
        });
    };
    if len * element_size >= MIN_HUGE_PAGE_BYTES {
        prefer_huge_pages(values.as_mut_ptr().cast(), len * element_size);
    }
    Ok(values)
}

/// The allocator zeroes lazily only at its natural alignment, so we align inside a longer block.
fn padded_layout(bytes: usize) -> Option<(Layout, usize)> {
    let alignment = if bytes >= MIN_HUGE_PAGE_BYTES { HUGE_PAGE } else { CACHE_LINE };
    Some((Layout::array::<u8>(bytes.checked_add(alignment)?).ok()?, alignment))
}

pub(super) fn allocate(bytes: usize) -> Option<Allocation> {
    let (layout, alignment) = padded_layout(bytes)?;
    // SAFETY: the padding makes the size non-zero.
    let base = unsafe {
        if bytes < MIN_CALLOC_BYTES { alloc::alloc(layout) } else { alloc::alloc_zeroed(layout) }
    };
    let base = std::ptr::NonNull::new(base)?.as_ptr();
    let start = base.map_addr(|address| (address + alignment - 1) & !(alignment - 1));
    if bytes < MIN_CALLOC_BYTES {
        // SAFETY: the padding leaves `bytes` after `start`.
        unsafe { start.write_bytes(0, bytes) };
    }
    if bytes >= MIN_HUGE_PAGE_BYTES {
        prefer_huge_pages(start, bytes);
    }
    Some(Allocation { base, start, bytes })
}

/// # Safety
///
/// `allocation` came from [`allocate`], and is not used again.
pub(super) unsafe fn free(allocation: &Allocation) {
    if let Some((layout, _)) = padded_layout(allocation.bytes) {
        // SAFETY: this is the pointer and the layout that `allocate` used.
        unsafe { alloc::dealloc(allocation.base, layout) }
    }
}

/// Asks for huge pages, because faulting in small ones takes longer than the arithmetic that fills
/// them.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    let whole = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the range lies inside the allocation, and this advice changes no contents. A refusal
    // only costs speed.
    unsafe { libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: *mut u8, _: usize) {}

/// The machine's available and total bytes, on Linux.
pub(super) fn capacity() -> Option<(u64, u64)> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let field = |name| {
        let value = report.lines().find_map(|line| line.strip_prefix(name))?;
        Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
    };
    field("MemAvailable:").zip(field("MemTotal:"))
}
