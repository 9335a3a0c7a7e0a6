"""Elementwise functions: the rows of the core's table, and those that are composed of them."""

import math
from collections.abc import Callable
from typing import Any

import numpy

from . import _core
from ._arguments import array_of, into, promoted, writable
from ._core import ndarray
from ._shapes import shape, viewable
from ._typing import ArrayLike
from ._ufunc import ufunc

__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "allclose",
    "angle",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "around",
    "array_equal",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "clip",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "divide",
    "divmod",
    "equal",
    "erf",
    "exp",
    "exp2",
    "expit",
    "expm1",
    "fabs",
    "fix",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "gcd",
    "gelu",
    "greater",
    "greater_equal",
    "heaviside",
    "hypot",
    "imag",
    "invert",
    "isclose",
    "iscomplex",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "lcm",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "modf",
    "multiply",
    "nan_to_num",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "rad2deg",
    "radians",
    "real",
    "real_if_close",
    "reciprocal",
    "relu",
    "remainder",
    "right_shift",
    "rint",
    "round",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinc",
    "sinh",
    "spacing",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
]  # fmt: skip

add = ufunc("add", 2, "add", "x1 + x2.")
subtract = ufunc("subtract", 2, "sub", "x1 - x2.")
multiply = ufunc("multiply", 2, "mul", "x1 * x2.")
divide = true_divide = ufunc("divide", 2, "div", "x1 / x2.")
floor_divide = ufunc("floor_divide", 2, "floor_divide", "x1 // x2. An integer over 0 gives 0.")
remainder = mod = ufunc("remainder", 2, "remainder", "x1 % x2, which has the sign of x2.")
power = pow = ufunc("power", 2, "pow", "x1 ** x2.")
negative = ufunc("negative", 1, "negative", "-x.")
absolute = abs = ufunc("absolute", 1, "abs", "The absolute value.")
sign = ufunc("sign", 1, "sign", "-1, 0 or 1, or x / abs(x) for a complex number.")
square = ufunc("square", 1, "square", "x * x.")
sqrt = ufunc("sqrt", 1, "sqrt", "The square root.")
hypot = ufunc("hypot", 2, "hypot", "sqrt(x1**2 + x2**2), without overflow on the way.")
minimum = ufunc("minimum", 2, "minimum", "The lesser, or NaN if either is.")
maximum = ufunc("maximum", 2, "maximum", "The greater, or NaN if either is.")
floor = ufunc("floor", 1, "floor", "Rounds down.")
ceil = ufunc("ceil", 1, "ceil", "Rounds up.")
trunc = fix = ufunc("trunc", 1, "trunc", "Rounds toward zero.")
copysign = ufunc("copysign", 2, "copysign", "The size of x1 with the sign of x2.")

exp = ufunc("exp", 1, "exp", "e ** x.")
expm1 = ufunc("expm1", 1, "expm1", "exp(x) - 1, accurate near 0.")
log = ufunc("log", 1, "log", "The natural logarithm.")
log1p = ufunc("log1p", 1, "log1p", "log(1 + x), accurate near 0.")
log2 = ufunc("log2", 1, "log2", "The logarithm to base 2.")
log10 = ufunc("log10", 1, "log10", "The logarithm to base 10.")
logaddexp = ufunc("logaddexp", 2, "logaddexp", "log(exp(x1) + exp(x2)), without overflow.")

sin = ufunc("sin", 1, "sin", "The sine.")
cos = ufunc("cos", 1, "cos", "The cosine.")
tan = ufunc("tan", 1, "tan", "The tangent.")
arcsin = asin = ufunc("arcsin", 1, "asin", "The inverse sine.")
arccos = acos = ufunc("arccos", 1, "acos", "The inverse cosine.")
arctan = atan = ufunc("arctan", 1, "atan", "The inverse tangent.")
arctan2 = atan2 = ufunc("arctan2", 2, "atan2", "The angle of the point (x2, x1).")
sinh = ufunc("sinh", 1, "sinh", "The hyperbolic sine.")
cosh = ufunc("cosh", 1, "cosh", "The hyperbolic cosine.")
tanh = ufunc("tanh", 1, "tanh", "The hyperbolic tangent.")
arcsinh = asinh = ufunc("arcsinh", 1, "asinh", "The inverse hyperbolic sine.")
arccosh = acosh = ufunc("arccosh", 1, "acosh", "The inverse hyperbolic cosine.")
arctanh = atanh = ufunc("arctanh", 1, "atanh", "The inverse hyperbolic tangent.")

erf = ufunc("erf", 1, "erf", "The error function.")
expit = sigmoid = ufunc("expit", 1, "sigmoid", "1 / (1 + exp(-x)).")
relu = ufunc("relu", 1, "relu", "maximum(x, 0).")
gelu = ufunc("gelu", 1, "gelu", "x times the normal distribution function of x.")

equal = ufunc("equal", 2, "equal", "x1 == x2.")
not_equal = ufunc("not_equal", 2, "not_equal", "x1 != x2.")
less = ufunc("less", 2, "less", "x1 < x2.")
less_equal = ufunc("less_equal", 2, "less_equal", "x1 <= x2.")
greater = ufunc("greater", 2, "greater", "x1 > x2.")
greater_equal = ufunc("greater_equal", 2, "greater_equal", "x1 >= x2.")
isnan = ufunc("isnan", 1, "isnan", "Whether it is NaN.")
isinf = ufunc("isinf", 1, "isinf", "Whether it is an infinity.")
isfinite = ufunc("isfinite", 1, "isfinite", "Whether it is neither NaN nor an infinity.")
signbit = ufunc("signbit", 1, "signbit", "Whether its sign bit is set, as that of -0 is.")

logical_and = ufunc("logical_and", 2, "logical_and", "Whether both are other than zero.")
logical_or = ufunc("logical_or", 2, "logical_or", "Whether either is other than zero.")
logical_xor = ufunc("logical_xor", 2, "logical_xor", "Whether exactly one is other than zero.")
logical_not = ufunc("logical_not", 1, "logical_not", "Whether it is zero.")
bitwise_and = ufunc("bitwise_and", 2, "bitwise_and", "x1 & x2.")
bitwise_or = ufunc("bitwise_or", 2, "bitwise_or", "x1 | x2.")
bitwise_xor = ufunc("bitwise_xor", 2, "bitwise_xor", "x1 ^ x2.")
invert = bitwise_invert = bitwise_not = ufunc("invert", 1, "bitwise_invert", "~x.")
left_shift = bitwise_left_shift = ufunc("left_shift", 2, "bitwise_left_shift", "x1 << x2.")
right_shift = bitwise_right_shift = ufunc("right_shift", 2, "bitwise_right_shift", "x1 >> x2.")

_clip = ufunc("clip", 3, "clip", "")
_reciprocal = ufunc("reciprocal", 1, "reciprocal", "")
_round = ufunc("round", 1, "round", "")


def _composed(work: Callable[..., ndarray]) -> ufunc:
    return ufunc(work.__name__, work.__code__.co_argcount, work, work.__doc__ or "")


def _inexact(x: ArrayLike) -> ndarray:
    """Integers become the narrowest float that holds them, as they do for `sin`."""
    x = array_of(x)
    return x.astype(numpy.promote_types(x.dtype, numpy.float16), copy=False)  # type: ignore[no-any-return]


def _scalar_at_rank_0(x: ndarray) -> ndarray:
    return x if x.ndim else x[()]


def _where(condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> ndarray:
    return _scalar_at_rank_0(_core.select(condition, x, y))


@_composed
def positive(x: ArrayLike) -> ndarray:
    """+x."""
    x = array_of(x)
    if x.dtype == bool:
        raise TypeError("positive: the element type bool is not supported")
    return _core.cast(x, x.dtype)


@_composed
def reciprocal(x: ArrayLike) -> ndarray:
    """1 / x, or for integers its whole part."""
    x = array_of(x)
    if x.dtype.kind == "i":
        return _where(abs(x) == 1, x, 0)
    return _reciprocal(x) if x.dtype.kind in "fc" else 1 // x


@_composed
def conjugate(x: ArrayLike) -> ndarray:
    """The complex conjugate."""
    return _core.conj(array_of(x))


conj = conjugate


@_composed
def nextafter(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """The next float after x1 in the direction of x2."""
    return _core.nextafter(*map(_inexact, promoted(x1, x2)))


@_composed
def spacing(x: ArrayLike) -> ndarray:
    """The distance to the next float away from zero."""
    x = _inexact(x)
    return nextafter(x, _where(x < 0, -math.inf, x * 0 + math.inf)) - x  # type: ignore[no-any-return]


@_composed
def rint(x: ArrayLike) -> ndarray:
    """Rounds to the nearest whole number, and a half to the even one."""
    return _round(_inexact(x))


@_composed
def fabs(x: ArrayLike) -> ndarray:
    """The absolute value, as a float."""
    return copysign(x, 1)


@_composed
def cbrt(x: ArrayLike) -> ndarray:
    """The cube root."""
    x = _inexact(x)
    size = abs(x.astype(numpy.promote_types(x.dtype, numpy.float64)))
    root = size ** (1 / 3)
    # A third is not a float, which costs large numbers some digits. Newton's step gives them back.
    better = root - (root - size / (root * root)) / 3
    return copysign(_where(isfinite(better), better, root), x).astype(x.dtype)


@_composed
def exp2(x: ArrayLike) -> ndarray:
    """2 ** x."""
    return 2 ** _inexact(x)


@_composed
def float_power(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """x1 ** x2, in at least float64."""
    return multiply(x1, numpy.float64(1)) ** x2  # type: ignore[no-any-return]


@_composed
def fmod(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """The remainder with the sign of x1, as in C."""
    x, y = promoted(x1, x2)
    if x.dtype.kind == "f":
        return copysign(abs(x) % abs(y), x)
    left = x % y
    return _where((left != 0) & ((x < 0) != (y < 0)), left - y, left)


@_composed
def fmax(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """The greater, or the one that is not NaN."""
    return _where(greater_equal(x1, x2) | isnan(x2), x1, x2)


@_composed
def fmin(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """The lesser, or the one that is not NaN."""
    return _where(less_equal(x1, x2) | isnan(x2), x1, x2)


@_composed
def heaviside(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """0 below zero, 1 above it, and x2 at it."""
    x, at_zero = map(_inexact, promoted(x1, x2))
    return _where(x == 0, at_zero, (sign(x) + 1) / 2)


@_composed
def gcd(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """The greatest common divisor."""
    x, y = (abs(operand | 0) for operand in promoted(x1, x2))
    x, y = x + 0 * y, y + 0 * x
    while y.any():
        x, y = _where(y != 0, y, x), x % y
    return x


@_composed
def lcm(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """The least common multiple."""
    return abs(floor_divide(x1, gcd(x1, x2)) * x2)


@_composed
def deg2rad(x: ArrayLike) -> ndarray:
    """Degrees as radians."""
    return _inexact(x) * (math.pi / 180)


@_composed
def rad2deg(x: ArrayLike) -> ndarray:
    """Radians as degrees."""
    return _inexact(x) * (180 / math.pi)


radians, degrees = deg2rad, rad2deg


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[ndarray, ndarray]:
    """x1 // x2 and x1 % x2."""
    return floor_divide(x1, x2), remainder(x1, x2)


def modf(x: ArrayLike, /) -> tuple[ndarray, ndarray]:
    """The fractional and the whole part, each with the sign of x."""
    x = _inexact(x)
    return copysign(_where(isinf(x), 0, x - trunc(x)), x), trunc(x)


def clip(
    a: ArrayLike,
    /,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: Any = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> ndarray:
    """`a`, kept between two bounds. Either may be None."""
    low, high = a_min if min is None else min, a_max if max is None else max
    x = array_of(a)
    if x.dtype.kind in "iu":
        # A Python integer beyond the type's range bounds nothing.
        limits = numpy.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is not None and high is not None and x.dtype.kind in "iuf":
        return into(out, _clip(x, low, high))
    if low is None and high is None:
        return into(out, _core.cast(x, x.dtype))
    x = x if low is None else maximum(x, low)
    return into(out, x if high is None else minimum(x, high))


def round(a: ArrayLike, /, decimals: int = 0, out: Any = None) -> ndarray:
    """Rounds to that many decimal places, and a half to the even digit."""
    x = array_of(a)
    if decimals == 0 or (decimals > 0 and x.dtype.kind in "iub"):
        return into(out, _round(x))
    scale = 10.0 ** min(max(decimals, -decimals), 308)
    rounded = _round(x * scale) / scale if decimals > 0 else _round(x / scale) * scale
    return into(out, rounded.astype(x.dtype, copy=False))


around = round


def real(val: ArrayLike, /) -> ndarray:
    """A view of the real parts."""
    x = array_of(val)
    return _core.real(x)[()] if x._is_scalar else _core.real(x)


def imag(val: ArrayLike, /) -> ndarray:
    """A view of the imaginary parts."""
    x = array_of(val)
    return _core.imag(x)[()] if x._is_scalar else _core.imag(x)


def real_if_close(a: ArrayLike, tol: float = 100) -> ndarray:
    """The real parts, if every imaginary one is below `tol`, which above 1 counts epsilons."""
    x = array_of(a)
    if x.dtype.kind != "c":
        return x
    limit = tol * float(numpy.finfo(x.dtype).eps) if tol > 1 else tol
    return real(x) if (abs(imag(x)) < limit).all() else x


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """The angle from the positive real axis."""
    return rad2deg(_core.angle(z)) if deg else _core.angle(z)


def sinc(x: ArrayLike) -> ndarray:
    """sin(πx) / (πx), and 1 at 0."""
    turned = multiply(x, math.pi)
    return _where(turned == 0, 1, sin(turned) / turned)


def isposinf(x: ArrayLike) -> ndarray:
    """Whether it is +∞."""
    return isinf(x) & ~signbit(x)


def isneginf(x: ArrayLike) -> ndarray:
    """Whether it is -∞."""
    return isinf(x) & signbit(x)


def isreal(x: ArrayLike) -> ndarray:
    """Whether its imaginary part is zero."""
    return imag(x) == 0


def iscomplex(x: ArrayLike) -> ndarray:
    """Whether its imaginary part is not zero."""
    return imag(x) != 0


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> ndarray:
    """With NaN and the infinities replaced, by default with 0 and the largest finite numbers."""
    if copy:
        result = viewable(x).copy()
    else:
        result = writable(x) if isinstance(x, numpy.ndarray) else viewable(x)
    if result.dtype.kind in "fc":
        largest = float(numpy.finfo(result.dtype).max)
        for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
            finite = _core.select(part == math.inf, largest if posinf is None else posinf, part)
            finite = _core.select(part == -math.inf, -largest if neginf is None else neginf, finite)
            part[...] = _core.select(isnan(part), nan, finite)
    return _scalar_at_rank_0(result)


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> ndarray:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close to itself."""
    x, y, _ = promoted(a, b, 1.0)
    is_close = ((abs(x - y) <= atol + rtol * abs(y)) & isfinite(y)) | (x == y)
    return is_close | (isnan(x) & isnan(y)) if equal_nan else is_close  # type: ignore[no-any-return]


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether every element `isclose`."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the two have the same shape and equal elements."""
    if shape(a1) != shape(a2):
        return False
    return bool((equal(a1, a2) | (isnan(a1) & isnan(a2)) if equal_nan else equal(a1, a2)).all())
