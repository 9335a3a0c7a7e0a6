"""The Python package, beside NumPy and beside the same programs in Rust."""

import json
import os
import resource
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy

import gpu_accel
from harness import Row, doubles, note, uniform
from numpy_programs import accelerations, call_price, layer_norm, relax, softmax
from scientific_programs import PROGRAMS

OURS = "gpu-accel"
NAMESPACES = {OURS: gpu_accel, "NumPy": numpy}

SMALL_OPERATIONS = {
    "add 16 elements": "a + b",
    "a slice": "a[2:9]",
    "read an element": "a[3]",
    "write an element": "a[3] = 1.0",
    "add two elements": "x + y",
}


def computed(result: Any) -> Any:
    if isinstance(result, gpu_accel.ndarray):
        gpu_accel.eval(result)
    return result


def time_in_rust(row: Row, name: str) -> None:
    """Our own record of that row of the suite `programs`."""
    command = [os.environ["GPU_ACCEL_PROGRAMS"], name]
    for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
        if line.startswith(b"{") and (record := json.loads(line)).get("who") == OURS:
            row.record("ours in Rust", record["seconds"], record["digest"])


def beside_rust(name: str, program: Callable[..., Any], *inputs: Any) -> None:
    if row := Row(name):
        arrays = [gpu_accel.asarray(values) for values in inputs]
        row.peer(OURS, lambda: computed(program(gpu_accel, *arrays)))
        time_in_rust(row, name)
        row.goal(0.91)


def whole_programs() -> None:
    x = uniform(1, 16384, 512)
    beside_rust("softmax 16384x512 f32", softmax, x)
    beside_rust("layer norm 16384x512 f32", layer_norm, x, uniform(2, 512), uniform(3, 512))
    spot, strike = (doubles(seed, 2_000_000) * 5 + 100 for seed in (1, 2))
    years = doubles(3, 2_000_000) * 0.25 + 1.25
    beside_rust(
        "Black-Scholes 2M f64",
        lambda xp, *inputs: call_price(xp, xp.erf, *inputs),
        spot,
        strike,
        years,
    )
    beside_rust("forces 2000 bodies f64", accelerations, doubles(1, 3, 2000), doubles(2, 2000) + 5)
    beside_rust("stencil 1000^2 f64, 50 steps", relax, doubles(1, 1000, 1000))


def small_operations() -> None:
    """Each is a statement in a loop, since a call would take as long as it does."""
    setup, count = "a = np.arange(16.0); b = a + 1; x, y = a[3], a[4]", 20_000
    for name, statement in SMALL_OPERATIONS.items():
        if row := Row(name):
            for who, namespace in NAMESPACES.items():
                times = timeit.repeat(statement, setup, number=count, globals={"np": namespace})
                row.record(who, statistics.median(times) / count)


def scientific_programs() -> None:
    times: dict[str, list[float]] = {who: [] for who in NAMESPACES}
    for name, (program, shape) in PROGRAMS.items():
        if row := Row(name):
            for who, np in NAMESPACES.items():
                start = np.asarray(doubles(1, *shape))
                times[who].append(row.peer(who, lambda: computed(program(np, start))))
            row.goal(0.8)
    if len(times[OURS]) == len(PROGRAMS):
        row = Row(f"geometric mean of those {len(PROGRAMS)}")
        for who, seconds in times.items():
            row.record(who, statistics.geometric_mean(seconds))
        row.goal(2)


def importing() -> None:
    if row := Row("import, beyond NumPy's"):
        program = "import numpy, time; t = time.time(); import gpu_accel; print(time.time() - t)"
        printed = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(5))
        row.record(OURS, statistics.median(map(float, printed)))
        row.within(0.03)


def accumulating() -> None:
    """It comes first, so that the peak of memory is its own."""
    if row := Row("100,000 steps of s = s + x, 20,000 f64"):
        peaks = []
        for who, np in NAMESPACES.items():
            s, x, began = np.zeros(20_000), np.ones(20_000), timeit.default_timer()
            for step in range(1, 100_001):
                s = s + x
                if who == OURS and step in (1000, 100_000):
                    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
            row.record(who, timeit.default_timer() - began, float(s[0]))
        growth = (peaks[1] - peaks[0]) // 1024
        note(f"the last 99,000 steps of s = s + x raised the peak of memory by {growth} MiB")


if __name__ == "__main__":
    note(f"Python {sys.version.split()[0]}")
    note(f"NumPy {numpy.__version__}")
    accumulating()
    whole_programs()
    small_operations()
    scientific_programs()
    importing()
