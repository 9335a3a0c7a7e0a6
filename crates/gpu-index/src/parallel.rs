//! A parallel loop whose body can fail.

use std::sync::OnceLock;

use crate::Result;
use crate::driver::internal::threads;

/// Runs `work` on each item, on all threads, until one fails. Each thread has its own `scratch`.
pub fn try_for_each<I: Iterator + Send, S>(
    items: I,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, I::Item) -> Result<()> + Sync,
) -> Result<()> {
    let failure = OnceLock::new();
    let items = items.take_while(|_| failure.get().is_none());
    threads::for_each_with(threads::for_flops(usize::MAX), items, scratch, |scratch, item| {
        if let Err(error) = work(scratch, item) {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}
