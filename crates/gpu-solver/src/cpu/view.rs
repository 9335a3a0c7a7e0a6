//! Matrices in host memory: views that can be cut up and transposed, and a small owned one.

use std::marker::PhantomData;
use std::ops::{Bound, Index, IndexMut, Range, RangeBounds};
use std::ptr::NonNull;

use super::{Scalar, copy};
use crate::Result;
use crate::driver::internal::zeroed_vec;

/// A block of a matrix that is stored by columns or by rows. `B` is the borrow that it stands for:
/// every element within its shape has an address of its own, which that borrow covers.
#[derive(Clone, Copy, Debug)]
pub struct View<T, B> {
    start: NonNull<T>,
    rows: usize,
    columns: usize,
    row_stride: usize,
    col_stride: usize,
    borrow: PhantomData<B>,
}

pub type MatRef<'a, T> = View<T, &'a T>;
pub type MatMut<'a, T> = View<T, &'a mut T>;

// SAFETY: a view gives the access that `B` gives, and no more.
unsafe impl<T, B: Send> Send for View<T, B> {}
// SAFETY: as above.
unsafe impl<T, B: Sync> Sync for View<T, B> {}

impl<T, B> View<T, B> {
    #[inline]
    fn from_slice(data: NonNull<[T]>, (rows, columns): (usize, usize), ld: usize) -> Self {
        let fits = || (columns - 1).saturating_mul(ld).saturating_add(rows) <= data.len();
        assert!(rows == 0 || columns == 0 || rows <= ld && fits());
        Self {
            start: data.cast(),
            rows,
            columns,
            row_stride: 1,
            col_stride: ld,
            borrow: PhantomData,
        }
    }

    /// The same view with another borrow. The caller keeps the aliasing rules.
    #[inline]
    fn alias<C>(&self) -> View<T, C> {
        let &Self { start, rows, columns, row_stride, col_stride, .. } = self;
        View { start, rows, columns, row_stride, col_stride, borrow: PhantomData }
    }

    #[inline]
    pub fn nrows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn ncols(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    #[inline]
    pub fn row_stride(&self) -> usize {
        self.row_stride
    }

    #[inline]
    pub fn col_stride(&self) -> usize {
        self.col_stride
    }

    /// Where element `(i, j)` is, or would be if the view extended that far.
    #[inline]
    pub fn address(&self, i: usize, j: usize) -> *mut T {
        self.start.as_ptr().wrapping_add(i * self.row_stride + j * self.col_stride)
    }

    /// Borrows the view for reading.
    #[inline]
    pub fn rb(&self) -> MatRef<'_, T> {
        self.alias()
    }

    #[inline]
    pub fn transpose(self) -> Self {
        let Self { rows, columns, row_stride, col_stride, .. } = self;
        Self {
            rows: columns,
            columns: rows,
            row_stride: col_stride,
            col_stride: row_stride,
            ..self
        }
    }

    #[inline]
    pub fn get(self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Self {
        self.block(resolve_range(rows, self.rows), resolve_range(columns, self.columns))
    }

    #[inline]
    pub fn split_at_row(self, i: usize) -> (Self, Self) {
        (self.block(0..i, 0..self.columns), self.block(i..self.rows, 0..self.columns))
    }

    #[inline]
    pub fn split_at_col(self, j: usize) -> (Self, Self) {
        (self.block(0..self.rows, 0..j), self.block(0..self.rows, j..self.columns))
    }

    /// The four corners, row by row.
    #[inline]
    pub fn split_at(self, i: usize, j: usize) -> (Self, Self, Self, Self) {
        let (top, bottom) = self.split_at_row(i);
        let (a, b) = top.split_at_col(j);
        let (c, d) = bottom.split_at_col(j);
        (a, b, c, d)
    }

    /// A sub-block. Callers give up `self`, and take only blocks that do not overlap.
    #[inline]
    fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        assert!(columns.start <= columns.end && columns.end <= self.columns);
        // SAFETY: an empty block may start past its matrix, but not so far as to wrap around to null.
        let start = unsafe { NonNull::new_unchecked(self.address(rows.start, columns.start)) };
        Self { start, rows: rows.end - rows.start, columns: columns.end - columns.start, ..*self }
    }

    #[inline]
    fn element(&self, (i, j): (usize, usize)) -> *mut T {
        assert!(i < self.rows && j < self.columns);
        self.address(i, j)
    }

    #[inline]
    fn contiguous_column(&self, j: usize) -> *mut [T] {
        assert!(j < self.columns && self.row_stride == 1);
        std::ptr::slice_from_raw_parts_mut(self.address(0, j), self.rows)
    }
}

#[inline]
fn resolve_range(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before + 1,
        Bound::Unbounded => 0,
    };
    match range.end_bound() {
        Bound::Included(&last) => start..last + 1,
        Bound::Excluded(&end) => start..end,
        Bound::Unbounded => start..len,
    }
}

impl<'a, T: Copy> MatRef<'a, T> {
    /// A matrix whose columns start `ld` elements apart.
    #[inline]
    pub fn new(data: &'a [T], shape: (usize, usize), ld: usize) -> Self {
        Self::from_slice(data.into(), shape, ld)
    }

    /// Column `j` of a matrix that is stored by columns.
    #[inline]
    pub fn column(self, j: usize) -> &'a [T] {
        // SAFETY: these are the view's elements.
        unsafe { &*self.contiguous_column(j) }
    }

    /// The first `N` columns.
    #[inline(always)]
    pub fn columns<const N: usize>(self) -> [&'a [T]; N] {
        let mut columns = [&[][..]; N];
        for (j, column) in columns.iter_mut().enumerate() {
            *column = self.column(j);
        }
        columns
    }
}

impl<'a, T: Copy> MatMut<'a, T> {
    /// A matrix whose columns start `ld` elements apart.
    #[inline]
    pub fn new(data: &'a mut [T], shape: (usize, usize), ld: usize) -> Self {
        Self::from_slice(data.into(), shape, ld)
    }

    /// Borrows the view for writing.
    #[inline]
    pub fn rb_mut(&mut self) -> MatMut<'_, T> {
        self.alias()
    }

    #[inline]
    pub fn into_const(self) -> MatRef<'a, T> {
        self.alias()
    }

    /// Column `j` of a matrix that is stored by columns.
    #[inline]
    pub fn into_column(self, j: usize) -> &'a mut [T] {
        // SAFETY: these are the view's elements, and it is given up for them.
        unsafe { &mut *self.contiguous_column(j) }
    }

    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [T] {
        self.rb_mut().into_column(j)
    }

    /// The first `N` columns.
    #[inline(always)]
    pub fn into_columns<const N: usize>(self) -> [&'a mut [T]; N] {
        let mut columns = [(); N].map(|()| &mut [][..]);
        for (j, column) in columns.iter_mut().enumerate() {
            *column = self.alias::<&'a mut T>().into_column(j);
        }
        columns
    }

    /// Visits each column, or each row if those are what is contiguous.
    #[inline]
    pub fn for_each_line(&mut self, mut visit: impl FnMut(&mut [T])) {
        let mut lines =
            if self.row_stride == 1 { self.rb_mut() } else { self.rb_mut().transpose() };
        (0..lines.columns).for_each(|j| visit(lines.column_mut(j)));
    }

    pub fn fill(&mut self, value: T) {
        self.for_each_line(|line| line.fill(value));
    }

    /// Copies the upper triangle of `from`. Both are stored by columns.
    pub fn copy_upper(&mut self, from: MatRef<'_, T>) {
        for j in 0..self.columns {
            let len = self.rows.min(j + 1);
            self.column_mut(j)[..len].copy_from_slice(&from.column(j)[..len]);
        }
    }
}

impl<T, B> Index<(usize, usize)> for View<T, B> {
    type Output = T;

    #[inline]
    fn index(&self, index: (usize, usize)) -> &T {
        // SAFETY: the element is the view's.
        unsafe { &*self.element(index) }
    }
}

impl<T> IndexMut<(usize, usize)> for MatMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, index: (usize, usize)) -> &mut T {
        // SAFETY: the element is the view's, and the view is the only way to it.
        unsafe { &mut *self.element(index) }
    }
}

/// An owned matrix, stored by columns.
pub struct Mat<T> {
    elements: Vec<T>,
    shape: (usize, usize),
}

impl<T: Scalar> Mat<T> {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { elements: vec![T::ZERO; rows * columns], shape: (rows, columns) }
    }

    /// Like [`zeros`](Self::zeros), for a matrix that may be too large for memory.
    pub fn try_zeros(rows: usize, columns: usize) -> Result<Self> {
        Ok(Self { elements: zeroed_vec(rows * columns)?, shape: (rows, columns) })
    }

    pub fn copy_of(from: MatRef<'_, T>) -> Self {
        let mut matrix = Self::zeros(from.rows, from.columns);
        copy(matrix.rb_mut(), from);
        matrix
    }

    pub fn ncols(&self) -> usize {
        self.shape.1
    }

    pub fn rb(&self) -> MatRef<'_, T> {
        MatRef::new(&self.elements, self.shape, self.shape.0)
    }

    pub fn rb_mut(&mut self) -> MatMut<'_, T> {
        MatMut::new(&mut self.elements, self.shape, self.shape.0)
    }
}
