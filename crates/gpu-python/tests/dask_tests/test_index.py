"""A sharded index: its hits, its updates and its folder."""

import json
import shutil
from pathlib import Path

import dask.array as da
import distributed
import numpy
import pytest
from clusters import (
    brute_force,
    bytes_between_workers,
    local_cluster,
    normal,
    recall_of,
    write_parquet,
)

import gpu_accel as xp
from gpu_accel.dask import ShardedIndex

KINDS = ["graph", "ivf", "flat"]
cpu = pytest.mark.cpu


def shard_files(folder):
    return sorted(path.name for path in folder.glob("*.index"))


@cpu
@pytest.mark.parametrize("kind", ["graph", "ivf"])
def test_recall_holds_for_the_whole_when_each_shard_has_a_topic_of_its_own(client, kind):
    # Queries near the first shard find the others easy, and its own rows hard.
    rows = numpy.concatenate(
        [normal(8000, 48), *(normal(2000, 48, n) / 4 + 9 * n for n in (1, 2, 3))]
    )
    rows[8000:, 3:] = rows[8000:, 3:].round(-1)
    chunks = ((8000, 2000, 2000, 2000), 48)
    index = ShardedIndex.build(da.from_array(rows, chunks), kind=kind, shards=4)
    assert sorted(index.shard_sizes) == [2000, 2000, 2000, 8000]
    easy, hard = rows[8000::20] + 0.01, normal(300, 48, seed=9)
    for queries in easy, hard, hard[:150]:
        ids, distances = index.search(queries, 10, recall=0.9)
        assert recall_of(ids, xp.knn(rows, queries, 10)[0]) >= 0.89
        true = numpy.linalg.norm(rows[ids] - queries[:, None], axis=2)
        numpy.testing.assert_allclose(distances, true, rtol=1e-5)
    allowed = numpy.arange(0, len(rows), 3)
    ids, _ = index.search(hard, 10, recall=0.97, only=allowed)
    assert recall_of(ids, allowed[xp.knn(rows[allowed], hard, 10)[0]]) >= 0.96
    assert numpy.array_equal(index.search(hard[:9], 5, recall=1)[0], brute_force(rows, hard[:9], 5))


@cpu
@pytest.mark.parametrize("is_keyed", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_updates_are_whole_or_nothing_and_survive_a_save(client, tmp_path, kind, is_keyed):
    rows = normal(900)
    names = numpy.array([f"k{n}" if is_keyed else 5 * n for n in range(900)], object)
    index = ShardedIndex.build(da.from_array(rows[:600], 100), "l2", kind, names[:600], shards=6)
    index.add(da.from_array(rows[600:800], 70), da.from_array(names[600:800], 33))
    index.add(rows[800], names[800])
    index.remove(names[:150])
    index.upsert(rows[801:803], names[[200, 801]])
    assert (len(index), names[200] in index, names[0] in index) == (652, True, False)

    with pytest.raises(ValueError, match=f"{names[300]!r} is in the index already"):
        index.add(rows[:2], names[[0, 300]])
    with pytest.raises(KeyError, match=f"{names[0]!r} is not in the index"):
        index.remove(names[[300, 0]])
    spoilt = rows[:300].copy()
    spoilt[299, 0] = numpy.inf
    with pytest.raises(ValueError, match="chunk 2: row 299 of the rows holds NaN or an infinity"):
        index.upsert(da.from_array(spoilt, 100), names[:300])
    with pytest.raises(TypeError, match="the ids of this index are"):
        index.add(rows[:1], [1] if is_keyed else ["one"])

    rows[200], rows[801] = rows[801], rows[802]
    index.save(tmp_path)
    for each in index, ShardedIndex.load(tmp_path):
        assert (len(each), each.kind, each.dim, each.metric) == (652, kind, 16, "l2")
        truth = names[150:802][brute_force(rows[150:802], rows[:40], 4)]
        assert numpy.array_equal(each.search(rows[:40], 4, recall=1)[0], truth)
        assert set(each.search(rows[0], 9, only=names[[1, 160, 700]])[0]) == {
            names[160],
            names[700],
        }
        assert each.search(rows[:2], 9, only=[])[0].shape == (2, 0)
        assert numpy.array_equal(each.get(names[[801, 200]]), rows[[801, 200]])
    assert sum(len(xp.load_index(tmp_path / name)) for name in shard_files(tmp_path)) == 652


@cpu
def test_an_index_empties_and_grows_and_never_gives_an_id_twice(client, tmp_path):
    rows = normal(100)
    index = ShardedIndex.build(rows[:0])
    assert index.search(rows[:2], 3)[0].shape == (2, 0)
    assert index.add(rows[:60]) == range(60)
    index.remove(range(60))
    index.save(tmp_path)
    index = ShardedIndex.load(tmp_path)
    assert index.add(da.from_array(rows[60:], 20)) == range(60, 100)
    assert (index.shard_sizes, index.search(rows[75], 1)[0].tolist()) == ([20, 20], [75])


@cpu
def test_tables_bring_their_ids_or_keys_and_a_repeat_is_refused(client, tmp_path):
    rows = normal(400)
    for number in range(4):
        ids = 2**62 + numpy.arange(100 * number, 100 * number + 100)
        titles = [f"título {n % 1000}" for n in ids]
        write_parquet(tmp_path / f"{number}.parquet", rows[ids - 2**62], id=ids, title=titles)
    assert ShardedIndex.build(tmp_path, kind="ivf").search(rows[321], 1)[0] == [2**62 + 321]
    index = ShardedIndex.build(tmp_path, "cosine", key_column="title")
    assert index.search(rows[321], 1)[0] == [f"título {(2**62 + 321) % 1000}"]
    write_parquet(tmp_path / "4.parquet", rows[:2], id=[1, 2**62 + 107], title=["a", "b"])
    twice = (
        rf"the id {2**62 + 107} is given twice: for row 7 in .*1\.parquet, and for row 1 in .*4\."
    )
    with pytest.raises(ValueError, match=twice):
        ShardedIndex.build(tmp_path)


@cpu
@pytest.mark.parametrize("name", ["a.csv", "c.csv"])
def test_a_header_alone_adds_nothing_and_a_damaged_file_is_refused(client, tmp_path, name):
    (tmp_path / "b.csv").write_text("x,y\n1.5,0\n")
    (tmp_path / name).write_text("x,y\n")
    assert ShardedIndex.build(tmp_path, kind="flat").get([0]).tolist() == [[1.5, 0]]
    (tmp_path / name).write_text("Access Denied\n")
    with pytest.raises(ValueError, match="header of the other tables"):
        ShardedIndex.build(tmp_path, kind="flat")


@cpu
def test_columns_are_matched_by_name_in_every_file(client, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1.5,0\n")
    (tmp_path / "b.csv").write_text("Y;X\n7,5;2,5\n")
    ShardedIndex.build(tmp_path, kind="flat").save(tmp_path / ".index")
    index = ShardedIndex.load(tmp_path / ".index")
    index.add(tmp_path / "b.csv")
    assert index.get([0, 1, 2]).tolist() == [[1.5, 0], [2.5, 7.5], [2.5, 7.5]]


@cpu
def test_rows_stay_where_they_lie_in_a_build_and_a_search(client):
    workers = list(client.scheduler_info()["workers"])
    chunks = [
        client.submit(normal, 10_000, 64, n, key=("rows", n, 0), workers=workers[n // 3])
        for n in range(6)
    ]
    x = da.Array({chunk.key: chunk for chunk in chunks}, "rows", ((10_000,) * 6, (64,)), "f4")
    distributed.wait(x)
    before = bytes_between_workers(client)
    index = ShardedIndex.build(x, kind="ivf", shards=6)
    queries = normal(100, 64, seed=9)
    for _ in range(10):
        index.search(queries, 10, probes=30)
    hits = 10 * 100 * 10 * 6
    assert bytes_between_workers(client) - before < 16 * hits < x.nbytes / 10


@cpu
def test_a_save_writes_only_what_has_changed_and_overwrites_no_one_elses(client, tmp_path):
    index = ShardedIndex.build(normal(400), shards=4)
    index.save(tmp_path)
    before, other = shard_files(tmp_path), ShardedIndex.load(tmp_path)
    index.remove([3])
    index.save(tmp_path)
    after = shard_files(tmp_path)
    assert (len(after), len(set(after) & set(before))) == (4, 3)
    with pytest.raises(RuntimeError, match="another index has been saved"):
        other.save(tmp_path)
    assert len(ShardedIndex.load(tmp_path)) == 399

    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "manifest.json").write_text('{"mine": true}')
    with pytest.raises(ValueError, match="not the manifest of a sharded index"):
        index.save(tmp_path / "notes")


@cpu
def test_damage_to_a_folder_is_an_error(client, tmp_path):
    ShardedIndex.build(normal(401), kind="flat", shards=2).save(tmp_path)
    manifest = tmp_path / "manifest.json"
    fields = json.loads(manifest.read_text())
    first, second = fields["shards"]
    for change, words in [
        ({"version": 2}, "version 2"),
        ({"dim": "16"}, "its dim is '16'"),
        ({"shards": [first, first]}, "not the name of one shard"),
        ({"shards": [{**first, "name": "../x.index"}]}, "not the name of one shard"),
        ({"shards": [{**first, "rows": 7}]}, "its manifest says a flat index by l2, of 7 rows"),
    ]:
        manifest.write_text(json.dumps(fields | change))
        with pytest.raises(ValueError, match=words):
            ShardedIndex.load(tmp_path)
    manifest.write_text(json.dumps(fields))
    (tmp_path / second["name"]).unlink()
    with pytest.raises(FileNotFoundError, match=second["name"]):
        ShardedIndex.load(tmp_path)


@cpu
def test_a_folder_opens_on_a_cluster_of_another_size(client, tmp_path):
    rows = normal(3000)
    ShardedIndex.build(rows, kind="ivf", half=True, shards=4).save(tmp_path)
    with local_cluster(3) as cluster, distributed.Client(cluster) as larger:
        index = ShardedIndex.load(tmp_path)
        assert sorted(map(len, larger.has_what().values())) == [1, 1, 2]
        assert index.search(rows[::500], 1)[0].ravel().tolist() == list(range(0, 3000, 500))


@cpu
def test_the_first_version_of_the_folder_still_opens(client, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "samples" / "sharded-1", tmp_path / "index")
    index = ShardedIndex.load(tmp_path / "index")
    keys, distances = index.search([7.25, 0], 2)
    assert (len(index), keys.tolist(), distances.tolist()) == (12, ["p7", "p8"], [0.25, 0.75])


@pytest.mark.gpu
def test_each_worker_takes_a_gpu_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("GPU_EMULATOR_DEVICES", "256M,256M")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with local_cluster(2) as cluster, distributed.Client(cluster) as client:
        devices = client.run(lambda: str(xp.zeros(1).device))
        # A real machine may have only one.
        count = len(xp._core.devices()) if "Emulated" not in xp.zeros(1).device.name else 2
        assert len(set(devices.values())) == min(count, 2)
        rows = normal(300)
        x = da.from_array(rows, 100).map_blocks(xp.asarray)
        assert numpy.array_equal(xp.dask.knn(x, rows[:4], 3)[0], brute_force(rows, rows[:4], 3))
        numpy.testing.assert_allclose(
            xp.dask.lstsq(x, x[:, 2]).coefficients, numpy.eye(16)[2], atol=1e-5
        )
        assert ShardedIndex.build(x).search(rows[250], 1)[0].tolist() == [250]
