//! Loops whose steps the threads share.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::helpers::{THREAD_INDEX, run_on_threads};
use crate::internal::lock;

/// Cuts `range` into ranges of `len`, or of 1 if that is 0. The last may be shorter.
#[inline]
pub fn chunk_ranges(
    range: Range<usize>,
    len: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    let len = len.max(1);
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
}

/// Part `index` of `0..len`, when that is cut into `shares` parts whose lengths differ by at most
/// 1.
pub fn even_part(len: usize, shares: usize, index: usize) -> Range<usize> {
    let boundary = |index: usize| len / shares * index + index.min(len % shares);
    boundary(index)..boundary(index + 1)
}

/// Runs `work` on each item, on up to `threads` threads. Items start in their order.
#[inline]
pub fn for_each<I: Iterator + Send>(threads: usize, items: I, work: impl Fn(I::Item) + Sync) {
    for_each_with(threads, items, || (), |(), item| work(item));
}

/// Like [`for_each`], with scratch space that each thread makes once.
#[inline]
pub fn for_each_with<I: Iterator + Send, S>(
    threads: usize,
    items: I,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, I::Item) + Sync,
) {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    let items = Mutex::new(items.fuse());
    let next = || lock(&items).next();
    run_on_threads(threads, &|| {
        let mut state = None;
        while let Some(item) = next() {
            work(state.get_or_insert_with(&scratch), item);
        }
    });
}

/// Runs `work` on the [`chunk_ranges`] of `0..len`, with scratch space that each thread makes once.
///
/// Each thread starts on a share of its own, and then steals pieces from the end of the others'
/// shares. If all threads take part, each has the same share from job to job, so what it wrote last
/// time is still in its cache.
pub fn for_each_range<S>(
    threads: usize,
    (len, piece): (usize, usize),
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, Range<usize>) + Sync,
) {
    distribute(threads, len.div_ceil(piece), &|next| {
        let mut state = None;
        while let Some(index) = next() {
            work(state.get_or_insert_with(&scratch), index * piece..len.min((index + 1) * piece));
        }
    });
}

/// [`for_each_range`] of a slice. `work` is also told where each piece starts.
pub fn for_each_chunk<T: Send, S>(
    threads: usize,
    (all, piece): (&mut [T], usize),
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize, &mut [T]) + Sync,
) {
    let start = AtomicPtr::new(all.as_mut_ptr());
    for_each_range(threads, (all.len(), piece), scratch, |state, range| {
        // SAFETY: the pieces are within `all` and disjoint, and each is handed out once.
        let chunk = unsafe {
            std::slice::from_raw_parts_mut(start.load(Relaxed).add(range.start), range.len())
        };
        work(state, range.start, chunk);
    });
}

type Next<'a> = &'a mut dyn FnMut() -> Option<usize>;

/// Runs `job` on each thread, and gives it a way to take the next of `0..count`.
fn distribute(threads: usize, count: usize, job: &(dyn Fn(Next<'_>) + Sync)) {
    #[repr(align(128))]
    struct Share(Mutex<Range<usize>>);

    let threads = threads.min(count);
    if threads <= 1 {
        let mut all = 0..count;
        return job(&mut || all.next());
    }
    let shares: Vec<_> =
        (0..threads).map(|index| Share(even_part(count, threads, index).into())).collect();
    run_on_threads(threads, &|| {
        let own_share = match THREAD_INDEX.get() {
            0 => 0,
            helper => 1 + (helper - 1) % (threads - 1),
        };
        let mut finished_shares = 0;
        job(&mut || {
            while finished_shares < threads {
                let mut remaining = lock(&shares[(own_share + finished_shares) % threads].0);
                let taken =
                    if finished_shares == 0 { remaining.next() } else { remaining.next_back() };
                if taken.is_some() {
                    return taken;
                }
                finished_shares += 1;
            }
            None
        });
    });
}

/// Collects `work(0)` to `work(len - 1)`, computed on up to `threads` threads.
pub fn map<T: Send>(threads: usize, len: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut results: Vec<Option<T>> = (0..len).map(|_| None).collect();
    for_each(threads, results.iter_mut().enumerate(), |(index, result)| {
        *result = Some(work(index))
    });
    results.into_iter().flatten().collect()
}
