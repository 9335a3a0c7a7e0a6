//! The driver's entry points for allocating, copying and filling memory.

use std::ffi::{c_uchar, c_uint};
use std::slice;

use super::{Code, Out, in_context, non_null, put};
use crate::cuda::machine::Machine;
use crate::cuda::memory::Memory;
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::Library::Driver;
use crate::cuda::status::{Result, Status, require};
use crate::cuda::streams::Work;
use crate::cuda::table::Handle;

/// `CU_MEMHOSTALLOC_PORTABLE`, `_DEVICEMAP` and `_WRITECOMBINED`.
const HOST_ALLOC_FLAGS: c_uint = 0b111;
/// Allocations are aligned to this, so each takes up a multiple of it.
const ALIGNMENT: usize = 256;

fn free_bytes(machine: &Machine, device: usize) -> usize {
    let sizes = machine.memory.sizes(|owner| owner == device);
    let used = sizes.map(|bytes| bytes.next_multiple_of(ALIGNMENT)).sum();
    SETTINGS.devices[device].bytes.saturating_sub(used)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Code {
    in_context(Driver, "cuMemGetInfo_v2", |machine, device| {
        put(free, free_bytes(machine, device))?;
        put(total, SETTINGS.devices[device].bytes)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(pointer: Out<usize>, bytes: usize) -> Code {
    in_context(Driver, "cuMemAlloc_v2", |machine, device| {
        let pointer = non_null(pointer)?;
        require!(bytes > 0, InvalidValue, "cannot allocate 0 bytes");
        machine.failures.allow_allocation()?;
        if bytes > free_bytes(machine, device) {
            return Err(Status::OutOfMemory.into());
        }
        pointer.write(machine.memory.allocate(device, bytes)?);
        machine.count(device, |counters| {
            counters.allocations += 1;
            counters.allocated_bytes += bytes as u64;
        });
        Ok(())
    })
}

/// CUDA says only that this "may" synchronise, so here it does not. Pending work that names the
/// memory runs just after the memory has gone, and faults if it does touch it.
#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(pointer: usize) -> Code {
    in_context(Driver, "cuMemFree_v2", |machine, device| {
        let freed = machine.memory.free(device, pointer)?;
        machine.run_until(machine.queues.users(&freed))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(pointer: Out<usize>, bytes: usize, flags: c_uint) -> Code {
    in_context(Driver, "cuMemHostAlloc", |machine, device| {
        let pointer = non_null(pointer)?;
        require!(bytes > 0, InvalidValue, "cannot allocate 0 bytes");
        require!(flags & !HOST_ALLOC_FLAGS == 0, InvalidValue, "unknown flags {flags:#x}");
        machine.failures.allow_allocation()?;
        pointer.write(machine.memory.allocate_pinned(device, bytes)?);
        Ok(())
    })
}

/// Wraps a copy or a fill of `bytes` bytes at each of the device's `addresses`. If there is
/// anything to do, `prepare` returns the job that does it.
fn transfer<J: FnOnce(&mut Memory) -> Result + Send + 'static>(
    name: &str,
    addresses: &[usize],
    bytes: usize,
    stream: Handle,
    prepare: impl FnOnce(&mut Machine, usize) -> Result<J>,
) -> Code {
    in_context(Driver, name, |machine, device| {
        machine.check_stream(device, stream)?;
        if bytes == 0 {
            return Ok(());
        }
        for &address in addresses {
            machine.memory.check(device, address, bytes)?;
        }
        let job = Box::new(prepare(machine, device)?);
        let work = Work { name: format!("queued {name}"), addresses: addresses.to_vec(), job };
        machine.enqueue(device, stream, work)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: usize,
    from: usize,
    bytes: usize,
    stream: Handle,
) -> Code {
    // SAFETY: The source holds `bytes` bytes: during the call if it is pageable, and until the
    // copy has run if it is pinned. It is read only then.
    let source = move || unsafe { slice::from_raw_parts(from as *const u8, bytes) };
    transfer("cuMemcpyHtoDAsync_v2", &[to], bytes, stream, |machine, device| {
        let is_pinned = machine.memory.check_host(from, bytes)?;
        let staged = (!is_pinned).then(|| source().to_vec());
        machine.count(device, |counters| {
            counters.uploads += 1;
            counters.uploaded_bytes += bytes as u64;
        });
        Ok(move |memory: &mut Memory| {
            let source = staged.as_deref().unwrap_or_else(|| source());
            memory.bytes(device, to, bytes).map(|to| to.copy_from_slice(source))
        })
    })
}

/// CUDA says only that a copy to pageable memory "might" be synchronous, so here it is not.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: usize,
    from: usize,
    bytes: usize,
    stream: Handle,
) -> Code {
    transfer("cuMemcpyDtoHAsync_v2", &[from], bytes, stream, |machine, device| {
        machine.memory.check_host(to, bytes)?;
        machine.count(device, |counters| {
            counters.downloads += 1;
            counters.downloaded_bytes += bytes as u64;
        });
        Ok(move |memory: &mut Memory| {
            let source = memory.bytes(device, from, bytes)?;
            // SAFETY: The destination has room for `bytes` bytes until the copy has run.
            unsafe { (to as *mut u8).copy_from_nonoverlapping(source.as_ptr(), bytes) };
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: Handle) -> Code {
    transfer("cuMemcpyDtoDAsync_v2", &[to, from], bytes, stream, |machine, device| {
        require!(to.abs_diff(from) >= bytes, InvalidValue, "the source overlaps the destination");
        machine.count(device, |counters| {
            counters.device_copies += 1;
            counters.copied_bytes += bytes as u64;
        });
        Ok(move |memory: &mut Memory| {
            let source = memory.bytes(device, from, bytes)?.to_vec();
            memory.bytes(device, to, bytes).map(|to| to.copy_from_slice(&source))
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(to: usize, value: c_uchar, bytes: usize, stream: Handle) -> Code {
    transfer("cuMemsetD8Async", &[to], bytes, stream, |_, device| {
        Ok(move |memory: &mut Memory| memory.bytes(device, to, bytes).map(|to| to.fill(value)))
    })
}
