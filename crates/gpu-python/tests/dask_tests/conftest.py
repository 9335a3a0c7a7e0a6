"""Real clusters of worker processes, on this machine's loopback."""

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
