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
    ("standard_exponential", (), stats.expon()),
    ("standard_cauchy", (), stats.cauchy()),
    ("standard_gamma", (2,), stats.gamma(2)),
    ("triangular", (1, 2, 5), stats.triang(0.25, 1, 4)),
    ("weibull", (1.5,), stats.weibull_min(1.5)),
    ("pareto", (3,), stats.lomax(3)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("rayleigh", (2,), stats.rayleigh(scale=2)),
]
DISCRETE = [
    ("integers", (-3, 9), stats.randint(-3, 9)),
    ("integers", ([-3], [9]), stats.randint(-3, 9)),
    ("geometric", (0.2,), stats.geom(0.2)),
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


@pytest.mark.parametrize(
    ("name", "parameters"),
    [case[:2] for case in CONTINUOUS + DISCRETE if case[0] != "integers"]
    + [("randint", (5,)), ("choice", (5,))],
)
def test_a_single_draw_has_numpys_type(name, parameters):
    ours, theirs = (getattr(np.random, name) for np in (xp, numpy))
    for given in parameters, [numpy.array(x) for x in parameters]:
        assert type(ours(*given)) is type(theirs(*given))
    assert ours(*parameters, size=()).shape == ()


def test_bounds_may_be_arrays():
    rng = xp.random.default_rng(7)
    drawn = rng.integers([0, 250], [2, 255], (999, 2), "u1", endpoint=True)
    assert (drawn.dtype, drawn.min(0).tolist(), drawn.max(0).tolist()) == ("u1", [0, 250], [2, 255])
    assert abs((rng.integers([3 * 2**61], size=9999) < 2**61).mean() - 1 / 3) < 0.02
    for low, high in ([1, 2], 2), ([0], 257), ([-1], 5):
        with pytest.raises(ValueError, match="range"):
            rng.integers(low, high, dtype="u1")


def test_a_multinomial_shares_out_its_trials():
    rng, chances = xp.random.default_rng(8), numpy.array([0.1, 0, 0.4, 0.3, 0.2])
    counts = rng.multinomial(20, chances, 20_000)
    assert (counts.sum(1) == 20).all() and not counts[:, 1].any()
    assert xp.allclose(counts.mean(0), 20 * chances, atol=0.06)
    assert xp.allclose(xp.cov(counts.T), stats.multinomial(20, chances).cov(), atol=0.2)
    assert rng.multinomial([3, 4], [[1, 0], [0, 1]]).tolist() == [[3, 0], [0, 4]]
    assert rng.multinomial(3, [1]).tolist() == [3]


def test_children_and_permuted_rows_are_independent():
    def draws():
        rng = xp.random.default_rng(9)
        return [child.random() for child in (rng, *rng.spawn(2), *rng.spawn(1))]

    assert draws() == draws() and len(set(draws())) == 4
    rng, x = xp.random.default_rng(9), xp.tile(xp.arange(3), (600, 1))
    mixed = rng.permuted(x, axis=1)
    assert xp.array_equal(xp.sort(mixed), x) and len(xp.unique(mixed, axis=0)) == 6
    assert rng.permuted(x, out=x) is x and xp.bincount(x.ravel()).tolist() == [600] * 3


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
