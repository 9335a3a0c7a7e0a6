//! Merging axes that step through memory as one, and reshaping without a copy where that allows.

use smallvec::SmallVec;

use super::Layout;

/// Adjacent axes merged into one: their total length, and the innermost of them, whose stride it
/// takes.
#[derive(Clone, Copy)]
pub struct Merged {
    pub len: usize,
    pub axis: usize,
}

/// The fewest axes that visit the same elements of all the `arrays`, in the order of `axes`.
#[inline]
pub fn merge_axes<'s>(
    shape: &[usize],
    axes: impl IntoIterator<Item = usize>,
    arrays: impl IntoIterator<Item = &'s [isize], IntoIter: Clone>,
) -> SmallVec<[Merged; 4]> {
    let arrays = arrays.into_iter();
    let mut merged = SmallVec::<[Merged; 4]>::new();
    for axis in axes.into_iter().filter(|&axis| shape[axis] != 1) {
        let len = shape[axis];
        let continues = |outer: usize| {
            arrays.clone().all(|strides| strides[outer] == strides[axis].wrapping_mul(len as isize))
        };
        match merged.last_mut() {
            Some(outer) if continues(outer.axis) => {
                *outer = Merged { len: outer.len.wrapping_mul(len), axis }
            }
            _ => merged.push(Merged { len, axis }),
        }
    }
    merged
}

impl Layout {
    /// The same elements in the same order under `shape`, which has as many; `None` if no strides can
    /// do that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut layout = Self { offset: self.offset, ..Self::dense(shape) };
        assert_eq!(layout.len(), self.len());
        if self.is_contiguous() {
            return Some(layout);
        }
        // Each new axis must be cut from one merged axis, innermost first.
        let merged = merge_axes(&self.shape, 0..self.rank(), [self.strides()]);
        let mut sources: SmallVec<[(usize, isize); 4]> =
            merged.iter().map(|merged| (merged.len, self.strides[merged.axis])).collect();
        for axis in (0..shape.len()).rev().filter(|&axis| shape[axis] != 1) {
            let len = shape[axis];
            let (remaining, stride) =
                sources.pop().filter(|source| source.0.is_multiple_of(len))?;
            layout.strides[axis] = stride;
            if remaining > len {
                sources.push((remaining / len, stride * len as isize));
            }
        }
        Some(layout)
    }

    /// Calls `visit` on parts of at most `max` elements, which together have them all in row-major
    /// order.
    pub fn for_each_chunk<E>(
        &self,
        max: usize,
        visit: &mut dyn FnMut(Self) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.len() {
            0 => return Ok(()),
            len if len <= max => return visit(self.clone()),
            _ => {}
        }
        let rows = self.shape[0];
        match max / (self.len() / rows) {
            0 => (0..rows).try_for_each(|row| self.entry(0, row).for_each_chunk(max, visit)),
            each => (0..rows)
                .step_by(each)
                .try_for_each(|row| visit(self.part(0, row..rows.min(row + each)))),
        }
    }
}
