"""The process's settings."""

import os
import sys
from typing import Any

import numpy

from . import _core

__all__ = ["show_config"]


def apply() -> None:
    """`OMP_NUM_THREADS`, which Dask and joblib set for their workers, counts if ours is unset."""
    threads = None
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and not has_thread_setting():
        threads = min(int(outermost), sys.maxsize) or None
    folders = [folder for folder in sys.path if isinstance(folder, str)]
    _core.configure(threads, _is_dask_worker(), folders)


def has_thread_setting() -> bool:
    """Whether the user has set `GPU_ACCEL_THREADS`, which overrides any other thread count."""
    return bool(os.environ.get("GPU_ACCEL_THREADS", "").strip())


def _is_dask_worker() -> bool:
    """Such a process keeps to one of the machine's GPUs, which is settled before any is opened."""
    # A spawned process imports the main script, and so perhaps this, before it has a worker.
    processes = sys.modules.get("multiprocessing")
    if processes and processes.current_process().name.startswith("Dask Worker"):
        return True
    workers = getattr(sys.modules.get("distributed.worker"), "Worker", None)
    return workers is not None and any(map(has_own_process, workers._instances))


def has_own_process(worker: Any) -> bool:
    """Whether a Dask worker is not merely some threads in its client's process."""
    return not worker.scheduler.address.startswith("inproc:")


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
