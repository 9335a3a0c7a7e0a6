//! Cuts a matrix into blocks of columns, for threads to share.

use super::MatMut;

/// The block width, at most about `widest`, that gives each of `workers` equally many blocks.
pub fn block_width(columns: usize, widest: usize, workers: usize) -> usize {
    let blocks = columns.div_ceil(widest).max(1).next_multiple_of(workers);
    columns.div_ceil(blocks).max(1).next_multiple_of(12)
}

/// Cuts `matrix` into blocks of `width` columns, the last of which may be narrower.
pub fn column_blocks<T>(
    matrix: MatMut<'_, T>,
    width: usize,
) -> impl Iterator<Item = MatMut<'_, T>> {
    split_columns(matrix, move |remaining| width.min(remaining))
}

/// Cuts `matrix` into blocks of columns for `workers` to take one after another. The update of each
/// block packs the panel again, so the first blocks are wide. The last ones are narrow, so that all
/// workers finish together.
pub fn tapering_blocks<T>(
    matrix: MatMut<'_, T>,
    workers: usize,
) -> impl Iterator<Item = MatMut<'_, T>> {
    const WIDEST: usize = 384;
    const NARROWEST: usize = 48;
    split_columns(matrix, move |remaining| {
        let width = (remaining / workers).next_multiple_of(NARROWEST / 2).clamp(NARROWEST, WIDEST);
        if remaining < width + NARROWEST / 2 { remaining } else { width }
    })
}

/// `next_width` is given the number of columns that remain, and says how many the next block takes.
fn split_columns<T>(
    matrix: MatMut<'_, T>,
    next_width: impl Fn(usize) -> usize,
) -> impl Iterator<Item = MatMut<'_, T>> {
    let mut rest = Some(matrix);
    std::iter::from_fn(move || {
        let matrix = rest.take().filter(|matrix| matrix.ncols() > 0)?;
        let width = next_width(matrix.ncols());
        let (block, tail) = matrix.split_at_col(width);
        rest = Some(tail);
        Some(block)
    })
}
