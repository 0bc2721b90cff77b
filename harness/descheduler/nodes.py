"""`NodeColumns`: the cluster's nodes for the length of a cycle, as columns.

Strategies ask about every pod and every node. Answering for all nodes at once, and once for each shape of pod, keeps
a cycle's cost in line with the size of the cluster instead of its square.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from harness.model.conditions import conditions_of
from harness.model.frozen import EMPTY, Json
from harness.model.node_affinity import PREFERRED, REQUIRED, node_affinity_of
from harness.model.objects import Object
from harness.model.selectors import Requirement, Selector, equality_selector
from harness.model.taints import taints_of, tolerations_of, untolerated

Mask = NDArray[np.bool_]
"""A truth for each node. Masks are shared, so never change one."""
Numbers = NDArray[np.int64]
T = TypeVar("T")


def is_cordoned(node: Json) -> bool:
    return bool((node.get("spec") or EMPTY).get("unschedulable"))


def taint_text(taint: Json) -> str:
    return f"{taint['key']}{'=' * bool(taint.get('value'))}{taint.get('value') or ''}:{taint['effect']}"


class Column:
    """One value for each node, as a number that stands for it."""

    def __init__(self, values: Iterable[Hashable]) -> None:
        self.numbers: dict[Any, int] = {}
        self.ids = np.array([self.numbers.setdefault(value, len(self.numbers)) for value in values], dtype=np.int64)

    def accepted_by(self, term: Requirement) -> Mask:
        if term.operator not in ("In", "NotIn"):
            return self.where([term.accepts(value) for value in self.numbers])
        # A label such as the host name has as many values as there are nodes, so don't try them one by one.
        listed = np.zeros(len(self.numbers), dtype=np.bool_)
        listed[[self.numbers[value] for value in term.values if value in self.numbers]] = True
        return self.where(listed if term.operator == "In" else ~listed)

    def where(self, truth_by_value: Sequence[bool] | Mask) -> Mask:
        return np.asarray(truth_by_value, dtype=np.bool_)[self.ids]


class NodeColumns:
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

    def label(self, key: str) -> Column:
        """A node that lacks the label has the value `None`."""
        return self.remember(("label", key), lambda: Column(node.labels.get(key) for node in self.nodes))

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
        labels, required = pod["spec"].get("nodeSelector"), node_affinity_of(pod).get(REQUIRED)
        if not labels and required is None:
            return self.everywhere

        def compute() -> Mask:
            mask = self._all(map(self._accepted, equality_selector(labels).requirements))
            if required is None:
                return mask
            return mask & self.union(map(self._matching, required.get("nodeSelectorTerms") or ()))

        return self.remember(("suited", repr((labels, required))), compute)

    def tolerated(self, pod: Json) -> Mask:
        """The nodes whose `NoSchedule` and `NoExecute` taints the pod tolerates."""
        (column, samples), tolerations = self._taints, tolerations_of(pod)
        if not any(samples):
            return self.everywhere
        return self.remember(
            ("tolerated", repr(tolerations)),
            lambda: column.where([not untolerated(taints, tolerations) for taints in samples]),
        )

    def preference(self, pod: Json) -> Numbers:
        """The summed weight of the pod's preferred node affinity terms, for each node."""
        preferred = node_affinity_of(pod).get(PREFERRED) or ()

        def compute() -> Numbers:
            weights = np.zeros(len(self.nodes), dtype=np.int64)
            for entry in preferred:
                weights += entry["weight"] * self._matching(entry.get("preference") or EMPTY)
            return weights

        return self.remember(("preference", repr(preferred)), compute)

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

    def _matching(self, term: Json) -> Mask:
        """An empty term matches no node."""
        masks = [self._accepted(Requirement.of(entry)) for entry in term.get("matchExpressions") or ()]
        masks += [self._by_name.accepted_by(Requirement.of(entry)) for entry in term.get("matchFields") or ()]
        return self._all(masks) if masks else ~self.everywhere

    @cached_property
    def _by_name(self) -> Column:
        return Column(self.names)

    @cached_property
    def _ready(self) -> Mask:
        truths = [
            all(entry["status"] == "True" for entry in conditions_of(node) if entry["type"] == "Ready")
            for node in self.nodes
        ]
        return np.array(truths, dtype=np.bool_)

    @cached_property
    def _taints(self) -> tuple[Column, list[Sequence[Json]]]:
        """The nodes by their set of taints, and each of those sets."""
        keys = [tuple(map(taint_text, taints_of(node))) for node in self.nodes]
        return Column(keys), list(dict(zip(keys, map(taints_of, self.nodes), strict=True)).values())


class NodeNames(Sequence[str]):
    """The names of the nodes in a mask, worked out only if somebody looks."""

    def __init__(self, table: NodeColumns, mask: Callable[[], Mask]) -> None:
        self._table, self._mask = table, mask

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
