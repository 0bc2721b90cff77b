"""DefaultEvictor: the filters that keep a pod from every strategy of a profile."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, get_args

from harness.api.indexers import by_owner
from harness.core.clock import format_duration
from harness.core.errors import ConfigError, PluginError, suggestion
from harness.descheduler.plugin import DeschedulerPlugin, PluginArgs
from harness.descheduler.pods import EVICT, PREFER_NO_EVICTION, owners
from harness.descheduler.report import Objection
from harness.descheduler.scope import LabelSelector
from harness.model.decoding import Count, Int32
from harness.model.frozen import dig
from harness.model.objects import Object, is_terminating
from harness.model.pods import phase, priority
from harness.model.selectors import parse_selector

SYSTEM_CRITICAL = 2_000_000_000

DefaultProtection = Literal["PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods"]
ExtraProtection = Literal["PodsWithPVC", "PodsWithoutPDB", "PodsWithResourceClaims"]
Rule = Callable[[Object], str | None]
"""Says why a pod must stay, if it must."""


@dataclass(frozen=True)
class ProtectedClass:
    name: str = ""


@dataclass(frozen=True)
class ClaimProtection:
    protected_storage_classes: tuple[ProtectedClass, ...] = ()


@dataclass(frozen=True)
class ProtectionsConfig:
    pods_with_pvc: ClaimProtection = field(default=ClaimProtection(), metadata={"key": "PodsWithPVC"})


@dataclass(frozen=True)
class PodProtections:
    default_disabled: tuple[DefaultProtection, ...] = ()
    extra_enabled: tuple[ExtraProtection, ...] = ()
    config: ProtectionsConfig = ProtectionsConfig()

    def storage_classes(self) -> list[str]:
        """Those to which `PodsWithPVC` is narrowed, if any."""
        return [each.name for each in self.config.pods_with_pvc.protected_storage_classes]


@dataclass(frozen=True)
class PriorityThreshold:
    value: Int32 | None = None
    name: str = ""


@dataclass(frozen=True)
class DefaultEvictorArgs(PluginArgs):
    node_selector: str = ""
    label_selector: LabelSelector = field(default_factory=LabelSelector)
    namespace_label_selector: LabelSelector = field(default_factory=LabelSelector)
    priority_threshold: PriorityThreshold = PriorityThreshold()
    node_fit: bool = False
    min_replicas: Count = 0
    min_pod_age: timedelta | None = None
    no_eviction_policy: Literal["", "Preferred", "Mandatory"] = "Preferred"
    pod_protections: PodProtections = PodProtections()
    evict_local_storage_pods: bool = False
    evict_daemon_set_pods: bool = False
    evict_system_critical_pods: bool = False
    evict_failed_bare_pods: bool = False
    ignore_pvc_pods: bool = False
    ignore_pods_without_pdb: bool = field(default=False, metadata={"key": "ignorePodsWithoutPDB"})

    def validate(self) -> None:
        lists = {
            "defaultDisabled": self.pod_protections.default_disabled,
            "extraEnabled": self.pod_protections.extra_enabled,
        }
        for key, names in lists.items():
            if names and self._switched():
                raise ConfigError(f"podProtections.{key}: can't be combined with older switches such as ignorePvcPods")
            if len(set(names)) < len(names):
                raise ConfigError(f"podProtections.{key}: lists a protection twice")
        if "PodsWithPVC" in self.pod_protections.extra_enabled and "" in self.pod_protections.storage_classes():
            raise ConfigError("podProtections.config.PodsWithPVC.protectedStorageClasses: each needs a name")
        if self.priority_threshold.value is not None and self.priority_threshold.name:
            raise ConfigError("priorityThreshold: only one of value and name can be set")

    def protections(self) -> set[str]:
        changed = {*self._switched(), *self.pod_protections.default_disabled, *self.pod_protections.extra_enabled}
        return changed.symmetric_difference(get_args(DefaultProtection))

    def _switched(self) -> list[str]:
        switches = {
            "PodsWithLocalStorage": self.evict_local_storage_pods,
            "DaemonSetPods": self.evict_daemon_set_pods,
            "SystemCriticalPods": self.evict_system_critical_pods,
            "FailedBarePods": self.evict_failed_bare_pods,
            "PodsWithPVC": self.ignore_pvc_pods,
            "PodsWithoutPDB": self.ignore_pods_without_pdb,
        }
        return [name for name, is_set in switches.items() if is_set]


class DefaultEvictor(DeschedulerPlugin):
    Args = DefaultEvictorArgs
    args: DefaultEvictorArgs

    def prepare(self) -> None:
        self._api = self.handle.cycle.api
        self._threshold = self._priority_threshold()
        self._rules = self._rules_in_force()
        try:
            self.args.label_selector.validate()
            self.args.namespace_label_selector.validate("namespaceLabelSelector")
        except ConfigError as error:
            # Upstream finds these only when it builds the profile.
            raise PluginError(f"DefaultEvictor {error}") from None

    def filter(self, pod: Object) -> Objection | bool:
        if EVICT not in pod.annotations:
            for name, rule in self._rules:
                if reason := rule(pod):
                    return Objection.of(name, reason)
        return True

    def pre_eviction_filter(self, pod: Object) -> Objection | bool:
        selector = self.args.namespace_label_selector.selector
        if selector.requirements and not selector.matches(self._api.get("Namespace", pod.namespace).labels):
            return Objection.of("namespaceLabelSelector", f'the labels of its namespace do not match "{selector}"')
        if not self.args.node_fit:
            return True
        cycle = self.handle.cycle
        try:
            nodes = cycle.table.ready(parse_selector(self.args.node_selector))
        except ValueError as error:
            cycle.policy.warn("profiles", f'DefaultEvictor of "{self.handle.profile}" keeps every pod: {error}')
            return Objection.of("nodeSelector", str(error))
        if cycle.fit.elsewhere(pod, nodes):
            return True
        return Objection.of("nodeFit", f"it fits no other node ({cycle.fit.obstacles(pod, nodes)})")

    def _priority_threshold(self) -> int:
        given = self.args.priority_threshold
        value = SYSTEM_CRITICAL if given.value is None else given.value
        if given.name:
            values = {entry.name: entry.get("value", 0) for entry in self.handle.list("PriorityClass")}
            if given.name not in values:
                hint = suggestion(given.name, values)
                raise ConfigError(f'priorityThreshold.name: there is no PriorityClass "{given.name}"{hint}')
            value = values[given.name]
        if value > SYSTEM_CRITICAL:
            raise ConfigError(f"priorityThreshold: must be at most {SYSTEM_CRITICAL}, got {value}")
        return value

    def _rules_in_force(self) -> list[tuple[str, Rule]]:
        args = self.args
        protections = args.protections()
        optional: dict[str, Rule] = {
            "FailedBarePods": lambda pod: None if owners(pod) else "it has failed, and has no owner",
            "DaemonSetPods": _daemon_set,
            "SystemCriticalPods": self._priority,
            "PodsWithLocalStorage": lambda pod: _volume(pod, "emptyDir") or _volume(pod, "hostPath"),
            "PodsWithPVC": self._claims,
            "PodsWithResourceClaims": lambda pod: (
                "it has resource claims" if pod["spec"].get("resourceClaims") else None
            ),
            "PodsWithoutPDB": lambda pod: None if self._api.budgets_of(pod) else "no disruption budget selects it",
        }
        rules: list[tuple[str, Rule, object]] = [
            ("Terminating", lambda pod: "it is terminating" if is_terminating(pod) else None, True),
            ("StaticPods", _static, True),
            ("BarePods", lambda pod: None if owners(pod) or phase(pod) == "Failed" else "it has no owner", True),
            *((name, rule, name in protections) for name, rule in optional.items()),
            ("labelSelector", self._labels, args.label_selector.selector.requirements),
            ("minReplicas", self._replicas, args.min_replicas > 1),
            ("noEvictionPolicy", _prefers_to_stay, args.no_eviction_policy == "Mandatory"),
            # Last, so that a pod which the report puts down to it has nothing else to protect it.
            ("minPodAge", self._age, args.min_pod_age is not None),
        ]
        return [(name, rule) for name, rule, is_on in rules if is_on]

    def _priority(self, pod: Object) -> str | None:
        if "priority" not in pod["spec"] or priority(pod) < self._threshold:
            return None
        return f"its priority {priority(pod)} is not below the threshold {self._threshold}"

    def _claims(self, pod: Object) -> str | None:
        protected = self.args.pod_protections.storage_classes()
        if not protected:
            return _volume(pod, "persistentVolumeClaim")
        for volume in pod["spec"].get("volumes") or ():
            if name := dig(volume, ("persistentVolumeClaim", "claimName")):
                claim = self._api.find("PersistentVolumeClaim", name, pod.namespace)
                storage_class = dig(claim, ("spec", "storageClassName"))
                if not storage_class:
                    return f'the class of its claim "{name}" is not known'
                if storage_class in protected:
                    return f'its claim "{name}" is of the class "{storage_class}"'
        return None

    def _labels(self, pod: Object) -> str | None:
        selector = self.args.label_selector.selector
        return None if selector.matches(pod.labels) else f'its labels do not match "{selector}"'

    def _replicas(self, pod: Object) -> str | None:
        if len(owners(pod)) != 1:
            return None
        count = len(self._api.index("Pod", by_owner)[owners(pod)[0]["uid"]])
        if count >= self.args.min_replicas:
            return None
        return f"its owner has {count} of the {self.args.min_replicas} pods needed"

    def _age(self, pod: Object) -> str | None:
        started = dig(pod, ("status", "startTime"))
        least = (self.args.min_pod_age or timedelta()).total_seconds()
        if started is None:
            return "it has not started"
        age = self._api.clock.since(started)
        return f"it started {format_duration(age)} ago, less than {format_duration(least)}" if age < least else None


def _static(pod: Object) -> str | None:
    if "kubernetes.io/config.mirror" in pod.annotations:
        return "it is a mirror pod"
    return None if pod.annotations.get("kubernetes.io/config.source", "api") == "api" else "it is a static pod"


def _daemon_set(pod: Object) -> str | None:
    return next((f'the DaemonSet "{ref["name"]}" owns it' for ref in owners(pod) if ref["kind"] == "DaemonSet"), None)


def _volume(pod: Object, source: str) -> str | None:
    for volume in pod["spec"].get("volumes") or ():
        if volume.get(source) is not None:
            return f'it has the {source} volume "{volume["name"]}"'
    return None


def _prefers_to_stay(pod: Object) -> str | None:
    return f"it is annotated {PREFER_NO_EVICTION}" if PREFER_NO_EVICTION in pod.annotations else None
