//! Triangular solves on the CPU: faer's, with the right-hand sides shared among threads.

use faer::Par;
use faer::linalg::triangular_solve as faer_solve;
use faer::prelude::ReborrowMut;

use super::{Form, Triangular};
use crate::cpu::{Cpu, Scalar, column_blocks, scale};
use crate::driver::cpu::threads;
use crate::matrix::{Matrix, MatrixMut};
use crate::{Diagonal, Result, Side, Transpose, Triangle};

impl<T: Scalar> Triangular<T> for Cpu {
    fn trsm(&self, form: Form, alpha: T, a: Matrix<'_, T>, b: MatrixMut<'_, T>) -> Result<()> {
        let (mut a, mut b) = (a.host(0, form.transpose), b.host_mut());
        let mut upper = (form.triangle == Triangle::Upper) == (form.transpose == Transpose::No);
        if form.side == Side::Right {
            // X · A = B is Aᵀ · Xᵀ = Bᵀ.
            (a, b, upper) = (a.transpose(), b.transpose_mut(), !upper);
        }
        let workers = threads::for_flops((a.nrows() * a.nrows()).saturating_mul(b.ncols()));
        let width = b.ncols().div_ceil(workers);
        threads::for_each(workers, column_blocks(b, width), |mut b| {
            scale(b.rb_mut(), alpha);
            match (upper, form.diagonal) {
                _ if alpha == T::ZERO => {}
                (true, Diagonal::NonUnit) => {
                    faer_solve::solve_upper_triangular_in_place(a, b, Par::Seq)
                }
                (true, Diagonal::Unit) => {
                    faer_solve::solve_unit_upper_triangular_in_place(a, b, Par::Seq)
                }
                (false, Diagonal::NonUnit) => {
                    faer_solve::solve_lower_triangular_in_place(a, b, Par::Seq)
                }
                (false, Diagonal::Unit) => {
                    faer_solve::solve_unit_lower_triangular_in_place(a, b, Par::Seq)
                }
            }
        });
        Ok(())
    }
}
