//! A fold's loops over bytes. Only these are compiled for each fold and type, and all that calls
//! them is compiled once.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Fold;
use super::combine::{Combine, Lane, Max, Min, Product, Sum};
use super::fold::{Extremum, Folder, Index, Value};
use super::items::Rows;
use crate::DType;
use crate::driver::internal::simd::dispatch;
use crate::dtype::with_type;

/// Rows of up to this many bytes do not fill vectors, so many are halved together.
pub(super) const SHORT_ROW_BYTES: usize = 64;

/// Fills its second argument from its first.
pub(super) type Convert = fn(&[u8], &mut [u8]);

/// Each loop reads its first argument and writes its second.
#[derive(Clone, Copy)]
pub(super) struct Kernels {
    pub item_size: usize,
    pub state_size: usize,
    pub out_size: usize,
    /// The state of each row.
    pub rows: fn(&Rows<'_>, states: &mut [u8]),
    /// Merges each column into its own state. If `fresh`, the states are overwritten instead.
    pub columns: fn(&Rows<'_>, states: &mut [u8], fresh: bool),
    /// Combines neighbouring items in pairs, for a fold that does not need their indices.
    pub halve: Option<Convert>,
    /// Merges each of `others` into its own state.
    pub merge: fn(others: &[u8], states: &mut [u8]),
    /// Adds `by` to the index in each state, if states have one.
    pub shift: fn(by: usize, states: &mut [u8]),
    pub finish: Convert,
}

impl Kernels {
    #[inline]
    pub fn new(fold: Fold, dtype: DType) -> Self {
        let kernels = match fold {
            Fold::Sum => with_type!(lane, dtype, T => of_value::<T, Sum>()),
            Fold::Product => {
                with_type!([F32 f32, F64 f64, I64 i64], dtype, T => of_value::<T, Product>())
            }
            Fold::Min => with_type!(lane, dtype, T => of_value::<T, Min>()),
            Fold::Max => with_type!(lane, dtype, T => of_value::<T, Max>()),
            Fold::ArgMin => with_type!(lane, dtype, T => of_index::<T, Min>()),
            Fold::ArgMax => with_type!(lane, dtype, T => of_index::<T, Max>()),
        };
        kernels.expect("sums and products are widened first")
    }

    /// The loops that add up the products of two factors, if there are any for `dtype`.
    pub fn of_products(dtype: DType) -> Option<Self> {
        with_type!([F32 f32, F64 f64], dtype, T => Self {
            rows: rows::<Value<T, Sum, true>>,
            columns: columns::<Value<T, Sum, true>>,
            halve: None,
            ..of_value::<T, Sum>()
        })
    }

    /// Whether rows of `len` items are combined in pairs first.
    #[inline]
    pub fn halves(&self, len: usize) -> bool {
        self.halve.is_some() && len.is_multiple_of(2) && len * self.item_size <= SHORT_ROW_BYTES
    }

    /// Merges rows of `row` bytes of states in pairs, until the first has them all.
    pub fn merge_rows(&self, mut states: &mut [u8], row: usize) {
        while states.len() > row {
            let (kept, folded) = states.split_at_mut((states.len() / row).div_ceil(2) * row);
            (self.merge)(folded, kept);
            states = kept;
        }
    }
}

fn of_value<T: Lane, C: Combine>() -> Kernels {
    Kernels {
        item_size: size_of::<T>(),
        state_size: size_of::<T>(),
        out_size: size_of::<T>(),
        rows: rows::<Value<T, C, false>>,
        columns: columns::<Value<T, C, false>>,
        halve: Some(halve::<T, C>),
        merge: |others, states| {
            let row = Rows::packed([others; 2], 1, others.len() / size_of::<T>());
            columns::<Value<T, C, false>>(&row, states, false);
        },
        shift: |_, _| (),
        finish: |states, out| out.copy_from_slice(states),
    }
}

fn of_index<T: Lane, C: Combine>() -> Kernels {
    Kernels {
        item_size: size_of::<T>(),
        state_size: size_of::<Extremum<T>>(),
        out_size: size_of::<u32>(),
        rows: rows::<Index<T, C>>,
        columns: columns::<Index<T, C>>,
        halve: None,
        merge: |others, states| {
            let pairs =
                cast_slice_mut::<u8, Extremum<T>>(states).iter_mut().zip(cast_slice(others));
            dispatch!(narrow _ => for (state, &other) in pairs {
                *state = state.more_extreme::<C>(other);
            });
        },
        shift: shift_indices::<T>,
        finish: extract_indices::<T>,
    }
}

fn rows<F: Folder>(rows: &Rows<'_>, states: &mut [u8]) {
    let states = cast_slice_mut(&mut states[..rows.count * size_of::<F::State>()]);
    dispatch!(narrow simd => F::rows(simd, rows, states));
}

#[inline(never)]
fn columns<F: Folder>(rows: &Rows<'_>, states: &mut [u8], fresh: bool) {
    let states = cast_slice_mut(&mut states[..rows.len * size_of::<F::State>()]);
    dispatch!(narrow simd => F::columns(simd, rows, states, fresh));
}

fn halve<T: Lane, C: Combine>(items: &[u8], combined: &mut [u8]) {
    let pairs =
        cast_slice_mut::<u8, T>(combined).iter_mut().zip(cast_slice::<u8, T>(items).as_chunks().0);
    dispatch!(narrow _ => for (combined, &[x, y]) in pairs {
        *combined = C::combine(x, y);
    });
}

fn shift_indices<T: Lane>(by: usize, states: &mut [u8]) {
    cast_slice_mut::<u8, Extremum<T>>(states).iter_mut().for_each(|state| state.index += by as u32);
}

fn extract_indices<T: Lane>(states: &[u8], out: &mut [u8]) {
    for (out, state) in cast_slice_mut(out).iter_mut().zip(cast_slice::<u8, Extremum<T>>(states)) {
        *out = state.index;
    }
}
