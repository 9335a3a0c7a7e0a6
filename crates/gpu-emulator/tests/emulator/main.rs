//! Shows that each of the emulator's checks fires, and that correct code passes, by calling the
//! built shared library as the product does. The tests that need g++ are ignored by default.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

#[macro_use]
mod harness;

mod compiler;
mod devices;
mod kernels;
mod libraries;
mod memory;
mod streams;
