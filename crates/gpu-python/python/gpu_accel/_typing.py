"""The names that annotations use."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from ._core import Device

# Whatever NumPy makes an array or a dtype of. Its own aliases would reject our scalars.
ArrayLike: TypeAlias = Any
DTypeLike: TypeAlias = Any

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axis: TypeAlias = Shape | None
DeviceLike: TypeAlias = Device | str | None
