"""Dumps leave things out, and come in several forms."""

import json

import pytest

from harness import NotSimulatedWarning, make
from tests.scenario.dumps import database, disks, dump_of


@pytest.fixture
def loaded(cluster):
    """A dump whose pod has a ConfigMap, a Secret and an account that the dump lacks."""
    web = make.deployment("web", spec={"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]})
    web["spec"]["template"]["spec"]["serviceAccountName"] = "web"
    web["spec"]["template"]["spec"]["containers"][0] |= {
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/web"}],
        "env": [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "token", "key": "value"}}}],
    }
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}, "stringData": {"value": "1"}}
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}}
    cluster.load(dump_of(make.nodes(2), make.config_map("settings", {"a": "1"}), secret, account, web))
    return cluster


def phases_after_a_drain(cluster):
    cluster.node(cluster.list("Pod")[0]["spec"]["nodeName"]).drain()
    cluster.advance("1m")
    return [pod["status"]["phase"] for pod in cluster.list("Pod")]


def test_replacements_do_not_wait_for_what_the_dump_left_out(loaded):
    assert phases_after_a_drain(loaded.fork()) == ["Running"]
    assert phases_after_a_drain(loaded) == ["Running"]
    assert loaded.list("Secret") == []


def test_what_is_created_and_deleted_later_is_missing(loaded):
    loaded.apply(make.config_map("settings"))
    loaded.delete("ConfigMap", "settings")

    assert phases_after_a_drain(loaded) == ["Pending"]


def test_the_standard_output_of_cluster_info_dump(command):
    where = "logs for container main of pod default/web"
    log = f'==== START {where} ====\n{{"kind": "log line"}}\nno newline==== END {where} ====\n'
    text = f"{dump_of(make.nodes(1), make.pod('web'))}\n{log}{json.dumps(make.node('later'))}"

    assert json.loads(command("explain", "-", "web", "-o", "json", stdin=text).stdout)["feasible"] == [
        "later",
        "node-0",
    ]


def test_explain_gives_a_stateful_set_its_claims(cluster):
    cluster.apply(make.nodes(3, zones=3), disks("zone-1"))

    assert cluster.explain(database()).feasible == ["node-1"]
    assert cluster.list("pvc") == []


def test_explain_says_what_it_assumes_of_a_claim_that_binds_at_once(cluster):
    cluster.apply(make.nodes(2, zones=2), disks("zone-0", "zone-1", mode="Immediate"))

    with pytest.warns(NotSimulatedWarning, match="every node can reach"):
        assert cluster.explain(database()).feasible == ["node-0", "node-1"]


def test_explain_takes_a_file_with_several_workloads_and_their_classes(command, tmp_path):
    (tmp_path / "dump.json").write_text(dump_of(make.nodes(2, zones=2), make.deployment("web")))
    shop = [database(), disks("zone-1"), make.service("db"), make.deployment("api", cpu=64)]

    answers = json.loads(command("explain", "dump.json", "-", "-o", "json", stdin=json.dumps(shop)).stdout)

    assert {answer["pod"]: answer["feasible"] for answer in answers} == {"default/db": ["node-1"], "default/api": []}
    assert command("explain", "dump.json", "deployment/web").stdout.startswith("default/web goes to one of")
