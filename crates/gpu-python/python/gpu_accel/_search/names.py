"""The ids and keys by which rows are named."""

import operator
from collections.abc import Iterable, Sized
from typing import Any

import numpy

Names = list[int] | list[str]


def is_single(given: Any) -> bool:
    return (
        isinstance(given, str | bytes)
        or not isinstance(given, Iterable)
        or getattr(given, "ndim", 1) == 0
    )


def in_order(given: Any) -> Any:
    if isinstance(given, set | frozenset):
        raise TypeError("these ids go with rows in order, and a set has no order; give a list")
    return given


def checked_names(given: Any) -> Names:
    """Ids or keys, from one of them or from several."""
    if is_single(given):
        given = [given]
    listed = given.tolist() if hasattr(given, "tolist") else list(given)
    if all(isinstance(name, str) for name in listed):
        return listed
    if any(isinstance(name, bool | numpy.bool) for name in listed):
        raise TypeError("ids are integers, not booleans; for a mask, give numpy.flatnonzero(mask)")
    try:
        ids = [operator.index(name) for name in listed]
    except TypeError as error:
        raise TypeError(f"ids must be all integers or all strings: {error}") from None
    if not 0 <= min(ids) <= max(ids) < 1 << 64:
        raise ValueError(
            f"ids are from 0 to 2**64 - 1, and these are from {min(ids)} to {max(ids)}"
        )
    return ids


def are_keys(names: Names | None) -> bool:
    return bool(names) and isinstance(names[0], str)  # type: ignore[index]


def lookup_names(index: Sized, is_keyed: bool, given: Any) -> Names:
    """Ids or keys to look up, which must be of the type that `index` uses unless it is empty.

    Rows with keys have integer ids too, but those are hidden.
    """
    names = checked_names(given)
    if names and are_keys(names) != is_keyed and len(index) > 0:
        kind = "strings" if is_keyed else "integers"
        raise TypeError(f"the ids of this index are {kind}, unlike {names[0]!r}")
    return names


def check_new_names(index: Sized, is_keyed: bool, new_are_keys: bool) -> None:
    """New rows must have the type of name that `index` uses, unless it is empty."""
    if new_are_keys != is_keyed and len(index) > 0:
        wanted = "a string for each row" if is_keyed else "integers, or None"
        raise TypeError(f"the ids of this index are {wanted}")
