//! Sorting on the CPU: a quicksort that partitions a vector at a time, back and forth between the
//! keys and a spare array, and leaves short segments to a [`network`].

use bytemuck::Pod;

use super::{Sort, SortJob, WantedRanks, network};
use crate::driver::DeviceBuffer;
use crate::driver::internal::BufferExt;
use crate::driver::internal::simd::{Simd, SimdBase, SimdIntElement, SimdMask, dispatch, has_fma};
use crate::driver::internal::threads;
use crate::error::Result;
use crate::kernels::Cpu;

/// What a thread takes at a time, where the rows are shorter.
const TASK_KEYS: usize = 1 << 14;
/// A key's sorting time, counted as the bytes that could be read from memory meanwhile.
const KEY_COST: usize = 48;

/// A segment this long is worth a pivot that is the median of `SAMPLE` keys.
const SAMPLED_FROM: usize = 1 << 13;
const SAMPLE: usize = 63;

/// A signed integer. Its greatest value pads a network's input.
pub(super) trait Key: SimdIntElement + Pod + Send {
    const MAX: Self;
}

impl Key for i32 {
    const MAX: Self = i32::MAX;
}

impl Key for i64 {
    const MAX: Self = i64::MAX;
}

impl Sort for Cpu {
    fn sort_rows(&self, job: SortJob<'_>, keys: &mut DeviceBuffer<u8>) -> Result<()> {
        match job.dtype.size() {
            4 => sort_rows::<i32>(job, Cpu::write(keys.as_slice_mut())),
            _ => sort_rows::<i64>(job, Cpu::write(keys.as_slice_mut())),
        }
    }
}

fn sort_rows<K: Key>(job: SortJob<'_>, keys: &mut [K]) -> Result<()> {
    let SortJob { device, row_len: len, wanted, .. } = job;
    let workers = threads::for_bytes(keys.len().saturating_mul(KEY_COST));
    if len <= TASK_KEYS {
        let scratch = || vec![K::MAX; len];
        threads::for_each_with(
            workers,
            keys.chunks_mut(TASK_KEYS / len * len),
            scratch,
            |spare, rows| {
                rows.chunks_mut(len).for_each(|row| Segment::new(row, spare, wanted).sort());
            },
        );
        return Ok(());
    }

    // Long rows go a few at a time, and are partitioned level by level until every thread has
    // several segments.
    let group = keys.len().min(len * 4 * workers);
    let mut spare = DeviceBuffer::scratch(&device.context, group * size_of::<K>())?;
    for rows in keys.chunks_mut(group) {
        let spares = Cpu::write::<K>(spare.as_slice_mut()).chunks_mut(len);
        let mut segments: Vec<_> = rows
            .chunks_mut(len)
            .zip(spares)
            .map(|(row, spare)| Segment::new(row, spare, wanted))
            .collect();
        while workers > 1 && (1..4 * workers).contains(&segments.len()) {
            let mut parts: Vec<_> =
                segments.into_iter().map(|segment| [Some(segment), None]).collect();
            threads::for_each(workers, parts.iter_mut(), |parts| {
                *parts = parts[0].take().map_or([None, None], Segment::advance)
            });
            segments = parts.into_iter().flatten().flatten().collect();
        }
        segments.sort_by_key(|segment| std::cmp::Reverse(segment.keys.len()));
        threads::for_each(workers, segments.into_iter(), Segment::sort);
    }
    Ok(())
}

/// A part of a row, that holds the right keys but has yet to be sorted.
struct Segment<'a, K> {
    /// Where the keys must end up.
    keys: &'a mut [K],
    spare: &'a mut [K],
    /// Whether they are in `spare` for now.
    in_spare: bool,
    /// The rank of its least key in the row.
    first: usize,
    wanted: WantedRanks<'a>,
    /// Partitions left before falling back to the standard library's sort, which bounds the time on
    /// any input.
    budget: u32,
}

impl<'a, K: Key> Segment<'a, K> {
    fn new(keys: &'a mut [K], spare: &'a mut [K], wanted: WantedRanks<'a>) -> Self {
        Self { budget: 2 * keys.len().ilog2(), keys, spare, in_spare: false, first: 0, wanted }
    }

    /// The budget bounds the depth.
    fn sort(self) {
        let [left, right] = self.advance();
        if let Some(left) = left {
            left.sort();
        }
        if let Some(right) = right {
            right.sort();
        }
    }

    /// Finishes the segment, or partitions it and gives the parts that are still to be sorted.
    #[inline(always)]
    fn advance(self) -> [Option<Self>; 2] {
        let Self { keys, spare, in_spare, first, wanted, budget } = self;
        let Some((split, left_is_equal)) =
            dispatch!(simd => advance(simd, keys, spare, in_spare, budget))
        else {
            return [None, None];
        };
        let (left, right) = keys.split_at_mut(split);
        let (left_spare, right_spare) = spare.split_at_mut(split);
        let part = |keys: &'a mut [K], spare: &'a mut [K], first: usize, is_sorted: bool| {
            let next = wanted.ranks.partition_point(|ranks| ranks.end <= first);
            let is_wanted = !keys.is_empty()
                && wanted.ranks.get(next).is_some_and(|ranks| ranks.start < first + keys.len());
            if is_wanted && !is_sorted {
                let in_spare = !in_spare;
                let budget = budget - 1;
                return Some(Self { keys, spare, in_spare, first, wanted, budget });
            }
            if !in_spare && (is_wanted || wanted.keeps_others) {
                keys.copy_from_slice(spare);
            }
            None
        };
        [
            part(left, left_spare, first, left_is_equal),
            part(right, right_spare, first + split, false),
        ]
    }
}

/// `None` if the keys are now sorted and in place. Otherwise they have moved to the other array,
/// and this gives the index of the split, and whether the keys before it are all equal.
#[inline(always)]
fn advance<S: Simd, K: Key>(
    simd: S,
    keys: &mut [K],
    spare: &mut [K],
    in_spare: bool,
    budget: u32,
) -> Option<(usize, bool)> {
    // The portable level has no shuffles to speak of, and the standard library does better there.
    if !has_fma(simd) || budget == 0 {
        if in_spare {
            keys.copy_from_slice(spare);
        }
        keys.sort_unstable();
        return None;
    }
    if keys.len() <= network::capacity::<S, K>() {
        network::sort(simd, in_spare.then_some(spare), keys);
        return None;
    }
    let (from, to) = if in_spare { (&*spare, keys) } else { (&*keys, spare) };
    let pivot =
        if from.len() < SAMPLED_FROM { median_of_medians(from) } else { median_of_sample(from) };
    let mut bound = pivot;
    let mut only_least = false;
    loop {
        let split = partition(simd, from, to, bound);
        if split > 0 {
            return Some((split, only_least));
        }
        // The pivot is the least key, so its copies are set apart.
        if pivot == K::MAX {
            return Some((from.len(), true));
        }
        bound = pivot + K::from(true);
        only_least = true;
    }
}

/// An even split saves partitions, and keeps the threads equally busy.
fn median_of_sample<K: Key>(keys: &[K]) -> K {
    let step = keys.len() / SAMPLE;
    let mut sample: [K; SAMPLE] = std::array::from_fn(|index| keys[index * step + step / 2]);
    *sample.select_nth_unstable(SAMPLE / 2).1
}

#[inline(always)]
fn median_of_medians<K: Key>(keys: &[K]) -> K {
    let median = |a: K, b: K, c: K| a.min(b).max(a.max(b).min(c));
    let step = keys.len() / 9;
    let key = |index: usize| keys[index * step + step / 2];
    median(
        median(key(0), key(1), key(2)),
        median(key(3), key(4), key(5)),
        median(key(6), key(7), key(8)),
    )
}

/// Copies the keys below `bound` to the front of `to` and the others to its back, and counts the former.
#[inline(always)]
fn partition<S: Simd, K: Key>(simd: S, from: &[K], to: &mut [K], bound: K) -> usize {
    let lanes = K::Native::<S>::LEN;
    let mut front = 0;
    let mut back = to.len();
    // Whole vectors are stored at both ends, so the last keys go one by one, when the gap is too narrow.
    let (vectors, rest) = from.split_at((from.len() / lanes).saturating_sub(1) * lanes);
    for keys in vectors.chunks_exact(lanes) {
        let keys = K::Native::<S>::from_slice(simd, keys);
        let below = keys.simd_lt(bound);
        let count = below.to_bitmask().count_ones() as usize;
        keys.compress(below).store_slice(&mut to[front..][..lanes]);
        keys.compress(!below).reverse().store_slice(&mut to[back - lanes..back]);
        (front, back) = (front + count, back - (lanes - count));
    }
    for &key in rest {
        (to[front], to[back - 1]) = (key, key);
        (front, back) = (front + usize::from(key < bound), back - usize::from(key >= bound));
    }
    front
}
