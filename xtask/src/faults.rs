//! Plants a fault in each kernel of the GPU's quick paths, and expects the suite to fail.
//!
//! The emulator replaces the text as it compiles, so nothing is built again.

use std::fs;

use anyhow::{Result, ensure};

use crate::cargo::{SUITE_PACKAGES, Scope};
use crate::emulate::Emulator;

/// The file under `crates`, its correct text, the wrong text that replaces it, and a filter for the
/// tests that should notice. Those are the solver's own tests for its files, and otherwise
/// gpu-conformance's.
type Fault = (&'static str, &'static str, &'static str, &'static str);

const RADIX: &str = "gpu-array/src/kernels/sort/radix.cu";
const NETWORK: &str = "gpu-array/src/kernels/sort/network.cu";
const SMALL: &str = "gpu-solver/src/cuda/small.cu";
const TSQR: &str = "gpu-solver/src/tsqr/tsqr.cu";
const SEARCH: &str = "gpu-ops/src/search/cuda/search.cu";
const RESIDENT: &str = "gpu-index/src/graph/build/resident/resident.cu";
const LISTS: &str = "gpu-index/src/ivf/search/lists.cu";

const SORTING: &str = "sorting_is_right_at_every_boundary";
const FILTERING: &str = "long_rows_of_wide_keys";
const TRIANGLES: &str = "the_triangle_has_the_gram_matrix_of_all_rows::f64";
const BUILDING: &str = "a_seed_gives_the_graph";
const PROBING: &str = "search::ivf::searching";

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    ("gpu-array/src/kernels/map/flat.cu", "* THREADS * PACKS +", "* THREADS +", SORTING),
    ("gpu-array/src/kernels/reduce/reduce.cu", "row + step <= rows ? merged : states[lane]", "merged", "array::reductions"),
    (RADIX, "if (start + i * THREADS < end) atomicAdd", "atomicAdd", SORTING),
    (RADIX, "= sum - count;", "= sum;", SORTING),
    (RADIX, "__syncthreads();\n        for (unsigned at", "for (unsigned at", SORTING),
    (RADIX, "__syncwarp();\n            if (peers", "if (peers", SORTING),
    (NETWORK, "__syncthreads();\n    sort_runs(tile, slots", "sort_runs(tile, slots", SORTING),
    (NETWORK, "limit = tile[k - 1];", "limit = tile[k / 2];", FILTERING),
    (NETWORK, "slot >= TILE - ROUND - 1", "slot >= TILE - 1", FILTERING),
    ("gpu-solver/src/cuda/kernels.cu", "int(row + 1) : 0", "int(row) : 0", "lu::"),
    (SMALL, "__syncthreads();\n\n        for (int row = j +", "for (int row = j +", "qr::"),
    (SMALL, "1 - tau : row > j", "tau - 1 : row > j", "qr::"),
    (SMALL, "a(q, p) = 0;\n        }\n        __syncthreads();", "a(q, p) = 0; }", "eigen::"),
    (SMALL, "tolerance = 2 * EPSILON", "tolerance = 2000 * EPSILON", "svd::"),
    (TSQR, "atomicMax(largest + column, own);", "", TRIANGLES),
    (TSQR, "__syncthreads();\n\n                double square", "double square", TRIANGLES),
    (TSQR, "__syncwarp();", "", TRIANGLES),
    (TSQR, "stacked[row * order + column]", "stacked[row / 2 * order + column]", TRIANGLES),
    (TSQR, "largest[row] >= INFINITE", "largest[column] >= INFINITE", "tsqr::"),
    (SEARCH, "i < sizes.dim ? raw[i] * scale", "true ? raw[i] * scale", "random_searches_match_brute_force"),
    (SEARCH, "cosine + margins.rounding", "cosine", "rounding_to_halves"),
    (RESIDENT, "codes.scalars[slot];", "codes.scalars[point % 32];", BUILDING),
    (RESIDENT, "projections[0] > projections[1]", "projections[0] < projections[1]", BUILDING),
    (RESIDENT, "first_offers[slot] = 0;", "", BUILDING),
    (RESIDENT, "= ~reservoirs[entry_at(slots[blockIdx.x]", "= ~reservoirs[entry_at(blockIdx.x", BUILDING),
    (RESIDENT, "__syncthreads();\n    }\n    const bool is_spare", "}\n    const bool is_spare", BUILDING),
    (LISTS, "lane % 8 * 4 + lane / 8", "lane", PROBING),
    (LISTS, "sizes.is_filtered &&", "false &&", PROBING),
    (LISTS, "- error * visit.reach", "", PROBING),
];

pub fn run(scope: Scope) -> Result<()> {
    let emulator = Emulator::build(scope)?;
    let mut unnoticed = Vec::new();
    let passes = |target: &str, filter: &str, fault: &str| {
        ["forward", "reverse"].into_iter().all(|order| {
            let mut test = scope.cargo_for("test", &SUITE_PACKAGES);
            test.args(["--quiet", "--test", target, filter]).env("GPU_EMULATOR_ORDER", order);
            emulator.passes_quietly(test.env("GPU_EMULATOR_FAULT", fault))
        })
    };
    let mut checked_filters = Vec::new();
    for &(file, right, wrong, filter) in FAULTS {
        let text = fs::read_to_string(crate::root().join("crates").join(file))?;
        ensure!(text.matches(right).count() == 1, "{file} does not have {right:?} exactly once");
        let target = if file.starts_with("gpu-solver/") { "solver" } else { "suite" };
        if !checked_filters.contains(&filter) {
            ensure!(passes(target, filter, ""), "{filter} fails with no fault planted");
            checked_filters.push(filter);
        }
        let is_noticed = !passes(target, filter, &format!("{right} => {wrong}"));
        eprintln!("{} {file}: {right:?}", if is_noticed { "noticed  " } else { "UNNOTICED" });
        if !is_noticed {
            unnoticed.push(right);
        }
    }
    ensure!(unnoticed.is_empty(), "no test noticed a change of {unnoticed:?}");
    Ok(())
}
