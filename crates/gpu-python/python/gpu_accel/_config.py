"""The process's settings."""

import os
import sys

import numpy

from . import _core

__all__ = ["show_config"]


def apply() -> None:
    """`OMP_NUM_THREADS`, which Dask and joblib set for their workers, counts if ours is unset."""
    threads = None
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and not os.environ.get("GPU_ACCEL_THREADS", "").strip():
        threads = min(int(outermost), sys.maxsize) or None
    _core.configure(threads, [folder for folder in sys.path if isinstance(folder, str)])


def show_config() -> None:
    """Prints the versions, the devices, and why no GPU is used if none is."""
    threads, level, reason = _core.configuration()
    print(
        f"gpu-accel {_core.__version__}, Python {sys.version.split()[0]}, NumPy {numpy.__version__}"
    )
    print(f"cpu: {_core.Device('cpu').name}, threads: {threads}, SIMD: {level}")
    if reason is not None:
        print(f"no GPU: {reason}")
    for device in _core.devices():
        if device.ordinal is not None:
            print(f"{device}: {device.name}")
    print(f"default device: {_core.devices()[0]}")
