"""Our arrays as the chunks of Dask's, beside NumPy's under the same graphs."""

import pickle

import dask
import dask.array as da
import distributed.protocol
import numpy
import pytest
from clusters import local_cluster, normal
from dask.sizeof import sizeof

import gpu_accel as xp
import gpu_accel.dask

pytestmark = pytest.mark.cpu

PROGRAMS = """
(x * 2 + 1) / (da.exp(-x) + 3)
x + x.mean(axis=0)
x[5:70:3, ::-1]
x[[3, 50, 7]]
x[x[:, 0] > 0]
x[x > 1]
x.T @ x
x.dot(x[0])
da.tensordot(x, x, axes=(0, 0))
da.einsum("ij,ik->jk", x, x)
da.outer(x[0], x[1])
x.sum()
x.sum(axis=0, dtype="f4")
x.prod(axis=1)
x.mean(axis=1, keepdims=True)
x.var(axis=0, ddof=1)
x.std()
da.moment(x, 3)
x.min(axis=0)
x.max()
x.argmax(axis=0)
x.argmin()
(x > 0).any(axis=1)
(x > -9).all()
x.cumsum(axis=0)
x.cumprod(axis=1)
da.nansum(da.where(x > 1, numpy.nan, x), axis=0)
da.nanmean(da.where(x > 1, numpy.nan, x), axis=0)
da.nanstd(da.where(x > 1, numpy.nan, x), axis=0)
da.nanmax(da.where(x > 1, numpy.nan, x), axis=0)
da.nanargmin(da.where(x > 1, numpy.nan, x), axis=0)
da.median(x, axis=0)
da.topk(x, 3, axis=0)
da.average(x, axis=0, weights=abs(x[:, 0]))
da.count_nonzero(x > 0)
da.cov(x.T)
da.concatenate([x, -x], axis=1)
da.stack([x, x])
x.rechunk((17, 4))
x.reshape(-1)
x.astype("f4")
x.clip(-1, 1).round(1)
x[:, None].squeeze(1)
da.broadcast_to(x, (2, *x.shape))
da.roll(x, 3, axis=0)
da.diff(x, axis=0)
da.tril(x)
da.diagonal(x)
da.repeat(x, 2, axis=1)
da.pad(x, 2, mode="edge")
da.zeros_like(x) + da.ones_like(x)
da.isin(x.round(), [0.0, 1.0])
da.bincount(abs(x[:, 0] * 3).astype(int), minlength=20)
x.map_overlap(lambda block: block + numpy.roll(block, 1, 0), depth=1, boundary="reflect")
da.fft.rfft(x, axis=1)
da.linalg.norm(x, axis=0)
abs(da.linalg.tsqr(x)[0])
abs(da.linalg.tsqr(x)[1])
abs(da.linalg.svd(x)[0])
da.linalg.svd(x)[1]
abs(da.linalg.svd(x.T)[0])
""".strip().splitlines()


@pytest.mark.parametrize("program", PROGRAMS)
def test_chunks_keep_their_type_and_give_numpys_values(program):
    values = normal(100, 6).astype(float)

    def result(array):
        x = da.from_array(array, chunks=(30, 6), asarray=False)
        return eval(program, {"x": x, "da": da, "numpy": numpy}).compute(scheduler="synchronous")

    ours, theirs = result(xp.asarray(values)), result(values)
    assert type(ours) is xp.ndarray
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    tolerance = 1e-5 if ours.dtype == "f4" else 1e-11
    numpy.testing.assert_allclose(numpy.asarray(ours), theirs, rtol=tolerance, atol=tolerance)


def test_a_chunk_mixes_with_a_dask_array_and_can_be_assigned_into():
    x = da.from_array(numpy.arange(12.0).reshape(4, 3), chunks=2).map_blocks(xp.asarray)
    for total in x + xp.ones(3), xp.ones(3) + x:
        assert isinstance(total, da.Array)
        assert total.compute(scheduler="synchronous")[3].tolist() == [10, 11, 12]
    x[1:3, 0] = -1
    assert x.compute(scheduler="synchronous")[:, 0].tolist() == [0, -1, -1, 9]


def test_elementwise_steps_in_one_task_stay_fused(client):
    x = da.ones(400_000, chunks=100_000).map_blocks(xp.asarray)
    was_deferred = (da.exp(x * 2 + 1) - x).map_blocks(
        lambda chunk: numpy.array([chunk.is_deferred]), chunks=(1,), meta=numpy.array([], bool)
    )
    assert was_deferred.compute().all()


def test_a_chunk_reports_its_memory():
    x = xp.ones((1000, 100))
    for chunk in x, x.T, x * 2 + x:
        assert 800_000 <= sizeof(chunk) < 801_000
        assert not chunk.is_deferred
    assert sizeof(xp.broadcast_to(x[0], x.shape)) < 2_000


def test_a_chunk_travels_without_a_copy():
    x = xp.arange(100_000.0)
    header, frames = distributed.protocol.serialize(x)
    assert numpy.shares_memory(numpy.asarray(frames[1]), numpy.asarray(x))
    arrived = numpy.array(frames[1])
    twin = distributed.protocol.deserialize(header, [frames[0], memoryview(arrived)])
    assert numpy.shares_memory(numpy.asarray(twin), arrived)
    # The buffer is still the sender's to use again.
    doubled = twin * 2
    arrived[:] = 0
    assert xp.array_equal(doubled, x * 2)
    assert pickle.loads(pickle.dumps(x, 5)).flags.writeable


def test_chunks_spill_and_come_back():
    settings = {"distributed.worker.memory": {"spill": False, "pause": False, "terminate": False}}
    with (
        dask.config.set({f"{a}.{b}": c for a, x in settings.items() for b, c in x.items()}),
        local_cluster(1, memory_limit="20 MB") as cluster,
        distributed.Client(cluster) as client,
    ):
        x = da.arange(8_000_000, chunks=500_000).map_blocks(xp.asarray).persist()
        distributed.wait(x)
        (spilled,) = client.run(lambda dask_worker: len(dask_worker.data.slow)).values()
        assert spilled >= 10
        total = x.sum().compute()
        assert (type(total), int(total)) == (xp.ndarray, 8_000_000 * 7_999_999 // 2)
        index = gpu_accel.dask.ShardedIndex.build(normal(3000), shards=3)
        distributed.wait((x + 1).persist())
        assert index.search(normal(3000)[::1000], 1)[0].tolist() == [[0], [1000], [2000]]


def test_tsqr_and_svd_run_on_a_cluster(client):
    values = normal(3000, 8).astype(float)
    u, s, vt = dask.compute(*da.linalg.svd(da.from_array(values, (700, 8)).map_blocks(xp.asarray)))
    assert {type(u), type(s), type(vt)} == {xp.ndarray}
    numpy.testing.assert_allclose(numpy.asarray(u * s @ vt), values, atol=1e-12)
