import copy
import json
import pickle

import pytest
import yaml
from faker import Faker
from kubernetes import client

from harness import make
from harness.faker import KubernetesProvider


@pytest.fixture
def pod(cluster):
    cluster.apply(make.pod("a", cpu="0.5", labels={"app": "web"}))
    return cluster.get("Pod", "a")


@pytest.mark.parametrize(
    "change",
    [
        lambda pod: pod.update(a=1),
        lambda pod: pod["spec"].pop("containers"),
        lambda pod: pod["spec"]["containers"].append({}),
        lambda pod: pod["spec"]["containers"][0]["resources"]["requests"].__setitem__("cpu", "1"),
        lambda pod: pod.labels.clear(),
        lambda pod: pod["spec"]["tolerations"].sort(),
    ],
)
def test_an_object_is_read_only_at_any_depth(pod, change):
    with pytest.raises(TypeError, match="read-only"):
        change(pod)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda pod: pod.to_dict()])
def test_a_copy_is_plain_and_changeable(pod, duplicate):
    plain = duplicate(pod)
    assert plain == pod
    plain["spec"]["containers"][0]["image"] = "other"
    assert type(plain) is dict
    assert pod["spec"]["containers"][0]["image"] == "app:1"


def test_the_usual_libraries_serialise_it(pod):
    text = yaml.safe_dump([pod, pod])
    assert "&" not in text
    assert yaml.safe_load(text)[0] == json.loads(json.dumps(pod)) == pickle.loads(pickle.dumps(pod)) == pod


def test_changing_a_manifest_after_apply_changes_nothing(cluster):
    manifest = make.pod("a", labels={"app": "web"})
    cluster.apply(manifest)
    manifest["metadata"]["labels"]["app"] = "db"
    assert cluster.get("Pod", "a").labels == {"app": "web"}


def test_client_models_go_in_and_come_out(cluster):
    spec = client.V1PodSpec(containers=[client.V1Container(name="main", image="app:1")], node_selector={"a": "b"})
    cluster.apply(client.V1Pod(metadata=client.V1ObjectMeta(name="a"), spec=spec))
    model = cluster.get("Pod", "a").to_model()
    assert isinstance(model, client.V1Pod)
    assert (model.spec.node_selector, model.metadata.creation_timestamp) == ({"a": "b"}, cluster.now)


@pytest.mark.parametrize(
    ("given", "stored"),
    [("1.5Gi", "1536Mi"), (0.5, "500m"), ("1000000", "1M"), ("1024Mi", "1Gi"), ("1e3", "1e3"), ("2000m", "2")],
)
def test_quantities_are_stored_in_their_canonical_spelling(cluster, given, stored):
    (pod,) = cluster.apply(make.pod("a", cpu=given))
    assert pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] == stored


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("tier=web", "ab"),
        ("tier==web, env!=dev", "a"),
        ("env in (prod, dev)", "ab"),
        ("tier notin (web)", "cd"),
        ("tier,!env", "c"),
        ({"tier": "db"}, "c"),
        ({"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}, "d"),
        ("", "abcd"),
    ],
)
def test_label_selectors(cluster, selector, names):
    labels = {"a": {"tier": "web", "env": "prod"}, "b": {"tier": "web", "env": "dev"}, "c": {"tier": "db"}, "d": {}}
    cluster.apply(make.pod(name, labels=own) for name, own in labels.items())
    assert "".join(pod.name for pod in cluster.list("Pod", labels=selector)) == names


def test_every_factory_makes_something_that_the_server_takes(cluster):
    options = {
        "cpu": "100m",
        "tolerations": ["gpu=a:NoSchedule"],
        "resources": {"example.com/gpu": 1},
        "namespace": "shop",
    }
    workloads = [make.pod, make.deployment, make.replica_set, make.stateful_set, make.daemon_set, make.job]
    cluster.apply(
        make.namespace("shop"),
        make.priority_class("high", 10),
        make.nodes(2, zones=2, taints=["gpu=a"], resources={"example.com/gpu": 8}),
        [factory(factory.__name__.replace("_", "-"), priority_class="high", **options) for factory in workloads],
        make.cron_job("tidy", "@daily"),
        make.service("web"),
        make.config_map("settings", {"a": "b"}),
        make.disruption_budget("web", min_available=1),
    )
    cluster.settle()
    assert sorted(pod["status"]["phase"] for pod in cluster.list("Pod")) == ["Running"] * 6 + ["Succeeded"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: make.pod("a", memroy="1Gi"), 'did you mean "memory"'),
        (lambda: make.pod("a", memory="1GB"), "memory: '1GB' is not a quantity"),
        (lambda: make.node("a", taints=["a=b:Never"]), "NoSchedule"),
    ],
)
def test_a_factory_names_a_mistake(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


def test_the_faker_provider_is_seeded_and_its_workloads_run(cluster):
    def fleet_and_workloads(seed):
        fake = Faker()
        fake.add_provider(KubernetesProvider)
        fake.seed_instance(seed)
        return fake.kube_fleet(12) + fake.kube_workloads(20)

    assert fleet_and_workloads(1) == fleet_and_workloads(1) != fleet_and_workloads(2)
    cluster.apply(fleet_and_workloads(1))
    cluster.settle()
    assert len(cluster.list("Deployment")) == 20
    assert {pod["status"]["phase"] for pod in cluster.list("Pod")} == {"Running"}


def test_an_object_that_is_taken_for_a_model_says_what_to_write(cluster):
    [pod] = cluster.apply(make.pod("a"))
    with pytest.raises(AttributeError, match=r'write obj\["spec"\]'):
        _ = pod.spec


def test_each_node_has_an_address_of_its_own_which_its_pods_report(cluster):
    nodes = cluster.apply(make.nodes(3), make.node("node"), make.node("edge"))
    addresses = [node["status"]["addresses"][0]["address"] for node in nodes]
    cluster.apply(make.pod("a", node="edge"))
    cluster.settle()
    assert len(set(addresses)) == 5
    assert cluster.get("Pod", "a")["status"]["hostIP"] == addresses[-1]


def test_make_refuses_arguments_that_would_be_lost():
    with pytest.raises(TypeError, match="cpu= is for the container"):
        make.pod("a", cpu=1, spec={"containers": [{"name": "x", "image": "x"}]})
    with pytest.raises(TypeError, match="either zones or zone"):
        make.nodes(2, zones=2, zone="a")


def test_make_takes_the_clients_models(cluster):
    from kubernetes import client

    toleration = client.V1Toleration(key="a", operator="Exists", effect="NoExecute", toleration_seconds=5)
    spec = client.V1PodSpec(containers=[client.V1Container(name="x", image="x", working_dir="/x")])
    node, pod = cluster.apply(
        make.node("n", taints=client.V1Taint(key="a", effect="NoExecute")),
        make.pod("p", tolerations=[toleration], spec=spec),
    )
    assert node["spec"]["taints"][0]["key"] == "a"
    assert pod["spec"]["tolerations"][0]["tolerationSeconds"] == 5
    assert pod["spec"]["containers"][0]["workingDir"] == "/x"
