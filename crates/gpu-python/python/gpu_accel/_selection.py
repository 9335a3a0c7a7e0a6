"""Reading and writing the elements that indices or masks pick."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._arguments import (
    along,
    array_of,
    axis_index,
    axis_indices,
    beside,
    flat_or_axis,
    into,
    writable,
)
from ._core import ndarray
from ._elementwise import clip
from ._joining import resize
from ._shapes import atleast_1d, broadcast_arrays, moveaxis, ravel
from ._typing import ArrayLike, Axis

__all__ = [
    "apply_along_axis", "argwhere", "choose", "compress", "copyto", "extract", "fill_diagonal",
    "flatnonzero", "nonzero", "piecewise", "put", "put_along_axis", "putmask", "select", "take",
    "take_along_axis", "trim_zeros", "where",
]  # fmt: skip


def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    """`x` where `condition` holds, and `y` elsewhere. Without those it is `nonzero`."""
    if x is not None and y is not None:
        return _core.select(condition, x, y)
    if x is not None or y is not None:
        raise ValueError("where takes both x and y, or neither")
    return nonzero(atleast_1d(condition))


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> ndarray:
    """For each element, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or not condlist:
        raise ValueError("there must be one choice for each condition, and at least one")
    dtype = _core.common_dtype([*choicelist, default])
    result = _core.cast(_core.asarray(default, dtype, None, None), dtype)
    for condition, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
        result = _core.select(condition, choice, result)
    return result


def piecewise(
    x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **options: Any
) -> ndarray:
    """Each function or value where its condition is the last that holds, and one more elsewhere."""
    x = array_of(x)
    is_one = not numpy.iterable(condlist) or (x.ndim > 0 and numpy.ndim(next(iter(condlist))) == 0)
    masks = [beside(mask, x, bool) for mask in ([condlist] if is_one else condlist)]
    if len(funclist) == len(masks) + 1:
        masks.append(~_core.join(masks, 0, True).any(0))
    if len(funclist) != len(masks):
        raise ValueError(f"{len(masks)} conditions take as many functions, or one more")
    result = ndarray(x.shape, x.dtype, device=x.device)
    for mask, piece in zip(masks, funclist, strict=True):
        if mask.any():
            result[mask] = piece(x[mask], *args, **options) if callable(piece) else piece
    return result


def nonzero(a: ArrayLike, /) -> tuple[ndarray, ...]:
    """For each axis, the indices along it of the elements other than zero."""
    if numpy.ndim(a) == 0:
        raise ValueError("an array of rank 0 has no indices; use atleast_1d")
    return tuple(_core.nonzero(a))


def flatnonzero(a: ArrayLike) -> ndarray:
    """Where the elements other than zero come in row-major order."""
    return nonzero(ravel(a))[0]


def argwhere(a: ArrayLike) -> ndarray:
    """A row for each element other than zero, with its index."""
    return _core.join(_core.nonzero(atleast_1d(a)), 1, True)[:, : numpy.ndim(a)]


def _within(indices: ArrayLike, x: ndarray, length: int, mode: str) -> ndarray:
    picks = beside(indices, x)
    if picks.dtype == bool or picks.size == 0:
        picks = picks.astype(int)
    if mode == "raise" or length == 0:
        return picks
    if mode not in ("wrap", "clip"):
        raise ValueError(f"the mode {mode!r} is not one of raise, wrap and clip")
    return picks.astype(int) % length if mode == "wrap" else clip(picks, 0, length - 1)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Any = None,
    mode: str = "raise",
) -> ndarray:
    """The entries of `axis`, or else the elements, at `indices`."""
    x, axis = flat_or_axis(a, axis)
    return into(out, _core.take(x, _within(indices, x, x.shape[axis], mode), axis))


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = -1) -> ndarray:
    """For each of `indices`, the element there with that for its index along `axis`."""
    x, axis = flat_or_axis(arr, axis)
    return _core.take_along_axis(x, indices, axis)


def put_along_axis(
    arr: Any, indices: ArrayLike, values: ArrayLike, axis: SupportsIndex | None
) -> None:
    """Sets the elements that `take_along_axis` reads."""
    x = writable(arr, "arr")
    if axis is None:
        x.flat[indices] = values
    else:
        _core.put_along_axis(x, indices, beside(values, x, x.dtype), axis)


def put(a: Any, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Sets the elements at row-major positions, repeating the values if they are too few."""
    x = writable(a, "a")
    picks = ravel(_within(ind, x, x.size, mode))
    x.flat[picks] = resize(beside(v, x, x.dtype), picks.size)


def copyto(dst: Any, src: ArrayLike, casting: Any = "same_kind", where: ArrayLike = True) -> None:
    """Sets the elements of `dst`, where `where` holds."""
    x = writable(dst, "dst")
    own = _core.common_dtype([x, src] if type(src) in (int, float) else [src])
    if not numpy.can_cast(own, x.dtype, casting):
        raise TypeError(f"copyto: the rule {casting!r} cannot cast {own} to {x.dtype}")
    if where is True:
        x[...] = src
    else:
        _core.assign_where(x, beside(where, x, bool), beside(src, x, x.dtype))


def putmask(a: Any, mask: ArrayLike, values: ArrayLike) -> None:
    """Sets the elements where `mask` holds, repeating the values if they are too few."""
    x = writable(a, "a")
    copyto(x, resize(beside(values, x, x.dtype), x.shape), where=beside(mask, x).reshape(x.shape))


def fill_diagonal(a: Any, val: ArrayLike) -> None:
    """Sets the elements whose indices are all equal."""
    x = writable(a, "a")
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError(f"an array of the shape {x.shape} has no main diagonal")
    while x.ndim > 1:
        x = _core.diagonal(x, 0)
    x[...] = val if numpy.ndim(val) == 0 else resize(beside(val, x), x.size)


def compress(
    condition: ArrayLike, a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None
) -> ndarray:
    """The entries of `axis` where the vector `condition` holds."""
    x, axis = flat_or_axis(a, axis)
    (picks,) = nonzero(beside(condition, x))
    return into(out, along(x, axis, picks))


def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """The elements where `condition` holds."""
    return compress(ravel(condition), arr)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axis = None) -> ndarray:
    """A view without the zeros at the front (`f`) and the back (`b`) of those axes, or of all."""
    x, ends = array_of(filt), trim.lower()
    if ends not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim is {trim!r}, and must be f, b or fb")
    key = [slice(None)] * x.ndim
    for own in axis_indices(axis, x.ndim):
        (kept,) = nonzero(x.any(tuple(other for other in range(x.ndim) if other != own)))
        if kept.size == 0:
            key[own] = slice(0)
        else:
            key[own] = slice(
                int(kept[0]) if "f" in ends else None, int(kept[-1]) + 1 if "b" in ends else None
            )
    return x[(*key, ...)]


def choose(
    a: ArrayLike, choices: Sequence[ArrayLike], out: Any = None, mode: str = "raise"
) -> ndarray:
    """For each element of `a`, that of the choice which it numbers."""
    picks, *options = broadcast_arrays(a, *choices)
    if mode == "raise" and ((picks < 0) | (picks >= len(options))).any():
        raise ValueError(f"an index is out of range for {len(options)} choices")
    picks = _within(picks, picks, len(options), mode)
    return into(out, _core.take_along_axis(_core.join(options, 0, True), picks[None], 0)[0])


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> ndarray:
    """`func1d` of each vector along `axis`, whose results take that axis's place."""
    axis = axis_index(axis, numpy.ndim(arr))
    lines = moveaxis(arr, axis, -1)
    others = lines.shape[:-1]
    results = [array_of(func1d(lines[index], *args, **kwargs)) for index in numpy.ndindex(others)]
    joined = _core.join(results, 0, True).reshape(others + results[0].shape)
    added = range(len(others), joined.ndim)
    return moveaxis(joined, added, range(axis, axis + len(added)))
