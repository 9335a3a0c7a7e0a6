"""What every index does."""

import collections
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy

from .. import _core
from .._typing import ArrayLike
from .names import (
    Names,
    are_keys,
    check_new_names,
    checked_names,
    in_order,
    is_single,
    lookup_names,
)
from .pacing import WORK_OF_A_HIT, Progress, Report, reporting, timed_batches
from .rows import (
    Host,
    as_float32,
    check_float32_precision,
    checked_count,
    like_input,
    matrix,
    naming_overflow,
    signed_ids,
)

File = str | os.PathLike[str]
_T = TypeVar("_T")

# Copying an element into an index takes as long as this many multiplications.
_WORK_OF_AN_ELEMENT = 64
# However few hits are asked for, a graph ranks about this many.
_MIN_RANKED = 16


def checked_rows(rows: ArrayLike, ids: Any, metric: str) -> tuple[Host, Names | None]:
    values = matrix(rows, "rows")
    names = None if ids is None else checked_names(in_order(ids))
    if names is not None and len(names) != len(values):
        raise ValueError(f"there are {len(values)} rows, and {len(names)} ids")
    if names and are_keys(names) and len(set(names)) < len(names):
        raise ValueError(
            f"the key {collections.Counter(names).most_common(1)[0][0]!r} is given twice"
        )
    check_float32_precision(values, metric)
    return values, names


def blocks(rows: Host, names: Any, report: Report) -> Iterator[tuple[Host, list[int]]]:
    """The rows with their ids. Those with keys are numbered, and labelled afterwards."""
    ids = range(len(rows)) if names is None or are_keys(names) else names
    for batch in timed_batches(len(rows), rows.shape[1] * _WORK_OF_AN_ELEMENT, report):
        yield as_float32(rows[batch]), list(ids[batch])


def checked_width(kind: str, ef: int | None, probes: int | None) -> int | None:
    """A graph's beam width `ef`, or an IVF index's `probes`, or None if neither is given."""
    for name, width, its_kind in ("ef", ef, "graph"), ("probes", probes, "ivf"):
        if width is not None and kind not in (its_kind, "flat"):
            raise TypeError(f"{name} is not an option of {kind.title()}Index")
        if width is not None and width < 1:
            raise ValueError(f"{name} is {width}, and must be at least 1")
    width = ef or probes
    if width is None:
        return None
    return min(width, 1 << 62)


def _query_batches(
    snapshot: _core.Snapshot, queries: Host, hits: int, report: Report
) -> Iterator[slice]:
    """The batches of queries, where each query may rank that many `hits`."""
    ranked = max(min(hits, len(snapshot)), _MIN_RANKED)
    return timed_batches(
        len(queries), len(snapshot) * snapshot.dim + ranked * WORK_OF_A_HIT, report
    )


class Index:
    """Rows of float32 under ids or string keys, to be searched, changed and saved.

    Any number of threads may use one. A search sees each update whole or not at all, and never
    waits.
    """

    def __init__(self, core: _core.Index, is_keyed: bool | None = None) -> None:
        if not isinstance(core, _core.Index):
            raise TypeError(f"an index comes from {type(self).__name__}.build, or from load_index")
        self._core = core
        #: Whether hits come as keys. It is set for an index that was given them, or a file that has
        #: them.
        self.is_keyed = core.snapshot().is_keyed() if is_keyed is None else is_keyed

    @classmethod
    def _named(cls, core: _core.Index, names: Any) -> Self:
        if are_keys(names):
            core.label_all(names)
        return cls(core, are_keys(names))

    def __len__(self) -> int:
        return len(self._core.snapshot())

    def __contains__(self, name: object) -> bool:
        try:
            self.get([name])
        except (KeyError, TypeError, ValueError):
            return False
        return True

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} rows of {self.dim}, by {self.metric}>"

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "pickled.index")
            self._core.snapshot().save(path)
            return type(self)._unpickle, (path.read_bytes(), self.is_keyed)

    @classmethod
    def _unpickle(cls, data: bytes, is_keyed: bool) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "pickled.index")
            path.write_bytes(data)
            return cls(_core.Index.load(path), is_keyed)

    @property
    def dim(self) -> int:
        """The length of a row."""
        return self._core.snapshot().dim

    @property
    def metric(self) -> str:
        """`l2`, `cosine` or `ip`."""
        return self._core.snapshot().metric

    def ids(self) -> Host:
        """The ids, or the keys, of all the rows."""
        snapshot = self._core.snapshot()
        return self._ids_or_keys(snapshot, snapshot.ids())

    def get(self, ids: Any) -> Host:
        """The rows with those ids or keys, as they were added."""
        names = lookup_names(self, self.is_keyed, in_order(ids))
        rows = numpy.asarray(self._read_snapshot(lambda snapshot: snapshot.rows(names)))
        return rows[0] if is_single(ids) else rows

    def _ids_or_keys(self, snapshot: _core.Snapshot, ids: ArrayLike) -> Host:
        numbers = signed_ids(ids)
        if not self.is_keyed:
            return numbers
        keys = numpy.empty(numbers.size, object)
        keys[:] = snapshot.labels(numbers.ravel().tolist())
        return keys.reshape(numbers.shape)

    def _read_snapshot(self, read: Callable[[_core.Snapshot], _T]) -> _T:
        """Calls `read` on a snapshot, and retries if another process changed the file meanwhile."""
        while True:
            snapshot = self._core.snapshot()
            result = read(snapshot)
            if not snapshot.is_outdated:
                return result
            self._core.refresh()

    def search(
        self,
        queries: ArrayLike,
        k: int,
        recall: float = 0.95,
        only: Any = None,
        *,
        ef: int | None = None,
        probes: int | None = None,
        progress: Progress = False,
    ) -> tuple[Any, Any]:
        """For each query, the ids of the `k` nearest rows, nearest first, and their true distances.

        It finds the share `recall` of the true neighbours, on average over the queries that it is
        asked. In place of that, a graph takes the width `ef`, and an IVF index the lists to search
        as `probes`. With `only`, just those ids or keys are searched. If fewer than `k` rows can be
        given, all of them are.
        """
        count = checked_count(k)
        width = checked_width(self._core.kind, ef, probes)
        asked = matrix(queries, "queries")
        names = None if only is None else lookup_names(self, self.is_keyed, only)

        def search(snapshot: _core.Snapshot) -> list[tuple[Host, Host]]:
            params = snapshot.params(recall, width, names)
            parts = []
            for batch in _query_batches(snapshot, asked, max(count, ef or 0), report):
                hits = snapshot.search(as_float32(asked[batch]), batch.start, count, params)
                parts.append((self._ids_or_keys(snapshot, hits[0]), numpy.asarray(hits[1])))
            return parts

        with reporting(progress, "search") as report, naming_overflow(queries=asked):
            ids, distances = map(numpy.concatenate, zip(*self._read_snapshot(search), strict=True))
        if numpy.ndim(queries) == 1:
            ids, distances = ids[0], distances[0]
        return like_input(queries, ids), like_input(queries, distances)

    def search_within(
        self,
        queries: ArrayLike,
        radius: float,
        recall: float = 0.95,
        only: Any = None,
        *,
        progress: Progress = False,
    ) -> tuple[list[Any], list[Any]]:
        """For each query, the ids of the rows within `radius`, nearest first, and their
        distances."""
        asked = matrix(queries, "queries")
        names = None if only is None else lookup_names(self, self.is_keyed, only)

        def search(snapshot: _core.Snapshot) -> list[tuple[Host, Any]]:
            params = snapshot.params(recall, None, names)
            found = []
            for batch in _query_batches(snapshot, asked, len(snapshot), report):
                found += snapshot.search_within(
                    as_float32(asked[batch]), batch.start, radius, params
                )
            return [(self._ids_or_keys(snapshot, ids), distances) for ids, distances in found]

        with reporting(progress, "search") as report, naming_overflow(queries=asked):
            found = self._read_snapshot(search)
        return (
            [like_input(queries, ids) for ids, _ in found],
            [like_input(queries, numpy.asarray(distances)) for _, distances in found],
        )

    def _add(self, rows: ArrayLike, ids: Any, may_replace: bool) -> Host:
        values, names = checked_rows(rows, ids, self.metric)
        if len(values) == 0:
            return self.ids()[:0]
        check_new_names(self, self.is_keyed, are_keys(names))
        with naming_overflow(vectors=values):
            added = self._core.add(as_float32(values), names, may_replace)
        self.is_keyed = are_keys(names)
        return numpy.array(names, object) if self.is_keyed else signed_ids(added)

    def add(self, rows: ArrayLike, ids: Any = None) -> Host:
        """Adds rows under new ids or keys, and gives those. By default they follow the highest
        id."""
        return self._add(rows, ids, may_replace=False)

    def upsert(self, rows: ArrayLike, ids: Any) -> Host:
        """Adds rows in place of any that have those ids or keys."""
        return self._add(rows, ids, may_replace=True)

    def remove(self, ids: Any) -> None:
        """Removes the rows with those ids or keys. If one is not there, none is removed."""
        self._core.remove(lookup_names(self, self.is_keyed, ids))

    def save(self, path: File) -> None:
        """Writes the index to a file. A crash leaves the old index there, or the new."""
        self._core.save(path)
