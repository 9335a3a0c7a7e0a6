"""NumPy's own functions, when they are given our arrays, call ours."""

import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy

from ._core import ndarray
from ._missing import ADVICE

# The types that NumPy's operators most often pass on to us, and our function for each ufunc seen.
_PLAIN = frozenset([ndarray, numpy.ndarray, numpy.float64, numpy.float32, numpy.int64, float, int])
_UFUNCS: dict[numpy.ufunc, Any] = {}


def _ours(module: str, name: str) -> Any:
    """Our function for that one of NumPy's."""
    owner = sys.modules["gpu_accel"]
    for part in module.split(".")[1:]:
        owner = getattr(owner, part, None)  # type: ignore[assignment]
    found = getattr(owner, name, None)
    if found is None:
        raise TypeError(f"gpu_accel does not implement {module}.{name}. {ADVICE}")
    return found


def _is_known(kind: type) -> bool:
    return kind is ndarray or issubclass(kind, numpy.ndarray)


def array_ufunc(
    self: ndarray, ufunc: numpy.ufunc, method: str, *inputs: Any, **options: Any
) -> Any:
    is_plain = method == "__call__" and not options and ufunc in _UFUNCS
    if is_plain and len(inputs) <= 2 and type(inputs[0]) in _PLAIN and type(inputs[-1]) in _PLAIN:
        return _UFUNCS[ufunc](*inputs)
    for x in (*inputs, *options.get("out", ())):
        if hasattr(type(x), "__array_ufunc__") and not _is_known(type(x)):
            return NotImplemented
    if "out" in options and len(options["out"]) == 1:
        (options["out"],) = options["out"]
    name = ufunc.__name__
    if getattr(numpy, name, None) is not ufunc and name not in ("erf", "expit"):
        raise TypeError(f"gpu_accel does not implement the ufunc {name}. {ADVICE}")
    ours = _UFUNCS[ufunc] = _ours("numpy", name)
    if not hasattr(ours, method):
        raise TypeError(f"gpu_accel does not implement numpy.{name}.{method}. {ADVICE}")
    return getattr(ours, method)(*inputs, **options)


def array_function(
    self: ndarray, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
) -> Any:
    if not all(map(_is_known, types)):
        return NotImplemented
    return _ours(function.__module__, function.__name__)(*args, **kwargs)
