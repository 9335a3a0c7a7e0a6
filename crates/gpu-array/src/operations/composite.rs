//! Elementwise methods that are made of the table's operations.

use crate::error::{ArrOgpuErr, Result};
use crate::{
    AbleElementWise, ArrayBase, Expr, Float, GpuArray, IntoExpr, PowFloat, PowInt, PowTrait, Power,
    Storage,
};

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
        self.expr().nextafter(Expr::new(toward.term())).eval()
    }
}

impl<'a, T: Float> Expr<'a, T> {
    /// `self` to a real power.
    pub fn powf(&self, power: impl IntoExpr<'a, T>) -> Self {
        self.pow(power)
    }

    /// `self` to a whole power.
    pub fn powi(&self, power: i32) -> Self {
        let x = self.cast::<T::Wide>();
        match power {
            1 => self.clone(),
            2 => self.square(),
            3 => (x.square() * &x).cast(),
            -1 => self.reciprocal(),
            _ if power.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS => {
                x.pow(Expr::constant(power.into())).cast()
            }
            // An `f32` would round such a power, and could lose whether it is odd.
            _ => self.cast::<f64>().pow(f64::from(power)).cast(),
        }
    }

    /// The next number of this type after `self` in the direction of `toward`.
    pub fn nextafter(&self, toward: impl IntoExpr<'a, T>) -> Self {
        let (x, y) = (self.cast::<f64>(), toward.into_expr().cast::<f64>());
        let fraction_bits = T::DTYPE.digits() as i32 - 1;
        let overflow_exponent = 1 << (8 * size_of::<T>() as i32 - fraction_bits - 2);
        let least_normal = libm::scalbn(1.0, 2 - overflow_exponent);
        let (least, overflow) =
            (libm::scalbn(least_normal, -fraction_bits), libm::scalbn(1.0, overflow_exponent));

        // Among the normal numbers a step is one unit of the significand; below them it is fixed.
        let (up, unit) = (y.greater(&x), 1i64 << (52 - fraction_bits));
        let bits = x.clip(-overflow, overflow).reinterpret::<i64>();
        let stepped = (bits + up.logical_xor(x.less(0.0)).select(unit, -unit)).reinterpret::<f64>();
        let nudged = (&x + up.select(least, -least)).copysign(x.equal(0.0).select(&y, &x));
        let next = x.abs().less_equal(least_normal).select(nudged, stepped);
        (up | y.less(&x)).select(next, x.isnan().select(&x, &y)).cast()
    }
}
