"""What the Python peers share: the inputs and the timing of gpu-benches, in the same records."""

import functools
import json
import math
import os
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

WARM_UP_SECONDS = 0.015
MEASUREMENT_SECONDS = 0.07
SAMPLES = 10
FEW_SAMPLES = 3
FEW_SAMPLES_SECONDS = 0.3


def _bits(seed: int, length: int) -> NDArray[np.uint64]:
    x = np.arange(length, dtype=np.uint64) | np.uint64(seed << 32)
    x *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    return x >> np.uint64(40)


@functools.lru_cache(maxsize=8)
def _uniform(seed: int, length: int) -> NDArray[np.float32]:
    values = _bits(seed, length).astype(np.float32) / np.float32(1 << 21) - np.float32(4)
    values.flags.writeable = False
    return values


def uniform(seed: int, *shape: int) -> NDArray[np.float32]:
    """Numbers spread evenly over [-4, 4). Rows share them, so they are read-only."""
    return _uniform(seed, math.prod(shape)).reshape(shape)


def doubles(seed: int, *shape: int) -> NDArray[np.float64]:
    """The same, as a new array of `float64`."""
    return uniform(seed, *shape).astype(np.float64)


def indices(seed: int, length: int, bound: int) -> NDArray[np.intp]:
    """Random indices below `bound`."""
    return _bits(seed, length).astype(np.intp) % bound


def fashion_mnist() -> tuple[NDArray[np.float32], NDArray[np.float32]] | None:
    """The training and test images, if `cargo xtask` could fetch them."""
    if not (folder := os.environ.get("FASHION_MNIST")):
        return None

    def images(name: str) -> NDArray[np.float32]:
        pixels = np.fromfile(Path(folder, f"{name}-images-idx3-ubyte"), np.uint8, offset=16)
        return pixels.reshape(-1, 784).astype(np.float32)

    return images("train"), images("t10k")


def note(text: str) -> None:
    """Adds a version or a setting, to be shown under the table."""
    print(json.dumps({"note": text}), flush=True)


class Row:
    """One case, under the name that our suite gives it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __bool__(self) -> bool:
        """Whether the filters on the command line let it through."""
        return not sys.argv[1:] or any(part in self.name for part in sys.argv[1:])

    def peer(
        self,
        who: str,
        call: Callable[[], Any],
        read: Callable[[Any], ArrayLike] = np.asarray,
        wait: Callable[[], object] = lambda: None,
    ) -> float:
        """Times `call`. `read` gives a result's numbers, and `wait` waits for queued work."""
        digest = _digest(read(call()))
        return self.record(who, _measure(call, wait), digest)

    def record(self, who: str, seconds: float, digest: float | None = 0) -> float:
        """Reports a time that was taken in another way."""
        self._print(who=who, seconds=seconds, digest=digest)
        return seconds

    def goal(self, ratio: float, over: str | None = None) -> None:
        """The time of that peer, or else of the best, is to be `ratio` times ours."""
        self._print(goal=ratio, over=over)

    def within(self, seconds: float) -> None:
        self._print(within=seconds)

    def _print(self, **fields: object) -> None:
        print(json.dumps({"row": self.name, **fields}), flush=True)


def _digest(result: ArrayLike) -> float | None:
    values = np.ravel(result)
    spread = np.abs(values[:: values.size // 1024 | 1].astype(np.float64))
    digest = float(np.sum(spread * (np.arange(spread.size) % 7 + 1) ** 2))
    return digest if math.isfinite(digest) else None


def _measure(call: Callable[[], object], wait: Callable[[], object]) -> float:
    """The median of a few slow calls, or of equal batches after criterion's doubling warm-up."""
    timer = timeit.Timer(call)

    def batch(calls: int) -> float:
        start = time.perf_counter()
        timer.timeit(calls)
        wait()
        return time.perf_counter() - start

    singles = [batch(1)]
    if singles[0] * SAMPLES > MEASUREMENT_SECONDS:
        while sum(singles) < (
            FEW_SAMPLES_SECONDS if len(singles) < FEW_SAMPLES else MEASUREMENT_SECONDS
        ):
            singles.append(batch(1))
        return statistics.median(singles)

    calls, elapsed = 0, 0.0
    while elapsed < WARM_UP_SECONDS:
        elapsed += batch(calls + 1)
        calls += calls + 1
    calls = math.ceil(MEASUREMENT_SECONDS / SAMPLES / (elapsed / calls))
    return statistics.median(batch(calls) / calls for _ in range(SAMPLES))
