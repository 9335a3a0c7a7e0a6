"""A saved index: a folder of ordinary index files, and a manifest that says which belong together.

A save writes its shards under new names, and then replaces the manifest. That is the one step at
which the folder changes from the old index to the new. These functions run on workers.
"""

import json
import os
import re
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import locket

from .shard import KINDS

_NAME = "manifest.json"
_FORMAT = "gpu-accel sharded index"
_VERSION = 1
_SHARD_NAME = re.compile(r"shard-[0-9a-f]{32}\.index")


@dataclass(frozen=True)
class ShardFile:
    name: str
    rows: int
    bytes: int


@dataclass(frozen=True)
class Manifest:
    #: Different for every save.
    save_id: str
    kind: str
    metric: str
    dim: int
    is_keyed: bool
    seed: int
    half: bool
    next_id: int
    column_names: list[str] | None
    shards: list[ShardFile]


def new_shard_name() -> str:
    return f"shard-{uuid.uuid4().hex}.index"


def read(folder: str) -> Manifest:
    path = Path(folder, _NAME)
    data = path.read_bytes()
    try:
        fields = json.loads(data)
        if fields.pop("format") != _FORMAT:
            raise ValueError("it is of another format")
        if (version := fields.pop("version")) != _VERSION:
            raise ValueError(f"it is of version {version}, and this release reads {_VERSION}")
        shards = [_checked(ShardFile(**shard)) for shard in fields.pop("shards")]
        manifest: Manifest = _checked(Manifest(**fields, shards=shards))
        if manifest.kind not in KINDS or manifest.dim < 1:
            raise ValueError(f"there is no {manifest.kind!r} index of {manifest.dim} dimensions")
        names = [shard.name for shard in shards]
        for name in names:
            if not _SHARD_NAME.fullmatch(name) or names.count(name) > 1:
                raise ValueError(f"{name!r} is not the name of one shard")
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not the manifest of a sharded index: {cause}") from None
    return manifest


def _checked(record: Any) -> Any:
    for name, wanted in type(record).__annotations__.items():
        value = getattr(record, name)
        if wanted in (str, int, bool) and (
            type(value) is not wanted or (wanted is int and value < 0)
        ):
            raise ValueError(f"its {name} is {value!r}")
    return record


def read_if_there(folder: str) -> Manifest | None:
    return read(folder) if Path(folder, _NAME).exists() else None


def intact_shards(folder: str, manifest: Manifest) -> list[ShardFile]:
    """Those whose files are there, at their full size."""
    paths = {shard: Path(folder, shard.name) for shard in manifest.shards}
    return [x for x, path in paths.items() if path.exists() and path.stat().st_size == x.bytes]


def replace(folder: str, old: Manifest | None, new: Manifest) -> None:
    """Puts `new` in the place of `old` only, since a worker that was cut off may run this late."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        present = read_if_there(folder)
        if present == new:
            return
        if present != old:
            raise RuntimeError(f"another index was saved in {folder} during this save")
        missing = set(new.shards) - set(intact_shards(folder, new))
        if missing:
            shard = missing.pop()
            raise RuntimeError(
                f"{Path(folder, shard.name)} was written, and is not there: all workers must share "
                "the folder, and only one index be saved in it at a time"
            )
        temporary = Path(folder, f".{_NAME}.new")
        with temporary.open("w", encoding="utf-8") as file:
            json.dump({"format": _FORMAT, "version": _VERSION, **asdict(new)}, file, indent=2)
            file.write("\n")
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(Path(folder, _NAME))
        if os.name == "posix":
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def remove_other_shards(folder: str, manifest: Manifest) -> None:
    """Deletes the shards of earlier saves, and of those that failed."""
    with _locked(folder):
        if read(folder) != manifest:
            return
        kept = {shard.name for shard in manifest.shards}
        for path in Path(folder).iterdir():
            if _SHARD_NAME.fullmatch(path.name) and path.name not in kept:
                path.unlink(missing_ok=True)


def _locked(folder: str) -> Any:
    return locket.lock_file(str(Path(folder, ".lock")))
