"""`kube-harness serve`."""

import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import yaml
from click.testing import CliRunner

from harness import make
from harness.cli.main import main
from harness.cli.serve import _signed
from tests.conformance.check_api.connection import Server


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "harness", "serve", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("export KUBECONFIG=")
            yield process
        finally:
            process.terminate()


def test_it_serves_what_it_loaded_and_replaces_only_its_own_kubeconfig(tmp_path):
    kubeconfig, manifests = tmp_path / "kubeconfig", tmp_path / "app.yaml"
    manifests.write_text(yaml.safe_dump_all([make.node("a"), make.deployment("web")]))

    kubeconfig.write_bytes(_signed(b"left by an earlier run"))
    with serving("--kubeconfig", kubeconfig, "--load", manifests, "--no-agents") as process:
        [pod] = Server(kubeconfig).request("GET", "/api/v1/pods").body["items"]
        left_behind = kubeconfig.read_text()
        assert kubeconfig.stat().st_mode & 0o077 == 0

    assert (pod["spec"]["nodeName"], pod["status"]["phase"]) == ("a", "Pending")
    assert (process.returncode, kubeconfig.exists()) == (0, False)

    kubeconfig.write_text(f"{left_behind}# and then somebody else's cluster\n")
    assert CliRunner().invoke(main, ["serve", "--kubeconfig", kubeconfig]).exit_code == 2


def test_it_never_overwrites_a_foreign_kubeconfig(tmp_path):
    (path := tmp_path / "config").write_text("clusters: [precious]\n")
    result = CliRunner().invoke(main, ["serve", "--kubeconfig", path])
    assert (result.exit_code, path.read_text()) == (2, "clusters: [precious]\n")
    assert str(path) in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--load", "missing.yaml"], "missing.yaml"),
        (["--load", "broken.yaml"], "broken.yaml:"),
        (["--pace", "-1"], "--pace"),
        (["--pace", "nan"], "pace"),
        (["--port", "taken"], "in use"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.yaml").write_text("kind: [")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", *(port if word == "taken" else word for word in arguments)])
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_in_the_middle_of_a_huge_rollout(tmp_path, number):
    kubeconfig = tmp_path / "kubeconfig"
    with serving("--kubeconfig", kubeconfig) as process, ThreadPoolExecutor(1) as pool:
        path = "/apis/apps/v1/namespaces/default/deployments"
        body = json.dumps(make.deployment("web", replicas=500_000)).encode()
        request = pool.submit(Server(kubeconfig).request, "POST", path, body, {"Content-Type": "application/json"})
        time.sleep(0.5)
        assert not request.done()
        process.send_signal(number)
        try:
            assert process.wait(20) == 0  # The rollout would take minutes.
        finally:
            process.kill()
    assert not kubeconfig.exists()


SCRIPTS = """
apiVersion: kube-harness/v1
kind: Scenario
cluster: {nodes: 1}
steps:
  - react: {point: api.list, kind: Secret, times: 1, raises: 503}
  - image: {glob: "broken:*", pull_error: true}
  - expect: {pods: {name: loaded, node: node-0}}
"""


def test_a_scenario_scripts_the_cluster_for_other_processes(tmp_path):
    kubeconfig, scenario, pod, config = (tmp_path / name for name in ("kubeconfig", "s.yaml", "pod.yaml", "c.yaml"))
    scenario.write_text(SCRIPTS)
    manifest = make.pod("loaded", image="broken:1")
    manifest["spec"]["schedulerName"] = "mine"
    pod.write_text(json.dumps(manifest))
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config.write_text(json.dumps(header | {"profiles": [{"schedulerName": "mine"}]}))

    with serving("--kubeconfig", kubeconfig, "--scenario", scenario, "--load", pod, "--scheduler-config", config):
        server = Server(kubeconfig)
        answers = [server.request("GET", "/api/v1/secrets").body["kind"] for _ in range(2)]
        [loaded] = server.request("GET", "/api/v1/pods").body["items"]

    assert answers == ["Status", "SecretList"]
    assert loaded["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] in (
        "ErrImagePull",
        "ImagePullBackOff",
    )


@pytest.mark.cluster(pace=100)
def test_a_finished_job_stays_long_enough_for_another_process_to_see(cluster):
    job = make.job("hook")
    job["spec"]["ttlSecondsAfterFinished"] = 0
    server = cluster.serve()
    cluster.apply(make.node("a"), job)
    cluster.advance(10)
    assert cluster.get("Job", "hook")["status"]["succeeded"] == 1
    cluster.advance(400)
    assert cluster.list("Job") == []

    server.close()
    cluster.apply(job)
    cluster.settle()
    assert cluster.list("Job") == []
