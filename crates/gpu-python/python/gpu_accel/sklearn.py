"""Our search for scikit-learn's estimators that take `metric="precomputed"`."""

from typing import Any, Self

import numpy
import scipy.sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._search import FlatIndex, GraphIndex, knn
from ._search.rows import RoundingError

__all__ = ["KNeighborsTransformer"]

_METRICS = {"euclidean": "l2", "l2": "l2", "minkowski": "l2", "cosine": "cosine"}
# Below this many rows, exact search is over before a graph is built.
_MIN_ROWS_FOR_GRAPH = 20_000


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns rows into the sparse graph of their nearest neighbours among the fitted rows.

    As with scikit-learn's own, in the mode `distance` each row gets `n_neighbors + 1` of them,
    since a fitted row is its own nearest. The mode `connectivity` gives ones. The `metric` is
    `euclidean`, which `minkowski` with `p=2` is too, or `cosine`. With a `recall` below 1, many
    rows are searched approximately, by a `GraphIndex`. Rows whose neighbours float32 would change
    are searched exactly, in float64. `n_jobs` has no effect: the process's threads are used.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        metric: str = "euclidean",
        p: float = 2,
        recall: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.p = p
        self.recall = recall
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Indexes the rows of `X`."""
        if self.metric not in _METRICS or self.mode not in ("distance", "connectivity"):
            raise ValueError(
                f"metric is {self.metric!r} and mode {self.mode!r}: they must be euclidean or "
                "cosine, and distance or connectivity"
            )
        if self.metric == "minkowski" and self.p != 2:
            raise ValueError(f"p is {self.p}, and the metric minkowski needs it to be 2")
        if not (self.n_neighbors >= 1 and 0 < self.recall <= 1):
            raise ValueError(
                f"n_neighbors is {self.n_neighbors} and recall {self.recall}: they must be at "
                "least 1, and above 0 and at most 1"
            )
        rows = validate_data(self, X, dtype=[numpy.float64, numpy.float32])
        # Distances do not change, and float32 then loses nothing to a far origin.
        is_moved = rows.dtype == numpy.float64 and self.metric != "cosine"
        self.origin_ = rows.mean(0) if is_moved else None
        kind = GraphIndex if self.recall < 1 and len(rows) >= _MIN_ROWS_FOR_GRAPH else FlatIndex
        self.index_: FlatIndex | GraphIndex | None
        try:
            self.index_, self._rows = kind.build(self._moved(rows), _METRICS[self.metric]), None
        except RoundingError:
            self.index_, self._rows = None, rows.copy()
        self.n_samples_fit_ = self._n_features_out = len(rows)
        return self

    def _moved(self, rows: Any) -> Any:
        return rows if self.origin_ is None else rows - self.origin_

    def transform(self, X: Any) -> Any:
        """A CSR matrix with a row for each of `X`, and a column for each fitted row."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=[numpy.float64, numpy.float32], reset=False)
        k = self.n_neighbors + (self.mode == "distance")
        if k > self.n_samples_fit_:
            raise ValueError(
                f"{k} neighbours cannot come from n_samples_fit = {self.n_samples_fit_}"
            )
        if self.index_ is None:
            ids, distances = knn(self._rows, rows, k, _METRICS[self.metric])
        else:
            ids, distances = self.index_.search(self._moved(rows), k, self.recall)
        values = (
            numpy.maximum(distances, 0) if self.mode == "distance" else numpy.ones_like(distances)
        )
        is_array = get_config().get("sparse_interface") == "sparray"
        sparse = scipy.sparse.csr_array if is_array else scipy.sparse.csr_matrix
        starts = numpy.arange(0, ids.size + 1, k)
        return sparse((values.ravel(), ids.ravel(), starts), shape=(len(rows), self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
