"""CuPy and PyTorch, where they are installed, in the rows of suites/gpu.rs."""

import importlib
import traceback
from collections.abc import Callable
from typing import Any

from harness import Row, note, uniform

LARGE = 1 << 26
SIDE = 8192
NEIGHBOURS = 10


def common_rows(time: Callable[..., None], xp: Any, upload: Callable[..., Any]) -> None:
    """The rows that both libraries spell alike. `xp` is the library."""
    a, b, c = (upload(uniform(seed, LARGE)) for seed in (1, 2, 3))
    x, y = a.reshape(SIDE, SIDE), b.reshape(SIDE, SIDE)
    small, tiny = upload(uniform(1, 16)), upload(uniform(2, 16))
    time("add 2^26", lambda: a + b)
    time("sin 2^26", lambda: xp.sin(a))
    time("sum 2^26", a.sum)
    time("sum 8192 x 8192 axis 0", lambda: x.sum(0))
    time("sum 8192 x 8192 axis 1", lambda: x.sum(1))
    time("fused chain 2^26", lambda: xp.abs((a * b + c) * 0.5 - a))
    time("add 16", lambda: small + tiny)
    time("matmul 8192 x 8192", lambda: x @ y)


def timer(who: str, download: Callable[..., Any], wait: Callable[[], Any]) -> Callable[..., None]:
    def time(name: str, call: Callable[[], Any], answer: Any = lambda result: result) -> None:
        if row := Row(name):
            row.peer(who, call, lambda result: download(answer(result)), wait)

    return time


def time_cupy(cupy: Any) -> None:
    time = timer("CuPy", cupy.asnumpy, cupy.cuda.runtime.deviceSynchronize)
    common_rows(time, cupy, cupy.asarray)
    # In Fortran order, and without forming Q, this is a copy and cuSOLVER's geqrf, as ours is.
    a = cupy.asarray(uniform(1, 4096, SIDE)).T
    time("geqrf 8192 x 4096", lambda: cupy.linalg.qr(a, mode="raw"), lambda raw: raw[0])


def time_torch(torch: Any) -> None:
    def upload(values: Any) -> Any:
        return torch.tensor(values, device="cuda")

    # No TF32, since ours has none.
    torch.set_float32_matmul_precision("highest")
    time = timer("PyTorch", lambda tensor: tensor.cpu().numpy(), torch.cuda.synchronize)
    common_rows(time, torch, upload)
    a = upload(uniform(1, 4096, SIDE)).T
    time("geqrf 8192 x 4096", lambda: torch.geqrf(a), lambda raw: raw[0].T)

    base, queries = upload(uniform(1, 500_000, 128)), upload(uniform(2, 1000, 128))
    norms = base.square().sum(1)

    def search() -> Any:
        """The hits reach the host, as ours do. A query's own norm does not change their order."""
        scores, ids = torch.addmm(norms, queries, base.T, alpha=-2).topk(NEIGHBOURS, largest=False)
        return (scores + queries.square().sum(1, keepdim=True)).sqrt().cpu(), ids.cpu()

    time("search 500000 x 128, 1000 queries", search, lambda found: found[0])


def main() -> None:
    failed = False
    for name, module, time_all in ("CuPy", "cupy", time_cupy), ("PyTorch", "torch", time_torch):
        try:
            library = importlib.import_module(module)
        except ImportError:
            note(f"no {name}")
            continue
        note(f"{name} {library.__version__}")
        try:
            time_all(library)
        except Exception:  # One library's failure must not cost the other's rows.
            traceback.print_exc()
            failed = True
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
