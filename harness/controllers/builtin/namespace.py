"""Empties a terminating namespace, pods first, and then lets it go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial

from harness.api.indexers import by_namespace
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import message_of, status_of
from harness.controllers.framework.finalizers import finalizers_of
from harness.controllers.framework.retries import attempt_all
from harness.core.errors import Failure
from harness.model.conditions import conditions_of, with_condition
from harness.model.frozen import EMPTY, merge
from harness.model.objects import Object, is_terminating

_FINALIZER = "kubernetes"
_WHEN_FALSE = {
    "NamespaceDeletionDiscoveryFailure": ("ResourcesDiscovered", "All resources successfully discovered"),
    "NamespaceDeletionGroupVersionParsingFailure": ("ParsedGroupVersions", "All legacy kube types successfully parsed"),
    "NamespaceDeletionContentFailure": (
        "ContentDeleted",
        "All content successfully deleted, may be waiting on finalization",
    ),
    "NamespaceContentRemaining": ("ContentRemoved", "All content successfully removed"),
    "NamespaceFinalizersRemaining": ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
}
TrueConditions = Mapping[str, tuple[str, str]]
"""The reason and message of each condition that holds."""


class NamespaceController(BuiltInController):
    """Deletes a terminating namespace's content, and then removes its `kubernetes` finalizer."""

    kind = "Namespace"
    name = "namespace-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return is_terminating(new) and super().wants(old, new)

    def setup(self) -> None:
        self.api.watch_everything(self._on_content_change)

    def reconcile(self, namespace: Object) -> None:
        finalizers = (namespace.get("spec") or EMPTY).get("finalizers") or ()
        if not is_terminating(namespace) or _FINALIZER not in finalizers:
            return
        try:
            has_pods = bool(self._purge(namespace, ["pods"]))
            # The real conditions, too, are silent about pods that linger.
            remaining = {} if has_pods else self._purge(namespace, self._resources())
        except Failure as failure:
            message = f"Failed to delete all resource types, 1 remaining: {message_of(failure)}"
            self._report(namespace, {"NamespaceDeletionContentFailure": ("ContentDeletionFailed", message)})
            raise
        self._report(namespace, _conditions_for(remaining))
        if not has_pods and not remaining:
            others = [name for name in finalizers if name != _FINALIZER]
            current = self.api.get(self.kind, namespace.name)
            self.api.update(merge(current, {"spec": {"finalizers": others or None}}), "finalize")

    def _resources(self) -> list[str]:
        """The resources that have objects. Events are stored only when somebody asks for them."""
        self.api.objects("Event")
        return list(self.api.counts())

    def _purge(self, namespace: Object, resources: list[str]) -> dict[str, Collection[Object]]:
        """Delete all objects of these resources. Returns those that linger."""
        indexes = {resource: self.api.informer(resource).index(by_namespace) for resource in resources}
        undeleted = [obj for index in indexes.values() for obj in index[namespace.name] if not is_terminating(obj)]
        attempt_all(undeleted, partial(self.api.delete, propagation="Background"))
        return {resource: index[namespace.name] for resource, index in indexes.items() if index[namespace.name]}

    def _report(self, namespace: Object, true_conditions: TrueConditions) -> None:
        conditions = conditions_of(namespace)
        for type_, when_false in _WHEN_FALSE.items():
            reason, message = true_conditions.get(type_, when_false)
            condition = {"type": type_, "status": str(type_ in true_conditions), "reason": reason, "message": message}
            conditions = with_condition(conditions, condition, self.api.clock.timestamp)
        self.report(namespace, {**status_of(namespace), "phase": "Terminating", "conditions": conditions})

    def _on_content_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or finalizers_of(old) != finalizers_of(new)):
            namespace = self._objects.get(("", old.namespace))
            if namespace is not None and is_terminating(namespace):
                self.enqueue(namespace)


def _with_group(resource: str) -> str:
    """The conditions write `resource.group` even for the core group, whose name is empty."""
    return resource if "." in resource else f"{resource}."


def _conditions_for(remaining: Mapping[str, Collection[Object]]) -> TrueConditions:
    true_conditions = {}
    if remaining:
        counts = sorted(
            f"{_with_group(resource)} has {len(objects)} resource instances" for resource, objects in remaining.items()
        )
        message = f"Some resources are remaining: {', '.join(counts)}"
        true_conditions["NamespaceContentRemaining"] = ("SomeResourcesRemain", message)
    if held := Counter(name for objects in remaining.values() for obj in objects for name in finalizers_of(obj)):
        counts = sorted(f"{name} in {count} resource instances" for name, count in held.items())
        message = f"Some content in the namespace has finalizers remaining: {', '.join(counts)}"
        true_conditions["NamespaceFinalizersRemaining"] = ("SomeFinalizersRemain", message)
    return true_conditions
