"""NumPy, SciPy, JAX's `jit` and Numba in the rows of suites/programs.rs.

NumPy and JAX run the same array programs as we do. Numba runs loops written for it, on all threads.
"""

import math
import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numba
import numpy as np
import scipy
import scipy.fft
import scipy.special
from numpy.typing import NDArray

from harness import Row, doubles, note, uniform
from numpy_programs import (
    RATE,
    SOFTENING,
    VOLATILITY,
    accelerations,
    around,
    call_price,
    layer_norm,
    relax,
    softmax,
)

Doubles = NDArray[np.float64]
Singles = NDArray[np.float32]

THREADS = int(os.environ.get("GPU_ACCEL_THREADS", os.cpu_count() or 1))


def relax_any(xp: Any, start: Any) -> Any:
    if xp is np:
        return relax(np, start)
    return jax.lax.fori_loop(0, 50, lambda _, u: u.at[1:-1, 1:-1].set(0.25 * around(u)), start)


def call_price_any(xp: Any, *inputs: Any) -> Any:
    return call_price(xp, scipy.special.erf if xp is np else jax.lax.erf, *inputs)


def softmax_loops(x: Singles) -> Singles:
    out = np.empty_like(x)
    for i in numba.prange(x.shape[0]):
        most, total = x[i].max(), np.float32(0)
        for j in range(x.shape[1]):
            out[i, j] = math.exp(x[i, j] - most)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


def layer_norm_loops(x: Singles, gain: Singles, bias: Singles) -> Singles:
    out, n = np.empty_like(x), x.shape[1]
    for i in numba.prange(x.shape[0]):
        mean, variance = x[i].sum() / np.float32(n), np.float32(0)
        for j in range(n):
            variance += (x[i, j] - mean) ** 2
        spread = np.float32(math.sqrt(variance / n + 1e-5))
        for j in range(n):
            out[i, j] = (x[i, j] - mean) / spread * gain[j] + bias[j]
    return out


def call_price_loops(spot: Doubles, strike: Doubles, years: Doubles) -> Doubles:
    out = np.empty_like(spot)
    for i in numba.prange(spot.size):
        spread = VOLATILITY * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (RATE + 0.5 * VOLATILITY**2) * years[i]) / spread
        n1 = 0.5 * (1.0 + math.erf(d1 * math.sqrt(0.5)))
        n2 = 0.5 * (1.0 + math.erf((d1 - spread) * math.sqrt(0.5)))
        out[i] = spot[i] * n1 - strike[i] * math.exp(-RATE * years[i]) * n2
    return out


def accelerations_loops(positions: Doubles, masses: Doubles) -> Doubles:
    out, x, y, z = np.empty_like(positions), positions[0], positions[1], positions[2]
    for i in numba.prange(masses.size):
        ax = ay = az = 0.0
        for j in range(masses.size):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            square = dx * dx + dy * dy + dz * dz + SOFTENING
            pull = masses[j] / (square * math.sqrt(square))
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        out[0, i], out[1, i], out[2, i] = ax, ay, az
    return out


def relax_loops(start: Doubles) -> Doubles:
    u, following = start.copy(), start.copy()
    for _ in range(50):
        for i in numba.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                following[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, following = following, u
    return u


def three_ways(
    row: Row, program: Callable[..., Any], loops: Callable[..., Any], *inputs: Any
) -> None:
    row.peer("NumPy", lambda: program(np, *inputs))
    jitted = jax.jit(lambda *arrays: program(jnp, *arrays))
    placed = [jnp.asarray(array) for array in inputs]
    row.peer("JAX", lambda: jitted(*placed).block_until_ready())
    compiled = numba.njit(parallel=True, error_model="numpy")(loops)
    row.peer("Numba", lambda: compiled(*inputs))


def chain_of_poses(eye: Doubles, step: Doubles) -> Any:
    pose: Any = eye
    for _ in range(1000):
        pose = np.linalg.inv(pose @ step + eye)
    return pose


def programs() -> None:
    if row := Row("softmax 16384x512 f32"):
        three_ways(row, softmax, softmax_loops, uniform(1, 16384, 512))
    if row := Row("layer norm 16384x512 f32"):
        singles = uniform(1, 16384, 512), uniform(2, 512), uniform(3, 512)
        three_ways(row, layer_norm, layer_norm_loops, *singles)
    if row := Row("Black-Scholes 2M f64"):
        spot, strike = (doubles(seed, 2_000_000) * 5 + 100 for seed in (1, 2))
        three_ways(
            row, call_price_any, call_price_loops, spot, strike, doubles(3, 2_000_000) * 0.25 + 1.25
        )
    if row := Row("forces 2000 bodies f64"):
        three_ways(
            row, accelerations, accelerations_loops, doubles(1, 3, 2000), doubles(2, 2000) + 5
        )
    if row := Row("stencil 1000^2 f64, 50 steps"):
        three_ways(row, relax_any, relax_loops, doubles(1, 1000, 1000))
    if row := Row("1000 products and inverses 4x4 f64"):
        eye, compiled = np.eye(4), numba.njit(chain_of_poses)
        step = doubles(1, 4, 4) * 0.05 + eye
        row.peer("NumPy", lambda: chain_of_poses(eye, step))
        row.peer("Numba", lambda: compiled(eye, step))


def functions() -> None:
    if row := Row("sort 5M f64"):
        x = doubles(1, 5_000_000)
        row.peer("NumPy", lambda: np.sort(x))
    if row := Row("median 5M f64"):
        x = doubles(1, 5_000_000)
        row.peer("NumPy", lambda: np.median(x))
    if row := Row("median of rows 4096x512 f32"):
        rows = uniform(1, 4096, 512)
        row.peer("NumPy", lambda: np.median(rows, 1))
    for count in 5, 101:
        if row := Row(f"convolve 1M f64, {count} taps"):
            signal, taps = doubles(1, 1_000_000), doubles(2, count)
            row.peer("NumPy", lambda: np.convolve(signal, taps, "same"))
    if row := Row("histogram 5M f64, 100 bins"):
        x = doubles(1, 5_000_000)
        row.peer("NumPy", lambda: np.histogram(x, 100)[0])
    sums: dict[str, list[tuple[int, ...]]] = {
        "bhqd,bhkd->bhqk": [(8, 8, 128, 64)] * 2,
        "ij,jk,kl->il": [(1000, 64), (64, 1000), (1000, 32)],
        "ij,ij->i": [(4096, 512)] * 2,
    }
    for subscripts, shapes in sums.items():
        if row := Row(f"einsum {subscripts} f32"):
            operands = [uniform(seed, *shape) for seed, shape in enumerate(shapes, 1)]
            path = np.einsum_path(subscripts, *operands, optimize="optimal")[0]
            row.peer("NumPy", lambda: np.einsum(subscripts, *operands, optimize=path))


def transforms() -> None:
    for name, transform, shape in [
        ("fft 2^20 complex f64", scipy.fft.fft, (1 << 20,)),
        ("fft 100003 (prime) complex f64", scipy.fft.fft, (100_003,)),
        ("fft2 1024^2 complex f64", scipy.fft.fft2, (1024, 1024)),
    ]:
        if row := Row(name):
            z = doubles(1, *shape) + 1j * doubles(2, *shape)
            row.peer("SciPy", lambda: transform(z, workers=THREADS), np.abs)
    if row := Row("rfft of rows 4096x1000 f32"):
        x = uniform(1, 4096, 1000)
        row.peer("SciPy", lambda: scipy.fft.rfft(x, workers=THREADS), np.abs)


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")
    note(f"NumPy {np.__version__}")
    note(f"SciPy {scipy.__version__}")
    note(f"JAX {jax.__version__}")
    note(f"Numba {numba.__version__}")
    programs()
    functions()
    transforms()
