"""Least squares: each worker reduces its chunks to QR's triangular factor, and only those move."""

import copy
from typing import Any

import dask

from .._regression import LeastSquares, Regression
from .parts import Part, Rows, as_dask_array, chunks_like
from .tasks import current_client, merged_as_tree, task


def lstsq(
    a: Any, b: Any, *, weights: Any = None, intercept: bool = False, ridge: float = 0.0
) -> Regression:
    """The linear regression of `b` on the columns of `a`, which are Dask arrays, with the
    coefficients and statistics that `gpu_accel.linalg.LeastSquares` gives on one machine.

    `b` is a vector, or has a column for each target. With `intercept`, a constant term comes first.
    A weight multiplies a squared residual, and `ridge` is the `alpha` of scikit-learn's `Ridge`.
    """
    client = current_client()
    a, b = as_dask_array(client, a, "a"), as_dask_array(client, b, "b")
    if a.ndim != 2 or b.ndim > 2 or len(a) != len(b):
        raise ValueError(
            f"a must be a matrix, and b a vector or a matrix with as many rows, not the shapes "
            f"{a.shape} and {b.shape}"
        )
    rows = Rows.of_array(a)
    columns = [chunks_like(b, a.chunks[0])]
    if weights is not None:
        weights = as_dask_array(client, weights, "weights")
        if weights.shape != a.shape[:1]:
            raise ValueError(f"there are {len(a)} rows, and weights of the shape {weights.shape}")
        columns.append(chunks_like(weights, a.chunks[0]))

    shape = (a.shape[1], *b.shape[1:])
    reduce = dask.delayed(_reduce)
    triangles = [reduce(shape, *x) for x in zip(rows.parts, rows.chunks, *columns, strict=True)]
    whole = LeastSquares(*shape)
    if triangles:
        whole = client.compute(merged_as_tree(dask.delayed(_merge), triangles)).result()
    return whole.solve(intercept=intercept, ridge=ridge)


@task
def _reduce(shape: tuple[int, ...], part: Part, *arrays: Any) -> LeastSquares:
    triangle = LeastSquares(*shape)
    with part.naming_errors():
        triangle.push(*arrays)
    return triangle


def _merge(first: LeastSquares, *others: LeastSquares) -> LeastSquares:
    whole = copy.copy(first)
    for other in others:
        whole.merge(other)
    return whole
