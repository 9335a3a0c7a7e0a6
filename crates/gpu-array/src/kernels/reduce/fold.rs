//! What each fold does with elements on the CPU.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable, cast_slice};

use super::items::{Items, Rows};
use super::join::{Join, Lane};
use crate::driver::cpu::simd::{Simd, SimdBase, SimdMask, SimdSplit};
use crate::kernels::operations::scalar::is_nan;

/// Independent vector accumulators, which hide the latency of the operation.
const CHAINS: usize = 4;
/// Memory bandwidth is about 50% higher when this many sequential streams are read at once.
pub(super) const STREAMS: usize = 4;
/// The vectors that are read from one stream before moving to the next.
const TURN: usize = 4 * CHAINS;

/// Everything here is inlined into a loop that is compiled for each instruction set.
pub(super) trait Folder {
    type State: Pod;

    /// The state of each row.
    fn rows<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [Self::State]);
    /// Merges each column, from the top, into its own state. If `fresh`, the states are overwritten
    /// instead.
    fn columns<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [Self::State], fresh: bool);
}

/// The joined value.
pub(super) struct Value<T, J, const PRODUCTS: bool>(PhantomData<(T, J)>);

impl<T: Lane, J: Join, const PRODUCTS: bool> Folder for Value<T, J, PRODUCTS> {
    type State = T;

    #[inline(always)]
    fn rows<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [T]) {
        let items = Items::<T, PRODUCTS>::new(rows);
        let lanes = T::Vector::<S>::LEN;
        let turns = rows.len / (TURN * lanes);
        if turns == 0 {
            for (row, state) in states.iter_mut().enumerate() {
                *state = Self::finish(simd, None, items.run(row, 0, rows.len));
            }
            return;
        }
        let apart = rows.count.div_ceil(STREAMS);
        let done = turns * TURN * lanes;
        let mut streams = [[T::Vector::<S>::splat(simd, T::zeroed()); CHAINS]; STREAMS];
        for first in 0..apart {
            let streams = &mut streams[..(rows.count - first).div_ceil(apart)];
            let at_once = if streams.len() == 1 { turns } else { 1 };
            for turn in (0..turns).step_by(at_once) {
                for (stream, chains) in streams.iter_mut().enumerate() {
                    let (start, len) = (turn * TURN * lanes, at_once * TURN * lanes);
                    let run = items.run(first + stream * apart, start, len);
                    *chains = Self::along(simd, *chains, run, turn == 0);
                }
            }
            for (stream, &[a, b, c, d]) in streams.iter().enumerate() {
                let row = first + stream * apart;
                let all = J::join_lanes(J::join_lanes(a, b), J::join_lanes(c, d));
                states[row] = Self::finish(simd, Some(all), items.run(row, done, rows.len - done));
            }
        }
    }

    #[inline(always)]
    fn columns<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [T], fresh: bool) {
        let items = Items::<T, PRODUCTS>::new(rows);
        let lanes = T::Vector::<S>::LEN;
        let mut groups = states.chunks_exact_mut(CHAINS * lanes);
        let mut start = 0;
        for states in &mut groups {
            let mut chains = [T::Vector::<S>::from_slice(simd, &states[..lanes]); CHAINS];
            for (index, chain) in chains.iter_mut().enumerate() {
                *chain = T::Vector::<S>::from_slice(simd, &states[index * lanes..][..lanes]);
            }
            for row in 0..rows.count {
                let run = items.run(row, start, CHAINS * lanes);
                chains = Self::along(simd, chains, run, fresh && row == 0);
            }
            for (index, chain) in chains.iter().enumerate() {
                chain.store_slice(&mut states[index * lanes..][..lanes]);
            }
            start += CHAINS * lanes;
        }
        let states = groups.into_remainder();
        for row in 0..rows.count {
            let run = items.run(row, start, states.len());
            for (at, state) in states.iter_mut().enumerate() {
                *state =
                    if fresh && row == 0 { run.item(at) } else { J::join(*state, run.item(at)) };
            }
        }
    }
}

impl<T: Lane, J: Join, const PRODUCTS: bool> Value<T, J, PRODUCTS> {
    /// Joins one or more groups of `CHAINS` vectors into the accumulators. If `fresh`, the first
    /// group overwrites them.
    #[inline(always)]
    fn along<S: Simd>(
        simd: S,
        mut chains: [T::Vector<S>; CHAINS],
        items: Items<'_, T, PRODUCTS>,
        fresh: bool,
    ) -> [T::Vector<S>; CHAINS] {
        let lanes = T::Vector::<S>::LEN;
        if fresh {
            for (index, chain) in chains.iter_mut().enumerate() {
                *chain = items.vector(simd, index * lanes);
            }
        }
        for group in usize::from(fresh)..items.len() / (CHAINS * lanes) {
            let group = items.run(0, group * CHAINS * lanes, CHAINS * lanes);
            for (index, chain) in chains.iter_mut().enumerate() {
                *chain = J::join_lanes(*chain, group.vector(simd, index * lanes));
            }
        }
        chains
    }

    /// Joins the lanes of `total` and the `rest` of a row. At least one of the two is not empty.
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
                total = J::join_lanes(total, rest.vector(simd, vector * lanes));
            }
            (across::<S, T, J>(total), rest.len() / lanes * lanes)
        };
        for at in done..rest.len() {
            value = J::join(value, rest.item(at));
        }
        value
    }
}

/// Joins a vector's lanes, halving them each time.
#[inline(always)]
fn across<S: Simd, T: Lane, J: Join>(vector: T::Vector<S>) -> T {
    let (low, high) = vector.split();
    let (low, high) = J::join_lanes(low, high).split();
    let mut quarter = J::join_lanes(low, high);
    if const { size_of::<T>() == 1 } {
        quarter = J::join_lanes(quarter, quarter.slide::<8>(quarter));
        quarter = J::join_lanes(quarter, quarter.slide::<4>(quarter));
    }
    if const { size_of::<T>() <= 4 } {
        quarter = J::join_lanes(quarter, quarter.slide::<2>(quarter));
    }
    J::join_lanes(quarter, quarter.slide::<1>(quarter))[0]
}

/// The index of the first minimum or maximum.
pub(super) struct Index<T, J>(PhantomData<(T, J)>);

/// A value, and where it first comes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Found<T> {
    pub value: T,
    pub index: u32,
}

impl<T: Lane> Found<T> {
    /// The one with the more extreme value. A tie goes to the lower index.
    #[inline(always)]
    pub fn or_earlier<J: Join>(self, other: Self) -> Self {
        let chosen = J::join(self.value, other.value);
        let index = |Self { value, index }| if same(value, chosen) { index } else { u32::MAX };
        Self { value: chosen, index: index(self).min(index(other)) }
    }
}

#[inline(always)]
fn same<T: PartialEq + Copy>(item: T, chosen: T) -> bool {
    (item == chosen) | is_nan(item)
}

impl<T: Lane, J: Join> Folder for Index<T, J> {
    type State = Found<T>;

    #[inline(always)]
    fn rows<S: Simd>(simd: S, rows: &Rows<'_>, states: &mut [Found<T>]) {
        let items = cast_slice::<u8, T>(rows.factors[0]);
        for (row, state) in states.iter_mut().enumerate() {
            *state = Self::find(simd, &items[row * rows.pitch..][..rows.len], rows.index(row));
        }
    }

    #[inline(always)]
    fn columns<S: Simd>(_: S, rows: &Rows<'_>, states: &mut [Found<T>], fresh: bool) {
        for row in 0..rows.count {
            let items = &cast_slice::<u8, T>(rows.factors[0])[row * rows.pitch..][..rows.len];
            let pairs = states.iter_mut().zip(items);
            let index = rows.index(row) as u32;
            if fresh && row == 0 {
                for (state, &value) in pairs {
                    *state = Found { value, index };
                }
            } else {
                for (state, &value) in pairs {
                    *state = state.or_earlier::<J>(Found { value, index });
                }
            }
        }
    }
}

impl<T: Lane, J: Join> Index<T, J> {
    /// Two vectorised passes over cached items beat one that carries indices along.
    #[inline(always)]
    fn find<S: Simd>(simd: S, items: &[T], first_index: usize) -> Found<T> {
        let all = Items::of(items);
        let lanes = T::Vector::<S>::LEN;
        let done = items.len() / (CHAINS * lanes) * CHAINS * lanes;
        let mut total = None;
        if done > 0 {
            let unused = [all.vector(simd, 0); CHAINS];
            let [a, b, c, d] = Value::<T, J, false>::along(simd, unused, all, true);
            total = Some(J::join_lanes(J::join_lanes(a, b), J::join_lanes(c, d)));
        }
        let value = Value::<T, J, false>::finish(simd, total, Items::of(&items[done..]));

        let mut vectors = items.chunks_exact(lanes);
        let mut index = first_index as u32;
        for items in &mut vectors {
            let items = T::Vector::<S>::from_slice(simd, items);
            let equal = items.simd_eq(T::Vector::<S>::splat(simd, value));
            let found = (equal | items.simd_ne(items)).to_bitmask();
            if found != 0 {
                return Found { value, index: index + found.trailing_zeros() };
            }
            index += lanes as u32;
        }
        let mut first = u32::MAX;
        for (offset, &item) in (0..).zip(vectors.remainder()) {
            first = first.min(if same(item, value) { offset } else { u32::MAX });
        }
        Found { value, index: index + first }
    }
}
