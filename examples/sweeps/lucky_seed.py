"""A test that passes under the default seed, and fails under its sweep: pytest examples/sweeps/lucky_seed.py"""

import pytest
import reconcilers

from harness import make


@pytest.mark.seed_sweep(10)
def test_the_pods_node_is_cordoned(cluster):
    cluster.apply(make.nodes(2), make.pod("noisy"))
    cluster.settle()
    reconcilers.cordon_host_of("noisy")
    assert cluster.get("Node", "node-0")["spec"].get("unschedulable")  # The two nodes tie, so either may have the pod.
