//! Matrix and tensor products. Floats go to the BLAS, transposed views without a copy.

mod blas;
mod einsum;
mod path;
mod subscripts;
mod symmetric;
mod tiny;

pub(crate) use blas::Matrices;

use super::{Axes, DynArray};
use crate::DType;
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::reduce::Fold;
use crate::layout::{AxisSet, Shape, broadcast_shapes, checked_len, len_of};

/// Products. The operands' types promote.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[1, 2, 3, 4], &[2, 2])?;
/// assert_eq!(a.matmul(&(a.transpose()? / 2))?.to_vec::<f64>()?, [2.5, 5.5, 5.5, 12.5]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The matrix product, NumPy's `@`. Leading axes are batches, and broadcast. A vector counts as a
    /// row on the left and a column on the right, and the result lacks that axis.
    pub fn matmul(&self, right: &Self) -> Result<Self> {
        self.expect_same_device(right, "matmul")?;
        if self.dim() == 1
            && self.shape() == right.shape()
            && let Some(product) = self.small_fold(Fold::Sum, Some(right), &[])
        {
            return Ok(product);
        }
        if let Some(product) = tiny::multiply(self, right)? {
            return Ok(product);
        }
        let refuse =
            |reason: String| ArrOgpuErr::mismatch("matmul", self.shape(), right.shape(), reason);
        let row = if self.dim() == 1 { Some(self.with_new_axis(0)?) } else { None };
        let column = if right.dim() == 1 { Some(right.with_new_axis(1)?) } else { None };
        let (a, b) = (row.as_ref().unwrap_or(self), column.as_ref().unwrap_or(right));
        let (Some((a_batch, &[m, k])), Some((b_batch, &[b_rows, n]))) =
            (a.shape().split_last_chunk(), b.shape().split_last_chunk())
        else {
            return Err(refuse("an array of rank 0 is not a matrix; use `mul`".into()));
        };
        if k != b_rows {
            return Err(refuse(format!("the inner sizes {k} and {b_rows} differ")));
        }
        let mut shape = broadcast_shapes("matmul", a_batch, b_batch)
            .map_err(|_| refuse("the batch axes do not broadcast".into()))?;
        let batch_rank = shape.len();
        shape.extend([m, n]);

        let dtype = self.dtype.promote(right.dtype);
        let mut product = multiply(a, b, &shape, dtype)?;
        if column.is_some() {
            product = product.without_axis(batch_rank + 1);
        }
        if row.is_some() {
            product = product.without_axis(batch_rank);
        }
        if product.dtype == dtype { Ok(product) } else { product.converted(dtype) }
    }

    /// NumPy's `dot`: the inner product of vectors, and the product of matrices. In general it sums over
    /// the last axis of `self` and the second to last of `right`.
    pub fn dot(&self, right: &Self) -> Result<Self> {
        match (self.dim(), right.dim()) {
            (0, _) | (_, 0) => self.mul(right),
            (_, 1 | 2) => self.matmul(right),
            _ => self.tensordot(right, &[-1], &[-2]),
        }
    }

    /// The inner products along the last axis, with `self` conjugated. The other axes broadcast.
    pub fn vecdot(&self, right: &Self) -> Result<Self> {
        self.expect_same_device(right, "vecdot")?;
        if self.dim() == 0 || self.shape().last() != right.shape().last() {
            let reason = "their last axes must be equally long";
            return Err(ArrOgpuErr::mismatch("vecdot", self.shape(), right.shape(), reason));
        }
        broadcast_shapes("vecdot", self.shape(), right.shape())?;
        let dtype = self.dtype.promote(right.dtype);
        self.factory().adopt(
            inner_products(&self.local().conjugated()?, right, dtype.wide())?.converted(dtype)?,
        )
    }

    /// Sums the products over `axes` of `self`, each paired with one of `right_axes`. The result has
    /// the other axes of `self`, then those of `right`.
    pub fn tensordot(&self, right: &Self, axes: &[isize], right_axes: &[isize]) -> Result<Self> {
        self.expect_same_device(right, "tensordot")?;
        let sides = |array: &Self, axes: &[isize]| -> Result<(Shape, Shape)> {
            let (_, kept) = AxisSet::new("tensordot", axes, array.dim())?.partition(array.dim());
            Ok((
                axes.iter().map(|&axis| array.axis("tensordot", axis)).collect::<Result<_>>()?,
                kept,
            ))
        };
        let (summed, kept) = sides(self, axes)?;
        let (right_summed, right_kept) = sides(right, right_axes)?;
        if self.lens(&summed) != right.lens(&right_summed) {
            let reason = format!("the axes {axes:?} and {right_axes:?} differ in length");
            return Err(ArrOgpuErr::mismatch("tensordot", self.shape(), right.shape(), reason));
        }
        let product = self
            .grouped(&[&kept, &summed])?
            .matmul(&right.grouped(&[&right_summed, &right_kept])?)?;
        product.to_shape(&[&self.lens(&kept)[..], &right.lens(&right_kept)].concat())
    }

    fn lens(&self, axes: &[usize]) -> Shape {
        axes.iter().map(|&axis| self.shape()[axis]).collect()
    }

    /// The array with one axis for each of `groups`, which between them name each of its own once.
    fn grouped(&self, groups: &[&[usize]]) -> Result<Self> {
        let shape =
            groups.iter().map(|group| checked_len(&self.lens(group))).collect::<Result<Shape>>()?;
        self.with_layout(self.layout.permuted(&groups.concat())).to_shape(&shape)
    }

    /// Drops an axis of length 1.
    fn without_axis(&self, axis: usize) -> Self {
        self.with_layout(self.layout.without(AxisSet::only(axis)))
    }
}

/// The products of two batches of matrices, as an array of `shape`. Its type is `wanted`, or the one that
/// kernels compute that in.
fn multiply(a: &DynArray, b: &DynArray, shape: &[usize], wanted: DType) -> Result<DynArray> {
    let dtype = wanted.wide();
    let factory = a.factory();
    let k = a.shape()[a.dim() - 1];
    if factory.mode.checked_len(shape)? == 0 || k == 0 {
        return Ok(factory.zeroed(dtype, shape)?.finish());
    }
    let (batch, &[m, n]) = shape.split_last_chunk().expect("the result is a batch of matrices");
    let fits_blas =
        [m, 2 * n, 2 * k, len_of(batch)].iter().all(|&size| i32::try_from(size).is_ok());
    match dtype {
        // For an inner product, a tree is more accurate than the BLAS and as quick.
        _ if !fits_blas || (m, n) == (1, 1) => {}
        _ if blas::has_tensor_cores(a, wanted) => {
            return blas::multiply_halves(a, b, factory.dense(wanted, shape)?);
        }
        _ if symmetric::is_faster(a, b, dtype) => return symmetric::multiply(a, b),
        DType::F32 => return blas::multiply::<f32>(a, b, factory.dense(dtype, shape)?),
        DType::F64 => return blas::multiply::<f64>(a, b, factory.dense(dtype, shape)?),
        _ if dtype.is_complex() => return multiply_complex(a, b, dtype),
        _ => {}
    }
    let rows = a.local().with_new_axis(a.dim() - 1)?;
    let columns = b.matrix_transpose()?.with_new_axis(b.dim() - 2)?;
    factory.adopt(inner_products(&rows, &columns, dtype)?)
}

/// A row of complex numbers is a row of twice as many real ones, so one real product does it, in which
/// each element of the smaller operand becomes a 2 × 2 block.
fn multiply_complex(a: &DynArray, b: &DynArray, dtype: DType) -> Result<DynArray> {
    if a.len() < b.len() / 4 {
        let (left, right) = (b.matrix_transpose()?, a.matrix_transpose()?);
        return a.factory().adopt(multiply_complex(&left, &right, dtype)?.matrix_transpose()?);
    }
    let mut shape = Shape::from_slice(a.shape());
    shape[a.dim() - 1] *= 2;
    let rows = a.packed(dtype)?.as_pairs()?.to_shape(&shape)?;
    let product = rows.matmul(&b.local().converted(dtype)?.conjugated()?.real_embedding()?)?;
    let mut shape = Shape::from_slice(product.shape());
    shape[product.dim() - 1] /= 2;
    shape.push(2);
    let pairs = product.to_shape(&shape)?;
    drop(product);
    pairs.into_complex()
}

/// The inner products along the last axis. `left` is a `local` handle, so the products fuse with
/// their sum.
fn inner_products(left: &DynArray, right: &DynArray, dtype: DType) -> Result<DynArray> {
    let products = left.converted(dtype)?.mul(right.local().converted(dtype)?)?;
    if dtype == DType::Bool {
        return products.any(-1);
    }
    products.fold(Fold::Sum, Axes::from(-1).checked(&products, "matmul")?)
}

impl DynArray {
    /// The real matrices in which each complex element `x + iy` is the block `[[x, -y], [y, x]]`. They
    /// add, multiply and invert as the complex ones do, and their transposes are the conjugate ones.
    pub(crate) fn real_embedding(&self) -> Result<Self> {
        let rows = self.row_axis("matmul")?;
        let (batch, &[m, n]) = self.shape().split_last_chunk().expect("it has a row axis");
        let blocks =
            self.factory().dense(self.dtype.real(), &[batch, &[m, 2, n, 2]].concat())?.finish();
        let (re, im) = self.local().parts()?;
        for (row, column, part) in [(0, 0, re.clone()), (0, 1, -&im), (1, 0, im), (1, 1, re)] {
            blocks.entry(rows + 3, column).entry(rows + 1, row).assign(part)?;
        }
        blocks.to_shape(&[batch, &[2 * m, 2 * n]].concat())
    }
}
