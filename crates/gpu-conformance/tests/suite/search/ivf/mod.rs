//! The IVF index. What a crash does to its file is tested beside the code that writes it.

mod building;
mod files;
mod searching;
mod updates;

use fastrand::Rng;
use gpu_accel::ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use gpu_accel::prelude::*;
use gpu_conformance::{assert_error, is_reduced};

use super::trials::*;
use super::{METRICS, assert_exact, awkward_rows, ids};

fn build_with(base: ArrayView2<f32>, config: IvfConfig) -> IvfIndex {
    let mut builder = IvfBuilder::new(config).unwrap();
    builder.add_rows(base).unwrap();
    builder.build().unwrap()
}

pub fn build(base: ArrayView2<f32>, metric: Metric) -> IvfIndex {
    build_with(base, IvfConfig::default().metric(metric))
}

fn every_list() -> SearchParams<'static> {
    SearchParams::probes(usize::MAX)
}

fn maker() -> Maker {
    Maker { rng: Rng::with_seed(1), part: 1 }
}
