//! A kernel's output buffer. It may be uninitialised, since zeroing it first would take a third as
//! long as an addition.

use std::mem::MaybeUninit;

use bytemuck::Pod;

/// Bytes that may not be initialised yet. Those that are stay so.
pub(crate) struct Output<'a>(&'a mut [MaybeUninit<u8>]);

impl<'a> From<&'a mut [u8]> for Output<'a> {
    #[inline]
    fn from(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the layout is the same, and an output is never given uninitialised values.
        Self(unsafe { &mut *(std::ptr::from_mut(bytes) as *mut [MaybeUninit<u8>]) })
    }
}

impl<'a> Output<'a> {
    #[inline]
    pub fn fresh<T: Pod>(elements: &'a mut [MaybeUninit<T>]) -> Self {
        let start = elements.as_mut_ptr().cast();
        let len = size_of_val(elements);
        // SAFETY: these are the elements' bytes, and any bytes make a `Pod`.
        Self(unsafe { std::slice::from_raw_parts_mut(start, len) })
    }

    /// The first `bytes`, and the rest.
    #[cfg(target_arch = "x86_64")]
    pub fn split_at(self, bytes: usize) -> (Self, Self) {
        let (first, rest) = self.0.split_at_mut(bytes);
        (Self(first), Self(rest))
    }

    pub fn reborrow(&mut self) -> Output<'_> {
        Output(self.0)
    }

    /// The first element and the number of them.
    #[inline]
    pub fn elements<T: Pod>(self) -> (*mut T, usize) {
        let start = self.0.as_mut_ptr().cast::<T>();
        assert!(start.is_aligned() && self.0.len().is_multiple_of(size_of::<T>()));
        (start, self.0.len() / size_of::<T>())
    }

    pub fn copy_from(self, bytes: &[u8]) {
        self.0.write_copy_of_slice(bytes);
    }

    /// For a library routine that takes a slice.
    pub fn zeroed<T: Pod>(self) -> &'a mut [T] {
        self.0.fill(MaybeUninit::new(0));
        // SAFETY: every byte has just been written.
        bytemuck::cast_slice_mut(unsafe { self.0.assume_init_mut() })
    }
}
