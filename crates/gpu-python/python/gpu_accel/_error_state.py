"""What is done about floating-point errors. Our arrays give IEEE 754's results, and go on."""

from typing import Any

import numpy

__all__ = ["errstate", "seterr"]


def _expect_no_trap(modes: dict[str, Any]) -> None:
    for kind in ("divide", "over", "invalid"):
        mode = modes.get(kind) or modes.get("all")
        if mode in ("raise", "call"):
            raise NotImplementedError(
                f"gpu_accel does not detect floating-point errors, so {kind}={mode!r} would have "
                "no effect. Test the results with isfinite. For NumPy's arrays, use numpy.errstate."
            )


def errstate(**modes: Any) -> numpy.errstate:
    """NumPy's context, which affects only NumPy's arrays. It refuses to `raise` or to `call`."""
    _expect_no_trap(modes)
    return numpy.errstate(**modes)


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> Any:
    """Sets for good what `errstate` does for a while, and gives the old settings."""
    _expect_no_trap({"all": all, "divide": divide, "over": over, "invalid": invalid})
    return numpy.seterr(all, divide, over, under, invalid)
