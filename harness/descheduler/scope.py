"""The arguments that narrow a strategy down to some pods: namespaces and a label selector."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from harness.core.errors import ConfigError, suggestion
from harness.descheduler.plugin import PluginArgs
from harness.model.frozen import EMPTY
from harness.model.labels import is_label_key, is_label_value
from harness.model.objects import Object
from harness.model.selectors import Requirement, Selector, equality_selector

_TAKES_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}


@dataclass(frozen=True)
class Namespaces:
    """The namespaces to include, or those to exclude. With neither, it contains all."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def validate(self) -> None:
        if self.include and self.exclude:
            raise ConfigError("namespaces: only one of include and exclude can be set")

    def __contains__(self, namespace: str) -> bool:
        return namespace in self.include if self.include else namespace not in self.exclude


@dataclass(frozen=True)
class Expression:
    """An item of `matchExpressions`."""

    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()

    def problem(self) -> str | None:
        if self.operator not in _TAKES_VALUES:
            hint = suggestion(self.operator, _TAKES_VALUES) or f"; the operators are {', '.join(_TAKES_VALUES)}"
            return f'"{self.operator}" is not a label selector operator{hint}'
        if bool(self.values) != _TAKES_VALUES[self.operator]:
            return f"the operator {self.operator} {'takes no' if self.values else 'needs'} values"
        if not is_label_key(self.key):
            return f'"{self.key}" is not a valid label key'
        return next(
            (f'"{value}" is not a valid label value' for value in self.values if not is_label_value(value)), None
        )


@dataclass(frozen=True)
class LabelSelector:
    """A label selector as a policy writes it. With no terms, it selects every pod."""

    match_labels: Mapping[str, str] | None = None
    match_expressions: tuple[Expression, ...] = ()

    def validate(self, argument: str = "labelSelector") -> None:
        terms = {
            "matchLabels": [Expression(key, "In", (value,)) for key, value in (self.match_labels or EMPTY).items()]
        }
        terms |= {f"matchExpressions[{index}]": [term] for index, term in enumerate(self.match_expressions)}
        for path, expressions in terms.items():
            for expression in expressions:
                if problem := expression.problem():
                    raise ConfigError(f"{argument}.{path}: {problem}")

    @cached_property
    def selector(self) -> Selector:
        terms = tuple(Requirement(term.key, term.operator, term.values) for term in self.match_expressions)
        return equality_selector(self.match_labels) & Selector(terms)


@dataclass(frozen=True)
class ScopeArgs(PluginArgs):
    """The base class of the arguments of strategies that take `namespaces` and `labelSelector`."""

    namespaces: Namespaces = Namespaces()
    label_selector: LabelSelector = LabelSelector()

    def validate(self) -> None:
        self.namespaces.validate()
        self.label_selector.validate()

    def covers(self, pod: Object) -> bool:
        return pod.namespace in self.namespaces and self.label_selector.selector.matches(pod.labels)
