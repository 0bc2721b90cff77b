"""`Rollout`: a Deployment and its ReplicaSets during one reconcile, and the writes to those."""

from __future__ import annotations

from harness.api import Api
from harness.controllers.builtin.deployment.status import DeploymentStatus, fenceposts, replicas
from harness.controllers.framework.fields import generation, message_of, omit_empty, status_of
from harness.controllers.framework.templates import content_of, template_hash
from harness.controllers.framework.workload import min_ready_seconds
from harness.core.errors import ApiError, Failure
from harness.model.frozen import merge
from harness.model.objects import Object, as_object, controller_reference, is_terminating

REVISION = "deployment.kubernetes.io/revision"
HISTORY = "deployment.kubernetes.io/revision-history"
DESIRED = "deployment.kubernetes.io/desired-replicas"
MAXIMUM = "deployment.kubernetes.io/max-replicas"
_NOT_COPIED = (
    REVISION,
    HISTORY,
    DESIRED,
    MAXIMUM,
    "kubectl.kubernetes.io/last-applied-configuration",
    "deprecated.deployment.rollback.to",
)
_LONGEST_HISTORY = 2000
_LONGEST_NAME = 253


def number_in(replica_set: Object, annotation: str) -> int | None:
    text = replica_set.annotations.get(annotation, "")
    return int(text) if text.isdecimal() else None


def revision_of(replica_set: Object) -> int:
    return number_in(replica_set, REVISION) or 0


class Rollout:
    """A Deployment with its ReplicaSets, which it keeps current as it writes to them."""

    def __init__(self, api: Api, deployment: Object, replica_sets: list[Object]) -> None:
        self.api = api
        self.deployment = deployment
        self.status = DeploymentStatus(api.clock, deployment)
        self.wanted = replicas(deployment)
        self.surge, self.unavailable = fenceposts(deployment)
        # Many revisions may be made in one virtual second.
        ordered = sorted(
            replica_sets,
            key=lambda each: (each["metadata"].get("creationTimestamp") or "", revision_of(each), each.name),
        )
        self._sets = {each.name: each for each in ordered}
        content = content_of(deployment["spec"]["template"])
        self._new_name = next((each.name for each in ordered if content_of(each["spec"]["template"]) == content), "")

    @property
    def sets(self) -> list[Object]:
        """All its ReplicaSets, the oldest first."""
        return list(self._sets.values())

    @property
    def new(self) -> Object | None:
        """The ReplicaSet with the Deployment's template."""
        return self._sets.get(self._new_name)

    @property
    def old(self) -> list[Object]:
        return [each for name, each in self._sets.items() if name != self._new_name]

    @property
    def active(self) -> list[Object]:
        return [each for each in self._sets.values() if replicas(each)]

    def refresh_new(self) -> None:
        """Give the new ReplicaSet the Deployment's annotations and, after a rollback, the next revision."""
        if (new := self.new) is None:
            return
        annotations = self._copied_annotations()
        revision = self._next_revision()
        if revision_of(new) < revision:
            annotations[REVISION] = str(revision)
            if revision_of(new):
                history = [*filter(None, new.annotations.get(HISTORY, "").split(",")), str(revision_of(new))]
                while len(",".join(history)) > _LONGEST_HISTORY:
                    del history[0]
                annotations[HISTORY] = ",".join(history)
        delay = min_ready_seconds(self.deployment)
        if not annotations.items() <= new.annotations.items() or min_ready_seconds(new) != delay:
            patch = {"metadata": {"annotations": annotations}, "spec": {"minReadySeconds": delay or None}}
            self._sets[new.name] = self.api.update(merge(new, patch))
        if self.status.progressing is None:
            self.status.set_progressing("True", "FoundNewReplicaSet", f'Found new replica set "{new.name}"')

    def create_new(self, size: int) -> None:
        manifest = self._new_manifest(size)
        name = manifest["metadata"]["name"]
        try:
            created = self.api.create(manifest)
        except Failure as failure:
            if isinstance(failure, ApiError) and failure.reason == "AlreadyExists":
                self.status.collisions += 1
            else:
                message = f'Failed to create new replica set "{name}": {message_of(failure)}'
                self.status.set_progressing("False", "ReplicaSetCreateError", message)
                self.api.event(self.deployment, "Warning", "ReplicaSetCreateError", message)
            raise
        self._sets[name] = created
        self._new_name = name
        self._record_scaling(name, 0, size)
        self.status.set_progressing("True", "NewReplicaSetCreated", f'Created new replica set "{name}"')

    def scale(self, replica_set: Object, size: int) -> None:
        """Set its size, and note on it the Deployment's own, by which a later resize is recognised."""
        current = self._sets[replica_set.name]
        sizes = self._size_annotations()
        if replicas(current) != size or not sizes.items() <= current.annotations.items():
            patch = {"metadata": {"annotations": sizes}, "spec": {"replicas": size}}
            self._sets[current.name] = self.api.update(merge(current, patch))
            self._record_scaling(current.name, replicas(current), size)

    def prune_history(self) -> None:
        kept = sorted((each for each in self.old if not is_terminating(each)), key=revision_of)
        for each in kept[: max(len(kept) - self.deployment["spec"].get("revisionHistoryLimit", 10), 0)]:
            status = status_of(each)
            if not (replicas(each) or status.get("replicas") or generation(each) > status.get("observedGeneration", 0)):
                self.api.delete(each)

    def _new_manifest(self, size: int) -> Object:
        deployment = self.deployment
        spec = self.deployment["spec"]
        digest = template_hash(spec["template"], self.status.collisions)
        label = {"pod-template-hash": digest}
        template = merge(spec["template"], {"metadata": {"labels": label}})
        annotations = self._copied_annotations() | self._size_annotations() | {REVISION: str(self._next_revision())}
        metadata = {
            "name": f"{deployment.name[: _LONGEST_NAME - len(digest) - 1]}-{digest}",
            "namespace": deployment.namespace,
            "labels": template["metadata"]["labels"],
            "annotations": annotations,
            "ownerReferences": [controller_reference(deployment)],
        }
        selector = merge(spec["selector"], {"matchLabels": label})
        delay = omit_empty(minReadySeconds=min_ready_seconds(deployment))
        new_spec = {"replicas": size, **delay, "selector": selector, "template": template}
        return as_object({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": new_spec})

    def _next_revision(self) -> int:
        return max(map(revision_of, self.old), default=0) + 1

    def _copied_annotations(self) -> dict[str, str]:
        return {key: value for key, value in self.deployment.annotations.items() if key not in _NOT_COPIED}

    def _size_annotations(self) -> dict[str, str]:
        return {DESIRED: str(self.wanted), MAXIMUM: str(self.wanted + self.surge)}

    def _record_scaling(self, name: str, before: int, after: int) -> None:
        if before == after:
            return
        if after > before:
            message = f"Scaled up replica set {name} from {before} to {after}"
        else:
            message = f"Scaled down replica set {name} from {before} to {after}"
        self.api.event(self.deployment, "Normal", "ScalingReplicaSet", message)
