"""What a user is told of the parts of NumPy that we lack. Nothing falls back to NumPy silently."""

from collections.abc import Callable
from typing import Any

import numpy

ADVICE = "To use NumPy's, convert the arrays with numpy.asarray first."


def explain_missing(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`."""

    def refuse(name: str) -> Any:
        _, _, part = module.partition(".")
        theirs = getattr(numpy, part) if part else numpy
        if not name.startswith("_") and name in dir(theirs):
            raise AttributeError(f"gpu_accel does not implement {theirs.__name__}.{name}. {ADVICE}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return refuse
