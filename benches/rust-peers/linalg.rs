//! faer in the rows of `suites/linalg.rs`, through its in-place routines with workspace made
//! beforehand. Small matrices are timed with and without threads, and the table takes the faster.

use std::cell::RefCell;

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::{cholesky, evd, lu, qr, svd};
use faer::traits::RealField;
use faer::{Mat, MatRef, Par};
use gpu_benches::{ORDERS, Suite, definite, general, log_determinant, note};

/// Above this order, threads always help.
const SMALL: usize = 256;

fn main() {
    note("faer 0.24 with rayon");
    let mut suite = Suite::from_arguments();
    for order in ORDERS {
        rows::<f32>(&mut suite, order);
        rows::<f64>(&mut suite, order);
    }
}

struct Outputs<T> {
    a: Mat<T>,
    v: Mat<T>,
    values: Diag<T>,
}

fn rows<T: RealField + Copy + From<f32> + Into<f64>>(suite: &mut Suite, n: usize) {
    type Call<'a, T> = &'a mut dyn FnMut(MatRef<'_, T>, &mut Outputs<T>, Par, &mut MemStack);
    let mut row =
        |name, input: fn(usize) -> Vec<T>, read: fn(&Outputs<T>) -> Vec<f64>, call: Call<T>| {
            suite.row(format!("{name} {n} {}", std::any::type_name::<T>()), |row| {
                let input = MatRef::from_column_major_slice(&input(n), n, n).to_owned();
                let out = RefCell::new(Outputs {
                    a: input.clone(),
                    v: input.clone(),
                    values: Diag::zeros(n),
                });
                let mut memory = MemBuffer::new(StackReq::new::<T>(12 * n * n));
                for par in [Par::rayon(0)].into_iter().chain((n <= SMALL).then_some(Par::Seq)) {
                    let call = || {
                        call(input.as_ref(), &mut out.borrow_mut(), par, MemStack::new(&mut memory))
                    };
                    row.peer("faer", call, |()| read(&out.borrow()));
                }
            });
        };

    let mut blocks = Mat::zeros(qr::no_pivoting::factor::recommended_block_size::<T>(n, n), n);
    row("QR", general, diagonal, &mut |input, out, par, stack| {
        out.a.copy_from(input);
        qr::no_pivoting::factor::qr_in_place(
            out.a.as_mut(),
            blocks.as_mut(),
            par,
            stack,
            Default::default(),
        );
    });
    let (mut order, mut inverse) = (vec![0usize; n], vec![0; n]);
    row("LU", general, |out| log_determinant(diagonal(out)), &mut |input, out, par, stack| {
        out.a.copy_from(input);
        lu::partial_pivoting::factor::lu_in_place(
            out.a.as_mut(),
            &mut order,
            &mut inverse,
            par,
            stack,
            Default::default(),
        );
    });
    row("Cholesky", definite, diagonal, &mut |input, out, par, stack| {
        out.a.copy_from(input);
        cholesky::llt::factor::cholesky_in_place(
            out.a.as_mut(),
            Default::default(),
            par,
            stack,
            Default::default(),
        )
        .unwrap();
    });
    row("eigh", general, values, &mut |input, out, par, stack| {
        evd::self_adjoint_evd(
            input,
            out.values.as_mut(),
            Some(out.v.as_mut()),
            par,
            stack,
            Default::default(),
        )
        .unwrap();
    });
    row("SVD", general, values, &mut |input, out, par, stack| {
        let (u, v) = (Some(out.a.as_mut()), Some(out.v.as_mut()));
        svd::svd(input, out.values.as_mut(), u, v, par, stack, Default::default()).unwrap();
    });
}

fn diagonal<T: Copy + Into<f64>>(out: &Outputs<T>) -> Vec<f64> {
    out.a.diagonal().column_vector().iter().map(|&x| x.into()).collect()
}

fn values<T: Copy + Into<f64>>(out: &Outputs<T>) -> Vec<f64> {
    out.values.column_vector().iter().map(|&x| x.into()).collect()
}
