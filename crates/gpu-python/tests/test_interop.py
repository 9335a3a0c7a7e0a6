"""Arrays that cross to and from other libraries."""

import copy
import gc
import pickle
import weakref

import numpy
import pytest

import gpu_accel as xp

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


class Lender:
    """Another library's array, which speaks only one protocol."""

    def __init__(self, x, *names):
        self.kept = x
        vars(self).update({name: getattr(x, name) for name in names})


def test_numpys_functions_call_ours():
    x = xp.arange(6.0).reshape(2, 3)
    for result, expected in [
        (numpy.sqrt(x * x), x),
        (numpy.add.reduce(x, axis=1), [3, 12]),
        (numpy.concatenate([x, numpy.ones((1, 3))])[2], [1, 1, 1]),
        (numpy.linalg.norm(x[0, 1:], 1), 3),
        (numpy.fft.fft(x)[0, 0], 3),
        (numpy.mean(x, 0, keepdims=True), [[1.5, 2.5, 3.5]]),
        (numpy.ones((2, 2)) @ x, [[3, 5, 7]] * 2),
    ]:
        assert type(result) is xp.ndarray
        assert xp.array_equal(result, expected)


def test_another_librarys_operator_gets_its_turn():
    class Other:
        __array_ufunc__ = None

        def __radd__(self, left):
            return "other"

    assert xp.ones(2) + Other() == "other"


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_type_crosses_both_ways_without_a_copy(dtype):
    host = numpy.arange(12).astype(dtype).reshape(3, 4)[::-1, ::2]
    for ours in xp.asarray(host, copy=False), xp.from_dlpack(host):
        for back in numpy.asarray(ours), numpy.from_dlpack(ours), numpy.asarray(memoryview(ours)):
            assert back.__array_interface__ == host.__array_interface__


def test_odd_memory_is_copied_or_refused():
    records = numpy.array([(1, 2.5), (3, 4.5)], "u1, f8")
    for host in records["f1"], numpy.array([2.5, 4.5], ">f8"):
        assert xp.asarray(host).tolist() == (xp.zeros(2) + host).tolist() == [2.5, 4.5]
        with pytest.raises(ValueError, match="copy=False"):
            xp.asarray(host, copy=False)


def test_read_only_memory_stays_so():
    host = numpy.zeros(3)
    host.flags.writeable = False
    for ours in xp.asarray(host, copy=False), xp.from_dlpack(host):
        with pytest.raises(ValueError, match="read-only"):
            ours += 1
        assert not numpy.asarray(ours).flags.writeable
        assert not numpy.from_dlpack(ours).flags.writeable
        with pytest.raises(BufferError, match="read-only"):
            ours.__dlpack__()


def test_lent_memory_lives_as_long_as_its_last_user():
    host = numpy.arange(5.0)
    alive, view = weakref.ref(host), xp.from_dlpack(host)[1:]
    del host
    gc.collect()
    assert alive() is not None
    assert view.sum() == 10
    del view
    assert alive() is None

    device = xp.Device("cpu")
    before = device.memory_in_use()[0]
    theirs, unused = (
        numpy.from_dlpack(xp.ones(1000, device=device)),
        xp.ones(1000, device=device).__dlpack__(),
    )
    assert device.memory_in_use()[0] >= before + 16_000
    del theirs, unused
    assert device.memory_in_use()[0] == before


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_pickles_and_copies_are_whole_and_apart(protocol):
    x = xp.arange(12, dtype=xp.int16).reshape(3, 4)
    for original in x, x.T[::2], x[0, 1], x[:0], x > 3, xp.ones(10_000) * 2:
        for twin in pickle.loads(pickle.dumps(original, protocol)), copy.deepcopy(original):
            assert (twin.dtype, twin.device) == (original.dtype, original.device)
            assert xp.array_equal(twin, original)
            assert not xp.may_share_memory(twin, original)
    assert pickle.loads(pickle.dumps(xp.add, protocol)) is xp.add


@pytest.mark.cpu
def test_protocol_5_gives_the_memory_itself():
    x, buffers = xp.arange(10_000.0), []
    data = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(data) < 200
    assert numpy.shares_memory(numpy.asarray(buffers[0].raw()), numpy.asarray(x))
    assert xp.array_equal(pickle.loads(data, buffers=buffers), x)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "names", [["__cuda_array_interface__"], ["__dlpack__", "__dlpack_device__"]]
)
def test_gpu_memory_crosses_without_a_copy(names):
    x = (xp.arange(12.0).reshape(3, 4) * 2).T
    lender = Lender(x, *names)
    shared = xp.asarray(lender, copy=False) if len(names) == 1 else xp.from_dlpack(lender)
    before = x + 0
    shared[1] = -1
    assert shared.device == x.device
    assert (x[1].tolist(), before[1].tolist()) == ([-1, -1, -1], [2, 10, 18])


@pytest.mark.gpu
def test_devices_are_explicit():
    x = xp.arange(3.0)
    on_cpu = x.to_device("cpu")
    assert (str(x.device), str(on_cpu.device)) == ("cuda:0", "cpu")
    assert not hasattr(on_cpu, "__cuda_array_interface__")
    assert (x * on_cpu[2] + numpy.ones(3)).tolist() == [1, 3, 5]
    assert numpy.from_dlpack(x, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="one array is on cuda:0 and another on cpu"):
        x + on_cpu
    with pytest.raises(ValueError, match="on a GPU"):
        numpy.asarray(x, copy=False)


@pytest.mark.cpu
def test_truths_that_are_neither_0_nor_1_count_as_true():
    odd = numpy.array([0, 2, 255, 1], "u1").view(bool)
    ours = xp.asarray(odd)
    assert (int(ours.sum()), (~ours).tolist()) == (3, [True, False, False, False])


@pytest.mark.cpu
def test_a_write_through_numpy_does_not_change_a_scalar():
    scalar = xp.arange(4.0).sum()
    lent = numpy.asarray(scalar)
    if lent.flags.writeable:
        lent[...] = 0
    assert float(scalar) == 6


def test_operators_refuse_and_compare_as_numpys_do():
    x = xp.arange(3)
    assert (x == None).tolist() == [False] * 3  # noqa: E711
    with pytest.raises(ValueError, match="negative"):
        x**-1
    with pytest.raises(TypeError, match="byte order"):
        xp.zeros(3, dtype=numpy.dtype("f8").newbyteorder())
    mean = x.mean()
    assert (mean - [mean, 3]).tolist() == [0, -2]


def test_an_assigned_list_takes_the_targets_type():
    x = xp.zeros(2, "u8")
    x[:] = [2**64 - 1, 1]
    assert x.tolist() == [2**64 - 1, 1]


@pytest.mark.cpu
def test_a_long_chain_of_loans_is_freed():
    x = xp.zeros(4)
    for _ in range(100_000):
        x = xp.asarray(numpy.asarray(x), copy=False)
    assert x.tolist() == [0] * 4
    del x
