"""How many shards there are, and which rows go into which."""

import collections
import math
from collections.abc import Sequence

from distributed import Client, futures_of

from .parts import Rows
from .shard import ShardConfig
from .tasks import holders

# A shard may take this share of a worker's memory, and so may the chunks that it is built from.
_MEMORY_SHARE = 1 / 4
# A chunk stays on its worker unless that would make a shard this much larger than the mean.
_IMBALANCE = 1.1


def shard_count(config: ShardConfig, old_rows: int, rows: Rows, memory: dict[str, int]) -> int:
    """One for each worker, or as many for each as keep the shards small beside its `memory`."""
    needed = (old_rows + len(rows)) * config.bytes_per_row
    if rows.array is not None:
        needed = max(needed, rows.array.nbytes)
    limit = min(filter(None, memory.values()), default=math.inf)
    return len(memory) * max(math.ceil(needed / (len(memory) * limit * _MEMORY_SHARE)), 1)


def spread(
    sizes: Sequence[int], workers: Sequence[str], taken: Sequence[str | None] = ()
) -> list[str]:
    """A worker for each shard, so that their `sizes` balance. Each of `taken` has a size of 1."""
    loads = collections.Counter(taken)
    chosen = [""] * len(sizes)
    for shard in sorted(range(len(sizes)), key=lambda shard: -sizes[shard]):
        chosen[shard] = min(workers, key=loads.__getitem__)
        loads[chosen[shard]] += sizes[shard]
    return chosen


def chunk_holders(client: Client, rows: Rows) -> list[str | None]:
    """For each part, the worker that has its chunk already, if one does."""
    persisted = {} if rows.array is None else {x.key: x for x in futures_of(rows.array)}
    futures = [persisted.get(getattr(chunk, "key", None)) for chunk in rows.chunks]
    found = iter(holders(client, [future for future in futures if future is not None]))
    return [None if future is None else next(found) for future in futures]


def assign_parts(
    parts: Sequence[tuple[int, str | None]], shards: Sequence[tuple[int, str | None]]
) -> list[list[int]]:
    """For each shard, the numbers of the parts that it is to take. Both are given as their rows and
    their workers. A part stays on its worker where it can, and else goes to the smallest shard."""
    sizes = [rows for rows, _ in shards]
    max_size = _IMBALANCE * (sum(sizes) + sum(rows for rows, _ in parts)) / len(shards)
    assignments: list[list[int]] = [[] for _ in shards]

    def give(part: int, candidates: Sequence[int]) -> None:
        shard = min(candidates, key=sizes.__getitem__)
        assignments[shard].append(part)
        sizes[shard] += parts[part][0]

    moving = []
    for part, (rows, worker) in enumerate(parts):
        local = [shard for shard, (_, holder) in enumerate(shards) if worker and holder == worker]
        with_room = [shard for shard in local if sizes[shard] + rows / 2 <= max_size]
        if with_room:
            give(part, with_room)
        else:
            moving.append(part)
    for part in sorted(moving, key=lambda part: -parts[part][0]):
        give(part, range(len(shards)))
    return [sorted(assigned) for assigned in assignments]
