"""Charts and overlays, rendered by the real helm and kubectl in REALKUBE_BIN."""

import json
import os

import pytest

import harness
from harness import ManifestError, make

SETTINGS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  motd: {{ required "motd is needed" .Values.motd | toJson }}
  size: {{ .Values.size | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Minor | quote }}
  found: {{ lookup "v1" "Namespace" "" "default" | len | quote }}
"""


@pytest.fixture(autouse=True)
def binaries(monkeypatch):
    monkeypatch.setenv("PATH", os.environ["REALKUBE_BIN"])


@pytest.fixture
def chart(tmp_path):
    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("apiVersion: v2\nname: shop\nversion: 0.1.0\n")
    (tmp_path / "chart/templates/settings.yaml").write_text(SETTINGS)
    return tmp_path / "chart"


def test_a_chart_with_layers_of_values(cluster, chart, tmp_path):
    file = tmp_path / "prod, eu.yaml"
    file.write_text("motd: first\nsize: large\n")
    motd = "$(date); a,b=c \N{ROCKET}"

    cluster.apply(
        make.namespace("prod"), harness.helm(chart, name="shop", namespace="prod", values=[file, {"motd": motd}])
    )

    assert cluster.get("ConfigMap", "shop", "prod")["data"] == {
        "motd": motd,
        "size": "large",
        "kubernetes": "34",
        "found": "0",
    }


def test_a_chart_that_does_not_render(chart):
    with pytest.raises(ManifestError, match=r"settings\.yaml.*motd is needed"):
        harness.helm(chart)


def test_an_overlay(cluster, tmp_path):
    for folder, name in (("base", "web"), ("prod", "worker")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{name}.yaml").write_text(json.dumps(make.deployment(name)))
    (tmp_path / "base/kustomization.yaml").write_text("resources: [web.yaml]\n")
    (tmp_path / "prod/kustomization.yaml").write_text(
        "resources: [../base, worker.yaml]\nreplicas: [{name: worker, count: 5}]\n"
    )

    applied = cluster.apply(harness.kustomize(tmp_path / "prod"))

    assert {obj.name: obj["spec"]["replicas"] for obj in applied} == {"web": 1, "worker": 5}
