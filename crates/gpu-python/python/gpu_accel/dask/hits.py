"""The nearest rows among some of the data, and how those of several parts merge."""

from typing import Any, NamedTuple

import numpy

from .._search.rows import (
    Host,
    as_finite_float32,
    as_float32,
    as_lossless_float,
    like_input,
    matrix,
    signed_ids,
)
from .._typing import ArrayLike


class Hits(NamedTuple):
    """Matrices with a row for each query, nearest first."""

    distances: Host
    #: Of `uint64`, and unique over all the parts. The lowest wins a tie.
    numbers: Host
    #: What the user calls these rows, where that is not their numbers.
    names: Host | None = None


def merge(k: int, *parts: Hits) -> Hits:
    """The `k` nearest of all those hits."""
    if len(parts) == 1:
        return parts[0]
    distances = numpy.hstack([part.distances for part in parts])
    numbers = numpy.hstack([part.numbers for part in parts])
    order = numpy.argsort(distances, axis=1, kind="stable")[:, : k + 1]
    # Sorting by two keys is several times slower, so only the queries with a tie get that.
    nearest = numpy.take_along_axis(distances, order, axis=1)
    tied = (nearest[:, 1:] == nearest[:, :-1]).any(axis=1)
    order[tied] = numpy.lexsort((numbers[tied], distances[tied]))[:, : k + 1]

    def chosen(values: Host) -> Host:
        return numpy.take_along_axis(values, order[:, :k], axis=1)

    names = [part.names for part in parts if part.names is not None]
    if len({x.dtype for x in names}) > 1:
        raise TypeError("the column 'id' has whole numbers in some files, and text in others")
    return Hits(chosen(distances), chosen(numbers), chosen(numpy.hstack(names)) if names else None)


def no_hits(queries: int) -> Hits:
    return Hits(numpy.empty((queries, 0), numpy.float32), numpy.empty((queries, 0), numpy.uint64))


def checked_queries(queries: ArrayLike, dim: int) -> Host:
    """The queries as a matrix. They are checked on the client, so that no error names a shard."""
    values = matrix(queries, "queries")
    if values.shape[1] != dim:
        raise ValueError(f"the queries have {values.shape[1]} values each, and the rows have {dim}")
    as_finite_float32(values, "queries")
    return as_lossless_float(values)


def as_result(hits: Hits, queries: ArrayLike) -> tuple[Any, Any]:
    """The ids or keys and the distances, in the form in which one machine gives them."""
    names = hits.numbers if hits.names is None else hits.names
    ids = names if names.dtype == object else signed_ids(names)
    distances = as_float32(hits.distances)
    if numpy.ndim(queries) == 1:
        ids, distances = ids[0], distances[0]
    return like_input(queries, ids), like_input(queries, distances)
