"""Each distribution, against SciPy's."""

import pickle

import numpy
import pytest
from scipy import stats

import gpu_accel as xp

pytestmark = pytest.mark.cpu

CONTINUOUS = [
    ("uniform", (2, 5), stats.uniform(2, 3)),
    ("normal", (1, 3), stats.norm(1, 3)),
    ("lognormal", (0, 0.5), stats.lognorm(0.5)),
    ("exponential", (2,), stats.expon(scale=2)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("gamma", (0.3, 2), stats.gamma(0.3, scale=2)),
    ("gamma", (7,), stats.gamma(7)),
    ("beta", (0.5, 3), stats.beta(0.5, 3)),
    ("chisquare", (3,), stats.chi2(3)),
    ("standard_t", (4,), stats.t(4)),
]
DISCRETE = [
    ("integers", (-3, 9), stats.randint(-3, 9)),
    ("binomial", (9, 0.3), stats.binom(9, 0.3)),
    ("binomial", (10**6, 0.4), stats.binom(10**6, 0.4)),
    ("poisson", (2.5,), stats.poisson(2.5)),
    ("poisson", (700,), stats.poisson(700)),
]


@pytest.mark.parametrize(("name", "parameters", "law"), CONTINUOUS + DISCRETE)
def test_a_distribution_is_scipys(name, parameters, law):
    drawn = numpy.asarray(getattr(xp.random.default_rng(1), name)(*parameters, size=20_000))
    shares = law.cdf(drawn)
    if drawn.dtype.kind == "i":
        shares -= law.pmf(drawn) * numpy.random.default_rng(2).random(drawn.size)
    assert stats.kstest(shares, "uniform").pvalue > 1e-3


def test_single_draws_are_numbers_of_the_same_law():
    rng = xp.random.default_rng(3)
    drawn = [rng.normal(5, 2) for _ in range(3000)]
    assert type(drawn[0]) is float
    assert stats.kstest(drawn, stats.norm(5, 2).cdf).pvalue > 1e-3
    assert numpy.shape([rng.poisson(3), rng.gamma(2), rng.integers(5), rng.choice(4)]) == (4,)


def test_a_seed_repeats_and_a_pickle_goes_on_alike():
    xp.random.seed(4)
    first = xp.random.rand(2, 3)
    xp.random.seed(4)
    assert xp.array_equal(first, xp.random.rand(2, 3))
    assert not xp.array_equal(first, xp.random.rand(2, 3))
    rng = xp.random.default_rng(5)
    rng.random()
    twin = pickle.loads(pickle.dumps(rng))
    assert (rng.random(), rng.random(2).tolist()) == (twin.random(), twin.random(2).tolist())


def test_choices_follow_their_chances():
    rng, chances = xp.random.default_rng(6), [0.1, 0, 0.6, 0.3]
    assert xp.allclose(xp.bincount(rng.choice(4, 50_000, p=chances)) / 50_000, chances, atol=0.01)
    assert sorted(rng.choice([5, 6, 7, 8], 3, replace=False, p=chances).tolist()) == [5, 7, 8]
    x = xp.arange(100)
    rng.shuffle(x)
    assert x.tolist() != sorted(x.tolist()) == list(range(100))
    cov = [[2, 1], [1, 3]]
    assert xp.allclose(xp.cov(rng.multivariate_normal([0, 9], cov, 50_000).T), cov, atol=0.1)
    assert xp.allclose(rng.dirichlet([1, 3], 50_000).mean(0), [0.25, 0.75], atol=0.01)
