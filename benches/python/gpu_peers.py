"""CuPy and PyTorch, where they are installed, in the rows of suites/gpu.rs.

With `GPU_BENCH_SIZES` set, the rows shrink and NumPy stands in for both, which checks this script
on a machine with no GPU. PyTorch then runs on the CPU too, if it is there.
"""

import importlib
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy

from harness import Row, note, uniform

IS_REDUCED = "GPU_BENCH_SIZES" in os.environ
SIDE, MATRICES, ROWS = (64, 20, 1200) if IS_REDUCED else (8192, 10_000, 1_000_000)
LEN = SIDE * SIDE
POWER = LEN.bit_length() - 1
NEIGHBOURS = 10


class Peer:
    """What the libraries spell in their own ways. These are NumPy's."""

    name = "NumPy"
    first_program = "import numpy; numpy.ones(16).sum()"

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def upload(self, values: Any) -> Any:
        return self.xp.array(values)

    def download(self, array: Any) -> Any:
        return numpy.array(array)

    def wait(self) -> None:
        pass

    def halves(self, array: Any) -> dict[str, Any]:
        return {"f16": array.astype("float16")}

    def geqrf(self, a: Any) -> Any:
        """In Fortran order, and without forming Q, this is a copy and one call, as ours is."""
        return self.xp.linalg.qr(a, mode="raw")[0]

    def lstsq(self, a: Any, b: Any) -> Any:
        if a.ndim == 2:
            return self.xp.linalg.lstsq(a, b, rcond=None)[0]
        q, r = self.xp.linalg.qr(a)
        return self.xp.linalg.solve(r, q.swapaxes(1, 2) @ b)

    def sort(self, a: Any) -> Any:
        return self.xp.sort(a)

    def argsort(self, a: Any) -> Any:
        return self.xp.argsort(a, kind="stable")

    def least(self, rows: Any) -> tuple[Any, Any]:
        """The least few of each row in order, and their indices."""
        ids = self.xp.argpartition(rows, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        return self.xp.sort(self.xp.take_along_axis(rows, ids, 1), axis=1), ids

    def greatest(self, rows: Any) -> Any:
        return -self.least(-rows)[0]

    def scores(self, norms: Any, queries: Any, base: Any) -> Any:
        return norms - (2 * queries) @ base.T

    def time(self, name: str, call: Callable[[], Any]) -> None:
        """A failure costs only its own row."""
        global has_failed
        try:
            if row := Row(name):
                row.peer(self.name, call, self.download, self.wait)
        except Exception:
            traceback.print_exc()
            has_failed = True


class CuPy(Peer):
    name = "CuPy"
    first_program = "import cupy; cupy.ones(16).sum().get()"

    def download(self, array: Any) -> Any:
        return self.xp.asnumpy(array)

    def wait(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()


class PyTorch(Peer):
    name = "PyTorch"
    device = "cpu" if IS_REDUCED else "cuda"
    first_program = f"import torch; torch.ones(16, device={device!r}).sum().item()"

    def __init__(self, xp: Any) -> None:
        super().__init__(xp)
        # As ours: no TF32, and sums of halves in f32.
        xp.set_float32_matmul_precision("highest")
        xp.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        xp.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False

    def upload(self, values: Any) -> Any:
        return self.xp.as_tensor(values, device=self.device)

    def download(self, array: Any) -> Any:
        if not self.xp.is_tensor(array):
            return array
        return (array.float() if array.dtype == self.xp.bfloat16 else array).cpu().numpy()

    def wait(self) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def halves(self, array: Any) -> dict[str, Any]:
        return {"f16": array.half(), "bf16": array.bfloat16()}

    def geqrf(self, a: Any) -> Any:
        return self.xp.geqrf(a)[0].T

    def lstsq(self, a: Any, b: Any) -> Any:
        return self.xp.linalg.lstsq(a, b, driver="gels").solution

    def sort(self, a: Any) -> Any:
        return a.sort().values

    def argsort(self, a: Any) -> Any:
        return a.argsort(stable=True)

    def least(self, rows: Any) -> tuple[Any, Any]:
        values, ids = rows.topk(NEIGHBOURS, largest=False)
        return values, ids

    def greatest(self, rows: Any) -> Any:
        return rows.topk(NEIGHBOURS).values

    def scores(self, norms: Any, queries: Any, base: Any) -> Any:
        return self.xp.addmm(norms, queries, base.T, alpha=-2)


def streams(peer: Peer) -> None:
    host = uniform(1, LEN).copy()
    a, b, c = (peer.upload(uniform(seed, LEN).copy()) for seed in (1, 2, 3))
    x, y = a.reshape(SIDE, SIDE), b.reshape(SIDE, SIDE)
    small, tiny = (peer.upload(uniform(seed, 16).copy()) for seed in (1, 2))
    peer.time(f"add 2^{POWER}", lambda: a + b)
    peer.time(f"sin 2^{POWER}", lambda: peer.xp.sin(a))
    peer.time(f"sum 2^{POWER}", a.sum)
    for axis in 0, 1:
        peer.time(f"sum {SIDE} x {SIDE} axis {axis}", lambda: x.sum(axis))
    peer.time(f"fused chain 2^{POWER}", lambda: abs((a * b + c) * 0.5 - a))
    peer.time("add 16", lambda: small + tiny)
    peer.time(f"upload 2^{POWER}", lambda: peer.upload(host))
    peer.time(f"download 2^{POWER}", lambda: peer.download(a))

    peer.time(f"matmul {SIDE} x {SIDE}", lambda: x @ y)
    for (name, left), right in zip(peer.halves(x).items(), peer.halves(y).values(), strict=True):
        peer.time(f"matmul {name} {SIDE} x {SIDE}", lambda: left @ right)

    peer.time(f"sort 2^{POWER}", lambda: peer.sort(a))
    peer.time(f"argsort 2^{POWER}", lambda: peer.argsort(a))
    peer.time(f"top 10 of {SIDE} x {SIDE}", lambda: peer.greatest(x))


def factorisations(peer: Peer) -> None:
    def upload(seed: int, *shape: int) -> Any:
        return peer.upload(uniform(seed, *shape).copy())

    tall, batch, linalg = upload(1, SIDE // 2, SIDE).T, upload(1, MATRICES, 16, 16), peer.xp.linalg
    symmetric = batch + batch.swapaxes(1, 2)
    peer.time(f"geqrf {SIDE} x {SIDE // 2}", lambda: peer.geqrf(tall))
    peer.time(f"qr of {MATRICES} of 16 x 16", lambda: linalg.qr(batch)[1])
    peer.time(f"svd of {MATRICES} of 16 x 16", lambda: linalg.svd(batch, full_matrices=False)[1])
    peer.time(f"eigh of {MATRICES} of 16 x 16", lambda: linalg.eigh(symmetric)[0])
    a, b = upload(1, MATRICES, 32, 8), upload(2, MATRICES, 32, 1)
    peer.time(f"lstsq of {MATRICES} of 32 x 8", lambda: peer.lstsq(a, b))
    a, b = upload(1, ROWS, 32), upload(2, ROWS, 1)
    peer.time(f"lstsq {ROWS} x 32", lambda: peer.lstsq(a, b))


def search(peer: Peer) -> None:
    rows, count = ROWS // 2, max(-(-ROWS // 1000), 10)
    base, queries = (
        peer.upload(uniform(seed, n, 128).copy()) for seed, n in [(1, rows), (2, count)]
    )
    kept_norms = (base * base).sum(1)

    def nearest(norms: Any) -> Any:
        """The hits reach the host, as ours do. A query's own norm does not change their order."""
        scores, ids = peer.least(peer.scores(norms, queries, base))
        peer.download(ids)
        return peer.download((scores + (queries * queries).sum(1)[:, None]) ** 0.5)

    peer.time(f"search {rows} x 128, {count} queries", lambda: nearest((base * base).sum(1)))
    peer.time(f"flat index {rows} x 128, {count} queries", lambda: nearest(kept_norms))


def starting(peer: Peer) -> None:
    def run() -> list[float]:
        subprocess.run([sys.executable, "-c", peer.first_program], check=True)
        return []

    peer.time("cold start, with the kernels cached", run)


def peers() -> list[Peer]:
    found = [Peer(numpy)] if IS_REDUCED else []
    kinds: dict[str, type[Peer]] = (
        {"torch": PyTorch} if IS_REDUCED else {"torch": PyTorch, "cupy": CuPy}
    )
    for module, kind in kinds.items():
        try:
            found.append(kind(importlib.import_module(module)))
        except ImportError:
            note(f"no {kind.name}")
    return found


has_failed = False

if __name__ == "__main__":
    for peer in peers():
        note(f"{peer.name} {peer.xp.__version__}")
        for rows in streams, factorisations, search, starting:
            rows(peer)
    raise SystemExit(has_failed)
