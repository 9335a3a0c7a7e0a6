//! `DynArray`: NumPy's meaning for every type, and deferral that no program can see.

mod deferral;
mod foreign;
mod numpy;
mod steps;
mod surface;

use gpu_array::{ArrOgpuErr, ArrOgpuModule, DType, DynArray};

type Result<T = ()> = std::result::Result<T, ArrOgpuErr>;

/// Enough elements for the CPU to defer work on them.
const LEN: usize = 10_000;

fn module() -> ArrOgpuModule {
    ArrOgpuModule::on(gpu_conformance::context().device()).unwrap()
}

fn filled(len: usize, value: f64) -> DynArray {
    DynArray::full(&module(), &[len], value, DType::F64).unwrap()
}

/// The value that every element has.
#[track_caller]
fn level(array: &DynArray) -> f64 {
    let values = array.to_vec::<f64>().unwrap();
    assert!(values.iter().all(|&value| value == values[0]), "the elements differ");
    values[0]
}
