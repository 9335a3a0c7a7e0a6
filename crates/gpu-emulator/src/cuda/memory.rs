//! Device memory and pinned host memory.
//!
//! Every access by a kernel, a copy or a library routine is checked here against the live
//! allocations, to the byte. An allocation is readable only from the moment that queued work first
//! touches it until that wait ends; at other times the host faults on it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::pages::{GUARD, Pages};
use super::status::{Result, Status, require, violation};

/// Repeated, this is a NaN in every floating-point format and a huge value as an index.
pub const POISON: u64 = 0x7ff5_7ff5_7ff5_7ff5;

pub fn poison(bytes: &mut [u8]) {
    const BLOCK: [[u8; 8]; 512] = [POISON.to_le_bytes(); 512];
    let block = BLOCK.as_flattened();
    for chunk in bytes.chunks_mut(block.len()) {
        chunk.copy_from_slice(&block[..chunk.len()]);
    }
}

struct Allocation {
    pages: Pages,
    device: usize,
    /// Poisoning waits for the first use, so that memory which is never used costs nothing.
    poisoned: bool,
    exposed: bool,
}

#[derive(Default)]
pub struct Memory {
    /// By first address.
    allocations: BTreeMap<usize, Allocation>,
    exposed: Vec<usize>,
    pinned: Vec<(usize, Pages)>,
}

impl Memory {
    pub fn allocate(&mut self, device: usize, bytes: usize) -> Result<usize> {
        let pages = Pages::reserve(bytes).ok_or(Status::OutOfMemory)?;
        let start = pages.range().start;
        let allocation = Allocation { pages, device, poisoned: false, exposed: false };
        self.allocations.insert(start, allocation);
        Ok(start)
    }

    pub fn allocate_pinned(&mut self, device: usize, bytes: usize) -> Result<usize> {
        let pages = Pages::reserve(bytes).ok_or(Status::OutOfMemory)?;
        let start = pages.range().start;
        pages.set_accessible(true);
        // SAFETY: The pages are accessible, and nobody else knows of them yet.
        poison(unsafe { std::slice::from_raw_parts_mut(start as *mut u8, bytes) });
        self.pinned.push((device, pages));
        Ok(start)
    }

    /// Returns the addresses that were freed.
    pub fn free(&mut self, device: usize, address: usize) -> Result<Range<usize>> {
        let range = self.check(device, address, 1)?;
        require!(range.start == address, InvalidValue, "{address:#x} does not start an allocation");
        self.allocations.remove(&address);
        Ok(range)
    }

    pub fn free_all(&mut self, device: usize) {
        self.allocations.retain(|_, allocation| allocation.device != device);
        self.pinned.retain(|(owner, _)| *owner != device);
    }

    /// The sizes of the live allocations on the devices that `wanted` accepts.
    pub fn sizes(&self, wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = usize> {
        let live = self.allocations.values().filter(move |allocation| wanted(allocation.device));
        live.map(|allocation| allocation.pages.range().len())
    }

    /// The allocation that holds `address`, or has it in a guard zone.
    fn nearest(&self, address: usize) -> Option<&Allocation> {
        let (_, found) = self.allocations.range(..=address.saturating_add(GUARD)).next_back()?;
        (address < found.pages.range().end + GUARD).then_some(found)
    }

    /// Checks that the bytes lie in one allocation on `device`, and returns all of it.
    pub fn check(&self, device: usize, address: usize, bytes: usize) -> Result<Range<usize>> {
        let Some(allocation) = self.nearest(address) else {
            violation!(InvalidValue, "{address:#x} is not device memory, or it has been freed");
        };
        let range = allocation.pages.range();
        let owner = allocation.device;
        require!(
            owner == device,
            InvalidValue,
            "{address:#x} is memory of device {owner}, not of device {device}"
        );
        check_bounds(&range, address, bytes)?;
        Ok(range)
    }

    /// Checks the host's side of a copy as far as that is possible, and says whether it is pinned.
    pub fn check_host(&self, address: usize, bytes: usize) -> Result<bool> {
        let is_host = address != 0 && self.nearest(address).is_none();
        require!(is_host, InvalidValue, "{address:#x} is not host memory");
        let mut pinned = self.pinned.iter().map(|(_, pages)| pages.range());
        let Some(range) = pinned.find(|range| (range.start..range.end + GUARD).contains(&address))
        else {
            return Ok(false);
        };
        check_bounds(&range, address, bytes).map(|()| true)
    }

    /// As [`Self::check`], and makes the allocation accessible until [`Self::protect_all`].
    pub fn expose(&mut self, device: usize, address: usize, bytes: usize) -> Result<Range<usize>> {
        let range = self.check(device, address, bytes)?;
        let allocation = self.allocations.get_mut(&range.start).expect("it was just checked");
        if !std::mem::replace(&mut allocation.exposed, true) {
            allocation.pages.set_accessible(true);
            self.exposed.push(range.start);
        }
        if !std::mem::replace(&mut allocation.poisoned, true) {
            // SAFETY: The pages are accessible, and only the holder of `self` may touch them.
            poison(unsafe { std::slice::from_raw_parts_mut(range.start as *mut u8, range.len()) });
        }
        Ok(range)
    }

    /// The bytes themselves, for queued work to read or write.
    pub fn bytes(&mut self, device: usize, address: usize, bytes: usize) -> Result<&mut [u8]> {
        self.expose(device, address, bytes)?;
        // SAFETY: The bytes are initialised, and stay accessible while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(address as *mut u8, bytes) })
    }

    pub fn protect_all(&mut self) {
        for start in self.exposed.drain(..) {
            if let Some(allocation) = self.allocations.get_mut(&start) {
                allocation.pages.set_accessible(false);
                allocation.exposed = false;
            }
        }
    }
}

fn check_bounds(allocation: &Range<usize>, address: usize, bytes: usize) -> Result {
    require!(
        allocation.start <= address && address.saturating_add(bytes) <= allocation.end,
        InvalidValue,
        "{bytes} bytes at offset {} are out of bounds in an allocation of {} bytes",
        address.wrapping_sub(allocation.start).cast_signed(),
        allocation.len()
    );
    Ok(())
}
