"""k-means."""

import operator
from typing import Any, NamedTuple

import numpy

from .. import _core
from .._typing import ArrayLike
from .pacing import Progress, reporting
from .rows import as_float32, check_float32_precision, like_input, matrix, naming_overflow


class KMeans(NamedTuple):
    """What `kmeans` finds."""

    #: A row of float32 for each cluster.
    centroids: Any
    #: For each row, the index of its nearest centroid.
    labels: Any
    #: The sum of the squared distances from the rows to their centroids.
    inertia: float


def check_cluster_count(clusters: int, rows: int) -> None:
    if not 1 <= operator.index(clusters) <= rows:
        raise ValueError(
            f"clusters is {clusters}, and must be from 1 to the number of rows, {rows}"
        )


def kmeans(
    rows: ArrayLike,
    clusters: int,
    *,
    seed: int = 0,
    iterations: int = 25,
    tolerance: float = 1e-4,
    progress: Progress = False,
) -> KMeans:
    """Groups `rows` into `clusters` non-empty clusters, with k-means++ initialisation.

    It stops after `iterations`, or once one lowers the inertia by no more than the fraction
    `tolerance`.
    """
    values = matrix(rows, "rows")
    check_cluster_count(clusters, len(values))
    check_float32_precision(values, "l2")
    with reporting(progress, "kmeans") as report, naming_overflow(rows=values):
        centroids, labels, inertia = _core.kmeans(
            as_float32(values), clusters, seed, iterations, tolerance, report
        )
        report(1.0)
    int64_labels = numpy.asarray(labels).astype(numpy.int64)
    return KMeans(
        like_input(rows, numpy.asarray(centroids)), like_input(rows, int64_labels), inertia
    )
