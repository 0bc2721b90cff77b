"""Looking up policies and the pods that they count, and noting a pod's preference on it."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

from harness.api import Api
from harness.model.frozen import EMPTY, Json, freeze
from harness.model.manifests import from_models, is_model
from harness.model.objects import Object
from harness.model.selectors import as_selector
from harness.placement_policy.policy import POLICIES, POLICY_NAME, PREFERENCE, Rule, by_weight, read_rule


class Manager(Protocol):
    """What the plugin asks of the cluster about policies and their pods."""

    def get_placement_policy_for_pod(self, pod: Json) -> Object | None:
        """The one policy that applies to the pod, if any does."""

    def get_placement_policy(self, namespace: str, name: str) -> Object:
        """Raises `NotFound`."""

    def get_pods_with_labels(self, labels: Mapping[str, str], namespace: str | None = None) -> list[Object]:
        """Empty labels match every pod, and `None` is every namespace."""

    def annotate_pod(self, pod: Json, policy: Json, prefer_matching_nodes: bool) -> Object:
        """Returns the stored pod, which is patched only if a value changes."""


class _Cluster(Protocol):
    def get(self, kind: str, name: str, namespace: str) -> Object: ...

    def patch(self, kind: str, name: str, patch: Json, namespace: str) -> Object: ...

    def list(self, kind: str, namespace: str | None, labels: Json | None) -> builtins.list[Object]: ...


class PlacementPolicyManager:
    """A `Manager` over a `Cluster`, or over a plugin's `handle.api`."""

    def __init__(self, api: Api | _Cluster) -> None:
        self._api = api

    def get_placement_policy_for_pod(self, pod: Json) -> Object | None:
        metadata = _metadata_of(pod)
        labels = metadata.get("labels") or EMPTY
        policies = self._api.list(POLICIES.resource, metadata.get("namespace") or "default", None)
        matching = (
            each for each in policies if isinstance(rule := read_rule(each), Rule) and rule.pods.matches(labels)
        )
        return min(matching, key=by_weight, default=None)

    def get_placement_policy(self, namespace: str, name: str) -> Object:
        return self._api.get(POLICIES.resource, name, namespace)

    def get_pods_with_labels(self, labels: Mapping[str, str], namespace: str | None = None) -> list[Object]:
        selector = as_selector(labels)
        return [pod for pod in self._api.list("Pod", namespace, None) if selector.matches(pod.labels)]

    def annotate_pod(self, pod: Json, policy: Json, prefer_matching_nodes: bool) -> Object:
        api = self._api
        metadata = _metadata_of(pod)
        stored = api.get("Pod", metadata["name"], metadata.get("namespace") or "default")
        patch = _annotating(policy["metadata"]["name"], prefer_matching_nodes)
        if patch["metadata"]["annotations"].items() <= stored.annotations.items():
            return stored
        if isinstance(api, Api):
            return api.patch(stored, patch)
        return api.patch("Pod", stored.name, patch, stored.namespace)


@lru_cache(maxsize=256)
def _annotating(policy_name: str, prefer_matching_nodes: bool) -> Json:
    """Shared, since the action of each pod's patch keeps it."""
    annotations = {POLICY_NAME: policy_name, PREFERENCE: "true" if prefer_matching_nodes else "false"}
    patch: Json = freeze({"metadata": {"annotations": annotations}})
    return patch


def _metadata_of(pod: Json) -> Json:
    metadata: Json = (from_models(pod) if type(pod) is not Object and is_model(pod) else pod)["metadata"]
    return metadata
