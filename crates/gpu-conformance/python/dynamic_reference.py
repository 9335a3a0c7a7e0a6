"""What NumPy gives for each step of a `DynArray` program. The arguments are in the library's
order."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special

Array = np.ndarray[Any, np.dtype[Any]]

UNARY = """negative abs sign square sqrt floor ceil trunc round exp expm1 log log1p log2 log10 sin
    cos
    tan asin acos atan sinh cosh tanh asinh acosh atanh isnan isinf isfinite signbit logical_not
    bitwise_invert""".split()  # noqa: SIM905
BINARY = """add sub mul div floor_divide remainder pow hypot minimum maximum copysign logaddexp
    atan2
    equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift""".split()  # noqa: SIM905
REDUCTIONS = """sum prod min max any all count_nonzero mean var std median nansum nanprod nanmin
    nanmax
    nanmean nanvar nanstd nanmedian""".split()  # noqa: SIM905
POSITIONS = ["argmin", "argmax", "nanargmin", "nanargmax"]
TRANSFORMS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
UFUNC_NAMES = {"sub": "subtract", "mul": "multiply", "div": "divide"}


def ufunc(name: str) -> Any:
    return getattr(np, UFUNC_NAMES.get(name, name))


def tupled(axes: int | list[int] | None) -> Any:
    return tuple(axes) if isinstance(axes, list) else axes


def reduction(name: str, x: Array, axes: int | list[int] | None, keep: bool) -> Any:
    if x.dtype != np.float16:
        return getattr(np, name)(x, axis=tupled(axes), keepdims=keep)
    # The library accumulates in f32.
    result = reduction(name, x.astype(np.float32), axes, keep)
    return result.astype(np.float16) if result.dtype == np.float32 else result


def adjoint(a: Array) -> Array:
    return np.conj(a.mT)


def identities(a: Array, order: int) -> Array:
    return np.broadcast_to(np.eye(order, dtype=a.dtype), (*a.shape[:-2], order, order))


def qr(a: Array, complete: bool) -> tuple[Array, ...]:
    """Signs are free, so this has the product, `qᴴ · q` and the sizes of `r`."""
    r = np.linalg.qr(a, "complete" if complete else "reduced").R
    return a, identities(a, r.shape[-2]), np.abs(r)


def svd(a: Array, full: bool) -> tuple[Array, ...]:
    left, right = a.shape[-2:] if full else [min(a.shape[-2:])] * 2
    return a, np.linalg.svdvals(a), identities(a, left), identities(a, right)


def eigh(a: Array) -> tuple[Array, ...]:
    values, vectors = np.linalg.eigh(a)
    return values, vectors * values[..., None, :] @ adjoint(vectors), identities(a, a.shape[-1])


def eig(a: Array) -> tuple[Array, ...]:
    """The sorted sizes of the values, the vectors' lengths, and `1 + a · v − v · w`."""
    sizes = np.sort(np.abs(np.linalg.eigvals(a)))
    return sizes, np.ones_like(sizes), np.ones(a.shape, np.result_type(a, np.complex64))


def lu(a: Array) -> tuple[Array, ...]:
    inverse, lower, upper = scipy.linalg.lu(a, p_indices=True)
    return np.argsort(inverse), lower, upper


def lstsq(a: Array, b: Array) -> tuple[Any, ...]:
    solution, _, rank, _ = np.linalg.lstsq(a, b, rcond=1e-5)
    return solution, np.int64(rank)


def set_at(a: Array, index: list[Any], value: Any) -> Array:
    # NumPy guards against overlap only under basic indexing.
    a[tuple(index)] = value.copy() if isinstance(value, np.ndarray) else value
    return a


def add_at(a: Array, index: list[Any], value: Any) -> Array:
    np.add.at(a, tuple(index), np.copy(value))
    return a


def update(a: Array, name: str, value: Any) -> Any:
    return ufunc(name)(a, value, out=a)


def partition(x: Array, rank: int, axis: int) -> tuple[Array, ...]:
    """Each side of the rank is sorted, since its order is free."""
    return np.sort(x, axis), np.sort(x, axis)


def histogram(x: Array, bins: Any, bounds: Any, weights: Array | None) -> tuple[Array, ...]:
    return np.histogram(x, bins, bounds, weights=weights)


def transform(name: str, x: Array, length: Any, axis: Any, norm: str) -> Any:
    return getattr(np.fft, name)(x, length, axis, norm)


STEPS: dict[str, Callable[..., Any]] = {
    **{name: ufunc(name) for name in UNARY + BINARY},
    **{name: functools.partial(reduction, name) for name in REDUCTIONS + POSITIONS},
    **{name: functools.partial(transform, name) for name in TRANSFORMS + MANY_AXES},
    **{
        name: getattr(np, name)
        for name in """clip conj real imag angle nextafter nan_to_num take take_along_axis isin
            interp
            corrcoef flatnonzero nonzero cumsum cumprod nancumsum sort matmul dot vecdot tile roll
            repeat moveaxis swapaxes reshape transpose triu tril concatenate stack convolve
            outer""".split()  # noqa: SIM905
    },
    **{
        name: getattr(np.linalg, name)
        for name in """solve inv det slogdet cholesky eigvalsh svdvals matrix_power cond
            cross""".split()  # noqa: SIM905
    },
    "look": lambda x: x,
    "copy": lambda x: x.copy(),
    "cast": lambda x, dtype: x.astype(dtype),
    "select": np.where,
    "isclose": lambda x, y: np.isclose(x, y, 0.25, 0.5),
    "at": lambda a, index: np.asarray(a[tuple(index)]),
    "set_at": set_at,
    "add_at": add_at,
    "update": update,
    "diff": lambda x, axis: np.diff(x, axis=axis),
    "diagonal": lambda x, k: np.diagonal(x, k, -2, -1),
    "sliding_windows": np.lib.stride_tricks.sliding_window_view,
    "array_split": lambda x, count, axis: tuple(np.array_split(x, count, axis)),
    "split_at": lambda x, bounds, axis: tuple(np.split(x, bounds, axis)),
    "pad": np.pad,
    "argsort": lambda x, axis: np.argsort(x, axis, stable=True),
    "partition": partition,
    "searchsorted": lambda x, values: (x.searchsorted(values), x.searchsorted(values, "right")),
    "unique": lambda x: tuple(np.unique_all(x)),
    "quantiles": lambda x, qs, axes: np.quantile(x, qs, tupled(axes)),
    "nanquantiles": lambda x, qs, axes: np.nanquantile(x, qs, tupled(axes)),
    "histogram": histogram,
    "bincount": np.bincount,
    "cov": lambda x, ddof: np.cov(x, ddof=ddof),
    "softmax": scipy.special.softmax,
    "einsum": lambda subscripts, operands: np.einsum(subscripts, *operands),
    "tensordot": lambda a, b, left, right: np.tensordot(a, b, (left, right)),
    "fftshift": lambda x: (np.fft.fftshift(x), np.fft.ifftshift(x)),
    "qr": qr,
    "svd": svd,
    "eigh": eigh,
    "eig": eig,
    "lu": lu,
    "lstsq": lstsq,
    "pinv": lambda a: (np.linalg.pinv(a, rtol=1e-5), np.linalg.matrix_rank(a, rtol=1e-5)),
    "solve_triangular": lambda a, b, lower: np.linalg.solve(np.tril(a) if lower else np.triu(a), b),
    "vector_norm": lambda x, axes, order: np.linalg.vector_norm(x, axis=tupled(axes), ord=order),
    "matrix_norm": lambda a, order: np.linalg.matrix_norm(a, ord=order),
}
