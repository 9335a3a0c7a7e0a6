//! The factorisations, tall least squares and many small solves, in both precisions. A routine that
//! works in place is timed with the copy that restores its input, as its peers are.

use gpu_benches::{ORDERS, Row, Suite, definite, general, log_determinant, uniform};
use gpu_solver::Transpose::{No, Yes};
use gpu_solver::Triangle::{Lower, Upper};
use gpu_solver::driver::{Context, DeviceBuffer, Pod};
use gpu_solver::*;

trait Element: Real + From<f32> + Into<f64> {}
impl<T: Real + From<f32> + Into<f64>> Element for T {}

fn upload<T: Pod>(values: &[T]) -> DeviceBuffer<T> {
    DeviceBuffer::from_slice(&Context::current().unwrap(), values).unwrap()
}

fn random<T: Element>(seed: u32, len: usize) -> DeviceBuffer<T> {
    upload(&uniform(seed, len).into_iter().map(T::from).collect::<Vec<_>>())
}

fn zeros<T: Pod>(len: usize) -> DeviceBuffer<T> {
    DeviceBuffer::zeros(&Context::current().unwrap(), len).unwrap()
}

fn restore<T: Pod>(to: &mut DeviceBuffer<T>, from: &DeviceBuffer<T>) -> Result<()> {
    Ok(to.as_slice_mut().copy_from(from, from.context().default_stream())?)
}

fn main() {
    let (mut suite, handle) = (Suite::ours(), DnHandle::new().unwrap());
    rows::<f32>(&mut suite, &handle);
    rows::<f64>(&mut suite, &handle);
}

fn rows<T: Element>(suite: &mut Suite, handle: &DnHandle) {
    let precision = std::any::type_name::<T>();
    for order in ORDERS {
        factorisations::<T>(suite, handle, order, &format!("{order} {precision}"));
    }
    suite.row(format!("least squares 1000000 x 32 {precision}"), |row| tall::<T>(row, handle));
    suite.row(format!("100000 solves 8 x 8 {precision}"), |row| small_solves::<T>(row, handle));
}

fn factorisations<T: Element>(suite: &mut Suite, handle: &DnHandle, order: usize, size: &str) {
    let (n, info) = (order as i32, &mut zeros(1));
    let diagonal = |a: &DeviceBuffer<T>| -> Vec<f64> {
        a.to_vec().unwrap().into_iter().step_by(order + 1).map(Into::into).collect()
    };
    let values = |values: &DeviceBuffer<T>| values.to_vec().unwrap();

    suite.row(format!("QR {size}"), |row| {
        let (input, mut tau) = (upload(&general(order)), zeros(order));
        let call = |a: &mut _| restore(a, &input).and(geqrf(handle, n, n, a, n, &mut tau, info));
        row.ours_in_place(zeros(input.len()), call, diagonal).goal_over_best(1.0);
    });
    suite.row(format!("LU {size}"), |row| {
        let (input, mut ipiv) = (upload(&general(order)), zeros(order));
        let call = |a: &mut _| restore(a, &input).and(getrf(handle, n, n, a, n, &mut ipiv, info));
        row.ours_in_place(zeros(input.len()), call, |a| log_determinant(diagonal(a)))
            .goal_over_best(1.0);
    });
    suite.row(format!("Cholesky {size}"), |row| {
        let input = upload(&definite(order));
        let call = |a: &mut _| restore(a, &input).and(potrf(handle, Lower, n, a, n, info));
        row.ours_in_place(zeros(input.len()), call, diagonal).goal_over_best(1.0);
    });
    suite.row(format!("eigh {size}"), |row| {
        let (input, mut a) = (upload(&general(order)), zeros(order * order));
        let call = |w: &mut _| {
            restore(&mut a, &input)?;
            syevd(handle, Eigenvectors::Yes, Lower, n, &mut a, n, w, info)
        };
        row.ours_in_place(zeros(order), call, values).goal_over_best(1.0);
    });
    suite.row(format!("SVD {size}"), |row| {
        let (a, all) = (upload(&general(order)), SingularVectors::Full);
        let (mut u, mut vt) = (zeros(a.len()), zeros(a.len()));
        let call = |s: &mut _| gesvd(handle, all, all, n, n, &a, n, s, &mut u, n, &mut vt, n, info);
        row.ours_in_place(zeros(order), call, values).goal_over_best(1.0);
    });
}

/// Our matrix is stored by rows, as an array is.
fn tall<T: Element>(row: &mut Row, handle: &DnHandle) {
    const M: i32 = 1_000_000;
    let (a, b) = (random::<T>(1, M as usize * 32), random(2, M as usize));
    let call = || -> Result<_> {
        let (mut r, mut x) = (zeros(33 * 33), zeros(32));
        tsqr(handle, Yes, No, M, 32, 1, &a, 32, &b, M, &mut r, 33)?;
        x.as_slice_mut().copy_from(r.slice(32 * 33..32 * 34)?, a.context().default_stream())?;
        trsm(
            handle,
            Side::Left,
            Upper,
            No,
            Diagonal::NonUnit,
            32,
            1,
            T::from(1i8),
            &r,
            33,
            &mut x,
            32,
        )?;
        Ok(x.to_vec()?)
    };
    row.ours(call).goal(6.0, "SciPy");
}

/// Each matrix has one large element in each row, in a place that differs between matrices. So all
/// are well conditioned, and need pivoting.
fn small_solves<T: Element>(row: &mut Row, handle: &DnHandle) {
    const COUNT: usize = 100_000;
    let mut a = uniform(1, COUNT * 64);
    for (index, row) in a.chunks_mut(8).enumerate() {
        row[(index ^ (index / 8)) % 8] = 40.0;
    }
    let a = upload(&a.into_iter().map(T::from).collect::<Vec<_>>());
    let (b, mut info) = (random(2, COUNT * 8), zeros(COUNT));
    let call = |x: &mut _| {
        restore(x, &b)?;
        solve_strided_batched(handle, Yes, 8, 1, &a, 8, 64, x, 8, 8, &mut info, COUNT as i32)
    };
    row.ours_in_place(zeros(b.len()), call, |x| x.to_vec().unwrap()).goal(5.0, "NumPy");
}
