"""Real clusters of worker processes, on this machine's loopback."""

import signal

import distributed
import pytest
from clusters import local_cluster


@pytest.fixture(scope="session")
def two_workers():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def client(two_workers):
    with distributed.Client(two_workers) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(autouse=True)
def no_hang():
    """A job that waits for good fails its test, where the system has alarms."""
    if not hasattr(signal, "SIGALRM"):
        yield
        return
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the cluster has hung"))
    signal.alarm(600)
    yield
    signal.alarm(0)
