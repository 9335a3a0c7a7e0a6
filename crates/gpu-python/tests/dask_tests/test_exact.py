"""Exact search, least squares and k-means on a cluster, beside one machine and NumPy."""

import gc
import pickle
import time

import dask.array as da
import dask.system
import distributed
import numpy
import pytest
from clusters import (
    brute_force,
    bytes_between_workers,
    local_cluster,
    normal,
    write_parquet,
)

import gpu_accel as xp
from gpu_accel.dask import ShardedIndex, kmeans, knn, lstsq

pytestmark = pytest.mark.cpu


@pytest.mark.parametrize("metric", ["l2", "cosine", "ip"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i1"])
def test_hits_are_one_machines_with_all_their_ties(client, metric, dtype):
    grid = numpy.random.default_rng(1).integers(-1, 2, (640, 3)).astype(dtype)
    base, queries = grid[:600], grid[600:]
    chunks = ((0, 1, 99, *[25] * 20), (2, 1))
    for k in 7, 1000:
        ids, distances = knn(da.from_array(base, chunks), queries, k, metric)
        wanted = xp.knn(base, queries, k, metric)
        assert (ids.dtype, distances.dtype) == ("int64", "float32")
        assert numpy.array_equal(ids, wanted[0]) and numpy.array_equal(distances, wanted[1])
    if metric == "l2":
        assert numpy.array_equal(ids, brute_force(base, queries, 1000))


def test_float64_is_ranked_in_full_across_chunks(client):
    base = 1000 - 1e-9 * numpy.arange(40.0)[:, None]
    ids, _ = knn(da.from_array(base, 7).map_blocks(xp.asarray), xp.zeros(1), 3)
    assert (type(ids), ids.tolist()) == (xp.ndarray, [39, 38, 37])


def test_unknown_chunks_many_queries_and_no_rows(client):
    base, queries = normal(500), normal(3000, seed=1)
    x = da.from_array(base, 120)
    kept = base[base[:, 0] > 0]
    assert numpy.array_equal(knn(x[x[:, 0] > 0], queries, 2)[0], brute_force(kept, queries, 2))
    assert knn(x[:0], queries, 2)[0].shape == (3000, 0)
    assert knn(x, queries[:0], 2)[0].shape == (0, 2)


def test_workers_read_files_in_the_order_of_their_names(client, tmp_path):
    base, queries = normal(1200), normal(20, seed=1)
    truth = brute_force(base, queries, 5)
    keys = numpy.array([f"=doc {number}" for number in range(1200)], object)
    columns = {"plain": {}, "ids": {"id": 7 * numpy.arange(1200)}, "keys": {"ID": keys}}
    for name in "npy", *columns:
        (tmp_path / name).mkdir()
        (tmp_path / name / "_SUCCESS").touch()
    for number in range(13):
        run = slice(100 * number, 100 * number + 100)
        numpy.save(tmp_path / "npy" / f"{number}.npy", base[run])
        for name, extra in columns.items():
            values = {title: column[run] for title, column in extra.items()}
            write_parquet(tmp_path / name / f"part-{number}.parquet", base[run], **values)
    for name, wanted in ("npy", truth), ("plain", truth), ("ids", 7 * truth), ("keys", keys[truth]):
        assert numpy.array_equal(knn(tmp_path / name, queries, 5)[0], wanted)
    listed = [tmp_path / "npy" / "3.npy", str(tmp_path / "npy" / "0.npy")]
    assert knn(listed, base[5], 1)[0].tolist() == [105]


def test_bad_input_is_our_error_with_its_shard_and_row(client, tmp_path):
    base = normal(300)
    base[217, 3] = numpy.nan
    x = da.from_array(base, 100)
    for number in range(3):
        numpy.save(tmp_path / f"{number}.npy", base[100 * number :][:100])
    jobs = [
        lambda rows: knn(rows, base[:2], 1),
        lambda rows: kmeans(rows, 2),
        *(lambda rows, k=k: ShardedIndex.build(rows, kind=k) for k in ("graph", "ivf", "flat")),
    ]
    for job in jobs:
        with pytest.raises(ValueError, match=r"^chunk 2: row 217 of the \w+ holds NaN"):
            job(x)
        with pytest.raises(ValueError, match=r"2\.npy: row 17 of the \w+ holds NaN"):
            job(tmp_path)
    with pytest.raises(xp.linalg.LinAlgError, match=r"^chunk 2: row 217 of a holds NaN"):
        lstsq(x, x[:, 0])
    with pytest.raises(ValueError, match=r"^row 1 of the queries holds NaN"):
        knn(x[:100], base[216:219], 1)
    with pytest.raises(ValueError, match="3 values each, and the rows have 16"):
        knn(x, base[:1, :3], 1)
    with pytest.raises(ValueError, match="manhattan"):
        knn(x, base[:1], 1, "manhattan")
    numpy.save(tmp_path / "3.npy", base[:, :4])
    with pytest.raises(ValueError, match=r"3\.npy has rows of 4 values, and .*0\.npy of 16"):
        knn(tmp_path, base[:1], 1)
    with pytest.raises(FileNotFoundError, match="absent"):
        knn(tmp_path / "absent", base[:1], 1)


def test_without_a_client_the_error_says_how_to_make_one():
    with pytest.raises(RuntimeError, match=r"distributed\.Client\(\)"):
        knn(da.ones((3, 2)), [1, 2], 1)


@pytest.mark.parametrize("intercept", [False, True])
def test_least_squares_has_the_textbook_statistics(client, intercept):
    a = normal(5000, 6).astype(float) * 10.0 ** numpy.arange(6) / 100
    b = a @ numpy.arange(6.0) + 3 + normal(5000, 1, seed=1)[:, 0]
    chunks = ((2, 0, 998, *[200] * 20), (4, 2))
    fit = lstsq(da.from_array(a, chunks), da.from_array(b, 777), intercept=intercept)

    terms = numpy.c_[numpy.ones(5000), a] if intercept else a
    coefficients, (squares,), rank, values = numpy.linalg.lstsq(terms, b)
    variance = squares / (5000 - rank)
    errors = numpy.sqrt(variance * numpy.linalg.inv(terms.T @ terms).diagonal())
    variation = numpy.square(b - intercept * b.mean()).sum()
    wanted = (
        coefficients,
        errors,
        variance**0.5,
        1 - squares / variation,
        rank,
        values[0] / values[-1],
    )
    alone = xp.linalg.LeastSquares(6)
    alone.push(a, b)
    for found in fit, alone.solve(intercept=intercept):
        for ours, theirs in zip(found, (*wanted, 5000, 5000 - rank), strict=True):
            assert numpy.shape(ours) == numpy.shape(theirs)
            numpy.testing.assert_allclose(ours, theirs, rtol=1e-8)


def test_least_squares_takes_weights_targets_a_penalty_and_our_chunks(client):
    a, b, weights = normal(900, 4), normal(900, 2, seed=1), abs(normal(900, 1, seed=2)[:, 0])
    x = da.from_array(a, (250, 4)).map_blocks(xp.asarray)
    fit = lstsq(x, b, weights=da.from_array(weights, 400), ridge=30.0)
    weighted = a.T.astype(float) * weights
    wanted = numpy.linalg.solve(weighted @ a + 30 * numpy.eye(4), weighted @ b)
    numpy.testing.assert_allclose(fit.coefficients, wanted, atol=1e-6)
    assert lstsq(da.concatenate([x, x], axis=1), b).rank == 4
    weights[612] = -1
    with pytest.raises(ValueError, match="chunk 2: row 612 of weights is negative"):
        lstsq(x, b, weights=weights)
    with pytest.raises(ValueError, match=r"\(900, 4\) and \(899, 2\)"):
        lstsq(x, b[1:])


def test_a_triangle_is_unpickled_from_a_buffer_that_is_not_aligned():
    triangle, buffers = xp.linalg.LeastSquares(1), []
    triangle.push([[1.0], [2.0], [4.0], [5.0]], [3.0, 6.0, 12.0, 15.0])
    data = pickle.dumps(triangle, 5, buffer_callback=buffers.append)
    shifted = [memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers]
    assert pickle.loads(data, buffers=shifted).solve().coefficients == pytest.approx([3])


def test_kmeans_finds_the_clusters_and_moves_no_rows(client):
    centres = 30 * normal(8, 32)
    rows = normal(200_000, 32, seed=1) + centres.repeat(25_000, axis=0)
    x = da.concatenate(
        [
            da.from_delayed(client.scatter(p, hash=False), p.shape, "f4")
            for p in numpy.split(rows, 5)
        ]
    ).persist()
    distributed.wait(x)
    before = bytes_between_workers(client)
    centroids, labels, inertia = kmeans(x, 8)
    assert bytes_between_workers(client) - before < rows.nbytes / 30
    labels = labels.compute()
    assert numpy.array_equal(labels[::97], brute_force(centroids, rows[::97], 1)[:, 0])
    assert inertia == pytest.approx(numpy.square(rows - centroids[labels], dtype=float).sum())
    assert inertia == pytest.approx(32 * len(rows), rel=0.01)


def test_kmeans_gives_rare_rows_to_empty_clusters(client):
    rows = numpy.zeros((60_000, 2), "f4")
    rows[[5, 31_000, 59_999]] = [[1, 0], [0, 2], [3, 3]]
    fit = kmeans(da.from_array(rows, (20_000, 2)), 4)
    gc.collect()
    time.sleep(0.3)  # Dask forgets any chunk that the labels do not hold on to.
    assert (fit.inertia, len(numpy.unique(fit.labels.compute()))) == (0, 4)
    assert kmeans(da.from_array(rows, (20_000, 2)), 5).inertia == 0


def test_a_worker_uses_as_many_threads_as_it_was_given():
    with local_cluster(1, threads=2) as cluster, distributed.Client(cluster) as client:
        knn(da.ones((4, 2)), [1, 2], 1)
        threads, cores = client.submit(
            lambda: (xp._core.configuration()[0], dask.system.CPU_COUNT)
        ).result()
        assert threads == min(2, cores)
