//! A section of an index's file: read into memory, or used where it is mapped.

use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::Mmap;

use crate::driver::Pod;
use crate::driver::internal::Aligned;

/// A slice of `T` that starts on a cache line.
#[derive(Debug)]
pub struct Column<T>(Storage<T>);

#[derive(Debug)]
enum Storage<T> {
    Owned(Aligned<T>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T> From<Aligned<T>> for Column<T> {
    fn from(values: Aligned<T>) -> Self {
        Self(Storage::Owned(values))
    }
}

impl<T: Pod> Column<T> {
    /// `bytes` lie within `map`, are aligned for `T` and hold a whole number of them.
    pub(super) fn mapped(map: Arc<Mmap>, bytes: Range<usize>) -> Self {
        Self(Storage::Mapped(map, bytes))
    }

    /// The elements, to change, unless they are mapped.
    pub fn as_owned_mut(&mut self) -> Option<&mut [T]> {
        match &mut self.0 {
            Storage::Owned(values) => Some(values),
            Storage::Mapped(..) => None,
        }
    }
}

impl<T: Pod> Deref for Column<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Owned(values) => values,
            Storage::Mapped(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
        }
    }
}
