//! Giving up the interpreter's lock and calling Python's code, in ways that survive a fork and an exit.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

// Both change only under the interpreter's lock.
static DETACHED_THREADS: AtomicUsize = AtomicUsize::new(0);
static FORKS_WAITING: AtomicUsize = AtomicUsize::new(0);

fn wait_until(py: Python<'_>, is_over: impl Fn() -> bool) {
    while !is_over() {
        py.detach(|| std::thread::sleep(Duration::from_micros(100)));
    }
}

/// Runs `work` without the interpreter's lock. A fork waits for it, since a lock that it held on an array
/// or an index would stay locked in the child for good.
pub fn detach<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    struct Counted;

    impl Drop for Counted {
        fn drop(&mut self) {
            DETACHED_THREADS.fetch_sub(1, Relaxed);
        }
    }

    wait_until(py, || FORKS_WAITING.load(Relaxed) == 0 || IS_FORKING.get());
    DETACHED_THREADS.fetch_add(1, Relaxed);
    let _counted = Counted;
    py.detach(work)
}

thread_local! {
    /// Other hooks of a fork may use arrays, after ours.
    static IS_FORKING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[pyfunction]
fn before_fork(py: Python<'_>) {
    IS_FORKING.set(true);
    FORKS_WAITING.fetch_add(1, Relaxed);
    wait_until(py, || DETACHED_THREADS.load(Relaxed) == 0);
}

#[pyfunction]
fn in_parent() {
    IS_FORKING.set(false);
    FORKS_WAITING.fetch_sub(1, Relaxed);
}

#[pyfunction]
fn in_child() {
    IS_FORKING.set(false);
    FORKS_WAITING.store(0, Relaxed);
    DETACHED_THREADS.store(0, Relaxed);
}

pub fn watch_forks(py: Python<'_>) -> PyResult<()> {
    let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? else { return Ok(()) };
    let hooks = PyDict::new(py);
    hooks.set_item("before", wrap_pyfunction!(before_fork, py)?)?;
    hooks.set_item("after_in_parent", wrap_pyfunction!(in_parent, py)?)?;
    hooks.set_item("after_in_child", wrap_pyfunction!(in_child, py)?)?;
    register.call((), Some(&hooks)).map(drop)
}

/// Calls a `function` that may let other threads run.
///
/// Before 3.14, Python ends a daemon thread that wakes during its exit by unwinding its stack, and to
/// unwind through PyO3's frames aborts the process. Such a thread stops here instead, as it does from 3.14.
pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<
        'py,
        Target = PyTuple,
        Output = Bound<'py, PyTuple>,
        Error: Into<PyErr>,
    >,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    type Object = *mut ffi::PyObject;
    type Plain = unsafe extern "C" fn(Object, Object, Object) -> Object;
    type Unwinding = unsafe extern "C-unwind" fn(Object, Object, Object) -> Object;

    struct StopsThread;

    impl Drop for StopsThread {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }

    let (py, keywords) = (function.py(), keywords.map_or(std::ptr::null_mut(), Bound::as_ptr));
    let arguments = arguments.into_pyobject(py).map_err(Into::into)?;
    let plain: Plain = ffi::PyObject_Call;
    // SAFETY: the two kinds of function differ only in whether they may unwind.
    let unwinding = std::hint::black_box(unsafe { std::mem::transmute::<Plain, Unwinding>(plain) });
    let if_unwound = StopsThread;
    // SAFETY: the lock is held, and the arguments are a live tuple, and a dictionary or null.
    let result = unsafe { unwinding(function.as_ptr(), arguments.as_ptr(), keywords) };
    std::mem::forget(if_unwound);
    // SAFETY: the result is a new reference, or null with an error set.
    unsafe { Bound::from_owned_ptr_or_err(py, result) }
}

/// The items of a Python iterator that yields no `None`, each taken through [`call`].
pub fn items<'py>(
    iterator: &Bound<'py, PyAny>,
) -> PyResult<impl Iterator<Item = PyResult<Bound<'py, PyAny>>>> {
    let py = iterator.py();
    let (next, iterator) = (py.import("builtins")?.getattr("next")?, iterator.try_iter()?);
    let all = std::iter::repeat_with(move || call(&next, (&iterator, py.None()), None));
    Ok(all.take_while(|item| !item.as_ref().is_ok_and(|item| item.is_none())))
}
