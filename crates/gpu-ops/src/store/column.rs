//! One of an index's arrays: in memory, or in a mapped file until it is first changed.

use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::Mmap;

use crate::driver::Pod;
use crate::driver::cpu::Aligned;
use crate::error::Result;

/// A slice of `T` that starts on a cache line.
#[derive(Debug)]
pub struct Column<T>(Storage<T>);

#[derive(Debug)]
enum Storage<T> {
    Owned(Aligned<T>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Aligned::default().into()
    }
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

    /// The elements, to change. A mapped column is copied first, which alone can fail.
    #[inline]
    pub fn to_mut(&mut self) -> Result<&mut Aligned<T>> {
        if let Storage::Mapped(..) = self.0 {
            *self = Aligned::from_slice(self)?.into();
        }
        match &mut self.0 {
            Storage::Owned(values) => Ok(values),
            Storage::Mapped(..) => unreachable!("it has just been copied"),
        }
    }

    /// Makes room for `more` elements, after which neither appending them nor `to_mut` can fail.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        let len = self.len().saturating_add(more);
        Ok(self.to_mut()?.reserve(len)?)
    }

    /// Appends `more` elements, and returns them to be filled.
    pub fn grow(&mut self, more: usize) -> Result<&mut [T]> {
        let (len, values) = (self.len(), self.to_mut()?);
        values.resize(len.saturating_add(more))?;
        Ok(&mut values[len..])
    }

    /// Appends `values`.
    pub fn extend(&mut self, values: &[T]) -> Result<()> {
        self.grow(values.len()).map(|added| added.copy_from_slice(values))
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
