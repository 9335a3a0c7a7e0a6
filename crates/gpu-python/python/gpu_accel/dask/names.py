"""The ids or keys of rows that are to go into an index. They stay on the workers, as the rows do.

Names are a vector of `uint64`, or one of `str` objects.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy
from distributed import Client, Future

from .._search.names import Names, are_keys, checked_names, in_order
from .._search.rows import Host
from .parts import FilePart, Part, Rows, as_dask_array, chunks_like
from .tasks import received, send, submit

# One task looks for repeats among about this many names.
_NAMES_PER_BUCKET = 1 << 24
_ID_LIMIT = 1 << 64


@dataclass(frozen=True)
class PartNames:
    """The names of all the rows of a job, of which no two are the same."""

    #: For each part, a future of its names, or a range of ids.
    of_parts: Sequence[Future | range]
    are_keys: bool
    #: More than any of the ids.
    next_id: int
    #: All the ids, if the rows came with none.
    numbered: range | None = None


def as_names(given: Any) -> Host:
    """Ids or keys, from one of them or from several."""
    return as_vector(checked_names(given))


def as_vector(names: Names) -> Host:
    return numpy.array(names, object if are_keys(names) else numpy.uint64)


def names_of(client: Client, rows: Rows, ids: Any, next_id: int) -> PartNames:
    """The names of `rows`: `ids`, or those in their files, or else numbers from `next_id`."""
    if ids is not None:
        futures = _given(client, rows, ids)
    elif any(isinstance(part, FilePart) and part.has_names for part in rows.parts):
        futures = [submit(client, _from_file, part) for part in rows.parts]
    else:
        numbered = range(next_id, next_id + len(rows))
        if numbered.stop > _ID_LIMIT:
            raise ValueError(f"no {len(rows)} ids follow the highest, {next_id - 1}; give ids")
        ranges = [numbered[part.first : part.first + part.count] for part in rows.parts]
        return PartNames(ranges, False, numbered.stop, numbered)

    if not futures:
        return PartNames([], False, next_id)
    highest = client.gather([submit(client, _highest_id, future) for future in futures])
    for part, its_highest in zip(rows.parts, highest, strict=True):
        if (its_highest is None) != (highest[0] is None):
            raise TypeError(
                f"ids must be all integers or all strings, and those of {rows.parts[0].name} and "
                f"{part.name} differ"
            )
    _expect_no_repeats(client, rows, futures)
    if highest[0] is None:
        return PartNames(futures, True, next_id)
    return PartNames(futures, False, max(next_id, max(highest) + 1))


def _given(client: Client, rows: Rows, ids: Any) -> list[Future]:
    is_distributed = dask.is_dask_collection(ids)
    names = as_dask_array(client, ids, "ids") if is_distributed else as_names(in_order(ids))
    if names.shape != (len(rows),):
        found = f"{len(names)} ids" if names.ndim == 1 else f"ids of the shape {names.shape}"
        raise ValueError(f"there are {len(rows)} rows, and {found}")
    if is_distributed:
        chunks = chunks_like(names, [part.count for part in rows.parts])
        futures: list[Future] = client.compute(
            [dask.delayed(_from_chunk)(*pair) for pair in zip(rows.parts, chunks, strict=True)]
        )
        return futures
    pieces = (send(client, names[part.first : part.first + part.count]) for part in rows.parts)
    return [submit(client, received, sent) for sent in pieces]


def _from_file(part: FilePart) -> Host:
    return part.names(numpy.arange(part.count))


def _from_chunk(part: Part, chunk: Any) -> Host:
    with part.naming_errors():
        return as_names(chunk)


def _highest_id(names: Host) -> int | None:
    return None if names.dtype == object else int(names.max())


def _expect_no_repeats(client: Client, rows: Rows, futures: list[Future]) -> None:
    """Equal names fall into the same bucket, and one task checks each bucket."""
    buckets = len(rows) // _NAMES_PER_BUCKET + 1
    checks = []
    splits = [dask.delayed(_split)(future, buckets) for future in futures]
    for bucket in range(buckets):
        checks.append(dask.delayed(_refuse_repeats)(rows.parts, [x[bucket] for x in splits]))
    client.gather(client.compute(checks))


def _split(names: Host, buckets: int) -> list[tuple[Host, Host]]:
    """For each bucket, its names and their rows."""
    if names.dtype == object:
        digests = (zlib.crc32(key.encode(errors="replace")) for key in names)
        hashes = numpy.fromiter(digests, numpy.uint64)
    else:
        hashes = (names * numpy.uint64(0x9E3779B97F4A7C15)) >> numpy.uint64(32)
    hashes %= numpy.uint64(buckets)
    rows = (numpy.flatnonzero(hashes == bucket) for bucket in range(buckets))
    return [(names[chosen], chosen) for chosen in rows]


def _refuse_repeats(parts: Sequence[Part], pieces: list[tuple[Host, Host]]) -> None:
    names = numpy.sort(numpy.concatenate([names for names, _ in pieces]))
    repeated = names[1:][names[1:] == names[:-1]]
    if len(repeated) == 0:
        return
    name = repeated.item(0)
    one, other, *_ = (
        f"row {part.user_row(row)} in {part.name}"
        for part, (its_names, rows) in zip(parts, pieces, strict=True)
        for row in rows[its_names == name][:2]
    )
    raise ValueError(f"{described(name)} is given twice: for {one}, and for {other}")


def described(name: int | str) -> str:
    return f"the key {name!r}" if isinstance(name, str) else f"the id {name}"
