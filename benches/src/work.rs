//! How a row states its work, so that it can be shown as a share of what the machine can do.

use std::any::type_name;
use std::collections::BTreeMap;
use std::sync::Mutex;

use gpu_solver::driver::DeviceBuffer;

use crate::bandwidth::Traffic;
use crate::ours::{context, is_emulated, wait};
use crate::{Precision, Row, peak};

const BANDWIDTH: &str = "bandwidth";
/// The share of the bandwidth that a memory-bound row should reach on the CPU.
const MEMORY_BOUND_GOAL: f64 = 0.85;
/// That goal is for rows that move more than this, which is a common size of last-level cache.
const CACHE_BYTES: usize = 32 << 20;

impl Row<'_> {
    /// The row cannot read or write fewer bytes than these.
    pub fn moves(&mut self, read: usize, written: usize) -> &mut Self {
        let bandwidth = if context().device().is_gpu() {
            once("device copy".into(), || self.copy_bandwidth())
        } else {
            let traffic = Traffic::new(read, written);
            let time = |call: &mut dyn FnMut()| self.measure(BANDWIDTH, call, || ());
            once(format!("{traffic:?}"), || traffic.bandwidth(time))
        };
        self.ceiling(BANDWIDTH, "B", (read + written) as f64, bandwidth)
    }

    /// Like [`moves`](Self::moves), for an operation so simple that only memory should limit it.
    pub fn memory_bound(&mut self, read: usize, written: usize) -> &mut Self {
        self.moves(read, written);
        if read + written > CACHE_BYTES {
            self.goal_of_bandwidth(MEMORY_BOUND_GOAL);
        }
        self
    }

    /// What the row [`moves`](Self::moves) should reach `share` of the bandwidth.
    pub fn goal_of_bandwidth(&mut self, share: f64) -> &mut Self {
        self.goal(share, BANDWIDTH)
    }

    /// The standard algorithm for the row takes this many operations on `T`. A GPU's peak is not measured.
    pub fn computes<T: Precision>(&mut self, flops: f64) -> &mut Self {
        if context().device().is_gpu() {
            return self;
        }
        let name = format!("{} peak", type_name::<T>());
        let peak = once(name.clone(), || peak::flops::<T>(|call| self.measure(&name, call, || ())));
        self.ceiling(&name, "FLOP", flops, peak)
    }

    /// Bytes a second, read and written together, over far more memory than a GPU's cache holds.
    fn copy_bandwidth(&mut self) -> f64 {
        let (context, len) = (context(), if is_emulated() { 1 << 16 } else { 1 << 30 });
        let [from, mut to] = [(); 2].map(|()| DeviceBuffer::<u8>::new(&context, len).unwrap());
        let mut copy = || to.as_slice_mut().copy_from(&from, context.default_stream()).unwrap();
        copy();
        2.0 * len as f64 / self.measure(BANDWIDTH, copy, wait)
    }
}

/// A rate is measured beside the first row that needs it, and so once in each round of each suite.
fn once(name: String, measure: impl FnOnce() -> f64) -> f64 {
    static RATES: Mutex<BTreeMap<String, f64>> = Mutex::new(BTreeMap::new());
    *RATES.lock().unwrap().entry(name).or_insert_with(measure)
}
