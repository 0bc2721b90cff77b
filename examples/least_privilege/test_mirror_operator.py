"""The operator runs with only the rights that it ships, and those lack a verb.

`pytest --kube-permissions roles.yaml` writes the roles that it should ship.
"""

from pathlib import Path

import pytest

from harness import WaitTimeout, make
from harness.kopf import operator

HERE = Path(__file__).parent
ACCOUNT = "system:serviceaccount:ops:mirror"
NEWS = {"kind": "ConfigMap", "metadata": {"name": "news", "labels": {"mirror": "yes"}}, "data": {"headline": "hello"}}


def is_published(cluster):
    return bool(cluster.list("ConfigMap", "kube-public", fields="metadata.name=news"))


def publish_and_withdraw(cluster):
    cluster.start(operator(HERE / "mirror_operator.py"), user=ACCOUNT)
    cluster.apply(NEWS)
    cluster.run_until(lambda: is_published(cluster), timeout="5m")
    cluster.delete("ConfigMap", "news")
    cluster.run_until(lambda: not is_published(cluster), timeout="5m")


def test_the_failure_says_which_verb_the_shipped_role_lacks(cluster):
    cluster.apply(HERE / "deploy.yaml")

    with pytest.raises(WaitTimeout) as failure:
        publish_and_withdraw(cluster)

    assert f'{ACCOUNT} may not delete configmaps in the namespace "kube-public"' in str(failure.value)
    assert '{apiGroups: [""], resources: ["configmaps"], verbs: ["delete"]}' in str(failure.value)


@pytest.mark.cluster(authorization="audit")
def test_an_audit_finds_all_that_is_missing_and_unused_in_one_run(cluster):
    cluster.apply(HERE / "deploy.yaml")

    publish_and_withdraw(cluster)

    permissions = cluster.permissions(ACCOUNT)
    assert permissions.missing == [("delete", "", "configmaps", "kube-public")]
    assert ("get", "", "secrets", "") in permissions.unused


def test_the_least_roles_are_enough(cluster, cluster_factory):
    account = [make.namespace("ops"), {"kind": "ServiceAccount", "metadata": {"name": "mirror", "namespace": "ops"}}]
    audited = cluster_factory(authorization="audit")
    audited.apply(account)
    publish_and_withdraw(audited)

    cluster.apply(account, audited.permissions(ACCOUNT).manifests())
    publish_and_withdraw(cluster)

    assert cluster.permissions(ACCOUNT).missing == []
