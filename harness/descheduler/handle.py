"""`Handle`: a plugin's access to the cluster, and to its profile's filters."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from harness.core.status import Status
from harness.descheduler.actions import FILTER, PRE_EVICTION_FILTER
from harness.descheduler.cycle import Cycle
from harness.descheduler.report import Eviction, Objection, Refusal
from harness.model.frozen import Json
from harness.model.objects import Object, full_name, is_terminating
from harness.model.pods import node_name

Vote = Callable[[str, Object], Objection | None]


class Candidate(NamedTuple):
    """The arguments of `Handle.evict`."""

    pod: Object
    reason: str
    targets: Sequence[str] = ()


class Handle:
    """A plugin's way to read the cluster and evict pods. Each profile has one for each cycle. Reads are no actions."""

    def __init__(self, profile: str, cycle: Cycle, vote: Vote) -> None:
        self.profile = profile
        self.cycle = cycle
        """Not public: the built-in plugins share their node columns through it."""
        self._vote = vote
        self._strategy = self._point = ""
        self._votes: dict[tuple[str, str, str], Objection | None] = {}
        self._kept: set[str] = set()

    @property
    def now(self) -> datetime:
        return self.cycle.api.clock.now

    def age(self, obj: Object) -> int:
        """Whole seconds since the object's creation."""
        created = obj["metadata"].get("creationTimestamp")
        age = int(self.cycle.api.clock.since(created)) if created else 0
        if age < 0:
            message = f"{full_name(obj)} is newer than the clock, so ages are wrong; set Cluster(start=...)"
            self.cycle.api.runtime.warn_once("objects from the future", message)
        return age

    def get(self, kind: str, name: str, namespace: str = "default") -> Object:
        """Raises `NotFound`, which counts as the plugin's error."""
        return self.cycle.api.get(kind, name, namespace)

    def list(self, kind: str, namespace: str | None = None, labels: str | Json | None = None) -> builtins.list[Object]:
        return self.cycle.api.list(kind, namespace, labels)

    def pods_on(self, nodes: Object | str | Iterable[Object], *, finished: bool = False) -> builtins.list[Object]:
        """The pods on one node or several, terminating ones included. `finished` adds Succeeded and Failed ones."""
        if isinstance(nodes, (str, Object)):
            return self.cycle.pods_on(nodes if isinstance(nodes, str) else nodes.name, finished=finished)
        return [pod for node in nodes for pod in self.cycle.pods_on(node.name, finished=finished)]

    def filter(self, pod: Object) -> bool:
        """Whether all of the profile's `filter` plugins let the pod be evicted."""
        return self._ask(FILTER, pod) is None

    def pre_eviction_filter(self, pod: Object) -> bool:
        return self._ask(PRE_EVICTION_FILTER, pod) is None

    def admit(self, pod: Object) -> bool:
        """Whether a candidate passes both filters. If not, the report says what kept it."""
        objection = self._ask(FILTER, pod) or self._ask(PRE_EVICTION_FILTER, pod)
        if objection is not None:
            self.keep(pod, objection.rule, objection.message)
        return objection is None

    def evict(self, pod: Object, reason: str = "", targets: Sequence[str] = ()) -> bool:
        """Evict a pod if both filters, the limits and its budget allow. Either way the report says why.

        `targets` are the nodes that the pod is meant to move to, which lets `what_if` explain why it does not.
        """
        if not isinstance(pod, Object) or pod.kind != "Pod":
            raise TypeError(f"{self._strategy}: evict takes a pod from pods_on, get or list, got {str(pod)[:60]}")
        pod = self.cycle.api.find("Pod", pod.name, pod.namespace) or pod
        if not self.admit(pod):
            return False
        if objection := self.cycle.evict(pod, self._strategy):
            self.keep(pod, objection.rule, objection.message, deferred=True)
            return False
        # The evict annotation lets even a terminating pod through. That uses up the limits, and changes nothing.
        if not is_terminating(pod):
            self.cycle.report.evictions.append(
                Eviction(
                    full_name(pod), node_name(pod), self.profile, self._strategy, reason, pod, self._point, targets
                )
            )
        return True

    def evict_all(self, candidates: Iterable[Candidate]) -> None:
        """Not public: the filters judge every pod before the first goes, as one that vanishes may sway them."""
        for candidate in [each for each in candidates if self.admit(each.pod)]:
            self.evict(*candidate)

    def keep(self, pod: Object, kept_by: str, reason: str, *, deferred: bool = False) -> None:
        """Report a candidate that a rule of the strategy's own keeps; `deferred` if it only has to wait its turn."""
        name = full_name(pod)
        if name not in self._kept:
            self._kept.add(name)
            self.cycle.report.refusals.append(
                Refusal(name, node_name(pod), self.profile, self._strategy, kept_by, reason, pod, deferred)
            )

    def note(self, text: str) -> None:
        """Add a line to the report, such as why the strategy has nothing to do."""
        self.cycle.report.notes.append(f"{self._strategy}: {text}")

    def take_turn(self, strategy: str, point: str, run: Callable[[], Status]) -> None:
        """Not public: run a strategy, to which the evictions and the error are put down."""
        self._strategy = strategy
        self._point = point
        self._votes = {}
        self._kept = set()
        self.cycle.report.strategies.append(strategy)
        if not (status := run()).ok:
            self.cycle.report.errors.append(f'plugin "{strategy}" finished with error: {status}')

    def _ask(self, point: str, pod: Object) -> Objection | None:
        """The filters are asked once about each version of a pod in a strategy's turn."""
        key = (point, pod["metadata"].get("uid", ""), pod["metadata"].get("resourceVersion", ""))
        if key not in self._votes:
            self._votes[key] = self._vote(point, pod)
        return self._votes[key]
