//! Locked access to arrays' memory, once the deferred work that it depends on has run.

use std::ops::Range;

use crate::core::DynArray;
use crate::core::storage::Locks;
use crate::error::Result;
use crate::kernels::{Bytes, BytesMut};

impl DynArray {
    /// Calls `reader` on each array's memory from its lowest element to its highest. Locks are held
    /// meanwhile, so `reader` must not use any array that other handles share.
    #[inline]
    pub(crate) fn read<const N: usize, R>(
        arrays: [&Self; N],
        reader: impl FnOnce([Bytes<'_>; N]) -> Result<R>,
    ) -> Result<R> {
        arrays.iter().try_for_each(|array| array.evaluate())?;
        let locks = Locks::new(arrays.map(|array| &*array.storage), None);
        reader(arrays.map(|array| array.bytes(&locks)))
    }

    /// Like [`read`](Self::read), but also passes this array's memory for writing. The array must
    /// be writable.
    pub(crate) fn write<const N: usize, R>(
        &self,
        sources: [&Self; N],
        writer: impl FnOnce(BytesMut<'_>, [Bytes<'_>; N]) -> Result<R>,
    ) -> Result<R> {
        assert!(self.is_writable);
        self.evaluate()?;
        let mut sources = sources.map(Self::clone);
        for source in &mut sources {
            source.evaluate()?;
            if source.overlaps(self) {
                *source = source.computed_copy()?;
            }
        }
        let read = || sources.iter().map(|source| &*source.storage);
        let locks = self.lock_for_writing(|| Locks::new(read(), Some(&self.storage)))?;
        // SAFETY: the lock keeps other threads out, and no source overlaps this part.
        let destination = unsafe { self.storage.bytes_mut(self.byte_span()) }?;
        writer(destination, sources.each_ref().map(|source| source.bytes(&locks)))
    }

    /// Computes this array's pending readers, and returns the locks from `take`, which include its
    /// write lock. It retries if another thread adds a reader first.
    fn lock_for_writing<'l>(&self, take: impl Fn() -> Locks<'l>) -> Result<Locks<'l>> {
        loop {
            let locks = take();
            if !self.storage.has_pending_readers() {
                return Ok(locks);
            }
            drop(locks);
            self.storage.evaluate_readers(usize::MAX)?;
        }
    }

    /// The part of the storage from the lowest element to the highest.
    #[inline]
    pub(in crate::core) fn byte_span(&self) -> Range<usize> {
        let span = self.layout.span();
        let size = self.dtype.size();
        span.start * size..span.end * size
    }

    #[inline]
    fn bytes<'l>(&self, locks: &'l Locks<'_>) -> Bytes<'l> {
        locks.bytes(&self.storage, self.byte_span()).expect("a layout lies within its memory")
    }

    /// The addresses of [`byte_span`](Self::byte_span). Two storages may stand for the same foreign memory.
    pub(super) fn addresses(&self) -> Range<usize> {
        let span = self.byte_span();
        let start = self.storage.address();
        start + span.start..start + span.end
    }

    /// Whether the two, which are computed, may have an element in common.
    pub(in crate::core) fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (self.addresses(), other.addresses());
        own.start.max(others.start) < own.end.min(others.end)
    }
}
