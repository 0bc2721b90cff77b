"""Who a client is."""

import pytest
from kubernetes import client, config, stream

from harness import ApiError, ExecResult, NotSimulatedWarning, WaitTimeout, make
from harness.report import read_actions
from tests.access.helpers import ACCOUNT, ROBOT, binding, granted, refusal, rule, who_am_i


def test_a_client_has_the_rights_of_its_user(cluster):
    cluster.apply(granted("jane", rule("list", "pods"), namespace="default"))
    core = client.CoreV1Api(cluster.client(user="jane"))

    assert core.list_namespaced_pod("default").items == []
    assert refusal(core.list_pod_for_all_namespaces) == (
        'pods is forbidden: User "jane" cannot list resource "pods" in API group "" at the cluster scope'
    )
    assert client.CoreV1Api().list_pod_for_all_namespaces().items == []


def test_a_client_made_from_anothers_configuration_is_the_same_user(cluster):
    assert who_am_i(client.ApiClient(cluster.client(user="jane").configuration)).username == "jane"


def test_an_account_has_its_uid_and_groups(cluster):
    (account,) = cluster.apply(ACCOUNT)
    info = who_am_i(cluster.client(user=ROBOT))
    assert info.uid == account.uid
    assert info.groups == ["system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"]


@pytest.mark.cluster(user="jane")
def test_the_clusters_user_is_that_of_every_client_that_names_none(cluster):
    cluster.apply(make.node("a"), make.deployment("web"))
    cluster.settle()
    assert cluster.get("Deployment", "web")["status"]["readyReplicas"] == 1

    config.load_incluster_config()
    served = config.new_client_from_config(str(cluster.serve().kubeconfig))
    others = [None, cluster.client(), served, cluster.fork().client()]
    assert {who_am_i(each).username for each in others} == {"jane"}
    assert "system:masters" in who_am_i(cluster.client(user="kube-harness")).groups


@pytest.mark.cluster(user="jane")
def test_a_program_has_its_own_user_whatever_configuration_it_loads(cluster):
    def ask():
        config.load_kube_config()
        return who_am_i().username

    programs = [cluster.start(ask, user="john"), cluster.start(ask)]
    cluster.settle()

    assert [program.result for program in programs] == ["john", "jane"]
    assert programs[0].actions.assert_once().user == "john"


def test_a_kubeconfig_names_the_user_and_an_accounts_namespace(cluster):
    path = str(cluster.kubeconfig("system:serviceaccount:kube-public:default"))
    assert who_am_i(config.new_client_from_config(path)).username == "system:serviceaccount:kube-public:default"
    assert config.list_kube_config_contexts(path)[1]["context"]["namespace"] == "kube-public"


def test_an_exec_is_authorized_too(cluster):
    cluster.apply(make.node("a"), make.pod("web"), granted("jane", rule("get", "pods/exec")))
    cluster.settle()
    cluster.react("api.exec", returns=ExecResult("hello"))

    def execute(user):
        core = client.CoreV1Api(cluster.client(user=user))
        return stream.stream(core.connect_get_namespaced_pod_exec, "web", "default", command=["ls"], stdout=True)

    assert execute("jane") == "hello"
    with pytest.raises(client.ApiException, match="403"):
        execute("john")


def test_reactors_and_queries_take_a_user_and_a_saved_log_keeps_it(cluster, tmp_path):
    cluster.apply(binding("jane", "view"), binding("john", "view"))
    cluster.react("api.list", user="ja*", raises=ApiError(500))

    client.CoreV1Api(cluster.client(user="john")).list_namespace()
    refusal(client.CoreV1Api(cluster.client(user="jane")).list_namespace, code=500)
    refusal(client.CoreV1Api(cluster.client(user="jane")).list_node)

    cluster.save_actions(tmp_path / "log")
    for actions in (cluster.actions, *read_actions(tmp_path / "log")):
        assert [action.kind for action in actions.where(user="jane", failed=True)] == ["Namespace", "Node"]
        assert actions.where(user="john").assert_once().describe() == "Namespace by client as john"


def test_a_wait_that_times_out_names_what_was_refused(cluster):
    refusal(client.CoreV1Api(cluster.client(user="jane")).delete_namespaced_pod, "web", "default")
    with pytest.raises(WaitTimeout, match='jane may not delete pods in the namespace "default"'):
        cluster.run_until(lambda: False)


@pytest.mark.parametrize(
    ("user", "hint"),
    [
        ("system:serviceaccount:default:robto", f'names no ServiceAccount; did you mean "{ROBOT}"'),
        ("system:serviceaccount:robot", "spelt system:serviceaccount:NAMESPACE:NAME"),
        ("system:serviceaccounts:default:robot", "spelt system:serviceaccount:NAMESPACE:NAME"),
    ],
)
def test_a_user_that_names_no_account_warns(cluster, user, hint):
    cluster.apply(ACCOUNT)
    with pytest.warns(NotSimulatedWarning, match=hint):
        who_am_i(cluster.client(user=user))
    with pytest.warns(NotSimulatedWarning, match=hint):
        cluster.fork().permissions(user)


def test_impersonating_a_misspelt_account_warns(cluster):
    cluster.apply(ACCOUNT)
    api_client = cluster.client()
    api_client.set_default_header("Impersonate-User", f"{ROBOT}s")
    with pytest.warns(NotSimulatedWarning, match=f'did you mean "{ROBOT}"'):
        assert who_am_i(api_client).username == f"{ROBOT}s"


def test_an_account_may_be_applied_after_its_client_is_made(cluster):
    early = cluster.client(user=ROBOT)
    cluster.apply(ACCOUNT, make.namespace("new"))
    assert who_am_i(early).username == ROBOT
    assert who_am_i(cluster.client(user="system:serviceaccount:new:default")).groups


def test_bad_arguments_are_refused(cluster, cluster_factory):
    with pytest.raises(ValueError, match='authorization is "enforce" or "audit", got \'Audit\''):
        cluster_factory(authorization="Audit")
    with pytest.raises(ValueError, match="a user is a name"):
        cluster.client(user="")
    with pytest.raises(TypeError, match="a user is a name"):
        cluster.start(print, user=ACCOUNT)
    with pytest.raises(ValueError, match="may do everything"):
        cluster.permissions("kube-harness")


def test_a_scenario_sets_the_user_and_the_mode(run_scenario):
    cluster = run_scenario("""
        apiVersion: kube-harness/v1
        kind: Scenario
        cluster: {user: jane, authorization: audit}
        steps:
          - react: {point: api.delete, user: jane, raises: 409, optional: true}
    """)
    core = client.CoreV1Api(cluster.client())
    refusal(core.delete_namespace, "a", code=409)
    assert cluster.permissions("jane").missing == [("delete", "", "namespaces", "")]
