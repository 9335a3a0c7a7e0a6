//! Objects that the caller knows by an opaque handle, and that belong to one device.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::status::{Result, require, violation};

/// Pointer-sized, as in CUDA, but only a number. None is given out twice, so a stale handle or one
/// of the wrong kind is always detected.
pub type Handle = usize;

pub fn new_handle() -> Handle {
    // Above the small values to which CUDA gives meanings, such as `CU_STREAM_PER_THREAD`.
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(0x10, Ordering::Relaxed)
}

pub struct Table<T> {
    noun: &'static str,
    entries: BTreeMap<Handle, (usize, T)>,
}

impl<T> Table<T> {
    pub fn new(noun: &'static str) -> Self {
        Self { noun, entries: BTreeMap::new() }
    }

    pub fn insert(&mut self, device: usize, value: T) -> Handle {
        let handle = new_handle();
        self.entries.insert(handle, (device, value));
        handle
    }

    /// The object and its device, whichever that is.
    pub fn find(&mut self, handle: Handle) -> Result<(usize, &mut T)> {
        let Some((owner, value)) = self.entries.get_mut(&handle) else {
            violation!(InvalidHandle, "{handle:#x} is not a live {}", self.noun);
        };
        Ok((*owner, value))
    }

    /// The object, which must belong to `device`.
    pub fn get(&mut self, device: usize, handle: Handle) -> Result<&mut T> {
        let noun = self.noun;
        let (owner, value) = self.find(handle)?;
        require!(
            owner == device,
            InvalidHandle,
            "the {noun} belongs to device {owner}, but device {device} is current"
        );
        Ok(value)
    }

    pub fn remove(&mut self, device: usize, handle: Handle) -> Result {
        self.get(device, handle)?;
        self.entries.remove(&handle);
        Ok(())
    }

    pub fn retain(&mut self, keep: impl Fn(usize, &T) -> bool) {
        self.entries.retain(|_, (owner, value)| keep(*owner, value));
    }

    /// How many objects belong to the devices that `wanted` accepts.
    pub fn count(&self, wanted: impl Fn(usize) -> bool) -> u64 {
        self.entries.values().filter(|(owner, _)| wanted(*owner)).count() as u64
    }
}
