//! Checks and tests the code for other systems and processors, from Linux on x86-64.

use std::path::Path;

use anyhow::Result;

use crate::cargo::cargo;
use crate::layers::{COMMAND, FACADE, published};
use crate::process::Run;

pub const OTHER_SYSTEMS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

const ARM: &str = "aarch64-unknown-linux-gnu";

/// Debian's names for the cross compiler and its libraries.
const QEMU: [(&str, &str); 3] = [
    ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc"),
    ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", "qemu-aarch64"),
    ("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu"),
];

/// Tests that start their own program again, which works only if the kernel hands it to qemu.
const RESTARTING: [&str; 4] = [
    "f32_functions_are_within_four_ulps",
    "a_loop_in_place_allocates_no_array",
    "the_thread_count_changes_no_bit",
    "a_seed_gives_the_graph_that_one_thread_of_the_cpu_builds",
];

/// `cargo check` of every published crate.
pub fn check(targets: &[&str]) -> Result<()> {
    let mut check = cargo(&["check", "--package", FACADE, "--package", COMMAND]);
    check.args(targets.iter().map(|target| format!("--target={target}"))).run()
}

/// The suite and the layers' own tests under qemu-user. `arguments` go to the test programs.
pub fn test_arm(arguments: &[&str]) -> Result<()> {
    let mut test = cargo(&["test", "--target", ARM, "--tests", "--no-fail-fast"]);
    // The two at the top have no code that depends on the processor, and would build candle.
    let layers = published().filter(|layer| ![FACADE, COMMAND].contains(layer));
    test.args(layers.chain(["gpu-conformance"]).map(|name| format!("--package={name}")));
    test.envs(QEMU).arg("--").args(arguments);
    if !Path::new("/proc/sys/fs/binfmt_misc/qemu-aarch64").exists() {
        eprintln!("Without qemu-user-binfmt, these tests are skipped: {RESTARTING:#?}");
        test.args(RESTARTING.map(|name| format!("--skip={name}")));
    }
    test.run()
}
