"""A plug-in for pytest that adds our namespace to those that SciPy's tests run on."""

import pytest
import scipy.conftest

import gpu_accel

ours = pytest.param(gpu_accel, id="gpu_accel", marks=pytest.mark.array_api_backends)
scipy.conftest.xp_known_backends.add("gpu_accel")
if gpu_accel.zeros(1).device.ordinal is not None:
    scipy.conftest.xp_skip_cpu_only_backends.add("gpu_accel")


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    for fixture in metafunc._arg2fixturedefs.get("xp", ()):
        fixture.params = [ours]
