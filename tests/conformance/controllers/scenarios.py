"""The scenarios. Each is a list of stages, and the two sides are compared at rest after each stage.

A stage is a step or a tuple of steps. No outcome may depend on a race, or on a timer between 12 s and an hour.
"""

from harness import make
from tests.conformance.controllers import manifests as m
from tests.conformance.controllers.steps import (
    behave,
    create,
    delete,
    delete_pods,
    edit,
    patch,
    patch_pods,
    release,
    set_image,
)

D, RS, STS, DS = "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"
PVC, PV, PDB, CM = "PersistentVolumeClaim", "PersistentVolume", "PodDisruptionBudget", "ConfigMap"
HOUR = 3600
LONG_AGO = patch("CronJob", "web", {"status": {"lastScheduleTime": "2020-06-01T00:00:00Z"}})
# A new schedule alone starts nothing, but the next change does.
A_MINUTE_LATER = (edit("CronJob", schedule="1 0 1 1 *"), patch("CronJob", "web", {"metadata": {"labels": {"a": "b"}}}))


def index(number):
    return {"batch.kubernetes.io/job-completion-index": str(number)}


def on_exit(action, *codes):
    return {"rules": [{"action": action, "onExitCodes": {"operator": "In", "values": codes}}]}


def cost(name, amount):
    return patch("Pod", name, {"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": amount}}})


def partition(number):
    return {"type": "RollingUpdate", "rollingUpdate": {"partition": number}}


DEPLOYMENTS = {
    "scale": [create(m.deployment(3)), edit(D, replicas=5), edit(D, replicas=1), edit(D, replicas=0)],
    "roll-and-undo": [create(m.deployment(4)), set_image(D, "app:2"), set_image(D, "app:1"), set_image(D, "app:2")],
    "stuck-then-fixed": [create(m.deployment(8)), set_image(D, "unready"), set_image(D, "app:3")],
    "no-surge": [create(m.deployment(4, strategy=m.rolling(0, 1))), set_image(D, "unready"), set_image(D, "app:1")],
    "none-unavailable": [create(m.deployment(4, strategy=m.rolling(2, 0))), set_image(D, "stuck"), behave("app:2")],
    "both-round-to-zero": [create(m.deployment(3, strategy=m.rolling(0, "10%"))), set_image(D, "unready")],
    "proportional": [
        create(m.deployment(10, strategy=m.rolling(3, 2))),
        set_image(D, "unready"),
        edit(D, replicas=15),
        edit(D, replicas=4),
        edit(D, replicas=0),
    ],
    "unhealthy-old-pods": [create(m.deployment(4, "unready")), set_image(D, "app:2")],
    "rollover": [create(m.deployment(6)), set_image(D, "unready:1"), set_image(D, "unready:2"), set_image(D, "app:2")],
    "recreate": [create(m.deployment(2, strategy={"type": "Recreate"})), set_image(D, "app:2"), edit(D, replicas=3)],
    "recreate-waits": [create(m.deployment(2, "slow", strategy={"type": "Recreate"})), set_image(D, "app:2")],
    "pause": [
        create(m.deployment(2)),
        (edit(D, paused=True), set_image(D, "app:2")),
        edit(D, replicas=3),
        edit(D, paused=False),
    ],
    "born-paused": [create(m.deployment(2, paused=True)), edit(D, paused=False)],
    "history-limit": [create(m.deployment(1, revisionHistoryLimit=1)), *(set_image(D, f"app:{n}") for n in (2, 3, 4))],
    "min-ready": [
        create(m.deployment(2, minReadySeconds=HOUR, progressDeadlineSeconds=2 * HOUR)),
        edit(D, minReadySeconds=2),
    ],
    "deadline": [create(m.deployment(2, "unready", progressDeadlineSeconds=5)), behave("app:1")],
    "no-deadline": [create(m.deployment(2, progressDeadlineSeconds=2**31 - 1)), set_image(D, "app:2")],
    "annotations": [
        create(m.deployment(1)),
        patch(D, "web", {"metadata": {"annotations": {"kubernetes.io/change-cause": "a test"}}}),
        set_image(D, "app:2"),
    ],
    "adopts": [create(m.replica_set(2)), create(m.deployment(3)), set_image(D, "app:2")],
    "orphan-and-return": [create(m.deployment(2)), delete(D, propagation="Orphan"), create(m.deployment(2))],
    "over-quota": [create(m.quota({"pods": "2"})), create(m.deployment(3)), edit(D, replicas=2)],
}

REPLICA_SETS = {
    "replaces": [create(m.replica_set(3)), delete_pods(1), behave("fail:1", 1), edit(RS, replicas=0)],
    "adopts": [create(m.pod("a"), m.pod("b")), create(m.replica_set(3))],
    "releases": [create(m.replica_set(2)), patch_pods({"metadata": {"labels": {"app": "debug"}}}, 1)],
    "removal-order": [
        create(m.pod("a"), m.pod("b", "unready"), m.pod("c", "stuck"), m.pod("d", nodeSelector={"no": "where"})),
        create(m.replica_set(4)),
        *(edit(RS, replicas=count) for count in (3, 2, 1)),
    ],
    "deletion-cost": [
        (create(m.pod("a"), m.pod("b"), m.pod("c")), cost("a", "5"), cost("c", "-5")),
        create(m.replica_set(3)),
        *(edit(RS, replicas=count) for count in (2, 1)),
    ],
    "partly-labelled": [
        create(m.pod("a")),
        create(m.replica_set(2, template={"metadata": {"labels": {"tier": "front"}}})),
    ],
    "replication-controller": [
        create(m.replication_controller(2)),
        edit("ReplicationController", replicas=1),
        delete("ReplicationController"),
    ],
}

STATEFUL_SETS = {
    "ordered": [create(m.stateful_set(3, "unready")), behave("app:1"), behave("app:1"), edit(STS, replicas=1)],
    "parallel": [create(m.stateful_set(3, "unready", podManagementPolicy="Parallel")), edit(STS, replicas=1)],
    "shrinks-from-the-top": [create(m.stateful_set(3, "slow")), edit(STS, replicas=0)],
    "roll-and-undo": [create(m.stateful_set(3)), set_image(STS, "app:2"), set_image(STS, "app:1")],
    "stuck-update": [
        create(m.stateful_set(3)),
        set_image(STS, "unready"),
        set_image(STS, "app:1"),
        delete("Pod", "web-2"),
    ],
    "partition": [
        create(m.stateful_set(3, updateStrategy=partition(2))),
        set_image(STS, "app:2"),
        delete("Pod", "web-0"),
        edit(STS, updateStrategy=partition(0)),
    ],
    "on-delete": [
        create(m.stateful_set(2, updateStrategy={"type": "OnDelete"})),
        set_image(STS, "app:2"),
        delete("Pod", "web-0"),
        delete("Pod", "web-1"),
    ],
    "parallel-update": [
        create(m.stateful_set(3, podManagementPolicy="Parallel")),
        set_image(STS, "unready"),
        set_image(STS, "app:3"),
    ],
    "grows-below-partition": [
        create(m.stateful_set(1, updateStrategy=partition(2))),
        set_image(STS, "app:2"),
        edit(STS, replicas=3),
        edit(STS, replicas=0),
    ],
    "failed-pod": [create(m.stateful_set(2)), behave("fail:1", 1)],
    "start-ordinal": [create(m.stateful_set(2, ordinals={"start": 5})), edit(STS, ordinals={"start": 6})],
    "min-ready": [create(m.stateful_set(2, minReadySeconds=HOUR)), edit(STS, minReadySeconds=1)],
    "history-limit": [
        create(m.stateful_set(1, revisionHistoryLimit=1)),
        *(set_image(STS, f"app:{n}") for n in (2, 3, 4)),
    ],
    "claims-stay": [create(m.with_claims(2)), edit(STS, replicas=1), delete(STS)],
    "claims-go-when-scaled": [create(m.with_claims(2, whenScaled="Delete")), edit(STS, replicas=1), delete(STS)],
    "claims-go-when-deleted": [create(m.with_claims(2, whenDeleted="Delete")), edit(STS, replicas=1), delete(STS)],
    "orphan-and-return": [create(m.stateful_set(2)), delete(STS, propagation="Orphan"), create(m.stateful_set(2))],
}

DAEMON_SETS = {
    "roll-and-undo": [create(m.daemon_set()), set_image(DS, "app:2"), set_image(DS, "app:1")],
    "stuck-update": [create(m.daemon_set()), set_image(DS, "unready"), set_image(DS, "app:3")],
    "by-percent": [create(m.daemon_set(updateStrategy=m.rolling(0, "50%"))), set_image(DS, "unready")],
    "surge": [create(m.daemon_set(updateStrategy=m.rolling(1, 0))), set_image(DS, "unready"), set_image(DS, "app:3")],
    "on-delete": [create(m.daemon_set(updateStrategy={"type": "OnDelete"})), set_image(DS, "app:2"), delete_pods(1)],
    "host-network": [create(m.daemon_set(pod={"hostNetwork": True}))],
    "failed-pod": [create(m.daemon_set()), behave("fail:1", 1)],
    "min-ready": [create(m.daemon_set(minReadySeconds=HOUR)), edit(DS, minReadySeconds=1)],
    "follows-nodes": [
        create(m.private_node("a"), m.daemon_set(pool="$ns")),
        create(m.private_node("b")),
        edit("Node", "$ns-a", taints=[{"key": "other", "effect": "NoSchedule"}]),
        patch("Node", "$ns-b", {"metadata": {"labels": {"pool": "other"}}}),
    ],
}

INDEXED = {"completionMode": "Indexed"}
JOBS = {
    "completes": [create(m.job("succeed", 5, 2))],
    "step-by-step": [create(m.job("app:1", 3, 2)), behave("succeed", 1), behave("succeed", 1), behave("succeed")],
    "work-queue": [create(m.job("app:1", None, 3)), behave("succeed", 1), behave("succeed")],
    "parallelism": [create(m.job("app:1", 5, 3)), edit("Job", parallelism=1), edit("Job", parallelism=0)],
    "backoff-limit": [create(m.job("fail:1", backoffLimit=1))],
    "failure-ends-the-rest": [create(m.job("app:1", 3, 3, backoffLimit=0)), behave("fail:1", 1)],
    "restarts-count": [
        create(m.job("crash:1", backoffLimit=2, template={"spec": {"restartPolicy": "OnFailure"}})),
        behave("crash:2"),
    ],
    "deadline": [create(m.job("app:1", activeDeadlineSeconds=6))],
    "waits-for-its-pods": [create(m.job("slow", 2, 2, backoffLimit=0)), behave("fail:1", 1)],
    "suspend": [
        create(m.job("app:1", 2, 2, suspend=True)),
        *(edit("Job", suspend=flag) for flag in (False, True, False)),
    ],
    "deleted-pod-counts": [create(m.job("slow")), delete_pods()],
    "replaces-only-failed": [create(m.job("slow", podReplacementPolicy="Failed")), delete_pods()],
    "indexed": [
        create(m.job("app:1", 5, 3, **INDEXED)),
        behave("succeed", labels=index(1)),
        (behave("succeed", labels=index(0)), behave("succeed", labels=index(3))),
        behave("succeed"),
    ],
    "limit-per-index": [
        create(m.job("app:1", 2, 2, backoffLimitPerIndex=1, **INDEXED)),
        behave("fail:1", labels=index(0)),
        behave("fail:1", labels=index(0)),
        behave("succeed"),
    ],
    "max-failed-indexes": [
        create(m.job("app:1", 3, 3, backoffLimitPerIndex=0, maxFailedIndexes=1, **INDEXED)),
        *(behave("fail:1", labels=index(number)) for number in (0, 2)),
    ],
    "success-policy": [
        create(m.job("app:1", 3, 3, successPolicy={"rules": [{"succeededIndexes": "0"}]}, **INDEXED)),
        *(behave("succeed", labels=index(number)) for number in (1, 0)),
    ],
    "policy-fails-job": [create(m.job("fail:42", podFailurePolicy=on_exit("FailJob", 42)))],
    "policy-ignores": [create(m.job("app:1", backoffLimit=0, podFailurePolicy=on_exit("Ignore", 3))), behave("fail:3")],
    "policy-fails-index": [
        create(m.job("app:1", 2, 2, backoffLimitPerIndex=5, podFailurePolicy=on_exit("FailIndex", 3), **INDEXED)),
        behave("fail:3", labels=index(1)),
    ],
    "elastic": [
        create(m.job("app:1", 4, 4, **INDEXED)),
        behave("succeed", labels=index(3)),
        edit("Job", completions=2, parallelism=2),
        edit("Job", completions=3, parallelism=3),
    ],
    "managed-elsewhere": [create(m.job("app:1", managedBy="example.com/queue"))],
    "orphans-its-pods": [create(m.job("app:1")), delete("Job", propagation="Orphan")],
    "ttl": [create(m.job("succeed", ttlSecondsAfterFinished=HOUR)), edit("Job", ttlSecondsAfterFinished=1)],
}

CRON_JOBS = {
    "catches-up-once": [create(m.cron_job("app:1")), LONG_AGO, behave("succeed")],
    "time-zone": [(create(m.cron_job("succeed", timeZone="Asia/Kolkata")), LONG_AGO)],
    "new-schedule": [
        (create(m.cron_job("app:1", "0 0 30 2 *")), LONG_AGO),
        edit("CronJob", schedule="0 0 1 1 *"),
        A_MINUTE_LATER,
    ],
    "too-late": [(create(m.cron_job("succeed", startingDeadlineSeconds=60)), LONG_AGO)],
    "suspend": [(create(m.cron_job("succeed", suspend=True)), LONG_AGO), edit("CronJob", suspend=False)],
    "history-limit": [
        (create(m.cron_job("succeed", successfulJobsHistoryLimit=1)), LONG_AGO),
        A_MINUTE_LATER,
    ],
    **{
        policy.lower(): [
            (create(m.cron_job("app:1", concurrencyPolicy=policy)), LONG_AGO),
            A_MINUTE_LATER,
            behave("succeed"),
        ]
        for policy in ("Allow", "Forbid", "Replace")
    },
}

A, B, C = (make.config_map(name) for name in "abc")
COLLECTION = {
    "background": [create(m.deployment(2)), delete(D)],
    "foreground": [create(m.deployment(2, "slow")), delete(D, propagation="Foreground")],
    "blocking": [
        (create(A), create(m.held(B), owners=[(CM, "a")])),
        delete(CM, "a", "Foreground"),
        release(CM, "b"),
    ],
    "not-blocking": [(create(A), create(m.held(B), owners=[(CM, "a")], block=False)), delete(CM, "a", "Foreground")],
    "two-owners": [(create(A, B), create(C, owners=[(CM, "a"), (CM, "b")])), delete(CM, "a"), delete(CM, "b")],
    "dangling": [
        create(m.changed(A, metadata={"ownerReferences": [{"apiVersion": "v1", "kind": CM, "name": "x", "uid": "x"}]})),
    ],
    "custom-resources": [
        (create(m.widget("a")), create(m.widget("b"), owners=[("Widget", "a")]), create(C, owners=[("Widget", "b")])),
        delete("Widget", "a"),
    ],
    "pods-of-a-lost-node": [
        create(m.private_node("a"), m.pod("a", "slow", nodeName="$ns-a"), m.held(m.pod("b", "slow", nodeName="$ns-a"))),
        delete("Node", "$ns-a"),
    ],
}

NAMESPACES = {
    "emptied": [create(m.deployment(2), m.service(), A, m.widget("a")), delete("Namespace", "$ns")],
    "held": [create(m.held(A), B), delete("Namespace", "$ns"), release(CM, "a")],
    "pods-first": [create(m.held(m.pod("a", "stuck")), A), delete("Namespace", "$ns"), release("Pod", "a")],
    "furniture-returns": [(delete("ServiceAccount", "default"), delete(CM, "kube-root-ca.crt"))],
}

BUDGETS = {
    "min-available": [
        create(m.deployment(3), m.budget(minAvailable=2)),
        behave("unready", 1),
        edit(PDB, minAvailable=1),
    ],
    "percent": [create(m.deployment(5), m.budget(minAvailable="50%")), edit(D, replicas=2)],
    "max-unavailable": [create(m.stateful_set(3), m.budget(maxUnavailable="34%")), behave("unready", 1)],
    "mid-rollout": [create(m.deployment(4), m.budget(maxUnavailable=2)), set_image(D, "unready")],
    "bare-pods": [create(m.pod("a"), m.pod("b"), m.budget(minAvailable=1)), edit(PDB, minAvailable="50%")],
    "no-pods": [create(m.budget(minAvailable=1))],
    "not-scalable": [create(m.job("app:1")), create(m.budget(maxUnavailable=1))],
}

NAMED_PORT = [{"name": "main", "image": "app:1", "ports": [{"name": "http", "containerPort": 8080}]}]
SERVICES = {
    "follows-pods": [
        create(m.service()),
        create(m.deployment(2)),
        behave("unready", 1),
        edit(D, replicas=0),
        delete("Service"),
    ],
    "terminating": [create(m.service(), m.pod("a", "slow"), m.pod("b")), delete("Pod", "a")],
    "headless": [create(m.service(clusterIP="None", ports=None), m.stateful_set(2))],
    "publishes-unready": [create(m.service(publishNotReadyAddresses=True), m.pod("a", "unready"))],
    "named-port": [
        create(m.service(ports=[{"name": "web", "port": 80, "targetPort": "http"}]), m.pod("a", containers=NAMED_PORT)),
        create(m.pod("b")),
    ],
    "changes": [
        create(m.service(), m.pod("a")),
        (edit("Service", ports=[{"port": 81}]), patch("Service", "web", {"metadata": {"labels": {"team": "a"}}})),
        edit("Service", trafficDistribution="PreferClose"),
        edit("Service", selector={"app": "other"}),
    ],
    "mirrored": [
        create(m.service(selector=None)),
        create(
            {
                "apiVersion": "v1",
                "kind": "Endpoints",
                "metadata": {"name": "web"},
                "subsets": [{"addresses": [{"ip": "10.0.0.1"}], "ports": [{"port": 80}]}],
            }
        ),
        delete("Service"),
    ],
}

VOLUMES = {
    "smallest-fit": [
        create(*(m.volume(f"v{n}", f"{n}Gi") for n in (1, 3, 5))),
        create(m.claim("a", "2Gi")),
        delete(PVC, "a"),
    ],
    "volume-comes-later": [create(m.claim("a", volumeName="$ns-v")), create(m.volume("v"))],
    "mismatch": [
        create(m.volume("v"), m.claim("a", "2Gi", volumeName="$ns-v"), m.claim("b", accessModes=["ReadWriteMany"]))
    ],
    "reserved": [
        create(m.volume("v"), m.volume("w", "5Gi", claimRef={"namespace": "$ns", "name": "a"})),
        create(m.claim("a")),
    ],
    "first-consumer": [create(m.local_class(), m.volume("v")), create(m.claim("a")), create(m.pod_using("a"))],
    "claim-in-use": [
        create(m.volume("v")),
        create(m.claim("a")),
        create(m.pod_using("a")),
        delete(PVC, "a"),
        delete("Pod", "user"),
    ],
    "volume-in-use": [create(m.volume("v")), create(m.claim("a")), delete(PV, "$ns-v"), delete(PVC, "a")],
    "lost": [create(m.volume("v")), create(m.claim("a")), (delete(PV, "$ns-v"), release(PV, "$ns-v"))],
    "undeletable": [
        create(m.volume("v", persistentVolumeReclaimPolicy="Delete")),
        create(m.claim("a")),
        delete(PVC, "a"),
    ],
    **{
        f"deletes-{name}": [
            create(m.volume("v", persistentVolumeReclaimPolicy="Delete", csi=None, **source)),
            create(m.claim("a")),
            delete(PVC, "a"),
        ]
        for name, source in (("host", {"hostPath": {"path": "/data"}}), ("nfs", {"nfs": {"server": "a", "path": "/"}}))
    },
    "ephemeral": [
        create(
            m.pod("a", volumes=[{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": m.claim("")["spec"]}}}])
        ),
        delete("Pod", "a"),
    ],
}

SMALL = {"cpu": "400m", "memory": "512Mi"}
QUOTAS = {
    "compute": [
        create(m.quota({"requests.cpu": "1", "memory": "1Gi", "limits.memory": "4Gi"})),
        create(*(m.sized_pod(name, SMALL, {"memory": "1Gi"}) for name in "abc"), m.pod("d")),
        behave("succeed", 1),
    ],
    "counts": [
        create(m.quota({"configmaps": "2", "count/deployments.apps": "0", "count/widgets.example.com": "1"})),
        create(A, B, m.deployment(1), m.widget("a"), m.widget("b")),
        delete(CM, "a"),
    ],
    "services": [
        create(m.quota({"services": "5", "services.nodeports": "0", "services.loadbalancers": "1"})),
        create(m.service(type="NodePort"), m.service(selector=None)),
    ],
    "storage": [
        create(m.quota({"requests.storage": "3Gi", "$ns.storageclass.storage.k8s.io/persistentvolumeclaims": "5"})),
        create(m.claim("a", "2Gi"), m.claim("b", "2Gi")),
    ],
    "scopes": [
        create(m.quota({"pods": "1"}, scopes=["BestEffort"])),
        create(m.pod("a"), m.pod("b"), m.sized_pod("c", SMALL)),
    ],
    "comes-later": [
        create(m.sized_pod("a", SMALL), m.sized_pod("b", SMALL)),
        create(m.quota({"cpu": "500m", "pods": "1"})),
    ],
}

FAMILIES = {
    "deployment": DEPLOYMENTS,
    "replicaset": REPLICA_SETS,
    "statefulset": STATEFUL_SETS,
    "daemonset": DAEMON_SETS,
    "job": JOBS,
    "cronjob": CRON_JOBS,
    "gc": COLLECTION,
    "namespace": NAMESPACES,
    "disruption": BUDGETS,
    "endpoints": SERVICES,
    "volume": VOLUMES,
    "quota": QUOTAS,
}
SCENARIOS = {
    f"{family}-{name}": [stage if isinstance(stage, tuple) else (stage,) for stage in stages]
    for family, scenarios in FAMILIES.items()
    for name, stages in scenarios.items()
}
"""By name, which is also the namespace."""
