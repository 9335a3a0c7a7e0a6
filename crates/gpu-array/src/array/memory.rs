//! Arrays with their element type as a value, which is how everything below the surface sees them.

use crate::DType;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use crate::error::{ArrOgpuErr, Result};
use crate::expression::Term;
use crate::layout::{Layout, checked_len};
use crate::module::Site;

/// The elements that an array owns. Those of a `bool` array are all 0 or 1.
#[derive(Debug)]
pub struct Memory {
    pub(crate) site: &'static Site,
    pub(crate) dtype: DType,
    buffer: DeviceBuffer<u8>,
    /// The error of an in-place operator, which had no way to return it. Every use does instead.
    pub(crate) held_error: Option<Box<ArrOgpuErr>>,
}

impl Memory {
    pub(crate) fn new(site: &'static Site, dtype: DType, buffer: DeviceBuffer<u8>) -> Self {
        Self { site, dtype, buffer, held_error: None }
    }

    pub(crate) fn len(&self) -> usize {
        self.buffer.len() / self.dtype.size()
    }

    #[inline]
    pub(crate) fn bytes(&self) -> Result<DeviceSlice<'_, u8>> {
        self.check()?;
        Ok(self.buffer.as_slice())
    }

    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> Result<DeviceSliceMut<'_, u8>> {
        self.check()?;
        Ok(self.buffer.as_slice_mut())
    }

    /// The bytes of a contiguous layout's elements. An empty layout's offset means nothing.
    #[inline]
    pub(crate) fn range(&self, layout: &Layout) -> std::ops::Range<usize> {
        let bytes = layout.len() * self.dtype.size();
        let start = if bytes == 0 { 0 } else { layout.offset() as usize * self.dtype.size() };
        start..start + bytes
    }

    #[inline]
    fn check(&self) -> Result<()> {
        self.held_error.as_deref().cloned().map_or(Ok(()), Err)
    }
}

/// An owned array.
#[derive(Debug)]
pub(crate) struct Dense {
    pub memory: Memory,
    pub layout: Layout,
}

impl Dense {
    /// An array whose every element the caller will write.
    pub fn scratch(site: &'static Site, dtype: DType, shape: &[u32]) -> Result<Self> {
        checked_len(shape)?;
        Self::with_layout(site, dtype, Layout::dense(shape))
    }

    #[inline]
    pub fn with_layout(site: &'static Site, dtype: DType, layout: Layout) -> Result<Self> {
        let buffer =
            DeviceBuffer::scratch(&site.context, layout.len().saturating_mul(dtype.size()))?;
        Ok(Self { memory: Memory::new(site, dtype, buffer), layout })
    }

    #[inline]
    pub fn operand(&self) -> Operand<'_> {
        Operand { memory: &self.memory, layout: &self.layout }
    }

    pub fn into_dtype(self, dtype: DType) -> Result<Self> {
        if self.memory.dtype == dtype { Ok(self) } else { self.operand().term().cast(dtype).eval() }
    }
}

/// A borrowed array or view.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) layout: &'a Layout,
}

impl<'a> Operand<'a> {
    pub(crate) fn term(self) -> Term<'a> {
        Term::load(self.memory, self.layout)
    }

    /// The elements' bytes, if they are contiguous.
    #[inline]
    pub(crate) fn contiguous_bytes(self) -> Result<Option<DeviceSlice<'a, u8>>> {
        let bytes = self.memory.bytes()?;
        Ok(self
            .layout
            .is_contiguous()
            .then(|| bytes.slice(self.memory.range(self.layout)))
            .transpose()?)
    }

    /// The elements' bytes, if they are contiguous, readable and on the CPU.
    #[inline]
    pub(crate) fn host_bytes(self) -> Option<&'a [u8]> {
        let readable = self.memory.held_error.is_none() && self.layout.is_contiguous();
        self.memory
            .buffer
            .as_slice()
            .as_host()
            .filter(|_| readable)?
            .get(self.memory.range(self.layout))
    }

    /// Calls `reader` on the elements as contiguous `dtype`, copying them only if they are not.
    pub(crate) fn read_as<R>(
        self,
        dtype: DType,
        reader: impl FnOnce(DeviceSlice<'_, u8>) -> Result<R>,
    ) -> Result<R> {
        match self.contiguous_bytes()?.filter(|_| self.memory.dtype == dtype) {
            Some(bytes) => reader(bytes),
            None => reader(self.term().cast(dtype).eval()?.memory.bytes()?),
        }
    }
}
