"""From a folder of Parquet shards to a saved index and its hits.

    python parquet_to_index.py SHARDS INDEX [SCHEDULER]

Without a scheduler's address it starts a cluster on this machine. If SHARDS does not exist, it is
filled with random vectors first, which needs pyarrow.
"""

import sys
from pathlib import Path

import distributed
import numpy

from gpu_accel.dask import ShardedIndex, knn


def write_random_shards(folder: Path) -> None:
    import pyarrow.parquet

    folder.mkdir(parents=True)
    for shard in range(4):
        vectors = numpy.random.default_rng(shard).normal(size=(2000, 32)).astype("float32")
        ids = [f"document {2000 * shard + row}" for row in range(2000)]
        table = pyarrow.table({"id": ids, "embedding": list(vectors)})
        pyarrow.parquet.write_table(table, folder / f"part-{shard}.parquet")


def main(shards: str, saved: str, scheduler: str | None = None) -> None:
    if not Path(shards).exists():
        write_random_shards(Path(shards))
    with distributed.Client(scheduler):
        ShardedIndex.build(shards, metric="cosine").save(saved)

        index = ShardedIndex.load(saved)
        query = numpy.ones(index.dim, "float32")
        ids, distances = index.search(query, k=3, recall=0.99)
        print(index)
        for name, distance in zip(ids, distances, strict=True):
            print(f"{name}: {distance:.3f}")
        print("exactly:", *knn(shards, query, k=3, metric="cosine")[0], sep="  ")


# Dask's worker processes import this file.
if __name__ == "__main__":
    main(*sys.argv[1:])
