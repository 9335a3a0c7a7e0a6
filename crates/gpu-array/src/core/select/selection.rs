//! Advanced indexing with checked positions, reduced to the gather or scatter along one axis that
//! kernels do.

use crate::core::{DynArray, Operand};
use crate::error::Result;
use crate::kernels::Extent;
use crate::kernels::select::{SelectJob, Transfer};
use crate::layout::{Layout, Shape, broadcast_shapes, len_of};
use crate::{DType, Scalar};

/// The elements of `array` whose indices along neighbouring axes, from `first` on, are the `positions`.
pub(super) struct Selection {
    operation: &'static str,
    array: DynArray,
    first: usize,
    positions: Vec<DynArray>,
    /// The shape that the positions broadcast to.
    index_shape: Shape,
    /// The array's, with that in place of the indexed axes.
    shape: Shape,
}

/// A contiguous array seen as `extent`, and indices into its middle axis.
struct Target {
    memory: DynArray,
    extent: Extent,
    indices: DynArray,
}

impl Selection {
    pub fn new(
        operation: &'static str,
        array: &DynArray,
        first: usize,
        positions: Vec<DynArray>,
    ) -> Result<Self> {
        let mut index_shape = Shape::new();
        for positions in &positions {
            index_shape = broadcast_shapes(operation, &index_shape, positions.shape())?;
        }
        let before = &array.shape()[..first];
        let after = &array.shape()[first + positions.len()..];
        let shape: Shape = before.iter().chain(&index_shape).chain(after).copied().collect();
        array.mode.checked_len(&shape)?;
        Ok(Self { operation, array: array.clone(), first, positions, index_shape, shape })
    }

    /// `positions` index `axis`, and along every other axis each element keeps its own index.
    pub fn along(
        operation: &'static str,
        array: &DynArray,
        axis: usize,
        positions: DynArray,
    ) -> Result<Self> {
        let factory = array.local().factory();
        let own = |other: usize| factory.indices(array.shape()[other], array.dim() - 1 - other);
        let all = (0..array.dim())
            .map(|other| if other == axis { Ok(positions.clone()) } else { own(other) });
        Self::new(operation, array, 0, all.collect::<Result<_>>()?)
    }

    pub fn read(mut self) -> Result<DynArray> {
        let mut result = self.array.factory().dense(self.array.dtype, &self.shape)?;
        if result.layout.len() == 0 {
            return Ok(result.finish());
        }
        // Copying the array costs less than an offset for each element of a result that is as large.
        if result.layout.len() >= self.array.len() / 2
            && self.array.len() <= self.array.layout.span().len()
        {
            self.array = self.array.packed(self.array.dtype)?;
        }
        let Target { memory, extent, indices } = self.target()?;
        let device = memory.device();
        let dtype = memory.dtype;
        let index_dtype = indices.dtype;
        DynArray::read([&memory, &indices], |[from, indices]| {
            let transfer = Transfer::Take;
            let to = result.bytes_mut();
            device.backend.select(SelectJob {
                device,
                transfer,
                dtype,
                extent,
                index_dtype,
                indices,
                from,
                to,
            })
        })?;
        Ok(result.finish())
    }

    /// `values` broadcast to the shape that [`read`](Self::read) would give.
    pub fn write(self, transfer: Transfer, values: &Operand<'_>) -> Result<()> {
        let array = &self.array;
        let dtype = self.array.dtype;
        let values = array.prepare_value(self.operation, values, &self.shape)?;
        if len_of(&self.shape) == 0 || array.is_empty() {
            return Ok(());
        }
        if transfer == Transfer::Add && dtype.is_complex() {
            // The second part's values and positions must be read before the first part is written.
            let values = values.computed_copy()?;
            let positions =
                self.positions.iter().map(DynArray::computed_copy).collect::<Result<Vec<_>>>()?;
            for part in [DynArray::real, DynArray::imag] {
                let selection =
                    Self::new(self.operation, &part(array)?, self.first, positions.clone())?;
                selection.write(transfer, &part(&values)?.into())?;
            }
            return Ok(());
        }
        if transfer == Transfer::Add && dtype.size() < size_of::<u32>() {
            // A GPU has atomic addition only for the wider types.
            let wide =
                array.to_dense(if dtype.is_float() { DType::F32 } else { DType::I32 })?.finish();
            Self::new(self.operation, &wide, self.first, self.positions)?
                .write(transfer, &values.into())?;
            return array.assign(wide);
        }

        let values = if values.len() == 1 {
            values
        } else {
            values.broadcast_for(self.operation, &self.shape)?
        };
        let values = values.packed(dtype)?;
        let Target { memory, extent, indices } = self.target()?;
        let device = memory.device();
        let index_dtype = indices.dtype;
        memory.write([&values, &indices], |to, [from, indices]| {
            device.backend.select(SelectJob {
                device,
                transfer,
                dtype,
                extent,
                index_dtype,
                indices,
                from,
                to,
            })
        })
    }

    /// For a contiguous array, the indexed axes are flattened into one. For any other, the memory
    /// is treated as a vector, and an offset is computed for each selected element.
    fn target(&self) -> Result<Target> {
        let array = &self.array;
        let axes = self.first..self.first + self.positions.len();
        let before = &array.shape()[..axes.start];
        let after = &array.shape()[axes.end..];
        if array.is_contiguous() {
            let indexed = Layout::dense(&array.shape()[axes]);
            let extent = Extent { outer: len_of(before), len: indexed.len(), inner: len_of(after) };
            let indices = match &self.positions[..] {
                [only] if matches!(only.dtype, DType::U32 | DType::I64) => {
                    only.packed(only.dtype)?
                }
                _ => {
                    let dtype = DType::for_indices(extent.len);
                    self.weighted_sum(indexed.strides(), dtype)?.packed(dtype)?
                }
            };
            return Ok(Target { memory: array.clone(), extent, indices });
        }

        let span = array.layout.span();
        let layout = array.layout.within_span();
        let dtype = DType::for_indices(span.len());
        let starts = layout.starts_of(axes.clone(), self.index_shape.len());
        let mut steps = self.weighted_sum(&layout.strides()[axes], dtype)?;
        if !after.is_empty() {
            steps = steps.to_shape(&[&self.index_shape[..], &vec![1; after.len()]].concat())?;
        }
        let indices = (steps.factory().offsets(starts, dtype)? + steps).packed(dtype)?;
        let memory = array.with_layout(Layout::dense(&[span.end]).part(0, span.clone()));
        Ok(Target { memory, extent: Extent { outer: 1, len: span.len(), inner: 1 }, indices })
    }

    /// The positions, each times its stride. A backward stride wraps, and the whole offset wraps back.
    fn weighted_sum(&self, strides: &[isize], dtype: DType) -> Result<DynArray> {
        let term = |(positions, &stride): (&DynArray, &isize)| {
            let positions = positions.local().converted(dtype)?;
            if stride == 1 {
                Ok(positions)
            } else {
                positions.mul(Operand::Element(Scalar::from(stride), dtype))
            }
        };
        let mut terms = self.positions.iter().zip(strides).map(term);
        let first = terms.next().expect("at least one axis is indexed");
        terms.fold(first, |sum, term| sum?.add(term?))
    }
}
