//! Queues of device work.

use std::ffi::c_void;
use std::sync::Arc;

use crate::backend::Handle;
use crate::internal::ContextExt;
use crate::{Context, Event, Result};

/// A queue whose work runs in order. On the CPU, work is done by the time it is queued.
///
/// Clones are the same queue. Dropping the last one lets queued work finish.
///
/// ```
/// use gpu_driver::{Context, DeviceBuffer, Stream};
///
/// let context = Context::current()?;
/// let (stream, mut buffer) = (Stream::new(&context)?, DeviceBuffer::new(&context, 2)?);
/// buffer.as_slice_mut().copy_from_host(&[1, 2], &stream)?;
/// // This reads on the default stream, which the buffer makes wait for the copy.
/// assert_eq!(buffer.to_vec()?, [1, 2]);
/// # Ok::<(), gpu_driver::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stream(Arc<Queue>);

#[derive(Debug)]
struct Queue {
    context: Context,
    handle: Handle,
}

impl Stream {
    /// A new queue, which runs beside the device's other streams.
    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self::adopt(context, context.backend().create_stream()?))
    }

    pub(crate) fn adopt(context: &Context, handle: Handle) -> Self {
        Self(Arc::new(Queue { context: context.clone(), handle }))
    }

    /// The context that the stream belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Waits for all that is queued, and reports any failure in it.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive, and is this back end's.
        unsafe { self.context().backend().synchronize_stream(self.handle()) }
    }

    /// Makes the work queued from now on wait until `event` has happened. The host does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.context().check_same_device(event.context())?;
        // SAFETY: both are alive, and are this back end's.
        unsafe { self.context().backend().wait(self.handle(), event.handle()) }
    }

    /// Makes the work queued from now on wait until all that `earlier` has queued is done.
    pub(crate) fn wait_for_stream(&self, earlier: &Self) -> Result<()> {
        if self == earlier {
            return Ok(());
        }
        let event = Event::create(self.context(), false)?;
        event.record(earlier)?;
        self.wait(&event)
    }

    /// Makes another library's stream wait for all that this one has queued. The host does not wait.
    ///
    /// # Safety
    ///
    /// `later` is a live `CUstream` of this device, or one of CUDA's names for a default stream.
    pub unsafe fn hand_over_to(&self, later: *mut c_void) -> Result<()> {
        let event = Event::create(self.context(), false)?;
        event.record(self)?;
        // SAFETY: the event is alive and is this back end's, and the caller vouches for the stream.
        unsafe { self.context().backend().wait(Handle(later), event.handle()) }
    }

    /// Makes this stream wait for all that another library's has queued. The host does not wait.
    ///
    /// # Safety
    ///
    /// As for [`hand_over_to`](Self::hand_over_to).
    pub unsafe fn take_over_from(&self, earlier: *mut c_void) -> Result<()> {
        let event = Event::create(self.context(), false)?;
        // SAFETY: the event is alive and is this back end's, and the caller vouches for the stream.
        unsafe { self.context().backend().record(event.handle(), Handle(earlier)) }?;
        self.wait(&event)
    }

    pub(crate) fn is_sole_owner(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// The `CUstream`, or null on the CPU.
    #[inline]
    pub fn as_raw(&self) -> *mut c_void {
        self.handle().0
    }

    #[inline]
    pub(crate) fn handle(&self) -> Handle {
        self.0.handle
    }
}

impl PartialEq for Stream {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner.
        unsafe { self.context.backend().destroy_stream(self.handle) }
    }
}
