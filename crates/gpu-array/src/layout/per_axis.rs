//! A number for each axis, kept in place so that making a view or a result allocates nothing for it.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use super::Dims;

pub(super) struct PerAxis {
    numbers: Dims,
    /// The same numbers, once a caller has asked for a `&Vec`.
    #[allow(clippy::box_collection, reason = "it is seldom there, and arrays are often moved")]
    listed: OnceLock<Box<Vec<u32>>>,
}

impl PerAxis {
    pub fn as_vec(&self) -> &Vec<u32> {
        self.listed.get_or_init(|| Box::new(self.to_vec()))
    }
}

impl From<Dims> for PerAxis {
    #[inline]
    fn from(numbers: Dims) -> Self {
        Self { numbers, listed: OnceLock::new() }
    }
}

impl Deref for PerAxis {
    type Target = Dims;

    #[inline]
    fn deref(&self) -> &Dims {
        &self.numbers
    }
}

impl DerefMut for PerAxis {
    #[inline]
    fn deref_mut(&mut self) -> &mut Dims {
        self.listed.take();
        &mut self.numbers
    }
}

impl Clone for PerAxis {
    #[inline]
    fn clone(&self) -> Self {
        copy_of(self).into()
    }
}

impl PartialEq for PerAxis {
    fn eq(&self, other: &Self) -> bool {
        self.numbers == other.numbers
    }
}

impl Eq for PerAxis {}

impl fmt::Debug for PerAxis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.numbers.fmt(f)
    }
}

/// `Dims::from_slice`, without the call to `memcpy` that is most of its time.
#[inline]
pub(super) fn copy_of(numbers: &[u32]) -> Dims {
    let few: [u32; 4] = std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0));
    match numbers.len() {
        len if len <= few.len() => Dims::from_buf_and_len(few, len),
        _ => Dims::from_slice(numbers),
    }
}
