//! Operations from slices to vectors. Each goes through a GPU in pieces, so none needs to fit there.

mod product;

use crate::array::internal::ExprExt;
use crate::array::internal::Op;
use crate::array::{Expr, GpuArray};
use crate::driver::internal::zeroed_vec;
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;
use crate::placement::{Placement, Staged, Work};

/// A function for [`GpuArrayOps::apply_activation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ActivationFunction {
    /// `max(x, 0)`.
    ReLU,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// `exp(x)`, scaled so that the whole slice sums to 1. Large inputs do not overflow.
    Softmax,
    /// `x` times the normal distribution function of `x`: the exact form, not the tanh approximation.
    Gelu,
}

/// Operations on `f32` slices.
///
/// Each runs on GPU `device_id` if that exists and the job is worth the copy, and otherwise on the CPU.
/// Under `GPU_ACCEL_DEVICE=cuda` it runs on that GPU at any size, or fails. NaN propagates.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuArrayOps;

impl GpuArrayOps {
    /// `a[i] + b[i]`.
    pub fn add_arrays(a: &[f32], b: &[f32], device_id: u32) -> Result<Vec<f32>> {
        GpuError::expect_size("add_arrays", "the length of b", b.len(), a.len() as u128)?;
        elementwise(Op::add, 1.0, &[a, b], device_id)
    }

    /// `a[i] * b[i]`.
    pub fn multiply_arrays(a: &[f32], b: &[f32], device_id: u32) -> Result<Vec<f32>> {
        GpuError::expect_size("multiply_arrays", "the length of b", b.len(), a.len() as u128)?;
        elementwise(Op::mul, 1.0, &[a, b], device_id)
    }

    /// The elementwise sum of one or more slices of the same length.
    pub fn sum_arrays(arrays: &[&[f32]], device_id: u32) -> Result<Vec<f32>> {
        let len = arrays.first().ok_or(GpuError::EmptyInput { operation: "sum_arrays" })?.len();
        for (index, array) in arrays.iter().enumerate() {
            GpuError::expect_size(
                "sum_arrays",
                format_args!("the length of array {index}"),
                array.len(),
                len as u128,
            )?;
        }
        let values = len.saturating_mul(arrays.len());
        piecewise(
            &Placement::choose(device_id, Work { values, flops: values as f64 })?,
            arrays,
            pairwise_sum,
        )
    }

    /// The `m` × `n` product of the `m` × `k` matrix `a` and the `k` × `n` matrix `b`, all row-major.
    pub fn matrix_multiply(
        a: &[f32],
        b: &[f32],
        m: usize,
        n: usize,
        k: usize,
        device_id: u32,
    ) -> Result<Vec<f32>> {
        use product::OPERATION;
        let area = |rows: usize, columns: usize| rows as u128 * columns as u128;
        GpuError::expect_size(
            OPERATION,
            format_args!("the length of a ({m} × {k})"),
            a.len(),
            area(m, k),
        )?;
        GpuError::expect_size(
            OPERATION,
            format_args!("the length of b ({k} × {n})"),
            b.len(),
            area(k, n),
        )?;
        let len = m.checked_mul(n).ok_or(GpuError::TooLarge {
            operation: OPERATION,
            what: "m · n",
            limit: usize::MAX,
            found: area(m, n),
        })?;

        let work = Work {
            values: len.saturating_add(a.len() + b.len()),
            flops: 2.0 * len as f64 * k as f64,
        };
        let placement = Placement::choose(device_id, work)?;
        let mut c = zeroed_vec(len)?;
        if len > 0 && k > 0 {
            product::multiply(&placement, a, b, &mut c, [m, n, k])?;
        }
        Ok(c)
    }

    /// `activation` of each element.
    pub fn apply_activation(
        input: &[f32],
        activation: ActivationFunction,
        device_id: u32,
    ) -> Result<Vec<f32>> {
        let (op, flops) = match activation {
            ActivationFunction::ReLU => (Op::relu, 1.0),
            ActivationFunction::Sigmoid => (Op::sigmoid, 40.0),
            ActivationFunction::Tanh => (Op::tanh, 40.0),
            ActivationFunction::Gelu => (Op::gelu, 120.0),
            ActivationFunction::Softmax => return softmax(input, device_id),
        };
        elementwise(op, flops, &[input], device_id)
    }

    /// The sum, which is 0 for an empty slice. Its rounding error grows with the logarithm of the length.
    pub fn reduce_sum(input: &[f32], device_id: u32) -> Result<f32> {
        fold_values(input, device_id, Op::add, sum)
    }

    /// The greatest element. An empty slice is an error.
    pub fn reduce_max(input: &[f32], device_id: u32) -> Result<f32> {
        if input.is_empty() {
            return Err(GpuError::EmptyInput { operation: "reduce_max" });
        }
        fold_values(input, device_id, Op::maximum, max)
    }
}

fn expression<'a>(staged: &'a Staged<'_>) -> Result<Expr<'a>> {
    let slice = staged.slice();
    Ok(Expr::from_device_slice(&slice, &[slice.len()])?)
}

fn elementwise(op: Op, flops_each: f64, inputs: &[&[f32]], device_id: u32) -> Result<Vec<f32>> {
    let len = inputs[0].len();
    let work = Work { values: len * (inputs.len() + 1), flops: flops_each * len as f64 };
    if work.wants_gpu()?
        && let placement = Placement::choose(device_id, work)?
        && placement.is_gpu()
    {
        return piecewise(&placement, inputs, |inputs| op.apply_to_expressions(inputs));
    }
    // One kernel over host slices needs no expression, and building one would dwarf a small job.
    Ok(op.apply_to_slices(inputs)?)
}

/// Evaluates `build` of equally long inputs a piece at a time, so that they need not fit the device.
fn piecewise(
    placement: &Placement,
    inputs: &[&[f32]],
    build: impl for<'a> Fn(&[Expr<'a>]) -> Expr<'a>,
) -> Result<Vec<f32>> {
    let mut out = zeroed_vec(inputs[0].len())?;
    let piece_len = placement.piece_len().div_ceil(inputs.len());
    for (piece, out) in out.chunks_mut(piece_len).enumerate() {
        let staged = inputs
            .iter()
            .map(|input| placement.input(&input[piece * piece_len..][..out.len()]))
            .collect::<Result<Vec<_>>>()?;
        let result = build(&staged.iter().map(expression).collect::<Result<Vec<_>>>()?);
        placement.output(out, |out| Ok(result.eval_into_device_slice(out)?))?;
    }
    Ok(out)
}

fn pairwise_sum<'a>(terms: &[Expr<'a>]) -> Expr<'a> {
    match terms.split_at(terms.len() / 2) {
        ([], only) => only[0].clone(),
        (first, second) => pairwise_sum(first) + pairwise_sum(second),
    }
}

fn softmax(input: &[f32], device_id: u32) -> Result<Vec<f32>> {
    let len = input.len();
    let placement =
        Placement::choose(device_id, Work { values: 2 * len, flops: 60.0 * len as f64 })?;
    if len <= placement.piece_len() {
        let input = placement.input(input)?;
        let softmax = expression(&input)?.softmax_expr(0)?;
        return placement.new_output(len, |out| Ok(softmax.eval_into_device_slice(out)?));
    }
    let greatest = reduce(&placement, input, |values| values, max)?;
    let total = reduce(&placement, input, |values| (values - greatest).exp(), sum)?;
    piecewise(&placement, &[input], |inputs| (&inputs[0] - greatest).exp() / total)
}

/// The input's `fold`, which joins values by `op`.
#[inline]
fn fold_values(input: &[f32], device_id: u32, op: Op, fold: Fold) -> Result<f32> {
    let work = Work { values: input.len(), flops: input.len() as f64 };
    if !work.wants_gpu()?
        && let Some(value) = op.fold_short_slice(input)
    {
        return Ok(value);
    }
    reduce(&Placement::choose(device_id, work)?, input, |values| values, fold)
}

type Fold = fn(Expr<'_>) -> Result<GpuArray>;

/// The `fold` of `term` of the input, a piece at a time.
fn reduce(
    placement: &Placement,
    input: &[f32],
    term: impl for<'a> Fn(Expr<'a>) -> Expr<'a>,
    fold: Fold,
) -> Result<f32> {
    let part = |values: &[f32]| Ok(fold(term(expression(&placement.input(values)?)?))?.item()?);
    if input.len() <= placement.piece_len() {
        return part(input);
    }
    let parts = input.chunks(placement.piece_len()).map(part).collect::<Result<Vec<_>>>()?;
    Ok(fold(expression(&placement.input(&parts[..])?)?)?.item()?)
}

fn sum(values: Expr<'_>) -> Result<GpuArray> {
    Ok(values.sum()?)
}

fn max(values: Expr<'_>) -> Result<GpuArray> {
    Ok(values.max()?)
}
