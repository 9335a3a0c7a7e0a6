//! Bounds the memory that only pending work keeps alive.
//!
//! A loop that collects `f(block)` for one new block after another would otherwise keep every block.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use super::still_pending;
use crate::core::storage::Storage;
use crate::driver::internal::lock;

/// The budget is this many bytes, or this many arrays of the current size if that is more, so that
/// work on large arrays still fuses.
const BUDGET_BYTES: usize = 32 << 20;
const BUDGET_ARRAYS: usize = 6;
/// Smaller arrays are not worth tracking.
const SMALLEST_BYTES: usize = 16 << 10;

static PINNED: Mutex<Pinned> = Mutex::new(Pinned { arrays: VecDeque::new(), new_bytes: 0 });

struct Pinned {
    /// Those with pending readers, the oldest first.
    arrays: VecDeque<Weak<Storage>>,
    /// The bytes added since the last sweep.
    new_bytes: usize,
}

/// Records that pending work now reads `storage`, and computes the oldest such work if there is too much.
pub(super) fn track(storage: &Arc<Storage>) {
    let bytes = storage.byte_len();
    if bytes < SMALLEST_BYTES {
        return;
    }
    // In a forked child, the lock may be held by a thread that is not there.
    let Ok(mut pinned) = PINNED.try_lock() else { return };
    let budget = BUDGET_BYTES.max(bytes.saturating_mul(BUDGET_ARRAYS));
    pinned.arrays.push_back(Arc::downgrade(storage));
    pinned.new_bytes += bytes;
    // A sweep takes time in proportion to the list's length, so a long one is swept less often.
    if pinned.new_bytes < (budget / 4).max(pinned.arrays.len() * SMALLEST_BYTES / 4) {
        return;
    }
    pinned.new_bytes = 0;
    let mut arrays = std::mem::take(&mut pinned.arrays);
    drop(pinned);

    sweep(&mut arrays, budget);
    let mut pinned = lock(&PINNED);
    arrays.append(&mut pinned.arrays);
    pinned.arrays = arrays;
}

fn sweep(arrays: &mut VecDeque<Weak<Storage>>, budget: usize) {
    let mut seen = std::collections::HashSet::new();
    arrays.retain(|array| {
        array.upgrade().is_some_and(|storage| storage.has_pending_readers())
            && seen.insert(array.as_ptr())
    });
    let mut kept_bytes = 0;
    for storage in arrays.iter().rev().filter_map(Weak::upgrade).filter(is_only_read) {
        kept_bytes += storage.byte_len();
        if kept_bytes > budget {
            // A reader with more elements than this array has bytes is left pending, since
            // computing it would take more memory than it frees. One that fails stays pending too,
            // and returns the error when it is read.
            let _ = storage.evaluate_readers(storage.byte_len());
        }
    }
}

/// Whether pending nodes hold all the handles but the caller's.
fn is_only_read(storage: &Arc<Storage>) -> bool {
    // A node is listed once for each argument that is this array.
    let readers = storage.readers().iter().filter(|reader| still_pending(reader).is_some()).count();
    Arc::strong_count(storage) <= readers + 1
}
