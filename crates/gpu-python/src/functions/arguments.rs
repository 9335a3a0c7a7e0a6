//! Shapes and axes, each of which Python may give as one integer or as several.

use gpu_accel::array::Axes;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};
use smallvec::{SmallVec, smallvec};

use crate::error::{Error, Result, value_error};

/// More than any array has axes.
const MAX_AXES: usize = 64;

pub struct Integers(pub SmallVec<[isize; 4]>);

impl FromPyObject<'_, '_> for Integers {
    type Error = Error;

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        let is_several = object.is_exact_instance_of::<PyTuple>()
            || !object.is_instance_of::<PyInt>() && object.len().is_ok();
        if !is_several {
            return Ok(Self(smallvec![object.extract()?]));
        }
        let mut integers = SmallVec::new();
        for entry in object.try_iter()? {
            if integers.len() == MAX_AXES {
                return Err(value_error(format!("an array has at most {MAX_AXES} axes")));
            }
            integers.push(entry?.extract()?);
        }
        Ok(Self(integers))
    }
}

pub struct Lens(pub SmallVec<[usize; 4]>);

impl FromPyObject<'_, '_> for Lens {
    type Error = Error;

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        let Integers(lens) = object.extract()?;
        let negative =
            |_| value_error(format!("a length cannot be negative, as one of {lens:?} is"));
        Ok(Self(
            lens.iter()
                .map(|&len| usize::try_from(len).map_err(negative))
                .collect::<Result<_>>()?,
        ))
    }
}

/// A count, for which a negative number is a `ValueError`, as it is in NumPy.
pub struct Count(pub usize);

impl FromPyObject<'_, '_> for Count {
    type Error = Error;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        let count: isize = object.extract()?;
        let negative = |_| value_error(format!("a count cannot be negative, as {count} is"));
        usize::try_from(count).map(Self).map_err(negative)
    }
}

/// NumPy's `axis` and `keepdims`.
#[inline]
pub fn axes(axis: Option<Integers>, keep: bool) -> Axes {
    let axes = axis.map_or_else(|| Axes::from(..), |axis| Axes::from(&axis.0[..]));
    if keep { Axes::keep(axes) } else { axes }
}
