import pytest


@pytest.fixture
def server(cluster_factory):
    """A cluster in which nothing but the API server acts."""
    return cluster_factory(scheduler=False, controllers=False, agents=False)
