//! The elementwise methods of typed arrays and expressions that are not rows of the operation
//! table.

use super::{
    AbleElementWise, ArrayBase, Expr, GpuArray, IntoExpr, PowFloat, PowInt, PowTrait, Power,
    Storage,
};
use crate::error::{ArrOgpuErr, Result};
use crate::{Arithmetic, Complex, DynArray, Element, Float, Inexact};

impl<T: Float, S: Storage<Element = T>> ArrayBase<S> {
    /// `self` to a real power: a scalar, or an array or view that broadcasts.
    pub fn powf<P: PowTrait + PowFloat<T> + ?Sized>(&self, power: &P) -> Result<GpuArray<T>> {
        self.pow(power)
    }

    /// `self` to a whole power.
    pub fn powi<P: PowTrait + PowInt + ?Sized>(&self, power: &P) -> Result<GpuArray<T>> {
        match power.get() {
            Ok(Power::Int(power)) => self.expr().powi(power).eval(),
            other => Err(ArrOgpuErr::invalid("powi", format!("{other:?} is not a whole power"))),
        }
    }

    /// The next number of this type after `self` in the direction of `toward`.
    pub fn nextafter<A: AbleElementWise<T> + ?Sized>(&self, toward: &A) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.nextafter(toward.operand().0)?)
    }
}

impl<'a, T: Float> Expr<'a, T> {
    /// `self` to a real power.
    pub fn powf(&self, power: impl IntoExpr<'a, T>) -> Self {
        self.pow(power)
    }

    /// `self` to a whole power.
    pub fn powi(&self, power: i32) -> Self {
        Self::new(self.array.powi(power))
    }

    /// The next number of this type after `self` in the direction of `toward`.
    pub fn nextafter(&self, toward: impl IntoExpr<'a, T>) -> Self {
        Self::new(self.array.nextafter(toward.into_operand().0))
    }
}

impl<'a> Expr<'a, bool> {
    /// `if_true` where this is true, and `if_false` elsewhere: NumPy's `where`.
    #[doc(alias = "where")]
    pub fn select<T: Element>(
        &self,
        if_true: impl IntoExpr<'a, T>,
        if_false: impl IntoExpr<'a, T>,
    ) -> Expr<'a, T> {
        Expr::new(
            self.array.select_as(T::DTYPE, &[if_true.into_operand().0, if_false.into_operand().0]),
        )
    }
}

impl<S: Storage<Element = bool>> ArrayBase<S> {
    /// `if_true` where this is true, and `if_false` elsewhere: NumPy's `where`.
    #[doc(alias = "where")]
    pub fn select<T, A, B>(&self, if_true: &A, if_false: &B) -> Result<GpuArray<T>>
    where
        T: Element,
        A: AbleElementWise<T> + ?Sized,
        B: AbleElementWise<T> + ?Sized,
    {
        GpuArray::adopt(
            self.array.select_as(T::DTYPE, &[if_true.operand().0, if_false.operand().0])?,
        )
    }
}

/// Gives expressions a method of one operand, and arrays the same one computed at once.
macro_rules! unary_methods {
    ($($(#[$attribute:meta])* fn $name:ident -> $output:ty where $bound:ident = $body:expr;)*) => {
        /// The parts of complex numbers, and NaN's replacement.
        impl<'a, T: Element> Expr<'a, T> {$(
            $(#[$attribute])*
            pub fn $name(&self) -> Expr<'a, $output> where T: $bound {
                Expr::new($body(&self.array))
            }
        )*}

        /// The parts of complex numbers, and NaN's replacement.
        ///
        /// ```
        /// use gpu_array::Complex;
        ///
        /// # let module = gpu_array::ArrOgpuModule::default();
        /// let z = module.array_from_slice(&[Complex::new(3.0f32, 4.0)], &[1])?;
        /// assert_eq!((z.abs()?.item()?, z.conj()?.imag()?.item()?), (5.0, -4.0));
        /// # Ok::<(), gpu_array::ArrOgpuErr>(())
        /// ```
        impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {$(
            $(#[$attribute])*
            pub fn $name(&self) -> Result<GpuArray<$output>> where T: $bound {
                self.expr().$name().eval()
            }
        )*}
    };
}

unary_methods! {
    /// The real parts.
    fn real -> T::Real where Arithmetic = |z: &DynArray| if T::DTYPE.is_complex() { Ok(z.parts()?.0) } else { z.real() };
    /// The imaginary parts.
    fn imag -> T::Real where Arithmetic = |z: &DynArray| if T::DTYPE.is_complex() { Ok(z.parts()?.1) } else { z.imag() };
    /// The complex conjugate.
    fn conj -> T where Arithmetic = DynArray::conjugated;
    /// The angle from the positive real axis, in `[-π, π]`.
    fn angle -> T::Real where Inexact = DynArray::angle;
    /// NaN as zero, and each infinity as the largest finite number of its sign.
    fn nan_to_num -> T where Inexact = DynArray::nan_to_num;
}

impl<'a, T: Element> Expr<'a, T>
where
    Complex<T>: Element,
{
    /// The complex numbers with these real parts and those imaginary ones.
    pub fn complex(&self, imaginary: impl IntoExpr<'a, T>) -> Expr<'a, Complex<T>> {
        Expr::new(self.array.complex(imaginary.into_operand().0))
    }
}

impl<'a, T: Element> Expr<'a, Complex<T>>
where
    Complex<T>: Element,
{
    /// `self` times a real `factor`.
    pub fn scale(&self, factor: impl IntoExpr<'a, T>) -> Self {
        Self::new(self.array.scaled_by(factor.into_operand().0))
    }
}

impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The complex numbers with these real parts and those imaginary ones.
    pub fn complex<A: AbleElementWise<T> + ?Sized>(
        &self,
        imaginary: &A,
    ) -> Result<GpuArray<Complex<T>>>
    where
        Complex<T>: Element,
    {
        GpuArray::adopt(self.array.complex(imaginary.operand().0)?)
    }

    /// Complex numbers times a real `factor`.
    pub fn scale<R, A: AbleElementWise<R> + ?Sized>(&self, factor: &A) -> Result<GpuArray<T>>
    where
        T: Inexact<Real = R>,
    {
        let factor = factor.operand().0;
        GpuArray::adopt(if T::DTYPE.is_complex() {
            self.array.scaled_by(factor)
        } else {
            self.array.mul(factor)
        }?)
    }

    /// Whether `|self - other| <= atol + rtol * |other|`. Infinities are close to themselves, and NaN to
    /// nothing.
    pub fn isclose<A: AbleElementWise<T> + ?Sized>(
        &self,
        other: &A,
        rtol: f64,
        atol: f64,
    ) -> Result<GpuArray<bool>> {
        GpuArray::adopt(self.array.isclose(other.operand().0, rtol, atol)?)
    }

    /// Whether every element [is close](Self::isclose), with NumPy's `rtol` of 1e-5 and `atol` of 1e-8.
    pub fn allclose<A: AbleElementWise<T> + ?Sized>(&self, other: &A) -> Result<bool> {
        self.array.allclose(other.operand().0)
    }

    /// Whether the two have the same shape and equal elements.
    pub fn array_equal<A: AbleElementWise<T> + ?Sized>(&self, other: &A) -> Result<bool> {
        self.array.array_equal(&self.array.operand_array(other))
    }
}
