"""Polynomials, as vectors of coefficients with the highest power first."""

from typing import Any

import numpy

from . import _core
from ._arguments import array_of, beside
from ._core import ndarray
from ._creation import arange, eye, vander
from ._shapes import atleast_1d
from ._typing import ArrayLike
from .linalg import eigvals, inv, lstsq, vector_norm

__all__ = ["polyder", "polyfit", "polyint", "polyval", "roots"]


def _coefficients(p: ArrayLike) -> ndarray:
    x: ndarray = atleast_1d(p)
    if x.ndim != 1:
        raise ValueError(f"a polynomial is a vector, not the shape {x.shape}")
    return x


def _expect_an_order(m: int) -> None:
    if m < 0:
        raise ValueError(f"the order cannot be negative, as {m} is")


def polyval(p: ArrayLike, x: ArrayLike) -> ndarray:
    """The polynomial with the coefficients `p`, highest power first, at each of `x`."""
    x = array_of(x)
    result = ndarray(x.shape, x.dtype, device=x.device)
    for coefficient in beside(p, x):
        result = result * x + coefficient
    return result


def polyder(p: ArrayLike, m: int = 1) -> ndarray:
    """The `m`th derivative."""
    _expect_an_order(m)
    x = _coefficients(p)
    for _ in range(min(m, x.size)):
        x = x[:-1] * arange(x.size - 1, 0, -1, device=x.device)
    return x


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike = None) -> ndarray:
    """The `m`th integral. `k` has the constant of each integration in turn, or one for all."""
    _expect_an_order(m)
    x = _coefficients(p)
    constants = atleast_1d(beside(0.0 if k is None else k, x))
    if constants.size != 1 and constants.size < m:
        raise ValueError(f"{m} integrations need as many constants or one, not {constants.size}")
    for constant in _core.broadcast_to(constants[:m], m).copy():
        x = _core.join([x / arange(x.size, 0, -1, device=x.device), constant[None]], 0, False)
    return x


def roots(p: ArrayLike) -> ndarray:
    """The roots, in no set order. They are of a real type if they and the coefficients are real."""
    x = _coefficients(p) * 1.0
    (places,) = x.nonzero()
    if places.size == 0:
        return ndarray(0, device=x.device)
    first, last = int(places[0]), int(places[-1])
    found = ndarray(x.size - 1 - first, numpy.promote_types(x.dtype, "c8"), device=x.device)
    if last > first:
        companion = eye(last - first, k=-1, dtype=x.dtype, device=x.device)
        companion[0] = -x[first + 1 : last + 1] / x[first]
        found[: last - first] = eigvals(companion)
    return found if x.dtype.kind == "c" or found.imag.any() else found.real.copy()


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: bool | str = False,
) -> Any:
    """The coefficients of the least-squares polynomial, highest power first.

    `full` adds the squared residuals, the rank, the singular values and `rcond`. Otherwise `cov`
    adds the coefficients' covariance, which is scaled by the residuals unless it is "unscaled".
    """
    _expect_an_order(deg)
    powers = vander(array_of(x) + 0.0, deg + 1)
    values = beside(y, powers) + 0.0
    if w is not None:
        weights = beside(w, powers)
        powers, values = powers * weights[:, None], (values.T * weights).T
    rcond = len(powers) * float(numpy.finfo(powers.dtype).eps) if rcond is None else rcond
    if not (full or cov):
        return _core.lstsq(powers, values, rcond)[0]

    lengths = vector_norm(powers, axis=0)
    lengths = _core.select(lengths == 0, 1, lengths)
    scaled = powers / lengths
    solution, residuals, rank, singular_values = lstsq(scaled, values, rcond)
    solution = (solution.T / lengths).T
    if full:
        return solution, residuals, rank, singular_values, rcond
    covariance = inv(scaled.T @ scaled) / lengths / lengths[:, None]
    covariance = covariance if values.ndim == 1 else covariance[..., None]
    if cov == "unscaled":
        return solution, covariance
    if residuals.size == 0:
        raise ValueError(f"scaling the covariance needs more than {deg + 1} points, and full rank")
    return solution, covariance * residuals / (len(powers) - deg - 1)
