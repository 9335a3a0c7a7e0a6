//! The QR factorisation, in LAPACK's representation.
//!
//! Q = H₀ H₁ … with Hᵢ = I − τᵢ v vᵀ, where v is zero above row i and one in it. The rest of v is
//! stored below the diagonal in column i, and R on and above the diagonal.

use super::matrix::{add_multiple, scale};
use super::{Matrix, Real, Side};

/// `geqr2`: overwrites `a` with its factors, and returns τ as a column.
pub fn factorize<T: Real>(a: &mut Matrix<T>) -> Matrix<T> {
    let mut taus = Matrix::zeros((a.rows.min(a.columns), 1));
    for (i, tau) in taus.column_mut(0).iter_mut().enumerate() {
        let (alpha, tail) = a.column_mut(i)[i..].split_first_mut().expect("i is a row");
        *tau = make_reflection(alpha, tail);
        let tail = tail.to_vec();
        for j in i + 1..a.columns {
            reflect(&tail, *tau, &mut a.column_mut(j)[i..]);
        }
    }
    taus
}

/// `org2r`: the leading columns of Q, as many as `factors` has.
pub fn form_q<T: Real>(factors: &Matrix<T>, taus: &Matrix<T>) -> Matrix<T> {
    let mut q = Matrix::zeros((factors.rows, factors.columns));
    for j in 0..q.columns {
        let column = q.column_mut(j);
        column[j] = T::ONE;
        // Later reflections leave this column of the identity as it is.
        for (i, &tau) in taus.column(0).iter().enumerate().take(j + 1).rev() {
            reflect(&factors.column(i)[i + 1..], tau, &mut column[i..]);
        }
    }
    q
}

/// `orm2r`: op(Q) C or C op(Q).
pub fn apply_q<T: Real>(
    side: Side,
    factors: &Matrix<T>,
    taus: &Matrix<T>,
    transposed: bool,
    c: Matrix<T>,
) -> Matrix<T> {
    // C M = (Mᵀ Cᵀ)ᵀ, and Qᵀ is the same reflections in the opposite order.
    let is_right = side == Side::Right;
    let mut c = c.transposed_if(is_right);
    for step in 0..taus.rows {
        let i = if transposed != is_right { step } else { taus.rows - 1 - step };
        for j in 0..c.columns {
            reflect(&factors.column(i)[i + 1..], taus.column(0)[i], &mut c.column_mut(j)[i..]);
        }
    }
    c.transposed_if(is_right)
}

/// `larfg`: finds the reflection that takes (α, x) to (β, 0). It leaves β in `alpha` and the tail
/// of v in `x`, and returns τ, which is zero if x is zero already.
fn make_reflection<T: Real>(alpha: &mut T, x: &mut [T]) -> T {
    if x.iter().all(|&x| x == T::ZERO) {
        return T::ZERO;
    }
    // `hypot` neither overflows nor underflows on the way.
    let beta_of = |alpha: T, x: &[T]| {
        let norm = x.iter().fold(alpha.widen(), |norm, x| norm.hypot(x.widen()));
        T::narrow(-norm.copysign(alpha.widen()))
    };
    let mut beta = beta_of(*alpha, x);
    let mut unit = T::ONE;
    // One rescaling lifts even the least subnormal number above the threshold.
    if beta.widen().abs() < T::TINY.widen() {
        unit = T::TINY;
        scale(x, T::ONE / unit);
        *alpha = *alpha / unit;
        beta = beta_of(*alpha, x);
    }
    let tau = (beta - *alpha) / beta;
    scale(x, T::ONE / (*alpha - beta));
    *alpha = beta * unit;
    tau
}

/// `larf`: y −= τ v (vᵀ y), where v is a one followed by `tail`.
fn reflect<T: Real>(tail: &[T], tau: T, y: &mut [T]) {
    if tau == T::ZERO {
        return;
    }
    let (head, rest) = y.split_first_mut().expect("y is as long as v");
    let weight = tau * tail.iter().zip(&*rest).fold(*head, |sum, (&v, &y)| sum + v * y);
    *head = *head - weight;
    add_multiple(rest, -weight, tail);
}
