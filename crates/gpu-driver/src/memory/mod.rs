//! Typed device memory: owned buffers, borrowed slices, and the pool behind them.

mod borrow;
mod buffer;
mod foreign;
mod history;
mod pool;
mod slice;

pub use borrow::{DeviceMemory, DeviceMemoryMut};
pub use buffer::DeviceBuffer;
pub use foreign::ForeignMemory;
pub(crate) use pool::Pool;
pub use slice::{DeviceSlice, DeviceSliceMut};
