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
from .names import Names, are_keys, checked_names, in_order, is_single
from .pacing import WORK_OF_A_HIT, Progress, Report, paced, reporting
from .rows import (
    Host,
    checked_count,
    expect_float32_to_do,
    like,
    matrix,
    naming_overflow,
    signed,
    singles,
)

File = str | os.PathLike[str]
_T = TypeVar("_T")

# Copying an element into an index takes as long as this many multiplications.
_WORK_OF_AN_ELEMENT = 64
# However few hits are asked for, a graph ranks about this many.
_FEWEST_RANKED = 16


def checked_rows(rows: ArrayLike, ids: Any, metric: str) -> tuple[Host, Names | None]:
    values, names = matrix(rows, "rows"), None if ids is None else checked_names(in_order(ids))
    if names is not None and len(names) != len(values):
        raise ValueError(f"there are {len(values)} rows, and {len(names)} ids")
    if names and are_keys(names) and len(set(names)) < len(names):
        raise ValueError(
            f"the key {collections.Counter(names).most_common(1)[0][0]!r} is given twice"
        )
    expect_float32_to_do(values, metric)
    return values, names


def blocks(rows: Host, names: Any, report: Report) -> Iterator[tuple[Host, list[int]]]:
    """The rows with their ids. Those with keys are numbered, and labelled afterwards."""
    ids = range(len(rows)) if names is None or are_keys(names) else names
    for run in paced(len(rows), rows.shape[1] * _WORK_OF_AN_ELEMENT, report):
        yield singles(rows[run]), list(ids[run])


def checked_width(kind: str, ef: int | None, probes: int | None) -> int | None:
    """The width of a search, if the one that an index of that `kind` takes is given."""
    for name, width, its_kind in ("ef", ef, "graph"), ("probes", probes, "ivf"):
        if width is not None and kind not in (its_kind, "flat"):
            raise TypeError(f"{name} is no setting of {kind.title()}Index")
        if width is not None and width < 1:
            raise ValueError(f"{name} is {width}, and must be at least 1")
    width = ef or probes
    return width and min(width, 1 << 62)


def _runs(snapshot: _core.Snapshot, queries: Host, hits: int, report: Report) -> Iterator[slice]:
    """The runs in which to search, where each query may rank that many `hits`."""
    ranked = max(min(hits, len(snapshot)), _FEWEST_RANKED)
    return paced(len(queries), len(snapshot) * snapshot.dim + ranked * WORK_OF_A_HIT, report)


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
        return self._shown(snapshot, snapshot.ids())

    def get(self, ids: Any) -> Host:
        """The rows with those ids or keys, as they were added."""
        names = self._own_names(in_order(ids))
        rows = numpy.asarray(self._on_one_state(lambda snapshot: snapshot.rows(names)))
        return rows[0] if is_single(ids) else rows

    def _own_names(self, given: Any) -> Names:
        """Names of this index's kind. Rows with keys have numbers too, which are hidden."""
        names = checked_names(given)
        if names and self.is_keyed != are_keys(names) and len(self) > 0:
            kind = "strings" if self.is_keyed else "integers"
            raise TypeError(f"the ids of this index are {kind}, unlike {names[0]!r}")
        return names

    def _shown(self, snapshot: _core.Snapshot, ids: ArrayLike) -> Host:
        numbers = signed(ids)
        if not self.is_keyed:
            return numbers
        keys = numpy.empty(numbers.size, object)
        keys[:] = snapshot.labels(numbers.ravel().tolist())
        return keys.reshape(numbers.shape)

    def _on_one_state(self, read: Callable[[_core.Snapshot], _T]) -> _T:
        """`read`, again whenever another process has changed the index's file under it."""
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
        count, width = checked_count(k), checked_width(self._core.kind, ef, probes)
        asked, names = matrix(queries, "queries"), None if only is None else self._own_names(only)

        def search(snapshot: _core.Snapshot) -> list[tuple[Host, Host]]:
            params, parts = snapshot.params(recall, width, names), []
            for run in _runs(snapshot, asked, max(count, ef or 0), report):
                hits = snapshot.search(singles(asked[run]), run.start, count, params)
                parts.append((self._shown(snapshot, hits[0]), numpy.asarray(hits[1])))
            return parts

        with reporting(progress, "search") as report, naming_overflow(queries=asked):
            ids, distances = map(numpy.concatenate, zip(*self._on_one_state(search), strict=True))
        if numpy.ndim(queries) == 1:
            ids, distances = ids[0], distances[0]
        return like(queries, ids), like(queries, distances)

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
        asked, names = matrix(queries, "queries"), None if only is None else self._own_names(only)

        def search(snapshot: _core.Snapshot) -> list[tuple[Host, Any]]:
            params, found = snapshot.params(recall, None, names), []
            for run in _runs(snapshot, asked, len(snapshot), report):
                found += snapshot.search_within(singles(asked[run]), run.start, radius, params)
            return [(self._shown(snapshot, ids), distances) for ids, distances in found]

        with reporting(progress, "search") as report, naming_overflow(queries=asked):
            found = self._on_one_state(search)
        return (
            [like(queries, ids) for ids, _ in found],
            [like(queries, numpy.asarray(distances)) for _, distances in found],
        )

    def _add(self, rows: ArrayLike, ids: Any, may_replace: bool) -> Host:
        values, names = checked_rows(rows, ids, self.metric)
        if len(values) == 0:
            return self.ids()[:0]
        if len(self) > 0 and self.is_keyed != are_keys(names):
            wanted = "a string for each row" if self.is_keyed else "integers, or None"
            raise TypeError(f"the ids of this index are {wanted}")
        with naming_overflow(vectors=values):
            added = self._core.add(singles(values), names, may_replace)
        self.is_keyed = are_keys(names)
        return numpy.array(names, object) if self.is_keyed else signed(added)

    def add(self, rows: ArrayLike, ids: Any = None) -> Host:
        """Adds rows under new ids or keys, and gives those. By default they follow the highest
        id."""
        return self._add(rows, ids, may_replace=False)

    def upsert(self, rows: ArrayLike, ids: Any) -> Host:
        """Adds rows in place of any that have those ids or keys."""
        return self._add(rows, ids, may_replace=True)

    def remove(self, ids: Any) -> None:
        """Removes the rows with those ids or keys. If one is not there, none is removed."""
        self._core.remove(self._own_names(ids))

    def save(self, path: File) -> None:
        """Writes the index to a file. A crash leaves the old index there, or the new."""
        self._core.save(path)
