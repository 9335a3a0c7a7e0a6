//! Points in a stream, for ordering and timing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::backend::Handle;
use crate::internal::ContextExt;
use crate::{Context, Error, Result, Stream};

/// A point in a stream's work. One that was never recorded counts as having happened.
///
/// ```
/// use gpu_driver::{Context, DeviceBuffer, Event};
///
/// let context = Context::current()?;
/// let (start, end) = (Event::new(&context)?, Event::new(&context)?);
/// start.record(context.default_stream())?;
/// DeviceBuffer::<f32>::zeros(&context, 1 << 20)?;
/// end.record(context.default_stream())?;
/// println!("zeroing took {:?}", end.elapsed_since(&start)?);
/// # Ok::<(), gpu_driver::Error>(())
/// ```
#[derive(Debug)]
pub struct Event {
    context: Context,
    handle: Handle,
    recorded: AtomicBool,
}

impl Event {
    /// A new event, not yet recorded.
    pub fn new(context: &Context) -> Result<Self> {
        Self::create(context, true)
    }

    pub(crate) fn create(context: &Context, timed: bool) -> Result<Self> {
        let handle = context.backend().create_event(timed)?;
        Ok(Self { context: context.clone(), handle, recorded: AtomicBool::new(false) })
    }

    /// The context that the event belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Moves the event to the end of what `stream` has queued.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        self.context.check_same_device(stream.context())?;
        // SAFETY: both are alive, and are this back end's.
        unsafe { self.context.backend().record(self.handle, stream.handle()) }?;
        self.recorded.store(true, Ordering::Release);
        Ok(())
    }

    /// Waits until the event has happened.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is alive, and is this back end's.
        unsafe { self.context.backend().synchronize_event(self.handle) }
    }

    /// Waits for both events, and gives the device's time from `start` to this one: zero if this
    /// one came first.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        self.context.check_same_device(&start.context)?;
        for event in [start, self] {
            if !event.recorded.load(Ordering::Acquire) {
                return Err(Error::EventNotRecorded);
            }
            event.synchronize()?;
        }
        // SAFETY: both are this back end's and have happened, and users get only timed events.
        unsafe { self.context.backend().elapsed(start.handle, self.handle) }
    }

    pub(crate) fn handle(&self) -> Handle {
        self.handle
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner.
        unsafe { self.context.backend().destroy_event(self.handle) }
    }
}
