//! Our side of a row, on the default device, and the limits of that device.

use std::fmt::Debug;
use std::sync::OnceLock;

use gpu_array::{Element, GpuArray};
use gpu_ops::Neighbors;
use gpu_solver::driver::cpu::{simd, threads};
use gpu_solver::driver::{Context, DeviceBuffer};

use crate::{Row, Suite, note};

/// A result of ours, whose numbers can be compared with a peer's.
pub trait Answer {
    /// The numbers, in the order that the peers have them.
    fn values(self) -> Vec<f64>;
}

impl<T: Into<f64>> Answer for Vec<T> {
    fn values(self) -> Vec<f64> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T: Element> Answer for GpuArray<T> {
    fn values(self) -> Vec<f64> {
        self.cast().unwrap().get_heap()
    }
}

/// The distances, which unlike the ids do not hang on near-ties.
impl Answer for Neighbors {
    fn values(self) -> Vec<f64> {
        self.iter().flatten().map(|hit| hit.distance.into()).collect()
    }
}

/// Whether the device is the emulated driver, whose times mean nothing.
pub fn is_emulated() -> bool {
    context().device().name().unwrap().starts_with("Emulated GPU")
}

fn context() -> Context {
    Context::current().unwrap()
}

fn wait() {
    context().synchronize().unwrap();
}

impl Suite {
    /// A suite of our own, which notes what it runs on.
    pub fn ours() -> Self {
        let device = context().device();
        let name = device.name().unwrap();
        note(match device.is_gpu() {
            true if is_emulated() => format!("EMULATED: {name} is no GPU, and no time here counts"),
            true => name,
            false => {
                format!("{name}, {} threads, {}", threads::count(), simd::Level::current().name())
            }
        });
        note(concat!("gpu-accel ", env!("CARGO_PKG_VERSION")));
        Self::from_arguments()
    }
}

impl Row<'_> {
    /// Times us.
    pub fn ours<T: Answer, E: Debug>(
        &mut self,
        mut call: impl FnMut() -> Result<T, E>,
    ) -> &mut Self {
        self.contender("gpu-accel", || call().unwrap(), T::values, wait)
    }

    /// Times a call that works in place on `state`, from which `read` takes the answer.
    pub fn ours_in_place<S, T: Answer, E: Debug>(
        &mut self,
        state: S,
        mut call: impl FnMut(&mut S) -> Result<(), E>,
        read: impl FnOnce(&S) -> T,
    ) -> &mut Self {
        let state = std::cell::RefCell::new(state);
        let call = || call(&mut state.borrow_mut()).unwrap();
        self.contender("gpu-accel", call, |()| read(&state.borrow()).values(), wait)
    }

    /// A row that reads and writes `bytes` in all should reach `share` of the measured bandwidth.
    pub fn goal_of_bandwidth(&mut self, share: f64, bytes: usize) -> &mut Self {
        static BANDWIDTH: OnceLock<f64> = OnceLock::new();
        let bandwidth = BANDWIDTH.get_or_init(|| self.measure_bandwidth());
        self.limit("bandwidth", bytes as f64 / bandwidth).goal(share, "bandwidth")
    }

    /// Bytes a second, read and written together, over far more memory than a cache holds.
    fn measure_bandwidth(&mut self) -> f64 {
        let context = context();
        let bandwidth = if context.device().is_gpu() {
            let len = if is_emulated() { 1 << 16 } else { 1 << 30 };
            let [from, mut to] = [(); 2].map(|()| DeviceBuffer::<u8>::new(&context, len).unwrap());
            let copy = || to.as_slice_mut().copy_from(&from, context.default_stream()).unwrap();
            2.0 * len as f64 / self.measure("copy", copy, wait)
        } else {
            self.measure_host_bandwidth()
        };
        note(format_args!("measured bandwidth {:.1} GB/s", bandwidth / 1e9));
        bandwidth
    }

    /// The better of a plain copy, which may bypass the cache, and a sum of two arrays.
    fn measure_host_bandwidth(&mut self) -> f64 {
        const LEN: usize = 1 << 25;
        let (a, b, mut out) = (vec![1f32; LEN], vec![2f32; LEN], vec![3f32; LEN]);
        let share = LEN.div_ceil(threads::count());
        let mut rate = |name, arrays: usize, work: fn(&mut [f32], &[f32], &[f32])| {
            let pass = || {
                let parts = out.chunks_mut(share).zip(a.chunks(share).zip(b.chunks(share)));
                threads::for_each(threads::count(), parts, |(out, (a, b))| work(out, a, b));
            };
            (arrays * size_of::<[f32; LEN]>()) as f64 / self.measure(name, pass, || ())
        };
        let copy = rate("copy", 2, |out, a, _| out.copy_from_slice(a));
        copy.max(rate("sum", 3, |out, a, b| {
            out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = a + b);
        }))
    }
}
