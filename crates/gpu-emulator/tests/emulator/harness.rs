//! Runs a test in a process of its own, and wraps the calls that most tests need.
//!
//! Settings are read once and a fault is sticky, so tests cannot share an emulator.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, ptr};

use gpu_emulator::{Control, Counters};
use libloading::Library;

const CHILD: &str = "GPU_EMULATOR_TEST_CHILD";
pub const NULL: usize = 0;

/// Not the driver's name, which `Control` opens: both must lead to one emulator.
pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let folder = env::var_os("GPU_ACCEL_CUDA_PATH").unwrap();
    // SAFETY: It is the emulator.
    unsafe { Library::new(Path::new(&folder).join("libcublas.so.13")) }.unwrap()
});

/// Calls an entry point, whose signature is taken from the arguments, and returns its status.
macro_rules! status {
    (@infer $argument:expr) => { _ };
    ($name:ident($($argument:expr),*)) => {{
        let library = &$crate::harness::LIBRARY;
        // SAFETY: The tests pass arguments of the entry point's own types.
        unsafe {
            let function: libloading::Symbol<extern "C" fn($(status!(@infer $argument)),*) -> u32> =
                library.get(stringify!($name)).unwrap();
            function($($argument),*)
        }
    }};
}

/// Calls an entry point that must succeed.
macro_rules! call {
    ($($call:tt)*) => { assert_eq!(status!($($call)*), 0, stringify!($($call)*)) };
}

/// Calls an entry point that must succeed, and returns what it writes to its first argument.
macro_rules! get {
    ($T:ty, $name:ident($($argument:expr),*)) => {{
        let mut out = <$T>::default();
        call!($name(&raw mut out $(, $argument)*));
        out
    }};
}

/// Runs `body` in a new process. In that process itself, this returns `None`.
pub fn spawn(settings: &[(&str, &str)], body: impl FnOnce()) -> Option<Output> {
    if env::var_os(CHILD).is_some() {
        body();
        return None;
    }
    let this = env::current_exe().unwrap();
    let folder = tempfile::tempdir().unwrap();
    gpu_emulator::install(&this.with_file_name("libgpu_emulator.so"), folder.path()).unwrap();
    let mut command = Command::new(this);
    for (name, _) in env::vars().filter(|(name, _)| name.starts_with("GPU_EMULATOR_")) {
        command.env_remove(name);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    command
        .args([&test, "--exact", "--include-ignored", "--nocapture"])
        .env(CHILD, "1")
        .env("GPU_ACCEL_CUDA_PATH", folder.path())
        .env("GPU_EMULATOR_CACHE", folder.path().join("cache"))
        .env_remove("CUDA_VISIBLE_DEVICES")
        .envs(settings.iter().copied());
    Some(command.output().unwrap())
}

/// Runs `body` in a new process, in which the emulator must report exactly these violations: one
/// line for each, which contains the given text.
pub fn isolated(settings: &[(&str, &str)], violations: &[&str], body: impl FnOnce()) {
    let counted = || {
        body();
        assert_eq!(counters().violations, violations.len() as u64);
    };
    let Some(output) = spawn(settings, counted) else { return };
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}\n{log}", output.status);
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
    let lines: Vec<_> = log.lines().filter(|line| line.starts_with("gpu-emulator: ")).collect();
    assert_eq!(lines.len(), violations.len(), "{log}");
    for (line, expected) in lines.iter().zip(violations) {
        assert!(line.contains(expected), "expected {expected:?} in {line:?}");
    }
}

pub fn control() -> Control {
    Control::attach().unwrap()
}

pub fn counters() -> Counters {
    control().counters()
}

/// A retained context, and a stream in it.
pub struct Gpu {
    ordinal: i32,
    pub context: usize,
    pub stream: usize,
}

impl Gpu {
    /// Makes the device current.
    pub fn open(ordinal: i32) -> Self {
        call!(cuInit(0));
        let context = get!(usize, cuDevicePrimaryCtxRetain(ordinal));
        call!(cuCtxSetCurrent(context));
        Self { ordinal, context, stream: get!(usize, cuStreamCreate(1)) }
    }

    pub fn upload<T>(&self, values: &[T]) -> usize {
        let address = allocate(size_of_val(values));
        call!(cuMemcpyHtoDAsync_v2(address, values.as_ptr(), size_of_val(values), self.stream));
        address
    }

    pub fn download<T: Clone + Default>(&self, address: usize, len: usize) -> Vec<T> {
        let mut values = vec![T::default(); len];
        let bytes = size_of_val(&values[..]);
        call!(cuMemcpyDtoHAsync_v2(values.as_mut_ptr(), address, bytes, self.stream));
        assert_eq!(self.wait(), 0);
        values
    }

    pub fn wait(&self) -> u32 {
        status!(cuStreamSynchronize(self.stream))
    }

    pub fn launch(
        &self,
        function: usize,
        [gx, gy, gz]: [u32; 3],
        [bx, by, bz]: [u32; 3],
        arguments: &[*const c_void],
    ) -> u32 {
        let arguments = arguments.as_ptr();
        status!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, 0, self.stream, arguments, NULL))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        status!(cuDevicePrimaryCtxRelease_v2(self.ordinal));
    }
}

pub fn allocate(bytes: usize) -> usize {
    get!(usize, cuMemAlloc_v2(bytes))
}

pub fn argument<T>(value: &T) -> *const c_void {
    ptr::from_ref(value).cast()
}

/// Returns the program, and the status of its compilation.
pub fn compile(source: &str, option: &str) -> (usize, u32) {
    let (source, option) = (CString::new(source).unwrap(), CString::new(option).unwrap());
    let program = get!(usize, nvrtcCreateProgram(source.as_ptr(), NULL, 0, NULL, NULL));
    let options = [c"--std=c++17".as_ptr(), c"--fmad=false".as_ptr(), option.as_ptr()];
    (program, status!(nvrtcCompileProgram(program, 3, options.as_ptr())))
}

macro_rules! output {
    ($program:expr, $size:ident, $read:ident) => {{
        let mut size = 0_usize;
        call!($size($program, &raw mut size));
        let mut bytes = vec![1_u8; size];
        call!($read($program, bytes.as_mut_ptr()));
        bytes
    }};
}

pub fn log(program: usize) -> String {
    String::from_utf8(output!(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)).unwrap()
}

pub fn cubin(source: &str, target: &str) -> Vec<u8> {
    let (program, status) = compile(source, &format!("--gpu-architecture={target}"));
    assert_eq!(status, 0, "{}", log(program));
    output!(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
}

/// Compiles and loads a source, and finds a kernel in it.
pub fn kernel(source: &str, name: &str) -> usize {
    let image = cubin(source, "sm_90");
    let name = CString::new(name).unwrap();
    let module = get!(usize, cuModuleLoadData(image.as_ptr()));
    get!(usize, cuModuleGetFunction(module, name.as_ptr()))
}
