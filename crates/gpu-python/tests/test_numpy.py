"""The same programs under NumPy and under us."""

import ast
import itertools
import operator
import warnings
from pathlib import Path

import hypothesis.extra.numpy as arrays
import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpu_accel as xp

LINES = Path(__file__).with_name("programs.txt").read_text().splitlines()
PROGRAMS = [line for line in LINES if line and not line.startswith("#")]


def run(program, np):
    rng = numpy.random.default_rng(1)
    a, nan = rng.normal(size=(3, 4)), numpy.nan
    inputs = {
        "a": a,
        "c": rng.normal(size=(2, 3, 4)),
        "f": a.astype(numpy.float32),
        "i": rng.integers(-5, 9, (3, 4)),
        "k": numpy.array([0, 2, 1]),
        "m": a > 0,
        "n": numpy.array([[1, nan, 3, 2], [nan, 0, -2, 5], [numpy.inf, 1, -numpy.inf, 0]]),
        "s": a @ a.T + numpy.eye(3),
        "u": rng.integers(0, 99, (3, 4), numpy.uint8),
        "v": rng.normal(size=4),
        "z": a + 1j * rng.normal(size=(3, 4)),
    }
    names = {name: np.array(values) for name, values in inputs.items()}
    names |= {"np": np, "host": rng.normal(size=(3, 4))}
    *statements, last = ast.parse(program).body
    if not isinstance(last, ast.Expr):
        statements, last = [*statements, last], ast.parse("None").body[0]
    exec(compile(ast.Module(statements, []), program, "exec"), names)
    return eval(compile(ast.Expression(last.value), program, "eval"), names)


def assert_same(ours, theirs):
    if isinstance(theirs, list | tuple):
        assert isinstance(ours, list if isinstance(theirs, list) else tuple)
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)
    elif isinstance(theirs, numpy.ndarray | numpy.generic):
        ours = numpy.asarray(ours)
        assert ours.shape == theirs.shape
        assert ours.dtype == theirs.dtype or (ours.ndim == 0 and ours.dtype.kind == "i")
        slack = 200 * float(numpy.finfo(theirs.dtype).eps) if theirs.dtype.kind in "fc" else 0
        numpy.testing.assert_allclose(ours, theirs, rtol=slack, atol=slack)
    else:
        assert ours == (pytest.approx(theirs) if isinstance(theirs, float) else theirs)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program[:60])
def test_a_program_gives_what_it_does_under_numpy(program):
    if program.startswith("! "):
        with pytest.raises(Exception) as raised:
            run(program[2:], numpy)
        kinds = (
            kind for kind in raised.type.__mro__ if not kind.__name__.startswith(("_", "UFunc"))
        )
        with pytest.raises(next(kinds)):
            run(program[2:], xp)
    else:
        with warnings.catch_warnings(action="ignore"):
            theirs = run(program, numpy)
        assert_same(run(program, xp), theirs)


def test_the_results_are_our_arrays():
    for program in "a + host", "host * a", "np.sum(host)", "a.sum()", "a[0, 0]", "np.sqrt(2)":
        assert type(run(program, xp)) is xp.ndarray


@pytest.mark.cpu
@settings(max_examples=400)
@given(st.data())
def test_any_index_reads_and_writes_as_in_numpy(data):
    shape = data.draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    keys = [arrays.basic_indices(shape, allow_newaxis=True), arrays.arrays(bool, shape[:2])]
    if shape and 0 not in shape:
        keys.append(arrays.integer_array_indices(shape))
    key = data.draw(st.one_of(keys))
    theirs = numpy.arange(numpy.prod(shape), dtype=float).reshape(shape)
    ours = xp.array(theirs)
    assert_same(ours[key], theirs[key])
    for x in ours, theirs:
        x[key] += 100
    assert_same(ours, theirs)


def test_a_write_comes_after_the_deferred_work_that_reads_it():
    x = xp.zeros(10_000)
    later = x + 1
    assert later.is_deferred
    x[5] = 7
    shared = numpy.asarray(x) if x.device.ordinal is None else x
    again = x + 1
    shared[6] = 8
    assert (later.sum(), again.sum()) == (10_000, 10_007)


def test_numpy_input_is_copied_unless_told_not_to():
    host = numpy.zeros(10_000)
    copied, operand = xp.asarray(host) + 1, xp.ones(10_000) + host
    shared = xp.asarray(host, copy=False, device="cpu")
    before = shared + 1
    host += 5
    assert [float(x[0]) for x in (copied, operand, before, shared)] == [1, 1, 1, 5]


@pytest.mark.cpu
def test_a_long_loop_keeps_its_memory_level():
    device, x = xp.Device("cpu"), xp.ones(5000)
    total, start, most = x * 0, device.memory_in_use()[0], 0
    for _ in range(100_000):
        total = total + x
        most = max(most, device.memory_in_use()[0])
    assert total[0] == 100_000
    assert most - start <= 4 * x.nbytes


def test_a_nearly_singular_matrix_is_solved_with_a_warning():
    a = xp.array([[1, 1], [1, 1 + 2**-52]])
    with pytest.warns(RuntimeWarning, match="singular"):
        assert xp.linalg.solve(a, [2, 2]).tolist() == [2, 0]
    with pytest.warns(RuntimeWarning, match="singular"):
        assert_same(xp.linalg.inv(a), numpy.linalg.inv(numpy.asarray(a)))


@pytest.mark.parametrize(
    "name",
    [
        "exp",
        "sqrt",
        "log",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "arcsin",
        "arccos",
        "arctan",
        "arcsinh",
        "arccosh",
        "arctanh",
    ],
)
def test_complex_infinities_and_nans_give_what_c_does(name):
    parts = [0, 0.5, -3, 40, numpy.inf, -numpy.inf, numpy.nan]
    z = numpy.array([complex(x, y) for x in parts for y in parts])
    with numpy.errstate(all="ignore"):
        theirs = getattr(numpy, name)(z).view(float)
    ours = numpy.asarray(getattr(xp, name)(z)).view(float)
    # C leaves some signs open where the argument has no angle.
    is_open = ~numpy.isfinite(z).repeat(2)
    numpy.testing.assert_allclose(
        *(numpy.where(is_open, abs(x), x) for x in (ours, theirs)), rtol=1e-13
    )


def test_what_we_lack_is_an_error_that_says_so():
    x = xp.ones(3)
    for attempt, kind in [
        (lambda: xp.busday_count, AttributeError),
        (lambda: xp.linalg.tensorinv, AttributeError),
        (lambda: xp.random.zipf, AttributeError),
        (lambda: numpy.i0(x), TypeError),
        (lambda: numpy.bitwise_count(x), TypeError),
        (lambda: numpy.divmod.outer(x, x), TypeError),
    ]:
        with pytest.raises(kind, match="gpu_accel does not implement"):
            attempt()
    with pytest.raises(TypeError, match="no arrays of dtype <U1"):
        xp.array(["a"])
    with pytest.raises(TypeError, match="masked"):
        x + numpy.ma.array([1, 2, 3], mask=[0, 1, 0])


def test_a_floating_point_trap_is_refused():
    before = numpy.geterr()
    for modes in {"divide": "raise"}, {"all": "call"}, {"all": "raise", "over": "ignore"}:
        for setter in xp.errstate, xp.seterr:
            with pytest.raises(NotImplementedError, match="isfinite"):
                setter(**modes)
    with xp.errstate(all="ignore"):
        assert xp.ones(1) / 0 == numpy.ones(1) / 0
    xp.seterr(**xp.seterr(all="ignore"))
    assert xp.geterr() == before


def test_numpys_assertions_take_our_arrays():
    from gpu_accel.testing import assert_almost_equal, assert_equal, assert_raises

    x = xp.array([1, numpy.nan, -0.0])
    for check in assert_equal, assert_almost_equal, xp.testing.assert_allclose:
        check(x, x.copy())
        check(actual=x[1], desired=numpy.nan)
        assert_raises(AssertionError, check, x, x + 1)
    assert_equal({"key": [x, (x[0],)]}, {"key": [x, (1,)]})


def test_vectors_in_a_plane_have_cross_products():
    assert xp.cross([[1, 2], [0, 1]], [3, 4]).tolist() == [-2, -3]
    assert xp.cross([1, 2], [3, 4, 5]).tolist() == [10, -5, -2]
    with pytest.raises(ValueError, match="length 3"):
        xp.linalg.cross([1, 2], [3, 4])


def test_no_view_or_copy_takes_a_write_that_would_go_wrong():
    for x in xp.ones(2, bool).view("u1"), xp.frombuffer(bytearray(4), ">u2"):
        with pytest.raises(ValueError, match="read-only"):
            x[0] = 2
    with pytest.raises(TypeError, match="astype"):
        xp.ones(2, "u1").view(bool)
    with pytest.raises(ValueError, match="aligned"):
        xp.ones(9, "u1")[1:].view("u4")


def test_files_of_bare_numbers_and_mapped_files(tmp_path):
    x, path = xp.arange(6.0).reshape(2, 3), tmp_path / "x.npy"
    for sep in "", ",":
        x.T.tofile(tmp_path / "bare", sep)
        assert xp.fromfile(tmp_path / "bare", sep=sep).tolist() == [0, 3, 1, 4, 2, 5]
    assert_same(xp.genfromtxt(["1,", "3,4"], delimiter=","), numpy.array([[1, numpy.nan], [3, 4]]))
    xp.savez(tmp_path / "one", x=x, allow_pickle=False)
    assert xp.load(tmp_path / "one.npz", "r", allow_pickle=True).files == ["x"]
    xp.save(path, x, allow_pickle=False)
    xp.load(path, mmap_mode="r+")[0, 0] = 7
    xp.load(path, mmap_mode="c")[0, 1] = 8
    mapped = xp.load(path, mmap_mode="r")
    assert mapped[0].tolist() == xp.load(path, allow_pickle=True)[0].tolist() == [7, 1, 2]
    assert not mapped.flags.writeable


def test_files_are_numpys(tmp_path):
    x = xp.arange(6, dtype=xp.int16).reshape(2, 3).T
    xp.save(tmp_path / "ours", x)
    assert_same(x, numpy.load(tmp_path / "ours.npy"))
    assert_same(xp.load(tmp_path / "ours.npy"), numpy.asarray(x))
    xp.savez(tmp_path / "both", x, half=x / 2)
    with xp.load(tmp_path / "both.npz") as found:
        assert_same(found["half"], numpy.asarray(x) / 2)
    (tmp_path / "table.csv").write_text("x;y\n1,5;2\n3;4\n")
    assert xp.load(tmp_path / "table.csv").tolist() == [[1.5, 2], [3, 4]]
    with pytest.raises(FileNotFoundError, match="absent"):
        xp.load(tmp_path / "absent.npy")


@pytest.mark.parametrize(
    ("text", "option", "value", "rows"),
    [
        ("1,5\n3,05\n", "decimal_mark", ",", [[1.5], [3.05]]),
        ("0,1,2\n5,7,9\n4,4,1\n", "header", True, [[5, 7, 9], [4, 4, 1]]),
        ("class,x\n1,0.5\n2,1.5\n", "label_column", "class", [[0.5], [1.5]]),
        ("class,x\n1,0.5\n2,1.5\n", "label_column", "", [[1, 0.5], [2, 1.5]]),
        (
            "x,y\n1.125,20.375\n3.625,41.125\n7.375,13.625\n12.125,75.125\n",
            "keep_totals",
            True,
            [[1.125, 20.375], [3.625, 41.125], [7.375, 13.625], [12.125, 75.125]],
        ),
    ],
)
def test_the_option_that_an_ambiguous_table_asks_for_settles_it(
    tmp_path, text, option, value, rows
):
    path = tmp_path / "table.csv"
    path.write_text(text)
    with pytest.raises(ValueError, match=option):
        xp.load(path)
    numpy.testing.assert_allclose(xp.load(path, **{option: value}).tolist(), rows, rtol=1e-6)


@pytest.mark.cpu
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "lshift",
        "rshift",
        "and_",
        "xor",
        "lt",
        "eq",
    ],
)
def test_operators_on_single_elements_are_numpys(name):
    def numbers(np):
        whole = [
            np.array([0, 2, 3, 9, 127, -128, -1]).astype(t)
            for t in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
        ]
        return [
            x
            for row in whole + [np.array([0.1, 2, -3.5], t) for t in ("f2", "f4", "f8")]
            for x in row
        ] + [2, -1, 300, 0.1, 2.0]

    pairs = list(zip(numbers(xp), numbers(numpy), strict=True))
    for (x, their_x), (y, their_y) in itertools.product(pairs, pairs):
        if xp.ndarray not in (type(x), type(y)):
            continue
        try:
            expected = getattr(operator, name)(their_x, their_y)
        except TypeError:
            with pytest.raises(TypeError):
                getattr(operator, name)(x, y)
        except OverflowError:
            # 300 ** int8(-1) has two faults, and either may be named.
            is_negative_power = name == "pow" and their_y < 0
            with pytest.raises((OverflowError, ValueError) if is_negative_power else OverflowError):
                getattr(operator, name)(x, y)
        except ValueError:
            with pytest.raises(ValueError, match="negative"):
                getattr(operator, name)(x, y)
        else:
            found = numpy.asarray(getattr(operator, name)(x, y))
            assert found.dtype == expected.dtype, (their_x, their_y)
            slack = 4 * numpy.finfo(found.dtype).eps if found.dtype.kind == "f" else 0
            numpy.testing.assert_allclose(found, expected, slack, err_msg=repr((their_x, their_y)))


@pytest.mark.parametrize("short", [1, 2, 3, 8])
def test_views_with_short_rows_are_read_and_written(short):
    def program(np):
        x = np.arange(7 * 333 * (short + 1.0)).reshape(7, 333, -1)
        turned = x[:, ::-1, :short].transpose(1, 0, 2)
        x[1:, 2:, 1:] = (turned * 2)[2:, 1:].transpose(1, 0, 2)
        return x, turned.copy()

    assert_same(program(xp), program(numpy))
