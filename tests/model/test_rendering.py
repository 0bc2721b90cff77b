"""Charts and overlays, with stand-ins for the binaries. tests/real/test_charts.py has the real ones."""

import json
import sys

import pytest

import harness
from harness import ManifestError, NotSimulatedWarning, make

STAND_IN = """#!{python} -IS
import csv, json, os, sys
files = [next(csv.reader([each[9:]]))[0] for each in sys.argv if each.startswith("--values=")]
seen = dict(arguments=sys.argv[1:], values=[open(file).read() for file in files], environment=dict(os.environ))
seen["kubeconfig"] = json.load(open(os.environ["KUBECONFIG"]))
json.dump(seen, open(sys.argv[0] + ".json", "w"))
print({output!r})
sys.exit({error!r})
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def install(name, *objects, error=None):
        (folder / name).write_text(STAND_IN.format(python=sys.executable, output=json.dumps(objects), error=error))
        (folder / name).chmod(0o755)
        return lambda: json.loads((folder / f"{name}.json").read_text())

    return install


def config_map(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def test_a_chart_gives_what_an_install_would_create(cluster, stand_in):
    hooks = {"setup": "pre-upgrade, pre-install", "cleanup": "pre-delete", "smoke": "test"}
    hooked = [config_map(name, annotations={"helm.sh/hook": hook}) for name, hook in hooks.items()]
    stand_in("helm", config_map("plain"), config_map("placed", namespace="default"), make.node("a"), *hooked)

    applied = cluster.apply(make.namespace("shop"), harness.helm("chart", namespace="shop"))

    assert {obj.name: obj.namespace for obj in applied[1:]} == {
        "plain": "shop",
        "placed": "default",
        "a": "",
        "setup": "shop",
    }


def test_values_reach_helm_as_data_and_in_order(stand_in, tmp_path):
    seen = stand_in("helm", config_map("a"))
    file = tmp_path / 'prod, "eu".yaml'
    file.write_text("replicas: 2\n")

    harness.helm("-chart", name="shop", values=[file, {"motd": "$(date); a,b=c"}])

    assert seen()["values"] == ["replicas: 2\n", '{"motd": "$(date); a,b=c"}']
    assert seen()["arguments"][-3:] == ["--", "shop", "-chart"]


def test_rendering_is_given_no_way_to_a_cluster(stand_in, monkeypatch):
    seen = stand_in("helm", config_map("a"))
    monkeypatch.setenv("HELM_KUBETOKEN", "token")

    harness.helm("chart")

    assert "HELM_KUBETOKEN" not in seen()["environment"]
    assert [each["name"] for each in seen()["kubeconfig"]["clusters"]] == ["none"]


def test_an_overlay_is_built_by_kustomize_or_else_by_kubectl(stand_in, tmp_path):
    (tmp_path / "kustomization.yaml").touch()
    with pytest.raises(ManifestError, match="needs kustomize or kubectl, and neither is on PATH"):
        harness.kustomize(tmp_path)
    for binary, verb in (("kubectl", "kustomize"), ("kustomize", "build")):
        seen = stand_in(binary, config_map(binary))
        assert [each.content for each in harness.kustomize(tmp_path)] == [config_map(binary)]
        assert seen()["arguments"] == [verb, str(tmp_path)]


def test_bad_input_names_its_cause(stand_in, tmp_path):
    with pytest.raises(ManifestError, match="chart: rendering a chart needs helm, which is not on PATH"):
        harness.helm("chart")
    stand_in("helm", error="Error: parse error at (web.yaml:3)")
    with pytest.raises(ManifestError, match=r"helm template chart failed: Error: parse error at \(web.yaml:3\)"):
        harness.helm("chart")
    with pytest.raises(ManifestError, match="charts/absent: no such file or folder in "):
        harness.helm("charts/absent")
    with pytest.raises(ManifestError, match=r"prod\.yaml: no such file of values"):
        harness.helm("chart", values="prod.yaml")
    with pytest.raises(ManifestError, match=r"the folder has no kustomization\.yaml"):
        harness.kustomize(tmp_path)


def test_a_folder_with_a_kustomization_warns_and_names_the_way(cluster, tmp_path):
    (tmp_path / "web.json").write_text(json.dumps(make.deployment("web")))
    (tmp_path / "kustomization.yaml").write_text("resources: [web.json]\nreplicas: [{name: web, count: 5}]\n")

    with pytest.warns(NotSimulatedWarning, match=r"kustomization.yaml is ignored.*harness.kustomize\("):
        cluster.apply(tmp_path)


def test_a_namespace_is_for_the_objects_that_name_none(cluster):
    objects = [make.namespace("shop"), config_map("a"), config_map("b", namespace="default")]

    assert [obj.namespace for obj in cluster.apply(objects, namespace="shop")] == ["", "shop", "default"]
    assert objects[1] == config_map("a")
