//! Folds whole rows on the CPU, for a program that goes on to use the results, or with no program.

use super::Fold;
use super::cpu::BLOCK;
use super::items::Rows;
use super::kernels::{Kernels, SHORT_ROW_BYTES};
use crate::kernels::operations::Kernel;
use crate::{DType, Op};

/// Folds rows, combining their items in the same order as a reduction does.
#[derive(Clone, Copy)]
pub(crate) struct RowFolder(Kernels);

impl RowFolder {
    pub fn new(fold: Fold, dtype: DType) -> Self {
        Self(Kernels::new(fold, dtype))
    }

    /// Writes the result for each of `count` rows of `len` to the start of `out`. The rest of
    /// `out`, which has room for all the items, is scratch space.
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
        let size = self.0.item_size;
        let whole = len / BLOCK;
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
    /// The loop for products that are made before they are folded, as those of a row that is halved are.
    multiply: Option<Kernel>,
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
        let mut kernels = Kernels::new(fold, dtype);
        let mut multiply = None;
        if of_products && len * dtype.size() <= SHORT_ROW_BYTES {
            multiply = Some(Op::mul.kernel(dtype)?.0);
        } else if of_products {
            kernels = Kernels::of_products(dtype)?;
        }
        Some(Self { kernels, multiply, len })
    }

    /// Writes the result to the start of `out`, which has room for twice the items as scratch
    /// space.
    #[inline]
    pub fn run(&self, [x, y]: [&[u8]; 2], out: &mut [u8]) {
        let (out, products) = out.split_at_mut(x.len());
        let mut factors = [x, y];
        if let Some(multiply) = self.multiply {
            multiply([x, y, y], (&mut products[..x.len()]).into());
            factors = [&products[..x.len()]; 2];
        }
        if self.kernels.halves(self.len) {
            RowFolder(self.kernels).fold_short_rows(factors[0], 1, self.len, out);
        } else {
            (self.kernels.rows)(&Rows::packed(factors, 1, self.len), out);
        }
    }
}
