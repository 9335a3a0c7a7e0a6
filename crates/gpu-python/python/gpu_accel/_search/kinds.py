"""The kinds of index, which differ in how they are built."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, Self

import numpy

from .. import _core
from .._typing import ArrayLike
from .indexes import File, Index, blocks, checked_rows
from .pacing import Progress, reporting, step_report
from .rows import as_float32, checked_count, matrix, naming_overflow


class FlatIndex(Index):
    """An index whose searches are exact."""

    @classmethod
    def build(
        cls,
        rows: ArrayLike,
        metric: str = "l2",
        ids: Any = None,
        queries: ArrayLike = None,
        *,
        progress: Progress = False,
    ) -> Self:
        """An index of `rows`, under `ids`, which may be strings, or else under their numbers.

        It has no use for sample `queries`, and takes them so that any index is built alike.
        """
        values, names = checked_rows(rows, ids, metric)
        with reporting(progress, "build") as report, naming_overflow(vectors=values):
            return cls._named(
                _core.Index.flat(blocks(values, names, report), values.shape[1], metric), names
            )


class ApproximateIndex(Index):
    """An index that checks its own recall against a search of all its rows."""

    def tune(self, queries: ArrayLike) -> None:
        """Calibrates the index on a sample of the queries to come."""
        with naming_overflow(queries=queries):
            self._core.tune(as_float32(matrix(queries, "queries")))

    def rebuild(self) -> None:
        """Builds it anew from the rows that it has, which gives back the memory of removed ones."""
        self._core.rebuild()

    def measured_recall(self, k: int, recall: float = 0.95) -> float | None:
        """The recall that its checks have found for such searches, or None before there are any."""
        return self._core.snapshot().measured_recall(checked_count(k), recall)

    @property
    def is_frozen(self) -> bool:
        """A frozen index makes no checks, so a query's hits depend on no other query."""
        return self._core.snapshot().is_frozen

    @is_frozen.setter
    def is_frozen(self, is_frozen: bool) -> None:
        self._core.set_frozen(is_frozen)


class GraphIndex(ApproximateIndex):
    """The quickest index. It takes two or three times the size of its rows in memory."""

    @classmethod
    def build(
        cls,
        rows: ArrayLike,
        metric: str = "l2",
        ids: Any = None,
        queries: ArrayLike = None,
        *,
        seed: int = 0,
        progress: Progress = False,
    ) -> Self:
        """An index of `rows`, under `ids`, which may be strings, or else under their numbers.

        A sample of the `queries` to come spares the first searches most of their checks.
        """
        builder = _core.GraphBuilder(metric, seed)
        values, names = checked_rows(rows, ids, metric)
        with (
            reporting(progress, "build") as report,
            naming_overflow(vectors=values, queries=queries),
        ):
            for block, numbers in blocks(values, names, step_report(report, 0, 0.02)):
                builder.add(block, numbers)
            if queries is not None:
                builder.sample_queries(as_float32(matrix(queries, "queries")))
            core = builder.build(step_report(report, 0.02, 1))
            report(1.0)
        return cls._named(core, names)


class IvfIndex(ApproximateIndex):
    """An index for more rows than fit in memory. It keeps a bit of each value there, and the rows
    on disk.

    Saving it into the file that it came from writes only what has changed.
    """

    DEFAULT_MEMORY_BUDGET = 512 << 20

    @classmethod
    def build(
        cls,
        rows: ArrayLike | File,
        metric: str = "l2",
        ids: Any = None,
        queries: ArrayLike = None,
        *,
        seed: int = 0,
        half: bool = False,
        memory_budget: int = DEFAULT_MEMORY_BUDGET,
        scratch_folder: File | None = None,
        progress: Progress = False,
    ) -> Self:
        """An index of `rows`, under `ids`, which may be strings, or else under their numbers.

        `rows` may be the path of a file of vectors, or of a folder of them, which are read a block
        at a time and bring their own ids and labels. Until the index is saved, the rows are kept in
        `scratch_folder`, or else in the system's temporary folder, as float16 if `half` is set.
        The build takes `memory_budget` bytes beside the index itself.

        A sample of the `queries` to come spares the first searches most of their checks.
        """
        builder = _core.ListBuilder(metric, seed, half, memory_budget, scratch_folder)
        if is_path := isinstance(rows, str | os.PathLike):
            if ids is not None:
                raise TypeError(
                    "the ids of a file's rows come from its column 'id', or count from 0"
                )
            values, names = numpy.empty((0, 0)), None
        else:
            values, names = checked_rows(rows, ids, metric)
        with (
            reporting(progress, "build") as report,
            naming_overflow(vectors=values, queries=queries),
        ):
            if is_path:
                builder.add_path(rows, step_report(report, 0, 0.3))
            else:
                for block, numbers in blocks(values, names, step_report(report, 0, 0.3)):
                    builder.add(block, numbers)
            if queries is not None:
                builder.sample_queries(as_float32(matrix(queries, "queries")))
            core = builder.build(step_report(report, 0.3, 1))
            report(1.0)
        return cls(core) if is_path else cls._named(core, names)

    @property
    def lists(self) -> int:
        """The number of its lists, which is the most that a search can probe."""
        return self._core.snapshot().lists

    def refresh(self) -> bool:
        """Loads what other processes have saved into its file. Returns whether they saved any."""
        return self._core.refresh()


def load_index(path: File) -> FlatIndex | GraphIndex | IvfIndex:
    """Opens a saved index, from Python, Rust or the command. Damage is an error."""
    core = _core.Index.load(path)
    if core.kind == "ivf":
        return IvfIndex(core)
    return (FlatIndex if core.kind == "flat" else GraphIndex)(core)


@contextlib.contextmanager
def lock_index(path: File) -> Iterator[None]:
    """An exclusive lock on an index file. Processes that each load, change and save it within
    `with lock_index(path):` lose none of each other's changes."""
    lock = _core.FileLock(path)
    try:
        yield
    finally:
        lock.release()
