//! Arrays whose element type is a Rust type: a thin wrapper round [`DynArray`].
//!
//! A typed array shares its storage only with its views and expressions, which borrow it. So the
//! borrow checker keeps writers apart, and the handles inside must never reach a user.

mod composite;
mod contract;
mod conversion;
mod creation;
mod elementwise;
mod expr;
mod host;
mod joining;
mod kernel_access;
mod metadata;
mod operators;
mod order;
mod products;
mod reductions;
mod selection;
mod serialization;
mod statistics;
mod storage;
mod views;
mod writing;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

pub(crate) use contract::as_dyn_array;
pub use contract::{
    AbleElementWise, ArrayCompute, ArrayType, CheckArrayType, ContiguousArray, PowFloat, PowInt,
    PowTrait, Power,
};
pub use expr::{Expr, IntoExpr};
pub use joining::{concatenate, stack};
pub use metadata::MetadataCompound;
pub use order::{TopK, Unique};
pub use products::einsum;
pub use statistics::Histogram;
pub use storage::{Borrowed, BorrowedMut, Owned, Storage, StorageMut};

use crate::core::{Factory, Mode};
use crate::error::Result;
use crate::{ArrOgpuModule, DType, DynArray, Element};

/// An n-dimensional array or view. Name it as [`GpuArray`], [`GpuArrayView`] or [`GpuArrayViewMut`].
///
/// Results follow NumPy: operands broadcast, a full reduction has rank 0, and empty arrays are legal.
/// On a GPU a method only queues its work, and the host waits when it reads.
pub struct ArrayBase<S> {
    pub(crate) array: DynArray,
    /// The layout in `u32`, once it has been asked for.
    metadata: OnceLock<Box<MetadataCompound>>,
    storage: PhantomData<S>,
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
        self.array.module()
    }

    /// The element type, as a value.
    pub fn dtype(&self) -> DType {
        T::DTYPE
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.array.len()
    }

    /// Whether some axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of axes.
    pub fn dim(&self) -> usize {
        self.array.dim()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Vec<u32> {
        &self.metadata().shape
    }

    /// The elements between neighbours along each axis. A backward stride is its two's complement.
    pub fn stride(&self) -> &Vec<u32> {
        &self.metadata().stride
    }

    /// Where the first element is among those of the owning array.
    pub fn offset(&self) -> u32 {
        self.array.raw_layout().offset() as u32
    }

    /// Whether the elements are contiguous, in row-major order.
    pub fn is_contiguous(&self) -> bool {
        self.array.is_contiguous()
    }

    /// The half-open range of elements that the owning array holds in its allocation.
    pub fn pointer(&self) -> (u32, u32) {
        (0, self.array.storage_len() as u32)
    }

    /// [`pointer`](Self::pointer), as an array.
    pub fn pointer_to_arr(&self) -> [u32; 2] {
        self.pointer().into()
    }

    /// The layout that kernels read. It is always there.
    pub fn metadata_compound(&self) -> Option<&MetadataCompound> {
        Some(self.metadata())
    }

    /// The array as an expression, so that methods called on it fuse: `a.expr().abs().sum()`.
    pub fn expr(&self) -> Expr<'_, T> {
        Expr::new(Ok(self.array.clone()))
    }

    /// The array or view as an expression that owns it, and so can be kept or returned.
    ///
    /// ```
    /// # let module = gpu_array::ArrOgpuModule::default();
    /// let x = module.array_from_vector(&[1.0, 4.0], &[2])?;
    /// let differences = x.unsqueeze(0)?.into_expr() - x.unsqueeze(1)?;
    /// assert_eq!(differences.abs().sum()?.item()?, 6.0);
    /// # Ok::<(), gpu_array::ArrOgpuErr>(())
    /// ```
    pub fn into_expr<'a>(self) -> Expr<'a, T>
    where
        S: 'a,
    {
        Expr::new(Ok(self.array))
    }

    /// A copy that owns its elements, in row-major order.
    pub fn contiguous(&self) -> Result<GpuArray<T>> {
        self.array.computed_copy().map(ArrayBase::wrap)
    }

    /// A copy with another element type.
    ///
    /// Floats round to nearest. A float becomes an integer as with Rust's `as`: toward zero,
    /// saturating, and NaN as 0. An integer becomes a narrower one by wrapping, and anything but
    /// zero becomes `true`. A complex number becomes a real one only by [`real`](Self::real) or
    /// [`abs`](Self::abs).
    pub fn cast<U: Element>(&self) -> Result<GpuArray<U>> {
        GpuArray::adopt(self.array.clone())
    }

    /// Drops the array, which gives its memory back to the pool.
    pub fn free(self) {}

    fn metadata(&self) -> &MetadataCompound {
        self.metadata.get_or_init(|| Box::new(MetadataCompound::of(self.array.raw_layout())))
    }
}

impl<S> ArrayBase<S> {
    /// The caller ensures that `array` has `Mode::Typed` and the right dtype, and shares its
    /// storage only as `S` says.
    #[inline]
    fn wrap(array: DynArray) -> Self {
        Self { array, metadata: OnceLock::new(), storage: PhantomData }
    }
}

impl<T: Element> GpuArray<T> {
    /// The values of `array` as `T`. They are copied only if they are shared, or are not a whole
    /// row-major array.
    pub(crate) fn adopt(array: DynArray) -> Result<Self> {
        adopt_as(array, T::DTYPE).map(Self::wrap)
    }
}

fn adopt_as(mut array: DynArray, dtype: DType) -> Result<DynArray> {
    if array.dtype() != dtype {
        array = array.local().converted(dtype)?;
    }
    Factory { mode: Mode::Typed, ..array.factory() }.adopt(array)
}

/// A copy of the elements. If there is no memory for it, the result is empty and holds the error, which
/// every use returns. [`contiguous`](ArrayBase::contiguous) returns that at once.
impl<T: Element> Clone for GpuArray<T> {
    fn clone(&self) -> Self {
        Self::wrap(DynArray::or_error_array(
            self.array.computed_copy(),
            self.array.factory(),
            T::DTYPE,
        ))
    }
}

impl<A> Clone for GpuArrayView<'_, A> {
    fn clone(&self) -> Self {
        Self::wrap(self.array.clone())
    }
}

/// NumPy's layout. `{:.3}` sets the digits after the point, and `{:#}` shows every element.
impl<S: Storage> fmt::Display for ArrayBase<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.array, f)
    }
}

/// The type, shape and device. It reads no element, so it never waits.
impl<S: Storage> fmt::Debug for ArrayBase<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GpuArray<{}>({:?} on {:?})",
            self.dtype(),
            self.array.shape(),
            self.array.device()
        )
    }
}
