//! The driver's entry points for streams.

use std::ffi::c_uint;

use super::{Code, Out, in_context, non_null};
use crate::cuda::status::Library::Driver;
use crate::cuda::status::require;
use crate::cuda::streams::Step;
use crate::cuda::table::Handle;

/// The only flag. It changes nothing here, as the null stream is refused.
const NON_BLOCKING: c_uint = 1;

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: c_uint) -> Code {
    in_context(Driver, "cuStreamCreate", |machine, device| {
        require!(flags & !NON_BLOCKING == 0, InvalidValue, "unknown flags {flags:#x}");
        non_null(stream)?.write(machine.streams.insert(device, ()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Code {
    in_context(Driver, "cuStreamDestroy_v2", |machine, device| {
        machine.streams.remove(device, stream)?;
        machine.queues.retire(stream);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Code {
    in_context(Driver, "cuStreamSynchronize", |machine, device| {
        machine.check_stream(device, stream)?;
        machine.count(device, |counters| counters.synchronizations += 1);
        machine.run_until([machine.queues.end(stream)])
    })
}

/// This is the one call in which CUDA allows an event of another device.
#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Code {
    in_context(Driver, "cuStreamWaitEvent", |machine, device| {
        require!(flags == 0, InvalidValue, "the flags must be 0 outside stream capture");
        machine.check_stream(device, stream)?;
        if let Some((point, _)) = machine.events.find(event)?.1.recorded {
            machine.queues.push(device, stream, Step::Await(point));
        }
        Ok(())
    })
}
