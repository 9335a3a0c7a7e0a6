//! Whole processes, from their start to their exit, on a machine with no GPU.

use std::env;
use std::process::{Command, Stdio};

use gpu_array::driver::Context;
use gpu_benches::{Suite, array, note};

const MOST_SECONDS: f64 = 0.02;
/// With this argument, the benchmark is itself the program that does one operation.
const FIRST_OPERATION: &str = "--first-operation";

fn main() {
    if env::args().any(|argument| argument == FIRST_OPERATION) {
        return println!("{:?}", array(1, &[16]).add(&array(2, &[16])).unwrap().get_heap());
    }
    let mut suite = Suite::ours();
    if Context::current().unwrap().device().is_gpu() {
        note("a GPU was found, and the goals for starting are for a machine without one");
    }
    let command =
        env::var_os("GPU_ACCEL_COMMAND").expect("run this through `cargo xtask bench start`");
    process(&mut suite, "gpu-accel info", Command::new(command).arg("info"));
    let program = env::current_exe().unwrap();
    process(&mut suite, "a program's first operation", Command::new(program).arg(FIRST_OPERATION));
}

fn process(suite: &mut Suite, name: &str, command: &mut Command) {
    command.stdout(Stdio::null());
    suite.row(name, |row| {
        let run = || command.status().map(|status| assert!(status.success(), "{name}: {status}"));
        row.ours(run).within(MOST_SECONDS);
    });
}
