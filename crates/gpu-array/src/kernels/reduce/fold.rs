//! What each fold does with elements on the CPU.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable, cast_slice};

use super::combine::{Combine, Lane};
use super::items::{Items, Rows};
use crate::driver::internal::simd::{Simd, SimdBase, SimdMask, SimdSplit};
use crate::kernels::operations::scalar::is_nan;

/// Independent vector accumulators, which hide the latency of the operation.
const ACCUMULATORS: usize = 4;
/// Memory bandwidth is about 50% higher when this many sequential streams are read at once.
pub(super) const STREAMS: usize = 4;
/// The vectors that are read from one stream before moving to the next.
const VECTORS_PER_VISIT: usize = 4 * ACCUMULATORS;

/// A fold's two loops. Its `State` is a partial result. Everything here is inlined into a loop that
/// is compiled for each instruction set.
pub(super) trait Folder {
    type State: Pod;

    /// The state of each row.
    fn rows<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [Self::State]);
    /// Merges each column, from the top, into its own state. If `fresh`, the states are overwritten
    /// instead.
    fn columns<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [Self::State], fresh: bool);
}

/// The fold that gives a value: a sum, a product or an extreme. With `PRODUCTS`, its items are the
/// products of two arrays' elements.
pub(super) struct Value<T, C, const PRODUCTS: bool>(PhantomData<(T, C)>);

impl<T: Lane, C: Combine, const PRODUCTS: bool> Folder for Value<T, C, PRODUCTS> {
    type State = T;

    #[inline(always)]
    fn rows<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [T]) {
        let items = Items::<T, PRODUCTS>::new(rows);
        let lanes = T::Vector::<S>::LEN;
        let visits = rows.len / (VECTORS_PER_VISIT * lanes);
        if visits == 0 {
            for (row, state) in states.iter_mut().enumerate() {
                *state = Self::finish(simd, None, items.run(row, 0, rows.len));
            }
            return;
        }
        let rows_apart = rows.count.div_ceil(STREAMS);
        let done = visits * VECTORS_PER_VISIT * lanes;
        let mut streams = [[T::Vector::<S>::splat(simd, T::zeroed()); ACCUMULATORS]; STREAMS];
        for first in 0..rows_apart {
            let streams = &mut streams[..(rows.count - first).div_ceil(rows_apart)];
            let at_once = if streams.len() == 1 { visits } else { 1 };
            for visit in (0..visits).step_by(at_once) {
                for (stream, accumulators) in streams.iter_mut().enumerate() {
                    let start = visit * VECTORS_PER_VISIT * lanes;
                    let len = at_once * VECTORS_PER_VISIT * lanes;
                    let run = items.run(first + stream * rows_apart, start, len);
                    *accumulators = Self::accumulate(simd, *accumulators, run, visit == 0);
                }
            }
            for (stream, &[a, b, c, d]) in streams.iter().enumerate() {
                let row = first + stream * rows_apart;
                let all = C::combine_lanes(C::combine_lanes(a, b), C::combine_lanes(c, d));
                states[row] = Self::finish(simd, Some(all), items.run(row, done, rows.len - done));
            }
        }
    }

    #[inline(always)]
    fn columns<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [T], fresh: bool) {
        let items = Items::<T, PRODUCTS>::new(rows);
        let lanes = T::Vector::<S>::LEN;
        let mut groups = states.chunks_exact_mut(ACCUMULATORS * lanes);
        let mut start = 0;
        for states in &mut groups {
            let mut accumulators =
                [T::Vector::<S>::from_slice(simd, &states[..lanes]); ACCUMULATORS];
            for (index, accumulator) in accumulators.iter_mut().enumerate() {
                *accumulator = T::Vector::<S>::from_slice(simd, &states[index * lanes..][..lanes]);
            }
            for row in 0..rows.count {
                let run = items.run(row, start, ACCUMULATORS * lanes);
                accumulators = Self::accumulate(simd, accumulators, run, fresh && row == 0);
            }
            for (index, accumulator) in accumulators.iter().enumerate() {
                accumulator.store_slice(&mut states[index * lanes..][..lanes]);
            }
            start += ACCUMULATORS * lanes;
        }
        let states = groups.into_remainder();
        for row in 0..rows.count {
            let run = items.run(row, start, states.len());
            for (at, state) in states.iter_mut().enumerate() {
                *state =
                    if fresh && row == 0 { run.item(at) } else { C::combine(*state, run.item(at)) };
            }
        }
    }
}

impl<T: Lane, C: Combine, const PRODUCTS: bool> Value<T, C, PRODUCTS> {
    /// Combines one or more groups of `ACCUMULATORS` vectors into the accumulators. If `fresh`, the
    /// first group overwrites them.
    #[inline(always)]
    fn accumulate<S: Simd>(
        simd: S,
        mut accumulators: [T::Vector<S>; ACCUMULATORS],
        items: Items<'_, T, PRODUCTS>,
        fresh: bool,
    ) -> [T::Vector<S>; ACCUMULATORS] {
        let lanes = T::Vector::<S>::LEN;
        if fresh {
            for (index, accumulator) in accumulators.iter_mut().enumerate() {
                *accumulator = items.vector(simd, index * lanes);
            }
        }
        for group in usize::from(fresh)..items.len() / (ACCUMULATORS * lanes) {
            let group = items.run(0, group * ACCUMULATORS * lanes, ACCUMULATORS * lanes);
            for (index, accumulator) in accumulators.iter_mut().enumerate() {
                *accumulator = C::combine_lanes(*accumulator, group.vector(simd, index * lanes));
            }
        }
        accumulators
    }

    /// Combines the lanes of `total` and the `rest` of a row. At least one of the two is not empty.
    #[inline(always)]
    fn finish<S: Simd>(simd: S, total: Option<T::Vector<S>>, rest: Items<'_, T, PRODUCTS>) -> T {
        let lanes = T::Vector::<S>::LEN;
        let (mut value, done) = if total.is_none() && rest.len() < lanes {
            (rest.item(0), 1)
        } else {
            let (mut total, first) = match total {
                Some(total) => (total, 0),
                None => (rest.vector(simd, 0), 1),
            };
            for vector in first..rest.len() / lanes {
                total = C::combine_lanes(total, rest.vector(simd, vector * lanes));
            }
            (combine_horizontally::<S, T, C>(total), rest.len() / lanes * lanes)
        };
        for at in done..rest.len() {
            value = C::combine(value, rest.item(at));
        }
        value
    }
}

/// Combines a vector's lanes, halving them each time.
#[inline(always)]
fn combine_horizontally<S: Simd, T: Lane, C: Combine>(vector: T::Vector<S>) -> T {
    let (low, high) = vector.split();
    let (low, high) = C::combine_lanes(low, high).split();
    let mut quarter = C::combine_lanes(low, high);
    if const { size_of::<T>() == 1 } {
        quarter = C::combine_lanes(quarter, quarter.slide::<8>(quarter));
        quarter = C::combine_lanes(quarter, quarter.slide::<4>(quarter));
    }
    if const { size_of::<T>() <= 4 } {
        quarter = C::combine_lanes(quarter, quarter.slide::<2>(quarter));
    }
    C::combine_lanes(quarter, quarter.slide::<1>(quarter))[0]
}

/// The index of the first minimum or maximum.
pub(super) struct Index<T, C>(PhantomData<(T, C)>);

/// A value, and where it first comes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Extremum<T> {
    pub value: T,
    pub index: u32,
}

impl<T: Lane> Extremum<T> {
    /// The one with the more extreme value. A tie goes to the lower index.
    #[inline(always)]
    pub fn more_extreme<C: Combine>(self, other: Self) -> Self {
        let chosen = C::combine(self.value, other.value);
        let index = |Self { value, index }| if same(value, chosen) { index } else { u32::MAX };
        Self { value: chosen, index: index(self).min(index(other)) }
    }
}

#[inline(always)]
fn same<T: PartialEq + Copy>(item: T, chosen: T) -> bool {
    (item == chosen) | is_nan(item)
}

impl<T: Lane, C: Combine> Folder for Index<T, C> {
    type State = Extremum<T>;

    #[inline(always)]
    fn rows<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [Extremum<T>]) {
        let items = cast_slice::<u8, T>(rows.factors[0]);
        for (row, state) in states.iter_mut().enumerate() {
            *state = Self::find(simd, &items[row * rows.pitch..][..rows.len], rows.index(row));
        }
    }

    #[inline(always)]
    fn columns<S: Simd>(_: S, rows: &Rows<'_>, states: &mut [Extremum<T>], fresh: bool) {
        for row in 0..rows.count {
            let items = &cast_slice::<u8, T>(rows.factors[0])[row * rows.pitch..][..rows.len];
            let pairs = states.iter_mut().zip(items);
            let index = rows.index(row) as u32;
            if fresh && row == 0 {
                for (state, &value) in pairs {
                    *state = Extremum { value, index };
                }
            } else {
                for (state, &value) in pairs {
                    *state = state.more_extreme::<C>(Extremum { value, index });
                }
            }
        }
    }
}

impl<T: Lane, C: Combine> Index<T, C> {
    /// Two vectorised passes over cached items beat one that carries indices along.
    #[inline(always)]
    fn find<S: Simd>(simd: S, items: &[T], first_index: usize) -> Extremum<T> {
        let all = Items::of(items);
        let lanes = T::Vector::<S>::LEN;
        let done = items.len() / (ACCUMULATORS * lanes) * ACCUMULATORS * lanes;
        let mut total = None;
        if done > 0 {
            let unused = [all.vector(simd, 0); ACCUMULATORS];
            let [a, b, c, d] = Value::<T, C, false>::accumulate(simd, unused, all, true);
            total = Some(C::combine_lanes(C::combine_lanes(a, b), C::combine_lanes(c, d)));
        }
        let value = Value::<T, C, false>::finish(simd, total, Items::of(&items[done..]));

        let mut vectors = items.chunks_exact(lanes);
        let mut index = first_index as u32;
        for items in &mut vectors {
            let items = T::Vector::<S>::from_slice(simd, items);
            let equal = items.simd_eq(T::Vector::<S>::splat(simd, value));
            let found = (equal | items.simd_ne(items)).to_bitmask();
            if found != 0 {
                return Extremum { value, index: index + found.trailing_zeros() };
            }
            index += lanes as u32;
        }
        let mut first = u32::MAX;
        for (offset, &item) in (0..).zip(vectors.remainder()) {
            first = first.min(if same(item, value) { offset } else { u32::MAX });
        }
        Extremum { value, index: index + first }
    }
}
