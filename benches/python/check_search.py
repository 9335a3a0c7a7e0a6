"""Checks `gpu-accel search` on all of Fashion-MNIST: its neighbours, and its peak memory.

`cargo xtask check fashion-mnist` runs this with the command's path as the argument.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness import fashion_mnist

NEIGHBOURS = 10
# Squared distances that are this close, relatively, are a near-tie: f32 cannot order them.
NEAR_TIE = 1e-6

# A process inherits its parent's peak, so the command's parent must be a small one.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def search(
    command: str, base: NDArray[np.float32], queries: NDArray[np.float32]
) -> tuple[NDArray[np.int64], int]:
    """The ids that the command finds, and its peak resident bytes."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("base.npy", "queries.npy", "ids.npy")]
        np.save(files[0], base)
        np.save(files[1], queries)
        arguments: list[str | Path] = ["search", *files[:2], f"-k{NEIGHBOURS}", "--out", files[2]]
        peak = int(subprocess.check_output([sys.executable, "-c", MEASURE, command, *arguments]))
        return np.load(files[2]), peak * (1 if sys.platform == "darwin" else 1024)


def wrong_queries(
    ids: NDArray[np.int64], base: NDArray[np.float64], queries: NDArray[np.float64]
) -> int:
    """Pixels are small integers, so the expanded square is exact in f64."""
    norms, wrong = np.vecdot(base, base), 0
    for found, block in zip(np.array_split(ids, 20), np.array_split(queries, 20), strict=True):
        squares = norms - 2 * block @ base.T + np.vecdot(block, block)[:, None]
        nearest = np.sort(np.partition(squares, NEIGHBOURS)[:, :NEIGHBOURS])
        too_far = np.abs(np.take_along_axis(squares, found, 1) - nearest) > NEAR_TIE * nearest
        repeated = np.diff(np.sort(found)) == 0
        wrong += int(np.count_nonzero(too_far.any(1) | repeated.any(1)))
    return wrong


def main() -> None:
    base, queries = fashion_mnist() or sys.exit("FASHION_MNIST must name the data's folder")
    ids, peak = search(sys.argv[1], base, queries)
    budget = 1.3 * (base.nbytes + queries.nbytes) + 100e6
    wrong = wrong_queries(ids, base.astype(np.float64), queries.astype(np.float64))
    print(f"{wrong} of {len(queries)} queries differ from f64 brute force, near-ties aside")
    print(f"Peak memory {peak / 1e6:.0f} MB, of {budget / 1e6:.0f} MB allowed")
    sys.exit(wrong > 0 or peak >= budget)


if __name__ == "__main__":
    main()
