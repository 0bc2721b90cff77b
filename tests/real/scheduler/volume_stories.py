"""Stories about claims that wait for their first consumer, and about CSI limits. They play the volume controller."""

from tests.real.scheduler.pod_stories import no_wait, node, probe
from tests.scheduler.helpers import HOSTNAME, ZONE
from tests.scheduler.storage import DRIVER, claim, storage, storage_class, user, volume

NODES = [f"node-{number}" for number in range(4)]
_BOUND = {"pv.kubernetes.io/bind-completed": "yes"}
_FITS_NOWHERE = [{"maxSkew": 1, "topologyKey": "missing", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}]
"""Checked after the volumes, so the message tells of every node what the volume plugins said, and nothing is bound."""


def ask_every_node(stage, claims, volumes=()):
    for index, name in enumerate(NODES):
        spec = {"nodeSelector": {HOSTNAME: name}, "topologySpreadConstraints": _FITS_NOWHERE}
        probe(stage, user(f"probe-{len(stage.steps)}-{index}", claims, volumes, **spec))


def first_consumer(stage, rng):
    zones = [f"zone-{number}" for number in rng.sample(range(3), 2)]
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": zones}]}]
    reports = [_capacity(rng, number) for number in range(3)]
    volumes = [_local_volume(rng, index, size) for index, size in enumerate(rng.sample(range(1, 20), 10))]
    claims = [_random_claim(rng, index, size) for index, size in enumerate(rng.sample(range(1, 11), 7))]
    stage.create(
        *map(node, range(len(NODES))),
        storage_class("local", "kubernetes.io/no-provisioner"),
        storage_class("zonal", allowedTopologies=topologies),
        storage("CSIDriver", DRIVER, spec={"storageCapacity": rng.random() < 0.6}),
        *reports,
        *volumes,
        *claims,
    )
    for index, one in enumerate(volumes):
        phase = {"status": {"phase": "Available" if index else "Released"}}
        stage.patch("PersistentVolume", one["metadata"]["name"], phase, no_wait if one is not volumes[-1] else None)
    for index, names in enumerate([["claim-0"], ["claim-1", "claim-2"], ["claim-3", "claim-4"], ["claim-5"]]):
        ask_every_node(stage, names)
        stage.create(user(f"user-{index}", names))
        ask_every_node(stage, [names[0], "claim-6"])
        if stage.state[f"Pod/user-{index}"]:
            stage.delete("Pod", f"user-{index}")
            continue
        for name in names:
            _bind(stage, name)


def _capacity(rng, number):
    report = storage("CSIStorageCapacity", f"zone-{number}", storageClassName="zonal")
    report["metadata"]["namespace"] = "default"
    size = {rng.choice(["capacity", "maximumVolumeSize"]): f"{rng.randrange(2, 14)}Gi"}
    return report | size | {"nodeTopology": {"matchLabels": {ZONE: f"zone-{number}"}}}


def _local_volume(rng, index, size):
    where = rng.choice([(HOSTNAME, rng.choice(NODES)), (HOSTNAME, rng.choice(NODES)), (ZONE, "zone-0")])
    oddities = [{"volumeMode": "Block"}, {"accessModes": ["ReadOnlyMany"]}]
    oddities += [{"claimRef": {"namespace": "default", "name": f"claim-{index % 7}"}}] if index < 7 else []
    spec = rng.choice(oddities) if rng.random() < 0.3 else {}
    class_name = "local" if rng.random() < 0.8 else "zonal"
    return volume(f"volume-{index}", class_name, size, where, {"speed": rng.choice(["fast", "slow"])}, **spec)


def _random_claim(rng, index, size):
    spec = {"selector": {"matchLabels": {"speed": "fast"}}} if rng.random() < 0.2 else {}
    return claim(f"claim-{index}", rng.choice(["local", "zonal"]), size, **spec)


def _bind(stage, name):
    """Do what the scheduler asked for, as the volume controller and a provisioner would."""
    chosen = [key.partition("/")[2] for key, facts in stage.state.items() if facts.get("claim") == name]
    if selected := stage.state[f"PersistentVolumeClaim/{name}"].get("selected"):
        chosen = [f"made-for-{name}"]
        reference = {"namespace": "default", "name": name}
        stage.create(volume(chosen[0], "zonal", where=(HOSTNAME, selected), claimRef=reference), until=no_wait)
    if chosen:
        patch = {"metadata": {"annotations": _BOUND}, "spec": {"volumeName": chosen[-1]}}
        # The real scheduler looks once a second whether the claims are bound.
        stage.patch("PersistentVolumeClaim", name, patch, patience=1.3)


def attach_limits(stage, rng):
    names = [f"claim-{index}" for index in range(9)]
    csi_nodes = [
        storage("CSINode", name, spec={"drivers": [{"name": DRIVER, "nodeID": name, **_limit(rng)}]})
        for name in NODES[:-1]
    ]
    spec = {"attacher": DRIVER, "nodeName": rng.choice(NODES[:-1]), "source": {"persistentVolumeName": "of-claim-6"}}
    stage.create(
        *map(node, range(len(NODES))),
        *csi_nodes,
        storage_class("zonal"),
        storage("VolumeAttachment", "lingering", spec=spec),
        *(volume(f"of-{name}", "zonal") for name in names[:7]),
        *(claim(name, "zonal", annotations=_BOUND, volumeName=f"of-{name}") for name in names[:7]),
        *(claim(name, "zonal") for name in names[7:]),
        *(user(f"placed-{index}", rng.sample(names, 2), on=rng.choice(NODES[:-1])) for index in range(3)),
    )
    for _ in range(5):
        ask_every_node(stage, rng.sample(names, rng.randint(1, 2)))
    stage.create(user("patient", rng.sample(names[:7], 2), nodeSelector={HOSTNAME: rng.choice(NODES[:-1])}))
    for index in range(3):
        stage.delete("Pod", f"placed-{index}")
    stage.delete("VolumeAttachment", "lingering")


def _limit(rng):
    return {"allocatable": {"count": rng.randint(1, 4)}} if rng.random() < 0.9 else {}


def bad_claims(stage, rng):
    disks = [
        {"name": "disk", "gcePersistentDisk": {"pdName": "a", "readOnly": rng.random() < 0.5}},
        {"name": "disk", "awsElasticBlockStore": {"volumeID": "a", "readOnly": True}},
        {"name": "disk", "iscsi": {"targetPortal": "a", "iqn": "iqn.2025-01.com.example:a", "lun": 0}},
    ]
    claims = [
        claim("immediate", "immediate"),
        claim("classless", "unknown"),
        claim("dangling", "zonal", annotations=_BOUND, volumeName="gone"),
        claim("lost", "zonal", annotations=_BOUND, volumeName="lost"),
        claim("half-bound", "zonal", volumeName="gone"),
        claim("spoken-for", "zonal", annotations={"volume.kubernetes.io/selected-node": rng.choice(NODES)}),
        claim("probe-scratch", "zonal"),
    ]
    stage.create(
        *map(node, range(len(NODES))),
        storage_class("zonal"),
        storage_class("immediate", mode="Immediate"),
        *claims,
        *(user(f"placed-{index}", [], [disk], on=rng.choice(NODES)) for index, disk in enumerate(disks)),
    )
    stage.patch("PersistentVolumeClaim", "lost", {"status": {"phase": "Lost"}})
    for one in claims:
        name = one["metadata"]["name"]
        probe(stage, user(f"user-of-{name}", [name], topologySpreadConstraints=_FITS_NOWHERE))
    for disk in disks:
        ask_every_node(stage, [], [disk])
    scratch = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claims[-1]["spec"]}}}
    for name in ("probe", "unclaimed"):
        probe(stage, user(name, [], [scratch]))
    stage.create(user("let-down", ["probe-scratch"]))
    dropped = {"metadata": {"annotations": {"volume.kubernetes.io/selected-node": None}}}
    stage.patch("PersistentVolumeClaim", "probe-scratch", dropped, lambda state: state["Pod/let-down"])
