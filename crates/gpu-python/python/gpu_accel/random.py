"""Random arrays, drawn where they will live.

A seed gives the same numbers on every device, but not those that NumPy gives for it.
"""

import math
from typing import Any

import numpy

from . import _core
from ._arguments import array_of, beside, writable
from ._arguments import integers as as_integers
from ._core import ndarray
from ._elementwise import exp, log, log1p, minimum, sign, sqrt
from ._missing import explain_missing
from ._shapes import broadcast_shapes, broadcast_to
from ._typing import ArrayLike, DeviceLike, DTypeLike, Shape

__all__ = [
    "Generator", "RandomState", "beta", "binomial", "chisquare", "choice", "default_rng",
    "dirichlet", "exponential", "gamma", "laplace", "lognormal", "multivariate_normal", "normal",
    "permutation", "poisson", "rand", "randint", "randn", "random", "random_sample", "seed",
    "shuffle", "standard_normal", "standard_t", "uniform",
]  # fmt: skip

__getattr__ = explain_missing(__name__)

Size = Shape | None

# Single numbers are drawn this many at a time.
_STOCK = 256


def _expect(holds: Any, complaint: str) -> None:
    if not (holds if type(holds) is bool else numpy.all(holds)):
        raise ValueError(complaint)


class Generator:
    """A stream of random arrays. `size` is their shape, and without one a draw is a number."""

    def __init__(self, seed: Any = None, *, device: DeviceLike = None) -> None:
        self._device = device
        self._seed(seed)

    def _seed(self, seed: Any) -> None:
        if not isinstance(seed, numpy.random.SeedSequence):
            seed = numpy.random.SeedSequence(None if seed is None else as_integers(seed))
        self._first_key, self._draws = int(seed.generate_state(1, numpy.uint64)[0]), 0
        self._stocks: dict[str, list[float]] = {"uniform": [], "normal": []}

    def _key(self) -> int:
        """Each draw has a key of its own for the counter-based generator."""
        self._draws = draws = self._draws + 1
        return (self._first_key + draws) % (1 << 64)

    def _draw(self, draw: Any, size: Size, dtype: DTypeLike = float) -> Any:
        if size is not None:
            return draw(self._key(), size, dtype, self._device)
        if dtype is not float:
            return _core.item(draw(self._key(), (), dtype, "cpu"))
        stock = self._stocks[draw.__name__]
        while True:
            try:
                return stock.pop()
            except IndexError:
                stock += draw(self._key(), _STOCK, float, "cpu").tolist()

    def _fit(self, size: Size, *parameters: ArrayLike) -> list[Any]:
        """The size that the parameters broadcast to, and then each as a number or an array."""
        if all(type(x) in (int, float) for x in parameters):
            return [size, *parameters]
        arrays = [_core.asarray(x, float, self._device, None) for x in parameters]
        shape = broadcast_shapes(*(x.shape for x in arrays))
        if size is not None and broadcast_shapes(shape, as_integers(size)) != as_integers(size):
            raise ValueError(f"parameters of the shape {shape} do not fit the size {size}")
        return [shape or None if size is None else size, *arrays]

    def _spread(self, size: Size, *parameters: ArrayLike) -> list[ndarray]:
        """Each parameter as an array of the result's shape."""
        size, *fitted = self._fit(size, *parameters)
        arrays = (_core.asarray(x, float, self._device, None) for x in fitted)
        return [broadcast_to(x, () if size is None else size).copy() for x in arrays]

    def random(self, size: Size = None, dtype: DTypeLike = float) -> Any:
        """Floats spread evenly over [0, 1)."""
        return self._draw(_core.uniform, size, dtype)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Any:
        """Floats spread evenly over [low, high)."""
        size, low, high = self._fit(size, low, high)
        return low + (high - low) * self.random(size)

    def standard_normal(self, size: Size = None, dtype: DTypeLike = float) -> Any:
        """Normal numbers of mean 0 and variance 1."""
        return self._draw(_core.normal, size, dtype)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Normal numbers of mean `loc` and standard deviation `scale`."""
        size, loc, scale = self._fit(size, loc, scale)
        _expect(scale >= 0, "scale cannot be negative")
        return loc + scale * self.standard_normal(size)

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> Any:
        """Numbers whose logarithms are normal."""
        return exp(self.normal(mean, sigma, size))

    def multivariate_normal(self, mean: ArrayLike, cov: ArrayLike, size: Size = None) -> ndarray:
        """Normal vectors of that mean and covariance, along a last axis."""
        values, vectors = _core.eigh(_core.asarray(cov, float, self._device, None))
        _expect(values >= -1e-8 * abs(values).max(), "the covariance is not positive semidefinite")
        shape = (*(() if size is None else as_integers(size)), len(values))
        return self.standard_normal(shape) @ (vectors * sqrt(values.clip(0))).T + beside(  # type: ignore[no-any-return]
            mean, values
        )

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Exponential numbers of mean `scale`."""
        size, scale = self._fit(size, scale)
        _expect(scale >= 0, "scale cannot be negative")
        return scale * -log1p(-self.random(size))

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Numbers whose distance from `loc`, either way, is exponential."""
        size, loc, scale = self._fit(size, loc, scale)
        return loc + self.exponential(scale, size) * sign(self.random(size) - 0.5 + 2**-54)

    def _log_gamma(self, shape: ndarray) -> ndarray:
        """The logarithms of gamma numbers, by Marsaglia and Tsang's rejection."""
        _expect(shape >= 0, "a shape cannot be negative")
        shapes = shape.ravel()
        middle = shapes + (shapes < 1) - 1 / 3
        result, left = middle.copy(), _core.arange(0, shapes.size, 1, int, shape.device)
        while left.size:
            x, d = self.standard_normal(left.size), middle[left]
            cube = (1 + x / sqrt(9 * d)) ** 3
            is_taken = log(self.random(left.size)) < x * x / 2 + d * (1 - cube + log(cube))
            result[left[is_taken]] = log(d * cube)[is_taken]
            left = left[~is_taken & (d < math.inf)]
        boost = _core.select(shapes < 1, log(self.random(shapes.size)) / shapes, 0)
        return (result + boost).reshape(shape.shape)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Gamma numbers."""
        shape, scale = self._spread(size, shape, scale)
        _expect(scale >= 0, "scale cannot be negative")
        return exp(self._log_gamma(shape)) * scale

    def chisquare(self, df: ArrayLike, size: Size = None) -> Any:
        """Chi-square numbers of `df` degrees of freedom."""
        return self.gamma(array_of(df) / 2, 2.0, size)

    def standard_t(self, df: ArrayLike, size: Size = None) -> Any:
        """Student's t of `df` degrees of freedom."""
        (df,) = self._spread(size, df)
        return self.standard_normal(df.shape) / sqrt(self.chisquare(df) / df)

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Any:
        """Beta numbers."""
        a, b = self._spread(size, a, b)
        _expect((a > 0) & (b > 0), "a and b must be above 0")
        return 1 / (1 + exp(self._log_gamma(b) - self._log_gamma(a)))

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> ndarray:
        """Vectors that sum to 1, along a last axis."""
        (shapes,) = self._spread((*(() if size is None else as_integers(size)), len(alpha)), alpha)
        return _core.softmax(self._log_gamma(shapes), -1)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Any:
        """The successes in `n` trials that each have the chance `p`."""
        trials, chance = self._spread(size, n, p)
        _expect(
            (trials >= 0) & (trials < 2**53) & (chance >= 0) & (chance <= 1),
            "n must be from 0 to 2**53, and p from 0 to 1",
        )
        trials, successes = trials // 1, trials * 0
        # The middle one of n uniform numbers is a beta number, and settles half of the trials.
        while trials.any():
            rank = (trials + 1) // 2
            middle = self.beta(rank.clip(1), trials + 1 - rank)
            is_below = middle < chance
            successes = successes + rank * is_below
            trials = _core.select(is_below, trials - rank, (rank - 1).clip(0))
            chance = _core.select(is_below, (chance - middle) / (1 - middle), chance / middle)
        return _core.cast(successes, int)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Any:
        """Poisson counts of mean `lam`."""
        (time,) = self._spread(size, lam)
        _expect((time >= 0) & (time < 2**52), "lam must be from 0 to 2**52")
        events = time * 0
        # The time of the kth event is a gamma number. If it is too late, the earlier ones are
        # uniform.
        while time.any():
            k = (time * 0.875).clip(1) // 1
            arrival = self.gamma(k)
            is_in_time = arrival < time
            earlier = self.binomial((k - 1) * ~is_in_time, minimum(time / arrival, 1))
            events = events + _core.select(is_in_time, k, earlier)
            time = _core.select(is_in_time, time - arrival, 0)
        return _core.cast(events, int)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Size = None,
        dtype: DTypeLike = int,
        endpoint: bool = False,
    ) -> ndarray:
        """Whole numbers from `low` to below `high`, or from 0 to below `low`."""
        low, high = (0, int(low)) if high is None else (int(low), int(high))
        shape, device = ((), "cpu") if size is None else (size, self._device)
        return _core.integers(self._key(), low, high + bool(endpoint), shape, dtype, device)

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        """The entries of `axis` in random order, or the numbers below `x`."""
        if numpy.ndim(x) == 0:
            return _core.permutation(self._key(), x, self._device)
        x = array_of(x)
        return _core.take(x, _core.permutation(self._key(), x.shape[axis], x.device), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Puts the entries of an array's `axis`, or of a list, in random order."""
        if isinstance(x, list):
            x[:] = [x[at] for at in self.permutation(len(x)).tolist()]
        else:
            target = writable(x, "x")
            target[...] = self.permutation(target, axis)

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
    ) -> ndarray:
        """Entries of `a`, or numbers below it, each with its chance in `p` or else with the
        same."""
        pool = array_of(a) if numpy.ndim(a) else None
        count, shape = (
            int(a) if pool is None else pool.shape[axis],
            () if size is None else as_integers(size),
        )
        wanted = math.prod(shape)
        if p is None:
            _expect(
                replace or wanted <= count, f"{wanted} different entries cannot come from {count}"
            )
            picks = (
                self.integers(count, size=wanted) if replace else self.permutation(count)[:wanted]
            )
        else:
            chances = _core.asarray(p, float, self._device, None)
            is_whole = chances.shape == (count,) and abs(chances.sum() - 1) < 1e-4
            _expect(
                bool(is_whole and (chances >= 0).all()), f"p must be {count} chances that sum to 1"
            )
            if replace:
                ends = chances.cumsum()
                picks = _core.searchsorted(ends / ends[-1], self.random(wanted), True)
            else:
                _expect(wanted <= (chances > 0).sum(), f"fewer than {wanted} entries have a chance")
                picks = _core.top_k(chances / self.exponential(size=count), wanted, 0)[1]
        picks = picks.reshape(shape)
        return picks[()] if pool is None else _core.take(pool, picks.to_device(pool.device), axis)


class RandomState(Generator):
    """A `Generator` with the older names of NumPy's functions too."""

    random_sample = Generator.random

    def seed(self, seed: Any = None) -> None:
        """Starts again from `seed`."""
        self._seed(seed)

    def rand(self, *shape: int) -> Any:
        """Floats spread evenly over [0, 1)."""
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        """Normal numbers of mean 0 and variance 1."""
        return self.standard_normal(shape or None)

    def randint(
        self, low: int, high: int | None = None, size: Size = None, dtype: DTypeLike = int
    ) -> ndarray:
        """Whole numbers from `low` to below `high`, or from 0 to below `low`."""
        return self.integers(low, high, size, dtype)


def default_rng(seed: Any = None, *, device: DeviceLike = None) -> Generator:
    """A generator. Without a seed, it takes one from the system."""
    return seed if isinstance(seed, Generator) else Generator(seed, device=device)


_shared = RandomState()

seed, shuffle, permutation, choice = (
    _shared.seed,
    _shared.shuffle,
    _shared.permutation,
    _shared.choice,
)
rand, randn, randint = _shared.rand, _shared.randn, _shared.randint
random = random_sample = _shared.random
uniform, normal, standard_normal = _shared.uniform, _shared.normal, _shared.standard_normal
lognormal, multivariate_normal = _shared.lognormal, _shared.multivariate_normal
exponential, laplace, gamma, beta = (
    _shared.exponential,
    _shared.laplace,
    _shared.gamma,
    _shared.beta,
)
chisquare, standard_t, dirichlet = _shared.chisquare, _shared.standard_t, _shared.dirichlet
binomial, poisson = _shared.binomial, _shared.poisson
