"""Exact search, with no index."""

import functools
from typing import Any

import dask
import numpy

from .._search.exact import nearest
from .._search.pacing import no_report
from .._search.rows import Host, checked_count
from .._typing import ArrayLike
from .hits import Hits, as_result, checked_queries, merge, no_hits
from .parts import FilePart, Part, Source, rows_of
from .tasks import current_client, merged_as_tree, received, send, task


def knn(
    base: Source,
    queries: ArrayLike,
    k: int,
    metric: str = "l2",
    *,
    column: str | None = None,
    key_column: str | None = None,
) -> tuple[Any, Any]:
    """For each query, the `k` nearest rows of `base` and their distances, as `gpu_accel.knn` gives
    them on one machine, ties included.

    `base` is a Dask array, or a file, a folder or a list of them that the workers read. Rows are
    known by their numbers, or in tables by their column `id`, or by the text in `key_column`.
    `column` says which has the vectors, where several could.
    """
    client = current_client()
    count = checked_count(k)
    # This refuses a metric that does not exist, before any worker can.
    nearest(numpy.zeros((0, 1)), numpy.zeros((0, 1)), count, metric, no_report)
    rows = rows_of(client, base, "base", column=column, key_column=key_column)
    asked = checked_queries(queries, rows.dim)
    if not rows.parts:
        return as_result(no_hits(len(asked)), queries)

    sent = send(client, asked)
    search = dask.delayed(_search_part)
    found = [search(part, chunk, sent, count, metric) for part, chunk in rows]
    whole = merged_as_tree(functools.partial(dask.delayed(merge), count), found)
    return as_result(client.compute(whole).result(), queries)


@task
def _search_part(part: Part, chunk: Any, sent: list[Host], k: int, metric: str) -> Hits:
    queries = received(sent)
    hits = no_hits(len(queries))
    for first, block in part.blocks(chunk):
        with part.naming_errors(first):
            rows, distances = nearest(block, queries, k, metric, no_report)
        found = Hits(distances, rows + numpy.uint64(part.first + first))
        hits = merge(k, hits, found) if first else found
    if isinstance(part, FilePart) and part.has_names:
        rows, positions = numpy.unique(hits.numbers - numpy.uint64(part.first), return_inverse=True)
        return hits._replace(names=part.names(rows)[positions])
    return hits
