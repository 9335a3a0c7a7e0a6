//! Our side of a row, on the default device.

use std::fmt::Debug;

use gpu_array::{DynArray, Element, GpuArray};
use gpu_ops::Neighbors;
use gpu_solver::driver::Context;
use gpu_solver::driver::internal::{simd, threads};

use crate::{Row, Suite, note};

/// A result of ours, whose numbers can be compared with a peer's.
pub trait Answer {
    /// The numbers, in the order that the peers have them.
    fn values(self) -> Vec<f64>;
}

impl Answer for () {
    fn values(self) -> Vec<f64> {
        Vec::new()
    }
}

impl Answer for f32 {
    fn values(self) -> Vec<f64> {
        vec![self.into()]
    }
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

/// The magnitudes, which are all that a digest counts.
impl Answer for DynArray {
    fn values(self) -> Vec<f64> {
        self.abs().unwrap().to_vec().unwrap()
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

pub fn context() -> Context {
    Context::current().unwrap()
}

pub fn wait() {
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
}
