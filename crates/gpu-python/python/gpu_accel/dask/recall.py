"""A recall that holds for the whole of a sharded index.

Asking each shard for the recall `r` does not give it. A shard averages over all queries, while only
the few whose neighbours it has count for the whole. Two things do:

- If each of `n` shards misses at most the share `(1 - r) / n` of its own neighbours, the whole
  misses at most `1 - r`. That is safe from the first query, and wasteful.
- Once enough queries have been seen, the narrowest width is found at which the merged hits reach
  `r` against exact search. Some of every later batch are searched again with more care, and if the
  width falls short it is found anew, before that batch is answered.
"""

import math
import threading
from collections.abc import Callable, Hashable, Sequence

import numpy

from .._search.rows import Host
from .hits import Hits
from .shard import SearchParams

#: Searches all the shards with each set of parameters, and merges the hits.
Search = Callable[[Host, Sequence[SearchParams]], list[Hits]]

# A width is calibrated on this many queries, or on fewer if they come a few at a time.
_MAX_CALIBRATION_QUERIES = 1024
_MIN_CALIBRATION_QUERIES = 256
# The standard errors by which a width must pass.
_CONFIDENCE = 2.0
# Widths double up to this many times the first, and are then bisected to within this share.
_MAX_WIDTH_RATIO = 1024
_PRECISION = 0.04
# This many queries of a batch are audited, by a search that misses this share of what is allowed.
_AUDITED = 48
_AUDIT_MISSES = 1 / 8
# A width is given up once audits fall short of the target by the hits of this many queries.
_MAX_SHORTFALL = 1.0
# The kinds of search that are remembered: a kind is a count of hits, a recall and a filter.
_MAX_KINDS = 32


class Calibrations:
    """What an index has learnt of each kind of search."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_kind: dict[Hashable, Calibration] = {}

    def of(self, recall: float, first_width: int, details: Hashable) -> "Calibration":
        kind = recall, details
        with self._lock:
            found = self._by_kind.pop(kind, None) or Calibration(recall, first_width)
            self._by_kind[kind] = found
            if len(self._by_kind) > _MAX_KINDS:
                del self._by_kind[next(iter(self._by_kind))]
        return found


class Calibration:
    """One kind of search. Threads that race here repeat some work, and each gets right hits."""

    def __init__(self, recall: float, first_width: int) -> None:
        self.recall = recall
        self.first_width = first_width
        self.width: int | None = None
        #: Whether a calibration has found that no width will do.
        self.is_unreachable = (1 - recall) * _MAX_CALIBRATION_QUERIES < 4
        self._seen: list[Host] = []
        #: A CUSUM: the running total of the target less the audited recall, never below 0.
        self._shortfall = 0.0
        self._random = numpy.random.default_rng(0)

    def search(self, search: Search, queries: Host, shards: int) -> Hits:
        if (width := self.width) is not None:
            sample = self._sample(len(queries), _AUDITED)
            careful = SearchParams(1 - (1 - self.recall) * _AUDIT_MISSES, queries=sample)
            hits, audit = search(queries, [SearchParams(width=width), careful])
            shortfall = (self.recall - _recalls(hits.distances[sample], audit.distances)).sum()
            self._shortfall = max(self._shortfall + shortfall, 0.0)
            if self._shortfall <= _MAX_SHORTFALL:
                return hits
            self.width, self._shortfall = None, 0.0

        if not self.is_unreachable:
            self._seen = seen = [
                *self._seen,
                queries[self._sample(len(queries), _MAX_CALIBRATION_QUERIES)],
            ]
            if sum(map(len, seen)) >= max(_MIN_CALIBRATION_QUERIES, 4 / (1 - self.recall)):
                self._seen = []
                width = self._narrowest(search, numpy.concatenate(seen)[-_MAX_CALIBRATION_QUERIES:])
                self.width, self.is_unreachable = width, width is None
                # A short batch may be unlike the earlier ones that the width was found on.
                if width is not None and len(seen) == 1:
                    return search(queries, [SearchParams(width=width)])[0]
        return search(queries, [SearchParams(1 - (1 - self.recall) / shards)])[0]

    def _sample(self, total: int, count: int) -> Host:
        return self._random.choice(total, min(count, total), replace=False)

    def _narrowest(self, search: Search, queries: Host) -> int | None:
        (truth,) = search(queries, [SearchParams(recall=1.0)])

        def suffices(width: int) -> bool:
            (hits,) = search(queries, [SearchParams(width=width)])
            recalls = _recalls(hits.distances, truth.distances)
            # The last term stands for a query that fails outright, and was not among these.
            margin = _CONFIDENCE * recalls.std() / math.sqrt(len(recalls)) + 1 / len(recalls)
            return bool(recalls.mean() - margin >= self.recall)

        too_narrow, enough = self.first_width - 1, self.first_width
        while not suffices(enough):
            if enough >= _MAX_WIDTH_RATIO * self.first_width:
                return None
            too_narrow, enough = enough, 2 * enough
        while enough - too_narrow > max(_PRECISION * enough, 1):
            middle = (too_narrow + enough) // 2
            if suffices(middle):
                enough = middle
            else:
                too_narrow = middle
        return enough


def _recalls(distances: Host, true_distances: Host) -> Host:
    """For each query, the share of its hits that are as near as the last true one. Ties count."""
    if distances.shape[1] == 0:
        return numpy.ones(len(distances))
    recalls: Host = (distances <= true_distances[:, -1:]).mean(axis=1)
    return recalls
