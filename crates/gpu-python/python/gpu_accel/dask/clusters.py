"""k-means. Each iteration sends the centroids to the workers, and adds up their partial sums."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dask
import dask.array
import numpy
from distributed import Client

from .. import _core, _search
from .._search import KMeans
from .._search.clusters import check_cluster_count
from .._search.rows import Host, as_float32
from .parts import Part, Rows, Source, rows_of
from .placement import chunk_holders
from .tasks import (
    Pinning,
    current_client,
    merged_as_tree,
    pinned_key,
    prefer_worker,
    received,
    send,
    task,
)

# The first centroids are chosen among this many candidates for each, as they are on one machine.
_CANDIDATES_PER_CLUSTER = 8
_MIN_CANDIDATES = 4096


class _Totals(NamedTuple):
    """What one pass over some of the rows finds."""

    sums: Host
    counts: Host
    inertia: float
    #: The rows that are farthest from their centroids, and how far, for clusters that are empty.
    outliers: Host
    distances: Host


def kmeans(
    rows: Source,
    clusters: int,
    *,
    seed: int = 0,
    iterations: int = 25,
    tolerance: float = 1e-4,
    column: str | None = None,
) -> KMeans:
    """Groups `rows`, which are as for `knn`, as `gpu_accel.kmeans` does on one machine.

    The labels are a Dask array, which is computed when it is used. A cluster is empty only if there
    are fewer distinct rows than clusters.
    """
    client = current_client()
    data = rows_of(client, rows, "rows", column=column)
    check_cluster_count(clusters, len(data))
    if operator.index(iterations) < 0:
        raise ValueError(f"iterations is {iterations}, and must be at least 0")
    if data.array is not None:
        data = Rows.of_array(client.persist(data.array))
        client.register_plugin(Pinning())

    centroids = _first_centroids(client, data, clusters, seed)
    inertia_before = math.inf
    for iteration in range(iterations + 1):
        centroids, totals = _fill_empty_clusters(client, data, centroids)
        if iteration == iterations or totals.inertia >= inertia_before * (1 - tolerance):
            break
        counts = totals.counts[:, None]
        centroids = as_float32(
            numpy.where(counts, totals.sums / numpy.maximum(counts, 1), centroids)
        )
        inertia_before = totals.inertia

    final = dask.delayed(centroids.copy())
    label = dask.delayed(_labels)
    labels = [
        dask.array.from_delayed(label(part, chunk, final), (part.count,), numpy.int64)
        for part, chunk in data
    ]
    return KMeans(centroids, dask.array.concatenate(labels), totals.inertia)


def _on_each_part(
    client: Client, data: Rows, function: Callable[..., Any], *arguments: Any
) -> list[Any]:
    """A task for each part, which stays on the worker that has its chunk."""
    tasks = []
    for (part, chunk), worker in zip(data, chunk_holders(client, data), strict=True):
        key = pinned_key() if worker else None
        with dask.annotate(**prefer_worker(worker)):
            tasks.append(dask.delayed(function)(part, chunk, *arguments, dask_key_name=key))
    return tasks


def _first_centroids(client: Client, data: Rows, clusters: int, seed: int) -> Host:
    """One worker runs k-means++ on candidates that are drawn evenly from all the parts."""
    total = len(data)
    count = min(max(_MIN_CANDIDATES, _CANDIDATES_PER_CLUSTER * clusters), total)
    drawn = numpy.sort(numpy.random.default_rng(seed).choice(total, count, replace=False))
    candidates = _on_each_part(client, data, _candidates, send(client, drawn))
    centroids: Host = client.compute(dask.delayed(_choose)(candidates, clusters, seed)).result()
    return centroids


def _fill_empty_clusters(client: Client, data: Rows, centroids: Host) -> tuple[Host, _Totals]:
    """A pass over the rows, and more of them while empty clusters can be given outliers."""
    totals = _one_pass(client, data, centroids, 0)
    while (empty := numpy.flatnonzero(totals.counts == 0)).size:
        found = _one_pass(client, data, centroids, len(empty))
        outliers = found.outliers[found.distances > 0]
        if len(outliers) == 0:
            break
        centroids = centroids.copy()
        centroids[empty[: len(outliers)]] = outliers
        totals = _one_pass(client, data, centroids, 0)
    return centroids, totals


def _one_pass(client: Client, data: Rows, centroids: Host, outliers: int) -> _Totals:
    parts = _on_each_part(client, data, _assign, send(client, centroids), outliers)
    whole = merged_as_tree(functools.partial(dask.delayed(_add), outliers), parts)
    totals: _Totals = client.compute(whole).result()
    return totals


@task
def _candidates(part: Part, chunk: Any, sent: list[Host]) -> Host:
    """This is the first pass over the rows, so it checks them too."""
    drawn = received(sent) - part.first
    found = []
    for first, rows in part.float32_blocks(chunk, "l2"):
        in_block = (first <= drawn) & (drawn < first + len(rows))
        found.append(rows[drawn[in_block] - first])
    return numpy.concatenate(found)


@task
def _choose(candidates: list[Host], clusters: int, seed: int) -> Any:
    return _search.kmeans(
        numpy.concatenate(candidates), clusters, seed=seed, iterations=0
    ).centroids


def _assignments(part: Part, chunk: Any, centroids: Host) -> Iterator[tuple[Host, ...]]:
    """For each block: its rows, their labels and distances, and each cluster's sum."""
    for _, block in part.blocks(chunk):
        rows = as_float32(numpy.asarray(block))
        labels, distances, sums = map(
            numpy.asarray, _core.assign_clusters(rows, as_float32(centroids))
        )
        yield rows, labels.view(numpy.int64), distances, sums


@task
def _assign(part: Part, chunk: Any, sent: list[Host], outliers: int) -> _Totals:
    def totals(rows: Host, labels: Host, distances: Host, sums: Host) -> _Totals:
        inertia = numpy.square(distances.clip(max=numpy.finfo("f").max), dtype=float).sum()
        counts = numpy.bincount(labels, minlength=len(sums))
        return _add(outliers, _Totals(sums, counts, inertia, rows, distances))

    blocks = (totals(*block) for block in _assignments(part, chunk, received(sent)))
    return functools.reduce(functools.partial(_add, outliers), blocks)


def _add(outliers: int, *parts: _Totals) -> _Totals:
    farthest = [(part, _largest(part.distances, outliers)) for part in parts]
    rows = numpy.concatenate([part.outliers[chosen] for part, chosen in farthest])
    distances = numpy.concatenate([part.distances[chosen] for part, chosen in farthest])
    chosen = _largest(distances, outliers)
    return _Totals(
        sums=functools.reduce(operator.add, (part.sums for part in parts)),
        counts=functools.reduce(operator.add, (part.counts for part in parts)),
        inertia=math.fsum(part.inertia for part in parts),
        outliers=rows[chosen],
        distances=distances[chosen],
    )


def _largest(values: Host, count: int) -> Host:
    return numpy.argsort(-values, kind="stable")[:count] if count else numpy.arange(0)


@task
def _labels(part: Part, chunk: Any, centroids: Host) -> Host:
    return numpy.concatenate([labels for _, labels, _, _ in _assignments(part, chunk, centroids)])
