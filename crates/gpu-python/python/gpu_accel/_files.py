"""Arrays in files."""

import os
from typing import IO, Any

import numpy

from . import _core
from ._conversion import asarray
from ._core import ndarray
from ._typing import ArrayLike, DeviceLike

__all__ = ["load", "loadtxt", "save", "savetxt", "savez", "savez_compressed"]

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


def load(file: File, *, tensor: str | None = None, device: DeviceLike = None) -> Any:
    """The array in a file of any format that gpu-accel reads: `.npy`, CSV, Parquet, HDF5 and more.

    `tensor` picks one of several. Without it, an `.npz` file gives them all, by name.
    """
    if isinstance(file, str | os.PathLike) and (tensor or not os.fspath(file).endswith(".npz")):
        return _core.load(file, tensor, device)
    found = numpy.load(file)
    if isinstance(found, numpy.ndarray):
        return asarray(found, device=device)
    with found:
        if tensor is not None:
            return asarray(found[tensor], device=device)
        return Archive({name: asarray(values, device=device) for name, values in found.items()})


def save(file: File, arr: ArrayLike) -> None:
    """Writes a `.npy` file. One that exists is replaced only once the new one is whole."""
    if isinstance(file, str | os.PathLike):
        path = os.fspath(file)
        _core.save(arr, path if path.endswith(".npy") else path + ".npy")
    else:
        numpy.save(file, numpy.asarray(arr))


def _on_host(arrays: dict[str, ArrayLike]) -> dict[str, Any]:
    return {name: numpy.asarray(x) for name, x in arrays.items()}


def savez(file: File, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """Writes several arrays to an `.npz` file."""
    numpy.savez(file, *map(numpy.asarray, args), **_on_host(kwds))


def savez_compressed(file: File, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """Writes several arrays to a compressed `.npz` file."""
    numpy.savez_compressed(file, *map(numpy.asarray, args), **_on_host(kwds))


def loadtxt(fname: Any, *args: Any, **options: Any) -> ndarray:
    """The array that `numpy.loadtxt` reads. `load` is quicker, and needs no options."""
    return asarray(numpy.loadtxt(fname, *args, **options))


def savetxt(fname: Any, X: ArrayLike, *args: Any, **options: Any) -> None:
    """Writes text, as `numpy.savetxt` does."""
    numpy.savetxt(fname, numpy.asarray(X), *args, **options)
