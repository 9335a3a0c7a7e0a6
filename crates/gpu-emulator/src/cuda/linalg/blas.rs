//! The matrix product and the triangular solve.

use super::matrix::add_multiple;
use super::{Matrix, Real};

/// The side on which a square matrix multiplies the other operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

/// The part of a square matrix that counts. The rest has no effect, whatever it holds.
#[derive(Clone, Copy)]
pub struct Triangle {
    pub is_upper: bool,
    pub has_unit_diagonal: bool,
}

/// C += α A B.
pub fn add_product<T: Real>(c: &mut Matrix<T>, alpha: T, a: &Matrix<T>, b: &Matrix<T>) {
    // As in cuBLAS, α scales the finished sum, which matters near overflow.
    let mut sum = vec![T::ZERO; c.rows];
    for j in 0..c.columns {
        sum.fill(T::ZERO);
        for (l, &factor) in b.column(j).iter().enumerate() {
            add_multiple(&mut sum, factor, a.column(l));
        }
        add_multiple(c.column_mut(j), alpha, &sum);
    }
}

/// Solves op(A) X = B or X op(A) = B. A zero on the diagonal gives infinities, not an error.
pub fn solve_triangular<T: Real>(
    side: Side,
    a: Matrix<T>,
    triangle: Triangle,
    transposed: bool,
    b: Matrix<T>,
) -> Matrix<T> {
    // X M = B is Mᵀ Xᵀ = Bᵀ, so every case becomes a solve from the left.
    let is_right = side == Side::Right;
    let flipped = transposed != is_right;
    let a = a.transposed_if(flipped);
    let is_upper = triangle.is_upper != flipped;
    let mut x = b.transposed_if(is_right);
    let order = a.rows;
    for j in 0..x.columns {
        let x = x.column_mut(j);
        for step in 0..order {
            let i = if is_upper { order - 1 - step } else { step };
            if !triangle.has_unit_diagonal {
                x[i] = x[i] / a.column(i)[i];
            }
            let solved = x[i];
            let rest = if is_upper { 0..i } else { i + 1..order };
            add_multiple(&mut x[rest.clone()], -solved, &a.column(i)[rest]);
        }
    }
    x.transposed_if(is_right)
}
