//! A copy of an array with a border round it.

use super::DynArray;
use crate::Scalar;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::Shape;

/// What a border holds: NumPy's modes of `pad`, shown for `1 2 3`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Padding<T = Scalar> {
    /// `c c | 1 2 3 | c c`.
    Constant(T),
    /// `1 1 | 1 2 3 | 3 3`.
    Edge,
    /// `3 2 | 1 2 3 | 2 1`.
    Reflect,
    /// `2 1 | 1 2 3 | 3 2`.
    Symmetric,
    /// `2 3 | 1 2 3 | 1 2`.
    Wrap,
}

impl<T: Into<Scalar>> Padding<T> {
    pub(crate) fn untyped(self) -> Padding {
        match self {
            Self::Constant(value) => Padding::Constant(value.into()),
            Self::Edge => Padding::Edge,
            Self::Reflect => Padding::Reflect,
            Self::Symmetric => Padding::Symmetric,
            Self::Wrap => Padding::Wrap,
        }
    }
}

impl DynArray {
    /// A copy with a border. `widths` has the entries before and after for each axis, or one pair for all.
    ///
    /// ```
    /// use gpu_array::{DynArray, Padding};
    ///
    /// # let module = gpu_array::ArrOgpuModule::default();
    /// let a = DynArray::from_slice(&module, &[1, 2, 3], &[3])?;
    /// assert_eq!(a.pad(&[(2, 1)], Padding::Reflect)?.to_vec::<i32>()?, [3, 2, 1, 2, 3, 2]);
    /// # Ok::<(), gpu_array::ArrOgpuErr>(())
    /// ```
    pub fn pad(&self, widths: &[(usize, usize)], padding: Padding) -> Result<Self> {
        let refuse = |reason: String| Err(ArrOgpuErr::bad_shape("pad", self.shape(), reason));
        let widths = match (widths, self.layout()?.rank()) {
            (&[same], rank) => vec![same; rank],
            (each, rank) if each.len() == rank => each.to_vec(),
            _ => return refuse(format!("{widths:?} is neither one pair, nor one for each axis")),
        };
        let padded = |(len, (before, after)): (&usize, &(usize, usize))| {
            len.saturating_add(*before).saturating_add(*after)
        };
        let shape: Shape = self.shape().iter().zip(&widths).map(padded).collect();
        let result = self.factory().dense(self.dtype, &shape)?.finish();
        // The part that is filled in grows an axis at a time.
        let filled_before = |axis: usize| {
            (axis..self.dim()).fold(result.clone(), |part, later| {
                part.part(later, widths[later].0..widths[later].0 + self.shape()[later])
            })
        };
        filled_before(0).assign(self)?;
        for (axis, &(before, after)) in widths.iter().enumerate() {
            let len = self.shape()[axis];
            if len == 0 && before + after > 0 && !matches!(padding, Padding::Constant(_)) {
                return refuse(format!("axis {axis} is empty, so only a constant can extend it"));
            }
            let inside = filled_before(axis);
            let whole = filled_before(axis + 1);
            for border in [0..before, before + len..shape[axis]]
                .into_iter()
                .filter(|border| !border.is_empty() && !whole.is_empty())
            {
                let first = border.start as i64 - before as i64;
                let border = whole.part(axis, border);
                match padding {
                    Padding::Constant(value) => border.assign(value)?,
                    _ => {
                        let sources = inside.sources(axis, first, &border, padding)?;
                        border.assign(inside.take(&sources, axis as isize)?)?;
                    }
                }
            }
        }
        Ok(result)
    }

    /// The indices along `axis` that `border` copies from. It starts at index `first`, which is
    /// outside the array.
    fn sources(&self, axis: usize, first: i64, border: &Self, padding: Padding) -> Result<Self> {
        let len = self.shape()[axis] as i64;
        let indices = self
            .factory()
            .indices(border.shape()[axis], 0)?
            .local()
            .converted(crate::DType::I64)?
            + first;
        match padding {
            Padding::Wrap => indices.remainder(len),
            Padding::Reflect if len > 1 => {
                let phase = indices % (2 * len - 2);
                phase.minimum(2 * len - 2 - &phase)
            }
            Padding::Symmetric => {
                let phase = indices % (2 * len);
                phase.minimum(2 * len - 1 - &phase)
            }
            _ => indices.clip(0, len - 1),
        }
    }
}
