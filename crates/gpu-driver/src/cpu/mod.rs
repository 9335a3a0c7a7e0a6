//! The CPU as a device, and the SIMD and thread policy that the layers above share.

mod aligned;
mod backend;
pub mod bytes;
pub(crate) mod fork;
mod memory;
pub mod simd;
pub mod streaming;
pub mod threads;

pub use aligned::Aligned;
pub(crate) use backend::Cpu;
pub use memory::{vec_with_capacity, zeroed_vec};

pub(crate) fn name() -> String {
    let model = brand().unwrap_or_else(|| std::env::consts::ARCH.into());
    format!("CPU ({model})")
}

#[cfg(target_arch = "x86_64")]
fn brand() -> Option<String> {
    use std::arch::x86_64::__cpuid;

    let leaves = (0x8000_0002..=0x8000_0004).map(__cpuid);
    let bytes: Vec<u8> =
        leaves.flat_map(|r| [r.eax, r.ebx, r.ecx, r.edx]).flat_map(u32::to_le_bytes).collect();
    let brand = String::from_utf8(bytes).ok()?.trim_matches(['\0', ' ']).to_owned();
    (!brand.is_empty()).then_some(brand)
}

#[cfg(not(target_arch = "x86_64"))]
fn brand() -> Option<String> {
    None
}
