//! NumPy's basic indexing: ranges with steps, single indices and new axes.

use std::borrow::Cow;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::rc::Rc;
use std::sync::Arc;

use super::{Layout, MAX_RANK, Shape, Strides, advance, checked_len, position};
use crate::error::{ArrOgpuErr, Result, counted};

/// What to keep of one axis, made by [`r`] or [`s!`](crate::s).
///
/// As in NumPy, a negative bound counts from the end, and a range is clamped to the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceRangeNegativeAble(Entry);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Entry {
    Range {
        start: Option<i64>,
        end: Option<i64>,
        inclusive: bool,
        step: i64,
    },
    Index(i64),
    NewAxis,
    /// A step on something other than a range, which slicing reports.
    MisplacedStep,
}

/// Inserts an axis of length 1 when slicing, as `None` does in NumPy.
#[derive(Clone, Copy, Debug)]
pub struct NewAxis;

/// One entry for [`slicing`](crate::ArrayBase::slicing): `r(0..2)`, `r(..)`, `r(-2..)`, `r(1..=2)`.
///
/// Clippy takes `r(1..-1)` for a mistake: put `#[allow(clippy::reversed_empty_ranges)]` on the
/// statement, or use [`s!`](crate::s), which does so itself.
pub fn r(range: impl Into<SliceRangeNegativeAble>) -> SliceRangeNegativeAble {
    range.into()
}

/// The entries for [`slicing`](crate::ArrayBase::slicing), written much as in NumPy. A step follows
/// a semicolon, and a single index drops its axis.
///
/// ```
/// # use gpu_array::{ArrOgpuModule, NewAxis, s};
/// let a = ArrOgpuModule::default().arange(0, 12, 1)?.into_shape(&[3, 4])?;
/// assert_eq!(a.slicing(s![-1, ..;2])?.to_vec()?, [8, 10]); // a[-1, ::2]
/// assert_eq!(a.slicing(s![0, 3..0;-1])?.to_vec()?, [3, 2, 1]); // a[0, 3:0:-1]
/// assert_eq!(a.slicing(s![1..-1, NewAxis])?.shape(), &[1, 1, 4]); // a[1:-1, None]
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($entry:expr $(; $step:expr)?),* $(,)?) => {
        [$({
            #[allow(clippy::reversed_empty_ranges)]
            let entry = $crate::r($entry);
            entry $(.step($step))?
        }),*]
        .as_slice()
    };
}

impl SliceRangeNegativeAble {
    /// Python's `start:end:step`, in which either bound may be missing.
    #[inline]
    pub fn new(start: Option<i64>, end: Option<i64>, step: i64) -> Self {
        Self(Entry::Range { start, end, inclusive: false, step })
    }

    pub(crate) fn is_new_axis(self) -> bool {
        self.0 == Entry::NewAxis
    }

    pub(crate) fn as_index(self) -> Option<i64> {
        if let Entry::Index(index) = self.0 { Some(index) } else { None }
    }

    /// Takes every `step`th entry of a range. A negative step goes from the start down to the end.
    #[must_use]
    pub fn step(mut self, step: impl SliceIndex) -> Self {
        match &mut self.0 {
            Entry::Range { step: old, .. } => *old = step.widen(),
            other => *other = Entry::MisplacedStep,
        }
        self
    }
}

/// An integer that can be an index, or bound a slice: any of up to 64 bits.
pub trait SliceIndex: Sealed {}

pub trait Sealed: Copy {
    fn widen(self) -> i64;
}

macro_rules! slice_indices {
    ($($ty:ty),*) => {$(
        impl SliceIndex for $ty {}

        impl Sealed for $ty {
            fn widen(self) -> i64 {
                (self as i128).min(i64::MAX.into()) as i64
            }
        }
    )*};
}

slice_indices!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

/// Any index but `i32`, the type of a literal.
pub trait Annotated: SliceIndex {}

macro_rules! annotated {
    ($($ty:ty),*) => {$(impl Annotated for $ty {})*};
}

annotated!(i8, i16, i64, isize, u8, u16, u32, u64, usize);

/// A list of integers of any one type: an array, a slice or a `Vec`.
pub trait Indices {
    #[doc(hidden)]
    fn entries(&self) -> impl Iterator<Item = SliceRangeNegativeAble>;
}

macro_rules! lists_of_indices {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<$($generics)*> Indices for $list {
            fn entries(&self) -> impl Iterator<Item = SliceRangeNegativeAble> {
                self.iter().map(|&index| r(index))
            }
        }
    )*};
    (arrays of $($len:literal)*) => {
        lists_of_indices!($([I: Annotated] [I; $len]),*);
    };
}

// An empty array is of one type only, so that `index(&[])` needs no annotation.
lists_of_indices!([const N: usize] [i32; N], [I: SliceIndex] [I], [I: SliceIndex] Vec<I>);
lists_of_indices!(arrays of 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);

lists_of_indices!([I: SliceIndex] Cow<'_, [I]>);

macro_rules! pointers_to_indices {
    ($($pointer:ty),*) => {$(
        impl<L: Indices + ?Sized> Indices for $pointer {
            fn entries(&self) -> impl Iterator<Item = SliceRangeNegativeAble> {
                L::entries(self)
            }
        }
    )*};
}

pointers_to_indices!(&L, &mut L, Box<L>, Rc<L>, Arc<L>);

macro_rules! ranges {
    ($($ty:ident: |$range:ident| $start:expr, $end:expr, $inclusive:literal;)*) => {$(
        impl<I: SliceIndex> From<$ty<I>> for SliceRangeNegativeAble {
            fn from($range: $ty<I>) -> Self {
                let [start, end] = [$start, $end].map(|bound| bound.map(I::widen));
                Self(Entry::Range { start, end, inclusive: $inclusive, step: 1 })
            }
        }
    )*};
}

ranges! {
    Range: |range| Some(range.start), Some(range.end), false;
    RangeInclusive: |range| Some(*range.start()), Some(*range.end()), true;
    RangeFrom: |range| Some(range.start), None, false;
    RangeTo: |range| None, Some(range.end), false;
    RangeToInclusive: |range| None, Some(range.end), true;
}

impl From<RangeFull> for SliceRangeNegativeAble {
    fn from(_: RangeFull) -> Self {
        Self(Entry::Range { start: None, end: None, inclusive: false, step: 1 })
    }
}

impl<I: SliceIndex> From<I> for SliceRangeNegativeAble {
    fn from(index: I) -> Self {
        Self(Entry::Index(index.widen()))
    }
}

impl From<NewAxis> for SliceRangeNegativeAble {
    fn from(_: NewAxis) -> Self {
        Self(Entry::NewAxis)
    }
}

impl Layout {
    #[inline]
    pub fn sliced(
        &self,
        operation: &'static str,
        entries: &[SliceRangeNegativeAble],
    ) -> Result<Self> {
        let mut source = self.axes().enumerate();
        let mut offset = self.offset;
        let mut sliced = Self { shape: Shape::new(), strides: Strides::new(), offset: 0 };
        let mut keep = |len: usize, stride: isize| {
            sliced.shape.push(len);
            sliced.strides.push(stride);
        };
        for &SliceRangeNegativeAble(entry) in entries {
            let mut next = || {
                let reason = || {
                    format!(
                        "it has fewer axes than the {}",
                        counted(entries.len(), "index", "indices")
                    )
                };
                source.next().ok_or_else(|| ArrOgpuErr::bad_shape(operation, &self.shape, reason()))
            };
            let (first, stride) = match entry {
                Entry::NewAxis => {
                    keep(1, 0);
                    continue;
                }
                Entry::Index(index) => {
                    let (axis, (len, stride)) = next()?;
                    (position(operation, index, axis, len)?, stride)
                }
                Entry::MisplacedStep => {
                    return Err(ArrOgpuErr::invalid(operation, "only a range can have a step"));
                }
                Entry::Range { step: 0, .. } => {
                    return Err(ArrOgpuErr::invalid(operation, "a step cannot be 0"));
                }
                Entry::Range { start, end, inclusive, step } => {
                    let (_, (len, stride)) = next()?;
                    let (first, count) = clamp(start, end, inclusive, step, len as i64);
                    keep(count, stride.wrapping_mul(step as isize));
                    (first, stride)
                }
            };
            offset = advance(offset, stride, first);
        }
        source.for_each(|(_, (len, stride))| keep(len, stride));
        if sliced.rank() > MAX_RANK {
            checked_len(&sliced.shape)?;
        }
        sliced.offset = offset;
        Ok(sliced)
    }
}

/// The first entry and the count of a range over `len` entries, by Python's rules.
#[inline(always)]
fn clamp(
    start: Option<i64>,
    end: Option<i64>,
    inclusive: bool,
    step: i64,
    len: i64,
) -> (usize, usize) {
    let (min, max) = if step > 0 { (0, len) } else { (-1, len - 1) };
    let resolve = |bound: i64, past: i64| {
        (if bound < 0 { bound + len } else { bound }).saturating_add(past).clamp(min, max)
    };
    let start = start.map_or(if step > 0 { min } else { max }, |start| resolve(start, 0));
    let end = end.map_or(if step > 0 { max } else { min }, |end| {
        resolve(end, i64::from(inclusive) * step.signum())
    });
    let distance = ((end - start) * step.signum()).max(0) as u64;
    let count = if step == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) } as usize;
    (if count == 0 { 0 } else { start as usize }, count)
}
