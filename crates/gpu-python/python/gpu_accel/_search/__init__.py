"""Nearest neighbours: exact search, the indexes, and k-means."""

from .clusters import KMeans, kmeans
from .exact import knn
from .indexes import Index
from .kinds import FlatIndex, GraphIndex, IvfIndex, load_index, lock_index

__all__ = [
    "FlatIndex",
    "GraphIndex",
    "Index",
    "IvfIndex",
    "KMeans",
    "kmeans",
    "knn",
    "load_index",
    "lock_index",
]
