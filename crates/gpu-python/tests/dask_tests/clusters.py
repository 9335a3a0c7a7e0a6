"""What the tests of Dask share: clusters, data, and references in NumPy."""

import distributed
import numpy
import pyarrow
import pyarrow.parquet


def local_cluster(workers, threads=1, **options):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 10},
        silence_logs=50,
        **options,
    )


def normal(rows, dim=16, seed=0):
    return numpy.random.default_rng(seed).normal(size=(rows, dim)).astype("float32")


def brute_force(base, queries, k):
    """The numbers of the nearest rows by L2, with the lowest first in a tie."""
    base = base.astype(float)
    squares = (numpy.square(base - query).sum(axis=1) for query in queries)
    return numpy.array([numpy.argsort(row, kind="stable")[:k] for row in squares])


def recall_of(found, truth):
    return numpy.mean(
        [numpy.isin(row, true).mean() for row, true in zip(found, truth, strict=True)]
    )


def write_parquet(path, rows, **columns):
    vectors = pyarrow.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
    pyarrow.parquet.write_table(pyarrow.table({**columns, "embedding": vectors}), path)


def bytes_between_workers(client):
    moved = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    return sum(moved.values())
