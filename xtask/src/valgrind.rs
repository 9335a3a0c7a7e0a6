//! Runs the tests that reach the CPU's unsafe code under valgrind's memcheck.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::cargo;
use crate::process::Run;

/// Parts of tests' names. Memcheck is very slow at vector code, so each subject has few.
pub const TESTS: &[&str] = &[
    // Memory, threads and streaming stores.
    "cpu::",
    "driver::",
    // Borrowed operands, casts, and the loops that write through pointers.
    "array::operations::",
    "array::products::",
    "flat_stores_are_right",
    "random_chains_match_ndarray",
    "writing_changes_only_what_the_view_picks",
    // Shared, foreign and exported memory, and writes that overlap their sources.
    "dynamic::foreign::",
    "a_write_comes_after",
    "a_fold_of_rows_fuses",
    "dynamic::surface::owned",
    // The product kernel, matrix views, and the lanes of small LUs.
    "products_match_plain_loops::f32",
    "systems_are_solved::f32",
    "applying_q_matches_multiplying_by_it::f32",
    "clusters_keep_their_vectors_orthogonal::f32",
    "linalg::factorisations::",
    // Search's tiles, products of bytes, and a mapped index.
    "a_querys_result_does_not_depend_on_its_batch",
    "tiny_indexes_build",
    "a_saved_index_opens_as_it_was",
];

/// A thread that spins would starve the others under valgrind's usual lock.
const RUNNER: &str = "target.'cfg(unix)'.runner = \
    'valgrind --quiet --error-exitcode=1 --fair-sched=yes --leak-check=no'";

pub fn run(filters: &[&str]) -> Result<()> {
    let listed = test().args(["--", "--list"]).read()?;
    for filter in filters {
        ensure!(listed.contains(filter), "no test has {filter:?} in its name");
    }
    // Without the pool each buffer is an allocation of its own, which memcheck follows.
    let settings = [("GPU_ACCEL_DEVICE", "cpu"), ("GPU_ACCEL_POOL_MB", "0")];
    let suppressions = crate::root().join("xtask/valgrind.supp");
    let mut test = test();
    test.env("VALGRIND_OPTS", format!("--suppressions={}", suppressions.display()));
    test.args(["--config", RUNNER, "--"]).args(filters).envs(settings).run()
}

/// What `cargo test --workspace` has built.
fn test() -> Command {
    cargo(&[
        "test",
        "--workspace",
        "--lib",
        "--test",
        "suite",
        "--test",
        "solver",
        "--no-fail-fast",
    ])
}
