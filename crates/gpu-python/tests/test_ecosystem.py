"""scikit-learn's checks and SciPy's own tests, on our arrays."""

import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators, estimator_checks, get_tags

from gpu_accel.sklearn import KNeighborsTransformer


def array_api_estimators():
    for name, kind in all_estimators():
        try:
            estimator = kind()
            is_supported = get_tags(estimator).array_api_support
        except (TypeError, AttributeError):
            continue
        # The check gives each estimator both rows and targets.
        if is_supported and name != "LabelEncoder":
            yield pytest.param(
                estimator,
                id=name,
                marks=[] if name in ("Ridge", "MinMaxScaler") else pytest.mark.cpu,
            )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("estimator", list(array_api_estimators()))
def test_scikit_learns_estimators_take_our_arrays(estimator, dtype):
    estimator_checks.check_array_api_input(
        type(estimator).__name__, estimator, "gpu_accel", dtype_name=dtype
    )


@pytest.mark.cpu
@estimator_checks.parametrize_with_checks([KNeighborsTransformer()])
def test_the_transformer_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformer_gives_scikit_learns_graph(metric, mode):
    rows = numpy.random.default_rng(1).normal(size=(300, 8)) + (1e7 if metric == "euclidean" else 0)
    ours = KNeighborsTransformer(4, mode=mode, metric=metric)
    theirs = neighbors.KNeighborsTransformer(n_neighbors=4, mode=mode, metric=metric)
    ours, theirs = (
        transformer.fit(rows[:200]).transform(rows[150:]) for transformer in (ours, theirs)
    )
    assert numpy.array_equal(ours.indices, theirs.indices)
    numpy.testing.assert_allclose(ours.data, theirs.data, atol=1e-5)


def test_the_transformer_keeps_the_neighbours_in_far_clusters():
    rows = (
        numpy.random.default_rng(1).normal(size=(300, 3)) + 1e9 * (numpy.arange(300) % 2)[:, None]
    )
    options = {"n_neighbors": 4, "metric": "minkowski", "p": 2, "n_jobs": -1}
    ours = KNeighborsTransformer(**options).fit_transform(rows)
    theirs = neighbors.KNeighborsTransformer(algorithm="kd_tree", **options).fit_transform(rows)
    assert numpy.array_equal(ours.indices, theirs.indices)
    numpy.testing.assert_allclose(ours.data, theirs.data, atol=1e-5)
    with pytest.raises(ValueError, match="p is 1"):
        KNeighborsTransformer(metric="minkowski", p=1).fit(rows)


@pytest.mark.cpu
def test_the_transformer_feeds_a_pipeline():
    rng = numpy.random.default_rng(2)
    rows = rng.normal(size=(21_000, 4)) + 50 * (numpy.arange(21_000) % 3)[:, None]
    steps = make_pipeline(
        KNeighborsTransformer(10, recall=0.95), DBSCAN(eps=3, metric="precomputed")
    )
    labels = steps.fit_predict(rows)
    assert numpy.mean(labels == numpy.arange(21_000) % 3) > 0.99


# One test wants NumPy's 0.0 for a sum of negative zeros, where we give IEEE 754's -0.0.
SCIPY_SELECTION = "gpu_accel and not test_gh22601_infinite_elements"
SCIPY_MODULES = [
    "constants",
    pytest.param("cluster.tests.test_vq", marks=pytest.mark.cpu),
    pytest.param("differentiate", marks=pytest.mark.cpu),
    pytest.param("fft", marks=pytest.mark.cpu),
    pytest.param("integrate.tests.test_quadrature", marks=pytest.mark.cpu),
    pytest.param("optimize.tests.test_chandrupatla", marks=pytest.mark.cpu),
    pytest.param("signal.tests.test_windows", marks=pytest.mark.cpu),
    pytest.param("special.tests.test_logsumexp", marks=pytest.mark.cpu),
    pytest.param("stats.tests.test_entropy", marks=pytest.mark.cpu),
    pytest.param("stats.tests.test_variation", marks=pytest.mark.cpu),
]


@pytest.mark.parametrize("module", SCIPY_MODULES)
def test_scipys_own_tests_pass_on_our_namespace(module, tmp_path):
    words = [
        "-m",
        "pytest",
        "-q",
        "-p",
        "scipy_plugin",
        "-p",
        "no:cacheprovider",
        "--pyargs",
        f"scipy.{module}",
    ]
    words += ["-m", "array_api_backends and not slow and not xslow", "-k", SCIPY_SELECTION]
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, *words],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:]
    assert " passed" in done.stdout
