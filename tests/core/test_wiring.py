import pytest

from harness import Controller, SchedulerPlugin, make


@pytest.mark.parametrize("name", ["deployment/web", "deploy/web", "pod/solo", "default/solo", "solo"])
def test_explain_takes_names_as_kubectl_prints_them(cluster, name):
    cluster.apply(make.node("small", cpu=1), make.node("large"), make.deployment("web", cpu=2), make.pod("solo", cpu=2))
    assert cluster.explain(name).feasible == ["large"]


@pytest.mark.parametrize("base", [Controller, SchedulerPlugin])
def test_installing_a_class_asks_for_an_instance(cluster, base):
    with pytest.raises(TypeError, match=r"write Mine\(\)"):
        cluster.install(type("Mine", (base,), {}))


def test_installing_anything_else_names_the_base_classes(cluster):
    with pytest.raises(TypeError, match="derive from SchedulerPlugin"):
        cluster.install(object())
