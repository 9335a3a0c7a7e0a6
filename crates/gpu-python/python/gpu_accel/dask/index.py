"""An index whose shards lie on many workers."""

import functools
import operator
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import dask
import numpy
from distributed import Client, Future

from .._search import FlatIndex
from .._search.indexes import File, checked_width
from .._search.names import in_order, is_single
from .._search.rows import Host, checked_count, singles
from .._typing import ArrayLike
from . import manifest, placement, shard
from .hits import Hits, checked_queries, no_hits, shown
from .manifest import Manifest, ShardFile
from .names import PartNames, as_names, described, names_of
from .parts import Rows, Source, absolute, rows_of
from .recall import Calibrations
from .shard import KINDS, Design, Effort
from .tasks import (
    Pinning,
    current_client,
    holders,
    memory_limits,
    merged_as_tree,
    near,
    pinned_key,
    run,
    send,
    submit,
)

# The client merges the hits of this many shards itself, which saves a task and a transfer.
_MERGED_ON_CLIENT = 4


@dataclass(frozen=True)
class _Handle:
    """What the client knows of a shard."""

    future: Future
    rows: int
    #: The file that holds exactly this shard, if one does.
    path: Path | None = None


@dataclass(frozen=True)
class _State:
    """The whole index at one moment. An update makes another, and then puts it in force."""

    design: Design
    shards: Sequence[_Handle] = ()
    next_id: int = 0
    column_names: list[str] | None = None

    def __len__(self) -> int:
        return sum(handle.rows for handle in self.shards)


class ShardedIndex:
    """Rows under ids or string keys, in shards that are ordinary indexes on a cluster's workers.

    Any number of threads may use one, and a search sees each update whole or not at all. A lost
    shard is made again from the last folder that the index was saved in or loaded from, or else
    from its rows, and from the updates since.
    """

    def __init__(self, client: Client, state: _State, shard_count: int | None = None) -> None:
        if not isinstance(state, _State):
            raise TypeError("a sharded index comes from ShardedIndex.build or ShardedIndex.load")
        self._client, self._state, self._shard_count = client, state, shard_count
        client.register_plugin(Pinning())
        self._writing = threading.Lock()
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
        """An index of the `kind` `graph`, `ivf` or `flat`, built where the `rows` lie.

        `rows`, `column` and `key_column` are as for `knn`. `ids` may be integers or strings, in a
        Dask array or a sequence. The other options are those of `GraphIndex` and `IvfIndex`.

        By default there is a shard for each worker, or more if they would crowd its memory. A file
        goes into one shard whole, so there are no more `shards` than files.
        """
        if kind not in KINDS:
            raise ValueError(f"the kind is {kind!r}, and must be one of {', '.join(KINDS)}")
        if kind != "ivf" and (half or scratch_folder is not None):
            raise TypeError(f"half and scratch_folder are no settings of a {kind} index")
        if shards is not None and operator.index(shards) < 1:
            raise ValueError(f"shards is {shards}, and must be at least 1")
        scratch = None if scratch_folder is None else absolute(scratch_folder)
        metric = FlatIndex.build(numpy.zeros((0, 1)), metric).metric
        design = Design(kind, metric, 0, False, operator.index(seed), bool(half), scratch)
        design.builder()  # This refuses bad settings, before any worker can.

        client = current_client()
        fewest = shards or len(memory_limits(client))
        data = rows_of(
            client, rows, "rows", column=column, key_column=key_column, fewest_chunks=fewest
        )
        if data.dim == 0:
            raise ValueError("the rows have no values")
        sample = None if queries is None else send(client, checked_queries(queries, data.dim))
        state = _State(replace(design, dim=data.dim), column_names=data.column_names)
        index = cls(client, state, shards)
        index._insert(data, ids, may_replace=False, sample=sample)
        return index

    def __len__(self) -> int:
        return len(self._state)

    def __contains__(self, name: object) -> bool:
        state = self._state
        try:
            names = self._own_names(state, [name])
        except (TypeError, ValueError):
            return False
        return any(map(len, self._client.gather(self._on_each(state, shard.held, [names]))))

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
        return self._state.design.dim

    @property
    def metric(self) -> str:
        """`l2`, `cosine` or `ip`."""
        return self._state.design.metric

    @property
    def kind(self) -> str:
        """`graph`, `ivf` or `flat`."""
        return self._state.design.kind

    @property
    def shard_sizes(self) -> list[int]:
        """The number of rows in each shard."""
        return [handle.rows for handle in self._state.shards]

    def _homes(self, state: _State) -> list[str | None]:
        return holders(self._client, [handle.future for handle in state.shards])

    def _submit(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Future:
        return self._client.submit(function, *arguments, key=pinned_key(), **near(worker))

    def _on_each(
        self, state: _State, function: Callable[..., Any], *arguments: Any
    ) -> list[Future]:
        pairs = zip(self._homes(state), state.shards, strict=True)
        return [self._submit(home, function, handle.future, *arguments) for home, handle in pairs]

    def _own_names(self, state: _State, given: Any) -> Host:
        names, is_keyed = as_names(given), state.design.is_keyed
        if len(names) and (names.dtype == object) != is_keyed and len(state) > 0:
            kind = "strings" if is_keyed else "integers"
            raise TypeError(f"the ids of this index are {kind}, unlike {names.item(0)!r}")
        return names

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
        client, state = self._client, self._state
        count, width = checked_count(k), checked_width(self.kind, ef, probes)
        if not 0 < recall <= 1:
            raise ValueError(f"the recall is {recall}, and must be above 0 and at most 1")
        asked = singles(checked_queries(queries, self.dim))
        allowed = None if only is None else self._own_names(state, only)
        if not state.shards:
            return shown(no_hits(len(asked)), queries)
        sent_only = None if allowed is None else send(client, allowed)

        def search(batch: Host, efforts: Sequence[Effort]) -> list[Hits]:
            sent, homes = send(client, batch), self._homes(state)
            found = [
                self._submit(home, shard.search, x.future, number, sent, count, sent_only, efforts)
                for number, (home, x) in enumerate(zip(homes, state.shards, strict=True))
            ]
            if len(found) <= _MERGED_ON_CLIENT:
                return shard.merge_each(count, *client.gather(found))
            whole = merged_as_tree(
                functools.partial(submit, client, shard.merge_each, count), found
            )
            return whole.result()  # type: ignore[no-any-return]

        if width is not None or self.kind == "flat" or len(state.shards) == 1 or len(asked) == 0:
            return shown(search(asked, [Effort(recall, width)])[0], queries)
        details = count, None if allowed is None else hash(tuple(allowed.tolist()))
        calibration = self._calibrations.of(recall, count if self.kind == "graph" else 1, details)
        return shown(calibration.search(search, asked, len(state.shards)), queries)

    def get(self, ids: Any) -> Host:
        """The rows with those ids or keys, as they were added."""
        state = self._state
        names = self._own_names(state, in_order(ids))
        found = self._client.gather(
            self._on_each(state, shard.rows_named, send(self._client, names))
        )
        by_name = {
            name: row for x, rows in found for name, row in zip(x.tolist(), rows, strict=True)
        }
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
        with self._writing:
            state = self._state
            names = numpy.unique(self._own_names(state, ids))
            held = self._client.gather(self._on_each(state, shard.held, send(self._client, names)))
            _expect_all(names, {name for some in held for name in some.tolist()})
            changes = zip(state.shards, self._homes(state), held, strict=True)
            self._commit(state, [self._updated(*change, []) for change in changes])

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
        with self._writing:
            state = self._state
            names = names_of(self._client, rows, ids, state.next_id)
            if not rows.parts:
                return names.numbered
            if names.are_keys != state.design.is_keyed and len(state) > 0:
                wanted = "a string for each row" if state.design.is_keyed else "integers, or None"
                raise TypeError(f"the ids of this index are {wanted}")
            design = replace(state.design, is_keyed=names.are_keys)
            replaced = self._replaced(state, names, may_replace)

            homes = self._homes(state)
            homes += self._homes_of_new_shards(state, rows, homes)
            sizes = [*self.shard_sizes, *[0] * (len(homes) - len(state.shards))]
            parts = zip(rows.parts, placement.chunk_holders(self._client, rows), strict=True)
            hands = placement.deal(
                [(part.count, holder) for part, holder in parts],
                list(zip(sizes, homes, strict=True)),
            )

            shards = []
            for number, (home, hand) in enumerate(zip(homes, hands, strict=True)):
                additions = [(rows.parts[x], rows.chunks[x], names.of_parts[x]) for x in hand]
                if number < len(state.shards):
                    shards.append(
                        self._updated(state.shards[number], home, replaced[number], additions)
                    )
                elif additions:
                    future = self._compute(home, shard.build, design, additions, sample)
                    shards.append(_Handle(future, _count(additions)))
            self._commit(replace(state, design=design, next_id=names.next_id), shards)
            return names.numbered

    def _replaced(self, state: _State, names: PartNames, may_replace: bool) -> list[Host]:
        """For each shard, those of the `names` that it has."""
        if names.numbered is not None:
            return [numpy.empty(0) for _ in state.shards]
        held: list[Host] = self._client.gather(self._on_each(state, shard.held, names.of_parts))
        for some in held:
            if len(some) and not may_replace:
                raise ValueError(
                    f"{described(some.item(0))} is in the index already: "
                    "use `upsert` to replace its row"
                )
        return held

    def _homes_of_new_shards(self, state: _State, rows: Rows, homes: list[str | None]) -> list[str]:
        # Every shard adds to the cost of a search, so a few rows get none of their own.
        if 2 * len(rows) * len(state.shards) < len(state):
            return []
        memory = memory_limits(self._client)
        wanted = self._shard_count or placement.shard_count(state.design, len(state), rows, memory)
        return placement.spread([1] * (wanted - len(state.shards)), list(memory), homes)

    def _updated(
        self, handle: _Handle, home: str | None, removed: Host, additions: list[shard.Addition]
    ) -> _Handle:
        if len(removed) == 0 and not additions:
            return handle
        sent = send(self._client, removed) if len(removed) else None
        future = self._compute(home, shard.update, handle.future, sent, additions)
        return _Handle(future, handle.rows - len(removed) + _count(additions))

    def _compute(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Future:
        """Like `_submit`, with chunks as arguments. Those yet to be made are made there too."""
        call = dask.delayed(function)(*arguments, dask_key_name=pinned_key())
        return self._client.compute(call, **near(worker))

    def _commit(self, state: _State, shards: list[_Handle]) -> None:
        """Puts `shards` in force once they all stand. After an error the index is as it was."""
        kept = [handle for handle in shards if handle.rows > 0]
        holders(self._client, [handle.future for handle in kept])
        self._state = replace(state, shards=kept)

    def save(self, folder: File) -> None:
        """Writes the index into a folder that all the workers share. A crash leaves the old index
        there, or the new. Only the shards that have changed since they were there are written."""
        client, where = self._client, absolute(folder)
        with self._writing:
            state, old = self._state, run(client, manifest.read_if_there, where)
            if old is not None and old.save_id not in self._saves.get(where, {old.save_id}):
                raise RuntimeError(
                    f"another index has been saved in {where} since this one was there, and "
                    "would be lost; load it, or save elsewhere"
                )
            homes = self._homes(state)
            files = self._write_shards(state, homes, where, old)
            design = state.design
            new = Manifest(
                save_id=uuid.uuid4().hex,
                kind=design.kind,
                metric=design.metric,
                dim=design.dim,
                is_keyed=design.is_keyed,
                seed=design.seed,
                half=design.half,
                next_id=state.next_id,
                column_names=state.column_names,
                shards=files,
            )
            self._saves[where] = {new.save_id} if old is None else {new.save_id, old.save_id}
            run(client, manifest.replace, where, old, new)

            # From here on a lost shard is read from its file, and Dask can forget how it was made.
            shards = [
                handle
                if handle.path == Path(where, file.name)
                else self._loaded(design, where, file, home)
                for handle, file, home in zip(state.shards, files, homes, strict=True)
            ]
            self._commit(state, shards)
            run(client, manifest.remove_other_shards, where, new)

    def _write_shards(
        self, state: _State, homes: list[str | None], folder: str, old: Manifest | None
    ) -> list[ShardFile]:
        present: dict[Path | None, ShardFile] = {}
        if old is not None:
            present = {
                Path(folder, file.name): file
                for file in run(self._client, manifest.intact_shards, folder, old)
            }
        names, sizes = [], []
        for handle, home in zip(state.shards, homes, strict=True):
            if file := present.get(handle.path):
                names.append(file.name)
                sizes.append(file.bytes)
            else:
                names.append(manifest.new_shard_name())
                sizes.append(
                    self._submit(home, shard.save, handle.future, str(Path(folder, names[-1])))
                )
        written = zip(names, state.shards, self._client.gather(sizes), strict=True)
        return [ShardFile(name, handle.rows, size) for name, handle, size in written]

    def _loaded(self, design: Design, folder: str, file: ShardFile, worker: str | None) -> _Handle:
        path = Path(folder, file.name)
        return _Handle(
            self._submit(worker, shard.load, design, str(path), file.rows), file.rows, path
        )

    @classmethod
    def load(cls, folder: File, *, scratch_folder: File | None = None) -> Self:
        """Opens a saved index, on a cluster of any size. Damage is an error."""
        client, where = current_client(), absolute(folder)
        scratch = None if scratch_folder is None else absolute(scratch_folder)
        saved = run(client, manifest.read, where)
        while True:
            design = Design(
                saved.kind, saved.metric, saved.dim, saved.is_keyed, saved.seed, saved.half, scratch
            )
            index = cls(client, _State(design, (), saved.next_id, saved.column_names))
            index._saves[where] = {saved.save_id}
            homes = placement.spread([x.bytes for x in saved.shards], list(memory_limits(client)))
            pairs = zip(saved.shards, homes, strict=True)
            try:
                index._commit(index._state, [index._loaded(design, where, *pair) for pair in pairs])
            except FileNotFoundError:
                # A save that has come in between has deleted the files of this one.
                earlier, saved = saved, run(client, manifest.read, where)
                if saved == earlier:
                    raise
            else:
                return index


def _count(additions: list[shard.Addition]) -> int:
    return sum(part.count for part, _, _ in additions)


def _expect_all(names: Host, present: Any) -> None:
    for name in names.tolist():
        if name not in present:
            raise KeyError(f"{described(name)} is not in the index")
