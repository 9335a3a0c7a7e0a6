"""Views whose elements overlap."""

from .. import _core
from .._arguments import axis_index, integers
from .._core import ndarray
from .._shapes import viewable
from .._typing import ArrayLike, Axis, Shape

__all__ = ["sliding_window_view"]


def sliding_window_view(x: ArrayLike, window_shape: Shape, axis: Axis = None) -> ndarray:
    """A read-only view of every window, with a new last axis for each of the window's."""
    view, lengths = viewable(x), integers(window_shape)
    axes = [
        axis_index(entry, view.ndim)
        for entry in integers(range(view.ndim) if axis is None else axis)
    ]
    if len(axes) != len(lengths):
        raise ValueError(f"the window {lengths} needs a length for each of the axes {axes}")
    for length, along in zip(lengths, axes, strict=True):
        view = _core.sliding_windows(view, length, along)
    return view
