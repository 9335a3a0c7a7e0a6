//! Device memory that another library allocated.

use std::cell::RefCell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError};

use super::DeviceSlice;
use super::history::History;
use crate::Context;

type Deleter = Box<dyn FnOnce() + Send>;

/// Someone else's memory, whose uses are ordered across streams like a buffer's. Dropping it waits
/// for the work that is queued on it, and then calls its deleter.
#[doc(hidden)]
pub struct ForeignMemory {
    context: Context,
    start: *mut u8,
    len: usize,
    history: History,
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
        Self { context: context.clone(), start, len, history: History::default(), deleter }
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
        self.history.drain();
        let deleter = self.deleter.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(deleter) = deleter.take() {
            call_in_turn(deleter);
        }
    }
}

/// A deleter may drop more foreign memory, as when two libraries have lent it to and fro in a loop. Nested
/// calls would overflow the stack, so those deleters wait for the one that is running.
fn call_in_turn(deleter: Deleter) {
    thread_local! {
        /// Those behind this thread's running deleter. It needs no drop, so it works while the thread ends too.
        static WAITING: RefCell<Option<ManuallyDrop<Vec<Deleter>>>> = const { RefCell::new(None) };
    }
    struct Turn;
    impl Drop for Turn {
        fn drop(&mut self) {
            drop(WAITING.take().map(ManuallyDrop::into_inner));
        }
    }

    let mut next = Some(deleter);
    WAITING.with_borrow_mut(|waiting| match waiting {
        Some(waiting) => waiting.extend(next.take()),
        None => *waiting = Some(ManuallyDrop::default()),
    });
    let _turn = next.is_some().then(|| Turn);
    while let Some(deleter) = next {
        deleter();
        next = WAITING.with_borrow_mut(|waiting| waiting.as_mut()?.pop());
    }
}

impl fmt::Debug for ForeignMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ForeignMemory({} bytes on {})", self.len, self.context.device())
    }
}
