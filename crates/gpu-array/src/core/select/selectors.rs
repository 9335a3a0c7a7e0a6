//! NumPy's whole indexing: slices, integers, new axes, an ellipsis, and arrays of integers or booleans.

use super::selection::Selection;
use crate::core::{DynArray, Operand};
use crate::error::{ArrOgpuErr, Result, counted};
use crate::kernels::select::Transfer;
use crate::layout::{Shape, position};
use crate::{DType, NewAxis, SliceRangeNegativeAble, r};

/// One entry of an index for [`DynArray::at`].
#[derive(Clone, Debug)]
pub enum Selector {
    /// A range, one index or a new axis.
    Basic(SliceRangeNegativeAble),
    /// Integers along one axis, or a mask of as many axes as it has.
    Array(DynArray),
    /// As many whole axes as the other entries leave: `...`.
    Ellipsis,
}

impl<T: Into<SliceRangeNegativeAble>> From<T> for Selector {
    fn from(entry: T) -> Self {
        Self::Basic(entry.into())
    }
}

impl From<DynArray> for Selector {
    fn from(array: DynArray) -> Self {
        Self::Array(array)
    }
}

impl From<&DynArray> for Selector {
    fn from(array: &DynArray) -> Self {
        Self::Array(array.clone())
    }
}

impl Selector {
    /// The axes of the array that it indexes.
    fn axes(&self) -> usize {
        match self {
            Self::Basic(entry) => usize::from(!entry.is_new_axis()),
            Self::Array(mask) if mask.dtype == DType::Bool => mask.dim(),
            Self::Array(_) => 1,
            Self::Ellipsis => 0,
        }
    }
}

/// Indexing by NumPy's rules. The index arrays broadcast together, and their shape takes the place of
/// their axes if those are neighbours, or else goes first.
///
/// ```
/// use gpu_array::{DType, DynArray};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::arange(&module, 0, 6, 1, DType::I32)?.reshape(&[2, 3])?;
/// let rows = DynArray::from_slice(&module, &[1, 0], &[2])?;
/// let columns = DynArray::from_slice(&module, &[-1, 1], &[2])?;
/// assert_eq!(a.at(&[(&rows).into(), (&columns).into()])?.to_vec::<i32>()?, [5, 1]); // a[rows, columns]
/// a.set_at(&[a.greater(3)?.into()], 0)?; // a[a > 3] = 0
/// assert_eq!(a.at(&[(1..).into(), columns.into()])?.to_vec::<i32>()?, [0, 0]); // a[1:, columns]
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// `a[index]`: a view, unless some entry is an array.
    pub fn at(&self, index: &[Selector]) -> Result<Self> {
        if let [Selector::Array(indices)] = index
            && let Some(taken) = self.small_take(indices)
        {
            return Ok(taken);
        }
        match self.resolve("at", index)? {
            Resolved::View(view) => Ok(view),
            Resolved::Selection(selection) => selection.read(),
        }
    }

    /// `a[index] = values`. A repeated element is as in [`put`](Self::put).
    pub fn set_at<'a>(&self, index: &[Selector], values: impl Into<Operand<'a>>) -> Result<()> {
        let values = values.into();
        // One value under one whole mask needs no positions, and so no wait for a GPU.
        if let ([Selector::Array(mask)], None) = (index, values.array())
            && mask.dtype == DType::Bool
            && mask.shape() == self.shape()
        {
            return self.assign_where(mask, values);
        }
        match self.resolve("set_at", index)? {
            Resolved::View(view) => view.assign(values),
            Resolved::Selection(selection) => selection.write(Transfer::Put, &values),
        }
    }

    /// `np.add.at(a, index, values)`. A repeated element is as in [`scatter_add`](Self::scatter_add).
    pub fn add_at<'a>(&self, index: &[Selector], values: impl Into<Operand<'a>>) -> Result<()> {
        match self.resolve("add_at", index)? {
            Resolved::View(view) => view.add_assign(values),
            Resolved::Selection(selection) => selection.write(Transfer::Add, &values.into()),
        }
    }

    /// Turns an index into a view if it is basic indexing, and into a selection if it is advanced.
    fn resolve(&self, operation: &'static str, index: &[Selector]) -> Result<Resolved> {
        // One position for each true element is quicker to find than one along each axis.
        if let [Selector::Array(mask)] = index
            && mask.dtype == DType::Bool
            && mask.dim() > 0
            && let Some(rest) = self.layout()?.shape().strip_prefix(mask.shape())
            && let Some(flat) = self.layout.reshaped(&[&[mask.len()], rest].concat())
        {
            self.expect_same_device(mask, operation)?;
            let flat = self.with_layout(flat);
            let positions = vec![mask.flat_positions()?];
            return Selection::new(operation, &flat, 0, positions).map(Resolved::Selection);
        }
        let named: usize = index.iter().map(Selector::axes).sum();
        let Some(unnamed) = self.layout()?.rank().checked_sub(named) else {
            let reason =
                format!("it has fewer axes than the {}", counted(named, "index", "indices"));
            return Err(ArrOgpuErr::bad_shape(operation, self.shape(), reason));
        };
        if index.iter().filter(|entry| matches!(entry, Selector::Ellipsis)).count() > 1 {
            return Err(ArrOgpuErr::invalid(operation, "an index has at most one ellipsis"));
        }
        let has_arrays = index.iter().any(|entry| matches!(entry, Selector::Array(_)));
        // If any entry is an array, an integer counts as an index array of rank 0.
        let is_advanced = |entry: &Selector| match entry {
            Selector::Basic(entry) => has_arrays && entry.as_index().is_some(),
            other => matches!(other, Selector::Array(_)),
        };

        // The view keeps the axes that arrays index, at the positions in `indexed`.
        let mut entries = Vec::new();
        let mut indexed = Shape::new();
        let mut positions = Vec::new();
        let mut axis = 0;
        for entry in index {
            let found = match entry {
                Selector::Array(mask) if mask.dtype == DType::Bool => {
                    self.mask_positions(operation, mask, axis)?
                }
                Selector::Array(indices) => vec![self.positions(operation, indices, axis)?],
                Selector::Basic(basic) => match basic.as_index() {
                    Some(index) if has_arrays => {
                        let position = position(operation, index, axis, self.shape()[axis])?;
                        vec![self.factory().constant(position, DType::I64)?]
                    }
                    _ => {
                        entries.push(*basic);
                        Vec::new()
                    }
                },
                Selector::Ellipsis => {
                    entries.extend(std::iter::repeat_n(r(..), unnamed));
                    axis += unnamed;
                    Vec::new()
                }
            };
            for found in found {
                indexed.push(entries.len());
                // A mask of rank 0 indexes an axis of its own.
                entries.push(if entry.axes() == 0 { r(NewAxis) } else { r(..) });
                positions.push(found);
            }
            axis += entry.axes();
        }
        let view = self.sliced(operation, &entries)?;
        if !has_arrays {
            return Ok(Resolved::View(view));
        }

        let groups = index.chunk_by(|left, right| is_advanced(left) == is_advanced(right));
        if groups.filter(|group| is_advanced(&group[0])).count() == 1 {
            return Selection::new(operation, &view, indexed[0], positions)
                .map(Resolved::Selection);
        }
        let others = (0..view.dim()).filter(|axis| !indexed.contains(axis));
        let order: Shape = indexed.iter().copied().chain(others).collect();
        Selection::new(operation, &view.with_layout(view.layout.permuted(&order)), 0, positions)
            .map(Resolved::Selection)
    }

    fn mask_positions(
        &self,
        operation: &'static str,
        mask: &Self,
        axis: usize,
    ) -> Result<Vec<Self>> {
        self.expect_same_device(mask, operation)?;
        if *mask.shape() != self.shape()[axis..axis + mask.dim()] {
            let reason =
                format!("a mask has the shape of the axes that it indexes, from axis {axis} on");
            return Err(ArrOgpuErr::mismatch(operation, self.shape(), mask.shape(), reason));
        }
        if mask.dim() == 0 { mask.ravel()?.nonzero_positions() } else { mask.nonzero_positions() }
    }
}

enum Resolved {
    View(DynArray),
    Selection(Selection),
}
