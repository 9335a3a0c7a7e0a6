//! Gathers a kernel's arguments, and queues it.

use std::ffi::c_void;

use smallvec::SmallVec;

use super::Kernel;
use crate::internal::ContextExt;
use crate::{DeviceSlice, DeviceSliceMut, Error, Pod, Result, Stream};

/// The extent of a grid or a block. A `u32`, or an array of two or three, converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3(pub [u32; 3]);

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[u32; 2]> for Dim3 {
    fn from([x, y]: [u32; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from(extent: [u32; 3]) -> Self {
        Self(extent)
    }
}

/// A launch being prepared, from [`Kernel::on`]. It keeps its buffers borrowed until it is queued,
/// and orders it against their other uses.
#[derive(Debug)]
#[must_use = "nothing runs until `launch` is called"]
pub struct Launch<'a> {
    kernel: Kernel,
    stream: &'a Stream,
    /// The arguments' bytes, each starting on a word of its own.
    words: SmallVec<[u64; 32]>,
    starts: SmallVec<[usize; 16]>,
    /// The first failure, kept for `launch` so that the arguments can be chained.
    status: Result<()>,
}

impl<'a> Launch<'a> {
    pub(super) fn new(kernel: &Kernel, stream: &'a Stream) -> Self {
        let status = kernel.context.check_same_device(stream.context());
        Self {
            kernel: kernel.clone(),
            stream,
            words: SmallVec::new(),
            starts: SmallVec::new(),
            status,
        }
    }

    /// Passes a pointer to memory that the kernel only reads.
    pub fn read<T: Pod>(self, slice: impl Into<DeviceSlice<'a, T>>) -> Self {
        let address = slice.into().device_ptr(self.stream).map(|pointer| pointer.addr());
        self.pointer(address)
    }

    /// Passes a pointer to memory that the kernel writes, and may read.
    pub fn write<T: Pod>(self, slice: impl Into<DeviceSliceMut<'a, T>>) -> Self {
        let address = slice.into().device_ptr_mut(self.stream).map(|pointer| pointer.addr());
        self.pointer(address)
    }

    /// Passes a number, or a `#[repr(C)]` struct, by value.
    pub fn value<T: Pod>(self, value: T) -> Self {
        self.bytes(bytemuck::bytes_of(&value))
    }

    /// Passes one argument given as its bytes, for a struct whose size is known only at run time.
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        let start = self.words.len();
        self.starts.push(start);
        self.words.resize(start + bytes.len().div_ceil(8).max(1), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
        self
    }

    fn pointer(mut self, address: Result<usize>) -> Self {
        match address {
            Ok(address) => self.value(address as u64),
            Err(error) => {
                self.status = self.status.and(Err(error));
                self
            }
        }
    }

    /// Queues `grid` blocks of `block` threads. An empty grid does nothing.
    ///
    /// # Safety
    ///
    /// - The arguments match the kernel's parameters in number, order and layout.
    /// - The kernel touches only memory that was passed, within its bounds, and writes only what was
    ///   passed by [`write`](Self::write), or whose address `device_ptr_mut` gave for this stream.
    /// - Its threads do not race.
    pub unsafe fn launch(mut self, grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Result<()> {
        self.status?;
        let Dim3([gx, gy, gz]) = grid.into();
        let Dim3([bx, by, bz]) = block.into();
        if [gx, gy, gz].contains(&0) {
            return Ok(());
        }
        let gpu = self.kernel.context.device().0.ok_or(Error::NotAGpu)?;
        let words = self.words.as_mut_ptr();
        let mut arguments: SmallVec<[*mut c_void; 16]> =
            self.starts.iter().map(|&start| words.wrapping_add(start).cast()).collect();
        let function = self.kernel.function.0.cast();
        let stream = self.stream.as_raw().cast();
        let arguments = arguments.as_mut_ptr();
        let extra = std::ptr::null_mut();
        // SAFETY: the function and stream are this GPU's, the driver copies the arguments before it
        // returns, and the caller vouches for the kernel.
        Ok(unsafe {
            gpu.make_current()?
                .cuLaunchKernel(function, gx, gy, gz, bx, by, bz, 0, stream, arguments, extra)
        }?)
    }
}
