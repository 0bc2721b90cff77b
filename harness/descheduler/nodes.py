"""`NodeColumns`: the cluster's nodes for the length of a cycle, as columns.

Strategies ask about every pod and every node. Answering for all nodes at once, and once for each shape of pod, keeps
a cycle's cost in line with the size of the cluster instead of its square.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from harness.model.conditions import conditions_of
from harness.model.frozen import Json
from harness.model.node_affinity import REQUIRED, NodeTerm, node_affinity_of, preferred_terms, required_terms
from harness.model.nodes import is_cordoned
from harness.model.objects import Object
from harness.model.partition import Mask, Partition
from harness.model.selectors import Requirement, Selector, equality_selector
from harness.model.taints import taints_of, tolerations_of, untolerated

Numbers = NDArray[np.int64]
T = TypeVar("T")


def taint_text(taint: Json) -> str:
    if taint.get("value"):
        return f"{taint['key']}={taint['value']}:{taint['effect']}"
    return f"{taint['key']}:{taint['effect']}"


class NodeColumns:
    """The nodes of one cycle, and masks that answer for all of them. Masks are shared, so never change one."""

    def __init__(self, nodes: Sequence[Object]) -> None:
        self.nodes = nodes
        self.names = [node.name for node in nodes]
        self.rows = {name: row for row, name in enumerate(self.names)}
        self.everywhere: Mask = np.ones(len(nodes), dtype=np.bool_)
        self._known: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]  # type: ignore[no-any-return]

    def mask_of(self, names: Iterable[str]) -> Mask:
        mask = ~self.everywhere
        mask[[self.rows[name] for name in names if name in self.rows]] = True
        return mask

    def label(self, key: str) -> Partition:
        """A node that lacks the label has the value `None`."""
        return self.remember(("label", key), lambda: Partition(node.labels.get(key) for node in self.nodes))

    def labelled(self, key: str) -> Mask:
        return self._accepted(Requirement(key, "Exists"))

    def ready(self, selector: Selector) -> Mask:
        """The matching nodes that have no Ready condition other than `True`."""
        return self.remember(selector, lambda: self._all(map(self._accepted, selector.requirements)) & self._ready)

    @cached_property
    def uncordoned(self) -> Mask:
        return np.array([not is_cordoned(node) for node in self.nodes], dtype=np.bool_)

    def suited(self, pod: Json) -> Mask:
        """The nodes that match the pod's `nodeSelector` and required node affinity."""
        labels = pod["spec"].get("nodeSelector")
        required = required_terms(pod)
        if not labels and required is None:
            return self.everywhere

        def compute() -> Mask:
            mask = self._all(map(self._accepted, equality_selector(labels).requirements))
            if required is None:
                return mask
            return mask & self.union(map(self._matching, required))

        return self.remember(("suited", repr((labels, node_affinity_of(pod).get(REQUIRED)))), compute)

    def tolerated(self, pod: Json) -> Mask:
        """The nodes whose `NoSchedule` and `NoExecute` taints the pod tolerates."""
        by_taints, taint_sets = self._taints
        if not any(taint_sets.values()):
            return self.everywhere
        tolerations = tolerations_of(pod)
        return self.remember(
            ("tolerated", repr(tolerations)),
            lambda: by_taints.map(lambda key: not untolerated(taint_sets.get(key, ()), tolerations)),
        )

    def preference(self, pod: Json) -> Numbers:
        """The summed weight of the pod's preferred node affinity terms, for each node."""
        preferred = preferred_terms(node_affinity_of(pod))

        def compute() -> Numbers:
            weights = np.zeros(len(self.nodes), dtype=np.int64)
            for weight, term in preferred:
                weights += weight * self._matching(term)
            return weights

        return self.remember(("preference", preferred), compute)

    def union(self, masks: Iterable[Mask]) -> Mask:
        result = ~self.everywhere
        for mask in masks:
            result |= mask
        return result

    def _all(self, masks: Iterable[Mask]) -> Mask:
        result = self.everywhere
        for mask in masks:
            result = result & mask
        return result

    def _accepted(self, term: Requirement) -> Mask:
        return self.remember(term, lambda: self.label(term.key).accepted_by(term))

    def _matching(self, term: NodeTerm) -> Mask:
        if term.is_empty:
            return ~self.everywhere
        return self._all([*map(self._accepted, term.labels.requirements), *map(self._by_name.accepted_by, term.name)])

    @cached_property
    def _by_name(self) -> Partition:
        return Partition(self.names)

    @cached_property
    def _ready(self) -> Mask:
        truths = [
            all(entry["status"] == "True" for entry in conditions_of(node) if entry["type"] == "Ready")
            for node in self.nodes
        ]
        return np.array(truths, dtype=np.bool_)

    @cached_property
    def _taints(self) -> tuple[Partition, dict[tuple[str, ...], Sequence[Json]]]:
        """The nodes by their set of taints, and each of those sets."""
        keys = [tuple(map(taint_text, taints_of(node))) for node in self.nodes]
        return Partition(keys), dict(zip(keys, map(taints_of, self.nodes), strict=True))


class NodeNames(Sequence[str]):
    """The names of the nodes in a mask, worked out only if somebody looks."""

    def __init__(self, table: NodeColumns, mask: Callable[[], Mask]) -> None:
        self._table = table
        self._mask = mask

    @cached_property
    def _names(self) -> list[str]:
        return [self._table.names[row] for row in np.flatnonzero(self._mask()).tolist()]

    def __getitem__(self, index: Any) -> Any:
        return self._names[index]

    def __len__(self) -> int:
        return len(self._names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._names == list(other)

    def __repr__(self) -> str:
        return repr(self._names)
