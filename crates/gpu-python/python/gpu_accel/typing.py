"""The names for annotations that `numpy.typing` has."""

from typing import TYPE_CHECKING, TypeVar

import numpy

from ._core import ndarray
from ._typing import ArrayLike, DTypeLike

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]

_Element = TypeVar("_Element")

if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    # A checker takes the element type, and does not follow it.
    NDArray = TypeAliasType("NDArray", ndarray, type_params=(_Element,))
else:
    NDArray = ndarray[tuple[int, ...], numpy.dtype[_Element]]
