"""The protocols through which other libraries take our arrays, and give us theirs."""

import math
import pickle
import weakref
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._core import Device, ndarray
from ._typing import DeviceLike

__all__ = ["from_dlpack"]

# DLPack's numbers for the kinds of device.
_CPU, _CUDA, _CUDA_MANAGED = 1, 2, 13

# By the array's id. Whoever has read `__cuda_array_interface__` keeps the array, and may write.
_addresses: dict[int, _core.Address] = {}


def to_numpy(self: ndarray, dtype: Any = None, copy: bool | None = None) -> Any:
    if self.device.ordinal is not None:
        if copy is False:
            raise ValueError("copy=False, but the array is on a GPU")
        self, copy = _core.asarray(self, None, "cpu", None), None
    return numpy.asarray(memoryview(self), dtype, copy=copy)


def dlpack_device(self: ndarray, /) -> tuple[int, int]:
    ordinal = self.device.ordinal
    return (_CPU, 0) if ordinal is None else (_CUDA, ordinal)


def to_dlpack(
    self: ndarray,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    device = None
    if dl_device is not None and tuple(dl_device) != dlpack_device(self):
        if dl_device[0] not in (_CPU, _CUDA) or copy is False:
            raise BufferError(f"an array on {self.device} cannot be shared with {dl_device}")
        device = "cpu" if dl_device[0] == _CPU else f"cuda:{dl_device[1]}"
    # PyTorch, for one, cannot take strides that run backward.
    runs_backward = (
        copy is None and min(self.strides, default=0) < 0 and self.device.ordinal is not None
    )
    is_copy = bool(copy) or device is not None or runs_backward
    if is_copy:
        self = _core.asarray(self, None, device, True)
    return _core.to_dlpack(self, stream, max_version is not None and max_version[0] >= 1, is_copy)


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> ndarray:
    """An array over the memory of another library's, on the device where that is."""
    kind, ordinal = x.__dlpack_device__()
    options = {}
    if kind in (_CUDA, _CUDA_MANAGED):
        options["stream"] = _core.stream_of(f"cuda:{ordinal}")
    try:
        capsule = x.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # The producer is older than the keyword.
        capsule = x.__dlpack__(**options)
    return _core.asarray(_core.from_dlpack(capsule, copy is not False), None, device, copy)


def cuda_array_interface(self: ndarray) -> dict[str, Any]:
    if self.device.ordinal is None:
        raise AttributeError("an array on the CPU has no __cuda_array_interface__")
    if id(self) not in _addresses:
        _addresses[id(self)] = _core.Address(self)
        weakref.finalize(self, _addresses.pop, id(self)).atexit = False
    return {
        "version": 3,
        "shape": self.shape,
        "typestr": self.dtype.str,
        "strides": None if self._is_contiguous else self.strides,
        "data": (int(_addresses[id(self)]) if self.size else 0, not self._is_writable),
        "stream": _core.stream_of(self.device),
    }


def from_cuda_array(x: Any, device: DeviceLike) -> ndarray:
    """An array over the memory of one that has `__cuda_array_interface__`."""
    if hasattr(x, "__dlpack__"):
        return from_dlpack(x)
    interface = x.__cuda_array_interface__
    shape, dtype = tuple(interface["shape"]), numpy.dtype(interface["typestr"])
    by_rows = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = interface.get("strides") or by_rows
    is_regular = dtype.isnative and not any(stride % dtype.itemsize for stride in strides)
    if interface.get("mask") is not None or not is_regular:
        raise ValueError(f"gpu_accel cannot use a CUDA array of {dtype} like {interface}")
    if device is None or str(device) == "cpu":
        device, *others = _core.devices()
        if others:
            raise ValueError(
                "__cuda_array_interface__ does not say which GPU it is on: give device"
            )
    steps = [stride // dtype.itemsize for stride in strides]
    data = tuple(interface["data"])
    return _core.from_address(x, data, shape, steps, dtype, device, interface.get("stream"))


def view_of_bytes(x: ndarray, dtype: numpy.dtype[Any]) -> ndarray:
    """The memory of `x` under a type of any size, for which the last axis grows or shrinks."""
    shape, strides, size = list(x.shape), list(x.strides), dtype.itemsize
    if size != x.itemsize:
        if not shape or (x.size and shape[-1] > 1 and strides[-1] != x.itemsize):
            raise ValueError(f"a view of {x.dtype} as {dtype} needs a last axis that is contiguous")
        if shape[-1] * x.itemsize % size:
            raise ValueError(f"{shape[-1]} elements of {x.dtype} are no whole number of {dtype}")
        shape[-1], strides[-1] = shape[-1] * x.itemsize // size, size
    if x.size == 0:
        return ndarray(shape, dtype, device=x.device)
    is_on_cpu = x.device.ordinal is None
    interface = numpy.asarray(x).__array_interface__ if is_on_cpu else cuda_array_interface(x)
    steps = (stride for stride, length in zip(strides, shape, strict=True) if length > 1)
    if interface["data"][0] % dtype.alignment or any(stride % size for stride in steps):
        raise ValueError(f"these elements are not aligned for {dtype}; view a copy")
    if is_on_cpu:
        return _core.asarray(numpy.asarray(x).view(dtype), None, None, False)
    strides = [stride // size for stride in strides]
    return _core.from_address(x, interface["data"], shape, strides, dtype, x.device, None)


def reduce_for_pickle(self: ndarray, protocol: SupportsIndex) -> tuple[Any, ...]:
    """From protocol 5, a contiguous array on the CPU gives its memory without a copy."""
    values = numpy.ascontiguousarray(self).reshape(-1).view(numpy.uint8)
    data = pickle.PickleBuffer(values) if int(protocol) >= 5 else values.tobytes()  # type: ignore[arg-type]
    return unpickle, (
        data,
        self.dtype.str,
        self.shape,
        self.device.ordinal is None,
        self._is_scalar,
    )


def unpickle(
    data: Any, dtype: str, shape: tuple[int, ...], is_on_cpu: bool, is_scalar: bool
) -> ndarray:
    """An array that was on a GPU goes to the default device.

    A buffer that came out of band is used where it lies, as another library's array would be.
    """
    values = numpy.frombuffer(data, dtype).reshape(shape)
    is_out_of_band = not isinstance(data, bytes | bytearray)
    is_usable = values.flags.writeable and values.flags.aligned and values.dtype.isnative
    is_shared = is_on_cpu and is_out_of_band and is_usable and not is_scalar
    x = _core.asarray(values, None, Device("cpu") if is_on_cpu else None, not is_shared)
    return x[()] if is_scalar else x
