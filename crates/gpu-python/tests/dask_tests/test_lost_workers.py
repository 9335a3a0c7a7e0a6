"""A worker is killed at a chosen step of a job, which must still give its whole answer."""

import contextlib
import itertools
import os
import shutil

import dask
import dask.array as da
import distributed
import numpy
import pytest
from clusters import brute_force, local_cluster, normal

from gpu_accel.dask import ShardedIndex, kmeans, knn, lstsq

pytestmark = pytest.mark.cpu

ROWS, QUERIES = normal(4000), normal(30, seed=1)


class Killer(distributed.WorkerPlugin):
    """Ends its worker when the cluster's task number `step` starts, or has just finished."""

    name = "killer"

    def __init__(self, folder, step, state):
        self.folder, self.step, self.state = folder, step, state

    def transition(self, key, start, finish, **_):
        if finish != self.state or start not in ("ready", "constrained", "executing"):
            return
        if (self.folder / str(self.step)).exists():
            return
        for number in itertools.count():
            with contextlib.suppress(FileExistsError):
                (self.folder / str(number)).mkdir()
                break
        if number == self.step:
            os._exit(1)


@pytest.fixture(scope="module")
def two_workers():
    """These tests have a cluster of their own to harm."""
    # Some seconds after a worker's death, the cluster closes its nanny for good if the worker is
    # missing. These tests may have killed it again by then.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patient, local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def killing(client, tmp_path_factory):
    @contextlib.contextmanager
    def killing(step, state="memory"):
        steps = tmp_path_factory.mktemp("steps")
        client.register_plugin(Killer(steps, step, state))
        yield
        assert (steps / str(step)).exists(), "no worker was killed"
        client.wait_for_workers(2)

    return killing


def expect_exactly(index, ids):
    assert len(index) == len(ids)
    truth = ids[brute_force(ROWS[ids], QUERIES, 5)]
    assert numpy.array_equal(index.search(QUERIES, 5, recall=1)[0], truth)


@pytest.mark.parametrize("kind", ["graph", "ivf"])
def test_no_row_or_update_is_lost_in_a_build_a_search_or_an_update(killing, kind):
    with killing(4, "executing"):
        index = ShardedIndex.build(da.from_array(ROWS[:3000], 750), kind=kind)
    index.add(ROWS[3000:3500])
    index.remove(range(0, 3500, 2))
    with killing(0, "executing"):
        expect_exactly(index, numpy.arange(1, 3500, 2))
    with killing(1):
        index.add(ROWS[3500:])
    expect_exactly(index, numpy.r_[1:3500:2, 3500:4000])


# The steps read the manifest, check its files, write two shards, replace it, load two, and tidy.
@pytest.mark.parametrize("step", [2, 4, 5, 7])
def test_a_save_is_whole(killing, tmp_path, step):
    index = ShardedIndex.build(da.from_array(ROWS, 1000), kind="ivf", shards=2)
    index.save(tmp_path)
    index.remove(range(0, 4000, 3))
    with killing(step):
        index.save(tmp_path)
    assert len(list(tmp_path.glob("*.index"))) == 2
    for each in index, ShardedIndex.load(tmp_path):
        expect_exactly(each, numpy.flatnonzero(numpy.arange(4000) % 3))


def test_a_lost_shard_comes_from_its_files_only_while_they_are_unchanged(killing, tmp_path):
    (tmp_path / "rows").mkdir()
    for number, rows in enumerate(numpy.split(ROWS, 2)):
        numpy.save(tmp_path / "rows" / f"{number}.npy", rows)
    saved, unsaved = ShardedIndex.build(tmp_path / "rows"), ShardedIndex.build(tmp_path / "rows")
    saved.save(tmp_path / "index")
    shutil.rmtree(tmp_path / "rows")
    (tmp_path / "rows").mkdir()
    for number in range(2):
        numpy.save(tmp_path / "rows" / f"{number}.npy", -ROWS[:2000])
    with killing(0, "executing"), pytest.raises(RuntimeError, match=r"\.npy has changed"):
        unsaved.search(QUERIES, 5)
    expect_exactly(saved, numpy.arange(4000))


def test_an_index_outlives_all_its_workers(client):
    index = ShardedIndex.build(da.from_array(ROWS, 1000))
    index.remove(range(100))
    client.restart_workers(list(client.nthreads()), raise_for_error=False)
    client.wait_for_workers(2)
    expect_exactly(index, numpy.arange(100, 4000))


def test_exact_search_and_fits_count_every_row_once(killing):
    x = da.from_array(ROWS, 500)
    with killing(5):
        assert numpy.array_equal(knn(x, QUERIES, 5)[0], brute_force(ROWS, QUERIES, 5))
    with killing(12):
        assert lstsq(x, x[:, 0]).rows == 4000
    unharmed = kmeans(x, 5, iterations=3)
    with killing(30):
        assert numpy.array_equal(kmeans(x, 5, iterations=3).centroids, unharmed.centroids)
