"""Matrix and tensor products."""

import re
import string
from typing import Any

from . import _core
from ._arguments import array_of, integers, into
from ._core import ndarray
from ._shapes import diagonal, moveaxis, ndim, ravel
from ._typing import ArrayLike, DTypeLike

__all__ = [
    "cross", "dot", "einsum", "inner", "kron", "matmul", "matvec", "outer", "tensordot", "trace",
    "vdot", "vecdot", "vecmat",
]  # fmt: skip


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> ndarray:
    """`x1 @ x2`. Leading axes are batches, and broadcast."""
    return into(out[0] if isinstance(out, tuple) else out, _core.matmul(x1, x2))


def dot(a: ArrayLike, b: ArrayLike, out: Any = None) -> ndarray:
    """The sum of products over the last axis of `a` and the second to last of `b`."""
    return _core.dot(a, b) if out is None else into(out, _core.dot(a, b))


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The inner product of the flattened arrays, with the first conjugated."""
    return _core.vecdot(ravel(a), ravel(b))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The inner products along `axis`, with the first conjugated."""
    if axis != -1:
        x1, x2 = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    return _core.vecdot(x1, x2)


def matvec(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Each matrix times its vector."""
    return _core.matmul(x1, array_of(x2)[..., None])[..., 0]


def vecmat(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Each vector, conjugated, times its matrix."""
    return _core.matmul(array_of(x1).conj()[..., None, :], x2)[..., 0, :]


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of products over the last axis of each."""
    return _core.tensordot(a, b, -1, -1) if ndim(a) and ndim(b) else _core.dot(a, b)


def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> ndarray:
    """The product of each element of `a` with each of `b`."""
    x, y = (v if type(v) is ndarray and v.ndim == 1 else ravel(v) for v in (a, b))
    return into(out, x[:, None] * y)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> ndarray:
    """The sum of products over pairs of axes, or over that many last of `a` and first of `b`."""
    if isinstance(axes, list | tuple):
        first, second = axes
        return _core.tensordot(a, b, first, second)
    (count,) = integers(axes)
    return _core.tensordot(a, b, range(-count, 0), range(count))


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The Kronecker product."""
    x, y = array_of(a), array_of(b)
    rank = max(x.ndim, y.ndim)
    left, right = ((1,) * (rank - factor.ndim) + factor.shape for factor in (x, y))
    blocks = x.reshape([n for length in left for n in (length, 1)])
    cells = y.reshape([n for length in right for n in (1, length)])
    return (blocks * cells).reshape([m * n for m, n in zip(left, right, strict=True)])


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> ndarray:
    """The cross products. A vector of two has 0 for a third element. Two such give a number."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = moveaxis(a, axisa, -1), moveaxis(b, axisb, -1)
    if x.shape[-1] == y.shape[-1] == 2:
        return x[..., 0] * y[..., 1] - x[..., 1] * y[..., 0]
    return moveaxis(_core.cross(_as_3d_vectors(x), _as_3d_vectors(y)), -1, axisc)


def _as_3d_vectors(x: ndarray) -> ndarray:
    if x.shape[-1] != 2:
        return x
    return _core.join([x, ndarray((*x.shape[:-1], 1), x.dtype, device=x.device)], -1, False)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike = None,
    out: Any = None,
) -> ndarray:
    """The sum along a diagonal."""
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


def einsum(
    *operands: Any, out: Any = None, dtype: DTypeLike = None, optimize: Any = None
) -> ndarray:
    """Sums of products in Einstein's notation, always taken in the order of least work.

    Diagonals and transposes of one operand, with nothing to sum, are views of it.
    """
    if operands and isinstance(operands[0], str):
        subscripts, *arrays = operands
    else:
        paired = len(operands) // 2 * 2
        arrays = list(operands[:paired:2])
        subscripts = ",".join(map(_letters, operands[1::2]))
        subscripts += "".join("->" + _letters(output) for output in operands[paired:])
    if dtype is not None:
        arrays = [array_of(x).astype(dtype, copy=False) for x in arrays]
    view = _rearranged(subscripts, array_of(arrays[0])) if len(arrays) == 1 else None
    return into(out, _core.einsum(subscripts, arrays) if view is None else view)


def _rearranged(subscripts: str, x: ndarray) -> ndarray | None:
    """The view that the subscripts ask for, or None if they ask for a sum or are wrong."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    if not all(re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", term) for term in (given, wanted)):
        return None
    letters = given.replace("...", "")
    if not arrow:
        wanted = "..." + "".join(sorted(letter for letter in letters if letters.count(letter) == 1))
    unnamed = "".join(chr(128 + axis) for axis in range(x.ndim - len(letters)))
    given, wanted = given.replace("...", unnamed), wanted.replace("...", unnamed)
    if not wanted or len(given) != x.ndim or sorted(wanted) != sorted(set(given)):
        return None
    for label in wanted:
        axes = [axis for axis, own in enumerate(given) if own == label]
        if len({x.shape[axis] for axis in axes}) > 1:
            return None
        x = moveaxis(x, axes, range(-len(axes), 0))
        for _ in axes[1:]:
            x = _core.diagonal(x, 0)
        given = given.replace(label, "") + label
    return x


def _letters(numbers: Any) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    return "".join("..." if number is ... else letters[number] for number in numbers)
