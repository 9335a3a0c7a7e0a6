//! The factorisations, tall least squares and many small problems, in both precisions. A routine that
//! works in place is timed with the copy that restores its input, as its peers are.

use gpu_array::{ArrOgpuErr, ArrOgpuModule, GpuArray, linalg};
use gpu_benches::{ORDERS, Precision, Row, Suite, definite, general, log_determinant, uniform};
use gpu_solver::Triangle::Lower;
use gpu_solver::driver::{Context, DeviceBuffer, Pod};
use gpu_solver::*;

// The standard operation counts, in cubes of the order. The last two are for a reduction to
// tridiagonal or bidiagonal form, divide and conquer without deflation, and the vectors' way back.
const QR: f64 = 4.0 / 3.0;
const LU: f64 = 2.0 / 3.0;
const CHOLESKY: f64 = 1.0 / 3.0;
const EIGH: f64 = 4.0 / 3.0 + 4.0 / 3.0 + 2.0;
const SVD: f64 = 8.0 / 3.0 + 8.0 / 3.0 + 4.0;

trait Element: linalg::Real + Precision + From<f32> + Into<f64> {}
impl<T: linalg::Real + Precision + From<f32> + Into<f64>> Element for T {}

fn upload<T: Pod>(values: &[T]) -> DeviceBuffer<T> {
    DeviceBuffer::from_slice(&Context::current().unwrap(), values).unwrap()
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
    suite.row(format!("least squares 1000000 x 32 {precision}"), tall::<T>);
    suite.row(format!("100000 solves 8 x 8 {precision}"), small_solves::<T>);
    small_decompositions::<T>(suite, precision);
}

fn factorisations<T: Element>(suite: &mut Suite, handle: &DnHandle, order: usize, size: &str) {
    let (n, cube, info) = (order as i32, order.pow(3) as f64, &mut zeros(1));
    let diagonal = |a: &DeviceBuffer<T>| -> Vec<f64> {
        a.to_vec().unwrap().into_iter().step_by(order + 1).map(Into::into).collect()
    };
    let values = |values: &DeviceBuffer<T>| values.to_vec().unwrap();

    suite.row(format!("QR {size}"), |row| {
        let (input, mut tau) = (upload(&general(order)), zeros(order));
        let call = |a: &mut _| restore(a, &input).and(geqrf(handle, n, n, a, n, &mut tau, info));
        row.ours_in_place(zeros(input.len()), call, diagonal).computes::<T>(QR * cube);
    });
    suite.row(format!("LU {size}"), |row| {
        let (input, mut ipiv) = (upload(&general(order)), zeros(order));
        let call = |a: &mut _| restore(a, &input).and(getrf(handle, n, n, a, n, &mut ipiv, info));
        row.ours_in_place(zeros(input.len()), call, |a| log_determinant(diagonal(a)))
            .computes::<T>(LU * cube);
    });
    suite.row(format!("Cholesky {size}"), |row| {
        let input = upload(&definite(order));
        let call = |a: &mut _| restore(a, &input).and(potrf(handle, Lower, n, a, n, info));
        row.ours_in_place(zeros(input.len()), call, diagonal).computes::<T>(CHOLESKY * cube);
    });
    suite.row(format!("eigh {size}"), |row| {
        let (input, mut a) = (upload(&general(order)), zeros(order * order));
        let call = |w: &mut _| {
            restore(&mut a, &input)?;
            syevd(handle, Eigenvectors::Yes, Lower, n, &mut a, n, w, info)
        };
        row.ours_in_place(zeros(order), call, values).computes::<T>(EIGH * cube);
    });
    suite.row(format!("SVD {size}"), |row| {
        let (a, all) = (upload(&general(order)), SingularVectors::Full);
        let (mut u, mut vt) = (zeros(a.len()), zeros(a.len()));
        let call = |s: &mut _| gesvd(handle, all, all, n, n, &a, n, s, &mut u, n, &mut vt, n, info);
        row.ours_in_place(zeros(order), call, values).computes::<T>(SVD * cube);
    });
}

fn array<T: Element>(values: &[f32], shape: &[u32]) -> GpuArray<T> {
    ArrOgpuModule::default().array_from_vector(values, shape).unwrap().cast().unwrap()
}

fn tall<T: Element>(row: &mut Row) {
    const M: u32 = 1_000_000;
    let a = array::<T>(&uniform(1, M as usize * 32), &[M, 32]);
    let b = array::<T>(&uniform(2, M as usize), &[M]);
    row.ours(|| a.lstsq(&b).map(|fit| fit.solution)).goal(6.0, "SciPy");
    row.computes::<T>(2.0 * f64::from(M) * 32.0 * (32.0 + 2.0));
    row.moves((a.len() + b.len()) * size_of::<T>(), 0);
}

/// Each matrix has one large element in each row, in a place that differs between matrices. So all
/// are well conditioned, and need pivoting.
fn small_solves<T: Element>(row: &mut Row) {
    const COUNT: usize = 100_000;
    let mut a = uniform(1, COUNT * 64);
    for (index, row) in a.chunks_mut(8).enumerate() {
        row[(index ^ (index / 8)) % 8] = 40.0;
    }
    let a = array::<T>(&a, &[COUNT as u32, 8, 8]);
    let b = array::<T>(&uniform(2, COUNT * 8), &[COUNT as u32, 8, 1]);
    row.ours(|| a.solve(&b)).goal(5.0, "NumPy");
    row.computes::<T>(COUNT as f64 * (LU * 512.0 + 2.0 * 64.0));
    row.moves((a.len() + b.len()) * size_of::<T>(), b.len() * size_of::<T>());
}

fn small_decompositions<T: Element>(suite: &mut Suite, precision: &str) {
    type Call<T> = fn(&GpuArray<T>) -> std::result::Result<GpuArray<T>, ArrOgpuErr>;
    const COUNT: u32 = 20_000;
    let a = array::<T>(&uniform(1, COUNT as usize * 9), &[COUNT, 3, 3]);
    let mut row = |name, cubes: f64, outputs: usize, call: Call<T>| {
        suite.row(format!("{COUNT} {name} 3 x 3 {precision}"), |row| {
            let bytes = COUNT as usize * size_of::<T>();
            row.ours(|| call(&a)).computes::<T>(f64::from(COUNT) * cubes * 27.0);
            row.moves(9 * bytes, outputs * bytes);
        });
    };
    // Forming Q costs as much as the factorisation.
    row("QR", 2.0 * QR, 9 + 9, |a| linalg::qr(a).map(|factors| factors.r));
    row("eigh", EIGH, 3 + 9, |a| linalg::eigh(a).map(|factors| factors.eigenvalues));
    row("SVD", SVD, 9 + 3 + 9, |a| linalg::svd(a).map(|factors| factors.s));
}
