//! What a fold's loops read: rows of values, or of the products of two arrays' values.

use bytemuck::cast_slice;

use super::combine::Lane;
use crate::driver::internal::simd::{Simd, SimdBase};

/// `count` rows of `len` items, which start `pitch` items apart.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    /// The second matters only to a fold of products.
    pub factors: [&'a [u8]; 2],
    pub count: usize,
    pub len: usize,
    pub pitch: usize,
    /// Where the first row is along the reduced axes, and how much further each of the others.
    pub index: (usize, usize),
}

impl<'a> Rows<'a> {
    /// Rows that follow one another, and whose indices all start at 0.
    #[inline]
    pub fn packed(factors: [&'a [u8]; 2], count: usize, len: usize) -> Self {
        Self { factors, count, len, pitch: len, index: (0, 0) }
    }

    #[inline(always)]
    pub fn index(&self, row: usize) -> usize {
        self.index.0 + row * self.index.1
    }
}

/// Typed [`Rows`], which are known to lie within their memory.
#[derive(Clone, Copy)]
pub(super) struct Items<'a, T, const PRODUCTS: bool> {
    factors: [&'a [T]; 2],
    pitch: usize,
}

impl<'a, T> Items<'a, T, false> {
    #[inline(always)]
    pub fn of(row: &'a [T]) -> Self {
        Self { factors: [row; 2], pitch: 0 }
    }
}

impl<'a, T: Lane, const PRODUCTS: bool> Items<'a, T, PRODUCTS> {
    #[inline(always)]
    pub fn new(rows: &Rows<'a>) -> Self {
        let end = (rows.count - 1) * rows.pitch + rows.len;
        let [x, y] = rows.factors;
        let y = if PRODUCTS { y } else { x };
        Self { factors: [&cast_slice(x)[..end], &cast_slice(y)[..end]], pitch: rows.pitch }
    }

    /// `len` items of a row, from `start` on.
    #[inline(always)]
    pub fn run(self, row: usize, start: usize, len: usize) -> Self {
        let [x, y] = self.factors;
        let start = row * self.pitch + start;
        let x = &x[start..][..len];
        Self { factors: [x, if PRODUCTS { &y[start..][..len] } else { x }], ..self }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.factors[0].len()
    }

    #[inline(always)]
    pub fn item(self, at: usize) -> T {
        let [x, y] = self.factors;
        if PRODUCTS { x[at].times(y[at]) } else { x[at] }
    }

    #[inline(always)]
    pub fn vector<S: Simd>(self, simd: S, at: usize) -> T::Vector<S> {
        let [x, y] = self.run(0, at, T::Vector::<S>::LEN).factors;
        let x = T::Vector::<S>::from_slice(simd, x);
        if PRODUCTS { x * T::Vector::<S>::from_slice(simd, y) } else { x }
    }
}
