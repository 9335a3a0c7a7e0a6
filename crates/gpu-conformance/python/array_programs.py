"""Writes random array programs, and judges what the library made of them.

`write COUNT LONGEST` reads the table of elementwise operations and prints programs. `judge` reads
those with their results. Each step is judged on the library's own results for its arguments, so
errors do not build up along a program, and most steps must match to the bit.

All input and output is JSON. An element is an integer, or the bits of a float as a float64.
"""

import json
import math
import random
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from array_reference import ANYTHING, FLOATS, STORAGE, Array, Value, agrees, cast, evaluate

Step = dict[str, Any]
# For each type, the name and the number of arguments of its operations.
Table = dict[str, list[tuple[str, int]]]

LENGTHS = [0, *[1] * 5, *[2, 3, 4, 5] * 4, 8, 9, 12, 33]
SPECIAL = [math.nan, math.inf, 0.0, 0.0, 5e-324, 1e-310, 1e-42, 3e-7, 65504.0, 1e30, 3e38, 1.7e308]
EXTREME = [0, 31, 32, 64, 255, 2**31 - 1, 2**31, 2**32 - 1, 2**53 + 1, 2**63 - 1]
REDUCTIONS = ["sum", "prod", "mean", "var", "std", "norm", "min", "max", "any", "all"]


def encode(value: Value) -> Step:
    array = value.array
    bits = array.astype(np.float64).view(np.int64) if value.dtype in FLOATS else array.astype(int)
    return {"dtype": value.dtype, "shape": array.shape, "data": bits.ravel().tolist()}


def decode(record: Step) -> Value:
    dtype, bits = record["dtype"], np.array(record["data"], np.int64).reshape(record["shape"])
    return Value(dtype, (bits.view(np.float64) if dtype in FLOATS else bits).astype(STORAGE[dtype]))


class Program:
    """A chain of steps, each of which takes the one before, and new arrays for the rest."""

    def __init__(self, seed: int, table: Table, longest: int) -> None:
        self.random, self.table = random.Random(seed), table
        self.steps: list[Step] = []
        self.values: list[Value] = []
        shape = self.random.choices(LENGTHS, k=self.random.choice([0, 1, 1, 2, 2, 2, 3, 3]))
        self.sample(self.random.choice(list(STORAGE)), shape)
        for _ in range(self.random.randint(1, longest)):
            if not self.extend() or self.values[-1].array.size > 2000:
                break

    def given(self, dtype: str, array: Array) -> int:
        self.values.append(Value(dtype, cast(array, dtype)))
        self.steps.append({"op": "input", **encode(self.values[-1])})
        return len(self.steps) - 1

    def sample(self, dtype: str, shape: Sequence[int]) -> int:
        pick, wild = self.random, self.random.choice([0, 0.03, 0.3])

        def element() -> float:
            if pick.random() < wild:
                return pick.choice([-1, 1]) * pick.choice(SPECIAL if dtype in FLOATS else EXTREME)
            if dtype in FLOATS and pick.random() < 0.7:
                return pick.gauss(0, 2)
            return pick.randint(0, 1) if dtype == "bool" else pick.randint(-4, 6)

        elements = [element() for _ in range(math.prod(shape))]
        return self.given(dtype, np.array(elements).reshape(shape))

    def indices(self, shape: Sequence[int], length: int) -> int:
        elements = [self.random.randrange(-length, length) for _ in range(math.prod(shape))]
        return self.given("i64", np.array(elements, np.int64).reshape(shape))

    def broadcasting(self, dtype: str, shape: Sequence[int]) -> int:
        shape = shape[self.random.choice([0, self.random.randint(0, len(shape))]) :]
        return self.sample(dtype, [self.random.choice([n, n, n, 1]) for n in shape])

    def choose(self, dtype: str, shape: list[int]) -> tuple[str, list[int], list[int]]:
        """An operation, the numbers that it takes, and its other arguments."""
        pick, rank = self.random, len(shape)
        kind = pick.choices(["row", "other", "view", "reduce", "axis"], [8, 2, 4, 3, 4])[0]
        axes = pick.sample(range(rank), pick.randint(0, rank))
        if kind == "row":
            op, arity = pick.choice(self.table[dtype])
            return op, [], [self.broadcasting(dtype, shape) for _ in range(arity - 1)]
        if kind == "reduce":
            extra = "logsumexp" if dtype in FLOATS else "count_nonzero"
            op = pick.choice([*REDUCTIONS, extra, "argmin", "argmax"])
            return op, axes[:1] if op.startswith("arg") else axes, []
        if kind == "other" or rank == 0:
            op = pick.choice(["cast", "cast", "cast", "select", "tile", "unique"])
            if op == "select":
                return op, [], [self.broadcasting(dtype, shape), self.broadcasting("bool", shape)]
            return op, pick.choices([0, 1, 1, 2, 3], k=pick.randint(0, 3)), []

        axis = pick.randrange(rank)
        length, before, after = shape[axis], shape[:axis], shape[axis + 1 :]
        if kind == "view":
            step, beyond = pick.choice([1, 1, 2, 3, -1, -1, -2]), length + 2
            bounds = [pick.randint(-beyond - length, 1 - length), pick.randint(length - 2, beyond)]
            views = {
                "permute": pick.sample(range(rank), rank),
                "to_shape": pick.choice([pick.sample(shape, rank), [math.prod(shape)]]),
                "broadcast": [pick.randint(1, 3), *(3 if n == 1 else n for n in shape)],
                "flip": axes,
                "slicing": [axis, *bounds[:: 1 if step > 0 else -1], step],
                **({"diagonal": [], "triu": [pick.randint(-2, 2)]} if rank > 1 else {}),
            }
            op = pick.choice([*views, "permute", "slicing"])
            return op, views[op], []

        ops = ["cumsum", "cumprod", "sort", "argsort", "top_k", "roll", "repeat"]
        ops += ["masked", "concatenate", "stack"] + ["take", "take_along_axis"] * (length > 0)
        ops += ["matmul"] * 3 * (dtype != "bool") + ["softmax"] * (dtype in FLOATS)
        op = pick.choice(ops + ["scatter_add"] * (length > 0 and dtype[0] in "iu"))
        count = pick.choice(LENGTHS)
        others = {
            "masked": lambda: [self.sample("bool", shape[: axis + 1])],
            "concatenate": lambda: [self.sample(dtype, [*before, count, *after])],
            "stack": lambda: [self.sample(dtype, shape)],
            "take": lambda: [self.indices(pick.choice([[], [count], [2, count]]), length)],
            "take_along_axis": lambda: [self.indices([*before, count, *after], length)],
            "scatter_add": lambda: [
                self.broadcasting(dtype, [*before, count, *after]),
                self.indices([count], length),
            ],
            "matmul": lambda: [
                self.sample(dtype, pick.choice([shape[-1:], [*batch, shape[-1], count]]))
                for batch in [pick.choice([[], shape[:-2], [2, 1]])]
            ],
        }
        return op, [axis, pick.randint(0, 3)], others[op]() if op in others else []

    def extend(self) -> bool:
        """False if the program cannot go on."""
        last, value = len(self.steps) - 1, self.values[-1]
        op, numbers, others = self.choose(value.dtype, list(value.array.shape))
        step: Step = {"op": op, "dtype": value.dtype, "numbers": numbers}
        step |= {"arguments": [last, *others]}
        step |= {"keep": self.random.random() < 0.3, "to": self.random.choice(list(STORAGE))}
        self.steps.append(step)
        try:
            result = evaluate(step, [self.values[at] for at in step["arguments"]])
        except ValueError:
            return False
        self.values.append(Value(result.dtype, cast(result.array, result.dtype)))
        # How many distinct values there are may depend on rounding.
        return op != "unique"


def faults_of(steps: list[Step], results: list[list[Step]], tally: Counter[str]) -> list[str]:
    faults = []
    for at, (step, forms) in enumerate(zip(steps, results, strict=False)):
        op = step["op"]
        arguments = [decode(results[other][0]) for other in step.get("arguments", [])]
        try:
            expected = decode(step) if op == "input" else evaluate(step, arguments)
        except ValueError:
            expected = None
        tally["steps"] += op != "input"
        for form, record in zip(["eager", "fused"], forms, strict=False):
            where = f"step {at}, {form} {op} of {step['dtype']} with {step.get('numbers')}"
            if expected is None or "error" in record:
                tally["refusals"] += 1
                if expected is not None or "error" not in record:
                    faults.append(f"{where}: only one side failed: {record.get('error')}")
                continue
            ours = decode(record)
            if (ours.dtype, ours.array.shape) != (expected.dtype, expected.array.shape):
                faults.append(f"{where}: {ours} is not like {expected}")
                continue
            if op != "input":
                tally["elements"] += ours.array.size
                tally["left unchecked"] += int(np.sum(expected.tolerance == ANYTHING))
            wrong = ~agrees(op, ours.array, expected)
            if wrong.any():
                fault = f"{where}: {ours.array[wrong][:4]} should be {expected.array[wrong][:4]}"
                alike = [x.array[wrong][:4] for x in arguments if x.array.shape == wrong.shape]
                faults.append(f"{fault}, from {alike}")
    return faults


def main() -> None:
    # NumPy warns of each overflow, NaN and empty mean, all of which are wanted here.
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    if sys.argv[1] == "write":
        count, longest = map(int, sys.argv[2:])
        json.dump([Program(seed, request, longest).steps for seed in range(count)], sys.stdout)
        return
    tally = Counter(programs=len(request))
    faults = [
        f"seed {seed}, {fault}"
        for seed, (steps, results) in enumerate(request)
        for fault in faults_of(steps, results, tally)
    ]
    json.dump({"faults": faults, "tally": tally}, sys.stdout)


if __name__ == "__main__":
    main()
