//! Owns a device's resources: streams, events, memory and compiled kernels.
//!
//! The CPU is a device like any other, and is device 0 where there is no GPU, so this runs anywhere:
//!
//! ```
//! use gpu_driver::{Context, Device, DeviceBuffer};
//!
//! let context = Context::new(&Device::get(0)?)?;
//! let buffer = DeviceBuffer::from_slice(&context, &[1.0f32, 2.0, 3.0])?;
//! assert_eq!(buffer.slice(1..)?.to_vec()?, [2.0, 3.0]);
//! # Ok::<(), gpu_driver::Error>(())
//! ```
//!
//! [`Settings`] chooses among the devices, and [`Device::why_no_gpu`] says why the CPU was taken.

mod backend;
mod context;
mod cpu;
mod cuda;
mod device;
mod error;
mod event;
mod memory;
mod settings;
mod stream;

#[doc(hidden)]
pub mod internal;

pub use bytemuck::Pod;
pub use gpu_sys as sys;

pub use context::{Context, MemoryInfo};
pub use cuda::{Dim3, GpuProperties, Kernel, Launch};
pub use device::{Device, init};
pub use error::{Error, Result};
pub use event::Event;
pub use memory::{DeviceBuffer, DeviceMemory, DeviceMemoryMut, DeviceSlice, DeviceSliceMut};
pub use settings::{DeviceChoice, Settings};
pub use stream::Stream;
