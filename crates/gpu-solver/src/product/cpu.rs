//! Products on the CPU: each thread is given a block of `C`, or if `C` is small, a segment of the
//! inner dimension.

use super::Product;
use crate::cpu::kernel::TILE_COLUMNS;
use crate::cpu::vector::axpy;
use crate::cpu::{Accum, Cpu, Mat, MatMut, MatRef, Scalar, batch, multiply, scale};
use crate::driver::internal::threads;
use crate::matrix::{Matrix, MatrixMut};
use crate::{Result, Transpose};

/// A `C` of up to this many elements is too small to cut: each part would read all of one factor.
const SMALL: usize = 128 * 128;
/// Its inner dimension is cut into segments instead, of at least this length, and at most
/// `MAX_SEGMENTS` for the whole batch.
const MIN_SEGMENT_LEN: usize = 2048;
const MAX_SEGMENTS: usize = 64;
/// From this many columns, packing `A` once more costs a block about 1%.
const MIN_COLUMNS_FOR_TAIL: usize = 768;

impl<T: Scalar> Product<T> for Cpu {
    fn gemm(
        &self,
        alpha: T,
        (a, transa): (Matrix<'_, T>, Transpose),
        (b, transb): (Matrix<'_, T>, Transpose),
        beta: T,
        c: MatrixMut<'_, T>,
    ) -> Result<()> {
        let m = c.rows;
        let n = c.columns;
        let k = a.host(0, transa).ncols();
        let count = c.count;
        let flops = (2 * m * n).saturating_mul(k.max(1));
        let bytes = (m * k + k * n + m * n) * size_of::<T>();
        let workers = threads::for_flops(flops.saturating_mul(count))
            .max(threads::for_bytes(bytes.saturating_mul(count)));

        let products = c.host_batch().enumerate();
        let mut products = products.map(|(index, c)| Block {
            a: a.host(index, transa),
            b: b.host(index, transb),
            c,
        });
        let segments = (k / MIN_SEGMENT_LEN).min(MAX_SEGMENTS / count);
        if m * n <= SMALL && segments > 1 && alpha != T::ZERO {
            in_segments(products.collect(), segments, workers, (alpha, beta));
        } else {
            compute_all(&mut products, count, (workers, flops), (alpha, beta));
        }
        Ok(())
    }
}

/// `count` products of `flops` each.
fn compute_all<T: Scalar>(
    products: &mut (dyn Iterator<Item = Block<'_, T>> + Send),
    count: usize,
    (workers, flops): (usize, usize),
    (alpha, beta): (T, T),
) {
    if workers == 1 {
        products.for_each(|product| product.compute(alpha, beta));
    } else if count >= 4 * workers {
        batch::for_each_in_chunks(workers, flops, &mut || products.next(), &|product| {
            product.compute(alpha, beta)
        });
    } else {
        let mut blocks = Vec::new();
        let parts = if count.is_multiple_of(workers) { 1 } else { workers };
        products.for_each(|product| product.cut(parts, &mut blocks));
        let (heads, tails): (Vec<_>, Vec<_>) =
            blocks.into_iter().map(Block::split_off_tail).unzip();
        let blocks = heads.into_iter().chain(tails.into_iter().flatten());
        threads::for_each(workers, blocks, |block| block.compute(alpha, beta));
    }
}

/// Makes each product the sum of `segments` others, each over a part of the inner dimension.
fn in_segments<T: Scalar>(
    products: Vec<Block<'_, T>>,
    segments: usize,
    workers: usize,
    (alpha, beta): (T, T),
) {
    let ((m, n), k) = (products[0].c.shape(), products[0].a.ncols());
    let count = products.len() * segments;
    let mut parts: Vec<_> = (0..count).map(|_| Mat::zeros(m, n)).collect();
    let mut blocks = parts.iter_mut().enumerate().map(|(index, part)| {
        let Block { a, b, .. } = &products[index / segments];
        let terms = threads::even_part(k, segments, index % segments);
        Block { a: a.get(.., terms.clone()), b: b.get(terms, ..), c: part.rb_mut() }
    });
    compute_all(&mut blocks, count, (workers, 2 * m * n * (k / segments)), (T::ONE, T::ZERO));
    for (Block { mut c, .. }, parts) in products.into_iter().zip(parts.chunks(segments)) {
        scale(c.rb_mut(), beta);
        for part in parts {
            (0..n).for_each(|j| axpy(c.column_mut(j), alpha, part.rb().column(j)));
        }
    }
}

struct Block<'a, T> {
    a: MatRef<'a, T>,
    b: MatRef<'a, T>,
    c: MatMut<'a, T>,
}

impl<T: Scalar> Block<'_, T> {
    fn compute(mut self, alpha: T, beta: T) {
        if alpha == T::ZERO {
            scale(self.c, beta);
        } else if beta == T::ZERO {
            multiply(self.c, Accum::Replace, alpha, self.a, self.b);
        } else {
            scale(self.c.rb_mut(), beta);
            multiply(self.c, Accum::Add, alpha, self.a, self.b);
        }
    }

    /// Cutting the longer side keeps blocks square, which keeps down what each must pack.
    fn cut(self, parts: usize, blocks: &mut Vec<Self>) {
        let by_columns = self.c.ncols() >= self.c.nrows();
        match self.split(by_columns, (parts / 2, parts)) {
            (whole, None) => blocks.push(whole),
            (first, Some(second)) => {
                first.cut(parts / 2, blocks);
                second.cut(parts - parts / 2, blocks);
            }
        }
    }

    /// Sets a quarter of a large block aside for whichever thread is done first, since cores differ
    /// in speed. It is of columns, so only `A` is packed again.
    fn split_off_tail(self) -> (Self, Option<Self>) {
        if self.c.ncols() < MIN_COLUMNS_FOR_TAIL { (self, None) } else { self.split(true, (3, 4)) }
    }

    /// Splits off about `fraction.0 / fraction.1` of the columns or rows, in whole tiles. The
    /// second block is `None` if the first is everything.
    fn split(self, by_columns: bool, fraction: (usize, usize)) -> (Self, Option<Self>) {
        let Self { a, b, c } = self;
        let (len, tile_len) =
            if by_columns { (c.ncols(), TILE_COLUMNS) } else { (c.nrows(), 64 / size_of::<T>()) };
        let at = (len * fraction.0 / fraction.1 + tile_len / 2) / tile_len * tile_len;
        if at == 0 || at >= len {
            (Self { a, b, c }, None)
        } else if by_columns {
            let (b0, b1) = b.split_at_col(at);
            let (c0, c1) = c.split_at_col(at);
            (Self { a, b: b0, c: c0 }, Some(Self { a, b: b1, c: c1 }))
        } else {
            let (a0, a1) = a.split_at_row(at);
            let (c0, c1) = c.split_at_row(at);
            (Self { a: a0, b, c: c0 }, Some(Self { a: a1, b, c: c1 }))
        }
    }
}
