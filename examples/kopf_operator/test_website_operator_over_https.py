"""The same operator under kopf's own runner: on a thread, over HTTPS and in wall time, as against a real cluster."""

from pathlib import Path

import pytest
from kopf.testing import KopfRunner

from harness import make

pytest.importorskip("kopf", minversion="1.42")  # An older one fails if it is stopped just after an event.

HERE = Path(__file__).parent
BLOG = """
apiVersion: example.com/v1
kind: Website
metadata: {name: blog}
spec: {image: "blog:1", replicas: 2}
"""


async def test_a_website_is_deployed(cluster, kubeconfig):
    cluster.apply(HERE / "website_crd.yaml", make.nodes(2), make.config_map("websites"), BLOG)

    with KopfRunner(["run", "--standalone", "--all-namespaces", str(HERE / "website_operator.py")]) as runner:
        await cluster.wait_for(lambda: "deploy" in cluster.get("Website", "blog").get("status", {}), timeout=60)

    assert runner.exit_code == 0
    assert len(cluster.list("Pod", fields="status.phase=Running")) == 2
