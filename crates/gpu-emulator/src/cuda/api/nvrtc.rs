//! NVRTC's entry points. None of them needs the driver.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Code, Out, enter, non_null, put, put_text, text};
use crate::cuda::kernel::{Image, Target, compile, keep_source};
use crate::cuda::machine::Machine;
use crate::cuda::settings::{SETTINGS, Version};
use crate::cuda::status::Library::Nvrtc;
use crate::cuda::status::{Error, Result, Status, require, violation};
use crate::cuda::table::{Handle, new_handle};

#[derive(Default)]
struct Program {
    source: String,
    log: String,
    /// What the latest compilation was for, if it succeeded.
    target: Option<Target>,
}

impl Program {
    fn target(&self) -> Result<Target> {
        let Some(target) = self.target else {
            violation!(InvalidHandle, "the program has not been compiled");
        };
        Ok(target)
    }

    fn image(&self, target: Target) -> String {
        Image { target, toolkit: SETTINGS.toolkit, source: self.source.clone() }.to_string()
    }

    /// A virtual architecture has none.
    fn cubin(&self) -> Result<Option<String>> {
        let target = self.target()?;
        Ok((!target.is_virtual).then(|| self.image(target)))
    }

    fn ptx(&self) -> Result<String> {
        Ok(self.image(Target { is_virtual: true, ..self.target()? }))
    }
}

fn programs() -> MutexGuard<'static, BTreeMap<Handle, Program>> {
    static PROGRAMS: Mutex<BTreeMap<Handle, Program>> = Mutex::new(BTreeMap::new());
    PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_program<T>(program: Handle, body: impl FnOnce(&mut Program) -> Result<T>) -> Result<T> {
    match programs().get_mut(&program) {
        Some(program) => body(program),
        None => violation!(InvalidHandle, "{program:#x} is not a live program"),
    }
}

fn architectures() -> &'static [c_int] {
    const ALL: [c_int; 7] = [75, 80, 86, 89, 90, 100, 120];
    const FIRST_WITH_BLACKWELL: Version = Version { major: 12, minor: 8 };
    if SETTINGS.toolkit >= FIRST_WITH_BLACKWELL { &ALL } else { &ALL[..5] }
}

/// The target that the options select, or the log for the first that is refused.
fn parse_options(options: &[String]) -> std::result::Result<Target, String> {
    let mut target = Target { is_virtual: true, architecture: architectures()[0] };
    for option in options {
        match option.split_once('=') {
            Some(("--gpu-architecture" | "-arch", value)) => {
                target = Target::parse(value)
                    .filter(|target| architectures().contains(&target.architecture))
                    .ok_or("nvrtc: error: invalid value for --gpu-architecture (-arch)")?;
            }
            Some(("--std", "c++17") | ("--fmad", "false" | "true") | ("--ptxas-options", _)) => {}
            _ => return Err(format!("nvrtc: error: unrecognized option {option} found")),
        }
    }
    Ok(target)
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcVersion(major: Out<c_int>, minor: Out<c_int>) -> Code {
    enter(Nvrtc, "nvrtcVersion", || {
        put(major, SETTINGS.toolkit.major)?;
        put(minor, SETTINGS.toolkit.minor)
    })
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetNumSupportedArchs(count: Out<c_int>) -> Code {
    enter(Nvrtc, "nvrtcGetNumSupportedArchs", || put(count, architectures().len() as c_int))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetSupportedArchs(out: *mut c_int) -> Code {
    enter(Nvrtc, "nvrtcGetSupportedArchs", || {
        require!(!out.is_null(), InvalidValue, "the array is null");
        // SAFETY: The array is as long as `nvrtcGetNumSupportedArchs` says.
        unsafe { out.copy_from_nonoverlapping(architectures().as_ptr(), architectures().len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCreateProgram(
    program: Out<Handle>,
    source: *const c_char,
    _name: *const c_char,
    header_count: c_int,
    _headers: *const c_void,
    _header_names: *const c_void,
) -> Code {
    enter(Nvrtc, "nvrtcCreateProgram", || {
        require!(header_count == 0, InvalidValue, "headers are not emulated");
        // SAFETY: The source is a C string.
        let source = unsafe { text(source) }?;
        keep_source(&source)?;
        let handle = *non_null(program)?.write(new_handle());
        programs().insert(handle, Program { source, ..Program::default() });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcDestroyProgram(program: Option<&mut Handle>) -> Code {
    enter(Nvrtc, "nvrtcDestroyProgram", || {
        let program = program.map_or(0, std::mem::take);
        let was_live = programs().remove(&program).is_some();
        require!(was_live, InvalidHandle, "{program:#x} is not a live program");
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCompileProgram(
    program: Handle,
    count: c_int,
    options: *const *const c_char,
) -> Code {
    enter(Nvrtc, "nvrtcCompileProgram", || {
        let is_valid = count == 0 || (count > 0 && !options.is_null());
        require!(is_valid, InvalidValue, "cannot read {count} options at {options:?}");
        // SAFETY: There are `count` C strings.
        let options = (0..count as usize).map(|index| unsafe { text(*options.add(index)) });
        let options = options.collect::<Result<Vec<_>>>()?;
        let source = with_program(program, |program| Ok(program.source.clone()))?;

        let (log, outcome) = match parse_options(&options) {
            Ok(target) => match compile(&source, target.architecture) {
                Ok(_) => (String::new(), Ok(target)),
                Err(log) => (log, Err(Status::Compilation.into())),
            },
            Err(log) => {
                (log.clone(), Err(Error { status: Status::InvalidOption, violation: Some(log) }))
            }
        };
        with_program(program, |program| {
            *program = Program { source, log, target: outcome.as_ref().ok().copied() };
            outcome
        })?;
        Machine::lock().count(None, |counters| counters.compilations += 1);
        Ok(())
    })
}

/// Wraps an entry point that reads a part of a program's output.
fn output(name: &str, program: Handle, body: impl FnOnce(&mut Program) -> Result) -> Code {
    enter(Nvrtc, name, || with_program(program, body))
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetProgramLogSize(program: Handle, bytes: Out<usize>) -> Code {
    output("nvrtcGetProgramLogSize", program, |program| put(bytes, program.log.len() + 1))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetProgramLog(program: Handle, log: *mut c_char) -> Code {
    // SAFETY: The buffer is as long as `nvrtcGetProgramLogSize` says.
    output("nvrtcGetProgramLog", program, |program| unsafe { put_text(log, &program.log) })
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetCUBINSize(program: Handle, bytes: Out<usize>) -> Code {
    output("nvrtcGetCUBINSize", program, |program| {
        put(bytes, program.cubin()?.map_or(0, |cubin| cubin.len() + 1))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetCUBIN(program: Handle, out: *mut c_char) -> Code {
    output("nvrtcGetCUBIN", program, |program| {
        // SAFETY: The buffer is as long as `nvrtcGetCUBINSize` says.
        program.cubin()?.map_or(Ok(()), |cubin| unsafe { put_text(out, &cubin) })
    })
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetPTXSize(program: Handle, bytes: Out<usize>) -> Code {
    output("nvrtcGetPTXSize", program, |program| put(bytes, program.ptx()?.len() + 1))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetPTX(program: Handle, out: *mut c_char) -> Code {
    // SAFETY: The buffer is as long as `nvrtcGetPTXSize` says.
    output("nvrtcGetPTX", program, |program| unsafe { put_text(out, &program.ptx()?) })
}
