"""Pods as the descheduler sees them, which is more simply than the scheduler does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from harness.model.frozen import EMPTY, Json, dig
from harness.model.node_affinity import REQUIRED
from harness.model.objects import Object
from harness.model.pods import priority
from harness.model.qos import qos_class
from harness.model.resources import Amounts, pod_requests, pod_total, rounded
from harness.model.selectors import Selector, label_selector

EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"

_QOS_RANKS = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}


def requests(pod: Json) -> Amounts:
    """Upstream's descheduler knows neither sidecars, which it takes for init containers, nor pod-level requests."""
    spec = pod["spec"]
    if "resources" not in spec and not any("restartPolicy" in entry for entry in spec.get("initContainers") or ()):
        return pod_requests(pod)
    plain = [{"resources": container.get("resources")} for container in spec.get("initContainers") or ()]
    return rounded(pod_total({**spec, "initContainers": plain}, pod_level=False))


def total_requests(pods: Sequence[Json]) -> dict[str, int]:
    """What the pods request together, and their number as `pods`."""
    total: dict[str, int] = {}
    for pod in pods:
        for name, amount in requests(pod).items():
            total[name] = total.get(name, 0) + amount
    total["pods"] = len(pods)
    return total


def by_rank(pods: Iterable[Object]) -> list[Object]:
    """The least important first. Upstream leaves ties to chance; here the newest goes first."""
    newest_first = list(pods)[::-1]
    return sorted(
        newest_first,
        key=lambda pod: (priority(pod), _QOS_RANKS.get(_qos_class(pod), 1), PREFER_NO_EVICTION in pod.annotations),
    )


def owners(pod: Json) -> Sequence[Json]:
    return pod["metadata"].get("ownerReferences") or ()


def container_statuses(pod: Json, *, init: bool, ephemeral: bool = False) -> list[Json]:
    keys = ["containerStatuses"]
    if init:
        keys.append("initContainerStatuses")
    if ephemeral:
        keys.append("ephemeralContainerStatuses")
    return [entry for key in keys for entry in (pod.get("status") or EMPTY).get(key) or ()]


def state_values(statuses: Iterable[Json], state: str, key: str) -> list[object]:
    """One field of each container that is in this state."""
    return [details.get(key) for entry in statuses if (details := dig(entry, ("state", state))) is not None]


def anti_affinity_terms(pod: Object) -> list[tuple[tuple[str, ...], Selector, str]]:
    """The namespaces, selector and topology key of each required term. Upstream ignores `namespaceSelector`."""
    return [
        (
            tuple(term.get("namespaces") or (pod.namespace,)),
            label_selector(term.get("labelSelector")),
            term["topologyKey"],
        )
        for term in dig(pod["spec"].get("affinity"), ("podAntiAffinity", REQUIRED)) or ()
    ]


def _qos_class(pod: Json) -> str:
    """The API server notes the class, but a loaded pod may lack it."""
    return (pod.get("status") or EMPTY).get("qosClass") or qos_class(pod["spec"])
