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
