//! Shares a batch among threads: whole matrices where there are enough, else the work within each.

use std::sync::OnceLock;

use crate::Result;
use crate::driver::cpu::threads;
use crate::matrix::Strided;

/// Small matrices are handed out in runs of about this much work.
const RUN_FLOPS: usize = 1 << 20;
/// Loops over a small matrix are short, and cost about this many vectorised operations an element.
const OVERHEAD_FLOPS: usize = 64;

/// A batch of `count` matrices, each of which takes about `flops`.
#[derive(Clone, Copy)]
pub struct Cost {
    count: usize,
    flops: usize,
}

impl Cost {
    /// Each element of `a` takes part in `depth` operations.
    pub fn per_element<D>(a: &Strided<D>, depth: usize) -> Self {
        Self { count: a.count, flops: (a.rows * a.columns).saturating_mul(depth + OVERHEAD_FLOPS) }
    }

    /// A factorisation of about `factor · m · n · min(m, n)` operations.
    pub fn cubic<D>(a: &Strided<D>, factor: usize) -> Self {
        Self::per_element(a, factor * a.rows.min(a.columns))
    }

    /// The same work, in items of `size` matrices.
    pub fn in_groups(self, size: usize) -> Self {
        Self { count: self.count.div_ceil(size), flops: self.flops * size }
    }

    fn workers(self) -> usize {
        let workers = threads::for_flops(self.flops.saturating_mul(self.count));
        if self.count < workers { 1 } else { workers }
    }
}

/// Runs `work` on each of `items`, which has one for each matrix.
pub fn for_each<I>(cost: Cost, items: I, work: impl Fn(I::Item) + Sync)
where
    I: Iterator<Item: Send> + Send,
{
    match cost.workers() {
        1 => threads::keeping_awake(threads::for_flops(cost.flops), || items.for_each(work)),
        workers => in_runs(workers, cost.flops, items, work),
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
pub fn in_runs<I>(workers: usize, flops: usize, mut items: I, work: impl Fn(I::Item) + Sync)
where
    I: Iterator<Item: Send> + Send,
{
    let run = || Some(items.by_ref().take(RUN_FLOPS.div_ceil(flops)).collect::<Vec<_>>());
    let runs = std::iter::from_fn(run).take_while(|run| !run.is_empty());
    threads::for_each(workers, runs, |run| run.into_iter().for_each(&work));
}
