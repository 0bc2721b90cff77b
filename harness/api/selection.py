"""Which objects a list or a watch is about."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain

from harness.api.indexers import by_label, by_namespace, by_node
from harness.api.kinds import Kind
from harness.api.query import Query
from harness.api.schema import ANY
from harness.api.store import Table
from harness.api.versions import as_version
from harness.core.errors import ApiError, suggestion
from harness.model.frozen import dig
from harness.model.objects import Key, Object, key_of
from harness.model.selectors import EVERYTHING, Requirement, Selector, parse_field_selector, parse_selector

_ALWAYS_SELECTABLE = '"metadata.name", "metadata.namespace"'
_ZERO_TEXTS = {"boolean": "false", "int32": "0", "int64": "0"}

_FieldTest = tuple[Requirement, list[str], str]
"""A requirement, the path of its value, and the text that stands for a missing value."""


class Selection:
    """Objects of one kind, by namespace, labels and fields."""

    def __init__(self, kind: Kind, namespace: str | None, labels: Selector = EVERYTHING, fields: str = "") -> None:
        self.kind = kind
        self.namespace = namespace if kind.namespaced else None
        self.has_selectors = bool(labels.requirements or fields)
        self._converts = kind.stored_as is not None or kind.converter is not None
        self._labels = labels
        self._fields = _field_tests(kind, fields)

    def show(self, stored: Object | None) -> Object | None:
        """A stored object in the version that was asked for, if it is selected."""
        if stored is None or (self.namespace and stored["metadata"].get("namespace") != self.namespace):
            return None
        obj = as_version(self.kind, stored) if self._converts else stored
        if not self.has_selectors:
            return obj
        is_selected = self._labels.matches(obj.labels) and all(
            requirement.accepts(_text(dig(obj, path), zero)) for requirement, path, zero in self._fields
        )
        return obj if is_selected else None

    def among(self, stored: Iterable[Object]) -> list[Object]:
        """In the order of namespace and name."""
        return sorted(filter(None, map(self.show, stored)), key=key_of)

    def in_table(self, table: Table) -> list[Object]:
        equal = {test.key: test.values[0] for test, _, _ in self._fields if test.operator == "In"}
        if "metadata.name" in equal and (self.namespace or not self.kind.namespaced):
            named = table.objects.get((self.namespace or "", equal["metadata.name"]))
            return self.among([] if named is None else [named])
        if "spec.nodeName" in equal and self.kind.resource == "pods":
            return self.among(table.index(by_node)[equal["spec.nodeName"]])
        return self.among(chain.from_iterable(min(self._supersets(table), key=lambda parts: sum(map(len, parts)))))

    def _supersets(self, table: Table) -> Iterator[list[Collection[Object]]]:
        """Sets of objects, each in parts that do not overlap, and each holding all that is selected."""
        yield [table.index(by_namespace)[self.namespace] if self.namespace else table.objects.values()]
        if self.kind.converter is None:  # A conversion may change labels.
            for term in self._labels.requirements:
                if term.operator == "In":
                    yield [table.index(by_label)[term.key, value] for value in dict.fromkeys(term.values)]


@lru_cache(maxsize=1024)
def _field_tests(kind: Kind, selector: str) -> tuple[_FieldTest, ...]:
    paths = {"metadata.name": "metadata.name", "metadata.namespace": "metadata.namespace", **kind.selectable_fields}
    if kind.resource in ("nodes", "namespaces"):  # Other kinds without a namespace do let it be asked for.
        del paths["metadata.namespace"]
    tests = []
    for requirement in parse_field_selector(selector):
        if requirement.key not in paths:
            message = f"field label not supported: {requirement.key}"
            if not (kind.selectable_fields or kind.is_custom):
                message = f'"{requirement.key}" is not a known field selector: only {_ALWAYS_SELECTABLE}'
            raise ApiError(400, message + suggestion(requirement.key, paths))
        path, schema = paths[requirement.key].split("."), kind.schema
        for key in path:
            schema = schema.child(key) or ANY
        tests.append((requirement, path, "" if kind.is_custom else _ZERO_TEXTS.get(schema.type, "")))
    return tuple(tests)


def _text(value: object, zero: str) -> str:
    return zero if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def selection_of(kind: Kind, key: Key, query: Query) -> Selection:
    """What a client's list or watch asks for. A selector that makes no sense is an error 400."""
    namespace, name = key
    fields = [query.get("fieldSelector"), f"metadata.name={name}" if name else ""]
    try:
        labels = parse_selector(query.get("labelSelector", ""))
        return Selection(kind, namespace, labels, ",".join(filter(None, fields)))
    except ValueError as error:
        raise ApiError(400, str(error)) from None
