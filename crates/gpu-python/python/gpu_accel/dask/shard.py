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
from .._search.rows import Host, as_float32
from .hits import Hits, merge
from .parts import Part
from .tasks import received, task

KINDS: dict[str, type[Index]] = {"flat": FlatIndex, "graph": GraphIndex, "ivf": IvfIndex}

# Rows with keys are numbered within their shard, by fewer bits than this.
_NUMBER_BITS = 40

#: A part, its chunk, and its rows' names.
Addition = tuple[Part, Any, Host | range]


@dataclass(frozen=True)
class ShardConfig:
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

    def __init__(self, config: ShardConfig, core: _core.Index, path: str | None = None) -> None:
        self.config = config
        self.core = core
        self.path = path

    def __sizeof__(self) -> int:
        return len(self.core.snapshot()) * self.config.bytes_per_row

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path is not None and self.config.kind == "ivf":
            # Its rows are not in memory, and may be too many to be.
            return load, (self.config, self.path, len(self.core.snapshot()))
        return _unpickle, (self.config, KINDS[self.config.kind](self.core, self.config.is_keyed))


def _unpickle(config: ShardConfig, index: Index) -> Shard:
    return Shard(config, index._core)


def _blocks(
    config: ShardConfig, additions: Sequence[Addition]
) -> Iterator[tuple[Part, int, Host, Any]]:
    """Checked rows of `float32`, each with their part, their first row in it, and their names."""
    for part, chunk, names in additions:
        for first, rows in part.float32_blocks(chunk, config.metric):
            in_block = names[first : first + len(rows)]
            listed = list(in_block) if isinstance(in_block, range) else in_block.tolist()
            yield part, first, rows, listed


@task
def build(config: ShardConfig, additions: Sequence[Addition], sample: list[Host] | None) -> Shard:
    if config.kind == "flat":
        empty = _core.Index.flat([], config.dim, config.metric)
        return update(Shard(config, empty), None, additions)
    builder = config.builder()
    added = 0
    for part, first, rows, names in _blocks(config, additions):
        ids = list(range(added, added + len(rows))) if config.is_keyed else names
        # A builder counts the row of an error from the first that it was given.
        with part.naming_errors(first - added):
            builder.add(rows, ids)
        added += len(rows)
    if sample is not None:
        builder.sample_queries(as_float32(received(sample)))
    core = builder.build(lambda share: None)
    if config.is_keyed:
        core.label_all([str(key) for _, _, keys in additions for key in keys])
    return Shard(config, core)


@task
def update(shard: Shard, removed: list[Host] | None, additions: Sequence[Addition]) -> Shard:
    core = shard.core.copy()
    if removed is not None:
        core.remove(received(removed).tolist())
    for part, first, rows, names in _blocks(shard.config, additions):
        with part.naming_errors(first):
            core.add(rows, names, False)
    return Shard(shard.config, core)


def names_present(shard: Shard, wanted: Sequence[Host]) -> Host:
    """Those of the `wanted` names that the shard has."""
    snapshot = shard.core.snapshot()
    found = (names[numpy.array(snapshot.contains(names.tolist()), bool)] for names in wanted)
    return numpy.concatenate(list(found))


def rows_named(shard: Shard, wanted: Sequence[Host]) -> tuple[Host, Host]:
    """Those of the `wanted` names that the shard has, and their rows."""
    names = names_present(shard, wanted)
    return names, numpy.asarray(shard.core.snapshot().rows(names.tolist()))


class SearchParams(NamedTuple):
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
    all_params: Sequence[SearchParams],
) -> list[Hits]:
    """The hits of the shard with that `number`, for each of `all_params`."""
    snapshot = shard.core.snapshot()
    queries = as_float32(received(sent))
    found = []
    allowed = None if only is None else received(only).tolist()
    for params in all_params:
        asked = queries if params.queries is None else queries[params.queries]
        core_params = snapshot.params(params.recall, params.width, allowed)
        ids, distances = map(numpy.asarray, snapshot.search(asked, 0, k, core_params))
        if shard.config.is_keyed:
            keys = numpy.array(snapshot.labels(ids.ravel().tolist()), object).reshape(ids.shape)
            found.append(Hits(distances, ids + numpy.uint64(number << _NUMBER_BITS), keys))
        else:
            found.append(Hits(distances, ids))
    return found


def merge_each(k: int, *shards: list[Hits]) -> list[Hits]:
    return [merge(k, *hits) for hits in zip(*shards, strict=True)]


# The shards that this process has saved and still has, by their files. Loading one takes no time.
_just_saved: weakref.WeakValueDictionary[str, Shard] = weakref.WeakValueDictionary()


@task
def save(shard: Shard, path: str) -> int:
    """Gives the size of the file."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shard.core.snapshot().save(path)
    if shard.config.kind != "ivf":  # That one is better loaded, since its scratch file then goes.
        _just_saved[path] = shard
    return Path(path).stat().st_size


@task
def load(config: ShardConfig, path: str, rows: int) -> Shard:
    saved = _just_saved.pop(path, None)
    core = _core.Index.load(path) if saved is None else saved.core
    snapshot = core.snapshot()
    found = core.kind, snapshot.metric, len(snapshot), snapshot.dim
    expected = config.kind, config.metric, rows, config.dim
    if found != expected:
        form = "a {} index by {}, of {} rows of {}".format
        raise ValueError(f"{path} is {form(*found)}, and its manifest says {form(*expected)}")
    return Shard(config, core, path)
