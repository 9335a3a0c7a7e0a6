//! Runs CUDA source of your own on an array, between two ordinary array operations.

use gpu_array::driver::Kernel;
use gpu_array::{ArrOgpuErr, ArrOgpuModule};

/// The steps that the Collatz sequence takes to reach 1: a loop that no array operation expresses.
const SOURCE: &str = r#"
extern "C" __global__ void collatz(const long long* start, unsigned* steps, unsigned len) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    unsigned count = 0;
    for (long long n = start[i]; n > 1; n = n % 2 ? 3 * n + 1 : n / 2) count++;
    steps[i] = count;
}"#;

fn main() -> Result<(), ArrOgpuErr> {
    let module = ArrOgpuModule::default();
    let context = module.context()?;
    if !context.device().is_gpu() {
        println!("CUDA source needs a GPU, and the device here is {}.", context.device().name()?);
        return Ok(());
    }

    let start = module.arange(0i64, 10_000, 1)?;
    let mut steps = module.zeros::<u32>(start.shape())?;
    let len = start.len() as u32;

    let launch = Kernel::compile(context, SOURCE, "collatz")?
        .on(context.default_stream())
        .read(start.as_device_slice()?)
        .write(steps.as_device_slice_mut()?)
        .value(len);
    // SAFETY: the arguments are the kernel's, and each thread touches only its own element of each.
    unsafe { launch.launch(len.div_ceil(256), 256) }?;

    println!("Below {len}, {} takes longest: {} steps.", steps.argmax()?, steps.max()?);
    Ok(())
}
