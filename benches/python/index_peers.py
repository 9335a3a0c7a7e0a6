"""The peers of suites/index.rs: builds one on a data set, and sweeps its search width.

Arguments: the data set's folder, its metric, the peer's name, and its M if it has one.
"""

import importlib.metadata
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from core_peers import load_faiss
from index_data import NEIGHBOURS, Matrix

THREADS = int(os.environ["OMP_NUM_THREADS"])
CONSTRUCTION_WIDTH = 200
# Builds are compared at this M. A graph of any other is built once, and kept beside the data.
TIMED_M = 16

# The sweep, as in suites/index.rs.
WIDTH_STEP = 1.3
WIDEST = 5000
ENOUGH_RECALL = 0.99
SECONDS_PER_WIDTH = 0.5
USUAL_RECALL = 0.95

# The filters, as in suites/index.rs.
FILTER_SHARES = [0.5, 0.1, 0.01, 0.001, 0.0001]
FILTERED_QUERIES = 200

# A width, its recall, and its queries a second.
Point = tuple[int, float, float]
Search = Callable[[Matrix, int], NDArray[Any]]


class Peer(Protocol):
    package: str

    def __init__(self, dim: int, metric: str, m: int) -> None: ...
    def build(self, base: Matrix) -> None: ...
    def save(self, path: str) -> None: ...
    def load(self, path: str) -> None: ...
    def search(self, queries: Matrix, width: int) -> NDArray[Any]: ...


class Hnswlib:
    package = "hnswlib"

    def __init__(self, dim: int, metric: str, m: int) -> None:
        import hnswlib

        self.index, self.m = hnswlib.Index(metric, dim), m

    def build(self, base: Matrix) -> None:
        self.index.init_index(len(base), M=self.m, ef_construction=CONSTRUCTION_WIDTH)
        self.index.add_items(base, num_threads=THREADS)

    def save(self, path: str) -> None:
        self.index.save_index(path)

    def load(self, path: str) -> None:
        self.index.load_index(path)

    def search(self, queries: Matrix, width: int) -> NDArray[Any]:
        self.index.set_ef(width)
        return np.asarray(self.index.knn_query(queries, NEIGHBOURS, num_threads=THREADS)[0])


class Faiss:
    package = "faiss-cpu"

    def __init__(self, dim: int, metric: str, m: int) -> None:
        self.faiss, self.cosine = load_faiss(), metric == "cosine"
        kind = self.faiss.METRIC_INNER_PRODUCT if metric != "l2" else self.faiss.METRIC_L2
        self.index = self.faiss.IndexHNSWFlat(dim, m, kind)
        self.index.hnsw.efConstruction = CONSTRUCTION_WIDTH

    def build(self, base: Matrix) -> None:
        self.index.add(base / np.linalg.norm(base, axis=1, keepdims=True) if self.cosine else base)

    def save(self, path: str) -> None:
        self.faiss.write_index(self.index, path)

    def load(self, path: str) -> None:
        self.index = self.faiss.read_index(path)

    def search(self, queries: Matrix, width: int) -> NDArray[Any]:
        self.index.hnsw.efSearch = width
        return np.asarray(self.index.search(queries, NEIGHBOURS)[1])

    def filtered_rate(self, queries: Matrix, ids: NDArray[np.int64]) -> float:
        """The better of its flat index and its graph at the usual recall, with a selector."""
        passes = np.zeros(self.index.ntotal, bool)
        passes[ids] = True
        bits = np.packbits(passes, bitorder="little")
        selector = self.faiss.IDSelectorBitmap(len(bits), self.faiss.swig_ptr(bits))
        flat = self.faiss.downcast_index(self.index.storage)
        every = self.faiss.SearchParameters(sel=selector)
        truth, flat_rate = fastest(lambda: flat.search(queries, NEIGHBOURS, params=every)[1])

        def walk(queries: Matrix, width: int) -> NDArray[Any]:
            params = self.faiss.SearchParametersHNSW(sel=selector, efSearch=width)
            return np.asarray(self.index.search(queries, NEIGHBOURS, params=params)[1])

        for _, recall, rate in sweep(walk, queries, truth):
            if rate < flat_rate or recall >= USUAL_RECALL:
                return max(rate, flat_rate)
        return flat_rate


class Usearch:
    package = "usearch"

    def __init__(self, dim: int, metric: str, m: int) -> None:
        from usearch.index import Index

        kind = {"l2": "l2sq", "cosine": "cos", "ip": "ip"}[metric]
        self.index = Index(ndim=dim, metric=kind, connectivity=m, expansion_add=CONSTRUCTION_WIDTH)

    def build(self, base: Matrix) -> None:
        self.index.add(np.arange(len(base)), base, threads=THREADS)

    def save(self, path: str) -> None:
        self.index.save(path)

    def load(self, path: str) -> None:
        self.index.load(path)

    def search(self, queries: Matrix, width: int) -> NDArray[Any]:
        self.index.expansion_search = width
        return np.asarray(self.index.search(queries, NEIGHBOURS, threads=THREADS).keys)


class SymphonyQG:
    package = "rabitqlib"

    def __init__(self, dim: int, metric: str, m: int) -> None:
        from rabitqlib import SymqgIndex

        # It takes no fewer than 64 dimensions, so shorter rows are padded with zeros.
        self.padding = ((0, 0), (0, max(64 - dim, 0)))
        self.index = SymqgIndex(max(dim, 64), metric=metric, seed=1)

    def padded(self, rows: Matrix) -> Matrix:
        return np.pad(rows, self.padding) if self.padding[1][1] else rows

    def build(self, base: Matrix) -> None:
        self.index.add(self.padded(base), num_threads=THREADS)

    def save(self, path: str) -> None:
        self.index.save(path)

    def load(self, path: str) -> None:
        self.index = self.index.load(path)

    def search(self, queries: Matrix, width: int) -> NDArray[Any]:
        found = self.index.search(self.padded(queries), NEIGHBOURS, width, num_threads=THREADS)
        return np.asarray(found[0])


class Scann:
    """Lists of 4-bit codes. It looks in one list for each five of a width."""

    package = "scann"
    LISTS = 1000
    # The rows that it may rank in full, for each list that it looks in.
    DEPTHS = (4, 16, 64)

    def __init__(self, dim: int, metric: str, m: int) -> None:
        import scann

        self.library, self.metric, self.depth = scann.scann_ops_pybind, metric, self.DEPTHS[0]
        self.index: Any = None

    def build(self, base: Matrix) -> None:
        if self.metric == "cosine":
            base = base / np.linalg.norm(base, axis=1, keepdims=True)
        by_product = self.metric != "l2"
        threshold = 0.2 if by_product else float("nan")
        kind = "dot_product" if by_product else "squared_l2"
        builder = self.library.builder(base, NEIGHBOURS, kind)
        builder.set_n_training_threads(THREADS)
        builder = builder.tree(self.LISTS, 1, training_sample_size=100_000)
        builder = builder.score_ah(2, anisotropic_quantization_threshold=threshold)
        self.index = builder.reorder(100).build()
        self.index.set_num_threads(THREADS)

    def save(self, path: str) -> None:
        Path(path).mkdir()
        self.index.serialize(path, relative_path=True)

    def load(self, path: str) -> None:
        self.index = self.library.load_searcher(path)

    def search(self, queries: Matrix, width: int) -> NDArray[Any]:
        lists = width // 5
        ranked = max(2 * NEIGHBOURS, self.depth * lists)
        return np.asarray(self.index.search_batched_parallel(queries, NEIGHBOURS, ranked, lists)[0])


PEERS: dict[str, type[Peer]] = {
    "hnswlib": Hnswlib,
    "FAISS": Faiss,
    "usearch": Usearch,
    "SymphonyQG": SymphonyQG,
    "ScaNN": Scann,
}


def record(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def fastest(search: Callable[[], NDArray[Any]]) -> tuple[NDArray[np.int64], float]:
    """What a batch finds, and the queries a second of its fastest pass."""
    passes: list[float] = []
    while sum(passes) < SECONDS_PER_WIDTH:
        start = time.perf_counter()
        found = search()
        passes.append(time.perf_counter() - start)
    return found.astype(np.int64), len(found) / min(passes)


def sweep(search: Search, queries: Matrix, truth: NDArray[np.int64]) -> Iterator[Point]:
    """Widens the search until it finds enough."""
    width, recall = NEIGHBOURS, 0.0
    while recall < ENOUGH_RECALL and width <= WIDEST:
        found, rate = fastest(partial(search, queries, width))
        recall = float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())
        yield width, recall, rate
        width = int(width * WIDTH_STEP)


def best_sweep(peer: Peer, queries: Matrix, truth: NDArray[np.int64]) -> list[Point]:
    """ScaNN has a second setting, and gets the one that is quickest at the usual recall."""
    if not isinstance(peer, Scann):
        return list(sweep(peer.search, queries, truth))
    sweeps = []
    for depth in Scann.DEPTHS:
        peer.depth = depth
        sweeps.append(list(sweep(peer.search, queries, truth)))
    return max(sweeps, key=lambda points: max((r >= USUAL_RECALL) * v for _, r, v in points))


def time_filters(peer: Faiss, folder: Path, queries: Matrix) -> None:
    for name in "random", "topic":
        order = np.load(folder / f"order-{name}.npy").ravel()
        for share in FILTER_SHARES:
            ids = order[: max(int(share * len(order)), NEIGHBOURS)]
            rate = peer.filtered_rate(queries[:FILTERED_QUERIES], ids)
            record(filter=f"{name} {share}", filtered_rate=rate)


def main(folder: Path, metric: str, name: str, m: int) -> None:
    queries, kept = np.load(folder / "queries.npy"), folder / f"{name}-{m}.index"
    peer = PEERS[name](queries.shape[1], metric, m)
    record(version=importlib.metadata.version(peer.package))
    if kept.exists() and m != TIMED_M:
        peer.load(str(kept))
    else:
        base = np.load(folder / "base.npy")
        start = time.perf_counter()
        peer.build(base)
        if m == TIMED_M:
            record(build=time.perf_counter() - start)
        else:
            peer.save(f"{kept}.part")
            Path(f"{kept}.part").rename(kept)
    for width, recall, rate in best_sweep(peer, queries, np.load(folder / "neighbours.npy")):
        record(width=width, recall=recall, rate=rate)
    if isinstance(peer, Faiss) and m == TIMED_M:
        time_filters(peer, folder, queries)


if __name__ == "__main__":
    m = int(sys.argv[4]) if sys.argv[4:] else TIMED_M
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], m)
