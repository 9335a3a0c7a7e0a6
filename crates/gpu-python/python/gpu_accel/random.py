"""Random arrays, drawn where they will live.

A seed gives the same numbers on every device, but not those that NumPy gives for it.
"""

import math
from typing import Any, Self

import numpy

from . import _core
from ._arguments import array_of, beside, flat_or_axis, into, writable
from ._arguments import integers as as_integers
from ._core import ndarray
from ._elementwise import ceil, exp, expm1, log, log1p, minimum, sign, sqrt, tan
from ._missing import explain_missing
from ._shapes import broadcast_shapes, broadcast_to
from ._typing import ArrayLike, DeviceLike, DTypeLike, Shape

__all__ = [
    "Generator", "RandomState", "beta", "binomial", "chisquare", "choice", "default_rng",
    "dirichlet", "exponential", "gamma", "geometric", "gumbel", "laplace", "logistic", "lognormal",
    "multinomial", "multivariate_normal", "normal", "pareto", "permutation", "poisson", "rand",
    "randint", "randn", "random", "random_sample", "rayleigh", "seed", "shuffle", "standard_cauchy",
    "standard_exponential", "standard_gamma", "standard_normal", "standard_t", "triangular",
    "uniform", "weibull",
]  # fmt: skip

__getattr__ = explain_missing(__name__)

Size = Shape | None

# Single numbers are drawn this many at a time.
_BUFFER_SIZE = 256


def _expect(holds: Any, message: str) -> None:
    if not (holds if type(holds) is bool else numpy.all(holds)):
        raise ValueError(message)


def _drawn(x: ndarray, size: Size) -> Any:
    """A single draw is one of Python's numbers."""
    return _core.item(x) if size is None and x.ndim == 0 else x


class Generator:
    """A stream of random arrays. `size` is their shape, and without one a draw is a number."""

    def __init__(self, seed: Any = None, *, device: DeviceLike = None) -> None:
        self._device = device
        self._seed(seed)

    def _seed(self, seed: Any) -> None:
        if not isinstance(seed, numpy.random.SeedSequence):
            seed = numpy.random.SeedSequence(None if seed is None else as_integers(seed))
        self._sequence = seed
        self._first_key, self._draws = int(seed.generate_state(1, numpy.uint64)[0]), 0
        self._buffers: dict[str, list[float]] = {"uniform": [], "normal": []}

    def spawn(self, n_children: int) -> list[Self]:
        """New generators, which are independent of this one and of each other."""
        return [type(self)(seed, device=self._device) for seed in self._sequence.spawn(n_children)]

    def _key(self) -> int:
        """Each draw has a key of its own for the counter-based generator."""
        self._draws = draws = self._draws + 1
        return (self._first_key + draws) % (1 << 64)

    def _draw(self, draw: Any, size: Size, dtype: DTypeLike = float) -> Any:
        if size is not None:
            return draw(self._key(), size, dtype, self._device)
        if dtype is not float:
            return _core.item(draw(self._key(), (), dtype, "cpu"))
        buffer = self._buffers[draw.__name__]
        while True:
            try:
                return buffer.pop()
            except IndexError:
                buffer += draw(self._key(), _BUFFER_SIZE, float, "cpu").tolist()

    def _fit(self, size: Size, *parameters: ArrayLike) -> list[Any]:
        """The size that the parameters broadcast to, and then each as a number or an array."""
        if all(type(x) in (int, float) for x in parameters):
            return [size, *parameters]
        arrays = [_core.asarray(x, float, self._device, None) for x in parameters]
        shape = broadcast_shapes(*(x.shape for x in arrays))
        if size is not None and broadcast_shapes(shape, as_integers(size)) != as_integers(size):
            raise ValueError(f"parameters of the shape {shape} do not fit the size {size}")
        if size is None and not shape:
            return [None, *map(float, arrays)]
        return [shape if size is None else size, *arrays]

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
        return _drawn(exp(self.normal(mean, sigma, size)), size)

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
        return scale * self.standard_exponential(size)

    def standard_exponential(self, size: Size = None, dtype: DTypeLike = float) -> Any:
        """Exponential numbers of mean 1."""
        share = self.random(size, dtype)
        return -(math.log1p(-share) if size is None else log1p(-share))

    def weibull(self, a: ArrayLike, size: Size = None) -> Any:
        """Numbers whose `a`th powers are exponential."""
        size, a = self._fit(size, a)
        _expect(a >= 0, "a cannot be negative")
        return _drawn(exp(log(self.standard_exponential(size)) / (a + (a == 0))) * (a > 0), size)

    def pareto(self, a: ArrayLike, size: Size = None) -> Any:
        """Pareto numbers of the shape `a`, moved to start at 0."""
        size, a = self._fit(size, a)
        _expect(a > 0, "a must be above 0")
        return _drawn(expm1(self.standard_exponential(size) / a), size)

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """The lengths of normal vectors in a plane, of the standard deviation `scale`."""
        size, scale = self._fit(size, scale)
        _expect(scale >= 0, "scale cannot be negative")
        return _drawn(scale * sqrt(2 * self.standard_exponential(size)), size)

    def _inner_shares(self, size: Size) -> Any:
        """Floats spread evenly over (0, 1)."""
        return self.random(size) * (1 - 2**-52) + 2**-53

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Gumbel's extreme values, whose mode is `loc`."""
        size, loc, scale = self._fit(size, loc, scale)
        _expect(scale >= 0, "scale cannot be negative")
        return _drawn(loc - scale * log(-log(self._inner_shares(size))), size)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Logistic numbers of mean `loc`."""
        size, loc, scale = self._fit(size, loc, scale)
        _expect(scale >= 0, "scale cannot be negative")
        share = self._inner_shares(size)
        return _drawn(loc + scale * log(share / (1 - share)), size)

    def standard_cauchy(self, size: Size = None) -> Any:
        """Cauchy numbers whose quartiles are -1 and 1."""
        return _drawn(tan(math.pi * (self.random(size) - 0.5)), size)

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Size = None
    ) -> Any:
        """Numbers whose density rises evenly from `left` to `mode`, and falls evenly to `right`."""
        size, left, mode, right = self._fit(size, left, mode, right)
        _expect(
            (left <= mode) & (mode <= right) & (left < right),
            "mode must be from left to right, and left below right",
        )
        first, second = self.random(size), self.random(size)
        # This mean of the lesser and the greater of two uniform numbers is triangular.
        lesser = minimum(first, second)
        greater = first + second - lesser
        return _drawn(left + (right - mode) * lesser + (mode - left) * greater, size)

    def geometric(self, p: ArrayLike, size: Size = None) -> Any:
        """The trials up to and including the first success, where each has the chance `p`."""
        size, p = self._fit(size, p)
        _expect((p > 0) & (p <= 1), "p must be above 0 and at most 1")
        trials = ceil(self.standard_exponential(size) / -log1p(-p))
        return _drawn(trials.clip(1).astype(int), size)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Numbers whose distance from `loc`, either way, is exponential."""
        size, loc, scale = self._fit(size, loc, scale)
        return _drawn(
            loc + self.exponential(scale, size) * sign(self.random(size) - 0.5 + 2**-54), size
        )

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
        return _drawn(exp(self._log_gamma(shape)) * scale, size)

    def standard_gamma(self, shape: ArrayLike, size: Size = None) -> Any:
        """Gamma numbers of scale 1."""
        return self.gamma(shape, 1.0, size)

    def chisquare(self, df: ArrayLike, size: Size = None) -> Any:
        """Chi-square numbers of `df` degrees of freedom."""
        return self.gamma(array_of(df) / 2, 2.0, size)

    def standard_t(self, df: ArrayLike, size: Size = None) -> Any:
        """Student's t of `df` degrees of freedom."""
        (df,) = self._spread(size, df)
        return _drawn(self.standard_normal(df.shape) / sqrt(self.chisquare(df) / df), size)

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Any:
        """Beta numbers."""
        a, b = self._spread(size, a, b)
        _expect((a > 0) & (b > 0), "a and b must be above 0")
        return _drawn(1 / (1 + exp(self._log_gamma(b) - self._log_gamma(a))), size)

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
        return _drawn(_core.cast(successes, int), size)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None) -> ndarray:
        """How many of `n` trials have each outcome, along a last axis. The last has the rest."""
        given = _core.asarray(pvals, float, self._device, None)
        _expect(given.ndim > 0 and given.shape[-1] > 0, "pvals must have at least one chance")
        *batch, outcomes = given.shape
        rest = 1 - given[..., :-1].sum(-1)
        _expect((given >= 0) & (given <= 1), "a chance must be from 0 to 1")
        _expect(rest >= -1e-6, "the chances cannot sum to more than 1")
        width = 1 << (outcomes - 1).bit_length()
        chances = ndarray((*batch, width), device=given.device)
        chances[..., : outcomes - 1], chances[..., outcomes - 1] = given[..., :-1], rest.clip(0)
        trials, _ = self._spread(size, n, rest)
        _expect(trials >= 0, "n cannot be negative")
        counts = trials.astype(int)[..., None]
        # Each round shares the trials of every group of outcomes between its two halves.
        while (groups := counts.shape[-1]) < width:
            halves = chances.reshape(*batch, groups, 2, width // groups // 2).sum(-1)
            whole = halves.sum(-1)
            first = self.binomial(counts, _core.select(whole > 0, halves[..., 0] / whole, 0))
            counts = _core.join([first, counts - first], -1, True)
            counts = counts.reshape(*trials.shape, 2 * groups)
        return counts[..., :outcomes].copy()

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
        return _drawn(_core.cast(events, int), size)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike = None,
        size: Size = None,
        dtype: DTypeLike = int,
        endpoint: bool = False,
    ) -> ndarray:
        """Whole numbers from `low` to below `high`, or from 0 to below `low`."""
        low, high = (0, low) if high is None else (low, high)
        if not type(low) is type(high) is int and (numpy.ndim(low) or numpy.ndim(high)):
            return self._integers_between(low, high, size, dtype, bool(endpoint))
        low, high = int(low), int(high)
        shape, device = ((), "cpu") if size is None else (size, self._device)
        return _core.integers(self._key(), low, high + bool(endpoint), shape, dtype, device)

    def _integers_between(
        self, low: ArrayLike, high: ArrayLike, size: Size, dtype: DTypeLike, endpoint: bool
    ) -> ndarray:
        """Each has bounds of its own."""
        shape = self._fit(size, low, high)[0]
        low, high = (_core.asarray(x, None, self._device, None) for x in (low, high))
        spans = high.astype(int) - low.astype(int) + endpoint
        _expect((low <= high) & (spans > 0), "each range must hold from 1 to 2**63 - 1 numbers")
        if spans.size:
            limits = numpy.iinfo(dtype)
            _expect(
                limits.min <= int(low.min()) and int(high.max()) - (not endpoint) <= limits.max,
                f"a bound is out of range for {limits.dtype}",
            )
        # A draw in the last multiple of its span, which is cut short, would favour low numbers.
        most = 2**63 - 1
        drawn = self.integers(most, size=shape)
        while (is_unfair := drawn - drawn % spans > most - spans).any():
            drawn = _core.select(is_unfair, self.integers(most, size=shape), drawn)
        return _core.cast(low.astype(int) + drawn % spans, dtype)

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> ndarray:
        """Each vector along `axis` in a random order of its own, or else all the elements."""
        whole = array_of(x)
        lines, axis = flat_or_axis(whole, axis)
        ranks = _core.permutation(self._key(), lines.size, lines.device).reshape(lines.shape)
        mixed = _core.take_along_axis(lines, ranks.argsort(axis), axis)
        return into(out, mixed.reshape(whole.shape))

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
    ) -> Any:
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
        if pool is None:
            return _drawn(picks, size)
        return _core.take(pool, picks.to_device(pool.device), axis)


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
        self, low: ArrayLike, high: ArrayLike = None, size: Size = None, dtype: DTypeLike = int
    ) -> Any:
        """Whole numbers from `low` to below `high`, or from 0 to below `low`."""
        drawn = self.integers(low, high, size, dtype)
        return _drawn(drawn, size) if dtype is int else drawn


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
geometric, multinomial = _shared.geometric, _shared.multinomial
gumbel, logistic, triangular = _shared.gumbel, _shared.logistic, _shared.triangular
pareto, rayleigh, weibull = _shared.pareto, _shared.rayleigh, _shared.weibull
standard_cauchy, standard_gamma = _shared.standard_cauchy, _shared.standard_gamma
standard_exponential = _shared.standard_exponential
