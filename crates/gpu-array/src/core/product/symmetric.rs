//! A matrix times its own transpose, of which little more than a triangle need be computed.

use crate::DType;
use crate::core::DynArray;
use crate::error::Result;

/// With this many strips of rows, five eighths of the work is left. Narrower ones multiply slower.
const STRIPS: usize = 4;
/// The least side of the result, and the least inner size, for which the saving is worth the
/// copies.
const MIN_SIDE: usize = 384;
const MIN_INNER: usize = 256;

/// Whether `b` is the transpose of `a`, and [`multiply`] is the quicker way to their product as `dtype`.
pub(super) fn is_faster(a: &DynArray, b: &DynArray, dtype: DType) -> bool {
    matches!(*a.shape(), [side, inner] if side >= MIN_SIDE && inner >= MIN_INNER)
        && dtype.is_float()
        && a.dtype == dtype
        && !a.device().is_gpu()
        && a.matrix_transpose().is_ok_and(|transposed| transposed.is_same_view(b))
}

pub(super) fn multiply(a: &DynArray, b: &DynArray) -> Result<DynArray> {
    let side = a.shape()[0];
    let product = a.factory().dense(a.dtype, &[side, side])?.finish();
    let height = side.div_ceil(STRIPS).next_multiple_of(16);
    for top in (0..side).step_by(height) {
        let bottom = side.min(top + height);
        let strip = a.part(0, top..bottom).matmul(&b.part(1, top..side))?;
        product.part(0, top..bottom).part(1, top..side).assign(&strip)?;
        let beyond_diagonal = strip.part(1, bottom - top..side - top).matrix_transpose()?;
        product.part(0, bottom..side).part(1, top..bottom).assign(beyond_diagonal)?;
    }
    Ok(product)
}
