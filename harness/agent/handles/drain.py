"""Draining a node as `kubectl drain --ignore-daemonsets` does. It acts as a client, so reactors see each request."""

from __future__ import annotations

from collections.abc import Sequence

from harness.api import Api
from harness.core.action import Action
from harness.core.clock import format_duration
from harness.core.errors import ApiError, WaitTimeout
from harness.model import pods
from harness.model.nodes import is_cordoned
from harness.model.objects import Object, controller_of, full_name, key_of
from harness.model.selectors import label_selector

RETRY_SECONDS = 5


class DrainError(RuntimeError):
    """A node could not be drained. If it was cordoned, it stays so."""


class DrainTimeout(DrainError, WaitTimeout):
    """Pods were still on the node when the time ran out."""


def drain(
    api: Api, name: str, timeout: float, *, force: bool, delete_emptydir_data: bool, grace_period: int | None
) -> list[str]:
    """Cordon a node, evict its pods and wait until they are gone. Returns each as `namespace/name`."""
    api.loop.advance(0)  # This also refuses a call from a reaction or another thread before anything is changed.
    targets = [pod for pod in _cordon_and_list(api, name) if not _stays(pod)]
    _check_protections(name, targets, force, delete_emptydir_data)
    deadline = api.clock.elapsed + timeout
    evictions = _Evictions(api, targets, grace_period)
    evictions.attempt()
    while evictions.refused and deadline - api.clock.elapsed >= RETRY_SECONDS:
        api.loop.advance(RETRY_SECONDS)
        evictions.attempt()
    if not api.loop.run_until(evictions.are_over, max(deadline - api.clock.elapsed, 0)):
        headline = f"could not drain {name} within {format_duration(timeout)}:"
        raise DrainTimeout("\n  ".join([headline, *evictions.obstacles()]))
    if evictions.errors:
        raise DrainError("\n  ".join([f"could not drain {name}:", *evictions.errors]))
    return [full_name(pod) for pod in targets]


class _Evictions:
    """The progress of evicting one node's pods."""

    def __init__(self, api: Api, targets: list[Object], grace_period: int | None) -> None:
        self._api = api
        self._grace_period = grace_period
        self._leaving: list[Object] = []
        self.refused = targets
        self.errors: list[str] = []  # Those that are not worth a retry.

    def attempt(self) -> None:
        candidates = self._present(self.refused)
        self.refused = []
        for pod in candidates:
            try:
                self._api.evict(pod, grace_period=self._grace_period)
                self._leaving.append(pod)
            except ApiError as error:
                if error.code == 429:
                    self.refused.append(pod)
                elif self._present([pod]):
                    self.errors.append(f"{full_name(pod)}: {error}")
            self._api.loop.settle()

    def are_over(self) -> bool:
        return not self._present([*self.refused, *self._leaving])

    def obstacles(self) -> list[str]:
        held = [_why_refused(self._api, pod) for pod in self._present(self.refused)]
        return held + [f"{full_name(pod)} is still terminating" for pod in self._present(self._leaving)] + self.errors

    def _present(self, candidates: Sequence[Object]) -> list[Object]:
        """Not those that another pod of the same name has replaced."""
        current = self._api.objects("Pod")
        return [pod for pod in candidates if key_of(pod) in current and current[key_of(pod)].uid == pod.uid]


def _cordon_and_list(api: Api, name: str) -> list[Object]:
    node = api.get("Node", name)
    try:
        if not is_cordoned(node):
            api.patch(node, {"spec": {"unschedulable": True}})
        listing = Action("api.list", api.actor, "Pod")
        return api.reactors.step(listing, lambda: api.list("Pod", fields=f"spec.nodeName={name}"))
    except ApiError as error:
        raise DrainError(f"could not drain {name}: {error}") from error


def _stays(pod: Object) -> bool:
    owner = controller_of(pod)
    is_daemon = owner is not None and owner["kind"] == "DaemonSet" and not pods.is_finished(pod)
    return is_daemon or "kubernetes.io/config.mirror" in pod.annotations


def _check_protections(name: str, targets: Sequence[Object], force: bool, delete_emptydir_data: bool) -> None:
    live = [pod for pod in targets if not pods.is_finished(pod)]
    unmanaged = [pod for pod in live if controller_of(pod) is None and not force]
    with_data = [pod for pod in live if any("emptyDir" in volume for volume in pod["spec"].get("volumes") or ())]
    refusals = {
        "pods that declare no controller (force=True evicts them)": unmanaged,
        "pods with local storage (delete_emptydir_data=True evicts them)": [] if delete_emptydir_data else with_data,
    }
    lines = [f"\n  {why}: {', '.join(map(full_name, refused))}" for why, refused in refusals.items() if refused]
    if lines:
        raise DrainError(f"will not drain {name}, which has{''.join(lines)}")


def _why_refused(api: Api, pod: Object) -> str:
    budgets = [
        f"the PodDisruptionBudget {full_name(budget)} ({_health(budget)})"
        for budget in api.list("PodDisruptionBudget", pod.namespace)
        if label_selector(budget["spec"].get("selector")).matches(pod.labels)
    ]
    if not budgets:
        return f"{full_name(pod)} is refused with 429"
    return f"{full_name(pod)} is held by {' and '.join(budgets)}"


def _health(budget: Object) -> str:
    status = budget.get("status") or {}
    return f"needs {status.get('desiredHealthy', 0)} healthy pods and has {status.get('currentHealthy', 0)}"
