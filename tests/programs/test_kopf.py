"""`harness.kopf.operator`."""

import re
import sys
import textwrap

import kopf
import pytest

from harness import make
from harness.kopf import operator
from tests.suites import run_suite

PEERING = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterkopfpeerings.kopf.dev}
spec:
  group: kopf.dev
  scope: Cluster
  names: {plural: clusterkopfpeerings, kind: ClusterKopfPeering}
  versions:
    - {name: v1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
{apiVersion: kopf.dev/v1, kind: ClusterKopfPeering, metadata: {name: default}}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An operator whose handler is in a second module, and counts in a global."""
    package = tmp_path / "counting"
    package.mkdir()
    (package / "__init__.py").write_text("")
    (package / "operator.py").write_text("import counting.handlers\n")
    (package / "handlers.py").write_text(
        textwrap.dedent("""
        import kopf

        seen = []

        @kopf.on.create("configmaps", labels={"count": "me"})
        def count(name, patch, **_):
            seen.append(name)
            patch["data"] = {"number": str(len(seen))}
        """)
    )
    monkeypatch.syspath_prepend(tmp_path)
    return package


def counted(cluster, name):
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"count": "me"}}})
    cluster.advance(1)
    return cluster.get("ConfigMap", name).get("data", {}).get("number")


@pytest.mark.parametrize("as_file", [True, False])
def test_each_life_has_fresh_modules_and_a_fresh_registry(cluster, project, as_file):
    registry = kopf.get_default_registry()
    program = cluster.start(operator(project / "operator.py" if as_file else "counting.operator"))
    assert [counted(cluster, "a"), counted(cluster, "b")] == ["1", "2"]

    program.restart()

    assert counted(cluster, "c") == "1"
    assert kopf.get_default_registry() is registry
    assert "counting.handlers" not in sys.modules


def test_a_registry_of_the_tests_own_with_a_timer_and_hooks(cluster):
    registry, events = kopf.OperatorRegistry(), []
    kopf.on.startup(registry=registry, id="startup")(lambda **_: events.append("startup"))
    kopf.on.cleanup(registry=registry, id="cleanup")(lambda **_: events.append("cleanup"))
    kopf.timer("nodes", interval=60, registry=registry, id="tick")(lambda **_: events.append(cluster.now.minute))
    cluster.apply(make.node("a"))

    program = cluster.start(operator(registry=registry))
    cluster.advance("10m1s")
    program.stop()

    assert events == ["startup", *range(11), "cleanup"]
    assert not program.is_running


def test_a_plain_daemon_lets_its_object_go_at_once(cluster):
    registry = kopf.OperatorRegistry()
    kopf.daemon("nodes", registry=registry, id="idle")(lambda stopped, **_: stopped.wait() and None)
    cluster.apply(make.node("a"))
    cluster.start(operator(registry=registry))
    cluster.advance(1)

    cluster.delete("Node", "a")
    assert cluster.list("Node")
    cluster.advance(0.5)  # Older releases of kopf gather events for 0.1 s.
    assert not cluster.list("Node")


def test_a_peer_takes_over_when_the_other_is_killed(cluster, project):
    cluster.apply(PEERING)
    strong, weak = (
        cluster.start(operator("counting.operator", priority=priority), name=name)
        for name, priority in (("strong", 100), ("weak", 1))
    )
    cluster.advance("2m")
    assert counted(cluster, "a") == "1"
    weak.actions.where("api.patch", kind="ConfigMap").assert_none()

    strong.kill()
    assert counted(cluster, "b") is None
    cluster.advance("2m")
    assert cluster.get("ConfigMap", "b")["data"] == {"number": "1"}


def test_a_failed_tests_report_has_the_handlers_exception_at_its_virtual_time(tmp_path):
    suite = run_suite(
        tmp_path,
        python=None,
        broken="""
        import kopf

        @kopf.on.create("nodes", backoff=600)
        def greet(spec, **_):
            return spec["greeting"]
        """,
        test_broken="""
        from harness import make
        from harness.kopf import operator

        def test_it(cluster):
            cluster.apply(make.node("a"))
            cluster.start(operator("broken.py"))
            cluster.advance("15m")
            assert False
        """,
    )
    assert re.search(r"\+(10m|600)\S*  broken  ERROR kopf.objects: Handler 'greet' failed with an", suite.output)
    assert 'return spec["greeting"]' in suite.output


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([], {}, TypeError, "takes the files or modules"),
        (["counting/handler.py"], {}, FileNotFoundError, 'did you mean "handlers.py"'),
        (["countin"], {}, ModuleNotFoundError, 'no module "countin"'),
        (["counting/"], {}, IsADirectoryError, "is a folder"),
        (["counting"], {"cluster_wide": True}, TypeError, 'did you mean "clusterwide"'),
        (["counting"], {"namespaces": "default"}, TypeError, "takes a list"),
    ],
)
def test_mistakes(project, monkeypatch, arguments, options, error, message):
    monkeypatch.chdir(project.parent)
    with pytest.raises(error, match=message):
        operator(*arguments, **options)
