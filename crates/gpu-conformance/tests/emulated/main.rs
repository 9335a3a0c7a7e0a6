//! What only the emulated driver can show: failed allocations, the work that reaches the device, and
//! the choice of device on machines with something wrong.
//!
//! The cases are ignored unless `cargo xtask emulate` runs them. Each runs in processes of its own,
//! because settings are read once and the counters belong to the whole process.

mod costs;
mod counters;
mod devices;
mod finding_cuda;
mod index_build;
mod isolation;
mod out_of_memory;
mod several_gpus;
mod small_memory;
mod workloads;
