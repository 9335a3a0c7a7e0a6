"""Splits long jobs into short calls, between which Python handles Ctrl-C and shows progress."""

import contextlib
import time
from collections.abc import Callable, Iterator

# True draws a bar with tqdm. A function is given the share that is done, from 0 to 1.
Progress = bool | Callable[[float], object]
Report = Callable[[float], object]

# The multiplications that a first call may take. They are over in time even on a slow path.
FIRST_WORK = 1 << 29
# Finding, ranking and returning a hit takes as long as this many of them.
WORK_OF_A_HIT = 1024
SECONDS_PER_CALL = 0.3
MAX_GROWTH = 8


def no_report(share: float) -> None:
    """For a job that shows no progress and is not interrupted. It runs as a single batch."""


def timed_batches(total: int, work_of_one: int, report: Report) -> Iterator[slice]:
    """Splits `total` items into one or more batches, each sized by how long the last took."""
    start = 0
    size = max(FIRST_WORK // max(work_of_one, 1), 1)
    if report is no_report:
        size = total
    while True:
        began = time.perf_counter()
        # A short last batch would cost more for each item.
        stop = total if total - start <= size * 5 // 4 else start + size
        yield slice(start, stop)
        report(stop / total if total else 1.0)
        if stop == total:
            return
        growth = min(SECONDS_PER_CALL / max(time.perf_counter() - began, 1e-9), MAX_GROWTH)
        start = stop
        size = max(int(size * growth), 1)


def step_report(report: Report, start: float, stop: float) -> Report:
    """The report for a step that covers the job's progress from `start` to `stop`."""
    if report is no_report:
        return report
    return lambda share: report(start + (stop - start) * share)


@contextlib.contextmanager
def reporting(progress: Progress, name: str) -> Iterator[Report]:
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda share: None
    else:
        try:
            from tqdm.auto import tqdm
        except ImportError as error:
            raise ImportError("a progress bar needs tqdm: pip install tqdm") from error
        with tqdm(total=1.0, desc=name, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
            yield lambda share: bar.update(share - bar.n)
