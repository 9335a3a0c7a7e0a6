//! What the handles of an array share: its memory, or the work that will fill that.
//!
//! Shared memory is reached only under its lock, so handles may be used from any number of threads.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{
    Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak,
};

use smallvec::SmallVec;

use super::deferral::Node;
use crate::driver::DeviceBuffer;
use crate::driver::internal::SliceExt;
use crate::driver::internal::SliceMutExt;
use crate::driver::internal::{ForeignMemory, lock};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::{Bytes, BytesMut, Cpu};
use crate::module::DeviceState;

/// Enough for a 4 × 4 matrix of `f64`.
pub(super) const MAX_INLINE_BYTES: usize = 128;

pub(super) struct Storage {
    pub device: &'static DeviceState,
    /// The elements of a `bool` array are all 0 or 1.
    memory: Slot,
    /// Keeps a writer apart from other users of the memory, while their work runs or is queued.
    access: RwLock<()>,
    state: Mutex<State>,
    /// These mirror `state`, so that the common case need not lock it.
    has_error: AtomicBool,
    has_readers: AtomicBool,
}

/// Filling a `OnceLock` costs a small operation a tenth of its time, so only pending arrays have one.
enum Slot {
    Ready(Memory),
    Pending(OnceLock<Memory>),
    Inline(InlineBytes),
}

/// A small host array's elements, which are kept in the storage itself to save an allocation.
#[repr(C, align(16))]
struct InlineBytes {
    /// Zeroed once it is in place, so that it is not copied there.
    bytes: UnsafeCell<MaybeUninit<[u8; MAX_INLINE_BYTES]>>,
    len: usize,
}

// SAFETY: the bytes are reached only as the other kinds of memory are, under the storage's lock.
unsafe impl Sync for InlineBytes {}
// A panic leaves only plain bytes behind, as it does in a buffer.
impl std::panic::RefUnwindSafe for InlineBytes {}

impl InlineBytes {
    #[inline(always)]
    fn as_ptr(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.bytes.get().cast(), self.len)
    }
}

impl Slot {
    /// The memory, unless it is pending or inline.
    #[inline(always)]
    fn get(&self) -> Option<&Memory> {
        match self {
            Self::Ready(memory) => Some(memory),
            Self::Pending(memory) => memory.get(),
            Self::Inline(_) => None,
        }
    }
}

pub(super) enum Memory {
    Owned(DeviceBuffer<u8>),
    /// Its owner may write it at any time.
    Foreign(Box<ForeignMemory>),
    /// A slice that a typed expression borrows. It is valid only while that may be used, and one that
    /// is being dropped may outlive it.
    Borrowed(MaybeUninit<Bytes<'static>>),
}

#[derive(Default)]
struct State {
    node: Option<Arc<Node>>,
    /// The pending arrays that read this one. A node is dropped when its array is dropped or
    /// computed.
    readers: Vec<(Weak<Storage>, Weak<Node>)>,
    /// The live exports, through which another library may be writing the memory.
    exports: usize,
    /// The error of an operator, which had no way to return it. Every later use of the array
    /// returns it.
    error: Option<Box<ArrOgpuErr>>,
}

/// The result of [`Storage::add_reader`].
pub(super) struct ReaderStatus {
    /// Whether the memory is foreign or exported, and so may be written without our knowledge.
    pub is_volatile: bool,
    pub is_first: bool,
}

impl Storage {
    #[inline(always)]
    pub fn with_memory(device: &'static DeviceState, memory: Memory) -> Arc<Self> {
        Self::new(device, Slot::Ready(memory), None)
    }

    /// `len` bytes that `fill` writes. The device is the CPU, and they fit [`MAX_INLINE_BYTES`].
    #[inline(always)]
    pub fn inline(
        device: &'static DeviceState,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Arc<Self> {
        assert!(len <= MAX_INLINE_BYTES && !device.context.device().is_gpu());
        let bytes = UnsafeCell::new(MaybeUninit::uninit());
        let storage = Self::new(device, Slot::Inline(InlineBytes { bytes, len }), None);
        if let Slot::Inline(inline) = &storage.memory {
            // SAFETY: nothing else has the storage yet.
            let bytes = unsafe { &mut *inline.bytes.get() };
            fill(&mut bytes.write([0; MAX_INLINE_BYTES])[..len]);
        }
        storage
    }

    pub fn pending(device: &'static DeviceState, node: Node) -> Arc<Self> {
        Self::new(device, Slot::Pending(OnceLock::new()), Some(Arc::new(node)))
    }

    #[inline(always)]
    fn new(device: &'static DeviceState, memory: Slot, node: Option<Arc<Node>>) -> Arc<Self> {
        // Allocating first lets the fields be written in place.
        let storage = Arc::<Self>::new_uninit();
        // SAFETY: the `Arc` is new, so nothing shares it.
        let place = unsafe { &mut *Arc::as_ptr(&storage).cast_mut() };
        place.write(Self {
            device,
            memory,
            access: RwLock::new(()),
            state: Mutex::new(State { node, ..State::default() }),
            has_error: false.into(),
            has_readers: false.into(),
        });
        // SAFETY: it has just been written.
        unsafe { storage.assume_init() }
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        matches!(&self.memory, Slot::Pending(memory) if memory.get().is_none())
    }

    pub fn is_owned(&self) -> bool {
        matches!(self.memory, Slot::Inline(_))
            || matches!(self.memory.get(), Some(Memory::Owned(_)))
    }

    /// The work that gives the elements, unless it is done.
    #[inline]
    pub fn node(&self) -> Option<Arc<Node>> {
        if self.is_pending() { lock(&self.state).node.clone() } else { None }
    }

    /// Takes the node's result, unless another thread was quicker, and drops the node with its
    /// arguments.
    pub fn complete(&self, buffer: DeviceBuffer<u8>) {
        if let Slot::Pending(memory) = &self.memory {
            let _ = memory.set(Memory::Owned(buffer));
        }
        let node = lock(&self.state).node.take();
        // Dropping it may call a foreign deleter, which must not find a lock held.
        drop(node);
    }

    /// The memory, with no lock. Pending elements have none.
    #[inline(always)]
    fn all_bytes(&self) -> Option<Bytes<'_>> {
        if let Slot::Inline(inline) = &self.memory {
            // SAFETY: only the CPU has inline memory, and whoever uses the result holds the lock.
            return Some(unsafe { Bytes::from_host_parts(&self.device.context, inline.as_ptr()) });
        }
        Some(match self.memory.get()? {
            Memory::Owned(buffer) => buffer.as_slice(),
            Memory::Foreign(memory) => memory.as_slice(),
            // SAFETY: it was initialised, and an array that is in use keeps it borrowed.
            Memory::Borrowed(bytes) => unsafe { bytes.assume_init_ref() }.clone(),
        })
    }

    pub fn byte_len(&self) -> usize {
        self.all_bytes().map_or(0, |bytes| bytes.len())
    }

    pub fn address(&self) -> usize {
        self.all_bytes().map_or(0, |bytes| bytes.address())
    }

    /// A part of the memory, which has been computed.
    ///
    /// # Safety
    ///
    /// Nothing writes it while the result is in use.
    #[inline]
    pub unsafe fn bytes(&self, range: Range<usize>) -> Result<Bytes<'_>> {
        Ok(self.all_bytes().expect("an array is computed before it is read").slice(range)?)
    }

    /// # Safety
    ///
    /// The memory is writable, and nothing else uses this part while the result is in use.
    #[inline]
    pub unsafe fn bytes_mut(&self, range: Range<usize>) -> Result<BytesMut<'_>> {
        // SAFETY: both are the caller's promise.
        unsafe { Ok(BytesMut::assume_exclusive(self.bytes(range)?)) }
    }

    /// Takes the read lock without waiting. It fails unless the memory is on the host and computed.
    #[inline(always)]
    pub fn try_read(&self) -> Option<ReadGuard<'_>> {
        let guard = self.access.try_read().ok()?;
        Some(ReadGuard { bytes: self.host_bytes()?, _guard: Some(guard) })
    }

    /// [`try_read`](Self::try_read), without the lock.
    ///
    /// # Safety
    ///
    /// Nothing writes the memory while the result lives.
    #[inline(always)]
    pub unsafe fn read_unlocked(&self) -> Option<ReadGuard<'_>> {
        Some(ReadGuard { bytes: self.host_bytes()?, _guard: None })
    }

    /// Takes the write lock without waiting. It also fails if pending work has yet to read the memory.
    #[inline(always)]
    pub fn try_write(&self) -> Option<WriteGuard<'_>> {
        let guard = self.access.try_write().ok()?;
        self.host_bytes()?;
        let is_read = self.has_readers.load(Acquire) && !self.readers().is_empty();
        (!is_read).then_some(WriteGuard { storage: self, _guard: guard })
    }

    #[inline(always)]
    fn host_bytes(&self) -> Option<&[u8]> {
        if self.has_error.load(Acquire) { None } else { self.all_bytes()?.as_host() }
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.has_error.load(Acquire) { self.held_error() } else { Ok(()) }
    }

    #[cold]
    fn held_error(&self) -> Result<()> {
        match &lock(&self.state).error {
            Some(error) => Err(ArrOgpuErr::clone(error)),
            None => Ok(()),
        }
    }

    pub fn replace_error(&self, error: Option<ArrOgpuErr>) -> Option<ArrOgpuErr> {
        let mut state = lock(&self.state);
        self.has_error.store(error.is_some(), Release);
        std::mem::replace(&mut state.error, error.map(Box::new)).map(|error| *error)
    }

    pub fn add_reader(&self, reader: &Arc<Self>, node: &Arc<Node>) -> ReaderStatus {
        let mut state = lock(&self.state);
        let is_volatile =
            state.exports > 0 || matches!(self.memory.get(), Some(Memory::Foreign(_)));
        // Dead readers are removed only when the list is full, which keeps the amortised cost
        // constant.
        if state.readers.len() == state.readers.capacity() {
            state.readers.retain(|(_, node)| node.strong_count() > 0);
            let live = state.readers.len();
            state.readers.reserve(live);
        }
        while state.readers.pop_if(|(_, node)| node.strong_count() == 0).is_some() {}
        let is_first = state.readers.is_empty();
        state.readers.push((Arc::downgrade(reader), Arc::downgrade(node)));
        self.has_readers.store(true, Release);
        ReaderStatus { is_volatile, is_first }
    }

    /// The arrays that may still have to read this one.
    #[inline]
    pub fn readers(&self) -> Vec<Weak<Self>> {
        if !self.has_readers.load(Acquire) {
            return Vec::new();
        }
        let mut state = lock(&self.state);
        state.readers.retain(|(_, node)| node.strong_count() > 0);
        self.has_readers.store(!state.readers.is_empty(), Release);
        state.readers.iter().map(|(reader, _)| reader.clone()).collect()
    }

    pub fn count_export(&self, change: isize) {
        let mut state = lock(&self.state);
        state.exports = state.exports.wrapping_add_signed(change);
    }
}

/// Host memory that no other thread writes meanwhile.
pub(super) struct ReadGuard<'a> {
    bytes: &'a [u8],
    _guard: Option<RwLockReadGuard<'a, ()>>,
}

impl ReadGuard<'_> {
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.bytes
    }
}

/// Host memory that no other thread uses meanwhile.
pub(super) struct WriteGuard<'a> {
    storage: &'a Storage,
    _guard: RwLockWriteGuard<'a, ()>,
}

impl WriteGuard<'_> {
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        Cpu::read(&self.all())
    }

    /// # Safety
    ///
    /// The memory is writable, and is not read meanwhile through another storage of the same foreign memory.
    #[inline(always)]
    pub unsafe fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the lock keeps out the users of this storage, and the caller the rest.
        Cpu::write(unsafe { BytesMut::assume_exclusive(self.all()) })
    }

    #[inline(always)]
    fn all(&self) -> Bytes<'_> {
        self.storage.all_bytes().expect("it was computed when it was locked")
    }
}

/// Access to the memory of several arrays, of which one may be written.
pub(super) struct Locks<'a>(SmallVec<[(&'a Storage, Guard<'a>); 4]>);

#[allow(dead_code, reason = "a guard is only held")]
enum Guard<'a> {
    Read(RwLockReadGuard<'a, ()>),
    Write(RwLockWriteGuard<'a, ()>),
}

impl<'a> Locks<'a> {
    /// They are taken in the order of their addresses, and no thread holds two sets, so they cannot
    /// deadlock.
    #[inline]
    pub fn new(read: impl IntoIterator<Item = &'a Storage>, written: Option<&'a Storage>) -> Self {
        let mut all = SmallVec::<[&Storage; 4]>::new();
        read.into_iter().chain(written).for_each(|storage| all.push(storage));
        if all.len() > 1 {
            all.sort_unstable_by_key(|&storage| std::ptr::from_ref(storage));
            all.dedup_by_key(|storage| std::ptr::from_ref(*storage));
        }
        let guard = |storage: &'a Storage| {
            if written.is_some_and(|written| std::ptr::eq(written, storage)) {
                Guard::Write(storage.access.write().unwrap_or_else(PoisonError::into_inner))
            } else {
                Guard::Read(storage.access.read().unwrap_or_else(PoisonError::into_inner))
            }
        };
        let mut locks = Self(SmallVec::new());
        all.iter().for_each(|&storage| locks.0.push((storage, guard(storage))));
        locks
    }

    /// A part of the memory of one of the arrays.
    #[inline]
    pub fn bytes(&self, storage: &Storage, range: Range<usize>) -> Result<Bytes<'_>> {
        let held = self.0.iter().find(|(held, _)| std::ptr::eq(*held, storage));
        // SAFETY: other threads need the lock to write, and this one calls `bytes_mut` only for parts
        // that it does not read.
        unsafe { held.expect("what is read is locked").0.bytes(range) }
    }
}
