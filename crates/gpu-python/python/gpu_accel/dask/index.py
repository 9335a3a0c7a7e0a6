"""An index whose shards are on many workers."""

import functools
import operator
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import dask
import numpy
from distributed import Client, Future

from .._search import FlatIndex
from .._search.indexes import File, checked_width
from .._search.names import check_new_names, in_order, is_single, lookup_names
from .._search.rows import Host, as_float32, checked_count
from .._typing import ArrayLike
from . import manifest, placement, shard, storage
from .hits import Hits, as_result, checked_queries, no_hits
from .names import PartNames, as_vector, described, names_of
from .parts import Rows, Source, absolute, rows_of
from .recall import Calibrations
from .shard import KINDS, SearchParams, ShardConfig
from .state import IndexState, ShardHandle
from .tasks import (
    Pinning,
    current_client,
    holders,
    memory_limits,
    merged_as_tree,
    pinned_key,
    prefer_worker,
    run,
    send,
    submit,
    submit_pinned,
)

# The client merges the hits of this many shards itself, which saves a task and a transfer.
_MERGED_ON_CLIENT = 4


class ShardedIndex:
    """Rows under ids or string keys, in shards that are ordinary indexes on a cluster's workers.

    Any number of threads may use one, and a search sees each update whole or not at all. A lost
    shard is made again from the last folder that the index was saved in or loaded from, or else
    from its rows, and from the updates since.
    """

    def __init__(self, client: Client, state: IndexState, shard_count: int | None = None) -> None:
        if not isinstance(state, IndexState):
            raise TypeError("a sharded index comes from ShardedIndex.build or ShardedIndex.load")
        self._client = client
        self._state = state
        self._shard_count = shard_count
        client.register_plugin(Pinning())
        self._write_lock = threading.Lock()
        self._calibrations = Calibrations()
        #: For each folder, the saves in it that this index descends from.
        self._saves: dict[str, set[str]] = {}

    @classmethod
    def build(
        cls,
        rows: Source,
        metric: str = "l2",
        kind: str = "graph",
        ids: Any = None,
        queries: ArrayLike = None,
        *,
        shards: int | None = None,
        column: str | None = None,
        key_column: str | None = None,
        seed: int = 0,
        half: bool = False,
        scratch_folder: File | None = None,
    ) -> Self:
        """An index of the `kind` `graph`, `ivf` or `flat`, built where the `rows` are.

        `rows`, `column` and `key_column` are as for `knn`. `ids` may be integers or strings, in a
        Dask array or a sequence. The other options are those of `GraphIndex` and `IvfIndex`.

        By default there is a shard for each worker, or more if one would take too much memory. A
        file goes into one shard whole, so there are no more `shards` than files.
        """
        if kind not in KINDS:
            raise ValueError(f"the kind is {kind!r}, and must be one of {', '.join(KINDS)}")
        if kind != "ivf" and (half or scratch_folder is not None):
            raise TypeError(f"half and scratch_folder are not options of a {kind} index")
        if shards is not None and operator.index(shards) < 1:
            raise ValueError(f"shards is {shards}, and must be at least 1")
        scratch = None if scratch_folder is None else absolute(scratch_folder)
        metric = FlatIndex.build(numpy.zeros((0, 1)), metric).metric
        config = ShardConfig(
            kind,
            metric,
            dim=0,
            is_keyed=False,
            seed=operator.index(seed),
            half=bool(half),
            scratch_folder=scratch,
        )
        config.builder()  # This refuses bad settings, before any worker can.

        client = current_client()
        fewest = shards or len(memory_limits(client))
        data = rows_of(
            client, rows, "rows", column=column, key_column=key_column, fewest_chunks=fewest
        )
        if data.dim == 0:
            raise ValueError("the rows have no values")
        sample = None if queries is None else send(client, checked_queries(queries, data.dim))
        state = IndexState(replace(config, dim=data.dim), column_names=data.column_names)
        index = cls(client, state, shards)
        index._insert(data, ids, may_replace=False, sample=sample)
        return index

    def __len__(self) -> int:
        return len(self._state)

    def __contains__(self, name: object) -> bool:
        state = self._state
        try:
            names = _lookup_names(state, [name])
        except (TypeError, ValueError):
            return False
        present = self._on_each_shard(state, shard.names_present, [names])
        return any(len(in_shard) > 0 for in_shard in present)

    def __repr__(self) -> str:
        return (
            f"<ShardedIndex of {len(self)} rows of {self.dim}, by {self.metric}; "
            f"{self.kind} shards: {len(self.shard_sizes)}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a ShardedIndex lives on its cluster, and cannot be pickled; save it")

    @property
    def dim(self) -> int:
        """The length of a row."""
        return self._state.config.dim

    @property
    def metric(self) -> str:
        """`l2`, `cosine` or `ip`."""
        return self._state.config.metric

    @property
    def kind(self) -> str:
        """`graph`, `ivf` or `flat`."""
        return self._state.config.kind

    @property
    def shard_sizes(self) -> list[int]:
        """The number of rows in each shard."""
        return [handle.rows for handle in self._state.shards]

    def _on_each_shard(
        self, state: IndexState, function: Callable[..., Any], *arguments: Any
    ) -> list[Any]:
        """The results of `function(shard, *arguments)` for all the shards."""
        client = self._client
        futures = [
            submit_pinned(client, worker, function, handle.future, *arguments)
            for worker, handle in zip(state.workers(client), state.shards, strict=True)
        ]
        results: list[Any] = client.gather(futures)
        return results

    def search(
        self,
        queries: ArrayLike,
        k: int,
        recall: float = 0.95,
        only: Any = None,
        *,
        ef: int | None = None,
        probes: int | None = None,
    ) -> tuple[Any, Any]:
        """For each query, the ids of the `k` nearest rows, nearest first, and their true distances.

        It finds the share `recall` of the true neighbours in the whole index, on average over the
        queries that it is asked. In place of that, `ef` or `probes` sets the width in each shard.
        With `only`, just those ids or keys are searched.
        """
        client = self._client
        state = self._state
        count = checked_count(k)
        width = checked_width(self.kind, ef, probes)
        if not 0 < recall <= 1:
            raise ValueError(f"the recall is {recall}, and must be above 0 and at most 1")
        asked = as_float32(checked_queries(queries, self.dim))
        allowed = None if only is None else _lookup_names(state, only)
        if not state.shards:
            return as_result(no_hits(len(asked)), queries)
        sent_only = None if allowed is None else send(client, allowed)

        def search(batch: Host, all_params: Sequence[SearchParams]) -> list[Hits]:
            sent = send(client, batch)
            workers = state.workers(client)
            found = []
            for number, (worker, handle) in enumerate(zip(workers, state.shards, strict=True)):
                arguments = handle.future, number, sent, count, sent_only, all_params
                found.append(submit_pinned(client, worker, shard.search, *arguments))
            if len(found) <= _MERGED_ON_CLIENT:
                return shard.merge_each(count, *client.gather(found))
            whole = merged_as_tree(
                functools.partial(submit, client, shard.merge_each, count), found
            )
            return whole.result()  # type: ignore[no-any-return]

        if width is not None or self.kind == "flat" or len(state.shards) == 1 or len(asked) == 0:
            return as_result(search(asked, [SearchParams(recall, width)])[0], queries)
        filter_hash = None if allowed is None else hash(tuple(allowed.tolist()))
        first_width = count if self.kind == "graph" else 1
        calibration = self._calibrations.of(recall, first_width, (count, filter_hash))
        return as_result(calibration.search(search, asked, len(state.shards)), queries)

    def get(self, ids: Any) -> Host:
        """The rows with those ids or keys, as they were added."""
        state = self._state
        names = _lookup_names(state, in_order(ids))
        found = self._on_each_shard(state, shard.rows_named, send(self._client, names))
        by_name: dict[int | str, Host] = {}
        for shard_names, shard_rows in found:
            by_name.update(zip(shard_names.tolist(), shard_rows, strict=True))
        _expect_all(names, by_name)
        rows = numpy.array([by_name[name] for name in names.tolist()], numpy.float32)
        return rows[0] if is_single(ids) else rows.reshape(len(names), self.dim)

    def add(
        self,
        rows: Source,
        ids: Any = None,
        *,
        column: str | None = None,
        key_column: str | None = None,
    ) -> range | None:
        """Adds rows, which are as for `build`, under new ids or keys. If they come with none, they
        follow the highest id, and it gives those. After an error, none has been added."""
        return self._insert(self._rows(rows, column, key_column), ids, may_replace=False)

    def upsert(
        self,
        rows: Source,
        ids: Any = None,
        *,
        column: str | None = None,
        key_column: str | None = None,
    ) -> range | None:
        """Adds rows in place of any that have their ids or keys."""
        return self._insert(self._rows(rows, column, key_column), ids, may_replace=True)

    def remove(self, ids: Any) -> None:
        """Removes the rows with those ids or keys. If one is not there, none is removed."""
        with self._write_lock:
            state = self._state
            names = numpy.unique(_lookup_names(state, ids))
            present = self._on_each_shard(state, shard.names_present, send(self._client, names))
            _expect_all(names, {name for in_shard in present for name in in_shard.tolist()})
            workers = state.workers(self._client)
            shards = [
                self._updated(handle, worker, removed, [])
                for handle, worker, removed in zip(state.shards, workers, present, strict=True)
            ]
            self._commit(state, shards)

    def _rows(self, source: Source, column: str | None, key_column: str | None) -> Rows:
        matching = self._state.column_names
        rows = rows_of(
            self._client, source, "rows", column=column, key_column=key_column, matching=matching
        )
        if rows.dim != self.dim:
            raise ValueError(
                f"the rows have {rows.dim} values each, and the index's have {self.dim}"
            )
        return rows

    def _insert(self, rows: Rows, ids: Any, may_replace: bool, sample: Any = None) -> range | None:
        with self._write_lock:
            state = self._state
            names = names_of(self._client, rows, ids, state.next_id)
            if not rows.parts:
                return names.numbered
            check_new_names(state, state.config.is_keyed, names.are_keys)
            config = replace(state.config, is_keyed=names.are_keys)
            replaced = self._replaced(state, names, may_replace)

            # This is asked again after `_replaced`, during which a worker may have been lost.
            workers = state.workers(self._client)
            workers += self._workers_for_new_shards(state, rows, workers)
            sizes = [*self.shard_sizes, *[0] * (len(workers) - len(state.shards))]
            parts = zip(rows.parts, placement.chunk_holders(self._client, rows), strict=True)
            assignments = placement.assign_parts(
                [(part.count, holder) for part, holder in parts],
                list(zip(sizes, workers, strict=True)),
            )

            shards = []
            for number, (worker, assigned) in enumerate(zip(workers, assignments, strict=True)):
                additions = [(rows.parts[x], rows.chunks[x], names.of_parts[x]) for x in assigned]
                if number < len(state.shards):
                    shards.append(
                        self._updated(state.shards[number], worker, replaced[number], additions)
                    )
                elif additions:
                    future = self._compute(worker, shard.build, config, additions, sample)
                    shards.append(ShardHandle(future, _row_count(additions)))
            self._commit(replace(state, config=config, next_id=names.next_id), shards)
            return names.numbered

    def _replaced(self, state: IndexState, names: PartNames, may_replace: bool) -> list[Host]:
        """For each shard, those of the `names` that it has."""
        if names.numbered is not None:
            return [numpy.empty(0) for _ in state.shards]
        present: list[Host] = self._on_each_shard(state, shard.names_present, names.of_parts)
        for in_shard in present:
            if len(in_shard) and not may_replace:
                raise ValueError(
                    f"{described(in_shard.item(0))} is in the index already: "
                    "use `upsert` to replace its row"
                )
        return present

    def _workers_for_new_shards(
        self, state: IndexState, rows: Rows, workers: list[str | None]
    ) -> list[str]:
        # Every shard adds to the cost of a search, so a few rows get none of their own.
        if 2 * len(rows) * len(state.shards) < len(state):
            return []
        memory = memory_limits(self._client)
        wanted = self._shard_count or placement.shard_count(state.config, len(state), rows, memory)
        return placement.spread([1] * (wanted - len(state.shards)), list(memory), workers)

    def _updated(
        self,
        handle: ShardHandle,
        worker: str | None,
        removed: Host,
        additions: list[shard.Addition],
    ) -> ShardHandle:
        if len(removed) == 0 and not additions:
            return handle
        sent = send(self._client, removed) if len(removed) else None
        future = self._compute(worker, shard.update, handle.future, sent, additions)
        return ShardHandle(future, handle.rows - len(removed) + _row_count(additions))

    def _compute(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Future:
        """Like `submit_pinned`, but takes chunks too. Lazy ones are computed on that worker."""
        call = dask.delayed(function)(*arguments, dask_key_name=pinned_key())
        return self._client.compute(call, **prefer_worker(worker))

    def _commit(self, state: IndexState, shards: list[ShardHandle]) -> None:
        """Swaps in `shards` once all are computed. After an error the index is as it was."""
        kept = [handle for handle in shards if handle.rows > 0]
        holders(self._client, [handle.future for handle in kept])
        self._state = replace(state, shards=kept)

    def save(self, folder: File) -> None:
        """Writes the index into a folder that all the workers share. A crash leaves the old index
        there, or the new. Only the shards that have changed since they were there are written."""
        client = self._client
        where = absolute(folder)
        with self._write_lock:
            state = self._state
            saved, shards = storage.save(client, state, where, self._saves)
            self._commit(state, shards)
            run(client, manifest.remove_other_shards, where, saved)

    @classmethod
    def load(cls, folder: File, *, scratch_folder: File | None = None) -> Self:
        """Opens a saved index, on a cluster of any size. Damage is an error."""
        client = current_client()
        where = absolute(folder)
        scratch = None if scratch_folder is None else absolute(scratch_folder)
        saved = run(client, manifest.read, where)
        while True:
            state = storage.state_without_shards(saved, scratch)
            index = cls(client, state)
            index._saves[where] = {saved.save_id}
            try:
                index._commit(state, storage.load_shards(client, state.config, where, saved.shards))
            except FileNotFoundError:
                # A save that has come in between has deleted the files of this one.
                earlier, saved = saved, run(client, manifest.read, where)
                if saved == earlier:
                    raise
            else:
                return index


def _lookup_names(state: IndexState, given: Any) -> Host:
    return as_vector(lookup_names(state, state.config.is_keyed, given))


def _row_count(additions: list[shard.Addition]) -> int:
    return sum(part.count for part, _, _ in additions)


def _expect_all(names: Host, present: Any) -> None:
    for name in names.tolist():
        if name not in present:
            raise KeyError(f"{described(name)} is not in the index")
