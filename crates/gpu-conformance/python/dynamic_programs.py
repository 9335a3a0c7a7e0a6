"""Writes programs for `DynArray`, with the results that NumPy gives.

`KIND FOLDER EVERY` prints one in EVERY of a kind's programs as JSON, and leaves their arrays in
FOLDER. A step has an operation and its arguments. One that is checked also has files of the
expected results, or says that it must be refused.
"""

import itertools
import json
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dynamic_reference as reference
import numpy as np
from dynamic_reference import STEPS, Array

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
COMPLEX = ["complex64", "complex128"]
REAL = ["bool", *INTEGERS, "float16", "float32", "float64"]
ALL = REAL + COMPLEX
FIELDS = ["float32", "float64", *COMPLEX]
# These are also tried on the limits of the integers.
EXACT = ["negative", "abs", "sign", "square", "floor", "bitwise_invert", "logical_not"]

random = np.random.default_rng(15)


@dataclass
class Register:
    """The result of an earlier step."""

    step: int
    value: Array


@dataclass
class Call:
    """A program of one step. It may be off by `ulps` of each result, or if `normwise` of the
    largest."""

    op: str
    arguments: Sequence[Any]
    ulps: float = 0
    normwise: bool = False


class Program:
    files = itertools.count()

    def __init__(self) -> None:
        self.steps: list[dict[str, Any]] = []

    def save(self, array: Any) -> str:
        path = Path(sys.argv[2], f"{next(self.files)}.npy")
        np.save(path, array)
        return str(path)

    def encode(self, argument: Any) -> Any:
        match argument:
            case Register():
                return {"step": argument.step}
            case np.ndarray():
                return {"file": self.save(argument)}
            case complex() | float():
                return {"number": [repr(float(argument.real)), repr(float(argument.imag))]} | {
                    "is_complex": isinstance(argument, complex)
                }
            case slice():
                return {"slice": [argument.start, argument.stop, argument.step or 1]}
            case list() | tuple():
                return [self.encode(entry) for entry in argument]
        return "..." if argument is ... else argument

    def run(self, call: Call, checked: bool = True) -> Register | None:
        """Adds a step, and gives its first result unless NumPy refuses it."""

        def value(argument: Any) -> Any:
            if isinstance(argument, list):
                return [value(entry) for entry in argument]
            return argument.value if isinstance(argument, Register) else argument

        step = {"op": call.op, "arguments": self.encode(call.arguments)}
        self.steps.append(step | {"ulps": call.ulps, "normwise": call.normwise})
        try:
            results = STEPS[call.op](*map(value, call.arguments))
        except (TypeError, ValueError, IndexError, OverflowError, np.linalg.LinAlgError):
            self.steps[-1]["refused"] = True
            return None
        results = results if isinstance(results, tuple) else (results,)
        if checked:
            self.steps[-1]["expected"] = [self.save(result) for result in results]
        return Register(len(self.steps) - 1, np.asarray(results[0]))


def sample(dtype: str, *shape: int, missing: float = 0) -> Array:
    """Small whole numbers, or floats of which a share are NaN."""
    if dtype in COMPLEX:
        parts = [sample("float64", *shape, missing=missing / 2) for _ in range(2)]
        return np.asarray(np.stack(parts, -1).view(np.complex128)[..., 0].astype(dtype))
    if dtype.startswith("float"):
        values = np.where(random.random(shape) < missing, np.nan, random.normal(0, 2, shape))
        return values.astype(dtype)
    low, high = (0, 2) if dtype == "bool" else (-5 * dtype.startswith("int"), 9)
    return np.asarray(random.integers(low, high, shape)).astype(dtype)


def extremes(dtype: str) -> Array:
    if dtype not in INTEGERS:
        return sample(dtype, 9)
    limits = np.iinfo(dtype)
    return np.concat([sample(dtype, 6), np.array([limits.min, limits.max, limits.max // 2], dtype)])


def elementwise() -> Iterator[Call]:
    for op, dtype in itertools.product(reference.UNARY, ALL):
        # NumPy rounds a boolean to a float.
        if (op, dtype) != ("round", "bool"):
            yield Call(
                op, [np.concat([extremes(dtype)[: 9 if op in EXACT else 6], sample(dtype, 30)])], 8
            )
    for op, left, right in itertools.product(reference.BINARY, ALL, ALL):
        x, y = extremes(left)[:, None], extremes(right)
        if op in ("pow", "logaddexp"):
            # NumPy refuses an integer to a negative power.
            x, y = sample(left, 9, 1), np.abs(sample(right, 9)).astype(right)
        if op in ("add", "div", "less") or random.random() < 0.25:
            yield Call(op, [x, y], 64 if op == "pow" else 4, op == "logaddexp")
    numbers = [True, 3, -2, 300, 2**63, 0.5, 2.0, 1.5 - 2j]
    for op, dtype, number in itertools.product(
        ["add", "mul", "div", "less", "equal"], ALL, numbers
    ):
        if (dtype, number) != ("bool", 2**63):
            yield Call(op, [extremes(dtype), number], 4)
            yield Call(op, [number, extremes(dtype)], 4)
    for dtype, power in itertools.product(FIELDS, [2, 3, -1, -2, 0, 0.5, 1.5]):
        yield Call("pow", [sample(dtype, 20), power], 32)
    for left, right in itertools.product(ALL, ALL):
        if left not in COMPLEX or right in [*COMPLEX, "bool"]:
            is_defined = left in INTEGERS or right not in INTEGERS
            yield Call(
                "cast",
                [extremes(left) if is_defined else np.abs(sample(left, 9)).astype(left), right],
            )
        yield Call("select", [sample("bool", 9), extremes(left), extremes(right)])
    for dtype in ALL:
        x, y = sample(dtype, 20, missing=0.2), sample(dtype, 20)
        yield from (Call(op, [x]) for op in ["real", "imag", "nan_to_num"])
        yield from [Call("isclose", [x, y]), Call("conj", [x])] * (dtype != "bool")
        yield from [Call("angle", [x], 4)] * (dtype in FIELDS)
        yield from [Call("clip", [x, -1, 300]), Call("nextafter", [x, y])] * (dtype in REAL[1:])
    yield from complex_edges()


def complex_edges() -> Iterator[Call]:
    """Both sides of every branch cut, and sizes at which a plain formula overflows or cancels."""
    sizes = np.array([0.0, 1e-310, 1e-200, 1e-9, 0.5, 1 - 1e-9, 1, 1.5, 30, 709.9, 1e150, 1.5e308])
    parts = np.concat([sizes, -sizes])
    grid = np.stack(np.meshgrid(parts, parts), -1).view(np.complex128).ravel()
    for op in ["sqrt", "log", "abs", "asin", "acos", "acosh", "asinh"]:
        yield Call(op, [grid[grid != 0]], 8)
    for op in ["atanh", "atan"]:
        yield Call(op, [grid[(np.abs(grid) != 1)]], 8)
    moderate = grid[np.abs(grid) < 1e4]
    yield from (
        Call(op, [moderate], 16) for op in ["exp", "sinh", "cosh", "sin", "cos", "tanh", "tan"]
    )
    usual = grid[(np.abs(grid) > 1e-100) & (np.abs(grid) < 1e151)]
    yield Call("div", [usual[::7, None], usual], 4)


def reductions() -> Iterator[Call]:
    choices = [None, 0, -1, [0, 2], []]
    for op, dtype, axes in itertools.product(reference.REDUCTIONS, ALL, choices):
        if "median" not in op or (dtype not in COMPLEX and axes != []):
            # NumPy's choice between numbers with one NaN part depends on their order.
            missing = (
                0 if dtype in COMPLEX and op in ("min", "max") else 0.3 if "nan" in op else 0.02
            )
            x = sample(dtype, 3, 2, 5, missing=missing)
            yield Call(op, [x, axes, bool(random.integers(2))], 32, True)
    for op, dtype, axis in itertools.product(reference.POSITIONS, ALL, [None, 0, -1]):
        yield Call(op, [np.round(sample(dtype, 4, 9, missing=0.1)).astype(dtype), axis, False])
    for op, dtype in itertools.product(["sum", "prod", "min", "max", "argmax", "argmin"], INTEGERS):
        yield Call(op, [extremes(dtype), None, False])
    for op, dtype, axis in itertools.product(["cumsum", "cumprod", "nancumsum"], ALL, [0, -1]):
        yield Call(op, [sample(dtype, 4, 6, missing=0.1), axis], 32, True)
    yield from (
        Call("cumsum", [sample(dtype, 9000), 0], 256, True) for dtype in ["uint64", *COMPLEX]
    )
    for op, dtype in itertools.product(
        ["quantiles", "nanquantiles"], ["int8", "uint64", "float64"]
    ):
        for shape, axes in [((7,), None), ((4, 30), -1), ((5, 3, 4), [0, 2]), ((40000,), 0)]:
            x = sample(dtype, *shape, missing=0.1 * (op == "nanquantiles" or len(shape) == 2) / 4)
            yield Call(op, [x, [0.0, 0.1, 0.5, 0.999, 1.0], axes], 8, True)
    for dtype in ["int16", "float64", "complex128"]:
        for x in sample(dtype, 4, 30), sample(dtype, 30):
            yield from (Call("cov", [x, ddof], 64, True) for ddof in [0, 1])
            yield Call("corrcoef", [x], 64, True)
    for dtype, shape in itertools.product(["float32", "float64"], [(50, 3), (9, 700), (2, 5000)]):
        yield from (Call("softmax", [sample(dtype, *shape), axis], 32) for axis in [0, -1])


def selections() -> Iterator[Call]:
    for dtype in ALL:
        x = np.round(sample(dtype, 5, 40, missing=0.1 * (dtype not in COMPLEX))).astype(dtype)
        for axis in 0, -1:
            yield from (Call(op, [x, axis]) for op in ["sort", "argsort"])
            yield Call("partition", [x, -2, axis])
        yield from (Call(op, [extremes(dtype), 0]) for op in ["sort", "argsort"])
        yield Call("searchsorted", [np.sort(x[0]), x])
        yield Call("isin", [x, sample("int32", 4)])
        yield Call("unique", [np.nan_to_num(x)])
        yield from (Call(op, [x]) for op in ["nonzero", "flatnonzero"])
        yield Call("add_at", [x.copy(), [np.array([1, 1, -1]), slice(2, 5)], sample(dtype, 3)], 4)
    yield Call("partition", [sample("float64", 60000), 20000, 0])
    yield from (
        Call("take", [sample("int16", 9, 2), np.abs(sample(dtype, 7)), 0]) for dtype in INTEGERS
    )
    for _ in range(600):
        x, index = (
            sample(str(random.choice(["int8", "float32", "complex128"])), 4, 3, 5, 2),
            random_index(),
        )
        x = x if random.random() < 0.5 else np.asfortranarray(x)
        yield Call("at", [x, index])
        yield Call("add_at", [x.copy(), index, 2])
        yield Call("set_at", [x.copy(), index, 1])


def random_index() -> list[Any]:
    """For an array of the shape (4, 3, 5, 2)."""
    entries: list[Any] = []
    for length in [4, 3, 5, 2][: random.integers(1, 5)]:
        choices = [
            slice(None),
            slice(None, None, -2),
            int(random.integers(-length, length + 1)),
            random.integers(-length, length, (3,)),
            random.integers(0, length, (2, 1)),
            random.random(length) < 0.6,
        ]
        entries += [choices[random.integers(len(choices))]] + [None] * (random.random() < 0.15)
    if random.random() < 0.2:
        entries.insert(random.integers(len(entries) + 1), ...)
    return entries


def shapes_and_signals() -> Iterator[Call]:
    x = sample("int16", 3, 4, 5)
    yield from (Call("reshape", [x, shape]) for shape in [[-1], [2, -1, 5], [7, -1], [-1, -1]])
    yield from (Call(op, [x, -1, 0]) for op in ["moveaxis", "swapaxes"])
    yield from (Call(op, [x, k]) for op in ["diagonal", "triu", "tril"] for k in [-9, -1, 2])
    yield from [
        Call("tile", [x, [2, 1, 1, 2]]),
        Call("roll", [x, -7, -1]),
        Call("repeat", [x, 2, -2]),
    ]
    yield from [Call("diff", [x > 0, -1]), Call("sliding_windows", [x, 3, 1])]
    yield from [Call("array_split", [x, 3, -1]), Call("split_at", [x, [1, 3, 9], 1])]
    yield from (Call(op, [[x, sample("float32", 3, 4, 5)], -2]) for op in ["concatenate", "stack"])
    for mode, shape in itertools.product(
        ["constant", "edge", "reflect", "symmetric", "wrap"], [(3, 4), (1, 2), (0, 2)]
    ):
        yield Call("pad", [sample("float32", *shape), [[1, 2], [7, 0]], mode])
    lengths = [(1, 1), (5, 3), (4, 9), (300, 2), (300, 7), (1000, 700), (3000, 40)]
    for dtype, (n, k), mode in itertools.product(
        ["bool", "int8", *FIELDS], lengths, ["full", "same", "valid"]
    ):
        yield Call("convolve", [sample(dtype, n), sample(dtype, k), mode], 64, True)
    yield Call(
        "convolve", [sample("float64", 900, missing=0.01), sample("float64", 9), "same"], 64, True
    )
    yield Call(
        "convolve",
        [sample("float64", 200), np.array([1, np.inf, 2, 3, 4, 5, 6.0]), "full"],
        8,
        True,
    )
    for dtype in "float64", "complex128":
        points = np.sort(sample("float64", 20))
        where = np.concat([sample("float64", 200, missing=0.05) * 2, points])
        yield Call("interp", [where, points, sample(dtype, 20)], 8, True)
    for dtype in "uint8", "int64", "float64":
        x, weights = sample(dtype, 5000), sample("float64", 5000)
        for bins, bounds in [(10, None), (1, None), (7, [0.0, 2.1]), ([-1.0, 0.0, 0.5, 3.0], None)]:
            yield Call("histogram", [x, bins, bounds, None], 2, True)
            yield Call("histogram", [x, bins, bounds, weights], 4096, True)
        yield Call("bincount", [x, None, 12])
        yield Call("bincount", [x, weights, 0], 256, True)
    yield Call("histogram", [np.arange(101) / 100, 100, None, None], 2, True)


def products() -> Iterator[Call]:
    pairs = [
        ((5,), (5,)),
        ((3, 5), (5,)),
        ((5,), (2, 5, 4)),
        ((2, 1, 3, 5), (4, 5, 2)),
        ((2, 30), (30, 40)),
        ((3, 0), (0, 2)),
    ]
    for dtype, (left, right) in itertools.product(ALL, pairs):
        yield Call("matmul", [sample(dtype, *left), sample(dtype, *right)], 32, True)
    for first, second in [
        ("int8", "float32"),
        ("float32", "complex64"),
        ("complex64", "float64"),
        ("complex128", "complex128"),
    ]:
        x, y = sample(first, 4, 3), sample(second, 4, 3)
        yield from (Call(op, [x, y], 32, True) for op in ["vecdot", "cross"])
        yield Call("tensordot", [x, y, [-2], [0]], 32, True)
        yield Call("dot", [x, sample(second, 2, 3, 5)], 32, True)
        yield Call("outer", [x[0], y[0]], 4)
    sums = """ij,jk->ik ij,jk ii ii->i iij->ji ij->ji ij-> ij,ij->i i,j bij,bjk->bik bij,bkj->kib
        ij,jk,kl->li
        ...ij,...jk->...ik i...,i->... ij,kl->jl i,i,i Aa,ab ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl->al
        ijk,jil->kl ij,jk->iz ij,jk->ii""".split()  # noqa: SIM905
    for subscripts, dtype in itertools.product(sums, ["int32", "float64", "complex64"]):
        sizes = {letter: int(random.integers(1, 4)) for letter in sorted(set(subscripts))}
        terms = subscripts.split("->")[0].replace("...", ".").split(",")
        yield Call(
            "einsum",
            [subscripts, [sample(dtype, *(sizes[letter] for letter in term)) for term in terms]],
            256,
            True,
        )
    yield Call("einsum", ["ij,jk", [sample("int32", 2, 3), sample("int32", 4, 2)]])


def transforms() -> Iterator[Call]:
    norms = itertools.cycle(["backward", "ortho", "forward", "backward"])
    for op, dtype in itertools.product(reference.TRANSFORMS, ["int16", *FIELDS]):
        for shape, length, axis in [
            ((16,), None, -1),
            ((1,), None, 0),
            ((3, 97), None, -1),
            ((6, 5), None, 0),
            ((2, 9), 14, 1),
            ((9, 2), 5, 0),
            ((0, 4), None, 1),
            ((4,), 0, 0),
        ]:
            yield Call(op, [sample(dtype, *shape), length, axis, next(norms)], 32, True)
    for op, dtype in itertools.product(reference.MANY_AXES, FIELDS):
        for lengths, axes in [(None, None), (None, [0, -1]), ([5, 7], [2, 0])]:
            yield Call(op, [sample(dtype, 4, 3, 6), lengths, axes, next(norms)], 32, True)
    yield from (Call("fftshift", [sample("float32", *shape)]) for shape in [(4, 5), (1,)])


def linear_algebra() -> Iterator[Call]:
    for dtype in FIELDS:
        for shape in [(1, 1), (4, 4), (2, 3, 5, 5), (23, 23)]:
            n = shape[-1]
            a = (sample(dtype, *shape) + 12 * np.eye(n)[::-1]).astype(dtype)
            definite = a @ reference.adjoint(a)
            for op in ["inv", "det", "slogdet", "cond", "eig", "eigh", "eigvalsh"]:
                yield Call(op, [a], 2048, True)
            yield Call("cholesky", [definite], 512, True)
            yield from (Call("matrix_power", [a, power], 2048, True) for power in [0, 3, -2])
            for b in sample(dtype, n), sample("float32", n, 2):
                yield Call("solve", [a, b], 2048, True)
                yield from (
                    Call("solve_triangular", [definite, b, lower], 2048, True)
                    for lower in [True, False]
                )
        for shape in [(6, 4), (4, 6), (2, 5, 5), (1, 3), (30, 11)]:
            a = sample(dtype, *shape)
            low_rank = sample(dtype, *shape[:-1], 2) @ sample(dtype, 2, shape[-1])
            for whole in True, False:
                yield from [
                    Call("qr", [a, whole], 128, True),
                    Call("svd", [a, whole], 128, True),
                    Call("svd", [low_rank, whole], 128, True),
                ]
            yield from (Call("pinv", [matrix], 2048, True) for matrix in [a, low_rank])
            yield Call("svdvals", [a], 64, True)
            yield from (
                Call("matrix_norm", [a, order], 512, True) for order in ["fro", "nuc", 1, -1, 2, -2]
            )
            yield from (
                Call("vector_norm", [a, -1, order], 64, True) for order in [2.0, 1.0, 3.0, 0.0]
            )
            if len(shape) == 2:
                yield Call("lu", [a], 256, True)
                yield from (
                    Call("lstsq", [matrix, sample(dtype, shape[0], 2)], 2048, True)
                    for matrix in [a, low_rank]
                )
        yield from (
            Call(op, [np.ones((3, 3), dtype)], 64, True) for op in ["inv", "det", "eigh", "eig"]
        )
        yield Call("cholesky", [-np.eye(2, dtype=dtype)])
        yield Call("eig", [np.roll(np.eye(6, dtype=dtype), 1, 0)], 256, True)
    yield from (Call(op, [np.array([[2, 1], [1, 3]], np.int8)], 8, True) for op in ["inv", "det"])


def aliasing() -> Program:
    """Views of a few arrays, pending work on them, and writes between them. Little is read on the
    way."""
    program = Program()
    dtype = str(random.choice(["int64", "int16", "float64", "float32", "complex128"]))
    n = int(random.choice([5, 66, 70, 130]))
    first = [Call("look", [np.round(sample(dtype, n, n)).astype(dtype)]) for _ in range(2)]
    squares = [register for call in first if (register := program.run(call, False))]

    def pick() -> Register:
        return squares[random.integers(len(squares))]

    def add(op: str, *arguments: Any) -> Register:
        register = program.run(Call(op, arguments), False)
        assert register, (op, arguments)
        return register

    def band() -> list[Any]:
        start = int(random.integers(3))
        lines = slice(start, start + n - 2)
        return [lines, slice(None, None, int(random.choice([1, 1, -1])))]

    def operand() -> Any:
        choices: list[Callable[[], Any]] = [
            pick,
            pick,
            lambda: 3,
            lambda: add("at", pick(), [int(random.integers(n))]),
        ]
        return choices[random.integers(len(choices))]()

    actions: list[Callable[[], Register | None]] = [
        lambda: add(str(random.choice(["add", "sub"])), pick(), operand()),
        lambda: add(str(random.choice(["add", "sub"])), pick(), operand()),
        lambda: add("select", add("less", pick(), operand()), pick(), operand()),
        lambda: add("sub", x := pick(), add("max", x, -1, True)),
        lambda: add(str(random.choice(["negative", "copy", "transpose"])), pick()),
        lambda: add("at", pick(), [slice(None, None, -1)]),
        lambda: add("update", pick(), str(random.choice(["add", "sub"])), operand()),
        lambda: add("set_at", pick(), [...], operand()),
        lambda: add("set_at", pick(), band(), add("at", pick(), band())),
        lambda: add(
            "set_at",
            pick(),
            band(),
            add("add", add("at", pick(), band()), add("at", pick(), band())),
        ),
        lambda: add("set_at", pick(), [random.permutation(n)], pick()),
        lambda: add("set_at", pick(), [add("greater", pick(), 2)], 1),
        lambda: program.run(Call("look", [pick()])),
        lambda: program.run(Call("min", [pick(), 0, False])) and None,
    ]
    for _ in range(random.integers(5, 30)):
        if result := actions[random.integers(len(actions))]():
            squares.append(result)
    for _ in range(4):
        program.run(Call("look", [pick()]))
    return program


def single(call: Call) -> Program:
    program = Program()
    program.run(call)
    return program


def main() -> None:
    # NumPy warns of each overflow, NaN and empty mean, all of which are wanted here.
    warnings.simplefilter("ignore")
    kind, every = sys.argv[1], int(sys.argv[3])
    kinds = [
        elementwise,
        reductions,
        selections,
        shapes_and_signals,
        products,
        transforms,
        linear_algebra,
    ]
    if kind == "aliasing":
        programs = [aliasing() for _ in range(1000 // every)]
    else:
        calls = next(calls for calls in kinds if calls.__name__ == kind)()
        programs = [single(call) for call in itertools.islice(calls, 0, None, every)]
    json.dump([program.steps for program in programs], sys.stdout)


if __name__ == "__main__":
    main()
