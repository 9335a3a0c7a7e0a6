"""k-means."""

import operator
from typing import Any, NamedTuple

import numpy

from .. import _core
from .._typing import ArrayLike
from .pacing import Progress, reporting
from .rows import expect_float32_to_do, like, matrix, naming_overflow, singles


class KMeans(NamedTuple):
    """What `kmeans` finds."""

    #: A row of float32 for each cluster.
    centroids: Any
    #: Each row's cluster. No centroid is nearer to the row than that one's.
    labels: Any
    #: The sum of the squared distances from the rows to their centroids.
    inertia: float


def kmeans(
    rows: ArrayLike,
    clusters: int,
    *,
    seed: int = 0,
    iterations: int = 25,
    tolerance: float = 1e-4,
    progress: Progress = False,
) -> KMeans:
    """Groups `rows` into so many `clusters`, none of them empty, from a k-means++ start.

    It stops after `iterations`, or once one lowers the inertia by no more than the share
    `tolerance`.
    """
    values = matrix(rows, "rows")
    if not 1 <= operator.index(clusters) <= len(values):
        raise ValueError(
            f"there must be from 1 cluster to one for each of the {len(values)} rows, "
            f"not {clusters}"
        )
    expect_float32_to_do(values, "l2")
    with reporting(progress, "kmeans") as report, naming_overflow(rows=values):
        centroids, labels, inertia = _core.kmeans(
            singles(values), clusters, seed, iterations, tolerance, report
        )
        report(1.0)
    signed = numpy.asarray(labels).astype(numpy.int64)
    return KMeans(like(rows, numpy.asarray(centroids)), like(rows, signed), inertia)
