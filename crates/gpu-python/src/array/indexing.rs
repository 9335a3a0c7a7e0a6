//! `a[index]` and `a[index] = value`.

use gpu_accel::array::{
    ArrOgpuErr, DType, DynArray, NewAxis, Operand, Scalar, Selector, SliceRangeNegativeAble, r,
};
use pyo3::exceptions::{PyIndexError, PyOverflowError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PySlice, PyTuple};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use super::{Array, Content, is_heavy, is_on_gpu, run};
use crate::dtype::number_to_python;
use crate::error::{Error, Result, type_error, value_error};
use crate::input::{self, Argument};

type Object<'py> = Bound<'py, PyAny>;

/// An index of one element has at most this many entries, or else goes the longer way.
const FEW_AXES: usize = 6;

#[pymethods]
impl Array {
    fn __getitem__<'py>(&self, key: &Object<'py>) -> Result<Bound<'py, Self>> {
        let (py, content) = (key.py(), self.content(key.py()));
        match &*content {
            Content::Array(array) => get(array, key),
            scalar => Ok(Bound::new(
                py,
                Array::result(get(&*scalar.array()?, key)?.get().storage(py)?.copy()?)?,
            )?),
        }
    }

    fn __setitem__(&self, key: &Object<'_>, value: &Object<'_>) -> Result<()> {
        if let Some(array) = self.content(key.py()).stored() {
            return set(array, key, value);
        }
        set(&self.storage(key.py())?, key, value)
    }

    fn __delitem__(&self, _key: &Object<'_>) -> Result<()> {
        Err(value_error(
            "an array's elements cannot be deleted; `delete` gives a copy without them",
        ))
    }

    /// `np.add.at(self, key, value)`.
    fn _add_at(&self, key: &Object<'_>, value: &Object<'_>) -> Result<()> {
        let array = self.storage(key.py())?;
        let (index, value) = (selectors(&array, key)?, Argument::new(value, Some(&array))?);
        let value = value.operand();
        key.py()
            .detach(|| array.add_at(&index, value).map_err(|error| explain(&array, &index, error)))
    }
}

#[inline]
fn get<'py>(array: &DynArray, key: &Object<'py>) -> Result<Bound<'py, Array>> {
    let (py, mut position) = (key.py(), [0; FEW_AXES]);
    if find_element(array, key, &mut position) && !array.is_deferred() && !is_on_gpu(array) {
        return Ok(Bound::new(
            py,
            Array::number(array.get(&position[..array.dim()])?, array.dtype()),
        )?);
    }
    let mut entries = SmallVec::new();
    if find_view(key, &mut entries)? {
        let view = array.slicing(&entries).map_err(as_index_error)?;
        if view.dim() > 0 {
            return Ok(Bound::new(py, Array::new(view))?);
        }
        return Ok(Bound::new(py, py.detach(|| Array::result(view.copy()?))?)?);
    }
    let index = selectors(array, key)?;
    let has_arrays = index.iter().any(|entry| matches!(entry, Selector::Array(_)));
    let has_ellipsis = index.iter().any(|entry| matches!(entry, Selector::Ellipsis));
    let pick = || {
        let picked = array.at(&index)?;
        match (has_arrays, has_ellipsis) {
            (true, _) => Array::result(picked),
            (false, false) if picked.dim() == 0 => Array::result(picked.copy()?),
            _ => Ok(Array::new(picked)),
        }
    };
    Ok(Bound::new(
        py,
        run(py, has_arrays && is_long(array, &index), pick).map_err(as_index_error)?,
    )?)
}

#[inline]
fn set(array: &DynArray, key: &Object<'_>, value: &Object<'_>) -> Result<()> {
    let (py, mut position) = (key.py(), [0; FEW_AXES]);
    let argument = Argument::new(value, Some(array))?;
    let value = argument.operand();
    if array.dtype().is_integer() {
        expect_whole(py, &value, array.dtype())?;
    }
    if find_element(array, key, &mut position) && !array.is_deferred() && !is_on_gpu(array) {
        return Ok(array.set(&position[..array.dim()], value)?);
    }
    let mut entries = SmallVec::new();
    if find_view(key, &mut entries)? {
        let view = array.slicing(&entries).map_err(as_index_error)?;
        return Ok(run(py, is_heavy(&view), || view.assign(value))?);
    }
    let index = selectors(array, key)?;
    let write = || array.set_at(&index, value).map_err(|error| explain(array, &index, error));
    run(py, is_long(array, &index), write)
}

/// An integer array takes a Python float as `int` would.
#[inline]
fn expect_whole(py: Python<'_>, value: &Operand<'_>, dtype: DType) -> Result<()> {
    let &Operand::Scalar(float @ Scalar::Float(_)) = value else { return Ok(()) };
    let whole = py.get_type::<PyInt>().call1((number_to_python(py, float),))?;
    let fits = |whole: i128| dtype.integer_range().is_some_and(|range| range.contains(&whole));
    if whole.extract().is_ok_and(fits) {
        return Ok(());
    }
    Err(PyOverflowError::new_err(format!("the number {float} is out of range for {dtype}")).into())
}

fn is_long(array: &DynArray, index: &[Selector]) -> bool {
    is_heavy(array)
        || index.iter().any(|entry| matches!(entry, Selector::Array(array) if is_heavy(array)))
}

/// A failed write is an `IndexError` if the index would fail by itself.
#[cold]
fn explain(array: &DynArray, index: &[Selector], error: ArrOgpuErr) -> Error {
    array.at(index).err().map_or_else(|| error.into(), as_index_error)
}

#[cold]
fn as_index_error(error: ArrOgpuErr) -> Error {
    use ArrOgpuErr::{BadShape, BadType, InvalidArgument, ShapeMismatch};
    match error {
        BadShape { .. } | BadType { .. } | InvalidArgument { .. } | ShapeMismatch { .. } => {
            PyIndexError::new_err(error.to_string()).into()
        }
        other => other.into(),
    }
}

/// A Python integer or one of our integer scalars, if it fits.
#[inline]
fn plain_integer(entry: &Object<'_>) -> Option<i64> {
    if entry.is_exact_instance_of::<PyInt>() {
        return entry.extract().ok();
    }
    match *entry.cast_exact::<Array>().ok()?.get().content(entry.py()) {
        Content::Number(Scalar::Int(value), _) => value.try_into().ok(),
        _ => None,
    }
}

/// Whether `key` is an integer for each axis. They are then put in `position`.
#[inline]
fn find_element(array: &DynArray, key: &Object<'_>, position: &mut [i64; FEW_AXES]) -> bool {
    let Ok(entries) = key.cast_exact::<PyTuple>() else {
        return array.dim() == 1 && plain_integer(key).map(|index| position[0] = index).is_some();
    };
    array.dim() <= FEW_AXES
        && entries.len() == array.dim()
        && (entries.iter_borrowed().zip(position))
            .all(|(entry, position)| plain_integer(&entry).map(|index| *position = index).is_some())
}

/// Whether `key` has only integers, slices and `None`. They are then put in `entries`.
#[inline]
fn find_view(
    key: &Object<'_>,
    entries: &mut SmallVec<[SliceRangeNegativeAble; 4]>,
) -> Result<bool> {
    let mut take =
        |entry: &Object<'_>| Ok(basic(entry)?.map(|entry| entries.push(entry)).is_some());
    let Ok(tuple) = key.cast_exact::<PyTuple>() else { return take(key) };
    for entry in tuple.iter_borrowed() {
        if !take(&entry)? {
            return Ok(false);
        }
    }
    Ok(true)
}

#[inline(always)]
fn basic(entry: &Object<'_>) -> Result<Option<SliceRangeNegativeAble>> {
    if !entry.is_exact_instance_of::<PySlice>() {
        return Ok(if entry.is_none() { Some(r(NewAxis)) } else { plain_integer(entry).map(r) });
    }
    let (mut start, mut stop, mut step) = (0, 0, 0);
    // SAFETY: the object is a slice, and the three pointers are to integers of ours.
    if unsafe { ffi::PySlice_Unpack(entry.as_ptr(), &mut start, &mut stop, &mut step) } < 0 {
        return Err(PyErr::fetch(entry.py()).into());
    }
    // A missing bound has become an extreme one, which is clamped.
    Ok(Some(SliceRangeNegativeAble::new(Some(start as i64), Some(stop as i64), step as i64)))
}

fn selectors(array: &DynArray, key: &Object<'_>) -> Result<Vec<Selector>> {
    match key.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().map(|entry| selector(array, &entry)).collect(),
        Err(_) => Ok(vec![selector(array, key)?]),
    }
}

fn selector(array: &DynArray, entry: &Object<'_>) -> Result<Selector> {
    let py = entry.py();
    if let Some(entry) = basic(entry)? {
        return Ok(Selector::Basic(entry));
    }
    if entry.is(py.Ellipsis()) {
        return Ok(Selector::Ellipsis);
    }
    let refusal = || {
        let kinds = "integers, slices, `...`, None, and arrays of integers or booleans";
        PyIndexError::new_err(format!("{entry:?} is not an index: those are {kinds}"))
    };
    let is_sized = entry.hasattr(intern!(py, "__len__"))?;
    if !is_sized && !entry.is_instance_of::<PyBool>() && entry.hasattr(intern!(py, "__index__"))? {
        return Ok(Selector::Basic(r(entry.extract::<i64>().map_err(|_| refusal())?)));
    }
    let argument = Argument::new(entry, Some(array)).map_err(|_| refusal())?;
    let mut indices = input::to_array(&argument.operand(), array.module())?;
    if indices.is_empty() && !entry.hasattr(intern!(py, "dtype"))? {
        indices = indices.cast(DType::I64)?;
    }
    match indices.dtype() {
        dtype if dtype.is_inexact() => Err(refusal().into()),
        dtype if dtype.is_integer() && indices.dim() == 0 && !is_on_gpu(&indices) => {
            let index =
                indices.to_scalar()?.to_integer().and_then(|index| i64::try_from(index).ok());
            Ok(Selector::Basic(r(index.ok_or_else(|| type_error("the index is too large"))?)))
        }
        _ => Ok(Selector::Array(indices)),
    }
}
