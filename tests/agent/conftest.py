import pytest

from harness import make


@pytest.fixture
def cluster(cluster):
    """The usual cluster, with one node."""
    cluster.apply(make.nodes(1))
    return cluster
