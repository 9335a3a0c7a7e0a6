//! Arrays and their views: one type, so that each method is written once.

pub(crate) mod contract;
mod display;
mod host;
mod kernel_access;
pub(crate) mod memory;
mod serialization;
pub(crate) mod storage;
mod views;
mod writing;

use std::sync::Arc;

use memory::{Dense, Operand};
use storage::{Borrowed, BorrowedMut, Owned, Storage};

use crate::error::Result;
use crate::layout::Layout;
use crate::module::Site;
use crate::{ArrOgpuModule, DType, Element, Expr, MetadataCompound};

/// An n-dimensional array or view. Name it as [`GpuArray`], [`GpuArrayView`] or [`GpuArrayViewMut`].
///
/// Results follow NumPy: operands broadcast, a full reduction has rank 0, and empty arrays are legal.
/// On a GPU a method only queues its work, and the host waits when it reads.
pub struct ArrayBase<S> {
    pub(crate) storage: S,
    pub(crate) layout: Layout,
}

/// An array that owns its elements, which lie in row-major order on one device.
pub type GpuArray<T = f32> = ArrayBase<Owned<T>>;

/// A view of the array `A`. A view of a view borrows the array, not the first view.
pub type GpuArrayView<'a, A = GpuArray> = ArrayBase<Borrowed<'a, A>>;

/// A view through which the array `A` can be written.
pub type GpuArrayViewMut<'a, A = GpuArray> = ArrayBase<BorrowedMut<'a, A>>;

impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The module of the array's device.
    pub fn module(&self) -> &Arc<ArrOgpuModule> {
        self.site().module()
    }

    /// The element type, as a value.
    pub fn dtype(&self) -> DType {
        T::DTYPE
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether some axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of axes.
    pub fn dim(&self) -> usize {
        self.layout.rank()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Vec<u32> {
        self.layout.shape_vec()
    }

    /// The elements between neighbours along each axis. A backward stride is its two's complement.
    pub fn stride(&self) -> &Vec<u32> {
        self.layout.stride_vec()
    }

    /// Where the first element is among those of the owning array.
    pub fn offset(&self) -> u32 {
        self.layout.offset()
    }

    /// Whether the elements lie side by side in row-major order.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// The half-open range of elements that the owning array holds in its allocation.
    pub fn pointer(&self) -> (u32, u32) {
        (0, self.storage.memory().len() as u32)
    }

    /// [`pointer`](Self::pointer), as an array.
    pub fn pointer_to_arr(&self) -> [u32; 2] {
        self.pointer().into()
    }

    /// The layout record that kernels read. It is always there.
    pub fn metadata_compound(&self) -> Option<&MetadataCompound> {
        Some(&self.layout)
    }

    /// The array as an expression, so that methods called on it fuse: `a.expr().abs().sum()`.
    pub fn expr(&self) -> Expr<'_, T> {
        Expr::new(self.operand().term())
    }

    /// A copy that owns its elements, in row-major order.
    pub fn contiguous(&self) -> Result<GpuArray<T>> {
        self.expr().eval()
    }

    /// A copy with another element type.
    ///
    /// Floats round to nearest. A float becomes an integer as with Rust's `as`: toward zero,
    /// saturating, and NaN as 0. An integer becomes a narrower one by wrapping, and anything but
    /// zero becomes `true`.
    pub fn cast<U: Element>(&self) -> Result<GpuArray<U>> {
        self.expr().cast().eval()
    }

    /// Drops the array, which gives its memory back to the pool.
    pub fn free(self) {}

    pub(crate) fn site(&self) -> &'static Site {
        self.storage.memory().site
    }

    pub(crate) fn operand(&self) -> Operand<'_> {
        Operand { memory: self.storage.memory(), layout: &self.layout }
    }
}

impl<T: Element> GpuArray<T> {
    pub(crate) fn new(Dense { memory, layout }: Dense) -> Self {
        debug_assert_eq!(memory.dtype, T::DTYPE);
        Self { storage: Owned::new(memory), layout }
    }

    pub(crate) fn into_dense(self) -> Dense {
        Dense { memory: self.storage.memory, layout: self.layout }
    }

    /// The array as an expression that owns it.
    pub(crate) fn into_expr(self) -> Expr<'static, T> {
        Expr::new(self.into_dense().into_term())
    }
}

impl<A> Clone for GpuArrayView<'_, A> {
    fn clone(&self) -> Self {
        Self { storage: self.storage.clone(), layout: self.layout.clone() }
    }
}
