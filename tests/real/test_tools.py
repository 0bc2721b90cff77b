"""Real kubectl and helm, from the folder in REALKUBE_BIN, against `kube-harness serve`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness import ExecResult, make
from tests.api.helpers import definition
from tests.transport.test_serve_command import serving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    kubeconfig, nodes = folder / "kubeconfig", folder / "nodes.yaml"
    nodes.write_text(yaml.safe_dump_all(make.nodes(3)))
    command = [sys.executable, "-m", "harness", "serve", "--kubeconfig", kubeconfig, "--load", nodes]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield kubeconfig
        finally:
            process.terminate()


def tool(name, kubeconfig, home, namespace):
    def run(arguments, *manifests, stdin="", code=0):
        """The output, with any errors. `manifests` are given as its input."""
        binary = Path(os.environ["REALKUBE_BIN"]) / name
        done = subprocess.run(
            [binary, "--kubeconfig", kubeconfig, "--namespace", namespace, *arguments.split()],
            input=yaml.safe_dump_all(manifests) if manifests else stdin,
            env={"HOME": str(home), "KUBECONFIG": str(kubeconfig), "PATH": os.defpath},
            cwd=home,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def namespace(tmp_path):
    return tmp_path.name.replace("_", "-").lower()


@pytest.fixture
def kubectl(served, tmp_path, namespace):
    run = tool("kubectl", served, tmp_path, namespace)
    run(f"create namespace {namespace}")
    return run


@pytest.fixture
def helm(served, kubectl, tmp_path, namespace):
    return tool("helm", served, tmp_path, namespace)


def rows(table):
    return [line.split() for line in table.splitlines()[1:]]


@pytest.mark.parametrize("mode", ["", "--server-side"])
def test_apply_creates_changes_and_removes_fields(kubectl, namespace, mode):
    kubectl(f"apply {mode} -f -", make.deployment("web", 2, namespace=namespace, node_selector={"pool": "a"}))
    kubectl(f"apply {mode} -f -", make.deployment("web", 3, namespace=namespace))

    spec = json.loads(kubectl("get deployment web -o json"))["spec"]
    assert spec["replicas"] == 3
    assert "nodeSelector" not in spec["template"]["spec"]


def test_apply_takes_a_list_and_catches_a_typo(kubectl, namespace):
    good = make.config_map("a", namespace=namespace)
    assert "configmap/a created" in kubectl("apply -f -", {"apiVersion": "v1", "kind": "List", "items": [good]})
    assert 'unknown field "dat"' in kubectl("apply -f -", {**good, "dat": {}}, code=1)


@pytest.mark.parametrize(
    "what",
    [
        "deployment a --image web:1 --replicas 2 --port 80",
        "configmap a --from-literal k=v --from-literal empty=",
        "secret generic a --from-literal k=v",
        "service nodeport a --tcp 80:http",
        "job a --image task:1 -- sleep 1",
        "cronjob a --image task:1 --schedule @daily",
        "poddisruptionbudget a --selector app=a --min-available 50%",
        "quota a --hard cpu=1500m,pods=3",
        "ingress a --rule example.com/*=web:80",
        "role a --verb get --resource pods",
        "rolebinding a --role a --serviceaccount default:a",
        "serviceaccount a",
    ],
)
def test_create_sends_protobuf_that_means_what_its_json_would(kubectl, what):
    command, _, rest = what.partition(" -- ")
    tail = f" -- {rest}" if rest else ""
    as_json = json.loads(kubectl(f"create {command} --dry-run=client -o json{tail}"))

    expected = json.loads(kubectl("create --dry-run=server -o json -f -", as_json))
    created = json.loads(kubectl(f"create {command} -o json{tail}"))

    assert without_chosen(created) == without_chosen(expected)


def without_chosen(value):
    """Leaves out what the server picks anew for each request."""
    if isinstance(value, dict):
        chosen = ("uid", "creationTimestamp", "resourceVersion", "clusterIP", "clusterIPs", "nodePort")
        return {key: without_chosen(item) for key, item in value.items() if not key.endswith(chosen)}
    return [without_chosen(item) for item in value] if isinstance(value, list) else value


def test_scale_wait_get_describe_and_delete(kubectl):
    kubectl("create deployment web --image web:1")
    kubectl("scale deployment web --replicas 3")
    kubectl("wait deployment/web --for jsonpath={.status.readyReplicas}=3 --timeout 30s")

    assert [row[1:4] for row in rows(kubectl("get pods -o wide"))] == [["1/1", "Running", "0"]] * 3
    assert "replicaset.apps/web-" in kubectl("get all")
    assert "Scaled up replica set" in kubectl("describe deployment web")
    assert "Successfully assigned" in kubectl("describe pods")
    assert "Non-terminated Pods" in kubectl("describe node node-0")
    assert "ScalingReplicaSet" in kubectl("events")

    kubectl("delete deployment web --cascade=foreground")
    assert "No resources found" in kubectl("get pods")


def test_explain_shows_types_and_a_definitions_own_words(kubectl):
    kubectl("apply -f -", definition(colour={"type": "string", "description": "As it was painted."}))

    assert "containers\t<[]Container> -required-" in kubectl("explain pod.spec")
    assert "IfNotPresent" in kubectl("explain deployment.spec.template.spec.containers.imagePullPolicy")
    assert "maxSurge\t<IntOrString>" in kubectl("explain deployment --recursive")
    assert "openAPIV3Schema\t<JSONSchemaProps>" in kubectl("explain crd.spec --recursive")
    assert "As it was painted." in kubectl("explain widget.spec")


def test_every_kind_can_be_listed(kubectl):
    kinds = kubectl("api-resources --verbs list -o name").split()
    assert "deployments.apps" in kinds
    assert "namespace/kube-system" in kubectl(f"get {','.join(kinds)} --all-namespaces")


def test_drain(kubectl, namespace):
    budget = make.disruption_budget("web", max_unavailable=1, namespace=namespace)
    kubectl("apply -f -", make.deployment("web", 3, namespace=namespace), budget)
    [(name, node), *_] = rows(kubectl("get pods -o custom-columns=N:.metadata.name,H:.spec.nodeName"))

    output = kubectl(f"drain {node} --ignore-daemonsets --pod-selector app=web")

    assert f"pod/{name} evicted" in output
    assert rows(kubectl(f"get node {node}"))[0][1] == "Ready,SchedulingDisabled"
    kubectl(f"uncordon {node}")


def test_rollout_status_restart_and_undo(kubectl):
    kubectl("create deployment web --image web:1 --replicas 3")
    for step in ("set image deployment/web web=web:2", "rollout undo deployment/web", "rollout restart deployment/web"):
        kubectl(step)
        assert "successfully rolled out" in kubectl("rollout status deployment/web --timeout 30s")

    assert kubectl("get pods -o jsonpath={..spec.containers[0].image}").split() == ["web:1"] * 3
    assert [row[0] for row in rows(kubectl("rollout history deployment/web"))[1:] if row] == ["2", "3", "4"]


@pytest.mark.parametrize("make_workload", [make.stateful_set, make.daemon_set])
def test_rollout_undo_reads_controller_revisions(kubectl, namespace, make_workload):
    for image in ("db:1", "db:2"):
        kubectl("apply -f -", workload := make_workload("db", namespace=namespace, image=image))
    kubectl(f"rollout undo {workload['kind']}/db")
    kubectl(f"rollout status {workload['kind']}/db --timeout 30s")
    assert set(kubectl("get pods -o jsonpath={..spec.containers[0].image}").split()) == {"db:1"}


def test_helm_installs_upgrades_and_uninstalls(kubectl, helm):
    helm("create chart")

    helm("install site ./chart --wait --timeout 30s")
    assert rows(kubectl("get deployments"))[0][:2] == ["site-chart", "1/1"]

    helm("upgrade site ./chart --set replicaCount=3 --set ingress.enabled=true --wait --timeout 30s")
    assert rows(kubectl("get deployments"))[0][1] == "3/3"
    assert rows(kubectl("get ingresses"))[0][0] == "site-chart"

    helm("uninstall site --wait --timeout 30s")
    assert "No resources found" in kubectl("get all,ingresses,secrets")


@pytest.mark.parametrize("runs_for", [None, 1])
def test_helm_sees_hook_jobs_end_that_clean_up_at_once(tmp_path, runs_for):
    chart = tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: hooks, version: 0.1.0}")
    for hook in ("pre-install", "post-install"):
        job = make.job(hook, image="hook:1")
        job["metadata"]["annotations"] = {"helm.sh/hook": hook}
        job["spec"]["ttlSecondsAfterFinished"] = 0
        (chart / "templates" / f"{hook}.yaml").write_text(json.dumps(job))
    image = {"glob": "hook:*", "runs_for": runs_for} if runs_for else {"glob": "other:*"}
    scenario = {"apiVersion": "kube-harness/v1", "kind": "Scenario", "cluster": {"nodes": 1}}
    (tmp_path / "s.yaml").write_text(json.dumps(scenario | {"steps": [{"image": image}]}))

    with serving("--kubeconfig", tmp_path / "kubeconfig", "--scenario", tmp_path / "s.yaml"):
        helm = tool("helm", tmp_path / "kubeconfig", tmp_path, "default")
        for _ in range(3):
            assert "STATUS: deployed" in helm("install site ./chart --timeout 20s")
            helm("uninstall site")


def test_top(cluster, kubeconfig, tmp_path):
    kubectl = tool("kubectl", kubeconfig, tmp_path, "default")
    cluster.apply(make.node("a", cpu=4, memory="1Gi"), make.stateful_set("web", 2, memory="128Mi"))
    cluster.demand("web", cpu=1)
    cluster.settle()

    assert kubectl("top pods --no-headers").split() == ["web-0", "500m", "128Mi", "web-1", "500m", "128Mi"]
    assert kubectl("top pod web-1 --containers --no-headers").split() == ["web-1", "main", "500m", "128Mi"]
    assert kubectl("top nodes --no-headers").split() == ["a", "1000m", "25%", "256Mi", "25%"]
    assert "web-0" in kubectl("get podmetrics")
    assert "Running" in kubectl("get pods")


def test_logs_and_exec(cluster, kubeconfig, tmp_path):
    kubectl = tool("kubectl", kubeconfig, tmp_path, "default")
    cluster.image("*", logs=["one", "two"])
    cluster.apply(make.node("a"), make.pod("web"))
    assert "api.exec reactor" in kubectl("exec web -- ls", code=1)
    cluster.react("api.exec", lambda action: ExecResult(f"{action.command} {action.stdin}", exit_code=3))

    assert kubectl("logs web --tail 1") == "two\n"
    assert "['cat'] hello" in kubectl("exec -i web -- cat", stdin="hello", code=3)
    assert kubectl("auth can-i delete pods") == "yes\n"
    assert "system:masters" in kubectl("auth whoami")
    assert "does not serve pods/portforward" in kubectl("port-forward web :80", code=1)


def test_kubectl_asks_about_users_and_gets_tokens(kubectl, namespace):
    robot = f"system:serviceaccount:{namespace}:robot"
    kubectl("create serviceaccount robot")
    kubectl(f"create rolebinding robot --clusterrole view --serviceaccount {namespace}:robot")

    assert kubectl(f"auth can-i list pods --as {robot}") == "yes\n"
    assert kubectl(f"auth can-i get secrets --as {robot}", code=1) == "no\n"
    assert "deployments.apps/scale" in kubectl(f"auth can-i --list --as {robot}")
    assert "[a b system:authenticated]" in kubectl("auth whoami --as jane --as-group a --as-group b")
    token = kubectl("create token robot").strip()
    assert robot in kubectl(f"auth whoami --token {token}")
    assert 'cannot list resource "secrets"' in kubectl(f"get secrets --token {token}", code=1)
    assert "system:controller:job-controller" in kubectl("get clusterroles")
