//! The product of two matrices on the host, in blocks if they are too large for the GPU.

use std::borrow::Cow;
use std::ops::Range;

use crate::array::internal::ModuleExt;
use crate::driver::DeviceSliceMut;
use crate::driver::internal::threads::chunk_ranges;
use crate::error::{GpuError, Result};
use crate::placement::Placement;
use crate::solver::{Transpose::No, gemm};

pub(super) const OPERATION: &str = "matrix_multiply";

/// Writes the `m` × `n` product of `a` and `b` to `c`. All are row-major, and none is empty.
pub(super) fn multiply(
    placement: &Placement,
    a: &[f32],
    b: &[f32],
    c: &mut [f32],
    sizes @ [m, n, k]: [usize; 3],
) -> Result<()> {
    let [height, width, depth] =
        if placement.is_gpu() { block_sizes(sizes, placement.piece_len()) } else { sizes };
    let handle = placement.module()?.solver()?;
    let block = |rows: &Range<usize>, columns: &Range<usize>, mut c: DeviceSliceMut<'_, f32>| {
        for inner in chunk_ranges(0..k, depth) {
            let a = part(a, k, rows, &inner);
            let b = part(b, n, &inner, columns);
            let (a, b) = (placement.input(&a[..])?, placement.input(&b[..])?);
            let size = |name, range: &Range<_>| GpuError::blas_size(OPERATION, name, range.len());
            let m = size("m", rows)?;
            let n = size("n", columns)?;
            let k = size("k", &inner)?;
            // Row-major C = A · B is column-major Cᵀ = Bᵀ · Aᵀ.
            let keep = f32::from(inner.start > 0);
            gemm(handle, No, No, n, m, k, 1.0, &b.slice(), n, &a.slice(), k, keep, &mut c, n)?;
        }
        Ok(())
    };
    for (rows, band) in chunk_ranges(0..m, height).zip(c.chunks_mut(height * n)) {
        if width == n {
            placement.output(band, |out| block(&rows, &(0..n), out))?;
            continue;
        }
        for columns in chunk_ranges(0..n, width) {
            let len = rows.len() * columns.len();
            let values = placement.new_output(len, |out| block(&rows, &columns, out))?;
            for (row, values) in band.chunks_mut(n).zip(values.chunks(columns.len())) {
                row[columns.clone()].copy_from_slice(values);
            }
        }
    }
    Ok(())
}

/// Halves the longest side until no block has more than `most` elements. Square blocks cross to the GPU
/// the fewest times.
fn block_sizes([mut m, mut n, mut k]: [usize; 3], most: usize) -> [usize; 3] {
    while (m * n).max(m * k).max(k * n) > most {
        let longest = [&mut k, &mut n, &mut m].into_iter().max().expect("there are three");
        *longest = longest.div_ceil(2);
    }
    [m, n, k]
}

/// A block of a matrix whose rows have `width` elements. Whole rows are not copied.
fn part<'a>(
    matrix: &'a [f32],
    width: usize,
    rows: &Range<usize>,
    columns: &Range<usize>,
) -> Cow<'a, [f32]> {
    let band = &matrix[rows.start * width..rows.end * width];
    if columns.len() == width {
        return band.into();
    }
    band.chunks(width).map(|row| &row[columns.clone()]).collect::<Vec<_>>().concat().into()
}
