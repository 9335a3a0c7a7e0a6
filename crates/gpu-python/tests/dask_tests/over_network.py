"""A scheduler and four workers, each in a network namespace, with delay and a partition that heals.

It needs root and iproute2, so only `cargo xtask check network` runs it.
"""

import concurrent.futures
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import distributed
import numpy
from clusters import brute_force, normal

from gpu_accel.dask import ShardedIndex, knn, lstsq

WORKERS, SCHEDULER, DELAY = 4, "10.77.0.1", "0.005"
SLOW_LINK = Path(__file__).with_name("slow_link.py")
SETTINGS = {
    "DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "8s",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "12s",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "8s",
    "DASK_LOGGING__DISTRIBUTED": "error",
}


def run(command):
    subprocess.run(command.split(), check=True)


def test_a_cluster_with_delay_and_a_partition():
    hub, *hosts = (f"gpu-accel-{os.getpid()}-{number}" for number in range(WORKERS + 1))
    with contextlib.ExitStack() as cleanup:

        def start(namespace, *arguments, **options):
            command = ["ip", "netns", "exec", namespace, sys.executable, *arguments]
            process = subprocess.Popen(command, env=os.environ | SETTINGS, **options)
            cleanup.callback(process.wait)
            cleanup.callback(process.kill)
            return process

        for namespace in hub, *hosts:
            run(f"ip netns add {namespace}")
            cleanup.callback(run, f"ip netns delete {namespace}")
            run(f"ip -n {namespace} link set lo up")
        run(f"ip -n {hub} link add bridge0 type bridge")
        run(f"ip -n {hub} address add {SCHEDULER}/24 dev bridge0")
        run(f"ip -n {hub} link set bridge0 up")
        start(hub, "-m", "dask", "scheduler", "--host", SCHEDULER, "--no-dashboard")
        for number, host in enumerate(hosts):
            address = f"10.77.0.{number + 2}"
            link = start(hub, SLOW_LINK, f"port{number}", "eth0", DELAY, stdout=subprocess.PIPE)
            link.stdout.readline()
            run(f"ip -n {hub} link set eth0 netns {host}")
            run(f"ip -n {hub} link set port{number} master bridge0 up")
            run(f"ip -n {host} address add {address}/24 dev eth0")
            run(f"ip -n {host} link set eth0 up")
            options = ["--host", address, "--nthreads", "1", "--no-dashboard", "--no-nanny"]
            start(host, "-m", "dask", "worker", f"{SCHEDULER}:8786", *options)
        assert start(hub, __file__).wait(timeout=600) == 0


@contextlib.contextmanager
def cut_off(worker):
    """The worker runs on, and nothing passes between it and the others."""
    run(f"ip link set port{worker} nomaster")
    try:
        yield
    finally:
        run(f"ip link set port{worker} master bridge0")


def as_the_client(folder):
    rows, queries = normal(8000), normal(30, seed=1)
    client = distributed.Client(f"{SCHEDULER}:8786", timeout=60)
    client.wait_for_workers(WORKERS, timeout=60)
    x = da.from_array(rows, 1000)
    assert numpy.array_equal(knn(x, queries, 5)[0], brute_force(rows, queries, 5))
    index = ShardedIndex.build(x)
    index.remove(range(0, 8000, 2))
    truth = 2 * brute_force(rows[1::2], queries, 5) + 1

    # A short partition is only a delay: the answer waits for the shard behind it.
    with concurrent.futures.ThreadPoolExecutor() as threads:
        with cut_off(0):
            search = threads.submit(index.search, queries, 5, recall=1)
            time.sleep(2)
            assert not search.done()
        assert numpy.array_equal(search.result()[0], truth)

    # In a long one, the scheduler gives the worker up, and its shard is made again.
    with cut_off(1):
        index.save(folder)
        assert len(client.nthreads()) == WORKERS - 1
        index.add(queries[:1], [0])
        index.save(folder)
    time.sleep(3)
    for each in index, ShardedIndex.load(folder):
        assert (len(each), each.search(queries[0], 1, recall=1)[0].tolist()) == (4001, [0])
        assert numpy.array_equal(each.search(queries, 5, 1, range(1, 8000, 2))[0], truth)
    assert lstsq(x, x[:, 0]).rows == 8000


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        as_the_client(Path(temporary))
