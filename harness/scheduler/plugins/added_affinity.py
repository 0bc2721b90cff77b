"""NodeAffinity's arguments: the affinity that a profile adds to every pod."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from harness.model.decoding import Count, FieldError, require
from harness.model.labels import is_label_key
from harness.model.node_affinity import NodeTerm, NodeTerms
from harness.model.selectors import Requirement, Selector


@dataclass(frozen=True, kw_only=True)
class MatchExpression:
    key: str = ""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require("key", self.key)
        if not is_label_key(self.key):
            raise FieldError("key", f'"{self.key}" is not a valid label key')
        if self.operator in ("Exists", "DoesNotExist"):
            if self.values:
                raise FieldError("values", f"must be empty for the operator {self.operator}")
        elif not self.values:
            raise FieldError("values", f"must not be empty for the operator {self.operator}")
        if self.operator in ("Gt", "Lt") and not (len(self.values) == 1 and self.values[0].lstrip("+-").isdigit()):
            problem = f"must be one whole number for the operator {self.operator}, got {list(self.values)}"
            raise FieldError("values", problem)


@dataclass(frozen=True)
class MatchField:
    key: Literal["metadata.name"]
    operator: Literal["In", "NotIn"]
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.values) != 1:
            raise FieldError("values", "must have exactly one value")


@dataclass(frozen=True)
class NodeSelectorTerm:
    match_expressions: tuple[MatchExpression, ...] = ()
    match_fields: tuple[MatchField, ...] = ()

    def as_term(self) -> NodeTerm:
        labels = Selector(tuple(map(_requirement, self.match_expressions)))
        return NodeTerm(labels, tuple(map(_requirement, self.match_fields)))


@dataclass(frozen=True)
class NodeSelector:
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


@dataclass(frozen=True)
class PreferredTerm:
    weight: Count = 0
    preference: NodeSelectorTerm = NodeSelectorTerm()


@dataclass(frozen=True)
class AddedAffinity:
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None
    preferred_during_scheduling_ignored_during_execution: tuple[PreferredTerm, ...] = ()


@dataclass(frozen=True)
class NodeAffinityArgs:
    added_affinity: AddedAffinity = AddedAffinity()

    @property
    def required(self) -> NodeTerms | None:
        selector = self.added_affinity.required_during_scheduling_ignored_during_execution
        return None if selector is None else tuple(term.as_term() for term in selector.node_selector_terms)

    @property
    def preferred(self) -> tuple[tuple[int, NodeTerm], ...]:
        entries = self.added_affinity.preferred_during_scheduling_ignored_during_execution
        return tuple((entry.weight, entry.preference.as_term()) for entry in entries)


def _requirement(entry: MatchExpression | MatchField) -> Requirement:
    return Requirement(entry.key, entry.operator, tuple(sorted(entry.values)))
