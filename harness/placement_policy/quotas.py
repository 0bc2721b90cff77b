"""For each valid policy, how many pods it counts and how many of those are placed: kept up to date by watches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from harness.api import Api
from harness.api.indexers import by_namespace, by_node
from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object, key_of
from harness.model.pods import is_active, node_name
from harness.placement_policy.policy import PREFERENCE, Rule, by_weight
from harness.scheduler import PodInfo


class Quota:
    """One policy's counts."""

    def __init__(self, policy: Object, rule: Rule, nodes: Mapping[Key, Object]) -> None:
        self.policy = policy
        self.rule = rule
        self._nodes = nodes
        self._is_placed: dict[Key, bool] = {}
        """Every pod that counts towards the total."""
        self._placed = 0

    def update(self, key: Key, pod: Object | None) -> bool:
        """Take note of a pod's current version. Returns whether that changed the set of counted pods."""
        was_placed = self._is_placed.pop(key, None)
        if was_placed:
            self._placed -= 1
        if pod is None or not (self.rule.pods.matches(pod.labels) and is_active(pod)):
            return was_placed is not None
        node = node_name(pod)
        self._is_placed[key] = is_placed = self._matches(node) if node else pod.annotations.get(PREFERENCE) == "true"
        if is_placed:
            self._placed += 1
        return was_placed is None

    def prefers_matching_nodes(self, key: Key, assumed: Iterable[PodInfo]) -> bool:
        """For a pod that the policy selects. In a dry run, it need not be stored."""
        total = len(self._is_placed) if key in self._is_placed else len(self._is_placed) + 1
        placed = self._placed - 1 if self._is_placed.get(key) else self._placed
        for other in assumed:
            if other.key != key and other.key in self._is_placed:
                if self._is_placed[other.key]:  # It was counted by its preference, and now has a node.
                    placed -= 1
                if self._matches(other.node_name):
                    placed += 1
        return placed < self.rule.target(total)

    def _matches(self, name: str) -> bool:
        node = self._nodes.get(("", name))
        return node is not None and self.rule.nodes.matches(node.labels)


class Quotas:
    """The quotas of all valid policies, by namespace."""

    def __init__(self, api: Api, on_recount: Callable[[], object]) -> None:
        """`on_recount` is called when the set of counted pods changes, or the labels of a node do."""
        self._api = api
        self._on_recount = on_recount
        self._by_namespace: dict[str, list[Quota]] = {}
        api.watch("Pod", self._on_pod)
        api.watch("Node", self._on_node)

    def __bool__(self) -> bool:
        return bool(self._by_namespace)

    def selecting(self, pod: Object) -> Sequence[Quota]:
        """Those whose policy selects the pod, the winner first."""
        return [quota for quota in self._by_namespace.get(pod.namespace, ()) if quota.rule.pods.matches(pod.labels)]

    def add(self, policy: Object, rule: Rule) -> None:
        quota = Quota(policy, rule, self._api.objects("Node"))
        for pod in self._api.index("Pod", by_namespace)[policy.namespace]:
            quota.update(key_of(pod), pod)
        quotas = self._by_namespace.setdefault(policy.namespace, [])
        quotas.append(quota)
        quotas.sort(key=lambda each: by_weight(each.policy))

    def remove(self, policy: Object) -> None:
        quotas = self._by_namespace.pop(policy.namespace, ())
        if others := [quota for quota in quotas if quota.policy.name != policy.name]:
            self._by_namespace[policy.namespace] = others

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        key = key_of(new or old or EMPTY)
        for quota in self._by_namespace.get(key[0], ()):
            if quota.update(key, new):
                self._on_recount()

    def _on_node(self, old: Object | None, new: Object | None) -> None:
        if self._by_namespace and (old is None or new is None or old.labels != new.labels):
            for pod in self._api.index("Pod", by_node)[key_of(new or old or EMPTY)[1]]:
                self._on_pod(pod, pod)
            self._on_recount()
