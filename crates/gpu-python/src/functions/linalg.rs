//! Products, factorisations and Fourier transforms.

use gpu_accel::array::DynArray;
use gpu_accel::array::fft::{self, Norm, Options};
use gpu_accel::array::linalg::{LstsqOptions, Triangle};

use super::arguments::axes;
use super::{Integers, Lens, functions};
use crate::error::{Result, value_error};

fn transform(
    x: &DynArray,
    name: &str,
    lens: Option<Lens>,
    axes: Option<Integers>,
    norm: Option<&str>,
) -> Result<DynArray> {
    let mut options = Options::default().norm(match norm {
        None | Some("backward") => Norm::Backward,
        Some("ortho") => Norm::Ortho,
        Some("forward") => Norm::Forward,
        Some(other) => {
            return Err(value_error(format!(
                "norm is {other:?}, and must be backward, ortho or forward"
            )));
        }
    });
    if let Some(lens) = lens {
        options = options.lens(&lens.0);
    }
    if let Some(axes) = axes {
        options = options.axes(&axes.0);
    }
    Ok(match name {
        "fft" => fft::fftn_with(x, &options),
        "ifft" => fft::ifftn_with(x, &options),
        "rfft" => fft::rfftn_with(x, &options),
        "irfft" => fft::irfftn_with(x, &options),
        "hfft" => fft::hfft_with(x, &options),
        "ihfft" => fft::ihfft_with(x, &options),
        _ => return Err(value_error(format!("there is no transform {name:?}"))),
    }?)
}

functions! {
    fn matmul(a, b;) => a.matmul(b)?;
    fn dot(a, b;) => a.dot(b)?;
    fn vecdot(a, b;) => a.vecdot(b)?;
    fn tensordot(a, b; a_axes: Integers, b_axes: Integers) => a.tensordot(b, &a_axes.0, &b_axes.0)?;
    fn cross(a, b;) => a.cross(b)?;
    fn matrix_power(a; power: i64) => a.matrix_power(power)?;

    fn cholesky(a;) => a.cholesky()?;
    fn det(a;) => a.det()?;
    fn slogdet(a;) => a.slogdet()?;
    fn lu(a;) => a.lu()?;
    fn inv(a;) => a.inv()?;
    fn solve(a, b;) => a.solve(b)?;
    fn solve_triangular(a, b; lower: bool)
        => a.solve_triangular(b, if lower { Triangle::Lower } else { Triangle::Upper })?;
    fn qr(a; complete: bool) => if complete { a.qr_complete()? } else { a.qr()? };
    fn svd(a; full: bool) => if full { a.svd_full()? } else { a.svd()? };
    fn svdvals(a;) => a.svdvals()?;
    fn pinv(a; rtol: Option<f64>) => a.pinv(rtol)?;
    fn matrix_rank(a;) => a.matrix_rank(None)?;
    fn eigh(a;) => a.eigh()?;
    fn eigvalsh(a;) => a.eigvalsh()?;
    fn eig(a;) => a.eig()?;
    fn eigvals(a;) => a.eigvals()?;
    fn lstsq(a, b; rtol: Option<f64>) => a.lstsq(b, rtol.into_iter().fold(LstsqOptions::default(), LstsqOptions::rtol))?;
    fn vector_norm(x; axis: Option<Integers>, keep: bool, ord: f64) => x.vector_norm(axes(axis, keep), ord)?;

    fn fourier(x; name: String, lens: Option<Lens>, axis: Option<Integers>, norm: Option<String>)
        => transform(x, &name, lens, axis, norm.as_deref())?;
}
