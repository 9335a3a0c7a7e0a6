"""Least squares over rows that come a block at a time."""

import operator
from typing import Any, NamedTuple

import numpy
from numpy.linalg import LinAlgError

from . import _core
from ._core import ndarray
from ._typing import ArrayLike

# Rows are reduced this many elements at a time, which bounds the copy that a cast makes.
_ELEMENTS_AT_ONCE = 1 << 24


class Regression(NamedTuple):
    """A fitted linear model, in NumPy's `float64`. A statistic that is undefined is NaN."""

    #: One for each term, with the intercept first. For several targets, a column for each.
    coefficients: Any
    #: The standard deviation of each coefficient.
    standard_errors: Any
    #: For each target, the root of the sum of squared residuals over the degrees of freedom.
    residual_std: Any
    #: For each target, the share of its variation that the fit explains.
    r_squared: Any
    #: The rank of the terms. If they are dependent, the coefficients are those of least norm.
    rank: int
    #: That of the terms in the 2-norm, or infinity if they are dependent.
    condition_number: float
    #: The rows fitted, not counting those of weight zero.
    rows: int
    #: The rows less the rank; under a penalty, less the trace of the hat matrix.
    degrees_of_freedom: float


class LeastSquares:
    """A linear regression that takes its rows in blocks, and keeps only a triangle of their QR
    factorisation. It can be pickled, and merged with others.

    Each row has `columns` values, and one target unless `targets` says how many.
    """

    def __init__(self, columns: int, targets: int | None = None) -> None:
        self._columns = operator.index(columns)
        self._target_shape = () if targets is None else (operator.index(targets),)
        self._core = self._empty()

    def _empty(self) -> _core.LeastSquares:
        return _core.LeastSquares(self._columns, *self._target_shape or (1,))

    def __getstate__(self) -> tuple[Any, ...]:
        return self._columns, self._target_shape, _summary(self._core)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._columns, self._target_shape, (factor, rows, epsilon) = state
        self._core = self._empty()
        # It may lie anywhere in a network's buffer, and a copy is aligned.
        self._core.merge(numpy.array(factor), rows, epsilon)

    def push(self, a: ArrayLike, b: ArrayLike, weights: ArrayLike = None) -> None:
        """Adds the rows of `a` and their targets `b`. A weight multiplies a squared residual.

        After an error, none of them has been added.
        """
        given = {"a": a, "b": b} if weights is None else {"a": a, "b": b, "weights": weights}
        arrays = {name: _real(x, name) for name, x in given.items()}
        rows = arrays["a"].shape[:1]
        wanted = {"a": (*rows, self._columns), "b": rows + self._target_shape, "weights": rows}
        for name, x in arrays.items():
            if x.shape != wanted[name]:
                raise ValueError(f"{name} has the shape {x.shape}, and must have {wanted[name]}")

        dtype = numpy.result_type(arrays["a"].dtype, arrays["b"].dtype, numpy.float32)
        device = a.device if type(a) is ndarray else _core.devices()[0]
        added, step = self._empty(), _ELEMENTS_AT_ONCE // max(self._columns, 1) + 1
        for first in range(0, len(arrays["a"]), step):
            block = {name: x[first : first + step] for name, x in arrays.items()}
            ours = {name: _converted(x, dtype, device) for name, x in block.items()}
            try:
                added.push(ours["a"], ours["b"], ours.get("weights"))
            except ValueError:
                _name_bad_row(block, first)
                raise
        self._core.merge(*_summary(added))

    def merge(self, other: "LeastSquares") -> None:
        """Adds the rows that `other` was given."""
        own, others = ((x._columns, *x._target_shape) for x in (self, other))
        if own != others:
            raise ValueError(f"the columns and targets {own} and {others} differ")
        self._core.merge(*_summary(other._core))

    def solve(self, *, intercept: bool = False, ridge: float = 0.0) -> Regression:
        """Fits the rows so far. `ridge` is the `alpha` of scikit-learn's `Ridge`."""
        fields = self._core.solve(intercept, ridge)
        for name, value in fields.items():
            if type(value) is ndarray:
                fields[name] = numpy.array(value if self._target_shape else value[..., 0])[()]
        return Regression(**fields)


def _summary(accumulator: _core.LeastSquares) -> tuple[Any, int, float]:
    factor, rows, epsilon = accumulator.summary()
    return numpy.array(factor), rows, epsilon


def _real(x: ArrayLike, name: str) -> Any:
    if isinstance(x, numpy.ma.MaskedArray):
        raise TypeError(f"{name} cannot be a masked array")
    array = x if type(x) is ndarray else numpy.asarray(x)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, not {array.dtype}")
    return array


def _converted(x: Any, dtype: numpy.dtype[Any], device: _core.Device) -> ndarray:
    """Our array of `x`. NumPy's memory is only read, and at once, so it need not be copied."""
    if type(x) is not ndarray:
        x = _core.asarray(numpy.require(x, dtype, ["C", "A"]), None, None, False)
    return _core.asarray(x, dtype, device, None)


def _name_bad_row(block: dict[str, Any], first: int) -> None:
    for name, x in block.items():
        values = numpy.asarray(x).reshape(len(x), -1)
        for row in numpy.flatnonzero(~numpy.isfinite(values).all(axis=1))[:1]:
            raise LinAlgError(f"row {first + row} of {name} holds NaN or an infinity") from None
    for row in numpy.flatnonzero(numpy.asarray(block.get("weights", 0)) < 0)[:1]:
        raise ValueError(f"row {first + row} of weights is negative") from None
