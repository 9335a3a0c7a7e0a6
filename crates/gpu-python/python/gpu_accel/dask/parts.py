"""The rows of a job, as parts that a worker takes one at a time: chunks of an array, or files."""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import dask.array
import numpy
from distributed import Client, futures_of

from .. import _core
from .._search.rows import Host, as_finite_float32, check_float32_precision, matrix
from .tasks import run, submit, task

#: A Dask array, a path or a list of paths that the workers can read, or an array on the client.
Source: TypeAlias = Any

# Rows are read from a file, and converted to float32, this many values at a time.
_BLOCK_VALUES = 1 << 24


@dataclass(frozen=True)
class Part:
    """Consecutive rows. Its tasks are given the chunk that holds them, or None for a file."""

    #: What errors call it.
    name: str
    #: The number of its first row among those of all the parts.
    first: int
    count: int

    def blocks(self, chunk: Any) -> Iterator[tuple[int, Any]]:
        """Its rows, in blocks that fit in memory, each with its offset in the part."""
        if len(chunk) != self.count:
            raise ValueError(f"{self.name} has {len(chunk)} rows, and was declared as {self.count}")
        yield 0, chunk

    def float32_blocks(self, chunk: Any, metric: str) -> Iterator[tuple[int, Host]]:
        """Like `blocks`, as `float32`. Rows must be finite, and keep their neighbours in that."""
        for start, block in self.blocks(chunk):
            with self.naming_errors():
                values = matrix(block, "rows")
                if start == 0:
                    check_float32_precision(values, metric)
            step = _BLOCK_VALUES // max(values.shape[1], 1) + 1
            for offset in range(0, len(values), step):
                first = start + offset
                with self.naming_errors(first):
                    rows = as_finite_float32(values[offset : offset + step], "rows")
                yield first, rows

    def user_row(self, row: int) -> int:
        """The number by which the user knows one of its rows."""
        return self.first + row

    @contextlib.contextmanager
    def naming_errors(self, first: int = 0) -> Iterator[None]:
        """Names the part and the row in an error that counts from the part's row `first`."""
        try:
            yield
        except (ValueError, TypeError) as error:
            text = re.sub(
                r"(?<=\brow )\d+",
                lambda row: str(self.user_row(first + int(row[0]))),
                str(error),
                count=1,
            )
            error.args = (f"{self.name}: {text}",)
            raise


@dataclass(frozen=True)
class FilePart(Part):
    """A file, whose `name` is its path."""

    dim: int
    #: Its size and modification time. A task that is run again must find the same rows.
    stamp: tuple[int, int]
    column: str | None
    key_column: str | None
    #: The columns of numbers that make up a row, in the order of the first file's.
    column_names: list[str] | None
    as_float64: bool
    has_id_column: bool

    @classmethod
    def inspect(
        cls, path: str, column: str | None, key_column: str | None, matching: list[str] | None
    ) -> Self:
        stamp = _stamp(path)
        file = _core.VectorFile(path, column, key_column, matching)
        names, others = file.columns
        id_column = next((name for name in others if name.lower() == "id"), None)
        return cls(
            name=path,
            first=0,
            count=file.shape[0],
            dim=file.shape[1],
            stamp=stamp,
            column=column,
            key_column=key_column,
            column_names=matching or names,
            as_float64=not file.fits_float32,
            has_id_column=id_column is not None,
        )

    @contextlib.contextmanager
    def _opened(self, key_column: str | None) -> Iterator[_core.VectorFile]:
        self._expect_unchanged()
        yield _core.VectorFile(self.name, self.column, key_column, self.column_names)
        self._expect_unchanged()

    def _expect_unchanged(self) -> None:
        if _stamp(self.name) != self.stamp:
            raise RuntimeError(f"{self.name} has changed since it was first read")

    def blocks(self, chunk: None) -> Iterator[tuple[int, Any]]:
        with self._opened(self.key_column) as file:
            step = _BLOCK_VALUES // self.dim + 1
            for first in range(0, self.count, step):
                yield first, numpy.asarray(file.read(step, self.as_float64))

    def user_row(self, row: int) -> int:
        return row

    @property
    def has_names(self) -> bool:
        return self.has_id_column or self.key_column is not None

    def names(self, rows: Host) -> Host:
        """The ids or keys of `rows`, which ascend, in a file that `has_names`."""
        key_column = self.key_column
        if key_column is None:
            with self._opened(None) as file:
                ids = file.read_ids()
                key_column = next(name for name in file.columns[1] if name.lower() == "id")
            if ids is not None:
                return numpy.array(ids, numpy.uint64)[rows]
            # The column `id` holds text, which is read only if it is named as the file is opened.
        with self._opened(key_column) as file:
            keys = file.read_keys(rows.tolist())
        if keys is None:
            raise ValueError(f"{self.name} is no table, so it has no column {key_column!r}")
        return numpy.array(keys, object)


def _stamp(path: str) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Rows:
    """All the parts, none of them empty, and for each its chunk as a `Delayed`, or None."""

    parts: Sequence[Part]
    chunks: Sequence[Any]
    dim: int
    #: The array that they are, unless they are files.
    array: Any = None
    column_names: list[str] | None = None

    def __len__(self) -> int:
        return sum(part.count for part in self.parts)

    def __iter__(self) -> Iterator[tuple[Part, Any]]:
        return zip(self.parts, self.chunks, strict=True)

    @classmethod
    def of_array(cls, array: Any) -> Self:
        """`array` is from `as_dask_array`."""
        counts = array.chunks[0]
        firsts = itertools.accumulate(counts, initial=0)
        parts = [
            Part(f"chunk {number}", first, count)
            for number, (count, first) in enumerate(zip(counts, firsts, strict=False))
            if count > 0
        ]
        return cls(parts, chunks_like(array, counts), array.shape[1], array)


def chunks_like(array: Any, counts: Sequence[int]) -> list[Any]:
    """`array` in chunks of `counts` rows, without the empty ones."""
    array = array.rechunk((tuple(counts), *array.shape[1:]))
    # Optimising would drop the futures of persisted chunks, which are what keeps them.
    chunks = array.to_delayed(optimize_graph=not futures_of(array)).ravel()
    return [chunk for chunk, count in zip(chunks, counts, strict=True) if count > 0]


def as_dask_array(client: Client, x: Any, name: str, *, fewest_chunks: int = 1) -> Any:
    """A Dask array of a known shape, whose chunks are whole rows."""
    if not isinstance(x, dask.array.Array):
        if dask.is_dask_collection(x):
            raise TypeError(f"{name} is a {type(x).__name__}; give its to_dask_array(lengths=True)")
        if isinstance(x, numpy.ma.MaskedArray):
            raise TypeError(f"{name} cannot be a masked array")
        values = numpy.asarray(x)
        x = dask.array.from_array(values, -1, name=False)
    if x.ndim == 0:
        raise ValueError(f"{name} must have rows, and is a scalar")
    if any(map(math.isnan, x.shape)):
        with client.as_current():
            x = x.copy().compute_chunk_sizes()
    if len(x.chunks[0]) < min(fewest_chunks, len(x)):
        return x.rechunk((len(x) // fewest_chunks or 1, *x.shape[1:]))
    if x.npartitions > len(x.chunks[0]):
        return x.rechunk(("auto", *x.shape[1:]))
    return x


def rows_of(
    client: Client,
    source: Source,
    name: str,
    *,
    column: str | None = None,
    key_column: str | None = None,
    matching: list[str] | None = None,
    fewest_chunks: int = 1,
) -> Rows:
    """The vectors in `source`. Nothing is read but the shapes of files."""
    paths = source if isinstance(source, list | tuple) else [source]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return _files(client, paths, column, key_column, matching)
    if column is not None or key_column is not None:
        raise TypeError(f"only files have named columns, such as {column or key_column!r}")
    if not dask.is_dask_collection(source):
        source = matrix(source, name)
    array = as_dask_array(client, source, f"the {name}", fewest_chunks=fewest_chunks)
    if array.ndim != 2:
        raise ValueError(f"the {name} must be a matrix, not the shape {array.shape}")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the {name} must be real numbers, not {array.dtype}")
    return Rows.of_array(array)


def _files(
    client: Client,
    paths: Sequence[Any],
    column: str | None,
    key_column: str | None,
    matching: list[str] | None,
) -> Rows:
    files = run(client, _list_files, [absolute(path) for path in paths])
    first_file = None
    skipped = []
    while first_file is None and files:
        path = files.pop(0)
        first_file = run(client, _inspect, path, column, key_column, matching)
        if first_file is None:
            skipped.append(path)
    if first_file is None:
        raise ValueError(f"there are no rows in {', '.join(map(os.fspath, paths))}")
    rest = [submit(client, _inspect, x, column, key_column, first_file.column_names) for x in files]
    others = client.gather(rest)
    skipped += [path for path, part in zip(files, others, strict=True) if part is None]
    # Only the other shards' names tell a header from a line of damage, which raises here.
    names = first_file.column_names or []
    client.gather([submit(client, _inspect, x, column, key_column, names) for x in skipped])
    found = [part for part in [first_file, *others] if part and part.count > 0]
    # One file in float64 makes them all so, as it would in one array.
    as_float64 = any(part.as_float64 for part in found)
    parts, first = [], 0
    for part in found:
        if part.dim != found[0].dim:
            raise ValueError(
                f"{part.name} has rows of {part.dim} values, and {found[0].name} of {found[0].dim}"
            )
        if part.has_names != found[0].has_names:
            raise ValueError(f"only one of {found[0].name} and {part.name} has a column 'id'")
        parts.append(replace(part, first=first, as_float64=as_float64))
        first += part.count
    dim = found[0].dim if found else first_file.dim
    return Rows(parts, [None] * len(parts), dim, column_names=first_file.column_names)


def absolute(path: str | os.PathLike[str]) -> str:
    """A worker's current folder need not be the client's."""
    if "://" in os.fspath(path):
        raise ValueError(f"{path} is a URL, and only files that the workers have mounted are read")
    return str(Path(path).absolute())


def _list_files(paths: list[str]) -> list[str]:
    return [os.fspath(file) for path in paths for file in _core.VectorFile.all_in(path)]


@task
def _inspect(*arguments: Any) -> FilePart | None:
    """None for a table with no rows, such as Spark and Dask write for an empty partition."""
    try:
        return FilePart.inspect(*arguments)
    except ValueError as error:
        if not str(error).endswith("it has no rows"):
            raise
        return None
