"""What code finds in a container: variables, arguments, files and ports, and where its output goes."""

import asyncio
import errno
import json
import logging
import logging.config
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest
from kubernetes import client

import harness
from harness import make
from tests.programs.containers.helpers import log, may_do_anything, pod, result_of, run, secret, status

SETTINGS = {"name": "settings", "configMap": {"name": "settings"}}


def mounted(*mounts):
    return {"volumeMounts": [{"name": name, "mountPath": path, **dict(*rest)} for name, path, *rest in mounts]}


def test_variables_come_from_every_kind_of_source(cluster):
    def field(path):
        return {"fieldRef": {"fieldPath": path}}

    sources = {
        "KEY": {"configMapKeyRef": {"name": "settings", "key": "level"}},
        "PASSWORD": {"secretKeyRef": {"name": "login", "key": "password"}},
        "ABSENT": {"secretKeyRef": {"name": "none", "key": "password", "optional": True}},
        "NAME": field("metadata.name"),
        "LABEL": field("metadata.labels['app']"),
        "NODE": field("spec.nodeName"),
        "ACCOUNT": field("spec.serviceAccountName"),
        "IP": field("status.podIP"),
        "HOST_IP": field("status.hostIP"),
        "MEMORY": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}},
    }
    container = {
        "resources": {"limits": {"memory": "1Gi"}},
        "envFrom": [{"configMapRef": {"name": "settings"}}, {"prefix": "DB_", "secretRef": {"name": "login"}}],
        "env": [
            *({"name": name, "valueFrom": source} for name, source in sources.items()),
            {"name": "mode", "value": "$(mode)!"},
            {"name": "URL", "value": "$(WEB_SERVICE_PORT)/$(NAME)/$(LATER)/$$(NAME)/$NAME/$(NAME"},
            {"name": "LATER"},
        ],
    }
    objects = [
        make.config_map("settings", {"level": "3", "mode": "fast"}),
        secret("login", password="$(NAME)"),
        make.service("web", 8080),
    ]

    found = result_of(cluster, lambda: dict(os.environ), *objects, container=container)

    app = cluster.get("Pod", "app")
    assert {name: text for name, text in found.items() if not name.startswith(("KUBERNETES_", "WEB_"))} == {
        "PATH": os.environ["PATH"],
        "HOME": str(Path.home()),
        "HOSTNAME": "app",
        "level": "3",
        "mode": "fast!",
        "DB_password": "$(NAME)",
        "KEY": "3",
        "PASSWORD": "$(NAME)",
        "NAME": "app",
        "LABEL": app.labels.get("app", ""),
        "NODE": "a",
        "ACCOUNT": "default",
        "IP": app["status"]["podIP"],
        "HOST_IP": app["status"]["hostIP"],
        "MEMORY": "1024",
        "URL": "8080/app/$(LATER)/$(NAME)/$NAME/$(NAME",
        "LATER": "",
    }
    assert found["WEB_PORT_8080_TCP"] == f"tcp://{cluster.get('Service', 'web')['spec']['clusterIP']}:8080"
    assert found["KUBERNETES_SERVICE_PORT_HTTPS"] == "443"


def test_its_variables_are_its_own(cluster, monkeypatch):
    monkeypatch.setenv("OF_THE_TEST", "1")
    seen = {}

    def look(who):
        seen[who] = sorted(name for name in os.environ if name.startswith("OF_THE_"))

    def main():
        os.environ["OF_THE_CONTAINER"] = "1"
        client.CoreV1Api().create_namespaced_config_map("default", make.config_map("made"))
        threading.Thread(target=look, args=["thread"]).start()

    cluster.react("api.create", lambda action: look("reaction"), kind="ConfigMap", actor="client")
    run(cluster, main, *may_do_anything())
    look("test")

    assert seen == {"reaction": ["OF_THE_TEST"], "thread": ["OF_THE_CONTAINER"], "test": ["OF_THE_TEST"]}
    assert b"OF_THE_CONTAINER" not in subprocess.check_output(["env"])


def test_a_subprocess_has_its_variables_and_our_kubeconfig(cluster):
    container = {"env": [{"name": "HOME", "value": "/elsewhere"}]}

    lines = result_of(cluster, lambda: subprocess.check_output(["env"], text=True).split(), container=container)

    assert {"HOME=/elsewhere", f"KUBECONFIG={os.environ['KUBECONFIG']}"} <= set(lines)


def test_its_host_name_is_the_pods(cluster):
    def names():
        return {socket.gethostname(), platform.node(), os.uname().nodename, socket.getfqdn(), os.getenv("HOSTNAME")}

    assert result_of(cluster, names, hostname="db-0") == {"db-0"}
    assert platform.node() == socket.gethostname() != "db-0"


@pytest.mark.parametrize(
    ("command", "argv"),
    [
        (None, ["<lambda>", "--name=app"]),
        (["/manager", "run"], ["/manager", "run", "--name=app"]),
        (["python3", "-u", "app.py"], ["app.py", "--name=app"]),
        (["/usr/bin/python", "-X", "dev", "-m", "app"], ["app", "--name=app"]),
    ],
)
def test_argv_is_its_command_and_arguments(cluster, command, argv):
    container = {"command": command, "args": ["--name=$(NAME)"], "env": [{"name": "NAME", "value": "app"}]}
    before = list(sys.argv)

    found = result_of(cluster, lambda: (sys.argv, harness.container()), container=container)

    assert (found[0], found[1].command, found[1].args) == (argv, command or [], ["--name=app"])
    assert (found[1].name, found[1].pod.name, sys.argv) == ("main", "app", before)


def test_mounted_files_follow_their_sources_unless_they_are_sub_paths(cluster):
    seen = []

    def main():
        while True:
            files = {path: text for path, text in harness.container().files.items() if path.startswith("/etc")}
            assert files == {path: Path(path).read_text() for path in files}
            seen.append((files, Path("/etc/app/a").stat().st_mtime))
            time.sleep(10)

    labels = {"items": [{"path": "deep/name", "fieldRef": {"fieldPath": "metadata.name"}}]}
    run(
        cluster,
        main,
        make.config_map("settings", {"a": "1", "b": "2"}),
        secret("login", password="sesame"),
        container=mounted(
            ("settings", "/etc/app"),
            ("settings", "/etc/a.conf", {"subPath": "a"}),
            ("login", "/etc/app/login/"),
            ("self", "/etc/pod"),
        ),
        volumes=[
            SETTINGS,
            {"name": "login", "secret": {"secretName": "login"}},
            {"name": "self", "downwardAPI": labels},
        ],
    )
    cluster.apply(make.config_map("settings", {"a": "3", "c": "4"}))
    cluster.advance(20)

    lasting = {"/etc/a.conf": "1", "/etc/app/login/password": "sesame", "/etc/pod/deep/name": "app"}
    assert seen[0][0] == lasting | {"/etc/app/a": "1", "/etc/app/b": "2"}
    assert seen[1][0] == lasting | {"/etc/app/a": "3", "/etc/app/c": "4"}
    assert seen[0][1] < seen[1][1] == seen[2][1]
    assert not Path("/etc/app").exists()


def test_the_usual_ways_to_find_and_read_a_file_work(cluster):
    def main():
        folder = Path("/srv/app/config")
        with open("/srv/app/config/b.json") as file:  # noqa: PTH123
            assert (json.load(file), file.name) == ([2], "/srv/app/config/b.json")
        assert list(folder.glob("*.json")) == list(folder.iterdir()) == [folder / "a.json", folder / "b.json"]
        assert list(os.walk("/srv/app")) == [("/srv/app", ["config"], []), (str(folder), [], ["a.json", "b.json"])]
        assert (folder / "a.json").resolve().read_bytes() == b"[1]"
        with pytest.raises(FileNotFoundError, match=r"'/srv/app/config/c.json'"):
            (folder / "c.json").read_text()
        with pytest.raises(OSError, match="Read-only") as refusal:
            (folder / "a.json").write_text("")
        return refusal.value.errno

    settings = make.config_map("settings", {"b.json": "[2]", "a.json": "[1]"})
    container = mounted(("settings", "/srv/app/config"))

    assert result_of(cluster, main, settings, container=container, volumes=[SETTINGS]) == errno.EROFS


def test_an_init_container_hands_files_to_its_own_pod(cluster):
    def prepare():
        time.sleep(5)
        Path("/scratch/out").mkdir(exist_ok=True)
        with Path("/scratch/out/draft").open("a") as file:
            file.write(os.environ["HOSTNAME"])
        shutil.copy2("/scratch/out/draft", "/scratch/out/copy")
        Path("/scratch/out/copy").rename("/scratch/out/name")

    cluster.image("prepare", runs=prepare)
    cluster.image("app:*", runs=lambda: print(Path("/in/name").read_text()))
    spec = {
        "initContainers": [{"name": "prepare", "image": "prepare", **mounted(("work", "/scratch"))}],
        "volumes": [{"name": "work", "emptyDir": {}}],
        "restartPolicy": "Never",
    }
    container = mounted(("work", "/in", {"subPath": "out"}))
    cluster.apply(make.node("a"), pod("one", container, **spec), pod("two", container, **spec))
    cluster.advance(5)

    assert (log(cluster, "one"), log(cluster, "two")) == ("one\n", "two\n")


def test_a_host_path_outlasts_its_pods_and_is_not_this_machines(cluster, tmp_path):
    def main():
        with (tmp_path / "count").open("a+") as file:
            file.write("x")
            print(file.tell())

    spec = {"volumes": [{"name": "host", "hostPath": {"path": str(tmp_path)}}], "restartPolicy": "Never"}
    container = mounted(("host", str(tmp_path)))
    run(cluster, main, container=container, **spec)
    cluster.apply(pod("next", container, **spec))
    cluster.settle()

    assert (log(cluster), log(cluster, "next"), list(tmp_path.iterdir())) == ("1\n", "2\n", [])


def test_a_claim_keeps_its_files_for_the_next_pod(cluster):
    def main():
        with Path("/data/starts").open("a") as file:
            file.write("x")
        print(harness.container().files["/data/starts"])
        time.sleep(3600)

    claim = """
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    """
    volume = """
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk}
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: files, path: /}}
    """
    spec = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    run(cluster, main, claim, volume, container=mounted(("data", "/data")), **spec)
    cluster.delete("Pod", "app")
    cluster.apply(pod("next", mounted(("data", "/data")), **spec))
    cluster.settle()

    assert log(cluster, "next") == "xx\n"


def test_a_volume_on_the_temporary_folder_leaves_the_tests_files_in_reach(cluster, tmp_path):
    (tmp_path / "given").write_text("by the test")

    def main():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "inner").mkdir()
        _, name = tempfile.mkstemp()
        return name, name in harness.container().files, (tmp_path / "given").read_text()

    volumes = [{"name": "tmp", "emptyDir": {}}]
    name, *found = result_of(cluster, main, container=mounted(("tmp", tempfile.gettempdir())), volumes=volumes)

    assert (found, Path(name).exists()) == ([True, "by the test"], False)


def test_it_may_leave_a_termination_message(cluster):
    run(cluster, lambda: Path("/dev/termination-log").write_text("out of ideas"))

    assert status(cluster)["state"]["terminated"]["message"] == "out of ideas"


def test_replicas_listen_on_one_port_and_only_on_loopback(cluster):
    addresses = []

    def main():
        with socket.create_server(("", 8080)) as server:
            addresses.append(server.getsockname()[0])
            time.sleep(10)

    cluster.image("app:*", runs=main)
    cluster.apply(make.node("a"), make.deployment("web", 2, image="app:1"))
    cluster.settle()

    assert addresses == ["127.0.0.1", "127.0.0.1"]


def test_a_pods_containers_reach_each_other_at_localhost(cluster):
    def ask():
        time.sleep(1)
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(os.environ["HOSTNAME"].encode())

    async def listen():
        async def hear(reader, writer):
            print((await reader.read()).decode())
            writer.close()

        async with await asyncio.start_server(hear, "0.0.0.0", port):
            await asyncio.sleep(10)

    cluster.image("app:*", runs=listen)
    cluster.image("ask", runs=ask)
    containers = [{"name": "main", "image": "app:1"}, {"name": "ask", "image": "ask"}]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        cluster.apply(make.node("a"))
        for name in ("one", "two"):
            cluster.apply(make.pod(name, spec={"containers": containers, "restartPolicy": "Never"}))
        cluster.advance(10)

    assert [log(cluster, name, container="main") for name in ("one", "two")] == ["one\n", "two\n"]


def test_what_it_prints_and_logs_is_its_log(cluster, capsys, caplog):
    def main():
        print("one", end="")
        print("two", file=sys.stderr)
        sys.stdout.buffer.write("… and a half\n".encode())
        logging.getLogger("app").debug("hidden")
        logging.getLogger("app").info("three")
        print("no newline", end=sys.stdin.read())

    run(cluster, main)

    assert log(cluster) == "two\none… and a half\nINFO app: three\nno newline\n"
    assert (tuple(capsys.readouterr()), caplog.messages) == (("", ""), ["three"])


def test_each_run_sets_up_logging_afresh(cluster):
    def main():
        logging.basicConfig(level=logging.DEBUG, format="root: %(message)s")
        logging.getLogger("app").addHandler(logging.StreamHandler(sys.stdout))
        logging.getLogger("app").debug("hello")

    before = (list(logging.root.handlers), logging.root.level)
    run(cluster, main, restartPolicy="Always")
    cluster.advance(15)

    assert log(cluster) == "hello\nroot: hello\n"
    assert (logging.root.handlers, logging.root.level, logging.getLogger("app").handlers) == (*before, [])


def test_configuring_logging_silences_neither_a_later_run_nor_the_test(cluster):
    def main():
        handlers = {"out": {"class": "logging.StreamHandler", "stream": "ext://sys.stdout"}}
        logging.config.dictConfig({"version": 1, "handlers": handlers, "root": {"handlers": ["out"]}})
        logging.getLogger("made.afterwards").warning("hello")

    run(cluster, main, restartPolicy="Always")

    assert (status(cluster)["restartCount"], log(cluster)) == (1, "hello\n")
    assert not logging.getLogger("made.afterwards").disabled


@pytest.mark.parametrize("follower", ["test", "program"])
def test_its_log_can_be_followed(cluster, follower):
    seen = []

    def main():
        for step in range(2):
            time.sleep(60)
            print(step)
        time.sleep(60)

    def follow():
        stream = client.CoreV1Api().read_namespaced_pod_log("app", "default", follow=True, _preload_content=False)
        seen.extend((chunk, cluster.now.minute) for chunk in stream.stream())
        seen.append(("end", cluster.now.minute))

    run(cluster, main)
    if follower == "test":
        follow()
    else:
        cluster.start(follow)
        cluster.advance("5m")

    assert seen == [(b"0\n", 1), (b"1\n", 2), ("end", 3)]


def test_a_module_that_is_named_is_loaded_anew_in_each_container(cluster, tmp_path):
    (tmp_path / "app.py").write_text("import os\nNAME = os.environ['HOSTNAME']\ndef main():\n    print(NAME)\n")
    cluster.image("app:*", runs=f"{tmp_path}/app.py:main")
    cluster.apply(make.node("a"), pod("one"), pod("two"))
    cluster.settle()

    assert (log(cluster, "one"), log(cluster, "two")) == ("one\n", "two\n")


@pytest.mark.parametrize("runs", ["tools.greet:main", "tools/greet.py:main"])
def test_a_scenario_names_code_beside_it(run_scenario, tmp_path, runs):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/greet.py").write_text("def main():\n    print('hello')\n")
    steps = [{"image": {"glob": "app:*", "runs": runs}}, {"apply": [make.node("a"), pod()]}, {"advance": 1}]
    scenario = {"apiVersion": "kube-harness/v1", "kind": "Scenario", "steps": steps}
    (tmp_path / "greet.yaml").write_text(json.dumps(scenario))

    assert log(run_scenario(tmp_path / "greet.yaml")) == "hello\n"
