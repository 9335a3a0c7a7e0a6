"""Search, against SciPy's distances."""

import json
import os
import pickle
import subprocess
import tracemalloc

import numpy
import pytest
from scipy.spatial.distance import cdist

import gpu_accel as xp
from gpu_accel._search import exact, pacing

KINDS = [xp.FlatIndex, xp.GraphIndex, xp.IvfIndex]
RNG = numpy.random.default_rng(1)
ROWS, QUERIES = RNG.normal(size=(600, 12)).astype("f4"), RNG.normal(size=(20, 12)).astype("f4")
KEYS = [f"row {number}" for number in range(len(ROWS))]


def brute_force(rows, queries, k, metric="l2"):
    rows, queries = rows.astype(float), queries.astype(float)
    table = (
        -queries @ rows.T
        if metric == "ip"
        else cdist(queries, rows, metric.replace("l2", "euclidean"))
    )
    ids = table.argsort(1, stable=True)[:, :k]
    return ids, numpy.take_along_axis(table, ids, 1)


def assert_hits(found, expected):
    assert numpy.asarray(found[0]).tolist() == numpy.asarray(expected[0]).tolist()
    numpy.testing.assert_allclose(numpy.asarray(found[1]), expected[1], rtol=1e-6, atol=1e-6)


@pytest.fixture
def short_calls(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WORK", 20_000)
    monkeypatch.setattr(exact, "_QUERIES_AT_ONCE", 15)


@pytest.mark.usefixtures("short_calls")
@pytest.mark.parametrize("metric", ["l2", "cosine", "ip"])
def test_searches_are_those_of_a_brute_force(metric):
    expected = brute_force(ROWS, QUERIES, 5, metric)
    ids, distances = xp.knn(ROWS, QUERIES, 5, metric)
    assert (type(ids), ids.dtype, distances.dtype) == (numpy.ndarray, numpy.int64, numpy.float32)
    assert_hits((ids, distances), expected)
    ours = xp.knn(xp.asarray(ROWS), xp.asarray(QUERIES), 5, metric)
    assert type(ours[0]) is xp.ndarray
    assert_hits(ours, expected)
    assert_hits(
        xp.knn(numpy.asfortranarray(ROWS), QUERIES[3].tolist(), 5, metric), [x[3] for x in expected]
    )
    for kind in KINDS:
        assert_hits(kind.build(ROWS, metric).search(QUERIES, 5, recall=1), expected)


def test_float64_keeps_its_neighbours_or_is_refused():
    rows, queries = ROWS.astype(float) + 1e9, QUERIES.astype(float) + 1e9
    assert_hits(xp.knn(rows, queries, 5), brute_force(rows, queries, 5))
    with pytest.raises(ValueError, match="subtract a common origin"):
        xp.FlatIndex.build(rows)


@pytest.mark.cpu
def test_a_graph_reaches_its_recall():
    rows, queries = RNG.normal(size=(20_000, 24)), RNG.normal(size=(1000, 24))
    index, shares = xp.GraphIndex.build(rows, queries=queries[:300]), []
    found = index.search(queries, 10, recall=0.9, progress=shares.append)[0]
    truth = xp.knn(rows, queries, 10)[0]
    assert (
        numpy.mean([len(set(own) & set(true)) for own, true in zip(found, truth, strict=True)])
        >= 8.8
    )
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.cpu
def test_contiguous_input_is_not_copied():
    rows = RNG.normal(size=(50_000, 32)).astype("f4")
    tracemalloc.start()
    before = xp.Device("cpu").memory_in_use()[1]
    xp.knn(rows, rows[:2], 1)
    peak = tracemalloc.get_traced_memory()[1] + xp.Device("cpu").memory_in_use()[1] - before
    tracemalloc.stop()
    assert peak < rows.nbytes / 10


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "names", [numpy.arange(600) * 7 + 1, numpy.array(KEYS)], ids=["ids", "keys"]
)
def test_updates_filters_and_files_keep_the_names(kind, names, tmp_path):
    index = kind.build(ROWS[:500], ids=names[:500])
    assert index.add(ROWS[500:], names[500:]).tolist() == names[500:].tolist()
    index.remove(names[:100])
    index.upsert(QUERIES[0], names[100])
    rows, names = numpy.vstack([QUERIES[:1], ROWS[101:]]), names[100:]
    index.save(tmp_path / "saved.index")

    for index in index, xp.load_index(tmp_path / "saved.index"), pickle.loads(pickle.dumps(index)):  # noqa: B020
        assert (type(index), len(index), index.dim, index.metric) == (kind, 500, 12, "l2")
        assert sorted(index.ids()) == sorted(names)
        assert names[0] in index and numpy.array_equal(index.get(names[:2]), rows[:2])
        ids, distances = brute_force(rows, QUERIES, 4)
        assert_hits(index.search(QUERIES, 4, recall=1), (names[ids], distances))
        within, _ = index.search_within(QUERIES[1], distances[1, 2:].mean(), recall=1)
        assert within[0].tolist() == names[ids[1, :3]].tolist()
        ids, distances = brute_force(rows[::50], QUERIES, 20)
        assert_hits(index.search(QUERIES, 20, only=names[::50]), (names[::50][ids], distances))


@pytest.mark.usefixtures("short_calls")
@pytest.mark.parametrize("kind", KINDS)
def test_a_mistake_is_named_and_changes_nothing(kind, tmp_path):
    index, spoiled = kind.build(ROWS), ROWS.copy()
    spoiled[317, 3] = numpy.nan
    (tmp_path / "damaged.index").write_bytes(b"not an index")
    for attempt, error, words in [
        (lambda: kind.build(spoiled), ValueError, "row 317"),
        (lambda: xp.knn(spoiled, QUERIES, 1), ValueError, "row 317 of the base"),
        (lambda: xp.knn(ROWS, spoiled, 1), ValueError, "row 317 of the queries"),
        (lambda: index.search(spoiled, 1), ValueError, "row 317"),
        (lambda: kind.build(ROWS, "manhattan"), ValueError, "manhattan"),
        (lambda: kind.build(ROWS[:2], ids=["a", "a"]), ValueError, "'a' is given twice"),
        (lambda: kind.build(ROWS, ids=[1]), ValueError, "600 rows, and 1 ids"),
        (lambda: index.search(QUERIES[:, :5], 1), ValueError, "5"),
        (lambda: index.search(QUERIES, 0), ValueError, "k is 0"),
        (lambda: index.search(QUERIES, 1, recall=95), ValueError, "95"),
        (lambda: index.search(QUERIES, 1, only=ROWS[:, 0] > 0), TypeError, "flatnonzero"),
        (lambda: index.add(ROWS[:2], [900, 5]), ValueError, "id 5"),
        (lambda: index.add(ROWS[:1], [-1]), ValueError, "-1"),
        (lambda: index.add(ROWS[:1], ["key"]), TypeError, "integers"),
        (lambda: index.remove([1, 900]), KeyError, "900"),
        (lambda: xp.load_index(tmp_path / "damaged.index"), ValueError, "not a usable index"),
        (lambda: xp.load_index(tmp_path / "absent.index"), FileNotFoundError, "absent"),
    ]:
        with pytest.raises(error, match=words):
            attempt()
    assert sorted(index.ids()) == list(range(600))


@pytest.mark.parametrize("kind", KINDS)
def test_names_of_the_wrong_kind_are_refused(kind):
    keyed, numbered = kind.build(ROWS[:9], ids=KEYS[:9]), kind.build(ROWS[:9])
    for index, right, wrong in (keyed, KEYS[5], 5), (numbered, 5, KEYS[5]):
        for attempt in index.remove, index.get:
            with pytest.raises(TypeError, match="the ids of this index are"):
                attempt(wrong)
        for search in index.search, index.search_within:
            with pytest.raises(TypeError, match="the ids of this index are"):
                search(QUERIES, 1, only=[wrong])
        assert not any(name in index for name in (wrong, -1, 2**64, 5.5, None, [right], b"\5"))
        with pytest.raises(TypeError, match="no order"):
            index.get({right})
        for attempt in index.add, index.upsert, lambda rows, ids: kind.build(rows, ids=ids):
            with pytest.raises(TypeError, match="no order"):
                attempt(ROWS[:1], {right})
        assert index.search(QUERIES[0], 3, only={right})[0].tolist() == [right]
        index.remove({right})
        assert len(index) == 8
    for one in xp.arange(3)[2], numpy.array(2):
        assert one in numbered and numpy.array_equal(numbered.get(one), ROWS[2])


@pytest.mark.usefixtures("short_calls")
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_beyond_float32_is_not_called_infinite(kind):
    index, huge = kind.build(ROWS), ROWS.astype(float)
    huge[317] *= 1e50
    for attempt in [
        lambda: xp.knn(huge, QUERIES, 1),
        lambda: xp.knn(ROWS, huge, 1),
        lambda: kind.build(huge),
        lambda: index.add(huge),
        lambda: index.search(huge, 1),
        lambda: index.search_within(huge, 1),
    ]:
        with pytest.raises(ValueError, match=r"row 317 .* beyond the range of float32"):
            attempt()


@pytest.mark.cpu
@pytest.mark.skipif("GPU_ACCEL_COMMAND" not in os.environ, reason="it names the command")
@pytest.mark.parametrize("kind", KINDS)
def test_the_command_opens_our_files_and_we_open_its(kind, tmp_path):
    def command(*words):
        words = [os.environ["GPU_ACCEL_COMMAND"], "index", *words, "--json"]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, check=True).stdout

    kind.build(ROWS, ids=KEYS).save(tmp_path / "ours.index")
    numpy.save(tmp_path / "queries.npy", QUERIES)
    numpy.save(tmp_path / "rows.npy", ROWS)
    expected = brute_force(ROWS, QUERIES, 3)
    found = json.loads(command("search", "ours.index", "queries.npy", "-k3", "--recall=1"))
    assert [[hit["id"] for hit in hits] for hits in found["neighbors"]] == expected[0].tolist()
    command("remove", "ours.index", "--key", "row 5")
    assert "row 5" not in xp.load_index(tmp_path / "ours.index")
    command("build", "rows.npy", "--out", "its.index")
    assert_hits(xp.load_index(tmp_path / "its.index").search(QUERIES, 3, recall=1), expected)


def test_an_ivf_index_streams_a_folder_and_follows_another_writer(tmp_path):
    (tmp_path / "shards").mkdir()
    for number, part in enumerate(numpy.split(ROWS, 12)):
        numpy.save(tmp_path / "shards" / f"part-{number}.npy", part)
    writer, path = xp.IvfIndex.build(tmp_path / "shards"), tmp_path / "saved.index"
    assert_hits(writer.search(QUERIES, 5, probes=10**30), brute_force(ROWS, QUERIES, 5))
    with pytest.raises(TypeError, match="ef is not an option of IvfIndex"):
        writer.search(QUERIES, 5, ef=10)

    writer = xp.IvfIndex.build(ROWS, ids=KEYS)
    writer.save(path)
    reader, inode = xp.load_index(path), path.stat().st_ino
    assert len(pickle.loads(pickle.dumps(reader))) == len(pickle.loads(pickle.dumps(writer))) == 600
    with xp.lock_index(path):
        writer.remove(KEYS[3])
        writer.add(ROWS[3], "new")
        writer.save(path)
    assert path.stat().st_ino == inode and 1 < reader.lists == writer.lists
    assert reader.search(ROWS[3], 1)[0].tolist() == ["new"] and KEYS[3] not in reader
    assert not reader.refresh()


def test_kmeans_gives_each_row_its_nearest_centroid():
    centroids, labels, inertia = xp.kmeans(ROWS, 7, seed=3, iterations=300, tolerance=0)
    table = cdist(ROWS, centroids)
    assert labels.tolist() == table.argmin(1).tolist() and labels.dtype == numpy.int64
    assert inertia == pytest.approx((table.min(1) ** 2).sum(), rel=1e-6)
    means = [ROWS[labels == cluster].mean(0) for cluster in range(7)]
    numpy.testing.assert_allclose(centroids, means, atol=1e-6)
    assert type(xp.kmeans(xp.asarray(ROWS), 2).centroids) is xp.ndarray
    with pytest.raises(ValueError, match=r"clusters is 601, .* number of rows, 600"):
        xp.kmeans(ROWS, 601)
