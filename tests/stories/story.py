"""A seeded random story: workloads, faults, broken nodes, forks and extensions, through the public API alone."""

import hashlib
import json
import random
import tempfile
from pathlib import Path

from harness import ApiError, Cluster, DrainError, LostResponse, NotFound, PluginError, make
from tests.stories.invariants import KINDS, OFFERS, WORKLOADS, check_rest, check_safety, is_ready, leaving, need, owner

EXTENSIONS = ("PlacementPolicy", "Selector")
ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
ACTORS = [
    "deployment-controller",
    "replicaset-controller",
    "statefulset-controller",
    "daemonset-controller",
    "job-controller",
    "cronjob-controller",
    "garbage-collector",
    "namespace-controller",
    "disruption-controller",
    "endpoint*",
    "persistentvolume-controller",
    "scheduler",
    "agent",
    "offers",
    "descheduler",
    "node-*",
    "taint-*",
    "resourcequota-controller",
    "*-controller",
    "*-controller",
]
STRATEGIES = (
    ("balance", "RemoveDuplicates", {}),
    ("balance", "RemovePodsViolatingTopologySpreadConstraint", {}),
    ("balance", "LowNodeUtilization", {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}),
    ("balance", "HighNodeUtilization", {"thresholds": {"cpu": 25}}),
    ("deschedule", "PodLifeTime", {"maxPodLifeTimeSeconds": 600}),
    ("deschedule", "RemovePodsViolatingNodeTaints", {}),
    ("deschedule", "RemovePodsViolatingInterPodAntiAffinity", {}),
    ("deschedule", "RemoveFailedPods", {"minPodLifetimeSeconds": 1}),
    ("deschedule", "RemovePodsHavingTooManyRestarts", {"podRestartThreshold": 2}),
)


class Story:
    """One seed's cluster, and the steps that may happen to it."""

    def __init__(self, seed, verbose=False):
        self.random = random.Random(seed)
        self.cluster = Cluster(seed=seed if seed % 3 else 0)
        self.verbose = verbose
        self.count = 0
        self.told = []
        self.scripts = []
        self.extensions = []
        self.interval = None
        self.script_images(self.cluster)
        self.cluster.apply(
            make.priority_class("high", 1000),
            make.priority_class("low", -5),
            [
                {
                    "apiVersion": "storage.k8s.io/v1",
                    "kind": "StorageClass",
                    "metadata": {"name": name},
                    "provisioner": "csi.example.com",
                    "volumeBindingMode": mode,
                }
                for name, mode in (("now", "Immediate"), ("late", "WaitForFirstConsumer"))
            ],
        )
        for _ in range(self.random.randint(2, 6)):
            self.add_node()

    @staticmethod
    def script_images(cluster):
        cluster.image("slow:*", starts_in=7, ready_after=11, stops_in=9)
        cluster.image("task:*", runs_for=45)
        cluster.image("crash:*", runs_for=20, exit_code=1)
        cluster.image("missing:*", pull_error=True)

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def chance(self, p):
        return self.random.random() < p

    def one(self, *kinds):
        found = [obj for kind in kinds for obj in self.cluster.list(kind)]
        return self.random.choice(found) if found else None

    def namespace(self):
        live = [n.name for n in self.cluster.list("Namespace") if not n.name.startswith("kube-") and not leaving(n)]
        return self.random.choice(live)

    def everything(self, cluster=None):
        return [obj for kind in (*KINDS, *self.extensions) for obj in (cluster or self.cluster).list(kind)]

    # Steps. Each returns what it did.

    def add_node(self):
        r = self.random
        node = make.node(
            self.name("n"),
            cpu=r.choice([2, 4, 8]),
            pods=r.choice([8, 20, 110]),
            zone=r.choice("abc"),
            labels={"capacity": r.choice(["spot", "regular"])},
            annotations={OFFERS + "port-ranges": "31000-31009"},
        )
        self.cluster.apply(node)
        return node["metadata"]["name"]

    def add_namespace(self):
        name = self.name("ns")
        self.cluster.apply(make.namespace(name))
        if self.chance(0.3):
            self.cluster.apply(
                {
                    "apiVersion": "v1",
                    "kind": "ResourceQuota",
                    "metadata": {"name": "q", "namespace": name},
                    "spec": {"hard": {"pods": "6"}},
                }
            )
        return name

    def add_workload(self):
        r, name = self.random, self.name("w")
        kind = r.choice((*WORKLOADS, "Deployment", "StatefulSet", "Pod"))
        batch = kind in ("Job", "CronJob")
        options = {
            "namespace": self.namespace(),
            "cpu": r.choice(["100m", "500m", "1", "2"]),
            "spec": {},
            "image": r.choice(["app:1", "task:1", "task:1", "crash:1"] if batch else ["app:1", "app:1", "slow:1"]),
            "labels": {"tier": r.choice("xy")},
            "priority_class": r.choice([None, None, "high", "low"]),
        }
        twist = r.choice(["", "", "", "anti", "spread", "port", "offers", "selector", "init"])
        self.vary_pods(name, twist, options)
        size = r.randint(1, 6)
        manifest = {
            "Deployment": lambda: make.deployment(name, size, **options),
            "StatefulSet": lambda: make.stateful_set(name, size, **options),
            "ReplicaSet": lambda: make.replica_set(name, size, **options),
            "DaemonSet": lambda: make.daemon_set(name, **options),
            "Job": lambda: make.job(name, size, r.randint(1, 3), **options),
            "CronJob": lambda: make.cron_job(name, "*/20 * * * *", **options),
            "Pod": lambda: make.pod(name, **options),
        }[kind]()
        self.vary_workload(kind, twist, manifest["spec"])
        extras = []
        if self.chance(0.4):
            extras.append(make.service(name, namespace=options["namespace"]))
            extras[0]["spec"]["type"] = r.choice(["ClusterIP", "NodePort"])
        if kind in ("Deployment", "StatefulSet") and self.chance(0.4):
            extras.append(make.disruption_budget(name, max_unavailable=1, namespace=options["namespace"]))
        self.cluster.apply(manifest, extras)
        return f"{kind} {options['namespace']}/{name} {twist} x{size}"

    def vary_pods(self, name, twist, options):
        r = self.random
        spec = options["spec"]
        selector = {"matchLabels": {"app": name}}
        if twist == "anti":
            term = {"labelSelector": selector, "topologyKey": HOST}
            spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        elif twist == "spread":
            spec["topologySpreadConstraints"] = [
                {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
            ]
        elif twist == "port":
            port = r.choice([8000, 8001])
            spec["containers"] = [
                {
                    "name": "main",
                    "image": options.pop("image"),
                    "ports": [{"containerPort": port, "hostPort": port}],
                    "resources": {"requests": {"cpu": options.pop("cpu")}},
                }
            ]
        elif twist == "offers":
            spec["schedulerName"] = "offers"
            options["annotations"] = {
                OFFERS + "ports": str(r.randint(0, 3)),
                OFFERS + "type": r.choice(["batch", "stateless"]),
            }
        elif twist == "selector":
            options["node_selector"] = {"capacity": "spot"}
        elif twist == "init":
            spec["initContainers"] = [
                {"name": "init", "image": "task:1"},
                {"name": "side", "image": "slow:1", "restartPolicy": "Always"},
            ]

    def vary_workload(self, kind, twist, body):
        r = self.random
        if kind == "StatefulSet":
            body["podManagementPolicy"] = r.choice(["OrderedReady", "Parallel"])
            if twist != "offers" and self.chance(0.6):
                body["volumeClaimTemplates"] = [
                    {
                        "metadata": {"name": "data"},
                        "spec": {
                            "storageClassName": r.choice(["now", "late"]),
                            "accessModes": ["ReadWriteOnce"],
                            "resources": {"requests": {"storage": "1Gi"}},
                        },
                    }
                ]
                body["persistentVolumeClaimRetentionPolicy"] = {
                    k: r.choice(["Retain", "Delete"]) for k in ("whenDeleted", "whenScaled")
                }
        elif kind == "Deployment" and self.chance(0.3):
            body["strategy"] = {"type": "Recreate"}
        elif kind == "DaemonSet" and self.chance(0.3):
            body["updateStrategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
        elif kind == "Job":
            body["completionMode"] = r.choice(["Indexed", "NonIndexed"])
            if self.chance(0.3):
                body["ttlSecondsAfterFinished"] = 100
        elif kind == "CronJob":
            body["concurrencyPolicy"] = r.choice(["Forbid", "Replace"])
        if kind in WORKLOADS[:4] and self.chance(0.2):
            body["minReadySeconds"] = 10

    def scale(self):
        if (obj := self.one("Deployment", "StatefulSet")) is not None:
            self.cluster.patch(
                obj.kind, obj.name, {"spec": {"replicas": (n := self.random.randint(0, 8))}}, obj.namespace
            )
            return f"{obj.name} to {n}"
        return None

    def set_image(self, obj, image):
        containers = obj.to_dict()["spec"]["template"]["spec"]["containers"]
        containers[0]["image"] = image
        self.cluster.patch(
            obj.kind, obj.name, {"spec": {"template": {"spec": {"containers": containers}}}}, obj.namespace
        )

    def roll(self):
        if (obj := self.one("Deployment", "StatefulSet", "DaemonSet")) is not None:
            image = self.random.choice(["app", "app", "slow", "crash", "missing"]) + f":{self.random.randint(1, 3)}"
            self.set_image(obj, image)
            return f"{obj.name} to {image}"
        return None

    def delete(self):
        kinds = self.random.choice(
            [("Pod",), ("Pod",), WORKLOADS, WORKLOADS, ("Node",), ("Namespace",), ("Service", "PersistentVolumeClaim")]
        )
        obj = self.one(*kinds)
        if obj is None or obj.name == "default" or obj.name.startswith("kube"):
            return None
        propagation = self.random.choice(["Background", "Background", "Foreground", "Orphan"])
        self.cluster.delete(
            obj.kind,
            obj.name,
            obj.namespace or "default",
            propagation=propagation,
            grace_period=self.random.choice([None, None, 0]),
        )
        return f"{obj.kind} {obj.name} {propagation}"

    def hurt_node(self):
        if (obj := self.one("Node")) is None:
            return None
        node = self.cluster.node(obj.name)
        verb = self.random.choice(
            [
                "fail",
                "fail",
                "recover",
                "recover",
                "reboot",
                "restart_agent",
                "cordon",
                "uncordon",
                "pressure",
                "drain",
                "drain",
                "taint",
            ]
        )
        if verb == "pressure":
            node.pressure(self.random.choice(["memory", "disk"]), evict=1)
        elif verb == "drain":
            node.drain(timeout="1m", force=True)
        elif verb == "taint":
            taint = {"key": "story", "effect": self.random.choice(["NoSchedule", "NoExecute"])}
            others = [t for t in obj.to_dict()["spec"].get("taints", []) if t["key"] != "story"]
            self.cluster.patch("Node", obj.name, {"spec": {"taints": [*others, taint]}})
        else:
            try:
                getattr(node, verb)()
            except (ValueError, RuntimeError) as error:
                if "fail" not in str(error):  # A failed node refuses some verbs, and says so.
                    raise
        return f"{verb} {obj.name}"

    def crash(self):
        pod = self.one("Pod")
        if pod is not None and is_ready(pod) and not leaving(pod):
            try:
                self.cluster.pod(pod.name, pod.namespace).crash()
            except (ValueError, RuntimeError) as error:
                if "running" not in str(error) and "out of reach" not in str(error):
                    raise
            return pod.name
        return None

    def fault(self):
        r = self.random
        common = {"skip": r.randint(0, 3), "times": r.choice([1, 2, 5, 20]), "optional": True}
        what = r.choice(["api", "api", "api", "api", "scheduler", "agent", "offers"])
        if what == "api":
            point = "api." + r.choice(["create", "create", "update", "patch", "delete", "bind", "evict", "*", "*"])
            how = {
                "raises": r.choice([ApiError(500), ApiError(409), ApiError(429), LostResponse(), LostResponse()]),
                "actor": r.choice(ACTORS),
            }
        elif what == "scheduler":
            point = "scheduler." + r.choice(["filter", "reserve", "permit", "pre_bind", "bind"])
            how = {"raises": PluginError("scripted")}
        else:
            point = r.choice(
                ["agent.command", "agent.write_unit", "agent.*"]
                if what == "agent"
                else ["offers.place", "offers.acquire", "offers.release"]
            )
            how = {"raises": PluginError("scripted")}
        self.scripts.append(self.cluster.react(point, **common, **how))
        return f"{point} {how} {common}"

    def policy(self):
        point, name, args = self.random.choice(STRATEGIES)
        return {
            "apiVersion": "descheduler/v1alpha2",
            "kind": "DeschedulerPolicy",
            "profiles": [
                {"name": "p", "pluginConfig": [{"name": name, "args": args}], "plugins": {point: {"enabled": [name]}}}
            ],
        }

    def deschedule(self):
        policy, how = self.policy(), self.random.choice(["once", "once", "every", "what_if"])
        if how == "once":
            self.cluster.deschedule(policy)
        elif how == "every":
            self.interval = self.cluster.deschedule_every("3m", policy)
        else:
            before = self.everything()
            self.cluster.what_if(policy, cycles=3)
            need(before == self.everything(), "what_if changed the cluster")
        return f"{how} {policy['profiles'][0]['pluginConfig']}"

    def extend(self):
        r, selector = self.random, {"matchLabels": {"tier": self.random.choice("xy")}}
        kind = r.choice(EXTENSIONS)
        metadata = {"name": self.name("e"), "namespace": self.namespace()}
        if kind == "PlacementPolicy":
            spec = {
                "enforcementMode": r.choice(["Strict", "BestEffort"]),
                "podSelector": selector,
                "nodeSelector": {"matchLabels": {"capacity": "spot"}},
                "policy": {"action": r.choice(["Must", "MustNot"]), "targetSize": r.choice(["40%", 2])},
            }
            self.cluster.apply(
                {
                    "apiVersion": "placement-policy.scheduling.x-k8s.io/v1alpha1",
                    "kind": kind,
                    "metadata": metadata,
                    "spec": spec,
                }
            )
        else:
            spec = {
                "objectLabels": selector,
                "policy": {r.choice(["fair", "normalNodePrefer", "virtualNodeOnly"]): {}},
                "effect": {"labels": {"billing": "s"}},
            }
            self.cluster.apply(
                make.virtual_node(self.name("v"), vendor="aliyun"),
                {"apiVersion": "eci.aliyun.com/v1", "kind": kind, "metadata": metadata, "spec": spec},
            )
        if kind not in self.extensions:
            self.extensions.append(kind)
        return f"{kind} {spec}"

    def wait(self):
        self.cluster.advance(length := self.random.choice([0, 0.01, 1, 5, 30, 60, 400]))
        return f"{length}s"

    def fork(self):
        twin = self.cluster.fork()
        ours, theirs = self.everything(), self.everything(twin)
        differing = [f"{obj.kind} {obj.namespace}/{obj.name}" for obj in theirs if obj not in ours]
        need(ours == theirs and twin.now == self.cluster.now, f"a fork differs from its original: {differing[:3]}")
        if self.interval is None and self.chance(0.4):
            self.cluster.close()
            self.cluster, self.scripts = twin, []
            return "and go on in the fork"
        before = self.everything()
        twin.advance(100)
        self.check_safety(twin)
        twin.close()
        need(before == self.everything(), "running a fork changed its original")
        return None

    def restored(self):
        other = Cluster(start=self.cluster.now)
        self.script_images(other)
        other.load(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": [obj.to_dict() for obj in self.everything()]})
        )
        return other

    def reload(self):
        other = self.restored()
        other.advance(100)
        self.check_safety(other)
        other.close()

    def refused_write(self):
        before = self.everything()
        bad = make.deployment(self.name("bad"), namespace=self.namespace())
        bad["spec"]["replicas"] = -1
        try:
            self.cluster.apply(
                make.namespace(self.name("lost")), make.service(self.name("lost")), make.node(self.name("lost")), bad
            )
        except ApiError:
            need(before == self.everything(), "a failed apply stored something")
        else:
            need(False, "replicas -1 was stored")

    # Invariants.

    def check_safety(self, cluster):
        check_safety(cluster, self.everything(cluster))

    def heal(self):
        cluster = self.cluster
        for script in self.scripts:
            script.remove()
        if self.interval is not None:
            self.interval.stop()
        for node in cluster.list("Node"):
            cluster.node(node.name).recover()
            cluster.node(node.name).uncordon()
            taints = [
                t for t in cluster.get("Node", node.name).to_dict()["spec"].get("taints", []) if t["key"] != "story"
            ]
            cluster.patch("Node", node.name, {"spec": {"taints": taints}})
        for kind in WORKLOADS[:3]:
            for obj in cluster.list(kind):
                if not leaving(obj):
                    self.set_image(obj, "app:9")
        for obj in cluster.list("CronJob"):
            cluster.patch("CronJob", obj.name, {"spec": {"suspend": True}}, obj.namespace)
        cluster.advance("1h")
        for pod in cluster.list("Pod"):  # A StatefulSet waits for ever on a broken pod, as the real one does.
            if owner(pod).get("kind") == "StatefulSet" and not is_ready(pod):
                cluster.delete("Pod", pod.name, pod.namespace)
        cluster.advance("4h")

    def check_rest(self):
        cluster = self.cluster
        check_rest(cluster, self.everything())
        for label, other in (("fork", cluster.fork()), ("loaded dump", self.restored())):
            other.advance("10m")
            places = [
                {(p.namespace, p.name): p["spec"].get("nodeName") for p in c.list("Pod")} for c in (cluster, other)
            ]
            other.close()
            need(
                places[0] == places[1],
                f"a {label} at rest moved pods: {sorted(set(places[0].items()) ^ set(places[1].items()), key=str)[:4]}",
            )

    def run(self, steps):
        menu = (
            [self.add_workload] * 5
            + [self.wait] * 6
            + [self.delete, self.hurt_node, self.fault] * 3
            + [self.scale, self.roll] * 2
        )
        menu += [self.add_node, self.add_namespace, self.crash, self.deschedule, self.fork]
        menu += [step for step in (self.extend, self.reload, self.refused_write) if self.chance(0.5)]
        for _ in range(steps):
            step = self.random.choice(menu)
            try:
                detail = step()
            except (DrainError, NotFound) as error:
                detail = type(error).__name__
            except ApiError as error:
                need("quota" in str(error), f"refused: {error}")
                detail = "over quota"
            settles = self.chance(0.7)
            self.told.append(
                f"{self.cluster.now:%H:%M:%S} {step.__name__} {detail or ''}{'' if settles else ' (no settle)'}"
            )
            if self.verbose:
                print(self.told[-1])
            if settles:
                self.cluster.settle()
            self.check_safety(self.cluster)
        self.heal()
        self.check_safety(self.cluster)
        self.check_rest()

    def digest(self):
        with tempfile.TemporaryDirectory() as folder:
            self.cluster.save_actions(path := Path(folder, "log"))
            return hashlib.sha256(
                path.read_bytes() + json.dumps([obj.to_dict() for obj in self.everything()]).encode()
            ).hexdigest()[:16]
