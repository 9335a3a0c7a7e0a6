//! `GpuArrayOps`, left to choose its device, beside the loop that a user would otherwise write.

use std::hint::black_box;

use gpu_benches::{Answer, Suite, uniform};
use gpu_ops::ActivationFunction::{ReLU, Sigmoid};
use gpu_ops::{GpuArrayOps as Ops, GpuError};

/// Only this length has a ceiling. The cost of a call is what limits the shorter ones.
const LARGE: usize = 1 << 24;
const LENGTHS: [(&str, usize); 3] = [("16", 16), ("4096", 4096), ("2^24", LARGE)];
/// The seconds that a call may spend on checking its arguments and choosing a device.
const ALLOWANCE: f64 = 50e-9;

/// The slices that an operation reads and writes.
enum Work {
    MemoryBound(usize, usize),
    ComputeBound(usize, usize),
}

fn main() {
    use Work::{ComputeBound, MemoryBound};

    let suite = &mut Suite::ours();
    rows(
        suite,
        ("add_arrays", MemoryBound(2, 1)),
        |a, b| Ops::add_arrays(a, b, 0),
        |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect(),
    );
    rows(
        suite,
        ("multiply_arrays", MemoryBound(2, 1)),
        |a, b| Ops::multiply_arrays(a, b, 0),
        |a, b| a.iter().zip(b).map(|(a, b)| a * b).collect(),
    );
    rows(
        suite,
        ("ReLU", MemoryBound(1, 1)),
        |a, _| Ops::apply_activation(a, ReLU, 0),
        |a, _| a.iter().map(|a| a.max(0.0)).collect(),
    );
    rows(
        suite,
        ("Sigmoid", ComputeBound(1, 1)),
        |a, _| Ops::apply_activation(a, Sigmoid, 0),
        |a, _| a.iter().map(|a| 1.0 / (1.0 + (-a).exp())).collect(),
    );
    rows(
        suite,
        ("reduce_sum", MemoryBound(1, 0)),
        |a, _| Ops::reduce_sum(a, 0),
        |a, _| a.iter().sum(),
    );
    // The loop is let off propagating NaN, which would keep it from vectorising.
    rows(
        suite,
        ("reduce_max", MemoryBound(1, 0)),
        |a, _| Ops::reduce_max(a, 0),
        |a, _| a.iter().copied().fold(f32::NEG_INFINITY, f32::max),
    );
}

fn rows<T: Answer>(
    suite: &mut Suite,
    (name, work): (&str, Work),
    ours: impl Fn(&[f32], &[f32]) -> Result<T, GpuError>,
    plain: impl Fn(&[f32], &[f32]) -> T,
) {
    for (size, len) in LENGTHS {
        suite.row(format!("{name} {size}"), |row| {
            let ([a, b], bytes) = ([1, 2].map(|seed| uniform(seed, len)), len * size_of::<f32>());
            row.ours(|| ours(black_box(&a), black_box(&b))).allowing(ALLOWANCE);
            row.peer("a loop", || plain(black_box(&a), black_box(&b)), T::values);
            match work {
                _ if len < LARGE => row,
                Work::MemoryBound(read, written) => row.memory_bound(read * bytes, written * bytes),
                Work::ComputeBound(read, written) => row.moves(read * bytes, written * bytes),
            };
        });
    }
}
