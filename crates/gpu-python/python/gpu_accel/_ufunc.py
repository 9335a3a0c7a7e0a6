"""The class of elementwise functions, with NumPy's options and methods."""

from collections.abc import Callable
from typing import Any, Self

import numpy

from . import _core
from ._arguments import accumulated, array_of, axis_index, axis_indices, beside, into, writable
from ._core import ndarray
from ._shapes import moveaxis, ravel
from ._typing import ArrayLike, Axis, DTypeLike

# The core's own reductions and scans for some of them.
_REDUCTIONS = {
    "add": _core.sum,
    "multiply": _core.prod,
    "minimum": _core.min,
    "maximum": _core.max,
    "logical_and": _core.all,
    "logical_or": _core.any,
}
_SCANS = {"add": _core.cumsum, "multiply": _core.cumprod}

# Those whose operands may be grouped and ordered in any way, with the result for no operands.
_IDENTITIES: dict[str, Any] = {
    **dict.fromkeys(["add", "bitwise_or", "bitwise_xor", "gcd", "hypot"], 0),
    **dict.fromkeys(["fmax", "fmin", "maximum", "minimum"]),
    "multiply": 1,
    "bitwise_and": -1,
    "logaddexp": -numpy.inf,
    "logical_and": True,
    "logical_or": False,
    "logical_xor": False,
}


class _Signature:
    """What `inspect.signature` gives for a ufunc, made only when it is asked for."""

    def __get__(self, function: "ufunc | None", owner: type) -> Any:
        import inspect

        if function is None:
            return None
        if function.nin == 1:
            return inspect.signature(lambda x, /, out=None, *, where=True, dtype=None: None)
        return inspect.signature(lambda x1, x2, /, out=None, *, where=True, dtype=None: None)


class ufunc(_core.Elementwise):
    """An elementwise function. Its operands broadcast, and their types promote as in NumPy."""

    __module__ = "gpu_accel"
    __signature__ = _Signature()

    def __new__(cls, name: str, nin: int, work: str | Callable[..., ndarray], doc: str) -> Self:
        return super().__new__(cls, work if isinstance(work, str) else None)

    def __init__(self, name: str, nin: int, work: str | Callable[..., ndarray], doc: str) -> None:
        """`work` is the name of a row in the core's table, or a function that composes several."""
        self.__name__ = self.__qualname__ = name
        self.__doc__ = doc
        self.nin, self.nout = nin, 1
        self.identity = _IDENTITIES.get(name)
        self._composed = None if isinstance(work, str) else work

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _call(
        self,
        *operands: ArrayLike,
        out: Any = None,
        where: ArrayLike = True,
        dtype: DTypeLike = None,
        casting: Any = "same_kind",
        order: str = "K",
    ) -> ndarray:
        if len(operands) == self.nin + 1 and out is None:
            *inputs, out = operands
            operands = tuple(inputs)
        if len(operands) != self.nin:
            raise TypeError(f"{self.__name__} takes {self.nin} operands, not {len(operands)}")
        if isinstance(out, tuple):
            (out,) = out
        # A comparison's `dtype` is that of its result.
        if dtype is not None and numpy.dtype(dtype) != bool:
            operands = tuple(_cast(self.__name__, x, dtype, casting) for x in operands)
        is_plain = where is True and casting == "same_kind" and self._composed is None
        if is_plain and self.nin == 2 and out is operands[0] and type(out) is ndarray:
            self._update(out, operands[1])
            return out

        result = self(*operands) if self._composed is None else self._composed(*operands)
        if out is None:
            return result if where is True else _core.select(where, result, False)
        target = writable(out)
        result = _cast(self.__name__, result, target.dtype, casting)
        if result.ndim > target.ndim:
            raise ValueError(f"out has the shape {target.shape}, and the result {result.shape}")
        if where is True:
            target[...] = result.to_device(target.device)
        else:
            _core.assign_where(target, beside(where, target, bool), result.to_device(target.device))
        return out  # type: ignore[no-any-return]

    def _expect_binary(self, method: str) -> None:
        if self.nin != 2:
            raise ValueError(f"{method} needs a function of two operands, unlike {self.__name__}")

    def _result_type(self, x: ndarray) -> numpy.dtype[Any]:
        """That for two operands of the type of `x`."""
        nothing = ndarray(0, x.dtype, device=x.device)
        return self(nothing, nothing).dtype

    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> ndarray:
        """The function of each element of `a` with each of `b`."""
        self._expect_binary("outer")
        return self(array_of(a)[(...,) + (None,) * numpy.ndim(b)], b, **options)

    def reduce(
        self,
        array: ArrayLike,
        axis: Axis = 0,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: ArrayLike = True,
    ) -> ndarray:
        """Folds the elements along `axis`, or along all with None."""
        self._expect_binary("reduce")
        x = array_of(accumulated(array, dtype, out))
        if self.__name__ not in _REDUCTIONS:
            x = x.astype(self._result_type(x), copy=False)
        axes = axis_indices(None if x.ndim == 0 and axis in (0, -1) else axis, x.ndim)
        if where is not True:
            if (initial is None and self.identity is None) or self.__name__ not in _IDENTITIES:
                raise ValueError(f"{self.__name__} has no identity, so `where` needs `initial`")
            neutral = _initial(initial, x) if self.identity is None else _element(self.identity, x)
            x = _core.select(where, x, neutral)

        if x.size == 0 and 0 in (x.shape[axis] for axis in axes):
            if initial is None and self.identity is None:
                raise ValueError(f"{self.__name__} has no identity, and there is nothing to reduce")
            result = _core.sum(x, axes, True)
            if self.__name__ not in _SCANS:
                result = result.astype(self._result_type(x))
            result[...] = (
                _element(self.identity, result) if initial is None else _initial(initial, result)
            )
        elif self.__name__ in _IDENTITIES:
            result = self._fold_as_tree(x, axes)
            result = result if initial is None else self(_initial(initial, result), result)
        else:
            result = self._fold_in_order(x, axes, initial)
        result = result if dtype is None else result.astype(dtype, copy=False)
        result = result if keepdims else _core.squeeze(result, axes)
        return into(out, result if result.ndim else result[()])

    def _fold_as_tree(self, x: ndarray, axes: tuple[int, ...]) -> ndarray:
        if self.__name__ in _REDUCTIONS:
            return _REDUCTIONS[self.__name__](x, axes, True)
        # Even a single element meets the identity, which takes its sign under `hypot` and `gcd`.
        x = x.copy() if self.identity is None else self(_element(self.identity, x), x)
        for axis in axes:
            x = moveaxis(x, axis, 0)
            while len(x) > 1:
                half = len(x) // 2
                x = _core.join([self(x[:half], x[half : 2 * half]), x[2 * half :]], 0, False)
            x = moveaxis(x, 0, axis)
        return x

    def _fold_in_order(self, x: ndarray, axes: tuple[int, ...], initial: Any) -> ndarray:
        if len(axes) != 1:
            raise ValueError(
                f"{self.__name__} depends on the order, so it can reduce only one axis"
            )
        x = moveaxis(x, axes[0], 0)
        result = x[:1].copy() if initial is None else self(_initial(initial, x), x[:1])
        for at in range(1, len(x)):
            result = self(result, x[at : at + 1])
        return moveaxis(result, 0, axes[0])

    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: Any = None
    ) -> ndarray:
        """The fold of the elements up to and including each one, along `axis`."""
        self._expect_binary("accumulate")
        x = array_of(accumulated(array, dtype, out))
        axis = axis_index(axis, x.ndim)
        if self.__name__ in _SCANS:
            result = _SCANS[self.__name__](x, axis)
            return into(out, result if dtype is None else result.astype(dtype, copy=False))
        x = moveaxis(x, axis, 0)
        x = x.astype(self._result_type(x))
        if self.__name__ in _IDENTITIES:
            for shift in _doublings(len(x)):
                x[shift:] = self(x[:-shift], x[shift:])
        else:
            for at in range(1, len(x)):
                x[at] = self(x[at - 1], x[at])
        return into(out, moveaxis(x, 0, axis))

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike = None,
        out: Any = None,
    ) -> ndarray:
        """The fold from each index up to the next, or the one entry if the next is no higher."""
        self._expect_binary("reduceat")
        x = moveaxis(accumulated(array, dtype, out), axis, 0)
        starts = beside(indices, x, numpy.int64)
        if starts.ndim != 1:
            raise ValueError(f"the indices must be a vector, not the shape {starts.shape}")
        if ((starts < 0) | (starts >= len(x))).any():
            raise IndexError(f"an index is out of range for an axis of length {len(x)}")
        x = x.astype(self.reduce(ndarray(1, x.dtype, device=x.device), 0, dtype).dtype, copy=False)
        result, nexts = x[starts], starts + 1
        left = (_core.join([starts[1:], [len(x)]], 0, False) - nexts).clip(0)
        # Where grouping is free, each entry of `x` becomes the fold of `width` from there on.
        is_free, width = self.__name__ in _IDENTITIES, 1
        while left.any():
            goes_on = (left & width if is_free else left) != 0
            result[goes_on] = self(result[goes_on], x[nexts[goes_on]])
            nexts, left = nexts + goes_on * width, left - goes_on * width
            if is_free:
                x, width = self(x[:-width], x[width:]), 2 * width
        return into(out, moveaxis(result, 0, axis))

    def _foldable(self, values: ndarray, target: ndarray) -> ndarray | None:
        """The operands in a type in which they may be folded before they meet `target`, if any."""
        if self.__name__ not in _IDENTITIES or self._result_type(target) != target.dtype:
            return None
        common = numpy.promote_types(values.dtype, target.dtype)
        if common.kind == target.dtype.kind and common.kind in "fc":
            return values.astype(common, copy=False)
        narrowed = values.astype(target.dtype)
        return narrowed if (narrowed == values).all() else None

    def at(self, a: Any, indices: Any, b: ArrayLike = None, /) -> None:
        """`a[indices] = self(a[indices], b)`, but once for each time that an index occurs."""
        target = writable(a, "a")
        if (b is None) != (self.nin == 1):
            raise ValueError(f"{self.__name__}.at takes {self.nin - 1} operands after the indices")
        if self.__name__ == "add" and numpy.can_cast(
            _core.common_dtype([target, b]), target.dtype, "same_kind"
        ):
            _core.add_at(target, indices, _element(b, target) if type(b) is int else b)
            return

        flat = _core.reshape(target, target.size)
        every = _core.arange(0, target.size, 1, numpy.int64, target.device)
        picked = _core.reshape(every, target.shape)[indices]
        order = _core.argsort(ravel(picked), 0, False)
        offsets = ravel(picked)[order]
        operands = (
            [] if b is None else [ravel(_core.broadcast_to(beside(b, target), picked.shape))[order]]
        )
        values = self._foldable(operands[0], target) if operands else None
        if values is not None:
            # The operands for each index are reduced first, into the last of them.
            for shift in _doublings(len(offsets)):
                is_same = offsets[shift:] == offsets[:-shift]
                if not is_same.any():
                    break
                values[shift:] = _core.select(
                    is_same, self(values[:-shift], values[shift:]), values[shift:]
                )
            is_last = offsets != _core.join([offsets[1:], [-1]], 0, False)[: len(offsets)]
            offsets, operands = offsets[is_last], [values[is_last]]
        while offsets.size:
            is_first = offsets != _core.join([[-1], offsets[:-1]], 0, False)
            flat[offsets[is_first]] = self(
                flat[offsets[is_first]], *(x[is_first] for x in operands)
            )
            offsets, operands = offsets[~is_first], [x[~is_first] for x in operands]
        if not target._is_contiguous:
            target[...] = _core.reshape(flat, target.shape)


def _doublings(limit: int) -> list[int]:
    """The powers of two below `limit`."""
    return [1 << power for power in range(max(limit - 1, 0).bit_length())]


def _element(value: Any, x: ndarray) -> ndarray:
    """A number as a scalar of the type of `x`, wrapping if need be."""
    return _core.cast(_core.asarray(value, None, "cpu", None), x.dtype)


def _initial(value: Any, x: ndarray) -> ndarray:
    """The same, but a Python number has to be in the type's range."""
    if type(value) in (int, float) and x.dtype.kind in "iu":
        return _core.asarray(int(value), x.dtype, "cpu", None)[()]
    return _element(value, x)


def _cast(name: str, x: ArrayLike, dtype: DTypeLike, casting: Any) -> ndarray:
    own = _core.common_dtype([x, numpy.zeros((), dtype)] if type(x) in (int, float) else [x])
    if own != dtype and not numpy.can_cast(own, dtype, casting):
        raise TypeError(f"{name}: the rule {casting!r} cannot cast {own} to {numpy.dtype(dtype)}")
    return array_of(x).astype(dtype, copy=False)
