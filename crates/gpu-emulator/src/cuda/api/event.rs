//! The driver's entry points for events.

use std::ffi::c_uint;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::{Code, Out, in_context, non_null, put};
use crate::cuda::machine::Event;
use crate::cuda::status::Library::Driver;
use crate::cuda::status::{Status, require, violation};
use crate::cuda::streams::{Job, Work};
use crate::cuda::table::Handle;

const BLOCKING_SYNC: c_uint = 1;
const DISABLE_TIMING: c_uint = 2;

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<Handle>, flags: c_uint) -> Code {
    in_context(Driver, "cuEventCreate", |machine, device| {
        let unknown = flags & !(BLOCKING_SYNC | DISABLE_TIMING);
        require!(unknown == 0, InvalidValue, "unknown flags {unknown:#x}");
        let new = Event { timed: flags & DISABLE_TIMING == 0, recorded: None };
        non_null(event)?.write(machine.events.insert(device, new));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Code {
    in_context(Driver, "cuEventDestroy_v2", |machine, device| machine.events.remove(device, event))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Code {
    in_context(Driver, "cuEventRecord", |machine, device| {
        machine.events.get(device, event)?;
        let time = Arc::new(OnceLock::new());
        let stamp = Arc::clone(&time);
        let job: Job = Box::new(move |_| {
            stamp.get_or_init(Instant::now);
            Ok(())
        });
        machine.enqueue(device, stream, Work { name: "event".into(), addresses: vec![], job })?;
        machine.events.get(device, event)?.recorded = Some((machine.queues.end(stream), time));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Code {
    in_context(Driver, "cuEventSynchronize", |machine, device| {
        let point = machine.events.get(device, event)?.recorded.as_ref().map(|(point, _)| *point);
        machine.count(device, |counters| counters.synchronizations += 1);
        machine.run_until(point)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Code {
    in_context(Driver, "cuEventElapsedTime", |machine, device| {
        let mut time = |event| match machine.events.get(device, event)? {
            Event { timed: true, recorded: Some((_, time)) } => Ok(time.get().copied()),
            _ => violation!(InvalidHandle, "the event has timing disabled, or was never recorded"),
        };
        let (start, end) = time(start)?.zip(time(end)?).ok_or(Status::NotReady)?;
        // Subtracting instants saturates at zero, so one of these terms vanishes and the other
        // gives the sign.
        put(milliseconds, 1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    })
}
