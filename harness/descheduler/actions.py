"""The actions of the descheduler's four extension points."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from harness.core.action import Action
from harness.model.frozen import FrozenList
from harness.model.objects import Object

ACTOR = "descheduler"
DESCHEDULE = "descheduler.deschedule"
BALANCE = "descheduler.balance"
FILTER = "descheduler.filter"
PRE_EVICTION_FILTER = "descheduler.pre_eviction_filter"


class RunAction(Action):
    """A strategy's turn, with the nodes of the cycle."""

    __slots__ = ()

    @classmethod
    def over(cls, nodes: Iterable[Object], handle: Any) -> Self:
        return cls(actor=ACTOR, nodes=FrozenList(nodes), handle=handle)  # type: ignore[call-arg]


class VoteAction(Action):
    """A question about one pod."""

    __slots__ = ()

    @classmethod
    def on(cls, pod: Object, handle: Any) -> Self:
        metadata = pod.get("metadata") or {}
        node = (pod.get("spec") or {}).get("nodeName")
        namespace, name = metadata.get("namespace"), metadata.get("name")
        return cls(  # type: ignore[call-arg]
            actor=ACTOR, kind="Pod", namespace=namespace, name=name, object=pod, node=node, handle=handle
        )


@dataclass(slots=True, eq=False, repr=False)
class DescheduleAction(RunAction):
    """A call of `deschedule`."""

    point: str = DESCHEDULE

    def can_deschedule(self) -> bool:
        return True


@dataclass(slots=True, eq=False, repr=False)
class BalanceAction(RunAction):
    """A call of `balance`."""

    point: str = BALANCE

    def can_balance(self) -> bool:
        return True


@dataclass(slots=True, eq=False, repr=False)
class FilterAction(VoteAction):
    """A call of `filter`."""

    point: str = FILTER

    def can_filter(self) -> bool:
        return True


@dataclass(slots=True, eq=False, repr=False)
class PreEvictionFilterAction(VoteAction):
    """A call of `pre_eviction_filter`."""

    point: str = PRE_EVICTION_FILTER

    def can_pre_eviction_filter(self) -> bool:
        return True
