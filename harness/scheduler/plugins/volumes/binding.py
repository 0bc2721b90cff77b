"""VolumeBinding: a pod goes where its volumes are, or where its unbound claims can get some."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from harness.core.errors import Failure
from harness.core.status import Code
from harness.model.decoding import Count, FieldError
from harness.model.frozen import dig
from harness.model.node_affinity import node_selector_matches
from harness.model.objects import Key, Object, controller_of, is_terminating, key_of
from harness.model.storage import BOUND_BY_CONTROLLER, SELECTED_NODE
from harness.scheduler.framework import NodeInfo, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.plugins.volumes.claims import (
    VolumePlugin,
    claim_names,
    is_bound,
    not_found,
    volume_name,
    waits_for_consumer,
)
from harness.scheduler.plugins.volumes.matching import PROVISION, Prospects, VolumeMatcher, reachable_from

_NAME = "VolumeBinding"
_UNREACHABLE = Status.unresolvable("node(s) didn't match PersistentVolume's node affinity")
_UNMATCHED = Status.unresolvable("node(s) didn't find available persistent volumes to bind")
_CRAMPED = Status.unresolvable("node(s) did not have enough free storage")
_VANISHED = Status.unresolvable("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")


class VolumePlan(NamedTuple):
    """For a pod that has its node: each unbound claim with its volume, or with `None` if one is to be made."""

    node: NodeInfo
    volumes: Sequence[tuple[Object, Object | None]]


@dataclass(frozen=True)
class VolumeBindingArgs:
    bind_timeout_seconds: Count = 600
    shape: Any = None

    def __post_init__(self) -> None:
        if self.shape is not None:
            raise FieldError("shape", "needs the feature gate StorageCapacityScoring, which is off")


class VolumeBinding(VolumePlugin):
    also_at = ("preScore", "score")
    Args = VolumeBindingArgs
    args: VolumeBindingArgs

    def setup(self) -> None:
        self._matcher = VolumeMatcher(self.handle.api)
        self._plans: dict[Key, VolumePlan] = {}

    def pre_filter(self, pod: PodInfo) -> Status | None:
        if not pod.volumes:
            return None
        for name, is_ephemeral in claim_names(pod):
            if problem := _problem(pod, name, self.claim(pod, name), is_ephemeral):
                return problem
        for claim in self._claims(pod):
            if not is_bound(claim) and (volume_name(claim) or not waits_for_consumer(self.api, claim)):
                return Status.unresolvable("pod has unbound immediate PersistentVolumeClaims")
        return None

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        if not pod.volumes or not (claims := self._claims(pod)):
            return ()
        reachable = nodes.everywhere
        vanished = np.zeros(len(nodes), bool)
        for claim in filter(is_bound, claims):
            if (volume := self.api.find("PersistentVolume", volume_name(claim))) is None:
                vanished = reachable
                break
            reachable = reachable & reachable_from(volume, nodes)
        if _NAME not in pod.state:
            pod.state[_NAME] = self._matcher.prospects([one for one in claims if not is_bound(one)], nodes)
        unmatched, cramped = pod.state[_NAME].unmatched, pod.state[_NAME].cramped
        return [(~reachable, _UNREACHABLE), (unmatched, _UNMATCHED), (cramped, _CRAMPED), (vanished, _VANISHED)]

    def reserve(self, pod: PodInfo, node: NodeInfo) -> None:
        prospects: Prospects | None = pod.state.get(_NAME)
        if prospects is None or not prospects.claims:
            return
        volumes = [
            (one.claim, None if one.choice[node.row] == PROVISION else one.volumes[one.choice[node.row]])
            for one in prospects.claims
        ]
        self._plans[pod.key] = VolumePlan(node, volumes)
        for claim, volume in volumes:
            if volume is None:
                self._matcher.assumed_nodes[key_of(claim)] = node.name
            else:
                self._matcher.assumed_claims[volume.name] = key_of(claim)

    def unreserve(self, pod: PodInfo, node: NodeInfo) -> None:
        if (plan := self._plans.pop(pod.key, None)) is not None:
            self._forget(plan)
            for claim, _ in plan.volumes:
                self._waiting.get(key_of(claim), {}).pop(pod.key, None)

    def pre_bind(self, pod: PodInfo, node: NodeInfo) -> Status | None:
        """Write the choices, and wait for the volume controller to act on them."""
        if (plan := self._plans.get(pod.key)) is None:
            return None
        self._forget(plan)
        try:
            for claim, volume in plan.volumes:
                self._write_choice(claim, volume, node)
        except Failure as failure:
            return Status.error(failure)
        if (progress := self._progress(plan)) is not None:
            self.unreserve(pod, node)
            return progress
        for claim, _ in plan.volumes:
            self._waiting.setdefault(key_of(claim), {})[pod.key] = None
        return Status(
            Code.WAIT, ("binding volumes: context deadline exceeded",), timeout=self.args.bind_timeout_seconds
        )

    @cached_property
    def _waiting(self) -> dict[Key, dict[Key, None]]:
        """The pods that wait for each claim."""
        waiting: dict[Key, dict[Key, None]] = {}

        def on_claim(old: Object | None, new: Object | None) -> None:
            key = key_of(new or old or {})
            for pod in list(waiting.get(key, ())):
                self._look_again(pod)
            if key in waiting and not waiting[key]:
                del waiting[key]

        self.api.watch("PersistentVolumeClaim", on_claim)
        return waiting

    def _look_again(self, key: Key) -> None:
        plan = self._plans[key]
        waiting = self.handle.waiting_pod(key)
        if waiting is not None and (progress := self._progress(plan)) is not None:
            self.unreserve(waiting.pod, plan.node)
            if progress.ok:
                waiting.allow(_NAME)
            else:
                waiting.end(_NAME, progress)

    def _progress(self, plan: VolumePlan) -> Status | None:
        """`None` while the claims are on their way."""
        is_done = True
        for chosen, volume in plan.volumes:
            claim = self.api.find("PersistentVolumeClaim", chosen.name, chosen.namespace)
            if claim is None:
                return Status.error(f'binding volumes: failed to check binding: could not find "{chosen.name}"')
            if volume is None and claim.annotations.get(SELECTED_NODE) != plan.node.name:
                what = "provisioning failed" if claim.annotations else "selectedNode annotation reset"
                return Status.error(f'binding volumes: {what} for PVC "{claim.name}"')
            bound = self.api.find("PersistentVolume", volume_name(claim))
            if not node_selector_matches(dig(bound, ("spec", "nodeAffinity", "required")), plan.node.object):
                why = f'pv "{volume_name(claim)}" node affinity doesn\'t match node "{plan.node.name}"'
                return Status.error(f"binding volumes: {why}: no matching NodeSelectorTerms")
            is_done = is_done and is_bound(claim)
        return Status.success() if is_done else None

    def _write_choice(self, claim: Object, volume: Object | None, node: NodeInfo) -> None:
        if volume is None:
            self.api.patch(claim, {"metadata": {"annotations": {SELECTED_NODE: node.name}}})
        elif "claimRef" not in volume["spec"]:
            own = {key: claim["metadata"][key] for key in ("namespace", "name", "uid", "resourceVersion")}
            metadata = {
                "annotations": {BOUND_BY_CONTROLLER: "yes"},
                "resourceVersion": volume["metadata"]["resourceVersion"],
            }
            reference = {"apiVersion": "v1", "kind": claim.kind, **own}
            self.api.patch(volume, {"metadata": metadata, "spec": {"claimRef": reference}})

    def _forget(self, plan: VolumePlan) -> None:
        for claim, volume in plan.volumes:
            self._matcher.assumed_nodes.pop(key_of(claim), None)
            if volume is not None:
                self._matcher.assumed_claims.pop(volume.name, None)

    def _claims(self, pod: PodInfo) -> list[Object]:
        return [claim for name in dict(claim_names(pod)) if (claim := self.claim(pod, name))]


def _problem(pod: PodInfo, name: str, claim: Object | None, is_ephemeral: bool) -> Status | None:
    subject = f'persistentvolumeclaim "{name}"'
    if claim is None and is_ephemeral:
        return Status.unresolvable(f"waiting for ephemeral volume controller to create the {subject}")
    if claim is None:
        return not_found("persistentvolumeclaim", name)
    if dig(claim, ("status", "phase")) == "Lost":
        return Status.unresolvable(f'{subject} bound to non-existent persistentvolume "{volume_name(claim)}"')
    if is_terminating(claim):
        return Status.unresolvable(f"{subject} is being deleted")
    if is_ephemeral and (controller_of(claim) or {}).get("uid") != pod.uid:
        where = pod.namespace
        return Status.unresolvable(f"PVC {where}/{name} was not created for pod {where}/{pod.name} (pod is not owner)")
    return None
