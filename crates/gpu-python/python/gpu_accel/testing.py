"""NumPy's assertions. They compare on the host, and take our arrays wherever they take NumPy's."""

import functools
from collections.abc import Callable
from typing import Any

import numpy
import numpy.testing

from ._core import ndarray


def _on_host(value: Any) -> Any:
    if type(value) is ndarray:
        return numpy.asarray(value)[()] if value._is_scalar else numpy.asarray(value)
    if isinstance(value, dict):
        return {key: _on_host(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_on_host, value))
    return value


def _taking_ours(assertion: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(assertion)
    def check(*args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return assertion(*_on_host(args), **_on_host(options))

    return check


assert_allclose = _taking_ours(numpy.testing.assert_allclose)
assert_almost_equal = _taking_ours(numpy.testing.assert_almost_equal)
assert_approx_equal = _taking_ours(numpy.testing.assert_approx_equal)
assert_array_almost_equal = _taking_ours(numpy.testing.assert_array_almost_equal)
assert_array_almost_equal_nulp = _taking_ours(numpy.testing.assert_array_almost_equal_nulp)
assert_array_equal = _taking_ours(numpy.testing.assert_array_equal)
assert_array_less = _taking_ours(numpy.testing.assert_array_less)
assert_array_max_ulp = _taking_ours(numpy.testing.assert_array_max_ulp)
assert_equal = _taking_ours(numpy.testing.assert_equal)

__all__ = list(numpy.testing.__all__)


def __getattr__(name: str) -> Any:
    """The rest take no arrays, and are NumPy's own."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(numpy.testing, name)
