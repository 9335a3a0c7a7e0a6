//! Scratch space that a thread keeps from one search to the next.

use std::cell::Cell;
use std::thread::LocalKey;

/// A thread's cached scratch space. It is empty while that is in use.
pub type Cache<T> = Cell<Option<Box<T>>>;

/// Runs `body` with the scratch space in `cache`, and puts that back if it `is_worth_keeping`.
///
/// A nested call, as from a filter that itself searches, gets new scratch space.
#[inline]
pub fn with_cached<T: Default, R>(
    cache: &'static LocalKey<Cache<T>>,
    is_worth_keeping: impl FnOnce(&T) -> bool,
    body: impl FnOnce(&mut T) -> R,
) -> R {
    // `try_with` fails only while the thread is ending.
    let cached = cache.try_with(Cell::take).unwrap_or(None);
    let mut scratch = cached.unwrap_or_default();
    let result = body(&mut scratch);
    if is_worth_keeping(&scratch) {
        let _ = cache.try_with(|cache| cache.set(Some(scratch)));
    }
    result
}
