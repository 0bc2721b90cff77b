"""What the scheduler does not simulate warns where it could change the outcome, and only there."""

import pytest

from harness import NotSimulatedWarning, make
from tests.scheduler.helpers import alone
from tests.scheduler.storage import claim, storage, storage_class, user, volume

pytestmark = [alone, pytest.mark.filterwarnings("error")]

EBS = "ebs.csi.aws.com"
DISK = {"name": "disk", "awsElasticBlockStore": {"volumeID": "vol-1"}}


def limit_of_one(driver):
    return storage("CSINode", "n", spec={"drivers": [{"name": driver, "nodeID": "n", "allocatable": {"count": 1}}]})


def in_tree_volume():
    manifest = volume("old", "")
    del manifest["spec"]["csi"]
    manifest["spec"]["awsElasticBlockStore"] = DISK["awsElasticBlockStore"]
    return manifest


@pytest.mark.parametrize(
    ("objects", "pod"),
    [
        ([], user("p", [], [DISK])),
        ([storage_class("gp2", "kubernetes.io/aws-ebs"), claim("data", "gp2")], user("p", ["data"])),
        (
            [
                in_tree_volume(),
                claim("data", "", volumeName="old", annotations={"pv.kubernetes.io/bind-completed": "yes"}),
            ],
            user("p", ["data"]),
        ),
        ([storage_class("gp3", EBS), claim("data", "gp3"), user("old", [], [DISK], on="n")], user("p", ["data"])),
    ],
    ids=["inline", "to be provisioned", "bound", "of a neighbour"],
)
def test_an_in_tree_volume_under_an_attach_limit_warns(cluster, objects, pod):
    cluster.apply(make.node("n"), limit_of_one(EBS), objects)
    with pytest.warns(NotSimulatedWarning, match=f"in-tree volume .* attach limit of {EBS}"):
        cluster.explain(pod)


def test_another_drivers_limit_does_not_concern_an_in_tree_volume(cluster):
    cluster.apply(make.node("n"), limit_of_one("other.example.com"))
    assert cluster.explain(user("p", [], [DISK])).feasible == ["n"]
