//! Device memory that another library allocated.

use std::cell::RefCell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError};

use super::DeviceSlice;
use super::history::StreamHistory;
use crate::Context;

type Deleter = Box<dyn FnOnce() + Send>;

/// Someone else's memory, whose uses are ordered across streams like a buffer's. Dropping it waits
/// for the work that is queued on it, and then calls its deleter.
pub struct ForeignMemory {
    context: Context,
    start: *mut u8,
    len: usize,
    history: StreamHistory,
    /// The mutex only makes it `Sync`.
    deleter: Mutex<Option<Deleter>>,
}

// SAFETY: the pointer is only lent out as a `DeviceSlice`, under the contract of `new`.
unsafe impl Send for ForeignMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for ForeignMemory {}

impl ForeignMemory {
    /// # Safety
    ///
    /// `start` is not null, and has `len` initialised bytes of the context's device behind it until
    /// `deleter` is called. Nothing else writes them while a slice of them is in use.
    pub unsafe fn new(context: &Context, start: *mut u8, len: usize, deleter: Deleter) -> Self {
        let deleter = Mutex::new(Some(deleter));
        Self { context: context.clone(), start, len, history: StreamHistory::default(), deleter }
    }

    /// Borrows all of the bytes.
    pub fn as_slice(&self) -> DeviceSlice<'_, u8> {
        let history = self.context.device().is_gpu().then_some(&self.history);
        // SAFETY: the contract of `new` is that of `from_parts`, and `self` is borrowed.
        unsafe { DeviceSlice::from_parts(self.context.clone(), self.start, self.len, history) }
    }
}

impl Drop for ForeignMemory {
    fn drop(&mut self) {
        self.history.synchronize();
        let deleter = self.deleter.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(deleter) = deleter.take() {
            call_without_nesting(deleter);
        }
    }
}

/// Calls `deleter`, or queues it if another is running on this thread. A deleter may drop more
/// foreign memory, as when two libraries have lent it back and forth in a loop, and nested calls
/// would overflow the stack.
fn call_without_nesting(deleter: Deleter) {
    thread_local! {
        /// The deleters that wait for the running one; `None` if none is running. It has no
        /// destructor, so it is still usable while the thread exits.
        static QUEUED: RefCell<Option<ManuallyDrop<Vec<Deleter>>>> = const { RefCell::new(None) };
    }
    struct ClearQueueOnDrop;
    impl Drop for ClearQueueOnDrop {
        fn drop(&mut self) {
            drop(QUEUED.take().map(ManuallyDrop::into_inner));
        }
    }

    let mut next = Some(deleter);
    QUEUED.with_borrow_mut(|queued| match queued {
        Some(queued) => queued.extend(next.take()),
        None => *queued = Some(ManuallyDrop::default()),
    });
    if next.is_none() {
        return;
    }
    let _clear = ClearQueueOnDrop;
    while let Some(deleter) = next {
        deleter();
        next = QUEUED.with_borrow_mut(|queued| queued.as_mut()?.pop());
    }
}

impl fmt::Debug for ForeignMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ForeignMemory({} bytes on {})", self.len, self.context.device())
    }
}
