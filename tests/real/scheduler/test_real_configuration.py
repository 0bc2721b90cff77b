"""A configuration is refused here exactly if kube-scheduler refuses to start with it."""

import json
import subprocess

import pytest

from harness import Cluster, ConfigError
from harness.scheduler.config.configuration import POINTS
from harness.scheduler.plugins import BUILT_IN
from harness.scheduler.profiles.registry import points_of
from tests.real.realkube import RealKube
from tests.scheduler.helpers import PREFERRED, REQUIRED, disabled, enabled, profile, with_args
from tests.scheduler.test_configuration import BAD, HARD, defaults, fit, shape

EVERY_POINT = {
    point: enabled(*(name for name, kind in BUILT_IN.items() if point in points_of(kind))) for point in POINTS
}
BORDERLINE = [
    profile(plugins={"multiPoint": disabled("*"), **EVERY_POINT}),
    profile(plugins={"score": enabled(ImageLocality=-1)}),
    profile(plugins={"multiPoint": enabled("NodePorts", "NodePorts")}),
    profile(plugins={"multiPoint": disabled("EBSLimits")}),
    profile(plugins={"score": enabled("DynamicResources")}),
    profile(plugins={"preFilter": enabled("NodeName")}),
    profile(plugins={"preFilter": enabled("TaintToleration")}),
    profile(plugins={"preScore": enabled("ImageLocality")}),
    profile(schedulerName=""),
    with_args("TaintToleration", anything=1),
    with_args("DynamicResources", filterTimeout="5s"),
    with_args("VolumeBinding", shape=[{"utilization": 0, "score": 0}]),
    with_args("NodeResourcesBalancedAllocation", resources=[{"name": "cpu"}, {"name": "cpu"}]),
    with_args("NodeAffinity", addedAffinity={REQUIRED: {"nodeSelectorTerms": []}}),
    with_args("NodeAffinity", addedAffinity={PREFERRED: [{"weight": 500, "preference": {}}]}),
    fit(),
    fit(resources=[{"name": "cpu"}]),
    fit(type="MostAllocated", resources=[{"name": "cpu"}, {"name": "cpu"}]),
    fit(type="RequestedToCapacityRatio"),
    fit(type="MostAllocated", requestedToCapacityRatio={"shape": []}),
    shape((0, 0)),
    defaults(),
    defaults(HARD | {"minDomains": 0}),
]
CONFIGS = [config for config, _ in BAD] + BORDERLINE


@pytest.fixture(scope="module")
def kube():
    with RealKube() as kube:
        yield kube


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: json.dumps(config)[-110:])
def test_both_accept_or_both_refuse(kube, config, tmp_path):
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    (path := tmp_path / "config.json").write_text(
        json.dumps(header | config | {"clientConnection": {"kubeconfig": str(kube.kubeconfig)}})
    )
    flags = [f"--config={path}", f"--write-config-to={tmp_path / 'out.yaml'}", "--secure-port=0"]
    real = subprocess.run(
        [kube.bin / "kube-scheduler", *flags], capture_output=True, text=True, check=False, timeout=60
    )
    try:
        Cluster(scheduler_config=path)
    except ConfigError as error:
        complaint = str(error)
    else:
        complaint = None
    assert (complaint is None) == (real.returncode == 0), complaint or real.stderr[-300:]
