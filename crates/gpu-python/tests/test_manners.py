"""Threads, forks, signals, settings, and arguments that make no sense."""

import inspect
import math
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpu_accel as xp

pytestmark = pytest.mark.cpu

ROWS = numpy.random.default_rng(1).normal(size=(30_000, 32)).astype("f4")


def python(program, **variables):
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_omp_num_threads_counts_where_ours_is_unset():
    program = "import gpu_accel; gpu_accel.show_config()"
    assert "threads: 1," in python(program, OMP_NUM_THREADS="1")
    assert python(program, OMP_NUM_THREADS="1", GPU_ACCEL_THREADS="999") == python(program)
    assert python(program, OMP_NUM_THREADS="many") == python(program)


def test_importing_takes_nothing_but_numpy():
    others = {"scipy", "sklearn", "tqdm", "dask", "numpy.random", "numpy.testing"}
    program = f"import sys, gpu_accel; print({others} & set(sys.modules))"
    assert python(program) == "set()\n"


@pytest.mark.parametrize("page", ["README.md", "../../README.md", "../../docs/python.md"])
def test_the_manuals_examples_run(page, tmp_path):
    text = Path(__file__).parents[1].joinpath(page).read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.S)
    assert examples
    for example in examples:
        assert python(f"import os; os.chdir({str(tmp_path)!r})\n{example}") != ""


def test_threads_that_share_an_array_lose_no_write():
    x = xp.zeros(20_000)

    def work(_):
        for _ in range(100):
            snapshot = x * 1
            xp.add(x, 1, out=x)
            assert snapshot.min() == snapshot.max()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert x.min() == x.max() == 400


def test_searches_see_each_update_whole():
    index = xp.GraphIndex.build(ROWS[:2000], ids=[f"old {number}" for number in range(2000)])
    far = numpy.full((2, 32), 99, "f4")

    def update():
        for _ in range(100):
            index.add(far, ["first", "second"])
            index.remove(["first", "second"])

    with ThreadPoolExecutor(1) as pool:
        updates = pool.submit(update)
        while not updates.done():
            found = set(index.search(far[0], 2, recall=1)[0])
            assert len(found & {"first", "second"}) != 1 and None not in found
        updates.result()


@pytest.mark.parametrize(
    "work",
    [
        lambda x: xp.linalg.svd(x[:3000].reshape(300, -1)),
        lambda x: xp.sort(xp.sin(x), None),
        lambda x: x[:2000] @ x[:2000].T,
        lambda x: xp.knn(x, x[:500], 5),
    ],
)
def test_other_threads_run_during_long_work(work):
    """Nothing else gives the lock up, so the other thread's turn must come from within the work."""
    x, go, turns = xp.asarray(ROWS), threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and turns.append(1))
    interval = sys.getswitchinterval()
    other.start()
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(100):
            if not turns:
                work(x)
        assert turns
    finally:
        sys.setswitchinterval(interval)
        other.join()


def in_a_child(index):
    return float(xp.sin(xp.ones(1 << 22)).sum()), index.search(ROWS[:1], 1)[0].tolist()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_forked_child_computes():
    index = xp.GraphIndex.build(ROWS[:3000])
    expected = in_a_child(index)
    with (
        warnings.catch_warnings(action="ignore"),
        multiprocessing.get_context("fork").Pool(1) as pool,
    ):
        assert pool.apply_async(in_a_child, [index]).get(120) == expected


@pytest.mark.parametrize(
    "job",
    [
        lambda progress: xp.GraphIndex.build(numpy.tile(ROWS, 4), progress=progress),
        lambda progress: xp.IvfIndex.build(numpy.tile(ROWS, (16, 4)), progress=progress),
        lambda progress: xp.kmeans(numpy.tile(ROWS, 4), 3000, progress=progress),
        lambda progress: xp.knn(ROWS, ROWS, 5, progress=progress),
        lambda progress: xp.FlatIndex.build(ROWS).search(ROWS, 5, progress=progress),
        lambda progress: xp.knn(ROWS[:1500, :2], ROWS[:8000, :2], 900, progress=progress),
        lambda progress: xp.FlatIndex.build(ROWS[:3000, :2]).search(
            ROWS[:, :2], 500, progress=progress
        ),
        lambda progress: xp.GraphIndex.build(ROWS[:4000, :4]).search_within(
            ROWS[:, :4], 0.4, progress=progress
        ),
    ],
)
def test_ctrl_c_ends_a_job_early(job):
    # A shell has its background jobs ignore the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    shares = []

    def interrupt(share):
        shares.append(share)
        if share > 0.02:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        job(interrupt)
    assert max(shares) < 0.9


def test_a_progress_bar_is_drawn_on_request(capsys):
    xp.GraphIndex.build(ROWS[:100])
    assert capsys.readouterr().err == ""
    xp.GraphIndex.build(ROWS[:100], progress=True)
    assert "build: 100%" in capsys.readouterr().err


def public(owner):
    # These are NumPy's, or write files that a random string would name, or print.
    skipped = ("save", "load", "fromfile", "genfromtxt", "tofile", "show_config")
    members = {
        name: getattr(owner, name) for name in dir(owner) if not name.startswith(("_", *skipped))
    }
    return {
        f"{owner.__name__}.{name}": member
        for name, member in members.items()
        if callable(member) and (getattr(member, "__module__", None) or "").startswith("gpu_accel")
    }


FUNCTIONS = {
    name: member
    for owner in (xp, xp.linalg, xp.fft, xp.random)
    for name, member in public(owner).items()
}


def test_everything_has_a_docstring():
    documented = {**FUNCTIONS, **public(xp.ndarray), **public(xp.IvfIndex), **public(xp.ufunc)}
    assert [
        name for name, member in documented.items() if not member.__doc__ and "Result" not in name
    ] == []


def odd_arrays():
    shapes = st.sampled_from([(), (0,), (1,), (3,), (3, 3), (2, 0), (2, 3), (1, 3, 3), (0, 2**40)])
    values = st.sampled_from([0, 1, -2, math.nan, math.inf, 1e300])
    dtypes = st.sampled_from(["?", "u1", "i4", "i8", "u8", "f2", "f4", "f8", "c16"])
    return st.builds(
        lambda shape, value, dtype: xp.full(shape, float(value)).astype(dtype),
        shapes,
        values,
        dtypes,
    )


# A number is small, or is more than any machine has memory or time for and so must be refused.
NUMBERS = st.sampled_from(
    [0, 1, -1, 2, 3, -4, True, 0.5, math.nan, -math.inf, 1j, 2**62, -(2**63), 2**64, 10**40]
)
ODD = st.one_of(
    odd_arrays(),
    odd_arrays(),
    NUMBERS,
    st.lists(NUMBERS, max_size=3),
    st.tuples(NUMBERS, NUMBERS),
    st.sampled_from(
        [None, ..., "", "f4", "ii", slice(None, None, -(2**63)), float, numpy.ones((3, 3)), [[]]]
    ),
)
OPERATORS = [
    "getitem",
    "setitem",
    "add",
    "ipow",
    "matmul",
    "lshift",
    "floordiv",
    "eq",
    "iadd",
    "dlpack",
]
METHODS = public(xp.ndarray) | {name: getattr(xp.ndarray, f"__{name}__") for name in OPERATORS}
METHODS |= {
    f"ufunc.{name}": getattr(xp.maximum, name)
    for name in ("at", "reduce", "reduceat", "accumulate")
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FUNCTIONS | METHODS)
def test_no_argument_panics_or_aborts(name):
    function = (FUNCTIONS | METHODS)[name]
    try:
        parameters = inspect.signature(function).parameters.values()
        least = sum(
            entry.default is entry.empty and entry.kind <= entry.POSITIONAL_OR_KEYWORD
            for entry in parameters
        )
    except ValueError:
        least = 1

    @settings(max_examples=int(os.environ.get("GPU_ACCEL_EXAMPLES", 25)))
    @given(st.lists(ODD, min_size=least, max_size=least + 2))
    def attempt(arguments):
        # A panic is not an Exception, so it gets through.
        try:
            result = function(*arguments)
            if type(result) is xp.ndarray:
                xp.eval(result)
        except Exception as error:
            assert not isinstance(error, SystemError | RecursionError)

    attempt()


def test_a_program_ends_well_while_a_daemon_thread_computes():
    program = """
import threading, time, gpu_accel as xp
def spin():
    x = xp.ones((300, 300))
    while True:
        float((x @ x).sum())
threading.Thread(target=spin, daemon=True).start()
time.sleep(0.1)
print("done")
"""
    assert [python(program) for _ in range(5)] == ["done\n"] * 5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_child_forked_among_busy_threads_can_use_their_arrays():
    program = """
import os, signal, threading, warnings, gpu_accel as xp
warnings.simplefilter("ignore")
x = xp.zeros(400_000)
def spin():
    while True:
        x[:] = xp.sin(x) * 0
for _ in range(2):
    threading.Thread(target=spin, daemon=True).start()
for _ in range(20):
    if not os.fork():
        signal.alarm(20)
        os._exit(int((x + 1).sum()) != 400_000)
    assert os.wait()[1] == 0
"""
    python(program)
