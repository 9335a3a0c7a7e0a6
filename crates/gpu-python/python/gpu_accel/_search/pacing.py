"""Long jobs in short calls, between which Ctrl-C is heard and progress is shown."""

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
MOST_GROWTH = 8


def unwatched(share: float) -> None:
    """The report of a job that no one follows or interrupts. Such a job is not cut into runs."""


def paced(total: int, work_of_one: int, report: Report) -> Iterator[slice]:
    """Cuts `total` items into at least one run. Each is sized by how long the one before took."""
    start, size = 0, max(FIRST_WORK // max(work_of_one, 1), 1)
    if report is unwatched:
        size = total
    while True:
        began = time.perf_counter()
        # A short last run would cost more for each item.
        stop = total if total - start <= size * 5 // 4 else start + size
        yield slice(start, stop)
        report(stop / total if total else 1.0)
        if stop == total:
            return
        growth = min(SECONDS_PER_CALL / max(time.perf_counter() - began, 1e-9), MOST_GROWTH)
        start, size = stop, max(int(size * growth), 1)


def part_of(report: Report, start: float, stop: float) -> Report:
    """For a step that takes the job from one share to another."""
    if report is unwatched:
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
