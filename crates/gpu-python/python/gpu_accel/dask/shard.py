"""One shard of an index, and the tasks that make and use it.

A shard never changes. An update is a task that makes another, which shares the memory of the first.
So Dask can make any shard again from its rows or its file, and the updates since.
"""

import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy

from .. import _core
from .._search import FlatIndex, GraphIndex, Index, IvfIndex
from .._search.rows import Host, expect_float32_to_do, finite_singles, matrix, singles
from .hits import Hits, merge
from .parts import Part
from .tasks import received, task

KINDS: dict[str, type[Index]] = {"flat": FlatIndex, "graph": GraphIndex, "ivf": IvfIndex}

# Rows are copied into a shard this many values at a time.
_BLOCK_VALUES = 1 << 24
# Rows with keys are numbered within their shard, by fewer bits than this.
_NUMBER_BITS = 40

#: A part, its chunk, and its rows' names.
Addition = tuple[Part, Any, Host | range]


@dataclass(frozen=True)
class Design:
    """What all the shards of an index have in common."""

    kind: str
    metric: str
    dim: int
    is_keyed: bool
    seed: int = 0
    half: bool = False
    scratch_folder: str | None = None

    def builder(self) -> _core.GraphBuilder | _core.ListBuilder:
        if self.kind == "ivf":
            budget = IvfIndex.DEFAULT_MEMORY_BUDGET
            return _core.ListBuilder(self.metric, self.seed, self.half, budget, self.scratch_folder)
        return _core.GraphBuilder(self.metric, self.seed)

    @property
    def bytes_per_row(self) -> int:
        """About what a row takes in memory: its values and codes, links, id and key."""
        of_kind = {"flat": 5 * self.dim, "graph": 6 * self.dim + 512, "ivf": self.dim // 8 + 40}
        return of_kind[self.kind] + (160 if self.is_keyed else 32)


class Shard:
    """An ordinary index, with the file that holds exactly that index, if one does."""

    def __init__(self, design: Design, core: _core.Index, path: str | None = None) -> None:
        self.design, self.core, self.path = design, core, path

    def __sizeof__(self) -> int:
        return len(self.core.snapshot()) * self.design.bytes_per_row

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path is not None and self.design.kind == "ivf":
            # Its rows are not in memory, and may be too many to be.
            return load, (self.design, self.path, len(self.core.snapshot()))
        return _unpickle, (self.design, KINDS[self.design.kind](self.core, self.design.is_keyed))


def _unpickle(design: Design, index: Index) -> Shard:
    return Shard(design, index._core)


def _blocks(design: Design, additions: Sequence[Addition]) -> Iterator[tuple[Part, int, Host, Any]]:
    """Checked rows of `float32`, each with their part, their first row in it, and their names."""
    step = _BLOCK_VALUES // design.dim + 1
    for part, chunk, names in additions:
        for start, block in part.blocks(chunk):
            with part.naming_errors():
                values = matrix(block, "rows")
                if start == 0:
                    expect_float32_to_do(values, design.metric)
            for offset in range(0, len(values), step):
                first = start + offset
                with part.naming_errors(first):
                    rows = finite_singles(values[offset : offset + step], "rows")
                run = names[first : first + len(rows)]
                yield part, first, rows, list(run) if isinstance(run, range) else run.tolist()


@task
def build(design: Design, additions: Sequence[Addition], sample: list[Host] | None) -> Shard:
    if design.kind == "flat":
        empty = _core.Index.flat([], design.dim, design.metric)
        return update(Shard(design, empty), None, additions)
    builder, added = design.builder(), 0
    for part, first, rows, names in _blocks(design, additions):
        # A builder counts the row of an error from the first that it was given.
        with part.naming_errors(first - added):
            builder.add(rows, list(range(added, added + len(rows))) if design.is_keyed else names)
        added += len(rows)
    if sample is not None:
        builder.sample_queries(singles(received(sample)))
    core = builder.build(lambda share: None)
    if design.is_keyed:
        core.label_all([str(key) for _, _, keys in additions for key in keys])
    return Shard(design, core)


@task
def update(shard: Shard, removed: list[Host] | None, additions: Sequence[Addition]) -> Shard:
    core = shard.core.copy()
    if removed is not None:
        core.remove(received(removed).tolist())
    for part, first, rows, names in _blocks(shard.design, additions):
        with part.naming_errors(first):
            core.add(rows, names, False)
    return Shard(shard.design, core)


def held(shard: Shard, wanted: Sequence[Host]) -> Host:
    """Those of the `wanted` names that the shard has."""
    snapshot = shard.core.snapshot()
    found = (names[numpy.array(snapshot.contains(names.tolist()), bool)] for names in wanted)
    return numpy.concatenate(list(found))


def rows_named(shard: Shard, wanted: Sequence[Host]) -> tuple[Host, Host]:
    """Those of the `wanted` names that the shard has, and their rows."""
    names = held(shard, wanted)
    return names, numpy.asarray(shard.core.snapshot().rows(names.tolist()))


class Effort(NamedTuple):
    """How hard to search: at a `width` if there is one, and else for a `recall` of each shard's."""

    recall: float = 1.0
    width: int | None = None
    #: The numbers of the queries that it is for, unless it is for all.
    queries: Host | None = None


@task
def search(
    shard: Shard,
    number: int,
    sent: list[Host],
    k: int,
    only: list[Host] | None,
    efforts: Sequence[Effort],
) -> list[Hits]:
    """The hits of the shard with that `number`, for each of the `efforts`."""
    snapshot, queries, found = shard.core.snapshot(), singles(received(sent)), []
    allowed = None if only is None else received(only).tolist()
    for effort in efforts:
        asked = queries if effort.queries is None else queries[effort.queries]
        params = snapshot.params(effort.recall, effort.width, allowed)
        ids, distances = map(numpy.asarray, snapshot.search(asked, 0, k, params))
        if shard.design.is_keyed:
            keys = numpy.array(snapshot.labels(ids.ravel().tolist()), object).reshape(ids.shape)
            found.append(Hits(distances, ids + numpy.uint64(number << _NUMBER_BITS), keys))
        else:
            found.append(Hits(distances, ids))
    return found


def merge_each(k: int, *shards: list[Hits]) -> list[Hits]:
    return [merge(k, *of_one_effort) for of_one_effort in zip(*shards, strict=True)]


# The shards that this process has saved and still has, by their files. Loading one takes no time.
_just_saved: weakref.WeakValueDictionary[str, Shard] = weakref.WeakValueDictionary()


@task
def save(shard: Shard, path: str) -> int:
    """Gives the size of the file."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shard.core.snapshot().save(path)
    if shard.design.kind != "ivf":  # That one is better loaded, since its scratch file then goes.
        _just_saved[path] = shard
    return Path(path).stat().st_size


@task
def load(design: Design, path: str, rows: int) -> Shard:
    saved = _just_saved.pop(path, None)
    core = _core.Index.load(path) if saved is None else saved.core
    snapshot = core.snapshot()
    found = core.kind, snapshot.metric, len(snapshot), snapshot.dim
    expected = design.kind, design.metric, rows, design.dim
    if found != expected:
        form = "a {} index by {}, of {} rows of {}".format
        raise ValueError(f"{path} is {form(*found)}, and its manifest says {form(*expected)}")
    return Shard(design, core, path)
