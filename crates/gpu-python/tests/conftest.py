"""What the tests share. They run on the default device, which `GPU_ACCEL_DEVICE` chooses."""

import os

# SciPy reads it when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

import hypothesis
import pytest

import gpu_accel as xp

IS_ON_GPU = xp.zeros(1).device.ordinal is not None

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "cpu: needs the CPU, or takes too long on the emulator")
    config.addinivalue_line("markers", "gpu: needs a GPU, which may be the emulator")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cpu" if IS_ON_GPU else "gpu"):
        pytest.skip("it is for the other kind of device")
