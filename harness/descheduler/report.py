"""`Report`: what one cycle evicted, what it wanted to and could not, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from harness.core.status import Code, Status
from harness.core.wording import shortened
from harness.model.objects import Object

MOST_LINES = 20


@dataclass(frozen=True, slots=True)
class Objection(Status):
    """A filter's refusal that names the rule behind it, such as one of DefaultEvictor's protections."""

    rule: str = ""

    @classmethod
    def of(cls, rule: str, reason: str) -> Objection:
        return cls(Code.UNSCHEDULABLE, (reason,), rule=rule)


@dataclass(frozen=True, slots=True)
class Eviction:
    """A pod that a strategy evicted."""

    pod: str
    """`namespace/name`."""
    node: str
    profile: str
    strategy: str
    reason: str
    """What the strategy found, with its numbers."""
    object: Object = field(repr=False)
    """The pod as it was before."""
    point: str = field(repr=False)
    targets: Sequence[str] = field(repr=False)
    """The nodes where the strategy hopes that the replacement goes, if it says."""

    def __str__(self) -> str:
        line = f"evicted {self.pod} from {self.node} by {self.strategy}"
        return f"{line}: {self.reason}" if self.reason else line


@dataclass(frozen=True, slots=True)
class Refusal:
    """A strategy's candidate that stayed."""

    pod: str
    node: str
    profile: str
    strategy: str
    kept_by: str
    """The protection, argument, plugin or limit, by its name in a policy; or `PodDisruptionBudget`."""
    reason: str
    object: Object = field(repr=False)
    is_deferred: bool = field(repr=False)
    """Whether the pod passed the filters and only has to wait its turn, under a limit or a budget."""

    def __str__(self) -> str:
        return f"kept {self.pod} on {self.node} from {self.strategy} by {self.kept_by}: {self.reason}"


@dataclass(slots=True, repr=False)
class Report:
    """One cycle. It prints as a line for each decision."""

    time: datetime
    evictions: list[Eviction] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    """For the pods that no strategy evicted."""
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Why the cycle, a profile or a strategy did nothing."""
    strategies: list[str] = field(default_factory=list, kw_only=True)
    """Those that ran, in order."""

    @property
    def evicted(self) -> list[str]:
        """`namespace/name` of each evicted pod, in order."""
        return [eviction.pod for eviction in self.evictions]

    def why(self, pod: str) -> str:
        """The lines about one pod, given as `namespace/name`, or by its name in the default namespace."""
        name = pod if "/" in pod else f"default/{pod}"
        decisions: list[Eviction | Refusal] = [*self.evictions, *self.refusals]
        return "\n".join(str(entry) for entry in decisions if entry.pod == name) or f"no strategy picked {name}"

    def __str__(self) -> str:
        lines = [
            *shortened(self.evictions, MOST_LINES),
            *shortened(self.refusals, MOST_LINES),
            *self.errors,
            *self.notes,
        ]
        return "\n  ".join([self._headline(), *lines])

    def __repr__(self) -> str:
        return f"<Report: {self._headline()}>"

    def _headline(self) -> str:
        kept = len({refusal.pod for refusal in self.refusals})
        counts = f"{len(self.evictions)} evicted, {kept} kept"
        return f"{counts}, {len(self.errors)} failed" if self.errors else counts
