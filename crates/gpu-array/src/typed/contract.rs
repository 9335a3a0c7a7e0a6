//! The traits that say what may be an operand. All are sealed, since kernels trust their strides.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{ArrayBase, Expr, GpuArray, MetadataCompound, Storage};
use crate::core::{Factory, Mode};
use crate::module::DeviceState;
use crate::{ArrOgpuModule, DynArray, Element, Float, Operand};

/// Wraps a typed array's `DynArray`, so that public traits can pass it without giving users access
/// to it.
#[derive(Debug)]
pub struct Opaque<H>(pub(crate) H);

pub trait SealedArray {
    fn inner(&self) -> Opaque<&DynArray>;
    fn inner_metadata(&self) -> &MetadataCompound;
}

pub trait SealedOperand {
    fn operand(&self) -> Opaque<Operand<'_>>;
}

/// Any operand as an array. A scalar has rank 0, and is on the default device.
pub(crate) fn as_dyn_array<A: SealedOperand + ?Sized>(operand: &A) -> Cow<'_, DynArray> {
    as_array(operand.operand().0, || ArrOgpuModule::default().factory(Mode::Typed))
}

impl DynArray {
    /// Any operand as an array. A scalar has rank 0, and is on this array's device.
    pub(super) fn operand_array<'a, A: SealedOperand + ?Sized>(
        &self,
        operand: &'a A,
    ) -> Cow<'a, Self> {
        as_array(operand.operand().0, || Ok(self.factory()))
    }
}

#[inline]
fn as_array(
    operand: Operand<'_>,
    factory: impl FnOnce() -> crate::error::Result<Factory>,
) -> Cow<'_, DynArray> {
    let scalar = match operand {
        Operand::Array(array) => return array,
        scalar => scalar,
    };
    let dtype = Operand::common_dtype(&[scalar.borrowed()]);
    let array = factory().and_then(|factory| scalar.to_array("scalar", dtype, factory));
    let cpu = Factory { device: DeviceState::cpu(), mode: Mode::Typed };
    Cow::Owned(DynArray::or_error_array(array, cpu, dtype))
}

/// An array or a view with elements of type `T`. It can be a trait object.
///
/// ```
/// use gpu_array::{ArrayCompute, concatenate};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.eye::<f32>(2)?;
/// let flipped = a.flip(&[0])?;
/// let parts: [&dyn ArrayCompute; 2] = [&a, &flipped];
/// assert_eq!(parts.map(|part| part.is_contiguous()), [true, false]);
/// assert_eq!(concatenate(&parts, 0)?.shape(), &[4, 2]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[allow(clippy::len_without_is_empty, reason = "the list of methods is fixed")]
pub trait ArrayCompute<T = f32>: SealedArray + AbleElementWise<T> + Send + Sync {
    /// The module of the array's device.
    fn module(&self) -> &Arc<ArrOgpuModule> {
        self.inner().0.module()
    }

    /// The half-open range of elements that the owning array holds in its allocation.
    fn pointer(&self) -> (u32, u32) {
        (0, self.inner().0.storage_len() as u32)
    }

    /// [`pointer`](Self::pointer), as an array.
    fn pointer_to_arr(&self) -> [u32; 2] {
        self.pointer().into()
    }

    /// The number of axes.
    fn dim(&self) -> usize {
        self.inner().0.dim()
    }

    /// The length of each axis.
    fn shape(&self) -> &Vec<u32> {
        &self.inner_metadata().shape
    }

    /// The elements between neighbours along each axis. A backward stride is its two's complement.
    fn stride(&self) -> &Vec<u32> {
        &self.inner_metadata().stride
    }

    /// The layout that kernels read. It is always there.
    fn metadata_compound(&self) -> Option<&MetadataCompound> {
        Some(self.inner_metadata())
    }

    /// Where the first element is among those of the owning array.
    fn offset(&self) -> u32 {
        self.inner_metadata().offset()
    }

    /// The number of elements.
    fn len(&self) -> u32 {
        self.inner().0.len() as u32
    }

    /// Whether the elements are contiguous, in row-major order.
    fn is_contiguous(&self) -> bool {
        self.inner().0.is_contiguous()
    }

    /// The array, labelled by [`is_contiguous`](Self::is_contiguous).
    fn check_contiguous_or_view<'a>(&'a self) -> ArrayType<'a, T>;
}

/// An array or view, labelled by whether it is contiguous.
#[derive(Clone, Copy, Debug)]
pub enum ArrayType<'a, T = f32> {
    /// Contiguous, in row-major order.
    Contiguous(&'a dyn ArrayCompute<T>),
    /// Any other layout.
    View(&'a dyn ArrayCompute<T>),
}

/// Turns an array or view into a trait object.
pub trait CheckArrayType<'a, T = f32>: SealedArray {
    /// The array, labelled by whether it is contiguous.
    fn check(&'a self) -> ArrayType<'a, T>;

    /// The array, without the label.
    fn get(&'a self) -> &'a dyn ArrayCompute<T> {
        let (ArrayType::Contiguous(array) | ArrayType::View(array)) = self.check();
        array
    }
}

/// An array that is always contiguous: a [`GpuArray`].
pub trait ContiguousArray: SealedArray {}

/// An operand of a method: an array, a view, an expression, or a scalar, which has rank 0.
pub trait AbleElementWise<T = f32>: SealedOperand {}

/// An exponent.
pub trait PowTrait: SealedOperand {
    /// What kind of exponent it is. This never fails for the types that implement the trait.
    fn get(&self) -> Result<Power, &'static str>;
}

/// An exponent for [`powf`](ArrayBase::powf): a `T`, or an array or view of them.
pub trait PowFloat<T = f32>: AbleElementWise<T> {}

/// An exponent for [`powi`](ArrayBase::powi): an `i32`.
pub trait PowInt: SealedOperand {}

/// The kinds of exponent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Power {
    /// One whole number.
    Int(i32),
    /// One real number.
    Float(f64),
    /// An array of this layout, with an exponent for each element.
    Array(MetadataCompound),
}

impl<S: Storage> SealedArray for ArrayBase<S> {
    fn inner(&self) -> Opaque<&DynArray> {
        Opaque(&self.array)
    }

    fn inner_metadata(&self) -> &MetadataCompound {
        self.metadata()
    }
}

impl<S: Storage> ArrayCompute<S::Element> for ArrayBase<S> {
    fn check_contiguous_or_view(&self) -> ArrayType<'_, S::Element> {
        if self.is_contiguous() { ArrayType::Contiguous(self) } else { ArrayType::View(self) }
    }
}

impl<'a, T, A: ArrayCompute<T> + ?Sized> CheckArrayType<'a, T> for A {
    fn check(&'a self) -> ArrayType<'a, T> {
        self.check_contiguous_or_view()
    }
}

impl<T: Element> ContiguousArray for GpuArray<T> {}

impl<T> fmt::Debug for dyn ArrayCompute<T> + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner_metadata().fmt(f)
    }
}

impl<S: Storage> SealedOperand for ArrayBase<S> {
    fn operand(&self) -> Opaque<Operand<'_>> {
        Opaque((&self.array).into())
    }
}

impl<T: Element> SealedOperand for T {
    fn operand(&self) -> Opaque<Operand<'_>> {
        Opaque(Operand::Element((*self).into(), T::DTYPE))
    }
}

impl<T: Element> SealedOperand for Expr<'_, T> {
    fn operand(&self) -> Opaque<Operand<'_>> {
        Opaque((&self.array).into())
    }
}

impl<S: Storage> AbleElementWise<S::Element> for ArrayBase<S> {}
impl<T: Element> AbleElementWise<T> for T {}
impl<T: Element> AbleElementWise<T> for Expr<'_, T> {}

impl<S: Storage<Element: Float>> PowFloat<S::Element> for ArrayBase<S> {}
impl<T: Float> PowFloat<T> for T {}
impl PowInt for i32 {}

impl<S: Storage> PowTrait for ArrayBase<S> {
    fn get(&self) -> Result<Power, &'static str> {
        Ok(Power::Array(self.metadata().clone()))
    }
}

impl<T: Float> PowTrait for T {
    fn get(&self) -> Result<Power, &'static str> {
        Ok(Power::Float((*self).into().to_f64()))
    }
}

impl PowTrait for i32 {
    fn get(&self) -> Result<Power, &'static str> {
        Ok(Power::Int(*self))
    }
}
