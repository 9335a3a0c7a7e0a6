"""The matrices that a search takes, and the form in which its results go back."""

import contextlib
import math
import operator
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy

from .. import _core
from .._core import ndarray
from .._typing import ArrayLike

Host: TypeAlias = numpy.ndarray[Any, Any]

# A sample this large shows whether float32 tells neighbours apart.
_SAMPLE_QUERIES, _SAMPLE_ELEMENTS = 128, 1 << 24
# Less than this is small beside what the default recall gives up.
_MAX_MISRANKED = 0.02


class RoundingError(ValueError):
    """Rounding these rows to `float32` would change their neighbours."""


def matrix(x: ArrayLike, name: str) -> Host:
    """`x` on the host, with a vector as one row. An array that is there already is not copied."""
    if isinstance(x, numpy.ma.MaskedArray):
        raise TypeError(f"the {name} cannot be a masked array")
    rows = numpy.asarray(x)
    if rows.dtype.kind not in "biuf":
        raise TypeError(f"the {name} must be real numbers, not {rows.dtype}")
    if rows.ndim not in (1, 2):
        raise ValueError(f"the {name} must be a matrix or a vector, not the shape {rows.shape}")
    return rows[None] if rows.ndim == 1 else rows


def as_float32(rows: Host) -> Host:
    """Contiguous `float32`, without a copy if it is that already."""
    with numpy.errstate(over="ignore"):
        return numpy.require(rows, numpy.float32, ["C", "A"])


def as_lossless_float(rows: Host) -> Host:
    """Contiguous `float32`, or `float64` for a type that `float32` would round."""
    if numpy.can_cast(rows.dtype, numpy.float32):
        return as_float32(rows)
    return numpy.require(rows, numpy.float64, ["C", "A"])


def check_float32_precision(rows: Host, metric: str) -> None:
    """An index holds `float32`. This refuses rows whose neighbours that would change."""
    if numpy.can_cast(rows.dtype, numpy.float32) or len(rows) < 2 or rows.size == 0:
        return
    some = as_lossless_float(rows[: max(_SAMPLE_ELEMENTS // rows.shape[1], 2)])
    rounded = as_float32(some)
    if (rounded == some).all() or not numpy.isfinite(rounded).all():
        return
    step = math.ceil(len(some) / _SAMPLE_QUERIES)
    wrong = _core.misranked(some, as_lossless_float(some[::step]), metric)
    if wrong > _MAX_MISRANKED:
        raise RoundingError(
            f"an index holds float32, in which {wrong:.0%} of these rows' neighbours are wrong; "
            "subtract a common origin from all rows and queries, or use knn, which keeps float64"
        )


@contextlib.contextmanager
def naming_overflow(**matrices: ArrayLike) -> Iterator[None]:
    """The core takes a number that `float32` cannot hold for an infinity. This says which it is."""
    try:
        yield
    except ValueError as error:
        found = re.match(r"row (\d+) of the (\w+) holds NaN", str(error))
        if found is None or found[2] not in matrices:
            raise
        values = matrix(matrices[found[2]], found[2])
        raise _not_finite(values, int(found[1]), found[2]) from None


def _not_finite(rows: Host, row: int, name: str) -> ValueError:
    if not numpy.isfinite(rows[row]).all():
        return ValueError(
            f"row {row} of the {name} holds NaN or an infinity, which has no distance"
        )
    return ValueError(
        f"row {row} of the {name} is beyond the range of float32, in which distances are given; "
        "scale all rows and queries down"
    )


def as_finite_float32(rows: Host, name: str) -> Host:
    """`as_float32`, with a check for NaN, infinities and overflow."""
    rounded = as_float32(rows)
    is_finite = numpy.isfinite(rounded)
    if not is_finite.all():
        raise _not_finite(rows, int(is_finite.all(axis=1).argmin()), name)
    return rounded


def checked_count(k: Any) -> int:
    count = operator.index(k)
    if count < 1:
        raise ValueError(f"k is {count}, and must be at least 1")
    return min(count, 1 << 62)


def signed_ids(ids: ArrayLike) -> Host:
    """Ids as `int64`, unless a file from elsewhere has one that only `uint64` holds."""
    found = numpy.asarray(ids, numpy.uint64)
    return found if (found >> numpy.uint64(63)).any() else found.view(numpy.int64)


def like_input(given: ArrayLike, result: Host) -> Any:
    """`result` as our array on the device of `given`, if that is ours, and else as NumPy's."""
    if type(given) is ndarray and result.dtype != object:
        return _core.asarray(result, None, given.device, None)
    return result
