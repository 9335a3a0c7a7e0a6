"""Times `gpu_accel.dask` on one worker and on two, beside its peers, and prints a table.

Every worker is a process of one thread. Chunks are in the workers' memory before the clock starts,
and a figure is the best of a few runs after a first.
"""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import dask
import dask.array as da
import distributed
import faiss
import numpy
import psutil

import gpu_accel
from gpu_accel.dask import ShardedIndex, knn, lstsq
from gpu_accel.dask.hits import Hits, merge
from gpu_accel.dask.tasks import merged_as_tree, received, send

ROWS, DIM, CHUNKS, K = 400_000, 128, 8, 10
QUERIES, EXACT_QUERIES = 10_000, 2_000
FIT_ROWS, FIT_COLUMNS, FIT_CHUNKS = 20_000_000, 32, 40


def embeddings(seed: int, rows: int) -> Any:
    """Clusters in a space of 24 dimensions, spread over all of them, with some noise."""
    shared, own = numpy.random.default_rng(0), numpy.random.default_rng(seed + 1)
    centres, basis = shared.normal(size=(200, 24)), shared.normal(size=(24, DIM))
    latent = centres[own.integers(200, size=rows)] + own.normal(size=(rows, 24))
    return (latent @ basis + own.normal(size=(rows, DIM))).astype("float32")


def table_rows(seed: int, rows: int) -> Any:
    return numpy.random.default_rng(seed).random((rows, FIT_COLUMNS), "float32") - 0.5


def best(job: Callable[[], Any], runs: int, warm: bool = True) -> float:
    times = []
    for _ in range(runs + warm):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times[warm:])


@contextlib.contextmanager
def cluster(workers: int) -> Iterator[Any]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=workers, silence_logs=40, **options) as local,
        distributed.Client(local) as client,
    ):
        yield client


def persisted(
    client: Any, make: Callable[[int, int], Any], shape: tuple[int, int], chunks: int
) -> Any:
    workers, rows = sorted(client.nthreads()), shape[0] // chunks
    name = make.__name__
    futures = [
        client.submit(make, n, rows, key=(name, n, 0), workers=workers[n % len(workers)])
        for n in range(chunks)
    ]
    array = da.Array({x.key: x for x in futures}, name, ((rows,) * chunks, shape[1:]), "f4")
    distributed.wait(array)
    return array


def faiss_chunk(chunk: Any, first: int, sent: list[Any]) -> Hits:
    index = faiss.IndexFlatL2(chunk.shape[1])
    index.add(chunk)
    squares, ids = index.search(received(sent), K)
    return Hits(squares, (ids + first).astype("uint64"))


def faiss_knn(client: Any, base: Any, queries: Any) -> Any:
    """The graph of our `knn`, with FAISS in the tasks."""
    sent, chunks = send(client, queries), enumerate(base.to_delayed().ravel())
    found = [dask.delayed(faiss_chunk)(x, n * (ROWS // CHUNKS), sent) for n, x in chunks]
    return client.compute(merged_as_tree(functools.partial(dask.delayed(merge), K), found)).result()


def recall(ids: Any, truth: Any) -> float:
    return float((ids[: len(truth), :, None] == truth[:, None, :]).any(axis=2).mean())


def bytes_sent(job: Callable[[], Any]) -> int:
    """All that crosses the loopback during `job`, Dask's own messages included."""
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    job()
    return int(psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before)


def on_workers(workers: int, queries: Any, truth: Any) -> dict[str, float]:
    found, few = {}, queries[:EXACT_QUERIES]
    with cluster(workers) as client:
        base = persisted(client, embeddings, (ROWS, DIM), CHUNKS)
        found["exact"] = best(lambda: knn(base, few, K), 4)
        built = []
        for kind in "ivf", "graph":
            build = functools.partial(ShardedIndex.build, base, kind=kind)
            found[kind] = best(lambda build=build: built.append(build()), 2, warm=False)  # type: ignore[misc]
        if workers == 2:
            found["faiss"] = best(lambda: faiss_knn(client, base, few), 4)
            for kind, index in ("ivf", built[0]), ("graph", built[-1]):
                search = functools.partial(index.search, queries, K)
                found[f"{kind} search"] = best(search, 3)
                found[f"{kind} recall"] = recall(search()[0], truth)
            small = ShardedIndex.build(base[: ROWS // 4])
            for name, index, count, k in [
                ("bytes", built[-1], 10_000, K),
                ("bytes, few rows", small, 10_000, K),
                ("bytes, few queries", built[-1], 2_500, K),
                ("bytes, more hits", built[-1], 10_000, 4 * K),
            ]:
                search = functools.partial(index.search, queries[:count], k, ef=k)
                found[name] = bytes_sent(search)

        a = persisted(client, table_rows, (FIT_ROWS, FIT_COLUMNS), FIT_CHUNKS)
        b = (a[:, 0] - 2 * a[:, 1]).persist()
        found["lstsq"] = best(lambda: lstsq(a, b), 3)
        if workers == 2:
            found["dask lstsq"] = best(lambda: da.linalg.lstsq(a, b)[0].compute(), 1, warm=False)
    return found


def main() -> None:
    rows = numpy.concatenate([embeddings(n, ROWS // CHUNKS) for n in range(CHUNKS)])
    queries = embeddings(CHUNKS, QUERIES)
    truth = gpu_accel.knn(rows, queries[:EXACT_QUERIES], K)[0]
    one, two = (on_workers(workers, queries, truth) for workers in (1, 2))

    print("| Work | Two workers | Beside | Its time | Ratio |\n| --- | --: | --- | --: | --: |")

    def row(work: str, ours: float, peer: str, theirs: float) -> None:
        print(f"| {work} | {ours:.2f} s | {peer} | {theirs:.2f} s | {theirs / ours:.2f}× |")

    for name, work in [
        ("graph", "Building a graph"),
        ("ivf", "Building an IVF index"),
        ("exact", "Exact search"),
        ("lstsq", "`lstsq`"),
    ]:
        row(work, two[name], "One worker", one[name])
    row("Exact search", two["exact"], "FAISS under the same graph", two["faiss"])
    row("`lstsq`", two["lstsq"], "`dask.array.linalg.lstsq`", two["dask lstsq"])
    for kind, whole in ("graph", gpu_accel.GraphIndex.build), ("ivf", gpu_accel.IvfIndex.build):
        search = functools.partial(whole(rows).search, queries, K)
        time_alone, recall_alone = best(search, 3), recall(search()[0], truth)
        work = f"{QUERIES:,} queries, {kind}, recall {two[f'{kind} recall']:.3f}"
        row(work, two[f"{kind} search"], f"One process, recall {recall_alone:.3f}", time_alone)
    print({name: f"{two[name] / 1e6:.1f} MB" for name in two if name.startswith("bytes")})


if __name__ == "__main__":
    main()
