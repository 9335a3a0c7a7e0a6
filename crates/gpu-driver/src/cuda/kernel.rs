//! Compiled kernels, cached in memory and on disk.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr;

use twox_hash::XxHash3_128;

use super::disk_cache::Entry;
use super::nvrtc::Compiler;
use super::{Gpu, Launch};
use crate::backend::Handle;
use crate::internal::KernelExt;
use crate::internal::lock;
use crate::sys::types::driver::{CUmodule, CUresult};
use crate::{Context, Error, Result, Stream};

/// What a GPU has loaded, which stays until the process ends.
#[derive(Default)]
pub(super) struct Kernels {
    functions: HashMap<Box<[u8]>, Handle>,
    /// By a hash of their options and source, so that the functions of one file share a module.
    modules: HashMap<u128, Handle>,
}

/// A CUDA function, compiled for one GPU.
///
/// ```
/// use gpu_driver::{Context, Device, DeviceBuffer, Kernel};
///
/// const SOURCE: &str = r#"extern "C" __global__ void triple(float* x, unsigned n) {
///     unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
///     if (i < n) x[i] *= 3.0f;
/// }"#;
///
/// if let Ok(gpu) = Device::cuda(0) {
///     let context = Context::new(&gpu)?;
///     let mut x = DeviceBuffer::from_slice(&context, &[1.0f32, 2.0])?;
///     let kernel = Kernel::compile(&context, SOURCE, "triple")?;
///     // SAFETY: the arguments are the kernel's, and it stays within `x`.
///     unsafe { kernel.on(context.default_stream()).write(&mut x).value(2u32).launch(1, 32) }?;
///     assert_eq!(x.to_vec()?, [3.0, 6.0]);
/// }
/// # Ok::<(), gpu_driver::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(super) context: Context,
    pub(super) function: Handle,
}

impl Kernel {
    /// Compiles `source` as C++17 and finds its `extern "C" __global__` function `name`.
    ///
    /// The source can include no headers. Compiling the same text again costs only a look-up.
    pub fn compile(context: &Context, source: &str, name: &str) -> Result<Self> {
        let key = [b"\0", name.as_bytes(), b"\0", source.as_bytes()].concat();
        Self::find_or_build(context, &key, name, &[], &|| source.into())
    }

    /// Starts a launch on `stream`. Give the arguments in the kernel's order.
    pub fn on<'a>(&self, stream: &'a Stream) -> Launch<'a> {
        Launch::new(self, stream)
    }

    fn find_or_build(
        context: &Context,
        key: &[u8],
        name: &str,
        options: &[&str],
        source: &dyn Fn() -> String,
    ) -> Result<Self> {
        let gpu = context.device().0.ok_or(Error::NotAGpu)?;
        if let Some(&function) = lock(&gpu.kernels).functions.get(key) {
            return Ok(Self { context: context.clone(), function });
        }
        let function = function_in(gpu, module_of(gpu, &source(), name, options)?, name)?;
        lock(&gpu.kernels).functions.insert(key.into(), function);
        Ok(Self { context: context.clone(), function })
    }
}

impl KernelExt for Kernel {
    fn cached(
        context: &Context,
        key: &[u8],
        name: &str,
        source: impl Fn() -> String,
    ) -> Result<Self> {
        Self::find_or_build(context, key, name, &["--fmad=false"], &source)
    }
}

fn module_of(gpu: &Gpu, source: &str, name: &str, options: &[&str]) -> Result<CUmodule> {
    let key = XxHash3_128::oneshot(format!("{options:?}{source}").as_bytes());
    if let Some(module) = lock(&gpu.kernels).modules.get(&key) {
        return Ok(module.0.cast());
    }
    // The lock is not held while compiling, so two threads may both compile; the first one wins.
    let module = Module::build(gpu, source, name, options)?;
    let kept = *lock(&gpu.kernels).modules.entry(key).or_insert_with(|| {
        let raw = module.raw;
        std::mem::forget(module);
        Handle(raw.cast())
    });
    Ok(kept.0.cast())
}

fn function_in(gpu: &Gpu, module: CUmodule, name: &str) -> Result<Handle> {
    let missing = || Error::NoSuchKernel { name: name.into() };
    let c_name = CString::new(name).map_err(|_| missing())?;
    let mut function = ptr::null_mut();
    // SAFETY: both callers have the module loaded, and the name ends in a zero.
    match unsafe { gpu.make_current()?.cuModuleGetFunction(&mut function, module, c_name.as_ptr()) }
    {
        Ok(()) => Ok(Handle(function.cast())),
        Err(error) if error.status == CUresult::CUDA_ERROR_NOT_FOUND as u32 => Err(missing()),
        Err(error) => Err(error.into()),
    }
}

/// Shows that NVRTC compiles for `gpu`, and that its driver accepts the result.
pub(super) fn load_trial_kernel(gpu: &Gpu) -> Result<()> {
    let module = Module::build(gpu, r#"extern "C" __global__ void trial() {}"#, "trial", &[])?;
    function_in(gpu, module.raw, "trial").map(drop)
}

struct Module<'a> {
    gpu: &'a Gpu,
    raw: CUmodule,
}

impl<'a> Module<'a> {
    fn build(gpu: &'a Gpu, source: &str, name: &str, options: &[&str]) -> Result<Self> {
        let compiler = Compiler::new(gpu.properties.compute_capability, options)?;
        let entry = Entry::new(&compiler.identity(), source);
        if let Some(image) = entry.as_ref().and_then(Entry::read)
            && let Ok(module) = Self::load(gpu, &image)
        {
            return Ok(module);
        }
        let image = compiler.compile(source, name)?;
        if let Some(entry) = entry {
            let _ = entry.write(&image);
        }
        Self::load(gpu, &image)
    }

    fn load(gpu: &'a Gpu, image: &[u8]) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the image is NVRTC's whole output, fresh or with its checksum verified.
        unsafe { gpu.make_current()?.cuModuleLoadData(&mut raw, image.as_ptr().cast()) }?;
        Ok(Self { gpu, raw })
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: a module whose function was handed out is forgotten, never dropped.
        let _ = self.gpu.make_current().map(|driver| unsafe { driver.cuModuleUnload(self.raw) });
    }
}
