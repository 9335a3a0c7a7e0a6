"""Programs of the kinds that scientists write: loops, stencils, masks and updates in place.

Each takes a namespace, and an array of numbers in [-4, 4) to start from, which it does not change.
"""

from collections.abc import Callable
from typing import Any

Program = Callable[[Any, Any], Any]

#: Each program by its row's name, with the shape of its input.
PROGRAMS: dict[str, tuple[Program, tuple[int, ...]]] = {}


def program(name: str, *shape: int) -> Callable[[Program], Program]:
    def register(function: Program) -> Program:
        PROGRAMS[name] = function, shape
        return function

    return register


@program("heat in a cube of 96^3", 96, 96, 96)
def heat(np: Any, start: Any) -> Any:
    u = start.copy()
    for _ in range(10):
        inner = u[1:-1, 1:-1, 1:-1]
        sides = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
        inner += 0.1 * (sides + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2] - 6 * inner)
    return u


@program("shallow water on 256^2", 256, 256)
def shallow_water(np: Any, bumps: Any) -> Any:
    height, u, v = 10 + 0.01 * bumps, np.zeros((257, 256)), np.zeros((256, 257))
    for _ in range(50):
        u[1:-1] -= 0.098 * (height[1:] - height[:-1])
        v[:, 1:-1] -= 0.098 * (height[:, 1:] - height[:, :-1])
        height -= 0.01 * height * (np.diff(u, axis=0) + np.diff(v, axis=1))
    return height - 10


@program("reaction and diffusion on 200^2", 200, 200)
def gray_scott(np: Any, noise: Any) -> Any:
    def laplacian(x: Any) -> Any:
        return np.roll(x, 1, 0) + np.roll(x, -1, 0) + np.roll(x, 1, 1) + np.roll(x, -1, 1) - 4 * x

    u, v = np.ones_like(noise), np.where(noise > 3, 0.5, 0.0)
    for _ in range(40):
        reaction = u * v**2
        u += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)
        v += 0.08 * laplacian(v) + reaction - 0.095 * v
    return v


@program("the game of life on 512^2", 512, 512)
def life(np: Any, noise: Any) -> Any:
    board = (noise > 1).astype(np.uint8)
    for _ in range(30):
        columns = board[:-2] + board[1:-1] + board[2:]
        count = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
        board[1:-1, 1:-1] = (count == 3) | ((count == 4) & (board[1:-1, 1:-1] == 1))
    return board.sum(0)


@program("a Julia set by masks, 300^2", 2, 300, 300)
def julia(np: Any, points: Any) -> Any:
    z = (points[0] + 1j * points[1]) / 3
    escape = np.zeros(z.shape, int)
    for _ in range(30):
        inside = np.abs(z) < 2
        z[inside] = z[inside] ** 2 - 0.8 + 0.156j
        escape += inside
    return escape


@program("Lennard-Jones, 400 atoms", 400, 3)
def molecules(np: Any, start: Any) -> Any:
    x, velocity = start * 3, np.zeros_like(start)
    for _ in range(3):
        gaps = x[:, None] - x
        gaps -= 24 * np.round(gaps / 24)
        squares = (gaps**2).sum(-1) + 0.8
        sixth = squares**-3
        velocity += 0.01 * ((24 * sixth * (2 * sixth - 1) / squares)[..., None] * gaps).sum(1)
        x += 0.01 * velocity
    return velocity


@program("particles in cells, 200,000", 2, 200_000)
def plasma(np: Any, start: Any) -> Any:
    x, velocity = (start[0] + 4) * 32, start[1] * 0.1
    for _ in range(5):
        cell = x.astype(int)
        share = x - cell
        following = (cell + 1) % 256
        charge = np.bincount(cell, 1 - share, 256) + np.bincount(following, share, 256)
        field = np.cumsum(charge / charge.mean() - 1)
        velocity += 0.01 * (field[cell] * (1 - share) + field[following] * share)
        x = (x + velocity) % 256
    return velocity


@program("Burgers' equation by FFT, 4096", 4096)
def burgers(np: Any, noise: Any) -> Any:
    k = np.fft.rfftfreq(4096, 1 / 4096)
    spectrum = np.fft.rfft(noise) * np.exp(-k / 8)
    for _ in range(100):
        flux = np.fft.rfft(np.fft.irfft(spectrum) ** 2)
        spectrum = (spectrum - 0.5e-3j * k * flux) * np.exp(-1e-5 * k**2)
    return np.fft.irfft(spectrum)


@program("conjugate gradients on 300^2", 300, 300)
def conjugate_gradients(np: Any, source: Any) -> Any:
    x, residual, direction = np.zeros_like(source), source.copy(), source.copy()
    squared = np.sum(residual * residual)
    for _ in range(30):
        p = np.pad(direction, 1)
        image = 4 * direction - p[2:, 1:-1] - p[:-2, 1:-1] - p[1:-1, 2:] - p[1:-1, :-2]
        step = squared / np.sum(direction * image)
        x += step * direction
        residual -= step * image
        before, squared = squared, np.sum(residual * residual)
        direction = residual + squared / before * direction
    return x


@program("k-means, 20,000 x 8", 20_000, 8)
def lloyd(np: Any, points: Any) -> Any:
    centres = points[:10].copy()
    for _ in range(3):
        nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
        for cluster in range(10):
            centres[cluster] = points[nearest == cluster].mean(0)
    return centres


@program("logistic regression, 50,000 x 20", 50_000, 20)
def logistic(np: Any, x: Any) -> Any:
    labels, weights = x[:, 0] + x[:, 1] ** 2 > 5, np.zeros(20)
    for _ in range(20):
        weights -= 0.1 * x.T @ (1 / (1 + np.exp(-x @ weights)) - labels) / len(x)
    return weights


@program("paths of an asset, 20,000 x 50", 50, 20_000)
def asian_option(np: Any, shocks: Any) -> Any:
    paths = 100 * np.exp(np.cumsum(0.0002 + 0.01 * shocks, axis=0))
    return np.maximum(paths.mean(0) - 100, 0) * (paths.max(0) < 130)


@program("elimination by rows, 150^2", 150, 150)
def eliminate(np: Any, noise: Any) -> Any:
    a = noise.copy()
    for k in range(149):
        pivot = k + int(np.argmax(np.abs(a[k:, k])))
        a[[k, pivot]] = a[[pivot, k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a


@program("shortest paths, 200 nodes", 200, 200)
def shortest_paths(np: Any, noise: Any) -> Any:
    lengths = noise + 4.1
    for via in range(200):
        np.minimum(lengths, lengths[:, via, None] + lengths[via], out=lengths)
    return lengths


@program("Runge-Kutta on three numbers", 3)
def lorenz(np: Any, start: Any) -> Any:
    def slope(state: Any) -> Any:
        x, y, z = state[0], state[1], state[2]
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    state, track = start, np.empty((500, 3))
    for step in range(500):
        k1 = slope(state)
        k2 = slope(state + 0.005 * k1)
        k3 = slope(state + 0.005 * k2)
        k4 = slope(state + 0.01 * k3)
        track[step] = state = state + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return track


@program("a tridiagonal solve by elements", 4, 5000)
def thomas(np: Any, bands: Any) -> Any:
    below, diagonal, above, x = bands[0], bands[1] + 13, bands[2], bands[3].copy()
    for i in range(1, 5000):
        factor = below[i] / diagonal[i - 1]
        diagonal[i] -= factor * above[i - 1]
        x[i] -= factor * x[i - 1]
    x[-1] /= diagonal[-1]
    for i in range(4998, -1, -1):
        x[i] = (x[i] - above[i] * x[i + 1]) / diagonal[i]
    return x


@program("edit distance by elements", 2, 100)
def edit_distance(np: Any, noise: Any) -> Any:
    first, second = noise.astype(np.int32)
    table = np.zeros((101, 101), np.int32)
    table[0] = table[:, 0] = np.arange(101)
    for i in range(100):
        for j in range(100):
            change = table[i, j] + (0 if first[i] == second[j] else 1)
            table[i + 1, j + 1] = min(change, table[i, j + 1] + 1, table[i + 1, j] + 1)
    return table
