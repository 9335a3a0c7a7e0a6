//! Matrix and tensor products of typed arrays.

use super::joining::handles;
use super::metadata::signed;
use super::{AbleElementWise, ArrayBase, Expr, GpuArray, Storage};
use crate::error::Result;
use crate::{Arithmetic, DynArray};

/// Sums the operands' products over the letters that the output lacks, in NumPy's notation. It
/// multiplies them two at a time, in the order that takes the least work.
///
/// To mix arrays and views, take a view of each array.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[1, 2, 3, 4], &[2, 2])?;
/// assert_eq!(gpu_array::einsum("ij,jk->ik", &[&a, &a])?.to_vec()?, [7, 10, 15, 22]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn einsum<T: Arithmetic, A: AbleElementWise<T> + ?Sized>(
    subscripts: &str,
    operands: &[&A],
) -> Result<GpuArray<T>> {
    GpuArray::adopt(DynArray::einsum(subscripts, &handles(operands).iter().collect::<Vec<_>>())?)
}

macro_rules! products {
    ($([$($generics:tt)*] $left:ty),*) => {$(
        /// Products. Either operand may be an array, a view or an expression.
        ///
        /// ```
        /// # let module = gpu_array::ArrOgpuModule::default();
        /// let a = module.array_from_vector(&[1.0, 2.0, 3.0, 4.0], &[2, 2])?;
        /// assert_eq!((&a - 1.0).matmul(&a.transpose()?)?.to_vec()?, [2.0, 4.0, 8.0, 18.0]);
        /// # Ok::<(), gpu_array::ArrOgpuErr>(())
        /// ```
        impl<T: Arithmetic, $($generics)*> $left {
            /// The matrix product, NumPy's `@`. Leading axes are batches, and broadcast. A vector counts as a
            /// row on the left and a column on the right, and the result lacks that axis.
            pub fn matmul<A: AbleElementWise<T> + ?Sized>(&self, right: &A) -> Result<GpuArray<T>> {
                GpuArray::adopt(self.array.matmul(&self.array.operand_array(right))?)
            }

            /// NumPy's `dot`: the inner product of vectors, and the product of matrices. In general it sums over
            /// the last axis of `self` and the second to last of `right`.
            pub fn dot<A: AbleElementWise<T> + ?Sized>(&self, right: &A) -> Result<GpuArray<T>> {
                GpuArray::adopt(self.array.dot(&self.array.operand_array(right))?)
            }

            /// The inner products along the last axis, with `self` conjugated. The other axes broadcast.
            pub fn vecdot<A: AbleElementWise<T> + ?Sized>(&self, right: &A) -> Result<GpuArray<T>> {
                GpuArray::adopt(self.array.vecdot(&self.array.operand_array(right))?)
            }

            /// Sums the products over `axes` of `self`, each paired with one of `right_axes`. The result has
            /// the other axes of `self`, then those of `right`.
            pub fn tensordot<A>(&self, right: &A, axes: &[u32], right_axes: &[u32]) -> Result<GpuArray<T>>
            where
                A: AbleElementWise<T> + ?Sized,
            {
                let right = self.array.operand_array(right);
                GpuArray::adopt(self.array.tensordot(&right, &signed(axes), &signed(right_axes))?)
            }
        }
    )*};
}

products!([S: Storage<Element = T>] ArrayBase<S>, [] Expr<'_, T>);
