"""A pod's topology spread constraints: its own, or else the profile's defaults."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from harness.api import Api, Index
from harness.model.decoding import Count, FieldError, Positive, first_repeat
from harness.model.frozen import Json
from harness.model.labels import is_label_key
from harness.model.objects import Object, controller_of
from harness.model.selectors import EVERYTHING, Selector, equality_selector, label_selector
from harness.scheduler.framework import PodInfo

HOSTNAME = "kubernetes.io/hostname"
_HARD = "DoNotSchedule"
_CONTROLLERS = (("v1", "ReplicationController"), ("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"))


class SpreadConstraint(NamedTuple):
    """One topology spread constraint, with its selector worked out for a pod."""

    key: str
    max_skew: int
    is_hard: bool
    selector: Selector = EVERYTHING
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False

    @classmethod
    def of(cls, entry: Json, selector: Selector) -> SpreadConstraint:
        return cls(
            entry["topologyKey"],
            entry["maxSkew"],
            entry["whenUnsatisfiable"] == _HARD,
            selector,
            entry.get("minDomains") or 1,
            entry.get("nodeAffinityPolicy") != "Ignore",
            entry.get("nodeTaintsPolicy") == "Honor",
        )


_SYSTEM_DEFAULTS = (
    SpreadConstraint(HOSTNAME, max_skew=3, is_hard=False),
    SpreadConstraint("topology.kubernetes.io/zone", max_skew=5, is_hard=False),
)


@dataclass(frozen=True)
class DefaultConstraint:
    max_skew: Positive
    topology_key: str
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    min_domains: Count = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
    label_selector: Any = None
    match_label_keys: Any = None

    def __post_init__(self) -> None:
        if not is_label_key(self.topology_key):
            raise FieldError("topologyKey", f'"{self.topology_key}" is not a valid label key')
        if self.label_selector is not None:
            problem = "must not be set, as it is deduced from each pod's Services and controller"
            raise FieldError("labelSelector", problem)

    def as_constraint(self) -> SpreadConstraint:
        return SpreadConstraint(
            self.topology_key,
            self.max_skew,
            is_hard=self.when_unsatisfiable == _HARD,
            min_domains=self.min_domains or 1,
            honors_affinity=self.node_affinity_policy == "Honor",
            honors_taints=self.node_taints_policy == "Honor",
        )


@dataclass(frozen=True)
class PodTopologySpreadArgs:
    defaulting_type: Literal["System", "List"] = "System"
    default_constraints: tuple[DefaultConstraint, ...] = ()

    def __post_init__(self) -> None:
        if self.uses_system_defaults and self.default_constraints:
            raise FieldError("defaultingType", "must be List when there are defaultConstraints")
        index = first_repeat((entry.topology_key, entry.when_unsatisfiable) for entry in self.default_constraints)
        if index is not None:
            problem = "an earlier constraint has the same topologyKey and whenUnsatisfiable"
            raise FieldError(f"defaultConstraints[{index}].topologyKey", problem)

    @property
    def uses_system_defaults(self) -> bool:
        return self.defaulting_type == "System"

    @property
    def defaults(self) -> Sequence[SpreadConstraint]:
        if self.uses_system_defaults:
            return _SYSTEM_DEFAULTS
        return [entry.as_constraint() for entry in self.default_constraints]


class ConstraintFinder:
    """Says which constraints apply to a pod."""

    def __init__(self, api: Api, args: PodTopologySpreadArgs) -> None:
        self._api = api
        self._defaults = {hard: tuple(one for one in args.defaults if one.is_hard is hard) for hard in (True, False)}
        self._services: Index | None = None
        api.when_used("services", self._index_services)

    def find(self, pod: PodInfo, *, hard: bool) -> Sequence[SpreadConstraint]:
        if entries := pod.object["spec"].get("topologySpreadConstraints"):
            return [
                SpreadConstraint.of(entry, _own_selector(entry, pod))
                for entry in entries
                if (entry["whenUnsatisfiable"] == _HARD) is hard
            ]
        if not self._defaults[hard] or not (selector := self._default_selector(pod)).requirements:
            return ()
        return _with_selector(self._defaults[hard], selector)

    def _index_services(self) -> None:
        """Not before somebody else uses Services, as their first use starts their controllers."""
        self._services = self._api.index("Service", _by_first_selected_label)

    def _default_selector(self, pod: PodInfo) -> Selector:
        """What the pod's Services and its controller select, together."""
        selector = self._controllers_selector(pod) if "ownerReferences" in pod.object["metadata"] else EVERYTHING
        if self._services is None:
            return selector
        for label in pod.labels.items():
            for service in self._services[pod.key[0], label]:
                if (own := equality_selector(service["spec"]["selector"])).matches(pod.labels):
                    selector &= own
        return selector

    def _controllers_selector(self, pod: PodInfo) -> Selector:
        reference = controller_of(pod.object)
        if reference is None or (reference["apiVersion"], reference["kind"]) not in _CONTROLLERS:
            return EVERYTHING
        owner = self._api.find(reference["kind"], reference["name"], pod.namespace)
        if owner is None:
            return EVERYTHING
        parse = equality_selector if owner.kind == "ReplicationController" else label_selector
        return parse(owner["spec"].get("selector") or {})


@lru_cache(maxsize=256)
def _with_selector(defaults: tuple[SpreadConstraint, ...], selector: Selector) -> Sequence[SpreadConstraint]:
    return [constraint._replace(selector=selector) for constraint in defaults]


def _by_first_selected_label(service: Object) -> list[tuple[str, tuple[str, str]]]:
    selector = (service.get("spec") or {}).get("selector")
    return [(service.namespace, min(selector.items()))] if selector else []


def _own_selector(entry: Json, pod: PodInfo) -> Selector:
    """The API server merges `matchLabelKeys` too, but a loaded pod may come from before it did."""
    selector = label_selector(entry.get("labelSelector"))
    if keys := entry.get("matchLabelKeys"):
        return selector & equality_selector({key: pod.labels[key] for key in keys if key in pod.labels})
    return selector
