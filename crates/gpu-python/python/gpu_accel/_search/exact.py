"""Exact search, with no index."""

from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._typing import ArrayLike
from .pacing import Progress, Report, reporting, step_report, timed_batches
from .rows import (
    Host,
    as_float32,
    as_lossless_float,
    checked_count,
    like_input,
    matrix,
    naming_overflow,
    signed_ids,
)

# This many queries make it worth preparing a block of rows, and their hits take little memory.
_QUERIES_AT_ONCE = 8192
# Under a large k they are fewer, since all their hits are merged in one call.
_HITS_AT_ONCE = 1 << 20
# Each block yields k hits for every query, which takes as long as this many dimensions do.
_WORK_OF_A_HIT = 32


def knn(
    base: ArrayLike, queries: ArrayLike, k: int, metric: str = "l2", *, progress: Progress = False
) -> tuple[Any, Any]:
    """For each query, the numbers of the `k` nearest rows of `base`, and their distances.

    They come nearest first, and are those of a brute force in float64. The metric is `l2`, `cosine`
    (1 - cos) or `ip` (minus the inner product). If there are fewer than `k` rows, all are given.
    """
    count = checked_count(k)
    with reporting(progress, "knn") as report:
        ids, distances = nearest(base, queries, count, metric, report)
    if numpy.ndim(queries) == 1:
        ids, distances = ids[0], distances[0]
    return like_input(queries, signed_ids(ids)), like_input(queries, as_float32(distances))


def nearest(
    base: ArrayLike, queries: ArrayLike, k: int, metric: str, report: Report
) -> tuple[Host, Host]:
    """The hits of `knn` as two matrices, with distances as precise as those that ranked them."""
    with naming_overflow(base=base, queries=queries):
        if _can_search_on_gpu(base, queries):
            parts = _search_resident(base, queries, k, metric, report)
        else:
            parts = _search_host(
                matrix(base, "base"), matrix(queries, "queries"), k, metric, report
            )
    ids = numpy.concatenate([numpy.asarray(ids) for ids, _ in parts])
    return ids, numpy.concatenate([numpy.asarray(distances) for _, distances in parts])


def _can_search_on_gpu(base: ArrayLike, queries: ArrayLike) -> bool:
    """Rows of float64 are ranked on the host, which a GPU only helps."""
    if type(base) is not ndarray or base.device.ordinal is None or base.ndim != 2:
        return False
    return all(numpy.can_cast(_core.common_dtype([x]), numpy.float32) for x in (base, queries))


def _search_resident(
    base: ndarray, queries: ArrayLike, k: int, metric: str, report: Report
) -> list[Any]:
    rows = _core.ResidentRows(base)
    asked = _core.asarray(queries, None, base.device, None)
    asked = asked[None] if asked.ndim == 1 else asked
    # A GPU does in a call what a CPU would in a hundred.
    work = base.size // 128 + min(k, len(base)) * _WORK_OF_A_HIT
    batches = timed_batches(len(asked), work, report)
    return [rows.search(_core.ResidentRows(asked[batch]), k, metric) for batch in batches]


def _search_host(base: Host, queries: Host, k: int, metric: str, report: Report) -> list[Any]:
    parts = []
    total = max(len(queries), 1)
    at_once = min(_QUERIES_AT_ONCE, _HITS_AT_ONCE // (min(k, len(base)) or 1) + 1)
    for first in range(0, total, at_once):
        asked = as_lossless_float(queries[first : first + at_once])
        step = step_report(report, first / total, min(first + at_once, total) / total)
        work = max(len(asked), 16) * (base.shape[1] + _WORK_OF_A_HIT)
        blocks = (as_lossless_float(base[batch]) for batch in timed_batches(len(base), work, step))
        parts.append(_core.search_blocks(blocks, asked, first, k, metric))
    return parts
