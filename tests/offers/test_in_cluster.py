from collections import Counter
from random import Random

import pytest

from harness import ApiError, Cluster, LostResponse, NotSimulatedWarning, PluginError, Status, make

PREFIX = "offers.kube-harness.io/"
LOSS = [ApiError(500), LostResponse()]


def notes(**values):
    return {PREFIX + key.replace("_", "-"): str(value) for key, value in values.items()}


def task(name="t", annotations=None, spec=None, **options):
    return make.pod(name, annotations=annotations, spec={"schedulerName": "offers", **(spec or {})}, **options)


def container(**fields):
    return {"containers": [{"name": "main", "image": "app", **fields}]}


def settled(cluster, *sources):
    cluster.apply(*sources)
    cluster.settle()


def where(cluster):
    return {pod.name: pod["spec"].get("nodeName") for pod in cluster.list("Pod")}


def ports(cluster):
    return [pod.annotations.get(f"{PREFIX}assigned-ports") for pod in cluster.list("Pod")]


def failure(cluster, name="t"):
    pod = cluster.get("Pod", name)
    assert pod["status"]["phase"] == "Pending"
    return [(condition["reason"], condition["message"]) for condition in pod["status"].get("conditions", ())]


def warnings_of(cluster, reason):
    return [event["message"] for event in cluster.list("Event") if event["reason"] == reason]


def test_other_pods_are_none_of_its_business(cluster):
    settled(cluster, make.node("a"), make.deployment("web", 2))
    cluster.actions.where("offers.*").assert_none()


def test_a_deployment_is_packed_and_runs_with_its_ports(cluster):
    nodes = make.nodes(2, cpu=2, annotations=notes(port_ranges="32000-32007,31000-31001"))
    settled(
        cluster, nodes, make.deployment("web", 3, cpu=1, annotations=notes(ports=3), spec={"schedulerName": "offers"})
    )
    assert sorted(zip(where(cluster).values(), ports(cluster), strict=True)) == [
        ("node-0", "31000,31001,32000"),
        ("node-0", "32001,32002,32003"),
        ("node-1", "31000,31001,32000"),
    ]
    assert cluster.get("Deployment", "web")["status"]["readyReplicas"] == 3
    cluster.actions.assert_order("offers.acquire", "offers.place", "api.bind")
    cluster.actions.where("scheduler.*").assert_none()


def test_annotations_give_the_type_the_preferred_host_and_spreading(cluster):
    nodes = [make.node(name, resources={"ephemeral-storage": disk}) for name, disk in zip("abc", "159", strict=True)]
    settled(cluster, nodes, task("service", notes(type="stateless")))
    settled(cluster, task("picky", notes(preferred_host="c")))
    assert where(cluster) == {"picky": "c", "service": "b"}
    settled(cluster, [task(f"spread-{index}", notes(spread="true")) for index in range(3)])
    assert sorted(node for name, node in where(cluster).items() if "spread" in name) == ["a", "b", "c"]


def test_it_honours_cordons_taints_selectors_and_required_affinity(cluster):
    term = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    cluster.apply(make.node("a"), make.node("b", taints="gpu"), make.node("c"), make.node("d", labels={"disk": "ssd"}))
    cluster.apply(make.node("0-exclusive", labels={"peloton/exclusive": "db"}))
    cluster.patch("Node", "a", {"spec": {"unschedulable": True}})
    cluster.apply(task("plain"), task("tolerant", tolerations="gpu"), task("selector", node_selector={"disk": "ssd"}))
    settled(cluster, task("affine", spec={"affinity": affinity}), task("db", node_selector={"peloton/exclusive": "db"}))
    assert where(cluster) == {"plain": "c", "tolerant": "b", "selector": "d", "affine": "d", "db": "0-exclusive"}


def test_a_task_that_cannot_be_placed_says_why_and_wakes_when_a_node_changes(cluster):
    cluster.apply(make.node("small", cpu=1), make.node("tainted", taints="busy"), task(cpu=2))
    cluster.advance(500)
    assert failure(cluster) == []
    cluster.advance("24h")
    tallies = '{"insufficient_offer_resources":1,"mismatch_constraints":1}'
    assert failure(cluster) == [("Unschedulable", f"no offers from the cluster: {tallies}")]
    cluster.actions.where("offers.acquire").assert_count(2)

    cluster.patch("Node", "tainted", {"spec": {"taints": None}})
    cluster.settle()
    assert where(cluster) == {"t": "tainted"}


def test_a_new_toleration_and_a_lifted_gate_take_effect(cluster):
    gated = task("gated", tolerations="busy", spec={"schedulingGates": [{"name": "example.com/wait"}]})
    settled(cluster, make.node("a", taints="busy"), task(), gated)
    assert where(cluster) == {"gated": None, "t": None}
    tolerations = [*cluster.get("Pod", "t")["spec"]["tolerations"], {"key": "busy", "operator": "Exists"}]
    cluster.patch("Pod", "t", {"spec": {"tolerations": tolerations}})
    cluster.patch("Pod", "gated", {"spec": {"schedulingGates": None}})
    cluster.settle()
    assert where(cluster) == {"gated": "a", "t": "a"}


@pytest.mark.parametrize(
    ("node", "options"),
    [
        ({"pods": 1}, {}),
        ({"memory": "1Gi"}, {"memory": "1Gi"}),
        ({"resources": {"nvidia.com/gpu": 1}}, {"resources": {"nvidia.com/gpu": 1}}),
        ({"resources": {"example.com/dongle": 1}}, {"resources": {"example.com/dongle": 1}}),
        ({"annotations": notes(port_ranges="80")}, {"annotations": notes(ports=1)}),
        ({}, {"spec": container(ports=[{"containerPort": 80, "hostPort": 80}])}),
    ],
    ids=["pods", "memory", "gpu", "extended", "ports", "host port"],
)
def test_what_a_node_has_one_of_is_given_once_and_again_when_it_is_free(cluster, node, options):
    settled(cluster, make.node("a", **node), task("first", **options), task("second", **options))
    assert where(cluster) == {"first": "a", "second": None}
    cluster.delete("Pod", "first")
    cluster.advance(60)
    assert [(pod.name, pod["status"]["phase"]) for pod in cluster.list("Pod")] == [("second", "Running")]


def test_a_host_port_of_any_pod_is_not_assigned(cluster):
    listener = make.pod("listener", spec=container(ports=[{"containerPort": 80, "hostPort": 31001}]))
    settled(cluster, make.node("a", annotations=notes(port_ranges="31000-31009")), listener)
    settled(cluster, task("t", notes(ports=2)))
    assert ports(cluster) == [None, "31000,31002"]


def test_a_revocable_pod_draws_its_limit_from_the_revocable_pool_and_its_request_must_fit(cluster):
    def revocable(name, request):
        resources = {"requests": {"cpu": request}, "limits": {"cpu": "1"}}
        return task(name, notes(revocable="true"), container(resources=resources))

    settled(cluster, make.node("a", cpu=1, annotations=notes(revocable_cpu=2)), make.pod("owner", cpu=1))
    settled(cluster, revocable("asks", "1m"), revocable("r0", "0"), revocable("r1", "0"), revocable("r2", "0"))
    running = [pod.name for pod in cluster.list("Pod", fields="status.phase=Running")]
    assert (running, where(cluster)["asks"], where(cluster)["r2"]) == (["owner", "r0", "r1"], None, None)


def test_a_held_offer_shrinks_when_the_other_scheduler_takes_the_room(cluster):
    settled(cluster, make.node("a", cpu=1), task("t", notes(preferred_host="gone"), cpu=1))
    settled(cluster, make.pod("quick", cpu=1))
    cluster.advance(200)
    assert where(cluster) == {"quick": "a", "t": None}


def test_a_pod_that_the_other_scheduler_has_assumed_holds_its_room_until_it_gives_up(cluster):
    cluster.react("scheduler.permit", name="waiter", returns=Status.wait(30))
    settled(cluster, make.node("a", cpu=1), make.pod("waiter", cpu=1))
    cluster.apply(task(cpu=1))
    cluster.advance(29)
    assert where(cluster) == {"t": None, "waiter": None}
    cluster.advance(2)
    assert where(cluster) == {"t": "a", "waiter": None}


def test_a_failed_binding_leaks_no_port_and_no_lease(cluster):
    cluster.react("api.bind", name="b", times=1, raises=ApiError(500))
    node = make.node("a", annotations=notes(port_ranges="1-3"))
    settled(cluster, node, [task(name, notes(ports=1)) for name in "abc"])
    assert ports(cluster) == ["1", None, None]
    assert failure(cluster, "b") == [
        ("SchedulerError", "failed to place task on a: 500 InternalError: Internal Server Error")
    ]
    cluster.advance(1)
    assert ports(cluster) == ["1", "2", "3"]


def test_a_failed_report_is_sent_again(cluster):
    cluster.react("api.update", actor="offers", times=3, raises=ApiError(500))
    cluster.apply(task())
    cluster.advance(502)
    assert failure(cluster) == [("Unschedulable", "no offers from the cluster")]


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        (notes(ports="many"), 'ports: invalid value "many": must be a whole number from 0 to 65535'),
        (notes(type="web"), 'type: invalid value "web": must be one of batch, daemon, stateless, stateful, unknown'),
        (notes(revocable="yes"), 'revocable: invalid value "yes": must be one of true, false'),
        (notes(prefered_host="a"), 'prefered-host is unknown; did you mean "preferred-host"?'),
    ],
)
def test_a_bad_annotation_is_named_and_blocks_no_other_pod(cluster, annotations, message):
    settled(cluster, make.node("a"), task("t", annotations), task("fine"))
    assert failure(cluster) == [("SchedulerError", f"annotation {PREFIX}{message}")]
    assert where(cluster) == {"fine": "a", "t": None}
    cluster.patch("Pod", "t", {"metadata": {"annotations": None}})
    cluster.settle()
    assert where(cluster)["t"] == "a"


def test_a_node_with_bad_port_ranges_is_warned_of_and_offers_none(cluster):
    settled(cluster, make.node("a", annotations=notes(port_ranges="10-5")), task("plain"), task("t", notes(ports=1)))
    assert where(cluster) == {"plain": "a", "t": None}
    [warning] = warnings_of(cluster, "InvalidAnnotation")
    assert warning.endswith('port-ranges: invalid value "10-5": the last port, 5, is below the first, 10')


def test_a_rule_that_it_ignores_is_warned_of(cluster):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    with pytest.warns(NotSimulatedWarning, match="ignores spec.affinity.podAntiAffinity, as in the pod default/t"):
        settled(cluster, make.node("a"), task(spec={"affinity": affinity}))


def test_a_config_map_turns_host_reservation_on(cluster):
    settings = make.config_map("offers", {"hostReservation": "true"}, namespace="kube-system")
    cluster.apply(settings, make.node("a", cpu=2), task("small", cpu=1), task("large", notes(type="stateful"), cpu=2))
    cluster.advance(9 * 61)
    cluster.actions.where("offers.reserve", name="large", node="a").assert_once()
    cluster.apply(task("late", cpu=1))
    cluster.delete("Pod", "small")
    cluster.advance(60)
    assert where(cluster) == {"large": "a", "late": None}


def test_bad_settings_are_warned_of(cluster):
    settled(cluster, make.config_map("offers", {"scarceGPUs": "true"}, namespace="kube-system"), make.node("a"), task())
    expected = 'the default settings apply: data.scarceGPUs is unknown; did you mean "scarceGpus"?'
    assert (warnings_of(cluster, "InvalidConfiguration"), where(cluster)) == ([expected], {"t": "a"})


def test_a_fork_knows_which_ports_are_taken(cluster):
    settled(cluster, make.node("a", annotations=notes(port_ranges="1-9")), task("first", notes(ports=2)))
    cluster.apply(task("second", notes(ports=2)))
    with cluster.fork() as fork:
        fork.settle()
        assert ports(fork) == ["1,2", "3,4"]


def test_a_profile_named_offers_takes_the_pods_instead():
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    with Cluster(scheduler_config={**config, "profiles": [{"schedulerName": "offers"}]}) as cluster:
        settled(cluster, make.node("a"), task())
        cluster.actions.where("api.bind", actor="scheduler").assert_once()
        cluster.actions.where("offers.*").assert_none()


@pytest.mark.parametrize("seed", range(12))
def test_under_any_failures_the_two_schedulers_never_overcommit_a_node_or_repeat_a_port(seed):
    random = Random(seed)

    def misbehave(action):
        if random.random() < 0.2:
            raise random.choice([*LOSS, PluginError("scripted")])

    def is_sound():
        bound = [pod for pod in cluster.list("Pod") if "nodeName" in pod["spec"]]
        given = [
            (pod["spec"]["nodeName"], port)
            for pod in bound
            for port in pod.annotations.get(f"{PREFIX}assigned-ports", "").split(",")
            if port
        ]
        return (
            len(given) == len(set(given))
            and max(Counter(pod["spec"]["nodeName"] for pod in bound).values(), default=0) <= 3
        )

    with Cluster(seed, agents=False) as cluster:
        cluster.always(is_sound)
        cluster.react("scheduler.permit", lambda action: Status.wait(5) if random.random() < 0.3 else None)
        faults = [cluster.react(point, misbehave) for point in ("offers.*", "api.bind")]
        cluster.apply(make.nodes(3, cpu=3, annotations=notes(port_ranges="1-4")))
        for step in range(25):
            wishes = notes(
                ports=random.randint(0, 2),
                type=random.choice(["batch", "stateless"]),
                preferred_host=random.choice(["", "node-2"]),
            )
            cluster.apply(task(f"p{step}", wishes, cpu=1) if random.random() < 0.6 else make.pod(f"p{step}", cpu=1))
            cluster.advance(random.choice([0, 1, 40]))
            if random.random() < 0.4:
                cluster.delete("Pod", random.choice(cluster.list("Pod")).name, grace_period=0)
        assert cluster.actions.where("api.bind", actor="offers", failed=False)

        # Every lease has ended if a task for each whole node is placed at once.
        for pod in cluster.list("Pod"):
            cluster.delete("Pod", pod.name, grace_period=0)
        cluster.advance(300)
        for fault in faults:
            fault.remove()
        settled(cluster, [task(f"whole-{index}", notes(ports=4), cpu=3) for index in range(3)])
        assert sorted(where(cluster).values()) == ["node-0", "node-1", "node-2"]
