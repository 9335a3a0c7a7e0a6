"""The ways in which work is handed to Dask."""

import functools
import uuid
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import distributed
import distributed.stealing
import numpy
from distributed import Client, Future

from .. import _core
from .._config import has_own_process, has_thread_setting
from .._search.rows import Host

_P = ParamSpec("_P")
_T = TypeVar("_T")

# The number of results that one task merges.
_FAN_IN = 8
# An array of up to this many bytes goes inside each task that uses it.
_INLINE_BYTES = 64 << 10
# A larger one goes once, in pieces that are below the size at which Dask warns of a large graph.
_PIECE_BYTES = 8 << 20
# The assumed size of a string key.
_KEY_BYTES = 128

_PINNED = "gpu-accel-shard"


class Pinning(distributed.SchedulerPlugin):  # type: ignore[misc]
    """Has the scheduler keep a task on its shard's worker, for just as long as that one lives."""

    name, idempotent = "gpu-accel-pinning", True

    async def start(self, scheduler: Any) -> None:
        # An idle worker would take over a waiting task, and fetch the whole shard for it.
        distributed.stealing.fast_tasks.add(_PINNED)

    def add_worker(self, scheduler: Any, worker: str) -> None:
        # A task that was left with no worker at all would wait for its old one for good.
        freed = [waiting for waiting in scheduler.unrunnable if waiting.loose_restrictions]
        for waiting in freed:
            waiting.worker_restrictions = None
        if scheduler.running:
            scheduler.transitions({waiting.key: "processing" for waiting in freed}, self.name)


def current_client() -> Client:
    try:
        return distributed.get_client()
    except ValueError:
        raise RuntimeError(
            "gpu_accel.dask needs a client: call distributed.Client() for this machine, or "
            "distributed.Client(address) for a cluster"
        ) from None


def memory_limits(client: Client) -> dict[str, int]:
    """Each worker's address, and its memory in bytes, or 0 if that has no limit."""
    while not (workers := client.scheduler_info(n_workers=-1)["workers"]):
        # A cluster that scales by itself starts a worker only for a task.
        run(client, int)
    return {address: workers[address]["memory_limit"] or 0 for address in sorted(workers)}


def task(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """For a function that computes on a worker: lets it use that worker's share of the cores."""

    @functools.wraps(function)
    def with_worker_threads(*arguments: _P.args, **options: _P.kwargs) -> _T:
        try:
            worker = distributed.get_worker()
        except ValueError:  # A lazy result is being computed by one of Dask's local schedulers.
            return function(*arguments, **options)
        if has_own_process(worker) and not has_thread_setting():
            _core.set_threads(worker.state.nthreads)
        return function(*arguments, **options)

    return with_worker_threads


def submit(client: Client, function: Callable[..., Any], *arguments: Any) -> Future:
    return client.submit(function, *arguments, pure=False)


def run(client: Client, function: Callable[..., _T], *arguments: Any) -> _T:
    """The result of a call on any worker. The client may not see the files that they do."""
    result: _T = submit(client, function, *arguments).result()
    return result


def pinned_key() -> str:
    """A new key for a task that stays on the worker that it is given to."""
    return f"{_PINNED}-{uuid.uuid4().hex}"


def prefer_worker(worker: str | None) -> dict[str, Any]:
    """The options that put a task on `worker`, or on another if that one is lost."""
    return {} if worker is None else {"workers": [worker], "allow_other_workers": True}


def submit_pinned(
    client: Client, worker: str | None, function: Callable[..., Any], *arguments: Any
) -> Future:
    """A task that runs on `worker`, and that no other steals while that one lives."""
    return client.submit(function, *arguments, key=pinned_key(), **prefer_worker(worker))


def holders(client: Client, futures: Sequence[Future]) -> list[str | None]:
    """The worker that has each result. It waits for them, and raises the first error among them."""
    if not futures:
        return []
    if client.status != "running":
        raise RuntimeError("the client of this index has been closed; load the index on another")
    with client.as_current():
        distributed.wait(futures)
    for future in futures:
        if future.status == "error":
            future.result()
    found = client.who_has(futures)
    return [min(found.get(future.key, ()), default=None) for future in futures]


def merged_as_tree(merge: Callable[..., _T], items: Sequence[_T]) -> _T:
    """`merge` makes a task that combines its arguments, which are neighbours among the `items`."""
    while len(items) > 1:
        items = [merge(*items[first : first + _FAN_IN]) for first in range(0, len(items), _FAN_IN)]
    return items[0]


def send(client: Client, values: Host) -> list[Host | Future]:
    """An argument for many tasks, each of which calls `received` on it.

    The pieces are results of tasks and not scattered data, so that they outlive any one worker.
    """
    size = values.size * _KEY_BYTES if values.dtype == object else values.nbytes
    if size <= _INLINE_BYTES:
        # Arguments are pickled later than this, by when the caller may have changed its array.
        return [values.copy()]
    pieces = numpy.array_split(values, min(size // _PIECE_BYTES + 1, len(values)))
    return [submit(client, numpy.asarray, piece.copy()) for piece in pieces]


def received(pieces: Sequence[Host]) -> Host:
    return pieces[0] if len(pieces) == 1 else numpy.concatenate(pieces)
