//! Folding an array of any type, with kernels that support only a few types.

use super::CheckedAxes;
use crate::core::deferral::{Argument, Operation};
use crate::core::{Dense, DynArray};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::map::MAX_FOLDED_ROW_LEN;
use crate::kernels::program::Action;
use crate::kernels::reduce::{Fold, Reduced, reduce};
use crate::layout::{AxisSet, Layout, Shape};
use crate::{DType, Scalar};

impl DynArray {
    /// The result is of the type that the array is computed in, or for an index the narrowest that holds it.
    pub(in crate::core) fn fold(&self, fold: Fold, over: CheckedAxes) -> Result<Self> {
        self.fold_as(self.dtype.wide(), fold, over)
    }

    /// Folds the elements as `dtype`, which kernels compute in.
    pub(super) fn fold_as(&self, dtype: DType, fold: Fold, over: CheckedAxes) -> Result<Self> {
        let count = over.count(self);
        let shape = over.result_shape(self);
        if count == 0 {
            let Some(identity) = fold.identity() else {
                let reason = "an empty axis has no minimum or maximum";
                return Err(ArrOgpuErr::bad_shape(over.operation, self.shape(), reason));
            };
            return self.factory().full(&shape, identity.into(), dtype);
        }
        if count == self.len()
            && dtype == self.dtype
            && let Some(result) = self.small_fold(fold, None, &shape)
        {
            return Ok(result);
        }
        if self.folds_by_rows(dtype, fold, over) {
            let operation = Operation::Step(Action::FoldRow(fold));
            let rows = self.converted(dtype)?;
            return self.factory().pending(operation, dtype, &shape, [Argument::Array(rows)]);
        }

        let items = self.local().converted(dtype)?;
        let result = match dtype {
            _ if dtype.is_complex() => items.fold_complex(fold, over)?,
            _ if fold.finds_index() && count >= u32::MAX as usize => {
                let extreme = items.fold(fold.value_fold(), over.with_keepdims())?;
                (items.equal(extreme)? | items.not_equal(&items)?).first_true(over)?
            }
            DType::U64 => items.fold_unsigned(fold, over)?,
            _ => {
                let dense = items.fold_now(fold, Reduced::Axes(over.axes), &shape)?;
                return Ok(Dense { factory: self.factory(), ..dense }.finish());
            }
        };
        self.factory().adopt(result)
    }

    /// Whether to defer the fold, so that it fuses with later work on the same rows, such as
    /// `x - x.mean(keepdims)`. That then reads each row from memory only once.
    fn folds_by_rows(&self, dtype: DType, fold: Fold, over: CheckedAxes) -> bool {
        let Some(last) = self.dim().checked_sub(1) else { return false };
        over.keep
            && over.axes == AxisSet::only(last)
            && dtype.is_float()
            && matches!(fold, Fold::Sum | Fold::Min | Fold::Max)
            && (2..=MAX_FOLDED_ROW_LEN).contains(&self.shape()[last])
            && self.strides()[last] == 1
            && !self.is_empty()
    }

    /// The kernels' fold of `axes`, none of which is empty, as an array of `shape`.
    pub(in crate::core) fn fold_now(
        &self,
        fold: Fold,
        axes: Reduced,
        shape: &[usize],
    ) -> Result<Dense> {
        let dtype = if fold.finds_index() { DType::U32 } else { self.dtype };
        let mut result = self.factory().dense(dtype, shape)?;
        if self.is_empty() {
            return Ok(result);
        }
        let kept = self.with_program(|program| reduce(program, axes, fold, result.bytes_mut()))?;
        if kept.is_sorted() {
            return Ok(result);
        }
        // The results came in the input's memory order, which is not the order of its axes.
        let lens: Shape = kept.iter().map(|&axis| self.shape()[axis]).collect();
        let mut order: Shape = (0..kept.len()).collect();
        order.sort_by_key(|&position| kept[position]);
        let sorted = result.finish().with_layout(Layout::dense(&lens).permuted(&order));
        Ok(Dense { layout: Layout::dense(shape), ..sorted.to_dense(dtype)? })
    }

    /// Sums and products of `u64` wrap as those of `i64` do, and flipping the top bit keeps the order.
    fn fold_unsigned(&self, fold: Fold, over: CheckedAxes) -> Result<Self> {
        let signed = self.reinterpreted(DType::I64)?;
        match fold {
            Fold::Sum | Fold::Product => signed.fold(fold, over)?.reinterpret(DType::U64),
            Fold::Min | Fold::Max => {
                ((signed ^ i64::MIN).fold(fold, over)? ^ i64::MIN).reinterpreted(DType::U64)
            }
            Fold::ArgMin | Fold::ArgMax => (signed ^ i64::MIN).fold(fold, over),
        }
    }

    fn fold_complex(&self, fold: Fold, over: CheckedAxes) -> Result<Self> {
        if fold == Fold::Sum && !self.is_deferred() {
            return self.as_pairs()?.fold(fold, over)?.into_complex();
        }
        if fold == Fold::Product {
            let rows = over.rows(self)?;
            let last = rows.cumprod(-1)?.entry(rows.dim() - 1, over.count(self) - 1);
            return last.to_shape(&over.result_shape(self));
        }
        let (re, im) = self.parts()?;
        if fold == Fold::Sum {
            return Self::from_parts(self.dtype, re.fold(fold, over)?, im.fold(fold, over)?);
        }

        let values = fold.value_fold();
        let wide = over.with_keepdims();
        let worst_value = if values == Fold::Max { f64::NEG_INFINITY } else { f64::INFINITY };
        let best_re = re.fold(values, wide)?.computed_copy()?;
        let is_candidate = re.equal(&best_re)? | self.isnan()?;
        let best_im = is_candidate.select(&im, worst_value)?.fold(values, wide)?.computed_copy()?;
        let best = Self::from_parts(self.dtype, best_re, best_im)?;
        if !fold.finds_index() {
            return best.to_shape(&over.result_shape(self));
        }
        best.isnan()?.select(self.isnan()?, self.equal(&best)?)?.first_true(over)
    }

    /// The row-major position of the first element that is true, along each line of `over`.
    fn first_true(&self, over: CheckedAxes) -> Result<Self> {
        let reduced =
            |(axis, &len): (usize, &usize)| if over.axes.contains(axis) { len } else { 1 };
        let lens: Shape = self.shape().iter().enumerate().map(reduced).collect();
        let count = over.count(self);
        let positions = self.factory().offsets(Layout::dense(&lens), DType::for_indices(count))?;
        self.select(positions, Scalar::from(count))?.fold(Fold::Min, over)
    }
}

impl Fold {
    /// The fold that gives the value whose index this one gives.
    fn value_fold(self) -> Self {
        match self {
            Self::ArgMin => Self::Min,
            Self::ArgMax => Self::Max,
            other => other,
        }
    }
}
