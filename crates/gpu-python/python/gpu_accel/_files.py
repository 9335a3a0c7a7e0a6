"""Arrays in files, and as text."""

import os
from typing import IO, Any

import numpy

from . import _core
from ._conversion import asarray, shared_or_copied
from ._core import ndarray
from ._typing import ArrayLike, DeviceLike, DTypeLike

__all__ = [
    "array2string", "fromfile", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez",
    "savez_compressed",
]  # fmt: skip

File = str | os.PathLike[str] | IO[Any]


class Archive(dict[str, ndarray]):
    """The arrays of an `.npz` file, by name."""

    @property
    def files(self) -> list[str]:
        return list(self)

    def close(self) -> None:
        """The file is closed already."""

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *exception: object) -> None:
        pass


def load(
    file: File,
    mmap_mode: Any = None,
    allow_pickle: bool = False,
    *,
    tensor: str | None = None,
    header: bool | None = None,
    decimal_mark: str | None = None,
    label_column: str | None = None,
    keep_totals: bool = False,
    device: DeviceLike = None,
) -> Any:
    """The array in a file of any format that gpu-accel reads: `.npy`, CSV, Parquet, HDF5 and more.

    `tensor` picks one of several. Without it, an `.npz` file gives them all, by name. With an
    `mmap_mode`, a `.npy` file is mapped and not read, and the array is on the CPU. There are no
    arrays of objects, whatever `allow_pickle` says.

    A table that can be read in two ways is an error, which names the option that settles it.
    `header` says whether the first row has names, and `decimal_mark` is "." or ",".
    `label_column` names a column to leave out, or is "" if none holds labels. `keep_totals` says
    that a last row which seems to sum up the others is data.
    """
    if isinstance(file, str | os.PathLike) and (
        tensor or not (mmap_mode or os.fspath(file).endswith(".npz"))
    ):
        return _core.load(file, tensor, header, decimal_mark, label_column, keep_totals, device)
    found = numpy.load(file, mmap_mode, allow_pickle)
    if isinstance(found, numpy.memmap):
        return asarray(shared_or_copied(found), device=device, copy=False)
    if not isinstance(found, numpy.lib.npyio.NpzFile):
        return asarray(found, device=device)
    with found:
        if tensor is not None:
            return asarray(found[tensor], device=device)
        return Archive({name: asarray(values, device=device) for name, values in found.items()})


def save(file: File, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Writes a `.npy` file. One that exists is replaced only once the new one is whole."""
    if isinstance(file, str | os.PathLike):
        path = os.fspath(file)
        _core.save(arr, path if path.endswith(".npy") else path + ".npy")
    else:
        numpy.save(file, numpy.asarray(arr), allow_pickle)


def _archive(
    write: Any, file: File, arrays: Any, named: dict[str, ArrayLike], allow_pickle: bool
) -> None:
    arrays = [numpy.asarray(x) for x in arrays]
    named = {name: numpy.asarray(x) for name, x in named.items()}
    if not allow_pickle and any(x.dtype.hasobject for x in (*arrays, *named.values())):
        raise ValueError("allow_pickle=False, but an array holds objects")
    write(file, *arrays, **named)


def savez(file: File, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """Writes several arrays to an `.npz` file."""
    _archive(numpy.savez, file, args, kwds, allow_pickle)


def savez_compressed(
    file: File, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    """Writes several arrays to a compressed `.npz` file."""
    _archive(numpy.savez_compressed, file, args, kwds, allow_pickle)


def loadtxt(fname: Any, *args: Any, **options: Any) -> ndarray:
    """The array that `numpy.loadtxt` reads. `load` is quicker, and needs no options."""
    return asarray(numpy.loadtxt(fname, *args, **options))


def genfromtxt(fname: Any, *args: Any, **options: Any) -> ndarray:
    """The array that `numpy.genfromtxt` reads, from text in which values may be missing."""
    return asarray(numpy.genfromtxt(fname, *args, **options))


def fromfile(
    file: File, dtype: DTypeLike = float, count: int = -1, sep: str = "", offset: int = 0
) -> ndarray:
    """A vector of a file's bare bytes, or with a `sep` of its numbers as text."""
    return asarray(numpy.fromfile(file, dtype, count, sep, offset))


def tofile(self: ndarray, fid: File, /, sep: str = "", format: str = "%s") -> None:
    """Writes the elements' bare bytes, or with a `sep` the numbers as text."""
    numpy.asarray(self).tofile(fid, sep, format)


def savetxt(fname: Any, X: ArrayLike, *args: Any, **options: Any) -> None:
    """Writes text, as `numpy.savetxt` does."""
    numpy.savetxt(fname, numpy.asarray(X), *args, **options)


def array2string(a: ArrayLike, *args: Any, **options: Any) -> str:
    """The elements as text, with the options of `numpy.array2string`."""
    return numpy.array2string(numpy.asarray(a), *args, **options)
