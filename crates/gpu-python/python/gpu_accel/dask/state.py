"""What the client knows of a sharded index."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from distributed import Client, Future

from .shard import ShardConfig
from .tasks import holders


@dataclass(frozen=True)
class ShardHandle:
    """The client's reference to a shard on a worker."""

    future: Future
    rows: int
    #: The file that holds exactly this shard, if one does.
    path: Path | None = None


@dataclass(frozen=True)
class IndexState:
    """The whole index at one moment. An update makes a new state, and then swaps it in."""

    config: ShardConfig
    shards: Sequence[ShardHandle] = ()
    next_id: int = 0
    column_names: list[str] | None = None

    def __len__(self) -> int:
        return sum(handle.rows for handle in self.shards)

    def workers(self, client: Client) -> list[str | None]:
        """The worker that has each shard now. It waits for any shard that is being recomputed."""
        return holders(client, [handle.future for handle in self.shards])
