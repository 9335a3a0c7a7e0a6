//! Compiles CUDA C++ for one GPU.

use std::ffi::{CString, c_char, c_int};
use std::ptr;

use crate::sys::types::nvrtc::nvrtcProgram;
use crate::sys::{self, CallError, Loaded, Nvrtc};
use crate::{Error, Result};

/// NVRTC with its options for one GPU.
pub(super) struct Compiler {
    nvrtc: &'static Loaded<Nvrtc>,
    options: Vec<String>,
    machine_code: bool,
}

impl Compiler {
    /// Machine code is preferred, because a driver refuses PTX from an NVRTC newer than itself. A GPU
    /// that this NVRTC does not know gets PTX for the nearest older one, for its driver to finish.
    pub fn new(capability: (u32, u32), extra_options: &[&str]) -> Result<Self> {
        let nvrtc = sys::nvrtc()?;
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { nvrtc.nvrtcGetNumSupportedArchs(&mut count) }?;
        let mut known = vec![0; count.max(0) as usize];
        // SAFETY: the list has the length that NVRTC asked for.
        unsafe { nvrtc.nvrtcGetSupportedArchs(known.as_mut_ptr()) }?;

        let wanted = (capability.0 * 10 + capability.1) as c_int;
        let nearest = known.into_iter().filter(|&architecture| architecture <= wanted).max();
        let nearest =
            nearest.ok_or(Error::UnsupportedGpu { nvrtc: nvrtc.version(), capability })?;
        let machine_code = nearest == wanted;
        let target =
            format!("--gpu-architecture={}_{nearest}", if machine_code { "sm" } else { "compute" });
        let options = [&target, "--std=c++17"].into_iter().chain(extra_options.iter().copied());
        Ok(Self { nvrtc, options: options.map(String::from).collect(), machine_code })
    }

    /// Everything besides the source that the output depends on.
    pub fn identity(&self) -> String {
        format!("{} {} {:?}", self.nvrtc.path().display(), self.nvrtc.version(), self.options)
    }

    /// An image for `cuModuleLoadData`.
    pub fn compile(&self, source: &str, name: &str) -> Result<Vec<u8>> {
        let failure = |log: String| Error::Compile { name: name.into(), log };
        let c_string = |text: &str| CString::new(text).map_err(|error| failure(error.to_string()));
        let source = c_string(source)?;
        let file = c_string(&format!("{name}.cu"))?;
        let options =
            self.options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

        let nvrtc: &Nvrtc = self.nvrtc;
        let mut raw = ptr::null_mut();
        // SAFETY: the strings end in zeros, and there are no headers.
        unsafe {
            nvrtc.nvrtcCreateProgram(
                &mut raw,
                source.as_ptr(),
                file.as_ptr(),
                0,
                ptr::null(),
                ptr::null(),
            )
        }?;
        let program = Program { nvrtc, raw };
        // SAFETY: the program is alive, and the options are that many C strings.
        let status =
            unsafe { nvrtc.nvrtcCompileProgram(raw, options.len() as c_int, options.as_ptr()) };
        if let Err(error) = status {
            let log = program.output(Nvrtc::nvrtcGetProgramLogSize, Nvrtc::nvrtcGetProgramLog)?;
            return Err(failure(format!(
                "{}{error}",
                String::from_utf8_lossy(&log).trim_end_matches('\0')
            )));
        }
        Ok(if self.machine_code {
            program.output(Nvrtc::nvrtcGetCUBINSize, Nvrtc::nvrtcGetCUBIN)?
        } else {
            program.output(Nvrtc::nvrtcGetPTXSize, Nvrtc::nvrtcGetPTX)?
        })
    }
}

struct Program<'a> {
    nvrtc: &'a Nvrtc,
    raw: nvrtcProgram,
}

type Getter<T> = unsafe fn(&Nvrtc, nvrtcProgram, *mut T) -> Result<(), CallError>;

impl Program<'_> {
    /// Fetches an output by the pair of calls that give its size and its bytes.
    fn output(&self, size: Getter<usize>, bytes: Getter<c_char>) -> Result<Vec<u8>, CallError> {
        let mut len = 0;
        // SAFETY: the program is alive, and the pointer is to a live integer.
        unsafe { size(self.nvrtc, self.raw, &mut len) }?;
        let mut output = vec![0u8; len];
        // SAFETY: the buffer has the size that NVRTC gave for this output.
        unsafe { bytes(self.nvrtc, self.raw, output.as_mut_ptr().cast()) }?;
        Ok(output)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the program's only owner.
        let _ = unsafe { self.nvrtc.nvrtcDestroyProgram(&mut self.raw) };
    }
}
