"""The plugins ServiceAccount and PodSecurity in a whole cluster. Their answers are in `conformance/test_admission`."""

import pytest

from harness import ApiError, ApiWarning, Cluster, ConfigError, make
from harness.model.frozen import merge
from tests.kinds.manifests import manifest, pod

ACCOUNT = manifest("ServiceAccount", "worker")
WORKERS = merge(make.deployment("web", replicas=2), {"spec": {"template": {"spec": {"serviceAccountName": "worker"}}}})


def enforce(level):
    return {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}}


def test_a_deployment_gets_its_pods_once_its_account_exists(cluster):
    cluster.apply(make.nodes(1), WORKERS)
    cluster.settle()
    assert cluster.list("Pod") == []
    assert 'serviceaccount "worker" not found' in cluster.list("Event", fields="reason=FailedCreate")[0]["message"]

    cluster.apply(ACCOUNT)
    cluster.advance("1m")
    assert [each["status"]["phase"] for each in cluster.list("Pod")] == ["Running", "Running"]


def test_the_default_account_counts_as_existing_with_no_controller(server):
    [stored] = server.apply(pod())
    assert server.list("ServiceAccount") == []
    assert stored["spec"]["serviceAccountName"] == "default"


def test_an_account_may_follow_its_pod_in_one_apply(server):
    stored, _ = server.apply(merge(pod(), {"spec": {"serviceAccountName": "worker"}}), ACCOUNT)
    assert stored["spec"]["volumes"][0]["name"].startswith("kube-api-access-")


def test_a_pod_can_be_applied_again(server):
    own = pod(container={"volumeMounts": [{"name": "own", "mountPath": "/own"}]})
    own = merge(own, {"spec": {"volumes": [{"name": "own", "emptyDir": {}}]}})
    assert server.apply(own) == server.apply(own)


def test_the_token_makes_no_action(cluster_factory):
    def points(cluster):
        cluster.apply(make.nodes(1), make.deployment("web", replicas=2))
        cluster.settle()
        return [action.point for action in cluster.actions]

    assert points(cluster_factory()) == points(cluster_factory(admission={"-ServiceAccount"}))


def test_a_dump_needs_no_accounts(cluster_factory):
    original, restored = cluster_factory(), cluster_factory()
    original.apply(make.nodes(2), ACCOUNT, WORKERS)
    original.settle()
    restored.load([obj for kind in ("Node", "Deployment", "ReplicaSet", "Pod") for obj in original.list(kind)])

    restored.delete("Pod", restored.list("Pod")[0].name, grace_period=0)
    restored.settle()
    assert [each["status"]["phase"] for each in restored.list("Pod")] == ["Running", "Running"]


def test_explain_needs_no_account_and_leaves_none(cluster):
    cluster.apply(make.nodes(1))
    assert cluster.explain(WORKERS).best == ["node-0"]
    assert [account.name for account in cluster.list("ServiceAccount", "default")] == ["default"]


def test_a_stricter_level_warns_of_running_pods_and_refuses_new_ones(server):
    server.apply(make.pod("old"))
    with pytest.warns(ApiWarning) as warned:
        server.patch("Namespace", "default", enforce("restricted"))
    assert str(warned[1].message).startswith("old: allowPrivilegeEscalation != false, ")
    with pytest.raises(ApiError, match='violates PodSecurity "restricted:latest"'):
        server.apply(make.pod("new"))


def test_a_loaded_level_that_makes_no_sense_is_the_strictest(server):
    server.load(merge(make.namespace("default"), enforce("strict")))
    with pytest.raises(ApiError, match='violates PodSecurity "restricted:latest"'):
        server.apply(make.pod("web"))


@pytest.mark.parametrize("admission", [False, {"-ServiceAccount", "-PodSecurity"}, ["Priority"]])
def test_plugins_that_are_switched_off_stay_off_in_a_fork(cluster_factory, admission):
    cluster = cluster_factory(admission=admission).fork()
    cluster.patch("Namespace", "default", enforce("restricted"))
    [stored] = cluster.apply(make.pod("web"))
    assert "volumes" not in stored["spec"]


@pytest.mark.parametrize(
    ("admission", "message"),
    [
        ({"-ServiceAccounts"}, 'no admission plugin "ServiceAccounts"; did you mean "ServiceAccount"'),
        ("-ServiceAccount", "admission= takes True, False or a set of names"),
        ({"-ServiceAccount", "Priority"}, "either those to run or those to leave out"),
    ],
)
def test_a_wrong_choice_of_plugins_is_refused(admission, message):
    with pytest.raises(ConfigError, match=message):
        Cluster(admission=admission)
