"""Label selectors, as objects write them and as queries spell them, and field selectors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from harness.model.frozen import Json, derived
from harness.model.labels import is_label_key, is_label_value

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_WORD = r"[^\s,()!=<>]"
_TERM = (
    rf"\s*(?:!\s*(?P<absent>{_WORD}+)|(?P<key>{_WORD}+)"
    rf"(?:\s*(?P<sign>==|=|!=|<|>)\s*(?P<value>{_WORD}*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?)\s*(?:,(?!\s*$)|$)"
)
_OPERATORS = {"=": "In", "==": "In", "!=": "NotIn", "<": "Lt", ">": "Gt", "in": "In", "notin": "NotIn"}
_SIGNS = {"Gt": ">", "Lt": "<", "In": "="}
_FIELD_TERM = r"([^=!]*)(==|=|!=)((?:[^\\=]|\\[\\,=])*)"


@dataclass(frozen=True, slots=True, order=True)
class Requirement:
    """One term of a selector. The operator is `In`, `NotIn`, `Exists`, `DoesNotExist`, `Gt` or `Lt`."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    @classmethod
    def of(cls, expression: Json) -> Requirement:
        return cls(expression["key"], expression["operator"], tuple(sorted(expression.get("values") or ())))

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value passes; `None` is a missing label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if (
            value is None
            or len(self.values) != 1
            or not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(self.values[0]))
        ):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])

    def __str__(self) -> str:
        if self.operator in ("Exists", "DoesNotExist"):
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if self.operator in ("Gt", "Lt") or (self.operator == "In" and len(self.values) == 1):
            return f"{self.key}{_SIGNS[self.operator]}{self.values[0]}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


@dataclass(frozen=True)
class Selector:
    """Requirements that must all hold. Equal selectors are equal and hash alike, however they were written."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 - the hottest loop of several components
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return True

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Kept, since the scheduler looks its counts up by selector several times for each pod."""
        return hash(self.requirements)

    def __and__(self, other: Selector) -> Selector:
        return Selector(tuple(sorted({*self.requirements, *other.requirements})))

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


EVERYTHING = Selector()
NOTHING = Selector((Requirement("", "In"),))


@derived
def equality_selector(labels: Mapping[str, str] | None) -> Selector:
    """From a map of labels, such as a Service's selector or a pod's `nodeSelector`."""
    return Selector(tuple(Requirement(key, "In", (value,)) for key, value in sorted((labels or {}).items())))


@derived
def label_selector(selector: Json | None) -> Selector:
    """From `matchLabels` and `matchExpressions`. As in the API, `{}` selects everything and `None` nothing."""
    if selector is None:
        return NOTHING
    expressions = Selector(tuple(map(Requirement.of, selector.get("matchExpressions") or ())))
    return equality_selector(selector.get("matchLabels")) & expressions


@lru_cache(maxsize=1024)
def parse_selector(text: str) -> Selector:
    """From a query such as `app=web,tier in (a,b),!canary`. Raises `ValueError`."""
    return Selector(tuple(sorted(_requirements(text))))


def as_selector(labels: str | Json | Selector | None) -> Selector:
    """From whatever a user would pass as `labels=`: a query, a map of labels, or a selector as objects write it."""
    if labels is None or isinstance(labels, Selector):
        return labels or EVERYTHING
    if isinstance(labels, str):
        return parse_selector(labels)
    if not isinstance(labels, Mapping):
        raise TypeError(f'labels= takes a selector such as "app=web", or a dict, got {labels!r}')
    if labels and labels.keys() <= {"matchLabels", "matchExpressions"}:
        return label_selector(labels)
    if not all(isinstance(value, str) for value in labels.values()):
        raise TypeError(f"the values of labels are text, got {dict(labels)!r}")
    return equality_selector(labels)


def _requirements(text: str) -> Iterator[Requirement]:
    position = 0
    while text[position:].strip():
        term = re.compile(_TERM).match(text, position)
        if term is None:
            raise ValueError(f'unable to parse the label selector "{text}" from "{text[position:].strip()}" on')
        position = term.end()
        symbol = term["sign"] or term["word"]
        if symbol:
            operator = _OPERATORS[symbol]
            values = {value.strip() for value in (term["value"] or term["values"] or "").split(",")}
        else:
            operator = "DoesNotExist" if term["absent"] else "Exists"
            values = set()
        requirement = Requirement(term["absent"] or term["key"], operator, tuple(sorted(values)))
        if not is_label_key(requirement.key):
            raise ValueError(f'in the label selector "{text}", "{requirement.key}" is not a valid label key')
        for value in requirement.values:
            if not is_label_value(value) or (operator in ("Gt", "Lt") and not _INTEGER.fullmatch(value)):
                raise ValueError(f'in the label selector "{text}", "{value}" is not a valid value')
        yield requirement


@lru_cache(maxsize=1024)
def parse_field_selector(text: str) -> tuple[Requirement, ...]:
    """From a query such as `spec.nodeName=node-0,status.phase!=Running`. Raises `ValueError`."""
    requirements = []
    for term in re.findall(r"(?:[^\\,]|\\.?)+", text):
        match = re.fullmatch(_FIELD_TERM, term)
        if match is None:
            raise ValueError(f"invalid selector: '{text}'; can't understand '{term}'")
        requirements.append(Requirement(match[1], _OPERATORS[match[2]], (re.sub(r"\\(.)", r"\1", match[3]),)))
    return tuple(requirements)
