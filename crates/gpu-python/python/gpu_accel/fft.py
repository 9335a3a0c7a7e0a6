"""Fourier transforms of any length. `n` or `s` cuts or pads the input, and `norm` scales."""

from collections.abc import Sequence

from . import _core
from ._arguments import array_of, axis_indices
from ._core import ndarray
from ._creation import arange
from ._joining import roll
from ._missing import explain_missing
from ._typing import ArrayLike, Axis, DeviceLike, DTypeLike

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

__getattr__ = explain_missing(__name__)

Several = Sequence[int] | None


def _several(name: str, a: ArrayLike, s: Several, axes: Several, norm: str | None) -> ndarray:
    x = array_of(a)
    if s is not None and -1 in s:
        along = range(-len(s), 0) if axes is None else axes
        s = [
            x.shape[axis] if length == -1 else length for length, axis in zip(s, along, strict=True)
        ]
    return _core.fourier(x, name, s, axes, norm)


def fft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> ndarray:
    """The discrete Fourier transform."""
    return _core.fourier(a, "fft", n, axis, norm)


def ifft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> ndarray:
    """The inverse transform."""
    return _core.fourier(a, "ifft", n, axis, norm)


def rfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> ndarray:
    """The half spectrum of real samples."""
    return _core.fourier(a, "rfft", n, axis, norm)


def irfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> ndarray:
    """The real samples of a half spectrum."""
    return _core.fourier(a, "irfft", n, axis, norm)


def hfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> ndarray:
    """The real spectrum of a Hermitian signal, given by its half."""
    return _core.fourier(a, "hfft", n, axis, norm)


def ihfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> ndarray:
    """The inverse of `hfft`."""
    return _core.fourier(a, "ihfft", n, axis, norm)


def fft2(
    a: ArrayLike, s: Several = None, axes: Several = (-2, -1), norm: str | None = None
) -> ndarray:
    """`fft` over two axes."""
    return _several("fft", a, s, axes, norm)


def ifft2(
    a: ArrayLike, s: Several = None, axes: Several = (-2, -1), norm: str | None = None
) -> ndarray:
    """`ifft` over two axes."""
    return _several("ifft", a, s, axes, norm)


def rfft2(
    a: ArrayLike, s: Several = None, axes: Several = (-2, -1), norm: str | None = None
) -> ndarray:
    """`rfft` over two axes."""
    return _several("rfft", a, s, axes, norm)


def irfft2(
    a: ArrayLike, s: Several = None, axes: Several = (-2, -1), norm: str | None = None
) -> ndarray:
    """`irfft` over two axes."""
    return _several("irfft", a, s, axes, norm)


def fftn(a: ArrayLike, s: Several = None, axes: Several = None, norm: str | None = None) -> ndarray:
    """`fft` over several axes, or else all."""
    return _several("fft", a, s, axes, norm)


def ifftn(
    a: ArrayLike, s: Several = None, axes: Several = None, norm: str | None = None
) -> ndarray:
    """`ifft` over several axes, or else all."""
    return _several("ifft", a, s, axes, norm)


def rfftn(
    a: ArrayLike, s: Several = None, axes: Several = None, norm: str | None = None
) -> ndarray:
    """`rfft` over several axes, or else all."""
    return _several("rfft", a, s, axes, norm)


def irfftn(
    a: ArrayLike, s: Several = None, axes: Several = None, norm: str | None = None
) -> ndarray:
    """`irfft` over several axes, or else all."""
    return _several("irfft", a, s, axes, norm)


def _frequencies(counts: ndarray, n: int, d: float, dtype: DTypeLike) -> ndarray:
    if n < 1:
        raise ValueError(f"there must be at least one sample, not {n}")
    frequencies = counts * (1.0 / (n * d))
    return frequencies if dtype is None else frequencies.astype(dtype, copy=False)


def fftfreq(
    n: int, d: float = 1.0, *, dtype: DTypeLike = None, device: DeviceLike = None
) -> ndarray:
    """The frequency of each term of the `fft` of `n` samples that are `d` apart."""
    return _frequencies((arange(n, device=device) + n // 2) % n - n // 2, n, d, dtype)


def rfftfreq(
    n: int, d: float = 1.0, *, dtype: DTypeLike = None, device: DeviceLike = None
) -> ndarray:
    """The frequency of each term of the `rfft` of `n` samples that are `d` apart."""
    return _frequencies(arange(n // 2 + 1, device=device), n, d, dtype)


def _shift(a: ArrayLike, axes: Axis, direction: int) -> ndarray:
    x = array_of(a)
    along = axis_indices(axes, x.ndim)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in along], along)


def fftshift(x: ArrayLike, axes: Axis = None) -> ndarray:
    """With the zero frequency in the middle."""
    return _shift(x, axes, 1)


def ifftshift(x: ArrayLike, axes: Axis = None) -> ndarray:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1)
