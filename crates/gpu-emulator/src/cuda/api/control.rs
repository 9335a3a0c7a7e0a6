//! The emulator's own entry points, which [`crate::Control`] calls.

use crate::Counters;
use crate::control::ALL_DEVICES;
use crate::cuda::machine::{InjectedFailures, Machine};

#[unsafe(no_mangle)]
extern "C" fn gpu_emulator_counters(device: usize) -> Counters {
    Machine::lock().counters((device != ALL_DEVICES).then_some(device))
}

#[unsafe(no_mangle)]
extern "C" fn gpu_emulator_fail_allocations(after: u64, count: u64) {
    Machine::lock().failures = InjectedFailures { after, count, injected: 0 };
}

#[unsafe(no_mangle)]
extern "C" fn gpu_emulator_injected_failures() -> u64 {
    Machine::lock().failures.injected
}
