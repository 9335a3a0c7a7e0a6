//! The state of the emulated computer: its devices, and all that lives on them.

use std::cell::Cell;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use super::kernel::{Kernel, Module};
use super::memory::Memory;
use super::settings::SETTINGS;
use super::status::{Library, Result, Status, require, violation};
use super::streams::{Queues, Step, StreamPosition, Work};
use super::table::{Handle, Table, new_handle};
use crate::Counters;

thread_local! {
    /// The device whose primary context is current on this thread.
    pub static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

pub struct Machine {
    pub initialized: bool,
    pub devices: Vec<Device>,
    pub memory: Memory,
    pub queues: Queues,
    pub streams: Table<()>,
    pub events: Table<Event>,
    pub modules: Table<Arc<Module>>,
    pub functions: Table<Function>,
    pub sessions: Table<Session>,
    pub failures: InjectedFailures,
    totals: Counters,
}

/// A device with its primary context, which is the only kind of context here.
pub struct Device {
    pub context: Handle,
    pub retained: usize,
    /// As in CUDA, a fault in queued work fails every later call in the context.
    fault: Option<Status>,
    counters: Counters,
}

pub struct Event {
    pub timed: bool,
    /// Where the event was last recorded, and when the stream got there.
    pub recorded: Option<(StreamPosition, Arc<OnceLock<Instant>>)>,
}

pub struct Function {
    pub module: Handle,
    pub kernel: Arc<Kernel>,
}

/// What a cuBLAS or cuSOLVER handle, or a cuFFT plan, stands for.
pub struct Session {
    pub library: Library,
    pub stream: Handle,
    pub plan: Plan,
}

/// The settings of a cuFFT plan.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    pub takes_a_work_area: bool,
    pub work_area: usize,
    /// Zero until the plan is made.
    pub kind: u32,
    pub len: i32,
    pub batch: i32,
}

/// The allocation failures that a test has asked for.
#[derive(Default)]
pub struct InjectedFailures {
    pub after: u64,
    pub count: u64,
    pub injected: u64,
}

impl InjectedFailures {
    /// Counts one allocation, and fails it if a test has asked for that.
    pub fn allow_allocation(&mut self) -> Result {
        if self.after > 0 {
            self.after -= 1;
        } else if self.injected < self.count {
            self.injected += 1;
            return Err(Status::OutOfMemory.into());
        }
        Ok(())
    }
}

impl Machine {
    pub fn lock() -> MutexGuard<'static, Self> {
        static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(|| Mutex::new(Machine::new()));
        MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn new() -> Self {
        let counters = Counters::default();
        let device = |_| Device { context: new_handle(), retained: 0, fault: None, counters };
        Self {
            initialized: false,
            devices: SETTINGS.devices.iter().map(device).collect(),
            memory: Memory::default(),
            queues: Queues::default(),
            streams: Table::new("stream"),
            events: Table::new("event"),
            modules: Table::new("module"),
            functions: Table::new("function"),
            sessions: Table::new("library handle"),
            failures: InjectedFailures::default(),
            totals: counters,
        }
    }

    pub fn check_initialized(&self) -> Result {
        require!(self.initialized, NotInitialized, "cuInit has not succeeded");
        Ok(())
    }

    /// The device of this thread's current context, unless that has been released or has faulted.
    pub fn current(&self) -> Result<usize> {
        self.check_initialized()?;
        let Some(device) = CURRENT.get() else {
            violation!(InvalidContext, "no context is current on this thread");
        };
        let Device { retained, fault, .. } = self.devices[device];
        require!(retained > 0, ContextIsDestroyed, "the current context has been released");
        fault.map_or(Ok(device), |status| Err(status.into()))
    }

    /// Destroys all that lives in the device's context.
    pub fn reset(&mut self, device: usize) {
        self.queues.discard(device);
        self.memory.free_all(device);
        self.streams.retain(|owner, _| owner != device);
        self.events.retain(|owner, _| owner != device);
        self.modules.retain(|owner, _| owner != device);
        self.functions.retain(|owner, _| owner != device);
        self.sessions.retain(|owner, _| owner != device);
        self.devices[device].fault = None;
    }

    pub fn check_stream(&mut self, device: usize, stream: Handle) -> Result {
        require!(stream != 0, InvalidHandle, "the null stream is not to be used");
        self.streams.get(device, stream).copied()
    }

    pub fn enqueue(&mut self, device: usize, stream: Handle, work: Work) -> Result {
        self.check_stream(device, stream)?;
        self.queues.push(device, stream, Step::Run(work));
        Ok(())
    }

    /// Runs all that must come before each of `points`, and nothing else.
    pub fn run_until(&mut self, points: impl IntoIterator<Item = StreamPosition>) -> Result {
        points.into_iter().for_each(|point| self.advance(point));
        self.memory.protect_all();
        self.current().map(drop)
    }

    fn advance(&mut self, point: StreamPosition) {
        while let Some((device, step)) = self.queues.take(point) {
            match step {
                Step::Await(earlier) => self.advance(earlier),
                Step::Run(work) => self.execute(device, work),
            }
        }
    }

    fn execute(&mut self, device: usize, work: Work) {
        if self.devices[device].fault.is_none()
            && let Err(error) = (work.job)(&mut self.memory)
        {
            // A bad address is an invalid value at the call, but an illegal address in queued work.
            self.devices[device].fault = Some(match error.status {
                Status::InvalidValue => Status::IllegalAddress,
                status => status,
            });
            self.report(Some(device), &work.name, &error.violation.unwrap_or_default());
        }
    }

    pub fn report(&mut self, device: Option<usize>, origin: &str, violation: &str) {
        self.count(device, |counters| counters.violations += 1);
        eprintln!("gpu-emulator: {origin}: {violation}");
    }

    pub fn count(&mut self, device: impl Into<Option<usize>>, update: impl Fn(&mut Counters)) {
        update(&mut self.totals);
        if let Some(device) = device.into() {
            update(&mut self.devices[device].counters);
        }
    }

    /// The counters of one device, or the totals.
    pub fn counters(&self, device: Option<usize>) -> Counters {
        let wanted = |owner| device.is_none_or(|device| device == owner);
        let running = match device {
            Some(device) => self.devices.get(device).map(|it| it.counters).unwrap_or_default(),
            None => self.totals,
        };
        Counters {
            live_allocations: self.memory.sizes(wanted).count() as u64,
            live_bytes: self.memory.sizes(wanted).sum::<usize>() as u64,
            live_streams: self.streams.count(wanted),
            live_events: self.events.count(wanted),
            live_handles: self.sessions.count(wanted),
            ..running
        }
    }
}
