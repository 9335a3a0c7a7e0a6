//! Every transform as a sequence of the kernels' transforms of rows.

use super::{Norm, Options};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::fft::{FftJob, Transform};
use crate::layout::Shape;
use crate::{DType, DynArray};

/// What happens along the last of the transformed axes. The others are always complex.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Complex,
    FromReal,
    ToReal,
}

pub(super) struct Request {
    pub name: &'static str,
    pub family: Family,
    pub is_inverse: bool,
    /// How many axes it takes by default, if not all.
    pub rank: Option<usize>,
}

impl Request {
    pub fn run(&self, x: &DynArray, options: &Options) -> Result<DynArray> {
        if self.family == Family::FromReal {
            x.expect_real(self.name)?;
        }
        let real = x.dtype().mean_dtype().wide().real();
        let mut steps = self.axes_and_lens(x, options)?;
        let samples: f64 = steps.iter().map(|&(_, len)| len as f64).product();
        let scale = match (options.norm, self.is_inverse) {
            (Norm::Ortho, _) => samples.sqrt().recip(),
            (Norm::Backward, true) | (Norm::Forward, false) => samples.recip(),
            _ => 1.0,
        };

        // The real transforms have one direction each, and conjugating gives the other.
        let conjugates = match self.family {
            Family::Complex => false,
            Family::FromReal => self.is_inverse,
            Family::ToReal => !self.is_inverse,
        };
        let complex = if self.is_inverse { Transform::Inverse } else { Transform::Forward };
        let mut array = x.local();
        if self.family != Family::ToReal {
            steps.reverse();
        } else if conjugates {
            array = array.conjugated()?;
        }
        for (position, &(axis, len)) in steps.iter().enumerate() {
            let is_last = position + 1 == steps.len();
            let transform = match self.family {
                Family::FromReal if position == 0 => Transform::FromReal,
                Family::ToReal if is_last => Transform::ToReal,
                _ => complex,
            };
            array = along(&array, axis, len, transform, real, if is_last { scale } else { 1.0 })?;
        }
        if self.family == Family::FromReal && conjugates {
            array = array.conjugated()?;
        } else if steps.is_empty() {
            array = array.converted(real.to_complex())?;
        }
        x.factory().adopt(array)
    }

    /// Each axis to transform, with its number of samples.
    fn axes_and_lens(&self, x: &DynArray, options: &Options) -> Result<Vec<(usize, usize)>> {
        let refuse = |reason: String| Err(ArrOgpuErr::bad_shape(self.name, x.shape(), reason));
        let count = options.lens.as_ref().map(Vec::len).or(self.rank).unwrap_or(x.layout()?.rank());
        let axes = options.axes.clone().unwrap_or_else(|| (-(count as isize)..0).collect());
        if options.lens.as_ref().is_some_and(|lens| lens.len() != axes.len()) {
            return refuse(format!("there must be one length for each of the axes {axes:?}"));
        }
        if (self.rank == Some(1) && axes.len() > 1)
            || (axes.is_empty() && self.family != Family::Complex)
        {
            return refuse(format!("it cannot transform the axes {axes:?}"));
        }

        let mut steps = Vec::new();
        for (position, &axis) in axes.iter().enumerate() {
            let axis = x.axis(self.name, axis)?;
            let is_half = self.family == Family::ToReal && position + 1 == axes.len();
            let own = if is_half { 2 * x.shape()[axis].saturating_sub(1) } else { x.shape()[axis] };
            let len = options.lens.as_ref().map_or(own, |lens| lens[position]);
            if len == 0 {
                return refuse(format!("there would be no samples along axis {axis}"));
            }
            steps.push((axis, len));
        }
        Ok(steps)
    }
}

/// One transform of `len` samples along `axis`. In the result's memory, that axis is the last.
fn along(
    x: &DynArray,
    axis: usize,
    len: usize,
    transform: Transform,
    real: DType,
    scale: f64,
) -> Result<DynArray> {
    let complex = real.to_complex();
    let half = len / 2 + 1;
    let ((from_dtype, from_len), (to_dtype, to_len)) = match transform {
        Transform::Forward | Transform::Inverse => ((complex, len), (complex, len)),
        Transform::FromReal => ((real, len), (complex, half)),
        Transform::ToReal => ((complex, half), (real, len)),
    };
    let last = x.dim() - 1;
    let device = x.device();
    let mut rows = x.moved(axis, last);
    let mut shape = Shape::from_slice(rows.shape());
    let given = std::mem::replace(&mut shape[last], from_len);
    if given < from_len {
        let padded = x.factory().zeroed(from_dtype, &shape)?.finish();
        padded.part(last, 0..given).assign(rows)?;
        rows = padded;
    }
    let rows = rows.part(last, 0..from_len).packed(from_dtype)?;

    shape[last] = to_len;
    let mut result = x.factory().dense(to_dtype, &shape)?;
    if !rows.is_empty() {
        let count = rows.len() / from_len;
        DynArray::read([&rows], |[input]| {
            let out = result.bytes_mut();
            device.backend.transform(FftJob {
                device,
                transform,
                real,
                len,
                rows: count,
                scale,
                input,
                out,
            })
        })?;
    }
    Ok(result.finish().moved(last, axis))
}
