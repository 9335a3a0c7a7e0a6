//! `a[index]` and `a[index] = value`.

use std::ffi::c_int;
use std::ptr::null_mut;

use gpu_accel::array::{
    ArrOgpuErr, DType, DynArray, NewAxis, Operand, Scalar, Selector, SliceRangeNegativeAble, r,
};
use pyo3::exceptions::{PyIndexError, PyOverflowError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PySlice, PyTuple};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use super::object::{Object, Pointer, entry, slot};
use super::{Array, Content, is_heavy, is_on_gpu, run};
use crate::dtype::number_to_python;
use crate::error::{Error, Result, type_error, value_error};
use crate::input::{self, Argument};
use crate::interpreter::detach;

/// An index with more entries than this takes the general path.
const FAST_PATH_AXES: usize = 6;

unsafe extern "C" fn subscript(this: Pointer, key: Pointer) -> Pointer {
    // SAFETY: Python is calling the slot.
    unsafe { slot([this, key], null_mut(), |[this, key]| Ok(get_from(this, key)?.into_ptr())) }
}

/// With this, an array counts as a sequence.
unsafe extern "C" fn entry_at(this: Pointer, index: isize) -> Pointer {
    // SAFETY: Python is calling the slot.
    unsafe {
        slot([this], null_mut(), |[this]| {
            Ok(get_from(this, &PyInt::new(this.py(), index))?.into_ptr())
        })
    }
}

unsafe extern "C" fn assign_subscript(this: Pointer, key: Pointer, value: Pointer) -> c_int {
    let write = |[this, key, value]: [&Object<'_>; 3]| {
        let this = Array::expect(this)?;
        if let Some(array) = this.content().stored() {
            return set(array, key, value).map(|()| 0);
        }
        set(&this.storage()?, key, value).map(|()| 0)
    };
    let refuse = |[]: [&Object<'_>; 0]| {
        Err(value_error("an array's elements cannot be deleted; use delete()"))
    };
    // SAFETY: Python is calling the slot, with a value that is null only to delete.
    unsafe {
        if value.is_null() { slot([], -1, refuse) } else { slot([this, key, value], -1, write) }
    }
}

pub(super) fn slots() -> Vec<ffi::PyType_Slot> {
    vec![
        entry!(Py_mp_subscript, subscript as ffi::binaryfunc),
        entry!(Py_sq_item, entry_at as ffi::ssizeargfunc),
        entry!(Py_mp_ass_subscript, assign_subscript as ffi::objobjargproc),
    ]
}

/// `np.add.at(x, key, value)`.
#[pyfunction]
pub fn add_at(x: &Object<'_>, key: &Object<'_>, value: &Object<'_>) -> Result<()> {
    let array = Array::expect(x)?.storage()?;
    let (index, value) = (selectors(&array, key)?, Argument::new(value, Some(&array))?);
    let value = value.operand();
    detach(key.py(), || array.add_at(&index, value).map_err(|error| explain(&array, &index, error)))
}

#[inline(always)]
fn get_from<'py>(this: &Object<'py>, key: &Object<'py>) -> Result<Object<'py>> {
    let (content, mut position) = (Array::expect(this)?.content(), [0; FAST_PATH_AXES]);
    let Content::Array(array) = &*content else { return get_from_scalar(&content, key) };
    if find_element(array, key, &mut position) && !array.is_deferred() && !is_on_gpu(array) {
        let value = array.get(&position[..array.dim()])?;
        return Array::number(value, array.dtype()).into_object(key.py());
    }
    get(array, key)
}

/// Nothing may share a scalar's memory.
#[cold]
fn get_from_scalar<'py>(scalar: &Content, key: &Object<'py>) -> Result<Object<'py>> {
    let picked = get(&*scalar.array()?, key)?;
    Array::result(Array::expect(&picked)?.content().array()?.copy()?)?.into_object(key.py())
}

#[inline(never)]
fn get<'py>(array: &DynArray, key: &Object<'py>) -> Result<Object<'py>> {
    let (py, mut entries) = (key.py(), [r(NewAxis); FAST_PATH_AXES]);
    let Some(entries) = find_view(key, &mut entries)? else { return get_selected(array, key) };
    match array.slicing(entries) {
        Ok(view) if view.dim() > 0 => Array::new(view).into_object(py),
        Ok(element) => detach(py, || Array::result(element.copy()?))?.into_object(py),
        Err(error) => Err(as_index_error(error)),
    }
}

#[inline(never)]
fn get_selected<'py>(array: &DynArray, key: &Object<'py>) -> Result<Object<'py>> {
    let py = key.py();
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
    run(py, has_arrays && is_long(array, &index), pick).map_err(as_index_error)?.into_object(py)
}

#[inline(always)]
fn set(array: &DynArray, key: &Object<'_>, value: &Object<'_>) -> Result<()> {
    let (py, mut position) = (key.py(), [0; FAST_PATH_AXES]);
    let argument = Argument::assigned_to(value, array)?;
    let value = argument.operand();
    if array.dtype().is_integer() {
        expect_whole(py, &value, array.dtype())?;
    }
    if find_element(array, key, &mut position) && !array.is_deferred() && !is_on_gpu(array) {
        return Ok(array.set(&position[..array.dim()], value)?);
    }
    set_several(array, key, value)
}

#[inline(never)]
fn set_several(array: &DynArray, key: &Object<'_>, value: Operand<'_>) -> Result<()> {
    let (py, mut entries) = (key.py(), [r(NewAxis); FAST_PATH_AXES]);
    if let Some(entries) = find_view(key, &mut entries)? {
        let view = array.slicing(entries).map_err(as_index_error)?;
        return Ok(run(py, is_heavy(&view), || view.assign(value))?);
    }
    let index = selectors(array, key)?;
    let write = || array.set_at(&index, value).map_err(|error| explain(array, &index, error));
    run(py, is_long(array, &index), write)
}

/// An integer array takes a float as `int` would.
#[inline]
fn expect_whole(py: Python<'_>, value: &Operand<'_>, dtype: DType) -> Result<()> {
    let (&Operand::Scalar(float @ Scalar::Float(_))
    | &Operand::Element(float @ Scalar::Float(_), _)) = value
    else {
        return Ok(());
    };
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
#[inline(always)]
fn plain_integer(entry: &Object<'_>) -> Option<i64> {
    if let Ok(integer) = entry.cast_exact::<PyInt>() {
        return input::small_integer(integer);
    }
    match *Array::of(entry)?.content() {
        Content::Number(Scalar::Int(value), _) => value.try_into().ok(),
        _ => None,
    }
}

/// Whether `key` is an integer for each axis. They are then put in `position`.
#[inline(always)]
fn find_element(array: &DynArray, key: &Object<'_>, position: &mut [i64; FAST_PATH_AXES]) -> bool {
    let Ok(entries) = key.cast_exact::<PyTuple>() else {
        return array.dim() == 1 && plain_integer(key).map(|index| position[0] = index).is_some();
    };
    array.dim() <= FAST_PATH_AXES
        && entries.len() == array.dim()
        && (entries.iter_borrowed().zip(position))
            .all(|(entry, position)| plain_integer(&entry).map(|index| *position = index).is_some())
}

/// The entries of a `key` that has only a few integers, slices and `None`.
#[inline(always)]
fn find_view<'e>(
    key: &Object<'_>,
    room: &'e mut [SliceRangeNegativeAble; FAST_PATH_AXES],
) -> Result<Option<&'e [SliceRangeNegativeAble]>> {
    let Ok(tuple) = key.cast_exact::<PyTuple>() else {
        return Ok(basic(key)?.map(|entry| room[0] = entry).map(|()| &room[..1]));
    };
    let Some(entries) = room.get_mut(..tuple.len()) else { return Ok(None) };
    for (given, entry) in tuple.iter_borrowed().zip(&mut *entries) {
        let Some(found) = basic(&given)? else { return Ok(None) };
        *entry = found;
    }
    Ok(Some(entries))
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

fn selectors(array: &DynArray, key: &Object<'_>) -> Result<SmallVec<[Selector; 1]>> {
    match key.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().map(|entry| selector(array, &entry)).collect(),
        Err(_) => Ok([selector(array, key)?].into()),
    }
}

fn selector(array: &DynArray, entry: &Object<'_>) -> Result<Selector> {
    let py = entry.py();
    if let Some(entry) = basic(entry)? {
        return Ok(Selector::Basic(entry));
    }
    if let Some(ours) = Array::of(entry)
        && let Content::Array(indices) = &*ours.content()
        && indices.dim() > 0
        && !indices.dtype().is_inexact()
    {
        return Ok(Selector::Array(indices.clone()));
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
