//! Shares a batch among threads: whole matrices where there are enough, else the work within each.

use std::sync::OnceLock;

use crate::Result;
use crate::driver::internal::threads;
use crate::matrix::Strided;

/// Up to this order, LU and Cholesky lose more by moving panels between cores than threads gain.
pub const MAX_SERIAL_ORDER: usize = 320;
/// Small matrices are handed out in chunks of about this much work.
const CHUNK_FLOPS: usize = 1 << 20;
/// Loops over a small matrix are short, and cost about this many vectorised operations an element.
const OVERHEAD_FLOPS: usize = 64;

type Items<'a, X> = &'a mut (dyn FnMut() -> Option<X> + Send);

/// A batch of `count` matrices, each of which takes about `flops`.
#[derive(Clone, Copy)]
pub struct Cost {
    count: usize,
    flops: usize,
    /// Whether threads can share the work on one matrix.
    divisible: bool,
}

impl Cost {
    /// Each element of `a` takes part in `depth` operations.
    pub fn per_element<D>(a: &Strided<D>, depth: usize) -> Self {
        let flops = (a.rows * a.columns).saturating_mul(depth + OVERHEAD_FLOPS);
        Self { count: a.count, flops, divisible: true }
    }

    /// A factorisation of about `factor · m · n · min(m, n)` operations.
    pub fn cubic<D>(a: &Strided<D>, factor: usize) -> Self {
        Self::per_element(a, factor * a.rows.min(a.columns))
    }

    /// The same work, in items of `size` matrices.
    pub fn in_groups(self, size: usize) -> Self {
        Self { count: self.count.div_ceil(size), flops: self.flops * size, ..self }
    }

    /// Keeps the work on each matrix to one thread, if it is no larger than a square of order
    /// [`MAX_SERIAL_ORDER`].
    pub fn serial_if_small<D>(self, a: &Strided<D>) -> Self {
        Self { divisible: a.rows * a.columns > MAX_SERIAL_ORDER * MAX_SERIAL_ORDER, ..self }
    }

    fn workers(self) -> usize {
        let workers = threads::for_flops(self.flops.saturating_mul(self.count));
        if self.count < workers && self.divisible { 1 } else { workers.min(self.count).max(1) }
    }
}

/// Runs `work` on each of `items`, which has one for each matrix.
pub fn for_each<X: Send>(
    cost: Cost,
    mut items: impl Iterator<Item = X> + Send,
    work: impl Fn(X) + Sync,
) {
    // As trait objects, both are compiled once for the two branches below.
    let (items, work): (Items<'_, X>, &(dyn Fn(X) + Sync)) = (&mut move || items.next(), &work);
    match cost.workers() {
        1 => {
            let threads_per_matrix =
                if cost.divisible { threads::for_flops(cost.flops) } else { 1 };
            threads::with_workers_awake(threads_per_matrix, || {
                std::iter::from_fn(items).for_each(work)
            });
        }
        workers => for_each_in_chunks(workers, cost.flops, items, work),
    }
}

/// Like [`for_each`], and gives the first failure.
pub fn try_for_each<I>(
    cost: Cost,
    items: I,
    work: impl Fn(I::Item) -> Result<()> + Sync,
) -> Result<()>
where
    I: Iterator<Item: Send> + Send,
{
    let failure = OnceLock::new();
    for_each(cost, items, |item| {
        if let Err(error) = work(item) {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Runs `work` on `items` of `flops` each, on `workers` threads.
pub fn for_each_in_chunks<X: Send>(
    workers: usize,
    flops: usize,
    items: Items<'_, X>,
    work: &(dyn Fn(X) + Sync),
) {
    let next_chunk = || {
        let mut chunk = Vec::new();
        while chunk.len() * flops < CHUNK_FLOPS
            && let Some(item) = items()
        {
            chunk.push(item);
        }
        (!chunk.is_empty()).then_some(chunk)
    };
    threads::for_each(workers, std::iter::from_fn(next_chunk), |chunk| {
        chunk.into_iter().for_each(work)
    });
}
