"""Nearest neighbours: exact search, and the indexes."""

from .exact import knn
from .indexes import FlatIndex, GraphIndex, Index, load_index

__all__ = ["FlatIndex", "GraphIndex", "Index", "knn", "load_index"]
