//! Matrix and tensor products. Floats go to the BLAS, transposed views without a copy.

use crate::array::contract::view_of;
use crate::array::memory::{Dense, Operand};
use crate::driver::DeviceSlice;
use crate::error::{ArrOgpuErr, Result};
use crate::expression::Term;
use crate::layout::{Layout, axis_set, broadcast_shapes, checked_len, len_of, merged_axes};
use crate::reduce::{Fold, Over};
use crate::solver::{Real, Transpose, gemm_strided_batched};
use crate::{ArrayBase, ArrayCompute, CheckArrayType, DType, GpuArray, Number, Op, Storage};

/// Products.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[1.0, 2.0, 3.0, 4.0], &[2, 2])?;
/// assert_eq!(a.matmul(&a.transpose()?)?.to_vec()?, [5.0, 11.0, 11.0, 25.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Number, S: Storage<Element = T>> ArrayBase<S> {
    /// The matrix product, NumPy's `@`. Leading axes are batches, and broadcast. A vector counts as a
    /// row on the left and a column on the right, and the result lacks that axis.
    pub fn matmul<A: ArrayCompute<T> + ?Sized>(&self, right: &A) -> Result<GpuArray<T>> {
        matmul(self.operand(), right.operand())?.into_dtype(T::DTYPE).map(GpuArray::new)
    }

    /// NumPy's `dot`: the inner product of vectors, and the product of matrices. In general it sums over
    /// the last axis of `self` and the second to last of `right`.
    pub fn dot<'a, A: ArrayCompute<T> + CheckArrayType<'a, T> + ?Sized>(
        &'a self,
        right: &'a A,
    ) -> Result<GpuArray<T>> {
        match (self.dim() as u32, right.dim() as u32) {
            (0, _) | (_, 0) => self.mul(right),
            (_, 1 | 2) => self.matmul(right),
            (left, others) => self.tensordot(right, &[left - 1], &[others - 2]),
        }
    }

    /// The inner products along the last axis. The other axes broadcast.
    pub fn vecdot<A: ArrayCompute<T> + ?Sized>(&self, right: &A) -> Result<GpuArray<T>> {
        if self.dim() == 0 || self.shape().last() != right.shape().last() {
            return Err(ArrOgpuErr::mismatch(
                "vecdot",
                self.shape(),
                right.shape(),
                "their last axes must be equally long",
            ));
        }
        self.site().expect_same(right.operand().memory.site, "vecdot")?;
        broadcast_shapes("vecdot", self.shape(), right.shape())?;
        inner_products(self.operand().term(), right.term())?.into_dtype(T::DTYPE).map(GpuArray::new)
    }

    /// Sums the products over `axes` of `self`, each paired with one of `right_axes`. The result has
    /// the other axes of `self`, then those of `right`.
    pub fn tensordot<A: ArrayCompute<T> + ?Sized>(
        &self,
        right: &A,
        axes: &[u32],
        right_axes: &[u32],
    ) -> Result<GpuArray<T>> {
        let (left, right) = (view_of(self), view_of(right));
        let others = |array: &[u32], axes: &[u32]| -> Result<Vec<u32>> {
            Ok((0..)
                .zip(axis_set("tensordot", axes, array.len())?)
                .filter_map(|(axis, summed)| (!summed).then_some(axis))
                .collect())
        };
        let lens = |array: &[u32], axes: &[u32]| {
            axes.iter().map(|&axis| array[axis as usize]).collect::<Vec<_>>()
        };
        let (kept, right_kept) = (others(left.shape(), axes)?, others(right.shape(), right_axes)?);
        let (rows, summed, columns) =
            (lens(left.shape(), &kept), lens(left.shape(), axes), lens(right.shape(), &right_kept));
        if summed != lens(right.shape(), right_axes) {
            return Err(ArrOgpuErr::mismatch(
                "tensordot",
                left.shape(),
                right.shape(),
                format!("the axes {axes:?} and {right_axes:?} differ in length"),
            ));
        }
        let [m, k, n] = [checked_len(&rows)?, checked_len(&summed)?, checked_len(&columns)?];
        let left = left.permute(&[&kept, axes].concat())?.to_shape(&[m, k])?;
        let right = right.permute(&[right_axes, &right_kept].concat())?.to_shape(&[k, n])?;
        left.matmul(&right)?.into_shape(&[rows, columns].concat())
    }
}

/// In the type that the terms are computed in.
fn inner_products(left: Term<'_>, right: Term<'_>) -> Result<Dense> {
    let wide = left.dtype()?.wide();
    let products = Term::apply(Op::mul, [left.cast(wide), right.cast(wide)]);
    let last = products.shape()?.len() as u32 - 1;
    products.reduce(Fold::Sum, Over { operation: "matmul", axes: Some(&[last]), keep_dim: false })
}

/// In the type that the operands are computed in.
fn matmul(left: Operand<'_>, right: Operand<'_>) -> Result<Dense> {
    let (site, dtype) = (left.memory.site, left.memory.dtype.wide());
    site.expect_same(right.memory.site, "matmul")?;
    let refuse = |reason: String| {
        ArrOgpuErr::mismatch("matmul", left.layout.shape(), right.layout.shape(), reason)
    };
    let as_matrix = |vector: Operand<'_>, axis| {
        if vector.layout.rank() == 1 {
            vector.layout.unsqueezed("matmul", axis)
        } else {
            Ok(vector.layout.clone())
        }
    };
    let (a, b) = (as_matrix(left, 0)?, as_matrix(right, 1)?);
    let (Some((a_batch, &[m, k])), Some((b_batch, &[b_rows, n]))) =
        (a.shape().split_last_chunk(), b.shape().split_last_chunk())
    else {
        return Err(refuse("an array of rank 0 is no matrix; use `mul`".into()));
    };
    if k != b_rows {
        return Err(refuse(format!("the inner sizes {k} and {b_rows} differ")));
    }
    let batch = broadcast_shapes("matmul", a_batch, b_batch)
        .map_err(|_| refuse("the batch axes do not broadcast".into()))?;
    let mut result = Dense::scratch(site, dtype, &[&batch[..], &[m, n]].concat())?;

    let (a, b) = (Operand { layout: &a, ..left }, Operand { layout: &b, ..right });
    let fits_blas = [m, n, k, len_of(&batch)].iter().all(|&size| i32::try_from(size).is_ok());
    match dtype {
        _ if result.layout.len() == 0 || k == 0 => {
            result.memory.bytes_mut()?.zero(site.stream())?
        }
        DType::F32 if fits_blas && (m, n) != (1, 1) => by_blas::<f32>(a, b, &mut result)?,
        DType::F64 if fits_blas && (m, n) != (1, 1) => by_blas::<f64>(a, b, &mut result)?,
        _ => result = by_reduction(a, b, &result)?,
    }
    let vector_axes = [(left, batch.len()), (right, batch.len() + 1)];
    let lacking: Vec<_> = vector_axes
        .iter()
        .filter(|(operand, _)| operand.layout.rank() == 1)
        .map(|&(_, axis)| axis as u32)
        .collect();
    result.layout = Layout::dense(result.layout.squeezed(&lacking)?.shape());
    Ok(result)
}

/// For integers, and for inner products, where a tree is more accurate than the BLAS and as quick.
fn by_reduction(a: Operand<'_>, b: Operand<'_>, like: &Dense) -> Result<Dense> {
    let (a_rank, b_rank) = (a.layout.rank() as u32, b.layout.rank() as u32);
    let rows = a.layout.unsqueezed("matmul", a_rank - 1)?;
    let columns =
        b.layout.moved("matmul", b_rank - 2, b_rank - 1)?.unsqueezed("matmul", b_rank - 2)?;
    // All the products together may be more than an expression can have.
    let (k, step) = (rows.shape()[a_rank as usize], u32::MAX / like.layout.len() as u32);
    let part = |start: u32| {
        let range = start..k.min(start.saturating_add(step));
        inner_products(
            Term::load(a.memory, &rows.part(a_rank as usize, range.clone())),
            Term::load(b.memory, &columns.part(b_rank as usize, range)),
        )
    };
    (step..k).step_by(step as usize).try_fold(part(0)?, |total, start| {
        Term::apply(Op::add, [total.into_term(), part(start)?.into_term()]).eval()
    })
}

/// A batch of row-major matrices as the BLAS takes their column-major transposes.
pub(crate) struct Matrices<'a> {
    source: Operand<'a>,
    copy: Option<Dense>,
    pub transpose: Transpose,
    pub ld: i32,
}

impl<'a> Matrices<'a> {
    /// Copies only if neither axis is contiguous, a stride runs backward, or the type must be widened.
    pub fn new(source: Operand<'a>, dtype: DType) -> Result<Self> {
        let mut axes = source.layout.axes();
        let (Some(columns), Some(rows)) = (axes.next_back(), axes.next_back()) else {
            unreachable!("vectors became matrices")
        };
        let leading = |(count, ld): (u32, u32), (len, step): (u32, u32)| {
            let ld = if count == 1 { len } else { ld };
            i32::try_from(ld).ok().filter(|_| (step == 1 || len == 1) && ld >= len)
        };
        let direct = leading(rows, columns)
            .map(|ld| (Transpose::No, ld))
            .or(leading(columns, rows).map(|ld| (Transpose::Yes, ld)));
        Ok(match direct.filter(|_| source.memory.dtype == dtype && source.layout.is_forward()) {
            Some((transpose, ld)) => Self { source, copy: None, transpose, ld },
            None => Self {
                source,
                copy: Some(source.term().cast(dtype).eval()?),
                transpose: Transpose::No,
                ld: columns.0 as i32,
            },
        })
    }

    fn operand(&self) -> Operand<'_> {
        self.copy.as_ref().map_or(self.source, Dense::operand)
    }

    /// The stride along each axis of the result's `batch`.
    fn strides(&self, batch: &[u32]) -> crate::layout::Dims {
        let layout = self.operand().layout;
        let own = layout.rank() - 2;
        crate::layout::broadcast_strides(
            &layout.shape()[..own],
            &layout.stride()[..own],
            batch.len(),
        )
    }

    pub fn from<T: Real>(&self, offset: usize) -> Result<DeviceSlice<'_, T>> {
        let Operand { memory, layout } = self.operand();
        Ok(memory.bytes()?.cast()?.slice(layout.offset() as usize + offset..)?)
    }
}

/// Row-major `C = A · B` is column-major `Cᵀ = Bᵀ · Aᵀ`.
fn by_blas<T: Real>(a: Operand<'_>, b: Operand<'_>, result: &mut Dense) -> Result<()> {
    let (dtype, handle) = (result.memory.dtype, result.memory.site.module().solver()?);
    let (batch, &[mut m, n]) =
        result.layout.shape().split_last_chunk().expect("the result is a batch of matrices");
    let k = a.layout.shape()[a.layout.rank() - 1];
    let (a, b) = (Matrices::new(a, dtype)?, Matrices::new(b, dtype)?);
    let (a_strides, b_strides) = (a.strides(batch), b.strides(batch));

    // One call takes as many of the last batch axes as step evenly in both operands.
    let merged = |strides: &[u32], from: usize| {
        merged_axes(batch.iter().copied().zip(strides.iter().copied()).skip(from))
    };
    let looped = (0..batch.len())
        .find(|&from| merged(&a_strides, from).len() <= 1 && merged(&b_strides, from).len() <= 1)
        .unwrap_or(0);
    let [a_step, b_step] = [&a_strides, &b_strides]
        .map(|strides| merged(strides, looped).first().map_or(0, |axis| i64::from(axis.1)));
    let mut count = len_of(&batch[looped..]);
    let each_call = count as usize * m as usize * n as usize;
    // Stacked rows against one matrix are one tall product.
    if b_step == 0
        && a.transpose == Transpose::No
        && a_step == i64::from(m) * i64::from(a.ld)
        && i32::try_from(m * count).is_ok()
    {
        (m, count) = (m * count, 1);
    }

    let mut c = result.memory.bytes_mut()?.cast::<T>()?;
    for call in 0..len_of(&batch[..looped]) {
        let offset = |strides: &[u32]| {
            let axes = batch[..looped].iter().zip(strides).rev();
            axes.fold((call, 0), |(rest, offset), (len, stride)| {
                (rest / len, offset + (rest % len * stride) as usize)
            })
            .1
        };
        gemm_strided_batched(
            handle,
            b.transpose,
            a.transpose,
            n as i32,
            m as i32,
            k as i32,
            T::from(1),
            &b.from(offset(&b_strides))?,
            b.ld,
            b_step,
            &a.from(offset(&a_strides))?,
            a.ld,
            a_step,
            T::from(0),
            &mut c.reborrow().into_slice(call as usize * each_call..)?,
            n as i32,
            i64::from(m) * i64::from(n),
            count as i32,
        )?;
    }
    Ok(())
}
