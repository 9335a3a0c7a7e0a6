"""What NumPy gives for one step of an array program, and how far from it a result may be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[Any]

# NumPy has no bf16, so those values are held in float32 and rounded by hand.
STORAGE: dict[str, Any] = {
    "f32": np.float32, "f64": np.float64, "f16": np.float16, "bf16": np.float32,
    "i32": np.int32, "i64": np.int64, "u8": np.uint8, "u32": np.uint32, "bool": np.bool_,
}  # fmt: skip
# The digits of each float, and the exponent of its least subnormal.
FLOATS = {"f32": (24, -149), "f64": (53, -1074), "f16": (11, -24), "bf16": (8, -133)}
# A sum may be this many epsilons of its terms' sizes out, and a function this many ULP.
SUM_EPSILONS = 4
FUNCTION_ULPS = 4


@dataclass
class Value:
    """An array, and for an inexact one the error allowed beyond its own rounding."""

    dtype: str
    array: Array
    tolerance: Array | float | None = None


def spacing(x: Array, dtype: str) -> Array:
    digits, least = FLOATS[dtype]
    exponent = np.where(x == 0, least, np.frexp(x)[1] - digits)
    return np.asarray(np.ldexp(np.ones_like(x), np.maximum(exponent, least)))


def cast(x: Array, dtype: str) -> Array:
    """`astype`, but a float saturates on becoming an integer."""
    x = np.asarray(x)
    if dtype in ("f16", "bf16"):
        step = spacing(x.astype(np.longdouble), dtype)
        x = np.asarray(np.where(np.isfinite(x), np.rint(x / step) * step, x))
    elif x.dtype.kind == "f" and dtype[0] in "iu":
        limits = np.iinfo(STORAGE[dtype])
        x = np.asarray(np.clip(np.nan_to_num(x.astype(np.longdouble)), limits.min, limits.max))
    return x.astype(STORAGE[dtype])


def integer_power(x: Array, y: Array) -> Array:
    return np.where(y < 0, np.where(np.abs(x) == 1, x ** (y & 1), 0), x ** np.maximum(y, 0))


def gelu(x: Array) -> Array:
    return np.where(np.isneginf(x), -0.0, x * special.ndtr(x.astype(np.float64)))


SPELLINGS: dict[str, Callable[..., Array]] = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda x, y: x / y if x.dtype.kind == "f" else x // y,
    "pow": lambda x, y: np.power(x, y) if x.dtype.kind == "f" else integer_power(x, y),
    "relu": lambda x: np.maximum(x, x.dtype.type(0)),
    "erf": lambda x: special.erf(x.astype(np.float64)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": gelu,
}
FUNCTIONS = {
    "pow", "hypot", "exp", "expm1", "log", "log1p", "log2", "log10", "logaddexp", "sin", "cos",
    "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "erf", "sigmoid", "gelu",
}  # fmt: skip


def elementwise(op: str, dtype: str, arguments: list[Array]) -> Value:
    function = SPELLINGS.get(op) or getattr(np, op)
    if dtype in FLOATS and op in FUNCTIONS:
        wide = [argument.astype(np.longdouble) for argument in arguments]
        exact = np.asarray(function(*wide), np.longdouble)
        tolerance = (FUNCTION_ULPS - 0.5) * spacing(exact, computed_in(dtype))
        # SciPy's ndtr is itself off by about x² ULP.
        if (op, dtype) == ("gelu", "f64"):
            tolerance *= 1 + np.clip(wide[0], -40, 0) ** 2
        # Its two terms may cancel: see docs/accuracy.md.
        if (op, dtype) == ("logaddexp", "f64"):
            tolerance += 2.0**-52 * (np.abs(exact) < 1)
        return Value(dtype, exact, tolerance)
    wide = [argument.astype(STORAGE[computed_in(dtype)]) for argument in arguments]
    result = np.asarray(function(*wide))
    return Value("bool", result) if result.dtype == np.bool_ else Value(dtype, cast(result, dtype))


def computed_in(dtype: str) -> str:
    return "f32" if dtype in ("f16", "bf16") else dtype


def finite_size(x: Array) -> Array:
    return np.where(np.isfinite(x), np.abs(x), 0)


def accumulated(op: str, dtype: str, arrays: list[Array], axis: Any, keepdims: bool) -> Value:
    """Rounding here depends on the order. Where overflow does too, anything goes."""
    statistic = op in ("mean", "var", "std", "norm")
    options = {} if op.startswith("cum") else {"keepdims": keepdims}

    def along(name: str, x: Array) -> Array:
        return np.asarray(getattr(np, name)(x, axis=axis, **options))

    if dtype not in FLOATS and op == "matmul":
        return Value(dtype, np.asarray(np.matmul(*arrays)))
    if dtype not in FLOATS and not statistic:
        return Value("i64", along(op, arrays[0].astype(np.int64)))

    dtype = dtype if dtype in FLOATS else "f64"
    limits = np.finfo(STORAGE[computed_in(dtype)])
    x, y = (a.astype(limits.dtype).astype(np.longdouble) for a in (arrays[0], arrays[-1]))
    size, epsilon = finite_size(x), SUM_EPSILONS * np.longdouble(limits.eps)
    if op == "matmul":
        exact, reach = np.matmul(x, y), np.matmul(size, finite_size(y))
        tolerance = epsilon * reach
    elif op in ("sum", "cumsum", "mean"):
        exact, tolerance = along(op, x), epsilon * along(op, size)
        reach = along("sum" if statistic else op, size)
    elif op in ("prod", "cumprod"):
        exact, size = along(op, x), np.where(size == 0, 1, size)
        tolerance = limits.eps * along(op.replace("prod", "sum"), np.ones_like(x)) * np.abs(exact)
        underflow = limits.max * limits.tiny / along(op, np.minimum(size, 1))
        reach = np.maximum(along(op, np.maximum(size, 1)), underflow)
    elif op == "softmax":
        gaps = x - np.max(x, axis, keepdims=True, initial=-np.inf)
        exact, reach = np.exp(gaps) / np.exp(gaps).sum(axis, keepdims=True), 0
        tolerance = (2 * epsilon + limits.eps * finite_size(gaps)) * exact
    elif op == "logsumexp":
        shift = np.max(x, axis, keepdims=True, initial=-np.inf)
        shift = np.where(np.isfinite(shift), shift, 0)
        logarithm, reach = np.log(along("sum", np.exp(x - shift))), 0
        exact = logarithm + shift.reshape(logarithm.shape)
        tolerance = epsilon * (1 + np.abs(logarithm) + np.abs(exact))
    else:
        exact, reach = along("sum", x * x), 4 * along("sum", size * size)
        tolerance = epsilon * exact + 8 * limits.smallest_subnormal
        if op != "norm":
            exact = along("var", x)
            tolerance = epsilon * exact + (epsilon * along("mean", size)) ** 2 + limits.tiny
        if op != "var":
            exact, tolerance = np.sqrt(exact), 2 * (np.sqrt(exact + tolerance) - np.sqrt(exact))
    tolerance = tolerance + 8 * limits.smallest_subnormal
    return Value(dtype, np.asarray(exact), np.where(reach > limits.max / 2, ANYTHING, tolerance))


# The tolerance of an element that is not checked.
ANYTHING = -1.0
ACCUMULATING = {
    "sum", "prod", "mean", "var", "std", "norm", "logsumexp", "softmax", "cumsum", "cumprod",
    "matmul",
}  # fmt: skip


def scattered(x: Array, indices: Array, values: Array, axis: int) -> Array:
    result = x.copy()
    places: Any = (*[slice(None)] * axis, indices)
    np.add.at(result, places, values)
    return result


def greatest_first(x: Array, axis: int, k: int) -> Array:
    """Reversing a stable sort of the reversed axis leaves ties in their first order."""
    order = np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    return np.take(x.shape[axis] - 1 - order, range(min(k, x.shape[axis])), axis)


def evaluate(step: dict[str, Any], arguments: list[Value]) -> Value:
    """Raises `ValueError` or `IndexError` where the step should fail."""
    op, numbers, keepdims = step["op"], step["numbers"], step["keep"]
    dtype, arrays = step["dtype"], [argument.array for argument in arguments]
    x, y = arrays[0], arrays[-1]
    first = numbers[0] if numbers else 0
    if op in ACCUMULATING:
        axis = first if op in ("softmax", "cumsum", "cumprod") else tuple(numbers)
        return accumulated(op, dtype, arrays, axis, keepdims)

    exact: dict[str, tuple[str, Callable[[], Any]]] = {
        "cast": (step["to"], lambda: cast(x, step["to"])),
        "select": (dtype, lambda: np.where(y, x, arrays[1])),
        "min": (dtype, lambda: x.min(tuple(numbers), keepdims=keepdims)),
        "max": (dtype, lambda: x.max(tuple(numbers), keepdims=keepdims)),
        "any": ("bool", lambda: x.any(tuple(numbers), keepdims=keepdims)),
        "all": ("bool", lambda: x.all(tuple(numbers), keepdims=keepdims)),
        "count_nonzero": ("i64", lambda: (x != 0).sum(tuple(numbers), keepdims=keepdims)),
        "argmin": ("u32", lambda: x.argmin(*numbers)),
        "argmax": ("u32", lambda: x.argmax(*numbers)),
        "permute": (dtype, lambda: x.transpose(numbers)),
        "to_shape": (dtype, lambda: x.reshape(numbers)),
        "broadcast": (dtype, lambda: np.broadcast_to(x, numbers)),
        "flip": (dtype, lambda: np.flip(x, tuple(numbers))),
        "slicing": (dtype, lambda: x[(*[slice(None)] * first, slice(*numbers[1:]))]),
        "diagonal": (dtype, lambda: np.diagonal(x, 0, -2, -1)),
        "triu": (dtype, lambda: np.triu(x, first)),
        "sort": (dtype, lambda: np.sort(x, first)),
        "argsort": ("u32", lambda: np.argsort(x, first, kind="stable")),
        "top_k": ("u32", lambda: greatest_first(x, *numbers)),
        "unique": (dtype, lambda: np.unique(x.ravel(), equal_nan=False)),
        "take": (dtype, lambda: np.take(x, y, first)),
        "take_along_axis": (dtype, lambda: np.take_along_axis(x, y, first)),
        "masked": (dtype, lambda: x[y]),
        "scatter_add": (dtype, lambda: scattered(x, y, arrays[1], first)),
        "concatenate": (dtype, lambda: np.concatenate(arrays, first)),
        "stack": (dtype, lambda: np.stack(arrays, first)),
        "roll": (dtype, lambda: np.roll(x, numbers[1], first)),
        "repeat": (dtype, lambda: np.repeat(x, numbers[1], first)),
        "tile": (dtype, lambda: np.tile(x, numbers)),
    }
    if op not in exact:
        return elementwise(op, dtype, arrays)
    dtype, compute = exact[op]
    return Value(dtype, np.asarray(compute()).astype(STORAGE[dtype]))


# Either of two equal zeros may come out of these.
ZERO_OF_ANY_SIGN = {"min", "max", "minimum", "maximum", "clip", "relu", "sort", "unique"}


def agrees(op: str, ours: Array, expected: Value) -> Array:
    """Whether each element is right."""
    exact, tolerance = expected.array, expected.tolerance
    if expected.dtype not in FLOATS:
        return np.asarray(ours == exact)
    same = ours == cast(exact, expected.dtype)
    if tolerance is not None:
        near = np.abs(ours - exact) <= tolerance + spacing(exact, expected.dtype) / 2
        same = same | near & np.isfinite(exact) | (tolerance == ANYTHING)
    if op not in ZERO_OF_ANY_SIGN | ACCUMULATING:
        same = same & (np.signbit(ours) == np.signbit(exact))
    return np.asarray(same | np.isnan(ours) & np.isnan(exact))
