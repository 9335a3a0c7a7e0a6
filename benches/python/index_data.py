"""Makes the index suite's data sets: for each, rows, held-out queries and their true neighbours."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness import fashion_mnist
from text_data import logits, words

Matrix = NDArray[np.float32]

QUERIES = 2000
# Where queries are unlike the rows, this many more are kept apart, for a contender to learn from.
SAMPLE = 3000
NEIGHBOURS = 10
LARGE_QUERIES = 200
TOPICS = 100


def fashion() -> tuple[Matrix, Matrix]:
    images = fashion_mnist()
    if images is None:
        sys.exit("FASHION_MNIST does not name the folder of the images")
    return images[0], images[1][:QUERIES]


def bert() -> tuple[Matrix, Matrix]:
    """Multilingual BERT's embedding table (Google, Apache-2.0), less the rows drawn as queries."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    model = hf_hub_download("google-bert/bert-base-multilingual-cased", "model.safetensors")
    with safe_open(model, "numpy") as tensors:
        table = tensors.get_tensor("bert.embeddings.word_embeddings.weight")
    held_out = np.random.default_rng(1).choice(len(table), QUERIES, replace=False)
    return np.delete(table, held_out, axis=0), table[held_out]


def clusters(rows: int, dim: int, part: int | None = None) -> tuple[Matrix, Matrix]:
    """A thousand Gaussian clusters, each with a decaying spectrum along axes of its own.

    Each `part` has other rows of the same clusters.
    """
    random, count = np.random.default_rng(2), 1000
    spectrum = (1 + np.arange(dim, dtype=np.float32) / 4) ** -0.5
    centres = random.standard_normal((count, dim), np.float32) * spectrum
    spreads = 0.6 * random.permuted(np.tile(spectrum, (count, 1)), axis=1)
    if part is not None:
        random = np.random.default_rng([2, part])
    cluster = random.integers(count, size=rows + QUERIES)
    points = random.standard_normal((len(cluster), dim), np.float32) * spreads[cluster]
    points += centres[cluster]
    return points[:rows], points[rows:]


def filters(base: Matrix) -> dict[str, NDArray[np.int64]]:
    """Two orders of the rows. A filter passes the first so many: random ones, or one topic's."""
    random = np.random.default_rng(4)
    leaders = base[random.choice(len(base), TOPICS, replace=False)]
    topics = np.argmax(base @ leaders.T - 0.5 * np.sum(leaders * leaders, axis=1), axis=1)
    return {"random": random.permutation(len(base)), "topic": np.argsort(topics, kind="stable")}


def true_neighbours(base: Matrix, queries: Matrix, metric: str) -> NDArray[np.int64]:
    """By brute force in float64."""
    rows = base.astype(np.float64)
    if metric == "cosine":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    half_squares = (0.0 if metric == "ip" else 0.5) * np.einsum("ij,ij->i", rows, rows)
    found = [
        np.argpartition(half_squares - block @ rows.T, NEIGHBOURS)[:, :NEIGHBOURS].copy()
        for block in np.array_split(queries.astype(np.float64), QUERIES // 100)
    ]
    return np.concatenate(found).astype(np.int64)


SETS: dict[str, Callable[[], tuple[Matrix, Matrix]]] = {
    "fashion": fashion,
    "bert": bert,
    "clusters": lambda: clusters(1_000_000, 128),
    "short": lambda: clusters(200_000, 50),
    "words": lambda: words(QUERIES + SAMPLE),
    "logits": lambda: logits(QUERIES + SAMPLE),
}


def large(folder: Path, metric: str) -> None:
    """Five million rows of 384 in ten files, with a few queries."""
    (folder / "base").mkdir(parents=True, exist_ok=True)
    queries, ids, rows = clusters(0, 384, 10)[1][:LARGE_QUERIES], [], []
    for part in range(10):
        base = clusters(500_000, 384, part)[0]
        np.save(folder / "base" / f"{part}.npy", base)
        nearest = np.unique(true_neighbours(base, queries, metric))
        ids.append(nearest + part * len(base))
        rows.append(base[nearest])
    np.save(folder / "queries.npy", queries)
    nearest = true_neighbours(np.concatenate(rows), queries, metric)
    np.save(folder / "neighbours.npy", np.concatenate(ids)[nearest])


def main(folder: Path, metric: str) -> None:
    if folder.name == "large":
        return large(folder, metric)
    base, queries = SETS[folder.name]()
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "base.npy", base)
    if len(queries) > QUERIES:
        queries, sample = queries[:QUERIES], queries[QUERIES:]
        np.save(folder / "sample.npy", sample)
    np.save(folder / "queries.npy", queries)
    for name, order in filters(base).items():
        np.save(folder / f"order-{name}.npy", order[:, None])
    # Written last: it marks the set as whole.
    np.save(folder / "neighbours.npy", true_neighbours(base, queries, metric))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
