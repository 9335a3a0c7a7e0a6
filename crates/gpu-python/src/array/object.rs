//! The Python object that holds an [`Array`], and its type.
//!
//! PyO3's classes cost as much for each call as NumPy's whole addition of two scalars, and their in-place
//! operators cannot give a new object. So this one type is made with Python's own interface.

use std::ffi::{CStr, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{Borrowed, ffi};

use super::{Array, attributes, indexing, operators};
use crate::error::{Error, Result, type_error};

pub type Object<'py> = Bound<'py, PyAny>;
pub type Pointer = *mut ffi::PyObject;

const DOC: &CStr = c"ndarray(shape, dtype=None, *, device=None)\n--\n\n\
    An n-dimensional array on the CPU or a GPU, with NumPy's meaning.";

#[repr(C)]
struct Instance {
    header: ffi::PyObject,
    weak_references: Pointer,
    array: Array,
}

/// Set once, when the module is imported, and never freed. The type cannot be subclassed.
static TYPE: AtomicPtr<ffi::PyTypeObject> = AtomicPtr::new(null_mut());
/// The function that runs when the type is called.
static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

impl Array {
    /// The array in `object`, if that is one of ours. The reference cannot go to another thread, nor be
    /// used while the interpreter's lock is given up.
    #[inline(always)]
    pub fn of<'a>(object: &'a Object<'_>) -> Option<&'a Self> {
        // SAFETY: only `into_object` makes objects of this type, and each lives while it is borrowed.
        (object.get_type_ptr() == TYPE.load(Relaxed))
            .then(|| unsafe { &(*object.as_ptr().cast::<Instance>()).array })
    }

    pub fn expect<'a>(object: &'a Object<'_>) -> Result<&'a Self> {
        Self::of(object).ok_or_else(|| type_error("expected one of gpu_accel's arrays"))
    }

    #[inline(always)]
    pub fn into_object(self, py: Python<'_>) -> Result<Object<'_>> {
        const { assert!(align_of::<Instance>() <= 2 * size_of::<usize>(), "Python aligns to two words") };
        // SAFETY: the memory has the size and alignment of an instance, and every field is written before
        // the object is handed out.
        unsafe {
            let instance = ffi::PyObject_Malloc(size_of::<Instance>()).cast::<Instance>();
            if instance.is_null() {
                return Err(pyo3::exceptions::PyMemoryError::new_err(()).into());
            }
            (&raw mut (*instance).array).write(self);
            (&raw mut (*instance).weak_references).write(null_mut());
            Ok(Bound::from_owned_ptr(py, ffi::PyObject_Init(instance.cast(), TYPE.load(Relaxed))))
        }
    }
}

impl<'py> IntoPyObject<'py> for Array {
    type Target = PyAny;
    type Output = Object<'py>;
    type Error = Error;

    #[inline]
    fn into_pyobject(self, py: Python<'py>) -> Result<Object<'py>> {
        self.into_object(py)
    }
}

/// Runs a slot's `body` on its arguments. An error or a panic is raised, and gives `failure`.
///
/// # Safety
///
/// Python is calling the slot, and none of the `arguments` is null.
#[inline(always)]
pub unsafe fn slot<const N: usize, R>(
    arguments: [Pointer; N],
    failure: R,
    body: impl for<'py> FnOnce([&Object<'py>; N]) -> Result<R>,
) -> R {
    // SAFETY: Python calls a slot with its lock held, and keeps the arguments alive meanwhile.
    let objects =
        arguments.map(|object| unsafe { Borrowed::from_ptr(Python::assume_attached(), object) });
    match catch_unwind(AssertUnwindSafe(|| body(objects.each_ref().map(|object| &**object)))) {
        Ok(Ok(result)) => return result,
        Ok(Err(error)) => raise(error.into()),
        Err(panic) => {
            let text = panic.downcast_ref::<&str>().map(|&text| text.to_owned());
            raise(PanicException::new_err(text.or_else(|| panic.downcast_ref().cloned())));
        }
    }
    failure
}

#[cold]
fn raise(error: PyErr) {
    Python::attach(|py| error.restore(py));
}

/// An entry of the type's table, which C casts back to the `function`'s own type.
macro_rules! entry {
    ($slot:ident, $function:expr) => {
        pyo3::ffi::PyType_Slot { slot: pyo3::ffi::$slot, pfunc: $function as *mut std::ffi::c_void }
    };
}

pub(crate) use entry;

unsafe extern "C" fn create(
    _: *mut ffi::PyTypeObject,
    arguments: Pointer,
    keywords: Pointer,
) -> Pointer {
    // SAFETY: Python is calling the slot, with a tuple, and with a dictionary or null.
    unsafe {
        slot([arguments], null_mut(), |[arguments]| {
            let (py, arguments) = (arguments.py(), arguments.cast_unchecked::<PyTuple>());
            let keywords = Borrowed::from_ptr_or_opt(py, keywords)
                .map(|found| found.cast_unchecked::<PyDict>());
            let zeros = ZEROS.get(py).expect("it is set with the type").bind(py);
            Ok(zeros.call(arguments, keywords.as_deref())?.into_ptr())
        })
    }
}

unsafe extern "C" fn destroy(object: Pointer) {
    let instance = object.cast::<Instance>();
    // SAFETY: this undoes `into_object`, for an object that nothing refers to any more.
    unsafe {
        if !(*instance).weak_references.is_null() {
            ffi::PyObject_ClearWeakRefs(object);
        }
        (&raw mut (*instance).array).drop_in_place();
        ffi::PyObject_Free(instance.cast());
        ffi::Py_DECREF(TYPE.load(Relaxed).cast());
    }
}

/// Makes the type `ndarray`. The module has its function `zeros` already.
pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let mut members = [ffi::PyMemberDef::default(); 2];
    members[0] = ffi::PyMemberDef {
        name: c"__weaklistoffset__".as_ptr(),
        type_code: ffi::Py_T_PYSSIZET,
        offset: std::mem::offset_of!(Instance, weak_references) as isize,
        flags: ffi::Py_READONLY,
        doc: null_mut(),
    };
    let mut slots = vec![
        entry!(Py_tp_doc, DOC.as_ptr().cast_mut().cast::<c_void>()),
        entry!(Py_tp_members, members.as_mut_ptr()),
        entry!(Py_tp_new, create as ffi::newfunc),
        entry!(Py_tp_dealloc, destroy as ffi::destructor),
    ];
    slots.extend(
        [attributes::slots(), indexing::slots(), operators::slots(), crate::interop::slots()]
            .concat(),
    );
    slots.push(ffi::PyType_Slot::default());
    let mut specification = ffi::PyType_Spec {
        name: c"gpu_accel.ndarray".as_ptr(),
        basicsize: size_of::<Instance>() as c_int,
        itemsize: 0,
        flags: ffi::Py_TPFLAGS_DEFAULT as _,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: each slot has a function of its own signature. Python copies the tables, but for that of
    // the attributes, which is never freed.
    let class = unsafe {
        Bound::from_owned_ptr_or_err(module.py(), ffi::PyType_FromSpec(&mut specification))
    }?;
    let _ = ZEROS.set(module.py(), module.getattr("zeros")?.unbind());
    TYPE.store(class.clone().into_ptr().cast(), Relaxed);
    module.add("ndarray", class)
}
