"""OpenBLAS, through NumPy, in the rows of suites/matmul.rs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core_peers import note_version
from harness import Row, uniform

PRODUCTS: dict[str, list[tuple[tuple[int, ...], tuple[int, ...]]]] = {
    "square": [((side, side), (side, side)) for side in (64, 256, 1024, 2048)],
    "skinny": [
        ((4096, 4096), (4096, 16)),
        ((16, 4096), (4096, 4096)),
        ((2048, 32), (32, 2048)),
        ((64, 65536), (65536, 64)),
    ],
    "vector": [((4096, 4096), (4096,)), ((4096,), (4096, 4096))],
    "batched": [(shape, shape) for shape in ((4096, 16, 16), (256, 64, 64), (16, 256, 256))],
}


def main() -> None:
    note_version("NumPy", np)
    for precision, dtype in ("f32", np.float32), ("f64", np.float64):
        for kind, products in PRODUCTS.items():
            for left, right in products:
                shapes = " by ".join("x".join(map(str, shape)) for shape in (left, right))
                if row := Row(f"{precision} {kind} {shapes}"):
                    a: NDArray[Any] = uniform(1, *left).astype(dtype)
                    b: NDArray[Any] = uniform(2, *right).astype(dtype)
                    row.peer("NumPy", lambda: a @ b)


if __name__ == "__main__":
    main()
