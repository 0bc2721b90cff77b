"""A pod's topology spread constraints: its own, or else the profile's defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from harness.api import Api, Index
from harness.model.frozen import Json
from harness.model.labels import is_label_key
from harness.model.objects import Object, controller_of
from harness.model.selectors import EVERYTHING, Selector, equality_selector, label_selector
from harness.scheduler.config.fields import Fields
from harness.scheduler.framework import PodInfo

HOSTNAME = "kubernetes.io/hostname"
_HARD, _SOFT = "DoNotSchedule", "ScheduleAnyway"
_POLICIES = ("Honor", "Ignore")
_CONTROLLERS = (("v1", "ReplicationController"), ("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"))


class SpreadConstraint(NamedTuple):
    key: str
    max_skew: int
    is_hard: bool
    selector: Selector = EVERYTHING
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False

    @classmethod
    def of(cls, entry: Json, selector: Selector) -> "SpreadConstraint":
        return cls(
            entry["topologyKey"],
            entry["maxSkew"],
            entry["whenUnsatisfiable"] == _HARD,
            selector,
            entry.get("minDomains") or 1,
            entry.get("nodeAffinityPolicy") != "Ignore",
            entry.get("nodeTaintsPolicy") == "Honor",
        )


@dataclass(frozen=True, slots=True)
class SpreadArgs:
    defaults: tuple[SpreadConstraint, ...]
    uses_system_defaults: bool

    @classmethod
    def parse(cls, args: Fields) -> "SpreadArgs":
        entries = args.only("defaultingType", "defaultConstraints").sections("defaultConstraints")
        if args.choice("defaultingType", ("System", "List"), "System") == "System":
            if entries:
                args.fail("defaultingType", "must be List when there are defaultConstraints")
            return cls(
                (SpreadConstraint(HOSTNAME, 3, False), SpreadConstraint("topology.kubernetes.io/zone", 5, False)), True
            )
        defaults: list[SpreadConstraint] = []
        for entry in entries:
            new = _parse_default(entry)
            if any((old.key, old.is_hard) == (new.key, new.is_hard) for old in defaults):
                entry.fail("topologyKey", "an earlier constraint has the same topologyKey and whenUnsatisfiable")
            defaults.append(new)
        return cls(tuple(defaults), False)


class ConstraintFinder:
    def __init__(self, api: Api, args: SpreadArgs) -> None:
        self._api = api
        self._defaults = {hard: tuple(one for one in args.defaults if one.is_hard is hard) for hard in (True, False)}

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

    @cached_property
    def _services(self) -> Index:
        return self._api.index("Service", _by_first_selected_label)

    def _default_selector(self, pod: PodInfo) -> Selector:
        """What the pod's Services and its controller select, together."""
        selector = self._controllers_selector(pod) if "ownerReferences" in pod.object["metadata"] else EVERYTHING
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


def _parse_default(entry: Fields) -> SpreadConstraint:
    entry.only(
        *("maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "matchLabelKeys"),
        *("minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"),
    )
    entry.number("maxSkew", 0, 1)
    entry.number("minDomains", 1, 0)
    if not is_label_key(key := entry.required("topologyKey")):
        entry.fail("topologyKey", f'"{key}" is not a valid label key')
    entry.choice("whenUnsatisfiable", (_HARD, _SOFT))
    entry.choice("nodeAffinityPolicy", _POLICIES, "Honor")
    entry.choice("nodeTaintsPolicy", _POLICIES, "Ignore")
    if "labelSelector" in entry:
        entry.fail("labelSelector", "must not be set, as it is deduced from each pod's Services and controller")
    return SpreadConstraint.of(entry.content, EVERYTHING)
