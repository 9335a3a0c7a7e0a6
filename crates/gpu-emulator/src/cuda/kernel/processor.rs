//! Runs single threads of a launch, and decides which memory they may touch.

use std::ops::Range;

use super::fiber;
use super::launch::{Launch, coordinates, volume};
use super::mailbox::{Description, Kind, Request, WINDOWS, Window};
use crate::cuda::memory::{Memory, poison};
use crate::cuda::status::{Result, violation};

/// The windows onto the stacks and shared memory, which are never replaced.
const FIXED_WINDOWS: usize = 2;

/// There is only one at a time, as it borrows the machine's memory. That gives it the sole use of
/// the stacks, the mailbox and shared memory.
pub struct Processor<'a> {
    kernel: Description,
    memory: &'a mut Memory,
    device: usize,
    coordinates: Vec<[u32; 3]>,
    /// The stack pointer of each thread that has started and not yet exited.
    fibers: Vec<Option<usize>>,
    /// Fibers whose thread has exited. Without barriers, one fiber runs the whole grid.
    idle: Vec<usize>,
    stacks_used: usize,
    windows_opened: usize,
}

impl<'a> Processor<'a> {
    pub fn new(
        launch: &'a Launch,
        arguments: &'a [*const u128],
        memory: &'a mut Memory,
        device: usize,
    ) -> Self {
        let kernel = launch.kernel.description;
        let threads = volume(launch.block);
        // SAFETY: The launch keeps the module loaded, and no thread is running.
        let mailbox = unsafe { &mut *kernel.mailbox };
        mailbox.grid_size = launch.grid;
        mailbox.block_size = launch.block;
        mailbox.arguments = arguments.as_ptr();
        mailbox.switch = Some(fiber::switch);
        mailbox.windows = Default::default();
        mailbox.windows[0] = window(fiber::stacks());
        mailbox.windows[1] = window(kernel.shared_start..kernel.shared_end);
        Self {
            kernel,
            memory,
            device,
            coordinates: (0..threads).map(|thread| coordinates(thread, launch.block)).collect(),
            fibers: vec![None; threads],
            idle: Vec::new(),
            stacks_used: 0,
            windows_opened: 0,
        }
    }

    pub fn begin_block(&mut self, block: [u32; 3]) {
        let Description { mailbox, shared_start: start, shared_end: end, .. } = self.kernel;
        // SAFETY: Both are in the module's writable data, and no thread is running.
        unsafe {
            (*mailbox).block = block;
            poison(std::slice::from_raw_parts_mut(start as *mut u8, end - start));
        }
    }

    /// Runs a thread until it exits or has to wait for others. `reply` answers its last request.
    pub fn resume(&mut self, thread: usize, lane: usize, reply: u64) -> Result<Request> {
        let mailbox = self.kernel.mailbox;
        let existing = self.fibers[thread].take().or_else(|| self.idle.pop());
        let mut fiber = existing.unwrap_or_else(|| {
            self.stacks_used += 1;
            // SAFETY: The stacks are this processor's alone, and it has not used this one.
            unsafe { fiber::start(self.stacks_used - 1, self.kernel.entry) }
        });
        loop {
            // SAFETY: The fiber is new or suspended. It uses the mailbox only during the switch,
            // and leaves a request and its stack pointer there before it switches back.
            let request = unsafe {
                (*mailbox).thread = self.coordinates[thread];
                (*mailbox).lane = lane;
                (*mailbox).reply = reply;
                fiber::switch(&raw mut (*mailbox).scheduler, fiber);
                fiber = (*mailbox).fiber;
                (*mailbox).request
            };
            match request.kind {
                Kind::Exit => self.idle.push(fiber),
                Kind::Barrier | Kind::Vote | Kind::Shuffle => self.fibers[thread] = Some(fiber),
                _ => {
                    let origin = self.coordinates[thread];
                    self.serve(request)
                        .map_err(|error| error.within(&format!("thread {origin:?}")))?;
                    continue;
                }
            }
            return Ok(request);
        }
    }

    /// Admits an access that lies outside the open windows, or explains a fault.
    fn serve(&mut self, Request { kind, line, operand, value, .. }: Request) -> Result {
        let (address, bytes) = (value as usize, operand as usize);
        let constants = self.kernel.module_start..self.kernel.mailbox as usize;
        let verb = match kind {
            Kind::Read if constants.contains(&address) => return Ok(()),
            Kind::Read => "reading",
            Kind::Write => "writing",
            Kind::Misaligned => violation!(MisalignedAddress, "line {line}: a misaligned access"),
            Kind::BadIndex => violation!(IllegalAddress, "line {line}: an index is out of bounds"),
            Kind::BadArithmetic => violation!(
                LaunchFailed,
                "line {line}: a signed overflow, a division by zero or too long a shift"
            ),
            _ => violation!(LaunchFailed, "line {line}: a trap"),
        };
        let allocation = self.memory.expose(self.device, address, bytes);
        let allocation = allocation.map_err(|error| error.within(verb))?;
        let slot = FIXED_WINDOWS + self.windows_opened % (WINDOWS - FIXED_WINDOWS);
        self.windows_opened += 1;
        // SAFETY: The mailbox is live, and no thread is running.
        unsafe { (*self.kernel.mailbox).windows[slot] = window(allocation) };
        Ok(())
    }
}

fn window(range: Range<usize>) -> Window {
    Window { start: range.start, bytes: range.len() }
}
