"""Matching selectors with labels, in both directions, without trying every pair.

Most selectors require some label to have one of a few values. Such labels are the selector's anchors: it is filed
under them, and an object is filed under each of its labels, so the two meet only where they may match.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from harness.model.objects import Object
from harness.model.selectors import Selector

K = TypeVar("K", bound=Hashable)
Label = tuple[str, str]


def anchors(selector: Selector) -> list[Label] | None:
    """Labels of which whatever the selector matches has exactly one, or `None` if there are no such labels."""
    # Of labels such as "app.kubernetes.io/component" and ".../name", or "app" and "pod-template-hash", the last
    # tends to tell most.
    for requirement in reversed(selector.requirements):
        if requirement.operator == "In":
            return [(requirement.key, value) for value in dict.fromkeys(requirement.values)]
    return None


def selector_keys(namespace: str, selector: Selector) -> list[Hashable]:
    """Index keys for a selector: its anchors within the namespace, or else the namespace."""
    labels = anchors(selector)
    if labels is None:
        return [namespace]
    return [(namespace, key, value) for key, value in labels]


def label_keys(obj: Object) -> list[Hashable]:
    """Index keys for an object. It shares exactly one with the `selector_keys` of each selector that matches it."""
    namespace = obj.namespace
    return [namespace, *[(namespace, key, value) for key, value in obj.labels.items()]]


class LabelIndex:
    """A fixed set of objects, which answers a selector at the cost of what it matches."""

    def __init__(self, objects: Sequence[Object]) -> None:
        self._objects = objects

    @cached_property
    def _buckets(self) -> dict[Hashable, list[Object]]:
        buckets: dict[Hashable, list[Object]] = {}
        for obj in self._objects:
            for key in label_keys(obj):
                buckets.setdefault(key, []).append(obj)
        return buckets

    def select(self, namespace: str, selector: Selector) -> list[Object]:
        # The sizes of the buckets are known here, so take the requirement that leaves the fewest candidates.
        choices = [
            [self._buckets.get((namespace, term.key, value), []) for value in dict.fromkeys(term.values)]
            for term in selector.requirements
            if term.operator == "In"
        ]
        buckets = min(choices, key=lambda choice: sum(map(len, choice)), default=[self._buckets.get(namespace, [])])
        return [obj for bucket in buckets for obj in bucket if selector.matches(obj.labels)]


class SelectorIndex(Generic[K]):
    """Keys, each with a selector, which are found by the labels that their selector matches."""

    def __init__(self) -> None:
        self._buckets: dict[Label | None, dict[K, Selector]] = {}

    @property
    def is_empty(self) -> bool:
        return not self._buckets

    def add(self, key: K, selector: Selector) -> None:
        for anchor in anchors(selector) or (None,):
            self._buckets.setdefault(anchor, {})[key] = selector

    def remove(self, key: K, selector: Selector) -> None:
        for anchor in anchors(selector) or (None,):
            del self._buckets[anchor][key]
            if not self._buckets[anchor]:
                del self._buckets[anchor]

    def matching(self, labels: Mapping[str, str]) -> list[K]:
        buckets = self._buckets
        if not buckets:
            return []
        return [
            key
            for anchor in (None, *labels.items())
            if anchor in buckets
            for key, selector in buckets[anchor].items()
            if selector.matches(labels)
        ]
