"""The client's side of saving and loading an index. The workers read and write the files."""

import uuid
from pathlib import Path

from distributed import Client

from . import manifest, placement, shard
from .manifest import Manifest, ShardFile
from .shard import ShardConfig
from .state import IndexState, ShardHandle
from .tasks import memory_limits, run, submit_pinned


def save(
    client: Client, state: IndexState, folder: str, known_saves: dict[str, set[str]]
) -> tuple[Manifest, list[ShardHandle]]:
    """Writes the changed shards and then the manifest. Returns that, and the shards as loaded
    from their files, so that Dask can forget how they were made.

    `known_saves` has, for each folder, the ids of the saves that this index may overwrite. This
    save is recorded there.
    """
    old = run(client, manifest.read_if_there, folder)
    if old is not None and folder in known_saves and old.save_id not in known_saves[folder]:
        raise RuntimeError(
            f"another index has been saved in {folder} since this one was there, and "
            "would be lost; load it, or save elsewhere"
        )
    workers = state.workers(client)
    files = _write_shards(client, state, workers, folder, old)
    new = _manifest_of(state, files)
    # If the next step raises, the folder may hold either manifest.
    known_saves[folder] = {new.save_id} if old is None else {new.save_id, old.save_id}
    run(client, manifest.replace, folder, old, new)

    shards = []
    for handle, file, worker in zip(state.shards, files, workers, strict=True):
        if handle.path == Path(folder, file.name):
            shards.append(handle)
        else:
            shards.append(_load_shard(client, state.config, folder, file, worker))
    return new, shards


def _write_shards(
    client: Client, state: IndexState, workers: list[str | None], folder: str, old: Manifest | None
) -> list[ShardFile]:
    """A file for each shard. One that is in the folder already is not written again."""
    present: dict[Path | None, ShardFile] = {}
    if old is not None:
        intact = run(client, manifest.intact_shards, folder, old)
        present = {Path(folder, file.name): file for file in intact}
    names, sizes = [], []
    for handle, worker in zip(state.shards, workers, strict=True):
        if file := present.get(handle.path):
            names.append(file.name)
            sizes.append(file.bytes)
        else:
            name = manifest.new_shard_name()
            path = str(Path(folder, name))
            names.append(name)
            sizes.append(submit_pinned(client, worker, shard.save, handle.future, path))
    written = zip(names, state.shards, client.gather(sizes), strict=True)
    return [ShardFile(name, handle.rows, size) for name, handle, size in written]


def _manifest_of(state: IndexState, files: list[ShardFile]) -> Manifest:
    config = state.config
    return Manifest(
        save_id=uuid.uuid4().hex,
        kind=config.kind,
        metric=config.metric,
        dim=config.dim,
        is_keyed=config.is_keyed,
        seed=config.seed,
        half=config.half,
        next_id=state.next_id,
        column_names=state.column_names,
        shards=files,
    )


def state_without_shards(saved: Manifest, scratch_folder: str | None) -> IndexState:
    config = ShardConfig(
        kind=saved.kind,
        metric=saved.metric,
        dim=saved.dim,
        is_keyed=saved.is_keyed,
        seed=saved.seed,
        half=saved.half,
        scratch_folder=scratch_folder,
    )
    return IndexState(config, (), saved.next_id, saved.column_names)


def load_shards(
    client: Client, config: ShardConfig, folder: str, files: list[ShardFile]
) -> list[ShardHandle]:
    """Starts to load the `files`, spread over the workers by their sizes."""
    workers = placement.spread([file.bytes for file in files], list(memory_limits(client)))
    return [
        _load_shard(client, config, folder, file, worker)
        for file, worker in zip(files, workers, strict=True)
    ]


def _load_shard(
    client: Client, config: ShardConfig, folder: str, file: ShardFile, worker: str | None
) -> ShardHandle:
    path = Path(folder, file.name)
    future = submit_pinned(client, worker, shard.load, config, str(path), file.rows)
    return ShardHandle(future, file.rows, path)
