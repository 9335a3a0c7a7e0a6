"""Dense linear algebra. Leading axes are batches."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.linalg import LinAlgError

from . import _core, _products
from ._arguments import array_of, axis_indices, beside
from ._core import ndarray
from ._elementwise import abs, isnan
from ._missing import explain_missing
from ._products import matmul, tensordot, vecdot
from ._regression import LeastSquares, Regression
from ._shapes import broadcast_arrays, expand_dims, matrix_transpose, moveaxis
from ._typing import ArrayLike, Axis, DTypeLike

__all__ = [
    "LeastSquares", "LinAlgError", "Regression",
    "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve",
    "solve_triangular", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip

__getattr__ = explain_missing(__name__)


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def _matrices(a: ArrayLike) -> ndarray:
    x = array_of(a)
    if x.ndim < 2:
        raise LinAlgError(f"a matrix has two axes, and this has the shape {x.shape}")
    return x


def _adjoint(a: ArrayLike) -> ndarray:
    x = _matrices(a).mT
    return x.conj() if x.dtype.kind == "c" else x  # type: ignore[no-any-return]


def _lower_triangle(a: ArrayLike, triangle: str) -> ndarray:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO is {triangle!r}, and must be L or U")
    return _adjoint(a) if triangle.upper() == "U" else _matrices(a)


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The triangular factor of a positive definite matrix. Only that triangle is read."""
    return _adjoint(_core.cholesky(_adjoint(a))) if upper else _core.cholesky(_matrices(a))


def det(a: ArrayLike, /) -> ndarray:
    """The determinant."""
    return _core.det(_matrices(a))


def slogdet(a: ArrayLike, /) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its size."""
    return SlogdetResult(*_core.slogdet(_matrices(a)))


def inv(a: ArrayLike, /) -> ndarray:
    """The inverse. A matrix that is singular only to working precision gives a warning."""
    x = _matrices(a)
    try:
        return _core.inv(x)
    except LinAlgError as error:
        return _solve_nearly_singular(
            x, _core.eye(x.shape[-1], x.shape[-1], 0, x.dtype, x.device), error
        )


def solve(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The `x` for which `a @ x` is `b`. A matrix that is singular only to working precision gives a
    warning."""
    x = _matrices(a)
    try:
        return _core.solve(x, b)
    except LinAlgError as error:
        return _solve_nearly_singular(x, beside(b, x), error)


def _solve_nearly_singular(a: ndarray, b: ndarray, error: LinAlgError) -> ndarray:
    """The core refuses a pivot that is within rounding error of zero, and NumPy only one that is
    zero."""
    if "is singular" not in str(error):
        raise error
    rows, lower, upper = _core.lu(a)
    if not diagonal(upper).all():
        raise error
    warnings.warn(f"{error}. The result may have no correct digits.", RuntimeWarning, stacklevel=3)
    sides = b[:, None] if b.ndim == 1 else b
    rows, sides = broadcast_arrays(rows[..., None], sides)
    x = _core.solve_triangular(lower, _core.take_along_axis(sides, rows, -2), True)
    x = _core.solve_triangular(upper, x, False)
    return x[..., 0] if b.ndim == 1 else x


def solve_triangular(a: ArrayLike, b: ArrayLike, *, lower: bool = False) -> ndarray:
    """`solve`, where only one triangle of `a` is read."""
    return _core.solve_triangular(_matrices(a), b, bool(lower))


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, int, ndarray]:
    """The least-squares solution, the squared residuals, the rank and the singular values.

    The rank is judged with the columns scaled to length 1, and `rcond` applies to that matrix.
    """
    x = _matrices(a)
    if x.ndim != 2:
        raise LinAlgError(f"lstsq takes one matrix, not the shape {x.shape}")
    solution, norms, (rank,) = _core.lstsq(x, b, None if rcond is None or rcond < 0 else rcond)
    residuals = (norms * norms).ravel()
    return solution, residuals if rank == x.shape[1] < len(x) else residuals[:0], rank, svdvals(x)


def qr(a: ArrayLike, /, mode: str = "reduced") -> Any:
    """The QR factorisation: `reduced`, `complete`, or `r` for that factor alone."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"the mode {mode!r} is not one of reduced, complete and r")
    factors = QRResult(*_core.qr(_matrices(a), mode == "complete"))
    return factors.R if mode == "r" else factors


def svd(
    a: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The singular value decomposition, or without `compute_uv` the values alone."""
    return SVDResult(*_core.svd(_matrices(a), bool(full_matrices))) if compute_uv else svdvals(a)


def svdvals(x: ArrayLike, /) -> ndarray:
    """The singular values, in descending order."""
    return _core.svdvals(_matrices(x))


def pinv(
    a: ArrayLike, /, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> ndarray:
    """The pseudo-inverse. Singular values up to `rtol` times the largest count as zero."""
    x, rtol = _matrices(a), rcond if rtol is None else rtol
    if rtol is None or numpy.ndim(rtol) == 0:
        return _core.pinv(x, None if rtol is None else float(rtol))
    u, values, vh = _core.svd(x, False)
    inverses = _core.select(values > beside(rtol, x)[..., None] * values[..., :1], 1 / values, 0)
    return _adjoint(vh) @ (inverses[..., None] * _adjoint(u))


def matrix_rank(
    A: ArrayLike, /, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> ndarray:
    """How many singular values are above `tol`, or `rtol` times the largest, or rounding error."""
    x = array_of(A)
    if x.ndim < 2:
        return x.any().astype(int)
    if tol is None and rtol is None:
        return _core.matrix_rank(x)
    values = svdvals(x)
    least = (
        beside(tol, x)[..., None] if rtol is None else beside(rtol, x)[..., None] * values[..., :1]
    )
    return (values > least).sum(-1)


def cond(x: ArrayLike, p: Any = None) -> ndarray:
    """The condition number in the norm `p`, which is 2 by default. A singular matrix's is ∞."""
    if p not in (None, 2, -2):
        return _cond_by_inverse(_matrices(x), p)
    values = svdvals(x)
    ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    return _core.select(isnan(ratio), math.inf, ratio)[()]


def _cond_by_inverse(a: ndarray, p: Any) -> ndarray:
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"the norm {p!r} needs square matrices, not the shape {a.shape}")
    _, lower, upper = _core.lu(a)
    identity = _core.eye(a.shape[-1], a.shape[-1], 0, upper.dtype, a.device)
    is_regular = diagonal(upper).all(-1)
    upper = _core.select(is_regular[..., None, None], upper, identity)
    # This is the inverse but for the order of its columns, on which no norm depends.
    inverse = _core.solve_triangular(upper, _core.solve_triangular(lower, identity, True), False)
    product = matrix_norm(a, ord=p) * matrix_norm(inverse, ord=p)
    return _core.select(is_regular, product, math.inf)[()]


def eigh(a: ArrayLike, /, UPLO: str = "L") -> EigResult:
    """The eigenvalues, ascending, and eigenvectors of a Hermitian matrix. One triangle is read."""
    return EigResult(*_core.eigh(_lower_triangle(a, UPLO)))


def eigvalsh(a: ArrayLike, /, UPLO: str = "L") -> ndarray:
    """The eigenvalues that `eigh` gives."""
    return _core.eigvalsh(_lower_triangle(a, UPLO))


def eig(a: ArrayLike, /) -> EigResult:
    """The eigenvalues and eigenvectors of any square matrix. They are always of a complex type."""
    return EigResult(*_core.eig(_matrices(a)))


def eigvals(a: ArrayLike, /) -> ndarray:
    """The eigenvalues that `eig` gives."""
    return _core.eigvals(_matrices(a))


def matrix_power(a: ArrayLike, n: int, /) -> ndarray:
    """A square matrix to a whole power."""
    return _core.matrix_power(_matrices(a), n)


def multi_dot(arrays: Sequence[ArrayLike]) -> ndarray:
    """The product of several matrices, in the order of least work. The ends may be vectors."""
    operands: list[Any] = []
    ends = {0, len(arrays)}
    for at, x in enumerate(arrays):
        axes = [at, at + 1]
        if numpy.ndim(x) == 1:
            lacking = axes.pop(0 if at == 0 else 1)
            ends.discard(lacking)
        operands += [x, axes]
    return _products.einsum(*operands, sorted(ends))


def vector_norm(
    x: ArrayLike, /, *, axis: Axis = None, keepdims: bool = False, ord: float = 2
) -> ndarray:
    """`sum(abs(x) ** ord) ** (1 / ord)` along those axes, or else over all."""
    return _core.vector_norm(x, axis, bool(keepdims), ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    """The norm of each matrix: `fro`, `nuc`, ±1, ±2 or ±inf."""
    x = _matrices(x)
    if ord in ("fro", "f", None):
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in ("nuc", 2, -2):
        sizes = svdvals(x)
    elif ord in (1, -1, math.inf, -math.inf):
        sizes = (abs(x) + 0.0).sum(-2 if ord in (1, -1) else -1)
    else:
        raise ValueError(f"{ord!r} is not the order of a matrix norm")
    result = (
        sizes.sum(-1) if ord == "nuc" else sizes.max(-1, initial=0) if ord > 0 else sizes.min(-1)
    )
    return result[..., None, None] if keepdims else result


def norm(x: ArrayLike, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> ndarray:
    """The norm of vectors along one axis, or of matrices along two."""
    if ord is None:
        return _core.vector_norm(x, axis, bool(keepdims), 2)
    axes = axis_indices(axis, numpy.ndim(x))
    if len(axes) == 1 and not isinstance(ord, str):
        return _core.vector_norm(x, axes, bool(keepdims), ord)
    if len(axes) != 2:
        raise ValueError(f"there is no norm of order {ord!r} over {len(axes)} axes")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(result, axes) if keepdims else result


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross products along `axis`."""
    return moveaxis(_core.cross(moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)), -1, axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The outer product of two vectors."""
    if numpy.ndim(x1) != 1 or numpy.ndim(x2) != 1:
        raise ValueError(
            f"outer takes vectors, not the shapes {numpy.shape(x1)} and {numpy.shape(x2)}"
        )
    return _products.outer(x1, x2)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """A diagonal of each matrix."""
    return array_of(x).diagonal(offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> ndarray:
    """The sum along a diagonal of each matrix."""
    return _products.trace(x, offset, -2, -1, dtype)
