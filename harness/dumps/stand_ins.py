"""Stand-ins for owners that a dump lacks, or whose operator does not run here."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from harness.api import Api, direct
from harness.dumps.workloads import (
    Workload,
    group_and_kind,
    lacks_deployment,
    needs_stand_in,
    owner_reference,
    owner_uid,
    workload_of,
)
from harness.model.frozen import EMPTY, Json, replace
from harness.model.manifests import Manifest
from harness.model.objects import Object, full_name
from harness.model.percentages import scaled
from harness.model.pods import is_active

ACTOR = "stand-in"
_SPREAD_BY_DEFAULT = {("apps", "ReplicaSet"), ("apps", "StatefulSet")}


class StandIns:
    """Recreates the evicted pods of owners that have no controller here."""

    def __init__(self, api: Api, reconciled: Collection[str]) -> None:
        self.used: dict[Workload, None] = {}
        self._api = api.acting_as(ACTOR)
        self._pods_by_owner: dict[str, list[Object]] = {}
        for pod in api.objects("Pod").values():
            if is_active(pod) and needs_stand_in(api, pod, reconciled):
                self._pods_by_owner.setdefault(owner_uid(pod), []).append(pod)

    def prepare(self) -> list[str]:
        """Supply what others would read from the missing owners. Returns notes on that."""
        direct.load(self._api, [Manifest(owner) for owner in self._selector_holders()])
        budgets = self._budgets_that_need_a_scale()
        direct.load(self._api, [Manifest(_with_fixed_minimum(budget, count)) for budget, count in budgets])
        return [
            f"the budget {full_name(budget)} is taken to cover {count} pods, as their owner can't be asked"
            for budget, count in budgets
        ]

    def covers(self, pod: Object) -> bool:
        return is_active(pod) and owner_uid(pod) in self._pods_by_owner

    def recreate(self, evicted: Iterable[Object]) -> None:
        """They are loaded and not created, as their originals have been through admission already."""
        pods = list(filter(self.covers, evicted))
        self.used.update(dict.fromkeys(workload_of(self._api, pod) for pod in pods))
        if pods:
            direct.load(self._api, [Manifest(successor(self._api, pod)) for pod in pods])

    def _selector_holders(self) -> Iterator[Json]:
        """The scheduler spreads pods by their owner's selector, so that is supplied, in an owner that does nothing."""
        for pods in self._pods_by_owner.values():
            reference = owner_reference(pods[0]) or EMPTY
            namespace = pods[0].namespace
            if group_and_kind(reference) not in _SPREAD_BY_DEFAULT:
                continue
            shared = {k: v for k, v in pods[0].labels.items() if all(pod.labels.get(k) == v for pod in pods)}
            if shared and self._api.find(reference["kind"], reference["name"], namespace) is None:
                template = {"metadata": {"labels": shared}, "spec": replace(pods[0]["spec"], nodeName=None)}
                # No controller makes or adopts pods for an owner that is being deleted.
                inert = {"deletionTimestamp": self._api.clock.timestamp, "finalizers": ["kube-harness.io/stand-in"]}
                yield {
                    "apiVersion": "apps/v1",
                    "kind": reference["kind"],
                    "metadata": {"name": reference["name"], "namespace": namespace, "uid": reference["uid"], **inert},
                    "spec": {"replicas": len(pods), "selector": {"matchLabels": shared}, "template": template},
                }

    def _budgets_that_need_a_scale(self) -> list[tuple[Object, int]]:
        """Budgets that are relative to a number of replicas which only the owner knows, each with that number."""
        everyone = self._api.objects("Pod").values() if self._api.objects("PodDisruptionBudget") else ()
        pods = (pod for pod in everyone if self.covers(pod) or lacks_deployment(self._api, pod))
        touched = {budget.uid: budget for pod in pods for budget in self._api.budgets_of(pod)}
        relative = [budget for budget in touched.values() if not isinstance(budget["spec"].get("minAvailable"), int)]
        return [(budget, self._expected(budget)) for budget in relative if _amount(budget) is not None]

    def _expected(self, budget: Object) -> int:
        known: int = (budget.get("status") or EMPTY).get("expectedPods", 0)
        return known or sum(map(is_active, self._api.list("Pod", budget.namespace, budget["spec"]["selector"])))


def successor(api: Api, pod: Object) -> Json:
    """A new, unscheduled pod like this one."""
    metadata = pod["metadata"]
    prefix = metadata.get("generateName") or f"{(owner_reference(pod) or metadata)['name']}-"
    name = api.generate_name("Pod", prefix, pod.namespace)
    kept = {key: metadata[key] for key in ("namespace", "labels", "annotations", "ownerReferences") if key in metadata}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "generateName": prefix, **kept},
        "spec": replace(pod["spec"], nodeName=None, ephemeralContainers=None),
        "status": {"phase": "Pending"},
    }


def notes_on(workloads: Sequence[Workload]) -> list[str]:
    names = [f"{kind} {name}" for kind, name in workloads[:5]]
    if len(workloads) > 5:
        names.append(f"{len(workloads) - 5} more")
    why = "the owner is missing, or is a custom resource"
    return [f"a stand-in recreated the pods of {', '.join(names)}: {why}"] if workloads else []


def _amount(budget: Object) -> int | str | None:
    amount: int | str | None = budget["spec"].get("maxUnavailable", budget["spec"].get("minAvailable"))
    return amount


def _with_fixed_minimum(budget: Object, expected: int) -> Object:
    count = scaled(_amount(budget) or 0, expected, round_up=True)
    least = max(expected - count, 0) if "maxUnavailable" in budget["spec"] else count
    spec = replace(budget["spec"], maxUnavailable=None, minAvailable=least)
    return replace(budget, spec=spec, metadata=replace(budget["metadata"], resourceVersion=None))
