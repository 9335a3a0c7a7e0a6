"""The peers of suites/ivf.rs: builds one on a data set, and sweeps the lists that it probes.

Arguments: the data set's folder, its metric, and the peer's name.
"""

import importlib.metadata
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core_peers import load_faiss
from index_data import NEIGHBOURS, Matrix
from index_peers import ENOUGH_RECALL, THREADS, USUAL_RECALL, Scann, fastest, record

# As in suites/ivf.rs.
PROBES_STEP = 1.5
SINGLE_QUERIES = 200
CLUSTERS = 1024
CLUSTERED_ROWS = 50_000

LISTS = Scann.LISTS
# A setting is dropped once it is this many times slower than another that finds more.
HOPELESS = 1.5

Ids = NDArray[np.int64]
# Takes the queries, the lists to probe, and the rows to rank in full for each hit.
Search = Callable[[Matrix, int, int], NDArray[Any]]


def unit(rows: Matrix, metric: str) -> Matrix:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows


def faiss_lists(base: Matrix, metric: str) -> Search:
    faiss = load_faiss()
    kind = faiss.METRIC_L2 if metric == "l2" else faiss.METRIC_INNER_PRODUCT
    index = faiss.index_factory(base.shape[1], f"IVF{LISTS},PQ{base.shape[1] // 2}x4fs,RFlat", kind)
    base = unit(base, metric)
    index.train(base)
    index.add(base)
    lists = faiss.extract_index_ivf(index)

    def search(queries: Matrix, probes: int, depth: int) -> NDArray[Any]:
        lists.nprobe, index.k_factor = probes, depth
        return np.asarray(index.search(queries, NEIGHBOURS)[1])

    return search


def rabitq_lists(base: Matrix, metric: str) -> Search:
    from rabitqlib import IvfIndex

    def padded(rows: Matrix) -> Matrix:
        """It takes no fewer than 64 dimensions."""
        return np.pad(rows, ((0, 0), (0, 64 - rows.shape[1]))) if rows.shape[1] < 64 else rows

    index = IvfIndex(max(base.shape[1], 64), LISTS, nbits=32, metric=metric, seed=1)
    index.add(padded(base), num_threads=THREADS)

    def search(queries: Matrix, probes: int, _: int) -> NDArray[Any]:
        threads = min(THREADS, len(queries))
        return np.asarray(index.search(padded(queries), NEIGHBOURS, probes, num_threads=threads)[0])

    return search


def scann_lists(base: Matrix, metric: str) -> Search:
    peer = Scann(base.shape[1], metric, 0)
    peer.build(base)

    def search(queries: Matrix, probes: int, depth: int) -> NDArray[Any]:
        settings = NEIGHBOURS, depth * NEIGHBOURS, probes
        if len(queries) == 1:
            return np.asarray(peer.index.search(queries[0], *settings)[0][None])
        return np.asarray(peer.index.search_batched_parallel(queries, *settings)[0])

    return search


# Each one's package, its build, and the depths of ranking to try.
PEERS = {
    "FAISS": ("faiss-cpu", faiss_lists, (2, 5, 15, 50, 200)),
    "rabitqlib": ("rabitqlib", rabitq_lists, (0,)),
    "ScaNN": ("scann", scann_lists, (2, 5, 15, 50, 200)),
}


def probes_up_to(lists: int) -> Iterator[int]:
    probes = 1
    while probes < lists:
        yield probes
        probes = math.ceil(probes * PROBES_STEP)
    yield lists


def recall_of(found: NDArray[Any], truth: Ids) -> float:
    return float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())


def sweep(search: Search, depths: tuple[int, ...], queries: Matrix, truth: Ids) -> None:
    """For each depth, probes more lists until it finds enough, or finds no more, or is hopeless.

    Only the settings on either side of a recall that is reported are timed with care.
    """
    best_rate = 0.0
    for depth in depths:
        recalls: dict[int, float] = {}
        for probes in probes_up_to(LISTS):
            start = time.perf_counter()
            recall = recall_of(search(queries, probes, depth), truth)
            rate = len(queries) / (time.perf_counter() - start)
            is_level = probes > 30 and recall < max(recalls.values()) + 0.0005
            recalls[probes] = recall
            if recall >= ENOUGH_RECALL:
                best_rate = max(best_rate, rate)
            if recall >= ENOUGH_RECALL or is_level or HOPELESS * rate < best_rate:
                break
        for probes in around_reported(recalls):
            rate = fastest(partial(search, queries, probes, depth))[1]
            single = fastest(partial(singly, search, queries[:SINGLE_QUERIES], probes, depth))[1]
            record(setting=depth, width=probes, recall=recalls[probes], rate=rate, single=single)


def around_reported(recalls: dict[int, float]) -> list[int]:
    widths, chosen = list(recalls), set()
    for goal in USUAL_RECALL, ENOUGH_RECALL:
        enough = [at for at, width in enumerate(widths) if recalls[width] >= goal]
        if enough:
            chosen.update(widths[max(enough[0] - 1, 0) : enough[0] + 1])
    return sorted(chosen) or widths[-1:]


def singly(search: Search, queries: Matrix, probes: int, depth: int) -> NDArray[Any]:
    return np.concatenate([search(query[None], probes, depth) for query in queries])


def time_kmeans(rows: Matrix) -> None:
    """It ends with each row's label, as ours does."""
    start, fit = time.perf_counter(), load_faiss().Kmeans(rows.shape[1], CLUSTERS)
    fit.train(rows)
    squares, _ = fit.assign(rows)
    record(kmeans=time.perf_counter() - start, inertia=float(squares.sum(dtype=np.float64)))


def evict(folder: Path) -> None:
    os.sync()
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def lance(folder: Path, queries: Matrix, truth: Ids) -> None:
    """One query at a time, with the rows out of the page cache, and its index in its own cache.

    Its table is built once, and kept.
    """
    import lancedb
    import pyarrow

    def batches() -> Iterator[Any]:
        first = 0
        for path in sorted((folder / "base").iterdir()):
            for rows in np.array_split(np.load(path, mmap_mode="r"), 10):
                vectors = pyarrow.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
                yield pyarrow.record_batch({"id": np.arange(len(rows)) + first, "vector": vectors})
                first += len(rows)

    record(version=importlib.metadata.version("lancedb"))
    kept, partial_folder = folder / "lance", folder / "lance.part"
    if not kept.exists():
        shutil.rmtree(partial_folder, ignore_errors=True)
        schema = next(batches()).schema
        table = lancedb.connect(partial_folder).create_table("rows", batches(), schema=schema)
        table.create_index(metric="l2", index_type="IVF_RQ")
        partial_folder.rename(kept)
    table = lancedb.connect(kept).open_table("rows")

    def search(query: Matrix, probes: int, depth: int) -> NDArray[Any]:
        plan = table.search(query[0]).nprobes(probes).refine_factor(depth).limit(NEIGHBOURS)
        return np.asarray(plan.select(["id", "_distance"]).to_arrow()["id"])[None]

    for depth in 3, 6, 12, 25:
        best = 0.0
        for probes in probes_up_to(200):
            evict(kept)
            start = time.perf_counter()
            recall = recall_of(singly(search, queries, probes, depth), truth)
            rate = len(queries) / (time.perf_counter() - start)
            record(setting=depth, width=probes, recall=recall, rate=rate)
            if recall >= USUAL_RECALL or (probes > 5 and recall < best + 0.002):
                break
            best = recall


def main(folder: Path, metric: str, name: str) -> None:
    queries, truth = np.load(folder / "queries.npy"), np.load(folder / "neighbours.npy")
    if name == "LanceDB":
        return lance(folder, queries, truth)
    package, build, depths = PEERS[name]
    record(version=importlib.metadata.version(package))
    base = np.load(folder / "base.npy")
    start = time.perf_counter()
    search = build(base, metric)
    record(build=time.perf_counter() - start)
    sweep(search, depths, queries, truth)
    if name == "FAISS":
        time_kmeans(base[:CLUSTERED_ROWS])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
