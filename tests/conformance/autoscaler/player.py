"""Plays one story. Only the autoscaler runs, so the player stands in for the workload's controller and the kubelets.

Steps happen halfway between two syncs, and a snapshot is taken after each sync, so that no answer hangs on a race.
"""

from datetime import timedelta

from harness import make
from harness.core.clock import format_time

LONG_AGO = 3600


class Player:
    """`side` is a cluster, real or not, seen through one namespace."""

    def __init__(self, side, story):
        self.side = side
        self.story = story
        self.pods = []
        self.new_pods = {}

    def begin(self):
        workload = make.stateful_set if self.story.kind == "StatefulSet" else make.deployment
        self.side.create(workload("web", self.story.replicas, namespace=self.side.namespace))
        self.follow_replicas(age=LONG_AGO)
        self.act(0)
        self.autoscaler("web")

    def act(self, sync):
        for name, arguments in self.story.steps.get(sync, ()):
            getattr(self, name)(**arguments)

    def follow_replicas(self, **state):
        wanted = self.side.get(self.story.kind, "web")["spec"]["replicas"]
        if wanted != len(self.pods):
            self.side.patch(self.story.kind, "web", {"status": {"replicas": wanted}})
        while len(self.pods) > wanted:
            self.side.delete("Pod", self.pods.pop())
        while len(self.pods) < wanted:
            self.pods.append(f"web-{len(self.pods)}")
            self.add_pod(self.pods[-1], **state, **self.new_pods)

    def snapshot(self):
        status = self.side.get("HorizontalPodAutoscaler", "web").get("status", {})
        conditions = status.get("conditions", ())
        return {
            "replicas": self.side.get(self.story.kind, "web")["spec"]["replicas"],
            "current": status.get("currentReplicas", 0),
            "desired": status.get("desiredReplicas", 0),
            "has_scaled": "lastScaleTime" in status,
            "metrics": status.get("currentMetrics") or [],
            "conditions": [[it["type"], it["status"], it["reason"], it["message"]] for it in conditions],
        }

    def events(self):
        own = [it for it in self.side.events() if it["involvedObject"]["name"] == "web"]
        return sorted({(it["type"], it["reason"], it["message"]) for it in own})

    # The steps of stories.

    def autoscaler(self, name):
        target = {"apiVersion": "apps/v1", "kind": self.story.kind, "name": "web"}
        spec = {"scaleTargetRef": target, "maxReplicas": 10, "metrics": self.story.metrics, **self.story.spec}
        metadata = {"name": name, "namespace": self.side.namespace}
        self.side.create(
            {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec}
        )

    def edit(self, **spec):
        self.side.patch("HorizontalPodAutoscaler", "web", {"spec": spec})

    def scale(self, replicas):
        self.side.patch(self.story.kind, "web", {"spec": {"replicas": replicas}})
        self.follow_replicas()

    def demand(self, **totals):
        self.side.demand(**totals)

    def usage(self, image, **amounts):
        self.side.usage(image, **amounts)

    def metric(self, name, value):
        self.side.metric(name, value)

    def pods_start(self, **state):
        self.new_pods = state

    def add_pod(self, name, **state):
        def containers(requests_by_name, **more):
            return [
                {"name": container, "image": f"{container}:{name}", "resources": {"requests": requests}, **more}
                for container, requests in requests_by_name.items()
            ]

        spec = {"containers": containers(self.story.containers), **self.story.pod_spec}
        if self.story.sidecars:
            spec["initContainers"] = containers(self.story.sidecars, restartPolicy="Always")
        self.side.create(make.pod(name, labels={"app": "web"}, namespace=self.side.namespace, spec=spec))
        self.pod(name, **state)

    def terminate(self, name):
        self.side.patch("Pod", name, {"metadata": {"finalizers": ["example.com/hold"]}})
        self.side.delete("Pod", name)

    def pod(self, name, phase="Running", ready=True, running=True, age=0, since=None):
        """Write a pod's status. It started `age` seconds ago, and its readiness last changed `since` seconds ago."""

        def ago(seconds):
            return format_time(self.side.now() - timedelta(seconds=seconds))

        def statuses(names):
            runs = running and phase == "Running"
            waiting = {"running": None, "waiting": {"reason": "CrashLoopBackOff"}}
            state = {"running": {"startedAt": ago(age)}} if runs else waiting
            common = {"image": "app", "imageID": "", "restartCount": 0, "ready": ready, "state": state}
            return [{"name": each, **common} for each in names]

        changed = ago(age if since is None else since)
        status = {
            "phase": phase,
            "startTime": ago(age),
            "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": changed}],
            "containerStatuses": statuses(self.story.containers),
            "initContainerStatuses": statuses(self.story.sidecars),
        }
        self.side.patch("Pod", name, {"status": status})
