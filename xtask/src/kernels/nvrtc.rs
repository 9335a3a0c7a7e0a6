//! The little of NVIDIA's NVRTC that it takes to compile a source and read the log.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use anyhow::{Context, Result, ensure};
use libloading::Library;

type Program = *mut c_void;
type Text = *const c_char;

const COMPILATION_FAILED: c_int = 6;

pub struct Nvrtc {
    library: Library,
    /// NVRTC opens this by its name alone, which finds it only if it is open already.
    _builtins: Library,
}

/// Calls the entry point `$name`, whose parameters have the types given, for its status.
macro_rules! call {
    ($nvrtc:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        $nvrtc.library.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name))?(
            $($argument),*
        )
    };
}

impl Nvrtc {
    /// Opens the copy in `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        let open = |start: &str| -> Result<Library> {
            let mut files = folder.read_dir().into_iter().flatten().flatten();
            let file = files
                .find(|file| file.file_name().to_string_lossy().starts_with(start))
                .with_context(|| format!("no {start} in {}", folder.display()))?;
            // SAFETY: it is NVIDIA's library, whose initialisers ask nothing of us.
            Ok(unsafe { Library::new(file.path()) }?)
        };
        Ok(Self { _builtins: open("libnvrtc-builtins.so")?, library: open("libnvrtc.so")? })
    }

    /// Whether `source` compiled, and the log.
    pub fn compile(&self, source: &str, options: &[&str]) -> Result<(bool, String)> {
        let source = CString::new(source)?;
        let options: Vec<_> =
            options.iter().copied().map(CString::new).collect::<Result<_, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let mut program = ptr::null_mut();
        let mut size = 0;
        // SAFETY: the signatures are those of nvrtc.h, each string ends in a zero, the log has the
        // size that NVRTC asks for, and the program belongs to this call alone.
        unsafe {
            let created = call!(self, nvrtcCreateProgram(
                &mut program => *mut Program, source.as_ptr() => Text, c"kernel.cu".as_ptr() => Text,
                0 => c_int, ptr::null() => *const Text, ptr::null() => *const Text
            ));
            ensure!(created == 0, "nvrtcCreateProgram failed with status {created}");
            let status = call!(self, nvrtcCompileProgram(
                program => Program, options.len() as c_int => c_int, options.as_ptr() => *const Text
            ));
            call!(self, nvrtcGetProgramLogSize(program => Program, &mut size => *mut usize));
            let mut log = vec![0; size];
            call!(self, nvrtcGetProgramLog(program => Program, log.as_mut_ptr() => *mut u8));
            call!(self, nvrtcDestroyProgram(&mut program => *mut Program));

            let log = String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned();
            ensure!(matches!(status, 0 | COMPILATION_FAILED), "NVRTC's status is {status}: {log}");
            Ok((status == 0, log))
        }
    }
}
