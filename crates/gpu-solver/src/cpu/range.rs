//! Finds NaN and infinity, and scales a matrix so that squares of its elements stay in range.

use super::vector::dot;
use super::{MatMut, MatRef, Scalar};

/// Whether `a` has no NaN or infinity. A finite sum of squares is the quickest proof, and the
/// slower check is needed only if that overflows.
pub fn is_finite<T: Scalar>(a: MatRef<'_, T>) -> bool {
    let mut columns = (0..a.ncols()).map(|j| a.column(j));
    columns.all(|column| dot(column, column).is_finite()) || largest(a).is_finite()
}

/// Scales `a` by a power of two so that its largest element is near one, and gives the factor that
/// undoes this. It gives `None` if `a` is not finite.
pub fn normalize<T: Scalar>(mut a: MatMut<'_, T>) -> Option<T> {
    let largest = largest(a.rb());
    if !largest.is_finite() {
        return None;
    }
    let clamped = largest.clamp(T::LEAST_NORMAL, 1.0 / T::LEAST_NORMAL);
    // Clearing the mantissa rounds down to a power of two.
    let unit = f64::from_bits(clamped.to_bits() & f64::INFINITY.to_bits());
    let factor = T::narrow(1.0 / unit);
    for j in 0..a.ncols() {
        a.column_mut(j).iter_mut().for_each(|x| *x *= factor);
    }
    Some(T::narrow(unit))
}

/// The largest magnitude, or NaN if there is one. Magnitudes are ordered as their bits are, with
/// NaN above infinity.
fn largest<T: Scalar>(a: MatRef<'_, T>) -> f64 {
    let bits = |j| a.column(j).iter().fold(0, |most, x| x.widen().abs().to_bits().max(most));
    f64::from_bits((0..a.ncols()).map(bits).fold(0, u64::max))
}
