"""Draining a node as `kubectl drain --ignore-daemonsets` does. It acts as a client, so reactors see each request."""

from collections.abc import Sequence

from harness.api import Api
from harness.core.action import Action
from harness.core.clock import format_duration
from harness.core.errors import ApiError, WaitTimeout
from harness.model import pods
from harness.model.objects import Object, controller_of, full_name
from harness.model.selectors import label_selector

RETRY_SECONDS = 5


class DrainError(RuntimeError):
    """A node could not be drained. It stays cordoned."""


class DrainTimeout(DrainError, WaitTimeout):
    """Pods were still on the node when the time ran out."""


def drain(
    api: Api, name: str, timeout: float, *, force: bool, delete_emptydir_data: bool, grace_period: int | None
) -> list[str]:
    __tracebackhide__ = True
    api.loop.advance(0)  # This also refuses a call from a reaction or another thread before anything is changed.
    node = api.get("Node", name)
    if not (node.get("spec") or {}).get("unschedulable"):
        api.patch(node, {"spec": {"unschedulable": True}})
    listing = Action("api.list", api.actor, "Pod")
    present = api.reactors.step(listing, lambda: api.list("Pod", fields=f"spec.nodeName={name}"))
    targets = [pod for pod in present if not _stays(pod)]
    _check_protections(name, targets, force, delete_emptydir_data)
    errors = _evict_all(api, name, targets, timeout, grace_period)
    if errors:
        raise DrainError(f"could not drain {name}:" + "".join(f"\n  {line}" for line in errors))
    return [full_name(pod) for pod in targets]


def _stays(pod: Object) -> bool:
    owner = controller_of(pod)
    is_daemon = owner is not None and owner["kind"] == "DaemonSet" and not pods.is_finished(pod)
    return is_daemon or "kubernetes.io/config.mirror" in pod.annotations


def _check_protections(name: str, targets: Sequence[Object], force: bool, delete_emptydir_data: bool) -> None:
    __tracebackhide__ = True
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


def _evict_all(api: Api, name: str, targets: list[Object], timeout: float, grace_period: int | None) -> list[str]:
    """Returns the errors that are not worth a retry."""
    __tracebackhide__ = True
    deadline = api.clock.elapsed + timeout
    refused, leaving, errors = targets, [], []
    while True:
        attempts, refused = [pod for pod in refused if _exists(api, pod)], []
        for pod in attempts:
            try:
                api.evict(pod, grace_period=grace_period)
                leaving.append(pod)
            except ApiError as error:
                if error.code == 429:
                    refused.append(pod)
                elif error.code != 404:
                    errors.append(f"{full_name(pod)}: {error}")
            api.loop.settle()
        remaining = deadline - api.clock.elapsed
        if refused and remaining >= RETRY_SECONDS:
            api.loop.advance(RETRY_SECONDS)
        elif api.loop.run_until(lambda: not any(_exists(api, pod) for pod in (*refused, *leaving)), max(remaining, 0)):  # noqa: B023
            return errors
        else:
            lines = [_why_refused(api, pod) for pod in refused if _exists(api, pod)]
            lines += [f"{full_name(pod)} is still terminating" for pod in leaving if _exists(api, pod)]
            waited = f"could not drain {name} within {format_duration(timeout)}:"
            raise DrainTimeout("\n  ".join([waited, *lines, *errors]))


def _exists(api: Api, pod: Object) -> bool:
    current = api.find("Pod", pod.name, pod.namespace)
    return current is not None and current.uid == pod.uid


def _why_refused(api: Api, pod: Object) -> str:
    budgets = [
        f"the PodDisruptionBudget {full_name(budget)} ({_health(budget)})"
        for budget in api.list("PodDisruptionBudget", pod.namespace)
        if label_selector(budget["spec"].get("selector")).matches(pod.labels)
    ]
    return (
        f"{full_name(pod)} is held by {' and '.join(budgets)}" if budgets else f"{full_name(pod)} is refused with 429"
    )


def _health(budget: Object) -> str:
    status = budget.get("status") or {}
    return f"needs {status.get('desiredHealthy', 0)} healthy pods and has {status.get('currentHealthy', 0)}"
