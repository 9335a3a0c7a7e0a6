//! What each fold does with elements on the CPU.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::operations::scalar::{Arithmetic, greater, is_nan, lesser};

/// An associative way to join two values.
pub(crate) trait Join<T>: 'static {
    fn join(x: T, y: T) -> T;
}

macro_rules! joins {
    ($($name:ident: $function:path;)*) => {$(
        pub(crate) struct $name;

        impl<T: Arithmetic + PartialOrd> Join<T> for $name {
            #[inline(always)]
            fn join(x: T, y: T) -> T {
                $function(x, y)
            }
        }
    )*};
}

joins! {
    Sum: T::plus;
    Product: T::times;
    Min: lesser;
    Max: greater;
}

/// Everything here is inlined into a loop that is compiled for each instruction set.
pub(super) trait Folder {
    type Item: Pod;
    type State: Copy + Default + Send + Sync;
    type Output: Pod + Send;

    /// The state of one item, which is at `index` along the reduced axes.
    fn start(item: Self::Item, index: usize) -> Self::State;
    /// The state of consecutive items, of which there is at least one.
    fn run(items: &[Self::Item], first_index: usize) -> Self::State;
    /// The same state for items that come `by` later.
    fn shifted(state: Self::State, by: usize) -> Self::State;
    fn merge(first: Self::State, second: Self::State) -> Self::State;
    fn finish(state: Self::State) -> Self::Output;
}

/// The joined value.
pub(super) struct Value<T, J>(PhantomData<(T, J)>);

impl<T: Pod + Default + Send + Sync, J: Join<T>> Folder for Value<T, J> {
    type Item = T;
    type State = T;
    type Output = T;

    #[inline(always)]
    fn start(item: T, _: usize) -> T {
        item
    }

    /// The lanes are as many on every instruction set, so all of them round alike.
    #[inline(always)]
    fn run(items: &[T], _: usize) -> T {
        let (mut total, rest) = match items.len() {
            64.. => in_lanes::<T, J, 32>(items),
            8.. => in_lanes::<T, J, 8>(items),
            _ => (items[0], &items[1..]),
        };
        for &item in rest {
            total = J::join(total, item);
        }
        total
    }

    #[inline(always)]
    fn shifted(state: T, _: usize) -> T {
        state
    }

    #[inline(always)]
    fn merge(first: T, second: T) -> T {
        J::join(first, second)
    }

    #[inline(always)]
    fn finish(state: T) -> T {
        state
    }
}

/// Joins all but fewer than 8 items, in `LANES` independent chains, and gives the rest back.
#[inline(always)]
fn in_lanes<T: Copy, J: Join<T>, const LANES: usize>(items: &[T]) -> (T, &[T]) {
    let (chunks, rest) = items.as_chunks::<LANES>();
    let mut lanes = chunks[0];
    for chunk in &chunks[1..] {
        join_each::<T, J>(&mut lanes, chunk);
    }
    let mut eight = lanes.as_chunks::<8>().0[0];
    let (more, rest) = rest.as_chunks::<8>();
    for chunk in &lanes.as_chunks::<8>().0[1..] {
        join_each::<T, J>(&mut eight, chunk);
    }
    for chunk in more {
        join_each::<T, J>(&mut eight, chunk);
    }
    let [a, b, c, d, e, f, g, h] = eight;
    (J::join(J::join(J::join(a, e), J::join(c, g)), J::join(J::join(b, f), J::join(d, h))), rest)
}

#[inline(always)]
fn join_each<T: Copy, J: Join<T>>(lanes: &mut [T], items: &[T]) {
    for (lane, &item) in lanes.iter_mut().zip(items) {
        *lane = J::join(*lane, item);
    }
}

/// The first index of the value that the join chooses.
pub(super) struct Index<T, J>(PhantomData<(T, J)>);

#[inline(always)]
fn same<T: PartialEq + Copy>(item: T, chosen: T) -> bool {
    (item == chosen) | is_nan(item)
}

impl<T: Pod + PartialEq + Default + Send + Sync, J: Join<T>> Folder for Index<T, J> {
    type Item = T;
    type State = (T, u32);
    type Output = u32;

    #[inline(always)]
    fn start(item: T, index: usize) -> (T, u32) {
        (item, index as u32)
    }

    /// Two vectorised passes over cached items beat one that carries indices along.
    #[inline(always)]
    fn run(items: &[T], first_index: usize) -> (T, u32) {
        let chosen = Value::<T, J>::run(items, 0);
        let mut first = u32::MAX;
        for (index, &item) in (0..).zip(items) {
            first = first.min(if same(item, chosen) { index } else { u32::MAX });
        }
        (chosen, first_index as u32 + first)
    }

    #[inline(always)]
    fn shifted((value, index): (T, u32), by: usize) -> (T, u32) {
        (value, index + by as u32)
    }

    #[inline(always)]
    fn merge(first: (T, u32), second: (T, u32)) -> (T, u32) {
        let chosen = J::join(first.0, second.0);
        let index = |(value, index)| if same(value, chosen) { index } else { u32::MAX };
        (chosen, index(first).min(index(second)))
    }

    #[inline(always)]
    fn finish((_, index): (T, u32)) -> u32 {
        index
    }
}
