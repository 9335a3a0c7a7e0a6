//! Folds whole rows on the CPU, for a program that goes on to use the results, or with no program.

use super::Fold;
use super::cpu::BLOCK;
use super::items::Rows;
use super::kernels::Kernels;
use crate::DType;

/// It joins a row's items in the order that a reduction does.
#[derive(Clone, Copy)]
pub(crate) struct RowFolder(Kernels);

impl RowFolder {
    pub fn new(fold: Fold, dtype: DType) -> Self {
        Self(Kernels::new(fold, dtype))
    }

    /// Starts `out`, which has room for all the items, with the result for each of `count` rows of `len`.
    #[inline]
    pub fn fold(&self, items: &[u8], count: usize, len: usize, out: &mut [u8]) {
        if len > BLOCK {
            self.fold_long_row(items, len, out);
        } else if self.0.halves(len) {
            self.fold_short_rows(items, count, len, out);
        } else {
            (self.0.rows)(&Rows::packed([items; 2], count, len), out);
        }
    }

    /// A block of points holds only one row of this length.
    fn fold_long_row(&self, items: &[u8], len: usize, out: &mut [u8]) {
        let (size, whole) = (self.0.item_size, len / BLOCK);
        (self.0.rows)(&Rows::packed([items; 2], whole, BLOCK), out);
        if !len.is_multiple_of(BLOCK) {
            let rest = Rows::packed([&items[whole * BLOCK * size..]; 2], 1, len % BLOCK);
            (self.0.rows)(&rest, &mut out[whole * size..]);
        }
        self.0.merge_rows(&mut out[..len.div_ceil(BLOCK) * size], size);
    }

    fn fold_short_rows(&self, items: &[u8], count: usize, mut len: usize, out: &mut [u8]) {
        let column = count * self.0.item_size;
        let halve = self.0.halve.expect("rows that are halved have a loop for it");
        let (first, second) = out[..len * column].split_at_mut(len / 2 * column);
        halve(&items[..len * column], first);
        len /= 2;
        while self.0.halves(len) {
            len /= 2;
            halve(&first[..2 * len * column], &mut second[..len * column]);
            first[..len * column].copy_from_slice(&second[..len * column]);
        }
        if len > 1 {
            (self.0.rows)(&Rows::packed([first; 2], count, len), second);
            first[..column].copy_from_slice(&second[..column]);
        }
    }
}

/// The fold of one short row, or the sum of the products of two.
pub(crate) struct ShortFold {
    kernels: Kernels,
    len: usize,
}

impl ShortFold {
    /// `None` unless a row of `len` is one block, and the result is a value that needs no wider type.
    #[inline]
    pub fn new(fold: Fold, dtype: DType, of_products: bool, len: usize) -> Option<Self> {
        let has_loop = matches!(dtype, DType::F32 | DType::F64 | DType::I64) && !fold.finds_index();
        if !has_loop || !(1..=BLOCK).contains(&len) {
            return None;
        }
        let kernels =
            if of_products { Kernels::of_products(dtype)? } else { Kernels::new(fold, dtype) };
        Some(Self { kernels, len })
    }

    /// Starts `out`, which has room for all the items, with the result.
    #[inline]
    pub fn run(&self, factors: [&[u8]; 2], out: &mut [u8]) {
        if self.kernels.halves(self.len) {
            RowFolder(self.kernels).fold_short_rows(factors[0], 1, self.len, out);
        } else {
            (self.kernels.rows)(&Rows::packed(factors, 1, self.len), out);
        }
    }
}
