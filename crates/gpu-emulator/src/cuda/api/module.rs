//! The driver's entry points for loading kernels and launching them.

use std::ffi::{c_char, c_uint, c_void};
use std::sync::Arc;

use super::{Code, Out, enter, in_context, non_null, text};
use crate::cuda::kernel::{Image, Launch, Module};
use crate::cuda::machine::{Function, Machine};
use crate::cuda::status::Library::Driver;
use crate::cuda::status::{Status, require};
use crate::cuda::table::Handle;

/// The most that a launch may ask for without opting in to more.
const MAX_SHARED_BYTES: c_uint = 48 << 10;

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) -> Code {
    enter(Driver, "cuModuleLoadData", || {
        let module = non_null(module)?;
        let device = Machine::lock().current()?;
        // SAFETY: The emulator's images are C strings.
        let image = Image::parse(&unsafe { text(image) }?).ok_or(Status::InvalidImage)?;
        image.check_compatible()?;
        // This may run the compiler, so the machine is not locked meanwhile.
        let loaded = Arc::new(Module::load(&image)?);
        module.write(Machine::lock().modules.insert(device, loaded));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Code {
    in_context(Driver, "cuModuleUnload", |machine, device| {
        machine.modules.remove(device, module)?;
        machine.functions.retain(|_, function| function.module != module);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Code {
    in_context(Driver, "cuModuleGetFunction", |machine, device| {
        // SAFETY: The name is a C string.
        let name = unsafe { text(name) }?;
        let kernel = machine.modules.get(device, module)?.kernel(&name).ok_or(Status::NotFound)?;
        let found = Function { module, kernel: Arc::new(kernel) };
        non_null(function)?.write(machine.functions.insert(device, found));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: Handle,
    arguments: *const *const u8,
    extra: *const c_void,
) -> Code {
    in_context(Driver, "cuLaunchKernel", |machine, device| {
        require!(extra.is_null(), NotSupported, "arguments passed in `extra` are not emulated");
        require!(
            shared_bytes <= MAX_SHARED_BYTES,
            InvalidValue,
            "{shared_bytes} bytes of shared memory exceed the limit of {MAX_SHARED_BYTES}"
        );
        let kernel = Arc::clone(&machine.functions.get(device, function)?.kernel);
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        // SAFETY: There is a pointer to a value for each of the kernel's parameters.
        let launch = unsafe { Launch::new(kernel, grid, block, arguments) }?;
        machine.enqueue(device, stream, launch.into_work(device))?;
        machine.count(device, |counters| counters.launches += 1);
        Ok(())
    })
}
