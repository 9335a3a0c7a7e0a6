//! The exported entry points, under NVIDIA's names and with its signatures.
//!
//! Handles and device pointers are integers here, and a pointer to one value is an optional
//! reference: the same thing to the C ABI, and a null pointer becomes an error. An entry point is
//! `unsafe` if it takes other pointers, and its contract is then the one that NVIDIA documents.

mod batched;
mod control;
mod cublas;
mod cufft;
mod cusolver;
mod decompositions;
mod device;
mod event;
mod memory;
mod mixed;
mod module;
mod nvrtc;
mod session;
mod stream;

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::machine::{CURRENT, Machine};
use super::settings::SETTINGS;
use super::status::{Library, Result, Status, require, violation};

/// A status in the numbering of the entry point's library.
type Code = u32;
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Wraps every entry point: it applies a forced status, reports a violation, and keeps a
/// panic from reaching the caller.
fn enter(library: Library, name: &str, body: impl FnOnce() -> Result) -> Code {
    let attempt = || {
        if let Some((_, code)) = SETTINGS.forced.iter().find(|(forced, _)| forced == name) {
            return *code;
        }
        let Err(error) = body() else { return 0 };
        if let Some(violation) = &error.violation {
            Machine::lock().report(CURRENT.get(), name, violation);
        }
        error.status.code(library)
    };
    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| {
        Machine::lock().count(None, |counters| counters.violations += 1);
        Status::Unknown.code(library)
    })
}

/// Wraps an entry point that needs a current context, whose device `body` receives.
fn in_context(
    library: Library,
    name: &str,
    body: impl FnOnce(&mut Machine, usize) -> Result,
) -> Code {
    enter(library, name, || {
        let mut machine = Machine::lock();
        let device = machine.current()?;
        body(&mut machine, device)
    })
}

fn non_null<T>(pointer: Option<T>) -> Result<T> {
    let Some(value) = pointer else { violation!(InvalidValue, "a required pointer is null") };
    Ok(value)
}

fn put<T>(out: Out<T>, value: T) -> Result {
    non_null(out)?.write(value);
    Ok(())
}

/// # Safety
///
/// `pointer` is null, or points to a C string.
unsafe fn text(pointer: *const c_char) -> Result<String> {
    require!(!pointer.is_null(), InvalidValue, "a required string is null");
    // SAFETY: The caller's obligation.
    Ok(unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

/// # Safety
///
/// `out` is null, or has room for `text` and a NUL.
unsafe fn put_text(out: *mut c_char, text: &str) -> Result {
    require!(!out.is_null(), InvalidValue, "the buffer is null");
    // SAFETY: The caller's obligation.
    unsafe {
        out.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        out.add(text.len()).write(0);
    }
    Ok(())
}
