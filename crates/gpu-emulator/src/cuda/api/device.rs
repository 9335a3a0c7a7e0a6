//! The driver's entry points for initialisation, devices and contexts.

use std::ffi::{c_char, c_int, c_uint};

use super::{Code, Out, enter, in_context, non_null, put, put_text};
use crate::cuda::machine::{CURRENT, Machine};
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::Library::Driver;
use crate::cuda::status::{Result, Status, driver_name, require, violation};
use crate::cuda::table::Handle;

const MULTIPROCESSOR_COUNT: c_uint = 16;
const COMPUTE_CAPABILITY_MAJOR: c_uint = 75;
const COMPUTE_CAPABILITY_MINOR: c_uint = 76;

/// Few, so that a grid sized by them is small and its threads have to loop.
const MULTIPROCESSORS: c_int = 2;

/// Wraps an entry point that names a device, and needs no context.
fn on_device(name: &str, ordinal: c_int, body: impl FnOnce(&mut Machine, usize) -> Result) -> Code {
    enter(Driver, name, || {
        let mut machine = Machine::lock();
        machine.check_initialized()?;
        let device = ordinal as usize;
        require!(device < machine.devices.len(), InvalidDevice, "there is no device {ordinal}");
        body(&mut machine, device)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: c_uint) -> Code {
    enter(Driver, "cuInit", || {
        require!(flags == 0, InvalidValue, "the flags must be 0, not {flags}");
        if SETTINGS.devices.is_empty() {
            return Err(Status::NoDevice.into());
        }
        Machine::lock().initialized = true;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<c_int>) -> Code {
    enter(Driver, "cuDriverGetVersion", || put(version, SETTINGS.driver_version))
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(error: Code, name: Out<*const c_char>) -> Code {
    enter(Driver, "cuGetErrorName", || {
        let known = driver_name(error);
        put(name, known.map_or(std::ptr::null(), |name| name.as_ptr()))?;
        known.map(drop).ok_or(Status::InvalidValue.into())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<c_int>) -> Code {
    enter(Driver, "cuDeviceGetCount", || {
        Machine::lock().check_initialized()?;
        put(count, SETTINGS.devices.len() as c_int)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<c_int>, ordinal: c_int) -> Code {
    on_device("cuDeviceGet", ordinal, |_, _| put(device, ordinal))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int) -> Code {
    on_device("cuDeviceGetName", device, |_, device| {
        require!(length > 0, InvalidValue, "the buffer's length is {length}");
        let mut text = format!("Emulated GPU {}", SETTINGS.devices[device].index);
        text.truncate(length as usize - 1);
        // SAFETY: The buffer holds `length` bytes.
        unsafe { put_text(name, &text) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<c_int>, attribute: c_uint, device: c_int) -> Code {
    on_device("cuDeviceGetAttribute", device, |_, _| match attribute {
        MULTIPROCESSOR_COUNT => put(value, MULTIPROCESSORS),
        COMPUTE_CAPABILITY_MAJOR => put(value, SETTINGS.capability.major),
        COMPUTE_CAPABILITY_MINOR => put(value, SETTINGS.capability.minor),
        _ => violation!(InvalidValue, "attribute {attribute} is not emulated"),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: c_int) -> Code {
    on_device("cuDeviceTotalMem_v2", device, |_, device| put(bytes, SETTINGS.devices[device].bytes))
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: c_int) -> Code {
    on_device("cuDevicePrimaryCtxRetain", device, |machine, device| {
        non_null(context)?.write(machine.devices[device].context);
        machine.devices[device].retained += 1;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Code {
    on_device("cuDevicePrimaryCtxRelease_v2", device, |machine, device| {
        let retained = &mut machine.devices[device].retained;
        require!(*retained > 0, InvalidContext, "the context of device {device} is not retained");
        *retained -= 1;
        if *retained == 0 {
            machine.reset(device);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Code {
    enter(Driver, "cuCtxGetCurrent", || {
        let machine = Machine::lock();
        machine.check_initialized()?;
        put(context, CURRENT.get().map_or(0, |device| machine.devices[device].context))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Code {
    enter(Driver, "cuCtxSetCurrent", || {
        let machine = Machine::lock();
        machine.check_initialized()?;
        let device = machine.devices.iter().position(|it| it.context == context && it.retained > 0);
        let is_valid = device.is_some() || context == 0;
        require!(is_valid, InvalidContext, "{context:#x} is not a retained context");
        CURRENT.set(device);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Code {
    in_context(Driver, "cuCtxSynchronize", |machine, device| {
        machine.count(device, |counters| counters.synchronizations += 1);
        let ends = machine.queues.ends(device);
        machine.run_until(SETTINGS.order.indices(ends.len()).map(|index| ends[index]))
    })
}
