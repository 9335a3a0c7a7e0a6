//! A growable buffer that starts on a cache line.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::zeroed_vec;
use crate::{Error, Pod, Result};

const CACHE_LINE: usize = 64;

/// Like a `Vec<T>`, but no vector load from it straddles two cache lines, a large one lies on huge
/// pages, and running out of memory is an error.
pub struct Aligned<T> {
    /// The elements, after as many bytes as it takes to reach a cache line.
    bytes: Vec<u8>,
    len: usize,
    element: std::marker::PhantomData<T>,
}

impl<T> Default for Aligned<T> {
    /// An element that needs more alignment than a cache line has does not compile:
    ///
    /// ```compile_fail,E0080
    /// #[repr(align(128))]
    /// struct Wide([u8; 128]);
    /// gpu_driver::internal::Aligned::<Wide>::default();
    /// ```
    fn default() -> Self {
        // Every constructor goes through this one, so the check covers them all.
        const { assert!(align_of::<T>() <= CACHE_LINE) };
        Self { bytes: Vec::new(), len: 0, element: std::marker::PhantomData }
    }
}

impl<T: Pod> Aligned<T> {
    /// `len` zeros. The pages of a large buffer cost nothing until they are touched.
    pub fn zeroed(len: usize) -> Result<Self> {
        let element_size = size_of::<T>();
        let bytes = len.checked_mul(element_size).and_then(|bytes| bytes.checked_add(CACHE_LINE));
        let bytes = zeroed_vec(bytes.ok_or(Error::SizeOverflow { len, element_size })?)?;
        Ok(Self { bytes, len, ..Self::default() })
    }

    /// A copy of `values`.
    pub fn from_slice(values: &[T]) -> Result<Self> {
        let mut copy = Self::zeroed(values.len())?;
        copy.copy_from_slice(values);
        Ok(copy)
    }

    /// Makes room for `len` elements in all, so that [`resize`](Self::resize) up to there cannot fail.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.bytes.len().saturating_sub(CACHE_LINE) / size_of::<T>().max(1) {
            let mut longer = Self::zeroed(len.max(self.len + self.len / 2))?;
            longer.len = self.len;
            longer.copy_from_slice(self);
            *self = longer;
        }
        Ok(())
    }

    /// Changes the length, and keeps the elements that fit. New ones are zero, or what was there
    /// before an earlier shortening.
    #[inline]
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.reserve(len)?;
        self.len = len;
        Ok(())
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        let start = self.bytes.as_ptr().map_addr(|address| address.next_multiple_of(CACHE_LINE));
        // SAFETY: `start` is aligned and not null, the padding leaves `len` elements after it, and any
        // bytes are a valid `T`.
        unsafe { std::slice::from_raw_parts(start.cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        let start =
            self.bytes.as_mut_ptr().map_addr(|address| address.next_multiple_of(CACHE_LINE));
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(start.cast(), self.len) }
    }
}

impl<T> fmt::Debug for Aligned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Aligned").field("len", &self.len).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growing_keeps_the_elements_and_the_alignment() {
        let mut values = Aligned::<[u32; 3]>::default();
        for len in 1..200 {
            values.resize(len).unwrap();
            values[len - 1][1] = len as u32;
            assert_eq!(values.as_ptr().addr() % 64, 0);
        }
        assert!(values.iter().copied().eq((1..200).map(|len| [0, len, 0])));
        assert!(values.resize(usize::MAX / 4).is_err());
        assert_eq!(values.len(), 199);
    }
}
