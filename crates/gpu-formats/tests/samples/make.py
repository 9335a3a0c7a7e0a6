"""Writes the samples beside this file with pyarrow and h5py, which share no code with us."""

import datetime
import decimal
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
ROWS = 60
# The tests compute the same values.
VECTORS = np.array([[row / 4, -row, (row * 7) % 5] for row in range(ROWS)], np.float32)
NAMES = [f"é{row}" for row in range(ROWS)]


def write(name: str, columns: dict[str, object], **options: object) -> None:
    """Small row groups and pages, so that every file has several."""
    path = HERE / name
    path.parent.mkdir(parents=True, exist_ok=True)
    layout = {"row_group_size": 40, "data_page_size": 64, "write_batch_size": 32}
    plain = {"store_schema": False, "write_statistics": False}
    pq.write_table(pa.table(columns), path, **layout, **plain, **options)


def lists(kind: pa.DataType, rows: slice = slice(None)) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(VECTORS[rows].ravel(), 3).cast(kind)


def parquet() -> None:
    floats = pa.list_(pa.float32())
    write("snappy.parquet", {"id": range(100, 160), "name": NAMES, "embedding": lists(floats)})
    fixed = {"name": NAMES, "embedding": lists(pa.list_(pa.float16(), 3))}
    write("zstd.parquet", fixed, compression="zstd", data_page_version="2.0")
    doubles = {"name": NAMES, "embedding": lists(pa.large_list(pa.float64()))}
    write(
        "gzip.parquet", doubles, compression="gzip", use_dictionary=False, write_page_checksum=True
    )
    write("brotli.parquet", {"x": [1.0]}, compression="brotli")
    plain: dict[str, object] = {
        "name": NAMES,
        "x": [decimal.Decimal(row) / 4 for row in range(ROWS)],
        "y": VECTORS[:, 1].astype(np.int16),
        "day": [datetime.date(2020, 1, 1)] * ROWS,
        "meta": [{"z": int(z)} for z in VECTORS[:, 2]],
        "tags": [["a", "b"]] * ROWS,
    }
    write("plain.parquet", plain, compression="none")
    flaws: dict[str, object] = {
        "whole": [[1.0, 2.0]] * 3,
        "null": [[1.0, 2.0], None, [1.0, 2.0]],
        "hole": [[1.0, 2.0], [1.0, 2.0], [1.0, None]],
        "short": [[1.0, 2.0], [1.0], [1.0, 2.0]],
        "gap": [1.0, None, 3.0],
        "id": pa.array([2**64 - 1, 0, 2**53 + 1], pa.uint64()),
    }
    write("flaws.parquet", flaws)
    for name, rows in ("part-2", slice(0, 25)), ("part-10", slice(25, None)):
        shard = {"name": NAMES[rows], "embedding": lists(floats, rows)}
        write(
            f"shards/year=2024/{name}.parquet",
            shard if rows.stop else dict(reversed(shard.items())),
        )
    (HERE / "shards/_SUCCESS").touch()


def hdf5() -> None:
    with h5py.File(HERE / "benchmark.hdf5", "w") as file:
        file.attrs["distance"] = "euclidean"
        file["train"] = VECTORS
        file.create_dataset(
            "test", data=VECTORS.astype(">f8"), chunks=(32, 2), compression="gzip", shuffle=True
        )
        file["more/half"] = VECTORS.astype(np.float16)
        file["more/words"] = np.array([b"ant"])
    with h5py.File(HERE / "growable.hdf5", "w", libver="latest") as file:
        file.create_dataset("longer", data=VECTORS, chunks=(30, 3), maxshape=(120, 3))
        file.create_dataset("wider", data=VECTORS, chunks=(30, 3), maxshape=(60, 6))


parquet()
hdf5()
