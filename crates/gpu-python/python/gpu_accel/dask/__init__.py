"""Arrays, search and least squares on many machines, through the current `distributed.Client`.

This package supplies the chunk, the shard and the merge. Scheduling, transport and recovery are
Dask's: every task here is a function of its arguments that can be run again.
"""

try:
    import dask.array
    import distributed
except ImportError as error:
    raise ImportError("gpu_accel.dask needs Dask: pip install 'gpu-accel[dask]'") from error

from .._core import ndarray
from .clusters import kmeans
from .exact import knn
from .index import ShardedIndex
from .regression import lstsq

__all__ = ["ShardedIndex", "kmeans", "knn", "lstsq"]

dask.array.register_chunk_type(ndarray)
